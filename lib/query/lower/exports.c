/* Declares the results of statements, and gathers them with their coordinates at the end. */
#include "query/lower/exports.h"

#include "query/ir/sinks.h"
#include "query/lower/export/coordinates.h"
#include "query/parse/limits.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"

hs_export *hs_add_export(hs_job *job, const char *path, hs_role role, hs_type type, hs_frame frame)
{
    hs_statement_state *state = job->current;
    const hs_statement *statement = state->statement;
    hs_export *export = hs_create_export(job, path, role, frame);
    if (!export || !HS_APPEND(&job->arena, &state->exports, export))
        return NULL;
    int32_t namesake = statement->unwritten ? HS_NONE : hs_script_find(job->script, path);
    if (namesake != HS_NONE && &job->states[namesake] != state && hs_is_result_path(job, path)) {
        hs_mistake_at(job->states[namesake].statement->name_span,
                      "this name is taken by a part of %s", statement->name);
        return NULL;
    }
    hs_result *result = &export->result;
    result->name = statement->name;
    result->statement = statement->text;
    result->type = type;
    result->size = hs_type_size(type);
    /* A `let` must leave no dimension or coordinate in the output either. */
    if (statement->unwritten)
        return export;
    if (!hs_export_coordinates(job, export, frame))
        return NULL;
    /* Thousands of columns would each repeat a list of thousands. */
    bool lengthy = role == HS_ROLE_COLUMN && state->exports.count > 1 &&
                   statement->span.end - statement->span.start > HS_MAX_PATH_BYTES;
    if (role != HS_ROLE_EDGES && !lengthy)
        hs_add_text(export, "statement", statement->text);
    return export;
}

static void leave_out_spare_rows(const hs_job *job, const hs_export *export, hs_result *result)
{
    const hs_sink *sink = export->sink;
    for (int32_t k = 0; k < job->options.spare_row_count; k++) {
        hs_spare_rows rows = job->options.spare_rows[k];
        if (rows.planned == 0 || rows.planned != sink->shape.extent[0])
            continue;
        result->examined = export->planned_examined / rows.planned * rows.present;
        if (sink->selects ? !export->row_elements : hs_has_axis(sink->reducer.kept_axes, 0))
            result->shape.extent[0] = rows.present;
        return;
    }
}

static void take_sink_result(const hs_job *job, const hs_export *export, hs_result *result)
{
    const hs_sink *sink = export->sink;
    const hs_sink_result *delivered = sink->result;
    if (sink->selects || delivered->streamed) {
        result->store = delivered->store;
        result->first_column = export->planned_column + sink->first_column;
        result->deferred = delivered->deferred ? delivered : NULL;
    } else {
        result->data = hs_column_of(job, sink, result->first_column);
        result->on_device = delivered->on_device;
    }
    if (export->row_elements)
        result->shape.extent[0] = delivered->rows / export->row_elements;
    leave_out_spare_rows(job, export, result);
}

static bool gather(hs_job *job, hs_export *export)
{
    hs_result *result = &export->result;
    job->results[job->result_count++] = result;
    if (!export->written) {
        export->planned_examined = result->examined;
        export->planned_column = result->first_column;
    }
    if (export->sink && !job->options.dry_run)
        take_sink_result(job, export, result);
    if (export->absent && !job->options.dry_run) {
        export->missing = export->absent->result->tallies.missing;
        export->has_fill = export->missing > 0 && export->fill.I64 != 0;
    }
    return (export->written || hs_refer_to_auxiliaries(job, export)) &&
           hs_gather_attributes(job, export, result);
}

static bool gather_list(hs_job *job, const hs_exports *exports)
{
    for (int32_t k = 0; k < exports->count; k++)
        if (!gather(job, exports->items[k]))
            return false;
    return true;
}

bool hs_gather_results(hs_job *job)
{
    if (!job->results) {
        int64_t count = job->coordinates.count + job->auxiliaries.count;
        for (int32_t k = 0; k < job->statement_count; k++)
            count += job->states[k].exports.count;
        if (!hs_name_auxiliaries(job) ||
            !(job->results = HS_NEW(&job->arena, const hs_result *, count)))
            return false;
    }
    job->result_count = 0;
    for (int32_t k = 0; k < job->statement_count; k++)
        if (!job->states[k].statement->unwritten && !gather_list(job, &job->states[k].exports))
            return false;
    return gather_list(job, &job->coordinates) && gather_list(job, &job->auxiliaries);
}
