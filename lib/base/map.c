/* A hash table with open addressing and linear probing, which is kept at most half full. */
#include "base/map.h"

#include <string.h>

#include "base/integers.h"

static uint32_t hash_of(const char *key, size_t bytes)
{
    uint64_t hash = bytes;
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word = 0;
        if (bytes - at >= sizeof word)
            memcpy(&word, key + at, sizeof word);
        else
            memcpy(&word, key + at, bytes - at);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

static hs_entry **slot_of(const hs_map *map, const void *key, size_t bytes, uint32_t hash)
{
    for (uint32_t probe = hash;; probe++) {
        hs_entry **slot = &map->slots[probe & (map->capacity - 1)];
        const hs_entry *entry = *slot;
        if (!entry ||
            (entry->hash == hash && entry->bytes == bytes && memcmp(entry->key, key, bytes) == 0))
            return slot;
    }
}

static bool grow(hs_arena *arena, hs_map *map)
{
    hs_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.slots = (hs_entry **)hs_arena_allocate(arena, grown.capacity, sizeof(void *));
    if (!grown.slots)
        return false;
    for (uint32_t k = 0; k < map->capacity; k++) {
        hs_entry *entry = map->slots[k];
        if (entry)
            *slot_of(&grown, entry->key, entry->bytes, entry->hash) = entry;
    }
    hs_arena_give_back(arena, (void *)map->slots, map->capacity * sizeof(void *));
    *map = grown;
    return true;
}

hs_entry *hs_map_find(const hs_map *map, const void *key, size_t bytes)
{
    return map->count ? *slot_of(map, key, bytes, hash_of(key, bytes)) : NULL;
}

hs_entry *hs_map_enter(hs_arena *arena, hs_map *map, const void *key, size_t bytes)
{
    if (2 * map->count >= map->capacity && !grow(arena, map))
        return NULL;
    uint32_t hash = hash_of(key, bytes);
    hs_entry **slot = slot_of(map, key, bytes, hash);
    if (*slot)
        return *slot;
    hs_entry *entry = hs_arena_allocate(arena, 1, sizeof *entry + bytes);
    if (!entry)
        return NULL;
    entry->number = HS_NONE;
    entry->hash = hash;
    entry->bytes = bytes;
    memcpy(entry->key, key, bytes);
    map->count++;
    return *slot = entry;
}
