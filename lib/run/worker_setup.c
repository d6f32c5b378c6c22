/* A worker has one block of memory on the host and at most one on the GPU, so that running
 * allocates nothing. */
#include "run/worker_setup.h"

#include "plan/box.h"
#include "run/spanning.h"

static bool make_partials(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    const hs_scan *scan = &execution->task->scan;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        const hs_reducer *reducer = &scan->reducers[r];
        const hs_sink_result *result = &execution->task->reduced[r];
        hs_partial *partial = &worker->partials[r];
        partial->is_total = execution->worker_count == 1 && execution->windows == 1 &&
                            !result->streamed &&
                            (worker->path->takes_whole_share || !reducer->kept_axes);
        if (!result->streamed)
            continue;
        partial->finished = (hs_collector){
            .result = result,
            .shape = hs_kept_shape(&scan->shape, reducer->kept_axes),
            .split_axis = execution->schedule.split_axis,
            .ordered = true,
            .density = hs_cell_count(reducer, NULL, 0),
        };
        if (!hs_collector_init(&partial->finished, &worker->arena,
                               hs_cell_count(reducer, execution->tiling.extent, scan->shape.axes)))
            return false;
    }
    return true;
}

static bool make_outputs(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    const hs_scan *scan = &execution->task->scan;
    for (int32_t s = 0; s < scan->selector_count; s++) {
        if (execution->task->selected[s].spanning) {
            if (!hs_make_spanning_output(worker, s))
                return false;
            continue;
        }
        hs_row_output *output = &worker->outputs[s];
        output->collector = (hs_collector){
            .result = &execution->task->selected[s],
            .shape = scan->shape,
            .split_axis = execution->schedule.split_axis,
            .ordered = scan->selectors[s].ordered,
            .density = scan->selectors[s].where == HS_NONE,
        };
        output->device_columns = HS_NEW(&worker->arena, void *, scan->selectors[s].output_count);
        if (!output->device_columns ||
            !hs_collector_init(&output->collector, &worker->arena, execution->tiling.step_elements))
            return false;
    }
    return true;
}

bool hs_make_worker_lists(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    const hs_scan *scan = &execution->task->scan;
    worker->inputs = HS_NEW(&worker->arena, hs_input_buffer, execution->fetches.list.count);
    worker->views = HS_NEW(&worker->arena, hs_view, scan->column_count);
    worker->rows = HS_NEW(&worker->arena, hs_rows, scan->selector_count);
    worker->partials = HS_NEW(&worker->arena, hs_partial, scan->reducer_count);
    worker->outputs = HS_NEW(&worker->arena, hs_row_output, scan->selector_count);
    if (!worker->inputs || !worker->views || !worker->rows || !worker->partials || !worker->outputs)
        return false;
    for (int32_t f = 0; f < execution->fetches.list.count; f++)
        worker->inputs[f].fetch = &execution->fetches.list.items[f];
    worker->requested = worker->inputs;
    return make_partials(worker) && make_outputs(worker);
}

void hs_size_boxes(hs_worker *worker, int64_t tiles)
{
    const hs_execution *execution = worker->execution;
    const hs_box *region = &execution->planned_region;
    worker->box_tiles = tiles;
    for (int axis = 0; axis < region->axes; axis++) {
        int64_t joined =
            execution->tiling.extent[axis] * (axis == execution->schedule.batch_axis ? tiles : 1);
        int64_t whole = hs_max(region->extent[axis], 1);
        worker->extent[axis] = worker->path->takes_whole_share ? whole : hs_min(joined, whole);
    }
}

int64_t hs_input_bytes(const hs_worker *worker, int32_t f)
{
    const hs_input_buffer *input = &worker->inputs[f];
    return hs_fetch_bytes(input->fetch, input->extent ? input->extent : worker->extent);
}

void hs_lay_out_worker(hs_worker *worker, hs_suballocator *host, hs_suballocator *device)
{
    const hs_task *task = worker->execution->task;
    bool separate_memory = device != host;
    for (int32_t f = 0; f < worker->execution->fetches.list.count; f++) {
        const hs_fetch *fetch = worker->inputs[f].fetch;
        /* A bound array that is already in the backend's memory is used where it is. */
        if (fetch->layout || fetch->array->on_device != separate_memory)
            worker->inputs[f].records = hs_suballocate(device, hs_input_bytes(worker, f));
    }
    for (int32_t r = 0; r < task->scan.reducer_count; r++) {
        hs_partial *partial = &worker->partials[r];
        const int64_t *extent =
            partial->spans_share ? worker->execution->planned_region.extent : worker->extent;
        int64_t bytes = hs_state_bytes(&task->scan.reducers[r], extent, task->scan.shape.axes);
        if (!partial->is_total)
            partial->state.words = hs_suballocate(device, bytes);
        if (task->reduced[r].streamed) {
            partial->host_words =
                separate_memory ? hs_suballocate(host, bytes) : partial->state.words;
            hs_collector_lay_out(&partial->finished, host);
        }
    }
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        hs_collector_lay_out(&worker->outputs[s].collector, host);
    if (worker->execution->tiling.spanning)
        hs_lay_out_spanning(worker, host);
}

bool hs_open_executor_and_reader(hs_worker *worker, int device, int64_t cache_bytes)
{
    const hs_execution *execution = worker->execution;
    const hs_rank *rank = execution->rank;
    hs_executor_options options = {
        .device = device,
        .tile_elements = worker->step,
        .has_stream = rank->device_arrays,
        .stream = rank->gpu.stream,
        .sleeps = !rank->device_arrays && execution->tiling.whole_chunks,
        .log = &execution->rank->gpu.log,
    };
    worker->executor = worker->backend->open(&execution->task->scan, &options);
    if (!worker->executor)
        return false;
    worker->reader = hs_reader_create(cache_bytes);
    return worker->reader;
}
