/* Reads a band chunk by chunk, so that the chunks which slices pass over or conditions rule out
 * cost nothing. */
#include "run/pass/band_reader.h"

bool hs_read_band(hs_band_reader *reader, hs_storage *storage, const hs_slab *band,
                  int64_t capacity, const hs_staged_part *wanted)
{
    if (!reader->reader && !((reader->reader = hs_reader_create(0)) &&
                             (reader->records = hs_buffer_allocate(capacity)) &&
                             (reader->spare = hs_buffer_allocate(capacity))))
        return false;
    const hs_storage_layout *layout = hs_layout_of(storage);
    hs_chunk_cursor cursor;
    hs_first_chunk(layout, band, &cursor);
    do {
        hs_slab part = hs_part_in_chunk(band, &cursor);
        if (hs_is_wanted(wanted, &part) &&
            !hs_read_part(reader->reader, storage, &part, band, reader->records))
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
