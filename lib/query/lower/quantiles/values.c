/* Selection compares the narrowest type that it can, and knows no mask but NaN. */
#include "query/lower/quantiles/values.h"

#include "query/ir/guards.h"
#include "query/ir/range.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"

enum { FEW_BINS = 256 };
enum { FLOAT32_INTEGERS = 1 << 24 }; /* float32 holds every integer up to this */

/* Returns the values as float32 if that changes none of them, and otherwise as float64. */
static int32_t narrowest_values(const hs_reduction *reduction)
{
    hs_graph *graph = &reduction->job->graph;
    const hs_instruction *wide = &hs_node_at(graph, reduction->value->node)->instruction;
    if (wide->op == HS_OP_TO_F64_F32)
        return wide->operands[0];
    if (wide->op != HS_OP_TO_F64_I32)
        return reduction->value->node;
    const hs_node *integer = hs_node_at(graph, wide->operands[0]);
    return hs_magnitude((hs_range){integer->low, integer->high}) <= FLOAT32_INTEGERS
               ? hs_convert(graph, wide->operands[0], HS_F32)
               : reduction->value->node;
}

/* Returns the condition for an element to count, apart from its value's not being NaN. It is
 * HS_NONE if there is none. */
static int32_t condition_of(const hs_reduction *reduction, int32_t values)
{
    hs_graph *graph = &reduction->job->graph;
    const hs_reducer *reducer = &reduction->sink->reducer;
    bool nan_says_it = reducer->present == values || reducer->present == reduction->value->node;
    return nan_says_it ? reducer->where
                       : hs_and(graph, reducer->where, hs_presence(graph, reducer));
}

int32_t hs_values_to_select(const hs_reduction *reduction)
{
    hs_graph *graph = &reduction->job->graph;
    int32_t values = narrowest_values(reduction);
    int32_t condition = condition_of(reduction, values);
    if (condition == HS_NONE)
        return values;
    return hs_where(graph, condition, values,
                    hs_convert(graph, hs_real(graph, NAN), hs_type_of(graph, values)));
}

int32_t hs_joint_bin(hs_graph *graph, const hs_reducer *reducer)
{
    int32_t bin = reducer->bin_codes[0];
    for (int k = 1; k < reducer->bin_axes; k++) {
        int32_t code = reducer->bin_codes[k];
        int32_t zero = hs_integer(graph, 0);
        int32_t inside = hs_and(graph, hs_apply(graph, HS_OP_LESS_EQUAL_I64, zero, bin),
                                hs_apply(graph, HS_OP_LESS_EQUAL_I64, zero, code));
        int32_t first =
            hs_apply(graph, HS_OP_MULTIPLY_I64, bin, hs_integer(graph, reducer->bin_counts[k]));
        bin = hs_where(graph, inside, hs_apply(graph, HS_OP_ADD_I64, first, code),
                       hs_integer(graph, HS_NONE));
    }
    return hs_convert(graph, bin, HS_I32);
}

bool hs_submit_quantile_tallies(const hs_reduction *reduction, hs_sink **tally,
                                hs_sink **invalid_count)
{
    hs_job *job = reduction->job;
    const hs_sink *whole = reduction->sink;
    const hs_reducer *reducer = &whole->reducer;
    if (reducer->bin_axes || (reducer->where != HS_NONE && reducer->present != HS_NONE)) {
        hs_sink *sink = *tally = hs_tally_sink(job, &whole->shape, reducer);
        if (!sink)
            return false;
        sink->always_hoists = whole->always_hoists;
        if (!hs_submit(job, sink))
            return false;
    }
    return reduction->invalid == HS_NONE ||
           (*invalid_count =
                hs_submit_count(job, &whole->shape, reducer->where, reduction->invalid)) != NULL;
}

bool hs_refuse_negative_weights(const hs_reduction *reduction, const hs_shape *shape, int32_t where,
                                int32_t weight)
{
    hs_job *job = reduction->job;
    hs_graph *graph = &job->graph;
    int32_t negative = hs_apply(graph, HS_OP_LESS_F64, weight, hs_real(graph, 0));
    if (where != HS_NONE)
        negative = hs_apply(graph, HS_OP_AND_BOOL, where, negative);
    const char *message = hs_arena_format(
        &job->arena,
        "%s has a negative weight, which a quantile cannot take; `where` can leave it out",
        reduction->statement->name);
    return hs_guard(job, shape, negative, message) != NULL;
}

bool hs_guard_quantile_weights(const hs_reduction *reduction)
{
    if (!reduction->statement->weight)
        return true;
    hs_graph *graph = &reduction->job->graph;
    const hs_sink *whole = reduction->sink;
    int32_t counts = hs_and(graph, whole->reducer.where, hs_presence(graph, &whole->reducer));
    for (int k = 0; k < whole->reducer.bin_axes; k++) {
        int32_t has_bin = hs_apply(graph, HS_OP_LESS_EQUAL_I64, hs_integer(graph, 0),
                                   whole->reducer.bin_codes[k]);
        counts = hs_and(graph, counts, has_bin);
    }
    return hs_refuse_negative_weights(reduction, &whole->shape, counts, reduction->weight->node);
}

hs_sink *hs_tally_sink(hs_job *job, const hs_shape *shape, const hs_reducer *reducer)
{
    hs_graph *graph = &job->graph;
    hs_sink *tally = hs_reducer_sink(job, shape, HS_NONE);
    if (!tally)
        return NULL;
    tally->reducer = *reducer;
    tally->reducer.kept_axes = 0;
    /* Only the negative codes are tallied, so one bin can stand for all the others. */
    for (int k = 0; k < reducer->bin_axes && hs_cell_count(reducer, NULL, 0) > FEW_BINS; k++) {
        int32_t code =
            hs_apply(graph, HS_OP_MINIMUM_I64, reducer->bin_codes[k], hs_integer(graph, 0));
        tally->reducer.bin_codes[k] = hs_convert(graph, code, HS_I32);
        tally->reducer.bin_counts[k] = 1;
    }
    hs_add_plain_fold(tally, HS_FOLD_COUNT, HS_NONE);
    hs_output_raw_words(tally);
    return tally;
}
