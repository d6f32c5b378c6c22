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
 * All other blocks are decoded in global memory. One that is shuffled goes to the scratch, from
 * where the same warp transposes it. */
#include "cuda/decode/lz4/containers.cuh"
#include "cuda/decode/steps.h"
#include "cuda/decode/unshuffle.cuh"

enum : uint32_t {
    /* A small block is decoded in place, from the end of its buffer to the start. That is safe
     * since no tail of a valid block is more than 2 + 8192 / 255 bytes longer than its output, and
     * aligning the input costs at most 15 more. */
    BUFFER_QUADS = (HS_SMALL_BLOCK_BYTES + 64) / 16,
    /* Hopper's shared memory has buffers for this many, so the registers must suffice too. */
    RESIDENT_THREADS = 24 * HS_WARP,
    MOST_WARPS = 32768,
};

/* The chunks of a batch, which get `each` warps each. */
struct chunk_list {
    const hs_encoded_chunk *chunks;
    uint32_t each;
    uint8_t *rejected;
};

static __global__ void __launch_bounds__(BLOCK_THREADS, 3)
    plan_chunks(const hs_encoded_chunk *chunks, uint8_t *rejected)
{
    const hs_encoded_chunk chunk = load_chunk(&chunks[blockIdx.x]);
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
        rejected[blockIdx.x] = 1;
    }
    *scratch_of(&chunk).plan = plan;
}

/* One warp's part of a chunk: blocks `first`, `first + each` and so on. */
struct assignment {
    uint32_t chunk, first;
    hs_codec codec;
    const uint8_t *stream;
    uint8_t *payload;
    block_scratch scratch;
    block_plan plan;
};

HS_DEVICE assignment assignment_of(chunk_list list)
{
    uint32_t number = blockIdx.x / list.each;
    const hs_encoded_chunk chunk = load_chunk(&list.chunks[number]);
    assignment work = {number,
                       blockIdx.x % list.each,
                       chunk.encoding.codec,
                       (const uint8_t *)chunk.stored,
                       hs_payload_of(&chunk),
                       scratch_of(&chunk),
                       {}};
    if (hs_has_lz4_blocks(work.codec))
        work.plan = *work.scratch.plan;
    return work;
}

HS_DEVICE team this_warp(void)
{
    return team{(uint32_t)hs_lane_id(), HS_WARP};
}

/* ---- Small blocks, in shared memory ---- */

HS_DEVICE bool decode_in_buffer(uint4 *buffer, uint32_t size, const uint8_t *stream, byte_range in)
{
    enum : uint32_t { LOADS = 4 }; /* That each lane has in flight. */
    uint32_t quads = (in.end + 15) / 16 - in.at / 16;
    if (quads > BUFFER_QUADS)
        return false;
    uint32_t first = BUFFER_QUADS - quads;
    hs_sync_warp();
    const uint4 *source = (const uint4 *)stream + in.at / 16;
    HS_NO_UNROLL
    for (uint32_t done = 0; done < quads; done += LOADS * HS_WARP) {
        uint32_t quad = done + hs_lane_id();
        uint4 loaded[LOADS];
        HS_UNROLL
        for (uint32_t k = 0; k < LOADS; k++)
            loaded[k] = __ldg(source + min_u32(quad + k * HS_WARP, quads - 1));
        HS_UNROLL
        for (uint32_t k = 0; k < LOADS; k++)
            if (quad + k * HS_WARP < quads)
                buffer[first + quad + k * HS_WARP] = loaded[k];
    }
    hs_sync_warp();
    uint32_t at = 16 * first + in.at % 16;
    uint8_t *bytes = (uint8_t *)buffer;
    return decode_sequences<true>(bytes, byte_range{0, size}, bytes,
                                  byte_range{at, at + (in.end - in.at)});
}

static __global__ void __launch_bounds__(RESIDENT_THREADS, 1) decode_small_blocks(chunk_list list)
{
    const assignment work = assignment_of(list);
    if (work.plan.route != SMALL_BLOCKS)
        return;
    uint4 *buffer = (uint4 *)hs_dynamic_shared();
    const uint8_t *planes = (const uint8_t *)buffer;
    const team warp = this_warp();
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

HS_DEVICE bool decode_large_block(const assignment *work, uint32_t block)
{
    const block_plan *plan = &work->plan;
    byte_range out = output_of_block(plan, block);
    uint32_t split_bytes = out.end - out.at;
    if (split_bytes == plan->block_bytes)
        split_bytes /= plan->splits;
    uint8_t *to = plan->shuffle == NOT_SHUFFLED ? work->payload : work->scratch.planes;
    byte_range in = {0, 0};
    for (uint32_t at = out.at; at < out.end; at += split_bytes) {
        if (plan->route == COPIED_BLOCKS)
            in = byte_range{BLOSC_HEADER_BYTES + out.at, BLOSC_HEADER_BYTES + out.end};
        else if (work->codec == HS_CODEC_BLOSC_LZ4)
            in = blosc_split(work->stream, plan,
                             at == out.at ? blosc_start(work->stream, block) : in.end);
        else
            in = listed_block(work->scratch.index, block);
        /* All but Bitshuffle store a block as it is if LZ4 does not make it shorter. */
        if (work->codec != HS_CODEC_BITSHUFFLE_LZ4 && in.end - in.at == split_bytes)
            move_bytes(to, at, work->stream, in.at, split_bytes);
        else if (!decode_sequences<false>(to, byte_range{at, at + split_bytes}, work->stream, in))
            return false;
    }
    return true;
}

HS_DEVICE void transpose_large_block(const assignment *work, uint32_t block)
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
            unshuffle_bits(this_warp(), from, to);
        to += done;
        size -= done;
        from = shuffled{from.buffer, from.start + done, 1, size};
    }
    unshuffle_bytes(this_warp(), from, to, size);
}

static __global__ void __launch_bounds__(RESIDENT_THREADS, 1) decode_large_blocks(chunk_list list)
{
    const assignment work = assignment_of(list);
    if (work.plan.route != LARGE_BLOCKS && work.plan.route != COPIED_BLOCKS)
        return;
    for (uint32_t block = work.first; block < work.plan.blocks; block += list.each) {
        if (!decode_large_block(&work, block)) {
            if (hs_lane_id() == 0)
                list.rejected[work.chunk] = 1;
            return;
        }
        if (work.plan.shuffle != NOT_SHUFFLED)
            transpose_large_block(&work, block);
    }
}

/* ---- Launches ---- */

cudaError_t hs_cuda_plan_lz4(cudaStream_t stream, const hs_chunk_batch *batch, int64_t)
{
    return hs_launch_kernel(plan_chunks, batch->count, BLOCK_THREADS, sizeof(walk_space), stream,
                            batch->chunks, batch->rejected);
}

/* Each warp is a thread block of its own. Its place is then free as soon as it ends, and the
 * compiler can tell that its lanes all take the same branches. */
static cudaError_t launch_warps(void (*kernel)(chunk_list), int shared_bytes, cudaStream_t stream,
                                const hs_chunk_batch *batch, int64_t largest)
{
    int64_t each = hs_workers_for_each(batch, largest, HS_SMALL_BLOCK_BYTES, MOST_WARPS);
    chunk_list list = {batch->chunks, (uint32_t)each, batch->rejected};
    return hs_launch_kernel(kernel, batch->count * each, HS_WARP, shared_bytes, stream, list);
}

cudaError_t hs_cuda_decode_small_blocks(cudaStream_t stream, const hs_chunk_batch *batch,
                                        int64_t largest)
{
    return launch_warps(decode_small_blocks, BUFFER_QUADS * sizeof(uint4), stream, batch, largest);
}

cudaError_t hs_cuda_decode_large_blocks(cudaStream_t stream, const hs_chunk_batch *batch,
                                        int64_t largest)
{
    return launch_warps(decode_large_blocks, 0, stream, batch, largest);
}
