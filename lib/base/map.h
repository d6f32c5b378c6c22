/* A hash map from strings of bytes, which lives in an arena. All zeros is an empty one. */
#ifndef HS_BASE_MAP_H
#define HS_BASE_MAP_H

#include "base/memory.h"

/* Never moves. A new one has `value` NULL and `number` HS_NONE. */
typedef struct {
    void *value;
    int32_t number;
    uint32_t hash;
    size_t bytes;
    char key[]; /* aligned to 8 bytes */
} hs_entry;

typedef struct {
    hs_entry **slots;
    uint32_t count, capacity;
} hs_map;

/* NULL if there is none. A key must have no padding that was left unset. */
hs_entry *hs_map_find(const hs_map *map, const void *key, size_t bytes);
/* Finds or adds. NULL is a failure. */
hs_entry *hs_map_enter(hs_arena *arena, hs_map *map, const void *key, size_t bytes);

#endif
