/* Making sinks, and waiting for them. */
#include "query/ir/sinks.h"

hs_sink *hs_reducer_sink(hs_job *job, const hs_shape *shape, int32_t where)
{
    hs_sink *sink = job->spare_sink ? job->spare_sink : HS_NEW(&job->arena, hs_sink, 1);
    job->spare_sink = NULL;
    if (!sink)
        return NULL;
    *sink = (hs_sink){.shape = shape->axes ? *shape : (hs_shape){1, {1}}};
    sink->reducer.where = hs_and(&job->graph, where, HS_NONE);
    sink->reducer.present = HS_NONE;
    sink->label = job->current ? job->current->statement->name : "";
    return sink;
}

hs_sink *hs_selector_sink(hs_job *job, const hs_shape *shape, int32_t where)
{
    hs_sink *sink = hs_reducer_sink(job, shape, where);
    if (sink)
        sink->selects = sink->ordered = true;
    return sink;
}

hs_fold hs_add_fold(hs_sink *sink, hs_fold fold)
{
    fold.word = sink->reducer.words;
    if (fold.kind < HS_FOLD_ARGMAX)
        fold.position = HS_NONE;
    sink->too_many_folds |= sink->reducer.fold_count == HS_MAX_FOLDS;
    if (sink->too_many_folds)
        return fold;
    sink->reducer.words += hs_fold_words(&fold);
    return sink->reducer.folds[sink->reducer.fold_count++] = fold;
}

hs_fold hs_add_plain_fold(hs_sink *sink, hs_fold_kind kind, int32_t value)
{
    return hs_add_fold(sink, (hs_fold){.kind = kind, .value = value});
}

void hs_output_raw_words(hs_sink *sink)
{
    static const int32_t sizes[HS_MAX_FOLDS] = {8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8};
    sink->too_many_folds |= sink->reducer.words > HS_COUNT_OF(sizes);
    sink->request.as_is = true;
    sink->request.column_count = sink->reducer.words;
    sink->request.sizes = sizes;
}

hs_shape hs_collapse(const hs_shape *shape, hs_axis_set varies)
{
    hs_shape collapsed = *shape;
    for (int k = 0; k < shape->axes; k++)
        if (!hs_has_axis(varies, shape->axes - 1 - k))
            collapsed.extent[k] = hs_min(shape->extent[k], 1);
    return collapsed;
}

int32_t *hs_sink_value(hs_sink *sink, int32_t number)
{
    hs_reducer *reducer = &sink->reducer;
    if (number < 2)
        return number ? &reducer->present : &reducer->where;
    if ((number -= 2) < reducer->bin_axes)
        return &reducer->bin_codes[number];
    if ((number -= reducer->bin_axes) < 2 * reducer->fold_count)
        return number % 2 ? &reducer->folds[number / 2].position
                          : &reducer->folds[number / 2].value;
    number -= 2 * reducer->fold_count;
    return number < sink->outputs.count ? &sink->outputs.items[number].value : NULL;
}

void hs_walk_sink(hs_graph *graph, const hs_visitor *visitor, hs_sink *sink, bool replace)
{
    int32_t *value = NULL;
    for (int32_t k = 0; (value = hs_sink_value(sink, k)); k++) {
        int32_t mark = hs_walk(graph, visitor, *value);
        *value = replace ? mark : *value;
    }
}

hs_sink *hs_count_sink(hs_job *job, const hs_shape *shape, int32_t where, int32_t counted)
{
    hs_sink *sink = hs_reducer_sink(job, shape, where);
    if (!sink)
        return NULL;
    sink->reducer.present = hs_not(&job->graph, counted);
    hs_add_plain_fold(sink, HS_FOLD_COUNT, HS_NONE);
    hs_output_raw_words(sink);
    return sink;
}

hs_sink *hs_values_sink(hs_job *job, const hs_shape *shape, int32_t node, int32_t where)
{
    hs_sink *sink = hs_selector_sink(job, shape, where);
    hs_output output = {node, HS_NONE, hs_type_size(hs_type_of(&job->graph, node))};
    if (!sink || !HS_APPEND(&job->arena, &sink->outputs, output))
        return NULL;
    sink->request.shared = sink->prepares = true;
    job->held_bytes += (double)hs_product(shape->extent, shape->axes) * output.size;
    return sink;
}

void *hs_column_of(const hs_job *job, const hs_sink *sink, int column)
{
    bool has_columns =
        (!job->options.dry_run || job->options.previews) && sink->done && sink->result->columns;
    return has_columns ? sink->result->columns[column] : NULL;
}
