/* Fetches the columns of a later vector while this one is evaluated. */
#include "cpu/prefetch.h"

#include <stdlib.h>

enum { INSTALLMENT_BYTES = 1024 };

static int find_column(const hs_prefetcher *prefetcher, int32_t column)
{
    int k = 0;
    while (k < prefetcher->column_count && prefetcher->columns[k] != column)
        k++;
    return k;
}

static void add_column(hs_prefetcher *prefetcher, int32_t column, bool left_to_folds)
{
    int k = find_column(prefetcher, column);
    if (column == HS_NONE || k == HS_MAX_FETCHED)
        return;
    prefetcher->column_count += k == prefetcher->column_count;
    prefetcher->columns[k] = column;
    prefetcher->left_to_folds |= (unsigned)left_to_folds << k;
}

static void add_segment(hs_executor *executor, int32_t segment)
{
    const hs_program *program = &executor->program;
    for (int32_t index = program->starts[segment]; index < program->starts[segment + 1]; index++) {
        const hs_vector_step *step = &program->steps[index];
        bool loads = step->instruction->op == HS_OP_LOAD;
        add_column(&executor->prefetcher, loads ? step->instruction->entry : step->choice.column,
                   false);
    }
}

static void add_folds(hs_executor *executor, const hs_accumulator *accumulator)
{
    const hs_scan *scan = executor->scan;
    hs_prefetcher *prefetcher = &executor->prefetcher;
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        const hs_fold_source *source = &accumulator->sources[k];
        bool prefetches = accumulator->prefetching >> k & 1;
        add_column(prefetcher, source->column, prefetches);
        add_column(prefetcher, hs_column_in_place(scan, source->value), prefetches);
        for (int f = 0; f < source->factor_count; f++)
            add_column(prefetcher, hs_column_in_place(scan, source->factors[f]), prefetches);
        for (int f = 0; f < 2 && accumulator->moments.folds >> k & 1; f++)
            add_column(prefetcher, hs_column_in_place(scan, source->product.factors[f]),
                       !accumulator->reducer->bin_axes);
    }
    /* The test for NaN is all that a count of floats does with them. */
    if (!accumulator->reducer->bin_axes && !accumulator->deferred_tests)
        for (int k = 0; k < accumulator->presence.count; k++)
            add_column(prefetcher, hs_column_in_place(scan, accumulator->presence.values[k]), true);
}

void hs_prefetch_open(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    add_segment(executor, HS_SHARED_SEGMENT);
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        add_segment(executor, hs_reducer_segment(r));
        add_folds(executor, &executor->accumulators[r]);
    }
    for (int32_t s = 0; s < scan->selector_count; s++)
        add_segment(executor, hs_selector_segment(scan, s));
}

void hs_prefetch_enter(hs_executor *executor)
{
    hs_prefetcher *prefetcher = &executor->prefetcher;
    prefetcher->span_count = 0;
    prefetcher->part = HS_MAX_WIDTH;
    prefetcher->planned_for = 0;
    for (int k = 0; k < prefetcher->column_count; k++) {
        int32_t column = prefetcher->columns[k];
        int64_t stride = executor->walks[column].stride[0];
        bool in_place = stride == executor->scan->columns[column].size;
        if (stride && llabs(stride) <= HS_LINE_BYTES / 2 &&
            !(in_place && prefetcher->left_to_folds >> k & 1))
            prefetcher->spans[prefetcher->span_count++] = (hs_prefetch_span){.column = column};
    }
}

/* Divides a vector's prefetches among its loops, which are taken to be those of the vector before.
 * The loops that can be cut get as many parts as keep the installments small. */
static void plan_installments(hs_executor *executor, int cut_loops, int whole_loops)
{
    hs_prefetcher *prefetcher = &executor->prefetcher;
    int bytes = 0;
    for (int k = 0; k < prefetcher->span_count; k++) {
        const hs_walk *walk = &executor->walks[prefetcher->spans[k].column];
        prefetcher->spans[k].bytes =
            (int)(hs_min(executor->count, walk->extent[0]) * llabs(walk->stride[0]));
        bytes += prefetcher->spans[k].bytes;
    }
    int64_t lacking = hs_max(bytes / INSTALLMENT_BYTES - whole_loops, 1);
    int64_t parts = hs_ceil_div(lacking, hs_max(cut_loops, 1));
    prefetcher->part = (int)hs_round_up(hs_ceil_div(executor->count, parts), HS_LINE_BYTES);
    int64_t installments =
        hs_max(cut_loops * hs_ceil_div(executor->count, prefetcher->part) + whole_loops, 1);
    for (int k = 0; k < prefetcher->span_count; k++)
        prefetcher->spans[k].share = (int)hs_ceil_div(prefetcher->spans[k].bytes, installments);
}

void hs_prefetch_start(hs_executor *executor)
{
    hs_prefetcher *prefetcher = &executor->prefetcher;
    int cut_loops = prefetcher->cut_loops;
    int whole_loops = prefetcher->whole_loops;
    prefetcher->cut_loops = prefetcher->whole_loops = 0;
    if (!prefetcher->span_count)
        return;
    uint64_t situation =
        ((uint64_t)cut_loops << 40) + ((uint64_t)whole_loops << 16) + executor->count;
    if (situation != prefetcher->planned_for)
        plan_installments(executor, cut_loops, whole_loops);
    prefetcher->planned_for = situation;
    for (int k = 0; k < prefetcher->span_count; k++) {
        hs_prefetch_span *span = &prefetcher->spans[k];
        const hs_walk *walk = &executor->walks[span->column];
        int64_t behind = walk->stride[0] < 0 ? span->bytes + walk->stride[0] : 0;
        span->next = (const char *)executor->views[span->column].data +
                     (hs_walk_offset(walk, executor->upcoming) - behind);
        span->left = span->bytes;
    }
}

void hs_prefetch_installment(hs_prefetcher *prefetcher)
{
    for (int k = 0; k < prefetcher->span_count; k++) {
        hs_prefetch_span *span = &prefetcher->spans[k];
        int done = 0;
        for (int bytes = (int)hs_min(span->share, span->left); done < bytes; done += HS_LINE_BYTES)
            hs_prefetch(span->next, done);
        span->next += done;
        span->left -= done;
    }
}
