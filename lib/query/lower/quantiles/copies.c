/* A copy holds the stored values of one LOAD, so all that is computed from them stays as it is. */
#include "query/lower/quantiles/copies.h"

#include "query/bind/terms/arrays.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/ir/warnings.h"
#include "query/lower/spill.h"

enum {
    MOST_REPEATS = 2, /* An input is read directly unless more slabs than this share a chunk. */
    NEGLIGIBLE = 8    /* So is one that all slabs together read this many times less of. */
};

typedef struct {
    hs_quantile_slab *slab;
    hs_input_copies *copies;
    double scratch_bytes; /* that are left */
} copier;

/* Walks all nodes of the statement that slabs are cut from, and replaces them with their marks. */
static void rewrite(hs_quantile_slab *slab, const hs_visitor *visitor)
{
    hs_reduction *reduction = slab->reduction;
    hs_graph *graph = &reduction->job->graph;
    hs_start_walk(graph);
    hs_walk_sink(graph, visitor, reduction->sink, true);
    int32_t *nodes[] = {&slab->whole_value, &slab->whole_weight, &reduction->invalid};
    for (int k = 0; k < HS_COUNT_OF(nodes); k++)
        *nodes[k] = hs_walk(graph, visitor, *nodes[k]);
}

/* Returns how many slabs read each chunk of an input. */
static double count_repeats(const hs_quantile_slab *slab, const hs_access *access,
                            const hs_storage_layout *layout)
{
    const hs_sink *whole = slab->reduction->sink;
    int64_t reach[HS_MAX_AXES];
    memcpy(reach, whole->shape.extent, sizeof reach);
    for (int k = 0; k < access->array->stored_axes; k++) {
        if (access->scan_axis[k] == HS_NONE || access->step[k] == 0)
            continue;
        int64_t *own = &reach[whole->shape.axes - 1 - access->scan_axis[k]];
        *own =
            hs_min(*own, hs_ceil_div(layout->chunk[k], hs_max(access->step[k], -access->step[k])));
    }
    double repeats = (double)hs_cell_count(&whole->reducer, NULL, 0) / (double)slab->bins;
    for (int axis = 0; axis < whole->shape.axes; axis++)
        repeats *= fmax((double)reach[axis] / fmax((double)slab->shape.extent[axis], 1), 1);
    return repeats;
}

static int32_t copy_leaf(void *context, int32_t node)
{
    copier *state = context;
    hs_job *job = state->slab->reduction->job;
    const hs_node *at = hs_node_at(&job->graph, node);
    if (at->instruction.op != HS_OP_LOAD)
        return at->instruction.operands[0] == HS_NONE ? node : HS_DESCEND;
    const hs_access *access = hs_access_of(&job->graph, node);
    const hs_array *array = access->array;
    const hs_storage_layout *layout =
        array->storage ? job->options.host.layout_of(array->storage) : NULL;
    if (!layout || layout->decoded_bytes == 0)
        return node;
    const hs_shape *whole = &state->slab->reduction->sink->shape;
    hs_shape shape = hs_collapse(whole, at->varies);
    double elements = (double)hs_product(shape.extent, shape.axes);
    double repeats = count_repeats(state->slab, access, layout);
    /* The selector's store may spill before the copy is made from it. */
    double bytes = 2 * elements * array->size;
    if (repeats <= MOST_REPEATS ||
        elements * repeats * NEGLIGIBLE <= (double)hs_product(whole->extent, whole->axes))
        return node;
    if (bytes > state->scratch_bytes)
        return hs_warn_of_scratch(job, layout) ? node : hs_graph_fail(&job->graph);
    state->scratch_bytes -= bytes;
    hs_sink *sink = hs_selector_sink(job, &shape, HS_NONE);
    bool ok = sink &&
              HS_APPEND(&job->arena, &sink->outputs, (hs_output){HS_NONE, node, array->size}) &&
              HS_APPEND(&job->arena, state->copies, (hs_input_copy){node, HS_NONE, sink});
    return ok ? node : hs_graph_fail(&job->graph);
}

bool hs_submit_copies(hs_quantile_slab *slab, hs_input_copies *copies)
{
    hs_job *job = slab->reduction->job;
    if (slab->most_cells >= slab->reduction->cells)
        return true;
    (void)hs_cut_quantile_slab(slab);
    slab->cells = 0;
    copier state = {slab, copies, (double)job->options.scratch_bytes / job->multi_pass_count};
    rewrite(slab, &(hs_visitor){&state, copy_leaf, NULL});
    for (int32_t k = 0; k < copies->count; k++) {
        hs_sink *sink = copies->items[k].sink;
        sink->request.transient = true;
        if (!hs_submit(job, sink))
            return false;
    }
    return true;
}

static int32_t replace_leaf(void *context, int32_t node)
{
    const copier *state = context;
    for (int32_t k = 0; k < state->copies->count; k++)
        if (state->copies->items[k].load == node)
            return state->copies->items[k].copy;
    const hs_graph *graph = &state->slab->reduction->job->graph;
    return hs_node_at(graph, node)->instruction.operands[0] == HS_NONE ? node : HS_DESCEND;
}

bool hs_use_copies(hs_quantile_slab *slab, hs_input_copies *copies)
{
    hs_job *job = slab->reduction->job;
    for (hs_input_copy *at = copies->items; at < copies->items + copies->count; at++) {
        const hs_array *input = hs_access_of(&job->graph, at->load)->array;
        hs_axis axes[HS_MAX_AXES];
        hs_frame frame = {.axes = at->sink->shape.axes, .axis = axes};
        for (int k = 0; k < frame.axes; k++)
            axes[k] = (hs_axis){.extent = at->sink->shape.extent[k]};
        hs_array *array =
            hs_spilled_array(job, input->type, input->size, frame, at->sink->result->store, 0);
        if (!array)
            return false;
        /* The compiler still checks that a packed value does not round. */
        array->name = input->name;
        array->packing = input->packing;
        array->padding = input->padding;
        at->copy = hs_load_whole(&job->graph, array, frame);
    }
    rewrite(slab, &(hs_visitor){&(copier){slab, copies, 0}, replace_leaf, NULL});
    return true;
}
