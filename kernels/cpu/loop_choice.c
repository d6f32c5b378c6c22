/* Chooses loops that take constants as scalars, compare narrow integers in their stored type, or
 * compute a * b + c at once. */
#include "cpu/loop_choice.h"

static bool is_constant(const hs_scan *scan, int32_t value)
{
    return value != HS_NONE && scan->instructions[value].op == HS_OP_CONSTANT;
}

/* The column of integers that a value is loaded from and widened, or HS_NONE. */
static int32_t narrow_column(const hs_scan *scan, int32_t value)
{
    const hs_instruction *load = &scan->instructions[value];
    if (load->op != HS_OP_LOAD)
        return HS_NONE;
    hs_type type = scan->columns[load->entry].type;
    return type == HS_U8 || type == HS_I16 || type == HS_U16 || type == HS_U32 ? load->entry
                                                                               : HS_NONE;
}

/* Returns the float32 or int32 of which a value is the widening, or else the value. */
static int32_t unwidened(const hs_scan *scan, int32_t value)
{
    const hs_instruction *instruction = &scan->instructions[value];
    return instruction->op == HS_OP_TO_F64_F32 || instruction->op == HS_OP_TO_F64_I32
               ? instruction->operands[0]
               : value;
}

/* Says whether a value is a product that is worth taking apart. One that is tested for NaN has to
 * be computed anyway. */
static bool is_product(const hs_scan *scan, const hs_presence_tests *tests, int32_t value)
{
    for (int k = 0; k < tests->count; k++)
        if (tests->values[k] == value)
            return false;
    return scan->instructions[value].op == HS_OP_MULTIPLY_F64;
}

/* Lists the factors of a product or of its error. One of its operands may be a product itself. */
static void list_factors(hs_fold_source *source, const hs_scan *scan,
                         const hs_presence_tests *tests, const int32_t *operands)
{
    bool swap = !is_product(scan, tests, operands[0]);
    if (is_product(scan, tests, operands[swap]))
        for (int k = 0; k < 2; k++)
            source->factors[source->factor_count++] =
                unwidened(scan, scan->instructions[operands[swap]].operands[k]);
    else
        source->factors[source->factor_count++] = unwidened(scan, operands[swap]);
    source->factors[source->factor_count++] = unwidened(scan, operands[!swap]);
}

/* Returns the other operand of an instruction that has this one, or HS_NONE. */
static int32_t other_operand(const hs_instruction *instruction, int32_t operand)
{
    const int32_t *operands = instruction->operands;
    return operands[0] == operand ? operands[1] : operands[1] == operand ? operands[0] : HS_NONE;
}

/* Says whether `rest` is error(a, b) * c, given that `error` is error(a * b, c) and that `product`
 * is its operand a * b. */
static bool is_first_error(const hs_scan *scan, const hs_instruction *rest,
                           const hs_instruction *error, int32_t product)
{
    int32_t first = other_operand(rest, other_operand(error, product));
    const int32_t *factors = scan->instructions[product].operands;
    return rest->op == HS_OP_MULTIPLY_F64 && first != HS_NONE &&
           scan->instructions[first].op == HS_OP_PRODUCT_ERROR_F64 &&
           other_operand(&scan->instructions[first], factors[0]) == factors[1];
}

/* Returns the operands of the last product, if a sum is the two errors of three factors, as
 * weighted moments have it. Otherwise it returns NULL. */
static const int32_t *both_errors_of(const hs_scan *scan, const hs_presence_tests *tests,
                                     const hs_instruction *sum)
{
    for (int k = 0; k < 2 && sum->op == HS_OP_ADD_F64; k++) {
        const hs_instruction *error = &scan->instructions[sum->operands[k]];
        if (error->op != HS_OP_PRODUCT_ERROR_F64)
            continue;
        int32_t product = error->operands[!is_product(scan, tests, error->operands[0])];
        if (is_product(scan, tests, product) &&
            is_first_error(scan, &scan->instructions[sum->operands[!k]], error, product))
            return error->operands;
    }
    return NULL;
}

static void absorb_products(hs_fold_source *source, const hs_scan *scan,
                            const hs_presence_tests *tests, int32_t value)
{
    const hs_instruction *last = &scan->instructions[value];
    const int32_t *operands = both_errors_of(scan, tests, last);
    source->form = operands                              ? HS_SUMMAND_BOTH_ERRORS
                   : last->op == HS_OP_PRODUCT_ERROR_F64 ? HS_SUMMAND_LAST_ERROR
                                                         : HS_SUMMAND_PRODUCT;
    if (source->form != HS_SUMMAND_PRODUCT || is_product(scan, tests, value))
        list_factors(source, scan, tests, operands ? operands : last->operands);
    else
        source->factors[source->factor_count++] = unwidened(scan, value);
}

/* Returns false, with nothing changed, unless the value is an hs_product_limb. */
static bool absorb_limb(hs_fold_source *source, const hs_scan *scan, int32_t value)
{
    const hs_instruction *last = &scan->instructions[value];
    hs_product_limb limb = source->product;
    bool swap = last->op == HS_OP_AND_I64 && is_constant(scan, last->operands[0]);
    if ((last->op == HS_OP_AND_I64 || last->op == HS_OP_SHIFT_RIGHT_I64) &&
        is_constant(scan, last->operands[!swap])) {
        hs_scalar constant = scan->instructions[last->operands[!swap]].constant;
        if (last->op == HS_OP_AND_I64)
            limb.mask = constant.I64;
        else
            limb.shift = constant.U64 < 64 ? (int)constant.U64 : 63;
        last = &scan->instructions[last->operands[swap]];
    }
    if (last->op != HS_OP_MULTIPLY_I64)
        return false;
    for (int f = 0; f < 2; f++) {
        const hs_instruction *factor = &scan->instructions[last->operands[f]];
        if (factor->op != HS_OP_TO_I64_I32)
            return false;
        limb.factors[f] = factor->operands[0];
    }
    source->product = limb;
    source->type = HS_I64;
    return true;
}

static void absorb_position(hs_fold_source *source, const hs_scan *scan, int32_t position)
{
    const hs_instruction *last = &scan->instructions[source->value];
    if (scan->instructions[position].op == HS_OP_POSITION)
        source->positions = scan->instructions[position].entry;
    else
        source->position = position;
    if ((last->op != HS_OP_ADD_F32 && last->op != HS_OP_ADD_F64) ||
        !is_constant(scan, last->operands[1]))
        return;
    hs_scalar added = scan->instructions[last->operands[1]].constant;
    source->ties_zeros = last->type == HS_F32 ? added.I32 == 0 : added.I64 == 0;
    source->value = source->ties_zeros ? last->operands[0] : source->value;
}

hs_fold_source hs_fold_source_of(const hs_scan *scan, const hs_presence_tests *tests,
                                 const hs_fold *fold)
{
    hs_fold_source source = {HS_NONE,
                             HS_NONE,
                             HS_F64,
                             .product = {{HS_NONE, HS_NONE}, 0, -1},
                             .position = HS_NONE,
                             .positions = HS_NONE};
    if (fold->kind == HS_FOLD_SUM_FLOAT || fold->kind == HS_FOLD_SUM_PAIR)
        absorb_products(&source, scan, tests, fold->value);
    if (fold->kind == HS_FOLD_COUNT || source.factor_count ||
        (fold->kind == HS_FOLD_SUM_INT && absorb_limb(&source, scan, fold->value)))
        return source;
    source.value = fold->value;
    if (fold->kind >= HS_FOLD_ARGMAX)
        absorb_position(&source, scan, fold->position);
    const hs_instruction *last = &scan->instructions[source.value];
    source.type = last->type;
    if (last->op != HS_OP_LOAD)
        return source;
    hs_type stored = scan->columns[last->entry].type;
    if (fold->kind >= HS_FOLD_MAX ? !hs_is_float(stored) && stored != last->type
                                  : narrow_column(scan, source.value) != HS_NONE) {
        source.value = HS_NONE;
        source.column = last->entry;
        source.type = stored;
    }
    return source;
}

/* Lists a test, or its parts. `room` is the number of tests that it may become. */
static void list_tests(hs_presence_tests *tests, const hs_scan *scan, int32_t value, int room)
{
    const hs_instruction *test = &scan->instructions[value];
    if (test->op == HS_OP_AND_BOOL && room > 1) {
        int before = tests->count;
        list_tests(tests, scan, test->operands[0], room - 1);
        list_tests(tests, scan, test->operands[1], room - (tests->count - before));
        return;
    }
    if (test->op == HS_OP_NOT_BOOL) {
        const hs_instruction *negated = &scan->instructions[test->operands[0]];
        if (negated->op == HS_OP_ISNAN_F32 || negated->op == HS_OP_ISNAN_F64)
            value = negated->operands[0];
    }
    if (scan->instructions[value].op == HS_OP_TO_F64_F32)
        value = unwidened(scan, value);
    tests->values[tests->count] = value;
    tests->types[tests->count++] = scan->instructions[value].type;
}

hs_presence_tests hs_presence_tests_of(const hs_scan *scan, const hs_reducer *reducer)
{
    hs_presence_tests tests = {0};
    if (reducer->present != HS_NONE)
        list_tests(&tests, scan, reducer->present, HS_MAX_PRESENCE_TESTS);
    return tests;
}

/* The opcode of the same comparison on I32, or HS_OP_CONSTANT if it is none of integers. */
static hs_opcode comparison_of(hs_opcode op)
{
    static const hs_opcode pairs[][2] = {{HS_OP_EQUAL_I32, HS_OP_EQUAL_I64},
                                         {HS_OP_NOT_EQUAL_I32, HS_OP_NOT_EQUAL_I64},
                                         {HS_OP_LESS_I32, HS_OP_LESS_I64},
                                         {HS_OP_LESS_EQUAL_I32, HS_OP_LESS_EQUAL_I64}};
    for (size_t k = 0; k < sizeof pairs / sizeof *pairs; k++)
        if (op == pairs[k][0] || op == pairs[k][1])
            return pairs[k][0];
    return HS_OP_CONSTANT;
}

/* Returns the range of stored values that satisfy a comparison with a constant. `second` says
 * that the constant is the second operand. */
static hs_stored_range range_of(hs_opcode op, int64_t constant, bool second, hs_column column)
{
    int64_t least = column.type == HS_I16 ? INT16_MIN : 0;
    int64_t span = (INT64_C(1) << 8 * column.size) - 1;
    constant = hs_min(hs_max(constant, least - 1), least + span + 1);
    int64_t low = constant;
    int64_t high = constant;
    if (op == HS_OP_LESS_I32 || op == HS_OP_LESS_EQUAL_I32) {
        low = second ? least : constant + (op == HS_OP_LESS_I32);
        high = second ? constant - (op == HS_OP_LESS_I32) : least + span;
    }
    low = hs_max(low, least);
    high = hs_min(high, least + span);
    bool outside = op == HS_OP_NOT_EQUAL_I32;
    if (low > high)
        return (hs_stored_range){0, (uint32_t)span, !outside};
    return (hs_stored_range){(uint32_t)low, (uint32_t)(high - low), outside};
}

/* Turns a comparison of a narrow column with a constant into a range test on the stored values,
 * of which a SIMD register holds two or four times as many. */
static bool compare_stored(hs_loop_choice *choice, const hs_scan *scan, const hs_instruction *test)
{
    hs_opcode op = comparison_of(test->op);
    if (op == HS_OP_CONSTANT)
        return false;
    bool second = is_constant(scan, test->operands[1]);
    int32_t column = narrow_column(scan, test->operands[!second]);
    if (column == HS_NONE || !is_constant(scan, test->operands[second]))
        return false;
    hs_scalar scalar = scan->instructions[test->operands[second]].constant;
    int64_t constant = op == test->op ? scalar.I32 : scalar.I64;
    *choice = (hs_loop_choice){.operands = {HS_NONE, HS_NONE, HS_NONE},
                               .column = column,
                               .range = range_of(op, constant, second, scan->columns[column])};
    return true;
}

/* Fuses a floating-point product into the sum that is its only user. This is not a fused
 * multiply-add: both operations are rounded, so the result does not change. */
static bool absorb_product(hs_loop_choice *choice, const hs_scan *scan, const int32_t *uses,
                           const hs_instruction *sum)
{
    if (sum->op != HS_OP_ADD_F32 && sum->op != HS_OP_ADD_F64)
        return false;
    hs_opcode multiply = sum->type == HS_F32 ? HS_OP_MULTIPLY_F32 : HS_OP_MULTIPLY_F64;
    for (int k = 1; k >= 0; k--) {
        const hs_instruction *product = &scan->instructions[sum->operands[k]];
        if (product->op != multiply || uses[sum->operands[k]] != 1)
            continue;
        bool swap = is_constant(scan, product->operands[0]);
        choice->operands[0] = product->operands[swap];
        choice->operands[1] = product->operands[!swap];
        choice->operands[2] = sum->operands[!k];
        return true;
    }
    return false;
}

hs_loop_choice hs_choose_loop(const hs_scan *scan, const hs_operation_loops *loops,
                              const int32_t *uses, int32_t value)
{
    const hs_instruction *instruction = &scan->instructions[value];
    int size = hs_type_size(instruction->type);
    hs_loop_choice choice = {.column = HS_NONE};
    memcpy(choice.operands, instruction->operands, sizeof choice.operands);
    if (instruction->op == HS_OP_CONSTANT) {
        choice.operation = loops->fill[size];
        return choice;
    }
    if (instruction->op == HS_OP_MEMBER && scan->tables[instruction->entry].is_bitmap &&
        scan->instructions[instruction->operands[0]].op == HS_OP_TO_I64_I32) {
        choice.operands[0] = scan->instructions[instruction->operands[0]].operands[0];
        return choice;
    }
    if (instruction->op == HS_OP_SEARCH &&
        scan->instructions[instruction->operands[0]].op == HS_OP_POSITION) {
        choice.operands[0] = HS_NONE;
        return choice;
    }
    if (compare_stored(&choice, scan, instruction))
        return choice;
    if (instruction->op == HS_OP_NOT_BOOL && uses[instruction->operands[0]] == 1 &&
        compare_stored(&choice, scan, &scan->instructions[instruction->operands[0]])) {
        choice.range.outside ^= 1;
        return choice;
    }
    hs_operation *const *variants = loops->of_opcode[instruction->op];
    if (instruction->op == HS_OP_WHERE)
        variants = loops->where[size];
    else if (absorb_product(&choice, scan, uses, instruction))
        variants = loops->multiply_add[size];
    int first = choice.operands[2] != HS_NONE; /* only the last two operands can be scalars */
    unsigned variant = (is_constant(scan, choice.operands[first]) ? HS_FIRST_SCALAR : 0) |
                       (is_constant(scan, choice.operands[first + 1]) ? HS_SECOND_SCALAR : 0);
    variant = variants[variant] ? variant : 0;
    choice.operation = variants[variant];
    choice.scalars = variant << first;
    return choice;
}
