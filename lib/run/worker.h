/* A worker takes boxes from the input to the sinks on behalf of one thread: it reads a box,
 * evaluates the scan on it, and passes on the rows and cells. A run is one hs_worker_begin, any
 * number of hs_worker_take, and one hs_worker_end. Whatever depends on the device is left to the
 * worker's data path. */
#ifndef HS_RUN_WORKER_H
#define HS_RUN_WORKER_H

#include "run/state.h"

/* Allocates all that the worker will need. The path's device must be current. */
hs_worker *hs_worker_open(hs_execution *execution, const hs_data_path *path, int feeders);
/* Accepts NULL, and leaves the thread's error record as it was. */
void hs_worker_close(hs_worker *worker);

bool hs_worker_begin(hs_worker *worker);
bool hs_worker_take(hs_worker *worker, const hs_box *box);
/* Adds the partial results to the totals, and flushes the collected rows to their stores. */
bool hs_worker_end(hs_worker *worker);

/* Returns the work done since the last call. */
hs_timings hs_worker_take_timings(hs_worker *worker);

#endif
