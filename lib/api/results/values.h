/* The values of results, brought from stores, totals or the GPU to the memory that is asked for. */
#ifndef HS_API_RESULTS_VALUES_H
#define HS_API_RESULTS_VALUES_H

#include "api/state/state.h"

/* Makes every result readable on the host, and copies their descriptions to `results`. That may be
 * NULL if none is on a GPU. Collective. */
bool hs_results_to_host(h5sift_query *query, hs_result *results);

#endif
