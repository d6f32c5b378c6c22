/* A register of doubles, for sums: a compiler may not split one into lanes by itself. */
#ifndef HS_CPU_LOOPS_DOUBLES_H
#define HS_CPU_LOOPS_DOUBLES_H

#include "cpu/loops/vector.h"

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

/* Fewer than a register, spread among its lanes in any way; the others are zero. */
HS_INLINE doubles load_last(const void *values, bool singles, int count)
{
#ifdef __AVX512F__
    __mmask8 lanes = (__mmask8)((1U << count) - 1);
    return singles ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(lanes, values))
                   : _mm512_maskz_loadu_pd(lanes, values);
#else
    double sum = 0;
    for (int i = 0; i < count && i < DOUBLES; i++)
        sum += singles ? ((const float *)values)[i] : ((const double *)values)[i];
    return (doubles){sum};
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
