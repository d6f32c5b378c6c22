/* Plans each statistic: the folds that a cell accumulates, and the finisher that turns them into
 * its value. */
#include "query/lower/statistics.h"

#include "data/time_units.h"
#include "query/bind/index.h"
#include "query/bind/operators.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/ir/graph.h"
#include "query/ir/range.h"
#include "query/ir/sinks.h"
#include "query/ir/term.h"
#include "query/lower/quantile.h"
#include "query/lower/quantiles/fractions.h"
#include "query/parse/number.h"
#include "query/parse/source.h"

enum { WIDEST_EXACT_LIMB = 40, EXACT_BITS_BELOW_TOP = 80, WIDEST_INTEGER_LIMB = 32 };

static hs_graph *graph_of(const hs_reduction *reduction)
{
    return &reduction->job->graph;
}

static hs_wide bound_of(const hs_graph *graph, int32_t node)
{
    return hs_magnitude((hs_range){hs_node_at(graph, node)->low, hs_node_at(graph, node)->high});
}

/* An integer sum that could overflow is split into limbs: groups of bits that are summed
 * separately. This is the widest limb whose sum over a cell fits 63 bits. */
static int safe_limb_bits(const hs_reduction *reduction)
{
    return __builtin_clzll((uint64_t)reduction->cell_elements | 1) - 1;
}

static bool sums_in_one_word(const hs_reduction *reduction, hs_wide bound)
{
    return bound <= INT64_MAX / hs_max(reduction->cell_elements, 1);
}

/* Adds a fold to the sink and to a sum. The sum has room for it whenever the sink has. */
static void add_term(hs_reduction *reduction, hs_summation *sum, hs_fold fold)
{
    fold = hs_add_fold(reduction->sink, fold);
    if (!reduction->sink->too_many_folds)
        sum->folds[sum->count++] = fold;
}

static void add_limb(hs_reduction *reduction, hs_summation *sum, int32_t node)
{
    uint64_t bound = (uint64_t)bound_of(graph_of(reduction), node);
    add_term(reduction, sum, (hs_fold){.kind = HS_FOLD_SUM_INT, .value = node, .bound = bound});
}

static void sum_integers(hs_reduction *reduction, hs_summation *sum, int32_t node)
{
    hs_graph *graph = graph_of(reduction);
    sum->limb_bits = (int)hs_min(safe_limb_bits(reduction), WIDEST_INTEGER_LIMB);
    int32_t mask = hs_integer(graph, (INT64_C(1) << sum->limb_bits) - 1);
    int32_t rest = node;
    /* A result that is not known yet has the whole range of its type however far it is shifted, so
     * the number of bits ends the loop too. */
    while (!reduction->sink->too_many_folds && (sum->count + 1) * sum->limb_bits < 64 &&
           !sums_in_one_word(reduction, bound_of(graph, rest))) {
        add_limb(reduction, sum, hs_apply(graph, HS_OP_AND_I64, rest, mask));
        rest = hs_apply(graph, HS_OP_SHIFT_RIGHT_I64, node,
                        hs_integer(graph, sum->count * sum->limb_bits));
    }
    add_limb(reduction, sum, rest);
}

/* Adds one more term to a sum of floats. */
static void sum_floats(hs_reduction *reduction, hs_summation *sum, hs_fold_kind kind, int32_t node)
{
    hs_fold fold = {.kind = reduction->job->options.exact ? HS_FOLD_SUM_EXACT : kind,
                    .value = node};
    if (fold.kind == HS_FOLD_SUM_EXACT) {
        fold.limb_bits = (int)hs_min(safe_limb_bits(reduction), WIDEST_EXACT_LIMB);
        fold.limbs = 1 + (int)hs_ceil_div(EXACT_BITS_BELOW_TOP, fold.limb_bits);
    }
    if (fold.kind != HS_FOLD_SUM_FLOAT || hs_type_of(graph_of(reduction), node) != HS_F32)
        fold.value = hs_convert(graph_of(reduction), node, HS_F64);
    add_term(reduction, sum, fold);
}

static bool cells_are_full(const hs_reduction *reduction)
{
    const hs_reducer *reducer = &reduction->sink->reducer;
    return reducer->where == HS_NONE && reducer->present == HS_NONE && reducer->bin_axes == 0 &&
           !reduction->job->options.spare_rows;
}

static void count_elements(hs_reduction *reduction)
{
    hs_summation *count = &reduction->finisher->count;
    if (cells_are_full(reduction))
        count->fixed = (double)reduction->cell_elements;
    else
        add_term(reduction, count, (hs_fold){.kind = HS_FOLD_COUNT, .value = HS_NONE});
}

/* Returns the values where they are present. For a packed array it returns the stored integers,
 * which are cheaper to fold, and leaves the unpacking to the finisher. */
static int32_t require_stored(hs_reduction *reduction)
{
    hs_graph *graph = graph_of(reduction);
    const hs_term *value = reduction->value;
    int32_t node = hs_skip_missing(reduction, value);
    /* Unpacking in float32 rounds each element, which no finisher could make up for. */
    if (value->widened)
        return hs_node_at(graph, node)->instruction.op == HS_OP_TO_F64_F32
                   ? hs_convert(graph, node, HS_F32)
                   : node;
    if (value->stored == HS_NONE || value->stored == value->node || reduction->job->options.exact)
        return node;
    const hs_array *array = hs_access_of(graph, value->stored)->array;
    double scale = array->packing.has_scale ? array->packing.scale : 1;
    double offset = array->packing.has_offset ? array->packing.offset : 0;
    if (hs_is_float(array->type) || array->type == HS_BOOL || array->size == 8 ||
        !isnormal(scale) || !isfinite(offset))
        return node;
    reduction->finisher->scale = scale;
    reduction->finisher->offset = offset;
    return value->stored;
}

static int32_t require_wide(hs_reduction *reduction, const hs_term *term)
{
    return hs_convert(graph_of(reduction), hs_skip_missing(reduction, term), HS_F64);
}

static void keep_units(hs_reduction *reduction, bool even_of_times)
{
    if (even_of_times || !hs_units_are_time(reduction->value->units))
        reduction->like = *reduction->value;
    reduction->like.whole = reduction->like.widened = false;
}

static bool finish_with(hs_reduction *reduction, hs_finish_kind kind, hs_type type)
{
    reduction->finisher->kind = kind;
    reduction->finisher->type = type;
    return true;
}

static bool plan_count(hs_reduction *reduction)
{
    hs_keep_time_exact(reduction->job, reduction->value);
    int32_t value = hs_skip_missing(reduction, reduction->value);
    if (hs_type_of(graph_of(reduction), value) == HS_BOOL)
        sum_integers(reduction, &reduction->finisher->sum, value);
    else
        hs_add_plain_fold(reduction->sink, HS_FOLD_COUNT, HS_NONE);
    return finish_with(reduction, HS_FINISH_NONE, HS_I64);
}

static bool plan_histogram(hs_reduction *reduction)
{
    hs_finisher *finisher = reduction->finisher;
    if (!reduction->statement->weight) {
        hs_add_plain_fold(reduction->sink, HS_FOLD_COUNT, HS_NONE);
        return finish_with(reduction, HS_FINISH_NONE, HS_I64);
    }
    int32_t weight = hs_skip_missing(reduction, reduction->weight);
    int32_t wide = hs_convert(graph_of(reduction), weight, HS_F64);
    sum_floats(reduction, &finisher->sum, HS_FOLD_SUM_FLOAT, weight);
    sum_floats(reduction, &finisher->squares, HS_FOLD_SUM_FLOAT,
               hs_apply(graph_of(reduction), HS_OP_MULTIPLY_F64, wide, wide));
    reduction->like.units = reduction->weight->units;
    finisher->sizes[1] = 8;
    return finish_with(reduction,
                       reduction->job->options.exact ? HS_FINISH_SUM_AND_SQUARES : HS_FINISH_NONE,
                       HS_F64);
}

/* Sums the values, times their weights if they have any. Returns what was summed. */
static int32_t sum_values(hs_reduction *reduction)
{
    int32_t value = HS_NONE;
    if (reduction->statement->weight) {
        value = require_wide(reduction, reduction->value);
        value = hs_apply(graph_of(reduction), HS_OP_MULTIPLY_F64,
                         require_wide(reduction, reduction->weight), value);
    } else {
        value = require_stored(reduction);
    }
    if (hs_is_float(hs_type_of(graph_of(reduction), value)))
        sum_floats(reduction, &reduction->finisher->sum, HS_FOLD_SUM_FLOAT, value);
    else
        sum_integers(reduction, &reduction->finisher->sum, value);
    return value;
}

static bool plan_sum(hs_reduction *reduction)
{
    const hs_finisher *finisher = reduction->finisher;
    hs_type type = hs_type_of(graph_of(reduction), sum_values(reduction));
    if (!reduction->statement->weight)
        keep_units(reduction, false);
    if (hs_is_float(type))
        return finish_with(reduction,
                           reduction->job->options.exact ? HS_FINISH_SUM : HS_FINISH_NONE, HS_F64);
    if (hs_is_integer_term(reduction->job, reduction->value))
        return finish_with(reduction,
                           finisher->sum.count > 1 ? HS_FINISH_INTEGER_SUM : HS_FINISH_NONE,
                           type == HS_U64 ? HS_U64 : HS_I64);
    if (finisher->offset != 0)
        count_elements(reduction);
    return finish_with(reduction, HS_FINISH_SUM, HS_F64);
}

static bool plan_mean(hs_reduction *reduction)
{
    sum_values(reduction);
    if (reduction->statement->weight)
        sum_floats(reduction, &reduction->finisher->count, HS_FOLD_SUM_FLOAT,
                   hs_skip_missing(reduction, reduction->weight));
    else
        count_elements(reduction);
    keep_units(reduction, true);
    return finish_with(reduction, HS_FINISH_MEAN, HS_F64);
}

/* Says whether a value has so few bits that its product with another such is exact in float64. */
static bool is_short(const hs_graph *graph, int32_t node)
{
    hs_type type = hs_type_of(graph, node);
    return type == HS_F32 || (type != HS_F64 && bound_of(graph, node) <= 1 << 26);
}

/* Tells the backends that the newest folds, which are all those of `sum`, hold products. */
static void mark_products(const hs_reduction *reduction, const hs_summation *sum)
{
    hs_reducer *reducer = &reduction->sink->reducer;
    reducer->product_folds |= ((1U << sum->count) - 1) << (reducer->fold_count - sum->count);
}

/* Adds a * b + rest to a sum with an error-free product (TwoProduct): the rounded product and
 * its rounding error are summed separately. Returns the error, or HS_NONE if the product is
 * exact. */
static int32_t sum_products(hs_reduction *reduction, hs_summation *sum, int32_t a, int32_t b,
                            int32_t rest, int32_t *product)
{
    hs_graph *graph = graph_of(reduction);
    bool exact = is_short(graph, a) && is_short(graph, b);
    /* An error has no more bits than either factor, and a plain sum has room for short terms. */
    bool has_short_error = rest == HS_NONE && (is_short(graph, a) || is_short(graph, b));
    a = hs_convert(graph, a, HS_F64);
    b = hs_convert(graph, b, HS_F64);
    *product = hs_apply(graph, HS_OP_MULTIPLY_F64, a, b);
    sum_floats(reduction, sum, HS_FOLD_SUM_PAIR, *product);
    int32_t error = exact ? HS_NONE : hs_apply(graph, HS_OP_PRODUCT_ERROR_F64, a, b);
    if (!exact)
        sum_floats(reduction, sum, has_short_error ? HS_FOLD_SUM_FLOAT : HS_FOLD_SUM_PAIR,
                   rest == HS_NONE ? error : hs_apply(graph, HS_OP_ADD_F64, error, rest));
    mark_products(reduction, sum);
    return error;
}

/* A value times its weight, if the statement has one, as an unevaluated sum. */
typedef struct {
    int32_t product;
    int32_t error; /* HS_NONE if the product is exact */
} weighted_value;

/* Returns a term's values where it is present, as float32 if they were unpacked in that type,
 * because products of float32 need no error term. */
static int32_t require_narrow(hs_reduction *reduction, const hs_term *term)
{
    hs_graph *graph = graph_of(reduction);
    int32_t node = hs_skip_missing(reduction, term);
    bool was_float32 = hs_node_at(graph, node)->instruction.op == HS_OP_TO_F64_F32;
    return was_float32 ? hs_convert(graph, node, HS_F32) : node;
}

/* Says whether the moments of a value can be summed as integers, which is exact and cheaper. */
static bool has_integer_moments(const hs_reduction *reduction, int32_t node)
{
    const hs_graph *graph = graph_of(reduction);
    return !reduction->statement->weight && !hs_is_float(hs_type_of(graph, node)) &&
           bound_of(graph, node) <= INT64_C(1) << 31;
}

/* Sums the values, times their weights, to about 106 bits. */
static weighted_value sum_first_moment(hs_reduction *reduction, hs_summation *sum, int32_t value)
{
    weighted_value weighted = {value, HS_NONE};
    if (reduction->statement->weight)
        weighted.error = sum_products(reduction, sum, require_narrow(reduction, reduction->weight),
                                      value, HS_NONE, &weighted.product);
    else if (has_integer_moments(reduction, value))
        sum_integers(reduction, sum, value);
    else
        sum_floats(reduction, sum, HS_FOLD_SUM_PAIR, value);
    return weighted;
}

static void sum_second_moment(hs_reduction *reduction, hs_summation *sum, weighted_value first,
                              int32_t second)
{
    reduction->finisher->exact = reduction->job->options.exact;
    if (has_integer_moments(reduction, first.product) && has_integer_moments(reduction, second)) {
        sum_integers(reduction, sum,
                     hs_apply(graph_of(reduction), HS_OP_MULTIPLY_I64, first.product, second));
        mark_products(reduction, sum);
        return;
    }
    int32_t rest = first.error == HS_NONE
                       ? HS_NONE
                       : hs_apply(graph_of(reduction), HS_OP_MULTIPLY_F64, first.error, second);
    int32_t product = HS_NONE;
    sum_products(reduction, sum, first.product, second, rest, &product);
}

/* Counts the elements, or sums their weights to about 106 bits. All that can make an element
 * missing must be known by now. */
static void sum_weights(hs_reduction *reduction)
{
    if (reduction->statement->weight)
        sum_floats(reduction, &reduction->finisher->count, HS_FOLD_SUM_PAIR,
                   require_narrow(reduction, reduction->weight));
    else
        count_elements(reduction);
}

/* A variance is the mean square less the squared mean, which is accurate since the sums carry 106
 * bits. */
static bool plan_variance(hs_reduction *reduction)
{
    hs_finisher *finisher = reduction->finisher;
    int32_t value = reduction->statement->weight ? require_narrow(reduction, reduction->value)
                                                 : require_stored(reduction);
    sum_weights(reduction);
    sum_second_moment(reduction, &finisher->squares,
                      sum_first_moment(reduction, &finisher->sum, value), value);
    return finish_with(reduction, HS_FINISH_VARIANCE, HS_F64);
}

static bool plan_deviation(hs_reduction *reduction)
{
    keep_units(reduction, false);
    return plan_variance(reduction) && finish_with(reduction, HS_FINISH_DEVIATION, HS_F64);
}

/* Sums what a covariance needs, and the squares of those arguments whose variance is wanted. */
static bool plan_pairs(hs_reduction *reduction, hs_finish_kind kind, bool first_squares,
                       bool second_squares)
{
    hs_finisher *finisher = reduction->finisher;
    int32_t first = require_narrow(reduction, reduction->value);
    int32_t second = require_narrow(reduction, reduction->paired);
    sum_weights(reduction);
    weighted_value weighted_first = sum_first_moment(reduction, &finisher->sum, first);
    weighted_value weighted_second = sum_first_moment(reduction, &finisher->paired_sum, second);
    sum_second_moment(reduction, &finisher->products, weighted_second, first);
    if (first_squares)
        sum_second_moment(reduction, &finisher->squares, weighted_first, first);
    if (second_squares)
        sum_second_moment(reduction, &finisher->paired_squares, weighted_second, second);
    return finish_with(reduction, kind, HS_F64);
}

static bool plan_covariance(hs_reduction *reduction)
{
    return plan_pairs(reduction, HS_FINISH_COVARIANCE, false, false);
}

static bool plan_correlation(hs_reduction *reduction)
{
    return plan_pairs(reduction, HS_FINISH_CORRELATION, true, true);
}

static bool plan_slope(hs_reduction *reduction)
{
    return plan_pairs(reduction, HS_FINISH_SLOPE, false, true);
}

/* The folds of extremes take no conditions, so those become 0 and 1. */
static int32_t orderable(hs_graph *graph, int32_t node)
{
    return hs_type_of(graph, node) == HS_BOOL ? hs_convert(graph, node, HS_I32) : node;
}

static bool plan_extreme(hs_reduction *reduction, hs_fold_kind kind)
{
    hs_graph *graph = graph_of(reduction);
    hs_finisher *finisher = reduction->finisher;
    int32_t value = orderable(graph, require_stored(reduction));
    if (finisher->scale < 0)
        kind = kind == HS_FOLD_MIN ? HS_FOLD_MAX : HS_FOLD_MIN;
    finisher->extreme = hs_add_plain_fold(reduction->sink, kind, value);
    finisher->key_type = hs_type_of(graph, value);
    reduction->like = *reduction->value;
    if (!hs_is_integer_term(reduction->job, reduction->value))
        return finish_with(reduction, HS_FINISH_FLOAT_EXTREME,
                           hs_type_of(graph, reduction->value->node));

    bool is_unsigned = hs_is_unsigned(reduction->value->written);
    /* An empty cell gets netCDF's default fill for its type. */
    finisher->fill = is_unsigned ? UINT64_MAX - 1 : HS_SIGN_BIT + 2;
    if (cells_are_full(reduction) || finisher->key_type != HS_I32)
        count_elements(reduction);
    reduction->marks_occupied = finisher->count.fixed == 0;
    return finish_with(reduction, HS_FINISH_INTEGER_EXTREME, is_unsigned ? HS_U64 : HS_I64);
}

static bool plan_min(hs_reduction *reduction)
{
    return plan_extreme(reduction, HS_FOLD_MIN);
}

static bool plan_max(hs_reduction *reduction)
{
    return plan_extreme(reduction, HS_FOLD_MAX);
}

static bool plan_position(hs_reduction *reduction, hs_fold_kind kind)
{
    hs_graph *graph = graph_of(reduction);
    hs_sink *sink = reduction->sink;
    int32_t value = orderable(graph, hs_skip_missing(reduction, reduction->value));
    /* Adding 0 makes -0 tie with +0. */
    if (hs_is_float(hs_type_of(graph, value)))
        value = hs_apply(graph, HS_OP_ADD_F64, value,
                         hs_convert(graph, hs_real(graph, 0), hs_type_of(graph, value)));
    int32_t position = hs_position(graph, &sink->shape, ~sink->reducer.kept_axes, 1);
    reduction->finisher->extreme =
        hs_add_fold(sink, (hs_fold){.kind = kind, .value = value, .position = position});
    return finish_with(reduction, HS_FINISH_POSITION, HS_I64);
}

static bool plan_argmin(hs_reduction *reduction)
{
    return plan_position(reduction, HS_FOLD_ARGMIN);
}

static bool plan_argmax(hs_reduction *reduction)
{
    return plan_position(reduction, HS_FOLD_ARGMAX);
}

static int32_t require_truth(hs_reduction *reduction)
{
    hs_term truth = *reduction->value;
    truth.node = hs_skip_missing(reduction, &truth);
    truth.valid = HS_NONE;
    hs_make_condition(reduction->job, &truth);
    return truth.node;
}

static bool plan_any(hs_reduction *reduction)
{
    sum_integers(reduction, &reduction->finisher->sum, require_truth(reduction));
    return finish_with(reduction, HS_FINISH_ANY, HS_BOOL);
}

static bool plan_all(hs_reduction *reduction)
{
    sum_integers(reduction, &reduction->finisher->sum,
                 hs_not(graph_of(reduction), require_truth(reduction)));
    return finish_with(reduction, HS_FINISH_ALL, HS_BOOL);
}

static bool plan_quantile(hs_reduction *reduction)
{
    static const double half = 0.5;
    if (!reduction->statement->parameter)
        reduction->fractions = (hs_fractions){.values = &half, .count = 1};
    if (reduction->statement->weight)
        reduction->weight->node = require_wide(reduction, reduction->weight);
    keep_units(reduction, true);
    reduction->value->node = require_wide(reduction, reduction->value);
    return hs_add_quantile_axis(reduction) && finish_with(reduction, HS_FINISH_NONE, HS_F64);
}

const hs_statistic hs_histogram = {{.name = "histogram", .takes_weight = true},
                                   .plan = plan_histogram};

static const hs_statistic statistics[] = {
    {{.name = "count"}, .plan = plan_count},
    {{.name = "sum", .takes_weight = true}, .plan = plan_sum},
    {{.name = "mean", .takes_weight = true}, .plan = plan_mean},
    {{.name = "var", .takes_weight = true}, .plan = plan_variance},
    {{.name = "std", .takes_weight = true}, .plan = plan_deviation},
    {{.name = "cov", .takes_weight = true, .takes_pairs = true}, .plan = plan_covariance},
    {{.name = "corr", .takes_weight = true, .takes_pairs = true}, .plan = plan_correlation},
    {{.name = "slope", .takes_weight = true, .takes_pairs = true}, .plan = plan_slope},
    {{.name = "min"}, .plan = plan_min},
    {{.name = "max"}, .plan = plan_max},
    {{.name = "argmin"}, .plan = plan_argmin},
    {{.name = "argmax"}, .plan = plan_argmax},
    {{.name = "any"}, .plan = plan_any},
    {{.name = "all"}, .plan = plan_all},
    {{.name = "median", .takes_weight = true}, .plan = plan_quantile, .start = hs_start_quantile},
    {{.name = "quantile", .takes_weight = true, .takes_parameter = true},
     .plan = plan_quantile,
     .start = hs_start_quantile},
};

const hs_statistic_signature *hs_statistic_at(int row)
{
    return row < HS_COUNT_OF(statistics) ? &statistics[row].signature : NULL;
}
