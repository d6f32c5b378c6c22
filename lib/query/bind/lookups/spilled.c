/* Lays out a table's copy, submits the sinks for it and for its rows, and loads the view. */
#include "query/bind/lookups/spilled.h"

#include "query/bind/index.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/bind/values.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"

/* Returns NULL if the node is no LOAD. */
static const hs_array *loaded_array(const hs_graph *graph, int32_t node)
{
    bool loads = hs_node_at(graph, node)->instruction.op == HS_OP_LOAD;
    return loads ? hs_access_of(graph, node)->array : NULL;
}

static double table_bytes(const hs_graph *graph, const hs_term *table, const hs_shape *shape)
{
    int size = hs_type_size(hs_type_of(graph, table->node)) + (table->valid != HS_NONE) +
               (table->no_position ? hs_type_size(hs_type_of(graph, table->no_position)) : 0);
    return (double)hs_product(shape->extent, shape->axes) * size;
}

bool hs_should_spill_table(hs_job *job, const hs_term *table)
{
    const hs_graph *graph = &job->graph;
    const hs_array *array = loaded_array(graph, table->node);
    hs_shape shape = hs_frame_shape(table->frame);
    double bytes = table_bytes(graph, table, &shape);
    if (job->options.spill == HS_SPILL_NEVER || (array && array->constant) || bytes <= 0)
        return false;
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_TABLE_SPILLS, {table->node, table->valid}, &shape, NULL});
    if (!entry || entry->number != HS_NONE)
        return entry && entry->number;
    /* The switch changes no result, and spilling would widen narrow integers. */
    bool forced = job->options.spill == HS_SPILL_ALWAYS && array && array->storage &&
                  (hs_is_float(table->written) || hs_type_size(table->written) == 8);
    /* The selector's store may spill before the copy is made from it. */
    entry->number = (forced || !hs_can_reserve_memory(job, bytes)) &&
                    job->copied_bytes + 2 * bytes <= (double)job->options.scratch_bytes;
    job->copied_bytes += entry->number ? 2 * bytes : 0;
    return entry->number;
}

/* ---- Planning ---- */

/* Returns the index that is computed for an axis of the table, or NULL if it is only counted. */
static const hs_term *index_of(hs_index_arrays indices, int axis)
{
    int number = axis - indices.first_axis;
    bool computed = number >= 0 && number < indices.count && !hs_has_axis(indices.trusted, number);
    return computed ? &indices.terms[number] : NULL;
}

static int only_axis(hs_axis_set axes)
{
    return axes ? __builtin_ctz(axes) : HS_NONE;
}

/* Returns the result's axis, from the end, along which an axis of the table is counted. */
static int place_of(const hs_graph *graph, hs_index_arrays indices, hs_frame table, int result_axes,
                    int axis)
{
    int number = axis - indices.first_axis;
    if (table.axis[axis].extent == 1)
        return HS_NONE;
    if (number < 0 || number >= indices.count)
        return (number < 0 ? result_axes : table.axes) - 1 - axis;
    hs_axis_set varies = hs_node_at(graph, indices.terms[number].node)->varies;
    return hs_has_axis(indices.trusted, number) ? only_axis(varies) : HS_NONE;
}

/* Sets `inside`, and `row` along the result's axes. An index outside the table takes row 0. */
static void find_rows(hs_job *job, hs_index_arrays indices, hs_frame table, hs_spilled_table *plan)
{
    hs_graph *graph = &job->graph;
    int32_t row = hs_integer(graph, 0);
    plan->inside = HS_NONE;
    for (int k = 0; k < table.axes; k++) {
        const hs_term *index = index_of(indices, k);
        if (!index)
            continue;
        int64_t extent = table.axis[k].extent;
        plan->inside = hs_and(graph, plan->inside, hs_is_within(job, index, extent));
        row = hs_apply(graph, HS_OP_MULTIPLY_I64, row, hs_integer(graph, extent));
        row = hs_apply(graph, HS_OP_ADD_I64, row, hs_convert(graph, index->node, HS_I64));
    }
    if (plan->inside != HS_NONE)
        row = hs_where(graph, plan->inside, row, hs_integer(graph, 0));
    plan->row = hs_convert(graph, row, HS_I64);
}

/* Appends an axis of the table to the copy. Until all are there, the mapping counts the copy's axes
 * from the start. */
static int64_t copy_axis(hs_spilled_table *plan, hs_frame table, int axis)
{
    plan->to_copy.to[table.axes - 1 - axis] = (int8_t)plan->copied.axes;
    return plan->copied.extent[plan->copied.axes++] = table.axis[axis].extent;
}

static void add_joined_axis(hs_spilled_table *plan, int64_t extent, int place)
{
    plan->scan_axis[plan->joined.axes] = (int8_t)place;
    plan->joined.extent[plan->joined.axes++] = extent;
}

static void add_rows(hs_spilled_table *plan, hs_index_arrays indices, hs_frame table, int place)
{
    int64_t rows = 1;
    for (int k = 0; k < table.axes; k++)
        rows *= index_of(indices, k) ? copy_axis(plan, table, k) : 1;
    plan->row_axis = plan->joined.axes;
    add_joined_axis(plan, rows, place);
}

/* Fails if the rows run along an axis that the table keeps. */
static bool lay_out_copy(const hs_graph *graph, hs_index_arrays indices, hs_frame table,
                         int result_axes, int along, hs_spilled_table *plan)
{
    memset(plan->to_copy.to, HS_NONE, sizeof plan->to_copy.to);
    if (along == HS_NONE)
        add_rows(plan, indices, table, HS_NONE);
    for (int place = result_axes - 1; place >= 0; place--) {
        if (place == along)
            add_rows(plan, indices, table, place);
        for (int k = 0; k < table.axes; k++) {
            if (place_of(graph, indices, table, result_axes, k) != place)
                continue;
            if (place == along)
                return false;
            add_joined_axis(plan, copy_axis(plan, table, k), place);
        }
    }
    for (int8_t *to = plan->to_copy.to; to < plan->to_copy.to + table.axes; to++)
        *to = (int8_t)(*to == HS_NONE ? HS_NONE : plan->copied.axes - 1 - *to);
    return true;
}

bool hs_plan_spilled_table(hs_job *job, hs_index_arrays indices, hs_frame table, hs_frame result,
                           hs_spilled_table *plan)
{
    hs_graph *graph = &job->graph;
    for (int k = 0; k < indices.count; k++)
        if (hs_has_placeholders(job, &indices.terms[k]))
            return false;
    *plan = (hs_spilled_table){.to_copy = hs_identity_mapping(), .length = 1};
    find_rows(job, indices, table, plan);
    hs_axis_set varies = hs_node_at(graph, plan->row)->varies;
    if (__builtin_popcount(varies) > 1 || result.axes == HS_MAX_AXES)
        return false;
    int along = only_axis(varies);
    if (along != HS_NONE) {
        hs_mapping mapping = hs_identity_mapping();
        mapping.to[along] = 0;
        plan->row = hs_remap_node(graph, &mapping, plan->row);
        plan->length = hs_frame_shape(result).extent[result.axes - 1 - along];
    }
    return plan->length <= job->options.memory / 2 / (int64_t)sizeof(int64_t) &&
           lay_out_copy(graph, indices, table, result.axes, along, plan);
}

/* ---- Reading ---- */

/* Returns the sink that copies a node of the table. Statements share it. */
static hs_sink *submit_copy(hs_job *job, const hs_spilled_table *plan, int32_t node)
{
    int32_t value = hs_remap_node(&job->graph, &plan->to_copy, node);
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_TABLE_COPY,
                                                       {value, plan->joined.axes, plan->row_axis},
                                                       &plan->copied,
                                                       NULL});
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    hs_type type = hs_type_of(&job->graph, node);
    const hs_array *source = loaded_array(&job->graph, node);
    hs_array copy = {.name = source ? source->name : job->current->statement->name,
                     .type = type,
                     .size = hs_type_size(type),
                     .shape = plan->joined,
                     .stored_axes = plan->joined.axes,
                     .data = job->options.dry_run ? hs_unknown_data : NULL};
    hs_sink *sink = hs_selector_sink(job, &plan->copied, HS_NONE);
    if (!sink || !HS_APPEND(&job->arena, &sink->outputs, (hs_output){value, HS_NONE, copy.size}))
        return NULL;
    sink->request.transient = sink->prepares = true;
    sink->spill_to = hs_arena_copy(&job->arena, &copy, sizeof copy);
    return entry->value = sink->spill_to && hs_submit(job, sink) ? sink : NULL;
}

static const hs_array *view_of(hs_job *job, const hs_spilled_table *plan, const hs_array *copy,
                               const int64_t *rows)
{
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_TABLE_VIEW, .words = {(intptr_t)copy, plan->row, plan->length}});
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    hs_array view = *copy;
    view.shape.extent[plan->row_axis] = plan->length;
    view.storage =
        job->options.host.gather(&job->arena, copy->storage, plan->row_axis, rows, plan->length);
    return entry->value = view.storage ? hs_arena_copy(&job->arena, &view, sizeof view) : NULL;
}

static int32_t load_view(hs_graph *graph, const hs_spilled_table *plan, const hs_array *view)
{
    hs_access access;
    memset(&access, 0, sizeof access);
    access.array = view;
    for (int k = 0; k < view->shape.axes; k++) {
        access.scan_axis[k] = plan->scan_axis[k];
        access.step[k] = plan->scan_axis[k] != HS_NONE;
    }
    int32_t load = hs_leaf(graph, &access);
    if (plan->inside == HS_NONE)
        return load;
    if (view->type == HS_BOOL)
        return hs_apply(graph, HS_OP_AND_BOOL, plan->inside, load);
    int32_t outside = hs_is_float(view->type) ? hs_real(graph, NAN) : hs_integer(graph, 0);
    return hs_where(graph, plan->inside, load, hs_convert(graph, outside, view->type));
}

hs_outcome hs_take_spilled(hs_job *job, const hs_spilled_table *plan, int32_t *node)
{
    hs_axis axis = {.extent = plan->length};
    hs_term row = hs_term_of(job, plan->row, (hs_frame){.axes = 1, .axis = &axis}, (hs_span){0});
    hs_values rows = {0};
    hs_sink *sink = submit_copy(job, plan, *node);
    hs_outcome outcome = hs_await(job, sink);
    if (!sink || !hs_merge_outcome(&outcome, hs_fetch_values(job, &row, &rows)))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(outcome);
    const hs_array *view = view_of(job, plan, sink->spill_to, rows.data);
    if (!view)
        return hs_failed();
    *node = load_view(&job->graph, plan, view);
    return hs_done();
}
