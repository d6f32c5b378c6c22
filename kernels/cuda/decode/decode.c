/* The order of the decoding steps, and a model of their cost. */
#include "cuda/decode/decode.h"

#include "cuda/decode/layout.h"
#include "cuda/decode/steps.h"

/* A launch waits for the one before it, and meanwhile holds up every stream that shares its
 * hardware queue. So no step is launched in vain, and the slowest comes last. */
enum { PLAN, SMALL_BLOCKS, LARGE_BLOCKS, UNSHUFFLE, VERIFY, INFLATE, STEP_COUNT };

static uint32_t steps_of(const hs_encoded_chunk *chunk)
{
    const hs_encoding *encoding = &chunk->encoding;
    if (encoding->codec == HS_CODEC_DEFLATE)
        return 1U << INFLATE;
    uint32_t steps = hs_payload_is_decoded(encoding) ? 0 : 1U << UNSHUFFLE;
    if (encoding->checksum != HS_CHECKSUM_NONE)
        steps |= 1U << UNSHUFFLE | 1U << VERIFY; /* The first clears the sums of the second. */
    if (encoding->codec == HS_CODEC_NONE)
        return steps;
    if (encoding->codec != HS_CODEC_BITSHUFFLE_LZ4)
        return steps | 1U << PLAN | 1U << LARGE_BLOCKS;
    if (hs_needs_planes(encoding, hs_payload_bytes(encoding, chunk->decoded_bytes)))
        steps |= 1U << LARGE_BLOCKS;
    return steps | 1U << PLAN | 1U << SMALL_BLOCKS;
}

cudaError_t hs_cuda_decode(cudaStream_t stream, const hs_chunk_batch *batch)
{
    static hs_decoding_step *const launch[STEP_COUNT] = {
        hs_cuda_plan_lz4,  hs_cuda_decode_small_blocks, hs_cuda_decode_large_blocks,
        hs_cuda_unshuffle, hs_cuda_verify_checksums,    hs_cuda_inflate};
    int64_t largest[STEP_COUNT] = {0};
    for (int32_t k = 0; k < batch->count; k++) {
        const hs_encoded_chunk *chunk = &batch->host_chunks[k];
        for (uint32_t steps = steps_of(chunk); steps != 0; steps &= steps - 1) {
            int64_t *bytes = &largest[__builtin_ctz(steps)];
            *bytes = hs_max(*bytes, hs_max(chunk->decoded_bytes, 1));
        }
    }
    cudaError_t status = cudaSuccess;
    for (int step = 0; step < STEP_COUNT && status == cudaSuccess; step++)
        if (largest[step] > 0)
            status = launch[step](stream, batch, largest[step]);
    return status;
}

/* A codec divides a chunk into pieces, each of which one worker (a warp or a thread block) decodes
 * from start to end. The rates are those of bench-decode on Hopper, for typical data. */
typedef struct {
    int64_t piece_bytes;
    double workers_a_multiprocessor;
    double bytes_a_second; /* Of one worker, on a full multiprocessor. */
    bool is_list;          /* The pieces are found one after another, before any is decoded. */
} decoder_model;

/* Blosc's automatic blocks have this size at its default level, for 4-byte elements. */
enum { USUAL_BLOSC_BLOCK_BYTES = 512 << 10, UNSHUFFLED_PIECE_BYTES = 16 << 10 };
#define LAUNCH_SECONDS 10e-6
#define LIST_STEP_SECONDS 45e-9

static decoder_model model_of(const hs_encoding *encoding, int64_t bytes)
{
    int64_t block = encoding->block_bytes;
    switch (encoding->codec) {
    case HS_CODEC_DEFLATE:
        return (decoder_model){bytes, 4, 0.22e9, false};
    case HS_CODEC_NONE:
        return (decoder_model){UNSHUFFLED_PIECE_BYTES, 8, 1.5e9, false};
    case HS_CODEC_BITSHUFFLE_LZ4:
        block = block > 0 ? block : hs_default_bitshuffle_block(encoding->element_size);
        return (decoder_model){block, 24, hs_needs_planes(encoding, bytes) ? 0.19e9 : 0.4e9, true};
    case HS_CODEC_BLOSC_LZ4:
        return (decoder_model){block > 0 ? block : USUAL_BLOSC_BLOCK_BYTES, 24, 0.12e9, false};
    default:
        return (decoder_model){block > 0 ? block : bytes, 24, 0.06e9, true};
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
    double seconds = LAUNCH_SECONDS + piece / model.bytes_a_second +
                     (model.is_list ? (double)bytes / piece * LIST_STEP_SECONDS : 0);
    double busy_seconds = (double)bytes / model.bytes_a_second / model.workers_a_multiprocessor;
    return (hs_decoding_cost){.supported = true,
                              .scratch_bytes = hs_lay_out_scratch(encoding, decoded_bytes).end,
                              .multiprocessors = busy_seconds / seconds,
                              .seconds = seconds};
}
