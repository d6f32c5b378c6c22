/* Kernels that merge two states, order the limbs of an exact sum, finish statistics and send counts
 * to the host, with one thread for each cell or count. */
#include "cuda/state.h"

#include "cuda/device/elements.cuh"

enum { THREADS = 256 };

HS_DEVICE int64_t own_cell(void)
{
    return (int64_t)blockIdx.x * THREADS + hs_thread();
}

static __global__ void merge(const __grid_constant__ hs_merge_args m)
{
    int64_t cell = own_cell();
    if (cell >= m.from_cells)
        return;
    int64_t kept = hs_divide(cell, m.bins);
    uint64_t *into = m.into + hs_offset(m.map, m.jumps, kept) + (cell - kept * m.bin_count);
    for (int k = 0; k < m.reducer.fold_count; k++) {
        const hs_fold *fold = &m.reducer.folds[k];
        hs_fold_merge(fold, into + fold->word * m.into_cells, m.into_cells,
                      m.from + fold->word * m.from_cells + cell, m.from_cells);
    }
}

static __global__ void order_limbs(const hs_fold fold, uint64_t *words, int64_t cells)
{
    if (own_cell() >= cells)
        return;
    uint64_t *window = words + fold.word * cells + own_cell();
    /* The permutation is its own inverse, so swapping each pair once puts all limbs in order. */
    for (int limb = 0; limb < fold.limbs; limb++) {
        int place = hs_ring_position(fold, *window, limb);
        if (place > limb) {
            uint64_t slices = window[(1 + place) * cells];
            window[(1 + place) * cells] = window[(1 + limb) * cells];
            window[(1 + limb) * cells] = slices;
        }
    }
}

/* Without a number of blocks, ptxas aims at more of them on sm_80, and spills. */
static __global__ void __launch_bounds__(THREADS, 4)
    finish(const __grid_constant__ hs_finisher finisher, const uint64_t *words, int64_t cells,
           void *first_column, void *second_column, uint64_t *remarks)
{
    int64_t index = own_cell();
    if (index >= cells)
        return;
    hs_cell cell = {words + index, cells};
    uint64_t remark =
        hs_finish_cell(&finisher, finisher.kind, cell, first_column, second_column, index);
    if (remark && remark > hs_load_volatile(remarks))
        hs_atomic_max(remarks, remark);
}

static __global__ void send_words(uint64_t *to, const uint64_t *from, int64_t count)
{
    if (own_cell() < count)
        to[own_cell()] = from[own_cell()];
}

cudaError_t hs_cuda_send_words(const hs_queue *queue, uint64_t *to, const uint64_t *from,
                               int64_t count)
{
    return hs_launch_kernel(send_words, hs_ceil_div(count, THREADS), THREADS, 0, queue->stream, to,
                            from, count);
}

cudaError_t hs_cuda_finish(const hs_queue *queue, const hs_finisher *finisher,
                           const hs_state *state, void *const *columns, uint64_t *remarks)
{
    if (state->cells == 0)
        return cudaSuccess;
    const uint64_t *words = state->words;
    void *second_column = finisher->sizes[1] ? columns[1] : NULL;
    return hs_launch_kernel(finish, hs_ceil_div(state->cells, THREADS), THREADS, 0, queue->stream,
                            *finisher, words, state->cells, columns[0], second_column, remarks);
}

cudaError_t hs_cuda_merge(const hs_queue *queue, const hs_merge_args *m)
{
    return hs_launch_kernel(merge, hs_ceil_div(m->from_cells, THREADS), THREADS, 0, queue->stream,
                            *m);
}

cudaError_t hs_cuda_order_limbs(const hs_queue *queue, const hs_fold *fold, uint64_t *words,
                                int64_t cells)
{
    return hs_launch_kernel(order_limbs, hs_ceil_div(cells, THREADS), THREADS, 0, queue->stream,
                            *fold, words, cells);
}

cudaError_t hs_cuda_load_kernel(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, order_limbs);
}
