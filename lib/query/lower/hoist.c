/* Finds the subexpressions that are worth hoisting, and replaces them with loads. */
#include "query/lower/hoist.h"

#include "query/bind/terms/arrays.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/term.h"

enum {
    LEAST_COST = 4,
    LEAST_REPEATS = 8,
    /* Arrays in memory are scanned so quickly that only much work repays another pass. */
    LEAST_COST_IN_PLACE = 24,
    LEAST_REPEATS_IN_PLACE = 1024,
    LEAST_ELEMENTS = 1 << 17 /* a smaller scan is quicker than another pass */
};

typedef struct {
    hs_job *job;
    const hs_sink *sink;
    hs_reducer reducer; /* as it was before any node was replaced */
    int64_t elements;
    int32_t least_cost, least_repeats;
    bool waits;
} hoister;

/* Returns the shape along which a node varies. Leading axes of extent 1 are dropped, so that
 * scans with more axes can share the result. */
static hs_shape own_shape(const hs_shape *scan, hs_axis_set varies)
{
    hs_shape shape = hs_collapse(scan, varies);
    int dropped = 0;
    while (dropped < shape.axes && shape.extent[dropped] == 1)
        dropped++;
    shape.axes -= dropped;
    memmove(shape.extent, shape.extent + dropped, (size_t)shape.axes * sizeof *shape.extent);
    return shape;
}

static int32_t load_hoisted(hs_job *job, int32_t node, const hs_shape *shape, const hs_sink *sink)
{
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < shape->axes; k++)
        axis[k] = (hs_axis){.extent = shape->extent[k]};
    hs_frame frame = {.axes = shape->axes, .axis = axis};
    hs_type type = hs_type_of(&job->graph, node);
    hs_array *array =
        hs_held_array(job, type, hs_type_size(type), frame, hs_column_of(job, sink, 0));
    if (array)
        array->name = sink->label;
    return hs_load_whole(&job->graph, array, frame);
}

/* A backend recognises the sums of a moment by their factors, so only those may be hoisted. The
 * rounding errors of a weighted one are the sum of two terms. */
static bool is_part_of_moment(const hs_graph *graph, const hs_reducer *reducer, int32_t node)
{
    for (int k = 0; k < reducer->fold_count; k++) {
        if (!(reducer->product_folds >> k & 1) || reducer->folds[k].kind == HS_FOLD_SUM_INT)
            continue;
        const hs_instruction *last = &hs_node_at(graph, reducer->folds[k].value)->instruction;
        if (reducer->folds[k].value == node ||
            (last->op == HS_OP_ADD_F64 && (last->operands[0] == node || last->operands[1] == node)))
            return true;
    }
    return false;
}

static int32_t hoist_node(void *context, int32_t node)
{
    hoister *state = context;
    hs_job *job = state->job;
    const hs_node *at = hs_node_at(&job->graph, node);
    if (at->cost < state->least_cost)
        return node;
    if (is_part_of_moment(&job->graph, &state->reducer, node))
        return HS_DESCEND;
    int32_t otherwise = at->flags & HS_HAS_UNEVEN ? HS_DESCEND : node;
    hs_shape shape = own_shape(&state->sink->shape, at->varies);
    int64_t elements = hs_product(shape.extent, shape.axes);
    if (elements > state->elements / state->least_repeats || at->flags & HS_HAS_PER_PASS)
        return at->flags & HS_HAS_PER_PASS ? HS_DESCEND : otherwise;
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_HOISTED, {node}, &shape, NULL});
    if (!entry)
        return hs_graph_fail(&job->graph);
    if (!entry->value &&
        !hs_memory_fits(job, (double)elements * hs_type_size(at->instruction.type)))
        return otherwise;
    if (!entry->value) {
        hs_sink *sink = entry->value = hs_values_sink(job, &shape, node, HS_NONE);
        if (!sink || !HS_APPEND(&job->arena, &job->pending, sink))
            return hs_graph_fail(&job->graph);
        sink->label = state->sink->label;
    }
    const hs_sink *sink = entry->value;
    state->waits |= !sink->done;
    if (sink->done && entry->number == HS_NONE)
        entry->number = load_hoisted(job, node, &shape, sink);
    return sink->done ? entry->number : node;
}

/* A sink that waits keeps its nodes, so that it finds the same ones when it is tried again. */
bool hs_hoist(hs_job *job, hs_sink *sink)
{
    bool in_place = job->options.in_place && !sink->always_hoists;
    /* A job on arrays in memory can be run again without planning if it keeps to one pass. */
    bool is_first_pass = job->running.count == 0;
    hoister state = {.job = job,
                     .sink = sink,
                     .reducer = sink->reducer,
                     .elements = hs_product(sink->shape.extent, sink->shape.axes),
                     .least_cost = in_place ? LEAST_COST_IN_PLACE : LEAST_COST,
                     .least_repeats = in_place ? LEAST_REPEATS_IN_PLACE : LEAST_REPEATS};
    hs_visitor visitor = {&state, hoist_node, NULL};
    sink->given_where = sink->reducer.where;
    for (int replace = 0; replace <= 1 && !state.waits; replace++) {
        if ((in_place && is_first_pass) || state.elements < LEAST_ELEMENTS)
            break;
        hs_start_walk(&job->graph);
        hs_walk_sink(&job->graph, &visitor, sink, replace);
    }
    sink->hoisted = !state.waits;
    return hs_graph_check(&job->graph);
}
