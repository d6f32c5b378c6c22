/* Totals are merged in two steps: the GPU's with the host's on each rank, and then across the
 * ranks. Rank 0 finishes them, or every rank if a later pass needs them. */
#include "run/merge.h"

#include "base/system.h"
#include "output/deliver.h"
#include "query/job.h"
#include "run/distinct/unite.h"
#include "run/gpu/path.h"
#include "run/gpu/results.h"

enum { SEGMENT_WORDS = 4096 };

/* Allocates one whole column of a sink's result. The execution owns it. It takes the entry of one
 * that was handed over, so that the list does not grow from run to run. */
static void *column_buffer(hs_execution *execution, const hs_sink_result *result, int64_t bytes)
{
    int32_t k = 0;
    while (k < execution->buffers.count && execution->buffers.items[k].memory)
        k++;
    if (k == execution->buffers.count &&
        !HS_APPEND(&execution->arena, &execution->buffers, (hs_column_buffer){0}))
        return NULL;
    execution->buffers.items[k] = (hs_column_buffer){result, hs_buffer_allocate(bytes)};
    return execution->buffers.items[k].memory;
}

/* Adds the GPU's total to the host's, when both took tiles. It is downloaded in segments, so
 * that the host needs no second copy of the whole. */
static bool add_gpu_total(hs_execution *execution, int32_t r)
{
    const hs_reducer *reducer = &execution->task->scan.reducers[r];
    const hs_total *total = &execution->totals[r];
    int64_t cells = total->host.cells;
    int64_t most = hs_max(cells / 16, SEGMENT_WORDS);
    uint64_t *segment = hs_buffer_allocate(most * reducer->words * (int64_t)sizeof *segment);
    bool ok = segment != NULL;
    for (int64_t first = 0; ok && first < cells; first += most) {
        int64_t count = hs_min(cells - first, most);
        for (int32_t w = 0; ok && w < reducer->words; w++)
            ok =
                hs_gpu_copy(&execution->rank->gpu, segment + w * most,
                            total->gpu.words + w * cells + first, count * (int64_t)sizeof *segment);
        for (const hs_fold *fold = reducer->folds;
             ok && fold < reducer->folds + reducer->fold_count; fold++) {
            for (int64_t c = 0; c < count; c++)
                hs_fold_merge(fold, total->host.words + fold->word * cells + first + c, cells,
                              segment + fold->word * most + c, most);
        }
    }
    hs_buffer_release(segment);
    return ok;
}

bool hs_ensure_host_total(hs_execution *execution, int32_t reducer)
{
    hs_state *state = &execution->totals[reducer].host;
    if (!state->words) {
        int64_t words = state->cells * execution->task->scan.reducers[reducer].words;
        state->words = hs_buffer_allocate(words * (int64_t)sizeof *state->words);
    }
    return state->words;
}

static bool download_total(hs_execution *execution, int32_t r)
{
    const hs_scan *scan = &execution->task->scan;
    return hs_ensure_host_total(execution, r) &&
           hs_gpu_copy(&execution->rank->gpu, execution->totals[r].host.words,
                       execution->totals[r].gpu.words,
                       hs_state_bytes(&scan->reducers[r], scan->shape.extent, scan->shape.axes));
}

/* Whether MPI merges the GPU's totals directly. All ranks give the same answer. A total that
 * later passes need must reach every host anyway, so it is merged there. */
static bool merges_on_gpu(const hs_execution *execution, int32_t r)
{
    const hs_rank *rank = execution->rank;
    bool is_gpu_run = execution->options.device == HS_DEVICE_GPU;
    if (hs_comm_info(rank->comm)->ranks == 1)
        return is_gpu_run || (execution->gpu_used && !execution->cores_used);
    return is_gpu_run && !execution->task->reduced[r].shared &&
           hs_comm_merges_on_device(rank->comm, &execution->task->scan.reducers[r]);
}

/* Brings to the host those of the GPU's totals that are merged there. */
static bool gather_devices(hs_execution *execution)
{
    if (!execution->gpu_used)
        return true;
    bool ok = hs_gpu_await(&execution->rank->gpu);
    for (int32_t r = 0; ok && r < execution->task->scan.reducer_count; r++) {
        if (execution->task->reduced[r].streamed || merges_on_gpu(execution, r))
            continue;
        ok = execution->cores_used ? add_gpu_total(execution, r) : download_total(execution, r);
    }
    return ok;
}

/* Points a result that needs no finishing at the words of its total. */
static bool expose_words(hs_execution *execution, int32_t r, bool on_gpu)
{
    hs_sink_result *result = &execution->task->reduced[r];
    const hs_total *total = &execution->totals[r];
    if (on_gpu && !result->on_device && !download_total(execution, r))
        return false;
    const hs_state *state = result->on_device ? &total->gpu : &total->host;
    for (int32_t k = 0; k < result->column_count; k++)
        result->columns[k] = state->words + k * state->cells;
    return true;
}

/* Points a result at its columns on the host, which the first run that needs them allocates. */
static bool use_host_columns(hs_execution *execution, int32_t r)
{
    hs_sink_result *result = &execution->task->reduced[r];
    void **columns = execution->totals[r].host_columns;
    result->on_device = false;
    for (int32_t k = 0; k < result->column_count; k++) {
        if (!columns[k])
            columns[k] = column_buffer(execution, result, result->rows * result->sizes[k]);
        if (!(result->columns[k] = columns[k]))
            return false;
    }
    return true;
}

static bool download_columns(hs_execution *execution, int32_t r)
{
    const hs_sink_result *result = &execution->task->reduced[r];
    void *finished[HS_MAX_FINISHED_COLUMNS];
    memcpy((void *)finished, (void *)result->columns,
           (size_t)result->column_count * sizeof *finished);
    bool ok = use_host_columns(execution, r);
    for (int32_t k = 0; ok && k < result->column_count; k++)
        ok = hs_gpu_copy(&execution->rank->gpu, result->columns[k], finished[k],
                         result->rows * result->sizes[k]);
    return ok;
}

/* Turns a merged total into the columns of its sink's result, on the device that holds it. */
static bool finish_total(hs_execution *execution, int32_t r)
{
    hs_sink_result *result = &execution->task->reduced[r];
    bool on_gpu = merges_on_gpu(execution, r);
    result->on_device = on_gpu && !result->shared && execution->rank->device_arrays;
    if (!result->columns)
        result->columns = HS_NEW(&execution->arena, void *, result->column_count);
    if (!result->columns)
        return false;
    if (result->as_is)
        return expose_words(execution, r, on_gpu);
    if (on_gpu) {
        bool complete = false;
        if (hs_finish_on_gpu(execution, r, result->columns, &complete))
            return (complete && result->on_device) || download_columns(execution, r);
        /* The feeders, or another process, may have left the GPU no memory for the columns. */
        bool lacks_memory = !execution->reduced_blocks[r];
        if (!lacks_memory || result->on_device || !download_total(execution, r))
            return false;
    }
    return use_host_columns(execution, r) &&
           hs_finish(result, &execution->totals[r].host, result->columns);
}

static bool merge_totals(hs_execution *execution)
{
    hs_rank *rank = execution->rank;
    const hs_rank_info *info = hs_comm_info(rank->comm);
    const hs_scan *scan = &execution->task->scan;
    if (!hs_comm_agree(rank->comm,
                       hs_inject_fault("merge", info->rank) && gather_devices(execution)))
        return false;
    bool ok = true;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        hs_sink_result *result = &execution->task->reduced[r];
        const hs_total *total = &execution->totals[r];
        hs_comm_sum(rank->comm, &result->tallies.missing, sizeof result->tallies / sizeof(int64_t));
        if (result->streamed) {
            result->rows = hs_store_place(result->store, rank->comm);
            continue;
        }
        bool on_gpu = merges_on_gpu(execution, r);
        hs_comm_merge(rank->comm, &scan->reducers[r], on_gpu ? &total->gpu : &total->host,
                      result->shared);
        rank->report.mpi_device_buffers |= on_gpu && info->ranks > 1;
        result->rows = total->host.cells;
        if (ok && (result->shared || info->rank == 0))
            ok = finish_total(execution, r) && hs_transpose_on_gpu(execution, r);
    }
    return hs_comm_agree(rank->comm, ok);
}

static bool copy_into(void *column, int64_t offset, const void *data, int64_t bytes)
{
    memcpy((char *)column + offset, data, (size_t)bytes);
    return true;
}

bool hs_allocate_shared_columns(hs_execution *execution, hs_sink_result *result)
{
    int64_t bytes = result->rows * hs_row_bytes(result);
    if (bytes > execution->rank->memory / 2)
        return hs_fail("later statements need %.0f MiB of %s on every rank, which is over half of "
                       "the budget: raise --memory, or write it out and read() it in another run",
                       ceil((double)bytes / HS_MIB), execution->task->label);
    /* Quantiles have the same number of rows in every run, so a rerun keeps their columns. */
    bool is_rerun = result->spanning && result->columns;
    if (!is_rerun)
        result->columns = HS_NEW(&execution->arena, void *, result->column_count);
    for (int32_t k = 0; result->columns && k < result->column_count; k++) {
        if (is_rerun)
            memset(result->columns[k], 0, (size_t)(result->rows * result->sizes[k]));
        else
            result->columns[k] = column_buffer(execution, result, result->rows * result->sizes[k]);
        if (!result->columns[k])
            return false;
    }
    return result->columns;
}

static bool lay_out_own_rows(hs_execution *execution, hs_sink_result *result)
{
    bool ok = hs_allocate_shared_columns(execution, result);
    for (int32_t k = 0; ok && k < result->column_count; k++)
        ok = hs_store_deliver(result->store, k, 1, copy_into, result->columns[k]);
    return ok;
}

bool hs_selects_into_columns(const hs_execution *execution, int32_t selector)
{
    const hs_task *task = execution->task;
    const hs_sink_result *result = &task->selected[selector];
    return result->shared && !result->may_spill && !result->distinct && !result->spanning &&
           !result->quantiles && task->scan.selectors[selector].ordered &&
           task->scan.selectors[selector].where == HS_NONE && !task->division &&
           !execution->rank->device_arrays;
}

static void combine_columns(hs_comm *comm, const hs_sink_result *result)
{
    for (int32_t k = 0; k < result->column_count; k++)
        hs_comm_bitwise_or(comm, result->columns[k], result->rows * result->sizes[k]);
}

/* Gives every rank all rows of a result that a later pass reads. Each rank writes its own rows
 * into zeroed columns, and a bitwise OR combines them. Collective. */
static bool share_rows(hs_execution *execution, hs_sink_result *result)
{
    hs_comm *comm = execution->rank->comm;
    if (result->distinct)
        return hs_unite_distinct_rows(comm, result);
    if (!result->shared || !result->store)
        return true;
    if (result->may_spill && result->rows * hs_row_bytes(result) > result->most_held_bytes)
        return result->spilled = result->transient = true;
    if (!hs_comm_agree(comm, lay_out_own_rows(execution, result)))
        return false;
    combine_columns(comm, result);
    return true;
}

bool hs_execution_store_rows(hs_execution *execution)
{
    hs_rank *rank = execution->rank;
    if (execution->rows_stored || execution->task->scan.selector_count == 0 ||
        hs_is_deferred(execution->task))
        return true;
    execution->rows_stored = true;
    if (execution->row_holder &&
        !hs_comm_agree(rank->comm,
                       hs_gpu_await(&rank->gpu) && hs_store_resident_rows(execution->row_holder)))
        return false;
    for (int32_t s = 0; s < execution->task->scan.selector_count; s++) {
        hs_sink_result *result = &execution->task->selected[s];
        if (hs_selects_into_columns(execution, s))
            combine_columns(rank->comm, result);
        else
            result->rows = hs_store_place(result->store, rank->comm);
    }
    return true;
}

/* Answers a selector's request for quantiles. */
static bool deliver_quantiles(hs_execution *execution, int32_t s)
{
    hs_rank *rank = execution->rank;
    hs_sink_result *result = &execution->task->selected[s];
    const hs_quantile_request *request = result->quantiles;
    void *selected = NULL;
    if (!result->columns)
        result->columns = HS_NEW(&execution->arena, void *, 1);
    if (!result->columns || (!execution->row_holder && !hs_execution_store_rows(execution)) ||
        !hs_gpu_await(&rank->gpu) || !hs_select_quantiles(execution, s, &selected))
        return false;
    result->on_device = rank->device_arrays && !request->to_host;
    if (result->on_device) {
        result->columns[0] = selected;
        return true;
    }
    int64_t bytes = request->cells * request->quantiles.count * (int64_t)sizeof(double);
    if (!result->columns[0])
        result->columns[0] = column_buffer(execution, result, bytes);
    return result->columns[0] && hs_gpu_copy(&rank->gpu, result->columns[0], selected, bytes);
}

bool hs_merge(hs_execution *execution)
{
    hs_task *task = execution->task;
    for (int32_t s = 0; s < task->scan.selector_count; s++) {
        if (task->selected[s].quantiles && !deliver_quantiles(execution, s))
            return false;
        if (task->selected[s].spanning)
            hs_comm_sum(execution->rank->comm, &task->selected[s].tallies.missing, 1);
    }
    bool stay_on_gpu = execution->row_holder != NULL;
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        stay_on_gpu &= !task->selected[s].shared;
    for (int32_t s = 0; stay_on_gpu && s < task->scan.selector_count; s++) {
        task->selected[s].rows = execution->row_holder->outputs[s].kept;
        hs_comm_sum(execution->rank->comm, &task->selected[s].rows, 1);
    }
    bool ok = merge_totals(execution) && (stay_on_gpu || hs_execution_store_rows(execution));
    for (int32_t r = 0; ok && r < task->scan.reducer_count; r++)
        ok = share_rows(execution, &task->reduced[r]);
    for (int32_t s = 0; ok && s < task->scan.selector_count; s++)
        ok = share_rows(execution, &task->selected[s]);
    return ok;
}
