/* Makes one array of the objects that a name matches in several files, by concatenating them along
 * their joining axis. It works on metadata alone, and every rank gets the same result. */
#ifndef HS_INPUT_CATALOG_JOIN_H
#define HS_INPUT_CATALOG_JOIN_H

#include "data/names.h"
#include "input/catalog/parts.h"
#include "input/read/storage.h"

/* Remembers what was joined, so that the same objects always give the same array, and the members
 * of a compound share one storage. It starts with empty maps, and allocates in the sources' arena.
 */
typedef struct {
    hs_sources *sources;
    int32_t input_count;
    hs_map arrays, storages, stacks; /* keyed by the objects that they are made of */
    hs_arena scratch; /* for lists of parts; the catalogue empties it after each name */
} hs_joiner;

/* Local. Returns the joined array with its coordinates, or fails with NULL if the parts do not fit
 * together. There must be at least one part, and no group. Of the reference, only the members and
 * `raw` are used. */
const hs_array *hs_join(hs_joiner *joiner, const hs_parts *parts, const hs_reference *reference);

/* Lists the parts that hs_join takes. It leaves out those without rows, since writers often give an
 * empty dataset an arbitrary type and shape. If all are empty, the first stays. The list may share
 * its items with `parts`. */
bool hs_parts_with_rows(hs_arena *arena, const hs_parts *parts, hs_parts *kept);

/* Compares the digests of two coordinates, allowing for rounding to float32. */
bool hs_same_coordinates(const hs_file_object *a, const hs_file_object *b);
/* Notes that the files differ along a named axis, which fails the statements that keep or index it.
 */
bool hs_dispute_axis(hs_arena *arena, hs_array *array, int axis, const char *difference);

#endif
