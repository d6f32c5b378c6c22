/* A walk through a file's own structures, for index.c and index_root.c alone. Every read is
 * bounded, and the first that fails marks the walk, so that a parser need not check each step. */
#ifndef HS_INPUT_INDEX_WALK_H
#define HS_INPUT_INDEX_WALK_H

#include <stdlib.h>

#include "base/system.h"
#include "input/bytes.h"
#include "input/index.h"

/* The kinds of index, as a layout message numbers them. */
enum { BTREE_1, SINGLE_CHUNK, IMPLICIT, FIXED_ARRAY, EXTENSIBLE_ARRAY, BTREE_2 };
enum { MAX_DEPTH = 32 };

typedef struct {
    const hs_dataset *dataset;
    int descriptor;
    bool failed;
    int64_t allowance; /* of bytes to read, so that an index with cycles ends */
    int kind;
    int64_t root;
    hs_chunk single;
    int size_bytes; /* of the stored length in an entry; 0 without filters */
    hs_chunk_map map;
    int64_t capacity, stored_bytes;
} walk;

/* Bytes from the file. Taking more than there are fails the walk, and gives zeros. */
typedef struct {
    walk *walk;
    uint8_t *bytes;
    int64_t at, end;
} block;

static inline bool require(walk *w, bool condition)
{
    w->failed |= !condition;
    return !w->failed;
}

/* Whatever would pass the end of the file is left out. The caller frees `bytes`. */
static inline block load(walk *w, int64_t address, int64_t bytes)
{
    block loaded = {.walk = w};
    if (!require(w, address >= 0 && address < w->dataset->file_bytes && bytes > 0))
        return loaded;
    bytes = hs_min(bytes, w->dataset->file_bytes - address);
    w->allowance -= bytes;
    loaded.bytes = require(w, w->allowance >= 0) ? malloc((size_t)bytes) : NULL;
    if (require(w, loaded.bytes && hs_read_at(w->descriptor, "", loaded.bytes, bytes, address)))
        loaded.end = bytes;
    return loaded;
}

static inline const uint8_t *skip(block *b, int64_t bytes)
{
    if (!require(b->walk, b->bytes && bytes >= 0 && bytes <= b->end - b->at))
        return NULL;
    b->at += bytes;
    return b->bytes + b->at - bytes;
}

/* No count or offset in a sound file comes near 2^62. */
static inline int64_t take(block *b, int bytes)
{
    const uint8_t *at = require(b->walk, bytes <= 8) ? skip(b, bytes) : NULL;
    uint64_t number = at ? hs_little_endian(at, bytes) : 0;
    return require(b->walk, number >> 62 == 0) ? (int64_t)number : 0;
}

/* HS_NONE for the undefined address. */
static inline int64_t take_address(block *b)
{
    int size = b->walk->dataset->address_size;
    const uint8_t *at = skip(b, size);
    uint64_t address = at ? hs_little_endian(at, size) : 0;
    if (!at || address == UINT64_MAX >> (64 - 8 * size))
        return HS_NONE;
    return require(b->walk, address >> 62 == 0) ? (int64_t)address + b->walk->dataset->base
                                                : HS_NONE;
}

/* Sets `kind` and `root`, and for a single chunk its length and skipped filters. */
void hs_find_index_root(walk *w);

#endif
