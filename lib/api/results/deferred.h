/* Results that are computed only where the caller looks at them.
 *
 * With the switch "on-demand", the compiler marks the scan of a large elementwise result as
 * deferred, and a run passes over it. h5sift_copy_values then runs that scan on just the elements
 * that it is asked for, so printing the ends of a terabyte takes no time and no scratch space. */
#ifndef HS_API_RESULTS_DEFERRED_H
#define HS_API_RESULTS_DEFERRED_H

#include "api/state/state.h"

/* Takes the mark from a scan of only a few tiles, which is then run after all, since each request
 * would decode a large part of the input again. */
void hs_settle_deferral(hs_execution *execution);

/* Computes `count` elements of a deferred result from flat position `first`, and passes this
 * rank's share of them to `values`, which holds zeros. Collective. */
bool hs_compute_deferred(h5sift_query *query, const hs_result *result, int64_t first, int64_t count,
                         void *values);

/* Fails if the result is deferred, for callers that need all of it. */
bool hs_check_not_deferred(const hs_result *result);

#endif
