/* Has a scan's GPU kernels compiled while the GPU's context is still being created. */
#ifndef HS_RUN_GPU_PRECOMPILE_H
#define HS_RUN_GPU_PRECOMPILE_H

#include "run/state.h"

/* Any thread may call this after hs_gpu_start. It waits for the driver, but not for the compiler.
 * It cannot fail, because an executor asks for whatever it still lacks. */
void hs_precompile(const hs_execution *execution);

/* Waits for the kernels that are being compiled, if there are any, and adds that time to the
 * report. No worker may be at work. */
void hs_end_compiling(hs_rank *rank);

#endif
