/* Cuts a vector into runs of equal bins, which are then added as rows. */
#include "cpu/reduce/bin_runs.h"

#include "cpu/reduce/rows.h"

/* Bins are treated as runs if they change at most once in LONG_RUN elements. The test for that
 * looks at SAMPLE elements first. */
enum { LONG_RUN = 32, SAMPLE = 64 };

bool hs_has_long_runs(const hs_vector_reduction *vector, int *changes)
{
    const hs_accumulator *accumulator = vector->accumulator;
    const int32_t *bins = vector->masked.bins;
    int (*count_equal)(const int32_t *, const int32_t *, int) =
        vector->executor->loops.masks->count_equal;
    int pairs = vector->executor->count - 1;
    if (accumulator->layout != HS_LAYOUT_VERTICAL &&
        (accumulator->walk.stride[0] || accumulator->walk.extent[0] < LONG_RUN))
        return false;
    if (pairs > SAMPLE && count_equal(bins, bins + 1, SAMPLE) < SAMPLE - 2 * SAMPLE / LONG_RUN)
        return false;
    *changes = pairs - count_equal(bins, bins + 1, pairs);
    return *changes <= pairs / LONG_RUN + 1;
}

/* Returns the index just past each run of equal bins, in ascending order. */
static const int32_t *find_run_ends(const hs_vector_reduction *vector)
{
    hs_executor *executor = vector->executor;
    const int32_t *bins = vector->masked.bins;
    hs_BOOL *changes = executor->scratch.flags;
    changes[0] = 0;
    if (executor->count > 1)
        executor->loops.operations->of_opcode[HS_OP_NOT_EQUAL_I32][0](changes + 1, bins, bins + 1,
                                                                      NULL, executor->count - 1);
    hs_selection_vector ends = {.indices = executor->scratch.indices};
    executor->loops.moves->list_selected(&ends, changes, executor->count);
    ends.indices[ends.count] = executor->count;
    return ends.indices;
}

/* Returns the block of cells for a part of a row that lies in one bin. It has the given length,
 * unless its strip ends sooner. */
static hs_row_block locate_bin_run(const hs_accumulator *accumulator, int64_t kept_cell,
                                   int32_t bin, int first, int length)
{
    int64_t bins = accumulator->bin_count;
    if (accumulator->layout != HS_LAYOUT_VERTICAL)
        return (hs_row_block){kept_cell * bins + bin, first, 1, length};
    int64_t within = kept_cell & (accumulator->strip - 1);
    int64_t start = kept_cell - within;
    int64_t width = hs_min(accumulator->strip, accumulator->state.cells / bins - start);
    return (hs_row_block){start * bins + bin * width + within, first, 1,
                          (int)hs_min(length, width - within)};
}

void hs_fold_bin_runs(hs_vector_reduction *vector, int changes)
{
    const hs_walk *walk = &vector->accumulator->walk;
    const int32_t *run_end = changes ? find_run_ends(vector) : &vector->executor->count;
    hs_row_block *bin_runs = vector->executor->scratch.bin_runs;
    int run_count = 0;
    for (int b = 0; b < vector->block_count; b++) {
        hs_row_block block = vector->blocks[b];
        for (int row = 0; row < block.rows; row++) {
            for (int done = 0; done < block.length;) {
                int first = block.first + row * block.length + done;
                int32_t bin = vector->masked.bins[first];
                run_end += *run_end == first;
                bin_runs[run_count] =
                    locate_bin_run(vector->accumulator,
                                   block.offset + row * walk->stride[1] + done * walk->stride[0],
                                   bin, first, (int)hs_min(block.length - done, *run_end - first));
                done += bin_runs[run_count].length;
                run_count += bin != HS_NONE;
            }
        }
    }
    hs_fold_blocks(vector, bin_runs, run_count, 0, false);
}
