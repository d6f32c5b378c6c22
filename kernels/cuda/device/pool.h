/* Device and pinned memory, with a pool of released blocks.
 *
 * CUDA takes up to a millisecond to allocate or free a block, which is longer than a pass over a
 * GiB that is on the GPU. A job of several passes is planned anew for each run, but asks for the
 * same sizes every time. So while any caller has asked for it, released blocks are kept for the
 * next request of their size. Any thread may call these functions. */
#ifndef HS_CUDA_DEVICE_POOL_H
#define HS_CUDA_DEVICE_POOL_H

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { HS_DEVICE_MEMORY, HS_PINNED_MEMORY } hs_memory_kind;

/* Allocates for the current device. */
cudaError_t hs_pool_allocate(hs_memory_kind kind, int64_t bytes, void **memory);
/* Like cudaFree, this accepts NULL, and waits for the device's work first. */
void hs_pool_release(hs_memory_kind kind, void *memory);
/* Implements keep_released of backend.h. */
void hs_pool_keep_released(bool keeps);

#endif
