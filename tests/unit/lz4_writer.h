/* Writes the containers of LZ4 blocks that HDF5's LZ4 filter, Bitshuffle and Blosc write, in the
 * plainest way. The tests and the benchmark thus need none of these three libraries. */
#ifndef HS_TESTS_LZ4_WRITER_H
#define HS_TESTS_LZ4_WRITER_H

#include <lz4.h>
#include <lz4hc.h>
#include <stdlib.h>

#include "encoded_chunk.h"

/* The flags of a Blosc stream. */
enum { BY_BYTES = 1, AS_IT_IS = 2, BY_BITS = 4, UNSPLIT = 16, OF_LZ4 = 32 };

typedef struct {
    hs_codec codec;
    size_t element_size, block_bytes;
    int level; /* A level of LZ4HC if it is positive, and otherwise minus LZ4's acceleration. */
    int blosc_flags;
} lz4_recipe;

static inline size_t lz4_chunk_capacity(size_t size)
{
    return 8 * size + 256;
}

static inline uint8_t *put_big_endian(uint8_t *to, size_t number)
{
    for (int k = 0; k < 4; k++)
        to[k] = (uint8_t)(number >> (24 - 8 * k));
    return to + 4;
}

static inline uint8_t *put_little_endian(uint8_t *to, size_t number)
{
    for (int k = 0; k < 4; k++)
        to[k] = (uint8_t)(number >> 8 * k);
    return to + 4;
}

static inline void shuffle_bytes(uint8_t *to, const uint8_t *from, size_t count, size_t size)
{
    for (size_t element = 0; element < count; element++)
        for (size_t byte = 0; byte < size; byte++)
            to[byte * count + element] = from[element * size + byte];
}

static inline void shuffle_bits(uint8_t *to, const uint8_t *from, size_t count, size_t size)
{
    memset(to, 0, count * size);
    for (size_t element = 0; element < count; element++)
        for (size_t byte = 0; byte < size; byte++)
            for (unsigned bits = from[element * size + byte]; bits; bits &= bits - 1) {
                size_t plane = 8 * byte + (size_t)__builtin_ctz(bits);
                to[(plane * count + element) / 8] |= (uint8_t)(1 << element % 8);
            }
}

/* Writes a block after its length, and returns its end. */
static inline uint8_t *put_block(const lz4_recipe *how, uint8_t *to, const uint8_t *from,
                                 size_t size)
{
    const char *source = (const char *)from;
    char *target = (char *)to + 4;
    int room = LZ4_compressBound((int)size);
    size_t length =
        (size_t)(how->level > 0 ? LZ4_compress_HC(source, target, (int)size, room, how->level)
                                : LZ4_compress_fast(source, target, (int)size, room, -how->level));
    if (length >= size && how->codec != HS_CODEC_BITSHUFFLE_LZ4) {
        length = size;
        memcpy(target, source, size);
    }
    return (how->codec == HS_CODEC_BLOSC_LZ4 ? put_little_endian : put_big_endian)(to, length) +
           length;
}

static inline uint8_t *put_list_header(uint8_t *to, size_t size, size_t block_bytes)
{
    return put_big_endian(put_big_endian(put_big_endian(to, 0), size), block_bytes);
}

static inline uint8_t *put_list(const lz4_recipe *how, uint8_t *to, const uint8_t *data,
                                size_t size, uint8_t *planes)
{
    bool by_bits = how->codec == HS_CODEC_BITSHUFFLE_LZ4;
    size_t whole = by_bits ? size - size % (8 * how->element_size) : size;
    to = put_list_header(to, size, how->block_bytes);
    for (size_t at = 0; at < whole; at += how->block_bytes) {
        size_t bytes = (size_t)hs_min((int64_t)how->block_bytes, (int64_t)(whole - at));
        if (by_bits)
            shuffle_bits(planes, data + at, bytes / how->element_size, how->element_size);
        to = put_block(how, to, by_bits ? planes : data + at, bytes);
    }
    memcpy(to, data + whole, size - whole);
    return to + (size - whole);
}

static inline uint8_t *put_blosc_block(const lz4_recipe *how, uint8_t *to, const uint8_t *data,
                                       size_t size, uint8_t *planes)
{
    size_t count = size / how->element_size;
    memcpy(planes, data, size);
    if (how->blosc_flags & BY_BYTES)
        shuffle_bytes(planes, data, count, how->element_size);
    else if (how->blosc_flags & BY_BITS && count % 8 == 0)
        shuffle_bits(planes, data, count, how->element_size);
    bool split = !(how->blosc_flags & UNSPLIT) && size == how->block_bytes &&
                 how->element_size <= 16 && count >= 128;
    size_t part = split ? count : size;
    for (size_t at = 0; at < size; at += part)
        to = put_block(how, to, planes + at, part);
    return to;
}

/* A block must not be larger than the data, and must hold whole elements if it is split. */
static inline uint8_t *put_blosc(const lz4_recipe *how, uint8_t *stream, const uint8_t *data,
                                 size_t size, uint8_t *planes)
{
    const uint8_t start[] = {2, 1, (uint8_t)(OF_LZ4 | how->blosc_flags),
                             (uint8_t)how->element_size};
    memcpy(stream, start, sizeof start);
    put_little_endian(put_little_endian(stream + 4, size), how->block_bytes);
    uint8_t *to = stream + 16;
    if (how->blosc_flags & AS_IT_IS) {
        memcpy(to, data, size);
        to += size;
    } else {
        size_t blocks = (size + how->block_bytes - 1) / how->block_bytes;
        to += 4 * blocks;
        /* Blosc's threads append blocks in any order. Here it is from the last to the first. */
        for (size_t block = blocks; block-- > 0;) {
            size_t at = block * how->block_bytes;
            put_little_endian(stream + 16 + 4 * block, (size_t)(to - stream));
            to = put_blosc_block(how, to, data + at,
                                 block + 1 < blocks ? how->block_bytes : size - at, planes);
        }
    }
    put_little_endian(stream + 12, (size_t)(to - stream));
    return to;
}

/* Returns the length of the stream, which has room for lz4_chunk_capacity. */
static inline size_t write_lz4_chunk(const lz4_recipe *how, uint8_t *stream, const uint8_t *data,
                                     size_t size)
{
    uint8_t *planes = (uint8_t *)malloc(size + 1);
    if (!planes)
        abort();
    uint8_t *end =
        (how->codec == HS_CODEC_BLOSC_LZ4 ? put_blosc : put_list)(how, stream, data, size, planes);
    free(planes);
    return (size_t)(end - stream);
}

#endif
