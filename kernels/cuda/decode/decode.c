/* The order of the decoding steps, and a model of their cost. */
#include "cuda/decode/decode.h"

#include "cuda/decode/layout.h"
#include "cuda/decode/steps.h"

cudaError_t hs_cuda_decode(cudaStream_t stream, const hs_chunk_batch *batch)
{
    const uint32_t lz4_codecs =
        1U << HS_CODEC_LZ4 | 1U << HS_CODEC_BITSHUFFLE_LZ4 | 1U << HS_CODEC_BLOSC_LZ4;
    const uint32_t deflate = 1U << HS_CODEC_DEFLATE;
    uint32_t codecs = batch->count > 0 ? batch->codecs : 0;
    cudaError_t status = codecs & lz4_codecs ? hs_cuda_decompress_lz4(stream, batch) : cudaSuccess;
    if (status == cudaSuccess && codecs & ~deflate)
        status = hs_cuda_undo_filters(stream, batch);
    /* Inflating takes long, so it comes last, where no launch waits for it. */
    return status == cudaSuccess && codecs & deflate ? hs_cuda_inflate(stream, batch) : status;
}

/* A codec divides a chunk into pieces, each of which one worker (a warp or a thread block) decodes
 * from start to end. */
typedef struct {
    int64_t piece_bytes;
    double workers_a_multiprocessor;
    double bytes_a_second; /* Of one worker, on a full multiprocessor. */
} decoder_model;

/* Blosc's automatic blocks are split into streams of this size, at its usual levels. */
enum { BLOSC_STREAM_BYTES = 128 << 10, UNSHUFFLED_PIECE_BYTES = 16 << 10 };

static decoder_model model_of(const hs_encoding *encoding, int64_t bytes)
{
    int64_t block = encoding->block_bytes;
    switch (encoding->codec) {
    case HS_CODEC_DEFLATE:
        return (decoder_model){bytes, 4, 0.22e9};
    case HS_CODEC_NONE:
        return (decoder_model){UNSHUFFLED_PIECE_BYTES, 8, 1e9};
    case HS_CODEC_BITSHUFFLE_LZ4:
        block = block > 0 ? block : hs_default_bitshuffle_block(encoding->element_size);
        return hs_needs_planes(encoding, bytes) ? (decoder_model){block, 48, 0.08e9}
                                                : (decoder_model){block, 24, 0.25e9};
    case HS_CODEC_BLOSC_LZ4:
        return (decoder_model){block > 0 ? block : BLOSC_STREAM_BYTES, 48, 0.03e9};
    default:
        return (decoder_model){block > 0 ? block : bytes, 48, 0.03e9};
    }
}

hs_decoding_cost hs_cuda_decoding_cost(const hs_encoding *encoding, int64_t decoded_bytes)
{
    bool valid_element =
        encoding->codec != HS_CODEC_BITSHUFFLE_LZ4 ||
        (encoding->element_size > 0 && encoding->element_size <= HS_WIDEST_BITSHUFFLED_ELEMENT);
    if (!valid_element || decoded_bytes > INT32_MAX)
        return (hs_decoding_cost){.supported = false};
    int64_t bytes = hs_max(decoded_bytes, 1);
    decoder_model model = model_of(encoding, bytes);
    double piece = (double)hs_min(model.piece_bytes, bytes);
    return (hs_decoding_cost){.supported = true,
                              .scratch_bytes = hs_lay_out_scratch(encoding, decoded_bytes).end,
                              .multiprocessors =
                                  (double)bytes / piece / model.workers_a_multiprocessor,
                              .seconds = piece / model.bytes_a_second};
}
