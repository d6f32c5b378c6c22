/* The elementary functions that work alike in float64 and float32. functions.h includes this once
 * for each. A constant named head is so short that its products are exact; its tail is the rest. */
#include <math.h>

#include "common/functions/series.h"

#define HS_DIGITS HS_EITHER(52, 23)
#define HS_BIAS HS_EITHER(1023, 127)
#define HS_TO_BITS HS_EITHER(hs_f64_bits, hs_f32_bits)
#define HS_FROM_BITS HS_EITHER(hs_f64_from_bits, hs_f32_from_bits)
/* Adding this rounds to an integer, and leaves that in the low bits. AVX2 has no other way between
 * float64 and 64-bit integers. */
#define HS_ROUNDER HS_EITHER(0x1.8p52, 0x1.8p23F)
#define HS_LN2_HEAD HS_EITHER(0x1.62e42fefa38p-1, 0x1.62e4p-1F)
#define HS_LN2_TAIL HS_EITHER(0x1.ef35793c7673p-45, 0x1.7f7d1cp-20F)
#define HS_LOG2_E ((HS_REAL)1.4426950408889634)
#define HS_HALF ((HS_REAL)0.5)

/* A number kept as a sum, for more digits. */
typedef struct {
    HS_REAL head, tail;
} HS_F(hs_sum);

HS_INLINE HS_REAL HS_F(hs_leading_digits)(HS_REAL x, int digits)
{
    int dropped = HS_DIGITS + 1 - digits;
    return HS_FROM_BITS(HS_TO_BITS(x) >> dropped << dropped);
}

/* The product of two such is exact. */
HS_INLINE HS_REAL HS_F(hs_leading_half)(HS_REAL x)
{
    return HS_F(hs_leading_digits)(x, (HS_DIGITS + 1) / 2);
}

/* Negates x if the lowest bit of `odd` is set. */
HS_INLINE HS_REAL HS_F(hs_negate_if)(HS_REAL x, HS_REAL_BITS odd)
{
    return HS_FROM_BITS(HS_TO_BITS(x) ^ odd << (8 * sizeof x - 1));
}

HS_INLINE HS_REAL_BITS HS_F(hs_sign_of)(HS_REAL x)
{
    return HS_TO_BITS(x) >> (8 * sizeof x - 1);
}

/* c ? a : b on the bits, for where the compiler would turn choices back into branches. */
HS_INLINE HS_REAL HS_F(hs_choose)(bool c, HS_REAL a, HS_REAL b)
{
    HS_REAL_BITS mask = 0 - (HS_REAL_BITS)c;
    return HS_FROM_BITS((HS_TO_BITS(a) & mask) | (HS_TO_BITS(b) & ~mask));
}

/* x * 2^n, given n + HS_ROUNDER. Two steps reach subnormal and infinite results. */
HS_INLINE HS_REAL HS_F(hs_scale)(HS_REAL x, HS_REAL shifted)
{
    HS_REAL_BITS both = HS_TO_BITS(shifted) + (HS_REAL_BITS)2 * HS_BIAS;
    HS_REAL_BITS first = both >> 1;
    return x * HS_FROM_BITS(first << HS_DIGITS) * HS_FROM_BITS((both - first) << HS_DIGITS);
}

HS_INLINE HS_REAL HS_F(hs_exp)(HS_REAL x)
{
    const HS_REAL limit = HS_EITHER(750, 105);
    HS_REAL shifted = x * HS_LOG2_E + HS_ROUNDER;
    HS_REAL n = shifted - HS_ROUNDER;
    HS_REAL r = (x - n * HS_LN2_HEAD) - n * HS_LN2_TAIL;
    HS_REAL result = HS_F(hs_scale)(1 + (r + r * r * HS_F(hs_exp_series)(r)), shifted);
    return HS_F(hs_choose)(HS_F(fabs)(x) > limit, x > 0 ? (HS_REAL)INFINITY : 0, result);
}

/* A positive, finite number as 2^exponent * (1 + excess), with the last factor within sqrt(2) of 1
 * either way. */
typedef struct {
    HS_REAL exponent, excess;
} HS_F(hs_factors);

HS_INLINE HS_F(hs_factors) HS_F(hs_factor_normal)(HS_REAL x)
{
    const HS_REAL_BITS lowest = HS_TO_BITS((HS_REAL)0.7071067811865476);
    HS_REAL_BITS moved = HS_TO_BITS(x) + (HS_TO_BITS(1) - lowest);
    HS_REAL shifted = HS_FROM_BITS(HS_TO_BITS(HS_ROUNDER) | moved >> HS_DIGITS);
    HS_REAL_BITS fraction = moved & (((HS_REAL_BITS)1 << HS_DIGITS) - 1);
    HS_REAL exponent = shifted - (HS_ROUNDER + HS_BIAS);
    HS_F(hs_factors) factors = {exponent, HS_FROM_BITS(fraction + lowest) - 1};
    return factors;
}

HS_INLINE HS_F(hs_factors) HS_F(hs_factor)(HS_REAL x)
{
    bool subnormal = x < HS_EITHER(0x1p-1022, 0x1p-126F);
    HS_F(hs_factors) factors = HS_F(hs_factor_normal)(HS_F(hs_choose)(subnormal, x * 0x1p60F, x));
    factors.exponent -= HS_F(hs_choose)(subnormal, 60, 0);
    return factors;
}

/* f - log(1 + f), from log(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f. */
HS_INLINE HS_REAL HS_F(hs_log_shortfall)(HS_REAL f)
{
    HS_REAL s = f / (2 + f);
    return s * (f - s * s * HS_F(hs_log_series)(s * s));
}

HS_INLINE HS_REAL HS_F(hs_log_or_special)(HS_REAL x, HS_REAL logarithm)
{
    HS_REAL special = HS_F(hs_choose)(x == 0, -(HS_REAL)INFINITY, x < 0 ? (HS_REAL)NAN : x);
    return HS_F(hs_choose)((x > 0) & (x < (HS_REAL)INFINITY), logarithm, special);
}

HS_INLINE HS_REAL HS_F(hs_log)(HS_REAL x)
{
    HS_F(hs_factors) of = HS_F(hs_factor)(x);
    HS_REAL small = of.exponent * HS_LN2_TAIL - HS_F(hs_log_shortfall)(of.excess);
    return HS_F(hs_log_or_special)(x, (of.exponent * HS_LN2_HEAD + of.excess) + small);
}

/* The logarithm to the base in which those of 2 and of e are as given. */
HS_INLINE HS_REAL HS_F(hs_log_to_base)(HS_REAL x, HS_F(hs_sum) of_two, HS_F(hs_sum) of_e)
{
    HS_F(hs_factors) of = HS_F(hs_factor)(x);
    HS_REAL head = HS_F(hs_leading_half)(of.excess);
    HS_REAL tail = (of.excess - head) - HS_F(hs_log_shortfall)(of.excess);
    HS_REAL small = (of.exponent * of_two.tail + head * of_e.tail) + tail * (of_e.head + of_e.tail);
    return HS_F(hs_log_or_special)(x, of.exponent * of_two.head + (head * of_e.head + small));
}

HS_INLINE HS_REAL HS_F(hs_log2)(HS_REAL x)
{
    const HS_F(hs_sum) of_two = {1, 0};
    const HS_F(hs_sum) of_e = {HS_EITHER(0x1.7154768p0, 0x1.716p0F),
                               HS_EITHER(-0x1.6a3e80f444178p-27, -0x1.7135a8p-13F)};
    return HS_F(hs_log_to_base)(x, of_two, of_e);
}

HS_INLINE HS_REAL HS_F(hs_log10)(HS_REAL x)
{
    const HS_F(hs_sum) of_two = {HS_EITHER(0x1.34413509f8p-2, 0x1.344p-2F),
                                 HS_EITHER(-0x1.80433b83b532ap-44, 0x1.3509f8p-18F)};
    const HS_F(hs_sum) of_e = {HS_EITHER(0x1.bcb7b2p-2, 0x1.bc8p-2F),
                               HS_EITHER(-0x1.5b235e39ab2a9p-27, 0x1.bd8a94p-13F)};
    return HS_F(hs_log_to_base)(x, of_two, of_e);
}

/* The sine of the angle with so many more quarter turns, but for its sign. */
HS_INLINE HS_F(hs_sum) HS_F(hs_unsigned_sine)(HS_F(hs_angle) angle, HS_REAL_BITS more)
{
    HS_REAL r = angle.head;
    HS_REAL z = r * r;
    HS_REAL sine = angle.tail + r * z * HS_F(hs_sin_series)(z);
    HS_REAL cosine = (z * z * HS_F(hs_cos_series)(z) - r * angle.tail) - HS_HALF * z;
    bool odd = ((angle.quarters + more) & 1) != 0;
    HS_F(hs_sum) sum = {HS_F(hs_choose)(odd, 1, r), HS_F(hs_choose)(odd, cosine, sine)};
    return sum;
}

/* In these three, `angle` is that of |x|. */
HS_INLINE HS_REAL HS_F(hs_sin_of)(HS_F(hs_angle) angle, HS_REAL_BITS sign)
{
    HS_F(hs_sum) sine = HS_F(hs_unsigned_sine)(angle, 0);
    return HS_F(hs_negate_if)(sine.head + sine.tail, angle.quarters >> 1 ^ sign);
}

HS_INLINE HS_REAL HS_F(hs_cos_of)(HS_F(hs_angle) angle, HS_REAL_BITS sign)
{
    (void)sign;
    angle.quarters++;
    return HS_F(hs_sin_of)(angle, 0);
}

/* Half of the quotient's digits, and then the rest from their exact remainder. */
HS_INLINE HS_REAL HS_F(hs_tan_of)(HS_F(hs_angle) angle, HS_REAL_BITS sign)
{
    HS_F(hs_sum) above = HS_F(hs_unsigned_sine)(angle, 0);
    HS_F(hs_sum) below = HS_F(hs_unsigned_sine)(angle, 1);
    HS_REAL inverse = 1 / (below.head + below.tail);
    HS_REAL quotient = HS_F(hs_leading_half)((above.head + above.tail) * inverse);
    HS_REAL head = HS_F(hs_leading_half)(below.head + below.tail);
    HS_REAL tail = (below.head - head) + below.tail;
    HS_REAL remainder = ((above.head - quotient * head) + above.tail) - quotient * tail;
    return HS_F(hs_negate_if)(quotient + remainder * inverse, angle.quarters ^ sign);
}

/* Infinity is near: it gives NaN that way. */
HS_INLINE bool HS_F(hs_angle_is_far)(HS_REAL x)
{
    return (HS_F(fabs)(x) > HS_LARGEST_NEAR_ANGLE) & (HS_F(fabs)(x) < (HS_REAL)INFINITY);
}

HS_INLINE HS_F(hs_angle) HS_F(hs_any_angle)(HS_REAL x)
{
    return HS_F(hs_angle_is_far)(x) ? HS_F(hs_far_angle)(x) : HS_F(hs_near_angle)(x);
}

#define HS_DEFINE_CIRCULAR(name)                                                         \
    HS_INLINE HS_REAL HS_F(name##_near)(HS_REAL x)                                       \
    {                                                                                    \
        return HS_F(name##_of)(HS_F(hs_near_angle)(HS_F(fabs)(x)), HS_F(hs_sign_of)(x)); \
    }                                                                                    \
    HS_INLINE HS_REAL HS_F(name)(HS_REAL x)                                              \
    {                                                                                    \
        return HS_F(name##_of)(HS_F(hs_any_angle)(HS_F(fabs)(x)), HS_F(hs_sign_of)(x));  \
    }
HS_DEFINE_CIRCULAR(hs_sin)
HS_DEFINE_CIRCULAR(hs_cos)
HS_DEFINE_CIRCULAR(hs_tan)

/* eighths * pi/4 + t + t * bend, rounded about once. |t| is under the first term, if there is one.
 */
HS_INLINE HS_REAL HS_F(hs_arc)(HS_REAL eighths, HS_REAL t, HS_REAL bend)
{
    HS_REAL base = eighths * HS_EITHER(0x1.921fb54442d18p-1, 0x1.921fbp-1F);
    HS_REAL small = eighths * HS_EITHER(0x1.1a62633145c07p-55, 0x1.5110b4p-23F) + t * bend;
    HS_REAL head = base + t;
    return head + (((base - head) + t) + small);
}

/* eighths * pi/4 + asin(x). Past 1/2 it uses asin(x) = pi/2 - 2 asin(sqrt((1 - x) / 2)). */
HS_INLINE HS_REAL HS_F(hs_arc_of_sine)(HS_REAL eighths, HS_REAL x)
{
    bool steep = HS_F(fabs)(x) > HS_HALF;
    HS_REAL z = HS_F(hs_choose)(steep, HS_HALF - HS_HALF * HS_F(fabs)(x), x * x);
    HS_REAL t = HS_F(hs_choose)(steep, HS_F(copysign)(2 * HS_F(sqrt)(z), -x), x);
    HS_REAL more = HS_F(hs_choose)(steep, HS_F(copysign)((HS_REAL)2, x), 0);
    return HS_F(hs_arc)(eighths + more, t, z * HS_F(hs_asin_series)(z));
}

HS_INLINE HS_REAL HS_F(hs_asin)(HS_REAL x)
{
    return HS_F(copysign)(HS_F(hs_arc_of_sine)(0, x), x);
}

HS_INLINE HS_REAL HS_F(hs_acos)(HS_REAL x)
{
    return HS_F(hs_arc_of_sine)(2, -x);
}

/* Folds the point into the first eighth of a turn, and measures from its nearer edge. */
HS_INLINE HS_REAL HS_F(hs_atan2)(HS_REAL y, HS_REAL x)
{
    bool steep = HS_F(fabs)(y) > HS_F(fabs)(x);
    HS_REAL larger = HS_F(fabs)(HS_F(hs_choose)(steep, y, x));
    /* Scaled so that their sum is finite and the comparison is of normal numbers. */
    HS_REAL scale = HS_F(hs_choose)(larger > 0x1p60F, 0.25F, 0x1p30F);
    HS_REAL run = larger * scale;
    HS_REAL rise = HS_F(fabs)(HS_F(hs_choose)(steep, x, y)) * scale;
    bool diagonal = (rise > (HS_REAL)0.55 * run) | ((rise == run) & (run > 0));
    HS_REAL t =
        HS_F(hs_choose)(diagonal, rise - run, rise) / (run + HS_F(hs_choose)(diagonal, rise, 0));
    t = HS_F(hs_choose)(rise == run, 0, t);

    bool left = HS_F(hs_sign_of)(x) != 0;
    HS_REAL eighths = HS_F(hs_choose)(diagonal, 1, HS_F(hs_choose)(steep, 2, 0));
    eighths = HS_F(hs_choose)(left, 4 - eighths, eighths);
    t = HS_F(hs_negate_if)(HS_F(hs_choose)(steep, -t, t), HS_F(hs_sign_of)(x));
    return HS_F(copysign)(HS_F(hs_arc)(eighths, t, t * t * HS_F(hs_atan_series)(t * t)), y);
}

HS_INLINE HS_REAL HS_F(hs_atan)(HS_REAL x)
{
    return HS_F(hs_atan2)(x, 1);
}

HS_INLINE bool HS_F(hs_is_whole)(HS_REAL size)
{
    const HS_REAL all_whole = HS_EITHER(0x1p52, 0x1p23F);
    return (size >= all_whole) | ((size + all_whole) - all_whole == size);
}

/* x^y, given |x|^y as it is for finite x other than 0, and y that is not NaN. */
HS_INLINE HS_REAL HS_F(hs_power_or_special)(HS_REAL x, HS_REAL y, HS_REAL power)
{
    const HS_REAL infinity = (HS_REAL)INFINITY;
    bool whole = HS_F(hs_is_whole)(HS_F(fabs)(y));
    bool odd = whole & !HS_F(hs_is_whole)(HS_HALF * HS_F(fabs)(y));
    bool extreme = (x == 0) | (HS_F(fabs)(x) == infinity);
    HS_REAL limit = HS_F(hs_choose)((x == 0) ^ (y > 0), infinity, 0);
    HS_REAL result =
        HS_F(copysign)(HS_F(hs_choose)(extreme, limit, power), HS_F(hs_choose)(odd, x, 0));
    bool undefined = (x != x) | (y != y) | ((x < 0) & !extreme & !whole);
    result = HS_F(hs_choose)(undefined, (HS_REAL)NAN, result);
    return HS_F(hs_choose)((x == 1) | (y == 0), 1, result);
}
