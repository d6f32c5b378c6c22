/* What a scan means, an element at a time, with no thought of speed. */
#include "reference.h"

static int64_t offset_of(const trial *t, int32_t column, const int64_t *index)
{
    int64_t offset = 0;
    for (int axis = 0; axis < t->scan.shape.axes; axis++)
        offset += index[axis] * t->stored[column].view.strides[axis];
    return offset;
}

const char *stored_at(const trial *t, int32_t column, const int64_t *index)
{
    return (const char *)t->stored[column].view.data + offset_of(t, column, index);
}

static hs_scalar load(hs_column column, const char *element)
{
    union {
        hs_scalar scalar;
        int8_t i8;
        int16_t i16;
        uint16_t u16;
        uint32_t u32;
    } stored = {{0}};
    memcpy(&stored, element, column.size);
    switch (column.type) {
    case HS_BOOL:
        return (hs_scalar){.BOOL = stored.i8 != 0};
    case HS_I8:
        return (hs_scalar){.I32 = stored.i8};
    case HS_U8:
        return (hs_scalar){.I32 = (uint8_t)stored.i8};
    case HS_I16:
        return (hs_scalar){.I32 = stored.i16};
    case HS_U16:
        return (hs_scalar){.I32 = stored.u16};
    case HS_U32:
        return (hs_scalar){.I64 = stored.u32};
    case HS_F16:
        return (hs_scalar){.F32 = hs_f16_to_f32(stored.u16)};
    default:
        return stored.scalar;
    }
}

static double real_of(hs_type type, hs_scalar x)
{
    return type == HS_F32 ? x.F32 : x.F64;
}

static int64_t integer_of(hs_type type, hs_scalar x)
{
    return type == HS_BOOL ? x.BOOL : type == HS_I32 ? x.I32 : x.I64;
}

/* Finds the bin from the edges alone. Any integer that is near an edge is exact as a double. */
static int32_t bin(const hs_bins *bins, hs_type type, hs_scalar value)
{
    double x = hs_is_float(type) ? real_of(type, value) : (double)integer_of(type, value);
    if (isnan(x))
        return HS_BIN_MISSING;
    if (x < bins->edges[0] || x > bins->edges[bins->count])
        return x < bins->edges[0] ? HS_BIN_UNDERFLOW : HS_BIN_OVERFLOW;
    int32_t low = 0;
    for (int32_t high = bins->count; high - low > 1;) {
        int32_t middle = (low + high) / 2;
        *(x >= bins->edges[middle] ? &low : &high) = middle;
    }
    return low;
}

static int32_t count_up_to(const hs_table *sorted, int64_t most)
{
    int32_t count = 0;
    for (int64_t k = 0; k < sorted->count; k++)
        count += (int64_t)sorted->words[k] <= most;
    return count;
}

static bool is_member(const hs_table *set, uint64_t word)
{
    uint64_t bit = word - set->vacant;
    if (set->is_bitmap)
        return bit / 64 < (uint64_t)set->count && set->words[bit / 64] & UINT64_C(1) << bit % 64;
    for (int64_t k = 0; k < set->count; k++)
        if (set->words[k] == word)
            return word != set->vacant;
    return false;
}

#define OPERATE(OP, IN, OUT, EXPR)                   \
    case HS_OP_##OP##_##IN: {                        \
        hs_##IN a = first.IN;                        \
        hs_##IN b = second.IN;                       \
        (void)b;                                     \
        return (hs_scalar){.OUT = (hs_##OUT)(EXPR)}; \
    }

static hs_scalar operate(hs_opcode op, hs_scalar first, hs_scalar second)
{
    switch (op) {
        HS_UNARY_OPS(OPERATE)
        HS_BINARY_OPS(OPERATE)
    default:
        abort();
    }
}

static hs_scalar evaluate(const trial *t, const hs_instruction *instruction, const int64_t *index,
                          const hs_scalar *values)
{
    hs_scalar in[3] = {{0}};
    for (int k = 0; k < 3 && instruction->operands[k] != HS_NONE; k++)
        in[k] = values[instruction->operands[k]];
    int32_t entry = instruction->entry;
    switch (instruction->op) {
    case HS_OP_CONSTANT:
        return instruction->constant;
    case HS_OP_LOAD:
        return load(t->columns[entry], stored_at(t, entry, index));
    case HS_OP_POSITION:
        return (hs_scalar){.I64 = t->stored[entry].view.origin + offset_of(t, entry, index)};
    case HS_OP_WHERE:
        return in[0].BOOL ? in[1] : in[2];
    case HS_OP_BIN:
        return (hs_scalar){
            .I32 = bin(&t->bins[entry], t->instructions[instruction->operands[0]].type, in[0])};
    case HS_OP_MEMBER:
        return (hs_scalar){.BOOL = is_member(&t->tables[entry], in[0].U64)};
    case HS_OP_GATHER:
        return (hs_scalar){.U64 = hs_table_at(&t->tables[entry], in[0].I64)};
    case HS_OP_SEARCH:
        return (hs_scalar){.I32 = count_up_to(&t->tables[entry], in[0].I64) - 1};
    default:
        return operate(instruction->op, in[0], in[1]);
    }
}

void evaluate_element(const trial *t, const int64_t *index, hs_scalar *values)
{
    for (int32_t value = 0; value < t->scan.instruction_count; value++)
        values[value] = evaluate(t, &t->instructions[value], index, values);
}

void expect_nothing(trial *t, const hs_reducer *reducer, expected_state *expected)
{
    int64_t cells = hs_cell_count(reducer, t->scan.shape.extent, t->scan.shape.axes);
    *expected = (expected_state){.cells = cells,
                                 .words = trial_allocate(t, cells * reducer->words, 8),
                                 .sums = trial_allocate(t, 3 * cells * reducer->words, 8)};
}

static uint64_t key_of(hs_type type, hs_scalar x)
{
    if (hs_is_float(type))
        return hs_key_F64(real_of(type, x));
    return type == HS_U64 ? x.U64 : hs_key_I64(integer_of(type, x));
}

static void add_to_fold(const trial *t, const hs_fold *fold, const hs_scalar *values, int64_t cell,
                        expected_state *expected)
{
    int64_t plane = expected->cells;
    uint64_t *words = expected->words + fold->word * plane + cell;
    double *sums = expected->sums + 3 * (fold->word * plane + cell);
    if (fold->kind == HS_FOLD_COUNT) {
        ++*words;
        return;
    }
    hs_type type = t->instructions[fold->value].type;
    hs_scalar x = values[fold->value];
    if (fold->kind == HS_FOLD_SUM_INT) {
        *words += (uint64_t)integer_of(type, x);
    } else if (fold->kind == HS_FOLD_SUM_EXACT) {
        hs_exact_add(fold, words, plane, x.F64);
    } else if (fold->kind < HS_FOLD_MAX) {
        double sum = sums[0] + real_of(type, x);
        sums[1] += hs_sum_error(sums[0], real_of(type, x), sum);
        sums[0] = sum;
        sums[2] += fabs(real_of(type, x));
        *words |= !isfinite(real_of(type, x));
    } else {
        bool least = fold->kind == HS_FOLD_MIN || fold->kind == HS_FOLD_ARGMIN;
        uint64_t key = least ? ~key_of(type, x) : key_of(type, x);
        if (fold->kind >= HS_FOLD_ARGMAX)
            hs_arg_add(words, plane, key, ~values[fold->position].U64);
        else
            hs_max_add(words, key);
    }
}

static bool is_missing(const trial *t, const hs_reducer *reducer, const hs_scalar *values)
{
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        if (values[reducer->bin_codes[axis]].I32 == HS_BIN_MISSING)
            return true;
    if (reducer->present == HS_NONE)
        return false;
    hs_type type = t->instructions[reducer->present].type;
    hs_scalar present = values[reducer->present];
    return type == HS_BOOL ? !present.BOOL : isnan(real_of(type, present));
}

void expect_element(const trial *t, const hs_reducer *reducer, const int64_t *index,
                    const hs_scalar *values, expected_state *expected)
{
    if (reducer->where != HS_NONE && !values[reducer->where].BOOL)
        return;
    if (is_missing(t, reducer, values)) {
        expected->tallies.missing++;
        return;
    }
    int64_t cell = 0;
    for (int axis = 0; axis < t->scan.shape.axes; axis++)
        if (hs_has_axis(reducer->kept_axes, axis))
            cell = cell * t->scan.shape.extent[axis] + index[axis];
    bool within = true;
    for (int axis = 0; axis < reducer->bin_axes; axis++) {
        int32_t code = values[reducer->bin_codes[axis]].I32;
        expected->tallies.underflow[axis] += code == HS_BIN_UNDERFLOW;
        expected->tallies.overflow[axis] += code == HS_BIN_OVERFLOW;
        within &= code >= 0;
        cell = cell * reducer->bin_counts[axis] + code;
    }
    for (int k = 0; k < reducer->fold_count && within; k++)
        add_to_fold(t, &reducer->folds[k], values, cell, expected);
}

/* A sum whose magnitudes overflow may or may not overflow itself, by the order of adding. */
static void check_float_sum(const hs_fold *fold, const expected_state *expected,
                            const uint64_t *words, int64_t at)
{
    const double *sums = expected->sums + 3 * at;
    bool pair = fold->kind == HS_FOLD_SUM_PAIR;
    double high = hs_f64_from_bits(words[at]);
    double low = pair ? hs_f64_from_bits(words[at + expected->cells]) : 0;
    if (expected->words[at])
        CHECK(!isfinite(high));
    else if (sums[2] < 1e307)
        CHECK(fabs((high - sums[0]) + (low - sums[1])) <= sums[2] * (pair ? 0x1p-68 : 0x1p-33));
}

void check_state(const hs_reducer *reducer, const expected_state *expected, const uint64_t *words)
{
    for (int k = 0; k < reducer->fold_count; k++) {
        const hs_fold *fold = &reducer->folds[k];
        int64_t first = fold->word * expected->cells;
        if (fold->kind == HS_FOLD_SUM_FLOAT || fold->kind == HS_FOLD_SUM_PAIR)
            for (int64_t cell = 0; cell < expected->cells; cell++)
                check_float_sum(fold, expected, words, first + cell);
        else
            CHECK(!memcmp(words + first, expected->words + first,
                          expected->cells * hs_fold_words(fold) * sizeof *words));
    }
}
