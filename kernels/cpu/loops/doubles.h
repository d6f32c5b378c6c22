/* A SIMD register of doubles, for floating-point sums. The compiler may not reorder additions,
 * so it cannot vectorise such a sum by itself. */
#ifndef HS_CPU_LOOPS_DOUBLES_H
#define HS_CPU_LOOPS_DOUBLES_H

#include "common/folds.h"
#include "cpu/loops/bytes.h"

typedef double doubles __attribute__((vector_size(HS_REGISTER_BYTES)));
enum { DOUBLES = HS_REGISTER_BYTES / sizeof(double) };

typedef int64_t lane_masks __attribute__((vector_size(HS_REGISTER_BYTES)));

HS_INLINE doubles load_doubles(const double *values)
{
    doubles vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

/* Loads a register of F64, F32 or I32. */
HS_INLINE doubles load_widened(const void *values, hs_type type)
{
    if (type == HS_F64)
        return load_doubles(values);
#ifdef __AVX512F__
    return type == HS_F32 ? _mm512_cvtps_pd(_mm256_loadu_ps(values))
                          : _mm512_cvtepi32_pd(_mm256_loadu_si256(values));
#elif defined(__AVX2__)
    return type == HS_F32 ? _mm256_cvtps_pd(_mm_loadu_ps(values))
                          : _mm256_cvtepi32_pd(_mm_loadu_si128(values));
#else
    const float *singles = values;
    const int32_t *integers = values;
    return type == HS_F32 ? (doubles){singles[0], singles[1]} : (doubles){integers[0], integers[1]};
#endif
}

/* Like load_widened for the first `count` lanes. It reads nothing past them, and zeroes the
 * others. */
HS_INLINE doubles load_partial(const void *values, hs_type type, int count)
{
#ifdef __AVX512F__
    __mmask8 lanes = (__mmask8)((1U << count) - 1);
    return type == HS_F64   ? _mm512_maskz_loadu_pd(lanes, values)
           : type == HS_F32 ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(lanes, values))
                            : _mm512_cvtepi32_pd(_mm256_maskz_loadu_epi32(lanes, values));
#elif defined(__AVX2__)
    __m128i lanes = _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3));
    return type == HS_F64   ? _mm256_maskload_pd(values, _mm256_cvtepi32_epi64(lanes))
           : type == HS_F32 ? _mm256_cvtps_pd(_mm_maskload_ps(values, lanes))
                            : _mm256_cvtepi32_pd(_mm_maskload_epi32(values, lanes));
#else
    if (count == DOUBLES)
        return load_widened(values, type);
    double first = 0;
    if (count && type == HS_F64)
        memcpy(&first, values, sizeof first);
    else if (count)
        first = type == HS_F32 ? (double)*(const float *)values : *(const int32_t *)values;
    return (doubles){first, 0};
#endif
}

HS_INLINE void store_partial(void *to, doubles vector, int count)
{
#ifdef __AVX512F__
    _mm512_mask_storeu_pd(to, (__mmask8)((1U << count) - 1), vector);
#else
    for (int lane = 0; lane < count && lane < DOUBLES; lane++)
        memcpy((double *)to + lane, &(double){vector[lane]}, sizeof(double));
#endif
}

HS_INLINE doubles zero_where_nan(doubles vector, doubles tested)
{
    return (doubles)((lane_masks)vector & (lane_masks)(tested >= -INFINITY));
}

HS_INLINE doubles zero_where_clear(doubles vector, const hs_BOOL *mask)
{
#ifdef __AVX512F__
    __m128i set = _mm_loadl_epi64((const __m128i *)mask);
    return _mm512_maskz_mov_pd((__mmask8)_mm_test_epi8_mask(set, set), vector);
#elif defined(__AVX2__)
    return (doubles)((lane_masks)vector & (lane_masks)lanes_of_mask(mask, sizeof(double)));
#else
    return (doubles)((lane_masks)vector & (lane_masks){-mask[0], -mask[1]});
#endif
}

/* Takes a where the top bit of a lane of `first` is set, and b elsewhere. */
HS_INLINE doubles choose_lanes(lane_masks first, doubles a, doubles b)
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    return _mm256_blendv_pd(b, a, (__m256d)first);
#else
    first >>= 63;
    return (doubles)((first & (lane_masks)a) | (~first & (lane_masks)b));
#endif
}

/* Says whether the top bit of any lane is set. */
HS_INLINE bool has_sign(lane_masks lanes)
{
#ifdef __AVX512F__
    return _mm512_movepi64_mask((__m512i)lanes);
#elif defined(__AVX2__)
    return _mm256_movemask_pd((__m256d)lanes);
#else
    return (lanes[0] | lanes[1]) < 0;
#endif
}

HS_INLINE bool all_signs(lane_masks lanes)
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    return _mm256_movemask_pd((__m256d)lanes) == 0xf;
#else
    return !has_sign(~lanes);
#endif
}

/* Tests one register or four. A comparison finds a NaN in either of its operands. */
HS_INLINE bool has_nan(const doubles *vectors, int count)
{
    doubles a = vectors[0];
    doubles b = vectors[count / 4];
    doubles c = vectors[count / 2];
    doubles d = vectors[count - 1];
#ifdef __AVX512F__
    return !_kortestz_mask8_u8(_mm512_cmp_pd_mask(a, b, _CMP_UNORD_Q),
                               _mm512_cmp_pd_mask(c, d, _CMP_UNORD_Q));
#elif defined(__AVX2__)
    return _mm256_movemask_pd(
        _mm256_or_pd(_mm256_cmp_pd(a, b, _CMP_UNORD_Q), _mm256_cmp_pd(c, d, _CMP_UNORD_Q)));
#elif defined(__SSE2__)
    return _mm_movemask_pd(_mm_or_pd(_mm_cmpunord_pd(a, b), _mm_cmpunord_pd(c, d)));
#else
    lane_masks numbers =
        (lane_masks)((a >= -INFINITY) & (b >= -INFINITY) & (c >= -INFINITY) & (d >= -INFINITY));
    return !(numbers[0] & numbers[1]);
#endif
}

/* Returns what a * b loses by rounding. */
HS_INLINE doubles product_error(doubles a, doubles b)
{
#ifdef __AVX512F__
    return _mm512_fmsub_pd(a, b, a * b);
#elif defined(__AVX2__)
    return _mm256_fmsub_pd(a, b, a * b);
#else
    return (doubles){fma(a[0], b[0], -(a[0] * b[0])), fma(a[1], b[1], -(a[1] * b[1]))};
#endif
}

/* Returns a + b * sign, where the sign is 1 or -1, by means of a fused multiply-add. AMD's
 * processors have separate units for adding and for multiplying, and a compensated sum would leave
 * the latter idle. The instruction overwrites an operand, so one should be needed no longer. */
HS_INLINE doubles add_by_multiplier(doubles a, doubles b, int sign)
{
#ifdef __AVX2__
    doubles one = (doubles){0} + 1;
    __asm__("" : "+v"(one)); /* The compiler would simplify the product away. */
#endif
#ifdef __AVX512F__
    return sign > 0 ? _mm512_fmadd_pd(b, one, a) : _mm512_fnmadd_pd(b, one, a);
#elif defined(__AVX2__)
    return sign > 0 ? _mm256_fmadd_pd(b, one, a) : _mm256_fnmadd_pd(b, one, a);
#else
    return sign > 0 ? a + b : a - b;
#endif
}

/* A compensated sum in each lane. */
typedef struct {
    doubles high, low;
} pairs;

/* TwoSum, as in hs_pair_add. */
HS_INLINE pairs add_to_pairs(pairs sums, doubles x)
{
    doubles high = sums.high + x;
    doubles taken = high - sums.high;
    doubles error = add_by_multiplier(add_by_multiplier(sums.high, high - taken, -1),
                                      add_by_multiplier(x, taken, -1), 1);
    return (pairs){high, add_by_multiplier(sums.low, error, 1)};
}

#endif
