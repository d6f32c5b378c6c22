/* LZ4 and compressed Bitshuffle chunks start with the decoded length (8 bytes) and the block length
 * (4), and each block with its stored length (4), all big-endian. So a block is found only by
 * skipping those before it. Blosc lists its blocks, and its library finds them. */
#include "input/codec/blocks.h"

#include <limits.h>

#ifdef HS_HAVE_LZ4
#include <lz4.h>
#endif
#ifdef HS_HAVE_BLOSC
#include <blosc.h>
#endif

#include "input/codec/bytes.h"

enum { HEADER_BYTES = HS_BLOCKS_HEADER_BYTES, PREFIX_BYTES = 4, BLOSC_HEADER_BYTES = 16 };
/* The positions of Bitshuffle's parameters among the filter's values, and the codes for its
 * compressor. */
enum { ELEMENT_SIZE = 2, BLOCK_ELEMENTS = 3, COMPRESSOR = 4 };
enum { WITH_NOTHING = 0, WITH_LZ4 = 2, WITH_ZSTD = 3 };
/* The same for Blosc. */
enum { BLOSC_COMPRESSOR = 6, BLOSC_WITH_LZ4 = 1, BLOSC_WITH_LZ4HC = 2 };
/* liblz4 copies a match that ends near the end of its output with a careful loop, which is several
 * times slower. Nearly every Bitshuffle block ends in a long one, the zeros of its high bit planes,
 * so it is given this much more space than it needs. */
enum { SLACK_BYTES = 128 };
/* Blosc's filter does not record the size of its blocks. The library picks it by the element size,
 * level and compressor, mostly within a factor of two of this. */
#define BLOSC_BLOCK_BYTES (256 * HS_KIB)

static int64_t big_endian(const uint8_t *bytes, int count)
{
    uint64_t number = 0;
    for (int k = 0; k < count; k++)
        number = number << 8 | bytes[k];
    return number > INT64_MAX ? HS_NONE : (int64_t)number;
}

bool hs_can_undo_bitshuffle(const hs_filter *filter)
{
    bool known = filter->values[COMPRESSOR] == WITH_NOTHING;
#ifdef HS_HAVE_LZ4
    known |= filter->values[COMPRESSOR] == WITH_LZ4;
#endif
#ifdef HS_HAVE_ZSTD
    known |= filter->values[COMPRESSOR] == WITH_ZSTD;
#endif
    return known && filter->values[ELEMENT_SIZE] > 0;
}

static bool has_prefixes(const hs_filter *filter)
{
    return filter->id == HS_LZ4 ||
           (filter->id == HS_BITSHUFFLE && filter->values[COMPRESSOR] != WITH_NOTHING);
}

/* A block length of 0 stands for Bitshuffle's default, which is about 8 KiB. */
static int64_t bitshuffle_block_bytes(int64_t elements, int64_t size)
{
    int64_t most = INT64_MAX / 8 / size * 8;
    return size * (elements ? hs_min(elements, most) : hs_max(8192 / size / 8 * 8, 128));
}

int64_t hs_usual_block_bytes(const hs_filter *filter)
{
    if (filter->id == HS_BITSHUFFLE && hs_can_undo_bitshuffle(filter))
        return bitshuffle_block_bytes(filter->values[BLOCK_ELEMENTS], filter->values[ELEMENT_SIZE]);
    if (filter->id == HS_LZ4)
        return filter->values[0] ? filter->values[0] : HS_GIB;
    return filter->id == HS_BLOSC ? BLOSC_BLOCK_BYTES : 0;
}

void hs_describe_lz4_blocks(const hs_filter *filter, hs_encoding *encoding)
{
    const uint32_t *values = filter->values;
    if (filter->id == HS_LZ4) {
        encoding->codec = HS_CODEC_LZ4;
    } else if (filter->id == HS_BLOSC && (values[BLOSC_COMPRESSOR] == BLOSC_WITH_LZ4 ||
                                          values[BLOSC_COMPRESSOR] == BLOSC_WITH_LZ4HC)) {
        encoding->codec = HS_CODEC_BLOSC_LZ4;
    } else if (filter->id == HS_BITSHUFFLE && values[COMPRESSOR] == WITH_LZ4 &&
               values[ELEMENT_SIZE] <= UINT16_MAX) {
        encoding->codec = HS_CODEC_BITSHUFFLE_LZ4;
        encoding->element_size = (int32_t)values[ELEMENT_SIZE];
    }
    encoding->block_bytes = (int32_t)hs_min(hs_usual_block_bytes(filter), INT32_MAX);
}

void hs_take_stated_block_bytes(const uint8_t *header, hs_encoding *encoding)
{
    int64_t stated = encoding->codec == HS_CODEC_BLOSC_LZ4
                         ? (int64_t)hs_little_endian(header + 8, 4)
                         : big_endian(header + 8, 4);
    encoding->block_bytes = (int32_t)hs_min(stated, INT32_MAX);
}

int64_t hs_declared_length(const hs_filter *filter, const uint8_t *stored, int64_t bytes)
{
    if (has_prefixes(filter) && bytes >= HEADER_BYTES)
        return big_endian(stored, 8);
    if (filter->id == HS_BLOSC && bytes >= BLOSC_HEADER_BYTES)
        return (int64_t)hs_little_endian(stored + 4, 4);
    return HS_NONE;
}

#ifdef HS_HAVE_BLOSC
static int64_t blosc_element_size(const hs_blocks *blocks)
{
    return blocks->stored[3];
}

static bool open_blosc(hs_blocks *blocks)
{
    if (blocks->stored_bytes < BLOSC_HEADER_BYTES)
        return false;
    /* Some writers leave unused bytes after the stream. */
    int64_t stream = (int64_t)hs_little_endian(blocks->stored + 12, 4);
    size_t length = 0;
    if (stream > blocks->stored_bytes ||
        blosc_cbuffer_validate(blocks->stored, (size_t)stream, &length) < 0 || length == 0)
        return false;
    /* The library returns a part of a chunk only in whole elements. */
    int64_t size = blosc_element_size(blocks);
    int64_t block_bytes = (int64_t)hs_little_endian(blocks->stored + 8, 4);
    bool divisible = size > 0 && block_bytes % size == 0 && blocks->length % size == 0;
    blocks->block_bytes = divisible ? block_bytes : blocks->length;
    return true;
}

static bool decode_blosc(const hs_blocks *blocks, int64_t start, int64_t length, uint8_t *to)
{
    if (length == blocks->length)
        return blosc_decompress_ctx(blocks->stored, to, (size_t)length, 1) == length;
    int64_t size = blosc_element_size(blocks);
    return blosc_getitem(blocks->stored, (int)(start / size), (int)(length / size), to) == length;
}
#endif

bool hs_open_blocks(const hs_filter *filter, const hs_codec_buffers *coded, hs_blocks *blocks)
{
    *blocks = (hs_blocks){.filter = *filter,
                          .stored = coded->from,
                          .stored_bytes = coded->bytes,
                          .length = coded->bytes,
                          .block_bytes = 8 * HS_KIB};
    if (has_prefixes(filter) || filter->id == HS_BLOSC)
        blocks->length = hs_declared_length(filter, coded->from, coded->bytes);
    if (blocks->length < 0 || blocks->length > coded->capacity)
        return false;
    if (has_prefixes(filter)) {
        blocks->first = HEADER_BYTES;
        blocks->block_bytes = big_endian(coded->from + 8, 4);
    }
    if (filter->id == HS_BITSHUFFLE) {
        int64_t size = filter->values[ELEMENT_SIZE];
        int64_t elements =
            has_prefixes(filter) ? blocks->block_bytes / size : filter->values[BLOCK_ELEMENTS];
        if (elements % 8)
            return false;
        blocks->block_bytes = bitshuffle_block_bytes(elements, size);
    }
#ifdef HS_HAVE_BLOSC
    if (filter->id == HS_BLOSC && !open_blosc(blocks))
        return false;
#endif
    if (blocks->block_bytes == 0)
        return false;
    blocks->block_bytes = hs_min(blocks->block_bytes, hs_max(blocks->length, 1));
    blocks->count = hs_ceil_div(blocks->length, blocks->block_bytes);
    /* Each block but the last takes some stored bytes, which bounds what an index of them needs. */
    return blocks->count <= coded->bytes;
}

/* Up to seven elements at the end of a Bitshuffle chunk do not fill a byte of a bit plane, and are
 * stored as they are, after the last block. Returns the decoded length without them. */
static int64_t encoded_length(const hs_blocks *blocks, int64_t length)
{
    bool is_ragged = blocks->filter.id == HS_BITSHUFFLE;
    return is_ragged ? length - length % (8 * (int64_t)blocks->filter.values[ELEMENT_SIZE])
                     : length;
}

int64_t hs_skip_block(const hs_blocks *blocks, int64_t number, int64_t at)
{
    if (blocks->filter.id == HS_BLOSC)
        return at;
    int64_t length = hs_block_length(blocks, number);
    int64_t encoded = number < blocks->count - 1 ? length : encoded_length(blocks, length);
    int64_t end = at + length;
    if (has_prefixes(&blocks->filter) && encoded > 0) {
        if (at + PREFIX_BYTES > blocks->stored_bytes)
            return HS_NONE;
        end += PREFIX_BYTES + big_endian(blocks->stored + at, PREFIX_BYTES) - encoded;
    }
    return end <= blocks->stored_bytes ? end : HS_NONE;
}

/* Whether the block decompresses to exactly `length` bytes. */
static bool decompress(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *block,
                       int64_t length)
{
    (void)decoder;
    /* The LZ4 filter stores a block as it is if LZ4 does not make it shorter. */
    if (filter->id == HS_LZ4 && block->bytes == length)
        return memcpy(block->to, block->from, (size_t)block->bytes);
#ifdef HS_HAVE_ZSTD
    if (filter->id == HS_BITSHUFFLE && filter->values[COMPRESSOR] == WITH_ZSTD)
        return hs_undo_zstd(decoder, filter, block) == length;
#endif
#ifdef HS_HAVE_LZ4
    if (block->bytes <= INT_MAX && block->capacity <= INT_MAX)
        return LZ4_decompress_safe((const char *)block->from, (char *)block->to, (int)block->bytes,
                                   (int)block->capacity) == length;
#endif
    return false;
}

bool hs_decode_block(hs_decoder *decoder, const hs_blocks *blocks, int64_t number, int64_t at,
                     uint8_t *to)
{
    const hs_filter *filter = &blocks->filter;
    int64_t length = hs_block_length(blocks, number);
#ifdef HS_HAVE_BLOSC
    if (filter->id == HS_BLOSC)
        return decode_blosc(blocks, number * blocks->block_bytes, length, to);
#endif
    if (filter->id == 0)
        return memcpy(to, blocks->stored + at, (size_t)length);
    int64_t encoded = encoded_length(blocks, length);
    hs_codec_buffers block = {blocks->stored + at, encoded, to, encoded};
    bool compressed = has_prefixes(filter) && encoded > 0;
    if (compressed) {
        block.bytes = big_endian(block.from, PREFIX_BYTES);
        block.from += PREFIX_BYTES;
    }
    if (filter->id == HS_LZ4)
        return decompress(decoder, filter, &block, encoded);
    block.capacity += SLACK_BYTES;
    uint8_t *spare = hs_work_buffer_reserve(&decoder->block, encoded + block.capacity);
    if (!spare)
        return false;
    block.to = spare + encoded;
    if (compressed && !decompress(decoder, filter, &block, encoded))
        return false;
    int64_t size = filter->values[ELEMENT_SIZE];
    hs_bit_unshuffle(to, compressed ? block.to : block.from, spare, encoded / size, size);
    memcpy(to + encoded, block.from + block.bytes, (size_t)(length - encoded));
    return true;
}

int64_t hs_undo_blocks(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded)
{
    hs_blocks blocks;
    if (!hs_open_blocks(filter, coded, &blocks))
        return HS_NONE;
    /* One call to Blosc's library is quicker than one for each block. */
    if (filter->id == HS_BLOSC) {
        blocks.block_bytes = blocks.length;
        blocks.count = 1;
    }
    for (int64_t number = 0, at = blocks.first; number < blocks.count; number++) {
        int64_t next = hs_skip_block(&blocks, number, at);
        if (next == HS_NONE ||
            !hs_decode_block(decoder, &blocks, number, at, coded->to + number * blocks.block_bytes))
            return HS_NONE;
        at = next;
    }
    return blocks.length;
}
