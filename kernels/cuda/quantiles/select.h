/* Launches the kernels that select quantiles. */
#ifndef HS_CUDA_QUANTILES_SELECT_H
#define HS_CUDA_QUANTILES_SELECT_H

#include "common/quantiles.h"
#include "cuda/device/queue.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These serve quantile_scratch_bytes and select_quantiles of backend.h. */
int64_t hs_cuda_quantile_scratch_bytes(const hs_cell_quantiles *quantiles);
cudaError_t hs_cuda_select_quantiles(const hs_queue *queue, const hs_cell_quantiles *quantiles);

#ifdef __cplusplus
}
#endif

#endif
