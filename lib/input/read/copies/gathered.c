/* Halves a slab until it takes one row of the table, or until all the rows from the least that it
 * takes to the greatest fit a buffer. So short rows do not cost a system call each. */
#include "input/read/copies/gathered.h"

#include "input/read/reader.h"
#include "input/read/reader_state.h"
#include "input/read/storage.h"
#include "input/read/transfer.h"

/* Rows that are this long are read one by one, straight to their places. */
#define LONG_ROW_BYTES (16 * HS_KIB)

typedef struct {
    hs_storage storage;
    hs_storage *table;
    int axis;
    const int64_t *rows;
    int64_t piece_starts[2], piece_chunk;
} gathered_view;

static int64_t row_at(const gathered_view *view, const hs_slab *slab, int64_t k)
{
    return view->rows[slab->start[view->axis] + k * slab->step[view->axis]];
}

/* Returns the least slab of the table that holds all records of a slab of the view. */
static hs_slab covering_slab(const gathered_view *view, const hs_slab *slab)
{
    int64_t least = INT64_MAX;
    int64_t greatest = 0;
    for (int64_t k = 0; k < slab->count[view->axis]; k++) {
        least = hs_min(least, row_at(view, slab, k));
        greatest = hs_max(greatest, row_at(view, slab, k));
    }
    hs_slab cover = *slab;
    cover.start[view->axis] = least;
    cover.step[view->axis] = 1;
    cover.count[view->axis] = greatest - least + 1;
    return cover;
}

static bool read_gathered(hs_reader *reader, hs_storage *storage, const hs_slab *slab,
                          void *records);

static bool read_halves(hs_reader *reader, hs_storage *storage, hs_slab slab, char *records)
{
    hs_slab half = hs_take_first_half(&slab);
    int64_t bytes = hs_product(half.count, half.axes) * storage->layout.record_size;
    return read_gathered(reader, storage, &half, records) &&
           read_gathered(reader, storage, &slab, records + bytes);
}

static bool read_gathered(hs_reader *reader, hs_storage *storage, const hs_slab *slab,
                          void *records)
{
    const gathered_view *view = (const gathered_view *)storage;
    int axis = view->axis;
    hs_slab cover = covering_slab(view, slab);
    if (slab->count[axis] == 1)
        return hs_read(reader, view->table, &cover, records);
    int64_t outer = hs_product(slab->count, axis);
    int64_t row_bytes =
        hs_product(slab->count + axis + 1, slab->axes - axis - 1) * storage->layout.record_size;
    int64_t bytes = outer * cover.count[axis] * row_bytes;
    if (bytes > HS_SIEVE_BYTES || row_bytes >= LONG_ROW_BYTES)
        return read_halves(reader, storage, *slab, records);
    char *from = (char *)hs_work_buffer_reserve(&reader->gathered, bytes);
    if (!from || !hs_read(reader, view->table, &cover, from))
        return false;
    char *to = records;
    for (int64_t done = 0; done < outer; done++, from += cover.count[axis] * row_bytes)
        for (int64_t k = 0; k < slab->count[axis]; k++, to += row_bytes)
            memcpy(to, from + (row_at(view, slab, k) - cover.start[axis]) * row_bytes,
                   (size_t)row_bytes);
    return true;
}

hs_storage *hs_gathered_storage(hs_arena *arena, hs_storage *table, int axis, const int64_t *rows,
                                int64_t count)
{
    gathered_view *view = HS_NEW(arena, gathered_view, 1);
    if (!view)
        return NULL;
    *view = (gathered_view){.storage = {.layout = table->layout, .read = read_gathered},
                            .table = table,
                            .axis = axis,
                            .rows = rows};
    hs_storage_layout *layout = &view->storage.layout;
    layout->shape.extent[axis] = count;
    layout->chunk[axis] = hs_max(count, 1);
    view->piece_starts[1] = layout->shape.extent[0];
    view->piece_chunk = layout->chunk[0];
    layout->piece_starts = view->piece_starts;
    layout->piece_chunks = &view->piece_chunk;
    layout->stored_bytes =
        hs_product(layout->shape.extent, layout->shape.axes) * layout->record_size;
    layout->reader_bytes += HS_SIEVE_BYTES;
    layout->path = "gathered, from scratch";
    return &view->storage;
}
