/* The opcode table, which defines each operator and function once for the query compiler and for
 * both backends. It is a set of X macros, from which each user generates its own code.
 *
 * A row is X(OPERATION, IN, OUT, expression): the operands `a` and `b` have type IN, and the
 * expression is converted to OUT. No row has undefined behaviour for any operand, so a backend
 * may evaluate elements whose results it will discard. */
#ifndef HS_COMMON_OPS_H
#define HS_COMMON_OPS_H

#include "common/arithmetic.h"
#include "common/calendar.h"
#include "common/functions.h"

/* clang-format off */
#define HS_ON_INTEGERS(X, OP, EXPR) X(OP, I32, I32, EXPR) X(OP, I64, I64, EXPR) X(OP, U64, U64, EXPR)
#define HS_ON_FLOATS(X, OP, EXPR) X(OP, F32, F32, EXPR) X(OP, F64, F64, EXPR)
#define HS_FUNCTION(X, OP, NAME, ...) \
    X(OP, F32, F32, NAME##f(__VA_ARGS__)) X(OP, F64, F64, NAME(__VA_ARGS__))
#define HS_FROM_INTEGERS(X, OP, OUT, EXPR) \
    X(OP, I32, OUT, EXPR) X(OP, I64, OUT, EXPR) X(OP, U64, OUT, EXPR)
#define HS_FROM_FLOATS(X, OP, OUT, EXPR) X(OP, F32, OUT, EXPR) X(OP, F64, OUT, EXPR)
#define HS_TEST(X, OP, EXPR) HS_FROM_INTEGERS(X, OP, BOOL, EXPR) HS_FROM_FLOATS(X, OP, BOOL, EXPR)

/* The cheap operations take a few machine instructions each. */
#define HS_CHEAP_UNARY_OPS(X) \
    HS_ON_INTEGERS(X, NEGATE, 0 - (uint64_t)a) \
    HS_ON_FLOATS(X, NEGATE, -a) \
    X(ABS, I32, I32, a < 0 ? 0 - (uint32_t)a : (uint32_t)a) \
    X(ABS, I64, I64, a < 0 ? 0 - (uint64_t)a : (uint64_t)a) \
    HS_FUNCTION(X, ABS, fabs, a) \
    HS_FUNCTION(X, SQRT, sqrt, a) \
    HS_FUNCTION(X, FLOOR, floor, a) \
    HS_FUNCTION(X, CEIL, ceil, a) \
    HS_FUNCTION(X, ROUND, rint, a) \
    HS_ON_INTEGERS(X, INVERT, ~a) \
    X(NOT, BOOL, BOOL, a ^ 1) \
    HS_FROM_FLOATS(X, ISNAN, BOOL, a != a) \
    HS_FROM_FLOATS(X, ISFINITE, BOOL, a - a == 0) \
    X(TO_I32, BOOL, I32, a) X(TO_I32, I64, I32, a) X(TO_I32, U64, I32, a) \
    X(TO_I64, I32, I64, a) X(TO_I64, U64, I64, a) X(TO_I64, F64, I64, hs_f64_to_i64(a)) \
    X(TO_U64, I32, U64, a) X(TO_U64, I64, U64, a) X(TO_U64, F64, U64, hs_f64_to_u64(a)) \
    HS_FROM_INTEGERS(X, TO_F32, F32, a) X(TO_F32, F64, F32, a) \
    HS_FROM_INTEGERS(X, TO_F64, F64, a) X(TO_F64, F32, F64, a) \
    X(KEY, F64, U64, hs_key_F64(a))

#define HS_CHEAP_ARITHMETIC(X) \
    HS_ON_INTEGERS(X, ADD, (uint64_t)a + (uint64_t)b) \
    HS_ON_INTEGERS(X, SUBTRACT, (uint64_t)a - (uint64_t)b) \
    HS_ON_INTEGERS(X, MULTIPLY, (uint64_t)a * (uint64_t)b) \
    HS_ON_FLOATS(X, ADD, a + b) \
    HS_ON_FLOATS(X, SUBTRACT, a - b) \
    HS_ON_FLOATS(X, MULTIPLY, a * b) \
    HS_ON_FLOATS(X, DIVIDE, a / b) \
    X(PRODUCT_ERROR, F64, F64, fma(a, b, -(a * b))) \
    HS_ON_INTEGERS(X, MINIMUM, a < b ? a : b) \
    HS_ON_INTEGERS(X, MAXIMUM, a > b ? a : b) \
    HS_ON_FLOATS(X, MINIMUM, ((a < b) | (a != a)) ? a : b) \
    HS_ON_FLOATS(X, MAXIMUM, ((a > b) | (a != a)) ? a : b) \
    HS_ON_INTEGERS(X, AND, a & b) X(AND, BOOL, BOOL, a & b) \
    HS_ON_INTEGERS(X, OR, a | b) X(OR, BOOL, BOOL, a | b) \
    HS_ON_INTEGERS(X, XOR, a ^ b) X(XOR, BOOL, BOOL, a ^ b) \
    X(SHIFT_LEFT, I64, I64, (uint64_t)b < 64 ? (uint64_t)a << b : 0) \
    X(SHIFT_LEFT, U64, U64, b < 64 ? a << b : 0) \
    X(SHIFT_RIGHT, I64, I64, a >> ((uint64_t)b < 64 ? b : 63)) \
    X(SHIFT_RIGHT, U64, U64, b < 64 ? a >> b : 0)

#define HS_COMPARISONS(X) \
    HS_TEST(X, EQUAL, a == b) \
    HS_TEST(X, NOT_EQUAL, a != b) \
    HS_TEST(X, LESS, a < b) \
    HS_TEST(X, LESS_EQUAL, a <= b)

#define HS_CHEAP_BINARY_OPS(X) HS_CHEAP_ARITHMETIC(X) HS_COMPARISONS(X)

/* The costly operations are so long that a GPU kernel should hold only one copy of each. */
#define HS_COSTLY_UNARY_OPS(X) \
    HS_FUNCTION(X, EXP, hs_exp, a) \
    HS_FUNCTION(X, LOG, hs_log, a) \
    HS_FUNCTION(X, LOG10, hs_log10, a) \
    HS_FUNCTION(X, LOG2, hs_log2, a) \
    HS_FUNCTION(X, SIN, hs_sin, a) \
    HS_FUNCTION(X, COS, hs_cos, a) \
    HS_FUNCTION(X, TAN, hs_tan, a) \
    HS_FUNCTION(X, ASIN, hs_asin, a) \
    HS_FUNCTION(X, ACOS, hs_acos, a) \
    HS_FUNCTION(X, ATAN, hs_atan, a) \
    HS_FUNCTION(X, SINH, hs_sinh, a) \
    HS_FUNCTION(X, COSH, hs_cosh, a) \
    HS_FUNCTION(X, TANH, hs_tanh, a) \
    HS_FUNCTION(X, ASINH, hs_asinh, a) \
    HS_FUNCTION(X, ACOSH, hs_acosh, a) \
    HS_FUNCTION(X, ATANH, hs_atanh, a)

#define HS_COSTLY_BINARY_OPS(X) \
    HS_FUNCTION(X, POWER, hs_pow, a, b) \
    HS_FUNCTION(X, ATAN2, hs_atan2, a, b) \
    HS_FUNCTION(X, HYPOT, hs_hypot, a, b) \
    HS_FUNCTION(X, FLOOR_DIVIDE, hs_floor_divide, a, b) \
    HS_FUNCTION(X, MODULO, hs_modulo, a, b) \
    X(FLOOR_DIVIDE, I64, I64, hs_floor_divide_i64(a, b)) \
    X(FLOOR_DIVIDE, U64, U64, b ? a / b : 0) \
    X(MODULO, I64, I64, hs_modulo_i64(a, b)) \
    X(MODULO, U64, U64, b ? a % b : 0) \
    HS_CALENDAR_OPS(X)

#define HS_UNARY_OPS(X) HS_CHEAP_UNARY_OPS(X) HS_COSTLY_UNARY_OPS(X)
#define HS_BINARY_OPS(X) HS_CHEAP_BINARY_OPS(X) HS_COSTLY_BINARY_OPS(X)

#define HS_OPCODE_OF(OP, IN, OUT, EXPR) HS_OP_##OP##_##IN,
typedef enum {
    HS_OP_CONSTANT, /* the instruction's `constant` */
    HS_OP_LOAD,     /* an element of column `entry`, as hs_loaded_type; a BOOL is byte != 0 */
    HS_OP_POSITION, /* I64: view `entry`'s origin plus its strides times the element's indices */
    HS_OP_WHERE,    /* a ? b : c, where a is BOOL */
    HS_OP_BIN,      /* I32: the code of a in bins `entry`; see bins.h */
    HS_OP_MEMBER,   /* BOOL: whether table `entry` has the I64 or U64 a; see tables.h */
    HS_OP_GATHER,   /* any type: the element at index a, an I64, in table `entry` */
    HS_OP_SEARCH,   /* I32: the index of the last element up to a, an I64, in sorted table `entry` */
    HS_UNARY_OPS(HS_OPCODE_OF)
    HS_BINARY_OPS(HS_OPCODE_OF)
    HS_OPCODE_COUNT
} hs_opcode;
/* clang-format on */

#endif
