/* Cuts row blocks to suit the loops of loops/extremes.h, which compare values in their own type. */
#include "cpu/reduce/extremes.h"

#include "cpu/accumulator.h"

/* For a shorter row, comparing the lanes of a register with each other costs more than SIMD saves.
 */
enum { LONG_ROW = 24 };

bool hs_compares_in_own_type(const hs_vector_reduction *vector, int k, bool to_replicas)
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

static void add_extreme_block(const hs_vector_reduction *vector, int k, hs_extreme_input *input,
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
static void add_with_positions(const hs_vector_reduction *vector, int k, hs_extreme_input *input,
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

void hs_fold_extreme(const hs_vector_reduction *vector, int k, const hs_row_block *blocks,
                     int block_count, int64_t row_stride, bool to_replicas, bool *met_nan)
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
                              .met_nan = met_nan};
    input.words = hs_words_of_fold(accumulator, k, to_replicas, &input.plane);
    input.values = hs_source_values(vector, k, &input.upcoming);
    if (input.mask && !accumulator->walk.stride[0])
        input.values =
            hs_replace_rejected(vector, executor->scratch.values, input.values,
                                hs_type_size(input.type), executor->loops.extremes->loser(&input));
    for (int b = 0; b < block_count; b++)
        (source->positions == HS_NONE ? add_extreme_block : add_with_positions)(
            vector, k, &input, blocks[b], row_stride);
}
