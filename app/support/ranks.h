/* The MPI ranks of this job. A process that runs alone never starts MPI, and is rank 0 of 1.
 *
 * A step that can fail on one rank alone records its failure (support/failure.h) and carries on to
 * all_ranks_succeeded. All ranks then take the same branch, so none is left waiting in a
 * collective. */
#ifndef APP_SUPPORT_RANKS_H
#define APP_SUPPORT_RANKS_H

#include "h5sift.h"
#include "support/launch.h"
#include "support/options.h"

/* The MPI library that the program was built with. */
mpi_kind this_mpi(void);
/* Initialises MPI. Returns false if MPI cannot connect the tasks that the launcher started, so that
 * each would be a job of its own. Collective. */
bool start_mpi(const launch_info *launched, const options *opts);
bool mpi_was_started(void);
/* Finalises MPI, if it was started. Collective. */
void stop_mpi(void);
/* Ends every rank with status 1, through MPI_Abort. Not collective. */
void abort_ranks(void);

/* This process's rank, and the number of ranks. */
int this_rank(void);
int world_size(void);

/* Makes the query run on all ranks. Collective. */
bool share_query_among_ranks(h5sift_query *query);
/* Copies rank 0's bytes to all ranks. Ranks that have to wait long sleep rather than spin.
 * Collective. */
void broadcast_from_root(void *data, int bytes);
/* Returns true if no rank has failed or caught a signal. Otherwise every rank records the same
 * failure: the signal, or else that of the lowest rank that failed. Collective. */
bool all_ranks_succeeded(void);

#endif
