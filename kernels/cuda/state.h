/* Launches the kernels that work on whole reducer states. Pointers are to device memory. */
#ifndef HS_CUDA_STATE_H
#define HS_CUDA_STATE_H

#include "common/finish.h"
#include "cuda/device/index_map.h"
#include "cuda/device/queue.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    hs_reducer reducer;
    const uint64_t *from;
    uint64_t *into; /* starts at the first cell that is added to */
    int64_t from_cells, into_cells;
    hs_divisor bins; /* divides by bin_count, the product of all bin axes */
    int64_t bin_count;
    hs_index_map map; /* maps a kept index of `from` to a cell of `into` */
    hs_jump jumps[HS_MAX_AXES];
} hs_merge_args;

/* Enqueues the addition of each cell of `from` to the matching cell of `into`. */
cudaError_t hs_cuda_merge(const hs_queue *queue, const hs_merge_args *args);
/* Enqueues the last step of an exact sum. While tiles are added, its limbs are stored as a ring
 * buffer (see hs_ring_position); this puts them in the order that folds.h defines. */
cudaError_t hs_cuda_order_limbs(const hs_queue *queue, const hs_fold *fold, uint64_t *words,
                                int64_t cells);
/* Enqueues `finish` of backend.h. */
cudaError_t hs_cuda_finish(const hs_queue *queue, const hs_finisher *finisher,
                           const hs_state *state, void *const *columns, uint64_t *remarks);
/* Enqueues a copy of a few words to pinned memory. A kernel writes them, because it starts sooner
 * after another kernel than the copy engine does. */
cudaError_t hs_cuda_send_words(const hs_queue *queue, uint64_t *to, const uint64_t *from,
                               int64_t count);
/* Loads one kernel on the current device. All are compiled for the same architectures, so this
 * tells whether the device can run any of them. */
cudaError_t hs_cuda_load_kernel(void);

#ifdef __cplusplus
}
#endif

#endif
