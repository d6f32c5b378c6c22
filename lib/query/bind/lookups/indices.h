/* Arrays of integers that index a table. */
#ifndef HS_QUERY_BIND_LOOKUPS_INDICES_H
#define HS_QUERY_BIND_LOOKUPS_INDICES_H

#include "query/ir/state.h"
#include "query/ir/term.h"

/* Arrays of indices along `count` neighbouring axes of a table, from `first_axis` on. */
typedef struct {
    hs_term *terms;
    int first_axis, count;
    hs_axis_set trusted; /* bit k: terms[k] only counts along an axis, and needs no check */
} hs_index_arrays;

/* Returns the condition that an integer term is present and from 0 to `extent` - 1, which is
 * HS_NONE if that always holds. */
int32_t hs_is_within(hs_job *job, const hs_term *index, int64_t extent);

#endif
