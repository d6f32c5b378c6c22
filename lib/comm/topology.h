/* Finds out which ranks share a node, and divides the node's cores and GPUs among them. */
#ifndef HS_COMM_TOPOLOGY_H
#define HS_COMM_TOPOLOGY_H

#include <mpi.h>

#include "comm/rank_info.h"

/* Describes this rank within `ranks`. Collective. */
hs_rank_info hs_find_rank_info(MPI_Comm ranks);

#endif
