/* The steps of hs_cuda_decode. Each enqueues its kernels for a batch that is not empty, and these
 * skip the chunks that do not need the step. */
#ifndef HS_CUDA_DECODE_STEPS_H
#define HS_CUDA_DECODE_STEPS_H

#include <cuda_runtime_api.h>

#include "encoded_chunk.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t hs_cuda_decompress_lz4(cudaStream_t stream, const hs_chunk_batch *batch);
/* Undoes HDF5's shuffle and verifies its checksum, after LZ4 or without a codec. */
cudaError_t hs_cuda_undo_filters(cudaStream_t stream, const hs_chunk_batch *batch);
/* Does all the work for deflated chunks, their filters included. */
cudaError_t hs_cuda_inflate(cudaStream_t stream, const hs_chunk_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
