/* The kernels that undo HDF5's shuffle and verify its checksum (filters.cuh), for every codec but
 * deflate. Neither filter has a serial part, so many thread blocks share each chunk. */
#include "cuda/decode/filters.cuh"
#include "cuda/decode/steps.h"

enum : uint32_t {
    BYTES_A_BLOCK = 16 << 10,
    MOST_BLOCKS = 8192,
    /* The blocks of a chunk add to three fields of one word: both sums, and their own count. */
    SUM_BITS = 24,
    MOST_SUMMING_BLOCKS = 1 << (SUM_BITS - 16),
};

HS_DEVICE team team_of_chunk(uint32_t blocks_each)
{
    return team{blockIdx.x % blocks_each * BLOCK_THREADS + hs_thread(),
                blocks_each * BLOCK_THREADS};
}

/* Without a codec, the stream must be the payload. A codec checks the size itself. */
HS_DEVICE bool has_payload(const hs_encoded_chunk *chunk)
{
    return chunk->encoding.codec != HS_CODEC_NONE ||
           hs_stream_bytes(chunk) == hs_payload_bytes(&chunk->encoding, chunk->decoded_bytes);
}

/* Turns the payload into the decoded chunk, and clears the word for the checksum's sums. */
static __global__ void __launch_bounds__(BLOCK_THREADS)
    unshuffle_chunks(const hs_encoded_chunk *chunks, uint32_t blocks_each, uint8_t *rejected)
{
    const hs_encoded_chunk chunk = load_chunk(&chunks[blockIdx.x / blocks_each]);
    if (chunk.encoding.codec == HS_CODEC_DEFLATE)
        return;
    team all = team_of_chunk(blocks_each);
    if (all.member == 0 && chunk.encoding.checksum != HS_CHECKSUM_NONE)
        *(uint64_t *)chunk.scratch = 0;
    if (has_payload(&chunk))
        unshuffle_payload(all, &chunk);
    else if (all.member == 0)
        rejected[blockIdx.x / blocks_each] = 1;
}

/* One atomic addition both adds a block's sums and tells it whether it is the last, which then has
 * the totals. */
static __global__ void __launch_bounds__(BLOCK_THREADS)
    verify_checksums(const hs_encoded_chunk *chunks, uint32_t blocks_each, uint8_t *rejected)
{
    const hs_encoded_chunk chunk = load_chunk(&chunks[blockIdx.x / blocks_each]);
    if (chunk.encoding.codec == HS_CODEC_DEFLATE || chunk.encoding.checksum == HS_CHECKSUM_NONE)
        return;
    /* An earlier kernel has rejected such a chunk. */
    if (hs_stream_bytes(&chunk) < 0 || !has_payload(&chunk))
        return;
    fletcher_sums sums = sum_chunk(team_of_chunk(blocks_each), &chunk);
    if (hs_thread() != 0)
        return;
    uint64_t share = (uint64_t)1 << 2 * SUM_BITS | sums.weighted << SUM_BITS | sums.plain;
    uint64_t total = hs_atomic_add((uint64_t *)chunk.scratch, share) + share;
    const uint64_t field = (1 << SUM_BITS) - 1;
    if (total >> 2 * SUM_BITS == blocks_each &&
        !checksum_holds(&chunk, fletcher_sums{total & field, total >> SUM_BITS & field}))
        rejected[blockIdx.x / blocks_each] = 1;
}

cudaError_t hs_cuda_unshuffle(cudaStream_t stream, const hs_chunk_batch *batch, int64_t largest)
{
    int64_t each = hs_workers_for_each(batch, largest, BYTES_A_BLOCK, MOST_BLOCKS);
    return hs_launch_kernel(unshuffle_chunks, batch->count * each, BLOCK_THREADS, 0, stream,
                            batch->chunks, (uint32_t)each, batch->rejected);
}

cudaError_t hs_cuda_verify_checksums(cudaStream_t stream, const hs_chunk_batch *batch,
                                     int64_t largest)
{
    int64_t each = hs_min(hs_workers_for_each(batch, largest, BYTES_A_BLOCK, MOST_BLOCKS),
                          MOST_SUMMING_BLOCKS);
    return hs_launch_kernel(verify_checksums, batch->count * each, BLOCK_THREADS, 0, stream,
                            batch->chunks, (uint32_t)each, batch->rejected);
}
