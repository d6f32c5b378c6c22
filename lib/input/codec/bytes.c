/* The transforms are written as loops that compilers vectorise. Only the transposition of bits uses
 * intrinsics. */
#include "input/codec/bytes.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "common/types.h"

HS_INLINE void interleave(uint8_t *restrict to, const uint8_t *restrict from, int64_t count,
                          int size)
{
    for (int64_t i = 0; i < count; i++)
        for (int plane = 0; plane < size; plane++)
            to[i * size + plane] = from[plane * count + i];
}

/* Handles any element size. It works in blocks, so that each cache line of the result is fetched
 * once. */
static void interleave_any(uint8_t *restrict to, const uint8_t *restrict from, int64_t count,
                           int64_t size)
{
    enum { BLOCK = 128 };
    for (int64_t first = 0; first < count; first += BLOCK)
        for (int64_t plane = 0; plane < size; plane++)
            for (int64_t i = first; i < hs_min(first + BLOCK, count); i++)
                to[i * size + plane] = from[plane * count + i];
}

HS_VECTORISED static void unshuffle(uint8_t *restrict to, const uint8_t *restrict from,
                                    int64_t count, int64_t size)
{
    if (size == 1)
        memcpy(to, from, (size_t)count);
    else if (size == 2)
        interleave(to, from, count, 2);
    else if (size == 4)
        interleave(to, from, count, 4);
    else if (size == 8)
        interleave(to, from, count, 8);
    else
        interleave_any(to, from, count, size);
}

void hs_unshuffle(uint8_t *to, const uint8_t *from, int64_t bytes, int64_t size)
{
    int64_t count = bytes / size;
    unshuffle(to, from, count, size);
    memcpy(to + count * size, from + count * size, (size_t)(bytes - count * size));
}

/* Turns eight bit planes, each `row` bytes long, into one byte plane, starting at byte `at` of
 * each. One byte from each plane makes an 8 x 8 bit matrix in a word, which three delta swaps
 * transpose (Hacker's Delight, "Transposing a Bit Matrix"). */
static void transpose_bits(uint8_t *to, const uint8_t *from, int64_t row, int64_t at)
{
    static const uint64_t masks[] = {0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0};
    for (; at < row; at++) {
        uint64_t word = 0;
        for (int k = 0; k < 8; k++)
            word |= (uint64_t)from[k * row + at] << 8 * k;
        for (int stage = 0; stage < 3; stage++) {
            uint64_t difference = (word ^ word >> (7 << stage)) & masks[stage];
            word ^= difference ^ difference << (7 << stage);
        }
        for (int k = 0; k < 8; k++)
            to[8 * at + k] = (uint8_t)(word >> 8 * k);
    }
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2")))

/* One of the three delta swaps, applied to 32 bit matrices at once: one at each byte of the eight
 * rows. */
AVX2 HS_INLINE void exchange_bits(__m256i rows[8], int distance, char mask)
{
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        if (k & distance)
            continue;
        __m256i difference =
            (_mm256_srli_epi64(rows[k], distance) ^ rows[k + distance]) & _mm256_set1_epi8(mask);
        rows[k + distance] ^= difference;
        rows[k] ^= _mm256_slli_epi64(difference, distance);
    }
}

/* A perfect shuffle of bytes. Three in a row interleave all eight rows, within each 128-bit
 * half. */
AVX2 HS_INLINE void interleave_rows(__m256i rows[8])
{
    __m256i interleaved[8];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        interleaved[2 * k] = _mm256_unpacklo_epi8(rows[k], rows[k + 4]);
        interleaved[2 * k + 1] = _mm256_unpackhi_epi8(rows[k], rows[k + 4]);
    }
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        rows[k] = interleaved[k];
}

/* Does the work of transpose_bits 32 bytes at a time and wholly in registers, which compilers do
 * not achieve by themselves. Returns how many bytes of each row it has done. */
AVX2 static int64_t transpose_vectors(uint8_t *to, const uint8_t *from, int64_t row)
{
    for (int64_t at = 0; at + 32 <= row; at += 32) {
        __m256i rows[8];
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++)
            rows[k] = _mm256_loadu_si256((const void *)(from + k * row + at));
        exchange_bits(rows, 1, 0x55);
        exchange_bits(rows, 2, 0x33);
        exchange_bits(rows, 4, 0x0f);
        interleave_rows(rows);
        interleave_rows(rows);
        interleave_rows(rows);
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++)
            _mm256_storeu2_m128i((void *)(to + 8 * at + 128 + 16 * k),
                                 (void *)(to + 8 * at + 16 * k), rows[k]);
    }
    return row / 32 * 32;
}

#define AVX512 __attribute__((target("avx512f,avx512bw")))

/* Makes one byte of 64 elements. Eight bytes of a bit plane are a mask, under which that bit is
 * added. */
AVX512 HS_INLINE __m512i gather_bits(const uint8_t *from, int64_t row)
{
    __m512i bytes = _mm512_setzero_si512();
#pragma GCC unroll 8
    for (int bit = 0; bit < 8; bit++) {
        __mmask64 mask = 0;
        memcpy(&mask, from + bit * row, sizeof mask);
        bytes = _mm512_mask_add_epi8(bytes, mask, bytes, _mm512_set1_epi8((char)(1 << bit)));
    }
    return bytes;
}

/* Perfect shuffles interleave the byte planes, but only within each 128-bit quarter. So the planes
 * are first permuted, to give each quarter the elements that end up in it. */
AVX512 HS_INLINE void unshuffle_registers(uint8_t *to, const uint8_t *from, int64_t row, int size)
{
    int16_t sources[32];
    for (int word = 0, run = 8 / size; word < 32; word++)
        sources[word] = (int16_t)((word % 8 / run * 4 + word / 8) * run + word % run);
    const __m512i order = _mm512_loadu_si512(sources);
    for (int64_t at = 0; at < row; at += 8) {
        __m512i planes[8];
#pragma GCC unroll 8
        for (int k = 0; k < size; k++) {
            planes[k] = gather_bits(from + 8 * k * row + at, row);
            planes[k] = size > 1 ? _mm512_permutexvar_epi16(order, planes[k]) : planes[k];
        }
#pragma GCC unroll 3
        for (int done = 1; done < size; done *= 2) {
            __m512i shuffled[8];
#pragma GCC unroll 4
            for (int k = 0; k < size / 2; k++) {
                shuffled[2 * k] = _mm512_unpacklo_epi8(planes[k], planes[k + size / 2]);
                shuffled[2 * k + 1] = _mm512_unpackhi_epi8(planes[k], planes[k + size / 2]);
            }
#pragma GCC unroll 8
            for (int k = 0; k < size; k++)
                planes[k] = shuffled[k];
        }
#pragma GCC unroll 8
        for (int k = 0; k < size; k++)
            _mm512_storeu_si512(to + 8 * at * size + 64 * k, planes[k]);
    }
}

/* Does all of hs_bit_unshuffle in one pass, for the usual sizes of elements and blocks. Returns
 * false, with nothing done, for others. */
AVX512 static bool unshuffle_in_one_pass(uint8_t *to, const uint8_t *from, int64_t count,
                                         int64_t size)
{
    if (count % 64 || size > 8 || (size & (size - 1)))
        return false;
    if (size == 1)
        unshuffle_registers(to, from, count / 8, 1);
    else if (size == 2)
        unshuffle_registers(to, from, count / 8, 2);
    else if (size == 4)
        unshuffle_registers(to, from, count / 8, 4);
    else
        unshuffle_registers(to, from, count / 8, 8);
    return true;
}
#endif

void hs_bit_unshuffle(uint8_t *to, const uint8_t *from, uint8_t *spare, int64_t count, int64_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && unshuffle_in_one_pass(to, from, count, size))
        return;
#endif
    for (int64_t plane = 0; plane < size * count; plane += count) {
        int64_t done = 0;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2"))
            done = transpose_vectors(spare + plane, from + plane, count / 8);
#endif
        transpose_bits(spare + plane, from + plane, count / 8, done);
    }
    unshuffle(to, spare, count, size);
}

/* Reduces modulo 65535 as HDF5's end-around carry does: a nonzero multiple gives 65535, not
 * zero. */
static uint64_t reduce_sum(uint64_t sum)
{
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

/* Over at most MAX_ROWS rows, a lane's sum of sums fits in 32 bits. */
enum { LANES = 32, MAX_ROWS = 256 };

/* Fletcher's sums are serial, so to vectorise them the 16-bit words are laid out in rows of LANES,
 * and each lane sums one column. A word's weight in the true sum of sums is LANES times its weight
 * in its lane, less the lane's number, which gives the formula that combines the lanes. */
HS_VECTORISED static void add_rows(hs_fletcher *fletcher, const uint8_t *bytes, int64_t rows)
{
    uint32_t sums[LANES] = {0};
    uint32_t sums_of_sums[LANES] = {0};
    for (int64_t row = 0; row < rows; row++, bytes += 2 * LANES)
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += (uint32_t)bytes[2 * lane] << 8 | bytes[2 * lane + 1];
            sums_of_sums[lane] += sums[lane];
        }
    fletcher->sum_of_sums += fletcher->sum * (uint64_t)(rows * LANES);
    for (uint64_t lane = 0; lane < LANES; lane++) {
        fletcher->sum += sums[lane];
        fletcher->sum_of_sums += (uint64_t)sums_of_sums[lane] * LANES - lane * sums[lane];
    }
}

void hs_fletcher_add(hs_fletcher *fletcher, const uint8_t *bytes, int64_t count)
{
    int64_t at = 0;
    for (int64_t rows = 0; (rows = hs_min((count - at) / (2 * LANES), MAX_ROWS)) > 0;) {
        add_rows(fletcher, bytes + at, rows);
        *fletcher = (hs_fletcher){reduce_sum(fletcher->sum), reduce_sum(fletcher->sum_of_sums)};
        at += rows * 2 * LANES;
    }
    for (; at < count; at += 2) {
        fletcher->sum += (uint32_t)bytes[at] << 8 | (at + 1 < count ? bytes[at + 1] : 0U);
        fletcher->sum_of_sums += fletcher->sum;
    }
    *fletcher = (hs_fletcher){reduce_sum(fletcher->sum), reduce_sum(fletcher->sum_of_sums)};
}

bool hs_fletcher_matches(const hs_fletcher *fletcher, const uint8_t stored[4])
{
    uint64_t sum = fletcher->sum_of_sums << 16 | fletcher->sum;
    /* Before version 1.6.3, HDF5 wrote each half of the checksum with its bytes swapped. */
    uint64_t old = (sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU);
    uint64_t given = hs_little_endian(stored, 4);
    return given == sum || given == old;
}
