/* Turns signals into an orderly failure. */
#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "failure.h"

static const struct {
    int number;
    const char *name;
} stops[] = {{SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGTERM, "SIGTERM"}, {SIGUSR1, "SIGUSR1"},
             {SIGUSR2, "SIGUSR2"}, {SIGXCPU, "SIGXCPU"}, {SIGALRM, "SIGALRM"}};
enum { STOP_COUNT = sizeof stops / sizeof *stops, GRACE_SECONDS = 7 };

static atomic_int caught;
static bool forgiven;
static _Atomic(h5sift_query *) target;

static void on_signal(int number)
{
    int none = 0;
    atomic_compare_exchange_strong(&caught, &none, number);
    h5sift_query *query = target;
    if (query)
        h5sift_cancel(query);
    /* Slurm sends this when another rank has died, and then no orderly end can come. */
    if (number == SIGTERM && signal(SIGALRM, SIG_DFL) != SIG_DFL)
        alarm(GRACE_SECONDS);
}

void catch_signals(void)
{
    for (int k = 0; k < STOP_COUNT; k++) {
        /* Without SA_RESTART, so that a wait for a pipe ends. A second Ctrl-C kills at once. */
        struct sigaction action = {.sa_handler = on_signal};
        action.sa_flags = stops[k].number == SIGINT ? (int)SA_RESETHAND : 0;
        struct sigaction before;
        /* What nohup or a shell has set aside stays so. */
        if (sigaction(stops[k].number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(stops[k].number, &action, NULL);
    }
    /* A write past the file size limit then fails, with a message. */
    signal(SIGXFSZ, SIG_IGN);
}

void cancel_on_signal(h5sift_query *query)
{
    target = query;
}

void hold_signals(bool hold)
{
    sigset_t set;
    sigemptyset(&set);
    for (int k = 0; k < STOP_COUNT; k++)
        sigaddset(&set, stops[k].number);
    pthread_sigmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

int caught_signal(void)
{
    return forgiven ? 0 : caught;
}

void forgive_signals(void)
{
    forgiven = true;
}

void blame_signal(int number)
{
    first_failure()->status = H5SIFT_OK;
    for (int k = 0; k < STOP_COUNT; k++)
        if (stops[k].number == number)
            record_failure(H5SIFT_FAILED, "stopped by %s", stops[k].name);
}
