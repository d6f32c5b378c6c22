/* The program runs on smaller boxes than a part where a column enters or leaves its array. The rows
 * of such a box may not be consecutive in the part, and then pass through a spare buffer. */
#include "run/spanning.h"

#include "data/spanning.h"
#include "plan/box.h"

/* Finished cells go to the store in blocks of about this size, for all selectors together. */
#define BLOCK_BYTES (256 * HS_KIB)

static bool is_read_in_place(const hs_selector *selector)
{
    return selector->output_count == 1 && selector->outputs[0].column != HS_NONE;
}

bool hs_make_spanning_output(hs_worker *worker, int32_t selector)
{
    const hs_execution *execution = worker->execution;
    const hs_scan *scan = &execution->task->scan;
    const hs_sink_result *result = &execution->task->selected[selector];
    hs_collector *collector = &worker->outputs[selector].collector;
    *collector = (hs_collector){
        .result = result,
        .shape = hs_kept_shape(&scan->shape, result->spanning->statistics.kept_axes),
        .split_axis = execution->schedule.split_axis,
        .ordered = true,
        .density = hs_max(result->spanning->statistics.bins, 1),
    };
    return hs_collector_init(collector, &worker->arena,
                             hs_max(execution->tiling.part_cells * collector->density,
                                    BLOCK_BYTES / scan->selector_count / hs_row_bytes(result)));
}

void hs_lay_out_spanning(hs_worker *worker, hs_suballocator *host)
{
    const hs_task *task = worker->execution->task;
    int64_t elements = worker->execution->tiling.part_cells * task->spanning->statistics.length;
    int64_t scratch_bytes = 0;
    for (int32_t s = 0; s < task->scan.selector_count; s++) {
        const hs_selector *selector = &task->scan.selectors[s];
        hs_row_output *output = &worker->outputs[s];
        if (!task->selected[s].spanning)
            continue;
        scratch_bytes = hs_max(scratch_bytes, task->selected[s].spanning->scratch_bytes);
        for (int32_t k = 0; k < selector->output_count && !is_read_in_place(selector); k++) {
            output->values[k] = hs_suballocate(host, elements * selector->outputs[k].size);
            output->spare[k] = hs_suballocate(host, elements * selector->outputs[k].size);
        }
    }
    worker->selection_scratch = hs_suballocate(host, scratch_bytes);
}

bool hs_needs_program(const hs_task *task)
{
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        if (!task->selected[s].spanning || !is_read_in_place(&task->scan.selectors[s]))
            return true;
    return task->scan.reducer_count > 0;
}

bool hs_next_spanning_part(hs_worker *worker, const hs_box *tile, int64_t *done)
{
    const hs_tiling *tiling = &worker->execution->tiling;
    hs_box cells = hs_kept_box(tile, tiling->kept_axes);
    if (!hs_next_part(&cells, tiling->part_cells, done, &worker->part))
        return false;
    for (int axis = 0; axis < tile->axes; axis++) {
        if (hs_has_axis(tiling->spanned_axes, axis)) {
            worker->part.start[axis] = tile->start[axis];
            worker->part.extent[axis] = tile->extent[axis];
        }
    }
    return true;
}

/* Describes a box as a part of the shape that the worker's part has. */
static hs_box locate(const hs_worker *worker, const hs_box *box, hs_shape *shape)
{
    hs_box within = *box;
    shape->axes = box->axes;
    for (int axis = 0; axis < box->axes; axis++) {
        shape->extent[axis] = worker->part.extent[axis];
        within.start[axis] -= worker->part.start[axis];
    }
    return within;
}

void hs_reserve_values(hs_worker *worker, int32_t selector, const hs_box *box)
{
    const hs_selector *sink = &worker->execution->task->scan.selectors[selector];
    hs_row_output *output = &worker->outputs[selector];
    if (is_read_in_place(sink))
        return;
    hs_shape shape;
    hs_box within = locate(worker, box, &shape);
    bool consecutive = hs_line_length(&shape, &within, 0) == hs_box_elements(box);
    int64_t first = hs_flat_position(&shape, &within, 0);
    for (int32_t k = 0; k < sink->output_count; k++)
        output->cursors[k] =
            consecutive ? output->values[k] + first * sink->outputs[k].size : output->spare[k];
    worker->rows[selector].outputs = output->cursors;
}

void hs_collect_values(hs_worker *worker, int32_t selector, const hs_box *box)
{
    const hs_selector *sink = &worker->execution->task->scan.selectors[selector];
    const hs_row_output *output = &worker->outputs[selector];
    if (is_read_in_place(sink) || output->cursors[0] != output->spare[0])
        return;
    hs_shape shape;
    hs_box within = locate(worker, box, &shape);
    int64_t length = hs_line_length(&shape, &within, 0);
    for (int64_t row = 0, rows = hs_box_elements(box); row < rows; row += length) {
        int64_t position = hs_flat_position(&shape, &within, row);
        for (int32_t k = 0; k < sink->output_count; k++) {
            int64_t size = sink->outputs[k].size;
            memcpy(output->values[k] + position * size, output->spare[k] + row * size,
                   (size_t)(length * size));
        }
    }
}

static bool select_from(hs_worker *worker, int32_t selector)
{
    const hs_task *task = worker->execution->task;
    const hs_selector *sink = &task->scan.selectors[selector];
    const hs_order_statistics *statistics = &task->selected[selector].spanning->statistics;
    hs_row_output *output = &worker->outputs[selector];
    hs_box cells = hs_kept_box(&worker->part, statistics->kept_axes);
    int64_t rows = hs_box_elements(&cells) * output->collector.density;
    hs_rows space;
    if (!hs_collector_reserve(&output->collector, &cells, rows, &space))
        return false;
    hs_spanning_box box = {worker->part,
                           .values = {.data = output->values[0]},
                           .bins = (const int32_t *)output->values[1],
                           .weights = (const double *)output->values[1],
                           .columns = space.outputs,
                           .scratch = worker->selection_scratch};
    int64_t stride = sink->outputs[0].size;
    for (int axis = box.box.axes - 1; axis >= 0; stride *= box.box.extent[axis--])
        box.values.strides[axis] = stride;
    if (is_read_in_place(sink))
        box.values = worker->views[sink->outputs[0].column];
    int64_t nans = hs_select_order_statistics(worker->executor, statistics, &box);
    if (nans == HS_NONE)
        return hs_fail("the weights of %s sum to infinity",
                       task->selected[selector].spanning->name);
    if (nans > 0)
        __atomic_fetch_add(&task->selected[selector].tallies.missing, nans, __ATOMIC_RELAXED);
    return hs_collector_commit(&output->collector, &cells, 0, rows);
}

bool hs_select_from_part(hs_worker *worker)
{
    const hs_task *task = worker->execution->task;
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        if (task->selected[s].spanning && !select_from(worker, s))
            return false;
    return true;
}

static bool finish_empty_cells(hs_worker *worker, hs_collector *collector)
{
    const hs_sink_result *result = collector->result;
    hs_box cells = hs_kept_box(&worker->part, worker->execution->tiling.kept_axes);
    int64_t rows = hs_box_elements(&cells) * collector->density;
    hs_rows space;
    if (!hs_collector_reserve(collector, &cells, rows, &space))
        return false;
    for (int32_t k = 0; k < result->column_count; k++) {
        double *quantiles = space.outputs[k];
        for (int64_t q = 0; q < rows * result->sizes[k] / (int64_t)sizeof(double); q++)
            quantiles[q] = NAN;
    }
    return hs_collector_commit(collector, &cells, 0, rows);
}

bool hs_finish_empty_part(hs_worker *worker)
{
    const hs_task *task = worker->execution->task;
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        if (task->selected[s].spanning &&
            !finish_empty_cells(worker, &worker->outputs[s].collector))
            return false;
    return true;
}
