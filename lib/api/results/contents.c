/* A description of a run's output that outlives the query, and the writing of a file from it. */
#include <stdlib.h>

#include "api/results/warnings.h"
#include "api/results/write.h"
#include "api/state/call.h"
#include "api/state/interrupt.h"
#include "base/text.h"
#include "comm/limits.h"
#include "output/dimensions.h"
#include "output/publish.h"
#include "output/written_attributes.h"

_Static_assert((int)H5SIFT_BLANK_PADDED == (int)HS_BLANK_PADDED,
               "the public paddings are numbered as the library's own");

typedef struct {
    h5sift_contents description; /* It comes first, so that its address is that of the whole. */
    hs_arena arena;
    hs_result *results; /* They have only what the file needs, and no elements. */
    h5sift_values *values;
    hs_provenance provenance;
    const char *const *input_files;
    int32_t input_count;
} kept_contents;

/* ---- Copying from the query ---- */

/* Replaces a text, unless it is NULL, with a copy in the arena. */
static bool keep_text(hs_arena *arena, const char **text)
{
    return !*text || (*text = hs_arena_copy(arena, *text, strlen(*text) + 1));
}

static bool keep_texts(hs_arena *arena, const char *const **texts, int32_t count)
{
    const char **copies =
        (const char **)hs_arena_copy(arena, (const void *)*texts, (size_t)count * sizeof **texts);
    for (int32_t k = 0; copies && k < count; k++)
        if (!keep_text(arena, &copies[k]))
            return false;
    *texts = copies;
    return copies;
}

static bool keep_attribute(hs_arena *arena, hs_attribute *attribute)
{
    if (attribute->type == HS_BYTES)
        attribute->values = hs_valid_utf8(arena, attribute->values);
    else
        attribute->values = hs_arena_copy(
            arena, attribute->values, (size_t)(attribute->count * hs_type_size(attribute->type)));
    return attribute->values && keep_text(arena, &attribute->name);
}

/* Only rank 0 finds that a statistic has empty cells, so the others add its fill value here. */
static hs_attribute *copy_attributes(hs_arena *arena, const hs_result_handle *handle,
                                     int32_t *count)
{
    const hs_result *given = handle->result;
    const void *fill = handle->description.fill_value;
    hs_attribute *attributes = HS_NEW(arena, hs_attribute, given->attribute_count + 1);
    for (*count = 0; attributes && *count < given->attribute_count; ++*count) {
        attributes[*count] = given->attributes[*count];
        fill = strcmp(attributes[*count].name, "_FillValue") == 0 ? NULL : fill;
    }
    if (attributes && fill)
        attributes[(*count)++] = (hs_attribute){"_FillValue", given->type, 1, fill};
    return attributes;
}

static bool keep_result(hs_arena *arena, const hs_result_handle *handle, hs_result *kept)
{
    *kept = *handle->result;
    hs_attribute *attributes = copy_attributes(arena, handle, &kept->attribute_count);
    kept->attributes = attributes;
    kept->statement = kept->units = NULL;
    kept->bin_axes = 0;
    kept->data = kept->store = NULL;
    kept->deferred = NULL;
    kept->on_device = false;
    kept->bin_labels = NULL;
    kept->dimensions = (const char **)hs_arena_copy(arena, (const void *)kept->dimensions,
                                                    (size_t)kept->shape.axes * sizeof(char *));
    bool ok = attributes && kept->dimensions && keep_text(arena, &kept->path) &&
              keep_text(arena, &kept->name);
    for (int axis = 0; ok && axis < kept->shape.axes; axis++)
        ok = keep_text(arena, &kept->dimensions[axis]);
    for (int32_t k = 0; ok && k < kept->attribute_count; k++)
        ok = keep_attribute(arena, &attributes[k]);
    return ok;
}

static bool keep_provenance(const h5sift_query *query, kept_contents *kept)
{
    hs_arena *arena = &kept->arena;
    hs_provenance *provenance = &kept->provenance;
    char *history = hs_history_of(query);
    provenance->history = history ? hs_valid_utf8(arena, history) : NULL;
    free(history);
    provenance->warnings = hs_query_warnings(query, &provenance->warning_count);
    provenance->conventions = hs_catalog_conventions(query->prepared.catalog);
    kept->input_files = hs_catalog_files(query->prepared.catalog, &kept->input_count);
    return provenance->history && keep_text(arena, &provenance->conventions) &&
           keep_texts(arena, &provenance->warnings, provenance->warning_count) &&
           keep_texts(arena, &kept->input_files, kept->input_count);
}

/* ---- Describing ---- */

static const h5sift_attribute *const *describe_attributes(hs_arena *arena,
                                                          const hs_attribute_list *list)
{
    h5sift_attribute *attributes = HS_NEW(arena, h5sift_attribute, list->count);
    const h5sift_attribute **pointers =
        attributes ? HS_NEW(arena, const h5sift_attribute *, list->count) : NULL;
    for (int32_t k = 0; pointers && k < list->count; k++) {
        const hs_attribute *given = &list->items[k];
        attributes[k] =
            (h5sift_attribute){given->name, (h5sift_type)given->type, given->count, given->values};
        pointers[k] = &attributes[k];
    }
    return pointers;
}

/* A dimension's coordinate has that dimension, although the schema does not attach it. */
static bool name_dimensions(hs_arena *arena, const hs_netcdf_schema *schema, int32_t index,
                            const hs_result *result, h5sift_variable *variable)
{
    const int32_t *dimensions = schema->variables[index].dimensions;
    if (!dimensions) {
        if (result->role == HS_ROLE_COORDINATE && !result->auxiliary && variable->axes == 1)
            variable->dimensions = &variable->path;
        return true;
    }
    const char **names = HS_NEW(arena, const char *, variable->axes);
    for (int axis = 0; names && axis < variable->axes; axis++)
        names[axis] = schema->dimensions.items[dimensions[axis]].path;
    variable->dimensions = names;
    return names;
}

static const h5sift_variable *describe_variable(kept_contents *kept, const hs_netcdf_schema *schema,
                                                int32_t index)
{
    hs_arena *arena = &kept->arena;
    const hs_result *result = &kept->results[index];
    hs_attribute_list list = {0};
    h5sift_variable *variable = HS_NEW(arena, h5sift_variable, 1);
    if (!variable || !hs_list_result_attributes(arena, result, &list))
        return NULL;
    *variable = (h5sift_variable){
        .result = result->path,
        .path = schema->variables[index].path,
        .role = (h5sift_role)result->role,
        .type = (h5sift_type)result->type,
        .element_size = result->size,
        .padding = (h5sift_padding)result->padding,
        .variable_length = result->variable_length,
        .axes = result->shape.axes,
        .shape = result->shape.extent,
        .attribute_count = list.count,
        .attributes = describe_attributes(arena, &list),
        .values = &kept->values[index],
    };
    return variable->attributes && name_dimensions(arena, schema, index, result, variable)
               ? variable
               : NULL;
}

static bool describe(const h5sift_query *query, kept_contents *kept)
{
    hs_arena *arena = &kept->arena;
    int32_t count = query->outcome.handle_count;
    const h5sift_variable **variables = HS_NEW(arena, const h5sift_variable *, count);
    kept->results = HS_NEW(arena, hs_result, count);
    kept->values = HS_NEW(arena, h5sift_values, count);
    const hs_result **list = hs_point_to_results(arena, kept->results, count);
    bool ok = variables && kept->results && list && kept->values && keep_provenance(query, kept);
    for (int32_t k = 0; ok && k < count; k++)
        ok = keep_result(arena, &query->outcome.handles[k], &kept->results[k]);
    hs_netcdf_schema schema;
    hs_attribute_list root = {0};
    if (!ok || !hs_build_netcdf_schema(arena, list, count, &schema) ||
        !hs_list_root_attributes(arena, &kept->provenance, list, count, &root))
        return false;
    for (int32_t k = 0; k < count; k++)
        if (!(variables[k] = describe_variable(kept, &schema, k)))
            return false;
    kept->description =
        (h5sift_contents){count, variables, root.count, describe_attributes(arena, &root)};
    return kept->description.attributes;
}

h5sift_status h5sift_take_contents(h5sift_query *query, const h5sift_contents **contents)
{
    if (!hs_begin_call(query))
        return H5SIFT_MISTAKE;
    if (!contents)
        return hs_end_call(query, hs_mistake("the place for the contents is NULL"));
    *contents = NULL;
    if (!query->outcome.complete)
        return hs_end_call(query, hs_mistake("there are no results: run the query first"));
    kept_contents *kept = hs_allocate(1, sizeof *kept);
    if (kept && describe(query, kept))
        *contents = &kept->description;
    else if (kept)
        h5sift_release_contents(&kept->description);
    return hs_end_call(query, *contents != NULL);
}

void h5sift_release_contents(const h5sift_contents *contents)
{
    kept_contents *kept = (kept_contents *)contents;
    if (!kept)
        return;
    for (int k = 0; k < contents->variable_count; k++)
        hs_loan_release(kept->values[k].owner);
    hs_arena_free(&kept->arena);
    free(kept);
}

h5sift_status h5sift_take_all_values(h5sift_query *query, const h5sift_contents *contents,
                                     h5sift_memory memory)
{
    if (!hs_begin_call(query))
        return H5SIFT_MISTAKE;
    if (!contents)
        return hs_end_call(query, hs_mistake("the contents are NULL"));
    h5sift_status status = H5SIFT_OK;
    for (int k = 0; status == H5SIFT_OK && k < contents->variable_count; k++) {
        const h5sift_variable *variable = contents->variables[k];
        bool is_label = variable->role == H5SIFT_EDGES || variable->role == H5SIFT_COORDINATE ||
                        variable->type == H5SIFT_STRING;
        hs_loan_release(variable->values->owner);
        status = h5sift_take_values(query, variable->result, is_label ? H5SIFT_HOST : memory,
                                    variable->values);
    }
    return status;
}

/* ---- Writing ---- */

/* The query need not be prepared, so the resources for compression are chosen here. */
static bool publish(h5sift_query *query, const kept_contents *kept, const hs_result *const *results,
                    const char *path)
{
    const hs_settings *settings = &query->settings;
    hs_comm *comm = query->rank.comm;
    hs_output_target target = hs_target_at(query, path);
    target.protected_files = kept->input_files;
    target.protected_count = kept->input_count;
    target.history = kept->provenance.history;
    target.warnings = kept->provenance.warnings;
    target.warning_count = kept->provenance.warning_count;
    target.conventions = kept->provenance.conventions;
    target.compression.threads = settings->threads ? settings->threads : hs_comm_info(comm)->cores;
    target.compression.spill_pool =
        hs_spill_pool_create(settings->memory ? settings->memory : hs_memory_allowed(1) / 4,
                             settings->scratch ? settings->scratch : ".");
    int64_t written = 0;
    bool ok = target.compression.spill_pool && hs_destination_check(comm, &target, 0) &&
              hs_publish(comm, &target, results, kept->description.variable_count, &written);
    hs_spill_pool_destroy(target.compression.spill_pool);
    return ok;
}

static bool write_contents(h5sift_query *query, const kept_contents *kept,
                           const void *const *values, const char *path)
{
    if (!path || !*path)
        return hs_mistake("the name of the output is NULL or empty");
    if (!kept || !values)
        return hs_mistake("the contents or their values are NULL");
    if (query->has_comm)
        return hs_mistake("a query with a communicator writes only its own results");
    int32_t count = kept->description.variable_count;
    hs_arena arena = {0};
    hs_result *results = HS_NEW(&arena, hs_result, count);
    const hs_result **list = hs_point_to_results(&arena, results, count);
    bool ok = results && list;
    for (int32_t k = 0; ok && k < count; k++) {
        results[k] = kept->results[k];
        results[k].data = values[k];
        ok = values[k] || hs_product(results[k].shape.extent, results[k].shape.axes) == 0 ||
             hs_mistake("the values of %s are NULL", results[k].path);
    }
    ok = ok && publish(query, kept, list, path);
    hs_arena_free(&arena);
    return ok;
}

h5sift_status h5sift_write_contents(h5sift_query *query, const h5sift_contents *contents,
                                    const void *const *values, const char *path)
{
    if (!hs_begin_call(query))
        return H5SIFT_MISTAKE;
    hs_watch_for_interrupt(query);
    return hs_end_cancellable_call(
        query, write_contents(query, (const kept_contents *)contents, values, path));
}
