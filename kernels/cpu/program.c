/* Sorts a scan's instructions into segments, and assigns slots by linear-scan register
 * allocation: a slot is reused once the last reader of its value has run. */
#include "cpu/program.h"

enum { LIVE_OUT = INT32_MAX, SIZES = 9 };

typedef struct {
    hs_program *program;
    const hs_scan *scan;
    const hs_operation_loops *loops;
    int32_t segment_count, step_count;
    int32_t *uses;     /* by value */
    bool *pinned;      /* by value: a sink or another segment reads it */
    int32_t *taken_in; /* by value: the last segment that compacted it to its selected rows */
    /* Links for two lists: first of the values in each segment, and later of the steps whose
     * slots are free. */
    int32_t *next;
} builder;

static bool is_constant(const hs_scan *scan, int32_t value)
{
    return scan->instructions[value].op == HS_OP_CONSTANT;
}

static bool is_for_outputs(const builder *b, int32_t segment)
{
    int32_t past_first = segment - hs_selector_segment(b->scan, 0);
    return past_first > 0 && past_first % 2;
}

/* Records that a segment needs a value. A value that two sinks need moves to the shared segment,
 * and one that a selector needs for both its condition and its outputs stays with the condition. */
static void require(const builder *b, int32_t value, int32_t segment)
{
    int32_t *owner = &b->program->segment_of[value];
    if (*owner == HS_NONE || *owner == segment) {
        *owner = segment;
        return;
    }
    int32_t earlier = (int32_t)hs_min(*owner, segment);
    int32_t later = (int32_t)hs_max(*owner, segment);
    *owner = later == earlier + 1 && is_for_outputs(b, later) ? earlier : HS_SHARED_SEGMENT;
    b->pinned[value] = true;
}

static void require_for_sink(const builder *b, int32_t value, int32_t segment)
{
    if (value == HS_NONE)
        return;
    require(b, value, segment);
    b->pinned[value] = true;
    b->uses[value]++;
}

static void require_for_reducer(const builder *b, const hs_reducer *reducer, int32_t segment)
{
    require_for_sink(b, reducer->where, segment);
    hs_presence_tests tests = hs_presence_tests_of(b->scan, reducer);
    for (int k = 0; k < tests.count; k++)
        require_for_sink(b, tests.values[k], segment);
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        require_for_sink(b, reducer->bin_codes[axis], segment);
    for (int k = 0; k < reducer->fold_count; k++) {
        hs_fold_source source = hs_fold_source_of(b->scan, &tests, &reducer->folds[k]);
        require_for_sink(b, source.value, segment);
        require_for_sink(b, source.position, segment);
        for (int f = 0; f < source.factor_count; f++)
            require_for_sink(b, source.factors[f], segment);
        for (int f = 0; f < 2; f++)
            require_for_sink(b, source.product.factors[f], segment);
    }
}

/* Assigns each value to a segment, from the sinks backwards. A value that was fused into its
 * users' loops gets none, and is never computed. */
static void assign_segments(const builder *b)
{
    const hs_scan *scan = b->scan;
    int32_t *segment_of = b->program->segment_of;
    for (int32_t value = 0; value < scan->instruction_count; value++) {
        segment_of[value] = HS_NONE;
        for (int k = 0; k < 3 && scan->instructions[value].operands[k] != HS_NONE; k++)
            b->uses[scan->instructions[value].operands[k]]++;
    }
    for (int32_t r = 0; r < scan->reducer_count; r++)
        require_for_reducer(b, &scan->reducers[r], hs_reducer_segment(r));
    for (int32_t s = 0; s < scan->selector_count; s++) {
        const hs_selector *selector = &scan->selectors[s];
        require_for_sink(b, selector->where, hs_selector_segment(scan, s));
        for (int32_t k = 0; k < selector->output_count; k++)
            require_for_sink(b, selector->outputs[k].value, hs_selector_segment(scan, s) + 1);
    }
    for (int32_t value = scan->instruction_count - 1; value >= 0; value--) {
        hs_loop_choice choice = hs_choose_loop(scan, b->loops, b->uses, value);
        for (int k = 0; k < 3 && segment_of[value] != HS_NONE; k++)
            if (choice.operands[k] != HS_NONE && !(choice.scalars >> k & 1))
                require(b, choice.operands[k], segment_of[value]);
    }
}

/* Returns the register in which a segment finds a value. A segment of outputs works on selected
 * rows, so a value from an earlier segment is first compacted by an extra step. */
static int32_t vector_register(builder *b, int32_t value, int32_t segment)
{
    if (!is_for_outputs(b, segment) || b->program->segment_of[value] == segment ||
        is_constant(b->scan, value))
        return value;
    int32_t auxiliary = hs_auxiliary_register(b->scan, value);
    if (b->taken_in[value] != segment)
        b->program->steps[b->step_count++] =
            (hs_vector_step){.result = auxiliary,
                             .choice = {.operands = {value, value, value}, .column = HS_NONE},
                             .size = hs_type_size(b->scan->instructions[value].type)};
    b->taken_in[value] = segment;
    return auxiliary;
}

static void add_step(builder *b, int32_t value, int32_t segment)
{
    const hs_instruction *instruction = &b->scan->instructions[value];
    hs_vector_step step = {.instruction = instruction,
                           .choice = hs_choose_loop(b->scan, b->loops, b->uses, value),
                           .sizes = {(uint8_t)hs_type_size(instruction->type)},
                           .result = value,
                           .size = hs_type_size(instruction->type)};
    for (int k = 0; k < 3; k++) {
        int32_t *operand = &step.choice.operands[k];
        if (*operand != HS_NONE && !(step.choice.scalars >> k & 1))
            step.sizes[1 + k] = (uint8_t)hs_type_size(b->scan->instructions[*operand].type);
        if (*operand == HS_NONE)
            *operand = hs_auxiliary_register(b->scan, value);
        else if (step.choice.scalars >> k & 1)
            *operand = hs_auxiliary_register(b->scan, *operand);
        else
            *operand = vector_register(b, *operand, segment);
    }
    b->program->steps[b->step_count++] = step;
}

static void add_steps(builder *b)
{
    hs_program *program = b->program;
    /* `starts` first holds the head of each segment's list of values, and then its first step. */
    for (int32_t segment = 0; segment <= b->segment_count; segment++)
        program->starts[segment] = HS_NONE;
    for (int32_t value = b->scan->instruction_count - 1; value >= 0; value--) {
        if (program->segment_of[value] == HS_NONE)
            continue;
        b->next[value] = program->starts[program->segment_of[value]];
        program->starts[program->segment_of[value]] = value;
    }
    for (int32_t segment = 0; segment <= b->segment_count; segment++) {
        int32_t value = program->starts[segment];
        program->starts[segment] = b->step_count;
        for (; value != HS_NONE; value = b->next[value])
            add_step(b, value, segment);
    }
}

typedef struct {
    hs_program *program;
    int32_t free[SIZES]; /* by size: a step whose slot is free, or HS_NONE */
    int32_t *next;
    int32_t *holder;    /* by register: the step that holds a slot for it, or HS_NONE */
    int32_t *last_read; /* by register: the last step that reads it, or LIVE_OUT */
} slots;

static void hold(slots *pool, int32_t index)
{
    hs_vector_step *step = &pool->program->steps[index];
    int32_t donor = pool->free[step->size];
    if (donor == HS_NONE) {
        step->slot = pool->program->slot_bytes;
        pool->program->slot_bytes += step->size;
    } else {
        step->slot = pool->program->steps[donor].slot;
        pool->free[step->size] = pool->next[donor];
    }
    pool->holder[step->result] = index;
}

static void release(slots *pool, int32_t reg)
{
    int32_t index = pool->holder[reg];
    if (index == HS_NONE)
        return;
    int32_t size = pool->program->steps[index].size;
    pool->next[index] = pool->free[size];
    pool->free[size] = index;
    pool->holder[reg] = HS_NONE;
}

/* Assigns slots to the steps of one sink, or to the shared steps. A sink's slots are all free
 * afterwards, whereas shared results stay live for every sink. */
static void assign_slots(const builder *b, slots *pool, int32_t first, int32_t end, bool shared)
{
    const hs_vector_step *steps = b->program->steps;
    for (int32_t index = first; index < end; index++) {
        for (int k = 0; k < 3; k++) {
            int32_t reg = steps[index].choice.operands[k];
            bool pinned = reg < b->scan->instruction_count && b->pinned[reg];
            pool->last_read[reg] = pinned ? LIVE_OUT : index;
        }
    }
    for (int32_t index = first; index < end; index++) {
        /* Only an elementwise loop may write over its operands, so any other step takes its slot
         * before theirs are released. */
        if (!steps[index].choice.operation)
            hold(pool, index);
        for (int k = 0; k < 3; k++)
            if (pool->last_read[steps[index].choice.operands[k]] == index)
                release(pool, steps[index].choice.operands[k]);
        if (steps[index].choice.operation)
            hold(pool, index);
    }
    for (int32_t index = first; index < end && !shared; index++)
        release(pool, steps[index].result);
}

bool hs_program_build(hs_program *program, const hs_scan *scan, const hs_operation_loops *loops,
                      hs_arena *arena)
{
    int64_t values = scan->instruction_count;
    int64_t most_steps = 4 * values; /* each value may need three steps that compact its operands */
    builder b = {.program = program,
                 .scan = scan,
                 .loops = loops,
                 .segment_count = hs_selector_segment(scan, scan->selector_count),
                 .uses = HS_NEW(arena, int32_t, values),
                 .pinned = HS_NEW(arena, bool, values),
                 .taken_in = HS_NEW(arena, int32_t, values),
                 .next = HS_NEW(arena, int32_t, most_steps)};
    slots pool = {.program = program,
                  .next = b.next,
                  .holder = HS_NEW(arena, int32_t, 2 * values),
                  .last_read = HS_NEW(arena, int32_t, 2 * values)};
    *program = (hs_program){.steps = HS_NEW(arena, hs_vector_step, most_steps),
                            .starts = HS_NEW(arena, int32_t, b.segment_count + 1),
                            .segment_of = HS_NEW(arena, int32_t, values)};
    if (!b.uses || !b.pinned || !b.taken_in || !b.next || !pool.holder || !pool.last_read ||
        !program->steps || !program->starts || !program->segment_of)
        return false;
    assign_segments(&b);
    add_steps(&b);
    for (int size = 0; size < SIZES; size++)
        pool.free[size] = HS_NONE;
    for (int64_t reg = 0; reg < 2 * values; reg++)
        pool.holder[reg] = HS_NONE;
    for (int32_t segment = 0, next = 0; segment < b.segment_count; segment = next) {
        next = segment + (is_for_outputs(&b, segment + 1) ? 2 : 1);
        assign_slots(&b, &pool, program->starts[segment], program->starts[next],
                     segment == HS_SHARED_SEGMENT);
        for (int32_t index = program->starts[segment]; index < program->starts[segment + 1];
             index++)
            program->busy_bytes = (int32_t)hs_max(
                program->busy_bytes, program->steps[index].slot + program->steps[index].size);
    }
    return true;
}
