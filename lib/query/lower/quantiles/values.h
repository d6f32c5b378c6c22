/* The values that quantiles are selected from in one pass, on either device. */
#ifndef HS_QUERY_LOWER_QUANTILES_VALUES_H
#define HS_QUERY_LOWER_QUANTILES_VALUES_H

#include "query/lower/reduction.h"

/* Returns the value of every element, with NaN for those that `where` rejects or that are missing.
 * It is a float32 if that changes none of them, and otherwise a float64. */
int32_t hs_values_to_select(const hs_reduction *reduction);

#endif
