/* Finds the bricks that hold a slab, which serves both to pack a band and to read a tile. */
#include "input/read/copies/staged_copy.h"

#include "base/system.h"
#include "data/chunk_grid.h"
#include "input/read/reader_state.h"
#include "input/read/storage.h"
#include "input/read/transfer.h"

typedef struct {
    hs_storage storage;
    const hs_band_edges *edges;
    hs_copy_shape shape;
    hs_copy_place place;
} staged_copy;

/* One of the bricks that hold part of a slab. Positions count the copy's records. */
typedef struct {
    const hs_copy_shape *shape;
    const hs_band_edges *edges;
    const hs_slab *slab;
    hs_box band, brick;                             /* the brick's start is relative to the band */
    int64_t into[HS_MAX_AXES];                      /* where the part begins within the brick */
    int64_t first[HS_MAX_AXES], count[HS_MAX_AXES]; /* the part, in the slab's records */
} brick_cursor;

/* The offset of a block, if blocks that tile an array are stored one after another in C order. */
static int64_t block_offset(const int64_t *whole, const hs_box *block, int axes)
{
    int64_t offset = 0;
    int64_t outer = 1;
    for (int d = 0; d < axes; d++) {
        offset = offset * whole[d] + outer * block->start[d];
        outer *= block->extent[d];
    }
    return offset;
}

static void seek(brick_cursor *at, int d, int64_t first)
{
    const hs_slab *held = &at->shape->slab;
    int64_t index = at->slab->start[d] + first * at->slab->step[d];
    const int64_t *edge = at->edges[d].items;
    for (int32_t span = at->edges[d].count; span > 1; span -= span / 2)
        edge += edge[span / 2] <= index ? span / 2 : 0;
    int64_t low = hs_records_before(held, d, edge[0]);
    int64_t high = hs_records_before(held, d, edge[1]);
    int64_t position = hs_records_before(held, d, index);
    int64_t tile_start = position - (position + at->shape->phase[d]) % at->shape->tile[d];
    int64_t start = hs_max(tile_start, low);
    int64_t end = hs_min(tile_start + at->shape->tile[d], high);
    at->band.start[d] = low;
    at->band.extent[d] = high - low;
    at->brick.start[d] = start - low;
    at->brick.extent[d] = end - start;
    at->into[d] = position - start;
    at->first[d] = first;
    at->count[d] =
        hs_records_before(at->slab, d, held->start[d] + (end - 1) * held->step[d] + 1) - first;
}

static void first_brick(brick_cursor *at)
{
    for (int d = 0; d < at->slab->axes; d++)
        seek(at, d, 0);
}

static bool next_brick(brick_cursor *at)
{
    for (int d = at->slab->axes - 1; d >= 0; d--) {
        int64_t next = at->first[d] + at->count[d];
        bool more = next < at->slab->count[d];
        if (more || at->first[d] > 0)
            seek(at, d, more ? next : 0);
        if (more)
            return true;
    }
    return false;
}

/* Sets the strides of the cursor's part, and returns its offset within the packed band. */
static int64_t locate_part(const brick_cursor *at, int64_t *strides)
{
    int axes = at->slab->axes;
    int64_t stride = at->shape->record_size;
    int64_t offset = block_offset(at->band.extent, &at->brick, axes) * stride;
    for (int d = axes - 1; d >= 0; d--) {
        offset += at->into[d] * stride;
        strides[d] = at->count[d] > 1 ? at->slab->step[d] / at->shape->slab.step[d] * stride : 0;
        stride *= at->brick.extent[d];
    }
    return offset;
}

/* The part of a band that a copy holds, in the copy's records. */
static hs_box held_part(const hs_copy_shape *shape, const hs_slab *band)
{
    hs_box part = {.axes = band->axes};
    for (int d = 0; d < band->axes; d++) {
        part.start[d] = hs_records_before(&shape->slab, d, band->start[d]);
        part.extent[d] =
            hs_records_before(&shape->slab, d, band->start[d] + band->count[d]) - part.start[d];
    }
    return part;
}

int64_t hs_band_share(const hs_copy_shape *shape, const hs_slab *band)
{
    hs_box part = held_part(shape, band);
    return hs_product(part.extent, part.axes) * shape->record_size;
}

void hs_pack_band(const hs_copy_shape *shape, const hs_band_edges *edges, const hs_slab *band,
                  const char *records, char *packed)
{
    hs_slab slab = shape->slab;
    for (int d = 0; d < slab.axes; d++)
        hs_clip_slab(&slab, d, band->start[d], band->start[d] + band->count[d]);
    hs_destination source;
    hs_set_packed_strides(&source, band, shape->record_size);
    brick_cursor at = {.shape = shape, .edges = edges, .slab = &slab};
    hs_transfer transfer = {0};
    first_brick(&at);
    do {
        const char *from = records;
        transfer.axes = slab.axes;
        transfer.size = shape->record_size;
        int64_t offset = locate_part(&at, transfer.to);
        for (int d = 0; d < slab.axes; d++) {
            int64_t index = slab.start[d] + at.first[d] * slab.step[d];
            from += (index - band->start[d]) * source.strides[d];
            transfer.count[d] = at.count[d];
            transfer.from[d] = at.count[d] > 1 ? slab.step[d] * source.strides[d] : 0;
        }
        hs_transfer_simplify(&transfer);
        hs_transfer_copy(&transfer, packed + offset, from);
    } while (next_brick(&at));
}

static int64_t band_address(const staged_copy *copy, const hs_box *part)
{
    const hs_slab *held = &copy->shape.slab;
    return copy->place.address +
           block_offset(held->count, part, held->axes) * copy->shape.record_size;
}

bool hs_store_band(hs_storage *storage, const hs_slab *band, const char *packed)
{
    const staged_copy *copy = (const staged_copy *)storage;
    hs_box part = held_part(&copy->shape, band);
    int64_t address = band_address(copy, &part);
    int64_t bytes = hs_band_share(&copy->shape, band);
    if (!copy->place.memory)
        return hs_write_at(copy->place.file, copy->place.name, packed, bytes, address);
    memcpy(copy->place.memory + address, packed, (size_t)bytes);
    return true;
}

static bool holds(const hs_slab *held, const hs_slab *slab)
{
    for (int d = 0; d < slab->axes; d++) {
        if (slab->start[d] < held->start[d] || hs_last_index(slab, d) > hs_last_index(held, d) ||
            (slab->start[d] - held->start[d]) % held->step[d] != 0)
            return false;
    }
    return true;
}

static bool read_part(hs_reader *reader, const staged_copy *copy, const hs_transfer *transfer,
                      char *to, int64_t address)
{
    if (copy->place.memory) {
        hs_transfer_copy(transfer, to, copy->place.memory + address);
        return true;
    }
    int64_t from_inputs = reader->totals.stored_bytes;
    hs_descriptor scratch = {copy->place.file, copy->place.name};
    bool ok = hs_transfer_read(reader, transfer, to, scratch, address);
    reader->totals.stored_bytes = from_inputs;
    return ok;
}

/* A box that overhangs the whole array asks for the first record, but any record will do. */
static bool stands_for_any(const hs_slab *slab)
{
    for (int d = 0; d < slab->axes; d++) {
        if (slab->start[d] != 0 || slab->count[d] != 1)
            return false;
    }
    return true;
}

static bool read_staged(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records)
{
    const staged_copy *copy = (const staged_copy *)storage;
    int64_t size = copy->shape.record_size;
    hs_transfer transfer = {.size = size};
    if (!holds(&copy->shape.slab, slab))
        return stands_for_any(slab)
                   ? read_part(reader, copy, &transfer, records, copy->place.address)
                   : hs_fail("internal error: a tile of %s was not staged", storage->layout.name);
    hs_destination destination;
    hs_set_packed_strides(&destination, slab, size);
    brick_cursor at = {.shape = &copy->shape, .edges = copy->edges, .slab = slab};
    first_brick(&at);
    do {
        char *to = records;
        transfer.axes = slab->axes;
        transfer.size = size;
        int64_t address = band_address(copy, &at.band) + locate_part(&at, transfer.from);
        for (int d = 0; d < slab->axes; d++) {
            to += at.first[d] * destination.strides[d];
            transfer.count[d] = at.count[d];
            transfer.to[d] = destination.strides[d];
        }
        hs_transfer_simplify(&transfer);
        if (!read_part(reader, copy, &transfer, to, address))
            return false;
    } while (next_brick(&at));
    return true;
}

hs_storage *hs_staged_copy_create(hs_arena *arena, const hs_storage_layout *layout,
                                  const hs_band_edges *edges, const hs_copy_shape *shape,
                                  hs_copy_place place)
{
    staged_copy copy = {{.layout = *layout, .read = read_staged}, edges, *shape, place};
    return hs_arena_copy(arena, &copy, sizeof copy);
}
