/* Random programs and sinks. Values are drawn from the sinks down, so that a sink uses every
 * one. */
#include "scans.h"

#include "data.h"

typedef struct {
    hs_opcode op;
    hs_type in, out;
    int operands;
} signature;

#define UNARY(OP, IN, OUT, EXPR) {HS_OP_##OP##_##IN, HS_##IN, HS_##OUT, 1},
#define BINARY(OP, IN, OUT, EXPR) {HS_OP_##OP##_##IN, HS_##IN, HS_##OUT, 2},
static const signature signatures[] = {HS_UNARY_OPS(UNARY) HS_BINARY_OPS(BINARY)};

static bool same(const hs_instruction *a, const hs_instruction *b)
{
    return a->op == b->op && a->type == b->type && a->entry == b->entry &&
           a->constant.U64 == b->constant.U64 &&
           !memcmp(a->operands, b->operands, sizeof a->operands);
}

static int32_t emit(trial *t, hs_instruction instruction)
{
    for (int32_t value = 0; value < t->scan.instruction_count; value++)
        if (same(&t->instructions[value], &instruction))
            return value;
    CHECK(t->scan.instruction_count < MAX_VALUES);
    t->instructions[t->scan.instruction_count] = instruction;
    return t->scan.instruction_count++;
}

static int32_t apply(trial *t, hs_opcode op, hs_type type, int32_t a, int32_t b, int32_t c)
{
    return emit(t, (hs_instruction){op, type, {a, b, c}, HS_NONE, {0}});
}

static int32_t refer(trial *t, hs_opcode op, hs_type type, int32_t entry, int32_t a)
{
    return emit(t, (hs_instruction){op, type, {a, HS_NONE, HS_NONE}, entry, {0}});
}

static int32_t constant(trial *t, hs_type type, hs_scalar scalar)
{
    return emit(
        t, (hs_instruction){HS_OP_CONSTANT, type, {HS_NONE, HS_NONE, HS_NONE}, HS_NONE, scalar});
}

static hs_type type_of(const trial *t, int32_t value)
{
    return t->instructions[value].type;
}

/* The bits of a NaN differ between devices, so nothing may order by them. */
static int32_t without_nan(trial *t, int32_t value)
{
    hs_type type = type_of(t, value);
    if (!hs_is_float(type))
        return value;
    hs_opcode test = type == HS_F32 ? HS_OP_ISNAN_F32 : HS_OP_ISNAN_F64;
    int32_t is_nan = apply(t, test, HS_BOOL, value, HS_NONE, HS_NONE);
    return apply(t, HS_OP_WHERE, type, is_nan, constant(t, type, (hs_scalar){0}), value);
}

static hs_type draw_type(trial *t)
{
    return DRAW_FROM(t, hs_type, HS_I32, HS_I32, HS_I64, HS_U64, HS_F32, HS_F32, HS_F64, HS_F64);
}

static int32_t draw_load(trial *t, hs_type type)
{
    int32_t count = t->scan.column_count;
    int32_t column = count ? (int32_t)draw(t, 0, count - 1) : HS_NONE;
    if (column == HS_NONE || !t->columns[column].size || t->columns[column].type == HS_BYTES ||
        hs_loaded_type(t->columns[column].type) != type) {
        hs_type stored = type;
        do
            stored = (hs_type)draw(t, HS_BOOL, HS_F64);
        while (hs_loaded_type(stored) != type || (stored == HS_F16 && one_in(t, 2)));
        column = draw_column(t, stored);
    }
    return refer(t, HS_OP_LOAD, type, column, HS_NONE);
}

static int32_t draw_leaf(trial *t, hs_type type)
{
    for (int tries = one_in(t, 4) ? 0 : 30; tries > 0 && t->scan.instruction_count; tries--) {
        int32_t value = (int32_t)draw(t, 0, t->scan.instruction_count - 1);
        if (type_of(t, value) == type && (!t->simple || t->instructions[value].op == HS_OP_LOAD))
            return value;
    }
    if (type == HS_I64 && one_in(t, 3))
        return refer(t, HS_OP_POSITION, HS_I64, draw_position(t), HS_NONE);
    return draw_load(t, type);
}

static int32_t draw_value(trial *t, hs_type type, int depth);

static int32_t draw_operand(trial *t, hs_type type, int depth)
{
    return one_in(t, 4) ? constant(t, type, draw_scalar(t, type)) : draw_value(t, type, depth);
}

static int32_t draw_operation(trial *t, hs_type type, int depth)
{
    const signature *row = NULL;
    do
        row = &signatures[draw(t, 0, HS_COUNT_OF(signatures) - 1)];
    while (row->out != type);
    int32_t a = draw_operand(t, row->in, depth);
    int32_t b = row->operands == 2 ? draw_operand(t, row->in, depth) : HS_NONE;
    return apply(t, row->op, type, row->op == HS_OP_KEY_F64 ? without_nan(t, a) : a, b, HS_NONE);
}

static int32_t bin(trial *t, int32_t value, int32_t most)
{
    int32_t entry = draw_bins(t, !hs_is_float(type_of(t, value)), most);
    return refer(t, HS_OP_BIN, HS_I32, entry, value);
}

static int32_t draw_value(trial *t, hs_type type, int depth)
{
    if (depth-- <= 0)
        return draw_leaf(t, type);
    if (one_in(t, 10)) {
        int32_t condition = draw_value(t, HS_BOOL, depth);
        int32_t chosen = draw_operand(t, type, depth);
        return apply(t, HS_OP_WHERE, type, condition, chosen, draw_operand(t, type, depth));
    }
    if (!one_in(t, 12))
        return draw_operation(t, type, depth);
    if (type == HS_I32 && one_in(t, 2))
        return bin(t, draw_value(t, HS_F64, depth), 100);
    int32_t operand = hs_is_float(type) ? HS_NONE : draw_value(t, HS_I64, depth);
    if (operand == HS_NONE)
        return draw_leaf(t, type);
    hs_opcode op = type == HS_BOOL ? HS_OP_MEMBER : HS_OP_SEARCH;
    op = hs_type_size(type) == 8 || one_in(t, 2) ? HS_OP_GATHER : op;
    return refer(t, op, type, draw_table(t, op, type), operand);
}

static int32_t draw_input(trial *t, hs_type type)
{
    return t->simple ? draw_leaf(t, type) : draw_operand(t, type, (int)draw(t, 0, 3));
}

/* A value compared with a constant, either way round. */
static int32_t draw_comparison(trial *t, int32_t value)
{
    hs_type type = type_of(t, value);
    const signature *row = NULL;
    do
        row = &signatures[draw(t, 0, HS_COUNT_OF(signatures) - 1)];
    while (row->out != HS_BOOL || row->in != type || row->operands != 2);
    int32_t limit = constant(t, type, draw_scalar(t, type));
    bool first = one_in(t, 2);
    return apply(t, row->op, HS_BOOL, first ? value : limit, first ? limit : value, HS_NONE);
}

static int32_t draw_condition(trial *t)
{
    return t->simple || one_in(t, 2) ? draw_comparison(t, draw_input(t, draw_type(t)))
                                     : draw_input(t, HS_BOOL);
}

static uint64_t bound_of(const trial *t, int32_t value)
{
    const hs_instruction *instruction = &t->instructions[value];
    if (instruction->type == HS_BOOL)
        return 1;
    hs_type stored =
        instruction->op == HS_OP_LOAD ? t->columns[instruction->entry].type : instruction->type;
    bool is_signed = stored == HS_I8 || stored == HS_I16 || stored == HS_I32 || stored == HS_I64;
    uint64_t greatest = UINT64_MAX >> (64 - 8 * hs_type_size(stored));
    return is_signed ? greatest / 2 + 1 : greatest;
}

/* A value in float64, which may be widened from 32 bits. As a rule it must not be NaN. */
static int32_t draw_factor(trial *t, hs_reducer *reducer)
{
    hs_type type = DRAW_FROM(t, hs_type, HS_F32, HS_F32, HS_F64, HS_I32);
    int32_t value = draw_input(t, type);
    if (type != HS_I32 && !one_in(t, 4) &&
        (reducer->present == HS_NONE || type_of(t, reducer->present) == HS_BOOL)) {
        hs_opcode test = type == HS_F32 ? HS_OP_ISNAN_F32 : HS_OP_ISNAN_F64;
        int32_t is_nan = apply(t, test, HS_BOOL, value, HS_NONE, HS_NONE);
        int32_t present = apply(t, HS_OP_NOT_BOOL, HS_BOOL, is_nan, HS_NONE, HS_NONE);
        reducer->present = reducer->present == HS_NONE ? present
                                                       : apply(t, HS_OP_AND_BOOL, HS_BOOL,
                                                               reducer->present, present, HS_NONE);
    }
    hs_opcode widen = type == HS_F32 ? HS_OP_TO_F64_F32 : HS_OP_TO_F64_I32;
    return type == HS_F64 ? value : apply(t, widen, HS_F64, value, HS_NONE, HS_NONE);
}

static int32_t apply_either_way(trial *t, hs_opcode op, int32_t a, int32_t b)
{
    bool swap = one_in(t, 2);
    return apply(t, op, HS_F64, swap ? b : a, swap ? a : b, HS_NONE);
}

/* What moments sum: a product of up to three factors, or its rounding errors. */
static int32_t draw_summand(trial *t, hs_reducer *reducer)
{
    int32_t a = draw_factor(t, reducer);
    if (one_in(t, 4))
        return a;
    int32_t b = one_in(t, 3) ? a : draw_factor(t, reducer);
    hs_opcode last = one_in(t, 2) ? HS_OP_MULTIPLY_F64 : HS_OP_PRODUCT_ERROR_F64;
    if (one_in(t, 2))
        return apply_either_way(t, last, a, b);
    int32_t c = draw_factor(t, reducer);
    int32_t summand = apply_either_way(t, last, apply_either_way(t, HS_OP_MULTIPLY_F64, a, b), c);
    if (last == HS_OP_MULTIPLY_F64 || one_in(t, 2))
        return summand;
    int32_t first_error = apply_either_way(t, HS_OP_PRODUCT_ERROR_F64, a, one_in(t, 4) ? c : b);
    return apply_either_way(t, HS_OP_ADD_F64, summand,
                            apply_either_way(t, HS_OP_MULTIPLY_F64, first_error, c));
}

static void draw_fold(trial *t, hs_reducer *reducer, hs_fold_kind kind)
{
    hs_fold fold = {kind, HS_NONE, HS_NONE, reducer->words, 0, 0, 0};
    if (kind == HS_FOLD_SUM_INT) {
        fold.value = draw_input(t, DRAW_FROM(t, hs_type, HS_BOOL, HS_I32, HS_I32, HS_I64, HS_U64));
        fold.bound = bound_of(t, fold.value);
    } else if (kind >= HS_FOLD_MAX) {
        fold.value = draw_input(t, draw_type(t));
    } else if (kind != HS_FOLD_COUNT && one_in(t, 3)) {
        fold.value = draw_summand(t, reducer);
    } else if (kind != HS_FOLD_COUNT) {
        fold.value = draw_input(t, kind == HS_FOLD_SUM_FLOAT && !one_in(t, 3) ? HS_F32 : HS_F64);
    }
    if (kind == HS_FOLD_SUM_EXACT) {
        int64_t elements = hs_product(t->scan.shape.extent, t->scan.shape.axes);
        int widest = __builtin_clzll((uint64_t)elements | 1) - 1;
        fold.limb_bits = (int32_t)(one_in(t, 2) ? hs_min(widest, 40) : draw(t, 20, widest));
        fold.limbs = (int32_t)(one_in(t, 4) ? draw(t, 2, HS_MAX_LIMBS) : draw(t, 3, 4));
    }
    if (kind >= HS_FOLD_ARGMAX)
        fold.position = refer(t, HS_OP_POSITION, HS_I64, draw_position(t), HS_NONE);
    if (kind != HS_FOLD_COUNT && hs_is_float(type_of(t, fold.value)) &&
        reducer->present == HS_NONE && !one_in(t, 4))
        reducer->present = fold.value;
    if (kind >= HS_FOLD_MAX && fold.value != reducer->present)
        fold.value = without_nan(t, fold.value);
    hs_type type = kind >= HS_FOLD_ARGMAX ? type_of(t, fold.value) : HS_BOOL;
    if (hs_is_float(type) && one_in(t, 2))
        fold.value = apply(t, type == HS_F32 ? HS_OP_ADD_F32 : HS_OP_ADD_F64, type, fold.value,
                           constant(t, type, (hs_scalar){0}), HS_NONE);
    reducer->folds[reducer->fold_count++] = fold;
    reducer->words += hs_fold_words(&fold);
}

static int64_t cells_of(const trial *t, const hs_reducer *reducer)
{
    return hs_max(1, hs_cell_count(reducer, t->scan.shape.extent, t->scan.shape.axes));
}

/* Adds a bin axis. Sometimes the binned value also decides what is present, as in a histogram of
 * packed data. */
static void draw_bin_axis(trial *t, hs_reducer *reducer, int32_t most_cells)
{
    hs_type type = DRAW_FROM(t, hs_type, HS_I32, HS_I32, HS_I32, HS_I64, HS_F32, HS_F32, HS_F64);
    int32_t value = draw_input(t, type);
    if (reducer->present == HS_NONE && one_in(t, 4))
        reducer->present = hs_is_float(type) ? value : draw_comparison(t, value);
    if (type == HS_I32 && one_in(t, 3))
        value = apply(t, HS_OP_TO_F64_I32, HS_F64, value, HS_NONE, HS_NONE);
    int32_t code = bin(t, value, (int32_t)hs_max(1, most_cells / cells_of(t, reducer)));
    reducer->bin_codes[reducer->bin_axes] = code;
    reducer->bin_counts[reducer->bin_axes++] = t->bins[t->instructions[code].entry].count;
}

static void draw_reducer(trial *t, hs_reducer *reducer)
{
    *reducer =
        (hs_reducer){.where = one_in(t, 4) ? draw_condition(t) : HS_NONE, .present = HS_NONE};
    if (!one_in(t, 3))
        reducer->kept_axes = (hs_axis_set)draw(t, 0, (INT64_C(1) << t->scan.shape.axes) - 1);
    if (one_in(t, 8))
        reducer->present = draw_condition(t);
    int bin_axes = one_in(t, 60) ? HS_MAX_BIN_AXES : DRAW_FROM(t, int, 0, 0, 0, 0, 1, 1, 1, 2);
    int folds = one_in(t, 40) ? HS_MAX_FOLDS : DRAW_FROM(t, int, 1, 1, 1, 2, 2, 3);
    bool moments = one_in(t, 6); /* They have several compensated sums. */
    folds = moments ? (int)draw(t, 2, 7) : folds;
    for (int axis = 0; axis < bin_axes; axis++)
        draw_bin_axis(t, reducer, folds > 2 || !t->simple ? 10000 : 100000);
    for (int k = 0; k < folds; k++) {
        hs_fold_kind kind =
            (hs_fold_kind)draw(t, 0, one_in(t, 2) ? HS_FOLD_SUM_FLOAT : HS_FOLD_ARGMIN);
        kind = moments && !one_in(t, 8) ? HS_FOLD_SUM_PAIR : kind;
        draw_fold(t, reducer,
                  k == 0 && (bin_axes || folds > 1) && one_in(t, 2) ? HS_FOLD_COUNT : kind);
    }
}

static hs_output draw_output(trial *t)
{
    if (one_in(t, 2)) {
        int32_t column = (int32_t)draw(t, 0, t->scan.column_count);
        if (column == t->scan.column_count || !t->columns[column].size)
            column = draw_column(t, (hs_type)draw(t, HS_BOOL, HS_BYTES));
        return (hs_output){HS_NONE, column, t->columns[column].size};
    }
    hs_type type = one_in(t, 8) ? HS_BOOL : draw_type(t);
    int size = type == HS_I32 ? DRAW_FROM(t, int, 1, 2, 4, 4) : hs_type_size(type);
    return (hs_output){draw_input(t, type), HS_NONE, size};
}

static void draw_selector(trial *t, hs_selector *selector)
{
    selector->where = one_in(t, 8) ? HS_NONE : draw_condition(t);
    selector->ordered = !one_in(t, 3);
    selector->output_count = DRAW_FROM(t, int32_t, 1, 1, 2, 2, 3, 6);
    hs_output *outputs = trial_allocate(t, selector->output_count, sizeof *outputs);
    for (int32_t k = 0; k < selector->output_count; k++)
        outputs[k] = draw_output(t);
    selector->outputs = outputs;
}

/* A histogram of packed 16-bit data, large enough that a backend may count the stored values. */
static void draw_packed_histogram(trial *t)
{
    t->scan.shape = (hs_shape){2, {draw(t, 900, 1100), 1025}};
    int32_t stored =
        refer(t, HS_OP_LOAD, HS_I32, draw_column(t, one_in(t, 2) ? HS_I16 : HS_U16), HS_NONE);
    int32_t unpacked = apply(t, HS_OP_TO_F64_I32, HS_F64, stored, HS_NONE, HS_NONE);
    int32_t root = apply(t, HS_OP_SQRT_F64, HS_F64, unpacked, HS_NONE, HS_NONE);
    hs_reducer *reducer = &t->reducers[t->scan.reducer_count++];
    *reducer = (hs_reducer){.where = one_in(t, 4) ? draw_comparison(t, stored) : HS_NONE,
                            .present = one_in(t, 2) ? draw_comparison(t, stored) : root,
                            .bin_axes = 1,
                            .bin_codes = {bin(t, one_in(t, 2) ? unpacked : root, 1000)}};
    reducer->bin_counts[0] = t->bins[0].count;
    draw_fold(t, reducer, HS_FOLD_COUNT);
    if (one_in(t, 2))
        draw_selector(t, &t->selectors[t->scan.selector_count++]);
}

/* Sums of 16-bit values that overflow 32 bits, so that narrow accumulators must be widened in
 * time. */
static void draw_deep_sum(trial *t)
{
    t->scan.shape = (hs_shape){2, {draw(t, 33000, 40000), 32}};
    int32_t column = draw_column(t, HS_U16);
    memset(t->stored[column].bytes, 0xff, t->stored[column].size);
    int32_t value = refer(t, HS_OP_LOAD, HS_I32, column, HS_NONE);
    t->reducers[t->scan.reducer_count++] =
        (hs_reducer){.kept_axes = 2,
                     .where = HS_NONE,
                     .present = HS_NONE,
                     .fold_count = 1,
                     .folds = {{HS_FOLD_SUM_INT, value, HS_NONE, 0, 0, 0, UINT16_MAX}},
                     .words = 1};
}

static void draw_sinks(trial *t)
{
    int64_t sinks = t->simple       ? DRAW_FROM(t, int, 1, 1, 1, 2)
                    : one_in(t, 60) ? MAX_SINKS
                                    : draw(t, 1, 4);
    while (sinks--) {
        if (one_in(t, 4))
            draw_selector(t, &t->selectors[t->scan.selector_count++]);
        else
            draw_reducer(t, &t->reducers[t->scan.reducer_count++]);
    }
}

void draw_scan(trial *t, uint64_t number)
{
    t->seed = random_word(&(uint64_t){number});
    t->scan = (hs_scan){.instructions = t->instructions,
                        .columns = t->columns,
                        .bins = t->bins,
                        .tables = t->tables,
                        .reducers = t->reducers,
                        .selectors = t->selectors};
    t->simple = number % 100 == 0 || one_in(t, 2);
    if (number % 300 == 0) {
        draw_deep_sum(t);
    } else if (number % 100 == 0) {
        draw_packed_histogram(t);
    } else {
        draw_shape(t);
        draw_sinks(t);
    }
}
