/* Takes the place of ranks.c in a build without MPI, where every job has one rank. */
#include "support/failure.h"
#include "support/ranks.h"
#include "support/signals.h"

#include <stdlib.h>

/* NOLINTBEGIN(misc-unused-parameters): the header fixes the signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

mpi_kind this_mpi(void)
{
    return MPI_KIND_NONE;
}

bool start_mpi(const launch_info *launched, const options *opts)
{
    return launch_min_tasks(launched) == 1;
}

bool mpi_was_started(void)
{
    return false;
}

void stop_mpi(void)
{
}

void abort_ranks(void)
{
    _Exit(EXIT_FAILURE);
}

int this_rank(void)
{
    return 0;
}

int world_size(void)
{
    return 1;
}

bool share_query_among_ranks(h5sift_query *query)
{
    return true;
}

void broadcast_from_root(void *data, int bytes)
{
}

bool all_ranks_succeeded(void)
{
    if (caught_signal())
        fail_with_signal(caught_signal());
    return !failed();
}
/* NOLINTEND(misc-unused-parameters) */
