/* The heuristics for using a GPU: whether it is worth starting, how many threads feed it, and
 * how many tiles they take at once. They affect speed and memory only. */
#ifndef HS_RUN_GPU_POLICY_H
#define HS_RUN_GPU_POLICY_H

#include "run/state.h"

/* How many threads should feed the GPU. Such a thread is called a feeder. */
int hs_feeder_count(const hs_execution *execution);
/* How many tiles a feeder joins into one box. */
int64_t hs_gpu_box_tiles(const hs_execution *execution, int feeders);
/* What a feeder's reader may have to cache of such a box, if the host decodes it. */
int64_t hs_feeder_cache_bytes(const hs_execution *execution, int64_t box_tiles);

/* Claims shrink by up to this factor towards the end of the queue, so that all threads finish
 * together. */
enum { HS_CLAIM_SHRINKAGE = 8 };
int64_t hs_least_gpu_claim(const hs_execution *execution, int64_t box_tiles);
/* How many tiles a core claims from the queue at once. */
int64_t hs_cpu_claim_tiles(const hs_execution *execution);

typedef enum {
    HS_GPU_LOSES,
    HS_GPU_PAYS,
    /* It is so much faster that what the cores could do while it starts is not worth merging. */
    HS_GPU_DOMINATES
} hs_gpu_verdict;

/* Whether a GPU would finish the remaining `bytes_left` of input sooner. The cores have just
 * taken `bytes`, and `timings` has the sums of their times. */
hs_gpu_verdict hs_judge_gpu(const hs_execution *execution, const hs_timings *timings, double bytes,
                            double bytes_left);
/* The same before any tile has been timed, from the cost of decoding alone. */
hs_gpu_verdict hs_judge_gpu_by_codec(const hs_execution *execution, double bytes);

/* The most host memory that the execution's workers hold at once. */
int64_t hs_working_bytes(const hs_execution *execution);

#endif
