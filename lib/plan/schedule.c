/* Cuts each axis into tiles, shares them among the ranks, and orders a rank's own. */
#include "plan/schedule.h"

#include "data/decomposition.h"
#include "plan/box.h"

#define BATCH_BYTES (32 * HS_MIB)
enum {
    MAX_BANDS = 1 << 20, /* Ordering rows takes a count for each index before the split axis. */
    LONG_BATCH = 32      /* tiles */
};
/* The largest acceptable ratio of the busiest rank's tiles to the mean. */
#define EVEN_ENOUGH 1.1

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

static int64_t tile_at(const hs_cuts *cuts, int64_t coordinate)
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

static bool cut_axis(hs_arena *arena, const hs_tiling *tiling, int axis, int64_t length,
                     hs_cuts *cuts)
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

static bool needs_order(const hs_task *task, const hs_tiling *tiling)
{
    bool ordered = tiling->streamed;
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        ordered |= task->scan.selectors[s].ordered;
    return ordered;
}

/* The elements that pruning leaves of the region's tiles that have this number along an axis. */
static int64_t unpruned_elements(const hs_schedule *s, const hs_pruning *pruning, int axis,
                                 int64_t tile, hs_box *slice)
{
    const hs_cuts *cuts = &s->cuts[axis];
    int64_t end = s->region.start[axis] + s->region.extent[axis];
    *slice = s->region;
    slice->start[axis] = hs_max(hs_tile_start(cuts, cuts->first_tile + tile), slice->start[axis]);
    slice->extent[axis] =
        hs_min(hs_tile_start(cuts, cuts->first_tile + tile + 1), end) - slice->start[axis];
    hs_box left = *slice;
    return !hs_prunes(pruning) || hs_trim_box(pruning, &left) ? hs_box_elements(&left) : 0;
}

static bool prunes_along(const hs_pruning *pruning, int axis)
{
    return pruning && hs_prunes(pruning) && hs_has_axis(pruning->axes, axis);
}

static int64_t unpruned_tiles(const hs_schedule *s, const hs_pruning *pruning, int axis)
{
    int64_t tiles = s->cuts[axis].tile_count;
    hs_box slice;
    for (int64_t tile = 0; prunes_along(pruning, axis) && tile < s->cuts[axis].tile_count; tile++)
        tiles -= unpruned_elements(s, pruning, axis, tile, &slice) == 0;
    return hs_max(tiles, 1);
}

/* The outermost axis whose tiles divide evenly among the ranks, or else the one that comes
 * closest. The cells of a streamed reducer must each stay on one rank, so it allows only kept
 * axes. Returns HS_NONE if no axis is allowed. */
static int choose_split_axis(const hs_task *task, const hs_tiling *tiling, const hs_schedule *s,
                             const hs_pruning *pruning, int ranks)
{
    const hs_shape *shape = &task->scan.shape;
    int chosen = HS_NONE;
    double best = INFINITY;
    for (int axis = 0; axis < shape->axes && best > EVEN_ENOUGH; axis++) {
        if (needs_order(task, tiling) && hs_product(shape->extent, axis) > MAX_BANDS)
            break;
        int64_t tiles = unpruned_tiles(s, pruning, axis);
        double longest = (double)(hs_ceil_div(tiles, ranks) * ranks) / (double)tiles;
        if (longest < best && (!tiling->streamed || hs_has_axis(tiling->kept_axes, axis))) {
            best = longest;
            chosen = axis;
        }
    }
    return chosen;
}

/* The tile boundary nearest to rank/ranks of the way along an axis of the region. */
static int64_t share_start(const hs_schedule *s, int axis, int rank, int ranks)
{
    int64_t start = s->region.start[axis];
    int64_t length = s->region.extent[axis];
    int64_t even = start + length / ranks * rank + length % ranks * rank / ranks;
    if (rank == 0 || even >= start + length)
        return even;
    int64_t tile = tile_at(&s->cuts[axis], even);
    int64_t before = hs_max(hs_tile_start(&s->cuts[axis], tile), start);
    int64_t after = hs_min(hs_tile_start(&s->cuts[axis], tile + 1), start + length);
    return even - before < after - even ? before : after;
}

/* A streamed reducer must also finish the cells to which nothing is added. */
static double slice_work(const hs_tiling *tiling, const hs_schedule *s, const hs_pruning *pruning,
                         int axis, int64_t tile, hs_box *slice)
{
    int64_t elements = unpruned_elements(s, pruning, axis, tile, slice);
    hs_box cells = hs_kept_box(slice, tiling->kept_axes);
    return (double)elements + (tiling->streamed ? (double)hs_box_elements(&cells) : 0);
}

/* Sets where this rank's share and the next one's start, such that pruning leaves each as much.
 * Tiles go to the rank whose share holds the middle of their work. */
static void share_by_work(const hs_tiling *tiling, const hs_schedule *s, const hs_pruning *pruning,
                          int axis, int rank, int ranks, int64_t starts[2])
{
    hs_box slice;
    double total = 0;
    for (int64_t tile = 0; tile < s->cuts[axis].tile_count; tile++)
        total += slice_work(tiling, s, pruning, axis, tile, &slice);
    starts[0] = starts[1] = s->region.start[axis];
    double before = 0;
    for (int64_t tile = 0; tile < s->cuts[axis].tile_count; tile++) {
        double work = slice_work(tiling, s, pruning, axis, tile, &slice);
        int64_t owner = hs_min((int64_t)((before + work / 2) / fmax(total, 1) * ranks), ranks - 1);
        if (owner > rank)
            break;
        starts[1] = slice.start[axis] + slice.extent[axis];
        starts[0] = owner < rank ? starts[1] : starts[0];
        before += work;
    }
}

static void restrict_axis(hs_schedule *s, int axis, int64_t start, int64_t end)
{
    hs_cuts *cuts = &s->cuts[axis];
    s->region.start[axis] = start;
    s->region.extent[axis] = end - start;
    cuts->first_tile = end > start ? tile_at(cuts, start) : 0;
    cuts->tile_count = end > start ? tile_at(cuts, end - 1) + 1 - cuts->first_tile : 0;
}

static void take_share(hs_schedule *s, int axis, int64_t start, int64_t end)
{
    s->split_axis = axis;
    restrict_axis(s, axis, start, end);
}

/* Cuts off the margins that pruning drops, but keeps the cells of a streamed reducer. If pruning
 * drops everything, one element stays, which the conditions then reject. */
static hs_box trim_region(const hs_tiling *tiling, const hs_pruning *pruning, const hs_box *region)
{
    hs_box left = *region;
    bool any = hs_trim_box(pruning, &left);
    for (int axis = 0; axis < left.axes; axis++) {
        if (tiling->streamed && hs_has_axis(tiling->kept_axes, axis)) {
            left.start[axis] = region->start[axis];
            left.extent[axis] = region->extent[axis];
        } else if (!any) {
            left.extent[axis] = 1;
        }
    }
    return left;
}

static void take_region(hs_schedule *s, hs_box region)
{
    for (int axis = 0; axis < region.axes; axis++)
        restrict_axis(s, axis, region.start[axis], region.start[axis] + region.extent[axis]);
}

static void share_out(const hs_task *task, const hs_tiling *tiling, const hs_pruning *pruning,
                      int rank, int ranks, hs_schedule *s)
{
    if (task->division) {
        take_region(s, task->division->region);
        s->split_axis = task->division->split_axis;
        return;
    }
    if (hs_prunes(pruning))
        take_region(s, trim_region(tiling, pruning, &s->region));
    if (ranks == 1)
        return;
    int axis = choose_split_axis(task, tiling, s, pruning, ranks);
    if (axis == HS_NONE) {
        if (rank > 0)
            take_share(s, 0, 0, 0);
        return;
    }
    int64_t starts[] = {share_start(s, axis, rank, ranks), share_start(s, axis, rank + 1, ranks)};
    if (prunes_along(pruning, axis))
        share_by_work(tiling, s, pruning, axis, rank, ranks, starts);
    take_share(s, axis, starts[0], starts[1]);
}

/* The innermost axis that has many tiles. A reduced axis is preferred, since the tiles along it
 * add to the same cells. */
static int choose_batch_axis(const hs_tiling *tiling, const hs_schedule *s)
{
    int chosen = 0;
    int64_t best = 0;
    for (int axis = s->region.axes - 1; axis >= 0; axis--) {
        int64_t tiles = hs_min(s->cuts[axis].tile_count, LONG_BATCH);
        int64_t score =
            tiles + (tiles > 1 && !hs_has_axis(tiling->kept_axes, axis) ? LONG_BATCH : 0);
        if (score > best) {
            best = score;
            chosen = axis;
        }
    }
    return chosen;
}

/* Unencoded data is taken in short batches, which keeps reads near each other in the file.
 * Encoded chunks are read one by one in any order, so their batches span the whole axis, and a
 * worker changes cells least often. */
static int64_t choose_batch(const hs_tiling *tiling, const hs_schedule *s)
{
    int64_t tiles = hs_max(s->cuts[s->batch_axis].tile_count, 1);
    bool kept = hs_has_axis(tiling->kept_axes, s->batch_axis);
    if (tiling->streamed)
        return kept ? 1 : tiles;
    if (tiling->whole_chunks)
        return tiles;
    int64_t bytes = hs_max(BATCH_BYTES, 32 * tiling->state_bytes);
    return hs_ceil_div(tiles, hs_ceil_div(tiles, hs_ceil_div(bytes, hs_max(tiling->bytes, 1))));
}

/* A batch's number is a mixed-radix number with one digit for each axis. This is an axis's
 * radix. */
static int64_t digit_count(const hs_schedule *s, int axis)
{
    return hs_ceil_div(s->cuts[axis].tile_count, axis == s->batch_axis ? s->batch_length : 1);
}

static void order_tiles(const hs_tiling *tiling, hs_schedule *s)
{
    s->batch_length = choose_batch(tiling, s);
    s->queue_length = s->batch_length;
    s->claim_unit = tiling->streamed ? s->batch_length : 1;
    /* Kept axes vary slowest, so that cells are completed one after another. For unencoded data
     * that would mean many strided passes over the file, so there it is done only if the reducer
     * is streamed. */
    hs_axis_set slow = tiling->streamed || tiling->whole_chunks ? tiling->kept_axes : 0;
    int count = 0;
    for (int fast = 0; fast <= 1; fast++) {
        for (int axis = 0; axis < s->region.axes; axis++) {
            if (hs_has_axis(slow, axis) == fast)
                continue;
            s->order[count++] = axis;
            s->queue_length *= digit_count(s, axis);
            s->claim_unit *= tiling->streamed && fast ? hs_max(digit_count(s, axis), 1) : 1;
        }
    }
}

static void fill_queue(const hs_tiling *tiling, hs_schedule *s)
{
    order_tiles(tiling, s);
    if (hs_box_elements(&s->region) == 0 && !tiling->streamed)
        s->queue_length = 0;
}

bool hs_make_schedule(hs_arena *arena, const hs_task *task, const hs_tiling *tiling,
                      const hs_pruning *pruning, int rank, int ranks, hs_schedule *schedule)
{
    const hs_shape *shape = &task->scan.shape;
    *schedule = (hs_schedule){.region = hs_whole_box(shape)};
    for (int axis = 0; axis < shape->axes; axis++) {
        if (!cut_axis(arena, tiling, axis, shape->extent[axis], &schedule->cuts[axis]))
            return false;
    }
    share_out(task, tiling, pruning, rank, ranks, schedule);
    schedule->batch_axis = choose_batch_axis(tiling, schedule);
    fill_queue(tiling, schedule);
    return true;
}

void hs_move_schedule(const hs_tiling *tiling, int64_t start, int64_t end, hs_schedule *schedule)
{
    take_share(schedule, 0, start, end);
    fill_queue(tiling, schedule);
}

bool hs_box_at(const hs_schedule *schedule, int64_t position, int64_t count, hs_box *box)
{
    const hs_box *region = &schedule->region;
    int64_t rest = position / schedule->batch_length;
    box->axes = region->axes;
    for (int k = region->axes - 1; k >= 0; k--) {
        int axis = schedule->order[k];
        const hs_cuts *cuts = &schedule->cuts[axis];
        int64_t first = rest % digit_count(schedule, axis);
        int64_t end = first + 1;
        rest /= digit_count(schedule, axis);
        if (axis == schedule->batch_axis) {
            first = first * schedule->batch_length + position % schedule->batch_length;
            end = hs_min(first + count, cuts->tile_count);
        }
        if (first >= end)
            return false;
        int64_t region_end = region->start[axis] + region->extent[axis];
        box->start[axis] =
            hs_max(hs_tile_start(cuts, cuts->first_tile + first), region->start[axis]);
        box->extent[axis] =
            hs_min(hs_tile_start(cuts, cuts->first_tile + end), region_end) - box->start[axis];
    }
    return true;
}

hs_box hs_even_region(const hs_task *task, const hs_tiling *tiling, const hs_schedule *schedule,
                      int rank, int ranks)
{
    hs_schedule whole = *schedule;
    whole.region = hs_whole_box(&task->scan.shape);
    for (int axis = 0; axis < whole.region.axes; axis++) {
        whole.cuts[axis].first_tile = 0;
        whole.cuts[axis].tile_count = hs_tile_total(&whole.cuts[axis]);
    }
    hs_box region = whole.region;
    int axis = ranks > 1 ? choose_split_axis(task, tiling, &whole, NULL, ranks) : HS_NONE;
    if (axis == HS_NONE) {
        region.extent[0] *= rank == 0;
        return region;
    }
    region.start[axis] = share_start(&whole, axis, rank, ranks);
    region.extent[axis] = share_start(&whole, axis, rank + 1, ranks) - region.start[axis];
    return region;
}

/* The first tile that starts at this coordinate or later. */
static int64_t tile_from(const hs_cuts *cuts, int64_t coordinate)
{
    return coordinate == 0 ? 0 : tile_at(cuts, coordinate - 1) + 1;
}

bool hs_narrow_schedule(const hs_tiling *tiling, const hs_box *box, hs_schedule *schedule)
{
    for (int axis = 0; axis < box->axes; axis++) {
        hs_cuts *cuts = &schedule->cuts[axis];
        int64_t end = hs_min(tile_from(cuts, box->start[axis] + box->extent[axis]),
                             cuts->first_tile + cuts->tile_count);
        cuts->first_tile = hs_max(tile_from(cuts, box->start[axis]), cuts->first_tile);
        cuts->tile_count = end - cuts->first_tile;
        if (cuts->tile_count <= 0 || schedule->queue_length == 0)
            return false;
    }
    order_tiles(tiling, schedule);
    return true;
}

int64_t hs_queued_elements(const hs_schedule *schedule)
{
    const hs_box *region = &schedule->region;
    int64_t elements = 1;
    for (int axis = 0; axis < region->axes; axis++) {
        const hs_cuts *cuts = &schedule->cuts[axis];
        int64_t end = hs_tile_start(cuts, cuts->first_tile + cuts->tile_count);
        elements *= hs_min(end, region->start[axis] + region->extent[axis]) -
                    hs_max(hs_tile_start(cuts, cuts->first_tile), region->start[axis]);
    }
    return elements;
}
