/* Breaks a slab down until it lies in one dataset of one file: first by piece, then by virtual
 * source. The dataset's layout then decides how it is read.
 *
 * The calls run hs_read, read_piece (type conversion), read_records (byte order) and read_within
 * (layout). */
#include "input/read/reader.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/system.h"
#include "data/chunk_grid.h"
#include "input/model/byte_order.h"
#include "input/read/chunked/chunks.h"
#include "input/read/fallback.h"
#include "input/read/mapped_parts.h"
#include "input/read/reader_state.h"

hs_reader *hs_reader_create(int64_t cache_bytes)
{
    hs_reader *reader = hs_allocate(1, sizeof *reader);
    if (reader)
        reader->cache.limit = cache_bytes;
    return reader;
}

void hs_reader_destroy(hs_reader *reader)
{
    if (!reader)
        return;
    hs_decoder_free(&reader->decoder);
    hs_cache_free(&reader->cache);
    hs_free_open_chunks(&reader->open_chunks);
    hs_buffer_release(reader->sieve.bytes);
    hs_buffer_release(reader->stored.bytes);
    hs_buffer_release(reader->staged.bytes);
    hs_buffer_release(reader->converted.bytes);
    hs_buffer_release(reader->scattered.bytes);
    hs_buffer_release(reader->gathered.bytes);
    free(reader);
}

const hs_storage_layout *hs_layout_of(const hs_storage *storage)
{
    return &storage->layout;
}

const hs_read_totals *hs_reader_totals(const hs_reader *reader)
{
    return &reader->totals;
}

/* `swap` is as for hs_transfer_read_swapped. */
static bool read_contiguous(hs_reader *reader, hs_data_source *source, const hs_slab *slab,
                            const hs_destination *destination, int swap)
{
    const hs_dataset *dataset = source->dataset;
    hs_transfer transfer = {.axes = slab->axes, .size = dataset->record.size};
    int64_t address = dataset->address;
    int64_t stride = dataset->record.size;
    for (int axis = slab->axes - 1; axis >= 0; axis--) {
        stride = axis == 0 && dataset->row_stride ? dataset->row_stride : stride;
        transfer.count[axis] = slab->count[axis];
        transfer.to[axis] = destination->strides[axis];
        transfer.from[axis] = slab->count[axis] > 1 ? slab->step[axis] * stride : 0;
        address += slab->start[axis] * stride;
        stride *= dataset->extent[axis];
    }
    hs_transfer_simplify(&transfer);
    if (!hs_hold_file(source))
        return false;
    hs_descriptor input = {source->file->descriptor, dataset->file};
    bool ok = hs_gather_mapped(reader, source->file, &transfer, destination->data, address, swap,
                               dataset->row_stride != 0) ||
              hs_transfer_read_swapped(reader, &transfer, destination->data, input, address, swap);
    hs_pool_release(&source->file->entry);
    return ok;
}

static bool read_within(hs_reader *reader, const hs_dataset *dataset, const hs_slab *slab,
                        const hs_destination *destination);

static bool convert_records(const hs_record *from, const hs_record *to, void *records,
                            int64_t count)
{
    hs_swap_records(from, records, count);
    bool ok = hs_hdf5_convert(from->fields->type, to->fields->type, records, count);
    hs_swap_records(to, records, count);
    return ok;
}

/* Reads a slab of a mapping's source, converted to the type of the virtual dataset. */
static bool read_virtual_source(hs_reader *reader, const hs_record *record,
                                const hs_virtual_mapping *mapping, const hs_slab *slab,
                                const hs_destination *destination)
{
    const hs_dataset *source = mapping->source;
    if (!mapping->converts || reader->prefetching)
        return read_within(reader, source, slab, destination);
    int64_t count = hs_product(slab->count, slab->axes);
    hs_destination packed = {
        .data = hs_buffer_allocate(count * hs_max(source->record.size, record->size))};
    hs_set_packed_strides(&packed, slab, source->record.size);
    bool ok = packed.data && read_within(reader, source, slab, &packed) &&
              convert_records(&source->record, record, packed.data, count);
    hs_transfer scatter = hs_plan_scatter(slab, record->size, destination);
    if (ok)
        hs_transfer_copy(&scatter, destination->data, packed.data);
    hs_buffer_release(packed.data);
    return ok;
}

/* Records that no mapping covers get the fill value, and where mappings overlap the later one wins,
 * as in HDF5. */
static bool read_virtual(hs_reader *reader, const hs_dataset *dataset, const hs_slab *slab,
                         const hs_destination *destination)
{
    bool filled = reader->prefetching;
    for (hs_mapped_part part = {0}; hs_next_mapped_part(dataset, slab, destination, &part);) {
        if (!filled && part.records < hs_product(slab->count, slab->axes))
            hs_fill_slab(dataset, slab, destination);
        filled = true;
        if (!read_virtual_source(reader, &dataset->record, part.mapping, &part.slab,
                                 &part.destination))
            return false;
    }
    if (!filled)
        hs_fill_slab(dataset, slab, destination);
    return true;
}

/* Reads a slab that lies within the dataset's extent, and leaves the stored byte order as it is. */
static bool read_within(hs_reader *reader, const hs_dataset *dataset, const hs_slab *slab,
                        const hs_destination *destination)
{
    switch (dataset->layout_class) {
    case HS_CONTIGUOUS:
        return read_contiguous(reader, dataset->source, slab, destination, 0);
    case HS_CHUNKED:
        return hs_read_chunked(reader, dataset->source, slab, destination);
    case HS_VIRTUAL:
        return read_virtual(reader, dataset, slab, destination);
    case HS_BY_HDF5:
        return hs_read_by_hdf5(reader, dataset->source, slab, destination);
    case HS_UNWRITTEN:
        /* A damaged index can make HDF5 count no chunks, so that the dataset only seems
         * unwritten. */
        if (dataset->chunk && !hs_check_indexes(dataset->source))
            return false;
        break;
    }
    if (!reader->prefetching)
        hs_fill_slab(dataset, slab, destination);
    return true;
}

/* Reads records packed and in native byte order. A NetCDF variable may be shorter than its
 * unlimited dimension, so any part of the slab past the dataset's end gets the fill value. */
static bool read_records(hs_reader *reader, const hs_dataset *dataset, const hs_slab *slab,
                         void *records)
{
    hs_destination destination = {.data = records};
    hs_set_packed_strides(&destination, slab, reader->prefetching ? 0 : dataset->record.size);
    hs_slab within = *slab;
    for (int axis = 0; axis < slab->axes; axis++)
        if (hs_last_index(slab, axis) >= dataset->extent[axis])
            hs_clip_slab(&within, axis, 0, dataset->extent[axis]);
    int64_t count = hs_product(slab->count, slab->axes);
    int64_t count_within = hs_product(within.count, slab->axes);
    /* Plain numbers are swapped as they are picked from between other data, which saves a pass. */
    const hs_field *field = dataset->record.fields;
    if (dataset->layout_class == HS_CONTIGUOUS && field->kind == HS_FIELD_ELEMENT &&
        field->swapped && field->size == dataset->record.size && count_within == count && count > 0)
        return read_contiguous(reader, dataset->source, slab, &destination, field->size);
    if (count_within < count && !reader->prefetching)
        hs_fill_slab(dataset, slab, &destination);
    if (count_within > 0 && !read_within(reader, dataset, &within, &destination))
        return false;
    if (!reader->prefetching)
        hs_swap_records(&dataset->record, records, count);
    return true;
}

static bool read_piece(hs_reader *reader, const hs_piece *piece, const hs_slab *slab,
                       const hs_destination *destination);

/* Splits a slab that is too large for the staging buffer along its outermost axis of several
 * records. */
static bool read_halves(hs_reader *reader, const hs_piece *piece, const hs_slab *slab,
                        const hs_destination *destination)
{
    int axis = 0;
    while (slab->count[axis] == 1)
        axis++;
    hs_slab half = *slab;
    hs_destination rest = *destination;
    half.count[axis] /= 2;
    if (!read_piece(reader, piece, &half, destination))
        return false;
    rest.data += half.count[axis] * destination->strides[axis];
    half.start[axis] += half.count[axis] * slab->step[axis];
    half.count[axis] = slab->count[axis] - half.count[axis];
    return read_piece(reader, piece, &half, &rest);
}

/* Reads a slab of one piece. Records pass through the reader's staging buffers only if they must be
 * converted or the destination is not contiguous. */
static bool read_piece(hs_reader *reader, const hs_piece *piece, const hs_slab *slab,
                       const hs_destination *destination)
{
    const hs_dataset *dataset = piece->dataset;
    int64_t size = reader->storage->layout.record_size;
    hs_transfer scatter = hs_plan_scatter(slab, size, destination);
    if (scatter.axes == 0 && !piece->conversion)
        return read_records(reader, dataset, slab, destination->data);
    int64_t count = hs_product(slab->count, slab->axes);
    if (count > 1 && count * dataset->record.size > HS_STAGING_BYTES)
        return read_halves(reader, piece, slab, destination);
    char *records = (char *)hs_work_buffer_reserve(&reader->staged, count * dataset->record.size);
    if (!records || !read_records(reader, dataset, slab, records))
        return false;
    if (piece->conversion) {
        char *elements = scatter.axes == 0
                             ? destination->data
                             : (char *)hs_work_buffer_reserve(&reader->converted, count * size);
        if (!elements ||
            !hs_convert_field(piece->conversion, records, dataset->record.size, count, elements))
            return hs_fail_within("%s: %s", dataset->file, dataset->path);
        records = elements;
    }
    if (scatter.axes > 0)
        hs_transfer_copy(&scatter, destination->data, records);
    return true;
}

static bool read_pieces(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records)
{
    const hs_storage_layout *layout = &storage->layout;
    reader->storage = storage;
    hs_destination destination = {0};
    hs_set_packed_strides(&destination, slab, layout->record_size);
    bool ok = hs_cache_begin(&reader->cache, storage);
    for (hs_portion p = {0}; ok && hs_next_portion(layout, slab, &p);) {
        destination.data = (char *)records + p.done * destination.strides[layout->join_axis];
        const hs_piece *piece = hs_hold_piece(&storage->pieces, p.piece);
        if (!piece)
            return false;
        ok = read_piece(reader, piece, &p.slab, &destination);
        hs_release_piece(&storage->pieces, p.piece);
    }
    return ok;
}

bool hs_read(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records)
{
    /* All of the time that is not spent in read calls counts as decoding. */
    hs_read_totals *totals = &reader->totals;
    double start = hs_seconds() - totals->read_seconds - totals->decode_seconds;
    bool ok = (storage->read ? storage->read : read_pieces)(reader, storage, slab, records);
    totals->decode_seconds = hs_seconds() - totals->read_seconds - start;
    return ok;
}

bool hs_read_by_blocks(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records)
{
    reader->by_blocks = true;
    bool ok = hs_read(reader, storage, slab, records);
    reader->by_blocks = false;
    return ok;
}

void hs_expect_other_chunks(hs_reader *reader, int64_t bytes)
{
    hs_release_open_chunks(&reader->open_chunks);
    reader->open_chunks.limit = bytes;
}

void hs_read_ahead(hs_reader *reader, hs_storage *storage, const hs_slab *slab)
{
    if (reader->prefetch_reads == 0 || !storage->pieces.items)
        return;
    /* This follows the path of a real read but writes nothing. A failure is ignored, since the real
     * read will meet it again. */
    char nowhere = 0;
    reader->storage = storage;
    reader->prefetching = true;
    bool ok = true;
    for (hs_portion p = {0}; ok && hs_next_portion(&storage->layout, slab, &p);) {
        const hs_piece *piece = hs_hold_piece(&storage->pieces, p.piece);
        if (!piece)
            break;
        ok = read_records(reader, piece->dataset, &p.slab, &nowhere);
        hs_release_piece(&storage->pieces, p.piece);
    }
    reader->prefetching = false;
}
