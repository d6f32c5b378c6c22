/* A SIMD register of any type, and conversions between its lanes and the bytes of a mask. Compilers
 * do those badly for AVX2, which has no mask registers. */
#ifndef HS_CPU_LOOPS_BYTES_H
#define HS_CPU_LOOPS_BYTES_H

#include "cpu/loops/isa.h"

typedef char bytes __attribute__((vector_size(HS_REGISTER_BYTES)));

HS_INLINE bytes load_bytes(const void *values)
{
    bytes vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

/* Bit k is the top bit of byte k. */
HS_INLINE uint64_t byte_signs(bytes vector)
{
#ifdef __AVX512BW__
    return _mm512_movepi8_mask((__m512i)vector);
#elif defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((__m256i)vector);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)vector);
#else
    uint64_t signs = 0;
    for (int k = 0; k < HS_REGISTER_BYTES; k++)
        signs |= (uint64_t)((uint8_t)vector[k] >> 7) << k;
    return signs;
#endif
}

/* Exchanges the 64-bit words whose numbers differ by `apart`, a power of two. */
HS_INLINE bytes swap_words(bytes vector, int apart)
{
    typedef int64_t words __attribute__((vector_size(HS_REGISTER_BYTES)));
#ifdef __AVX512F__
    return (bytes)_mm512_permutexvar_epi64((__m512i)((words){0, 1, 2, 3, 4, 5, 6, 7} ^ apart),
                                           (__m512i)vector);
#elif defined(__AVX2__)
    words all = (words)vector;
    return (bytes)(words){all[apart], all[1 ^ apart], all[2 ^ apart], all[3 ^ apart]};
#else
    (void)apart;
    return (bytes)(words){((words)vector)[1], ((words)vector)[0]};
#endif
}

#if defined(__AVX2__) && !defined(__AVX512F__)
#define HS_LANE_MASKS

/* Fills a register with an element of this size. */
HS_INLINE bytes repeat_bytes(const void *element, int size)
{
    uint64_t bits = 0;
    memcpy(&bits, element, size);
    return (bytes)_mm256_set1_epi64x(
        (int64_t)(bits * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)))));
}

/* Returns lanes of this size, which are all ones where a mask is set. */
HS_INLINE __m256i lanes_of_mask(const hs_BOOL *mask, int size)
{
    if (size == 1)
        return (__m256i)-load_bytes(mask);
    if (size == 2)
        return _mm256_sub_epi16(_mm256_setzero_si256(),
                                _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)mask)));
    if (size == 4)
        return _mm256_sub_epi32(_mm256_setzero_si256(),
                                _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)mask)));
    int32_t four = 0;
    memcpy(&four, mask, sizeof four);
    return _mm256_sub_epi64(_mm256_setzero_si256(), _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(four)));
}

/* Does the reverse for 32 lanes of 4 or 8 bytes, which fill as many registers. Packing works within
 * each half of a register, so the bytes are put in order at the end. */
HS_INLINE __m256i mask_of_lanes(const __m256i *lanes, int size)
{
    __m256i words[4];
    _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) words[k] =
        size == 4 ? lanes[k] : _mm256_packs_epi32(lanes[2 * k], lanes[2 * k + 1]);
    __m256i packed = _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]),
                                        _mm256_packs_epi32(words[2], words[3]));
    if (size == 4)
        packed = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    else
        packed = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(packed, 0xd8),
                                     _mm256_broadcastsi128_si256(_mm_setr_epi8(
                                         0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15)));
    return _mm256_abs_epi8(packed);
}
#endif

#endif
