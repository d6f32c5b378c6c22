/* A worker that fills a whole total finishes it too. Other work comes after the workers have waited
 * for their streams, and goes on the rank's own executor. */
#include "run/gpu/results.h"

#include "output/deliver.h"
#include "query/lower/finish.h"
#include "run/worker_setup.h"

/* Allocates a sink's block as `layout` has measured it, unless an earlier run has. It then restarts
 * `layout` on that block. */
static bool ready_block(const hs_execution *execution, void **block, hs_suballocator *layout)
{
    if (!*block)
        *block = hs_gpu_backend()->allocate(layout->used);
    *layout = hs_worker_suballocator(*block);
    return *block ||
           hs_fail_within("the results of %s do not fit on the GPU", execution->task->label);
}

/* Returns the word for the finisher's remarks. */
static uint64_t *lay_out_columns(const hs_sink_result *result, int64_t cells,
                                 hs_suballocator *layout, void **columns)
{
    for (int32_t k = 0; k < result->column_count; k++)
        columns[k] = hs_suballocate(layout, cells * result->sizes[k]);
    return HS_SUBALLOCATE(layout, uint64_t, 1);
}

/* Points `columns` into the reducer's block. Returns the word for remarks, or NULL on failure. */
static uint64_t *ready_columns(hs_execution *execution, int32_t reducer, void **columns)
{
    const hs_sink_result *result = &execution->task->reduced[reducer];
    int64_t cells = execution->totals[reducer].gpu.cells;
    hs_suballocator layout = hs_worker_suballocator(NULL);
    lay_out_columns(result, cells, &layout, columns);
    if (!ready_block(execution, &execution->reduced_blocks[reducer], &layout))
        return NULL;
    return lay_out_columns(result, cells, &layout, columns);
}

bool hs_finish_with_worker(hs_worker *worker, int32_t reducer)
{
    hs_execution *execution = worker->execution;
    const hs_sink_result *result = &execution->task->reduced[reducer];
    hs_total *total = &execution->totals[reducer];
    void *columns[2] = {NULL, NULL};
    total->is_finished = !result->as_is && !result->further_finishers &&
                         execution->options.device == HS_DEVICE_GPU &&
                         hs_comm_info(execution->rank->comm)->ranks == 1;
    return !total->is_finished ||
           (ready_columns(execution, reducer, columns) &&
            worker->backend->finish_at_end(worker->executor, reducer, result->finisher, columns));
}

/* Runs each of a result's finishers, and keeps the gravest of their remarks. */
static bool finish_and_wait(hs_gpu *gpu, const hs_sink_result *result, void *const *columns,
                            uint64_t *word, hs_total *total)
{
    const hs_backend *backend = hs_gpu_backend();
    hs_executor *executor = hs_gpu_executor(gpu);
    total->remarks = 0;
    for (int32_t k = 0; executor && k <= result->further_finishers; k++) {
        const hs_finisher *finisher = &result->finisher[k];
        bool may_remark = hs_finisher_remarks(finisher);
        bool waits = may_remark || k == result->further_finishers;
        uint64_t remarks = 0;
        if ((may_remark && !backend->clear(executor, word, sizeof *word)) ||
            !backend->finish(executor, finisher, &total->gpu, columns, word) ||
            (waits && !hs_gpu_copy(gpu, &remarks, word, may_remark ? sizeof *word : 0)) ||
            !hs_heed_remarks(finisher, remarks))
            return false;
        total->remarks = remarks > total->remarks ? remarks : total->remarks;
        columns += finisher->sizes[1] ? 2 : 1;
    }
    return executor;
}

bool hs_finish_on_gpu(hs_execution *execution, int32_t reducer, void **columns, bool *complete)
{
    hs_sink_result *result = &execution->task->reduced[reducer];
    hs_total *total = &execution->totals[reducer];
    uint64_t *word = ready_columns(execution, reducer, columns);
    if (!word || (!total->is_finished &&
                  !finish_and_wait(&execution->rank->gpu, result, columns, word, total)))
        return false;
    result->has_empty_cells = total->remarks == HS_CELL_IS_EMPTY;
    *complete = total->remarks == 0 || result->has_empty_cells;
    return !total->is_finished || hs_heed_remarks(result->finisher, total->remarks);
}

/* Returns the space for the list of copies. */
static hs_strided_copy *lay_out_transposed(const hs_sink_result *result, hs_suballocator *layout,
                                           void **columns)
{
    lay_out_columns(result, result->rows, layout, columns);
    return HS_SUBALLOCATE(layout, hs_strided_copy, result->column_count);
}

bool hs_transpose_on_gpu(hs_execution *execution, int32_t reducer)
{
    const hs_sink_result *result = &execution->task->reduced[reducer];
    int64_t rows = result->transposed[0];
    int64_t length = result->transposed[1];
    if (!result->on_device || rows < 2 || result->rows == 0)
        return true;
    const hs_backend *backend = hs_gpu_backend();
    hs_executor *executor = hs_gpu_executor(&execution->rank->gpu);
    void *columns[HS_MAX_FINISHED_COLUMNS] = {NULL};
    hs_strided_copy copies[HS_MAX_FINISHED_COLUMNS];
    hs_suballocator layout = hs_worker_suballocator(NULL);
    lay_out_transposed(result, &layout, columns);
    if (!executor || !ready_block(execution, &execution->totals[reducer].transposed, &layout))
        return false;
    hs_strided_copy *list = lay_out_transposed(result, &layout, columns);
    for (int32_t k = 0; k < result->column_count && k < HS_COUNT_OF(copies); k++) {
        int64_t size = result->sizes[k];
        copies[k] = (hs_strided_copy){.to = columns[k],
                                      .from = result->columns[k],
                                      .axes = 3,
                                      .element_size = result->sizes[k],
                                      .extent = {result->rows / (rows * length), length, rows},
                                      .to_strides = {rows * length * size, rows * size, size},
                                      .from_strides = {rows * length * size, size, length * size}};
        result->columns[k] = columns[k];
    }
    return backend->copy(executor, list, copies, result->column_count * (int64_t)sizeof *list) &&
           backend->copy_strided(executor, list, result->column_count) && backend->wait(executor);
}

/* Sets `columns` to the space for each of the selector's columns, which is empty unless they come
 * from the host. */
static void lay_out_quantiles(const hs_sink_result *result, bool uploads, hs_suballocator *layout,
                              hs_cell_quantiles *quantiles, void **columns)
{
    const hs_quantile_request *request = result->quantiles;
    const hs_shape *shape = &quantiles->shape;
    int64_t rows = uploads ? hs_product(shape->extent, shape->axes) : 0;
    quantiles->results = HS_SUBALLOCATE(layout, double, request->cells * quantiles->count);
    quantiles->fractions = HS_SUBALLOCATE(layout, double, quantiles->count);
    quantiles->counts = HS_SUBALLOCATE(layout, hs_quantile_counts, 1);
    quantiles->scratch =
        hs_suballocate(layout, hs_gpu_backend()->quantile_scratch_bytes(quantiles));
    for (int32_t k = 0; k < result->column_count; k++)
        columns[k] = hs_suballocate(layout, rows * result->sizes[k]);
}

typedef struct {
    hs_gpu *gpu;
    char *values;
} upload;

static bool upload_rows(void *context, int64_t offset, const void *data, int64_t bytes)
{
    const upload *to = context;
    return hs_gpu_copy(to->gpu, to->values + offset, data, bytes);
}

bool hs_select_quantiles(hs_execution *execution, int32_t selector, void **results)
{
    const hs_backend *backend = hs_gpu_backend();
    hs_gpu *gpu = &execution->rank->gpu;
    hs_sink_result *result = &execution->task->selected[selector];
    const hs_quantile_request *request = result->quantiles;
    hs_cell_quantiles quantiles = request->quantiles;
    hs_row_output *held = execution->row_holder ? &execution->row_holder->outputs[selector] : NULL;
    bool uploads = !request->array && !held;
    hs_executor *executor = hs_gpu_executor(gpu);
    hs_suballocator layout = hs_worker_suballocator(NULL);
    void *columns[3] = {NULL};
    lay_out_quantiles(result, uploads, &layout, &quantiles, columns);
    if (!executor || !ready_block(execution, &execution->selected_blocks[selector], &layout))
        return false;
    lay_out_quantiles(result, uploads, &layout, &quantiles, columns);
    for (int32_t k = 0; k < result->column_count; k++) {
        if (uploads &&
            !hs_store_deliver(result->store, k, 1, upload_rows, &(upload){gpu, columns[k]}))
            return false;
        columns[k] = held ? held->device_columns[k] : columns[k];
    }
    quantiles.values =
        request->array ? (const char *)request->array->data + request->offset : columns[0];
    quantiles.element_bins = columns[1];
    quantiles.weights = columns[quantiles.bins > 0 ? 2 : 1];
    if (held)
        held->kept = 0;
    hs_store_clear(result->store);
    *results = quantiles.results;
    hs_quantile_counts counts;
    if (!backend->copy(executor, (void *)quantiles.fractions, request->fractions,
                       quantiles.count * (int64_t)sizeof(double)) ||
        !backend->clear(executor, quantiles.counts, sizeof counts) ||
        !backend->select_quantiles(executor, &quantiles) ||
        !hs_gpu_copy(gpu, &counts, quantiles.counts, sizeof counts))
        return false;
    result->tallies.missing = (int64_t)counts.skipped;
    return !counts.overflows || hs_fail("the weights of %s sum to infinity", request->name);
}
