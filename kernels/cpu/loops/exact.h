/* Exact sums at the speed of floating point, with the state that folds.h defines.
 *
 * Scaling by a power of two puts a value's top slice before the point. Truncating takes it off,
 * and scaling what is left brings up the next. No step rounds a bit that a limb keeps. */
#ifndef HS_CPU_LOOPS_EXACT_H
#define HS_CPU_LOOPS_EXACT_H

#include "cpu/loops/vector.h"

/* Wider slices do not fit the conversion in take_slice. */
enum { MAX_FAST_LIMB_BITS = 51 };

HS_INLINE double limb_radix(const hs_fold *fold)
{
    return (double)(UINT64_C(1) << fold->limb_bits);
}

/* Multiplies x so that its top slice is whole. The product is under the radix if the window holds
 * x, and is not if x is for hs_exact_add: for a window that must rise, or one at either extreme. */
HS_INLINE double scale_to_window(double x, uint64_t window, uint32_t limb_bits)
{
    int64_t exponent = 1023 + 1074 + (int64_t)limb_bits - (int64_t)((uint32_t)window * limb_bits);
    bool usable = (exponent > 0) & (exponent < 2046) & (limb_bits <= MAX_FAST_LIMB_BITS);
    double scaled = x * hs_f64_from_bits((uint64_t)(usable ? exponent : 2047) << 52);
    return x == 0 ? 0 : scaled;
}

HS_INLINE uint64_t take_slice(double *rest, double radix)
{
    double whole = trunc(*rest);
    double before = *rest;
    *rest = (before - whole) * radix;
#ifdef __AVX512DQ__
    return (uint64_t)(int64_t)before;
#else
    return hs_f64_bits(whole + 0x1.8p52) - hs_f64_bits(0x1.8p52);
#endif
}

HS_INLINE void exact_add(const hs_fold *fold, uint64_t *words, int64_t plane, double x)
{
    double radix = limb_radix(fold);
    double rest = scale_to_window(x, *words, fold->limb_bits);
    if (fabs(rest) < radix) {
        for (int limb = 1; limb <= fold->limbs; limb++)
            words[limb * plane] += take_slice(&rest, radix);
    } else {
        hs_exact_add(fold, words, plane, x);
    }
}

/* Each value to its own cell. */
static void exact_across(const hs_fold *fold, uint64_t *words, int64_t plane, const double *values,
                         int count)
{
    _Alignas(64) double rests[HS_MAX_WIDTH];
    double radix = limb_radix(fold);
    uint32_t limb_bits = fold->limb_bits;
    int64_t misfits = 0;
    HS_EACH (i, count) {
        rests[i] = scale_to_window(values[i], words[i], limb_bits);
        misfits += !(fabs(rests[i]) < radix);
    }
    for (int i = 0; misfits && i < count; i++) {
        if (fabs(rests[i]) < radix)
            continue;
        hs_exact_raise(fold, words + i, plane, hs_exact_window(fold, values[i]));
        rests[i] = scale_to_window(values[i], words[i], limb_bits);
        if (!(fabs(rests[i]) < radix)) {
            hs_exact_add(fold, words + i, plane, values[i]);
            rests[i] = 0;
        }
    }
    for (int limb = 1; limb <= fold->limbs; limb++) {
        uint64_t *sums = words + limb * plane;
        HS_EACH (i, count)
            sums[i] += take_slice(&rests[i], radix);
    }
}

/* All values to one cell. */
static void exact_along(const hs_fold *fold, uint64_t *words, int64_t plane, const double *values,
                        int count)
{
    int64_t greatest = 0;
    HS_EACH (i, count)
        greatest = hs_max(greatest, (int64_t)(hs_f64_bits(values[i]) & INT64_MAX));
    double largest = hs_f64_from_bits(greatest);
    if (greatest == 0 || (*words == HS_WINDOW_NOT_FINITE && isfinite(largest)))
        return;
    hs_exact_raise(fold, words, plane, hs_exact_window(fold, largest));
    double scale = scale_to_window(1, *words, fold->limb_bits);
    if (isinf(scale)) {
        for (int i = 0; i < count; i++)
            hs_exact_add(fold, words, plane, values[i]);
        return;
    }
    _Alignas(64) double rests[HS_MAX_WIDTH];
    double radix = limb_radix(fold);
    /* Two limbs a pass; the second is dropped if it is past the last. */
    for (int limb = 1; limb <= fold->limbs; limb += 2, values = rests, scale = 1) {
        uint64_t high = 0;
        uint64_t low = 0;
        HS_EACH (i, count) {
            double rest = values[i] * scale;
            high += take_slice(&rest, radix);
            low += take_slice(&rest, radix);
            rests[i] = rest;
        }
        words[limb * plane] += high;
        if (limb < fold->limbs)
            words[(limb + 1) * plane] += low;
    }
}

#endif
