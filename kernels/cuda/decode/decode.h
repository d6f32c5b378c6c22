/* `decode` and `decoding_cost` of backend.h. docs/decoding.md gives an overview. */
#ifndef HS_CUDA_DECODE_DECODE_H
#define HS_CUDA_DECODE_DECODE_H

#include <cuda_runtime_api.h>

#include "encoded_chunk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enqueues the kernels. It neither allocates nor waits. */
cudaError_t hs_cuda_decode(cudaStream_t stream, const hs_chunk_batch *batch);
hs_decoding_cost hs_cuda_decoding_cost(const hs_encoding *encoding, int64_t decoded_bytes);

#ifdef __cplusplus
}
#endif

#endif
