/* Reads the three containers of LZ4 blocks, and describes each chunk by the same plan.
 *
 * HDF5's LZ4 filter and Bitshuffle share a header: the decoded size in 8 bytes and that of a block
 * in 4, both big-endian. Each block follows its length, in 4 more. So the blocks form a linked
 * list, which must be walked before they can be decoded in parallel. Bitshuffle's blocks hold
 * whole groups of 8 elements, and what is left over follows them as it is.
 *
 * Blosc's header has 16 bytes, and is followed by the position of each block. A block may be split
 * into an LZ4 block for each byte of an element, each after its length. All is little-endian. */
#ifndef HS_CUDA_DECODE_LZ4_CONTAINERS_CUH
#define HS_CUDA_DECODE_LZ4_CONTAINERS_CUH

#include "cuda/decode/block.cuh"
#include "cuda/decode/layout.h"
#include "cuda/decode/lz4/sequences.cuh"

enum : uint32_t {
    LENGTH_BYTES = 4,
    LIST_HEADER_BYTES = 12,
    BLOSC_HEADER_BYTES = 16,
    STAGED_QUADS = 8 * BLOCK_THREADS,
    /* A Blosc stream that is not compressed is copied in blocks of this size. */
    COPIED_BLOCK_BYTES = 16 << 10,
};

enum block_route : uint32_t { NO_BLOCKS, SMALL_BLOCKS, LARGE_BLOCKS, COPIED_BLOCKS };
enum transposition : uint32_t { NOT_SHUFFLED, BYTES_SHUFFLED, BITS_SHUFFLED };

struct alignas(16) block_plan {
    block_route route; /* A rejected chunk has NO_BLOCKS. */
    transposition shuffle;
    uint32_t element_size;
    uint32_t blocks, block_bytes;
    uint32_t bytes;  /* Of all blocks, of which the last may be shorter. */
    uint32_t splits; /* Of a block of full size. */
    uint32_t stream_bytes;
};
static_assert(sizeof(block_plan) == HS_BLOCK_PLAN_BYTES, "");

/* The parts of a chunk's scratch. */
struct block_scratch {
    block_plan *plan;
    uint32_t *index;
    uint8_t *planes;
};

HS_DEVICE block_scratch scratch_of(const hs_encoded_chunk *chunk)
{
    hs_scratch_layout at = hs_lay_out_scratch(&chunk->encoding, chunk->decoded_bytes);
    uint8_t *scratch = (uint8_t *)chunk->scratch;
    return block_scratch{(block_plan *)(scratch + at.plan), (uint32_t *)(scratch + at.index),
                         scratch + at.planes};
}

HS_DEVICE byte_range output_of_block(const block_plan *plan, uint32_t block)
{
    uint32_t at = block * plan->block_bytes;
    return byte_range{at, at + min_u32(plan->block_bytes, plan->bytes - at)};
}

HS_DEVICE void divide_into_blocks(block_plan *plan, uint32_t bytes, uint32_t block_bytes)
{
    plan->bytes = bytes;
    plan->block_bytes = min_u32(block_bytes, bytes);
    plan->blocks = bytes == 0 ? 0 : (bytes - 1) / block_bytes + 1;
}

/* ---- HDF5's LZ4 filter and Bitshuffle ---- */

struct list_walk {
    uint32_t blocks, position; /* The blocks so far, and the start of the next one's length. */
    bool failed;
};

struct walk_space {
    uint4 stage[STAGED_QUADS];
    list_walk walk;
};

/* Follows the list as far as it is staged. The stage holds the stream from byte `first` on. */
HS_DEVICE list_walk walk_stage(list_walk walk, const block_plan *plan, const uint4 *stage,
                               uint32_t first, uint32_t *index)
{
    uint32_t last = min_u32(first + 16 * STAGED_QUADS, plan->stream_bytes) - LENGTH_BYTES;
    walk.failed = walk.position > last;
    while (walk.blocks < plan->blocks && walk.position <= last) {
        uint32_t length = big_endian_word_at((const uint8_t *)stage, walk.position - first);
        /* A position past the stream is kept from wrapping round. */
        walk.position += LENGTH_BYTES + min_u32(length, plan->stream_bytes - walk.position);
        index[++walk.blocks] = walk.position;
    }
    walk.failed |= walk.position > plan->stream_bytes;
    return walk;
}

/* A thread's part of a stage, on its way there. */
struct staged_part {
    uint32_t first_quad; /* Of the whole stage. */
    uint4 quads[STAGED_QUADS / BLOCK_THREADS];
};

HS_DEVICE staged_part load_part(const uint8_t *stream, uint32_t stream_bytes, uint32_t first_quad)
{
    staged_part part;
    part.first_quad = first_quad;
    HS_UNROLL
    for (uint32_t k = 0; k < STAGED_QUADS / BLOCK_THREADS; k++) {
        uint32_t quad = first_quad + k * BLOCK_THREADS + hs_thread();
        part.quads[k] = __ldg((const uint4 *)stream + min_u32(quad, (stream_bytes - 1) / 16));
    }
    return part;
}

/* Writes where each block's length begins, and where the last block ends. All threads call it.
 *
 * Each step of the walk must wait for the one before, and in global memory that takes ten times as
 * long as in shared memory. So all threads copy a stretch of the stream, and one walks the copy
 * while the next stretch is loaded. Stretches overlap by a quad, so that no length is cut. */
HS_DEVICE list_walk index_list(const uint8_t *stream, const block_plan *plan, uint32_t *index)
{
    walk_space *space = (walk_space *)hs_dynamic_shared();
    list_walk walk = {0, LIST_HEADER_BYTES, false};
    if (hs_thread() == 0)
        index[0] = walk.position;
    staged_part next = load_part(stream, plan->stream_bytes, 0);
    while (walk.blocks < plan->blocks && !walk.failed) {
        if (walk.position / 16 - next.first_quad >= STAGED_QUADS - 1)
            next = load_part(stream, plan->stream_bytes, walk.position / 16);
        uint32_t first_quad = next.first_quad;
        HS_UNROLL
        for (uint32_t k = 0; k < STAGED_QUADS / BLOCK_THREADS; k++)
            space->stage[k * BLOCK_THREADS + hs_thread()] = next.quads[k];
        next = load_part(stream, plan->stream_bytes, first_quad + STAGED_QUADS - 1);
        hs_sync_block();
        if (hs_thread() == 0)
            space->walk = walk_stage(walk, plan, space->stage, 16 * first_quad, index);
        hs_sync_block();
        walk = space->walk;
    }
    return walk;
}

HS_DEVICE bool plan_bitshuffle(block_plan *plan, int32_t element_size, uint32_t size,
                               uint32_t block_bytes)
{
    if (element_size < 1 || element_size > HS_WIDEST_BITSHUFFLED_ELEMENT)
        return false;
    uint32_t group_bytes = 8 * element_size;
    if (block_bytes == 0)
        block_bytes = (uint32_t)hs_default_bitshuffle_block(element_size);
    divide_into_blocks(plan, size - size % group_bytes, block_bytes);
    plan->route = plan->block_bytes <= HS_SMALL_BLOCK_BYTES ? SMALL_BLOCKS : LARGE_BLOCKS;
    plan->shuffle = BITS_SHUFFLED;
    plan->element_size = element_size;
    return block_bytes % group_bytes == 0;
}

/* Plans and indexes a chunk whose payload has `size` bytes, and copies Bitshuffle's leftovers. All
 * threads call it. */
HS_DEVICE bool plan_list(block_plan *plan, const hs_encoded_chunk *chunk, uint32_t size)
{
    const uint8_t *stream = (const uint8_t *)chunk->stored;
    if (plan->stream_bytes < LIST_HEADER_BYTES || word_at(stream, 0) != 0 ||
        big_endian_word_at(stream, 4) != size)
        return false;
    uint32_t block_bytes = big_endian_word_at(stream, 8);
    block_scratch scratch = scratch_of(chunk);
    if (chunk->encoding.codec == HS_CODEC_BITSHUFFLE_LZ4) {
        if (!plan_bitshuffle(plan, chunk->encoding.element_size, size, block_bytes) ||
            (plan->route == LARGE_BLOCKS && !hs_needs_planes(&chunk->encoding, size)))
            return false;
    } else if (block_bytes > 0) {
        divide_into_blocks(plan, size, block_bytes);
    } else {
        return false;
    }
    if (plan->blocks >= hs_index_words(&chunk->encoding, size))
        return false;

    list_walk walk = index_list(stream, plan, scratch.index);
    uint32_t left_over = size - plan->bytes;
    if (walk.failed || left_over > plan->stream_bytes - walk.position)
        return false;
    for (uint32_t k = hs_thread(); k < left_over; k += BLOCK_THREADS)
        hs_payload_of(chunk)[plan->bytes + k] = stream[walk.position + k];
    return true;
}

HS_DEVICE byte_range listed_block(const uint32_t *index, uint32_t block)
{
    return byte_range{index[block] + LENGTH_BYTES, index[block + 1]};
}

/* ---- Blosc ---- */

/* Accepts only the headers that c-blosc 1.21 does. */
HS_DEVICE bool plan_blosc(block_plan *plan, const uint8_t *stream, uint32_t size)
{
    enum : uint32_t { VERSION = 2, LZ4_VERSION = 1, LZ4_FORMAT = 1, FORMAT_SHIFT = 5 };
    enum : uint32_t { SHUFFLE = 1, COPIED = 2, BITSHUFFLE = 4, RESERVED = 8, NOT_SPLIT = 16 };
    enum : uint32_t { MOST_SPLITS = 16, SHORTEST_SPLIT = 128 };
    enum : uint32_t { LARGEST = INT32_MAX - 16, LARGEST_BLOCK = (INT32_MAX - 4 * 255) / 3 };
    if (plan->stream_bytes < BLOSC_HEADER_BYTES)
        return false;
    uint32_t flags = stream[2];
    uint32_t element_size = stream[3];
    uint32_t block_bytes = word_at(stream, 8);
    uint32_t stream_bytes = word_at(stream, 12);
    if (stream[0] != VERSION || flags & RESERVED || element_size == 0 ||
        word_at(stream, 4) != size || size > LARGEST || block_bytes == 0 ||
        block_bytes > min_u32(size, LARGEST_BLOCK) || stream_bytes < BLOSC_HEADER_BYTES ||
        stream_bytes > plan->stream_bytes)
        return false;
    plan->stream_bytes = stream_bytes;
    if (flags & COPIED) {
        plan->route = COPIED_BLOCKS;
        divide_into_blocks(plan, size, COPIED_BLOCK_BYTES);
        return stream_bytes - BLOSC_HEADER_BYTES == size;
    }

    divide_into_blocks(plan, size, block_bytes);
    plan->element_size = element_size;
    if (flags & SHUFFLE && element_size > 1)
        plan->shuffle = BYTES_SHUFFLED;
    else if (flags & BITSHUFFLE)
        plan->shuffle = BITS_SHUFFLED;
    if (!(flags & NOT_SPLIT) && element_size <= MOST_SPLITS &&
        block_bytes / element_size >= SHORTEST_SPLIT)
        plan->splits = element_size;
    return flags >> FORMAT_SHIFT == LZ4_FORMAT && stream[1] == LZ4_VERSION &&
           plan->blocks <= (stream_bytes - BLOSC_HEADER_BYTES) / 4 &&
           block_bytes % plan->splits == 0;
}

HS_DEVICE uint32_t blosc_start(const uint8_t *stream, uint32_t block)
{
    return word_at(stream, BLOSC_HEADER_BYTES + 4 * block);
}

/* The LZ4 block whose length is at `at`, or an empty range if it is not within the stream. */
HS_DEVICE byte_range blosc_split(const uint8_t *stream, const block_plan *plan, uint32_t at)
{
    uint32_t last = plan->stream_bytes - LENGTH_BYTES;
    if (at > last || word_at(stream, at) > last - at)
        return byte_range{0, 0};
    return byte_range{at + LENGTH_BYTES, at + LENGTH_BYTES + word_at(stream, at)};
}

#endif
