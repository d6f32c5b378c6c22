/* The values that quantiles are selected from in one pass, on either device, and their weights. */
#ifndef HS_QUERY_LOWER_QUANTILES_VALUES_H
#define HS_QUERY_LOWER_QUANTILES_VALUES_H

#include "query/lower/reduction.h"

/* Returns the value of every element, with NaN for those that `where` rejects or that are missing.
 * It is a float32 if that changes none of them, and otherwise a float64. */
int32_t hs_values_to_select(const hs_reduction *reduction);

/* Makes a negative weight an error, among the elements that `where` keeps. That may be HS_NONE. */
bool hs_refuse_negative_weights(const hs_reduction *reduction, const hs_shape *shape, int32_t where,
                                int32_t weight);

#endif
