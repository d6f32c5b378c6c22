/* Runs steps over a vector, or over the rows that a selector keeps of it. */
#include "cpu/evaluate.h"

#include "cpu/prefetch.h"

static int find_blocks(hs_executor *executor, int32_t column)
{
    return hs_walk_blocks(&executor->walks[column], executor->first, executor->count,
                          executor->scratch.blocks);
}

static bool is_one_run(const hs_executor *executor)
{
    return executor->scratch.blocks[0].length == executor->count;
}

void hs_run_in_parts(hs_executor *executor, hs_operation *operation, void *out,
                     const void *const *operands, const uint8_t *sizes)
{
    if (!executor->prefetcher.span_count) {
        operation(out, operands[0], operands[1], operands[2], executor->count);
        return;
    }
    for (int done = 0, part = hs_prefetch_part(executor); done < executor->count; done += part) {
        operation((char *)out + done * sizes[0], (const char *)operands[0] + done * sizes[1],
                  (const char *)operands[1] + done * sizes[2],
                  (const char *)operands[2] + done * sizes[3],
                  (int)hs_min(part, executor->count - done));
        hs_prefetch_installment(&executor->prefetcher);
    }
}

/* Selected rows are few, and their columns are not prefetched. */
static void run_loop(hs_executor *executor, hs_operation *operation, void *out,
                     const void *const *operands, const uint8_t *sizes,
                     const hs_selection_vector *selection)
{
    if (selection)
        operation(out, operands[0], operands[1], operands[2], selection->count);
    else
        hs_run_in_parts(executor, operation, out, operands, sizes);
}

const void *hs_stored(hs_executor *executor, void *buffer, int32_t column)
{
    const hs_move_loops *moves = executor->loops.moves;
    const hs_walk *walk = &executor->walks[column];
    const char *data = executor->views[column].data;
    int size = executor->scan->columns[column].size;
    int block_count = find_blocks(executor, column);
    if (!is_one_run(executor)) {
        moves->gather(buffer, data, walk->stride, executor->scratch.blocks, block_count, size);
        hs_prefetch_some(executor);
        return buffer;
    }
    const char *start = data + executor->scratch.blocks[0].offset;
    if (walk->stride[0] == size && ((uintptr_t)start & (size - 1)) == 0)
        return start;
    for (int done = 0, part = hs_prefetch_part(executor); done < executor->count; done += part) {
        hs_row_block block = {done * walk->stride[0], done, 1,
                              (int)hs_min(part, executor->count - done)};
        moves->gather(buffer, start, walk->stride, &block, 1, size);
        hs_prefetch_installment(&executor->prefetcher);
    }
    return buffer;
}

void hs_take_stored(hs_executor *executor, void *to, int32_t column,
                    const hs_selection_vector *selection)
{
    const hs_move_loops *moves = executor->loops.moves;
    const hs_walk *walk = &executor->walks[column];
    const char *data = executor->views[column].data;
    const hs_row_block *blocks = executor->scratch.blocks;
    int size = executor->scan->columns[column].size;
    int block_count = find_blocks(executor, column);
    int64_t *buffer = executor->scratch.positions;
    if (is_one_run(executor)) {
        moves->take(to, data + blocks[0].offset, walk->stride[0], selection, size);
    } else if (size == 1 || size == 2 || size == 4 || size == 8) {
        moves->gather(buffer, data, walk->stride, blocks, block_count, size);
        moves->take(to, buffer, size, selection, size);
    } else {
        moves->offsets(buffer, 0, walk->stride, blocks, block_count);
        for (int64_t k = 0; k < selection->count; k++)
            memcpy((char *)to + k * size, data + buffer[selection->indices[k]], size);
    }
}

static const void *stored_rows(hs_executor *executor, void *buffer, int32_t column,
                               const hs_selection_vector *selection)
{
    if (!selection)
        return hs_stored(executor, buffer, column);
    hs_take_stored(executor, buffer, column, selection);
    return buffer;
}

const void *hs_load(hs_executor *executor, void *buffer, int32_t column,
                    const hs_selection_vector *selection)
{
    hs_column stored = executor->scan->columns[column];
    hs_operation *widen = executor->loops.operations->widen[stored.type];
    if (!widen)
        return stored_rows(executor, buffer, column, selection);
    const void *rows = stored_rows(executor, executor->scratch.values, column, selection);
    const uint8_t sizes[4] = {(uint8_t)hs_type_size(hs_loaded_type(stored.type)),
                              (uint8_t)stored.size};
    run_loop(executor, widen, buffer, (const void *[]){rows, rows, rows}, sizes, selection);
    return buffer;
}

void hs_find_positions(hs_executor *executor, int64_t *to, int32_t column,
                       const hs_selection_vector *selection)
{
    const hs_move_loops *moves = executor->loops.moves;
    const hs_walk *walk = &executor->walks[column];
    int64_t origin = executor->views[column].origin;
    int block_count = find_blocks(executor, column);
    if (!selection) {
        moves->offsets(to, origin, walk->stride, executor->scratch.blocks, block_count);
    } else if (is_one_run(executor) && selection->count < selection->total / 4) {
        uint64_t start = (uint64_t)origin + executor->scratch.blocks[0].offset;
        for (int k = 0; k < selection->count; k++)
            to[k] = (int64_t)(start + (uint64_t)selection->indices[k] * walk->stride[0]);
    } else {
        moves->offsets(executor->scratch.positions, origin, walk->stride, executor->scratch.blocks,
                       block_count);
        moves->take(to, executor->scratch.positions, sizeof *to, selection, sizeof *to);
    }
}

static void find_members(void *to, hs_table table, const int64_t *operand, int count)
{
    /* A large set misses the cache, and the branches of the search would take those misses one
     * after another. Prefetching all of the home slots first lets them overlap. */
    for (int i = 0; i < count; i++)
        __builtin_prefetch(&table.words[hs_set_home(&table, (uint64_t)operand[i])]);
    for (int i = 0; i < count; i++)
        ((hs_BOOL *)to)[i] = hs_set_has(&table, (uint64_t)operand[i]);
}

/* Searches a table for the positions of a column, as ragged rows do. Consecutive ones need not be
 * listed. */
static void search_positions(hs_executor *executor, int32_t *to, hs_table table, int32_t column,
                             const hs_selection_vector *selection)
{
    const hs_move_loops *moves = executor->loops.moves;
    find_blocks(executor, column);
    int64_t least =
        (int64_t)((uint64_t)executor->views[column].origin + executor->scratch.blocks[0].offset);
    if (!selection && is_one_run(executor) && executor->walks[column].stride[0] == 1 &&
        least <= INT64_MAX - executor->count) {
        moves->search_range(to, table, least, executor->count);
        return;
    }
    hs_find_positions(executor, executor->scratch.kept, column, selection);
    moves->search(to, table, executor->scratch.kept, selection ? selection->count : executor->count,
                  executor->scratch.indices);
}

/* Runs a step that is not a single elementwise loop, and returns where its result is. */
static const void *run_special(hs_executor *executor, const hs_vector_step *step, void *slot,
                               const hs_selection_vector *selection)
{
    const hs_instruction *instruction = step->instruction;
    const void *operand = executor->registers[step->choice.operands[0]];
    int count = selection ? selection->count : executor->count;
    if (!instruction) {
        if (!selection)
            return operand;
        executor->loops.moves->take(slot, operand, step->size, selection, step->size);
    } else if (step->choice.column != HS_NONE) {
        int32_t column = step->choice.column;
        const uint8_t sizes[4] = {sizeof(hs_BOOL), (uint8_t)executor->scan->columns[column].size};
        const void *rows = stored_rows(executor, executor->scratch.values, column, selection);
        run_loop(executor, executor->loops.operations->in_range[sizes[1]], slot,
                 (const void *[]){rows, &step->choice.range, rows}, sizes, selection);
        return slot;
    } else if (instruction->op == HS_OP_LOAD) {
        return hs_load(executor, slot, instruction->entry, selection);
    } else if (instruction->op == HS_OP_POSITION) {
        hs_find_positions(executor, slot, instruction->entry, selection);
    } else if (instruction->op == HS_OP_BIN) {
        hs_bin_scratch scratch = {executor->scratch.flags, executor->scratch.indices,
                                  (double *)executor->scratch.values};
        executor->loops.bins->bin(slot, operand,
                                  executor->scan->instructions[instruction->operands[0]].type,
                                  count, &executor->binnings[instruction->entry], &scratch);
    } else if (instruction->op == HS_OP_GATHER) {
        executor->loops.moves->look_up(slot, executor->scan->tables[instruction->entry], operand,
                                       count);
    } else if (instruction->op == HS_OP_SEARCH) {
        const hs_instruction *sought = &executor->scan->instructions[instruction->operands[0]];
        hs_table table = executor->scan->tables[instruction->entry];
        if (sought->op == HS_OP_POSITION)
            search_positions(executor, slot, table, sought->entry, selection);
        else
            executor->loops.moves->search(slot, table, operand, count, executor->scratch.indices);
    } else if (executor->scan->tables[instruction->entry].is_bitmap) {
        hs_opcode source = executor->scan->instructions[instruction->operands[0]].op;
        executor->loops.moves->look_up_bits(slot, executor->scan->tables[instruction->entry],
                                            operand, source == HS_OP_TO_I64_I32, count);
    } else {
        find_members(slot, executor->scan->tables[instruction->entry], operand, count);
    }
    hs_prefetch_some(executor);
    return slot;
}

void hs_evaluate(hs_executor *executor, int32_t segment, const hs_selection_vector *selection)
{
    const hs_program *program = &executor->program;
    const void **registers = executor->registers;
    for (int32_t index = program->starts[segment]; index < program->starts[segment + 1]; index++) {
        const hs_vector_step *step = &program->steps[index];
        void *slot = executor->slots + (int64_t)step->slot * executor->slot_length;
        if (step->choice.operation) {
            const int32_t *operands = step->choice.operands;
            run_loop(executor, step->choice.operation, slot,
                     (const void *[]){registers[operands[0]], registers[operands[1]],
                                      registers[operands[2]]},
                     step->sizes, selection);
            registers[step->result] = slot;
        } else {
            registers[step->result] = run_special(executor, step, slot, selection);
        }
    }
}
