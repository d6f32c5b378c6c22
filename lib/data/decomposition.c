/* The geometry of blocks. */
#include "data/decomposition.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int64_t start;
    int32_t rank;
} rank_start;

static int compare_starts(const void *a, const void *b)
{
    const rank_start *first = a;
    const rank_start *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return first->rank - second->rank;
}

bool hs_trim_overlaps(hs_arena *arena, hs_decomposition *parts)
{
    rank_start *sorted = HS_NEW(arena, rank_start, parts->ranks);
    parts->owned = HS_NEW(arena, int64_t, (int64_t)2 * parts->ranks);
    if (!sorted || !parts->owned)
        return false;
    for (int rank = 0; rank < parts->ranks; rank++)
        sorted[rank] = (rank_start){*hs_block_start(parts->held, 1, rank), rank};
    qsort(sorted, (size_t)parts->ranks, sizeof *sorted, compare_starts);
    int64_t covered = 0;
    for (const rank_start *next = sorted; next < sorted + parts->ranks; next++) {
        int64_t start = hs_max(next->start, covered);
        int64_t end = next->start + *hs_block_extent(parts->held, 1, next->rank);
        if (end <= start)
            continue;
        *hs_block_start(parts->owned, 1, next->rank) = start;
        *hs_block_extent(parts->owned, 1, next->rank) = end - start;
        covered = end;
    }
    return true;
}

hs_axis_set hs_find_split_axes(const hs_decomposition *parts, const hs_shape *shape)
{
    hs_axis_set split = 0;
    for (int rank = 0; rank < parts->ranks; rank++) {
        const int64_t *extent = hs_block_extent(parts->owned, parts->axes, rank);
        if (hs_product(extent, parts->axes) == 0)
            continue;
        for (int axis = 0; axis < parts->axes; axis++)
            split |= (hs_axis_set)(extent[axis] < shape->extent[axis]) << axis;
    }
    return split;
}

/* ---- Checking the cover ----
 *
 * Give each boundary b of each axis a pseudo-random number h(b), and each box the product over the
 * axes of h(end) - h(start). That is the sum of the same product over the box's elements. So the
 * blocks' products add up to that of the whole if each element is in exactly one block. Otherwise
 * the two sums are different polynomials in the h, which agree modulo a prime of 61 bits with a
 * chance below 2^-55 (the Schwartz-Zippel lemma). */

#define PRIME ((UINT64_C(1) << 61) - 1)

static uint64_t boundary_number(int axis, int64_t boundary)
{
    uint64_t bits = (uint64_t)axis;
    for (int round = 0; round < 4; round++) {
        bits = (bits + (round == 1 ? (uint64_t)boundary : 1)) * UINT64_C(0xd6e8feb86659fd93);
        bits ^= bits >> 32;
    }
    return bits % PRIME;
}

/* Returns the product for the part of a block that lies within a box, or 0 if none does. */
static uint64_t product_within(const hs_box *box, const int64_t *start, const int64_t *extent)
{
    uint64_t product = 1;
    for (int axis = 0; axis < box->axes; axis++) {
        int64_t low = hs_max(start[axis], box->start[axis]);
        int64_t high = hs_min(start[axis] + extent[axis], box->start[axis] + box->extent[axis]);
        if (high <= low)
            return 0;
        uint64_t factor = PRIME + boundary_number(axis, high) - boundary_number(axis, low);
        product = (uint64_t)(__extension__(unsigned __int128) product * factor % PRIME);
    }
    return product;
}

static uint64_t product_of_rank(const hs_decomposition *parts, const hs_box *box, int rank)
{
    return product_within(box, hs_block_start(parts->owned, parts->axes, rank),
                          hs_block_extent(parts->owned, parts->axes, rank));
}

static bool is_covered_once(const hs_decomposition *parts, const hs_box *box)
{
    uint64_t sum = 0;
    for (int rank = 0; rank < parts->ranks; rank++)
        sum = (sum + product_of_rank(parts, box, rank)) % PRIME;
    return sum == product_within(box, box->start, box->extent);
}

static bool report_element(const hs_decomposition *parts, const hs_box *element)
{
    char index[HS_MAX_AXES * 24] = "";
    size_t used = 0;
    for (int axis = 0; axis < element->axes; axis++)
        used += (size_t)snprintf(index + used, sizeof index - used, "%s%lld", axis ? ", " : "",
                                 (long long)element->start[axis]);
    int first = HS_NONE;
    for (int rank = 0; rank < parts->ranks; rank++) {
        if (product_of_rank(parts, element, rank) == 0)
            continue;
        if (first != HS_NONE)
            return hs_mistake(
                "the blocks of ranks %d and %d overlap at the element [%s]; leave "
                "ghost cells out of the shape that is bound, and skip them by strides",
                first, rank, index);
        first = rank;
    }
    return hs_mistake("the blocks leave a gap: no rank has the element [%s]", index);
}

bool hs_check_cover(const hs_decomposition *parts, const hs_shape *shape)
{
    hs_box box = {.axes = shape->axes};
    memcpy(box.extent, shape->extent, sizeof box.extent);
    if (is_covered_once(parts, &box))
        return true;
    /* Bisection finds the first element that is wrong. */
    for (int axis = 0; axis < box.axes; axis++) {
        while (box.extent[axis] > 1) {
            int64_t length = box.extent[axis];
            box.extent[axis] = length / 2;
            if (is_covered_once(parts, &box)) {
                box.start[axis] += length / 2;
                box.extent[axis] = length - length / 2;
            }
        }
    }
    return report_element(parts, &box);
}

/* ---- Scans ---- */

bool hs_region_of_block(const hs_access *access, const hs_shape *scan, int64_t *blocks, int rank,
                        hs_box *region)
{
    const hs_shape *shape = &access->array->shape;
    const int64_t *start = hs_block_start(blocks, shape->axes, rank);
    const int64_t *extent = hs_block_extent(blocks, shape->axes, rank);
    region->axes = scan->axes;
    for (int axis = 0; axis < scan->axes; axis++) {
        region->start[axis] = 0;
        region->extent[axis] = scan->extent[axis];
    }
    for (int d = 0; d < shape->axes; d++) {
        /* A column that overhangs its array there goes with the block at that end. */
        bool ends[2] = {start[d] == 0, start[d] + extent[d] == shape->extent[d]};
        int64_t bounds[2] = {start[d] - access->start[d], start[d] + extent[d] - access->start[d]};
        int64_t step = access->scan_axis[d] == HS_NONE ? 0 : access->step[d];
        if (extent[d] == 0 ||
            (step == 0 && ((bounds[0] > 0 && !ends[0]) || (bounds[1] <= 0 && !ends[1]))))
            return false;
        if (step == 0)
            continue;
        int axis = scan->axes - 1 - access->scan_axis[d];
        int64_t cuts[2] = {0, scan->extent[axis]};
        for (int k = 0; k < 2; k++) {
            int64_t distance = step > 0 ? bounds[k] : 1 - bounds[k];
            if (!ends[k])
                cuts[step > 0 ? k : 1 - k] =
                    hs_min(hs_ceil_div(hs_max(distance, 0), llabs(step)), scan->extent[axis]);
        }
        region->start[axis] = cuts[0];
        region->extent[axis] = cuts[1] - cuts[0];
    }
    return hs_product(region->extent, region->axes) > 0;
}

/* Ranks whose regions are empty may stand anywhere, so they keep the start of the rank before. */
static bool order_ranks(hs_arena *arena, const hs_access *access, const hs_shape *scan,
                        hs_division *division)
{
    const hs_decomposition *parts = access->array->decomposition;
    rank_start *sorted = hs_allocate(parts->ranks, sizeof *sorted);
    if (!sorted)
        return false;
    bool in_order = true;
    for (int rank = 0; rank < parts->ranks; rank++) {
        hs_box region;
        int64_t before = rank > 0 ? sorted[rank - 1].start : 0;
        bool has_any = hs_region_of_block(access, scan, parts->owned, rank, &region);
        sorted[rank] = (rank_start){has_any ? region.start[division->split_axis] : before, rank};
        in_order &= sorted[rank].start >= before;
    }
    int32_t *order = in_order ? NULL : HS_NEW(arena, int32_t, parts->ranks);
    if (order)
        qsort(sorted, (size_t)parts->ranks, sizeof *sorted, compare_starts);
    for (int32_t place = 0; order && place < parts->ranks; place++) {
        order[place] = sorted[place].rank;
        division->place = order[place] == parts->rank ? place : division->place;
    }
    free(sorted);
    division->order = order;
    return in_order || order;
}

bool hs_divide_scan(hs_arena *arena, const hs_access *access, const hs_shape *scan,
                    hs_division *division)
{
    const hs_decomposition *parts = access->array->decomposition;
    *division = (hs_division){.region.axes = scan->axes};
    memcpy(division->region.extent + 1, scan->extent + 1, sizeof scan->extent - sizeof(int64_t));
    for (int rank = 0; rank < parts->ranks; rank++) {
        hs_box region = {0};
        if (!hs_region_of_block(access, scan, parts->owned, rank, &region))
            continue;
        for (int axis = division->split_axis + 1; axis < scan->axes; axis++)
            if (region.extent[axis] < scan->extent[axis])
                division->split_axis = axis;
        division->largest = hs_max(division->largest, hs_product(region.extent, region.axes));
        if (rank == parts->rank)
            division->region = region;
    }
    return order_ranks(arena, access, scan, division);
}
