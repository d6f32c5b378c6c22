/* Sizes granules, and walks over those of a box. */
#include "plan/skip/granules.h"

#include <stdlib.h>

#include "plan/box.h"

enum {
    PLAIN_ELEMENTS = 8192,
    ENCODED_ELEMENTS = 64, /* Smaller chunks are judged several at a time. */
    MINOR_SHARE = 8,       /* A dataset this many times smaller than the largest has no say. */
    MOST_TESTS = 1 << 14,  /* To estimate a share, for all conditions together. */
    LEAST_SAMPLES = 256
};

static int array_axis(const hs_fetch *fetch, int axis)
{
    int d = 0;
    while (fetch->scan_axis[d] != axis)
        d++;
    return d;
}

/* Encoded chunks matter most, and the widest of them, since the narrower ones are cheaper to cut.
 */
static int64_t claim_to_guide(const hs_fetch *fetch, int axis)
{
    if (!fetch)
        return 0;
    int d = array_axis(fetch, axis);
    return fetch->layout->whole_chunks
               ? 1 + hs_ceil_div(fetch->layout->chunk[d], llabs(fetch->step[d]))
               : 1;
}

static void suit_fetch(const hs_fetch *fetch, int64_t plain_elements, hs_granules *granules)
{
    bool encoded = fetch->layout->whole_chunks;
    int64_t wanted = encoded ? ENCODED_ELEMENTS : plain_elements;
    if (encoded)
        wanted = hs_product(fetch->layout->chunk, fetch->axes) < wanted ? wanted : 1;
    for (int d = fetch->axes - 1; d >= 0; d--) {
        int axis = fetch->scan_axis[d];
        if (axis == HS_NONE)
            continue;
        int64_t extent = hs_min(wanted, granules->most[axis]);
        granules->least[axis] = hs_max(granules->least[axis], extent);
        wanted = hs_ceil_div(wanted, granules->most[axis]);
        if (claim_to_guide(fetch, axis) > claim_to_guide(granules->guides[axis], axis))
            granules->guides[axis] = fetch;
    }
}

void hs_choose_granules(const hs_shape *shape, const hs_fetches *fetches, const hs_tiling *tiling,
                        hs_axis_set axes, bool coarse, hs_granules *granules)
{
    *granules = (hs_granules){.axes = axes};
    memcpy(granules->most, tiling->extent, sizeof granules->most);
    int64_t tile = hs_product(tiling->extent, shape->axes);
    int64_t plain_elements = coarse ? tile : hs_min(PLAIN_ELEMENTS, hs_ceil_div(tile, 4));
    int64_t minor = hs_fetch_bytes(tiling->largest, shape->extent) / MINOR_SHARE;
    for (int32_t f = 0; f < fetches->list.count; f++) {
        const hs_fetch *fetch = &fetches->list.items[f];
        if (fetch->layout && hs_fetch_bytes(fetch, shape->extent) >= minor)
            suit_fetch(fetch, plain_elements, granules);
    }
    for (int axis = 0; axis < shape->axes; axis++)
        granules->least[axis] =
            granules->guides[axis] ? granules->least[axis] : granules->most[axis];
}

typedef struct {
    int64_t start, end;
} interval;

/* The coordinates that read the same piece as this one, or with `by_chunk` the same chunk. */
static interval find_neighbours(const hs_fetch *fetch, int axis, int64_t coordinate, bool by_chunk)
{
    const hs_storage_layout *layout = fetch->layout;
    int d = array_axis(fetch, axis);
    int64_t index = fetch->low[d] + fetch->step[d] * coordinate;
    interval held = {0, layout->shape.extent[d]};
    if (index < 0 || index >= held.end)
        return (interval){coordinate, coordinate + 1};
    int64_t chunk = layout->chunk[d];
    if (d == layout->join_axis && layout->piece_count > 1) {
        int32_t p = 0;
        for (int32_t span = layout->piece_count; span > 1; span -= span / 2)
            p += layout->piece_starts[p + span / 2] <= index ? span / 2 : 0;
        held = (interval){layout->piece_starts[p], layout->piece_starts[p + 1]};
        chunk = layout->piece_chunks[p];
    }
    if (by_chunk && chunk > 0) {
        held.start = index - (index - held.start) % chunk;
        held.end = hs_min(held.end, held.start + chunk);
    }
    int64_t below = (index - held.start) / llabs(fetch->step[d]);
    int64_t above = (held.end - 1 - index) / llabs(fetch->step[d]);
    return fetch->step[d] > 0 ? (interval){coordinate - below, coordinate + above + 1}
                              : (interval){coordinate - above, coordinate + below + 1};
}

/* Makes `granule` the one that starts at this coordinate along an axis of the box. */
static void place_granule(const hs_granules *granules, const hs_box *box, int axis, int64_t start,
                          hs_box *granule)
{
    const hs_fetch *guide = granules->guides[axis];
    int64_t end = start + granules->least[axis];
    if (guide)
        end = hs_min(end, find_neighbours(guide, axis, start, false).end);
    if (guide && guide->layout->whole_chunks)
        end = find_neighbours(guide, axis, end - 1, true).end;
    granule->start[axis] = start;
    granule->extent[axis] =
        hs_min(hs_min(end, box->start[axis] + box->extent[axis]) - start, granules->most[axis]);
}

/* Some neighbouring granules. Those that need the same wait, so that they can join others. */
typedef struct {
    bool taken;
    uint64_t needs;
} verdict;

static bool take_waiting(const hs_divider *divider, const hs_box *box, verdict found)
{
    return found.taken || !found.needs || divider->take(divider->context, box, found.needs);
}

/* Judges a box that is one granule thick along the axes before `axis`. */
static bool divide(const hs_granules *granules, const hs_box *box, int axis,
                   const hs_divider *divider, verdict *whole)
{
    while (axis < box->axes && (!hs_has_axis(granules->axes, axis) || box->extent[axis] == 1))
        axis++;
    *whole = (verdict){0};
    if (axis == box->axes)
        return divider->judge(divider->context, box, &whole->needs);
    hs_box run = *box;
    hs_box slice = *box;
    run.extent[axis] = 0;
    for (int64_t at = box->start[axis]; at < box->start[axis] + box->extent[axis];
         at += slice.extent[axis]) {
        verdict next;
        place_granule(granules, box, axis, at, &slice);
        if (!divide(granules, &slice, axis + 1, divider, &next))
            return false;
        if (run.extent[axis] > 0 && (next.taken != whole->taken || next.needs != whole->needs)) {
            if (!take_waiting(divider, &run, *whole))
                return false;
            run.start[axis] = at;
            run.extent[axis] = 0;
        }
        run.extent[axis] += slice.extent[axis];
        *whole = next;
    }
    if (run.extent[axis] == box->extent[axis])
        return true;
    bool ok = take_waiting(divider, &run, *whole);
    *whole = (verdict){.taken = true};
    return ok;
}

bool hs_divide_box(const hs_granules *granules, const hs_box *box, const hs_divider *divider)
{
    verdict whole;
    return divide(granules, box, 0, divider, &whole) && take_waiting(divider, box, whole);
}

typedef struct {
    const hs_pruning *pruning;
    int64_t elements;
} counter;

static bool judge_granule(void *context, const hs_box *granule, uint64_t *needs)
{
    *needs = hs_may_keep(((counter *)context)->pruning, granule);
    return true;
}

static bool count_part(void *context, const hs_box *part, uint64_t needs)
{
    (void)needs;
    ((counter *)context)->elements += hs_box_elements(part);
    return true;
}

/* The granule around a random element of the box. */
static hs_box draw_granule(const hs_granules *granules, const hs_box *box, uint64_t *seed)
{
    hs_box granule = *box;
    for (int axis = 0; axis < box->axes; axis++) {
        if (!hs_has_axis(granules->axes, axis))
            continue;
        const hs_fetch *guide = granules->guides[axis];
        *seed = *seed * UINT64_C(6364136223846793005) + 1;
        int64_t at = box->start[axis] + (int64_t)((*seed >> 16) % (uint64_t)box->extent[axis]);
        if (guide && guide->layout->whole_chunks)
            at = hs_max(find_neighbours(guide, axis, at, true).start, box->start[axis]);
        place_granule(granules, box, axis, at, &granule);
    }
    return granule;
}

double hs_unpruned_share(const hs_granules *granules, const hs_pruning *pruning, const hs_box *box)
{
    int64_t samples = hs_max(MOST_TESTS / pruning->tests.count, LEAST_SAMPLES);
    int64_t count = 1;
    for (int axis = 0; axis < box->axes; axis++) {
        int64_t chunk = claim_to_guide(granules->guides[axis], axis) - 1;
        if (hs_has_axis(granules->axes, axis))
            count *=
                hs_ceil_div(box->extent[axis], hs_max(granules->least[axis], hs_max(chunk, 1)));
    }
    if (count <= samples) {
        counter sum = {.pruning = pruning};
        hs_divide_box(granules, box, &(hs_divider){&sum, judge_granule, count_part});
        return (double)sum.elements / (double)hs_box_elements(box);
    }
    uint64_t seed = 1;
    int64_t left = 0;
    for (int64_t k = 0; k < samples; k++) {
        hs_box granule = draw_granule(granules, box, &seed);
        left += hs_may_keep(pruning, &granule);
    }
    return (double)left / (double)samples;
}
