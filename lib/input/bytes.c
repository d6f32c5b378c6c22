/* Unshuffling, byte swapping and Fletcher-32, as loops that compilers vectorise. */
#include "input/bytes.h"

#include "common/types.h"

HS_INLINE void interleave(uint8_t *restrict to, const uint8_t *restrict from, int64_t count,
                          int size)
{
    for (int64_t i = 0; i < count; i++)
        for (int plane = 0; plane < size; plane++)
            to[i * size + plane] = from[plane * count + i];
}

/* Block by block, so that each line of the result is fetched once. */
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

HS_INLINE void exchange_bits(uint64_t *low, uint64_t *high, int shift, uint64_t mask)
{
    uint64_t difference = (*low >> shift ^ *high) & mask;
    *high ^= difference;
    *low ^= difference << shift;
}

/* The bytes at one position of eight rows are a matrix of bits. Transposes `width` of them. */
HS_INLINE void transpose_words(uint8_t *restrict to, const uint8_t *restrict from, int64_t row,
                               size_t width)
{
    uint64_t words[8] = {0};
    for (int k = 0; k < 8; k++)
        memcpy(&words[k], from + k * row, width);
    for (int k = 0; k < 8; k += 2)
        exchange_bits(&words[k], &words[k + 1], 1, UINT64_C(0x5555555555555555));
    for (int k = 0; k < 4; k++)
        exchange_bits(&words[k + (k & 2)], &words[k + (k & 2) + 2], 2,
                      UINT64_C(0x3333333333333333));
    for (int k = 0; k < 4; k++)
        exchange_bits(&words[k], &words[k + 4], 4, UINT64_C(0x0f0f0f0f0f0f0f0f));
    for (int k = 0; k < 8; k++)
        memcpy(to + k * row, &words[k], width);
}

HS_VECTORISED static void transpose_bits(uint8_t *restrict to, const uint8_t *restrict from,
                                         int64_t row)
{
    int64_t words = row / 8;
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t word = 0; word < words; word++)
        transpose_words(to + 8 * word, from + 8 * word, row, 8);
    for (int64_t at = 8 * words; at < row; at++)
        transpose_words(to + at, from + at, row, 1);
}

void hs_bit_unshuffle(uint8_t *to, const uint8_t *from, uint8_t *spare, int64_t count, int64_t size)
{
    /* After the transposition, row k of a byte's eight planes holds it for elements k, k + 8, ...
     */
    for (int64_t byte = 0; byte < size; byte++) {
        transpose_bits(to, from + byte * count, count / 8);
        unshuffle(spare + byte * count, to, count / 8, 8);
    }
    unshuffle(to, spare, count, size);
}

#define SWAP(bits, elements, count, stride)                    \
    for (int64_t i = 0; i < (count); i++) {                    \
        uint##bits##_t word;                                   \
        memcpy(&word, (elements) + i * (stride), sizeof word); \
        word = __builtin_bswap##bits(word);                    \
        memcpy((elements) + i * (stride), &word, sizeof word); \
    }

HS_INLINE void swap_strided(char *elements, int64_t count, int64_t stride, int size)
{
    if (size == 2) {
        SWAP(16, elements, count, stride)
    } else if (size == 4) {
        SWAP(32, elements, count, stride)
    } else {
        SWAP(64, elements, count, stride)
    }
}

HS_VECTORISED static void swap_packed(char *elements, int64_t count, int size)
{
    if (size == 2)
        swap_strided(elements, count, 2, 2);
    else if (size == 4)
        swap_strided(elements, count, 4, 4);
    else
        swap_strided(elements, count, 8, 8);
}

void hs_swap_bytes(void *elements, int64_t count, int64_t stride, int size)
{
    if (stride == size)
        swap_packed(elements, count, size);
    else
        swap_strided(elements, count, stride, size);
}

/* Modulo 65535, except that only zero gives zero. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

/* In 256 rows, a lane's sum of sums stays within 32 bits. */
enum { LANES = 32, MAX_ROWS = 256 };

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
        *fletcher = (hs_fletcher){fold(fletcher->sum), fold(fletcher->sum_of_sums)};
        at += rows * 2 * LANES;
    }
    for (; at < count; at += 2) {
        fletcher->sum += (uint32_t)bytes[at] << 8 | (at + 1 < count ? bytes[at + 1] : 0U);
        fletcher->sum_of_sums += fletcher->sum;
    }
    *fletcher = (hs_fletcher){fold(fletcher->sum), fold(fletcher->sum_of_sums)};
}

bool hs_fletcher_matches(const hs_fletcher *fletcher, const uint8_t stored[4])
{
    uint64_t sum = fletcher->sum_of_sums << 16 | fletcher->sum;
    /* Before 1.6.3, HDF5 wrote each half with its bytes exchanged. */
    uint64_t old = (sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU);
    uint64_t given = hs_little_endian(stored, 4);
    return given == sum || given == old;
}
