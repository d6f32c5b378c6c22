/* Reads the compressed bit stream. The thread block first copies a stretch of it to a staging
 * buffer in shared memory, `stage`, and then reads bits from there. A quad is 16 bytes. */
#ifndef HS_CUDA_DECODE_INFLATE_BITS_CUH
#define HS_CUDA_DECODE_INFLATE_BITS_CUH

#include "cuda/decode/block.cuh"

enum {
    /* The most 32-bit words that a thread decodes in one batch. The number is odd so that threads
     * start in different banks of shared memory. */
    SLICE_WORDS = 23,
    /* Extra bits to stage, which cover aligning the start to a quad, a last token that runs past
     * its slice, and the whole words that are loaded to read it. */
    STAGE_MARGIN_BITS = 256,
    STAGE_QUADS = (BLOCK_THREADS * SLICE_WORDS * 32 + STAGE_MARGIN_BITS + 127) / 128,
};

struct bit_stream {
    const uint4 *quads; /* of 128 bits */
    int64_t bits;
    int64_t position; /* may exceed `bits`; reading there is harmless */
};

/* Copies at least `bits` bits from the stream's position on to `stage`, and returns the bit of
 * `stage` at which they start. All threads call it. */
HS_DEVICE uint32_t stage_bits(const bit_stream *stream, uint32_t bits, uint4 *stage)
{
    const uint4 zeros = {0, 0, 0, 0};
    int64_t first = stream->position >> 7;
    int64_t present = ((stream->bits + 127) >> 7) - first;
    int quads = (int)((bits + STAGE_MARGIN_BITS + 127) / 128);
    hs_sync_block();
    for (int quad = hs_thread(); quad < quads; quad += BLOCK_THREADS)
        stage[quad] = quad < present ? __ldg(stream->quads + first + quad) : zeros;
    hs_sync_block();
    return (uint32_t)stream->position & 127;
}

/* The 32 bits from this position in the stage on. */
HS_DEVICE uint32_t bits_at(const uint4 *stage, uint32_t position)
{
    const uint32_t *words = (const uint32_t *)stage + position / 32;
    return __funnelshift_r(words[0], words[1], position);
}

/* Reads `count` bits, which must be fewer than 32, and advances the position. */
HS_DEVICE uint32_t take_bits(const uint4 *stage, uint32_t *position, uint32_t count)
{
    uint32_t bits = bits_at(stage, *position) & ((1U << count) - 1);
    *position += count;
    return bits;
}

#endif
