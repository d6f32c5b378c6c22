/* Data for the tests of the GPU's decoders, and plain versions of the HDF5 filters that surround a
 * codec. */
#ifndef HS_TESTS_CHUNK_SAMPLES_H
#define HS_TESTS_CHUNK_SAMPLES_H

#include "check.h"
#include "encoded_chunk.h"
#include "fletcher32.h"

typedef enum {
    ZEROS,
    ONES,
    NOISE,
    SKEWED,
    SIX_BITS,
    SPARSE,
    PERIODS,
    PHRASES,
    PATTERN_COUNT
} pattern;

static inline size_t below(size_t limit)
{
    static uint64_t seed = 1;
    return random_word(&seed) % limit;
}

static inline uint8_t *new_bytes(size_t size, int value)
{
    uint8_t *bytes = malloc(size + 1);
    CHECK(bytes);
    return memset(bytes, value, size);
}

static inline uint8_t draw_byte(pattern kind)
{
    switch (kind) {
    case ZEROS:
        return 0;
    case ONES:
        return 0xff;
    case SKEWED: /* for Huffman codes of every length */
        return (uint8_t)(__builtin_ctzll(below(1 << 20) | 1U << 20) * 12 + below(12));
    case SIX_BITS: /* Huffman codes of one length never self-synchronise */
        return (uint8_t)below(63);
    case SPARSE:
        return below(12) == 0;
    default:
        return (uint8_t)below(256);
    }
}

static inline void fill(uint8_t *bytes, size_t size, pattern kind)
{
    for (size_t at = 0; at < size;) {
        bytes[at++] = draw_byte(kind);
        if ((kind != PERIODS && kind != PHRASES) || below(3) != 0)
            continue;
        size_t distance = 1 + below((size_t)hs_min((int64_t)at, kind == PERIODS ? 40 : 32768));
        for (size_t run = below(kind == PERIODS ? 700 : 20); run > 0 && at < size; run--, at++)
            bytes[at] = bytes[at - distance];
    }
}

static inline bool ends_with_its_checksum(const uint8_t *bytes, size_t size)
{
    return size >= 4 &&
           memcmp(&(uint32_t){fletcher32_of(bytes, size - 4)}, bytes + size - 4, 4) == 0;
}

static inline size_t append_checksum(uint8_t *bytes, size_t size, bool spoil)
{
    memcpy(bytes + size, &(uint32_t){fletcher32_of(bytes, size)}, 4);
    bytes[size + below(4)] ^= spoil;
    return size + 4;
}

/* Where HDF5's shuffle puts byte `at` of `size`. */
static inline size_t shuffled_place(size_t at, size_t size, size_t element_size)
{
    size_t elements = element_size == 0 ? 0 : size / element_size;
    return at < elements * element_size ? at % element_size * elements + at / element_size : at;
}

/* Applies the filters that precede the codec, to *size bytes of data. The caller frees the result,
 * whose size is left in *size. */
static inline uint8_t *filter_data(const uint8_t *data, size_t *size, const hs_encoding *encoding,
                                   bool spoil_checksum)
{
    uint8_t *summed = memcpy(new_bytes(*size + 4, 0), data, *size);
    if (encoding->checksum == HS_CHECKSUM_OF_DATA)
        *size = append_checksum(summed, *size, spoil_checksum);
    uint8_t *planes = new_bytes(*size, 0);
    for (size_t at = 0; at < *size; at++)
        planes[shuffled_place(at, *size, (size_t)encoding->shuffle)] = summed[at];
    free(summed);
    return planes;
}

#endif
