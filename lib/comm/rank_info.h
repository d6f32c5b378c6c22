/* The handle of a group of ranks, and what a rank knows of its position in that group. */
#ifndef HS_COMM_RANK_INFO_H
#define HS_COMM_RANK_INFO_H

#include <stdbool.h>

typedef struct hs_comm hs_comm;

typedef struct {
    int rank, ranks;
    int node_rank, node_ranks; /* among the ranks that share this rank's node */
    int node_leader;           /* the `rank` of the first of those */
    int cores;       /* this rank's fair share of the cores that it may run on; at least 1 */
    int gpu;         /* CUDA's number for this rank's GPU, to be taken modulo how many it sees */
    int gpu_ranks;   /* how many ranks share that GPU; all of the node's if that is not known */
    bool cuda_aware; /* the MPI of every rank accepts pointers to a GPU's memory */
} hs_rank_info;

#endif
