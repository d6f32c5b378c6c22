/* The values that quantiles are selected from, their weights, and the count of those left out. */
#ifndef HS_QUERY_LOWER_QUANTILES_VALUES_H
#define HS_QUERY_LOWER_QUANTILES_VALUES_H

#include "query/lower/reduction.h"

/* Returns the value of every element, with NaN for those that `where` rejects or that are missing.
 * It is a float32 if that changes none of them, and otherwise a float64. */
int32_t hs_values_to_select(const hs_reduction *reduction);

/* Returns each element's bin among all bins of a cell, which is negative if it has none. */
int32_t hs_joint_bin(hs_graph *graph, const hs_reducer *reducer);

/* Submits the sinks that count the missing elements and those outside the bins, and the invalid
 * ones. *tally is left alone if every NaN is a missing element and nothing else is left out, and
 * *invalid_count if none can be invalid. */
bool hs_submit_quantile_tallies(const hs_reduction *reduction, hs_sink **tally,
                                hs_sink **invalid_count);

/* Makes a negative weight an error, among the elements that `where` keeps. That may be HS_NONE. */
bool hs_refuse_negative_weights(const hs_reduction *reduction, const hs_shape *shape, int32_t where,
                                int32_t weight);
/* Does that for all the elements that count in the statement, if it has weights. */
bool hs_guard_quantile_weights(const hs_reduction *reduction);

/* Creates a sink that has the same tallies as a reducer without folds. Returns NULL on failure. */
hs_sink *hs_tally_sink(hs_job *job, const hs_shape *shape, const hs_reducer *reducer);

#endif
