/* A condition is taken apart at `and`, `or` and `not`, by De Morgan's laws, until a part is a bound
 * or is small enough for a mask. */
#include "plan/skip/relax.h"

#include "plan/box.h"
#include "plan/skip/conditions.h"

enum {
    MOST_VISITS = 512, /* For one condition, which bounds the recursion and the time for a box. */
    LEAST_REPEATS = 4, /* How often the scan must use each element of a mask. */
    SERIAL_SHARE = 8,  /* A large mask is at most one part in this many of a thread's work. */
    QUICK_ELEMENTS = 1 << 20
};
/* Float64 holds the positions up to this exactly, and their sums cannot overflow. */
#define LARGEST_POSITION 0x1p52

typedef struct {
    hs_arena *arena;
    const hs_task *task;
    const hs_pruning_options *options;
    hs_pruning *pruning;
    const hs_axis_set *axes; /* by value */
    bool *unusable;          /* by value: this rank cannot compute all of it on the host */
    int32_t *masks;          /* by value and negation: the number of its mask, plus 1 */
    int visits;
    bool failed;
} relaxer;

static const hs_box_test *keep(relaxer *r, hs_box_test test)
{
    const hs_box_test *kept = hs_arena_copy(r->arena, &test, sizeof test);
    r->failed |= !kept;
    return kept;
}

static const hs_box_test *combine(relaxer *r, bool both, const hs_box_test *a, const hs_box_test *b)
{
    if (!a || !b)
        return both ? (a ? a : b) : NULL;
    return keep(r, (hs_box_test){.kind = both ? HS_TEST_BOTH : HS_TEST_EITHER,
                                 .axes = a->axes | b->axes,
                                 .first = a,
                                 .second = b});
}

static bool is_number(const relaxer *r, int32_t value, double *number)
{
    const hs_instruction *instruction = &r->task->scan.instructions[value];
    const hs_scalar *constant = &instruction->constant;
    if (instruction->op != HS_OP_CONSTANT || r->unusable[value])
        return false;
    *number = instruction->type == HS_I32   ? constant->I32
              : instruction->type == HS_I64 ? (double)constant->I64
              : instruction->type == HS_F64 ? constant->F64
                                            : NAN;
    return fabs(*number) <= LARGEST_POSITION;
}

/* Returns the column of positions that a value equals, or NULL. */
static const hs_access *position_of(const relaxer *r, int32_t value)
{
    const hs_scan *scan = &r->task->scan;
    const hs_instruction *at = &scan->instructions[value];
    double limit = LARGEST_POSITION;
    while (at->op == HS_OP_TO_I32_I64 || at->op == HS_OP_TO_I64_I32 || at->op == HS_OP_TO_F64_I64 ||
           at->op == HS_OP_TO_F64_I32) {
        limit = at->op == HS_OP_TO_I32_I64 ? INT32_MAX : limit;
        at = &scan->instructions[at->operands[0]];
    }
    if (at->op != HS_OP_POSITION)
        return NULL;
    const hs_access *access = &r->task->accesses[at->entry];
    double largest = fabs((double)access->start[0]);
    for (int axis = 0; axis < scan->shape.axes; axis++)
        largest += fabs((double)access->step[axis]) * (double)(scan->shape.extent[axis] - 1);
    return largest <= limit ? access : NULL;
}

/* The bound for `a < b`, or with `or_equal` for `a <= b`, if one is a position and the other a
 * number. */
static const hs_box_test *relax_order(relaxer *r, int32_t a, int32_t b, bool or_equal)
{
    double number = 0;
    int64_t sign = is_number(r, b, &number) ? 1 : is_number(r, a, &number) ? -1 : 0;
    const hs_access *position = sign ? position_of(r, sign > 0 ? a : b) : NULL;
    if (!position)
        return NULL;
    number *= (double)sign;
    int64_t most = or_equal ? (int64_t)floor(number) : (int64_t)ceil(number) - 1;
    return keep(r, (hs_box_test){.kind = HS_TEST_BOUND,
                                 .axes = r->axes[a] | r->axes[b],
                                 .steps = position->step,
                                 .sign = sign,
                                 .most = most - sign * position->start[0]});
}

static const hs_box_test *relax_comparison(relaxer *r, const hs_instruction *at, bool negated)
{
    int32_t a = at->operands[negated];
    int32_t b = at->operands[!negated];
    switch (at->op) {
    case HS_OP_LESS_I32:
    case HS_OP_LESS_I64:
    case HS_OP_LESS_F64:
        return relax_order(r, a, b, negated);
    case HS_OP_LESS_EQUAL_I32:
    case HS_OP_LESS_EQUAL_I64:
    case HS_OP_LESS_EQUAL_F64:
        return relax_order(r, a, b, !negated);
    case HS_OP_EQUAL_I32:
    case HS_OP_EQUAL_I64:
    case HS_OP_EQUAL_F64:
        return negated ? NULL
                       : combine(r, true, relax_order(r, a, b, true), relax_order(r, b, a, true));
    default:
        return NULL;
    }
}

static bool is_small(const relaxer *r, int32_t value)
{
    const hs_shape *whole = &r->task->scan.shape;
    hs_shape own = hs_kept_shape(whole, r->axes[value]);
    int64_t elements = hs_product(own.extent, own.axes);
    int64_t repeats = hs_product(whole->extent, whole->axes) / elements;
    return !r->unusable[value] && repeats >= LEAST_REPEATS &&
           (elements <= QUICK_ELEMENTS || repeats / SERIAL_SHARE >= r->options->threads) &&
           r->pruning->mask_bytes + elements <= r->options->memory;
}

static const hs_box_test *relax_to_mask(relaxer *r, int32_t value, bool negated)
{
    hs_pruning *pruning = r->pruning;
    int32_t *number = &r->masks[2 * value + negated];
    if (!*number && is_small(r, value)) {
        hs_mask mask = {.value = value,
                        .negated = negated,
                        .axes = r->axes[value],
                        .shape = hs_kept_shape(&r->task->scan.shape, r->axes[value]),
                        .offset = pruning->mask_bytes};
        pruning->mask_bytes += hs_product(mask.shape.extent, mask.shape.axes);
        r->failed |= !HS_APPEND(r->arena, &pruning->masks, mask);
        *number = pruning->masks.count;
    }
    if (!*number)
        return NULL;
    return keep(r,
                (hs_box_test){.kind = HS_TEST_MASK, .axes = r->axes[value], .mask = *number - 1});
}

/* Takes back the masks from this number on, which belong to a test that was dropped. */
static void drop_masks(relaxer *r, int32_t first)
{
    while (r->pruning->masks.count > first) {
        const hs_mask *mask = &r->pruning->masks.items[--r->pruning->masks.count];
        r->masks[2 * mask->value + mask->negated] = 0;
        r->pruning->mask_bytes = mask->offset;
    }
}

static const hs_box_test *relax(relaxer *r, int32_t value, bool negated)
{
    const hs_instruction *at = &r->task->scan.instructions[value];
    if (++r->visits > MOST_VISITS)
        return NULL;
    if (at->op == HS_OP_NOT_BOOL)
        return relax(r, at->operands[0], !negated);
    if (at->op != HS_OP_AND_BOOL && at->op != HS_OP_OR_BOOL) {
        const hs_box_test *bound = relax_comparison(r, at, negated);
        return bound ? bound : relax_to_mask(r, value, negated);
    }
    /* One mask is more exact than two, but two that vary along different axes are smaller. */
    bool both = (at->op == HS_OP_AND_BOOL) != negated;
    hs_axis_set axes = r->axes[value];
    bool divides = both && r->axes[at->operands[0]] != axes && r->axes[at->operands[1]] != axes;
    const hs_box_test *test = divides ? NULL : relax_to_mask(r, value, negated);
    if (test)
        return test;
    int32_t masks = r->pruning->masks.count;
    const hs_box_test *first = relax(r, at->operands[0], negated);
    test = combine(r, both, first, relax(r, at->operands[1], negated));
    if (!test)
        drop_masks(r, masks);
    return test;
}

static void find_unusable(const relaxer *r)
{
    const hs_scan *scan = &r->task->scan;
    for (int32_t value = 0; value < scan->instruction_count; value++) {
        const hs_instruction *at = &scan->instructions[value];
        const hs_array *array = at->op == HS_OP_LOAD ? r->task->accesses[at->entry].array : NULL;
        r->unusable[value] = (array && (array->decomposition || array->on_device)) ||
                             (r->options->unknown && r->options->unknown[value]);
        for (int k = 0; k < 3 && at->operands[k] != HS_NONE; k++)
            r->unusable[value] |= r->unusable[at->operands[k]];
    }
}

bool hs_plan_pruning(hs_arena *arena, const hs_task *task, const hs_pruning_options *options,
                     hs_pruning *pruning)
{
    const hs_scan *scan = &task->scan;
    *pruning = (hs_pruning){0};
    relaxer r = {.arena = arena,
                 .task = task,
                 .options = options,
                 .pruning = pruning,
                 .axes = hs_value_axes(arena, task),
                 .unusable = HS_NEW(arena, bool, scan->instruction_count),
                 .masks = HS_NEW(arena, int32_t, 2 * (int64_t)scan->instruction_count)};
    bool *seen = HS_NEW(arena, bool, scan->instruction_count);
    if (!r.axes || !r.unusable || !r.masks || !seen)
        return false;
    find_unusable(&r);
    for (int32_t sink = 0; sink < hs_sink_count(scan); sink++) {
        int32_t condition = hs_condition_of(task, sink);
        if (seen[condition])
            continue;
        seen[condition] = true;
        r.visits = 0;
        const hs_box_test *test = relax(&r, condition, false);
        if (!test || r.failed) {
            *pruning = (hs_pruning){0};
            return !r.failed;
        }
        pruning->axes |= test->axes;
        if (!HS_APPEND(arena, &pruning->tests, test))
            return false;
    }
    return true;
}
