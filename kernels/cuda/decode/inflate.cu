/* Decodes deflated chunks, with one thread block for each chunk.
 *
 * This file follows the structure of the stream: the zlib wrapper, and the deflate
 * blocks. For each compressed block, inflate/header.cuh builds the Huffman tables,
 * inflate/tokens.cuh decodes the tokens in parallel, and inflate/window.cuh resolves the matches
 * and writes the output. docs/decoding.md gives an overview.
 *
 * Every function that returns whether the stream is valid returns the same to all threads, so that
 * they all reach the same barriers. */
#include "cuda/decode/filters.cuh"
#include "cuda/decode/inflate/tokens.cuh"
#include "cuda/decode/steps.h"

enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };
enum { ADLER_BYTES = 4 };

struct workspace {
    window_space window;
    decoder_space decoder;
};

/* A header fills only the start of the staging buffer, so the rest serves as scratch for parsing
 * it. */
HS_DEVICE header_space *header_space_in(decoder_space *space)
{
    enum { HEADER_QUADS = (LONGEST_HEADER_BITS + STAGE_MARGIN_BITS) / 128 + 1 };
    static_assert(HEADER_QUADS * sizeof(uint4) + sizeof(header_space) <= sizeof space->stage, "");
    return (header_space *)(space->stage + HEADER_QUADS);
}

/* Copies into the window whatever part of `size` bytes falls in it; the bytes belong at `origin` in
 * the output. Threads outside the range load the byte just after it, which always exists because a
 * checksum follows, so that no load depends on a branch. */
HS_DEVICE void put_bytes(output *out, const uint8_t *bytes, uint32_t origin, uint32_t size)
{
    enum { LOADS = 16 };
    static_assert(WINDOW % (LOADS * BLOCK_THREADS) == 0, "the block covers the window evenly");
    HS_NO_UNROLL
    for (uint32_t cell = hs_thread(); cell < WINDOW; cell += LOADS * BLOCK_THREADS) {
        uint32_t offset = out->start + cell - origin;
        uint32_t loaded[LOADS];
        HS_UNROLL
        for (uint32_t k = 0; k < LOADS; k++)
            loaded[k] = __ldg(bytes + min_u32(offset + k * BLOCK_THREADS, size));
        HS_UNROLL
        for (uint32_t k = 0; k < LOADS; k++)
            if (offset + k * BLOCK_THREADS < size)
                put_literal(out, cell + k * BLOCK_THREADS, loaded[k]);
    }
}

HS_DEVICE bool copy_stored_block(bit_stream *stream, output *out)
{
    int64_t first = (stream->position + 7) / 8 + 4;
    if (8 * first > stream->bits)
        return false;
    const uint8_t *bytes = (const uint8_t *)stream->quads + first;
    uint32_t size = bytes[-4] | bytes[-3] << 8;
    uint32_t complement = bytes[-2] | bytes[-1] << 8;
    stream->position = 8 * (first + size);
    if (size + complement != 0xffff || stream->position > stream->bits ||
        size > out->size - out->produced)
        return false;

    uint32_t origin = out->produced;
    out->produced += size;
    do
        put_bytes(out, bytes, origin, size);
    while (flush_if_full(out));
    return true;
}

/* Decodes the blocks of a deflate stream (RFC 1951). */
HS_DEVICE bool decode_blocks(decoder_space *space, bit_stream *stream, output *out)
{
    header_space *header = header_space_in(space);
    size_estimate expected = {LARGEST_ESTIMATE, LARGEST_ESTIMATE};
    for (bool last = false; !last;) {
        uint32_t first = stage_bits(stream, LONGEST_HEADER_BITS, space->stage);
        uint32_t position = first;
        last = take_bits(space->stage, &position, 1);
        uint32_t type = take_bits(space->stage, &position, 2);
        symbol_counts counts = {0, 0};
        if (type == FIXED_BLOCK)
            counts = set_fixed_lengths(header);
        if (type > DYNAMIC_BLOCK ||
            (type == DYNAMIC_BLOCK &&
             !read_dynamic_lengths(space->stage, &position, header, &counts)))
            return false;
        stream->position += position - first;
        bool valid = type == STORED_BLOCK ? copy_stored_block(stream, out)
                                          : build_tables(header, counts, &space->tables) &&
                                                decode_tokens(space, stream, &expected, out);
        if (!valid)
            return false;
    }
    return true;
}

/* Checks that the method is deflate, that the window size is valid, that there is no preset
 * dictionary, and that the header's check bits hold. */
HS_DEVICE bool is_zlib_header(const uint8_t *bytes)
{
    return (bytes[0] & 0x8f) == 8 && (bytes[1] & 0x20) == 0 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

/* Decodes a zlib stream (RFC 1950) to exactly `size` bytes. Like zlib, ignores what follows it. */
HS_DEVICE bool decode_stream(const uint8_t *stored, int64_t stored_bytes, uint8_t *bytes,
                             uint32_t size)
{
    if (stored_bytes < 2 + ADLER_BYTES || !is_zlib_header(stored))
        return false;
    workspace *space = (workspace *)hs_dynamic_shared();
    bit_stream stream = {(const uint4 *)stored, 8 * (stored_bytes - ADLER_BYTES), 16};
    output out = open_output(&space->window, bytes, size);
    if (!decode_blocks(&space->decoder, &stream, &out) || out.produced != size)
        return false;
    return close_output(&out) == big_endian_word_at(stored, (uint32_t)((stream.position + 7) / 8));
}

/* The same block undoes the filters. A second kernel would wait for the slowest chunk, and
 * meanwhile hold up every stream that shares its hardware queue. */
HS_DEVICE bool decode_chunk(const hs_encoded_chunk *chunk)
{
    uint32_t size = (uint32_t)hs_payload_bytes(&chunk->encoding, chunk->decoded_bytes);
    if (!decode_stream((const uint8_t *)chunk->stored, hs_stream_bytes(chunk), hs_payload_of(chunk),
                       size))
        return false;
    const team block = {(uint32_t)hs_thread(), BLOCK_THREADS};
    unshuffle_payload(block, chunk);
    if (chunk->encoding.checksum == HS_CHECKSUM_NONE)
        return true;
    hs_sync_block();
    return checksum_holds(chunk, sum_chunk(block, chunk));
}

static __global__ void __launch_bounds__(BLOCK_THREADS, 4)
    inflate_chunks(const hs_encoded_chunk *chunks, uint8_t *rejected)
{
    const hs_encoded_chunk *chunk = &chunks[blockIdx.x];
    if (chunk->encoding.codec == HS_CODEC_DEFLATE && !decode_chunk(chunk) && hs_thread() == 0)
        rejected[blockIdx.x] = 1;
}

cudaError_t hs_cuda_inflate(cudaStream_t stream, const hs_chunk_batch *batch, int64_t)
{
    return hs_launch_kernel(inflate_chunks, batch->count, BLOCK_THREADS, sizeof(workspace), stream,
                            batch->chunks, batch->rejected);
}
