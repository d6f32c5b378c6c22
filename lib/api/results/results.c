/* Translates the job's results into the public h5sift_result, and finds them by index or path. */
#include "api/results/results.h"

_Static_assert((int)H5SIFT_STATISTIC == (int)HS_ROLE_STATISTIC &&
                   (int)H5SIFT_COORDINATE == (int)HS_ROLE_COORDINATE,
               "the public roles are numbered as the library's own");

static const void *attribute_values(const hs_result *result, const char *name)
{
    for (int32_t k = 0; k < result->attribute_count; k++) {
        if (strcmp(result->attributes[k].name, name) == 0)
            return result->attributes[k].values;
    }
    return NULL;
}

static h5sift_result describe(const hs_result *result)
{
    return (h5sift_result){
        .path = result->path,
        .name = result->name,
        .statement = result->statement,
        .role = (h5sift_role)result->role,
        .type = (h5sift_type)result->type,
        .element_size = result->size,
        .axes = result->shape.axes,
        .shape = result->shape.extent,
        .dimensions = result->dimensions,
        .units = result->units,
        .bin_axes = result->bin_axes,
        .bin_labels = result->bin_labels,
        .log_bins = result->log_bins,
        .underflow = attribute_values(result, "underflow"),
        .overflow = attribute_values(result, "overflow"),
        .examined = result->examined,
        .missing = result->missing,
        .invalid = result->invalid,
        .fill_value = attribute_values(result, "_FillValue"),
        .calendar = attribute_values(result, "calendar"),
    };
}

static bool index_paths(hs_latest_run *outcome, const hs_result *const *results, int32_t count)
{
    for (int32_t k = count - 1; k >= 0; k--) {
        const char *path = results[k]->path;
        hs_entry *entry = hs_map_enter(&outcome->arena, &outcome->paths, path, strlen(path));
        if (!entry)
            return false;
        entry->number = k;
    }
    return true;
}

bool hs_describe_results(h5sift_query *query, const hs_job *job)
{
    hs_latest_run *outcome = &query->outcome;
    int32_t count = 0;
    const hs_result *const *results = hs_job_results(job, &count);
    if (!outcome->fills)
        outcome->fills = HS_NEW(&outcome->arena, hs_fill, count);
    if (outcome->fills && !outcome->handles && index_paths(outcome, results, count))
        outcome->handles = HS_NEW(&outcome->arena, hs_result_handle, count);
    if (!outcome->handles)
        return false;
    outcome->handle_count = count;
    outcome->listed_count = 0;
    for (int32_t k = 0; k < count; k++) {
        outcome->listed_count += !results[k]->auxiliary;
        outcome->handles[k].result = results[k];
        outcome->handles[k].description = describe(results[k]);
        outcome->handles[k].on_host = false;
    }
    return true;
}

void hs_set_results_aside(h5sift_query *query)
{
    hs_latest_run *outcome = &query->outcome;
    outcome->fills = NULL;
    outcome->handles = NULL;
    outcome->handle_count = outcome->listed_count = 0;
    outcome->paths = (hs_map){0};
}

static bool may_have_fill_value(const h5sift_result *result)
{
    return result->role == H5SIFT_STATISTIC &&
           (result->type == H5SIFT_INT64 || result->type == H5SIFT_UINT64);
}

void hs_share_fill_values(h5sift_query *query)
{
    hs_latest_run *outcome = &query->outcome;
    int32_t count = 0;
    for (int32_t k = 0; k < outcome->handle_count; k++) {
        const h5sift_result *description = &outcome->handles[k].description;
        if (!may_have_fill_value(description))
            continue;
        hs_fill *fill = &outcome->fills[count++];
        fill->is_present = description->fill_value != NULL;
        if (description->fill_value)
            memcpy(&fill->value, description->fill_value, sizeof fill->value);
    }
    if (count > 0)
        hs_comm_broadcast(query->rank.comm, outcome->fills, count * (int64_t)sizeof(hs_fill));
    const hs_fill *fill = outcome->fills;
    for (int32_t k = 0; k < outcome->handle_count; k++) {
        h5sift_result *description = &outcome->handles[k].description;
        if (may_have_fill_value(description)) {
            description->fill_value = fill->is_present ? &fill->value : NULL;
            fill++;
        }
    }
}

static hs_result_handle *handle_named(const h5sift_query *query, const char *path)
{
    if (!query || !path || !query->outcome.handles)
        return NULL;
    path += *path == '/';
    const hs_entry *entry = hs_map_find(&query->outcome.paths, path, strlen(path));
    return entry ? &query->outcome.handles[entry->number] : NULL;
}

int h5sift_result_count(const h5sift_query *query)
{
    return query ? query->outcome.listed_count : 0;
}

const h5sift_result *h5sift_result_at(const h5sift_query *query, int index)
{
    bool exists = index >= 0 && index < h5sift_result_count(query);
    return exists ? &query->outcome.handles[index].description : NULL;
}

const h5sift_result *h5sift_result_named(const h5sift_query *query, const char *path)
{
    const hs_result_handle *handle = handle_named(query, path);
    return handle ? &handle->description : NULL;
}

hs_result_handle *hs_computed_result(const h5sift_query *query, const char *path)
{
    hs_result_handle *handle = query->outcome.complete ? handle_named(query, path) : NULL;
    if (!query->outcome.complete)
        hs_mistake("there are no results: run the query first");
    else if (!handle)
        hs_mistake("there is no result '%s'", path ? path : "(NULL)");
    return handle;
}
