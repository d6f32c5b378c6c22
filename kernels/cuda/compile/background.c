/* A queue of kernels, and threads that end when it is empty.
 *
 * NVRTC cannot be interrupted, and it crashes if the process exits or unloads it meanwhile. So no
 * thread outlives hs_finish_compiling. The wait for them is not lost, since the next run finds
 * their kernels in the cache. */
#include "cuda/compile/background.h"

#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "cuda/compile/log.h"

/* NVRTC takes some 50 MiB for each compilation that is in progress. */
enum { MOST_THREADS = 8 };

struct hs_background {
    hs_compile_function compile;
    hs_arena arena;
    HS_LIST(hs_kernel *) queue;
    int32_t next; /* in the queue */
    HS_LIST(pthread_t) threads;
    int starting; /* threads that have not yet looked at the queue */
    int working;  /* threads that have not yet found it empty */
    const char *failure;
};

/* This guards every hs_background, and the logs' pointers to them. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *empty_queue(void *context)
{
    hs_compile_log *log = context;
    pthread_mutex_lock(&mutex);
    hs_background *work = log->background;
    work->starting--;
    while (work->next < work->queue.count) {
        hs_kernel *kernel = work->queue.items[work->next++];
        pthread_mutex_unlock(&mutex);
        const char *failure = work->compile(kernel, log);
        pthread_mutex_lock(&mutex);
        work->failure = failure ? failure : work->failure;
    }
    work->working--;
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static int64_t most_threads(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? hs_min(CPU_COUNT(&cores), MOST_THREADS)
                                                           : MOST_THREADS;
}

static void add_thread(hs_background *work, hs_compile_log *log)
{
    if (work->working >= most_threads() || !HS_APPEND(&work->arena, &work->threads, (pthread_t){0}))
        return;
    if (!hs_thread_create(&work->threads.items[work->threads.count - 1], empty_queue, log)) {
        work->threads.count--;
        return;
    }
    work->starting++;
    work->working++;
}

static bool enqueue(hs_background *work, hs_kernel *kernel, hs_compile_log *log)
{
    for (int32_t k = 0; k < work->queue.count; k++) {
        if (work->queue.items[k] == kernel)
            return true;
    }
    if (!HS_APPEND(&work->arena, &work->queue, kernel))
        return false;
    add_thread(work, log);
    work->queue.count -= work->working == 0;
    return work->working > 0;
}

bool hs_compile_in_background(hs_compile_function compile, hs_kernel *kernel, hs_compile_log *log)
{
    if (!log)
        return false;
    pthread_mutex_lock(&mutex);
    if (!log->background && (log->background = hs_allocate(1, sizeof *log->background)))
        log->background->compile = compile;
    bool queued = log->background && enqueue(log->background, kernel, log);
    pthread_mutex_unlock(&mutex);
    return queued;
}

void hs_finish_compiling(hs_compile_log *log)
{
    hs_background *work = log->background;
    if (!work)
        return;
    /* Each thread gets one kernel even if it has not been scheduled yet. */
    pthread_mutex_lock(&mutex);
    work->queue.count = (int32_t)hs_min(work->queue.count, work->next + work->starting);
    pthread_mutex_unlock(&mutex);
    for (int32_t k = 0; k < work->threads.count; k++)
        pthread_join(work->threads.items[k], NULL);
    /* The interpreter did not merely stand in for a kernel that would never have come. */
    if (work->failure && log->stood_in)
        (void)hs_log_interpreted(log, work->failure);
    hs_arena_free(&work->arena);
    free(work);
    log->background = NULL;
}
