/* A copy holds the stored values of one LOAD, so all that is computed from them stays as it is. */
#include "query/lower/copies.h"

#include "query/bind/terms/arrays.h"
#include "query/ir/memo.h"
#include "query/ir/submit.h"
#include "query/ir/warnings.h"
#include "query/lower/spill.h"

enum {
    MOST_REPEATS = 2, /* An input is read directly unless more passes than this share a chunk. */
    NEGLIGIBLE = 8    /* So is one that all passes together read this many times less of. */
};

struct hs_input_copy {
    int32_t load; /* the node that reads the input */
    int32_t copy; /* the node that reads its copy, or HS_NONE until that is made */
    hs_sink *sink;
    bool submitted;
};

typedef struct {
    hs_job *job;
    const hs_repeated_reads *reads;
    hs_input_copies *copies;
} chooser;

/* Returns how many passes read each chunk of an input. */
static double count_repeats(const hs_repeated_reads *reads, const hs_access *access,
                            const hs_storage_layout *layout)
{
    const hs_shape *whole = &reads->whole->shape;
    int64_t reach[HS_MAX_AXES];
    memcpy(reach, whole->extent, sizeof reach);
    for (int k = 0; k < access->array->stored_axes; k++) {
        if (access->scan_axis[k] == HS_NONE || access->step[k] == 0)
            continue;
        int64_t *own = &reach[whole->axes - 1 - access->scan_axis[k]];
        *own =
            hs_min(*own, hs_ceil_div(layout->chunk[k], hs_max(access->step[k], -access->step[k])));
    }
    double repeats = reads->times;
    for (int axis = 0; axis < whole->axes; axis++)
        repeats *= fmax((double)reach[axis] / fmax((double)reads->box.extent[axis], 1), 1);
    return repeats;
}

static hs_input_copy *plan_copy(hs_job *job, int32_t load, const hs_shape *shape)
{
    hs_output output = {HS_NONE, load, hs_access_of(&job->graph, load)->array->size};
    hs_sink *sink = hs_selector_sink(job, shape, HS_NONE);
    if (!sink || !HS_APPEND(&job->arena, &sink->outputs, output))
        return NULL;
    sink->request.transient = true;
    return hs_arena_copy(&job->arena, &(hs_input_copy){load, HS_NONE, sink, false},
                         sizeof(hs_input_copy));
}

static bool consider_input(const chooser *c, int32_t load, const hs_storage_layout *layout)
{
    hs_job *job = c->job;
    const hs_access *access = hs_access_of(&job->graph, load);
    const hs_shape *whole = &c->reads->whole->shape;
    hs_shape shape = hs_collapse(whole, hs_node_at(&job->graph, load)->varies);
    double elements = (double)hs_product(shape.extent, shape.axes);
    double repeats = count_repeats(c->reads, access, layout);
    if (repeats <= MOST_REPEATS ||
        elements * repeats * NEGLIGIBLE <= (double)hs_product(whole->extent, whole->axes))
        return true;
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_INPUT_COPY, {load}, &shape, NULL});
    const hs_input_copy *earlier = entry ? entry->value : NULL;
    /* One that is made but not yet opened could not be opened in time for the next pass. */
    if (entry && (!earlier || (earlier->sink->done && earlier->copy == HS_NONE))) {
        /* The selector's store may spill before the copy is made from it. */
        double bytes = 2 * elements * access->array->size;
        if (job->copied_bytes + bytes > (double)job->options.scratch_bytes)
            return hs_warn_of_scratch(job, layout);
        job->copied_bytes += bytes;
        entry->value = plan_copy(job, load, &shape);
    }
    return entry && entry->value && HS_APPEND(&job->arena, c->copies, entry->value);
}

static int32_t consider_leaf(void *context, int32_t node)
{
    const chooser *c = context;
    hs_graph *graph = &c->job->graph;
    const hs_instruction *at = &hs_node_at(graph, node)->instruction;
    if (at->op != HS_OP_LOAD)
        return at->operands[0] == HS_NONE ? node : HS_DESCEND;
    const hs_array *array = hs_access_of(graph, node)->array;
    const hs_storage_layout *layout =
        array->storage ? c->job->options.host.layout_of(array->storage) : NULL;
    return !layout || layout->decoded_bytes == 0 || consider_input(c, node, layout)
               ? node
               : hs_graph_fail(graph);
}

bool hs_choose_copies(hs_job *job, const hs_repeated_reads *reads, hs_input_copies *copies)
{
    hs_visitor visitor = {&(chooser){job, reads, copies}, consider_leaf, NULL};
    hs_start_walk(&job->graph);
    hs_walk_sink(&job->graph, &visitor, reads->whole, false);
    for (int k = 0; k < reads->other_count; k++)
        hs_walk(&job->graph, &visitor, reads->other_nodes[k]);
    return hs_graph_check(&job->graph);
}

static bool open_copy(hs_job *job, hs_input_copy *made)
{
    const hs_array *input = hs_access_of(&job->graph, made->load)->array;
    hs_axis axes[HS_MAX_AXES];
    hs_frame frame = {.axes = made->sink->shape.axes, .axis = axes};
    for (int k = 0; k < frame.axes; k++)
        axes[k] = (hs_axis){.extent = made->sink->shape.extent[k]};
    hs_array *array =
        hs_spilled_array(job, input->type, input->size, frame, made->sink->result->store, 0);
    if (!array)
        return false;
    /* The compiler still checks that a packed value does not round. */
    array->name = input->name;
    array->packing = input->packing;
    array->padding = input->padding;
    made->copy = hs_load_whole(&job->graph, array, frame);
    return true;
}

bool hs_open_copies(hs_job *job, const hs_input_copies *copies)
{
    for (int32_t k = 0; k < copies->count; k++)
        if (copies->items[k]->copy == HS_NONE && !open_copy(job, copies->items[k]))
            return false;
    return true;
}

static hs_outcome await_copy(hs_job *job, hs_input_copy *copy)
{
    if (!copy->submitted && !hs_submit(job, copy->sink))
        return hs_failed();
    copy->submitted = true;
    return hs_await(job, copy->sink);
}

hs_outcome hs_await_copies(hs_job *job, const hs_input_copies *copies)
{
    hs_outcome outcome = hs_done();
    for (int32_t k = 0; k < copies->count && !hs_has_failed(outcome); k++)
        hs_merge_outcome(&outcome, await_copy(job, copies->items[k]));
    return outcome;
}

typedef struct {
    const hs_graph *graph;
    const hs_input_copies *copies;
} replacer;

static int32_t replace_leaf(void *context, int32_t node)
{
    const replacer *r = context;
    for (int32_t k = 0; k < r->copies->count; k++)
        if (r->copies->items[k]->load == node)
            return r->copies->items[k]->copy;
    return hs_node_at(r->graph, node)->instruction.operands[0] == HS_NONE ? node : HS_DESCEND;
}

int32_t hs_node_of_copies(hs_job *job, const hs_input_copies *copies, int32_t node)
{
    if (copies->count == 0)
        return node;
    hs_start_walk(&job->graph);
    return hs_walk(&job->graph, &(hs_visitor){&(replacer){&job->graph, copies}, replace_leaf, NULL},
                   node);
}

void hs_read_copies(hs_job *job, const hs_input_copies *copies, hs_sink *sink)
{
    int32_t *value = NULL;
    for (int32_t k = 0; (value = hs_sink_value(sink, k)); k++)
        *value = hs_node_of_copies(job, copies, *value);
}
