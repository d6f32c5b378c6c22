/* Checks and duplicates the caller's communicator, so that our messages never mix with its own. */
#include "comm/communicator.h"

#include <stdlib.h>

#include "base/memory.h"
#include "comm/agree.h"
#include "comm/group.h"
#include "comm/limits.h"
#include "comm/topology.h"

const hs_rank_info *hs_comm_info(const hs_comm *comm)
{
    return &comm->info;
}

hs_comm *hs_comm_alone(void)
{
    hs_comm *comm = hs_allocate(1, sizeof *comm);
    if (!comm)
        return NULL;
    comm->info = hs_rank_info_alone();
    comm->ranks = MPI_COMM_NULL;
    return comm;
}

static bool mpi_is_running(void)
{
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started && !finished;
}

static bool check_communicator(MPI_Comm given)
{
    if (!mpi_is_running())
        return hs_mistake("a communicator can be used only between MPI_Init and MPI_Finalize");
    if (given == MPI_COMM_NULL)
        return hs_mistake("the communicator is MPI_COMM_NULL");
    int joins_groups = 0;
    MPI_Comm_test_inter(given, &joins_groups);
    return !joins_groups || hs_mistake("the communicator is an intercommunicator");
}

hs_comm *hs_comm_create(const void *communicator)
{
    MPI_Comm given = *(const MPI_Comm *)communicator;
    if (!check_communicator(given))
        return NULL;
    hs_comm group = {0};
    MPI_Comm_dup(given, &group.ranks);
    MPI_Comm_set_errhandler(group.ranks, MPI_ERRORS_ARE_FATAL);
    group.info = hs_find_rank_info(group.ranks);
    group.segment = hs_buffer_allocate(HS_SEGMENT_BYTES);
    hs_comm *comm = hs_allocate(1, sizeof *comm);
    if (hs_comm_agree(&group, comm && group.segment) && comm) {
        *comm = group;
        return comm;
    }
    MPI_Comm_free(&group.ranks);
    hs_buffer_release(group.segment);
    free(comm);
    return NULL;
}

hs_comm *hs_comm_create_fortran(int handle)
{
    /* Open MPI aborts if it converts a handle before MPI_Init. */
    MPI_Comm given = mpi_is_running() ? MPI_Comm_f2c(handle) : MPI_COMM_NULL;
    if (given)
        return hs_comm_create(&given);
    hs_mistake("%d is not the Fortran handle of a communicator", handle);
    return NULL;
}

void hs_comm_destroy(hs_comm *comm)
{
    if (!comm)
        return;
    if (comm->ranks != MPI_COMM_NULL && mpi_is_running())
        MPI_Comm_free(&comm->ranks);
    hs_buffer_release(comm->segment);
    free(comm);
}
