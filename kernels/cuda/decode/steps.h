/* The steps of hs_cuda_decode. Each launches one kernel over a whole batch, which skips the chunks
 * that do not need the step. `largest` is the greatest size among those that do. */
#ifndef HS_CUDA_DECODE_STEPS_H
#define HS_CUDA_DECODE_STEPS_H

#include <cuda_runtime_api.h>

#include "encoded_chunk.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef cudaError_t hs_decoding_step(cudaStream_t stream, const hs_chunk_batch *batch,
                                     int64_t largest);

hs_decoding_step hs_cuda_plan_lz4, hs_cuda_decode_small_blocks, hs_cuda_decode_large_blocks;
/* These follow LZ4, or take the place of a codec. */
hs_decoding_step hs_cuda_unshuffle, hs_cuda_verify_checksums;
/* This does all the work for deflated chunks, their filters included. */
hs_decoding_step hs_cuda_inflate;

/* A kernel gives every chunk the same number of workers: one for each `share` bytes of the largest,
 * unless that makes far more than `most` in all. */
static inline int64_t hs_workers_for_each(const hs_chunk_batch *batch, int64_t largest,
                                          int64_t share, int64_t most)
{
    return hs_min(hs_ceil_div(largest, share), hs_ceil_div(most, batch->count));
}

#ifdef __cplusplus
}
#endif

#endif
