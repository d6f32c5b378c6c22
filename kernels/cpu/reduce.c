/* Adds a vector to a reducer's state, by the fastest method that the pattern of its cells
 * allows.
 *
 * A run of elements that share a cell is summed horizontally, and a run that goes to
 * neighbouring cells is added vertically. Both use SIMD, so rejected elements are first replaced
 * by values that change nothing. Any other vector is compacted to the elements that count, which
 * are then scattered one at a time. */
#include "cpu/reduce.h"

#include "cpu/accumulator.h"
#include "cpu/evaluate.h"
#include "cpu/reduce/bin_runs.h"
#include "cpu/reduce/extremes.h"
#include "cpu/reduce/rows.h"
#include "cpu/reduce/scatter.h"

/* Applies the first `test_count` presence tests. */
static hs_masked build_mask(hs_executor *executor, hs_accumulator *accumulator, int test_count)
{
    hs_mask_input request = {.reducer = accumulator->reducer,
                             .values = executor->registers,
                             .count = executor->count,
                             .presence = &accumulator->presence,
                             .test_count = test_count,
                             .mask = executor->scratch.mask,
                             .bins = executor->scratch.bins,
                             .tallies = &accumulator->tallies};
    /* The loop of an exact sum is slow enough to hide all of the prefetching, so it is left to that
     * loop. */
    for (int k = 0; k < test_count; k++) {
        int32_t value = accumulator->presence.values[k];
        request.upcoming[k] =
            accumulator->exact ? executor->registers[value] : hs_upcoming(executor, value);
    }
    return executor->loops.masks->build_mask(&request);
}

static bool has_sentinel(const hs_vector_reduction *vector)
{
    const hs_accumulator *accumulator = vector->accumulator;
    int k = accumulator->sentinel;
    return k != HS_NONE && !accumulator->had_missing && accumulator->walk.stride[0] <= 1 &&
           accumulator->walk.extent[0] >= HS_SHORT_KEPT_RUN &&
           (accumulator->addends[k] < HS_ADD_KEY || hs_compares_in_own_type(vector, k, false));
}

/* Adds the vector to the sentinel, which skips any NaN. Only if it meets one do the other folds and
 * the tallies need the last presence test. */
static void fold_sentinel(hs_vector_reduction *vector, int64_t missing_before)
{
    hs_accumulator *accumulator = vector->accumulator;
    bool met_nan = false;
    hs_vector_reduction alone = *vector;
    alone.folds = 1U << accumulator->sentinel;
    alone.met_nan = &met_nan;
    hs_fold_blocks(&alone, vector->blocks, vector->block_count, accumulator->walk.stride[1], false);
    vector->folds &= ~alone.folds;
    if (met_nan) {
        accumulator->tallies.missing = missing_before;
        vector->masked = build_mask(vector->executor, accumulator, accumulator->presence.count);
    }
}

void hs_reduce_vector(hs_executor *executor, hs_accumulator *accumulator)
{
    const hs_walk *walk = &accumulator->walk;
    hs_vector_reduction vector = {.executor = executor,
                                  .accumulator = accumulator,
                                  .blocks = executor->scratch.cell_blocks,
                                  .folds = ~0U};
    int tests = accumulator->presence.count;
    bool sentinel = has_sentinel(&vector);
    int64_t missing_before = accumulator->tallies.missing;
    vector.masked = build_mask(executor, accumulator, tests - sentinel);
    if (vector.masked.mask && !accumulator->counted &&
        !memchr(vector.masked.mask, 1, executor->count))
        return;
    vector.block_count = hs_walk_blocks(walk, executor->first, executor->count, vector.blocks);
    for (int b = 0; b < vector.block_count; b++)
        vector.blocks[b].offset += accumulator->origin;
    if (sentinel)
        fold_sentinel(&vector, missing_before);
    accumulator->had_missing = tests && vector.masked.failed >> (tests - 1);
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
