/* Finds quantiles in several passes, whatever the number of values, cells or bins. */
#ifndef HS_QUERY_LOWER_QUANTILES_SEARCH_H
#define HS_QUERY_LOWER_QUANTILES_SEARCH_H

#include "query/lower/reduction.h"

bool hs_start_quantile_search(hs_reduction *reduction);

#endif
