/* Breaks a slab down by piece and by virtual source, as reader.c does. */
#include "input/read/chunked/stored_chunks.h"

#include "base/clock.h"
#include "data/chunk_grid.h"
#include "input/read/chunked/chunks.h"
#include "input/read/mapped_parts.h"
#include "input/read/reader_state.h"

/* How many pairs of mappings one slab may compare, to show that they do not overlap. */
enum { MOST_COMPARISONS = 1 << 16 };

typedef struct {
    hs_reader *reader;
    const hs_chunk_visitor *visitor;
    int64_t patience;
} slab_visit;

static hs_visit_outcome visit_fill(const slab_visit *visit, const hs_dataset *dataset,
                                   const hs_slab *slab, const hs_destination *destination)
{
    hs_stored_chunk fill = hs_fill_chunk(dataset);
    fill.placement = hs_plan_fill(slab, dataset->record.size, destination);
    fill.to = destination->data;
    fill.is_background = true;
    return visit->visitor->take(visit->visitor->context, &fill);
}

static hs_visit_outcome visit_chunked(const slab_visit *visit, const hs_dataset *dataset,
                                      const hs_slab *slab, const hs_destination *destination)
{
    if (dataset->layout_class != HS_CHUNKED || hs_is_spilled(dataset->source->sources, dataset))
        return HS_VISIT_DECLINED;
    return hs_visit_chunks(visit->reader, dataset->source, slab, destination, visit->visitor);
}

/* A device places chunks in no particular order, so it cannot take mappings that overlap. A source
 * that is virtual itself may have gaps, whose fill value would overlap the outer one. */
static hs_visit_outcome visit_virtual(slab_visit *visit, const hs_dataset *dataset,
                                      const hs_slab *slab, const hs_destination *destination,
                                      bool may_have_gaps)
{
    int64_t uncovered = hs_product(slab->count, slab->axes);
    for (hs_mapped_part part = {0}; hs_next_mapped_part(dataset, slab, destination, &part);) {
        if (part.mapping->converts || hs_may_be_overlapped(dataset, part.mapping, &visit->patience))
            return HS_VISIT_DECLINED;
        uncovered -= part.records;
    }
    hs_visit_outcome outcome = HS_VISIT_TAKEN;
    if (uncovered > 0)
        outcome = may_have_gaps ? visit_fill(visit, dataset, slab, destination) : HS_VISIT_DECLINED;
    for (hs_mapped_part part = {0};
         outcome == HS_VISIT_TAKEN && hs_next_mapped_part(dataset, slab, destination, &part);) {
        const hs_dataset *source = part.mapping->source;
        outcome = source->layout_class == HS_VIRTUAL
                      ? visit_virtual(visit, source, &part.slab, &part.destination, false)
                      : visit_chunked(visit, source, &part.slab, &part.destination);
    }
    return outcome;
}

static hs_visit_outcome visit_piece(slab_visit *visit, const hs_piece *piece, const hs_slab *slab,
                                    const hs_destination *destination)
{
    const hs_dataset *dataset = piece->dataset;
    /* A NetCDF variable may be shorter than its unlimited dimension. */
    bool is_within = true;
    for (int axis = 0; axis < slab->axes; axis++)
        is_within &= hs_last_index(slab, axis) < dataset->extent[axis];
    if (!is_within || piece->conversion || dataset->record.swapped)
        return HS_VISIT_DECLINED;
    return dataset->layout_class == HS_VIRTUAL
               ? visit_virtual(visit, dataset, slab, destination, true)
               : visit_chunked(visit, dataset, slab, destination);
}

hs_visit_outcome hs_visit_stored_chunks(hs_reader *reader, hs_storage *storage, const hs_slab *slab,
                                        void *records, const hs_chunk_visitor *visitor)
{
    const hs_storage_layout *layout = &storage->layout;
    slab_visit visit = {reader, visitor, MOST_COMPARISONS};
    int64_t decoded_before = reader->totals.decoded_bytes;
    hs_destination destination = {0};
    hs_set_packed_strides(&destination, slab, layout->record_size);
    hs_visit_outcome outcome = HS_VISIT_TAKEN;
    for (hs_portion p = {0}; outcome == HS_VISIT_TAKEN && hs_next_portion(layout, slab, &p);) {
        destination.data = (char *)records + p.done * destination.strides[layout->join_axis];
        const hs_piece *piece = hs_hold_piece(&storage->pieces, p.piece);
        if (!piece)
            return HS_VISIT_FAILED;
        outcome = visit_piece(&visit, piece, &p.slab, &destination);
        hs_release_piece(&storage->pieces, p.piece);
    }
    if (outcome != HS_VISIT_TAKEN)
        reader->totals.decoded_bytes = decoded_before;
    return outcome;
}

static bool undo_host_filters(hs_reader *reader, const hs_stored_chunk *chunk, uint8_t *to)
{
    double began = hs_seconds();
    hs_codec_buffers coded = {chunk->bytes, chunk->filtered_bytes, to, chunk->stored_bytes};
    bool ok = to && hs_decode_chunk(&reader->decoder, chunk->dataset->filters,
                                    chunk->dataset->filter_count, ~chunk->host_filters, &coded,
                                    coded.capacity);
    reader->totals.decode_seconds += hs_seconds() - began;
    return ok;
}

bool hs_read_stored(hs_reader *reader, const hs_stored_chunk *chunk, int64_t offset, int64_t bytes,
                    void *to)
{
    const uint8_t *from = chunk->bytes;
    if (!from)
        return hs_read_range(reader, chunk->file, to, bytes, chunk->address + offset);
    if (chunk->host_filters && bytes == chunk->stored_bytes)
        return undo_host_filters(reader, chunk, to);
    if (chunk->host_filters) {
        uint8_t *whole = hs_work_buffer_reserve(&reader->staged, chunk->stored_bytes);
        if (offset == 0 && !undo_host_filters(reader, chunk, whole))
            return false;
        from = whole;
    }
    memcpy(to, from + offset, (size_t)bytes);
    return true;
}
