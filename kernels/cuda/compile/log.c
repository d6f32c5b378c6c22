/* One mutex guards all logs, since it is never held for long. */
#include "cuda/compile/log.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool hs_kernels_are_forced(const char *path)
{
    const char *forced = getenv("H5SIFT_KERNELS");
    return forced && strcmp(forced, path) == 0;
}

void hs_log_reason(hs_compile_log *log, const char *why)
{
    pthread_mutex_lock(&mutex);
    if (log)
        (void)snprintf(log->reason, sizeof log->reason, "%.*s", HS_REASON_BYTES - 1, why);
    pthread_mutex_unlock(&mutex);
}

bool hs_log_interpreted(hs_compile_log *log, const char *why)
{
    if (why)
        hs_log_reason(log, why);
    pthread_mutex_lock(&mutex);
    if (log)
        log->interpreted = true;
    bool allowed = why || !hs_kernels_are_forced("compiled") ||
                   hs_fail("H5SIFT_KERNELS forbids the interpreter: %s",
                           log ? log->reason : "a kernel could not be compiled");
    pthread_mutex_unlock(&mutex);
    return allowed;
}

void hs_log_stand_in(hs_compile_log *log)
{
    pthread_mutex_lock(&mutex);
    if (log)
        log->stood_in = true;
    pthread_mutex_unlock(&mutex);
}

/* The clock runs while any thread compiles, so that the log shows elapsed time. */
void hs_log_compilation(hs_compile_log *log, bool starts)
{
    if (!log)
        return;
    pthread_mutex_lock(&mutex);
    double now = hs_seconds();
    log->seconds += log->compiling > 0 ? now - log->since : 0;
    log->since = now;
    log->compiling += starts ? 1 : -1;
    log->compiled += starts;
    pthread_mutex_unlock(&mutex);
}
