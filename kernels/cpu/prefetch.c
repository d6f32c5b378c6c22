/* Fetches the columns of a later vector while this one is evaluated. */
#include "cpu/prefetch.h"

#include <stdlib.h>

/* With fewer installments, each would overflow the processor's queue of outstanding misses, so
 * nothing is prefetched here. Programs so short are mostly sums, whose loops prefetch for
 * themselves. */
enum { MIN_INSTALLMENTS = 3 };

static void add_column(hs_prefetcher *prefetcher, int32_t column)
{
    for (int k = 0; k < prefetcher->column_count; k++)
        if (prefetcher->columns[k] == column)
            return;
    if (column != HS_NONE && prefetcher->column_count < HS_MAX_FETCHED)
        prefetcher->columns[prefetcher->column_count++] = column;
}

static void add_segment(hs_executor *executor, int32_t segment)
{
    const hs_program *program = &executor->program;
    for (int32_t index = program->starts[segment]; index < program->starts[segment + 1]; index++) {
        const hs_vector_step *step = &program->steps[index];
        bool loads = step->instruction->op == HS_OP_LOAD;
        add_column(&executor->prefetcher, loads ? step->instruction->entry : step->choice.column);
        executor->prefetcher.installments++;
    }
}

void hs_prefetch_open(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    hs_prefetcher *prefetcher = &executor->prefetcher;
    add_segment(executor, HS_SHARED_SEGMENT);
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        add_segment(executor, hs_reducer_segment(r));
        prefetcher->installments +=
            1 + (scan->reducers[r].bin_axes ? scan->reducers[r].fold_count : 0);
        for (int k = 0; k < scan->reducers[r].fold_count; k++)
            add_column(prefetcher, executor->accumulators[r].sources[k].column);
    }
    for (int32_t s = 0; s < scan->selector_count; s++)
        add_segment(executor, hs_selector_segment(scan, s));
    if (prefetcher->installments < MIN_INSTALLMENTS)
        prefetcher->column_count = 0;
}

void hs_prefetch_start(hs_executor *executor)
{
    hs_prefetcher *prefetcher = &executor->prefetcher;
    prefetcher->span_count = 0;
    for (int k = 0; k < prefetcher->column_count; k++) {
        int32_t column = prefetcher->columns[k];
        const hs_walk *walk = &executor->walks[column];
        int64_t stride = llabs(walk->stride[0]);
        if (stride == 0 || stride > HS_LINE_BYTES / 2)
            continue;
        hs_row_block block;
        hs_walk_blocks(walk, executor->upcoming, 1, &block);
        int bytes = (int)(hs_min(executor->count, walk->extent[0]) * stride);
        block.offset -= walk->stride[0] < 0 ? bytes - stride : 0;
        prefetcher->spans[prefetcher->span_count++] =
            (hs_prefetch_span){(const char *)executor->views[column].data + block.offset, bytes,
                               bytes / prefetcher->installments + 1};
    }
}

void hs_prefetch_some(hs_executor *executor)
{
    hs_prefetcher *prefetcher = &executor->prefetcher;
    for (int k = 0; k < prefetcher->span_count; k++) {
        hs_prefetch_span *span = &prefetcher->spans[k];
        int done = 0;
        for (int bytes = (int)hs_min(span->share, span->left); done < bytes; done += HS_LINE_BYTES)
            hs_prefetch(span->next, done);
        span->next += done;
        span->left -= done;
    }
}
