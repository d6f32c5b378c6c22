/* A rank's GPU. Creating a CUDA context takes a few tenths of a second, so a background thread
 * does it while the rank plans or computes. */
#ifndef HS_RUN_GPU_DEVICE_H
#define HS_RUN_GPU_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>

#include "backend.h"
#include "base/error.h"

typedef enum { HS_GPU_IDLE, HS_GPU_STARTING, HS_GPU_READY, HS_GPU_ABSENT } hs_gpu_state;

/* A zeroed structure is idle. Any thread may read `state` and, once that is READY, `device` and
 * `info`. */
typedef struct {
    _Atomic hs_gpu_state state;
    int device;
    hs_device_info info;
    void *stream;       /* The caller's stream, for arrays that it has bound. */
    hs_compile_log log; /* For the latest run. */

    int choice;
    hs_error why_absent;
    pthread_t starter;
    bool to_join, keeps_released;
    hs_executor *executor;
} hs_gpu;

/* Starts device `choice`, modulo how many there are, unless one has been started. */
void hs_gpu_start(hs_gpu *gpu, int choice);
/* Waits for the start, and makes the device current for this thread. Fails if there is none. */
bool hs_gpu_await(hs_gpu *gpu);
/* Has a READY device keep released memory until hs_gpu_stop, so that later runs find it. */
void hs_gpu_keep_released(hs_gpu *gpu);
/* Makes the GPU idle again. Its context is not destroyed. */
void hs_gpu_stop(hs_gpu *gpu);

/* Empties the log before a run. The reason stays, since executors that are kept log it only once.
 */
void hs_gpu_restart_log(hs_gpu *gpu, bool is_streamed);

/* Opens an executor for work that belongs to no scan. See hs_executor_options. */
hs_executor *hs_open_plain_executor(int device, bool sleeps);
/* The rank's own such executor, and a synchronous copy that uses it. Call
 * hs_gpu_await first. */
hs_executor *hs_gpu_executor(hs_gpu *gpu);
bool hs_gpu_copy(hs_gpu *gpu, void *to, const void *from, int64_t bytes);
/* Frees the device's memory from any thread. Accepts NULL. */
void hs_gpu_release(const hs_gpu *gpu, void *memory);
/* Makes a READY device current for this thread. */
bool hs_gpu_enter(const hs_gpu *gpu);

#endif
