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
#include "cpu/prefetch.h"

/* Bins are treated as runs if they change at most once in LONG_RUN elements. Tests of a vector's
 * pattern look at SAMPLE elements first. */
enum { LONG_RUN = 32, SAMPLE = 64 };
/* For a shorter row, comparing the lanes of a register with each other costs more than SIMD saves.
 */
enum { LONG_ROW = 24 };

/* The reduction of one vector by one reducer. */
typedef struct {
    hs_executor *executor;
    hs_accumulator *accumulator;
    hs_masked masked;
    hs_row_block *blocks; /* their offsets count kept cells from the start of the state */
    int block_count;
    unsigned folds; /* bit k: fold k is to be added to */
    bool *met_nan;  /* not NULL while the sentinel is added to */
} reduction;

static uint64_t *fold_words(const hs_accumulator *accumulator, int k, bool to_replicas,
                            int64_t *plane)
{
    *plane = to_replicas ? accumulator->replicas.capacity : accumulator->state.cells;
    return (to_replicas ? accumulator->replicas.words : accumulator->state.words) +
           accumulator->reducer->folds[k].word * *plane;
}

/* Returns the values of a fold's source in their own type, and where to prefetch later ones. */
static const void *source_values(hs_executor *executor, const hs_fold_source *source,
                                 const char **upcoming)
{
    if (source->column == HS_NONE) {
        *upcoming = hs_upcoming(executor, source->value);
        return executor->registers[source->value];
    }
    const void *stored = hs_stored(executor, executor->scratch.values, source->column);
    *upcoming = hs_upcoming_stored(executor, source->column, stored);
    return stored;
}

/* Returns the ordered keys of an extreme's values, in scratch.values. */
static const void *make_keys(hs_executor *executor, const hs_fold *fold,
                             const hs_fold_source *source)
{
    static const hs_scalar zero;
    const hs_operation_loops *loops = executor->loops.operations;
    void *buffer = executor->scratch.kept;
    hs_type type = hs_loaded_type(source->type);
    const void *values = source->column == HS_NONE
                             ? executor->registers[source->value]
                             : hs_load(executor, buffer, source->column, NULL);
    if (source->ties_zeros) {
        loops->of_opcode[type == HS_F32 ? HS_OP_ADD_F32 : HS_OP_ADD_F64][HS_SECOND_SCALAR](
            buffer, values, &zero, NULL, executor->count);
        values = buffer;
    }
    bool inverted = fold->kind == HS_FOLD_MIN || fold->kind == HS_FOLD_ARGMIN;
    loops->keys[type][inverted](executor->scratch.values, values, NULL, NULL, executor->count);
    return executor->scratch.values;
}

/* Sets up the input of fold k for the loops of folds.h. Returns the size of its elements. */
static int prepare_input(const reduction *vector, int k, bool to_replicas, hs_fold_input *input)
{
    hs_executor *executor = vector->executor;
    const hs_fold *fold = &vector->accumulator->reducer->folds[k];
    const hs_fold_source *source = &vector->accumulator->sources[k];
    *input = (hs_fold_input){.fold = fold, .met_nan = vector->met_nan};
    input->words = fold_words(vector->accumulator, k, to_replicas, &input->plane);
    if (source->second != HS_NONE)
        input->second = executor->registers[source->second];
    if (source->positions != HS_NONE) {
        hs_find_positions(executor, executor->scratch.positions, source->positions, NULL);
        input->second = executor->scratch.positions;
    }
    if (fold->kind >= HS_FOLD_MAX) {
        input->values = make_keys(executor, fold, source);
        return sizeof(uint64_t);
    }
    if (fold->kind != HS_FOLD_COUNT)
        input->values = source_values(executor, source, &input->upcoming);
    return hs_type_size(source->type);
}

/* Returns a copy of a vector in `buffer`, in which the rejected elements have these bits. */
static const void *replace_rejected(const reduction *vector, void *buffer, const void *values,
                                    int size, uint64_t bits)
{
    const union {
        uint8_t of_1;
        uint16_t of_2;
        uint32_t of_4;
        uint64_t of_8;
    } scalars[] = {[1].of_1 = (uint8_t)bits,
                   [2].of_2 = (uint16_t)bits,
                   [4].of_4 = (uint32_t)bits,
                   [8].of_8 = bits};
    vector->executor->loops.operations->where[size][HS_SECOND_SCALAR](
        buffer, vector->masked.mask, values, &scalars[size], vector->executor->count);
    return buffer;
}

/* Makes the rejected elements of an input add nothing. Returns the addend for that input: a count
 * under a mask becomes a sum of the mask. */
static hs_addend zero_rejected(const reduction *vector, hs_addend addend, hs_fold_input *input,
                               int size)
{
    const hs_vector_scratch *scratch = &vector->executor->scratch;
    if (!vector->masked.mask)
        return addend;
    if (addend == HS_ADD_ONE) {
        input->values = vector->masked.mask;
        return HS_ADD_BOOL;
    }
    bool is_square = input->second == input->values;
    input->values = replace_rejected(vector, scratch->values, input->values, size, 0);
    if (is_square)
        input->second = input->values;
    else if (input->second)
        input->second = replace_rejected(vector, scratch->positions, input->second, size,
                                         addend == HS_ADD_ARG ? UINT64_MAX : 0);
    return addend;
}

/* ---- Extremes in their own type ---- */

/* Says whether the loops of extremes.h serve fold k. They need long rows, along which the positions
 * rise evenly, or stay the same if the elements go to different cells. */
static bool compares_in_own_type(const reduction *vector, int k, bool to_replicas)
{
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_walk *cells = &accumulator->walk;
    const hs_fold_source *source = &accumulator->sources[k];
    if (accumulator->addends[k] == HS_ADD_KEY)
        return cells->stride[0] || cells->extent[0] >= LONG_ROW;
    if (source->positions == HS_NONE || to_replicas || cells->extent[0] < LONG_ROW)
        return false;
    const hs_walk *positions = &vector->executor->walks[source->positions];
    return cells->stride[0] ? !positions->stride[0] && positions->extent[0] >= cells->extent[0]
                            : positions->stride[0] > 0 && positions->extent[0] >= LONG_ROW;
}

static void add_extreme_block(const reduction *vector, int k, hs_extreme_input *input,
                              hs_row_block block, int64_t row_stride)
{
    const hs_extreme_loops *loops = vector->executor->loops.extremes;
    if (!vector->accumulator->walk.stride[0]) {
        loops->horizontal(input, block, row_stride);
    } else if (!loops->vertical(input, block, row_stride)) {
        hs_widen_fold(vector->executor, vector->accumulator, k);
        input->narrow = false;
        loops->vertical(input, block, row_stride);
    }
}

/* Adds a block in parts, within each of which the positions are a strided view. */
static void add_with_positions(const reduction *vector, int k, hs_extreme_input *input,
                               hs_row_block block, int64_t row_stride)
{
    hs_executor *executor = vector->executor;
    int32_t column = vector->accumulator->sources[k].positions;
    const hs_walk *walk = &executor->walks[column];
    hs_row_block *parts = executor->scratch.blocks;
    input->steps[0] = (uint64_t)walk->stride[0];
    input->steps[1] = (uint64_t)walk->stride[1];
    int rows =
        walk->extent[0] == block.length && walk->extent[0] == vector->accumulator->walk.extent[0]
            ? block.rows
            : 1;
    for (int row = 0; row < block.rows; row += rows) {
        int first = block.first + row * block.length;
        int count = hs_walk_blocks(walk, executor->first + first, rows * block.length, parts);
        for (int p = 0; p < count; p++) {
            hs_row_block part = parts[p];
            input->position = (uint64_t)executor->views[column].origin + (uint64_t)part.offset;
            part.offset = block.offset + (row + part.first / block.length) * row_stride;
            part.first += first;
            add_extreme_block(vector, k, input, part, rows > 1 ? row_stride : 0);
        }
    }
}

static void fold_extreme(const reduction *vector, int k, const hs_row_block *blocks,
                         int block_count, int64_t row_stride, bool to_replicas)
{
    hs_executor *executor = vector->executor;
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_fold_source *source = &accumulator->sources[k];
    hs_extreme_input input = {.kind = accumulator->reducer->folds[k].kind,
                              .type = source->type,
                              .mask = vector->masked.mask,
                              .ties_zeros = source->ties_zeros,
                              .narrow = accumulator->layout == HS_LAYOUT_VERTICAL &&
                                        accumulator->narrow >> k & 1,
                              .full = accumulator->full,
                              .met_nan = vector->met_nan};
    input.words = fold_words(accumulator, k, to_replicas, &input.plane);
    input.values = source_values(executor, source, &input.upcoming);
    if (input.mask && !accumulator->walk.stride[0])
        input.values =
            replace_rejected(vector, executor->scratch.values, input.values,
                             hs_type_size(input.type), executor->loops.extremes->loser(&input));
    for (int b = 0; b < block_count; b++)
        (source->positions == HS_NONE ? add_extreme_block : add_with_positions)(
            vector, k, &input, blocks[b], row_stride);
}

/* ---- Rows ---- */

/* Adds row blocks to the folds, in the state or in the replicas. */
static void fold_blocks(const reduction *vector, const hs_row_block *blocks, int block_count,
                        int64_t row_stride, bool to_replicas)
{
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_fold_loops *loops = vector->executor->loops.folds;
    hs_block_fold *const *ways = accumulator->walk.stride[0] ? loops->vertical : loops->horizontal;
    unsigned narrow = accumulator->layout == HS_LAYOUT_VERTICAL ? accumulator->narrow : 0;
    for (int k = 0; k < accumulator->reducer->fold_count && block_count; k++) {
        if (!(vector->folds >> k & 1))
            continue;
        if (compares_in_own_type(vector, k, to_replicas)) {
            fold_extreme(vector, k, blocks, block_count, row_stride, to_replicas);
            continue;
        }
        hs_fold_input input;
        int size = prepare_input(vector, k, to_replicas, &input);
        hs_addend addend = zero_rejected(vector, accumulator->addends[k], &input, size);
        if (accumulator->counted && addend == HS_ADD_ONE)
            continue;
        if (accumulator->counted && input.fold->kind == HS_FOLD_COUNT)
            addend = HS_ADD_NARROW_REJECTED;
        else if (narrow >> k & 1)
            addend += HS_ADD_NARROW_ONE - HS_ADD_ONE;
        ways[addend](&input, blocks, block_count, row_stride);
    }
}

/* Handles many short rows that go to the same cells, as in a sum of an (N, 3) array over N. With
 * the copies of those cells side by side in the replicas, consecutive rows form one long row.
 * This adds the first such block, and removes it from the vector's list. */
static void replicate_short_rows(reduction *vector)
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
    fold_blocks(vector, long_rows, long_rows[1].length ? 2 : 1, 0, true);
}

/* The elements of a transposed array's row go to cells that lie far apart. If several rows go to
 * the same cells, they are first summed in the contiguous replicas, so that the strided access
 * happens once. Returns false, with nothing added, if that does not apply. */
static bool buffer_distant_cells(const reduction *vector)
{
    const hs_walk *walk = &vector->accumulator->walk;
    if (walk->stride[1] != 0 || walk->extent[1] < 4 || vector->block_count > 2)
        return false;
    for (int b = 0; b < vector->block_count; b++) {
        hs_row_block block = vector->blocks[b];
        hs_retarget_replicas(vector->executor, vector->accumulator,
                             (hs_cell_range){block.offset, walk->stride[0], block.length, 1});
        block.offset = 0;
        fold_blocks(vector, &block, 1, 0, true);
    }
    return true;
}

/* ---- Bins that come in runs ---- */

/* Returns whether the bins come in runs that are worth adding with SIMD, as the months along a
 * time axis do. If so, it sets the number of times that the bin changes. */
static bool has_long_runs(const reduction *vector, int *changes)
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
static const int32_t *find_run_ends(const reduction *vector)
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

static void fold_runs(const reduction *vector, int changes)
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
    fold_blocks(vector, bin_runs, run_count, 0, false);
}

/* ---- Scattering ---- */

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

static void scatter_folds(const reduction *vector, const int32_t *cells,
                          const hs_selection_vector *selection, int64_t first_cell, bool replicable)
{
    hs_executor *executor = vector->executor;
    hs_accumulator *accumulator = vector->accumulator;
    bool contended = replicable && is_contended(executor, cells, selection->count);
    bool packed = replicable && accumulator->replicas.packed != HS_NONE;
    if (contended || packed) {
        hs_retarget_replicas(executor, accumulator,
                             (hs_cell_range){first_cell, 1, accumulator->bin_count, HS_INTERLEAVE});
        accumulator->replicas.depth += selection->count;
    }
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        hs_prefetch_some(executor);
        if (packed && k != accumulator->replicas.packed)
            continue;
        hs_fold_input input;
        int size = prepare_input(vector, k, contended || packed, &input);
        input.words += contended || packed ? 0 : first_cell;
        hs_addend addend = accumulator->addends[k];
        if (packed && addend != HS_ADD_I32) {
            executor->loops.operations->widen[accumulator->sources[k].type](
                executor->scratch.kept, input.values, NULL, NULL, executor->count);
            input.values = executor->scratch.kept;
            size = sizeof(int32_t);
        }
        if (selection->mask && input.values)
            compact_input(executor, &input, size, selection);
        executor->loops.folds->scatter[packed ? HS_ADD_COUNTED_I32 : addend](
            &input, cells, selection->count, contended ? accumulator->bin_count : 0);
    }
}

/* Returns the mask of the elements to scatter, or NULL for all. Where a reducer only counts how
 * often a condition holds, the other elements would add nothing. */
static const hs_BOOL *worth_scattering(const reduction *vector)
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

static void scatter(const reduction *vector)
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

/* ---- A vector ---- */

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

static bool has_sentinel(const reduction *vector)
{
    const hs_accumulator *accumulator = vector->accumulator;
    int k = accumulator->sentinel;
    return k != HS_NONE && !accumulator->had_missing && accumulator->walk.stride[0] <= 1 &&
           accumulator->walk.extent[0] >= HS_SHORT_KEPT_RUN &&
           (accumulator->addends[k] < HS_ADD_KEY || compares_in_own_type(vector, k, false));
}

/* Adds the vector to the sentinel, which skips any NaN. Only if it meets one do the other folds and
 * the tallies need the last presence test. */
static void fold_sentinel(reduction *vector, int64_t missing_before)
{
    hs_accumulator *accumulator = vector->accumulator;
    bool met_nan = false;
    reduction alone = *vector;
    alone.folds = 1U << accumulator->sentinel;
    alone.met_nan = &met_nan;
    fold_blocks(&alone, vector->blocks, vector->block_count, accumulator->walk.stride[1], false);
    vector->folds &= ~alone.folds;
    if (met_nan) {
        accumulator->tallies.missing = missing_before;
        vector->masked = build_mask(vector->executor, accumulator, accumulator->presence.count);
    }
}

void hs_reduce_vector(hs_executor *executor, hs_accumulator *accumulator)
{
    const hs_walk *walk = &accumulator->walk;
    reduction vector = {.executor = executor,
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
    if (vector.masked.bins && has_long_runs(&vector, &changes)) {
        fold_runs(&vector, changes);
    } else if (vector.masked.bins || walk->stride[0] > 1) {
        if (vector.masked.bins || !buffer_distant_cells(&vector))
            scatter(&vector);
    } else {
        if (walk->stride[0] == 1 && walk->stride[1] == 0 && walk->extent[0] < HS_SHORT_KEPT_RUN)
            replicate_short_rows(&vector);
        fold_blocks(&vector, vector.blocks, vector.block_count, walk->stride[1], false);
    }
}
