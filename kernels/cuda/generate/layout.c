/* Turns the strides of a kernel's columns and states into index maps with common periods. */
#include "cuda/generate/layout.h"

enum { MOST_ARRAYS = HS_KERNEL_COLUMNS + HS_KERNEL_REDUCERS };

/* A column or a state. Its origin and strides are changed as axes are turned round. */
typedef struct {
    int64_t *origin;
    int64_t strides[HS_MAX_AXES];
    hs_shared_map *kept, *reduced; /* A state has no reduced map. */
} strided_array;

/* Returns the strides of the loaded column with the most bytes, or NULL to walk in C order. */
static const int64_t *leading_strides(const hs_kernel_plan *plan, const hs_box *box,
                                      const strided_array *columns)
{
    const int64_t *strides = NULL;
    int64_t most = 0;
    for (int32_t k = 0; plan->scan_selector == HS_NONE && k < plan->columns.count; k++) {
        int64_t bytes = hs_plan_column(plan, k)->size;
        for (int axis = 0; axis < box->axes; axis++)
            bytes *= columns[k].strides[axis] != 0 ? box->extent[axis] : 1;
        if (bytes > most) {
            most = bytes;
            strides = columns[k].strides;
        }
    }
    return strides;
}

static void reverse_axis(strided_array *arrays, int count, int axis, int64_t extent)
{
    for (strided_array *array = arrays; array < arrays + count; array++) {
        *array->origin += (extent - 1) * array->strides[axis];
        array->strides[axis] = -array->strides[axis];
    }
}

/* Writes the maps of one side. A period gets a jump if any array needs one there. Returns the
 * number of jumps, or HS_NONE if there are too many. */
static int map_side(const hs_box *box, const hs_axis_group *side, bool is_kept,
                    const strided_array *arrays, int count, hs_divisor *periods, int64_t *shortest)
{
    hs_shared_map *maps[MOST_ARRAYS];
    for (int k = 0; k < count; k++) {
        maps[k] = is_kept ? arrays[k].kept : arrays[k].reduced;
        *maps[k] =
            (hs_shared_map){side->count ? arrays[k].strides[side->axis[side->count - 1]] : 0, {0}};
    }
    int jumps = 0;
    int64_t period = 1;
    for (int place = side->count - 1; place > 0; place--) {
        int axis = side->axis[place];
        bool needed = false;
        period *= box->extent[axis];
        for (int k = 0; k < count; k++) {
            uint64_t run = (uint64_t)box->extent[axis] * (uint64_t)arrays[k].strides[axis];
            int64_t correction =
                (int64_t)((uint64_t)arrays[k].strides[side->axis[place - 1]] - run);
            if (correction == 0)
                continue;
            if (jumps == HS_KERNEL_JUMPS)
                return HS_NONE;
            maps[k]->corrections[jumps] = correction;
            needed = true;
        }
        if (needed && jumps == 0)
            *shortest = period;
        if (needed)
            periods[jumps++] = hs_divisor_of(period);
    }
    return jumps;
}

/* The tiles of a streamed scan differ mostly along the outermost axis of a side, as boxes of one or
 * more frames do. If that axis stays even where its extent is 1, they all have the same variant. */
static void restore_outer_axis(const hs_kernel_plan *plan, const hs_box *box, bool is_kept,
                               hs_axis_group *side)
{
    int axis = 0;
    while (axis < box->axes &&
           (hs_has_axis(plan->kept_axes, axis) != is_kept || plan->scan->shape.extent[axis] == 1))
        axis++;
    if (axis == box->axes || box->extent[axis] > 1 || side->count > HS_KERNEL_JUMPS)
        return;
    memmove(side->axis + 1, side->axis, (size_t)side->count++ * sizeof *side->axis);
    side->axis[0] = axis;
}

/* Returns the jumps that the kept index of any tile could need. A thread evaluates them only once,
 * so those that it does not need cost little. */
static int most_kept_jumps(const hs_kernel_plan *plan)
{
    int axes = 0;
    for (int axis = 0; axis < plan->scan->shape.axes; axis++)
        axes += hs_has_axis(plan->kept_axes, axis) && plan->scan->shape.extent[axis] > 1;
    return (int)hs_min(axes - 1, HS_KERNEL_JUMPS);
}

static uint64_t correction_bits(const hs_shared_map *map)
{
    uint64_t bits = 0;
    for (int k = 0; k < HS_KERNEL_JUMPS; k++)
        bits |= (uint64_t)map->corrections[k];
    return bits;
}

/* When a period ends, so do all the shorter ones, and their corrections add up. */
static bool is_ascending(const hs_shared_map *map)
{
    int64_t change = map->step;
    for (int k = 0; change >= 0 && k < HS_KERNEL_JUMPS; k++)
        change += map->corrections[k];
    return change >= 0;
}

static uint8_t layout_flags(const hs_kernel_plan *plan, const hs_tile *tile, int32_t k,
                            const hs_column_args *maps)
{
    int32_t size = hs_plan_column(plan, k)->size;
    const hs_view *view = &tile->views[plan->columns.entries[k]];
    int flags = correction_bits(&maps->reduced) != 0 ? HS_COLUMN_JUMPS : 0;
    if (maps->kept.step == 0 && correction_bits(&maps->kept) == 0)
        flags |= HS_COLUMN_BROADCAST;
    if (plan->is_loaded[k] && hs_view_alignment(&tile->box, view, (uint64_t)size) < size)
        flags |= HS_COLUMN_UNALIGNED;
    if (size == 0 && is_ascending(&maps->reduced))
        flags |= HS_COLUMN_ASCENDING;
    return (uint8_t)flags;
}

bool hs_lay_out_tile(const hs_kernel_plan *plan, const hs_tile *tile, const hs_box *const *states,
                     hs_fitted_kernel *fitted)
{
    const hs_box *box = &tile->box;
    hs_kernel_args *args = &fitted->args;
    strided_array arrays[MOST_ARRAYS];
    int count = 0;
    for (; count < plan->columns.count; count++) {
        const hs_view *view = &tile->views[plan->columns.entries[count]];
        hs_column_args *column = &args->columns[count];
        column->origin = hs_plan_column(plan, count)->size ? (intptr_t)view->data : view->origin;
        arrays[count] = (strided_array){&column->origin, {0}, &column->kept, &column->reduced};
        memcpy(arrays[count].strides, view->strides, (size_t)box->axes * sizeof *view->strides);
    }
    for (int32_t k = 0; k < plan->reducer_count; k++, count++) {
        arrays[count] =
            (strided_array){&fitted->first_cells[k], {0}, &args->reducers[k].cell, NULL};
        fitted->first_cells[k] =
            hs_cell_strides(&plan->reducers[k], states[k], box, arrays[count].strides);
    }

    const int64_t *leading = leading_strides(plan, box, arrays);
    for (int axis = 0; leading && axis < box->axes; axis++) {
        if (leading[axis] < 0)
            reverse_axis(arrays, count, axis, box->extent[axis]);
    }
    hs_axis_split *split = &fitted->split;
    hs_split_tile(box, plan->kept_axes, leading, split);
    if (plan->is_streamed) {
        restore_outer_axis(plan, box, true, &split->kept);
        restore_outer_axis(plan, box, false, &split->reduced);
    }
    args->walk.kept = split->kept.elements;
    args->walk.reduced = split->reduced.elements;
    hs_kernel_variant *variant = &fitted->variant;
    variant->kept_jumps = (int16_t)map_side(box, &split->kept, true, arrays, count,
                                            args->walk.kept_periods, &fitted->kept_period);
    if (plan->is_streamed && variant->kept_jumps != HS_NONE)
        variant->kept_jumps = (int16_t)hs_max(variant->kept_jumps, most_kept_jumps(plan));
    variant->reduced_jumps =
        (int16_t)map_side(box, &split->reduced, false, arrays, plan->columns.count,
                          args->walk.reduced_periods, &fitted->reduced_period);
    for (int32_t k = 0; k < plan->columns.count; k++)
        variant->layouts[k] = layout_flags(plan, tile, k, &args->columns[k]);
    return variant->kept_jumps != HS_NONE && variant->reduced_jumps != HS_NONE &&
           (variant->reduced_jumps == 0 || args->walk.reduced <= INT32_MAX);
}

bool hs_vectors_are_aligned(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted)
{
    const hs_kernel_variant *variant = &fitted->variant;
    bool across = variant->cells > 1 && !variant->has_common_bins;
    bool aligned = !across || fitted->args.walk.kept % variant->vector == 0;
    for (int32_t k = 0; k < plan->columns.count; k++) {
        const hs_column_args *column = &fitted->args.columns[k];
        if (!(variant->layouts[k] & HS_COLUMN_CONTIGUOUS))
            continue;
        uint64_t bits = (uint64_t)column->origin | correction_bits(&column->kept) |
                        correction_bits(&column->reduced) |
                        (uint64_t)(across ? column->reduced.step : column->kept.step);
        bool has_jumps = correction_bits(across ? &column->kept : &column->reduced) != 0;
        int64_t period = across ? fitted->kept_period : fitted->reduced_period;
        aligned &= bits % (uint64_t)(variant->vector * hs_plan_column(plan, k)->size) == 0 &&
                   (!has_jumps || period % variant->vector == 0);
    }
    return aligned;
}
