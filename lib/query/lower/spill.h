/* Results that the budget cannot hold between passes.
 *
 * The elements of such a result go to a store, as selected rows do. If later statements name it,
 * it is also spilled: copied to a scratch file, from which they read it like a dataset. */
#ifndef HS_QUERY_LOWER_SPILL_H
#define HS_QUERY_LOWER_SPILL_H

#include "query/ir/state.h"

/* Says whether a result of so many bytes is too large for every rank to hold. */
bool hs_is_beyond_budget(const hs_job *job, double bytes);

/* Says whether the current statement's result, which would take so many bytes, is to be spilled. */
bool hs_should_spill(const hs_job *job, double bytes);

/* Divides what is left of the budget among the selectors of the pass that may spill. */
void hs_limit_held_rows(hs_job *job);

/* Spills a column of a store, and returns its array, or NULL on failure. The copy is made before
 * the next pass, and the store must be complete. It is NULL in a dry run. */
hs_array *hs_spilled_array(hs_job *job, hs_type type, int32_t size, hs_frame frame, hs_store *store,
                           int32_t column);

#endif
