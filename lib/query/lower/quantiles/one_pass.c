/* A selector lays out the value of every element, with NaN for those that are left out, and asks
 * the pipeline for the quantiles of its rows. An array of floats that is already on the device
 * needs no such copy. Its selector has no elements, and only carries the request. */
#include "query/lower/quantiles/one_pass.h"

#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/lower/bins/arrange.h"
#include "query/lower/quantiles/values.h"

enum {
    /* Each quantile of a list reads a long cell anew, whereas narrowing shares its passes. */
    MOST_QUANTILES_OF_LONG_CELLS = 32,
    LONG_CELL = 1 << 16,
    MOST_BINS = 1024, /* A device reads a cell again for every few hundred. */
    /* With weights, one warp at most searches a cell, once for each bin and quantile. Narrowing is
     * faster for more searches than these, and for long cells that are too few to fill a GPU. */
    MOST_WEIGHTED_SEARCHES = 64,
    LONG_WEIGHTED_CELL = 4096,
    WEIGHTED_LENGTH_A_CELL = 16
};

typedef struct {
    hs_reduction *reduction;
    hs_quantile_request request;
    const hs_sink *selector;
    hs_sink *tally; /* counts what is left out, unless that is every NaN */
    hs_sink *invalid_count;
} one_pass_plan;

static int64_t bins_of(const hs_reduction *reduction)
{
    const hs_reducer *reducer = &reduction->sink->reducer;
    return reducer->bin_axes > 0 ? hs_cell_count(reducer, NULL, 0) : 0;
}

/* Sets the request's array and strides, if the device can read the values where they are. */
static bool find_in_place(const hs_reduction *reduction, int32_t values,
                          hs_quantile_request *request)
{
    const hs_graph *graph = &reduction->job->graph;
    const hs_shape *shape = &reduction->sink->shape;
    if (hs_node_at(graph, values)->instruction.op != HS_OP_LOAD || bins_of(reduction) > 0 ||
        reduction->statement->weight)
        return false;
    const hs_access *access = hs_access_of(graph, values);
    const hs_array *array = access->array;
    if (!array->on_device || array->type != hs_type_of(graph, values))
        return false;
    int64_t strides[HS_MAX_AXES] = {0};
    int64_t offset = 0;
    uint64_t address_bits = (uintptr_t)array->data;
    for (int k = 0; k < array->shape.axes; k++) {
        int64_t last = access->start[k];
        if (access->scan_axis[k] != HS_NONE) {
            int axis = shape->axes - 1 - access->scan_axis[k];
            strides[axis] = access->step[k] * array->strides[k];
            last += access->step[k] * (shape->extent[axis] - 1);
        }
        if (hs_min(access->start[k], last) < 0 ||
            hs_max(access->start[k], last) >= array->shape.extent[k])
            return false;
        offset += access->start[k] * array->strides[k];
        address_bits |= (uint64_t)array->strides[k];
    }
    if (address_bits % (uint64_t)array->size != 0)
        return false;
    request->array = array;
    request->offset = offset;
    memcpy(request->quantiles.strides, strides, sizeof strides);
    return true;
}

static bool suits_weights(const hs_reduction *reduction)
{
    return hs_max(bins_of(reduction), 1) * reduction->fractions.count <= MOST_WEIGHTED_SEARCHES &&
           (reduction->cell_elements <= LONG_WEIGHTED_CELL ||
            reduction->cell_elements / WEIGHTED_LENGTH_A_CELL <= reduction->cells);
}

bool hs_quantiles_take_one_pass(const hs_reduction *reduction)
{
    const hs_job *job = reduction->job;
    int64_t length = reduction->cell_elements;
    int32_t count = reduction->fractions.count;
    bool weighted = reduction->statement->weight != NULL;
    if (job->options.quantile_bytes == 0 || (weighted && !suits_weights(reduction)) ||
        bins_of(reduction) > MOST_BINS || reduction->cells < 1 || length < 1 ||
        length > UINT32_MAX || (length > LONG_CELL && count > MOST_QUANTILES_OF_LONG_CELLS))
        return false;
    int32_t values = hs_values_to_select(reduction);
    const hs_shape *shape = &reduction->sink->shape;
    double bytes = 8.0 * count * (double)reduction->cells;
    int element_bytes = hs_type_size(hs_type_of(&job->graph, values)) +
                        (bins_of(reduction) > 0 ? (int)sizeof(int16_t) : 0) +
                        (weighted ? (int)sizeof(double) : 0);
    if (!find_in_place(reduction, values, &(hs_quantile_request){0}))
        bytes += (double)hs_product(shape->extent, shape->axes) * element_bytes;
    return bytes * job->multi_pass_count <= (double)job->options.quantile_bytes;
}

static bool conclude(hs_job *job, hs_statement_state *state)
{
    const one_pass_plan *plan = state->plan;
    hs_reduction *reduction = plan->reduction;
    const hs_sink *invalid = plan->invalid_count;
    reduction->tallies = (hs_tallies){0};
    if (plan->tally || reduction->sink->reducer.present != HS_NONE)
        reduction->tallies = (plan->tally ? plan->tally : plan->selector)->result->tallies;
    reduction->export->result.data = hs_column_of(job, plan->selector, 0);
    reduction->export->result.on_device = plan->selector->result->on_device;
    return hs_conclude_reduction(reduction, invalid ? invalid->result->tallies.missing : 0);
}

static hs_sink *plan_selector(const hs_reduction *reduction, hs_quantile_request *request)
{
    hs_job *job = reduction->job;
    hs_graph *graph = &job->graph;
    const hs_shape *shape = &reduction->sink->shape;
    int32_t values = hs_values_to_select(reduction);
    hs_type type = hs_type_of(graph, values);
    int32_t nan = hs_convert(graph, hs_real(graph, NAN), type);
    request->quantiles = (hs_cell_quantiles){.type = type,
                                             .shape = *shape,
                                             .kept_axes = reduction->sink->reducer.kept_axes,
                                             .is_median = !reduction->statement->parameter,
                                             .is_weighted = reduction->statement->weight != NULL,
                                             .count = reduction->fractions.count,
                                             .bins = (int32_t)bins_of(reduction)};
    request->name = reduction->statement->name;
    request->fractions = reduction->fractions.values;
    request->cells = reduction->cells;
    request->to_host = job->current->used || hs_needs_arranging(job->current->grouping);
    bool in_place = find_in_place(reduction, values, request);
    int64_t stride = hs_type_size(type);
    for (int axis = shape->axes - 1; !in_place && axis >= 0; stride *= shape->extent[axis--])
        request->quantiles.strides[axis] = stride;
    hs_output output = {in_place ? nan : values, HS_NONE, hs_type_size(type)};
    hs_sink *sink = hs_selector_sink(job, in_place ? &(hs_shape){1, {0}} : shape, HS_NONE);
    if (!sink || !HS_APPEND(&job->arena, &sink->outputs, output))
        return NULL;
    if (request->quantiles.bins > 0) {
        hs_output bins = {hs_joint_bin(graph, &reduction->sink->reducer), HS_NONE, sizeof(int16_t)};
        sink->always_hoists = reduction->sink->always_hoists;
        if (!HS_APPEND(&job->arena, &sink->outputs, bins))
            return NULL;
    }
    if (request->quantiles.is_weighted) {
        hs_output weights = {reduction->weight->node, HS_NONE, sizeof(double)};
        if (!HS_APPEND(&job->arena, &sink->outputs, weights))
            return NULL;
    }
    sink->request.quantiles = request;
    return sink;
}

bool hs_start_one_pass_quantiles(hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    one_pass_plan *plan = job->current->plan = HS_NEW(&job->arena, one_pass_plan, 1);
    hs_sink *selector = plan ? plan_selector(reduction, &plan->request) : NULL;
    if (!selector || !hs_submit(job, selector))
        return false;
    plan->reduction = reduction;
    plan->selector = selector;
    job->current->conclude = conclude;
    return hs_submit_quantile_tallies(reduction, &plan->tally, &plan->invalid_count) &&
           hs_guard_quantile_weights(reduction);
}
