/* Tables in which a program looks up values: plain arrays, sorted arrays, and hash sets that use
 * open addressing with linear probing. A set of integers that lie close together is a bitmap. */
#ifndef HS_COMMON_TABLES_H
#define HS_COMMON_TABLES_H

#include "common/types.h"

typedef struct {
    const uint64_t *words; /* the elements, which are packed if they are narrow */
    int64_t count; /* at least 1; for a hash set, a power of two that leaves a slot vacant */
    /* For a hash set, a word that is no member, and marks its free slots. For a plain array, the
     * bits that an index outside it reads. For a bitmap, the word that its first bit stands for. */
    uint64_t vacant;
    int32_t narrow; /* bytes in an element of a plain array, if that is 1 or 4; otherwise 0 */
    bool is_bitmap;
} hs_table;

HS_INLINE int64_t hs_table_bytes(const hs_table *table)
{
    return table->count * (table->narrow ? table->narrow : 8);
}

/* Returns the bits of an element of a plain array, extended with zeros. Any index is safe. `narrow`
 * is the table's, for a caller that knows it as a constant. */
HS_INLINE uint64_t hs_narrow_table_at(const hs_table *table, int narrow, int64_t index)
{
    if ((uint64_t)index >= (uint64_t)table->count)
        return table->vacant;
    if (narrow == 1)
        return ((const uint8_t *)table->words)[index];
    return narrow ? ((const uint32_t *)table->words)[index] : table->words[index];
}

HS_INLINE uint64_t hs_table_at(const hs_table *table, int64_t index)
{
    return hs_narrow_table_at(table, table->narrow, index);
}

/* Returns the index of the last element that is at most x in a sorted array of int64, or -1. It is
 * numpy.searchsorted(table, x, "right") - 1, for a table of up to INT32_MAX elements. */
HS_INLINE int32_t hs_table_search(const hs_table *table, int64_t x)
{
    int32_t found = 0;
    for (int32_t span = (int32_t)table->count; span > 1; span -= span / 2)
        found += x >= (int64_t)table->words[found + span / 2] ? span / 2 : 0;
    return found - (x < (int64_t)table->words[found]);
}

/* Returns the slot at which probing for `word` starts, by multiplicative (Fibonacci) hashing. */
HS_INLINE uint64_t hs_set_home(const hs_table *set, uint64_t word)
{
    uint64_t hash = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) & ((uint64_t)set->count - 1);
}

/* The slot that holds `word`, or else the free one where it belongs. */
HS_INLINE int64_t hs_set_slot(const hs_table *set, uint64_t word)
{
    uint64_t mask = (uint64_t)set->count - 1;
    uint64_t slot = hs_set_home(set, word);
    while (set->words[slot] != word && set->words[slot] != set->vacant)
        slot = (slot + 1) & mask;
    return (int64_t)slot;
}

/* The last bit of a bitmap is clear, and stands for all words that are outside it. */
HS_INLINE bool hs_bitmap_has(const hs_table *bitmap, uint64_t word)
{
    uint64_t last = (uint64_t)bitmap->count * 64 - 1;
    uint64_t bit = word - bitmap->vacant < last ? word - bitmap->vacant : last;
    return bitmap->words[bit / 64] >> bit % 64 & 1;
}

HS_INLINE bool hs_set_has(const hs_table *set, uint64_t word)
{
    if (set->is_bitmap)
        return hs_bitmap_has(set, word);
    return set->words[hs_set_slot(set, word)] != set->vacant;
}

#endif
