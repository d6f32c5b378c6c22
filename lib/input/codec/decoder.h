/* What one thread keeps between chunks, and the decompressors that need such a context. */
#ifndef HS_INPUT_CODEC_DECODER_H
#define HS_INPUT_CODEC_DECODER_H

#include "input/model/object.h"

/* The filter ids that are registered with The HDF Group. */
enum {
    HS_DEFLATE = 1,
    HS_SHUFFLE = 2,
    HS_FLETCHER32 = 3,
    HS_LZF = 32000,
    HS_BLOSC = 32001,
    HS_LZ4 = 32004,
    HS_BITSHUFFLE = 32008,
    HS_ZSTD = 32015
};

/* A reusable buffer, which starts as all zeros. Free its `bytes` with hs_buffer_release. */
typedef struct {
    uint8_t *bytes;
    int64_t capacity;
} hs_work_buffer;

/* Returns at least `bytes` of memory, or NULL. If the buffer has to grow, its contents are lost. */
uint8_t *hs_work_buffer_reserve(hs_work_buffer *buffer, int64_t bytes);

/* One thread's decompression contexts and intermediate buffers. It starts as all zeros. */
typedef struct {
    void *inflater, *zstd;
    hs_work_buffer stages[2], block;
} hs_decoder;

void hs_decoder_free(hs_decoder *decoder);

/* The input of a decoding step, and the space for its output. */
typedef struct {
    const uint8_t *from;
    int64_t bytes;
    uint8_t *to;
    int64_t capacity;
} hs_codec_buffers;

/* These return the decoded length, or HS_NONE if the stream is damaged or does not fit. */
int64_t hs_undo_deflate(hs_decoder *decoder, const hs_filter *filter,
                        const hs_codec_buffers *coded);
int64_t hs_undo_zstd(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded);

#endif
