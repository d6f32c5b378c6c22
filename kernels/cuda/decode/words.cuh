/* Loads that all decoders use: of a chunk's description, and of words that may not be aligned. */
#ifndef HS_CUDA_DECODE_WORDS_CUH
#define HS_CUDA_DECODE_WORDS_CUH

#include "cuda/device/warp.cuh"
#include "encoded_chunk.h"

/* Loads a chunk's description, and tells the compiler that its buffers are in global memory. */
HS_DEVICE hs_encoded_chunk load_chunk(const hs_encoded_chunk *listed)
{
    hs_encoded_chunk chunk = *listed;
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(chunk.stored));
    __builtin_assume(__isGlobal(chunk.decoded));
    __builtin_assume(__isGlobal(chunk.scratch));
#endif
    return chunk;
}

/* The little-endian word at byte `at`. Only aligned words that hold some of it are loaded, so the
 * buffer must start and end on a multiple of 4 bytes. */
HS_DEVICE uint32_t word_at(const uint8_t *buffer, uint32_t at)
{
    const uint32_t *words = (const uint32_t *)buffer + at / 4;
    return __funnelshift_r(words[0], at % 4 ? words[1] : 0, 8 * at);
}

HS_DEVICE uint32_t big_endian_word_at(const uint8_t *buffer, uint32_t at)
{
    return __byte_perm(word_at(buffer, at), 0, 0x0123);
}

HS_DEVICE uint32_t min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

#endif
