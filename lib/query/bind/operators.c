/* The language's rules for operators: literals, missing integers and units. The graph has the rules
 * for types. */
#include "query/bind/operators.h"

#include "data/time_units.h"
#include "query/bind/align/broadcast.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/literals.h"
#include "query/bind/time/time_sums.h"
#include "query/ir/graph.h"
#include "query/ir/range.h"
#include "query/parse/number.h"
#include "query/parse/source.h"

static const struct {
    hs_opcode op;
    bool swapped;
    const char *for_integers; /* its symbol, if it takes nothing else */
} binary_operators[HS_TOKEN_KINDS] = {
    [HS_TOKEN_OR] = {HS_OP_OR_BOOL, false, NULL},
    [HS_TOKEN_AND] = {HS_OP_AND_BOOL, false, NULL},
    [HS_TOKEN_EQUAL] = {HS_OP_EQUAL_I64, false, NULL},
    [HS_TOKEN_NOT_EQUAL] = {HS_OP_NOT_EQUAL_I64, false, NULL},
    [HS_TOKEN_LESS] = {HS_OP_LESS_I64, false, NULL},
    [HS_TOKEN_LESS_EQUAL] = {HS_OP_LESS_EQUAL_I64, false, NULL},
    [HS_TOKEN_GREATER] = {HS_OP_LESS_I64, true, NULL},
    [HS_TOKEN_GREATER_EQUAL] = {HS_OP_LESS_EQUAL_I64, true, NULL},
    [HS_TOKEN_BAR] = {HS_OP_OR_I64, false, "|"},
    [HS_TOKEN_AMPERSAND] = {HS_OP_AND_I64, false, "&"},
    [HS_TOKEN_SHIFT_LEFT] = {HS_OP_SHIFT_LEFT_I64, false, "<<"},
    [HS_TOKEN_SHIFT_RIGHT] = {HS_OP_SHIFT_RIGHT_I64, false, ">>"},
    [HS_TOKEN_PLUS] = {HS_OP_ADD_I64, false, NULL},
    [HS_TOKEN_MINUS] = {HS_OP_SUBTRACT_I64, false, NULL},
    [HS_TOKEN_STAR] = {HS_OP_MULTIPLY_I64, false, NULL},
    [HS_TOKEN_SLASH] = {HS_OP_DIVIDE_F64, false, NULL},
    [HS_TOKEN_FLOOR_SLASH] = {HS_OP_FLOOR_DIVIDE_I64, false, NULL},
    [HS_TOKEN_PERCENT] = {HS_OP_MODULO_I64, false, NULL},
};

/* Returns the node of an operand. A literal becomes float32 if the other operand is one. */
static int32_t adapt(hs_job *job, const hs_term *term, const hs_term *other)
{
    bool narrows = term->weak && hs_type_of(&job->graph, other->node) == HS_F32;
    return narrows ? hs_narrow_literal(job, term) : term->node;
}

/* Values that were unpacked in float32 meet a literal as they would before widening, wherever the
 * two are compared or one of them is chosen. */
static int32_t adapt_to_compare(hs_job *job, const hs_term *term, const hs_term *other)
{
    if (term->weak && other->widened)
        return hs_narrow_literal(job, term);
    return adapt(job, term, other);
}

/* Says whether every value of the term is also a float32, once adapt_to_compare has seen it. */
static bool fits_float32(const hs_job *job, const hs_term *term)
{
    return term->weak || term->widened || hs_type_of(&job->graph, term->node) == HS_F32;
}

/* Says whether a result that equals one of two terms, but for its sign, still holds only float32
 * values. */
static bool stays_widened(const hs_job *job, const hs_term *a, const hs_term *b)
{
    return (a->widened || b->widened) && fits_float32(job, a) && fits_float32(job, b);
}

/* What is computed from integers with a fill keeps one, so that a cast can mark what is missing. */
static int64_t computed_fill(const hs_term *a, const hs_term *b)
{
    return a->fill || b->fill ? INT64_MIN : 0;
}

static bool is_one_of(hs_opcode op, const hs_opcode *ops, int count)
{
    for (int k = 0; k < count; k++)
        if (hs_same_operation(op, ops[k]))
            return true;
    return false;
}

#define IS_ONE_OF(op, ...) \
    is_one_of(op, (const hs_opcode[]){__VA_ARGS__}, HS_COUNT_OF(((const hs_opcode[]){__VA_ARGS__})))

static hs_wide floor_quotient(hs_wide a, hs_wide b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Computes with integer literals without wrapping, as Python does, so that 2**64 - 1 is right.
 * Returns false for other operations, and for results that are too large. */
static bool operate_exactly(hs_opcode op, hs_wide a, hs_wide b, hs_wide *result)
{
    bool shifts = b >= 0 && b < 120;
    if (op == HS_OP_SHIFT_LEFT_I64 && shifts)
        return operate_exactly(HS_OP_MULTIPLY_I64, a, (hs_wide)1 << b, result);
    if (op == HS_OP_SHIFT_RIGHT_I64 && shifts)
        *result = a >> b;
    else if (op == HS_OP_MULTIPLY_I64 && fabs((double)a * (double)b) < HS_WIDE_LIMIT)
        *result = a * b;
    else if (op == HS_OP_ADD_I64 || op == HS_OP_SUBTRACT_I64)
        *result = op == HS_OP_ADD_I64 ? a + b : a - b;
    else if (op == HS_OP_NEGATE_I64 || op == HS_OP_INVERT_I64)
        *result = op == HS_OP_NEGATE_I64 ? -a : -a - 1;
    else if (op == HS_OP_ABS_I64)
        *result = a < 0 ? -a : a;
    else if (op == HS_OP_MINIMUM_I64 || op == HS_OP_MAXIMUM_I64)
        *result = (a < b) == (op == HS_OP_MINIMUM_I64) ? a : b;
    else if (op == HS_OP_FLOOR_DIVIDE_I64 || op == HS_OP_MODULO_I64)
        *result = !b                       ? 0
                  : op == HS_OP_MODULO_I64 ? a - b * floor_quotient(a, b)
                                           : floor_quotient(a, b);
    else if (op == HS_OP_AND_I64 || op == HS_OP_OR_I64 || op == HS_OP_XOR_I64)
        *result = op == HS_OP_AND_I64 ? a & b : op == HS_OP_OR_I64 ? a | b : a ^ b;
    else
        return false;
    return fabs((double)*result) < HS_WIDE_LIMIT;
}

static bool same_units(const hs_term *a, const hs_term *b)
{
    return a->units && b->units && strcmp(a->units, b->units) == 0;
}

static void copy_units(hs_term *to, const hs_term *from)
{
    to->units = from->units;
    to->calendar = from->calendar;
}

/* A result that is one of two terms keeps their units if they agree, or if one is a literal. */
static void keep_shared_units(hs_term *result, const hs_term *a, const hs_term *b)
{
    if (same_units(a, b) || a->weak || b->weak)
        copy_units(result, a->weak ? b : a);
}

/* Adding a literal may convert, as from kelvin to Celsius, so it drops the units. Sums of times are
 * left to hs_follow_times. */
static void keep_units(hs_term *result, hs_opcode op, const hs_term *a, const hs_term *b)
{
    bool is_time = hs_units_are_time(a->units);
    if (IS_ONE_OF(op, HS_OP_MINIMUM_I64, HS_OP_MAXIMUM_I64))
        keep_shared_units(result, a, b);
    else if (IS_ONE_OF(op, HS_OP_FLOOR_F64, HS_OP_CEIL_F64, HS_OP_ROUND_F64) ||
             (IS_ONE_OF(op, HS_OP_NEGATE_I64, HS_OP_ABS_I64) && !is_time) ||
             (IS_ONE_OF(op, HS_OP_ADD_I64, HS_OP_SUBTRACT_I64, HS_OP_HYPOT_F64) && !is_time &&
              same_units(a, b)))
        copy_units(result, a);
}

static const char *agreed(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0 ? a : NULL;
}

/* Of two operands, only the names that agree stay. A literal has no say. */
static hs_quantity shared_quantity(const hs_term *a, const hs_term *b)
{
    const hs_quantity *left = a->weak ? &b->quantity : &a->quantity;
    const hs_quantity *right = b->weak ? left : &b->quantity;
    return (hs_quantity){agreed(left->standard_name, right->standard_name),
                         agreed(left->long_name, right->long_name),
                         agreed(left->cell_methods, right->cell_methods),
                         agreed(left->positive, right->positive)};
}

/* Returns a term for the rules of units to judge. Values that have none count as dimensionless. */
static hs_term with_units(const hs_term *term)
{
    hs_term copy = *term;
    copy.units = term->units || term->weak ? term->units : "1";
    return copy;
}

/* CF names stay wherever units do, or would if the operands had any. A difference is not the
 * quantity that it is a difference of, and a change of sign reverses `positive`. */
static void keep_quantity(hs_term *result, hs_opcode op, const hs_term *a, const hs_term *b)
{
    hs_quantity quantity = shared_quantity(a, b);
    if (!quantity.standard_name && !quantity.long_name && !quantity.cell_methods &&
        !quantity.positive)
        return;
    hs_term kept = *result;
    hs_term left = with_units(a);
    hs_term right = with_units(b);
    keep_units(&kept, op, &left, &right);
    if (IS_ONE_OF(op, HS_OP_SUBTRACT_I64) && !b->weak)
        quantity.standard_name = NULL;
    if (IS_ONE_OF(op, HS_OP_NEGATE_I64, HS_OP_ABS_I64, HS_OP_HYPOT_F64))
        quantity.positive = NULL;
    if (kept.units)
        result->quantity = quantity;
}

static bool counts_whole(const hs_job *job, const hs_term *term)
{
    return term->whole || hs_is_integer_term(job, term);
}

/* An integer literal beyond 64 bits is a float in the graph, which must not blur a comparison. */
static int32_t apply_to_terms(hs_job *job, hs_opcode op, const hs_term *a, const hs_term *b)
{
    hs_graph *graph = &job->graph;
    if (!b)
        return hs_apply(graph, op, a->node, HS_NONE);
    bool huge =
        (a->exact && !hs_is_integer_term(job, a)) || (b->exact && !hs_is_integer_term(job, b));
    if (huge && hs_op_table[op].out == HS_BOOL && (a->exact || hs_is_integer_term(job, a)) &&
        (b->exact || hs_is_integer_term(job, b))) {
        int order = (a->literal > b->literal) - (a->literal < b->literal);
        return hs_apply(graph, op, hs_integer(graph, order), hs_integer(graph, 0));
    }
    /* Integer division is slow, so a mask or a shift replaces it for a power of two. */
    bool by_power_of_two = hs_is_integer_term(job, a) && b->exact && b->literal > 0 &&
                           b->literal <= INT64_MAX && (b->literal & (b->literal - 1)) == 0;
    if (by_power_of_two && op == HS_OP_MODULO_I64)
        return hs_apply(graph, HS_OP_AND_I64, a->node, hs_integer(graph, b->literal - 1));
    if (by_power_of_two && op == HS_OP_FLOOR_DIVIDE_I64)
        return hs_apply(graph, HS_OP_SHIFT_RIGHT_I64, a->node,
                        hs_integer(graph, __builtin_ctzll((uint64_t)b->literal)));
    if (hs_op_table[op].out == HS_BOOL || IS_ONE_OF(op, HS_OP_MINIMUM_I64, HS_OP_MAXIMUM_I64)) {
        int32_t first = adapt_to_compare(job, a, b);
        return hs_apply(graph, op, first, adapt_to_compare(job, b, a));
    }
    int32_t first = adapt(job, a, b);
    return hs_apply(graph, op, first, adapt(job, b, a));
}

/* What is computed from an argmin or argmax of nothing is no position either. But a comparison or
 * maximum() is how a statement deals with that case. */
static int32_t computed_no_position(hs_graph *graph, hs_opcode op, const hs_term *a,
                                    const hs_term *b)
{
    if ((!a->no_position && !b->no_position) || hs_op_table[op].out == HS_BOOL ||
        IS_ONE_OF(op, HS_OP_MAXIMUM_I64))
        return 0;
    return hs_apply(graph, HS_OP_OR_I64, a->no_position, b->no_position);
}

hs_term hs_operate(hs_job *job, hs_opcode op, const hs_term *a, const hs_term *b)
{
    hs_graph *graph = &job->graph;
    const hs_term *second = b ? b : a;
    hs_wide literal = 0;
    if (a->exact && second->exact && operate_exactly(op, a->literal, second->literal, &literal))
        return hs_literal_term(job, hs_integer_number(literal), a->span);

    int32_t node = apply_to_terms(job, op, a, b);
    int32_t valid = hs_and(graph, a->valid, second->valid);
    hs_type type = hs_type_of(graph, node);
    if (hs_is_float(type))
        node = hs_nan_unless(graph, valid, node);
    else if (type == HS_BOOL && valid != HS_NONE)
        node = op == HS_OP_NOT_EQUAL_I64
                   ? hs_apply(graph, HS_OP_OR_BOOL, node, hs_not(graph, valid))
                   : hs_apply(graph, HS_OP_AND_BOOL, node, valid);
    hs_term result = hs_term_of(job, node, a->frame, a->span);
    result.valid = hs_is_float(type) || type == HS_BOOL ? HS_NONE : valid;
    result.fill = computed_fill(a, second);
    result.no_position = computed_no_position(graph, op, a, second);
    result.weak = a->weak && second->weak;
    result.widened =
        stays_widened(job, a, second) &&
        IS_ONE_OF(op, HS_OP_NEGATE_I64, HS_OP_ABS_I64, HS_OP_MINIMUM_I64, HS_OP_MAXIMUM_I64);
    result.whole = (a->whole || second->whole) && counts_whole(job, a) &&
                   counts_whole(job, second) &&
                   (hs_op_table[op].out == HS_I64 ||
                    IS_ONE_OF(op, HS_OP_FLOOR_F64, HS_OP_CEIL_F64, HS_OP_ROUND_F64));
    if (a->units || second->units)
        keep_units(&result, op, a, second);
    if (b)
        hs_follow_times(job, op, a, b, &result);
    keep_quantity(&result, op, a, second);
    return result;
}

hs_term hs_where_term(hs_job *job, const hs_term *condition, const hs_term *a, const hs_term *b)
{
    hs_graph *graph = &job->graph;
    int32_t first = adapt_to_compare(job, a, b);
    int32_t node = hs_where(graph, condition->node, first, adapt_to_compare(job, b, a));
    hs_term result = hs_term_of(job, node, a->frame, a->span);
    if (a->valid != HS_NONE || b->valid != HS_NONE) {
        int32_t yes = hs_constant(graph, HS_BOOL, (hs_scalar){.BOOL = 1});
        result.valid = hs_where(graph, condition->node, a->valid == HS_NONE ? yes : a->valid,
                                b->valid == HS_NONE ? yes : b->valid);
    }
    if (hs_is_float(result.written)) {
        result.node = hs_nan_unless(graph, result.valid, node);
        result.valid = HS_NONE;
    }
    result.fill = computed_fill(a, b);
    if (a->no_position || b->no_position)
        result.no_position = hs_where(graph, condition->node, a->no_position, b->no_position);
    result.weak = condition->weak && a->weak && b->weak;
    result.widened = stays_widened(job, a, b);
    result.whole = (a->whole || b->whole) && counts_whole(job, a) && counts_whole(job, b);
    keep_shared_units(&result, a, b);
    if (result.units || (!a->units && !b->units))
        result.quantity = shared_quantity(a, b);
    return result;
}

void hs_make_condition(hs_job *job, hs_term *term)
{
    if (hs_type_of(&job->graph, term->node) == HS_BOOL)
        return;
    hs_term zero = hs_literal_term(job, hs_integer_number(0), term->span);
    *term = hs_operate(job, HS_OP_NOT_EQUAL_I64, term, &zero);
}

bool hs_bind_unary(hs_job *job, hs_token_kind prefix, hs_term *term)
{
    if (prefix == HS_TOKEN_TILDE && !hs_need_integer(job, term, "~"))
        return false;
    if (prefix == HS_TOKEN_NOT)
        hs_make_condition(job, term);
    if (prefix == HS_TOKEN_MINUS)
        *term = hs_operate(job, HS_OP_NEGATE_I64, term, NULL);
    else if (prefix != HS_TOKEN_PLUS && hs_type_of(&job->graph, term->node) == HS_BOOL)
        *term = hs_operate(job, HS_OP_NOT_BOOL, term, NULL);
    else if (prefix != HS_TOKEN_PLUS)
        *term = hs_operate(job, HS_OP_INVERT_I64, term, NULL);
    return true;
}

/* Raises an integer to a literal power by repeated squaring, so that it stays an integer. */
static hs_term integer_power(hs_job *job, const hs_term *base, hs_wide exponent)
{
    hs_term one = hs_literal_term(job, hs_integer_number(1), base->span);
    one.frame = base->frame;
    if (exponent <= 1) {
        hs_term zero = hs_literal_term(job, hs_integer_number(0), base->span);
        hs_term product = hs_operate(job, HS_OP_MULTIPLY_I64, base, exponent ? &one : &zero);
        return exponent ? product : hs_operate(job, HS_OP_ADD_I64, &product, &one);
    }
    hs_term half = exponent < 4 ? *base : integer_power(job, base, exponent / 2);
    hs_term square = hs_operate(job, HS_OP_MULTIPLY_I64, &half, &half);
    return exponent % 2 ? hs_operate(job, HS_OP_MULTIPLY_I64, &square, base) : square;
}

/* A literal exponent takes the short cuts that NumPy takes, and so gives its bits. */
static hs_term power(hs_job *job, const hs_term *base, const hs_term *exponent)
{
    hs_graph *graph = &job->graph;
    if (!exponent->weak || !hs_is_constant(graph, exponent->node))
        return hs_operate(job, HS_OP_POWER_F64, base, exponent);
    double by = hs_constant_number(graph, exponent->node).real;
    bool is_literal = base->weak && hs_is_constant(graph, base->node);
    double folded = is_literal ? pow(hs_constant_number(graph, base->node).real, by) : 0;
    if (exponent->exact && by >= 0 && (base->exact || hs_is_integer_term(job, base)) &&
        fabs(folded) < HS_WIDE_LIMIT)
        return integer_power(job, base, exponent->literal);
    if (is_literal)
        return hs_literal_term(job, (hs_number){.real = folded}, base->span);
    hs_term real = *base;
    if (hs_is_integer_term(job, base))
        real = hs_term_of(job, hs_as_float(job, base, HS_F64), base->frame, base->span);
    real.weak = base->weak;
    hs_term one = hs_literal_term(job, hs_integer_number(1), base->span);
    one.frame = base->frame;
    if (by == 2 || by == 1)
        return hs_operate(job, HS_OP_MULTIPLY_I64, &real, by == 2 ? &real : &one);
    if (by == 0.5)
        return hs_operate(job, HS_OP_SQRT_F64, &real, NULL);
    if (by == -1)
        return hs_operate(job, HS_OP_DIVIDE_F64, &one, &real);
    return hs_operate(job, HS_OP_POWER_F64, &real, exponent);
}

bool hs_bind_binary(hs_job *job, hs_token_kind joiner, hs_term *left, const hs_term *right)
{
    hs_term terms[2] = {*left, *right};
    const char *for_integers = binary_operators[joiner].for_integers;
    for (int k = 0; k < 2; k++) {
        if (for_integers && !hs_need_integer(job, &terms[k], for_integers))
            return false;
        if (joiner == HS_TOKEN_AND || joiner == HS_TOKEN_OR)
            hs_make_condition(job, &terms[k]);
        if (joiner != HS_TOKEN_POWER && hs_op_table[binary_operators[joiner].op].out == HS_BOOL)
            hs_keep_time_exact(job, &terms[k]);
    }
    bool compares =
        joiner != HS_TOKEN_POWER && hs_op_table[binary_operators[joiner].op].out == HS_BOOL;
    if (((compares || joiner == HS_TOKEN_MINUS) &&
         !hs_count_times_alike(job, &terms[0], &terms[1])) ||
        !hs_broadcast(job, terms, 2))
        return false;
    bool swapped = binary_operators[joiner].swapped;
    if (joiner == HS_TOKEN_POWER)
        *left = power(job, &terms[0], &terms[1]);
    else
        *left = hs_operate(job, binary_operators[joiner].op, &terms[swapped], &terms[!swapped]);
    left->span = hs_span_between(terms[0].span, terms[1].span);
    return true;
}
