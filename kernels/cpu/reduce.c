/* Adds a vector to a reducer's state, by the fastest method that the pattern of its cells
 * allows.
 *
 * A run of elements that share a cell is summed horizontally, and a run that goes to
 * neighbouring cells is added vertically. Both use SIMD, so rejected elements are first replaced
 * by values that change nothing. Any other vector is compacted to the elements that count, which
 * are then scattered one at a time. */
#include "cpu/reduce.h"

#include "cpu/accumulator.h"
#include "cpu/reduce/bin_runs.h"
#include "cpu/reduce/presence.h"
#include "cpu/reduce/rows.h"
#include "cpu/reduce/scatter.h"

void hs_reduce_vector(hs_executor *executor, hs_accumulator *accumulator)
{
    const hs_walk *walk = &accumulator->walk;
    hs_vector_reduction vector = {
        .executor = executor, .accumulator = accumulator, .blocks = executor->scratch.cell_blocks};
    hs_mask_vector(&vector);
    if (vector.masked.mask && !accumulator->counted &&
        !memchr(vector.masked.mask, 1, executor->count))
        return;
    vector.block_count = hs_walk_blocks(walk, executor->first, executor->count, vector.blocks);
    for (int b = 0; b < vector.block_count; b++)
        vector.blocks[b].offset += accumulator->origin;
    int changes = 0;
    if (vector.masked.bins && hs_has_long_runs(&vector, &changes)) {
        hs_fold_bin_runs(&vector, changes);
    } else if (vector.masked.bins || walk->stride[0] > 1) {
        if (vector.masked.bins || !hs_buffer_distant_cells(&vector))
            hs_scatter_vector(&vector);
    } else {
        if (walk->stride[0] == 1 && walk->stride[1] == 0 && walk->extent[0] < HS_SHORT_KEPT_RUN)
            hs_replicate_short_rows(&vector);
        hs_fold_blocks(&vector, vector.blocks, vector.block_count, walk->stride[1], false);
    }
}
