/* A query's warnings, for the caller and for the output file. */
#ifndef HS_API_RESULTS_WARNINGS_H
#define HS_API_RESULTS_WARNINGS_H

#include "api/state/state.h"

/* Returns those of the latest run or, without one, of the latest preparation. */
const char *const *hs_query_warnings(const h5sift_query *query, int32_t *count);

#endif
