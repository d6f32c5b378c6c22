/* Loops that decide which elements a reducer adds, and to which cells. */
#include "cpu/loops/vector.h"

static int count_set(const hs_BOOL *mask, int count)
{
    uint16_t set = 0;
    HS_EACH (i, count)
        set = (uint16_t)(set + mask[i]);
    return set;
}

static bool all_present(const void *present, hs_type type, int count)
{
    if (type == HS_BOOL)
        return !memchr(present, 0, count);
    /* Magnitudes above infinity's are NaN. */
    if (type == HS_F32) {
        int32_t greatest = 0;
        HS_EACH (i, count) {
            int32_t magnitude = (int32_t)(hs_f32_bits(((const float *)present)[i]) & INT32_MAX);
            greatest = magnitude > greatest ? magnitude : greatest;
        }
        return greatest <= (int32_t)hs_f32_bits(INFINITY);
    }
    uint64_t borrows = 0;
    HS_EACH (i, count)
        borrows |= hs_f64_bits(INFINITY) - (hs_f64_bits(((const double *)present)[i]) & INT64_MAX);
    return !(borrows & HS_SIGN_BIT);
}

static void keep_present(hs_BOOL *mask, const void *present, hs_type type, int count)
{
    if (type == HS_BOOL) {
        HS_EACH (i, count)
            mask[i] &= ((const hs_BOOL *)present)[i];
    } else if (type == HS_F32) {
        HS_EACH (i, count)
            mask[i] = isnan(((const float *)present)[i]) ? 0 : mask[i];
    } else {
        HS_EACH (i, count)
            mask[i] = isnan(((const double *)present)[i]) ? 0 : mask[i];
    }
}

static bool all_within(const int32_t *codes, int32_t bin_count, int count)
{
    uint32_t greatest = 0;
    HS_EACH (i, count)
        greatest = (uint32_t)codes[i] > greatest ? (uint32_t)codes[i] : greatest;
    return greatest < (uint32_t)bin_count;
}

static void keep_coded(hs_BOOL *mask, const int32_t *codes, int count)
{
    HS_EACH (i, count)
        mask[i] &= codes[i] != HS_BIN_MISSING;
}

static void tally_outside(hs_tallies *tallies, int axis, const hs_BOOL *mask, const int32_t *codes,
                          int32_t bin_count, int count)
{
    uint16_t outside = 0;
    uint16_t below = 0;
    HS_EACH (i, count) {
        outside = (uint16_t)(outside + (mask[i] & ((uint32_t)codes[i] >= (uint32_t)bin_count)));
        below = (uint16_t)(below + (mask[i] & (codes[i] == HS_BIN_UNDERFLOW)));
    }
    tallies->underflow[axis] += below;
    tallies->overflow[axis] += outside - below;
}

static const int32_t *flatten_within(int32_t *bins, const hs_reducer *reducer,
                                     const void *const *values, int count)
{
    const int32_t *outer = values[reducer->bin_codes[0]];
    for (int axis = 1; axis < reducer->bin_axes; axis++, outer = bins) {
        const int32_t *codes = values[reducer->bin_codes[axis]];
        int32_t bin_count = reducer->bin_counts[axis];
        HS_EACH (i, count)
            bins[i] = outer[i] * bin_count + codes[i];
    }
    return outer;
}

/* Also takes what is outside the bins out of the mask. */
static const int32_t *flatten(int32_t *bins, hs_BOOL *mask, const hs_reducer *reducer,
                              const void *const *values, int count)
{
    for (int axis = 0; axis < reducer->bin_axes; axis++) {
        const int32_t *codes = values[reducer->bin_codes[axis]];
        uint32_t bin_count = reducer->bin_counts[axis];
        HS_EACH (i, count) {
            int32_t outer = axis ? bins[i] : 0;
            bool within = ((uint32_t)codes[i] < bin_count) & (outer != HS_NONE);
            int32_t flat = (int32_t)((uint32_t)outer * bin_count + (uint32_t)codes[i]);
            bins[i] = within ? flat : HS_NONE;
            mask[i] &= within;
        }
    }
    return bins;
}

static hs_screened screen(const hs_scan *scan, const hs_reducer *reducer, const void *const *values,
                          int count, hs_BOOL *mask, int32_t *bins, hs_tallies *tallies)
{
    const hs_BOOL *where = reducer->where == HS_NONE ? NULL : values[reducer->where];
    hs_screened screened = {where && memchr(where, 0, count) ? where : NULL, NULL};
    hs_axis_set strays = 0;
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        if (!all_within(values[reducer->bin_codes[axis]], reducer->bin_counts[axis], count))
            strays |= 1U << axis;
    int32_t present = reducer->present;
    bool gaps = present != HS_NONE &&
                !all_present(values[present], scan->instructions[present].type, count);
    if (gaps || strays) {
        if (screened.mask)
            memcpy(mask, screened.mask, count);
        else
            memset(mask, 1, count);
        tallies->missing += screened.mask ? count_set(mask, count) : count;
        if (gaps)
            keep_present(mask, values[present], scan->instructions[present].type, count);
        for (int axis = 0; axis < reducer->bin_axes; axis++)
            if (hs_has_axis(strays, axis))
                keep_coded(mask, values[reducer->bin_codes[axis]], count);
        tallies->missing -= count_set(mask, count);
        for (int axis = 0; axis < reducer->bin_axes; axis++)
            if (hs_has_axis(strays, axis))
                tally_outside(tallies, axis, mask, values[reducer->bin_codes[axis]],
                              reducer->bin_counts[axis], count);
        screened.mask = mask;
    }
    if (strays)
        screened.bins = flatten(bins, mask, reducer, values, count);
    else if (reducer->bin_axes)
        screened.bins = flatten_within(bins, reducer, values, count);
    return screened;
}

static int count_equal(const int32_t *a, const int32_t *b, int count)
{
    int equal = 0;
    HS_EACH (i, count)
        equal += a[i] == b[i];
    return equal;
}

static void find_cells(int32_t *cells, const int64_t *offsets, const int32_t *bins,
                       int32_t bin_count, int count)
{
    HS_EACH (i, count)
        cells[i] = (int32_t)offsets[i] * bin_count + (bins ? bins[i] : 0);
}

const hs_mask_loops HS_IN_ISA(hs_masks) = {screen, count_equal, find_cells};
