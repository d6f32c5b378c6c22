/* Only the main thread watches for SIGINT, so one query at a time does. */
#include "api/state/interrupt.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/state/call.h"

static h5sift_query *_Atomic watched;
static atomic_int running_handlers;
static struct sigaction previous;

static void on_interrupt(int number, siginfo_t *info, void *context)
{
    running_handlers++;
    h5sift_query *query = watched;
    if (query)
        query->rank.cancelled = true;
    running_handlers--;
    if (previous.sa_flags & SA_SIGINFO)
        previous.sa_sigaction(number, info, context);
    else
        previous.sa_handler(number);
}

void hs_watch_for_interrupt(h5sift_query *query)
{
    if (!query->settings.interruptible || syscall(SYS_gettid) != query->process || watched)
        return;
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN || action.sa_sigaction == on_interrupt)
        return;
    previous = action;
    watched = query;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    (void)sigaction(SIGINT, &action, NULL);
}

/* A cancellation applies to one call, so it is cleared once that call has failed. An interrupt that
 * came too late must not cancel the next call. */
h5sift_status hs_end_cancellable_call(h5sift_query *query, bool ok)
{
    if (watched == query) {
        (void)sigaction(SIGINT, &previous, NULL);
        watched = NULL;
        while (running_handlers > 0) /* Another thread may have taken the signal. */
            sched_yield();
    }
    if (!ok || query->settings.interruptible)
        query->rank.cancelled = false;
    return hs_end_call(query, ok);
}
