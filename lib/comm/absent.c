/* Takes the place of the files that call MPI, in a build without it. Every group is one process, so
 * a collective call leaves its arguments as they are, and no message has a partner. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "comm/comm.h"
#include "comm/limits.h"

/* NOLINTBEGIN(misc-unused-parameters): the headers fix the signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct hs_comm {
    hs_rank_info info;
};

/* ---- communicator.h ---- */

hs_comm *hs_comm_alone(void)
{
    hs_comm *comm = hs_allocate(1, sizeof *comm);
    if (comm)
        comm->info = hs_rank_info_alone();
    return comm;
}

hs_comm *hs_comm_create_fortran(int handle)
{
    hs_mistake("this h5sift was built without MPI, so it cannot use a communicator; "
               "build it from source where MPI is installed");
    return NULL;
}

void hs_comm_destroy(hs_comm *comm)
{
    free(comm);
}

const hs_rank_info *hs_comm_info(const hs_comm *comm)
{
    return &comm->info;
}

/* ---- agree.h ---- */

bool hs_comm_agree(hs_comm *comm, bool ok)
{
    return ok;
}

void hs_comm_watch(hs_comm *comm)
{
}

bool hs_comm_poll(hs_comm *comm)
{
    return true;
}

bool hs_comm_conclude(hs_comm *comm, bool ok)
{
    return ok;
}

void hs_comm_barrier(hs_comm *comm)
{
}

/* ---- collectives.h ---- */

void hs_comm_broadcast(hs_comm *comm, void *data, int64_t bytes)
{
}

void hs_comm_sum(hs_comm *comm, int64_t *values, int64_t count)
{
}

void hs_comm_max(hs_comm *comm, int64_t *values, int64_t count)
{
}

void hs_comm_bitwise_or(hs_comm *comm, void *data, int64_t bytes)
{
}

void hs_comm_prefix_sum(hs_comm *comm, int64_t *values, int64_t count)
{
    if (count > 0)
        memset(values, 0, (size_t)count * sizeof *values);
}

void hs_comm_gather(hs_comm *comm, const void *mine, int64_t bytes, void *all)
{
    if (bytes > 0)
        memmove(all, mine, (size_t)bytes);
}

void *hs_comm_concatenate(hs_comm *comm, const void *mine, int64_t bytes, int64_t *total)
{
    void *all = hs_allocate(bytes, 1);
    if (all)
        hs_comm_gather(comm, mine, bytes, all);
    *total = bytes;
    return all;
}

/* ---- merge.h ---- */

void hs_comm_choose_buffers(hs_comm *comm, hs_buffer_choice choice)
{
}

bool hs_comm_merges_on_device(const hs_comm *comm, const hs_reducer *reducer)
{
    return false;
}

void hs_comm_merge(hs_comm *comm, const hs_reducer *reducer, const hs_state *state, bool shared)
{
}

/* ---- messages.h ---- */

void hs_comm_send(hs_comm *comm, int rank, int tag, const void *data, int64_t bytes)
{
}

int64_t hs_comm_receive(hs_comm *comm, int tag, void *data, int64_t capacity)
{
    return 0;
}

void hs_comm_exchange(hs_comm *comm, hs_message sent, hs_message received)
{
    hs_comm_gather(comm, sent.data, sent.bytes, received.data);
}
/* NOLINTEND(misc-unused-parameters) */
