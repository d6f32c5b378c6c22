/* Turns generated source into a kernel that can be launched.
 *
 * A source defines one kernel, which takes one structure of at most 4 KiB:
 *
 *     extern "C" __global__ void hs_generated(const __grid_constant__ T arguments)
 *
 * It may include the headers of kernels/common, kernels/cuda/device and base/integers.h by their
 * usual paths. Kernels are cached in memory until the process ends, and in the user's cache folder.
 * Any thread may call these functions, and a source that several ask for is compiled once.
 * A log may be NULL. Any other must be given to hs_finish_compiling afterwards. */
#ifndef HS_CUDA_COMPILE_KERNEL_H
#define HS_CUDA_COMPILE_KERNEL_H

#include <cuda_runtime_api.h>

#include "cuda/compile/log.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hs_kernel hs_kernel;

/* Whether a scan that needs this many kernels is compiled. If not, the log has the reason. Tests
 * force either answer with H5SIFT_KERNELS. This needs no context. */
bool hs_should_compile(int kernel_count, hs_compile_log *log);

/* Starts to compile the source in the background, unless a cache has its kernel or the log is NULL.
 * A failure is left for hs_kernel_get to report. This needs no context. */
void hs_request_kernel(const char *source, int device, hs_compile_log *log);

/* Returns the source's kernel for the device, which must be current. NULL is no failure: the
 * interpreter has to run instead. Then either *is_coming, and a later call may have the kernel, or
 * the log has the reason. */
const hs_kernel *hs_kernel_get(const char *source, int device, hs_compile_log *log,
                               bool *is_coming);

/* How many blocks of this size one multiprocessor holds at once, or 0 if none fits. */
int hs_kernel_resident_blocks(const hs_kernel *kernel, int threads, int shared_bytes);

/* Enqueues the kernel with a copy of its arguments. It may use all of a block's shared memory. */
cudaError_t hs_kernel_launch(const hs_kernel *kernel, int64_t blocks, int threads, int shared_bytes,
                             cudaStream_t stream, const void *arguments);

#ifdef __cplusplus
}
#endif

#endif
