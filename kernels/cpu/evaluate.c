/* Runs steps over a vector, or over the rows that a selector keeps of it. */
#include "cpu/evaluate.h"

#include <stdlib.h>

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

const void *hs_stored(hs_executor *executor, void *buffer, int32_t column)
{
    const hs_walk *walk = &executor->walks[column];
    const char *data = executor->views[column].data;
    int size = executor->scan->columns[column].size;
    int block_count = find_blocks(executor, column);
    const char *start = data + executor->scratch.blocks[0].offset;
    if (is_one_run(executor) && walk->stride[0] == size && ((uintptr_t)start & (size - 1)) == 0)
        return start;
    executor->loops.moves->gather(buffer, data, walk->stride, executor->scratch.blocks, block_count,
                                  size);
    return buffer;
}

const void *hs_upcoming_stored(const hs_executor *executor, int32_t column, const void *otherwise)
{
    const hs_walk *walk = &executor->walks[column];
    int64_t stride = walk->stride[0];
    if (llabs(stride) != executor->scan->columns[column].size)
        return otherwise;
    hs_row_block block;
    hs_walk_blocks(walk, executor->upcoming, 1, &block);
    return (const char *)executor->views[column].data + block.offset +
           hs_min(stride, 0) * (executor->count - 1);
}

const void *hs_upcoming(const hs_executor *executor, int32_t value)
{
    const hs_instruction *instruction = &executor->scan->instructions[value];
    if (instruction->op != HS_OP_LOAD ||
        executor->scan->columns[instruction->entry].size != hs_type_size(instruction->type))
        return executor->registers[value];
    return hs_upcoming_stored(executor, instruction->entry, executor->registers[value]);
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
    hs_operation *widen = executor->loops.operations->widen[executor->scan->columns[column].type];
    if (!widen)
        return stored_rows(executor, buffer, column, selection);
    widen(buffer, stored_rows(executor, executor->scratch.values, column, selection), NULL, NULL,
          selection ? selection->count : executor->count);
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
        executor->loops.operations->in_range[executor->scan->columns[column].size](
            slot, stored_rows(executor, executor->scratch.values, column, selection),
            &step->choice.range, NULL, count);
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
        executor->loops.moves->search(slot, executor->scan->tables[instruction->entry], operand,
                                      count, executor->scratch.indices);
    } else if (executor->scan->tables[instruction->entry].is_bitmap) {
        hs_opcode source = executor->scan->instructions[instruction->operands[0]].op;
        executor->loops.moves->look_up_bits(slot, executor->scan->tables[instruction->entry],
                                            operand, source == HS_OP_TO_I64_I32, count);
    } else {
        find_members(slot, executor->scan->tables[instruction->entry], operand, count);
    }
    return slot;
}

void hs_evaluate(hs_executor *executor, int32_t segment, const hs_selection_vector *selection)
{
    const hs_program *program = &executor->program;
    const void **registers = executor->registers;
    int count = selection ? selection->count : executor->count;
    for (int32_t index = program->starts[segment]; index < program->starts[segment + 1]; index++) {
        const hs_vector_step *step = &program->steps[index];
        void *slot = executor->slots + (int64_t)step->slot * executor->slot_length;
        if (step->choice.operation) {
            step->choice.operation(slot, registers[step->choice.operands[0]],
                                   registers[step->choice.operands[1]],
                                   registers[step->choice.operands[2]], count);
            registers[step->result] = slot;
        } else {
            registers[step->result] = run_special(executor, step, slot, selection);
        }
        hs_prefetch_some(executor);
    }
}
