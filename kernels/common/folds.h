/* The accumulator. Every statistic is a few folds; a fold is a few 64-bit words a cell.
 *
 * An empty fold is all zeros. Word w of a fold lies `w * plane` words after its first, where
 * `plane` is the number of cells, so that neighbouring cells suit vector loads and MPI. */
#ifndef HS_COMMON_FOLDS_H
#define HS_COMMON_FOLDS_H

#include "common/arithmetic.h"

typedef enum {
    HS_FOLD_COUNT,     /* takes no value */
    HS_FOLD_SUM_INT,   /* of BOOL, I32, I64 or U64; the compiler rules out overflow */
    HS_FOLD_SUM_FLOAT, /* of F32 or F64: a double */
    HS_FOLD_SUM_PAIR,  /* of F64: a double, and the sum of its rounding errors */
    HS_FOLD_SUM_EXACT, /* of F64: a window, then `limbs` signed integers, the highest first */
    HS_FOLD_MAX,       /* of any type but BOOL: the greatest key */
    HS_FOLD_MIN,       /* the greatest inverted key */
    HS_FOLD_ARGMAX,    /* as MAX, then the inverted least position that has that key */
    HS_FOLD_ARGMIN
} hs_fold_kind;

typedef struct {
    hs_fold_kind kind;
    int32_t value;    /* an instruction, as is `position` */
    int32_t position; /* ARGMAX, ARGMIN: an I64 that is not negative */
    int32_t word;     /* where its words start among the reducer's */
    /* SUM_EXACT: a limb holds slices of `limb_bits`, few enough that no sum of a cell's elements
     * can overflow it. So limbs never carry, and adding them commutes. */
    int32_t limb_bits, limbs;
    /* SUM_INT: no value is greater in magnitude, so a backend may sum in narrower integers. */
    uint64_t bound;
} hs_fold;

enum {
    HS_MAX_LIMBS = 8,
    /* The window of a sum with an infinity or NaN. Limb 0 counts +inf, limb 1 -inf, NaN both. */
    HS_WINDOW_NOT_FINITE = 1 << 12
};

HS_INLINE int hs_fold_words(const hs_fold *fold)
{
    if (fold->kind == HS_FOLD_SUM_EXACT)
        return 1 + fold->limbs;
    return fold->kind == HS_FOLD_SUM_PAIR || fold->kind >= HS_FOLD_ARGMAX ? 2 : 1;
}

HS_INLINE void hs_float_add(uint64_t *word, double x)
{
    *word = hs_f64_bits(hs_f64_from_bits(*word) + x);
}

/* What `sum`, the rounded a + b, lost. */
HS_INLINE double hs_sum_error(double a, double b, double sum)
{
    double taken = sum - a;
    return (a - (sum - taken)) + (b - taken);
}

HS_INLINE void hs_pair_add(uint64_t *words, int64_t plane, double high, double low)
{
    double before = hs_f64_from_bits(words[0]);
    double sum = before + high;
    words[0] = hs_f64_bits(sum);
    hs_float_add(words + plane, hs_sum_error(before, high, sum) + low);
}

HS_INLINE void hs_max_add(uint64_t *word, uint64_t key)
{
    *word = key > *word ? key : *word;
}

HS_INLINE void hs_arg_add(uint64_t *words, int64_t plane, uint64_t key, uint64_t inverted_position)
{
    if (key > words[0] || (key == words[0] && inverted_position > words[plane])) {
        words[0] = key;
        words[plane] = inverted_position;
    }
}

/* Exact sums cut a double's magnitude along a fixed grid of bits, whose bit 0 is worth 2^-1074.
 * Window t keeps slices t - 1, t - 2, ... of that grid, and drops those past its last limb. A slice
 * depends on its value alone, so the state does not depend on the order of adding. */
HS_INLINE int hs_exact_lowest_bit(double x)
{
    int exponent = (int)(hs_f64_bits(x) >> 52 & 0x7ff);
    return exponent - (exponent > 0);
}

/* The least window that holds x. It never falls as |x| grows. */
HS_INLINE uint64_t hs_exact_window(const hs_fold *fold, double x)
{
    if (x - x != 0)
        return HS_WINDOW_NOT_FINITE;
    return x == 0 ? 0 : (uint64_t)((hs_exact_lowest_bit(x) + 52) / fold->limb_bits + 1);
}

/* What x adds to a limb of a window that holds it. */
HS_INLINE int64_t hs_exact_slice(const hs_fold *fold, uint64_t window, int limb, double x)
{
    if (window == HS_WINDOW_NOT_FINITE)
        return limb < 2 && x - x != 0 && !(limb == 0 ? x < 0 : x > 0);
    uint64_t bits = hs_f64_bits(x);
    uint64_t hidden = (uint64_t)((bits >> 52 & 0x7ff) != 0) << 52;
    uint64_t mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | hidden;
    int shift = hs_exact_lowest_bit(x) - ((int)window - 1 - limb) * fold->limb_bits;
    if (shift >= 64 || shift <= -64)
        return 0;
    uint64_t moved = shift >= 0 ? mantissa << shift : mantissa >> -shift;
    int64_t slice = (int64_t)(moved & ((UINT64_C(1) << fold->limb_bits) - 1));
    return x < 0 ? -slice : slice;
}

HS_INLINE void hs_exact_raise(const hs_fold *fold, uint64_t *words, int64_t plane, uint64_t window)
{
    if (window <= words[0])
        return;
    int64_t rise = (int64_t)(window - words[0]);
    for (int64_t limb = fold->limbs; limb >= 1; limb--)
        words[limb * plane] = limb > rise ? words[(limb - rise) * plane] : 0;
    words[0] = window;
}

HS_INLINE void hs_exact_add(const hs_fold *fold, uint64_t *words, int64_t plane, double x)
{
    hs_exact_raise(fold, words, plane, hs_exact_window(fold, x));
    for (int limb = 0; limb < fold->limbs; limb++)
        words[(1 + limb) * plane] += (uint64_t)hs_exact_slice(fold, words[0], limb, x);
}

/* Adds one cell's fold to another's. Each pointer is to the fold's first word. */
HS_INLINE void hs_fold_merge(const hs_fold *fold, uint64_t *into, int64_t into_plane,
                             const uint64_t *from, int64_t from_plane)
{
    switch (fold->kind) {
    case HS_FOLD_COUNT:
    case HS_FOLD_SUM_INT:
        *into += *from;
        break;
    case HS_FOLD_SUM_FLOAT:
        hs_float_add(into, hs_f64_from_bits(*from));
        break;
    case HS_FOLD_SUM_PAIR:
        hs_pair_add(into, into_plane, hs_f64_from_bits(*from), hs_f64_from_bits(from[from_plane]));
        break;
    case HS_FOLD_SUM_EXACT:
        hs_exact_raise(fold, into, into_plane, *from);
        for (int64_t limb = 1, rise = (int64_t)(*into - *from); limb + rise <= fold->limbs; limb++)
            into[(limb + rise) * into_plane] += from[limb * from_plane];
        break;
    case HS_FOLD_MAX:
    case HS_FOLD_MIN:
        hs_max_add(into, *from);
        break;
    case HS_FOLD_ARGMAX:
    case HS_FOLD_ARGMIN:
        hs_arg_add(into, into_plane, *from, from[from_plane]);
        break;
    }
}

#endif
