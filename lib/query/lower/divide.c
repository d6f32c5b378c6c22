/* Finds a sink's operands that are divided among the ranks, and brings them together. */
#include "query/lower/divide.h"

#include <stdlib.h>

#include "data/decomposition.h"
#include "query/bind/terms/arrays.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"

typedef struct {
    hs_job *job;
    hs_sink *sink;
    int32_t leader; /* the LOAD that decides, or HS_NONE */
    int64_t leader_elements;
    bool waits;
} divider;

static bool is_divided_load(const hs_graph *graph, int32_t node)
{
    return hs_node_at(graph, node)->instruction.op == HS_OP_LOAD &&
           hs_access_of(graph, node)->array->decomposition;
}

static int32_t pass_over(const hs_graph *graph, int32_t node)
{
    const hs_node *at = hs_node_at(graph, node);
    bool is_leaf = at->instruction.op == HS_OP_LOAD || at->instruction.op == HS_OP_POSITION;
    return is_leaf || !(at->flags & HS_HAS_ARRAY) ? node : HS_DESCEND;
}

static hs_shape shape_of_load(const divider *state, int32_t node)
{
    return hs_collapse(&state->sink->shape, hs_node_at(&state->job->graph, node)->varies);
}

static int32_t find_leader(void *context, int32_t node)
{
    divider *state = context;
    if (!is_divided_load(&state->job->graph, node))
        return pass_over(&state->job->graph, node);
    hs_shape shape = shape_of_load(state, node);
    int64_t elements = hs_product(shape.extent, shape.axes);
    if (state->leader == HS_NONE || elements > state->leader_elements) {
        state->leader = node;
        state->leader_elements = elements;
    }
    return node;
}

/* Whether every rank holds those elements of a column that meet its own of the leader. */
static bool is_at_hand(const hs_access *leader, const hs_access *access, const hs_shape *scan)
{
    const hs_decomposition *parts = leader->array->decomposition;
    for (int rank = 0; rank < parts->ranks; rank++) {
        hs_box needed;
        hs_box held;
        if (!hs_region_of_block(leader, scan, parts->owned, rank, &needed))
            continue;
        if (!hs_region_of_block(access, scan, access->array->decomposition->held, rank, &held))
            return false;
        for (int axis = 0; axis < scan->axes; axis++)
            if (needed.start[axis] < held.start[axis] ||
                needed.start[axis] + needed.extent[axis] > held.start[axis] + held.extent[axis])
                return false;
    }
    return true;
}

static bool is_whole_joined_array(const hs_array *array, int64_t elements)
{
    return array->decomposition->joined &&
           elements == hs_product(array->shape.extent, array->shape.axes);
}

/* Columns of one table whose lengths differ from rank to rank are a mistake of the caller's, which
 * copying would hide. */
static bool may_copy(const divider *state, const hs_array *array, int64_t elements)
{
    const hs_array *leader = hs_access_of(&state->job->graph, state->leader)->array;
    if (array != leader && elements == state->leader_elements &&
        is_whole_joined_array(array, elements) && is_whole_joined_array(leader, elements))
        return hs_mistake("%s: %s is not spread over the ranks as %s is: elements that meet must "
                          "be on one rank",
                          state->sink->label, array->name, leader->name);
    double bytes = (double)elements * array->size;
    return hs_memory_fits(state->job, bytes) ||
           hs_mistake("%s: elements of %s meet elements of %s that are on other ranks, and a copy "
                      "for every rank, of %.0f MiB, does not fit the budget: raise the option "
                      "memory, or bind the operands in blocks that line up",
                      state->sink->label, array->name, leader->name, ceil(bytes / HS_MIB));
}

/* The copy keeps the stored type, so that it can also stand for a column that is passed through. */
static hs_sink *submit_copy(const divider *state, int32_t node, const hs_shape *shape)
{
    hs_job *job = state->job;
    const hs_array *array = hs_access_of(&job->graph, node)->array;
    hs_sink *sink = may_copy(state, array, hs_product(shape->extent, shape->axes))
                        ? hs_values_sink(job, shape, node, HS_NONE)
                        : NULL;
    if (!sink || !HS_APPEND(&job->arena, &job->pending, sink))
        return NULL;
    sink->outputs.items[0] = (hs_output){.value = HS_NONE, .column = node, .size = array->size};
    sink->label = state->sink->label;
    return sink;
}

static int32_t load_copy(hs_job *job, const hs_array *original, const hs_sink *sink)
{
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < sink->shape.axes; k++)
        axis[k] = (hs_axis){.extent = sink->shape.extent[k]};
    hs_frame frame = {.axes = sink->shape.axes, .axis = axis};
    hs_array *array =
        hs_held_array(job, original->type, original->size, frame, hs_column_of(job, sink, 0));
    if (array) {
        array->name = original->name;
        array->constant = false; /* A lone element must stay a LOAD. */
    }
    return hs_load_whole(&job->graph, array, frame);
}

static int32_t bring_operand(void *context, int32_t node)
{
    divider *state = context;
    hs_job *job = state->job;
    hs_graph *graph = &job->graph;
    if (!is_divided_load(graph, node))
        return pass_over(graph, node);
    const hs_access *access = hs_access_of(graph, node);
    if (is_at_hand(hs_access_of(graph, state->leader), access, &state->sink->shape))
        return node;
    hs_shape shape = shape_of_load(state, node);
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_COPY, {node}, &shape, NULL});
    if (!entry || (!entry->value && !(entry->value = submit_copy(state, node, &shape))))
        return hs_graph_fail(graph);
    const hs_sink *sink = entry->value;
    state->waits |= !sink->done;
    if (sink->done && entry->number == HS_NONE)
        entry->number = load_copy(job, access->array, sink);
    return sink->done ? entry->number : node;
}

static void walk_operands(divider *state, int32_t (*enter)(void *, int32_t), bool replace)
{
    hs_graph *graph = &state->job->graph;
    hs_visitor visitor = {state, enter, NULL};
    hs_start_walk(graph);
    hs_walk_sink(graph, &visitor, state->sink, replace);
    for (int32_t k = 0; k < state->sink->outputs.count; k++) {
        int32_t *column = &state->sink->outputs.items[k].column;
        int32_t mark = hs_walk(graph, &visitor, *column);
        *column = replace ? mark : *column;
    }
}

/* Sinks whose regions agree on all ranks get the same division, and may then share a scan. */
static const hs_division *division_of(hs_job *job, const hs_access *leader, const hs_shape *scan)
{
    const hs_decomposition *parts = leader->array->decomposition;
    int64_t count = (int64_t)2 * parts->ranks * scan->axes + scan->axes;
    int64_t *key = hs_allocate(count, sizeof *key);
    size_t bytes = (size_t)scan->axes * sizeof *key;
    for (int rank = 0; key && rank < parts->ranks; rank++) {
        hs_box region;
        if (!hs_region_of_block(leader, scan, parts->owned, rank, &region))
            continue;
        memcpy(hs_block_start(key, scan->axes, rank), region.start, bytes);
        memcpy(hs_block_extent(key, scan->axes, rank), region.extent, bytes);
    }
    if (key)
        memcpy(key + count - scan->axes, scan->extent, bytes);
    hs_entry *entry =
        key ? hs_map_enter(&job->arena, &job->divisions, key, (size_t)count * sizeof *key) : NULL;
    free(key);
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    hs_division *division = HS_NEW(&job->arena, hs_division, 1);
    return entry->value =
               division && hs_divide_scan(&job->arena, leader, scan, division) ? division : NULL;
}

bool hs_divide_sink(hs_job *job, hs_sink *sink)
{
    if (!job->options.has_blocks)
        return true;
    divider state = {.job = job, .sink = sink, .leader = HS_NONE};
    walk_operands(&state, find_leader, false);
    if (state.leader == HS_NONE)
        return hs_graph_check(&job->graph);
    /* A sink that waits keeps its nodes, so that it finds the same ones when it is tried again. */
    for (int replace = 0; replace <= 1 && !state.waits; replace++)
        walk_operands(&state, bring_operand, replace);
    sink->hoisted = !state.waits;
    return hs_graph_check(&job->graph) &&
           (sink->division =
                division_of(job, hs_access_of(&job->graph, state.leader), &sink->shape)) != NULL;
}
