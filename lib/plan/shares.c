/* Shares hold equally many elements, or equally many of those that pruning leaves. */
#include "plan/shares.h"

#include "plan/box.h"

/* Ordering rows takes a count for each index before the split axis. */
enum { MAX_BANDS = 1 << 20 };
/* The largest acceptable ratio of the busiest rank's tiles to the mean. */
#define EVEN_ENOUGH 1.1

static bool needs_order(const hs_task *task, const hs_tiling *tiling)
{
    bool ordered = tiling->streamed;
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        ordered |= task->scan.selectors[s].ordered;
    return ordered;
}

/* The elements that pruning leaves of the region's tiles that have this number along an axis. */
static int64_t unpruned_elements(const hs_shared_region *s, int axis, int64_t tile, hs_box *slice)
{
    const hs_cuts *cuts = &s->cuts[axis];
    int64_t end = s->region.start[axis] + s->region.extent[axis];
    *slice = s->region;
    slice->start[axis] = hs_max(hs_tile_start(cuts, cuts->first_tile + tile), slice->start[axis]);
    slice->extent[axis] =
        hs_min(hs_tile_start(cuts, cuts->first_tile + tile + 1), end) - slice->start[axis];
    hs_box left = *slice;
    return !hs_prunes(s->pruning) || hs_trim_box(s->pruning, &left) ? hs_box_elements(&left) : 0;
}

static bool prunes_along(const hs_pruning *pruning, int axis)
{
    return hs_prunes(pruning) && hs_has_axis(pruning->axes, axis);
}

static int64_t unpruned_tiles(const hs_shared_region *s, int axis)
{
    int64_t tiles = s->cuts[axis].tile_count;
    hs_box slice;
    for (int64_t tile = 0; prunes_along(s->pruning, axis) && tile < s->cuts[axis].tile_count;
         tile++)
        tiles -= unpruned_elements(s, axis, tile, &slice) == 0;
    return hs_max(tiles, 1);
}

/* The outermost axis whose tiles divide evenly among the ranks, or else the one that comes
 * closest. The cells of a streamed reducer must each stay on one rank, so it allows only kept
 * axes. Returns HS_NONE if no axis is allowed. */
static int choose_split_axis(const hs_shared_region *s, int ranks)
{
    const hs_shape *shape = &s->task->scan.shape;
    int chosen = HS_NONE;
    double best = INFINITY;
    for (int axis = 0; axis < shape->axes && best > EVEN_ENOUGH; axis++) {
        if (needs_order(s->task, s->tiling) && hs_product(shape->extent, axis) > MAX_BANDS)
            break;
        int64_t tiles = unpruned_tiles(s, axis);
        double longest = (double)(hs_ceil_div(tiles, ranks) * ranks) / (double)tiles;
        if (longest < best && (!s->tiling->streamed || hs_has_axis(s->tiling->kept_axes, axis))) {
            best = longest;
            chosen = axis;
        }
    }
    return chosen;
}

/* The tile boundary nearest to rank/ranks of the way along an axis of the region. */
static int64_t share_start(const hs_shared_region *s, int axis, int rank, int ranks)
{
    int64_t start = s->region.start[axis];
    int64_t length = s->region.extent[axis];
    int64_t even = start + length / ranks * rank + length % ranks * rank / ranks;
    if (rank == 0 || even >= start + length)
        return even;
    int64_t tile = hs_tile_at(&s->cuts[axis], even);
    int64_t before = hs_max(hs_tile_start(&s->cuts[axis], tile), start);
    int64_t after = hs_min(hs_tile_start(&s->cuts[axis], tile + 1), start + length);
    return even - before < after - even ? before : after;
}

/* A streamed reducer must also finish the cells to which nothing is added. */
static double slice_work(const hs_shared_region *s, int axis, int64_t tile, hs_box *slice)
{
    int64_t elements = unpruned_elements(s, axis, tile, slice);
    hs_box cells = hs_kept_box(slice, s->tiling->kept_axes);
    return (double)elements + (s->tiling->streamed ? (double)hs_box_elements(&cells) : 0);
}

/* Sets where this rank's share and the next one's start, such that pruning leaves each as much.
 * Tiles go to the rank whose share holds the middle of their work. */
static void share_by_work(const hs_shared_region *s, int axis, int rank, int ranks,
                          int64_t starts[2])
{
    hs_box slice;
    double total = 0;
    for (int64_t tile = 0; tile < s->cuts[axis].tile_count; tile++)
        total += slice_work(s, axis, tile, &slice);
    starts[0] = starts[1] = s->region.start[axis];
    double before = 0;
    for (int64_t tile = 0; tile < s->cuts[axis].tile_count; tile++) {
        double work = slice_work(s, axis, tile, &slice);
        int64_t owner = hs_min((int64_t)((before + work / 2) / fmax(total, 1) * ranks), ranks - 1);
        if (owner > rank)
            break;
        starts[1] = slice.start[axis] + slice.extent[axis];
        starts[0] = owner < rank ? starts[1] : starts[0];
        before += work;
    }
}

int hs_share_region(const hs_shared_region *s, int rank, int ranks, int64_t bounds[2])
{
    int axis = choose_split_axis(s, ranks);
    if (axis == HS_NONE)
        return HS_NONE;
    if (prunes_along(s->pruning, axis)) {
        share_by_work(s, axis, rank, ranks, bounds);
    } else {
        bounds[0] = share_start(s, axis, rank, ranks);
        bounds[1] = share_start(s, axis, rank + 1, ranks);
    }
    return axis;
}
