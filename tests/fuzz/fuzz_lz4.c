/* The GPU's decoders of LZ4, run on the host, against the CPU's libraries. An input is a byte that
 * picks the codec and the checksum, one that picks the element size and the shuffle, and the stored
 * chunk. With the number of deflate, the rest is one LZ4 block, which is tried in two containers.
 *
 * fuzz_inflate.c says which sanitizer suits it. */
#include "../unit/decoder_trial.h"
#include "../unit/lz4_writer.h"
#include "fuzz.h"

enum { PREFIX_BYTES = 2, MOST_DECODED = 1 << 15, BLOCK_START = 16 };

static size_t read_length(size_t length, const uint8_t *block, size_t size, size_t *at)
{
    for (bool more = length == 15; more && *at < size; (*at)++) {
        length += block[*at];
        more = block[*at] == 255;
    }
    return length;
}

/* What a block's lengths add up to, whatever rules it breaks. Chance would seldom find this. */
static size_t claimed_size(const uint8_t *block, size_t size)
{
    size_t total = 0;
    for (size_t at = 0; at < size;) {
        uint8_t token = block[at++];
        size_t literals = read_length(token >> 4, block, size, &at);
        total += literals;
        at += literals + 2;
        if (at <= size)
            total += 4 + read_length(token & 15, block, size, &at);
    }
    return total;
}

/* The block is decoded in global memory, and if it has whole groups also in shared memory. */
static void try_block(decoder *gpu, const uint8_t *block, size_t size)
{
    size_t decoded_bytes = claimed_size(block, size) % MOST_DECODED;
    uint8_t *stored = new_bytes(BLOCK_START + size, 0);
    memcpy(put_big_endian(put_list_header(stored, decoded_bytes, decoded_bytes), size), block,
           size);
    hs_encoded_chunk chunk = {
        .stored = stored,
        .stored_bytes = BLOCK_START + (int64_t)size,
        .decoded_bytes = (int64_t)decoded_bytes,
        .encoding = {HS_CODEC_LZ4, .element_size = 1, .block_bytes = (int32_t)decoded_bytes}};
    add_trial(gpu, chunk);
    chunk.encoding.codec = HS_CODEC_BITSHUFFLE_LZ4;
    if (decoded_bytes % 8 == 0)
        add_trial(gpu, chunk);
    free(stored);
}

/* The chunk is expected to have the size that its header gives, if that is small. */
static void try_chunk(decoder *gpu, hs_encoding encoding, const uint8_t *stored, size_t size)
{
    hs_filter filter = filter_of(&encoding);
    int64_t payload_bytes = hs_decoded_length(&filter, stored, (int64_t)size) % MOST_DECODED;
    int64_t checksum_bytes = encoding.checksum == HS_CHECKSUM_OF_DATA ? 4 : 0;
    add_trial(gpu, (hs_encoded_chunk){.stored = stored,
                                      .stored_bytes = (int64_t)size,
                                      .decoded_bytes = hs_max(payload_bytes - checksum_bytes, 0),
                                      .encoding = encoding});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static decoder gpu;
    CHECK(gpu.executor || open_decoder(&gpu));
    if (size < PREFIX_BYTES)
        return 0;
    const int32_t block_sizes[] = {0, 8, MOST_DECODED, 0};
    hs_encoding encoding = {.codec = (hs_codec)(data[0] % 4),
                            .checksum = (hs_checksum)(data[0] / 4 % 4 % 3),
                            .block_bytes = block_sizes[data[0] / 16 % 4],
                            .element_size = 1 + data[1] % 16,
                            .shuffle = data[1] / 16};
    if (encoding.codec == HS_CODEC_DEFLATE)
        try_block(&gpu, data + PREFIX_BYTES, size - PREFIX_BYTES);
    else
        try_chunk(&gpu, encoding, data + PREFIX_BYTES, size - PREFIX_BYTES);
    run_trials(&gpu);
    return 0;
}
