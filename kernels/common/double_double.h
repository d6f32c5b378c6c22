/* Double-double arithmetic (Dekker): a number is the unevaluated sum of two doubles, and so carries
 * about 106 bits. */
#ifndef HS_COMMON_DOUBLE_DOUBLE_H
#define HS_COMMON_DOUBLE_DOUBLE_H

#include "common/folds.h"

typedef struct {
    double high, low;
} hs_double_double;

/* This stands in for a compound literal, which CUDA C++ lacks. */
HS_INLINE hs_double_double hs_dd(double high, double low)
{
    hs_double_double number = {high, low};
    return number;
}

HS_INLINE hs_double_double hs_two_sum(double a, double b)
{
    double sum = a + b;
    return hs_dd(sum, isfinite(sum) ? hs_sum_error(a, b, sum) : 0);
}

/* FastTwoSum, which is exact if a is zero or no smaller than b. */
HS_INLINE hs_double_double hs_fast_two_sum(double a, double b)
{
    double sum = a + b;
    return hs_dd(sum, b - (sum - a));
}

HS_INLINE hs_double_double hs_dd_add(hs_double_double a, hs_double_double b)
{
    hs_double_double sum = hs_two_sum(a.high, b.high);
    return hs_two_sum(sum.high, sum.low + (a.low + b.low));
}

HS_INLINE hs_double_double hs_dd_multiply(hs_double_double a, hs_double_double b)
{
    double product = a.high * b.high;
    return hs_two_sum(product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high));
}

HS_INLINE hs_double_double hs_dd_subtract(hs_double_double a, hs_double_double b)
{
    return hs_dd_add(a, hs_dd(-b.high, -b.low));
}

HS_INLINE hs_double_double hs_dd_divide(hs_double_double a, hs_double_double b)
{
    double quotient = a.high / b.high;
    return hs_two_sum(quotient,
                      hs_dd_subtract(a, hs_dd_multiply(hs_dd(quotient, 0), b)).high / b.high);
}

#endif
