/* One executor's generated kernels. The scan's sinks come in groups that keep the same axes. A
 * group becomes one kernel or a few, and for each tile it either runs them all or is interpreted.
 *
 * Zero an hs_generated_kernels, add its groups, and give it device memory and the scan's data. */
#ifndef HS_CUDA_GENERATE_KERNELS_H
#define HS_CUDA_GENERATE_KERNELS_H

#include "base/memory.h"
#include "base/suballocator.h"
#include "cuda/compile/kernel.h"
#include "cuda/device/binning.h"
#include "cuda/device/sink_states.h"
#include "cuda/generate/variant.h"

typedef struct {
    hs_kernel_plan plan;
    hs_fitted_kernel fitted; /* to the latest tile */

    /* These save looking the kernel up again for a tile like the last. */
    const hs_kernel *compiled;
    hs_kernel_variant compiled_variant;
    int resident_blocks, resident_threads, resident_shared_bytes;
} hs_generated_kernel;

typedef struct {
    int32_t first, count; /* in the list of kernels */
    const char *refusal;  /* why the group has none, or NULL */
} hs_kernel_group;

typedef struct {
    bool is_streamed; /* Set this for the plans before adding a group. */
    HS_LIST(hs_generated_kernel *) kernels;
    HS_LIST(hs_kernel_group) groups;

    /* These are in device memory. Kernels run in stream order, so they can share them. */
    uint32_t *locks, *progress;
    uint64_t *partials;
    int64_t partial_words;
} hs_generated_kernels;

/* An upper bound on the host memory that the scan's groups take. */
int64_t hs_generated_kernels_bytes(const hs_scan *scan);

/* Plans the kernels of the next group. It returns false only if memory runs out. */
bool hs_add_kernel_group(hs_generated_kernels *all, const hs_scan *scan, const hs_sink_group *sinks,
                         hs_arena *arena);

/* Lays out the device memory that must start as zeros, and then the rest. */
void hs_lay_out_kernel_locks(hs_generated_kernels *all, hs_suballocator *allocator);
void hs_lay_out_kernel_scratch(hs_generated_kernels *all, int64_t tile_elements,
                               hs_suballocator *allocator);

/* Gives the kernels what is the same for all tiles. The scan's edges and tables are on the device.
 */
void hs_bind_kernel_data(hs_generated_kernels *all, const hs_device_bins *bins,
                         const hs_table *tables);

/* Fits a kernel to a tile. Without `sinks`, each state is taken to have the tile's box. It returns
 * false if the tile's layout is too intricate for a generated kernel. */
bool hs_fit_kernel(hs_generated_kernel *kernel, const hs_tile *tile, const hs_sink_states *sinks,
                   const hs_queue *queue, int64_t partial_words);

/* Returns the words that partial results may take, for tiles of this size. */
int64_t hs_partial_words(int64_t tile_elements);

#endif
