/* The heuristics for using a GPU: whether it is worth starting, how many threads feed it, and
 * how many tiles they take at once. They affect speed and memory only. */
#ifndef HS_RUN_GPU_POLICY_H
#define HS_RUN_GPU_POLICY_H

#include "run/state.h"

/* How many threads should feed the GPU. Such a thread is called a feeder. */
int hs_feeder_count(const hs_execution *execution);
/* How many tiles a feeder joins into one box. */
int64_t hs_gpu_box_tiles(const hs_execution *execution, int feeders);
/* How many tiles a core claims from the queue at once. */
int64_t hs_cpu_claim_tiles(const hs_execution *execution);

/* Whether a GPU would finish the remaining `bytes_left` of input sooner. The cores have just
 * taken `bytes` in `seconds` of wall time, divided as `timings` says. */
bool hs_gpu_pays(const hs_execution *execution, const hs_timings *timings, double seconds,
                 double bytes, double bytes_left);

/* Whether the cost of inflating alone shows that it would, before any tile has been timed. */
bool hs_gpu_surely_pays(const hs_execution *execution);

/* The most host memory that the execution's workers hold at once. */
int64_t hs_working_bytes(const hs_execution *execution);

#endif
