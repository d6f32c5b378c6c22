/* Fills in an export: its attributes, and the outputs of its sink. */
#include "query/lower/export/parts.h"

#include "query/bind/terms/basic.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"

hs_export *hs_create_export(hs_job *job, const char *path, hs_role role, hs_frame frame)
{
    hs_export *export = path ? HS_NEW(&job->arena, hs_export, 1) : NULL;
    const char **dimensions = HS_NEW(&job->arena, const char *, hs_max(frame.axes, 1));
    if (!export || !dimensions)
        return NULL;
    export->result = (hs_result){.path = path, .role = role, .dimensions = dimensions};
    export->arena = &job->arena;
    export->result.shape.axes = frame.axes;
    for (int k = 0; k < frame.axes; k++)
        export->result.shape.extent[k] = frame.axis[k].extent;
    return export;
}

void hs_add_attribute(hs_export *export, hs_attribute attribute)
{
    if (export->arena && !HS_APPEND(export->arena, &export->attributes, attribute))
        export->arena = NULL;
}

/* Replaces the attribute of the same name, or else appends it. Returns the new count. */
static int32_t put_attribute(hs_attribute *attributes, int32_t count, hs_attribute attribute)
{
    int32_t k = 0;
    while (k < count && strcmp(attributes[k].name, attribute.name) != 0)
        k++;
    attributes[k] = attribute;
    return count + (k == count);
}

bool hs_set_attribute(hs_job *job, hs_export *export, hs_attribute attribute)
{
    if (strcmp(attribute.name, "units") == 0)
        export->result.units = attribute.type == HS_BYTES ? attribute.values : NULL;
    return HS_APPEND(&job->arena, &export->overrides, attribute);
}

void hs_add_text(hs_export *export, const char *name, const char *text)
{
    if (text)
        hs_add_attribute(export, (hs_attribute){name, HS_BYTES, (int64_t)strlen(text), text});
}

void hs_set_units(hs_export *export, const char *units, const char *calendar)
{
    export->result.units = units;
    hs_add_text(export, "units", units);
    hs_add_text(export, "calendar", units ? calendar : NULL);
}

void hs_describe_export(hs_export *export, const hs_term *term)
{
    hs_set_units(export, term->units, term->calendar);
    hs_add_text(export, "standard_name", term->quantity.standard_name);
    hs_add_text(export, "long_name", term->quantity.long_name);
    hs_add_text(export, "positive", term->quantity.positive);
    hs_add_text(export, "cell_methods", term->quantity.cell_methods);
}

bool hs_add_output(hs_job *job, hs_sink *sink, const hs_term *term, hs_type *type)
{
    hs_graph *graph = &job->graph;
    hs_output output = {
        .value = term->node, .column = HS_NONE, .size = hs_type_size(term->written)};
    *type = term->written;
    if (term->stored == term->node && term->valid == HS_NONE) {
        const hs_array *array = hs_access_of(graph, term->node)->array;
        output = (hs_output){.value = HS_NONE, .column = term->node, .size = array->size};
        *type = array->type;
    } else if (term->written != HS_BOOL && hs_is_integer_term(job, term)) {
        hs_type carrier = output.size < 8 ? HS_I32 : term->written;
        output.value = hs_convert(graph, term->node, carrier);
        if (term->valid != HS_NONE) {
            int32_t fill = hs_convert(graph, hs_integer(graph, hs_written_fill(term)), carrier);
            output.value = hs_where(graph, term->valid, output.value, fill);
            output.value = hs_convert(graph, output.value, carrier);
        }
    } else if (job->options.exact && hs_is_float(hs_type_of(graph, term->node))) {
        /* Devices differ in the sign and payload of a NaN that they compute. */
        int32_t plain = hs_convert(graph, hs_real(graph, NAN), hs_type_of(graph, term->node));
        output.value = hs_where(graph, hs_apply(graph, HS_OP_ISNAN_F64, term->node, HS_NONE), plain,
                                term->node);
    }
    return HS_APPEND(&job->arena, &sink->outputs, output);
}

bool hs_feed_export(hs_job *job, hs_export *export, hs_sink *sink, const hs_term *term)
{
    hs_result *result = &export->result;
    if (!hs_add_output(job, sink, term, &result->type))
        return false;
    if (result->width++ == 0)
        result->first_column = sink->outputs.count - 1;
    result->size = sink->outputs.items[sink->outputs.count - 1].size;
    if (result->type == HS_BYTES && term->stored != HS_NONE)
        result->padding = hs_access_of(&job->graph, term->stored)->array->padding;
    if (term->valid != HS_NONE && (term->fill || result->size == 8))
        export->fill.I64 = hs_written_fill(term);
    export->sink = sink;
    return true;
}

bool hs_gather_attributes(hs_job *job, hs_export *export, hs_result *result)
{
    int32_t count = export->attributes.count;
    if (!export->arena)
        return hs_fail("out of memory for the attributes of %s", result->path);
    if (!export->written &&
        !(export->written = HS_NEW(&job->arena, hs_attribute, count + 1 + export->overrides.count)))
        return false;
    for (int32_t k = 0; k < count; k++)
        export->written[k] = export->attributes.items[k];
    if (export->has_fill && !job->options.dry_run)
        export->written[count++] = (hs_attribute){"_FillValue", result->type, 1, &export->fill};
    for (int32_t k = 0; k < export->overrides.count; k++)
        count = put_attribute(export->written, count, export->overrides.items[k]);
    result->attributes = export->written;
    result->attribute_count = count;
    return true;
}
