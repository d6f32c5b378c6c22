/* Tables that are too large for the budget, and whose indices vary along one axis, as the day of
 * the year does.
 *
 * One pass copies the table to scratch, with its axes in the order of the result, and all indexed
 * axes joined into one of rows. Every rank holds the row that each place along the indices' axis
 * takes. Scans then read a view of the copy that has those rows, like any dataset. */
#ifndef HS_QUERY_BIND_LOOKUPS_SPILLED_H
#define HS_QUERY_BIND_LOOKUPS_SPILLED_H

#include "query/bind/lookups/indices.h"
#include "query/bind/terms/remap.h"
#include "query/ir/outcome.h"

typedef struct {
    hs_mapping to_copy; /* from the table's axes to those of `copied` */
    hs_shape copied;    /* with each indexed axis apart */
    hs_shape joined;    /* the same elements, with one axis of rows */
    int row_axis;       /* of `joined` */
    /* The result's axis for each of `joined`, counted from the end; or HS_NONE. */
    int8_t scan_axis[HS_MAX_AXES];
    int64_t length; /* of the indices' axis */
    int32_t row;    /* the node of the rows, as an array of one axis */
    int32_t inside; /* the condition that the indices are within the table, or HS_NONE */
} hs_spilled_table;

/* Says whether a table should be kept out of memory. The answer stays the same if the statement is
 * planned again. */
bool hs_should_spill_table(hs_job *job, const hs_term *table);

/* Plans the copy for indices that have their places in the result's frame. Returns false if they do
 * not suit it. */
bool hs_plan_spilled_table(hs_job *job, hs_index_arrays indices, hs_frame table, hs_frame result,
                           hs_spilled_table *plan);

/* Replaces a node of the table with one that has its values at the indices. Outside the table they
 * are NaN, zero or false. It waits for the copy and the rows. */
HS_MUST_USE hs_outcome hs_take_spilled(hs_job *job, const hs_spilled_table *plan, int32_t *node);

#endif
