/* Groups the sinks of a pass into scans, and writes each scan's program.
 *
 * Two sinks belong together if they have the same shape and read the same full-sized array,
 * because one scan then reads it once for both. The groups are found with union-find. */
#include "query/lower/emit.h"

#include <stdlib.h>

#include "data/spanning.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"
#include "query/lower/sharing.h"

enum {
    LABEL_BYTES = 100,
    NO_GROUP = -2,
    DIVIDED = -3,
    SINK_BYTES = 8192,     /* about what each worker holds for a sink, apart from its cells */
    LEAST_SCAN_SINKS = 256 /* beside the work of so many, reading again costs little */
};

/* Sinks are known by their place in job->running. */
typedef struct {
    int32_t shape;  /* the first sink that has the same shape, divided alike among the ranks */
    int32_t leader; /* an earlier sink of its group, or itself */
    int32_t scan;   /* the first sink of its scan */
    int32_t sink;
} sink_entry;

typedef struct {
    hs_job *job;
    hs_arena arena;
    hs_map map;
    sink_entry *entries;
    int32_t current;
    hs_axis_set full; /* the axes along which an array of the current sink's shape varies */
} grouper;

static int32_t leader_of(sink_entry *entries, int32_t sink)
{
    while (entries[sink].leader != sink)
        sink = entries[sink].leader = entries[entries[sink].leader].leader;
    return sink;
}

/* Unites the current sink's group with that of `other`, unless `other` is no sink. */
static int32_t join(grouper *state, int32_t other)
{
    if (other < 0)
        return NO_GROUP;
    int32_t a = leader_of(state->entries, state->current);
    int32_t b = leader_of(state->entries, other);
    state->entries[hs_max(a, b)].leader = (int32_t)hs_min(a, b);
    return state->current;
}

/* Returns the first sink that had this key, or HS_NONE after a failure. */
static int32_t first_with(grouper *state, const void *key, size_t bytes)
{
    hs_entry *entry = hs_map_enter(&state->arena, &state->map, key, bytes);
    if (entry && entry->number == HS_NONE)
        entry->number = state->current;
    return entry ? entry->number : HS_NONE;
}

/* Puts sinks that read the same full-sized array into one group. The walk remembers, for each node,
 * one sink that reads such an array through it, so that a later sink with that node can join it. */
static int32_t group_leaf(void *context, int32_t node)
{
    grouper *state = context;
    hs_graph *graph = &state->job->graph;
    const hs_node *at = hs_node_at(graph, node);
    if (at->varies != state->full || !(at->flags & HS_HAS_ARRAY) ||
        at->instruction.op == HS_OP_POSITION)
        return NO_GROUP;
    if (at->instruction.op != HS_OP_LOAD)
        return HS_DESCEND;
    const hs_array *array = hs_access_of(graph, node)->array;
    int64_t key[] = {HS_NONE, state->entries[state->current].shape,
                     array->storage ? (intptr_t)array->storage : (intptr_t)array};
    int32_t first = first_with(state, key, sizeof key);
    return first == HS_NONE ? hs_graph_fail(graph) : join(state, first);
}

static int32_t group_operation(void *context, int32_t node, hs_instruction marked)
{
    (void)node;
    int32_t mark = NO_GROUP;
    for (int k = 0; k < 3; k++)
        mark = (int32_t)hs_max(mark, join(context, marked.operands[k]));
    return mark;
}

static void group_sink(grouper *state)
{
    hs_graph *graph = &state->job->graph;
    hs_sink *sink = state->job->running.items[state->current];
    state->full = 0;
    for (int k = 0; k < sink->shape.axes; k++)
        state->full |= (hs_axis_set)(sink->shape.extent[k] != 1) << (sink->shape.axes - 1 - k);
    hs_visitor visitor = {state, group_leaf, group_operation};
    const int32_t *value = NULL;
    for (int32_t k = 0; (value = hs_sink_value(sink, k)); k++)
        join(state, hs_walk(graph, &visitor, *value));
    for (int32_t k = 0; k < sink->outputs.count; k++)
        join(state, hs_walk(graph, &visitor, sink->outputs.items[k].column));
}

static int compare_shapes(const void *a, const void *b)
{
    const sink_entry *first = a;
    const sink_entry *second = b;
    return first->shape != second->shape ? first->shape - second->shape
                                         : first->sink - second->sink;
}

static int compare_scans(const void *a, const void *b)
{
    const sink_entry *first = a;
    const sink_entry *second = b;
    return first->scan != second->scan ? first->scan - second->scan : first->sink - second->sink;
}

/* A scan's streamed reducers must keep the same axes, and so must its quantiles: those that differ
 * get a scan of their own. */
static int32_t scan_of(grouper *state)
{
    const hs_sink *sink = state->job->running.items[state->current];
    int32_t leader = leader_of(state->entries, state->current);
    const hs_spanning_request *spanning = sink->request.spanning;
    if (!sink->request.streamed && !spanning)
        return leader;
    int64_t key[] = {NO_GROUP, leader, sink->reducer.kept_axes, spanning ? spanning->batch : 0};
    int32_t first_streamed = first_with(state, key, 2 * sizeof *key);
    int32_t first_alike = first_with(state, key, sizeof key);
    return first_alike == first_streamed && first_alike != HS_NONE ? leader : first_alike;
}

/* Fills `sorted` with the sinks, scan by scan. */
static bool group_sinks(grouper *state, sink_entry *sorted)
{
    hs_job *job = state->job;
    int32_t count = job->running.count;
    for (int32_t k = state->current = 0; k < count; state->current = ++k) {
        const hs_sink *sink = job->running.items[k];
        /* A division belongs to one shape, so it can stand for it. No extent is negative. */
        int64_t key[] = {DIVIDED, (intptr_t)sink->division};
        int32_t first = sink->division ? first_with(state, key, sizeof key)
                                       : first_with(state, sink->shape.extent,
                                                    (size_t)sink->shape.axes * sizeof *key);
        sorted[k] = state->entries[k] = (sink_entry){.shape = first, .leader = k, .sink = k};
        if (first == HS_NONE)
            return false;
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_shapes);
    for (int32_t k = 0; k < count; k++) {
        if (k == 0 || sorted[k].shape != sorted[k - 1].shape)
            hs_start_walk(&job->graph);
        state->current = sorted[k].sink;
        const hs_sink_result *request = &job->running.items[state->current]->request;
        if (!request->deferred && !(request->spanning && request->spanning->alone))
            group_sink(state);
    }
    for (int32_t k = 0; k < count; k++) {
        state->current = sorted[k].sink;
        if ((sorted[k].scan = scan_of(state)) == HS_NONE)
            return false;
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_scans);
    return hs_graph_check(&job->graph);
}

typedef struct {
    hs_job *job;
    hs_arena arena; /* holds the lists while they grow */
    int axes;
    HS_LIST(hs_instruction) instructions;
    HS_LIST(hs_column) columns;
    HS_LIST(hs_access) accesses;
    HS_LIST(hs_bins) bins;
    HS_LIST(hs_table) tables;
    HS_LIST(bool) unknown; /* for each instruction, if they are foreseen conditions */
} program;

/* The graph counts axes from the end, and a scan from the front. */
static bool add_column(program *code, const hs_access *given)
{
    hs_access access = *given;
    const hs_array *array = given->array;
    for (int k = 0; array && k < array->shape.axes; k++)
        if (given->scan_axis[k] != HS_NONE)
            access.scan_axis[k] = (int8_t)(code->axes - 1 - given->scan_axis[k]);
    for (int k = 0; !array && k < code->axes; k++)
        access.step[k] = given->step[code->axes - 1 - k];
    hs_column column = array ? (hs_column){array->type, array->size} : (hs_column){HS_I64, 0};
    return HS_APPEND(&code->arena, &code->accesses, access) &&
           HS_APPEND(&code->arena, &code->columns, column);
}

static int32_t entry_of(program *code, hs_instruction instruction)
{
    hs_graph *graph = &code->job->graph;
    hs_resource *resource = &graph->resources.items[instruction.entry];
    if (resource->walk == graph->walk)
        return resource->number;
    bool added = false;
    resource->walk = graph->walk;
    if (instruction.op == HS_OP_LOAD || instruction.op == HS_OP_POSITION) {
        resource->number = code->columns.count;
        added = add_column(code, resource->item);
    } else if (instruction.op == HS_OP_BIN) {
        resource->number = code->bins.count;
        added = HS_APPEND(&code->arena, &code->bins, *(const hs_bins *)resource->item);
    } else {
        resource->number = code->tables.count;
        added = HS_APPEND(&code->arena, &code->tables, *(const hs_table *)resource->item);
    }
    return added ? resource->number : hs_graph_fail(graph);
}

static int32_t emit_node(void *context, int32_t node, hs_instruction marked)
{
    (void)node;
    program *code = context;
    marked.entry =
        marked.op == HS_OP_CONSTANT || marked.entry == HS_NONE ? HS_NONE : entry_of(code, marked);
    if (!HS_APPEND(&code->arena, &code->instructions, marked))
        return hs_graph_fail(&code->job->graph);
    return code->instructions.count - 1;
}

/* Appends the instructions that a sink needs, and replaces its nodes with their numbers. */
static bool emit_sink(program *code, hs_sink *sink)
{
    hs_job *job = code->job;
    hs_walk_sink(&job->graph, &(hs_visitor){code, NULL, emit_node}, sink, true);
    if (!sink->selects)
        return true;
    int32_t *sizes = HS_NEW(&job->arena, int32_t, sink->outputs.count);
    for (int32_t k = 0; sizes && k < sink->outputs.count; k++) {
        hs_output *output = &sink->outputs.items[k];
        sizes[k] = output->size;
        if (output->column != HS_NONE)
            output->column = entry_of(code, hs_node_at(&job->graph, output->column)->instruction);
    }
    if (!sink->request.spanning) {
        sink->request.column_count = sink->outputs.count;
        sink->request.sizes = sizes;
    }
    return sizes != NULL;
}

static const char *label_of(hs_job *job, const sink_entry *entries, int32_t count)
{
    const char *last = job->running.items[entries[0].sink]->label;
    const char *label = last;
    for (int32_t k = 1; label && k < count; k++) {
        const char *name = job->running.items[entries[k].sink]->label;
        if (strlen(label) > LABEL_BYTES)
            return hs_arena_format(&job->arena, "%s, ...", label);
        if (name != last)
            label = hs_arena_format(&job->arena, "%s, %s", label, last = name);
    }
    return label;
}

static bool place_sinks(hs_job *job, const sink_entry *entries, int32_t count, hs_task *task)
{
    hs_sink **reducing = HS_NEW(&job->arena, hs_sink *, count);
    int32_t reducing_count = 0;
    for (int32_t k = 0; reducing && k < count; k++) {
        hs_sink *sink = job->running.items[entries[k].sink];
        task->spanning = sink->request.spanning ? sink->request.spanning : task->spanning;
        if (!sink->selects)
            reducing[reducing_count++] = sink;
    }
    hs_selector *selectors = HS_NEW(&job->arena, hs_selector, count - reducing_count);
    task->reduced = HS_NEW(&job->arena, hs_sink_result, count);
    if (!reducing || !selectors || !task->reduced)
        return false;
    task->selected = task->reduced + reducing_count;
    hs_scan *scan = &task->scan;
    scan->selectors = selectors;
    for (int32_t k = 0; k < count; k++) {
        hs_sink *sink = job->running.items[entries[k].sink];
        if (!sink->selects)
            continue;
        sink->request.spanning_where = sink->reducer.where;
        task->selected[scan->selector_count] = sink->request;
        sink->result = &task->selected[scan->selector_count];
        selectors[scan->selector_count++] =
            (hs_selector){sink->request.spanning ? HS_NONE : sink->reducer.where, sink->ordered,
                          sink->outputs.count, sink->outputs.items};
    }
    return hs_place_reducers(job, reducing, reducing_count, task);
}

#define KEEP(code, list)                                   \
    hs_arena_copy(&(code)->job->arena, (code)->list.items, \
                  (size_t)(code)->list.count * sizeof *(code)->list.items)

/* Moves the program's lists to the job. */
static bool set_program(hs_task *task, const hs_shape *shape, program *code)
{
    hs_scan *scan = &task->scan;
    *scan = (hs_scan){.shape = *shape,
                      .instructions = KEEP(code, instructions),
                      .columns = KEEP(code, columns),
                      .bins = KEEP(code, bins),
                      .tables = KEEP(code, tables),
                      .instruction_count = code->instructions.count,
                      .column_count = code->columns.count,
                      .bins_count = code->bins.count,
                      .table_count = code->tables.count};
    task->accesses = KEEP(code, accesses);
    hs_arena_free(&code->arena);
    return scan->instructions && scan->columns && scan->bins && scan->tables && task->accesses;
}

/* A dry run gives a table whose elements it does not know a single one. */
static bool is_unknown(const hs_graph *graph, int32_t node)
{
    const hs_node *at = hs_node_at(graph, node);
    hs_opcode op = at->instruction.op;
    if (at->flags & (HS_HAS_UNKNOWN | HS_HAS_PER_PASS) || op == HS_OP_BIN)
        return true;
    if (op == HS_OP_CONSTANT || op == HS_OP_POSITION || at->instruction.entry == HS_NONE)
        return false;
    if (op != HS_OP_LOAD)
        return ((const hs_table *)graph->resources.items[at->instruction.entry].item)->count <= 1;
    return hs_access_of(graph, node)->array->data == hs_unknown_data;
}

static int32_t emit_foreseen_node(void *context, int32_t node, hs_instruction marked)
{
    program *code = context;
    if (!HS_APPEND(&code->job->arena, &code->unknown, is_unknown(&code->job->graph, node)))
        return hs_graph_fail(&code->job->graph);
    return emit_node(context, node, marked);
}

static bool emit_foreseen(hs_job *job, const sink_entry *entries, int32_t count, hs_task *task)
{
    for (int32_t k = 0; k < count; k++) {
        const hs_sink *sink = job->running.items[entries[k].sink];
        if (sink->reducer.where == HS_NONE || sink->given_where <= 0)
            return true;
    }
    hs_foreseen_conditions *foreseen = HS_NEW(&job->arena, hs_foreseen_conditions, 1);
    hs_selector *selectors = HS_NEW(&job->arena, hs_selector, count);
    if (!foreseen || !selectors)
        return false;
    program code = {.job = job, .axes = task->scan.shape.axes};
    hs_start_walk(&job->graph);
    for (int32_t k = 0; k < count; k++)
        selectors[k].where = hs_walk(&job->graph, &(hs_visitor){&code, NULL, emit_foreseen_node},
                                     job->running.items[entries[k].sink]->given_where);
    if (!set_program(&foreseen->task, &task->scan.shape, &code))
        return false;
    foreseen->task.scan.selectors = selectors;
    foreseen->task.scan.selector_count = count;
    foreseen->unknown = code.unknown.items;
    for (int32_t k = 0; k < code.unknown.count; k++)
        foreseen->has_unknown |= code.unknown.items[k];
    task->foreseen = foreseen;
    return true;
}

static bool emit_task(hs_job *job, const sink_entry *entries, int32_t count, hs_task *task)
{
    const hs_shape *shape = &job->running.items[entries[0].sink]->shape;
    program code = {.job = job, .axes = shape->axes};
    hs_start_walk(&job->graph);
    bool ok = true;
    for (int32_t k = 0; ok && k < count; k++)
        ok = emit_sink(&code, job->running.items[entries[k].sink]);
    if (!set_program(task, shape, &code) || !ok)
        return false;
    task->division = job->running.items[entries[0].sink]->division;
    task->label = label_of(job, entries, count);
    return task->label && place_sinks(job, entries, count, task) &&
           (!job->options.dry_run || emit_foreseen(job, entries, count, task)) &&
           hs_graph_check(&job->graph);
}

/* Returns where the scan that starts at `first` ends. A group is divided if its workers would not
 * fit the budget. */
static int32_t end_of_scan(const hs_job *job, const sink_entry *sorted, int32_t first)
{
    int64_t most = hs_max(job->options.memory / hs_max(job->options.threads, 1) / SINK_BYTES,
                          LEAST_SCAN_SINKS);
    int32_t end = first;
    while (end < job->running.count && sorted[end].scan == sorted[first].scan && end - first < most)
        end++;
    return end;
}

static bool emit_tasks(hs_job *job, const sink_entry *sorted, hs_pass *pass)
{
    for (int32_t first = 0; first < job->running.count; first = end_of_scan(job, sorted, first))
        pass->task_count++;
    hs_task *task = pass->tasks = HS_NEW(&job->arena, hs_task, pass->task_count);
    for (int32_t first = 0, end = 0; task && first < job->running.count; first = end) {
        end = end_of_scan(job, sorted, first);
        if (!emit_task(job, sorted + first, end - first, task++))
            return false;
    }
    return task != NULL;
}

bool hs_emit_pass(hs_job *job, hs_pass *pass)
{
    grouper state = {.job = job};
    state.entries = HS_NEW(&state.arena, sink_entry, job->running.count);
    sink_entry *sorted = HS_NEW(&state.arena, sink_entry, job->running.count);
    bool emitted =
        state.entries && sorted && group_sinks(&state, sorted) && emit_tasks(job, sorted, pass);
    hs_arena_free(&state.arena);
    return emitted;
}
