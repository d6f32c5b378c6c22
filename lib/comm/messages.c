/* Point-to-point messages on the library's own communicator. */
#include "comm/messages.h"

#include <stddef.h>

#include "base/integers.h"
#include "comm/group.h"

void hs_comm_send(hs_comm *comm, int rank, int tag, const void *data, int64_t bytes)
{
    MPI_Send(data, (int)bytes, MPI_BYTE, rank, tag, comm->ranks);
}

int64_t hs_comm_receive(hs_comm *comm, int tag, void *data, int64_t capacity)
{
    MPI_Status status;
    int bytes = 0;
    MPI_Recv(data, (int)capacity, MPI_BYTE, MPI_ANY_SOURCE, tag, comm->ranks, &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    return bytes;
}

void hs_comm_exchange(hs_comm *comm, hs_message sent, hs_message received)
{
    for (int64_t done = 0; done < hs_max(sent.bytes, received.bytes); done += HS_SEGMENT_BYTES) {
        int out = (int)hs_min(hs_max(sent.bytes - done, 0), HS_SEGMENT_BYTES);
        int in = (int)hs_min(hs_max(received.bytes - done, 0), HS_SEGMENT_BYTES);
        MPI_Sendrecv(out ? (char *)sent.data + done : NULL, out, MPI_BYTE,
                     out ? sent.rank : MPI_PROC_NULL, 0, in ? (char *)received.data + done : NULL,
                     in, MPI_BYTE, in ? received.rank : MPI_PROC_NULL, 0, comm->ranks,
                     MPI_STATUS_IGNORE);
    }
}
