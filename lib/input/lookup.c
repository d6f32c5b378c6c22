/* Open addressing, at most half full. */
#include "input/lookup.h"

#include <string.h>

struct hs_lookup_cell {
    const char *key;
    const void *value;
};

static struct hs_lookup_cell *cell_of(const hs_lookup *table, const char *key)
{
    uint64_t hash = 0;
    for (const char *at = key; *at; at++)
        hash = hs_hash_word(hash, (unsigned char)*at);
    for (;; hash++) {
        struct hs_lookup_cell *cell = &table->cells[hash & (uint64_t)(table->capacity - 1)];
        if (!cell->key || strcmp(cell->key, key) == 0)
            return cell;
    }
}

void *hs_lookup_get(const hs_lookup *table, const char *key)
{
    return table->capacity ? (void *)cell_of(table, key)->value : NULL;
}

static bool grow(hs_lookup *table, hs_arena *arena)
{
    hs_lookup grown = {.count = table->count, .capacity = table->capacity * 2};
    grown.capacity = grown.capacity ? grown.capacity : 16;
    grown.cells = HS_NEW(arena, struct hs_lookup_cell, grown.capacity);
    if (!grown.cells)
        return false;
    for (int64_t k = 0; k < table->capacity; k++)
        if (table->cells[k].key)
            *cell_of(&grown, table->cells[k].key) = table->cells[k];
    *table = grown;
    return true;
}

bool hs_lookup_put(hs_lookup *table, hs_arena *arena, const char *key, const void *value)
{
    if (!key || (2 * table->count >= table->capacity && !grow(table, arena)))
        return false;
    struct hs_lookup_cell *cell = cell_of(table, key);
    table->count += !cell->key;
    *cell = (struct hs_lookup_cell){key, value};
    return true;
}
