/* Orders a tile's axes, coalesces them, and cuts a walk into row blocks. */
#include "cpu/walk.h"

#include <stdlib.h>

enum { SHORT_ROW = 8, LONG_ROW = 64 };

/* The strides of the column that brings the most bytes to the tile, or NULL if none brings any. */
static const int64_t *widest_strides(const hs_scan *scan, const hs_tile *tile)
{
    const int64_t *widest = NULL;
    int64_t most = 0;
    for (int column = 0; column < scan->column_count; column++) {
        const int64_t *strides = tile->views[column].strides;
        int64_t bytes = scan->columns[column].size;
        for (int axis = 0; axis < tile->box.axes; axis++)
            bytes *= strides[axis] ? tile->box.extent[axis] : 1;
        if (bytes > most) {
            most = bytes;
            widest = strides;
        }
    }
    return widest;
}

static bool belongs_inside(const int64_t *strides, int axis, int other)
{
    return strides && strides[axis] && llabs(strides[axis]) < llabs(strides[other]);
}

/* If the two innermost axes are both kept but transposed, the cells of each row lie far apart in
 * the state. Moving a reduced axis between them sends several rows in turn to the same cells,
 * which amortises the strided access. */
static void move_reduced_axis_inward(hs_axis_order *order, hs_axis_set kept)
{
    int *axis = order->axis;
    if (axis[0] > axis[1] || !hs_has_axis(kept, axis[0]) || !hs_has_axis(kept, axis[1]))
        return;
    for (int k = 2; k < order->axes; k++) {
        int reduced = axis[k];
        if (!hs_has_axis(kept, reduced)) {
            axis[k] = axis[1];
            axis[1] = reduced;
            return;
        }
    }
}

/* What the reducers of a scan do, taken together. */
typedef struct {
    hs_axis_set kept_by_any, kept_by_all;
    bool has_bins, has_positions, only_sums;
} reducer_summary;

static reducer_summary summarize(const hs_scan *scan)
{
    reducer_summary all = {.kept_by_all = ~0U, .only_sums = true};
    for (const hs_reducer *at = scan->reducers; at < scan->reducers + scan->reducer_count; at++) {
        all.kept_by_any |= at->kept_axes;
        all.kept_by_all &= at->kept_axes;
        all.has_bins |= at->bin_axes > 0;
        for (int k = 0; k < at->fold_count; k++) {
            all.has_positions |= at->folds[k].kind >= HS_FOLD_ARGMAX;
            all.only_sums &= at->folds[k].kind <= HS_FOLD_SUM_FLOAT;
        }
    }
    return all;
}

/* Says whether rows of a few elements are better taken across, as a few long and strided rows. Sums
 * have loops of their own for short rows, and only positions cannot be replicated. */
static bool is_better_across(const hs_axis_order *order, reducer_summary all)
{
    if (order->axes < 2 || order->extent[0] > SHORT_ROW || order->extent[1] < LONG_ROW ||
        all.has_bins || all.only_sums)
        return false;
    if (hs_has_axis(all.kept_by_all, order->axis[0]))
        return all.has_positions && !hs_has_axis(all.kept_by_any, order->axis[1]);
    /* The cells of the long rows must be neighbours. */
    return all.kept_by_any >> order->axis[1] == 1 && hs_has_axis(all.kept_by_all, order->axis[1]) &&
           !hs_has_axis(all.kept_by_any, order->axis[0]);
}

void hs_order_tile(hs_axis_order *order, const hs_scan *scan, const hs_tile *tile)
{
    const int64_t *strides = scan->selector_count ? NULL : widest_strides(scan, tile);
    order->axes = 0;
    for (int axis = tile->box.axes - 1; axis >= 0; axis--) {
        if (tile->box.extent[axis] == 1)
            continue;
        int place = order->axes++;
        for (; place > 0 && belongs_inside(strides, axis, order->axis[place - 1]); place--)
            order->axis[place] = order->axis[place - 1];
        order->axis[place] = axis;
    }
    if (strides && scan->reducer_count && order->axes > 2)
        move_reduced_axis_inward(order, scan->reducers[0].kept_axes);
    for (int k = 0; k < order->axes; k++)
        order->extent[k] = tile->box.extent[order->axis[k]];
    reducer_summary all = summarize(scan);
    order->interleaved = strides && is_better_across(order, all);
    if (order->interleaved) {
        hs_axis_order before = *order;
        for (int k = 0; k < 2; k++) {
            order->axis[k] = before.axis[!k];
            order->extent[k] = before.extent[!k];
        }
    }
    /* A reversed axis is walked in the order of memory if no reducer minds the direction. The cells
     * may come in any order if each takes a long row. */
    order->backwards = 0;
    bool sums_rows = order->axes > 0 && order->extent[0] > SHORT_ROW &&
                     !hs_has_axis(all.kept_by_any, order->axis[0]);
    for (int k = 0; k < order->axes && strides && !all.has_positions; k++) {
        if (strides[order->axis[k]] >= 0)
            continue;
        if (sums_rows || !hs_has_axis(all.kept_by_any, order->axis[k]))
            order->backwards |= 1U << order->axis[k];
        else if (k == 0 && order->extent[0] < LONG_ROW)
            break; /* Short rows that stay reversed may join up, if the outer axes stay so too. */
    }
}

hs_view hs_turn_view(const hs_view *view, const hs_axis_order *order)
{
    hs_view turned = *view;
    uint64_t offset = 0;
    for (int k = 0; k < order->axes; k++) {
        int axis = order->axis[k];
        if (!hs_has_axis(order->backwards, axis))
            continue;
        offset += (uint64_t)view->strides[axis] * (uint64_t)(order->extent[k] - 1);
        turned.strides[axis] = (int64_t)(0 - (uint64_t)view->strides[axis]);
    }
    turned.data = view->data ? (const char *)view->data + (int64_t)offset : NULL;
    turned.origin = (int64_t)((uint64_t)view->origin + offset);
    return turned;
}

void hs_walk_start(hs_walk *walk, const hs_axis_order *order, const int64_t *strides)
{
    int axes = 0;
    for (int k = 0; k < order->axes; k++) {
        int64_t stride = strides[order->axis[k]];
        /* The product is unsigned because the strides of a POSITION may be large enough to
         * overflow. */
        if (axes && (uint64_t)walk->stride[axes - 1] * walk->extent[axes - 1] == (uint64_t)stride) {
            walk->extent[axes - 1] *= order->extent[k];
        } else {
            walk->extent[axes] = order->extent[k];
            walk->stride[axes++] = stride;
        }
    }
    for (; axes < 2; axes++) {
        walk->extent[axes] = 1;
        walk->stride[axes] = 0;
    }
    walk->axes = axes;
}

typedef struct {
    int64_t index[HS_MAX_AXES];
    uint64_t offset;
} cursor;

static void seek(cursor *at, const hs_walk *walk, int64_t step)
{
    at->offset = 0;
    at->index[0] = at->index[1] = 0;
    for (int axis = 0; axis < walk->axes; axis++) {
        bool within = step < walk->extent[axis];
        at->index[axis] = within ? step : step % walk->extent[axis];
        step = within ? 0 : step / walk->extent[axis];
        at->offset += (uint64_t)at->index[axis] * walk->stride[axis];
    }
}

/* Moves along an axis, and carries into the outer ones. The steps may reach the end of the axis,
 * but not pass it. */
static void advance(cursor *at, const hs_walk *walk, int axis, int64_t steps)
{
    for (; axis < walk->axes; axis++, steps = 1) {
        at->index[axis] += steps;
        at->offset += (uint64_t)steps * walk->stride[axis];
        if (at->index[axis] < walk->extent[axis])
            return;
        at->offset -= (uint64_t)walk->extent[axis] * walk->stride[axis];
        at->index[axis] = 0;
    }
}

int hs_walk_blocks(const hs_walk *walk, int64_t first, int count, hs_row_block *blocks)
{
    int64_t run = walk->extent[0];
    if (first + count <= run) {
        blocks[0] = (hs_row_block){(int64_t)((uint64_t)first * walk->stride[0]), 0, 1, count};
        return 1;
    }
    cursor at;
    seek(&at, walk, first);
    int block_count = 0;
    for (int done = 0; done < count;) {
        int left = count - done;
        hs_row_block block = {(int64_t)at.offset, done, 1, (int)hs_min(run - at.index[0], left)};
        if (block.length == run) {
            int64_t rows = walk->extent[1] - at.index[1];
            block.rows = rows * run <= left ? (int)rows : left / block.length;
            advance(&at, walk, 1, block.rows);
        } else {
            advance(&at, walk, 0, block.length);
        }
        blocks[block_count++] = block;
        done += block.rows * block.length;
    }
    return block_count;
}
