/* Selects exact quantiles from values that lie in the GPU's memory, without moving them. This file
 * chooses the method, and how blocks divide the work. */
#include "cuda/quantiles/select.h"

#include "cuda/quantiles/radix.cuh"
#include "cuda/quantiles/short_cells.cuh"
#include "cuda/quantiles/weighted.cuh"

enum {
    LONGEST_TINY_CELL = 16,
    LONGEST_SHORT_CELL = 1024, /* 32 keys for each lane */
    TILE_BYTES = 32 * 1024,    /* of the short cells of a block */
    LEAST_DIGIT_BITS = 5,      /* a count for each lane */
    MOST_DIGIT_BITS = 11,
    GROUP_COUNT_BITS = 13,
    ELEMENTS_A_COUNT = 8,         /* repay a block's counts, if it has only a part of each cell */
    MOST_SHARED_GROUPS = 1024,    /* more than these have a block each */
    BLOCKS_A_MULTIPROCESSOR = 32, /* several waves, so that the last matters little */
    MOST_BLOCKS = 1 << 30
};

/* Launches any number of blocks, in as many grids as that takes. */
static cudaError_t launch_blocks(void (*kernel)(quantile_args, int64_t), const hs_queue *queue,
                                 const quantile_args &q, int64_t blocks, int shared_bytes)
{
    cudaError_t status = cudaSuccess;
    for (int64_t first = 0; !status && first < blocks; first += MOST_BLOCKS)
        status = hs_launch_kernel(kernel, hs_min(blocks - first, MOST_BLOCKS), THREADS,
                                  shared_bytes, queue->stream, q, first);
    return status;
}

template <typename Key>
static cudaError_t launch_tiny(const hs_queue *queue, const quantile_args &q)
{
    int64_t blocks = hs_min(hs_ceil_div(q.cells * q.bins, THREADS),
                            (int64_t)queue->multiprocessors * BLOCKS_A_MULTIPROCESSOR);
    auto kernel =
        q.length <= 4 ? select_in_tiny_cells<Key, 4> : select_in_tiny_cells<Key, LONGEST_TINY_CELL>;
    return hs_launch_kernel(kernel, blocks, THREADS, 0, queue->stream, q);
}

template <typename Key> static cudaError_t launch_short(const hs_queue *queue, quantile_args &q)
{
    int64_t key_bytes = sizeof(Key);
    q.cell_bits = hs_bits_for(q.cells, hs_min(TILE_BYTES / (q.length * key_bytes), THREADS));
    auto kernel = q.length <= HS_WARP       ? select_in_short_cells<Key, 1>
                  : q.length <= 4 * HS_WARP ? select_in_short_cells<Key, 4>
                  : q.length <= 8 * HS_WARP ? select_in_short_cells<Key, 8>
                  : q.length <= 16 * HS_WARP
                      ? select_in_short_cells<Key, 16>
                      : select_in_short_cells<Key, LONGEST_SHORT_CELL / HS_WARP>;
    return launch_blocks(kernel, queue, q, hs_ceil_div(q.cells, 1 << q.cell_bits),
                         (int)((q.length | 1) * key_bytes << q.cell_bits));
}

/* Lanes share a search if that makes their loads coalesce, or if the GPU would be idle otherwise.
 */
template <typename Key>
static cudaError_t launch_weighted(const hs_queue *queue, const quantile_args &q)
{
    int64_t searches = q.cells * q.bins * q.count;
    int64_t threads = (int64_t)queue->multiprocessors * THREADS * RESIDENT_BLOCKS<Key>;
    int64_t lanes = q.kept_is_inner ? hs_ceil_div(threads, searches) : (int)HS_WARP;
    int lane_bits = hs_bits_for(lanes, hs_min(q.length / 4, HS_WARP));
    int64_t blocks = hs_min(hs_ceil_div(searches << lane_bits, THREADS), MOST_BLOCKS);
    return hs_launch_kernel(select_by_weight<Key>, blocks, THREADS, 0, queue->stream, q, lane_bits);
}

static bool takes_radix_selection(const quantile_args &q, bool has_bins)
{
    return q.length > (has_bins ? LONGEST_TINY_CELL : LONGEST_SHORT_CELL);
}

/* Estimates the time of a radix selection, in readings of the values. A reading takes longer if it
 * uses only a part of each 64 bytes, or if a block has too few elements to fill its batches. */
static double estimate_readings(const quantile_args &q, int key_bytes, int64_t inner_run)
{
    double cells = (double)hs_min(q.cells, 1 << q.cell_bits);
    double gaps = q.kept_is_inner ? fmin(64.0 / key_bytes, (double)inner_run) / cells : 1;
    double idle = THREADS * BATCH / (cells * (double)q.length);
    double counts = (double)(q.group_bins << q.digit_bits) / (double)q.length;
    return (double)(hs_ceil_div(8 * key_bytes, q.digit_bits) * q.bin_groups) *
           (fmax(fmax(gaps, idle), 1) + counts);
}

/* Tries each number of cells for a group, with each length of a digit. Bins get what room is left.
 */
static void shape_groups(quantile_args &q, int key_bytes, int64_t inner_run)
{
    quantile_args trial = q;
    double least = INFINITY;
    for (trial.cell_bits = 0; trial.cell_bits <= hs_bits_for(q.cells, HS_WARP); trial.cell_bits++) {
        int room_bits = GROUP_COUNT_BITS - trial.cell_bits;
        for (trial.digit_bits = LEAST_DIGIT_BITS;
             trial.digit_bits <= hs_min(room_bits, MOST_DIGIT_BITS); trial.digit_bits++) {
            trial.bin_groups = (int32_t)hs_ceil_div(q.bins, 1 << (room_bits - trial.digit_bits));
            trial.group_bins = (int32_t)hs_ceil_div(q.bins, trial.bin_groups);
            double readings = estimate_readings(trial, key_bytes, inner_run);
            if (readings < least) {
                least = readings;
                q = trial;
            }
        }
    }
    q.groups = hs_ceil_div(q.cells, 1 << q.cell_bits) * q.bin_groups * q.count;
}

static int64_t least_part_length(const quantile_args &q)
{
    return hs_max((int64_t)ELEMENTS_A_COUNT * q.group_bins << q.digit_bits,
                  ELEMENTS_A_COUNT * THREADS * BATCH >> q.cell_bits);
}

static bool blocks_share_groups(const quantile_args &q)
{
    return q.groups <= MOST_SHARED_GROUPS && q.length > 2 * least_part_length(q);
}

template <typename Key, bool HAS_BINS>
static cudaError_t launch_radix(const hs_queue *queue, quantile_args &q)
{
    if (!blocks_share_groups(q))
        return launch_blocks(select_in_group<Key, HAS_BINS>, queue, q, q.groups, group_bytes(q));
    int64_t parts =
        hs_ceil_div((int64_t)queue->multiprocessors * BLOCKS_A_MULTIPROCESSOR, q.groups);
    q.part_length = hs_round_up(hs_max(hs_ceil_div(q.length, parts), least_part_length(q)),
                                THREADS * BATCH >> q.cell_bits);
    int64_t blocks = hs_ceil_div(q.length, q.part_length) * q.groups;
    cudaError_t status =
        cudaMemsetAsync(q.scratch, 0, (size_t)(q.groups * group_bytes(q)), queue->stream);
    for (int bits = KEY_BITS<Key>; !status && bits > 0; bits -= q.digit_bits) {
        status = hs_launch_kernel(count_part<Key, HAS_BINS>, blocks, THREADS, group_bytes(q),
                                  queue->stream, q, bits);
        if (!status)
            status = hs_launch_kernel(conclude_pass<Key>, q.groups, THREADS, group_bytes(q),
                                      queue->stream, q, bits);
    }
    return status;
}

template <typename Key>
static cudaError_t launch_selection(const hs_queue *queue, quantile_args &q, bool has_bins)
{
    if (q.weights)
        return launch_weighted<Key>(queue, q);
    if (takes_radix_selection(q, has_bins))
        return has_bins ? launch_radix<Key, true>(queue, q) : launch_radix<Key, false>(queue, q);
    return q.length <= LONGEST_TINY_CELL ? launch_tiny<Key>(queue, q) : launch_short<Key>(queue, q);
}

static quantile_args arguments_of(const hs_cell_quantiles *quantiles)
{
    hs_box box = {};
    box.axes = quantiles->shape.axes;
    memcpy(box.extent, quantiles->shape.extent, sizeof box.extent);
    hs_axis_split split;
    hs_split_tile(&box, quantiles->kept_axes, quantiles->strides, &split);
    hs_reducer by_cell = {};
    by_cell.kept_axes = quantiles->kept_axes;
    int64_t result_strides[HS_MAX_AXES];
    hs_cell_strides(&by_cell, &box, &box, result_strides);

    quantile_args q = {};
    q.values = (int64_t)quantiles->values;
    q.fractions = quantiles->fractions;
    q.results = quantiles->results;
    q.element_bins = quantiles->bins > 0 ? (int64_t)quantiles->element_bins : 0;
    q.skipped = quantiles->bins > 0 ? NULL : &quantiles->counts->skipped;
    q.overflows = &quantiles->counts->overflows;
    q.weights = quantiles->is_weighted ? (int64_t)quantiles->weights : 0;
    q.scratch = (char *)quantiles->scratch;
    q.bins = (int32_t)hs_max(quantiles->bins, 1);
    q.bin_divisor = hs_divisor_of(q.bins);
    q.cells = split.kept.elements;
    q.length = split.reduced.elements;
    q.count = quantiles->count;
    q.is_median = quantiles->is_median;
    q.kept_is_inner = split.kept_is_inner;
    q.cell_map = hs_index_map_of(&box, &split.kept, quantiles->strides, q.cell_jumps);
    q.element_map = hs_index_map_of(&box, &split.reduced, quantiles->strides, q.element_jumps);
    q.result_map = hs_index_map_of(&box, &split.kept, result_strides, q.result_jumps);
    if (takes_radix_selection(q, quantiles->bins > 0))
        shape_groups(q, hs_type_size(quantiles->type), split.inner_run);
    return q;
}

int64_t hs_cuda_quantile_scratch_bytes(const hs_cell_quantiles *quantiles)
{
    quantile_args q = arguments_of(quantiles);
    return !quantiles->is_weighted && blocks_share_groups(q) ? q.groups * group_bytes(q) : 0;
}

cudaError_t hs_cuda_select_quantiles(const hs_queue *queue, const hs_cell_quantiles *quantiles)
{
    quantile_args q = arguments_of(quantiles);
    bool has_bins = quantiles->bins > 0;
    return quantiles->type == HS_F32 ? launch_selection<uint32_t>(queue, q, has_bins)
                                     : launch_selection<uint64_t>(queue, q, has_bins);
}
