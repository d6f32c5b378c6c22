/* A loop for each row of the opcode table, and for loading, choosing and keys. */
#include "cpu/loops/vector.h"

#define OPERATION(name) \
    static void name(void *out, const void *first, const void *second, const void *third, int count)

#define UNARY_LOOP(name, In, Out, expression)    \
    OPERATION(name)                              \
    {                                            \
        (void)second;                            \
        (void)third;                             \
        HS_EACH (i, count) {                     \
            In a = ((const In *)first)[i];       \
            ((Out *)out)[i] = (Out)(expression); \
        }                                        \
    }

/* An operand's step is 1 for a vector, and 0 for a scalar, which is read before the loop. */
#define BINARY_LOOP(name, In, Out, expression, a_step, b_step)    \
    OPERATION(name)                                               \
    {                                                             \
        (void)third;                                              \
        In a_scalar = *(const In *)first;                         \
        In b_scalar = *(const In *)second;                        \
        HS_EACH (i, count) {                                      \
            In a = (a_step) ? ((const In *)first)[i] : a_scalar;  \
            In b = (b_step) ? ((const In *)second)[i] : b_scalar; \
            ((Out *)out)[i] = (Out)(expression);                  \
        }                                                         \
    }

/* Sines and their like vectorise only without the branch for huge angles. */
/* clang-format off */
#define ANGLE_OPS(X) \
    X(SIN, F32, hs_sin_nearf, hs_angle_is_farf) X(SIN, F64, hs_sin_near, hs_angle_is_far) \
    X(COS, F32, hs_cos_nearf, hs_angle_is_farf) X(COS, F64, hs_cos_near, hs_angle_is_far) \
    X(TAN, F32, hs_tan_nearf, hs_angle_is_farf) X(TAN, F64, hs_tan_near, hs_angle_is_far)
/* clang-format on */
#define NEAR(OP, IN, function, is_far) UNARY_LOOP(OP##_##IN##_near, hs_##IN, hs_##IN, function(a))
ANGLE_OPS(NEAR)

#define TRY_NEAR(OP, IN, function, is_far)               \
    if (opcode == HS_OP_##OP##_##IN) {                   \
        HS_EACH (i, count)                               \
            far |= is_far(((const hs_##IN *)angles)[i]); \
        return far ? NULL : OP##_##IN##_near;            \
    }
HS_INLINE hs_operation *loop_for_near_angles(hs_opcode opcode, const void *angles, int count)
{
    int far = 0;
    ANGLE_OPS(TRY_NEAR)
    return NULL;
}

#define UNARY(OP, IN, OUT, EXPR)                                                    \
    UNARY_LOOP(OP##_##IN##_any, hs_##IN, hs_##OUT, EXPR)                            \
    OPERATION(OP##_##IN)                                                            \
    {                                                                               \
        hs_operation *near = loop_for_near_angles(HS_OP_##OP##_##IN, first, count); \
        (near ? near : OP##_##IN##_any)(out, first, second, third, count);          \
    }
#define BINARY(OP, IN, OUT, EXPR) BINARY_LOOP(OP##_##IN, hs_##IN, hs_##OUT, EXPR, 1, 1)
#define WITH_SCALARS(OP, IN, OUT, EXPR)                           \
    BINARY_LOOP(OP##_##IN##_first, hs_##IN, hs_##OUT, EXPR, 0, 1) \
    BINARY_LOOP(OP##_##IN##_second, hs_##IN, hs_##OUT, EXPR, 1, 0)
HS_UNARY_OPS(UNARY)
HS_BINARY_OPS(BINARY)
HS_CHEAP_BINARY_OPS(WITH_SCALARS)

/* These move bits whatever they mean. */
typedef uint8_t bits1;
typedef uint32_t __attribute__((may_alias)) bits4;
typedef uint64_t __attribute__((may_alias)) bits8;

#define WHERE_LOOP(size, form)                                                                  \
    OPERATION(where_##size##_##form)                                                            \
    {                                                                                           \
        bits##size b_scalar = *(const bits##size *)second;                                      \
        bits##size c_scalar = *(const bits##size *)third;                                       \
        HS_EACH (i, count) {                                                                    \
            bits##size b = (form)&HS_FIRST_SCALAR ? b_scalar : ((const bits##size *)second)[i]; \
            bits##size c = (form)&HS_SECOND_SCALAR ? c_scalar : ((const bits##size *)third)[i]; \
            bits##size chosen = (bits##size)(0 - (bits##size)((const hs_BOOL *)first)[i]);      \
            ((bits##size *)out)[i] = (bits##size)((b & chosen) | (c & ~chosen));                \
        }                                                                                       \
    }

#define SIZED_LOOPS(size)                               \
    WHERE_LOOP(size, 0)                                 \
    WHERE_LOOP(size, 1)                                 \
    WHERE_LOOP(size, 2)                                 \
    WHERE_LOOP(size, 3)                                 \
    OPERATION(fill_##size)                              \
    {                                                   \
        (void)second;                                   \
        (void)third;                                    \
        bits##size scalar = *(const bits##size *)first; \
        HS_EACH (i, count)                              \
            ((bits##size *)out)[i] = scalar;            \
    }
#define SIZES(X) X(1) X(4) X(8)
SIZES(SIZED_LOOPS)

/* clang-format off */
#define WIDENINGS(X) \
    X(BOOL, uint8_t, hs_BOOL, a != 0) \
    X(I8, int8_t, hs_I32, a) \
    X(U8, uint8_t, hs_I32, a) \
    X(I16, int16_t, hs_I32, a) \
    X(U16, uint16_t, hs_I32, a) \
    X(U32, uint32_t, hs_I64, a) \
    X(F16, uint16_t, hs_F32, hs_f16_to_f32(a))
/* clang-format on */
#define WIDEN(STORED, In, Out, EXPR) UNARY_LOOP(widen_##STORED, In, Out, EXPR)
WIDENINGS(WIDEN)

#define KEYED_TYPES(X) X(I32) X(I64) X(U64) X(F32) X(F64)
#define KEYS(TYPE)                                               \
    UNARY_LOOP(keys_##TYPE, hs_##TYPE, hs_U64, hs_key_##TYPE(a)) \
    UNARY_LOOP(inverted_keys_##TYPE, hs_##TYPE, hs_U64, ~hs_key_##TYPE(a))
KEYED_TYPES(KEYS)

#define OPCODE_ENTRY(OP, IN, OUT, EXPR) .of_opcode[HS_OP_##OP##_##IN][0] = OP##_##IN,
#define SCALAR_ENTRIES(OP, IN, OUT, EXPR)                               \
    .of_opcode[HS_OP_##OP##_##IN][HS_FIRST_SCALAR] = OP##_##IN##_first, \
    .of_opcode[HS_OP_##OP##_##IN][HS_SECOND_SCALAR] = OP##_##IN##_second,
#define SIZED_ENTRIES(size)                                                                  \
    .where[size] = {where_##size##_0, where_##size##_1, where_##size##_2, where_##size##_3}, \
    .fill[size] = fill_##size,
#define WIDEN_ENTRY(STORED, In, Out, EXPR) .widen[HS_##STORED] = widen_##STORED,
#define KEYS_ENTRY(TYPE) .keys[HS_##TYPE] = {keys_##TYPE, inverted_keys_##TYPE},

/* clang-format off */
const hs_operation_loops HS_IN_ISA(hs_operations) = {
    HS_UNARY_OPS(OPCODE_ENTRY)
    HS_BINARY_OPS(OPCODE_ENTRY)
    HS_CHEAP_BINARY_OPS(SCALAR_ENTRIES)
    SIZES(SIZED_ENTRIES)
    WIDENINGS(WIDEN_ENTRY)
    KEYED_TYPES(KEYS_ENTRY)
};
/* clang-format on */
