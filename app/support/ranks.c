/* The MPI calls of the program itself. The library makes its own, in lib/comm. */
#include "support/ranks.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "h5sift_mpi.h"
#include "support/failure.h"
#include "support/open_mpi.h"
#include "support/signals.h"

static int rank;
static int size = 1;
static bool mpi_started;

int this_rank(void)
{
    return rank;
}

int world_size(void)
{
    return size;
}

bool share_query_among_ranks(h5sift_query *query)
{
    return size == 1 || succeeded(query, h5sift_set_comm(query, MPI_COMM_WORLD));
}

/* Polls for 2 ms, and then sleeps between polls. MPI_Wait would keep a core busy for as long as
 * rank 0 waits for a pager or for gnuplot. */
static void wait_for(MPI_Request *request)
{
    static const struct timespec poll_interval = {.tv_nsec = 200000};
    double spin_until = hs_seconds() + 0.002;
    int done = 0;
    while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        if (hs_seconds() > spin_until)
            nanosleep(&poll_interval, NULL);
}

void broadcast_from_root(void *data, int bytes)
{
    if (size == 1)
        return;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(data, bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    wait_for(&request);
}

bool all_ranks_succeeded(void)
{
    /* One reduction finds both the lowest rank that has failed and the lowest signal caught. */
    enum { FAILED_RANK, SIGNAL, COUNT };
    int lowest[COUNT] = {failed() ? rank : INT_MAX, caught_signal() ? caught_signal() : INT_MAX};
    if (size > 1) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(MPI_IN_PLACE, lowest, COUNT, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
        wait_for(&request);
        if (lowest[FAILED_RANK] != INT_MAX)
            MPI_Bcast(first_failure(), sizeof(failure), MPI_BYTE, lowest[FAILED_RANK],
                      MPI_COMM_WORLD);
    }
    if (lowest[SIGNAL] != INT_MAX)
        fail_with_signal(lowest[SIGNAL]);
    return !failed();
}

mpi_kind this_mpi(void)
{
#ifdef OPEN_MPI
    return OMPI_MAJOR_VERSION >= 5 ? MPI_KIND_OPEN_5 : MPI_KIND_OPEN_4;
#else
    return MPI_KIND_OTHER;
#endif
}

bool start_mpi(const launch_info *launched, const options *opts)
{
    if (!launch_can_connect(launched, this_mpi()))
        return false;
    tune_open_mpi(launched, this_mpi(), opts);
    int provided = 0;
    block_stop_signals(true);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    block_stop_signals(false);
    mpi_started = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size > 1 || launch_min_tasks(launched) == 1;
}

bool mpi_was_started(void)
{
    return mpi_started;
}

void stop_mpi(void)
{
    /* The launcher kills all ranks when one fails, so none may exit before rank 0 has printed the
     * message. */
    if (failed() && size > 1)
        MPI_Barrier(MPI_COMM_WORLD);
    if (mpi_started)
        MPI_Finalize();
}

void abort_ranks(void)
{
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}
