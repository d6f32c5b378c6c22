/* Creates and destroys the group of ranks that runs a query. */
#ifndef HS_COMM_COMMUNICATOR_H
#define HS_COMM_COMMUNICATOR_H

#include "comm/rank_info.h"

/* Creates a group of just this process, without MPI. Local. Returns NULL if memory runs out. */
hs_comm *hs_comm_alone(void);
/* Creates a group from a duplicate of the MPI_Comm that `communicator` points to, and divides each
 * node's cores and GPUs among its ranks. Collective. Returns NULL on all ranks or on none. */
hs_comm *hs_comm_create(const void *communicator);
/* The same, for the integer by which Fortran knows a communicator. */
hs_comm *hs_comm_create_fortran(int handle);
/* Collective. It accepts NULL, and is safe after MPI_Finalize. */
void hs_comm_destroy(hs_comm *comm);

/* Returns this rank's position and its share of the node. Local. */
const hs_rank_info *hs_comm_info(const hs_comm *comm);

#endif
