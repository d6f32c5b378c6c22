/* Makes and frees the totals and stores in which an execution's sinks end. */
#include "run/sinks.h"

#include <stdlib.h>

#include "data/decomposition.h"
#include "data/spanning.h"
#include "plan/box.h"
#include "run/distinct/set.h"
#include "run/merge.h"

void hs_size_totals(hs_execution *execution)
{
    const hs_scan *scan = &execution->task->scan;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        const hs_sink_result *result = &execution->task->reduced[r];
        if (result->streamed)
            continue;
        int64_t state = hs_state_bytes(&scan->reducers[r], scan->shape.extent, scan->shape.axes);
        int64_t finished = result->as_is ? 0
                                         : hs_cell_count(&scan->reducers[r], scan->shape.extent,
                                                         scan->shape.axes) *
                                               hs_row_bytes(result);
        execution->total_bytes += state + finished;
        if (!result->transient)
            execution->result_bytes += result->as_is ? state : finished;
    }
}

/* A pass may have thousands of sinks, so only the scans that are running have their totals. */
static bool make_totals(hs_execution *execution)
{
    const hs_scan *scan = &execution->task->scan;
    if (execution->totals)
        return true;
    execution->total_locks = hs_allocate(HS_TOTAL_LOCKS, sizeof(pthread_mutex_t));
    for (int k = 0; execution->total_locks && k < HS_TOTAL_LOCKS; k++)
        pthread_mutex_init(&execution->total_locks[k], NULL);
    if (!execution->total_locks ||
        !(execution->totals = hs_allocate(scan->reducer_count, sizeof(hs_total))))
        return false;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        hs_total *total = &execution->totals[r];
        total->host.box = hs_whole_box(&scan->shape);
        total->host.cells = hs_cell_count(&scan->reducers[r], scan->shape.extent, scan->shape.axes);
        total->gpu = total->host;
    }
    return true;
}

static void free_totals(hs_execution *execution)
{
    for (int k = 0; execution->total_locks && k < HS_TOTAL_LOCKS; k++)
        pthread_mutex_destroy(&execution->total_locks[k]);
    free(execution->total_locks);
    free(execution->totals);
    execution->total_locks = NULL;
    execution->totals = NULL;
}

/* Hands the words that are themselves a result to the execution's buffers. Returns whether the
 * totals then hold nothing. */
static bool empty_totals(hs_execution *execution)
{
    for (int32_t r = 0; r < execution->task->scan.reducer_count; r++) {
        hs_total *total = &execution->totals[r];
        hs_column_buffer words = {&execution->task->reduced[r], total->host.words};
        if (total->gpu.words || total->transposed || execution->reduced_blocks[r] ||
            (words.memory && !HS_APPEND(&execution->arena, &execution->buffers, words)))
            return false;
        total->host.words = NULL;
    }
    return true;
}

/* Frees a sink's block on the GPU. If it holds the result, it stays unless `result_too`. */
static void release_block(hs_execution *execution, const hs_sink_result *result, void **block,
                          bool result_too)
{
    if (result_too || !result->on_device) {
        hs_gpu_release(&execution->rank->gpu, *block);
        *block = NULL;
    }
}

/* Frees a total's words. Where they are themselves the result, they stay unless `result_too`. */
static void release_total(hs_execution *execution, int32_t r, bool result_too)
{
    const hs_sink_result *result = &execution->task->reduced[r];
    hs_total *total = &execution->totals[r];
    if (result_too || !result->as_is || !result->columns) {
        hs_buffer_release(total->host.words);
        total->host.words = NULL;
    }
    if (result_too || !result->as_is || !result->on_device) {
        hs_gpu_release(&execution->rank->gpu, total->gpu.words);
        total->gpu.words = NULL;
    }
    release_block(execution, result, &execution->reduced_blocks[r], result_too);
    release_block(execution, result, &total->transposed, result_too);
}

static void release_store(hs_sink_result *result)
{
    hs_store_destroy(result->store);
    result->store = NULL;
    hs_tuple_set_destroy(result->set);
    result->set = NULL;
}

static void release_results(hs_execution *execution, bool only_transient)
{
    hs_task *task = execution->task;
    for (int32_t r = 0; r < task->scan.reducer_count; r++) {
        if (!only_transient || task->reduced[r].transient) {
            if (execution->totals)
                release_total(execution, r, true);
            release_store(&task->reduced[r]);
        }
    }
    for (int32_t s = 0; s < task->scan.selector_count; s++) {
        if (!only_transient || task->selected[s].transient)
            release_store(&task->selected[s]);
        if (!only_transient && execution->selected_blocks)
            release_block(execution, &task->selected[s], &execution->selected_blocks[s], true);
    }
    for (int32_t k = 0; k < execution->buffers.count; k++) {
        hs_column_buffer *buffer = &execution->buffers.items[k];
        if (!only_transient || buffer->result->transient) {
            hs_buffer_release(buffer->memory);
            buffer->memory = NULL;
        }
    }
}

void hs_release_transient_sinks(hs_execution *execution)
{
    release_results(execution, true);
}

void hs_release_sinks(hs_execution *execution)
{
    release_results(execution, false);
    free_totals(execution);
}

void hs_trim_sinks(hs_execution *execution)
{
    for (int32_t r = 0; execution->totals && r < execution->task->scan.reducer_count; r++)
        release_total(execution, r, false);
    if (execution->totals && !execution->row_holder && empty_totals(execution))
        free_totals(execution);
    for (int32_t s = 0; s < execution->task->scan.selector_count; s++)
        release_block(execution, &execution->task->selected[s], &execution->selected_blocks[s],
                      false);
    /* Quantiles that every rank holds have been copied out of their store. */
    for (int32_t s = 0; s < execution->task->scan.selector_count; s++)
        if (execution->task->selected[s].spanning && execution->task->selected[s].shared)
            release_store(&execution->task->selected[s]);
}

/* Creates a sink's store, or empties that of an earlier run. A row's key is its element's flat
 * position in `shape` times `density`, the number of rows for each element. `complete` says that no
 * element is left out. */
static bool ready_store(hs_execution *execution, hs_sink_result *result, const hs_shape *shape,
                        int64_t density, bool ordered, bool complete)
{
    if (result->store) {
        hs_store_clear(result->store);
        return true;
    }
    int split = ordered ? execution->schedule.split_axis : 0;
    hs_store_options options = {
        .column_count = result->column_count,
        .sizes = result->sizes,
        .ordered = ordered,
        .bands = hs_max(hs_product(shape->extent, split), 1),
        .band_length = hs_max(hs_product(shape->extent + split, shape->axes - split) * density, 1),
    };
    const hs_division *division = execution->task->division;
    if (division && ordered && complete && (options.bands > 1 || division->order)) {
        options.complete = true;
        options.start_in_band = division->region.start[split] * density *
                                hs_product(shape->extent + split + 1, shape->axes - split - 1);
    } else if (division) {
        options.order = division->order;
        options.place = division->place;
    }
    result->store = hs_store_create(execution->rank->spill_pool, &options);
    return result->store;
}

static bool ready_reducer(hs_execution *execution, int32_t r)
{
    const hs_scan *scan = &execution->task->scan;
    const hs_reducer *reducer = &scan->reducers[r];
    hs_sink_result *result = &execution->task->reduced[r];
    hs_total *total = &execution->totals[r];
    result->tallies = (hs_tallies){0};
    if (result->streamed) {
        hs_shape kept = hs_kept_shape(&scan->shape, reducer->kept_axes);
        return ready_store(execution, result, &kept, hs_cell_count(reducer, NULL, 0), true, true);
    }
    if (execution->options.device == HS_DEVICE_GPU)
        return true;
    if (total->host_used)
        memset(total->host.words, 0,
               (size_t)hs_state_bytes(reducer, scan->shape.extent, scan->shape.axes));
    total->host_used = hs_ensure_host_total(execution, r);
    return total->host_used;
}

static bool ready_selector_store(hs_execution *execution, int32_t s)
{
    const hs_scan *scan = &execution->task->scan;
    hs_sink_result *result = &execution->task->selected[s];
    if (hs_selects_into_columns(execution, s)) {
        result->rows = hs_product(scan->shape.extent, scan->shape.axes);
        return hs_allocate_shared_columns(execution, result);
    }
    if (!result->spanning)
        return ready_store(execution, result, &scan->shape, 1, scan->selectors[s].ordered,
                           scan->selectors[s].where == HS_NONE);
    const hs_order_statistics *statistics = &result->spanning->statistics;
    hs_shape kept = hs_kept_shape(&scan->shape, statistics->kept_axes);
    result->tallies = (hs_tallies){0};
    return ready_store(execution, result, &kept, hs_max(statistics->bins, 1), true, true);
}

bool hs_ready_sinks(hs_execution *execution)
{
    const hs_rank *rank = execution->rank;
    const hs_scan *scan = &execution->task->scan;
    if (execution->total_bytes > rank->memory && !rank->device_arrays)
        return hs_fail("the cells of %s take %.0f MiB, but the budget is %.0f MiB a rank: use "
                       "fewer bins, or raise --memory",
                       execution->task->label, ceil((double)execution->total_bytes / HS_MIB),
                       (double)rank->memory / HS_MIB);
    execution->gpu_used = execution->rows_stored = false;
    execution->cores_used = false;
    if (!make_totals(execution))
        return false;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        if (!ready_reducer(execution, r))
            return false;
    }
    for (int32_t s = 0; s < scan->selector_count; s++) {
        hs_sink_result *result = &execution->task->selected[s];
        if (!ready_selector_store(execution, s) ||
            (result->distinct &&
             !(result->set = hs_tuple_set_create(result->distinct, result->column_count))))
            return false;
    }
    return true;
}
