/* Launches the decoder of deflated chunks. */
#ifndef HS_CUDA_DECODE_INFLATE_H
#define HS_CUDA_DECODE_INFLATE_H

#include <cuda_runtime_api.h>

#include "backend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enqueues `inflate` of backend.h. The lists are in device memory. It neither allocates nor waits.
 */
cudaError_t hs_cuda_inflate(cudaStream_t stream, const hs_encoded_chunk *chunks, int32_t count,
                            uint8_t *rejected);

#ifdef __cplusplus
}
#endif

#endif
