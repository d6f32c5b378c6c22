/* Compacts a vector to the elements that count, and scatters them to the state or its replicas. */
#include "cpu/reduce/scatter.h"

#include "cpu/accumulator.h"
#include "cpu/prefetch.h"

enum { SAMPLE = 64 };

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
    bool is_square = input->second == input->values;
    executor->loops.moves->take(buffer, input->values, size, selection, size);
    input->values = buffer;
    if (input->second && !is_square) {
        buffer = buffer == scratch->kept ? scratch->values : scratch->kept;
        executor->loops.moves->take(buffer, input->second, size, selection, size);
    }
    input->second = input->second ? buffer : NULL;
}

/* The replicas are flushed whenever the kept cell changes, so they pay only if a kept cell takes
 * many more elements than the replicas have cells. */
static bool may_replicate(const hs_accumulator *accumulator)
{
    return accumulator->replicas.capacity &&
           (!accumulator->reducer->kept_axes ||
            accumulator->walk.extent[0] >= 4 * (int64_t)accumulator->replicas.capacity);
}

static void scatter_folds(const hs_vector_reduction *vector, const int32_t *cells,
                          const hs_selection_vector *selection, int64_t first_cell, bool replicable)
{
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
        if (packed && k != replicas->packed)
            continue;
        hs_fold_input input;
        int size = hs_prepare_fold_input(vector, k, contended, &input);
        input.words += contended ? 0 : first_cell;
        hs_addend addend = accumulator->addends[k];
        if (selection->mask && input.values)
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
    if (vector->accumulator->reducer->fold_count != 1 || source->value == HS_NONE ||
        source->type != HS_BOOL)
        return vector->masked.mask;
    if (!vector->masked.mask)
        return executor->registers[source->value];
    executor->loops.operations->of_opcode[HS_OP_AND_BOOL][0](
        executor->scratch.flags, vector->masked.mask, executor->registers[source->value], NULL,
        executor->count);
    return executor->scratch.flags;
}

void hs_scatter_vector(const hs_vector_reduction *vector)
{
    hs_executor *executor = vector->executor;
    hs_accumulator *accumulator = vector->accumulator;
    const hs_vector_scratch *scratch = &executor->scratch;
    const int32_t *cells = vector->masked.bins;
    int32_t bin_count = accumulator->bin_count;
    bool one_row =
        cells && !accumulator->walk.stride[0] && vector->blocks[0].length == executor->count;
    int64_t first_cell = one_row ? vector->blocks[0].offset * bin_count : 0;
    hs_restore_layout(executor, accumulator);
    if (!one_row) {
        executor->loops.moves->offsets(scratch->positions, 0, accumulator->walk.stride,
                                       vector->blocks, vector->block_count);
        executor->loops.masks->cells(scratch->cells, scratch->positions, cells, bin_count,
                                     executor->count);
        cells = scratch->cells;
    }
    hs_selection_vector selection = {.indices = scratch->selected, .count = executor->count};
    const hs_BOOL *mask = worth_scattering(vector);
    if (mask) {
        executor->loops.moves->list_selected(&selection, mask, executor->count);
        executor->loops.moves->take(scratch->indices, cells, sizeof *cells, &selection,
                                    sizeof *cells);
        cells = scratch->indices;
    }
    if (selection.count)
        scatter_folds(vector, cells, &selection, first_cell, one_row && may_replicate(accumulator));
}
