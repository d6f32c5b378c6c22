/* Finds which of an execution's allocations holds a column. */
#include "run/handover.h"

/* A selection on the GPU has room for every row. Unless it keeps this share of them, a copy costs
 * little beside the scan, and a caller who collects results would soon run out of memory. */
enum { LEAST_KEPT_SHARE = 4 };

static bool has_column(void *const *columns, int32_t count, const void *column)
{
    for (int32_t k = 0; columns && k < count; k++)
        if (columns[k] == column)
            return true;
    return false;
}

static hs_result_block detach(void **owner, const void *last_column)
{
    hs_result_block block = {*owner, last_column};
    *owner = NULL;
    return block;
}

static hs_result_block detach_words(hs_state *state, const void *last_column)
{
    hs_result_block block = {state->words, last_column};
    state->words = NULL;
    return block;
}

static hs_result_block detach_buffer(hs_execution *execution, const void *memory,
                                     const void *last_column)
{
    for (int32_t k = 0; k < execution->buffers.count; k++)
        if (execution->buffers.items[k].memory == memory)
            return detach(&execution->buffers.items[k].memory, last_column);
    return (hs_result_block){0};
}

static hs_result_block detach_host_column(hs_execution *execution, hs_total *total,
                                          const void *column)
{
    for (int k = 0; k < HS_COUNT_OF(total->host_columns); k++)
        if (total->host_columns[k] == column)
            total->host_columns[k] = NULL;
    return detach_buffer(execution, column, column);
}

static hs_result_block detach_reduced(hs_execution *execution, int32_t r, const void *column)
{
    const hs_sink_result *result = &execution->task->reduced[r];
    const void *last = result->columns[result->column_count - 1];
    /* Totals that were trimmed have left their words among the buffers. */
    if (!execution->totals)
        return result->as_is ? detach_buffer(execution, result->columns[0], last)
                             : detach_buffer(execution, column, column);
    hs_total *total = &execution->totals[r];
    if (result->on_device && total->transposed)
        return detach(&total->transposed, last);
    if (result->on_device)
        return result->as_is ? detach_words(&total->gpu, last)
                             : detach(&execution->reduced_blocks[r], last);
    if (!result->as_is)
        return detach_host_column(execution, total, column);
    total->host_used = false;
    return detach_words(&total->host, last);
}

hs_result_block hs_give_up_block(hs_execution *execution, const void *column)
{
    const hs_task *task = execution->task;
    for (int32_t r = 0; r < task->scan.reducer_count; r++) {
        const hs_sink_result *result = &task->reduced[r];
        if (!result->streamed && !result->transient &&
            has_column(result->columns, result->column_count, column))
            return detach_reduced(execution, r, column);
    }
    const hs_worker *holder = execution->row_holder;
    for (int32_t s = 0; holder && s < task->scan.selector_count; s++) {
        hs_row_output *output = &holder->outputs[s];
        int32_t count = task->selected[s].column_count;
        if (has_column(output->device_columns, count, column) &&
            output->kept * LEAST_KEPT_SHARE >= holder->step)
            return detach(&output->resident_block, output->device_columns[count - 1]);
    }
    return (hs_result_block){0};
}
