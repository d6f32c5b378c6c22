/* The chunks that one reader is decoding block by block (codec/blocks.h). An open chunk is held as
 * it is stored, with an index of its blocks, so that it is read and walked once however many slabs
 * take a part of it. */
#ifndef HS_INPUT_READ_CHUNKED_OPEN_CHUNKS_H
#define HS_INPUT_READ_CHUNKED_OPEN_CHUNKS_H

#include "input/codec/blocks.h"

typedef struct {
    const void *identity; /* of its source, or NULL if it holds nothing */
    int64_t number;       /* of the chunk in its dataset */
    bool in_use;          /* It has been needed since hs_release_open_chunks. */
    hs_work_buffer stored;
    hs_blocks blocks;
    hs_work_buffer starts; /* where each block is stored, as uint32_t */
    /* The latest block of which only a part was needed, since the next slab often needs the rest.
     */
    hs_work_buffer kept;
    int64_t kept_number;
} hs_open_chunk;

/* It starts as all zeros. */
typedef struct {
    hs_open_chunk *items;
    int32_t count, latest;
    int64_t limit; /* in bytes; one chunk may always be open */
} hs_open_chunks;

void hs_free_open_chunks(hs_open_chunks *chunks);
/* Lets other chunks replace all that are open now. */
void hs_release_open_chunks(hs_open_chunks *chunks);

/* Returns an open chunk, or NULL. */
hs_open_chunk *hs_find_open_chunk(hs_open_chunks *chunks, const void *identity, int64_t number);
/* Returns an empty entry whose `stored` has room for the bytes, or NULL for lack of memory. The
 * caller reads them, and calls hs_index_chunk. */
hs_open_chunk *hs_add_open_chunk(hs_open_chunks *chunks, int64_t stored_bytes);
/* Verifies the checksum and the framing. Its arguments and messages are as for hs_decode_chunk. */
bool hs_index_chunk(hs_open_chunk *chunk, const hs_dataset *dataset, uint32_t skipped,
                    int64_t stored_bytes, int64_t row_bytes);

#endif
