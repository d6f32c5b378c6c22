/* Bounds the error of a kernel's estimate of a bin. */
#include "cuda/generate/lookup.h"

/* An estimate has 20 bits before its point. */
static const double SHIFTER = 0x1p20;

/* Rounding a value to float32 and taking the hardware's logarithm errs by at most 2^-21, or by that
 * share of the logarithm. */
static double margin_of(const hs_bins *bins)
{
    if (bins->spacing != HS_SPACING_LOG)
        return bins->margin;
    double largest = fmax(fabs(log2(bins->low)), fabs(log2(bins->high)));
    return bins->margin + 0x1p-21 * (1 + largest) * bins->scale;
}

static bool meets_int32(const hs_bins *bins)
{
    return bins->first <= INT32_MAX && bins->first > (int64_t)INT32_MIN - bins->count;
}

static bool covers_type(const hs_bins *bins, hs_type type)
{
    if (hs_type_size(type) > 2 || !meets_int32(bins))
        return false;
    int64_t values = INT64_C(1) << 8 * hs_type_size(type);
    int64_t least = type == HS_I8 || type == HS_I16 ? -values / 2 : 0;
    return bins->first <= least && bins->first + bins->count >= least + values;
}

/* Whether the estimate of each edge k is k without any rounding. */
static bool estimates_exactly(const hs_bins *bins)
{
    bool exact = bins->spacing == HS_SPACING_LINEAR && bins->margin == 0;
    for (int32_t k = 0; exact && k <= bins->count; k++) {
        double offset = bins->edges[k] - bins->origin;
        exact = hs_sum_error(bins->edges[k], -bins->origin, offset) == 0 &&
                fma(offset, bins->scale, -k) == 0;
    }
    return exact;
}

hs_lookup_method hs_lookup_of(const hs_kernel_plan *plan, const hs_instruction *value)
{
    const hs_bins *bins = &plan->scan->bins[plan->bins.entries[value->entry]];
    const hs_instruction *binned = &plan->values[value->operands[0]];
    hs_type operand =
        binned->op == HS_OP_LOAD ? hs_plan_column(plan, binned->entry)->type : binned->type;
    if (!plan->is_streamed && bins->spacing == HS_SPACING_INTEGER && covers_type(bins, operand))
        return HS_LOOKUP_COVERED;
    if (bins->spacing == HS_SPACING_INTEGER)
        return hs_loaded_type(operand) == HS_I32 && meets_int32(bins) ? HS_LOOKUP_INT32
                                                                      : HS_LOOKUP_INTEGER;
    if (bins->spacing == HS_SPACING_EXPLICIT)
        return HS_LOOKUP_LISTED;
    if (bins->count > SHIFTER || !(margin_of(bins) < 0.25))
        return HS_LOOKUP_GENERAL;
    if (bins->spacing == HS_SPACING_LINEAR)
        return HS_LOOKUP_LINEAR;
    return bins->low > 0x1p-120 && bins->high < 0x1p120 ? HS_LOOKUP_LOG : HS_LOOKUP_GENERAL;
}

hs_lookup_args hs_lookup_args_of(const hs_bins *bins, const double *device_edges)
{
    hs_lookup_args args = {.bins = *bins};
    args.bins.edges = device_edges;
    if (bins->spacing == HS_SPACING_EXPLICIT) {
        args.span = 1U << hs_bits_for(bins->count, bins->count);
        args.first_probe = bins->edges[bins->count - (int32_t)args.span];
    } else if (estimates_exactly(bins)) {
        args.bias = SHIFTER;
    } else if (bins->spacing != HS_SPACING_INTEGER) {
        /* The little more covers the rounding of the estimate and of the bias itself. */
        args.bias = SHIFTER + 0x1p-30 + margin_of(bins);
        args.near = 2 * (uint32_t)hs_f64_bits(args.bias);
    } else if (meets_int32(bins)) {
        args.least = (int32_t)hs_max(bins->first, INT32_MIN);
        args.span = (uint32_t)(hs_min(bins->first + bins->count - 1, INT32_MAX) - args.least);
    }
    return args;
}
