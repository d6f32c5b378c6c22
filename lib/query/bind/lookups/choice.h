/* A table must be in memory. A spilled result with few bins need not become one: each bin's map is
 * read like a dataset, and every element chooses among them. That costs a step for each bin. */
#ifndef HS_QUERY_BIND_LOOKUPS_CHOICE_H
#define HS_QUERY_BIND_LOOKUPS_CHOICE_H

#include "query/bind/lookups/take.h"

/* Says whether a result must be looked up in that way, and can be. Its `trusted` indices are
 * positions, and the others bin codes. The answer stays the same if the statement is planned again.
 */
bool hs_needs_choice(hs_job *job, hs_index_arrays indices, const hs_term *result);

/* Does what hs_take would. The indices have been broadcast. */
void hs_choose_by_bins(hs_job *job, hs_index_arrays indices, hs_span span, hs_term *result);

#endif
