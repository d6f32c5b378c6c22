/* Computes a vector's bin codes, which are the same as common/bins.h gives one at a time.
 *
 * For linear and logarithmic bins, a branch-free loop estimates each bin by arithmetic, and
 * flags the estimates that fall within their error margin of an edge. Only those few are then
 * compared with the edge itself. */
#include "cpu/loops/bins.h"

#include <float.h>

#include "cpu/loops/isa.h"
#include "cpu/loops/moves.h"

/* With no more bins than this, comparing with every edge beats searching. */
enum { FEW_BINS = 32 };

/* A fast log2 whose error is at most 2^-21 before the final rounding. Arguments below FLT_MIN
 * are treated as FLT_MIN. */
HS_INLINE float rough_log2(float x)
{
    const uint32_t root_half = 0x3f3504f3;
    uint32_t shifted = hs_f32_bits(x > FLT_MIN ? x : FLT_MIN) - root_half;
    float mantissa = hs_f32_from_bits((shifted & 0x7fffffU) + root_half);
    float s = (mantissa - 1) / (mantissa + 1);
    float square = s * s;
    float series = ((0.412198583F * square + 0.577078016F) * square + 0.961796694F) * square;
    return (float)((int32_t)shifted >> 23) + (series + 2.88539008F) * s;
}

/* Returns the width of the bins if it gives each lower edge exactly, and otherwise 0. */
static double exact_width(const hs_bins *bins)
{
    double width = (bins->high - bins->low) / bins->count;
    bool exact = bins->spacing == HS_SPACING_LINEAR;
    for (int32_t k = 0; exact && k < bins->count; k++)
        exact = bins->edges[k] == k * width + bins->low;
    return exact ? width : 0;
}

static void prepare(hs_bin_method *binning, const hs_bins *bins)
{
    *binning = (hs_bin_method){.bins = bins};
    bool logarithmic = bins->spacing == HS_SPACING_LOG;
    if (!logarithmic && bins->spacing != HS_SPACING_LINEAR)
        return;
    double magnitude = fmax(fabs(bins->low), fabs(bins->high));
    if (!(magnitude < 0x1p100 && bins->scale < 0x1p100 && (!logarithmic || bins->low > 0x1p-100)))
        return;
    /* The margin grows by the rounding errors of single precision: those of the operand and the
     * origin, and those of the arithmetic. */
    double operand =
        logarithmic ? 16 + fmax(fabs(bins->origin), fabs(hs_log2(bins->high))) : magnitude;
    double margin = bins->margin + 0x1p-23 * (operand * bins->scale + 3 * (bins->count + 2.0));
    if (margin < 0.02)
        *binning = (hs_bin_method){bins, (float)bins->origin, (float)bins->scale, (float)margin,
                                   exact_width(bins)};
}

/* Adding the margin to an estimate makes its whole part the number of any edge that it is close
 * to, on either side. Adding 1 more keeps it positive, so that truncation rounds it down. */
#define DEFINE_ESTIMATE(name, In, Real, measure)                                  \
    static void name(int32_t *codes, hs_BOOL *close, const In *values, int count, \
                     int32_t bin_count, Real origin, Real scale, Real margin)     \
    {                                                                             \
        Real top = (Real)bin_count + (Real)1.5;                                   \
        HS_EACH (i, count) {                                                      \
            Real x = (Real)values[i];                                             \
            Real raised = ((measure)-origin) * scale + (1 + margin);              \
            raised = raised > (Real)0.5 ? raised : (Real)0.5;                     \
            raised = raised < top ? raised : top;                                 \
            int32_t whole = (int32_t)raised;                                      \
            close[i] = raised - (Real)whole <= 2 * margin;                        \
            int32_t code = whole > bin_count ? HS_BIN_OVERFLOW : whole - 1;       \
            codes[i] = x != x ? HS_BIN_MISSING : code;                            \
        }                                                                         \
    }
DEFINE_ESTIMATE(linear_singles, float, float, x)
DEFINE_ESTIMATE(log_singles, float, float, rough_log2(x))
DEFINE_ESTIMATE(linear_doubles_roughly, double, float, x)
DEFINE_ESTIMATE(log_doubles_roughly, double, float, rough_log2(x))
DEFINE_ESTIMATE(linear_doubles, double, double, x)
DEFINE_ESTIMATE(log_doubles, double, double, hs_log2(x))

/* Corrects all codes, flagged or not. Those that are right stay as they are. */
HS_INLINE void correct_all(int32_t *codes, const void *values, hs_type type, int count,
                           hs_bins bins, double width)
{
    HS_EACH (i, count) {
        double x = type == HS_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
        int32_t code = codes[i];
        int32_t lower = code - ((code >= 0) & (x < code * width + bins.low));
        codes[i] = ((code == HS_BIN_OVERFLOW) & (x <= bins.high)) ? bins.count - 1 : lower;
    }
}

/* Compares each flagged value with the edge that it is close to, and corrects its code. Whole
 * numbers often all lie on edges, and are then quicker to correct without a list. */
static void correct_near_edges(int32_t *codes, const void *values, hs_type type, int count,
                               const hs_bin_method *binning, const hs_bin_scratch *scratch)
{
    const hs_bins *bins = binning->bins;
    hs_selection_vector close = {.indices = scratch->indices};
    if (!memchr(scratch->flags, 1, count))
        return;
    uint16_t flagged = 0;
    HS_EACH (i, count)
        flagged = (uint16_t)(flagged + scratch->flags[i]);
    if (binning->width != 0 && flagged > count / 8) {
        if (type == HS_F32)
            correct_all(codes, values, HS_F32, count, *bins, binning->width);
        else
            correct_all(codes, values, HS_F64, count, *bins, binning->width);
        return;
    }
    HS_IN_ISA(hs_moves).list_selected(&close, scratch->flags, count);
    for (int k = 0; k < close.count; k++) {
        int i = close.indices[k];
        double x = type == HS_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
        if (codes[i] >= 0)
            codes[i] -= x < bins->edges[codes[i]];
        else if (x <= bins->high)
            codes[i] = bins->count - 1;
    }
}

/* Searches the edges without branches. All elements take each step of the binary search
 * together, so that their loads overlap. */
static void search(int32_t *codes, const double *values, int count, const hs_bins *bins)
{
    const double *edges = bins->edges;
    memset(codes, 0, count * sizeof *codes);
    if (bins->count <= FEW_BINS) {
        for (int32_t k = 1; k < bins->count; k++) {
            double edge = edges[k];
            HS_EACH (i, count)
                codes[i] += values[i] >= edge;
        }
    } else {
        for (int32_t span = bins->count; span > 1; span -= span / 2)
            HS_EACH (i, count)
                codes[i] += -(int32_t)(values[i] >= edges[codes[i] + span / 2]) & (span / 2);
    }
    double low = bins->low;
    double high = bins->high;
    HS_EACH (i, count) {
        int32_t code = values[i] < low ? HS_BIN_UNDERFLOW : codes[i];
        code = values[i] > high ? HS_BIN_OVERFLOW : code;
        codes[i] = values[i] != values[i] ? HS_BIN_MISSING : code;
    }
}

static void bin_integers(int32_t *codes, const void *values, hs_type type, int count, hs_bins bins)
{
    if (type == HS_I64) {
        HS_EACH (i, count)
            codes[i] = hs_bin_of_integer(&bins, ((const int64_t *)values)[i]);
    } else if (bins.first != (int32_t)bins.first) {
        HS_EACH (i, count)
            codes[i] = hs_bin_of_integer(&bins, ((const int32_t *)values)[i]);
    } else {
        int32_t first = (int32_t)bins.first;
        HS_EACH (i, count) {
            int32_t x = ((const int32_t *)values)[i];
            uint32_t code = (uint32_t)x - (uint32_t)first;
            int32_t above = code < (uint32_t)bins.count ? (int32_t)code : HS_BIN_OVERFLOW;
            codes[i] = x < first ? HS_BIN_UNDERFLOW : above;
        }
    }
}

static void bin(int32_t *codes, const void *values, hs_type type, int count,
                const hs_bin_method *binning, const hs_bin_scratch *scratch)
{
    const hs_bins *bins = binning->bins;
    bool linear = bins->spacing == HS_SPACING_LINEAR;
    if (bins->spacing == HS_SPACING_INTEGER) {
        bin_integers(codes, values, type, count, *bins);
        return;
    }
    if (type == HS_F32 && binning->margin == 0) {
        HS_EACH (i, count)
            scratch->doubles[i] = ((const float *)values)[i];
        values = scratch->doubles;
        type = HS_F64;
    }
    /* Adding the margin to an estimate is one more rounding, which the margin must also cover. */
    double margin = bins->margin + 0x1p-50 * (bins->count + 2.0);
    if (type == HS_F32) {
        (linear ? linear_singles : log_singles)(codes, scratch->flags, values, count, bins->count,
                                                binning->origin, binning->scale, binning->margin);
    } else if (binning->margin != 0) {
        (linear ? linear_doubles_roughly : log_doubles_roughly)(codes, scratch->flags, values,
                                                                count, bins->count, binning->origin,
                                                                binning->scale, binning->margin);
    } else if (bins->spacing != HS_SPACING_EXPLICIT && margin < 0.2 && bins->count < INT32_MAX) {
        (linear ? linear_doubles : log_doubles)(codes, scratch->flags, values, count, bins->count,
                                                bins->origin, bins->scale, margin);
    } else {
        search(codes, values, count, bins);
        return;
    }
    correct_near_edges(codes, values, type, count, binning, scratch);
}

const hs_bin_loops HS_IN_ISA(hs_bins) = {prepare, bin};
