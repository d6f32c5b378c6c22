/* Writing a query's results to the output file. */
#ifndef HS_API_RESULTS_WRITE_H
#define HS_API_RESULTS_WRITE_H

#include "api/state/state.h"
#include "output/destination.h"

/* Fails if the output could not be written there, or would replace an input. Collective. */
bool hs_check_output(h5sift_query *query, const char *path);
/* Writes the results of a completed run. Collective. */
bool hs_write_results(h5sift_query *query, const char *path);
/* Checks the output and writes other results to it, whether or not the query is prepared.
 * Compressed chunks wait in `pool`. Collective. */
bool hs_write_list(h5sift_query *query, const char *path, const hs_result *const *results,
                   int32_t count, const hs_texts *warnings, hs_spill_pool *pool);

/* Returns how the query's options and resources would write a file, whatever its contents. */
hs_output_target hs_target_at(h5sift_query *query, const char *path);
/* Composes the output's attribute `history`, which the caller frees. Returns NULL on failure. */
char *hs_history_of(const h5sift_query *query);

/* Returns a pointer to each result of an array, as lib/output takes them. Returns NULL on failure,
 * and if `results` is NULL. */
const hs_result **hs_point_to_results(hs_arena *arena, const hs_result *results, int32_t count);

#endif
