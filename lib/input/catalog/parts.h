/* What a name in a statement matches: one object in each file, or several if it has wildcards. */
#ifndef HS_INPUT_CATALOG_PARTS_H
#define HS_INPUT_CATALOG_PARTS_H

#include "input/model/outline.h"

/* One matched object, and the file that holds it. Other files may share the object; see
 * model/outline.h. */
typedef struct {
    hs_file_object *object;
    hs_file_metadata *metadata;
    int32_t file; /* its number among the inputs; HS_NONE for a file of read() */
    /* The start of the pattern that matched it, up to the last group with a wildcard; or "". */
    const char *wildcards;
} hs_part;

/* In the order in which they are joined. */
typedef HS_LIST(hs_part) hs_parts;

/* Makes an empty list with space for `count` parts. */
static inline bool hs_start_parts(hs_arena *arena, hs_parts *parts, int32_t count)
{
    *parts = (hs_parts){HS_NEW(arena, hs_part, count), 0, count};
    return parts->items != NULL;
}

static inline int64_t hs_part_extent(const hs_part *part, int axis)
{
    return hs_extent_in(part->metadata, part->object, axis);
}

/* Whether `a`, in the file of one part, is the very object that `b` is in the file of another. */
static inline bool hs_is_same_object(const hs_part *of_a, const hs_file_object *a,
                                     const hs_part *of_b, const hs_file_object *b)
{
    return a == b && (!a || of_a->metadata == of_b->metadata);
}

#endif
