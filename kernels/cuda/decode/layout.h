/* The buffers through which a chunk passes on its way from `stored` to `decoded`.
 *
 * The *stream* is the stored chunk without a checksum at its end. The codec turns it into the
 * *payload*, which is the decoded chunk unless it is still shuffled or followed by a checksum. The
 * host and the kernels derive the parts of a chunk's scratch from the same function. */
#ifndef HS_CUDA_DECODE_LAYOUT_H
#define HS_CUDA_DECODE_LAYOUT_H

#include "encoded_chunk.h"

enum {
    HS_CHECKSUM_BYTES = 4,
    /* Bitshuffle's default block, which is also the largest that is decoded in shared memory. */
    HS_SMALL_BLOCK_BYTES = 8192,
    HS_BLOCK_PLAN_BYTES = 32,
    /* The index has room for blocks of this size, even if the encoding announces larger ones. */
    HS_INDEXED_BLOCK_BYTES = 1024,
    HS_WIDEST_BITSHUFFLED_ELEMENT = 1 << 16
};

/* The offsets of the parts of the scratch, each of which ends where the next begins. A part that
 * the encoding does not need is empty. The first part has the sums of the checksum. */
typedef struct {
    int64_t plan;    /* How the stream is divided into LZ4 blocks. */
    int64_t index;   /* Where each of these begins. */
    int64_t planes;  /* Blocks that are decompressed, but not yet transposed. */
    int64_t payload; /* The codec's output, if that is not the decoded chunk. */
    int64_t end;
} hs_scratch_layout;

HS_INLINE int64_t hs_stream_bytes(const hs_encoded_chunk *chunk)
{
    bool has_checksum = chunk->encoding.checksum == HS_CHECKSUM_OF_STREAM;
    return chunk->stored_bytes - (has_checksum ? HS_CHECKSUM_BYTES : 0);
}

HS_INLINE int64_t hs_payload_bytes(const hs_encoding *encoding, int64_t decoded_bytes)
{
    return decoded_bytes + (encoding->checksum == HS_CHECKSUM_OF_DATA ? HS_CHECKSUM_BYTES : 0);
}

HS_INLINE bool hs_payload_is_decoded(const hs_encoding *encoding)
{
    return encoding->codec != HS_CODEC_NONE && encoding->shuffle <= 1 &&
           encoding->checksum != HS_CHECKSUM_OF_DATA;
}

HS_INLINE bool hs_has_lz4_blocks(hs_codec codec)
{
    return codec == HS_CODEC_LZ4 || codec == HS_CODEC_BITSHUFFLE_LZ4 || codec == HS_CODEC_BLOSC_LZ4;
}

/* Bitshuffle's default is as many groups of 8 elements as fit in 8 KiB, but at least 16 groups. */
HS_INLINE int64_t hs_default_bitshuffle_block(int32_t element_size)
{
    int32_t groups = HS_SMALL_BLOCK_BYTES / 8 / (element_size > 0 ? element_size : 1);
    return hs_max(groups, 16) * 8 * element_size;
}

HS_INLINE bool hs_needs_planes(const hs_encoding *encoding, int64_t payload_bytes)
{
    if (encoding->codec != HS_CODEC_BITSHUFFLE_LZ4)
        return encoding->codec == HS_CODEC_BLOSC_LZ4;
    int64_t block = encoding->block_bytes > 0 ? encoding->block_bytes
                                              : hs_default_bitshuffle_block(encoding->element_size);
    return hs_min(block, payload_bytes) > HS_SMALL_BLOCK_BYTES;
}

/* The index has a word for each block, and one for the end of the last. Blosc's streams bring
 * their own index. */
HS_INLINE int64_t hs_index_words(const hs_encoding *encoding, int64_t payload_bytes)
{
    if (encoding->codec != HS_CODEC_LZ4 && encoding->codec != HS_CODEC_BITSHUFFLE_LZ4)
        return 0;
    if (encoding->block_bytes > 0 && encoding->block_bytes < HS_INDEXED_BLOCK_BYTES)
        return (int64_t)((uint32_t)payload_bytes / (uint32_t)encoding->block_bytes) + 2;
    return payload_bytes / HS_INDEXED_BLOCK_BYTES + 2;
}

HS_INLINE hs_scratch_layout hs_lay_out_scratch(const hs_encoding *encoding, int64_t decoded_bytes)
{
    int64_t bytes = hs_payload_bytes(encoding, decoded_bytes);
    int64_t padded = hs_round_up(bytes, 16);
    bool stages_payload = encoding->codec != HS_CODEC_NONE && !hs_payload_is_decoded(encoding);
    hs_scratch_layout at;
    at.plan = encoding->checksum != HS_CHECKSUM_NONE ? 16 : 0;
    at.index = at.plan + (hs_has_lz4_blocks(encoding->codec) ? HS_BLOCK_PLAN_BYTES : 0);
    at.planes = at.index + hs_round_up(4 * hs_index_words(encoding, bytes), 16);
    at.payload = at.planes + (hs_needs_planes(encoding, bytes) ? padded : 0);
    at.end = at.payload + (stages_payload ? padded : 0);
    return at;
}

/* Where the codec writes. The chunk must have a codec. */
HS_INLINE uint8_t *hs_payload_of(const hs_encoded_chunk *chunk)
{
    if (hs_payload_is_decoded(&chunk->encoding))
        return (uint8_t *)chunk->decoded;
    return (uint8_t *)chunk->scratch +
           hs_lay_out_scratch(&chunk->encoding, chunk->decoded_bytes).payload;
}

#endif
