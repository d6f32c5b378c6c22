/* Reads a part of a slab to its place among the slab's records. */
#include "data/chunk_grid.h"
#include "input/read/reader.h"
#include "input/read/reader_state.h"
#include "input/read/transfer.h"

#define BUFFER_BYTES (256 * HS_KIB)

/* A part whose place is not contiguous passes through a buffer. Unless it is an encoded chunk,
 * which should be decoded in one go, it is halved until it fits. */
static bool read_to_place(hs_reader *reader, hs_storage *storage, hs_slab part,
                          const hs_slab *whole, char *records)
{
    const hs_storage_layout *layout = hs_layout_of(storage);
    hs_destination place = {.data = records};
    hs_set_packed_strides(&place, whole, layout->record_size);
    for (int d = 0; d < whole->axes; d++)
        place.data += hs_records_before(whole, d, part.start[d]) * place.strides[d];
    hs_transfer scatter = hs_plan_scatter(&part, layout->record_size, &place);
    if (scatter.axes == 0)
        return hs_read(reader, storage, &part, place.data);
    int64_t bytes = hs_product(part.count, part.axes) * layout->record_size;
    if (bytes > BUFFER_BYTES && !layout->whole_chunks) {
        hs_slab half = hs_take_first_half(&part);
        return read_to_place(reader, storage, half, whole, records) &&
               read_to_place(reader, storage, part, whole, records);
    }
    char *buffer = (char *)hs_work_buffer_reserve(&reader->scattered, bytes);
    if (!buffer || !hs_read(reader, storage, &part, buffer))
        return false;
    hs_transfer_copy(&scatter, place.data, buffer);
    return true;
}

bool hs_read_part(hs_reader *reader, hs_storage *storage, const hs_slab *part, const hs_slab *whole,
                  void *records)
{
    const hs_storage_layout *layout = hs_layout_of(storage);
    if (!layout->whole_chunks)
        return read_to_place(reader, storage, *part, whole, records);
    hs_chunk_cursor cursor;
    hs_first_chunk(layout, part, &cursor);
    do {
        if (!read_to_place(reader, storage, hs_part_in_chunk(part, &cursor), whole, records))
            return false;
    } while (hs_next_chunk(layout, part, &cursor));
    return true;
}
