/* Chooses each fold's loop for row blocks, and sends awkward rows through the replicas. */
#include "cpu/reduce/rows.h"

#include "cpu/accumulator.h"
#include "cpu/reduce/extremes.h"

void hs_fold_blocks(const hs_vector_reduction *vector, const hs_row_block *blocks, int block_count,
                    int64_t row_stride, bool to_replicas)
{
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_fold_loops *loops = vector->executor->loops.folds;
    hs_block_fold *const *ways = accumulator->walk.stride[0] ? loops->vertical : loops->horizontal;
    unsigned narrow = accumulator->layout == HS_LAYOUT_VERTICAL ? accumulator->narrow : 0;
    for (int k = 0; k < accumulator->reducer->fold_count && block_count; k++) {
        if (!(vector->folds >> k & 1))
            continue;
        if (hs_compares_in_own_type(vector, k, to_replicas)) {
            hs_fold_extreme(vector, k, blocks, block_count, row_stride, to_replicas);
            continue;
        }
        hs_fold_input input;
        int size = hs_prepare_fold_input(vector, k, to_replicas, &input);
        hs_addend addend = hs_zero_rejected(vector, accumulator->addends[k], &input, size);
        if (accumulator->counted && addend == HS_ADD_ONE)
            continue;
        if (accumulator->counted && input.fold->kind == HS_FOLD_COUNT)
            addend = HS_ADD_NARROW_REJECTED;
        else if (narrow >> k & 1)
            addend += HS_ADD_NARROW_ONE - HS_ADD_ONE;
        ways[addend](&input, blocks, block_count, row_stride);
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

bool hs_buffer_distant_cells(const hs_vector_reduction *vector)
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
