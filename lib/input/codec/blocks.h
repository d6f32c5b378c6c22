/* Bitshuffle, HDF5's LZ4 filter and Blosc cut a chunk into blocks, each of which can be decoded
 * without the others. This parses their framing. A damaged chunk never causes an access outside its
 * buffers. */
#ifndef HS_INPUT_CODEC_BLOCKS_H
#define HS_INPUT_CODEC_BLOCKS_H

#include "encoded_chunk.h"
#include "input/codec/decoder.h"

typedef struct {
    hs_filter filter; /* its id is 0 for a chunk that is not encoded */
    const uint8_t *stored;
    int64_t stored_bytes;
    int64_t length;      /* of the decoded chunk */
    int64_t block_bytes; /* decoded; the last block may be shorter */
    int64_t count;
    int64_t first; /* where the first block is stored */
} hs_blocks;

/* Whether this build can undo a Bitshuffle filter with these parameters. */
bool hs_can_undo_bitshuffle(const hs_filter *filter);
/* Returns the decoded size of the blocks that the filter's parameters announce, or 0 if it makes no
 * blocks. Each chunk states its own size, which may differ. */
int64_t hs_usual_block_bytes(const hs_filter *filter);
/* Returns the decoded length that a chunk's header declares, or HS_NONE if it has none. */
int64_t hs_declared_length(const hs_filter *filter, const uint8_t *stored, int64_t bytes);

/* If the filter's blocks are compressed with LZ4, sets the codec and its parameters. */
void hs_describe_lz4_blocks(const hs_filter *filter, hs_encoding *encoding);
/* Then replaces the announced size of the blocks with that in a chunk's first bytes. */
enum { HS_BLOCKS_HEADER_BYTES = 12 };
void hs_take_stated_block_bytes(const uint8_t *header, hs_encoding *encoding);

/* Reads the header of a stored chunk. Returns false if it is damaged, or if the chunk would decode
 * to more than `coded->capacity` bytes. */
bool hs_open_blocks(const hs_filter *filter, const hs_codec_buffers *coded, hs_blocks *blocks);
/* Given where a block is stored, returns where the next one is, or HS_NONE if the block does not
 * lie within the chunk. */
int64_t hs_skip_block(const hs_blocks *blocks, int64_t number, int64_t at);
/* Decodes a block that hs_skip_block has accepted. Returns false if it is damaged. */
bool hs_decode_block(hs_decoder *decoder, const hs_blocks *blocks, int64_t number, int64_t at,
                     uint8_t *to);

static inline int64_t hs_block_length(const hs_blocks *blocks, int64_t number)
{
    return hs_min(blocks->block_bytes, blocks->length - number * blocks->block_bytes);
}

/* Decodes all blocks of a chunk. Returns their length, or HS_NONE. */
int64_t hs_undo_blocks(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded);

#endif
