/* Staging, and batches of chunks for the GPU to inflate. */
#include "run/gpu/feed.h"

#include "base/clock.h"
#include "plan/box.h"

/* A staging buffer is small, so that it stays in the core's cache between the read and the copy,
 * and because pinning memory is slow. */
#define STAGING_BYTES HS_MIB
/* One thread block decodes a chunk, so a few large chunks would leave most of the GPU idle. */
#define LARGEST_CHUNK_BYTES (4 * HS_MIB)
enum { ALIGNMENT = 16, SCRATCH_SLACK = 32, SPARE_CHUNKS = 8 };

int64_t hs_inflated_chunk_bytes(const hs_fetch *fetch)
{
    if (!fetch->layout || !fetch->layout->inflatable)
        return 0;
    int64_t bytes = hs_product(fetch->layout->chunk, fetch->axes) * fetch->record_size;
    return bytes <= LARGEST_CHUNK_BYTES ? bytes : 0;
}

void hs_feed_lay_out(hs_feed *feed, const int64_t *extent, hs_suballocator *host,
                     hs_suballocator *device)
{
    int64_t chunks = 0;
    feed->pool_bytes = feed->staging_bytes = 0;
    for (int32_t f = 0; f < feed->input_count; f++) {
        const hs_fetch *fetch = feed->inputs[f].fetch;
        int64_t bytes = fetch->array->on_device ? 0 : hs_fetch_bytes(fetch, extent);
        int64_t chunk = hs_inflated_chunk_bytes(fetch);
        int64_t piece = hs_max(hs_min(bytes, STAGING_BYTES), bytes ? fetch->record_size : 0);
        feed->staging_bytes = hs_max(feed->staging_bytes, hs_round_up(piece, 4096));
        int64_t count = chunk ? hs_min(bytes / chunk, HS_BATCH_CHUNKS) + SPARE_CHUNKS : 0;
        chunks += 2 * count;
        /* Each chunk needs space for its compressed bytes, its scratch and its decoded data. */
        feed->pool_bytes += 3 * count * hs_round_up(chunk + SCRATCH_SLACK, ALIGNMENT);
    }
    feed->chunk_capacity = (int32_t)chunks;
    feed->listed = HS_SUBALLOCATE(host, hs_stored_chunk, chunks);
    feed->chunks = HS_SUBALLOCATE(host, hs_encoded_chunk, chunks);
    feed->placements = HS_SUBALLOCATE(host, hs_strided_copy, chunks);
    feed->valid = HS_SUBALLOCATE(host, uint8_t, chunks);
    feed->pool = hs_suballocate(device, feed->pool_bytes);
    feed->device_chunks = HS_SUBALLOCATE(device, hs_encoded_chunk, chunks);
    feed->device_placements = HS_SUBALLOCATE(device, hs_strided_copy, chunks);
    feed->device_valid = HS_SUBALLOCATE(device, uint8_t, chunks);
}

/* Starts copying the current staging buffer, and switches to the other. */
static bool send_staged(hs_feed *feed)
{
    if (feed->staged == 0)
        return true;
    const hs_backend *gpu = hs_gpu_backend();
    const char *buffer = feed->pinned + feed->current * feed->staging_bytes;
    bool ok = gpu->copy(feed->executor, feed->target, buffer, feed->staged) &&
              gpu->record_event(feed->executor, feed->current);
    feed->current ^= 1;
    feed->staged = 0;
    return ok;
}

/* Returns pinned memory whose bytes will be copied to `target`, or NULL on failure. Consecutive
 * targets share one copy. */
static void *stage(hs_feed *feed, char *target, int64_t bytes)
{
    bool continues = feed->staged > 0 && target == feed->target + feed->staged &&
                     feed->staged + bytes <= feed->staging_bytes;
    if (!continues) {
        if (!send_staged(feed) || !hs_gpu_backend()->wait_for_event(feed->executor, feed->current))
            return NULL;
        feed->target = target;
    }
    feed->staged += bytes;
    return feed->pinned + feed->current * feed->staging_bytes + feed->staged - bytes;
}

static bool send_list(hs_feed *feed, void *target, const void *list, int64_t bytes)
{
    for (int64_t done = 0; done < bytes; done += feed->staging_bytes) {
        int64_t piece = hs_min(bytes - done, feed->staging_bytes);
        void *staged = stage(feed, (char *)target + done, piece);
        if (!staged)
            return false;
        memcpy(staged, (const char *)list + done, (size_t)piece);
    }
    return true;
}

/* Reads and decodes a slab on the host, and sends it one staging buffer at a time. */
static bool send_records(hs_feed *feed, hs_input_buffer *input)
{
    const hs_fetch *fetch = input->fetch;
    hs_box whole = {.axes = input->slab.axes};
    memcpy(whole.extent, input->slab.count, sizeof whole.extent);
    hs_slab piece = input->slab;
    hs_box part;
    char *target = input->records;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a record has at least one byte. */
    int64_t most = feed->staging_bytes / fetch->record_size;
    for (int64_t done = 0; hs_next_part(&whole, most, &done, &part);) {
        for (int d = 0; d < piece.axes; d++) {
            piece.start[d] = input->slab.start[d] + part.start[d] * piece.step[d];
            piece.count[d] = part.extent[d];
        }
        int64_t bytes = hs_box_elements(&part) * fetch->record_size;
        void *staged = stage(feed, target, bytes);
        if (!staged)
            return false;
        if (!fetch->layout)
            hs_gather_slab(fetch->array, &piece, staged);
        else if (!hs_read(feed->reader, fetch->array->storage, &piece, staged))
            return false;
        target += bytes;
    }
    input->stale = false;
    return true;
}

/* Describes the copy from a decoded chunk into the input buffer, merging axes that are
 * contiguous on both sides. The caller sets `from` to the chunk's address plus *offset. Returns
 * false if the copy needs more axes than hs_strided_copy has. */
static bool find_placement(const hs_input_buffer *input, const hs_stored_chunk *chunk,
                           hs_strided_copy *placement, int64_t *offset)
{
    const hs_slab *slab = &input->slab;
    int64_t to_stride = input->fetch->record_size;
    int64_t from_stride = to_stride;
    hs_strided_copy inward = {.to = input->records, .element_size = (int32_t)to_stride};
    for (int d = slab->axes - 1; d >= 0; d--) {
        int64_t begin = chunk->part.start[d] - slab->start[d];
        int64_t first = hs_ceil_div(hs_max(begin, 0), slab->step[d]);
        int64_t end = hs_ceil_div(begin + chunk->part.extent[d], slab->step[d]);
        int64_t count = hs_min(end, slab->count[d]) - first;
        inward.to = (char *)inward.to + first * to_stride;
        *offset += (slab->start[d] + first * slab->step[d] - chunk->box.start[d]) * from_stride;
        int k = inward.axes - 1;
        if (k >= 0 && inward.to_strides[k] * inward.extent[k] == to_stride &&
            inward.from_strides[k] * inward.extent[k] == from_stride * slab->step[d]) {
            inward.extent[k] *= count;
        } else if (count != 1 || k < 0) {
            if (++k == HS_COUNT_OF(inward.extent))
                return false;
            inward.axes++;
            inward.extent[k] = count;
            inward.to_strides[k] = to_stride;
            inward.from_strides[k] = from_stride * slab->step[d];
        }
        to_stride *= slab->count[d];
        from_stride *= chunk->box.extent[d];
    }
    *placement = inward;
    for (int k = 0; k < inward.axes; k++) {
        placement->extent[k] = inward.extent[inward.axes - 1 - k];
        placement->to_strides[k] = inward.to_strides[inward.axes - 1 - k];
        placement->from_strides[k] = inward.from_strides[inward.axes - 1 - k];
    }
    return true;
}

/* Gives a chunk its space in the pool, or returns false if it does not fit. A chunk that is
 * wanted whole and contiguous is decoded straight into the input buffer. */
static bool add_to_batch(hs_feed *feed, const hs_input_buffer *input, const hs_stored_chunk *stored)
{
    hs_strided_copy placement;
    int64_t offset = 0;
    if (!find_placement(input, stored, &placement, &offset))
        return false;
    int64_t bytes = hs_box_elements(&stored->box) * placement.element_size;
    bool in_place = placement.axes == 1 && placement.extent[0] * placement.element_size == bytes &&
                    (uintptr_t)placement.to % ALIGNMENT == 0;
    int64_t space = hs_round_up(bytes + SCRATCH_SLACK, ALIGNMENT);
    int64_t low = feed->pool_low;
    feed->pool_low += hs_round_up(stored->stored_bytes, ALIGNMENT);
    feed->pool_high -= in_place ? space : 2 * space;
    if (feed->pool_low > feed->pool_high)
        return false;
    char *scratch = feed->pool + feed->pool_high;
    feed->chunks[feed->chunk_count++] = (hs_encoded_chunk){
        .stored = feed->pool + low,
        .stored_bytes = stored->stored_bytes,
        .decoded = in_place ? placement.to : scratch + space,
        .scratch = scratch,
        .decoded_bytes = bytes,
        .encoding = {.shuffle = stored->shuffle, .checksum = stored->checksum},
    };
    if (!in_place) {
        placement.from = scratch + space + offset;
        feed->placements[feed->placement_count++] = placement;
    }
    return true;
}

static bool send_stream(hs_feed *feed, const hs_input_buffer *input, const hs_stored_chunk *stored,
                        char *target)
{
    for (int64_t done = 0; done < stored->stored_bytes; done += feed->staging_bytes) {
        int64_t piece = hs_min(stored->stored_bytes - done, feed->staging_bytes);
        void *staged = stage(feed, target + done, hs_round_up(piece, ALIGNMENT));
        if (!staged || !hs_read_stored(feed->reader, input->fetch->array->storage, stored, done,
                                       piece, staged))
            return false;
    }
    return true;
}

/* Adds the input's chunks to the batch if the GPU can decode all of them. Otherwise the host
 * decodes the slab. */
static bool send_input(hs_feed *feed, hs_input_buffer *input)
{
    int32_t count = HS_NONE;
    if (hs_inflated_chunk_bytes(input->fetch) &&
        !hs_list_stored_chunks(feed->reader, input->fetch->array->storage, &input->slab,
                               feed->listed, feed->chunk_capacity - feed->chunk_count, &count))
        return false;
    count = count < feed->fewest_chunks ? HS_NONE : count;
    hs_feed before = *feed;
    int32_t added = 0;
    while (added < count && add_to_batch(feed, input, &feed->listed[added]))
        added++;
    if (added != count) {
        *feed = before;
        return send_records(feed, input);
    }
    char *target = feed->pool + before.pool_low;
    for (int32_t k = 0; k < count; k++) {
        if (!send_stream(feed, input, &feed->listed[k], target))
            return false;
        target += hs_round_up(feed->listed[k].stored_bytes, ALIGNMENT);
    }
    return true;
}

static bool inflate_batch(hs_feed *feed, bool *valid)
{
    const hs_backend *gpu = hs_gpu_backend();
    int32_t count = feed->chunk_count;
    int32_t placements = feed->placement_count;
    double began = hs_seconds();
    bool ok =
        send_list(feed, feed->device_chunks, feed->chunks, count * (int64_t)sizeof *feed->chunks) &&
        send_list(feed, feed->device_placements, feed->placements,
                  placements * (int64_t)sizeof *feed->placements) &&
        send_staged(feed) && gpu->clear(feed->executor, feed->device_valid, count) &&
        gpu->decode(feed->executor,
                    &(hs_chunk_batch){feed->device_chunks, count, 1, 0, feed->device_valid}) &&
        (placements == 0 ||
         gpu->copy_strided(feed->executor, feed->device_placements, placements)) &&
        gpu->wait(feed->executor) &&
        gpu->copy(feed->executor, feed->valid, feed->device_valid, count) &&
        gpu->wait(feed->executor);
    for (int32_t k = 0; ok && k < count; k++) {
        *valid &= feed->valid[k] == 0;
        feed->decoded_bytes += feed->chunks[k].decoded_bytes;
    }
    feed->decode_seconds += hs_seconds() - began;
    return ok;
}

bool hs_feed_inputs(hs_feed *feed)
{
    feed->chunk_count = feed->placement_count = 0;
    feed->pool_low = 0;
    feed->pool_high = feed->pool_bytes;
    for (int32_t f = 0; f < feed->input_count; f++) {
        if (feed->inputs[f].stale && !send_input(feed, &feed->inputs[f]))
            return false;
    }
    bool valid = true;
    if (feed->chunk_count > 0 && !inflate_batch(feed, &valid))
        return false;
    /* If the GPU rejects a chunk, the host decodes the batch again. A damaged file thus gives
     * the same message on both devices. */
    for (int32_t f = 0; f < feed->input_count; f++) {
        if (feed->inputs[f].stale && !valid && !send_records(feed, &feed->inputs[f]))
            return false;
        feed->inputs[f].stale = false;
    }
    return send_staged(feed);
}
