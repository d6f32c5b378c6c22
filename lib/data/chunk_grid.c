/* Finds chunks by arithmetic, after a binary search for the piece. */
#include "data/chunk_grid.h"

static bool is_joined_along(const hs_storage_layout *layout, int d)
{
    return d == layout->join_axis && layout->piece_count > 1;
}

hs_chunk_range hs_chunk_around(const hs_storage_layout *layout, int d, int64_t index)
{
    int64_t origin = 0;
    int64_t edge = layout->shape.extent[d];
    int64_t length = layout->chunk[d];
    if (is_joined_along(layout, d)) {
        int32_t piece = 0;
        for (int32_t end = layout->piece_count; end - piece > 1;) {
            int32_t middle = piece + (end - piece) / 2;
            *(layout->piece_starts[middle] <= index ? &piece : &end) = middle;
        }
        origin = layout->piece_starts[piece];
        edge = layout->piece_starts[piece + 1];
        length = layout->piece_chunks[piece];
    }
    int64_t start = index - (index - origin) % length;
    return (hs_chunk_range){start, hs_min(start + length, edge), length};
}

int64_t hs_longest_chunk(const hs_storage_layout *layout, int d)
{
    int64_t longest = layout->chunk[d];
    for (int32_t p = 0; is_joined_along(layout, d) && p < layout->piece_count; p++)
        longest = hs_max(longest, layout->piece_chunks[p]);
    return longest;
}

bool hs_slab_meets(const hs_slab *slab, const hs_slab *box)
{
    for (int d = 0; d < slab->axes; d++) {
        if (hs_records_before(slab, d, box->start[d]) ==
            hs_records_before(slab, d, box->start[d] + box->count[d]))
            return false;
    }
    return true;
}

bool hs_any_slab_meets(const hs_slab *slabs, int32_t count, const hs_slab *box)
{
    for (int32_t k = 0; k < count; k++) {
        if (hs_slab_meets(&slabs[k], box))
            return true;
    }
    return false;
}

static void seek(const hs_storage_layout *layout, const hs_slab *slab, int d, int64_t first,
                 hs_chunk_cursor *cursor)
{
    hs_chunk_range range = hs_chunk_around(layout, d, slab->start[d] + first * slab->step[d]);
    cursor->chunk.start[d] = range.start;
    cursor->chunk.step[d] = 1;
    cursor->chunk.count[d] = range.end - range.start;
    cursor->first[d] = first;
    cursor->count[d] = hs_records_before(slab, d, range.end) - first;
}

void hs_first_chunk(const hs_storage_layout *layout, const hs_slab *slab, hs_chunk_cursor *cursor)
{
    cursor->chunk.axes = slab->axes;
    for (int d = 0; d < slab->axes; d++)
        seek(layout, slab, d, 0, cursor);
}

bool hs_next_chunk(const hs_storage_layout *layout, const hs_slab *slab, hs_chunk_cursor *cursor)
{
    for (int d = slab->axes - 1; d >= 0; d--) {
        int64_t next = cursor->first[d] + cursor->count[d];
        bool more = next < slab->count[d];
        seek(layout, slab, d, more ? next : 0, cursor);
        if (more)
            return true;
    }
    return false;
}
