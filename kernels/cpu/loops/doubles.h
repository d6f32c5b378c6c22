/* A SIMD register of doubles, for floating-point sums. The compiler may not reorder additions,
 * so it cannot vectorise such a sum by itself. */
#ifndef HS_CPU_LOOPS_DOUBLES_H
#define HS_CPU_LOOPS_DOUBLES_H

#include "common/folds.h"
#include "cpu/loops/isa.h"

typedef double doubles __attribute__((vector_size(HS_REGISTER_BYTES)));
enum { DOUBLES = HS_REGISTER_BYTES / sizeof(double) };

HS_INLINE doubles load_doubles(const double *values)
{
    doubles vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

HS_INLINE doubles load_singles(const float *values)
{
#ifdef __AVX512F__
    return _mm512_cvtps_pd(_mm256_loadu_ps(values));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(values));
#else
    return (doubles){values[0], values[1]};
#endif
}

#ifdef __AVX2__
HS_INLINE __m128i first_lanes(int count)
{
    return _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3));
}
#endif

/* Loads fewer values than fill a register, and zeroes the other lanes. It reads nothing past
 * them. */
HS_INLINE doubles load_partial(const void *values, bool singles, int count)
{
#ifdef __AVX512F__
    __mmask8 lanes = (__mmask8)((1U << count) - 1);
    return singles ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(lanes, values))
                   : _mm512_maskz_loadu_pd(lanes, values);
#elif defined(__AVX2__)
    return singles ? _mm256_cvtps_pd(_mm_maskload_ps(values, first_lanes(count)))
                   : _mm256_maskload_pd(values, _mm256_cvtepi32_epi64(first_lanes(count)));
#else
    double first = 0;
    if (count && singles)
        first = *(const float *)values;
    else if (count)
        memcpy(&first, values, sizeof first);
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

/* Stores the first `count` lanes, which may be all. */
HS_INLINE void store_some(void *to, doubles vector, int count)
{
    if (count == DOUBLES)
        memcpy(to, &vector, sizeof vector);
    else
        store_partial(to, vector, count);
}

HS_INLINE doubles zero_nan(doubles vector)
{
    __typeof__(vector < 0) present = vector >= -INFINITY;
    return (doubles)((__typeof__(present))vector & present);
}

HS_INLINE bool has_nan(doubles vector)
{
#ifdef __AVX512F__
    return _mm512_cmp_pd_mask(vector, vector, _CMP_UNORD_Q);
#elif defined(__AVX2__)
    return _mm256_movemask_pd(_mm256_cmp_pd(vector, vector, _CMP_UNORD_Q));
#else
    return isunordered(vector[0], vector[1]);
#endif
}

/* Returns a - b, computed as a * 1 - b. AMD's processors have separate units for adding and for
 * multiplying, and a compensated sum would leave the latter idle. */
HS_INLINE doubles subtract_by_multiplier(doubles a, doubles b)
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    __m256d one = _mm256_set1_pd(1);
    __asm__("" : "+x"(one)); /* The compiler would simplify the product away. */
    return _mm256_fmsub_pd(a, one, b);
#else
    return a - b;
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
    doubles taken = subtract_by_multiplier(high, sums.high);
    doubles error = subtract_by_multiplier(sums.high, subtract_by_multiplier(high, taken)) +
                    subtract_by_multiplier(x, taken);
    return (pairs){high, sums.low + error};
}

/* The same for one compensated sum in memory, whose error term lies `plane` words further on. */
HS_INLINE void add_to_pair(uint64_t *words, int64_t plane, double x)
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    double one = 1;
    __asm__("" : "+x"(one));
    double before = hs_f64_from_bits(*words);
    double sum = before + x;
    double taken = fma(sum, one, -before);
    *words = hs_f64_bits(sum);
    hs_float_add(words + plane, fma(before, one, -fma(sum, one, -taken)) + fma(x, one, -taken));
#else
    hs_pair_add(words, plane, x, -0.0);
#endif
}

HS_INLINE double sum_lanes(doubles vector)
{
#ifdef __AVX512F__
    return _mm512_reduce_add_pd(vector);
#elif defined(__AVX2__)
    return (vector[0] + vector[2]) + (vector[1] + vector[3]);
#else
    return vector[0] + vector[1];
#endif
}

#endif
