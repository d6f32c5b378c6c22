/* An axis is a list of evenly cut segments, so that its tiles need not be listed. */
#include "plan/cuts.h"

int64_t hs_tile_total(const hs_cuts *cuts)
{
    return cuts->segments.items[cuts->segments.count - 1].first_tile;
}

/* Binary search for the segment that holds a tile, or else a coordinate. */
static const hs_axis_segment *find_segment(const hs_cuts *cuts, int64_t wanted, bool by_tile)
{
    const hs_axis_segment *found = cuts->segments.items;
    for (int32_t span = cuts->segments.count; span > 1; span -= span / 2) {
        const hs_axis_segment *middle = found + span / 2;
        found = (by_tile ? middle->first_tile : middle->start) <= wanted ? middle : found;
    }
    return found;
}

int64_t hs_tile_start(const hs_cuts *cuts, int64_t tile)
{
    const hs_axis_segment *segment = find_segment(cuts, tile, true);
    int64_t into = (tile - segment->first_tile) * segment->extent - segment->phase;
    return segment->start + hs_max(into, 0);
}

int64_t hs_tile_at(const hs_cuts *cuts, int64_t coordinate)
{
    const hs_axis_segment *segment = find_segment(cuts, coordinate, false);
    return segment->first_tile + (coordinate - segment->start + segment->phase) / segment->extent;
}

static bool add_segment(hs_arena *arena, hs_cuts *cuts, hs_axis_segment segment)
{
    if (cuts->segments.count > 0) {
        const hs_axis_segment *last = &cuts->segments.items[cuts->segments.count - 1];
        int64_t length = segment.start - last->start + last->phase;
        segment.first_tile = last->first_tile + hs_max(hs_ceil_div(length, last->extent), 1);
    }
    return HS_APPEND(arena, &cuts->segments, segment);
}

static bool follows_pieces(const hs_fetch *fetch, int axis)
{
    const hs_storage_layout *layout = fetch ? fetch->layout : NULL;
    return layout && layout->piece_count > 1 && layout->join_axis < fetch->axes &&
           fetch->scan_axis[layout->join_axis] == axis && fetch->step[layout->join_axis] == 1;
}

/* Restarts the tiles at each piece of a joined array, and aligns them to that piece's chunks. */
static bool cut_by_piece(hs_arena *arena, const hs_fetch *fetch, int64_t tile, int64_t length,
                         hs_cuts *cuts)
{
    const hs_storage_layout *layout = fetch->layout;
    int64_t origin = fetch->low[layout->join_axis];
    bool overhangs = origin < 0 || origin >= layout->piece_starts[layout->piece_count];
    if (overhangs && !add_segment(arena, cuts, (hs_axis_segment){.extent = tile}))
        return false;
    for (int32_t p = 0; p < layout->piece_count; p++) {
        int64_t start = hs_max(layout->piece_starts[p], origin);
        if (start >= hs_min(layout->piece_starts[p + 1], origin + length))
            continue;
        int64_t chunk = hs_max(layout->piece_chunks[p], 1);
        hs_axis_segment segment = {.start = start - origin, .extent = tile};
        if (chunk <= tile) {
            segment.extent = tile / chunk * chunk;
            segment.phase = (start - layout->piece_starts[p]) % chunk;
        }
        if (!add_segment(arena, cuts, segment))
            return false;
    }
    return true;
}

bool hs_make_cuts(hs_arena *arena, const hs_tiling *tiling, int axis, int64_t length, hs_cuts *cuts)
{
    hs_axis_segment even = {.extent = tiling->extent[axis], .phase = tiling->phase[axis]};
    bool divided = length > 0 && !hs_has_axis(tiling->spanned_axes, axis);
    bool cut = divided && follows_pieces(tiling->largest, axis)
                   ? cut_by_piece(arena, tiling->largest, even.extent, length, cuts)
                   : add_segment(arena, cuts, even);
    if (!cut || !add_segment(arena, cuts, (hs_axis_segment){.start = length, .extent = 1}))
        return false;
    cuts->tile_count = hs_tile_total(cuts);
    return true;
}
