/* Decodes arbitrary bytes with arbitrary pipelines of the built-in filters. A failure must leave a
 * message.
 *
 * An input starts with the decoded length (2 bytes), then one byte each for the element size,
 * Bitshuffle's block length and compressor, and three filters. The stored chunk follows. */
#include <stdlib.h>

#include "fuzz.h"
#include "input/codec/blocks.h"
#include "input/codec/bytes.h"
#include "input/codec/codecs.h"

enum { FILTERS = 3, HEADER = 5 + FILTERS };

/* Decodes each block into a buffer of its own, as a reader of strips does, even after a damaged
 * one.
 */
static void decode_blocks_apart(hs_decoder *decoder, const hs_filter *filter,
                                const hs_codec_buffers *coded)
{
    hs_blocks blocks;
    if (!hs_usual_block_bytes(filter) || !hs_open_blocks(filter, coded, &blocks))
        return;
    for (int64_t number = 0, at = blocks.first; number < blocks.count; number++) {
        int64_t next = hs_skip_block(&blocks, number, at);
        if (next == HS_NONE)
            return;
        uint8_t *block = hs_allocate(hs_block_length(&blocks, number), 1);
        (void)hs_decode_block(decoder, &blocks, number, at, block);
        free(block);
        at = next;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t ids[] = {0,      HS_DEFLATE, HS_SHUFFLE,    HS_FLETCHER32, HS_LZF,
                                   HS_LZ4, HS_BLOSC,   HS_BITSHUFFLE, HS_ZSTD};
    if (size < HEADER)
        return 0;
    hs_filter filters[FILTERS];
    int32_t count = 0;
    for (int k = 0; k < FILTERS; k++) {
        filters[count] = (hs_filter){ids[data[5 + k] % HS_COUNT_OF(ids)],
                                     {data[2], 0, data[2], data[3], data[4]}};
        count += hs_filter_is_built_in(&filters[count]);
    }
    hs_codec_buffers coded = {.from = data + HEADER, .bytes = (int64_t)size - HEADER};
    coded.capacity = (int64_t)hs_little_endian(data, 2);
    coded.to = hs_allocate(coded.capacity, 1);
    hs_decoder decoder = {0};
    hs_last_error()->message[0] = '\0';
    if (!hs_decode_chunk(&decoder, filters, count, 0, &coded, coded.capacity / 2) &&
        !hs_last_error()->message[0])
        abort();
    if (count > 0 && hs_decoded_length(filters, coded.from, coded.bytes) < 0)
        abort();
    if (count > 0)
        decode_blocks_apart(&decoder, filters, &coded);
    hs_decoder_free(&decoder);
    free(coded.to);
    return 0;
}
