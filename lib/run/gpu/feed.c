/* Chooses between the GPU's decoders and the host's for each slab. The host has the last word on a
 * batch in which the GPU rejects a chunk, so a damaged file gives one message on both devices. */
#include "run/gpu/feed.h"

#include "base/clock.h"
#include "input/read/reader.h"
#include "plan/box.h"
#include "run/gpu/decoding_cost.h"
#include "run/gpu/device.h"

/* A staging buffer is small, so that it stays in the core's cache between the read and the copy,
 * and because pinning memory is slow. */
#define STAGING_BYTES HS_MIB
/* Up to this size, a chunk that the host decompresses goes straight into the two buffers. */
#define STAGED_CHUNK_BYTES (8 * HS_MIB)
#define SPARE_BYTES HS_MIB
enum {
    MOST_SPARE_CHUNKS = 16,
    /* After this many batches in a row, the file evidently uses a feature that the GPU lacks. */
    MOST_REJECTIONS = 3
};

/* A box that is not aligned to the chunks, or that spans several files, touches a few more. */
static int64_t most_chunks(const hs_fetch *fetch, int64_t usual)
{
    int64_t spare = hs_min(SPARE_BYTES / fetch->layout->encoded_chunk_bytes, MOST_SPARE_CHUNKS);
    return hs_min(usual, HS_BATCH_CHUNKS) + hs_min(usual, HS_BATCH_CHUNKS) / 8 + spare + 1;
}

void hs_feed_lay_out(hs_feed *feed, const int64_t *extent, hs_suballocator *host,
                     hs_suballocator *device)
{
    feed->batches = (hs_batches){.uploader = &feed->uploader};
    feed->uploader = (hs_uploader){0};
    for (int32_t f = 0; f < feed->input_count; f++) {
        const hs_fetch *fetch = feed->inputs[f].fetch;
        int64_t bytes = fetch->array->on_device ? 0 : hs_fetch_bytes(fetch, extent);
        int64_t chunks = hs_gpu_chunk_cost(fetch).supported ? hs_chunks_in_box(fetch, extent) : 0;
        int64_t least = bytes ? fetch->record_size : 0;
        if (chunks > 0 && hs_gpu_decodes_sooner(fetch, chunks, true)) {
            int64_t chunk = fetch->layout->encoded_chunk_bytes;
            hs_size_batches(&feed->batches, fetch, most_chunks(fetch, chunks));
            bytes = chunks * chunk;
            if (fetch->layout->encoding.codec == HS_CODEC_NONE && chunk <= STAGED_CHUNK_BYTES)
                least = hs_max(least, hs_ceil_div(chunk, 2));
        }
        int64_t piece = hs_max(hs_min(bytes, STAGING_BYTES), least);
        feed->uploader.buffer_bytes = hs_max(feed->uploader.buffer_bytes, hs_round_up(piece, 4096));
    }
    feed->requested = HS_SUBALLOCATE(host, hs_input_buffer, feed->input_count);
    feed->is_sent = HS_SUBALLOCATE(host, bool, feed->input_count);
    hs_lay_out_batches(&feed->batches, host, device);
}

bool hs_feed_open(hs_feed *feed, hs_executor *executor, hs_reader *reader, int device)
{
    hs_batches *batches = &feed->batches;
    batches->executor = executor;
    batches->reader = reader;
    memcpy(feed->requested, feed->inputs, (size_t)feed->input_count * sizeof *feed->inputs);
    int64_t staging_bytes = 2 * feed->uploader.buffer_bytes;
    if (staging_bytes == 0)
        return true;
    feed->uploader.pinned = hs_gpu_backend()->allocate_pinned(staging_bytes + batches->capacity);
    if (!feed->uploader.pinned || batches->capacity == 0)
        return feed->uploader.pinned;
    batches->rejected = (uint8_t *)feed->uploader.pinned + staging_bytes;
    batches->sender = hs_open_plain_executor(device, true);
    return batches->sender;
}

void hs_feed_close(hs_feed *feed)
{
    if (feed->batches.sender)
        hs_gpu_backend()->close(feed->batches.sender);
    if (feed->uploader.pinned)
        hs_gpu_backend()->release_pinned(feed->uploader.pinned);
}

bool hs_feed_begin(hs_feed *feed)
{
    feed->is_decoding = false;
    feed->rejections = 0;
    return hs_send_staged(&feed->uploader) && hs_abandon_batches(&feed->batches);
}

/* Reads and decodes a slab on the host, and sends it one staging buffer at a time. */
static bool send_records(hs_feed *feed, hs_input_buffer *input)
{
    const hs_fetch *fetch = input->fetch;
    if (hs_requires_gpu_decoding() && hs_gpu_chunk_cost(fetch).supported)
        return hs_fail("H5SIFT_GPU_DECODING is set, but the GPU did not decode %s",
                       fetch->layout->name);
    hs_box whole = {.axes = input->slab.axes};
    memcpy(whole.extent, input->slab.count, sizeof whole.extent);
    hs_slab piece = input->slab;
    hs_box part;
    char *target = input->records;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a record has at least one byte. */
    int64_t most = feed->uploader.buffer_bytes / fetch->record_size;
    for (int64_t done = 0; hs_next_part(&whole, most, &done, &part);) {
        for (int d = 0; d < piece.axes; d++) {
            piece.start[d] = input->slab.start[d] + part.start[d] * piece.step[d];
            piece.count[d] = part.extent[d];
        }
        int64_t bytes = hs_box_elements(&part) * fetch->record_size;
        void *staged = hs_stage_upload(&feed->uploader, feed->batches.executor, target, bytes);
        if (!staged)
            return false;
        if (!fetch->layout)
            hs_gather_slab(fetch->array, &piece, staged);
        else if (!hs_read(feed->batches.reader, fetch->storage, &piece, staged))
            return false;
        target += bytes;
    }
    input->stale = false;
    return hs_send_staged(&feed->uploader);
}

static bool suits_gpu(const hs_feed *feed, const hs_fetch *fetch, const hs_box *box,
                      bool is_whole_box)
{
    return feed->batches.capacity > 0 && feed->rejections < MOST_REJECTIONS &&
           hs_gpu_chunk_cost(fetch).supported &&
           hs_gpu_decodes_sooner(fetch, hs_chunks_in_box(fetch, box->extent), is_whole_box);
}

static double time_outside_reader(const hs_feed *feed)
{
    const hs_read_totals *read = hs_reader_totals(feed->batches.reader);
    return hs_seconds() - read->read_seconds - read->decode_seconds;
}

bool hs_feed_send(hs_feed *feed, const hs_box *box, bool is_whole_box)
{
    double began = time_outside_reader(feed);
    for (int32_t f = 0; f < feed->input_count; f++) {
        const hs_input_buffer *input = &feed->requested[f];
        hs_visit_outcome outcome = input->stale && suits_gpu(feed, input->fetch, box, is_whole_box)
                                       ? hs_add_slab(&feed->batches, input)
                                       : HS_VISIT_DECLINED;
        if (outcome == HS_VISIT_FAILED)
            return false;
        feed->is_sent[f] = outcome == HS_VISIT_TAKEN;
    }
    feed->send_seconds += time_outside_reader(feed) - began;
    return true;
}

/* An input whose chunks are being decoded stays stale until hs_feed_await. */
bool hs_feed_load(hs_feed *feed)
{
    for (int32_t f = 0; f < feed->input_count; f++) {
        feed->inputs[f] = feed->requested[f];
        feed->requested[f].stale = false;
        if (feed->inputs[f].stale && !feed->is_sent[f] && !send_records(feed, &feed->inputs[f]))
            return false;
    }
    feed->is_decoding = hs_has_chunks(&feed->batches.filling);
    double began = hs_seconds();
    bool ok = !feed->is_decoding || hs_start_decoding(&feed->batches);
    feed->send_seconds += hs_seconds() - began;
    return ok;
}

bool hs_feed_await(hs_feed *feed)
{
    if (!feed->is_decoding)
        return true;
    feed->is_decoding = false;
    bool sound = false;
    double began = hs_seconds();
    if (!hs_finish_decoding(&feed->batches, &sound))
        return false;
    feed->decode_seconds += hs_seconds() - began;
    feed->rejections = sound ? 0 : feed->rejections + 1;
    for (int32_t f = 0; !sound && f < feed->input_count; f++) {
        if (feed->inputs[f].stale && !send_records(feed, &feed->inputs[f]))
            return false;
    }
    return true;
}
