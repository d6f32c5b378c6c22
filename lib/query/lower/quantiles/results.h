/* Where the quantiles of a statement end: on every rank, or in a store, which may spill. */
#ifndef HS_QUERY_LOWER_QUANTILES_RESULTS_H
#define HS_QUERY_LOWER_QUANTILES_RESULTS_H

#include "query/lower/reduction.h"

static inline double hs_quantile_bytes(const hs_reduction *reduction)
{
    return 8 * (double)reduction->cells * reduction->fractions.count;
}

/* Says whether the budget lets every rank hold the result. */
bool hs_may_hold_quantiles(const hs_reduction *reduction);

/* Takes the place of hs_conclude_reduction for quantiles that are in a store, in the order of the
 * reducer's cells. If the result has another order, a further pass transposes them, so the
 * statement must then have kept `more` set. */
bool hs_conclude_stored_quantiles(hs_reduction *reduction, int64_t invalid);

#endif
