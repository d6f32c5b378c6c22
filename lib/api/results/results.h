/* The public descriptions of a job's results. Their values are fetched by values.c. */
#ifndef HS_API_RESULTS_RESULTS_H
#define HS_API_RESULTS_RESULTS_H

#include "api/state/state.h"

/* Describes the results of a dry run or a real one. Doing so again allocates nothing. */
bool hs_describe_results(h5sift_query *query, const hs_job *job);
/* Makes way for the results of another job. The descriptions so far stay valid. */
void hs_set_results_aside(h5sift_query *query);
/* Tells every rank the fill values of integer statistics. Only rank 0 holds their cells, so only
 * it knows whether any is empty. Collective. */
void hs_share_fill_values(h5sift_query *query);
/* Finds a result of a completed run, or fails with a message for the caller. */
hs_result_handle *hs_computed_result(const h5sift_query *query, const char *path);

#endif
