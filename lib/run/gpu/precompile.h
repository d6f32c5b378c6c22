/* Has a scan's GPU kernels compiled while the GPU's context is still being created. */
#ifndef HS_RUN_GPU_PRECOMPILE_H
#define HS_RUN_GPU_PRECOMPILE_H

#include "run/state.h"

/* Any thread may call this after hs_gpu_start. It cannot fail, because an executor compiles
 * whatever it still lacks. */
void hs_precompile(const hs_execution *execution);

#endif
