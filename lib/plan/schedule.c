/* Gives a rank its share of the tiles, and orders them. */
#include "plan/schedule.h"

#include "data/decomposition.h"
#include "plan/box.h"
#include "plan/shares.h"

#define BATCH_BYTES (32 * HS_MIB)
enum { LONG_BATCH = 32 }; /* tiles */

static void restrict_axis(hs_schedule *s, int axis, int64_t start, int64_t end)
{
    hs_cuts *cuts = &s->cuts[axis];
    s->region.start[axis] = start;
    s->region.extent[axis] = end - start;
    cuts->first_tile = end > start ? hs_tile_at(cuts, start) : 0;
    cuts->tile_count = end > start ? hs_tile_at(cuts, end - 1) + 1 - cuts->first_tile : 0;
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
    int64_t bounds[2];
    int axis = hs_share_region(&(hs_shared_region){task, tiling, pruning, s->region, s->cuts}, rank,
                               ranks, bounds);
    if (axis != HS_NONE)
        take_share(s, axis, bounds[0], bounds[1]);
    else if (rank > 0)
        take_share(s, 0, 0, 0);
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
        if (!hs_make_cuts(arena, tiling, axis, shape->extent[axis], &schedule->cuts[axis]))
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
    hs_shared_region shared = {task, tiling, NULL, region, whole.cuts};
    int64_t bounds[2];
    int axis = ranks > 1 ? hs_share_region(&shared, rank, ranks, bounds) : HS_NONE;
    if (axis == HS_NONE) {
        region.extent[0] *= rank == 0;
        return region;
    }
    region.start[axis] = bounds[0];
    region.extent[axis] = bounds[1] - bounds[0];
    return region;
}

/* The first tile that starts at this coordinate or later. */
static int64_t tile_from(const hs_cuts *cuts, int64_t coordinate)
{
    return coordinate == 0 ? 0 : hs_tile_at(cuts, coordinate - 1) + 1;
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
