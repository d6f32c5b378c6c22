/* policy.c estimates whether the GPU pays. This file acts on its verdicts. */
#include "run/gpu/switchover.h"

#include "base/clock.h"
#include "base/system.h"
#include "run/gpu/policy.h"
#include "run/gpu/precompile.h"

/* A GPU may be slow to start, so threads pause for it only this long, or longer if they would
 * otherwise leave all tiles to it. */
#define PAUSE_SECONDS 0.4
#define LONGEST_WAIT_SECONDS 1.5
enum {
    GOOD_SAMPLES_NEEDED = 2, /* In a row, since the first tiles are slow for other reasons. */
    FIRST_SAMPLES = 3
};

static hs_gpu *gpu_of(const hs_switchover *switchover)
{
    return &switchover->execution->rank->gpu;
}

static void *compile_kernels(void *context)
{
    hs_switchover *switchover = context;
    hs_precompile(switchover->execution);
    switchover->compiling = false;
    return NULL;
}

static void request_gpu(hs_switchover *switchover)
{
    hs_gpu_start(gpu_of(switchover), hs_comm_info(switchover->execution->rank->comm)->gpu);
    switchover->compiling = true;
    switchover->has_compiler = hs_thread_create(&switchover->compiler, compile_kernels, switchover);
    if (!switchover->has_compiler)
        switchover->compiling = false;
    switchover->requested = hs_seconds();
    switchover->wants_gpu = true;
}

/* For tests, H5SIFT_MIX makes `auto` use both devices, or the GPU alone, however small the scan is.
 */
void hs_begin_switchover(hs_switchover *switchover, double bytes)
{
    if (switchover->execution->options.device != HS_DEVICE_AUTO)
        return;
    int64_t mix = hs_environment_number("H5SIFT_MIX", 0);
    hs_gpu_verdict verdict = mix == 1 ? HS_GPU_PAYS : HS_GPU_DOMINATES;
    if (mix == 0)
        verdict = hs_judge_gpu_by_codec(switchover->execution, bytes);
    switchover->skips_cores = verdict == HS_GPU_DOMINATES;
    if (verdict != HS_GPU_LOSES)
        request_gpu(switchover);
    if (mix) {
        (void)hs_gpu_await(gpu_of(switchover));
        hs_end_switchover(switchover);
    }
    if (mix == 1)
        switchover->feeders = (int)hs_ceil_div(switchover->execution->worker_count, 2);
}

/* One sample is enough if the GPU would be far faster even for half of the work. */
void hs_sample_cores(hs_switchover *switchover, const hs_timings *timings, double bytes,
                     double bytes_left)
{
    const hs_execution *execution = switchover->execution;
    if (execution->options.device != HS_DEVICE_AUTO || switchover->wants_gpu)
        return;
    hs_gpu_verdict verdict = hs_judge_gpu(execution, timings, bytes, bytes_left);
    switchover->samples++;
    switchover->good_samples = verdict != HS_GPU_LOSES ? switchover->good_samples + 1 : 0;
    if (switchover->good_samples < GOOD_SAMPLES_NEEDED &&
        hs_judge_gpu(execution, timings, bytes, bytes_left / 2) != HS_GPU_DOMINATES)
        return;
    switchover->pauses_all = verdict == HS_GPU_DOMINATES;
    request_gpu(switchover);
}

void hs_end_switchover(hs_switchover *switchover)
{
    if (switchover->has_compiler)
        pthread_join(switchover->compiler, NULL);
    switchover->has_compiler = false;
}

/* Creating a context takes twice as long when all cores are busy, so at least half of the threads
 * pause. */
bool hs_waits_for_gpu(const hs_switchover *switchover, int thread)
{
    if (!switchover->wants_gpu || gpu_of(switchover)->state != HS_GPU_STARTING)
        return false;
    double waited = hs_seconds() - switchover->requested;
    if (switchover->skips_cores)
        return waited < LONGEST_WAIT_SECONDS;
    int64_t working =
        switchover->pauses_all ? 1 : hs_ceil_div(switchover->execution->worker_count, 2);
    return thread >= working && waited < PAUSE_SECONDS;
}

bool hs_should_feed_gpu(const hs_switchover *switchover, int thread)
{
    return switchover->wants_gpu && !switchover->compiling && thread < switchover->feeders &&
           gpu_of(switchover)->state == HS_GPU_READY;
}

/* A core may claim a tenth of a second's work. It takes less while the GPU is being considered or
 * started, since the thread can neither be timed nor switch in the midst of a box. */
int64_t hs_claim_before_switchover(const hs_switchover *switchover, int thread, int64_t wanted)
{
    const hs_execution *execution = switchover->execution;
    bool may_come =
        switchover->wants_gpu
            ? thread < switchover->feeders && gpu_of(switchover)->state != HS_GPU_ABSENT
            : execution->options.device == HS_DEVICE_AUTO && switchover->samples < FIRST_SAMPLES;
    return may_come ? hs_min(wanted, hs_cpu_claim_tiles(execution)) : wanted;
}
