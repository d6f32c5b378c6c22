/* Generates a loop from each row of the opcode table, and the other loops of operations.h. */
#include "cpu/loops/operations.h"

#include "cpu/loops/bytes.h"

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

/* Defines `name`, which does a comparison for as many elements as fill registers of bytes, and
 * returns their number. An operand's step is 1 for a vector, and 0 for a scalar. */
#ifdef HS_LANE_MASKS
#define COMPARE_REGISTERS(name, In, expression)                                                 \
    HS_INLINE int name(hs_BOOL *out, const In *first, const In *second, int a_step, int b_step, \
                       int count)                                                               \
    {                                                                                           \
        typedef In lanes __attribute__((vector_size(HS_REGISTER_BYTES)));                       \
        enum { SIZE = sizeof(In), LANES = HS_REGISTER_BYTES / SIZE };                           \
        const lanes a_scalar = *first - (lanes){0};                                             \
        const lanes b_scalar = *second - (lanes){0};                                            \
        int done = 0;                                                                           \
        for (; done + HS_REGISTER_BYTES <= count; done += HS_REGISTER_BYTES) {                  \
            __m256i holds[SIZE];                                                                \
            _Pragma("GCC unroll 8") for (int k = 0; k < SIZE; k++)                              \
            {                                                                                   \
                lanes a = a_step ? (lanes)load_bytes(first + done + k * LANES) : a_scalar;      \
                lanes b = b_step ? (lanes)load_bytes(second + done + k * LANES) : b_scalar;     \
                holds[k] = (__m256i)(expression);                                               \
            }                                                                                   \
            _mm256_storeu_si256((__m256i *)(out + done), mask_of_lanes(holds, SIZE));           \
        }                                                                                       \
        return done;                                                                            \
    }
#else
#define COMPARE_REGISTERS(name, In, expression)                                                 \
    HS_INLINE int name(hs_BOOL *out, const In *first, const In *second, int a_step, int b_step, \
                       int count)                                                               \
    {                                                                                           \
        (void)out, (void)first, (void)second, (void)a_step, (void)b_step, (void)count;          \
        return 0;                                                                               \
    }
#endif

/* A scalar operand is read before the loop. The expression `done` does the first few elements, and
 * gives their number. */
#define BINARY_LOOP(name, In, Out, expression, a_step, b_step, done)      \
    OPERATION(name)                                                       \
    {                                                                     \
        (void)third;                                                      \
        In a_scalar = *(const In *)first;                                 \
        In b_scalar = *(const In *)second;                                \
        int start = done;                                                 \
        HS_EACH (i, count - start) {                                      \
            In a = (a_step) ? ((const In *)first)[start + i] : a_scalar;  \
            In b = (b_step) ? ((const In *)second)[start + i] : b_scalar; \
            ((Out *)out)[start + i] = (Out)(expression);                  \
        }                                                                 \
    }

/* Some operations vectorise only without their hard cases, such as huge angles. Each row is
 * X(OP, IN, expression, is_hard). A vector that has no hard case is computed by this expression,
 * which gives the same bits as the one in the opcode table. */
/* clang-format off */
#define ANGLE(X, OP, name) \
    X(OP, F32, name##_fastf(a), hs_is_huge_anglef(a)) X(OP, F64, name##_fast(a), hs_is_huge_angle(a))
#define FAST_OPS(X) \
    ANGLE(X, SIN, hs_sin) ANGLE(X, COS, hs_cos) ANGLE(X, TAN, hs_tan) \
    X(MODULO, F32, hs_modulo_fromf(fast_fmodf(a, b), b), is_large_quotientf(a, b)) \
    X(MODULO, F64, hs_modulo_from(fast_fmod(a, b), b), is_large_quotient(a, b)) \
    X(FLOOR_DIVIDE, F32, hs_quotient_fromf(fast_fmodf(a, b), a, b), is_large_quotientf(a, b)) \
    X(FLOOR_DIVIDE, F64, hs_quotient_from(fast_fmod(a, b), a, b), is_large_quotient(a, b)) \
    X(MODULO, I64, a - small_quotient(a, b) * b, is_large_division(a, b)) \
    X(FLOOR_DIVIDE, I64, small_quotient(a, b), is_large_division(a, b))
/* clang-format on */

/* fmod for moderate quotients. The truncated quotient is either right or one too great, and in
 * both cases the fused multiply-add gives the remainder exactly. */
#define DEFINE_FAST_FMOD(T, f, most)                                                 \
    HS_INLINE bool is_large_quotient##f(T a, T b)                                    \
    {                                                                                \
        return !(fabs##f(a) * (1 / (most)) < fabs##f(b)) | (fabs##f(b) == INFINITY); \
    }                                                                                \
    HS_INLINE T fast_fmod##f(T a, T b)                                               \
    {                                                                                \
        T rest = fma##f(-trunc##f(fabs##f(a / b)), fabs##f(b), fabs##f(a));          \
        return copysign##f(rest < 0 ? rest + fabs##f(b) : rest, a);                  \
    }
DEFINE_FAST_FMOD(double, , 0x1p50)
DEFINE_FAST_FMOD(float, f, 0x1p22F)

HS_INLINE bool is_large_division(int64_t a, int64_t b)
{
    const uint64_t most = UINT64_C(1) << 51;
    return ((((uint64_t)a + most) | ((uint64_t)b + most)) >= 2 * most) | (b == 0);
}

/* Floor division in floating point, for integers within 2^51. A quotient of these that is not
 * whole is too far from a whole number to be rounded to it, so the floor is exact. */
HS_INLINE int64_t small_quotient(int64_t a, int64_t b)
{
    return (int64_t)floor((double)a / (double)b);
}

#define FAST_LOOP(OP, IN, EXPR, IS_HARD)                                                 \
    static bool OP##_##IN##_fast(void *out, const hs_##IN *first, const hs_##IN *second, \
                                 int count)                                              \
    {                                                                                    \
        int hard = 0;                                                                    \
        HS_EACH (i, count) {                                                             \
            hs_##IN a = first[i];                                                        \
            hs_##IN b = second[i];                                                       \
            (void)b;                                                                     \
            hard |= (IS_HARD);                                                           \
        }                                                                                \
        HS_EACH (i, hard ? 0 : count) {                                                  \
            hs_##IN a = first[i];                                                        \
            hs_##IN b = second[i];                                                       \
            (void)b;                                                                     \
            ((hs_##IN *)out)[i] = (EXPR);                                                \
        }                                                                                \
        return !hard;                                                                    \
    }
FAST_OPS(FAST_LOOP)

/* Square roots from the reciprocal estimate, since the hardware's square root takes three times
 * as long on Intel's processors. One Newton-Raphson step and Markstein's final correction give
 * the correctly rounded root. A register with an extreme operand uses the hardware's instead.
 * Returns false, with nothing done, without AVX-512. */
HS_INLINE bool try_newton_sqrt(float *out, const float *values, int count)
{
#ifdef __AVX512F__
    const __m512 half = _mm512_set1_ps(0.5F);
    for (int i = 0; i < count; i += 16) {
        __mmask16 lanes = (__mmask16)_bzhi_u32(~0U, (unsigned)hs_min(count - i, 16));
        __m512 x = _mm512_maskz_loadu_ps(lanes, values + i);
        __m512i past_least = _mm512_sub_epi32(_mm512_castps_si512(x), _mm512_set1_epi32(40 << 23));
        __m512 inverse = _mm512_rsqrt14_ps(x);
        __m512 root = x * inverse;
        __m512 slope = half * inverse;
        __m512 error = _mm512_fnmadd_ps(root, slope, half);
        root = _mm512_fmadd_ps(root, error, root);
        slope = _mm512_fmadd_ps(slope, error, slope);
        root = _mm512_fmadd_ps(_mm512_fnmadd_ps(root, root, x), slope, root);
        if (_mm512_cmpge_epu32_mask(past_least, _mm512_set1_epi32(200 << 23)))
            root = _mm512_sqrt_ps(x);
        _mm512_mask_storeu_ps(out + i, lanes, root);
    }
    return true;
#else
    (void)out, (void)values, (void)count;
    return false;
#endif
}

#define TRY_FAST_LOOP(OP, IN, EXPR, IS_HARD) \
    if (opcode == HS_OP_##OP##_##IN)         \
        return OP##_##IN##_fast(out, first, second, count);
HS_INLINE bool try_fast_path(hs_opcode opcode, void *out, const void *first, const void *second,
                             int count)
{
    FAST_OPS(TRY_FAST_LOOP)
    return opcode == HS_OP_SQRT_F32 && try_newton_sqrt(out, first, count);
}

#define BINARY(OP, IN, OUT, EXPR)                                    \
    BINARY_LOOP(OP##_##IN, hs_##IN, hs_##OUT, EXPR, 1, 1, 0)         \
    BINARY_LOOP(OP##_##IN##_first, hs_##IN, hs_##OUT, EXPR, 0, 1, 0) \
    BINARY_LOOP(OP##_##IN##_second, hs_##IN, hs_##OUT, EXPR, 1, 0, 0)
#define COMPARISON_LOOP(name, OP, IN, EXPR, a_step, b_step)   \
    BINARY_LOOP(name, hs_##IN, hs_BOOL, EXPR, a_step, b_step, \
                OP##_##IN##_registers(out, first, second, a_step, b_step, count))
#define COMPARISON(OP, IN, OUT, EXPR)                       \
    COMPARE_REGISTERS(OP##_##IN##_registers, hs_##IN, EXPR) \
    COMPARISON_LOOP(OP##_##IN, OP, IN, EXPR, 1, 1)          \
    COMPARISON_LOOP(OP##_##IN##_first, OP, IN, EXPR, 0, 1)  \
    COMPARISON_LOOP(OP##_##IN##_second, OP, IN, EXPR, 1, 0)
#define FAST_OR_GENERAL(name, opcode, right)                  \
    OPERATION(name)                                           \
    {                                                         \
        if (!try_fast_path(opcode, out, first, right, count)) \
            name##_general(out, first, second, third, count); \
    }
#define UNARY(OP, IN, OUT, EXPR)                             \
    UNARY_LOOP(OP##_##IN##_general, hs_##IN, hs_##OUT, EXPR) \
    FAST_OR_GENERAL(OP##_##IN, HS_OP_##OP##_##IN, first)
#define COSTLY_BINARY(OP, IN, OUT, EXPR)                               \
    BINARY_LOOP(OP##_##IN##_general, hs_##IN, hs_##OUT, EXPR, 1, 1, 0) \
    FAST_OR_GENERAL(OP##_##IN, HS_OP_##OP##_##IN, second)
HS_CHEAP_ARITHMETIC(BINARY)
HS_COMPARISONS(COMPARISON)
HS_UNARY_OPS(UNARY)
HS_COSTLY_BINARY_OPS(COSTLY_BINARY)

/* Types for moving elements of each size, whatever their real type is. */
typedef uint8_t bits1;
typedef uint16_t __attribute__((may_alias)) bits2;
typedef uint32_t __attribute__((may_alias)) bits4;
typedef uint64_t __attribute__((may_alias)) bits8;

#define VARIANTS(X, kind) X(kind, 0) X(kind, 1) X(kind, 2) X(kind, 3)
#define ALL_VARIANTS(name)                     \
    {                                          \
        name##_0, name##_1, name##_2, name##_3 \
    }

/* Chooses for as many elements as fill registers, and returns their number. */
HS_INLINE int choose_registers(char *out, const hs_BOOL *mask, const char *second,
                               const char *third, int size, int variant, int count)
{
    int done = 0;
#ifdef HS_LANE_MASKS
    const bytes b_scalar = repeat_bytes(second, size);
    const bytes c_scalar = repeat_bytes(third, size);
    for (int lanes = HS_REGISTER_BYTES / size; done + lanes <= count; done += lanes) {
        bytes b = variant & HS_FIRST_SCALAR ? b_scalar : load_bytes(second + done * size);
        bytes c = variant & HS_SECOND_SCALAR ? c_scalar : load_bytes(third + done * size);
        _mm256_storeu_si256(
            (__m256i *)(out + done * size),
            _mm256_blendv_epi8((__m256i)c, (__m256i)b, lanes_of_mask(mask + done, size)));
    }
#else
    (void)out, (void)mask, (void)second, (void)third, (void)size, (void)variant, (void)count;
#endif
    return done;
}

#define WHERE_LOOP(size, variant)                                                                  \
    OPERATION(where_##size##_##variant)                                                            \
    {                                                                                              \
        bits##size b_scalar = *(const bits##size *)second;                                         \
        bits##size c_scalar = *(const bits##size *)third;                                          \
        int done = choose_registers(out, first, second, third, size, variant, count);              \
        HS_EACH (k, count - done) {                                                                \
            ptrdiff_t i = done + k;                                                                \
            bits##size b = (variant)&HS_FIRST_SCALAR ? b_scalar : ((const bits##size *)second)[i]; \
            bits##size c = (variant)&HS_SECOND_SCALAR ? c_scalar : ((const bits##size *)third)[i]; \
            bits##size chosen = (bits##size)(0 - (bits##size)((const hs_BOOL *)first)[i]);         \
            ((bits##size *)out)[i] = (bits##size)((b & chosen) | (c & ~chosen));                   \
        }                                                                                          \
    }

#define SIZED_LOOPS(size)                               \
    VARIANTS(WHERE_LOOP, size)                          \
    OPERATION(fill_##size)                              \
    {                                                   \
        (void)second;                                   \
        (void)third;                                    \
        bits##size scalar = *(const bits##size *)first; \
        HS_EACH (i, count)                              \
            ((bits##size *)out)[i] = scalar;            \
    }
#define SIZES(X) X(1) X(2) X(4) X(8)
SIZES(SIZED_LOOPS)

#define MULTIPLY_ADD_LOOP(Real, variant)                                               \
    OPERATION(multiply_add_##Real##_##variant)                                         \
    {                                                                                  \
        Real b_scalar = *(const Real *)second;                                         \
        Real c_scalar = *(const Real *)third;                                          \
        HS_EACH (i, count) {                                                           \
            Real b = (variant)&HS_FIRST_SCALAR ? b_scalar : ((const Real *)second)[i]; \
            Real c = (variant)&HS_SECOND_SCALAR ? c_scalar : ((const Real *)third)[i]; \
            ((Real *)out)[i] = ((const Real *)first)[i] * b + c;                       \
        }                                                                              \
    }
VARIANTS(MULTIPLY_ADD_LOOP, float)
VARIANTS(MULTIPLY_ADD_LOOP, double)

#define IN_RANGE_LOOP(size)                                                                 \
    OPERATION(in_range_##size)                                                              \
    {                                                                                       \
        (void)third;                                                                        \
        hs_stored_range range = *(const hs_stored_range *)second;                           \
        HS_EACH (i, count) {                                                                \
            bits##size past_low = (bits##size)(((const bits##size *)first)[i] - range.low); \
            ((hs_BOOL *)out)[i] = (past_low <= (bits##size)range.span) ^ range.outside;     \
        }                                                                                   \
    }
IN_RANGE_LOOP(1)
IN_RANGE_LOOP(2)
IN_RANGE_LOOP(4)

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
#define SIZED_ENTRIES(size) .where[size] = ALL_VARIANTS(where_##size), .fill[size] = fill_##size,
#define WIDEN_ENTRY(STORED, In, Out, EXPR) .widen[HS_##STORED] = widen_##STORED,
#define KEYS_ENTRY(TYPE) .keys[HS_##TYPE] = {keys_##TYPE, inverted_keys_##TYPE},

/* clang-format off */
const hs_operation_loops HS_IN_ISA(hs_operations) = {
    HS_UNARY_OPS(OPCODE_ENTRY)
    HS_BINARY_OPS(OPCODE_ENTRY)
    HS_CHEAP_BINARY_OPS(SCALAR_ENTRIES)
    SIZES(SIZED_ENTRIES)
    .multiply_add = {[4] = ALL_VARIANTS(multiply_add_float), [8] = ALL_VARIANTS(multiply_add_double)},
    .in_range = {NULL, in_range_1, in_range_2, NULL, in_range_4},
    WIDENINGS(WIDEN_ENTRY)
    KEYED_TYPES(KEYS_ENTRY)
};
/* clang-format on */
