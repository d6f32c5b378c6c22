/* The table of filters, and the order in which a pipeline of them is undone. The decompression
 * itself is left to each codec's library, except for LZF. */
#include "input/codec/codecs.h"

#ifdef HS_HAVE_ZSTD
#include <zstd.h>
#endif

#include "input/codec/blocks.h"
#include "input/codec/bytes.h"
#include "input/codec/lzf.h"

typedef int64_t undo_function(hs_decoder *decoder, const hs_filter *filter,
                              const hs_codec_buffers *coded);

static int64_t undo_shuffle(hs_decoder *decoder, const hs_filter *filter,
                            const hs_codec_buffers *coded)
{
    (void)decoder;
    if (coded->bytes > coded->capacity)
        return HS_NONE;
    hs_unshuffle(coded->to, coded->from, coded->bytes, filter->values[0]);
    return coded->bytes;
}

static int64_t undo_lzf(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded)
{
    (void)decoder;
    (void)filter;
    return hs_lzf_decompress(coded->from, coded->bytes, coded->to, coded->capacity);
}

#ifdef HS_HAVE_ZSTD
#define undo_zstd hs_undo_zstd
#else
#define undo_zstd NULL
#endif
#ifdef HS_HAVE_BLOSC
#define undo_blosc hs_undo_blocks
#else
#define undo_blosc NULL
#endif
#ifdef HS_HAVE_LZ4
#define undo_lz4 hs_undo_blocks
#else
#define undo_lz4 NULL
#endif

typedef struct {
    uint32_t id;
    const char *name;
    undo_function *undo;
} known_filter;

/* A filter without an undo function is listed for its name, which appears in listings and messages.
 * Fletcher-32 needs none, since hs_decode_chunk verifies it in place. */
static known_filter known(uint32_t id)
{
    static const known_filter filters[] = {
        {HS_DEFLATE, "deflate", hs_undo_deflate},
        {HS_SHUFFLE, "shuffle", undo_shuffle},
        {HS_FLETCHER32, "fletcher32", NULL},
        {HS_LZF, "lzf", undo_lzf},
        {HS_BLOSC, "blosc", undo_blosc},
        {HS_LZ4, "lz4", undo_lz4},
        {HS_BITSHUFFLE, "bitshuffle", hs_undo_blocks},
        {HS_ZSTD, "zstd", undo_zstd},
        {4, "szip", NULL},
        {5, "nbit", NULL},
        {6, "scaleoffset", NULL},
        {305, "lzo", NULL},
        {307, "bzip2", NULL},
        {32013, "zfp", NULL},
        {32017, "sz", NULL},
        {32024, "sz3", NULL},
        {32026, "blosc2", NULL},
    };
    for (int k = 0; k < HS_COUNT_OF(filters); k++)
        if (filters[k].id == id)
            return filters[k];
    return (known_filter){0};
}

const char *hs_filter_name(uint32_t id)
{
    return known(id).name;
}

bool hs_filter_is_built_in(const hs_filter *filter)
{
    switch (filter->id) {
    case HS_FLETCHER32:
        return true;
    case HS_SHUFFLE:
        return filter->values[0] > 0;
    case HS_BITSHUFFLE:
        return hs_can_undo_bitshuffle(filter);
    default:
        return known(filter->id).undo != NULL;
    }
}

int64_t hs_undo_filter(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded)
{
    undo_function *undo = known(filter->id).undo;
    return undo && hs_filter_is_built_in(filter) ? undo(decoder, filter, coded) : HS_NONE;
}

int64_t hs_decoded_length(const hs_filter *filter, const uint8_t *from, int64_t bytes)
{
    uint64_t length = (uint64_t)hs_declared_length(filter, from, bytes);
    if (filter->id == HS_LZF)
        length = filter->values[2];
#ifdef HS_HAVE_ZSTD
    else if (filter->id == HS_ZSTD)
        length = ZSTD_getFrameContentSize(from, (size_t)bytes);
#endif
    return length > 0 && length <= UINT32_MAX ? (int64_t)length : bytes;
}

bool hs_fail_decoding(const hs_filter *filter)
{
    if (filter->id == HS_FLETCHER32)
        return hs_fail("its Fletcher-32 checksum is wrong");
    return hs_fail("its %s data does not decode", hs_filter_name(filter->id));
}

bool hs_fail_length(int64_t bytes, int64_t expected)
{
    return hs_fail("it decodes to %lld bytes, not %lld", (long long)bytes, (long long)expected);
}

bool hs_remove_checksum(hs_codec_buffers *coded)
{
    hs_fletcher fletcher = {0};
    coded->bytes -= 4;
    if (coded->bytes >= 0) {
        hs_fletcher_add(&fletcher, coded->from, coded->bytes);
        if (hs_fletcher_matches(&fletcher, coded->from + coded->bytes))
            return true;
    }
    return hs_fail_decoding(&(hs_filter){.id = HS_FLETCHER32});
}

int64_t hs_dataset_block_bytes(const hs_dataset *dataset)
{
    enum { FEWEST_BLOCKS = 4 };
    int32_t count = dataset->filter_count;
    if (dataset->layout_class != HS_CHUNKED || count == 0 || count > 2 ||
        (count == 2 && dataset->filters[1].id != HS_FLETCHER32))
        return 0;
    int64_t bytes = hs_usual_block_bytes(dataset->filters);
    return bytes <= hs_chunk_bytes(dataset) / FEWEST_BLOCKS ? bytes : 0;
}

bool hs_decode_chunk(hs_decoder *decoder, const hs_filter *filters, int32_t count, uint32_t skipped,
                     const hs_codec_buffers *coded, int64_t row_bytes)
{
    int32_t first = 0;
    while (first < count && (skipped >> first & 1U))
        first++;
    hs_codec_buffers stage = *coded;
    int turn = 0;
    for (int32_t k = count - 1; k >= first; k--) {
        if (skipped >> k & 1U)
            continue;
        if (filters[k].id == HS_FLETCHER32) {
            if (!hs_remove_checksum(&stage))
                return false;
            continue;
        }
        /* An intermediate result may be a little longer than the chunk, if its data did not
         * compress. */
        stage.capacity = coded->capacity + (k == first ? 0 : coded->capacity / 8 + 1024);
        stage.to = k == first
                       ? coded->to
                       : hs_work_buffer_reserve(&decoder->stages[turn++ % 2], stage.capacity);
        if (!stage.to)
            return false;
        stage.bytes = hs_undo_filter(decoder, &filters[k], &stage);
        stage.from = stage.to;
        if (stage.bytes < 0)
            return hs_fail_decoding(&filters[k]);
    }
    if (stage.bytes != coded->capacity && stage.bytes != row_bytes)
        return hs_fail_length(stage.bytes, coded->capacity);
    if (stage.from != coded->to)
        memcpy(coded->to, stage.from, (size_t)stage.bytes);
    return true;
}
