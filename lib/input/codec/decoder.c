/* A library's context is created when a thread first needs it. */
#include "input/codec/decoder.h"

#ifdef HS_HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif
#ifdef HS_HAVE_ZSTD
#include <zstd.h>
#endif

uint8_t *hs_work_buffer_reserve(hs_work_buffer *buffer, int64_t bytes)
{
    if (buffer->bytes && bytes <= buffer->capacity)
        return buffer->bytes;
    hs_buffer_release(buffer->bytes);
    buffer->capacity = bytes + bytes / 8;
    buffer->bytes = hs_buffer_allocate(buffer->capacity);
    return buffer->bytes;
}

int64_t hs_undo_deflate(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded)
{
    (void)filter;
#ifdef HS_HAVE_LIBDEFLATE
    size_t length = 0;
    if (!decoder->inflater)
        decoder->inflater = libdeflate_alloc_decompressor();
    bool ok =
        decoder->inflater &&
        libdeflate_zlib_decompress(decoder->inflater, coded->from, (size_t)coded->bytes, coded->to,
                                   (size_t)coded->capacity, &length) == LIBDEFLATE_SUCCESS;
#else
    (void)decoder;
    uLongf length = (uLongf)coded->capacity;
    bool ok = uncompress(coded->to, &length, coded->from, (uLong)coded->bytes) == Z_OK;
#endif
    return ok ? (int64_t)length : HS_NONE;
}

#ifdef HS_HAVE_ZSTD
int64_t hs_undo_zstd(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded)
{
    (void)filter;
    if (!decoder->zstd && !(decoder->zstd = ZSTD_createDCtx()))
        return HS_NONE;
    size_t length = ZSTD_decompressDCtx(decoder->zstd, coded->to, (size_t)coded->capacity,
                                        coded->from, (size_t)coded->bytes);
    return ZSTD_isError(length) ? HS_NONE : (int64_t)length;
}
#endif

void hs_decoder_free(hs_decoder *decoder)
{
#ifdef HS_HAVE_LIBDEFLATE
    libdeflate_free_decompressor(decoder->inflater);
#endif
#ifdef HS_HAVE_ZSTD
    ZSTD_freeDCtx(decoder->zstd);
#endif
    hs_buffer_release(decoder->stages[0].bytes);
    hs_buffer_release(decoder->stages[1].bytes);
    hs_buffer_release(decoder->block.bytes);
}
