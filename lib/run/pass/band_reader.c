/* Reads a band chunk by chunk, so that chunks which strided or distant slices pass over cost
 * nothing. */
#include "run/pass/band_reader.h"

#include "data/chunk_grid.h"
#include "input/read/transfer.h"

static bool read_part(hs_band_reader *r, hs_storage *storage, const hs_slab *band,
                      const hs_chunk_cursor *cursor)
{
    int64_t size = hs_layout_of(storage)->record_size;
    hs_destination place = {.data = r->records};
    hs_set_packed_strides(&place, band, size);
    hs_slab part = *band;
    for (int d = 0; d < band->axes; d++) {
        part.start[d] += cursor->first[d];
        part.count[d] = cursor->count[d];
        place.data += cursor->first[d] * place.strides[d];
    }
    hs_transfer scatter = hs_plan_scatter(&part, size, &place);
    if (!hs_read(r->reader, storage, &part, scatter.axes == 0 ? place.data : r->spare))
        return false;
    if (scatter.axes > 0)
        hs_transfer_copy(&scatter, place.data, r->spare);
    return true;
}

bool hs_read_band(hs_band_reader *reader, hs_storage *storage, const hs_slab *band,
                  int64_t capacity, const hs_slab *needed, int32_t count)
{
    if (!reader->reader && !((reader->reader = hs_reader_create(0)) &&
                             (reader->records = hs_buffer_allocate(capacity)) &&
                             (reader->spare = hs_buffer_allocate(capacity))))
        return false;
    const hs_storage_layout *layout = hs_layout_of(storage);
    hs_chunk_cursor cursor;
    hs_first_chunk(layout, band, &cursor);
    do {
        if (hs_any_slab_meets(needed, count, &cursor.chunk) &&
            !read_part(reader, storage, band, &cursor))
            return false;
    } while (hs_next_chunk(layout, band, &cursor));
    return true;
}

hs_read_totals hs_band_reader_close(hs_band_reader *reader)
{
    hs_read_totals totals = {0};
    if (reader->reader)
        totals = *hs_reader_totals(reader->reader);
    hs_reader_destroy(reader->reader);
    hs_buffer_release(reader->records);
    hs_buffer_release(reader->spare);
    return totals;
}
