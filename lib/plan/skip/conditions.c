/* Operands precede their users, so one sweep over a program, forwards or backwards, finds what
 * depends on what. */
#include "plan/skip/conditions.h"

static hs_axis_set column_axes(const hs_access *access, const hs_shape *shape)
{
    hs_axis_set axes = 0;
    for (int d = 0; d < (access->array ? access->array->shape.axes : shape->axes); d++) {
        int axis = access->array ? access->scan_axis[d] : d;
        if (axis != HS_NONE && access->step[d] != 0 && shape->extent[axis] > 1)
            axes |= 1U << axis;
    }
    return axes;
}

hs_axis_set *hs_value_axes(hs_arena *arena, const hs_task *task)
{
    const hs_scan *scan = &task->scan;
    hs_axis_set *axes = HS_NEW(arena, hs_axis_set, scan->instruction_count);
    for (int32_t value = 0; axes && value < scan->instruction_count; value++) {
        const hs_instruction *instruction = &scan->instructions[value];
        if (hs_names_column(instruction))
            axes[value] = column_axes(&task->accesses[instruction->entry], &scan->shape);
        for (int k = 0; k < 3 && instruction->operands[k] != HS_NONE; k++)
            axes[value] |= axes[instruction->operands[k]];
    }
    return axes;
}

/* Gives each value that the wanted ones need its number in the subtask, and the others HS_NONE.
 * Sets the scan's counts of instructions and columns. */
static int32_t *number_values(hs_arena *arena, const int32_t *wanted, int32_t count, hs_scan *scan)
{
    int32_t total = scan->instruction_count;
    int32_t *numbers = HS_NEW(arena, int32_t, total);
    if (!numbers)
        return NULL;
    for (int32_t k = 0; k < count; k++)
        numbers[wanted[k]] = true;
    for (int32_t value = total - 1; value >= 0; value--) {
        const int32_t *operands = scan->instructions[value].operands;
        for (int k = 0; numbers[value] && k < 3 && operands[k] != HS_NONE; k++)
            numbers[operands[k]] = true;
    }
    scan->instruction_count = scan->column_count = 0;
    for (int32_t value = 0; value < total; value++) {
        scan->column_count += numbers[value] && hs_names_column(&scan->instructions[value]);
        numbers[value] = numbers[value] ? scan->instruction_count++ : HS_NONE;
    }
    return numbers;
}

static bool copy_program(hs_arena *arena, const hs_task *whole, const int32_t *numbers,
                         hs_subtask *part)
{
    hs_scan *scan = &part->task.scan;
    hs_instruction *instructions = HS_NEW(arena, hs_instruction, scan->instruction_count);
    hs_column *columns = HS_NEW(arena, hs_column, scan->column_count);
    hs_access *accesses = HS_NEW(arena, hs_access, scan->column_count);
    int32_t *whole_columns = HS_NEW(arena, int32_t, scan->column_count);
    if (!instructions || !columns || !accesses || !whole_columns)
        return false;
    for (int32_t value = 0, column = 0; value < whole->scan.instruction_count; value++) {
        if (numbers[value] == HS_NONE)
            continue;
        hs_instruction *copy = &instructions[numbers[value]];
        *copy = whole->scan.instructions[value];
        for (int k = 0; k < 3 && copy->operands[k] != HS_NONE; k++)
            copy->operands[k] = numbers[copy->operands[k]];
        if (!hs_names_column(copy))
            continue;
        columns[column] = whole->scan.columns[copy->entry];
        accesses[column] = whole->accesses[copy->entry];
        whole_columns[column] = copy->entry;
        copy->entry = column++;
    }
    scan->instructions = instructions;
    scan->columns = columns;
    part->task.accesses = accesses;
    part->whole_columns = whole_columns;
    return true;
}

bool hs_extract_subtask(hs_arena *arena, const hs_task *whole, const int32_t *values, int32_t count,
                        hs_subtask_kind kind, hs_subtask *part)
{
    *part = (hs_subtask){.task = {.scan = whole->scan, .label = whole->label}};
    hs_scan *scan = &part->task.scan;
    const int32_t *numbers = number_values(arena, values, count, scan);
    hs_selector *selectors = HS_NEW(arena, hs_selector, count);
    hs_output *outputs = HS_NEW(arena, hs_output, count);
    if (!numbers || !selectors || !outputs)
        return false;
    for (int32_t k = 0; k < count; k++) {
        outputs[k] = (hs_output){.value = numbers[values[k]], .column = HS_NONE, .size = 1};
        selectors[k] = (hs_selector){.where = kind == HS_COUNT_TRUE ? outputs[k].value : HS_NONE,
                                     .ordered = true,
                                     .output_count = kind == HS_OUTPUT_ALL,
                                     .outputs = &outputs[k]};
    }
    scan->reducer_count = 0;
    scan->selectors = selectors;
    scan->selector_count = count;
    return copy_program(arena, whole, numbers, part);
}
