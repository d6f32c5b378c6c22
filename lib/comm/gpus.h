/* Assigns a GPU to each rank of a node, so that no GPU idles while another is shared.
 *
 * A launcher may show different GPUs to each rank, and CUDA numbers them from 0 in each process, so
 * the ranks have to compare what they see. They do so without calling CUDA, because a job that runs
 * on the CPU should not pay for starting it. */
#ifndef HS_COMM_GPUS_H
#define HS_COMM_GPUS_H

#include <stdint.h>

enum { HS_MAX_VISIBLE_GPUS = 64 };

/* The GPUs that one rank sees, in CUDA's order. All ranks of a node give a GPU the same
 * identity. */
typedef struct {
    uint64_t identities[HS_MAX_VISIBLE_GPUS];
    int32_t count;
    int32_t chosen; /* CUDA's number for the GPU that the rank is to use */
} hs_visible_gpus;

/* Finds the GPUs that this process sees. `listed` is the value of CUDA_VISIBLE_DEVICES, or NULL. A
 * GPU is identified by its UUID if the list gives one, and otherwise by its device file in
 * `device_folder`, counting only the files that this process may open.
 *
 * The files are assumed to be in CUDA's order. If they are not, ranks that may open the same files
 * all make the same error, and so still get different GPUs. */
void hs_find_visible_gpus(const char *listed, const char *device_folder, hs_visible_gpus *visible);

/* Sets `chosen` for every rank, so that the busiest GPU has as few ranks as possible. Ranks that
 * see the same GPUs take them round-robin, and one that sees none gets its rank on the node. The
 * result depends only on the arguments. */
void hs_assign_gpus(hs_visible_gpus *ranks, int rank_count);
/* Afterwards, how many ranks may have the same GPU as this one, itself included. */
int hs_count_gpu_ranks(const hs_visible_gpus *ranks, int rank_count, int rank);

#endif
