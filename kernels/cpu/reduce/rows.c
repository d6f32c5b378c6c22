/* Chooses each fold's loop for row blocks, and sends awkward rows through the replicas. */
#include "cpu/reduce/rows.h"

#include "cpu/accumulator.h"
#include "cpu/prefetch.h"
#include "cpu/reduce/extremes.h"
#include "cpu/reduce/moments.h"
#include "cpu/reduce/presence.h"

/* Shorter rows of floats are summed across the rows, as the lanes of a register would take longer
 * to combine than to fill. */
enum { LONG_PLAIN_ROW = 5, LONG_COMPENSATED_ROW = 16 };

/* Row blocks, and where they are added. */
typedef struct {
    const hs_row_block *blocks;
    int count;
    int64_t row_stride;
    bool to_replicas;
} block_list;

static void sum_floats(const hs_vector_reduction *vector, int k, const block_list *list,
                       bool *met_nan)
{
    const hs_executor *executor = vector->executor;
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_sum_loops *loops = executor->loops.sums;
    bool compensated = accumulator->addends[k] == HS_ADD_PAIR;
    bool vertical = accumulator->walk.stride[0];
    hs_summands summands;
    hs_prepare_summands(vector, k, met_nan, &summands);
    if (!compensated && (summands.factor_count > 2 || summands.form != HS_SUMMAND_PRODUCT)) {
        const void *listed = hs_list_summands(executor, &summands, 0, executor->count);
        summands = (hs_summands){.factors = {{listed, listed, HS_F64}}, .factor_count = 1};
    }
    hs_fold_span sum = {.stride = list->row_stride};
    sum.words = hs_words_of_fold(accumulator, k, list->to_replicas, &sum.plane);
    if (vertical ||
        accumulator->walk.extent[0] >= (compensated ? LONG_COMPENSATED_ROW : LONG_PLAIN_ROW)) {
        (vertical ? loops->vertical : loops->horizontal)[compensated](&summands, &sum, list->blocks,
                                                                      list->count);
        return;
    }
    const void *listed = hs_list_summands(executor, &summands, 0, executor->count);
    hs_fold_input input = {.words = sum.words, .plane = sum.plane, .values = listed};
    input.upcoming = listed == summands.factors[0].values ? summands.factors[0].upcoming : listed;
    executor->loops.folds->horizontal[accumulator->addends[k]](&input, list->blocks, list->count,
                                                               list->row_stride);
}

static void fold_other(const hs_vector_reduction *vector, int k, const block_list *list)
{
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_fold_loops *loops = vector->executor->loops.folds;
    if (accumulator->counted && accumulator->addends[k] == HS_ADD_ONE && !vector->masked.mask)
        return;
    hs_fold_input input;
    int size = hs_prepare_fold_input(vector, k, list->to_replicas, &input);
    hs_addend addend = hs_zero_rejected(vector, accumulator->addends[k], &input, size);
    if (accumulator->counted && input.fold->kind == HS_FOLD_COUNT)
        addend = HS_ADD_NARROW_REJECTED;
    else if (accumulator->layout == HS_LAYOUT_VERTICAL && accumulator->narrow >> k & 1)
        addend = addend == HS_ADD_BOOL && hs_sums_flags(accumulator, k)
                     ? HS_ADD_NARROW_FLAG
                     : addend + (HS_ADD_NARROW_ONE - HS_ADD_ONE);
    (accumulator->walk.stride[0] ? loops->vertical : loops->horizontal)[addend](
        &input, list->blocks, list->count, list->row_stride);
}

/* The sentinel applies the deferred tests if it meets a NaN, or beforehand if its loops would not
 * notice one. */
static void add_to_fold(hs_vector_reduction *vector, int k, const block_list *list)
{
    bool met_nan = false;
    bool *watch = vector->defers && k == vector->accumulator->sentinel ? &met_nan : NULL;
    if (vector->accumulator->sources[k].factor_count) {
        sum_floats(vector, k, list, watch);
    } else if (hs_compares_in_own_type(vector, k, list->to_replicas)) {
        hs_fold_extreme(vector, k, list->blocks, list->count, list->row_stride, list->to_replicas,
                        watch);
    } else {
        if (watch)
            hs_apply_deferred_tests(vector);
        fold_other(vector, k, list);
    }
    if (met_nan)
        hs_apply_deferred_tests(vector);
}

void hs_fold_blocks(hs_vector_reduction *vector, const hs_row_block *blocks, int block_count,
                    int64_t row_stride, bool to_replicas)
{
    const hs_accumulator *accumulator = vector->accumulator;
    const block_list list = {blocks, block_count, row_stride, to_replicas};
    if (!block_count || !accumulator->reducer->fold_count)
        return;
    unsigned done = hs_fold_moments(vector, blocks, block_count, row_stride, to_replicas);
    if (!(done >> accumulator->sentinel & 1))
        add_to_fold(vector, accumulator->sentinel, &list);
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        if (k == accumulator->sentinel || done >> k & 1)
            continue;
        if (accumulator->sources[k].factor_count)
            hs_prefetch_some(vector->executor);
        add_to_fold(vector, k, &list);
    }
}

void hs_replicate_short_rows(hs_vector_reduction *vector)
{
    int b = 0;
    while (b < vector->block_count && vector->blocks[b].rows < 2 * HS_RUN_COPIES)
        b++;
    if (b == vector->block_count)
        return;
    hs_row_block block = vector->blocks[b];
    vector->blocks[b] = vector->blocks[--vector->block_count];
    /* More copies make longer rows, but take longer to merge. Exact sums prefer many rows. */
    hs_accumulator *accumulator = vector->accumulator;
    int most = (int)hs_min(accumulator->replicas.capacity / block.length,
                           accumulator->walk.extent[1] / 128);
    int copies = HS_RUN_COPIES * (accumulator->exact ? 1 : (int)hs_max(most / HS_RUN_COPIES, 1));
    hs_retarget_replicas(vector->executor, accumulator,
                         (hs_cell_range){block.offset, 1, block.length, copies});
    int rows = block.rows / copies;
    int length = block.length * copies;
    hs_row_block long_rows[] = {
        {0, block.first, rows, length},
        {0, block.first + rows * length, 1, block.rows % copies * block.length}};
    hs_fold_blocks(vector, long_rows, long_rows[1].length ? 2 : 1, 0, true);
}

bool hs_buffer_distant_cells(hs_vector_reduction *vector)
{
    const hs_walk *walk = &vector->accumulator->walk;
    if (walk->stride[1] != 0 || walk->extent[1] < 4 || vector->block_count > 2)
        return false;
    for (int b = 0; b < vector->block_count; b++) {
        hs_row_block block = vector->blocks[b];
        hs_retarget_replicas(vector->executor, vector->accumulator,
                             (hs_cell_range){block.offset, walk->stride[0], block.length, 1});
        block.offset = 0;
        hs_fold_blocks(vector, &block, 1, 0, true);
    }
    return true;
}
