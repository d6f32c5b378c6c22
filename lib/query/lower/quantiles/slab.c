/* Cuts a statement's cells into slabs, and restricts its expressions to one. */
#include "query/lower/quantiles/slab.h"

#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/lower/quantiles/values.h"

hs_mapping hs_cut_quantile_slab(hs_quantile_slab *slab)
{
    const hs_sink *whole = slab->reduction->sink;
    hs_mapping mapping = hs_identity_mapping();
    slab->shape = whole->shape;
    int64_t bins = hs_cell_count(&whole->reducer, NULL, 0);
    slab->cells = slab->bins = hs_min(bins - slab->first % bins, slab->most_cells);
    int64_t rest = slab->first / bins;
    bool cut = slab->bins < bins;
    for (int k = 0; k < whole->shape.axes && slab->reduction->cells > 0; k++) {
        int axis = whole->shape.axes - 1 - k;
        int64_t extent = whole->shape.extent[axis];
        if (!hs_has_axis(whole->reducer.kept_axes, axis))
            continue;
        mapping.start[k] = rest % extent;
        rest /= extent;
        int64_t most_extent = cut ? 1 : hs_max(slab->most_cells / slab->cells, 1);
        slab->shape.extent[axis] = hs_min(most_extent, extent - mapping.start[k]);
        mapping.to[k] = (int8_t)(slab->shape.extent[axis] == 1 ? HS_NONE : k);
        slab->cells *= slab->shape.extent[axis];
        cut |= slab->shape.extent[axis] < extent;
    }
    slab->cells = hs_min(slab->cells, slab->reduction->cells);
    return mapping;
}

/* Leaves out the elements whose weight is 0, and makes a negative weight an error. */
static bool take_weights(hs_graph *graph, hs_quantile_slab *slab, int32_t weight)
{
    int32_t where = slab->where;
    slab->weight = weight;
    slab->where = hs_and(graph, where, hs_apply(graph, HS_OP_LESS_F64, hs_real(graph, 0), weight));
    return hs_refuse_negative_weights(slab->reduction, &slab->shape, where, weight);
}

/* Keeps only the elements for which low <= high. */
static void keep_ordered(hs_graph *graph, hs_quantile_slab *slab, int32_t low, int32_t high)
{
    slab->where = hs_and(graph, slab->where, hs_apply(graph, HS_OP_LESS_EQUAL_I64, low, high));
}

/* Numbers each element's bin within the slab, and leaves out the elements that have none. */
static void find_bin(hs_graph *graph, hs_quantile_slab *slab, const hs_reducer *reducer)
{
    int32_t zero = slab->bin = hs_integer(graph, 0);
    for (int k = 0; k < reducer->bin_axes; k++) {
        int32_t code = reducer->bin_codes[k];
        keep_ordered(graph, slab, zero, code);
        slab->bin = hs_apply(graph, HS_OP_MULTIPLY_I64, slab->bin,
                             hs_integer(graph, reducer->bin_counts[k]));
        slab->bin = k ? hs_apply(graph, HS_OP_ADD_I64, slab->bin, code) : code;
    }
    int64_t bins = hs_cell_count(reducer, NULL, 0);
    if (slab->bins == bins)
        return;
    slab->bin =
        hs_apply(graph, HS_OP_SUBTRACT_I64, slab->bin, hs_integer(graph, slab->first % bins));
    keep_ordered(graph, slab, zero, slab->bin);
    keep_ordered(graph, slab, slab->bin, hs_integer(graph, slab->bins - 1));
}

/* Slabs that differ only in their bins have the same elements, which the first of them tallies. */
static bool submit_tallies(hs_quantile_slab *slab, const hs_reducer *reducer,
                           const hs_mapping *mapping)
{
    const hs_reduction *reduction = slab->reduction;
    hs_job *job = reduction->job;
    slab->tally = slab->invalid_tally = NULL;
    if (slab->first % hs_cell_count(reducer, NULL, 0) > 0)
        return true;
    if (reducer->present != HS_NONE || reducer->bin_axes) {
        slab->tally = hs_tally_sink(job, &slab->shape, reducer);
        if (!slab->tally || !hs_submit(job, slab->tally))
            return false;
    }
    return reduction->invalid == HS_NONE ||
           (slab->invalid_tally =
                hs_submit_count(job, &slab->shape, reducer->where,
                                hs_remap_node(&job->graph, mapping, reduction->invalid))) != NULL;
}

bool hs_start_quantile_slab(hs_quantile_slab *slab)
{
    hs_graph *graph = &slab->reduction->job->graph;
    hs_mapping mapping = hs_cut_quantile_slab(slab);
    hs_reducer reducer = slab->reduction->sink->reducer;
    reducer.where = hs_remap_node(graph, &mapping, reducer.where);
    reducer.present = hs_remap_node(graph, &mapping, reducer.present);
    for (int k = 0; k < reducer.bin_axes; k++)
        reducer.bin_codes[k] = hs_remap_node(graph, &mapping, reducer.bin_codes[k]);
    slab->value = hs_remap_node(graph, &mapping, slab->whole_value);
    slab->where = hs_and(graph, reducer.where, hs_presence(graph, &reducer));
    find_bin(graph, slab, &reducer);
    return (slab->whole_weight == HS_NONE ||
            take_weights(graph, slab, hs_remap_node(graph, &mapping, slab->whole_weight))) &&
           submit_tallies(slab, &reducer, &mapping);
}

void hs_add_slab_tallies(hs_quantile_slab *slab)
{
    hs_tallies *sum = &slab->reduction->tallies;
    if (slab->first == 0) {
        *sum = (hs_tallies){0};
        slab->invalid = 0;
    }
    if (slab->invalid_tally)
        slab->invalid += slab->invalid_tally->result->tallies.missing;
    if (slab->tally)
        hs_add_tallies(sum, &slab->tally->result->tallies);
}
