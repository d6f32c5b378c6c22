/* A window starts as one chunk of the lead, and is doubled along the axis that saves most. */
#include "plan/windows.h"

#include <stdlib.h>

#include "data/chunk_grid.h"
#include "plan/box.h"

/* Windows stop growing once a chunk is decoded at most this often. That is an upper bound, which
 * assumes that nothing stays cached from one window to the next. */
#define FEW_REPEATS 1.25

/* How the records that some fetches read along one axis depend on the window. */
typedef struct {
    int lead_axis;       /* the axis of the lead that it follows, or HS_NONE */
    double ratio;        /* its step for each step of the lead */
    double low, high;    /* what a tile reads, relative to ratio * (its start in the lead) */
    bool aligned;        /* tiles are whole chunks, and these are the lead's too */
    int64_t first, last; /* the indices that the fetches read in all */
} axis_reach;

/* The fetches of one input that move through it alike, and can thus share chunks in a window. */
typedef struct {
    int32_t input;
    axis_reach *along;
    const int64_t *chunk; /* the longest along each axis */
    double unit_bytes;    /* what a cache takes for each record */
    double records;       /* in the chunks of each fetch, summed over the fetches */
} front;

typedef struct {
    hs_arena arena;
    hs_cached_input *inputs;
    int32_t input_count;
    HS_LIST(front) fronts;
    double *whole_bytes; /* for each input, a cache that would never have to evict */
} chooser;

static int64_t windows_along(const hs_windows *windows, int d)
{
    return hs_ceil_div(windows->length[d], windows->extent[d]);
}

int64_t hs_window_count(const hs_windows *windows)
{
    int64_t count = 1;
    for (int d = 0; d < windows->axes; d++)
        count *= windows_along(windows, d);
    return count;
}

bool hs_window_box(const hs_windows *windows, int64_t number, const hs_fetch *lead,
                   const hs_shape *shape, hs_box *box)
{
    *box = hs_whole_box(shape);
    for (int d = windows->axes - 1; d >= 0; d--) {
        int64_t low = windows->origin[d] + number % windows_along(windows, d) * windows->extent[d];
        int64_t high = low + windows->extent[d];
        number /= windows_along(windows, d);
        int axis = lead->scan_axis[d];
        if (axis == HS_NONE) {
            if (lead->low[d] < low || lead->low[d] >= high)
                return false;
            continue;
        }
        bool rises = lead->step[d] > 0;
        int64_t step = llabs(lead->step[d]);
        int64_t first = hs_ceil_div(rises ? low - lead->low[d] : lead->low[d] - high + 1, step);
        int64_t end = hs_ceil_div(rises ? high - lead->low[d] : lead->low[d] - low + 1, step);
        box->start[axis] = hs_max(first, 0);
        box->extent[axis] = hs_min(end, shape->extent[axis]) - box->start[axis];
        if (box->extent[axis] <= 0)
            return false;
    }
    return true;
}

/* One worker must take all tiles of a streamed reducer's cells, so no window may part them. */
static bool may_cut(const hs_use *use, int d)
{
    int axis = use->lead->scan_axis[d];
    return axis == HS_NONE || !use->tiling->streamed || hs_has_axis(use->tiling->kept_axes, axis);
}

/* The smallest windows. They also cover the indices at which a shifted lead overhangs its array. */
static void start_windows(const hs_use *leads, int32_t count, bool cut, hs_windows *windows)
{
    const hs_storage_layout *layout = leads->lead->layout;
    windows->axes = leads->lead->axes;
    for (int d = 0; d < windows->axes; d++) {
        int64_t first = INT64_MAX;
        int64_t last = INT64_MIN;
        bool whole = !cut;
        for (const hs_use *use = leads; use < leads + count; use++) {
            const hs_fetch *lead = use->lead;
            int axis = lead->scan_axis[d];
            int64_t span = axis == HS_NONE ? 0 : use->task->scan.shape.extent[axis] - 1;
            first = hs_min(first, lead->low[d] + hs_min(span * lead->step[d], 0));
            last = hs_max(last, lead->low[d] + hs_max(span * lead->step[d], 0));
            whole |= !may_cut(use, d);
        }
        int64_t unit = layout->whole_chunks ? layout->chunk[d] : 1;
        windows->origin[d] = -hs_round_up(-first, unit);
        windows->length[d] = hs_round_up(last + 1, unit) - windows->origin[d];
        windows->extent[d] = whole ? windows->length[d] : unit;
    }
}

static bool is_aligned(const hs_use *use, int d, int lead_axis)
{
    const hs_fetch *fetch = use->fetch;
    const hs_fetch *lead = use->lead;
    int64_t chunk = fetch->layout->chunk[d];
    int axis = fetch->scan_axis[d];
    if (!lead->layout->whole_chunks || lead->layout->chunk[lead_axis] != chunk ||
        fetch->low[d] != lead->low[lead_axis] || fetch->high[d] != fetch->low[d])
        return false;
    return axis == HS_NONE || (fetch->step[d] == 1 && lead->step[lead_axis] == 1 &&
                               (use->tiling->extent[axis] >= use->task->scan.shape.extent[axis] ||
                                (use->tiling->extent[axis] % chunk == 0 &&
                                 (fetch->low[d] - use->tiling->phase[axis]) % chunk == 0)));
}

static axis_reach reach_of(const hs_use *use, const hs_slab *slab, int d)
{
    const hs_fetch *fetch = use->fetch;
    const hs_fetch *lead = use->lead;
    int axis = fetch->scan_axis[d];
    axis_reach reach = {HS_NONE, .first = slab->start[d], .last = hs_last_index(slab, d)};
    for (int k = 0; k < lead->axes; k++) {
        if (lead->scan_axis[k] == axis && (axis != HS_NONE || k == d))
            reach.lead_axis = k;
    }
    if (reach.lead_axis == HS_NONE)
        return reach;
    int64_t tile = axis == HS_NONE ? 1 : use->tiling->extent[axis];
    int64_t span = (tile - 1) * fetch->step[d];
    reach.ratio = (double)fetch->step[d] / (double)lead->step[reach.lead_axis];
    double origin = reach.ratio * (double)lead->low[reach.lead_axis];
    reach.low = (double)(fetch->low[d] + hs_min(span, 0)) - origin;
    reach.high = (double)(fetch->high[d] + hs_max(span, 0)) - origin;
    reach.aligned = is_aligned(use, d, reach.lead_axis);
    /* A tile that takes the whole axis need not start with a chunk. */
    int64_t chunk = fetch->layout->chunk[d];
    if (reach.aligned && (axis == HS_NONE || tile >= use->task->scan.shape.extent[axis]))
        reach.high += (double)((fetch->low[d] % chunk + chunk) % chunk);
    return reach;
}

static void widen_reach(axis_reach *reach, const axis_reach *other)
{
    reach->low = fmin(reach->low, other->low);
    reach->high = fmax(reach->high, other->high);
    reach->aligned &= other->aligned;
    reach->first = hs_min(reach->first, other->first);
    reach->last = hs_max(reach->last, other->last);
}

static bool move_alike(const axis_reach *a, const axis_reach *b, int axes)
{
    for (int d = 0; d < axes; d++) {
        if (a[d].lead_axis != b[d].lead_axis || a[d].ratio != b[d].ratio)
            return false;
    }
    return true;
}

/* Adds one fetch to the front that it belongs to, among those from `first` on, or as a new one. */
static bool join_front(chooser *c, int32_t first, front alone, int axes)
{
    for (int32_t k = first; k < c->fronts.count; k++) {
        front *f = &c->fronts.items[k];
        if (!move_alike(f->along, alone.along, axes))
            continue;
        for (int d = 0; d < axes; d++)
            widen_reach(&f->along[d], &alone.along[d]);
        f->records += alone.records;
        return true;
    }
    alone.along = hs_arena_copy(&c->arena, alone.along, (size_t)axes * sizeof *alone.along);
    return alone.along && HS_APPEND(&c->arena, &c->fronts, alone);
}

static double covered_length(const hs_storage_layout *layout, int d, const axis_reach *reach)
{
    return (double)hs_covered_length(layout, d, reach->first, reach->last);
}

static double covered_records(const hs_storage_layout *layout, const axis_reach *along)
{
    double records = 1;
    for (int d = 0; d < layout->shape.axes; d++)
        records *= covered_length(layout, d, &along[d]);
    return records;
}

static bool find_fronts(chooser *c, int32_t number, double overhead)
{
    const hs_cached_input *input = &c->inputs[number];
    const hs_storage_layout *layout = input->layout;
    int axes = layout->shape.axes;
    int64_t *chunk = HS_NEW(&c->arena, int64_t, axes);
    for (int d = 0; chunk && d < axes; d++)
        chunk[d] = hs_longest_chunk(layout, d);
    double unit = (double)layout->record_size + overhead / (double)hs_product(layout->chunk, axes);
    axis_reach along[HS_MAX_AXES] = {0};
    axis_reach all[HS_MAX_AXES] = {0};
    double records = 0;
    int32_t first = c->fronts.count;
    for (const hs_use *use = input->uses; chunk && use < input->uses + input->use_count; use++) {
        hs_slab slab;
        if (!hs_whole_slab(use, &slab))
            continue;
        for (int d = 0; d < axes; d++) {
            along[d] = reach_of(use, &slab, d);
            all[d] = records > 0 ? all[d] : along[d];
            widen_reach(&all[d], &along[d]);
        }
        front alone = {number, along, chunk, unit, covered_records(layout, along)};
        records += alone.records;
        if (!join_front(c, first, alone, axes))
            return false;
    }
    c->whole_bytes[number] = records > 0 ? unit * fmin(records, covered_records(layout, all)) : 0;
    return chunk;
}

/* The length of the chunks that a front touches along axis d for one window, at most. */
static double window_length(const hs_storage_layout *layout, const front *f, int d,
                            const hs_windows *windows)
{
    const axis_reach *reach = &f->along[d];
    double chunk = (double)f->chunk[d];
    double extent = (double)windows->extent[reach->lead_axis];
    double spread = reach->high - reach->low;
    if (!reach->aligned)
        return (ceil((fabs(reach->ratio) * (extent - 1) + spread) / chunk) + 1) * chunk;
    bool pieced = d == layout->join_axis && layout->piece_count > 1;
    return extent + (floor(spread / chunk) + pieced) * chunk;
}

/* Sets the bytes that a front needs for one window, and returns how often it decodes a chunk. */
static double assess_front(const hs_storage_layout *layout, const front *f,
                           const hs_windows *windows, double *bytes)
{
    double records = 1;
    double repeats = (double)hs_window_count(windows);
    for (int d = 0; d < layout->shape.axes; d++) {
        const axis_reach *reach = &f->along[d];
        double length = covered_length(layout, d, reach);
        int along = reach->lead_axis;
        if (along != HS_NONE && windows_along(windows, along) > 1) {
            length = fmin(length, window_length(layout, f, d, windows));
            double advance = fabs(reach->ratio) * (double)windows->extent[along];
            repeats *= fmin(fmax(length / advance, 1) / (double)windows_along(windows, along), 1);
        }
        records *= length;
    }
    *bytes = fmin(records, f->records) * f->unit_bytes;
    return records >= fmin(covered_records(layout, f->along), f->records) ? 1 : repeats;
}

typedef struct {
    double bytes;   /* that all inputs need for one window */
    double repeats; /* their mean, weighted by size */
} assessment;

static assessment assess(const chooser *c, const hs_windows *windows)
{
    for (int32_t k = 0; k < c->input_count; k++)
        c->inputs[k].window_bytes = c->inputs[k].repeats = 0;
    for (const front *f = c->fronts.items; f && f < c->fronts.items + c->fronts.count; f++) {
        hs_cached_input *input = &c->inputs[f->input];
        double bytes = 0;
        double size = fmin(covered_records(input->layout, f->along), f->records) * f->unit_bytes;
        input->repeats +=
            assess_front(input->layout, f, windows, &bytes) * size / c->whole_bytes[f->input];
        input->window_bytes += bytes;
    }
    assessment sum = {0};
    double whole = 0;
    for (int32_t k = 0; k < c->input_count; k++) {
        hs_cached_input *input = &c->inputs[k];
        input->window_bytes = fmin(input->window_bytes, c->whole_bytes[k]);
        input->repeats = input->window_bytes < c->whole_bytes[k] ? fmax(input->repeats, 1) : 1;
        sum.bytes += input->window_bytes;
        sum.repeats += input->repeats * c->whole_bytes[k];
        whole += c->whole_bytes[k];
    }
    sum.repeats /= fmax(whole, 1);
    return sum;
}

/* Doubles the windows along one axis, or returns false if that is no use. Of equally good axes it
 * takes the innermost, along which chunks tend to be neighbours in the file. */
static bool grow(const chooser *c, const hs_window_options *options, hs_windows *windows)
{
    assessment now = assess(c, windows);
    bool suffice =
        now.bytes >= options->target_bytes && (now.repeats <= FEW_REPEATS || options->keeps_small);
    double most = suffice ? now.bytes : fmax(options->budget, now.bytes);
    double fewest = INFINITY;
    hs_windows chosen = *windows;
    for (int d = windows->axes - 1; d >= 0; d--) {
        if (windows_along(windows, d) == 1)
            continue;
        hs_windows larger = *windows;
        larger.extent[d] = hs_min(2 * larger.extent[d], larger.length[d]);
        assessment then = assess(c, &larger);
        if (then.bytes <= most && then.repeats < fewest * 0.999) {
            fewest = then.repeats;
            chosen = larger;
        }
    }
    *windows = chosen;
    return isfinite(fewest);
}

bool hs_choose_windows(const hs_use *leads, int32_t lead_count, hs_cached_input *inputs,
                       int32_t input_count, const hs_window_options *options, hs_windows *windows)
{
    chooser c = {.inputs = inputs, .input_count = input_count};
    c.whole_bytes = HS_NEW(&c.arena, double, input_count);
    bool ok = c.whole_bytes;
    for (int32_t k = 0; ok && k < input_count; k++)
        ok = find_fronts(&c, k, options->overhead);
    start_windows(leads, lead_count, options->may_cut && input_count > 0, windows);
    while (ok && grow(&c, options, windows)) {
    }
    if (ok)
        assess(&c, windows);
    hs_arena_free(&c.arena);
    return ok;
}
