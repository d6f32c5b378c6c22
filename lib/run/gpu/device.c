/* Starting a GPU, and copies outside scans. */
#include "run/gpu/device.h"

#include "base/system.h"
#include "base/thread_pool.h"

static void *start(void *argument)
{
    hs_gpu *gpu = argument;
    const hs_backend *backend = hs_gpu_backend();
    int count = backend->count_devices();
    gpu->device = count > 0 ? gpu->choice % count : 0;
    bool ready = count > 0 && backend->use_device(gpu->device, &gpu->info);
    gpu->why_absent = *hs_last_error();
    gpu->state = ready ? HS_GPU_READY : HS_GPU_ABSENT;
    return NULL;
}

void hs_gpu_start(hs_gpu *gpu, int choice)
{
    if (gpu->state != HS_GPU_IDLE)
        return;
    gpu->choice = choice;
    gpu->state = HS_GPU_STARTING;
    gpu->to_join = hs_thread_create(&gpu->starter, start, gpu);
    if (!gpu->to_join)
        start(gpu);
}

static void join_starter(hs_gpu *gpu)
{
    if (gpu->to_join)
        pthread_join(gpu->starter, NULL);
    gpu->to_join = false;
}

bool hs_gpu_enter(const hs_gpu *gpu)
{
    return hs_gpu_backend()->use_device(gpu->device, NULL);
}

bool hs_gpu_await(hs_gpu *gpu)
{
    join_starter(gpu);
    if (gpu->state != HS_GPU_READY)
        return hs_fail("cannot use a GPU: %s", gpu->why_absent.message);
    return hs_gpu_enter(gpu);
}

void hs_gpu_keep_released(hs_gpu *gpu)
{
    if (!gpu->keeps_released)
        hs_gpu_backend()->keep_released(true);
    gpu->keeps_released = true;
}

void hs_gpu_stop(hs_gpu *gpu)
{
    join_starter(gpu);
    if (gpu->executor && hs_gpu_enter(gpu))
        hs_gpu_backend()->close(gpu->executor);
    gpu->executor = NULL;
    if (gpu->keeps_released)
        hs_gpu_backend()->keep_released(false);
    gpu->keeps_released = false;
    gpu->state = HS_GPU_IDLE;
}

void hs_gpu_restart_log(hs_gpu *gpu, bool is_streamed)
{
    gpu->log.is_streamed = hs_environment_number("H5SIFT_STREAMED", is_streamed);
    gpu->log.compiled = 0;
    gpu->log.seconds = 0;
    gpu->log.interpreted = gpu->log.stood_in = false;
}

hs_executor *hs_open_plain_executor(int device, bool sleeps)
{
    static const hs_scan nothing = {.shape = {.axes = 1, .extent = {1}}};
    hs_executor_options options = {.device = device, .tile_elements = 1, .sleeps = sleeps};
    return hs_gpu_backend()->open(&nothing, &options);
}

hs_executor *hs_gpu_executor(hs_gpu *gpu)
{
    if (!gpu->executor)
        gpu->executor = hs_open_plain_executor(gpu->device, false);
    return gpu->executor;
}

bool hs_gpu_copy(hs_gpu *gpu, void *to, const void *from, int64_t bytes)
{
    const hs_backend *backend = hs_gpu_backend();
    hs_executor *executor = hs_gpu_executor(gpu);
    return executor && (bytes == 0 || backend->copy(executor, to, from, bytes)) &&
           backend->wait(executor);
}

void hs_gpu_release(const hs_gpu *gpu, void *memory)
{
    if (memory && hs_gpu_enter(gpu))
        hs_gpu_backend()->release(memory);
}
