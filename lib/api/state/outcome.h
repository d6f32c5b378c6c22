/* Giving back what a run has left behind: its results, its executions and the GPU. */
#ifndef HS_API_STATE_OUTCOME_H
#define HS_API_STATE_OUTCOME_H

#include "api/state/state.h"

/* Frees the results and all else that belongs to the latest run. */
void hs_drop_outcome(h5sift_query *query);
/* Lets go of the blocks that callers have taken. The results are then no longer valid. */
void hs_drop_loans(h5sift_query *query);
/* If the process is ours and is done with the GPU, destroys its context in the background. That
 * takes a tenth of a second, which then overlaps with writing the output. */
void hs_start_gpu_teardown(h5sift_query *query);
/* Waits for that teardown. After a run, call this before any other use of the GPU. */
void hs_await_gpu_teardown(h5sift_query *query);

#endif
