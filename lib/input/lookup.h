/* A hash table from texts to pointers, in an arena. All zeros is an empty one. */
#ifndef HS_INPUT_LOOKUP_H
#define HS_INPUT_LOOKUP_H

#include "base/memory.h"

typedef struct {
    struct hs_lookup_cell *cells;
    int64_t count, capacity;
} hs_lookup;

/* NULL if there is no such key. */
void *hs_lookup_get(const hs_lookup *table, const char *key);
/* The key must outlive the table. A NULL key is a failure that was already recorded. */
bool hs_lookup_put(hs_lookup *table, hs_arena *arena, const char *key, const void *value);

static inline uint64_t hs_hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 29;
}

#endif
