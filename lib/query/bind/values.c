/* Finds a term's values in memory, or submits a sink that fetches them. */
#include "query/bind/values.h"

#include "query/bind/index.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/frame.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"

hs_number hs_value_at(const hs_values *values, int64_t index)
{
    if (!values->data)
        return (hs_number){.unknown = true, .is_integer = !hs_is_float(values->type)};
    const char *element = (const char *)values->data + index * hs_type_size(values->type);
    return hs_number_of(hs_loaded_type(values->type), hs_load_scalar(values->type, element));
}

/* Finds the values of a term that is all of an array which the host holds in C order. Returns
 * false for any other term. */
static bool find_held(hs_job *job, const hs_term *term, hs_values *values)
{
    if (term->stored != term->node || term->valid != HS_NONE)
        return false;
    const hs_array *array = hs_access_of(&job->graph, term->node)->array;
    if (!array->constant || array->shape.axes != term->frame.axes)
        return false;
    int64_t stride = array->data == hs_unknown_data ? 0 : array->size;
    for (int k = array->shape.axes - 1; k >= 0; k--) {
        if (array->shape.extent[k] != hs_max(term->frame.axis[k].extent, 0) ||
            array->strides[k] != stride)
            return false;
        stride *= array->shape.extent[k];
    }
    values->type = array->type;
    values->data = array->data == hs_unknown_data ? NULL : array->data;
    return hs_load_whole(&job->graph, array, term->frame) == term->node;
}

static hs_sink *prepare_values(hs_job *job, const hs_shape *shape, const hs_term *term)
{
    hs_entry *entry =
        hs_memo_entry(job, (hs_memo_key){HS_MEMO_VALUES, {term->node, term->valid}, shape, NULL});
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    hs_sink *sink = hs_values_sink(job, shape, term->node, term->valid);
    return entry->value = sink && hs_submit(job, sink) ? sink : NULL;
}

hs_outcome hs_fetch_values(hs_job *job, const hs_term *given, hs_values *values)
{
    hs_graph *graph = &job->graph;
    hs_term term = *given;
    if (!hs_resolve_placeholders(job, &term, term.frame.axes))
        return hs_failed();
    hs_shape shape = hs_frame_shape(term.frame);
    values->count = hs_product(shape.extent, shape.axes);
    if (find_held(job, &term, values))
        return hs_done();
    values->type = hs_type_of(graph, term.node);
    if (hs_is_constant(graph, term.node) && term.valid == HS_NONE && values->count == 1) {
        bool unknown = hs_constant_number(graph, term.node).unknown;
        values->data = unknown ? NULL : &hs_node_at(graph, term.node)->instruction.constant;
        return hs_done();
    }
    hs_sink *sink = prepare_values(job, &shape, &term);
    HS_RETURN_UNLESS_DONE(hs_await(job, sink));
    values->data = hs_column_of(job, sink, 0);
    if (!job->options.dry_run || sink->result->columns) {
        values->count = sink->result->rows;
        values->data = values->count ? values->data : hs_unknown_data;
    }
    return hs_done();
}

hs_outcome hs_fetch_scalar(hs_job *job, hs_term term, const char *role, hs_number *number)
{
    for (int k = 0; k < term.frame.axes; k++)
        if (term.frame.axis[k].extent != 1 && term.frame.axis[k].extent != HS_UNKNOWN)
            return hs_failed_at(term.span,
                                "%s must be a single number, and this has the shape %s%s", role,
                                hs_frame_text(term.frame).text,
                                term.written == HS_BOOL ? "; a condition goes after `where`" : "");
    if (term.valid != HS_NONE && hs_is_constant(&job->graph, term.valid) && job->options.dry_run)
        term.valid = HS_NONE;
    hs_values values;
    HS_RETURN_UNLESS_DONE(hs_fetch_values(job, &term, &values));
    *number = values.count || !values.data ? hs_value_at(&values, 0) : (hs_number){.real = NAN};
    if (term.exact)
        *number = hs_integer_number(term.literal);
    return hs_done();
}
