/* A tile is chosen in three steps. It starts as the smallest box that reads well: whole encoded
 * chunks, or a contiguous range of the file. It then grows until the fixed cost of a tile no
 * longer matters. Last, it is halved until the workers fit the memory budget. */
#include "plan/tiling.h"

#include <stdlib.h>

#include "data/chunk_grid.h"
#include "data/spanning.h"
#include "plan/crossing.h"
#include "plan/spanning.h"

#define STATE_BYTES HS_MIB              /* A tile's cells should stay in a core's cache. */
#define STEP_BYTES (2 * HS_MIB)         /* The rows that selectors may keep at once. */
#define COMMON_TILE_BYTES (32 * HS_MIB) /* The most for a tile that aligns unlike chunks. */
#define LEAST_TILE_BYTES (16 * HS_KIB)
enum {
    LEAST_ELEMENTS = 8192, /* No tile is made smaller just to keep its cells in cache. */
    TILES_A_THREAD = 4,
    SQUARE_DEPTH = 16, /* How much larger a square tile is, so that its rows are worth a read. */
    SQUARE_IN_MEMORY = 256, /* The side of a square tile that is evaluated where it lies. */
    MOST_TOUCHED = 4, /* A tile of a narrow slice may decode this many times its usual size. */
    DEPTH = 6,        /* How much larger a tile may be if its cells exceed the cache. */
    HALO_SHARE = 8,   /* A tile is this many times as deep as the overlap of shifted slices. */
    MINOR_SHARE =
        8 /* A dataset this many times smaller than the largest has no say in the tile's shape. */
};

typedef struct {
    const hs_task *task;
    const hs_shape *shape;
    const hs_fetches *fetches;
    hs_tiling *tiling;
    int64_t target_elements;
} chooser;

int64_t hs_state_bytes(const hs_reducer *reducer, const int64_t *extent, int axes)
{
    return hs_cell_count(reducer, extent, axes) * reducer->words * (int64_t)sizeof(uint64_t);
}

int64_t hs_row_bytes(const hs_sink_result *result)
{
    int64_t bytes = 0;
    for (int32_t k = 0; k < result->column_count; k++)
        bytes += result->sizes[k];
    return bytes;
}

static int64_t tile_elements(const chooser *c)
{
    return hs_product(c->tiling->extent, c->shape->axes);
}

static int64_t record_bytes(const chooser *c, const int64_t *extent, bool stored_only)
{
    int64_t bytes = 0;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        bytes += fetch->layout || !stored_only ? hs_fetch_bytes(fetch, extent) : 0;
    }
    return bytes;
}

/* The tile's state in the reducers that keep any of these axes. */
static int64_t kept_bytes(const chooser *c, hs_axis_set axes)
{
    int64_t bytes = 0;
    for (int32_t r = 0; r < c->task->scan.reducer_count; r++) {
        const hs_reducer *reducer = &c->task->scan.reducers[r];
        if (reducer->kept_axes & axes)
            bytes += hs_state_bytes(reducer, c->tiling->extent, c->shape->axes);
    }
    return bytes;
}

/* Whether a walk in C order leaves cells and returns to them, which happens if a reduced axis
 * lies outside a kept one. */
static bool revisits_cells(const hs_reducer *reducer, const hs_shape *shape)
{
    bool reduced_outside = false;
    for (int axis = 0; axis < shape->axes; axis++) {
        if (shape->extent[axis] > 1 && hs_has_axis(reducer->kept_axes, axis) && reduced_outside)
            return true;
        reduced_outside |= shape->extent[axis] > 1 && !hs_has_axis(reducer->kept_axes, axis);
    }
    return false;
}

/* Finds the fetch and the reduction that the tiles should suit best. */
static void find_largest(const chooser *c)
{
    hs_tiling *tiling = c->tiling;
    int64_t most = -1;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        int64_t bytes = hs_fetch_bytes(&c->fetches->list.items[f], c->shape->extent);
        if (bytes > most) {
            most = bytes;
            tiling->largest = &c->fetches->list.items[f];
        }
    }
    most = STATE_BYTES / 16;
    for (int32_t r = 0; r < c->task->scan.reducer_count && !tiling->streamed; r++) {
        const hs_reducer *reducer = &c->task->scan.reducers[r];
        int64_t bytes = hs_state_bytes(reducer, c->shape->extent, c->shape->axes);
        tiling->streamed = c->task->reduced[r].streamed;
        if (tiling->streamed || (bytes > most && revisits_cells(reducer, c->shape))) {
            most = bytes;
            tiling->kept_axes = reducer->kept_axes;
        }
    }
}

/* How many of the scan's coordinates one chunk spans along axis d. *phase is how many of those
 * in the first chunk lie before the scan's start. */
static int64_t chunk_span(const hs_fetch *fetch, int d, int64_t *phase)
{
    const hs_storage_layout *layout = fetch->layout;
    int64_t chunk = layout ? layout->chunk[d] : fetch->array->shape.extent[d];
    chunk = hs_max(layout && layout->whole_chunks ? hs_longest_chunk(layout, d) : chunk, 1);
    int64_t step = llabs(fetch->step[d]);
    int64_t into = (fetch->low[d] % chunk + chunk) % chunk;
    *phase = (fetch->step[d] > 0 ? into : chunk - 1 - into) / step;
    return hs_ceil_div(chunk, step);
}

bool hs_is_major(const hs_task *task, const hs_tiling *tiling, const hs_fetch *fetch)
{
    const int64_t *whole = task->scan.shape.extent;
    return hs_fetch_bytes(fetch, whole) >= hs_fetch_bytes(tiling->largest, whole) / MINOR_SHARE;
}

bool hs_shapes_tiles(const hs_task *task, const hs_tiling *tiling, const hs_fetch *fetch)
{
    return fetch->layout && fetch->layout->whole_chunks && hs_is_major(task, tiling, fetch);
}

/* The size of a tile's records, but with all of the encoded chunks that shape it. */
static int64_t touched_bytes(const chooser *c, const int64_t *extent)
{
    int64_t total = 0;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        int64_t bytes = fetch->record_size;
        bool encoded = hs_shapes_tiles(c->task, c->tiling, fetch);
        for (int d = 0; encoded && d < fetch->axes; d++) {
            int64_t along = fetch->scan_axis[d] == HS_NONE ? 1 : extent[fetch->scan_axis[d]];
            int64_t span = (along - 1) * llabs(fetch->step[d]) + fetch->high[d] - fetch->low[d] + 1;
            int64_t chunk = fetch->layout->chunk[d];
            bytes *=
                hs_min(hs_ceil_div(span, chunk), along + fetch->high[d] - fetch->low[d]) * chunk;
        }
        total += encoded ? bytes : hs_fetch_bytes(fetch, extent);
    }
    return total;
}

/* Whether the smallest tile that cuts no chunk holds several, and is either too large for a cache
 * or leaves most threads without one. That happens when chunks lie across each other. */
static bool is_oversized(const chooser *c, const hs_tiling_options *options)
{
    int64_t ones[HS_MAX_AXES];
    for (int axis = 0; axis < c->shape->axes; axis++)
        ones[axis] = 1;
    int64_t bytes = record_bytes(c, c->tiling->extent, false);
    int64_t tiles = hs_product(c->shape->extent, c->shape->axes) / tile_elements(c);
    bool idles =
        2 * tiles <= (int64_t)options->threads * options->ranks && bytes > 4 * options->tile_bytes;
    return bytes > 4 * touched_bytes(c, ones) && (bytes > COMMON_TILE_BYTES || idles);
}

/* The least common multiple by Euclid's algorithm, or `limit` if that is smaller. */
static int64_t common_multiple(int64_t a, int64_t b, int64_t limit)
{
    int64_t divisor = a;
    for (int64_t rest = b; rest != 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a chunk spans at least one element. */
    return a / divisor > limit / b ? limit : a / divisor * b;
}

/* Sets the smallest tile that cuts no encoded chunk. If `common`, its extent is the least common
 * multiple of all fetches' chunks. Otherwise it is the widest chunk's, and may cut the others. */
static void align_to_chunks(const chooser *c, bool common)
{
    hs_tiling *tiling = c->tiling;
    for (int axis = 0; axis < c->shape->axes; axis++)
        tiling->extent[axis] = 1;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        if (!hs_shapes_tiles(c->task, tiling, fetch))
            continue;
        tiling->whole_chunks = true;
        for (int d = 0; d < fetch->axes; d++) {
            int axis = fetch->scan_axis[d];
            if (axis == HS_NONE)
                continue;
            int64_t phase = 0;
            int64_t span = chunk_span(fetch, d, &phase);
            int64_t before = tiling->extent[axis];
            int64_t whole = c->shape->extent[axis];
            tiling->phase[axis] = span > before ? phase : tiling->phase[axis];
            tiling->extent[axis] =
                common ? common_multiple(before, span, whole) : hs_min(hs_max(before, span), whole);
        }
    }
}

/* Neighbouring tiles both read the halo that shifted columns need, as in a rolling mean. The tile
 * is made deep enough along such an axis that the halo is a small part of it, or for a wide halo at
 * most half. */
static void outgrow_halos(const chooser *c)
{
    const hs_fetch *fetch = c->tiling->largest;
    for (int d = 0; d < fetch->axes; d++) {
        int axis = fetch->scan_axis[d];
        int64_t halo = fetch->high[d] - fetch->low[d];
        if (axis == HS_NONE || halo == 0)
            continue;
        int64_t depth = hs_max(HALO_SHARE * hs_min(halo, HALO_SHARE), halo);
        int64_t *extent = &c->tiling->extent[axis];
        *extent = hs_min(hs_round_up(depth, *extent), c->shape->extent[axis]);
    }
}

/* Multiplies the tile along an axis by up to `most`, as far as its size and its cells allow. */
static void widen(const chooser *c, int axis, int64_t most)
{
    int64_t *extent = &c->tiling->extent[axis];
    int64_t grain = *extent;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): there are 32 axes. */
    hs_axis_set along = 1U << axis;
    int64_t factor = hs_min(most, hs_max(c->target_elements / tile_elements(c), 1));
    for (;; factor = hs_ceil_div(factor, 2)) {
        *extent = hs_min(grain * factor, c->shape->extent[axis]);
        if (factor == 1 || tile_elements(c) <= LEAST_ELEMENTS ||
            kept_bytes(c, along) <= STATE_BYTES)
            break;
    }
}

/* The largest fetch's fastest axis among those not yet taken. An array in memory may be
 * transposed, so its strides decide, unless there are selectors: their rows must come in long
 * runs of C order. */
static int innermost_axis(const chooser *c, hs_axis_set taken)
{
    const hs_fetch *fetch = c->tiling->largest;
    const int64_t *strides = fetch->array->strides;
    bool by_stride = !fetch->layout && c->task->scan.selector_count == 0;
    int chosen = HS_NONE;
    for (int d = 0; d < fetch->axes; d++) {
        if (fetch->scan_axis[d] != HS_NONE && !hs_has_axis(taken, d) &&
            (chosen == HS_NONE || !by_stride || llabs(strides[d]) <= llabs(strides[chosen])))
            chosen = d;
    }
    return chosen;
}

/* Grows the tile along the largest fetch's fastest axes, so that it is contiguous in the file
 * and takes one read. */
static void make_contiguous(const chooser *c)
{
    const hs_fetch *fetch = c->tiling->largest;
    hs_axis_set taken = 0;
    for (int d = innermost_axis(c, taken); d != HS_NONE; d = innermost_axis(c, taken)) {
        taken |= 1U << d;
        int axis = fetch->scan_axis[d];
        int64_t phase = 0;
        int64_t span = hs_min(chunk_span(fetch, d, &phase), c->shape->extent[axis]);
        widen(c, axis, span);
        if (c->tiling->extent[axis] < span)
            return;
        c->tiling->phase[axis] = phase;
    }
}

/* Grows the tile towards its target size, along reduced axes before kept ones. */
static void grow(const chooser *c)
{
    for (int kept = 0; kept <= 1; kept++) {
        for (int axis = c->shape->axes - 1; axis >= 0; axis--) {
            if (hs_has_axis(c->tiling->kept_axes, axis) == kept &&
                tile_elements(c) <= c->target_elements / 3)
                widen(c, axis, hs_ceil_div(c->shape->extent[axis], c->tiling->extent[axis]));
        }
    }
}

/* Sets the tiling's sizes in bytes from its extent. Returns the bytes that a lone worker saves
 * by adding straight to the totals. */
static int64_t measure(const chooser *c, const hs_tiling_options *options)
{
    hs_tiling *tiling = c->tiling;
    const hs_scan *scan = &c->task->scan;
    int64_t row = 0;
    for (int32_t s = 0; s < scan->selector_count; s++)
        if (!c->task->selected[s].spanning)
            row += hs_row_bytes(&c->task->selected[s]) + (int64_t)sizeof(int32_t);
    tiling->bytes = record_bytes(c, tiling->extent, false);
    tiling->touched_bytes = touched_bytes(c, tiling->extent);
    tiling->state_bytes = kept_bytes(c, ~0U);
    int64_t step_bytes = hs_min(STEP_BYTES, options->memory / options->threads / 4);
    tiling->step_elements =
        hs_min(tile_elements(c), row ? hs_max(step_bytes / row, 256) : INT64_MAX);

    int64_t bytes = options->executor_bytes + record_bytes(c, tiling->extent, true) +
                    tiling->state_bytes + 2 * tiling->step_elements * row;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_storage_layout *layout = c->fetches->list.items[f].layout;
        bytes += layout ? layout->reader_bytes : 0;
        if (hs_transposed_axis(c->task, &c->fetches->list.items[f], tiling->fast_axis) != HS_NONE)
            bytes += hs_fetch_bytes(&c->fetches->list.items[f], tiling->extent);
    }
    int64_t copies = 0;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        const hs_reducer *reducer = &scan->reducers[r];
        int64_t cells = hs_cell_count(reducer, tiling->extent, c->shape->axes);
        copies += reducer->kept_axes ? 0 : hs_state_bytes(reducer, tiling->extent, c->shape->axes);
        bytes += c->task->reduced[r].streamed ? cells * hs_row_bytes(&c->task->reduced[r]) : 0;
    }
    if (tiling->spanning)
        bytes += hs_spanning_worker_bytes(c->task, tiling->extent,
                                          options->memory / options->threads, &tiling->part_cells);
    tiling->worker_bytes = bytes + copies;
    return copies;
}

/* Halves the tile along the outermost axis that saves much memory. Returns false if it has only
 * one element left. */
static bool shrink(const chooser *c)
{
    hs_tiling *tiling = c->tiling;
    int chosen = HS_NONE;
    for (int axis = c->shape->axes - 1; axis >= 0; axis--) {
        bool helps = tiling->state_bytes <= tiling->bytes ||
                     kept_bytes(c, 1U << axis) >= tiling->state_bytes / 2;
        if (tiling->extent[axis] > 1 && !hs_has_axis(tiling->spanned_axes, axis) &&
            (helps || chosen == HS_NONE))
            chosen = axis;
    }
    if (chosen == HS_NONE)
        return false;
    tiling->extent[chosen] = hs_ceil_div(tiling->extent[chosen], 2);
    return true;
}

/* Tiles of unencoded data shrink until every thread can have a worker. Tiles of encoded chunks
 * shrink only until one worker fits, since a chunk that is cut is decoded again for each part.
 * Shrinking stops, even over budget, once the tile is a small part of a worker's memory. */
static void fit_memory(const chooser *c, const hs_tiling_options *options)
{
    hs_tiling *tiling = c->tiling;
    int64_t share = options->memory / (tiling->whole_chunks ? 1 : options->threads);
    for (;;) {
        int64_t saved = measure(c, options);
        int64_t held = tiling->worker_bytes - saved;
        bool shrinkable = tiling->bytes + tiling->state_bytes > hs_max(held / 16, LEAST_TILE_BYTES);
        if (held <= share || !shrinkable || !shrink(c))
            break;
    }
    int64_t fitting = options->memory / hs_max(tiling->worker_bytes, 1);
    tiling->workers = (int)hs_max(hs_min(fitting, options->threads), 1);
}

/* The preferred size times `depth`, but small enough that every thread gets several tiles. */
static int64_t choose_target_elements(const chooser *c, const hs_tiling_options *options, int depth)
{
    double elements = (double)hs_product(c->shape->extent, c->shape->axes);
    double bytes = fmax((double)record_bytes(c, c->shape->extent, false), elements);
    double fair = bytes / options->ranks / options->threads / TILES_A_THREAD;
    double tile_bytes = fmin((double)options->tile_bytes * depth, fmax(fair, LEAST_TILE_BYTES));
    return hs_max((int64_t)(tile_bytes * (elements / bytes)), 1);
}

static bool is_encoded(const hs_fetch *fetch)
{
    return fetch->layout && fetch->layout->whole_chunks;
}

/* Makes the tile long along the fastest axis of every large operand, if those axes differ. Rows
 * that are selected count as one more operand, in C order. Encoded chunks have no fastest axis to
 * the reader, so they alone call for no square. */
static void make_square(const chooser *c, const hs_tiling_options *options)
{
    hs_tiling *tiling = c->tiling;
    int fast = hs_fastest_axis(c->task, tiling->largest);
    for (int axis = 0; c->task->scan.selector_count > 0 && axis < c->shape->axes; axis++)
        fast = c->shape->extent[axis] > 1 ? axis : fast;
    tiling->fast_axis = fast;
    double whole = (double)record_bytes(c, c->shape->extent, false);
    int64_t minor = hs_fetch_bytes(tiling->largest, c->shape->extent) / MINOR_SHARE;
    hs_axis_set sides = 0;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        if (hs_crossed_axis(c->task, fetch, fast) != HS_NONE &&
            hs_fetch_bytes(fetch, c->shape->extent) >= minor &&
            !(is_encoded(fetch) && is_encoded(tiling->largest)))
            sides |= 1U << fast | 1U << hs_fastest_axis(c->task, fetch);
    }
    if (!sides)
        return;
    tiling->square = true;
    double fitting = (double)options->memory / options->threads / 2 / whole *
                     (double)hs_product(c->shape->extent, c->shape->axes);
    double elements = fmin((double)choose_target_elements(c, options, SQUARE_DEPTH), fitting);
    int64_t side = (int64_t)pow(fmax(elements, 1), 1.0 / __builtin_popcount(sides));
    /* With an odd number of cache lines in a row, the rows fall into different sets of the cache.
     */
    side = side < 64 ? side : (side / 16 | 1) * 16;
    if (record_bytes(c, c->shape->extent, true) == 0)
        side = hs_min(side, SQUARE_IN_MEMORY);
    for (int axis = 0; axis < c->shape->axes; axis++) {
        int64_t *extent = &tiling->extent[axis];
        if (hs_has_axis(sides, axis))
            *extent = hs_min(hs_round_up(side, *extent), c->shape->extent[axis]);
    }
}

/* Quantiles need all values of a cell in one tile, whose cells are then streamed. */
static void span_reduced_axes(chooser *c, const hs_tiling_options *options)
{
    hs_tiling *tiling = c->tiling;
    tiling->spanning = tiling->streamed = true;
    tiling->kept_axes = c->task->spanning->statistics.kept_axes;
    for (int axis = 0; axis < c->shape->axes; axis++) {
        if (!hs_has_axis(tiling->kept_axes, axis)) {
            tiling->spanned_axes |= 1U << axis;
            tiling->extent[axis] = c->shape->extent[axis];
        }
    }
    tiling->oversized = tiling->largest && is_oversized(c, options);
    int workers = options->ranks * options->threads;
    if (tiling->largest && !tiling->whole_chunks)
        c->target_elements = hs_max(c->target_elements,
                                    hs_spanning_tile_elements(c->task, tiling->largest, workers));
}

void hs_choose_tiling(const hs_task *task, const hs_fetches *fetches,
                      const hs_tiling_options *options, hs_tiling *tiling)
{
    /* An empty scan is tiled as if it had one element along its empty axes: it may have cells. */
    hs_shape shape = task->scan.shape;
    *tiling = (hs_tiling){.fast_axis = HS_NONE};
    for (int axis = 0; axis < shape.axes; axis++) {
        shape.extent[axis] = hs_max(shape.extent[axis], 1);
        tiling->extent[axis] = 1;
    }
    chooser c = {.task = task, .shape = &shape, .fetches = fetches, .tiling = tiling};
    c.target_elements = choose_target_elements(&c, options, 1);
    find_largest(&c);
    if (tiling->largest) {
        align_to_chunks(&c, true);
        int64_t common = record_bytes(&c, tiling->extent, false);
        if (common > hs_min(COMMON_TILE_BYTES, options->memory / options->threads / 2))
            align_to_chunks(&c, false);
        tiling->oversized = is_oversized(&c, options);
        outgrow_halos(&c);
    }
    if (task->spanning)
        span_reduced_axes(&c, options);
    else if (tiling->largest && options->transposes)
        make_square(&c, options);
    if (tiling->largest && !tiling->whole_chunks)
        make_contiguous(&c);
    /* Cells that exceed the cache cost more to load than the chunk that adds to them. A larger
     * tile loads them once for several chunks. */
    if (tiling->whole_chunks && kept_bytes(&c, ~0U) > STATE_BYTES)
        c.target_elements = choose_target_elements(&c, options, DEPTH);
    double touched = (double)touched_bytes(&c, tiling->extent);
    double used = (double)record_bytes(&c, tiling->extent, false);
    if (touched > MOST_TOUCHED * used)
        c.target_elements = (int64_t)((double)c.target_elements * MOST_TOUCHED * used / touched);
    grow(&c);
    fit_memory(&c, options);
    for (int axis = 0; axis < shape.axes; axis++) {
        bool whole = tiling->extent[axis] >= shape.extent[axis];
        tiling->phase[axis] = whole ? 0 : tiling->phase[axis] % tiling->extent[axis];
    }
}
