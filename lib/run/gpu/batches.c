/* No stream ever waits for another: the thread does, since a GPU has few hardware queues, and work
 * that waits at the head of one holds up the other threads' work behind it. */
#include "run/gpu/batches.h"

#include "run/gpu/decoding_cost.h"

enum { ALIGNMENT = 16, DECODED_EVENT = 2 };

static int64_t aligned(int64_t bytes)
{
    return hs_round_up(bytes, ALIGNMENT);
}

void hs_size_batches(hs_batches *batches, const hs_fetch *fetch, int64_t chunks)
{
    int64_t bytes = fetch->layout->encoded_chunk_bytes;
    batches->capacity += (int32_t)chunks;
    batches->work_bytes +=
        chunks * (aligned(hs_gpu_chunk_cost(fetch).scratch_bytes) + aligned(bytes));
    /* The ring holds one batch that did not compress at all, and if possible two usual ones. A
     * chunk never wraps around its end, which wastes up to one more. */
    double share =
        fetch->layout->encoding.codec == HS_CODEC_NONE ? 1 : hs_stored_share(fetch->layout);
    int64_t places = (int64_t)((double)chunks * fmax(2.25 * share, 1)) + 1;
    batches->ring_bytes += places * aligned(bytes + bytes / 64 + 64);
}

void hs_lay_out_batches(hs_batches *batches, hs_suballocator *host, hs_suballocator *device)
{
    if (batches->capacity == 0)
        return;
    hs_decoding_batch *both[] = {&batches->filling, &batches->decoding};
    for (int k = 0; k < HS_COUNT_OF(both); k++) {
        both[k]->chunks = HS_SUBALLOCATE(host, hs_encoded_chunk, batches->capacity);
        both[k]->backgrounds = HS_SUBALLOCATE(host, hs_strided_copy, HS_MOST_BACKGROUNDS);
        both[k]->placements = HS_SUBALLOCATE(host, hs_strided_copy, batches->capacity);
    }
    batches->ring = hs_suballocate(device, batches->ring_bytes);
    batches->work = hs_suballocate(device, batches->work_bytes);
    batches->device_chunks = HS_SUBALLOCATE(device, hs_encoded_chunk, batches->capacity);
    batches->device_copies =
        HS_SUBALLOCATE(device, hs_strided_copy, hs_max(batches->capacity, HS_MOST_BACKGROUNDS));
}

bool hs_has_chunks(const hs_decoding_batch *batch)
{
    return batch->chunk_count > 0 || batch->background_count > 0;
}

static bool wait_for_decoders(hs_batches *batches)
{
    const hs_backend *gpu = hs_gpu_backend();
    batches->ring_busy = batches->filling.ring_start;
    return gpu->record_event(batches->executor, DECODED_EVENT) &&
           gpu->wait_for_event(batches->executor, DECODED_EVENT);
}

/* Reserves a stretch of the ring. If the batch before still has that, it waits for its decoding. */
static hs_visit_outcome reserve_in_ring(hs_batches *batches, int64_t bytes, char **place)
{
    int64_t start = batches->ring_end;
    if (start % batches->ring_bytes + bytes > batches->ring_bytes)
        start = hs_round_up(start, batches->ring_bytes);
    if (start + bytes - batches->filling.ring_start > batches->ring_bytes)
        return HS_VISIT_DECLINED;
    if (start + bytes - batches->ring_busy > batches->ring_bytes && !wait_for_decoders(batches))
        return HS_VISIT_FAILED;
    batches->ring_end = start + bytes;
    *place = batches->ring + start % batches->ring_bytes;
    return HS_VISIT_TAKEN;
}

static hs_visit_outcome send_stored(hs_batches *batches, const hs_stored_chunk *chunk, char **place)
{
    hs_visit_outcome outcome = reserve_in_ring(batches, aligned(chunk->stored_bytes), place);
    bool at_once =
        chunk->host_filters && aligned(chunk->stored_bytes) <= 2 * batches->uploader->buffer_bytes;
    for (int64_t done = 0, piece = 0; outcome == HS_VISIT_TAKEN && done < chunk->stored_bytes;
         done += piece) {
        char *target = *place + done;
        int64_t room = hs_staging_room(batches->uploader, batches->sender, target);
        piece = at_once ? chunk->stored_bytes : hs_min(chunk->stored_bytes - done, room);
        void *staged = hs_stage_upload(batches->uploader, batches->sender, target, aligned(piece));
        if (!staged)
            return HS_VISIT_FAILED;
        /* The host will meet the same failure, and name the chunk. */
        if (!hs_read_stored(batches->reader, chunk, done, piece, staged))
            return HS_VISIT_DECLINED;
    }
    return outcome;
}

static hs_strided_copy placement_of(const hs_stored_chunk *chunk, const char *decoded)
{
    const hs_transfer *transfer = &chunk->placement;
    hs_strided_copy copy = {.to = chunk->to,
                            .from = decoded + chunk->offset,
                            .axes = transfer->axes,
                            .element_size = (int32_t)transfer->size};
    for (int axis = 0; axis < transfer->axes; axis++) {
        copy.extent[axis] = transfer->count[axis];
        copy.to_strides[axis] = transfer->to[axis];
        copy.from_strides[axis] = transfer->from[axis];
    }
    return copy;
}

static hs_visit_outcome add_background(hs_batches *batches, const hs_stored_chunk *chunk)
{
    hs_decoding_batch *batch = &batches->filling;
    char *fill = NULL;
    hs_visit_outcome outcome = batch->background_count < HS_MOST_BACKGROUNDS
                                   ? send_stored(batches, chunk, &fill)
                                   : HS_VISIT_DECLINED;
    if (outcome == HS_VISIT_TAKEN)
        batch->backgrounds[batch->background_count++] = placement_of(chunk, fill);
    return outcome;
}

/* A chunk that is wanted whole and contiguous is decoded straight into the input buffer. */
static hs_visit_outcome add_encoded(hs_batches *batches, const hs_stored_chunk *chunk)
{
    hs_decoding_batch *batch = &batches->filling;
    hs_decoding_cost cost = hs_gpu_backend()->decoding_cost(&chunk->encoding, chunk->decoded_bytes);
    bool in_place = chunk->placement.axes == 0 && chunk->placement.size == chunk->decoded_bytes &&
                    (uintptr_t)chunk->to % ALIGNMENT == 0;
    int64_t work_bytes =
        aligned(cost.scratch_bytes) + (in_place ? 0 : aligned(chunk->decoded_bytes));
    if (!cost.supported || batch->chunk_count == batches->capacity ||
        batch->work_bytes + work_bytes > batches->work_bytes)
        return HS_VISIT_DECLINED;
    char *stored = NULL;
    hs_visit_outcome outcome = send_stored(batches, chunk, &stored);
    if (outcome != HS_VISIT_TAKEN)
        return outcome;
    char *scratch = batches->work + batch->work_bytes;
    char *decoded = in_place ? chunk->to : scratch + aligned(cost.scratch_bytes);
    batch->work_bytes += work_bytes;
    batch->chunks[batch->chunk_count++] = (hs_encoded_chunk){.stored = stored,
                                                             .stored_bytes = chunk->stored_bytes,
                                                             .decoded = decoded,
                                                             .scratch = scratch,
                                                             .decoded_bytes = chunk->decoded_bytes,
                                                             .encoding = chunk->encoding};
    if (!in_place)
        batch->placements[batch->placement_count++] = placement_of(chunk, decoded);
    return HS_VISIT_TAKEN;
}

static hs_visit_outcome add_chunk(void *context, const hs_stored_chunk *chunk)
{
    if (chunk->placement.axes > HS_COUNT_OF((hs_strided_copy){0}.extent) ||
        hs_max(chunk->stored_bytes, chunk->decoded_bytes) > HS_LARGEST_GPU_CHUNK)
        return HS_VISIT_DECLINED;
    return chunk->is_background ? add_background(context, chunk) : add_encoded(context, chunk);
}

hs_visit_outcome hs_add_slab(hs_batches *batches, const hs_input_buffer *input)
{
    hs_decoding_batch before = batches->filling;
    int64_t ring_end = batches->ring_end;
    hs_visit_outcome outcome =
        hs_visit_stored_chunks(batches->reader, input->fetch->storage, &input->slab, input->records,
                               &(hs_chunk_visitor){add_chunk, batches});
    if (outcome == HS_VISIT_DECLINED) {
        batches->filling = before;
        batches->ring_end = ring_end;
    }
    return hs_send_staged(batches->uploader) ? outcome : HS_VISIT_FAILED;
}

static bool queue_copies(hs_batches *batches, const hs_strided_copy *copies, int32_t count)
{
    return count == 0 ||
           (hs_upload(batches->uploader, batches->executor, batches->device_copies, copies,
                      count * (int64_t)sizeof *copies) &&
            hs_gpu_backend()->copy_strided(batches->executor, batches->device_copies, count));
}

/* An empty batch with the same lists, whose bytes will follow all others in the ring. */
static hs_decoding_batch emptied(const hs_batches *batches, const hs_decoding_batch *batch)
{
    return (hs_decoding_batch){.chunks = batch->chunks,
                               .backgrounds = batch->backgrounds,
                               .placements = batch->placements,
                               .ring_start = batches->ring_end};
}

bool hs_start_decoding(hs_batches *batches)
{
    const hs_backend *gpu = hs_gpu_backend();
    hs_decoding_batch batch = batches->filling;
    batches->filling = emptied(batches, &batches->decoding);
    batches->decoding = batch;
    memset(batches->rejected, 0, (size_t)batch.chunk_count);
    hs_chunk_batch encoded = {.chunks = batches->device_chunks,
                              .count = batch.chunk_count,
                              .host_chunks = batch.chunks,
                              .rejected = batches->rejected};
    return hs_upload(batches->uploader, batches->sender, batches->device_chunks, batch.chunks,
                     batch.chunk_count * (int64_t)sizeof *batch.chunks) &&
           gpu->wait(batches->sender) &&
           queue_copies(batches, batch.backgrounds, batch.background_count) &&
           (batch.chunk_count == 0 || gpu->decode(batches->executor, &encoded));
}

bool hs_finish_decoding(hs_batches *batches, bool *sound)
{
    const hs_decoding_batch *batch = &batches->decoding;
    if (!wait_for_decoders(batches))
        return false;
    *sound = !memchr(batches->rejected, 1, (size_t)batch->chunk_count);
    return !*sound || queue_copies(batches, batch->placements, batch->placement_count);
}

bool hs_abandon_batches(hs_batches *batches)
{
    batches->filling = emptied(batches, &batches->filling);
    return batches->capacity == 0 || wait_for_decoders(batches);
}
