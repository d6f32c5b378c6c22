/* Compiles generated kernels for a tile, and runs them on it. */
#ifndef HS_CUDA_GENERATE_LAUNCH_H
#define HS_CUDA_GENERATE_LAUNCH_H

#include "cuda/generate/kernels.h"

typedef enum { HS_KERNELS_READY, HS_KERNELS_COMING, HS_KERNELS_REFUSED } hs_readiness;

/* Fits a group's kernels to the tile, and gets them from the compiler. It enqueues nothing. Unless
 * they are ready, the group has to be interpreted. If they are refused, `why` is the reason, or
 * NULL if the log has it. */
hs_readiness hs_prepare_kernel_group(hs_generated_kernels *all, int32_t group,
                                     const hs_sink_states *sinks, const hs_tile *tile,
                                     hs_compile_log *log, const char **why);

/* Whether a reducer's prepared kernel wants the limbs of its exact sums in a ring. */
bool hs_kernel_keeps_ring(const hs_generated_kernels *all, int32_t group, int32_t reducer);

/* Enqueues a group's kernels on the tile for which they have just been prepared. */
cudaError_t hs_launch_kernel_group(hs_generated_kernels *all, int32_t group, hs_sink_states *sinks,
                                   const hs_tile *tile);

/* Starts to compile all kernels for tiles like this one, in parallel. It needs no context, and
 * `sinks` may be NULL. */
void hs_request_kernels(hs_generated_kernels *all, const hs_tile *tile, const hs_sink_states *sinks,
                        const hs_queue *queue, hs_compile_log *log);

#endif
