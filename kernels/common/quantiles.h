/* What a quantile means, given the order statistics of its cell, and the description of quantiles
 * that a device selects from values in its memory. */
#ifndef HS_COMMON_QUANTILES_H
#define HS_COMMON_QUANTILES_H

#include "common/finish.h"

/* Where a quantile lies among a cell's sorted values. */
typedef struct {
    uint64_t rank; /* of the lower of the two values that it needs */
    double onward; /* how far it lies from that value to the next, from 0 to 1 */
} hs_quantile_place;

HS_INLINE hs_quantile_place hs_place_quantile(int64_t count, double fraction)
{
    double position = (double)hs_max(count - 1, 0) * fraction;
    hs_quantile_place place = {(uint64_t)position, position - floor(position)};
    return place;
}

/* Interpolates as NumPy does, except that an infinity that is hit exactly stays one. */
HS_INLINE double hs_interpolate_quantile(double lower, double upper, double onward, bool is_median)
{
    if (onward == 0 || lower == upper)
        return lower;
    if (is_median)
        return hs_plain_f64(isfinite(lower + upper) ? (lower + upper) / 2 : lower / 2 + upper / 2);
    return hs_plain_f64(onward < 0.5 ? lower + (upper - lower) * onward
                                     : upper - (upper - lower) * (1 - onward));
}

/* Says whether a part of the total weight reaches a fraction of it. As in NumPy, the share is
 * rounded to float64 first, so that 1 of 10 reaches the quantile 0.1. */
HS_INLINE bool hs_reaches_fraction(hs_double_double part, hs_double_double total, double fraction)
{
    double share = part.high / total.high;
    /* The low words can matter only in a near tie. */
    return (fabs(share - fraction) > 0x1p-48 ? share : hs_dd_divide(part, total).high) >= fraction;
}

typedef struct {
    uint64_t skipped;   /* the NaN among the values, if there are no bins */
    uint64_t overflows; /* not zero if the weights of a cell sum to infinity */
} hs_quantile_counts;

/* The quantiles of each cell of a strided array of floats. NaN is left out, and a cell without
 * values gives NaN. There is at least one cell, and each has from 1 to 2^32 - 1 elements. */
typedef struct hs_cell_quantiles {
    hs_type type; /* F32 or F64; the elements are aligned to their size */
    hs_shape shape;
    hs_axis_set kept_axes;
    bool is_median, is_weighted;
    int32_t count; /* of quantiles for each cell, or for each of its bins */
    int32_t bins;  /* of each cell, or 0 */

    /* These point into the device's memory. */
    const void *values;
    int64_t strides[HS_MAX_AXES]; /* of the values, in bytes */
    /* With bins, the values are dense in C order, and this has the bin of each. An element whose
     * bin is negative is left out. */
    const int16_t *element_bins;
    /* With weights, the values are dense too, and this has the weight of each. An element whose
     * weight is not positive is left out. */
    const double *weights;
    const double *fractions;
    double *results;            /* `count` for each cell and bin, in C order */
    hs_quantile_counts *counts; /* which start as zeros */
    void *scratch;              /* as large as the backend's quantile_scratch_bytes asks */
} hs_cell_quantiles;

#endif
