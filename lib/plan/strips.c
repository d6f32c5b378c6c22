/* A strip starts as a tile, and is cut from its outermost axis inwards until it fits the cache. So
 * it is one consecutive range of each chunk. */
#include "plan/strips.h"

#include "plan/crossing.h"

enum {
    STACK_DEPTH = 16, /* With this many strips, passing on their cells costs little. */
    HALO_SHARE = 8,   /* A strip is this many times as deep as the overlap of shifted slices. */
    LEAST_BLOCKS = 8, /* Where strips jump about in a chunk, the blocks at their ends are decoded
                         twice. */
    MOST_PASSED_BYTES = 6,  /* of cells for each element, if they are passed on after a stack */
    MOST_ELEMENT_BYTES = 64 /* No strip is made smaller for cells or records that take more. */
};

typedef struct {
    const hs_task *task;
    const hs_fetches *fetches;
    const hs_tiling *tiling;
    hs_strips *strips;
    int axes;
} chooser;

bool hs_is_read_in_strips(const hs_task *task, const hs_tiling *tiling, const hs_fetch *fetch)
{
    return fetch->layout && hs_is_major(task, tiling, fetch);
}

static int64_t chunk_bytes(const hs_storage_layout *layout)
{
    return hs_product(layout->chunk, layout->shape.axes) * layout->record_size;
}

/* The scan's axes along which a fetch varies. */
static hs_axis_set axes_of(const hs_fetch *fetch)
{
    hs_axis_set axes = 0;
    for (int d = 0; d < fetch->axes; d++)
        axes |= fetch->scan_axis[d] == HS_NONE ? 0 : 1U << fetch->scan_axis[d];
    return axes;
}

/* A strip of a transposed array would need all blocks of its chunks. */
static bool keeps_order(const hs_fetch *fetch)
{
    int last = HS_NONE;
    for (int d = 0; d < fetch->axes; d++) {
        if (fetch->scan_axis[d] != HS_NONE && fetch->scan_axis[d] < last)
            return false;
        last = (int)hs_max(last, fetch->scan_axis[d]);
    }
    return true;
}

static bool suits_strips(const chooser *c, int64_t tile_bytes)
{
    const hs_fetch *largest = c->tiling->largest;
    if (c->tiling->spanning || c->tiling->square || !largest || !largest->layout ||
        !largest->layout->block_bytes || chunk_bytes(largest->layout) < tile_bytes)
        return false;
    for (int axis = 0; axis < c->axes; axis++) {
        int64_t extent = c->task->scan.shape.extent[axis];
        if (extent == 0 || (extent > 1 && !hs_has_axis(axes_of(largest), axis)))
            return false;
    }
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        if (hs_is_read_in_strips(c->task, c->tiling, fetch) &&
            (!keeps_order(fetch) || (fetch->layout->whole_chunks && !fetch->layout->block_bytes)))
            return false;
    }
    return true;
}

/* The size of a box's cells, in the reducers that keep any of `kept` and none of `reduced`. */
static int64_t cell_bytes(const chooser *c, const int64_t *extent, hs_axis_set kept,
                          hs_axis_set reduced)
{
    int64_t bytes = 0;
    for (int32_t r = 0; r < c->task->scan.reducer_count; r++) {
        const hs_reducer *reducer = &c->task->scan.reducers[r];
        if (reducer->kept_axes & kept && !(reducer->kept_axes & reduced))
            bytes += hs_state_bytes(reducer, extent, c->axes);
    }
    return bytes;
}

/* Whether a strip's records, and the cells that change along this axis, exceed the cache. */
static bool is_too_large(const chooser *c, int axis, int64_t tile_bytes)
{
    const int64_t *strip = c->strips->strip;
    int64_t bytes = cell_bytes(c, strip, ~0U << axis, 0);
    for (int32_t f = 0; f < c->fetches->list.count; f++)
        bytes += hs_fetch_bytes(&c->fetches->list.items[f], strip);
    return hs_min(bytes, MOST_ELEMENT_BYTES * hs_product(strip, c->axes)) > tile_bytes;
}

static int64_t least_extent(const chooser *c, int axis)
{
    int64_t least = 1;
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        if (!hs_shapes_tiles(c->task, c->tiling, fetch))
            continue;
        const hs_storage_layout *layout = fetch->layout;
        for (int d = 0; d < fetch->axes; d++) {
            if (fetch->scan_axis[d] != axis)
                continue;
            least = hs_max(least, HALO_SHARE * (fetch->high[d] - fetch->low[d]));
            int64_t row = chunk_bytes(layout) / hs_product(layout->chunk, d + 1);
            if (hs_product(layout->chunk, d) > 1)
                least = hs_max(least, LEAST_BLOCKS * layout->block_bytes / row);
        }
    }
    return least;
}

/* Returns the innermost axis that it has cut, or HS_NONE. */
static int cut_strip(const chooser *c, int64_t tile_bytes)
{
    int cut = HS_NONE;
    memcpy(c->strips->strip, c->tiling->extent, sizeof c->strips->strip);
    for (int axis = 0; axis < c->axes && is_too_large(c, axis, tile_bytes); axis++) {
        int64_t *extent = &c->strips->strip[axis];
        int64_t whole = *extent;
        int64_t least = hs_min(least_extent(c, axis), whole);
        while (*extent > least && is_too_large(c, axis, tile_bytes))
            *extent = hs_max(*extent - hs_ceil_div(*extent, 16), least);
        cut = *extent < whole ? axis : cut;
        /* Cutting further would leave rows that are shorter than their blocks. */
        if (*extent > 1 && *extent < whole)
            break;
    }
    return cut;
}

/* The size of what a tile shares with its neighbours along an axis. */
static int64_t shared_bytes(const chooser *c, int axis)
{
    int64_t bytes = cell_bytes(c, c->tiling->extent, ~0U, 1U << axis);
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        bytes += hs_has_axis(axes_of(fetch), axis) ? 0 : hs_fetch_bytes(fetch, c->tiling->extent);
    }
    return bytes;
}

/* Sizes the box and the stack, and the memory for them. A stored chunk may be a little larger than
 * the decoded one. A streamed reducer's cells must wait for the whole box. */
static void measure(const chooser *c, int batch_axis, int cut)
{
    const hs_tiling *tiling = c->tiling;
    hs_strips *s = c->strips;
    for (int axis = 0; axis < c->axes; axis++) {
        int64_t tiles = axis == batch_axis ? s->box_tiles : 1;
        s->box[axis] = hs_min(tiling->extent[axis] * tiles, c->task->scan.shape.extent[axis]);
        bool stacks = axis < cut && !hs_has_axis(tiling->kept_axes, axis);
        s->stack[axis] = stacks ? s->box[axis] : s->strip[axis];
    }
    int64_t passed = cell_bytes(c, s->stack, ~0U, 0);
    s->holds_cells = tiling->streamed || passed > MOST_PASSED_BYTES * hs_product(s->stack, c->axes);
    s->open_bytes = s->box_tiles * (tiling->touched_bytes + tiling->touched_bytes / 2);
    s->worker_bytes = tiling->worker_bytes + s->open_bytes - tiling->state_bytes +
                      (s->holds_cells ? cell_bytes(c, s->box, ~0U, 0) : passed);
    for (int32_t f = 0; f < c->fetches->list.count; f++) {
        const hs_fetch *fetch = &c->fetches->list.items[f];
        if (!fetch->layout)
            continue;
        bool in_strips = hs_is_read_in_strips(c->task, tiling, fetch);
        int buffers = 1 + (hs_transposed_axis(c->task, fetch, tiling->fast_axis) != HS_NONE);
        s->worker_bytes += buffers * (hs_fetch_bytes(fetch, in_strips ? s->strip : s->box) -
                                      hs_fetch_bytes(fetch, tiling->extent));
        /* The reader needs neither its buffer for a stored chunk nor that for a decoded one. */
        if (in_strips && fetch->layout->block_bytes)
            s->worker_bytes -= hs_min(2 * chunk_bytes(fetch->layout), fetch->layout->reader_bytes);
    }
}

void hs_choose_strips(const hs_task *task, const hs_fetches *fetches, const hs_tiling *tiling,
                      const hs_schedule *schedule, const hs_tiling_options *options,
                      hs_strips *strips)
{
    chooser c = {task, fetches, tiling, strips, task->scan.shape.axes};
    *strips = (hs_strips){0};
    if (!suits_strips(&c, options->tile_bytes))
        return;
    strips->used = true;
    int cut = cut_strip(&c, options->tile_bytes);
    int axis = schedule->batch_axis;
    bool stacks = axis < cut && !hs_has_axis(tiling->kept_axes, axis) &&
                  shared_bytes(&c, axis) > options->tile_bytes;
    strips->box_tiles = stacks ? hs_ceil_div(STACK_DEPTH, tiling->extent[axis]) : 1;
    /* Half of the budget is left for the caches of other inputs. */
    int64_t most = hs_max(options->memory / tiling->workers / 2, tiling->worker_bytes);
    for (measure(&c, axis, cut); strips->box_tiles > 1 && strips->worker_bytes > most;
         measure(&c, axis, cut))
        strips->box_tiles--;
}

bool hs_next_strip(const hs_box *box, const int64_t *extent, hs_box *part)
{
    int axis = part->axes - 1;
    while (axis >= 0 &&
           part->start[axis] + part->extent[axis] == box->start[axis] + box->extent[axis])
        axis--;
    if (axis < 0 && part->axes > 0)
        return false;
    part->axes = box->axes;
    for (int k = (int)hs_max(axis, 0); k < box->axes; k++) {
        part->start[k] = k == axis ? part->start[k] + part->extent[k] : box->start[k];
        part->extent[k] = hs_min(extent[k], box->start[k] + box->extent[k] - part->start[k]);
    }
    return true;
}
