/* Iterates over the chunks that a slab touches, in C order. Each is filled with the fill value,
 * read as it is, or decoded: into the destination, into the cache, into the scratch file, or
 * block by block. */
#include "input/read/chunked/chunks.h"

#include <stdio.h>

#include "base/system.h"
#include "input/codec/device_encoding.h"
#include "input/read/chunked/block_transfer.h"
#include "input/read/chunked/spill.h"
#include "input/read/fallback.h"
#include "input/read/mapping/mapped_view.h"
#include "input/read/reader_state.h"

/* A chunk stored in at most this many bytes is read in one call with its neighbours in the file. */
#define SMALL_CHUNK_BYTES (32 * HS_KIB)

/* One of the chunks that hold part of a slab. */
typedef struct {
    int64_t place[HS_MAX_AXES]; /* its coordinates in the grid of chunks */
    int64_t first[HS_MAX_AXES]; /* the index in the slab of the first record that it holds */
    int64_t count[HS_MAX_AXES]; /* how many of the slab's records it holds */
} chunk_position;

typedef struct {
    hs_reader *reader;
    hs_data_source *source;
    const hs_dataset *dataset;
    const hs_slab *slab;
    const hs_destination *destination;
    hs_descriptor file;
    int64_t grid[HS_MAX_AXES];    /* chunks along each axis */
    int64_t strides[HS_MAX_AXES]; /* in bytes, within a decoded chunk */
    int64_t chunk_bytes;
    int64_t buffered_address, buffered_bytes; /* the range of the file in reader->stored */
    bool used_mapping;
} chunk_iterator;

/* Moves along one axis to the chunk that holds the slab's record number `first`. */
static void seek_along(const chunk_iterator *it, chunk_position *position, int axis, int64_t first)
{
    int64_t chunk = it->dataset->chunk[axis];
    int64_t step = it->slab->step[axis];
    int64_t at = it->slab->start[axis] + first * step;
    position->first[axis] = first;
    position->place[axis] = at / chunk;
    int64_t left = (position->place[axis] + 1) * chunk - at;
    position->count[axis] =
        hs_min(step == 1 ? left : hs_ceil_div(left, step), it->slab->count[axis] - first);
}

static void start_iterator(chunk_iterator *it, chunk_position *position, hs_data_source *source,
                           const hs_slab *slab)
{
    const hs_dataset *dataset = source->dataset;
    it->source = source;
    it->dataset = dataset;
    it->slab = slab;
    it->file = (hs_descriptor){source->file->descriptor, dataset->file};
    it->chunk_bytes = dataset->record.size;
    for (int axis = slab->axes - 1; axis >= 0; axis--) {
        it->grid[axis] = hs_ceil_div(dataset->extent[axis], dataset->chunk[axis]);
        it->strides[axis] = it->chunk_bytes;
        it->chunk_bytes *= dataset->chunk[axis];
        seek_along(it, position, axis, 0);
    }
}

/* Moves to the next chunk, or returns false after the last. */
static bool advance(const chunk_iterator *it, chunk_position *position)
{
    for (int axis = it->slab->axes - 1; axis >= 0; axis--) {
        int64_t next = position->first[axis] + position->count[axis];
        bool more = next < it->slab->count[axis];
        if (more || position->first[axis] > 0)
            seek_along(it, position, axis, more ? next : 0);
        if (more)
            return true;
    }
    return false;
}

static const hs_chunk *chunk_at(const chunk_iterator *it, const chunk_position *position)
{
    int64_t number = 0;
    for (int axis = 0; axis < it->slab->axes; axis++)
        number = number * it->grid[axis] + position->place[axis];
    return hs_find_chunk(&it->source->map, number);
}

/* Returns the chunk's length along an axis, without what overhangs the edge of the dataset. */
static int64_t extent_within(const chunk_iterator *it, const chunk_position *position, int axis)
{
    int64_t chunk = it->dataset->chunk[axis];
    return hs_min(chunk, it->dataset->extent[axis] - position->place[axis] * chunk);
}

static int64_t records_within(const chunk_iterator *it, const chunk_position *position)
{
    int64_t records = 1;
    for (int axis = 0; axis < it->slab->axes; axis++)
        records *= extent_within(it, position, axis);
    return records;
}

/* The bytes of a decoded chunk up to the end of its last row within the dataset. */
static int64_t row_bytes(const chunk_iterator *it, const chunk_position *position)
{
    return extent_within(it, position, 0) * it->strides[0];
}

/* Returns a mask with a bit for each filter that was applied to the chunk. */
static uint32_t applied_filters(const chunk_iterator *it, const chunk_position *position,
                                const hs_chunk *chunk)
{
    const hs_dataset *dataset = it->dataset;
    if (dataset->raw_edges && records_within(it, position) * dataset->record.size < it->chunk_bytes)
        return 0;
    return (uint32_t)((UINT64_C(1) << dataset->filter_count) - 1) & ~chunk->skipped;
}

static int64_t stored_bytes(const chunk_iterator *it, const hs_chunk *chunk)
{
    return it->dataset->filter_count ? chunk->bytes : it->chunk_bytes;
}

static bool fail_damaged(const chunk_iterator *it, const chunk_position *position)
{
    char start[HS_MAX_AXES * 24] = "";
    size_t used = 0;
    for (int axis = 0; axis < it->slab->axes; axis++)
        used += (size_t)snprintf(start + used, sizeof start - used, "%s%lld", axis ? ", " : "",
                                 (long long)position->place[axis] * it->dataset->chunk[axis]);
    return hs_fail_within("%s: %s: cannot read the chunk at (%s)", it->dataset->file,
                          it->dataset->path, start);
}

/* Returns where a read of this chunk should end, so as to take in the following chunks of the slab
 * for as long as they lie close behind it in the file. */
static int64_t end_of_neighbours(const chunk_iterator *it, const chunk_position *position,
                                 const hs_chunk *chunk)
{
    int64_t end = chunk->address + stored_bytes(it, chunk);
    if (stored_bytes(it, chunk) > SMALL_CHUNK_BYTES)
        return end;
    for (chunk_position ahead = *position; advance(it, &ahead);) {
        const hs_chunk *next = chunk_at(it, &ahead);
        if (!next || next->address < end || next->address - end > 4 * HS_GAP_BYTES ||
            next->address + stored_bytes(it, next) - chunk->address > HS_SIEVE_BYTES)
            break;
        end = next->address + stored_bytes(it, next);
    }
    return end;
}

/* Returns a large chunk where it lies in the page cache, or NULL if it must be read. */
static const uint8_t *map_stored(chunk_iterator *it, const hs_chunk *chunk)
{
    hs_mmap *mapping = it->source->file->mapping;
    int64_t bytes = stored_bytes(it, chunk);
    if (!mapping || !it->source->sources->options->map || bytes <= SMALL_CHUNK_BYTES ||
        it->reader->prefetching)
        return NULL;
    const char *file = hs_mmap_view(mapping, chunk->address, bytes);
    if (!file)
        return NULL;
    it->used_mapping = true;
    it->reader->totals.stored_bytes += bytes;
    it->reader->prefetch_reads -= it->reader->prefetch_reads > 0;
    return (const uint8_t *)file + chunk->address;
}

/* Returns the chunk's stored bytes, and reads them unless an earlier read has taken them in. */
static const uint8_t *fetch_stored(chunk_iterator *it, const chunk_position *position,
                                   const hs_chunk *chunk)
{
    const uint8_t *mapped = map_stored(it, chunk);
    if (mapped)
        return mapped;
    hs_work_buffer *buffer = &it->reader->stored;
    if (chunk->address < it->buffered_address ||
        chunk->address + stored_bytes(it, chunk) > it->buffered_address + it->buffered_bytes) {
        it->buffered_address = chunk->address;
        it->buffered_bytes = end_of_neighbours(it, position, chunk) - chunk->address;
        if (!hs_work_buffer_reserve(buffer, hs_max(it->buffered_bytes, HS_SIEVE_BYTES / 2)) ||
            !hs_read_range(it->reader, it->file, buffer->bytes, it->buffered_bytes,
                           it->buffered_address))
            return NULL;
    }
    return buffer->bytes + (chunk->address - it->buffered_address);
}

static bool decode(chunk_iterator *it, const chunk_position *position, const hs_chunk *chunk,
                   uint8_t *to)
{
    hs_codec_buffers coded = {fetch_stored(it, position, chunk), chunk->bytes, to, it->chunk_bytes};
    it->reader->totals.decoded_bytes += it->chunk_bytes;
    return coded.from &&
           hs_decode_chunk(&it->reader->decoder, it->dataset->filters, it->dataset->filter_count,
                           ~applied_filters(it, position, chunk), &coded, row_bytes(it, position));
}

/* The part of a chunk that the slab needs, and the copy that puts it in place. */
typedef struct {
    hs_transfer transfer;
    char *to;
    int64_t offset; /* in the decoded chunk */
    int64_t records;
} part;

/* For a chunk that was never written, the source strides are zero, so that the transfer repeats one
 * record: the fill value. */
static void find_part(const chunk_iterator *it, const chunk_position *position, bool written,
                      part *p)
{
    const hs_slab *slab = it->slab;
    p->transfer.axes = slab->axes;
    p->transfer.size = it->dataset->record.size;
    p->to = it->destination->data;
    p->offset = 0;
    p->records = 1;
    for (int axis = 0; axis < slab->axes; axis++) {
        int64_t at = slab->start[axis] + position->first[axis] * slab->step[axis];
        p->offset += (at - position->place[axis] * it->dataset->chunk[axis]) * it->strides[axis];
        p->to += position->first[axis] * it->destination->strides[axis];
        p->records *= position->count[axis];
        p->transfer.count[axis] = position->count[axis];
        p->transfer.to[axis] = it->destination->strides[axis];
        p->transfer.from[axis] =
            written && position->count[axis] > 1 ? slab->step[axis] * it->strides[axis] : 0;
    }
    hs_transfer_simplify(&p->transfer);
}

static bool read_unfiltered(chunk_iterator *it, const chunk_position *position,
                            const hs_chunk *chunk, const part *p)
{
    if (stored_bytes(it, chunk) != it->chunk_bytes)
        return hs_fail_length(chunk->bytes, it->chunk_bytes);
    if (it->chunk_bytes > SMALL_CHUNK_BYTES / 2)
        return hs_transfer_read(it->reader, &p->transfer, p->to, it->file,
                                chunk->address + p->offset);
    const uint8_t *stored = fetch_stored(it, position, chunk);
    if (stored && !it->reader->prefetching)
        hs_transfer_copy(&p->transfer, p->to, (const char *)stored + p->offset);
    return stored != NULL;
}

static bool read_spilled(chunk_iterator *it, const chunk_position *position, const hs_chunk *chunk,
                         const part *p)
{
    hs_spilled_chunk *spill = &it->source->spills[chunk - it->source->map.chunks];
    it->buffered_bytes = 0; /* spilling overwrites reader->stored */
    if (!hs_hold_spilled_chunk(it->reader, spill, chunk, ~applied_filters(it, position, chunk),
                               row_bytes(it, position)))
        return false;
    hs_descriptor scratch = {it->source->sources->scratch, "the scratch file"};
    int64_t from_inputs = it->reader->totals.stored_bytes;
    bool ok =
        hs_transfer_read(it->reader, &p->transfer, p->to, scratch, spill->address + p->offset);
    it->reader->totals.stored_bytes = from_inputs;
    hs_pool_release(&spill->entry);
    return ok;
}

/* A chunk that is needed whole and contiguously is decoded straight into the destination. Any other
 * goes through the cache. */
static bool read_filtered(chunk_iterator *it, const chunk_position *position, const hs_chunk *chunk,
                          const part *p)
{
    hs_reader *reader = it->reader;
    hs_cache_entry *cached = hs_cache_find(&reader->cache, it->source, chunk->number);
    if (reader->prefetching)
        return cached || fetch_stored(it, position, chunk);
    if (!cached) {
        if (p->transfer.axes == 0 && p->transfer.size == it->chunk_bytes)
            return decode(it, position, chunk, (uint8_t *)p->to);
        cached = hs_cache_add(&reader->cache, reader->storage, it->source, chunk->number);
        if (!cached)
            return false;
        cached->unread = records_within(it, position);
        if (!decode(it, position, chunk, cached->buffer.bytes)) {
            hs_cache_drop(&reader->cache, cached);
            return false;
        }
    }
    cached->unread -= p->records;
    hs_transfer_copy(&p->transfer, p->to, (const char *)cached->buffer.bytes + p->offset);
    return true;
}

static bool read_blocks(const chunk_iterator *it, const chunk_position *position,
                        const hs_chunk *chunk, const part *p)
{
    hs_reader *reader = it->reader;
    const void *identity = it->source->identity;
    hs_open_chunk *open = hs_find_open_chunk(&reader->open_chunks, identity, chunk->number);
    if (!open) {
        open = hs_add_open_chunk(&reader->open_chunks, chunk->bytes);
        if (!open ||
            !hs_read_range(reader, it->file, open->stored.bytes, chunk->bytes, chunk->address) ||
            !hs_index_chunk(open, it->dataset, ~applied_filters(it, position, chunk), chunk->bytes,
                            row_bytes(it, position)))
            return false;
        open->identity = identity;
        open->number = chunk->number;
    }
    return hs_transfer_blocks(&reader->decoder, open, &p->transfer, p->to, p->offset,
                              &reader->totals.decoded_bytes);
}

static bool read_chunk(chunk_iterator *it, const chunk_position *position)
{
    const hs_chunk *chunk = chunk_at(it, position);
    part p;
    find_part(it, position, chunk != NULL, &p);
    if (!chunk) {
        if (!it->reader->prefetching)
            hs_transfer_copy(&p.transfer, p.to, it->dataset->fill);
        return true;
    }
    if (!applied_filters(it, position, chunk))
        return read_unfiltered(it, position, chunk, &p);
    if (it->source->spills)
        return it->reader->prefetching || read_spilled(it, position, chunk, &p);
    if (it->reader->by_blocks && hs_dataset_block_bytes(it->dataset))
        return read_blocks(it, position, chunk, &p);
    return read_filtered(it, position, chunk, &p);
}

static bool hold_file_and_map(hs_data_source *source)
{
    if (!hs_hold_file(source))
        return false;
    if (hs_hold_map(source))
        return true;
    hs_pool_release(&source->file->entry);
    return false;
}

static void release_file_and_map(hs_data_source *source)
{
    hs_pool_release(&source->map_entry);
    hs_pool_release(&source->file->entry);
}

bool hs_read_chunked(hs_reader *reader, hs_data_source *source, const hs_slab *slab,
                     const hs_destination *destination)
{
    if (!hold_file_and_map(source))
        return false;
    bool ok = true;
    if (source->has_map) {
        chunk_iterator it = {.reader = reader, .destination = destination};
        chunk_position position = {0};
        start_iterator(&it, &position, source, slab);
        do
            ok = read_chunk(&it, &position) || fail_damaged(&it, &position);
        while (ok && advance(&it, &position));
        ok = (!it.used_mapping || hs_check_mapping(source->file)) && ok;
    } else {
        ok = hs_read_by_hdf5(reader, source, slab, destination);
    }
    release_file_and_map(source);
    return ok;
}

/* Detectors compress their own chunks, with blocks of another size than the filter announces. */
static bool find_block_bytes(hs_stored_chunk *stored)
{
    uint8_t header[HS_BLOCKS_HEADER_BYTES];
    if (stored->encoding.block_bytes == 0 || stored->stored_bytes < HS_BLOCKS_HEADER_BYTES)
        return true;
    if (!stored->bytes && !hs_read_at(stored->file.descriptor, stored->file.name, header,
                                      sizeof header, stored->address))
        return false;
    hs_take_stated_block_bytes(stored->bytes ? stored->bytes : header, &stored->encoding);
    return true;
}

static bool describe_stored(chunk_iterator *it, const chunk_position *position,
                            const hs_chunk *chunk, hs_stored_chunk *stored)
{
    const hs_dataset *dataset = it->dataset;
    uint32_t applied = applied_filters(it, position, chunk);
    *stored = (hs_stored_chunk){.stored_bytes = stored_bytes(it, chunk),
                                .decoded_bytes = it->chunk_bytes,
                                .file = it->file,
                                .address = chunk->address,
                                .dataset = dataset};
    stored->host_filters = applied & ~hs_device_encoding(dataset->filters, dataset->filter_count,
                                                         ~applied, &stored->encoding);
    it->reader->totals.decoded_bytes += applied ? it->chunk_bytes : 0;
    if ((stored->host_filters || stored->stored_bytes <= SMALL_CHUNK_BYTES) &&
        !(stored->bytes = fetch_stored(it, position, chunk)))
        return false;
    if (!stored->host_filters)
        return find_block_bytes(stored);
    stored->filtered_bytes = stored->stored_bytes;
    stored->stored_bytes = it->chunk_bytes;
    return true;
}

/* A chunk that cannot be read is declined, so that hs_read reports the cause. */
static hs_visit_outcome visit_chunk(chunk_iterator *it, const chunk_position *position,
                                    const hs_chunk_visitor *visitor)
{
    const hs_chunk *chunk = chunk_at(it, position);
    hs_stored_chunk stored = hs_fill_chunk(it->dataset);
    if (chunk && !describe_stored(it, position, chunk, &stored))
        return HS_VISIT_DECLINED;
    part p;
    find_part(it, position, chunk != NULL, &p);
    stored.placement = p.transfer;
    stored.to = p.to;
    stored.offset = chunk ? p.offset : 0;
    return visitor->take(visitor->context, &stored);
}

hs_visit_outcome hs_visit_chunks(hs_reader *reader, hs_data_source *source, const hs_slab *slab,
                                 const hs_destination *destination, const hs_chunk_visitor *visitor)
{
    if (!hold_file_and_map(source))
        return HS_VISIT_FAILED;
    hs_visit_outcome outcome = HS_VISIT_DECLINED;
    if (source->has_map) {
        chunk_iterator it = {.reader = reader, .destination = destination};
        chunk_position position = {0};
        start_iterator(&it, &position, source, slab);
        do
            outcome = visit_chunk(&it, &position, visitor);
        while (outcome == HS_VISIT_TAKEN && advance(&it, &position));
        if (it.used_mapping && !hs_check_mapping(source->file))
            outcome = HS_VISIT_FAILED;
    }
    release_file_and_map(source);
    return outcome;
}
