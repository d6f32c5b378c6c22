/* Messages from one rank to another. These are not collective, but every send must meet a receive
 * before the ranks' next collective call. */
#ifndef HS_COMM_MESSAGES_H
#define HS_COMM_MESSAGES_H

#include <stdint.h>

#include "comm/rank_info.h"

/* Sends fewer than 2^31 bytes to another rank, with a tag below 2^15, which every MPI accepts.
 * It may wait until that rank receives them. */
void hs_comm_send(hs_comm *comm, int rank, int tag, const void *data, int64_t bytes);
/* Waits for a message with this tag from any rank, and returns its length. */
int64_t hs_comm_receive(hs_comm *comm, int tag, void *data, int64_t capacity);

typedef struct {
    int rank;
    void *data;
    int64_t bytes;
} hs_message;

/* Sends one message while it receives another, of a known length. Either may be empty, and then
 * needs no partner. */
void hs_comm_exchange(hs_comm *comm, hs_message sent, hs_message received);

#endif
