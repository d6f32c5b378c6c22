/* Decodes the chunks that consist of LZ4 blocks: those of Bitshuffle, of Blosc, and of HDF5's LZ4
 * filter.
 *
 * An LZ4 block is serial, but a chunk has many independent ones, and each gets a warp
 * (lz4/sequences.cuh). A first kernel reads each chunk's container and writes a plan to its scratch
 * (lz4/containers.cuh). The plan names one of two routes.
 *
 * Bitshuffle's blocks are nearly always 8 KiB or less. A warp copies such a block to shared memory,
 * decodes it there, and transposes its bits on the way out (unshuffle.cuh). The planes never reach
 * global memory, so the only traffic is the stream and the result.
 *
 * All other blocks are decoded in global memory. If they are shuffled, they go to the scratch, and
 * another kernel transposes them with as many threads as it likes. */
#include "cuda/decode/lz4/containers.cuh"
#include "cuda/decode/steps.h"
#include "cuda/decode/unshuffle.cuh"

enum : uint32_t {
    /* Small thread blocks free their place soon after their slowest warp ends. */
    DECODING_WARPS = 2,
    DECODING_THREADS = DECODING_WARPS * HS_WARP,
    /* A small block is decoded in place, from the end of its buffer to the start. That is safe
     * since no tail of a valid block is more than 2 + 8192 / 255 bytes longer than its output, and
     * aligning the input costs at most 15 more. */
    BUFFER_QUADS = (HS_SMALL_BLOCK_BYTES + 64) / 16,
    SMALL_BLOCKS_RESIDENT = 12, /* The thread blocks that fit in Hopper's shared memory. */
    TRANSPOSED_PIECE_BYTES = 16 << 10,
    MOST_SMALL_WARPS = 32768,
    MOST_LARGE_WARPS = 8192,
    MOST_TRANSPOSING_BLOCKS = 2048,
};

/* Every kernel takes the list of chunks, and gives each of them `each` workers. */
struct chunk_list {
    const hs_encoded_chunk *chunks;
    uint32_t count, each;
    uint8_t *rejected;
};

static __global__ void __launch_bounds__(BLOCK_THREADS, 4) plan_chunks(chunk_list list)
{
    const hs_encoded_chunk chunk = list.chunks[blockIdx.x];
    if (!hs_has_lz4_blocks(chunk.encoding.codec))
        return;
    uint32_t size = (uint32_t)hs_payload_bytes(&chunk.encoding, chunk.decoded_bytes);
    block_plan plan = {};
    plan.route = LARGE_BLOCKS;
    plan.splits = 1;
    plan.stream_bytes = (uint32_t)hs_max(hs_stream_bytes(&chunk), 0);
    bool valid = chunk.encoding.codec == HS_CODEC_BLOSC_LZ4
                     ? plan_blosc(&plan, (const uint8_t *)chunk.stored, size)
                     : plan_list(&plan, &chunk, size);
    if (hs_thread() != 0)
        return;
    if (!valid) {
        plan.route = NO_BLOCKS;
        list.rejected[blockIdx.x] = 1;
    }
    *scratch_of(&chunk).plan = plan;
}

/* One worker's part of a chunk: pieces `first`, `first + each` and so on. */
struct assignment {
    uint32_t chunk, first;
    hs_codec codec;
    const uint8_t *stream;
    uint8_t *payload;
    block_scratch scratch;
    block_plan plan;
};

HS_DEVICE assignment assignment_of(chunk_list list, uint32_t worker)
{
    assignment work = {};
    work.chunk = worker / list.each;
    work.first = worker % list.each;
    if (work.chunk >= list.count)
        return work;
    const hs_encoded_chunk chunk = list.chunks[work.chunk];
    work.codec = chunk.encoding.codec;
    if (!hs_has_lz4_blocks(work.codec))
        return work;
    work.stream = (const uint8_t *)chunk.stored;
    work.payload = hs_payload_of(&chunk);
    work.scratch = scratch_of(&chunk);
    work.plan = *work.scratch.plan;
    return work;
}

/* ---- Small blocks, in shared memory ---- */

HS_DEVICE bool decode_in_buffer(uint4 *buffer, uint32_t size, const uint8_t *stream, byte_range in)
{
    uint32_t quads = (in.end + 15) / 16 - in.at / 16;
    if (quads > BUFFER_QUADS)
        return false;
    uint32_t first = BUFFER_QUADS - quads;
    hs_sync_warp();
    HS_UNROLL_4
    for (uint32_t quad = hs_lane_id(); quad < quads; quad += HS_WARP)
        buffer[first + quad] = __ldg((const uint4 *)stream + in.at / 16 + quad);
    hs_sync_warp();
    uint32_t at = 16 * first + in.at % 16;
    uint8_t *bytes = (uint8_t *)buffer;
    return decode_sequences<true>(bytes, byte_range{0, size}, bytes,
                                  byte_range{at, at + (in.end - in.at)});
}

static __global__ void __launch_bounds__(DECODING_THREADS, SMALL_BLOCKS_RESIDENT)
    decode_small_blocks(chunk_list list)
{
    const assignment work = assignment_of(list, blockIdx.x * DECODING_WARPS + hs_warp_id());
    if (work.plan.route != SMALL_BLOCKS)
        return;
    uint4 *buffer = (uint4 *)hs_dynamic_shared() + hs_warp_id() * BUFFER_QUADS;
    const uint8_t *planes = (const uint8_t *)buffer;
    const team warp = {(uint32_t)hs_lane_id(), HS_WARP};
    const uint32_t element_size = work.plan.element_size;
    for (uint32_t block = work.first; block < work.plan.blocks; block += list.each) {
        byte_range out = output_of_block(&work.plan, block);
        uint32_t size = out.end - out.at;
        if (!decode_in_buffer(buffer, size, work.stream, listed_block(work.scratch.index, block))) {
            if (warp.member == 0)
                list.rejected[work.chunk] = 1;
            return;
        }
        /* For the blocks of detectors, constant sizes save an addition for each load. */
        uint8_t *to = work.payload + out.at;
        if (size == HS_SMALL_BLOCK_BYTES && element_size == 2)
            unshuffle_groups<2>(warp, planes, HS_SMALL_BLOCK_BYTES / 16, to);
        else if (size == HS_SMALL_BLOCK_BYTES && element_size == 4)
            unshuffle_groups<4>(warp, planes, HS_SMALL_BLOCK_BYTES / 32, to);
        else
            unshuffle_bits(warp, shuffled{planes, 0, element_size, size / element_size}, to);
    }
}

/* ---- Large blocks, in global memory ---- */

HS_DEVICE bool decode_split(const assignment *work, uint32_t block, uint32_t split)
{
    const block_plan *plan = &work->plan;
    byte_range out = output_of_block(plan, block);
    if (out.end - out.at == plan->block_bytes) {
        uint32_t split_bytes = plan->block_bytes / plan->splits;
        out.at += split * split_bytes;
        out.end = out.at + split_bytes;
    } else if (split > 0) {
        return true;
    }
    byte_range in;
    if (plan->route == COPIED_BLOCKS)
        in = byte_range{BLOSC_HEADER_BYTES + out.at, BLOSC_HEADER_BYTES + out.end};
    else if (work->codec == HS_CODEC_BLOSC_LZ4)
        in = blosc_split(work->stream, plan, block, split);
    else
        in = listed_block(work->scratch.index, block);

    uint8_t *to = plan->shuffle == NOT_SHUFFLED ? work->payload : work->scratch.planes;
    /* All but Bitshuffle store a block as it is if LZ4 does not make it shorter. */
    if (work->codec == HS_CODEC_BITSHUFFLE_LZ4 || in.end - in.at != out.end - out.at)
        return decode_sequences<false>(to, out, work->stream, in);
    move_bytes(to, out.at, work->stream, in.at, in.end - in.at);
    return true;
}

static __global__ void __launch_bounds__(DECODING_THREADS) decode_large_blocks(chunk_list list)
{
    const assignment work = assignment_of(list, blockIdx.x * DECODING_WARPS + hs_warp_id());
    if (work.plan.route != LARGE_BLOCKS && work.plan.route != COPIED_BLOCKS)
        return;
    /* Neighbouring warps take the same split of different blocks, which is about as much work. */
    uint32_t blocks = work.plan.blocks;
    for (uint32_t piece = work.first; piece < blocks * work.plan.splits; piece += list.each) {
        if (!decode_split(&work, piece % blocks, piece / blocks)) {
            if (hs_lane_id() == 0)
                list.rejected[work.chunk] = 1;
            return;
        }
    }
}

HS_DEVICE void transpose_block(team all, const assignment *work, uint32_t block)
{
    byte_range out = output_of_block(&work->plan, block);
    uint32_t size = out.end - out.at;
    uint32_t element_size = work->plan.element_size;
    shuffled from = {work->scratch.planes, out.at, element_size, size / element_size};
    uint8_t *to = work->payload + out.at;
    if (work->plan.shuffle == BITS_SHUFFLED) {
        /* Blosc shuffles no bits of a block that does not consist of whole groups. */
        uint32_t done = from.elements % 8 == 0 ? from.elements * element_size : 0;
        if (done > 0)
            unshuffle_bits(all, from, to);
        to += done;
        size -= done;
        from = shuffled{from.buffer, from.start + done, 1, size};
    }
    unshuffle_bytes(all, from, to, size);
}

static __global__ void __launch_bounds__(BLOCK_THREADS) transpose_large_blocks(chunk_list list)
{
    const assignment work = assignment_of(list, blockIdx.x);
    if (work.plan.route != LARGE_BLOCKS || work.plan.shuffle == NOT_SHUFFLED)
        return;
    uint32_t parts = (work.plan.block_bytes - 1) / TRANSPOSED_PIECE_BYTES + 1;
    for (uint32_t piece = work.first; piece < work.plan.blocks * parts; piece += list.each) {
        team all = {piece % parts * BLOCK_THREADS + hs_thread(), parts * BLOCK_THREADS};
        transpose_block(all, &work, piece / parts);
    }
}

/* ---- Launches ---- */

/* Launches `each` workers for every chunk. A thread block has `workers` of them. */
static cudaError_t launch_workers(void (*kernel)(chunk_list), const hs_chunk_batch *batch,
                                  int64_t each, int workers, int threads, int shared_bytes,
                                  cudaStream_t stream)
{
    chunk_list list = {batch->chunks, (uint32_t)batch->count, (uint32_t)each, batch->rejected};
    return hs_launch_kernel(kernel, hs_ceil_div(batch->count * each, workers), threads,
                            shared_bytes, stream, list);
}

cudaError_t hs_cuda_decompress_lz4(cudaStream_t stream, const hs_chunk_batch *batch)
{
    bool bitshuffle = batch->codecs >> HS_CODEC_BITSHUFFLE_LZ4 & 1;
    bool blosc = batch->codecs >> HS_CODEC_BLOSC_LZ4 & 1;
    cudaError_t status =
        launch_workers(plan_chunks, batch, 1, 1, BLOCK_THREADS, sizeof(walk_space), stream);
    if (status == cudaSuccess && bitshuffle)
        status = launch_workers(decode_small_blocks, batch,
                                hs_workers_for_each(batch, HS_SMALL_BLOCK_BYTES, MOST_SMALL_WARPS),
                                DECODING_WARPS, DECODING_THREADS,
                                DECODING_WARPS * BUFFER_QUADS * sizeof(uint4), stream);
    if (status == cudaSuccess)
        status = launch_workers(decode_large_blocks, batch,
                                hs_workers_for_each(batch, HS_SMALL_BLOCK_BYTES, MOST_LARGE_WARPS),
                                DECODING_WARPS, DECODING_THREADS, 0, stream);
    if (status == cudaSuccess && (bitshuffle || blosc))
        status = launch_workers(
            transpose_large_blocks, batch,
            hs_workers_for_each(batch, TRANSPOSED_PIECE_BYTES, MOST_TRANSPOSING_BLOCKS), 1,
            BLOCK_THREADS, 0, stream);
    return status;
}
