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
    uint64_t exponent = 1023 + 1074 + limb_bits - (uint64_t)(uint32_t)window * limb_bits;
    uint64_t usable = limb_bits <= MAX_FAST_LIMB_BITS ? 2045 : 0;
    double scaled = x * hs_f64_from_bits((exponent - 1 < usable ? exponent : 2047) << 52);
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

HS_INLINE void add_slices(const hs_fold *fold, uint64_t *words, int64_t plane, double rest)
{
    double radix = limb_radix(fold);
    for (int limb = fold->limbs; limb > 0; limb--)
        *(words += plane) += take_slice(&rest, radix);
}

/* For any value. A cell's first comes here, since it raises the window. */
static __attribute__((noinline)) void add_one(const hs_fold *fold, uint64_t *words, int64_t plane,
                                              double x)
{
    hs_exact_raise(fold, words, plane, hs_exact_window(fold, x));
    double scaled = scale_to_window(x, *words, fold->limb_bits);
    if (fabs(scaled) < limb_radix(fold))
        add_slices(fold, words, plane, scaled);
    else
        hs_exact_add(fold, words, plane, x);
}

HS_INLINE void exact_add(const hs_fold *fold, uint64_t *words, int64_t plane, double x)
{
    double scaled = scale_to_window(x, *words, fold->limb_bits);
    if (fabs(scaled) < limb_radix(fold))
        add_slices(fold, words, plane, scaled);
    else
        add_one(fold, words, plane, x);
}

/* Each value to its own cell, but for those that do not fit its window. Returns if there are any.
 */
HS_INLINE bool add_what_fits(const hs_fold *fold, uint64_t *words, int64_t plane,
                             const double *values, int count, int limbs)
{
    double radix = limb_radix(fold);
    uint32_t limb_bits = fold->limb_bits;
    int64_t misfits = 0;
    HS_EACH (i, count) {
        double rest = scale_to_window(values[i], words[i], limb_bits);
        bool fits = fabs(rest) < radix;
        misfits += !fits;
        rest = fits ? rest : 0;
        for (int limb = 1; limb <= limbs; limb++)
            words[limb * plane + i] += take_slice(&rest, radix);
    }
    return misfits;
}

static void exact_across(const hs_fold *fold, uint64_t *words, int64_t plane, const double *values,
                         int count)
{
    /* The loop vectorises for a constant number of limbs, and sums have three or four. */
    bool usual = fold->limbs == 3 || fold->limbs == 4;
    if (usual && !(fold->limbs == 3 ? add_what_fits(fold, words, plane, values, count, 3)
                                    : add_what_fits(fold, words, plane, values, count, 4)))
        return;
    for (int i = 0; i < count; i++)
        if (!usual ||
            !(fabs(scale_to_window(values[i], words[i], fold->limb_bits)) < limb_radix(fold)))
            add_one(fold, words + i, plane, values[i]);
}

HS_INLINE void sum_slices(const hs_fold *fold, uint64_t *words, int64_t plane, const double *values,
                          int count, double scale, int limbs)
{
    double radix = limb_radix(fold);
    uint64_t sums[HS_MAX_LIMBS] = {0};
    for (int i = 0; i < count; i++) {
        double rest = values[i] * scale;
        for (int limb = 0; limb < limbs; limb++)
            sums[limb] += take_slice(&rest, radix);
    }
    for (int limb = 0; limb < limbs; limb++)
        words[(1 + limb) * plane] += sums[limb];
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
            add_one(fold, words, plane, values[i]);
        return;
    }
    if (fold->limbs == 3)
        sum_slices(fold, words, plane, values, count, scale, 3);
    else if (fold->limbs == 4)
        sum_slices(fold, words, plane, values, count, scale, 4);
    else
        sum_slices(fold, words, plane, values, count, scale, fold->limbs);
}

#endif
