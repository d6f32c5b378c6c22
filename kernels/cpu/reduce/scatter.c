/* Compacts a vector to the elements that count, and scatters them to the state or its replicas. */
#include "cpu/reduce/scatter.h"

#include "cpu/accumulator.h"
#include "cpu/prefetch.h"
#include "cpu/reduce/moments.h"
#include "cpu/reduce/presence.h"

enum { SAMPLE = 64 };

/* The elements of a vector that are scattered. */
typedef struct {
    hs_selection_vector selection; /* Its mask is NULL if they are all of them. */
    const int32_t *cells;          /* counted from `first_cell` */
    int64_t first_cell;
    const double *sentinel; /* the summands of that fold, if they have been listed */
} scattered;

/* Estimates from a sample whether the interleaved parts of a scatter often hit the same cell,
 * and so would wait for each other's stores. */
static bool is_contended(const hs_executor *executor, const int32_t *cells, int count)
{
    return count >= 2 * SAMPLE &&
           executor->loops.masks->count_equal(cells, cells + count / 2, SAMPLE) >= SAMPLE / 8;
}

/* Compacts a fold's input, whose elements have this size, to the selected elements. */
static void compact_input(hs_executor *executor, hs_fold_input *input, int size,
                          const hs_selection_vector *selection)
{
    const hs_vector_scratch *scratch = &executor->scratch;
    int64_t *buffer = input->values == scratch->kept ? scratch->values : scratch->kept;
    executor->loops.moves->take(buffer, input->values, size, selection, size);
    input->values = buffer;
    if (input->positions) {
        buffer = buffer == scratch->kept ? scratch->values : scratch->kept;
        executor->loops.moves->take(buffer, input->positions, size, selection, size);
        input->positions = buffer;
    }
}

/* Returns the summands of the selected elements, for a sum of floats. */
static const double *list_summands(const hs_vector_reduction *vector, int k,
                                   const scattered *elements, int slot, bool *met_nan)
{
    if (k == vector->accumulator->sentinel && elements->sentinel)
        return elements->sentinel;
    hs_executor *executor = vector->executor;
    const hs_vector_scratch *scratch = &executor->scratch;
    const hs_selection_vector *selection = &elements->selection;
    hs_summands summands;
    hs_prepare_summands(vector, k, met_nan, &summands);
    summands.mask = NULL;
    /* A lone factor may be returned as it is, so it must go to the slot. */
    bool is_summand = summands.factor_count == 1 && summands.factors[0].type == HS_F64;
    void *buffers[HS_MAX_FACTORS] = {
        is_summand ? (void *)(scratch->summands + slot * executor->slot_length) : scratch->values,
        scratch->kept, scratch->positions};
    for (int f = 0; f < summands.factor_count && f < HS_MAX_FACTORS && selection->mask; f++) {
        hs_factor_input *factor = &summands.factors[f];
        int size = hs_type_size(factor->type);
        if (f != 1 || !summands.squares)
            executor->loops.moves->take(buffers[f], factor->values, size, selection, size);
        factor->values = buffers[f == 1 && summands.squares ? 0 : f];
    }
    return hs_list_summands(executor, &summands, slot, selection->count);
}

/* The replicas are flushed whenever the kept cell changes, so they pay only if a kept cell takes
 * many more elements than the replicas have cells. */
static bool may_replicate(const hs_accumulator *accumulator)
{
    return accumulator->replicas.capacity &&
           (!accumulator->reducer->kept_axes ||
            accumulator->walk.extent[0] >= 4 * (int64_t)accumulator->replicas.capacity);
}

static bool only_counts_condition(const hs_accumulator *accumulator)
{
    return accumulator->reducer->fold_count == 1 && accumulator->sources->value != HS_NONE &&
           accumulator->sources->type == HS_BOOL;
}

/* Scatters to the folds whose bits are set. */
static void scatter_folds(const hs_vector_reduction *vector, const scattered *elements,
                          unsigned folds, bool replicable)
{
    const hs_selection_vector *selection = &elements->selection;
    const int32_t *cells = elements->cells;
    int64_t first_cell = elements->first_cell;
    hs_executor *executor = vector->executor;
    hs_accumulator *accumulator = vector->accumulator;
    hs_replicas *replicas = &accumulator->replicas;
    bool packed = replicable && replicas->packed != HS_NONE;
    bool contended = packed || (replicable && is_contended(executor, cells, selection->count));
    if (contended) {
        hs_retarget_replicas(executor, accumulator,
                             (hs_cell_range){first_cell, 1, accumulator->bin_count, HS_INTERLEAVE});
        replicas->depth += hs_ceil_div(selection->count, HS_INTERLEAVE);
    }
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        hs_prefetch_some(executor);
        if (!(folds >> k & 1) || (packed && k != replicas->packed))
            continue;
        hs_fold_input input;
        int size = hs_prepare_fold_input(vector, k, contended, &input);
        input.words += contended ? 0 : first_cell;
        hs_addend addend = accumulator->addends[k];
        if (accumulator->sources[k].factor_count)
            input.values = list_summands(vector, k, elements, 0, NULL);
        else if (only_counts_condition(accumulator))
            addend = HS_ADD_ONE; /* It holds for all that are selected. */
        else if (selection->mask && input.values)
            compact_input(executor, &input, size, selection);
        if (packed)
            executor->loops.folds->scatter_counted[addend](&input, cells, selection->count,
                                                           accumulator->bin_count,
                                                           UINT64_C(1) << replicas->count_bit);
        else
            executor->loops.folds->scatter[addend](&input, cells, selection->count,
                                                   contended ? accumulator->bin_count : 0);
    }
}

/* Returns the mask of the elements to scatter, or NULL for all. Where a reducer only counts how
 * often a condition holds, the other elements would add nothing. */
static const hs_BOOL *worth_scattering(const hs_vector_reduction *vector)
{
    hs_executor *executor = vector->executor;
    const hs_fold_source *source = vector->accumulator->sources;
    if (!only_counts_condition(vector->accumulator))
        return vector->masked.mask;
    if (!vector->masked.mask)
        return executor->registers[source->value];
    executor->loops.operations->of_opcode[HS_OP_AND_BOOL][0](
        executor->scratch.flags, vector->masked.mask, executor->registers[source->value], NULL,
        executor->count);
    return executor->scratch.flags;
}

/* Selects the elements that count. It is false if the sentinel then finds a NaN among them, which
 * changes the mask. */
static bool select_elements(hs_vector_reduction *vector, const int32_t *cells, scattered *elements)
{
    hs_executor *executor = vector->executor;
    const hs_vector_scratch *scratch = &executor->scratch;
    hs_selection_vector *selection = &elements->selection;
    *selection = (hs_selection_vector){.indices = scratch->selected, .count = executor->count};
    elements->cells = cells;
    const hs_BOOL *mask = worth_scattering(vector);
    if (mask) {
        executor->loops.moves->list_selected(selection, mask, executor->count);
        executor->loops.moves->take(scratch->indices, cells, sizeof *cells, selection,
                                    sizeof *cells);
        elements->cells = scratch->indices;
    }
    if (!vector->defers)
        return true;
    bool met_nan = false;
    const double *summands =
        list_summands(vector, vector->accumulator->sentinel, elements, 1, &met_nan);
    if (met_nan)
        hs_apply_deferred_tests(vector);
    else
        elements->sentinel = summands;
    return !met_nan;
}

void hs_scatter_vector(hs_vector_reduction *vector)
{
    hs_executor *executor = vector->executor;
    hs_accumulator *accumulator = vector->accumulator;
    const hs_vector_scratch *scratch = &executor->scratch;
    const int32_t *cells = vector->masked.bins;
    int32_t bin_count = accumulator->bin_count;
    bool one_row =
        cells && !accumulator->walk.stride[0] && vector->blocks[0].length == executor->count;
    scattered elements = {.first_cell = one_row ? vector->blocks[0].offset * bin_count : 0};
    if (!accumulator->sources[accumulator->sentinel].factor_count || accumulator->moments.folds)
        hs_apply_deferred_tests(vector);
    hs_restore_layout(executor, accumulator);
    if (!one_row) {
        if (!cells)
            cells = memset(scratch->cells, 0, executor->count * sizeof *cells);
        for (int b = 0; b < vector->block_count; b++)
            executor->loops.masks->cells(scratch->cells, cells, bin_count, accumulator->walk.stride,
                                         vector->blocks[b]);
        cells = scratch->cells;
    }
    if (!select_elements(vector, cells, &elements))
        select_elements(vector, cells, &elements);
    if (!elements.selection.count)
        return;
    unsigned others =
        ((1U << accumulator->reducer->fold_count) - 1) &
        ~hs_scatter_moments(vector, &elements.selection, elements.cells, elements.first_cell);
    if (others)
        scatter_folds(vector, &elements, others, one_row && may_replicate(accumulator));
}
