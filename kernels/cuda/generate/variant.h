/* A kernel's plan fitted to a tile. What the tile's layout decides falls into two parts: the
 * variant, which is compiled in and has few possible values, and the arguments. */
#ifndef HS_CUDA_GENERATE_VARIANT_H
#define HS_CUDA_GENERATE_VARIANT_H

#include "cuda/generate/plan.h"

/* With the plan, this determines the source. It has no padding, so memcmp compares two. */
typedef struct {
    int16_t cells, depth, vector; /* the shape of a thread's batch: see device/walk.cuh */
    int16_t kept_jumps, reduced_jumps;
    int16_t threads, blocks; /* the launch bounds */
    int16_t is_shallow, has_private_tables, has_runs, has_common_bins, has_exact_tables;
    int16_t has_full_loop, is_consecutive, prefetches, has_uniform_warps; /* see device/walk.cuh */
    int16_t finishing;                  /* a bit for each reducer that has a finisher in the plan */
    uint8_t layouts[HS_KERNEL_COLUMNS]; /* HS_COLUMN_ flags */
    uint8_t placements[HS_KERNEL_REDUCERS]; /* hs_bins_placement */

    /* A filter's warp packs each output at some byte of its buffer. The outputs with HS_NONE there
     * are gathered in aligned units, by row numbers that lie at `numbers_at`. */
    int16_t packed_at[HS_KERNEL_OUTPUTS], units[HS_KERNEL_OUTPUTS];
    int16_t numbers_at, buffer_bytes, has_offsets;
} hs_kernel_variant;

typedef struct {
    hs_kernel_variant variant;
    hs_kernel_args args;
    hs_axis_split split;
    int64_t kept_period, reduced_period;     /* of the first jump on each side, if it has one */
    int64_t first_cells[HS_KERNEL_REDUCERS]; /* in each state, of kept index 0 */
    int64_t row_bytes;                       /* that the kernel loads for each element */
    int threads, shared_bytes;
    int64_t blocks;
} hs_fitted_kernel;

#endif
