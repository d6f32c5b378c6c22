/* Under `auto`, a scan starts on the cores. This decides whether to start the GPU, and when each
 * thread goes over to feeding it. */
#ifndef HS_RUN_GPU_SWITCHOVER_H
#define HS_RUN_GPU_SWITCHOVER_H

#include "run/state.h"

/* It starts as zeros, but for the first two fields. */
typedef struct {
    hs_execution *execution;
    int feeders; /* The first this many threads may feed the GPU. */

    /* The next three fields are set before `wants_gpu`, and never change after it. */
    double requested;
    bool skips_cores; /* The threads wait for the GPU, and leave all tiles to it. */
    bool pauses_all;  /* Only thread 0 works while the GPU starts. */
    atomic_bool wants_gpu;

    atomic_int samples; /* Of the cores' speed. */
    int good_samples;
    /* A thread of its own waits for the driver, and then asks for the kernels. */
    pthread_t compiler;
    bool has_compiler;
    atomic_bool compiling;
} hs_switchover;

/* Only thread 0 makes these three calls. The first starts the GPU if the codec alone shows that it
 * pays for so many bytes. The second takes a sample as hs_judge_gpu does. */
void hs_begin_switchover(hs_switchover *switchover, double bytes);
void hs_sample_cores(hs_switchover *switchover, const hs_timings *timings, double bytes,
                     double bytes_left);
void hs_end_switchover(hs_switchover *switchover);

/* Whether a thread should do nothing for now, because the GPU is starting. */
bool hs_waits_for_gpu(const hs_switchover *switchover, int thread);
/* Whether a thread should stop computing, and feed the GPU. */
bool hs_should_feed_gpu(const hs_switchover *switchover, int thread);
/* The tiles that a thread should claim for its core, which would otherwise be `wanted`. */
int64_t hs_claim_before_switchover(const hs_switchover *switchover, int thread, int64_t wanted);

#endif
