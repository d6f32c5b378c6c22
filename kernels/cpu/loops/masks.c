/* Builds a reducer's mask. Most vectors have nothing missing and nothing outside the bins, so
 * cheap tests for that come first. */
#include "cpu/loops/masks.h"

#include "cpu/loops/isa.h"

static int count_set(const hs_BOOL *mask, int count)
{
    uint16_t set = 0;
    HS_EACH (i, count)
        set = (uint16_t)(set + mask[i]);
    return set;
}

/* Tests for NaN with integer arithmetic: a NaN's magnitude bits exceed those of infinity, so
 * subtracting them from infinity's sets the top bit. This may be the only loop to read the
 * values, so it prefetches. */
#define DEFINE_HAS_NAN(name, Real, Bits, bits_of)                                                 \
    static bool name(const Real *values, int count, const void *upcoming)                         \
    {                                                                                             \
        enum { LANES = 2 * HS_LINE_BYTES / sizeof(Real) };                                        \
        const Bits magnitude = (Bits)-1 >> 1;                                                     \
        Bits borrows[LANES] = {0};                                                                \
        Bits any = 0;                                                                             \
        int first = 0;                                                                            \
        for (; first + LANES <= count; first += LANES) {                                          \
            hs_prefetch(upcoming, first * sizeof(Real));                                          \
            hs_prefetch(upcoming, first * sizeof(Real) + HS_LINE_BYTES);                          \
            HS_EACH_LANE (lane, LANES)                                                            \
                borrows[lane] |= bits_of(INFINITY) - (bits_of(values[first + lane]) & magnitude); \
        }                                                                                         \
        for (; first < count; first++)                                                            \
            any |= bits_of(INFINITY) - (bits_of(values[first]) & magnitude);                      \
        HS_EACH_LANE (lane, LANES)                                                                \
            any |= borrows[lane];                                                                 \
        return any > magnitude;                                                                   \
    }
DEFINE_HAS_NAN(singles_have_nan, float, uint32_t, hs_f32_bits)
DEFINE_HAS_NAN(doubles_have_nan, double, uint64_t, hs_f64_bits)

static bool has_missing(const void *present, hs_type type, int count, const void *upcoming)
{
    if (type == HS_BOOL)
        return memchr(present, 0, count) != NULL;
    return type == HS_F32 ? singles_have_nan(present, count, upcoming)
                          : doubles_have_nan(present, count, upcoming);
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

static void reject_missing_codes(hs_BOOL *mask, const int32_t *codes, int count)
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

/* Combines the codes of all bin axes into one index in C order. All codes must be within their
 * bins. */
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

/* Like flatten_within, but an element outside the bins gets HS_NONE and is cleared in the mask. */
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

/* Makes a mask of the elements that `where` keeps and that are not missing, and updates the
 * tallies. `failed` is as in hs_masked, and bit k of `outliers` says that bin axis k has codes
 * outside its bins. */
static void mask_and_tally(const hs_mask_input *request, const hs_BOOL *where, unsigned failed,
                           unsigned outliers)
{
    const hs_reducer *reducer = request->reducer;
    int count = request->count;
    if (where)
        memcpy(request->mask, where, count);
    else
        memset(request->mask, 1, count);
    request->tallies->missing += where ? count_set(where, count) : count;
    for (int k = 0; k < request->presence->count; k++)
        if (failed >> k & 1)
            keep_present(request->mask, request->values[request->presence->values[k]],
                         request->presence->types[k], count);
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        if (outliers >> axis & 1)
            reject_missing_codes(request->mask, request->values[reducer->bin_codes[axis]], count);
    request->tallies->missing -= count_set(request->mask, count);
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        if (outliers >> axis & 1)
            tally_outside(request->tallies, axis, request->mask,
                          request->values[reducer->bin_codes[axis]], reducer->bin_counts[axis],
                          count);
}

static void build_mask(hs_masked *masked, const hs_mask_input *request)
{
    const hs_reducer *reducer = request->reducer;
    const void *const *values = request->values;
    int count = request->count;
    const hs_BOOL *where = reducer->where == HS_NONE ? NULL : values[reducer->where];
    unsigned outliers = 0;
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        if (!all_within(values[reducer->bin_codes[axis]], reducer->bin_counts[axis], count))
            outliers |= 1U << axis;
    /* An outlier that is missing must be tallied as missing, and no fold would see it. */
    *masked = (hs_masked){.mask = where && memchr(where, 0, count) ? where : NULL,
                          .test_count = outliers ? request->presence->count : request->test_count};
    for (int k = 0; k < masked->test_count; k++)
        if (has_missing(values[request->presence->values[k]], request->presence->types[k], count,
                        request->upcoming[k]))
            masked->failed |= 1U << k;
    if (masked->failed || outliers) {
        mask_and_tally(request, masked->mask, masked->failed, outliers);
        masked->mask = request->mask;
    }
    if (outliers)
        masked->bins = flatten(request->bins, request->mask, reducer, values, count);
    else if (reducer->bin_axes)
        masked->bins = flatten_within(request->bins, reducer, values, count);
}

static int count_equal(const int32_t *a, const int32_t *b, int count)
{
    int equal = 0;
    HS_EACH (i, count)
        equal += a[i] == b[i];
    return equal;
}

/* The elements lie `spacing` apart in the vector, and their kept cells `step` apart. */
HS_INLINE void add_to_bins(int32_t *cells, const int32_t *bins, int64_t spacing, uint32_t cell,
                           uint32_t step, int count)
{
    HS_EACH (i, count) {
        cells[i * spacing] = (int32_t)(cell + (uint32_t)bins[i * spacing]);
        cell += step;
    }
}

/* Short rows are taken column by column, which makes the inner loop long. */
static void find_cells(int32_t *cells, const int32_t *bins, int32_t bin_count,
                       const int64_t *strides, hs_row_block block)
{
    enum { SHORT_ROW = 8 };
    const uint32_t start = (uint32_t)(block.offset * bin_count);
    const uint32_t step = (uint32_t)(strides[0] * bin_count);
    const uint32_t row_step = (uint32_t)(strides[1] * bin_count);
    if (block.length < SHORT_ROW)
        for (int i = 0; i < block.length; i++)
            add_to_bins(cells + block.first + i, bins + block.first + i, block.length,
                        start + i * step, row_step, block.rows);
    else
        for (int row = 0, first = block.first; row < block.rows; row++, first += block.length)
            add_to_bins(cells + first, bins + first, 1, start + row * row_step, step, block.length);
}

const hs_mask_loops HS_IN_ISA(hs_masks) = {build_mask, count_equal, find_cells};
