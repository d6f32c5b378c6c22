/* A result's values are in a store (selected or streamed rows), in one array on rank 0 (a
 * total), or on the GPU. They are copied only when the caller wants them somewhere else. */
#include "api/results/values.h"

#include "api/results/deferred.h"
#include "api/results/results.h"
#include "api/state/call.h"
#include "api/state/outcome.h"
#include "output/deliver.h"
#include "run/merge.h"

/* Whether the run has left this result's rows on the GPU, and if so where. */
static bool find_device_rows(const h5sift_query *query, const hs_result *result,
                             hs_device_rows *rows)
{
    for (int32_t k = 0; result->store && k < query->outcome.executions.count; k++) {
        if (hs_execution_device_rows(query->outcome.executions.items[k], result->store, rows))
            return true;
    }
    return false;
}

static int64_t element_count(const hs_result *result)
{
    return hs_product(result->shape.extent, result->shape.axes);
}

static int64_t local_count(const h5sift_query *query, const hs_result *result)
{
    hs_device_rows held;
    if (find_device_rows(query, result, &held))
        return held.rows * result->width;
    int64_t first = 0;
    if (result->store)
        return hs_store_local_rows(result->store, &first) * result->width;
    return hs_comm_info(query->rank.comm)->rank == 0 ? element_count(result) : 0;
}

/* Makes a result's copy large enough. It grows to 1.5 times the need, so that a simulation that
 * reruns the query at each step soon stops allocating. */
static bool reserve_copy(h5sift_query *query, hs_result_handle *handle, bool on_device,
                         int64_t bytes)
{
    void **copy = on_device ? &handle->device_copy : &handle->host_copy;
    int64_t *capacity = on_device ? &handle->device_bytes : &handle->host_bytes;
    if (*copy && bytes <= *capacity)
        return true;
    *capacity = hs_max(*copy ? bytes + bytes / 2 : bytes, 1);
    if (on_device)
        hs_gpu_release(&query->rank.gpu, *copy);
    else
        hs_buffer_release(*copy);
    *copy = on_device ? hs_gpu_backend()->allocate(*capacity) : hs_buffer_allocate(*capacity);
    return *copy;
}

/* Interleaves a result's columns into rows on the GPU. The list of strided copies must be in the
 * GPU's memory too, so it follows the rows in the same buffer. */
static const void *interleave(h5sift_query *query, hs_result_handle *handle,
                              const hs_device_rows *held)
{
    const hs_result *result = handle->result;
    const hs_backend *backend = hs_gpu_backend();
    int64_t row = (int64_t)result->width * result->size;
    int64_t list = hs_round_up(held->rows * row, sizeof(hs_strided_copy));
    hs_executor *executor = hs_gpu_executor(&query->rank.gpu);
    if (!executor ||
        !reserve_copy(query, handle, true, list + result->width * (int64_t)sizeof(hs_strided_copy)))
        return NULL;
    hs_strided_copy *placements = (void *)((char *)handle->device_copy + list);
    for (int32_t k = 0; k < result->width; k++) {
        hs_strided_copy placement = {
            .to = (char *)handle->device_copy + (int64_t)k * result->size,
            .from = held->columns[result->first_column + k],
            .axes = 1,
            .element_size = result->size,
            .extent = {held->rows},
            .to_strides = {row},
            .from_strides = {result->size},
        };
        if (!hs_gpu_copy(&query->rank.gpu, &placements[k], &placement, sizeof placement))
            return NULL;
    }
    return backend->copy_strided(executor, placements, result->width) && backend->wait(executor)
               ? handle->device_copy
               : NULL;
}

static bool append(void *end, int64_t offset, const void *data, int64_t bytes)
{
    (void)offset;
    memcpy(*(char **)end, data, (size_t)bytes);
    *(char **)end += bytes;
    return true;
}

/* Returns this rank's elements as one array, in whichever memory takes least copying, and sets
 * *on_device to say which. There must be at least one element. */
static const void *gather_local(h5sift_query *query, hs_result_handle *handle, int64_t bytes,
                                bool *on_device)
{
    const hs_result *result = handle->result;
    hs_device_rows held;
    if (find_device_rows(query, result, &held)) {
        *on_device = true;
        if (result->width == 1)
            return held.columns[result->first_column];
        return hs_gpu_await(&query->rank.gpu) ? interleave(query, handle, &held) : NULL;
    }
    *on_device = !result->store && result->on_device;
    if (!result->store)
        return result->data;
    if (!reserve_copy(query, handle, false, bytes))
        return NULL;
    char *end = handle->host_copy;
    handle->on_host = handle->on_host || hs_store_deliver(result->store, result->first_column,
                                                          result->width, append, &end);
    return handle->on_host ? handle->host_copy : NULL;
}

static bool local_values(h5sift_query *query, hs_result_handle *handle, bool to_device,
                         const void **values)
{
    hs_gpu *gpu = &query->rank.gpu;
    int64_t bytes = local_count(query, handle->result) * handle->result->size;
    *values = handle->on_host && !to_device ? handle->host_copy : NULL;
    if (bytes == 0 || *values)
        return true;
    bool on_device = false;
    const void *source = gather_local(query, handle, bytes, &on_device);
    if (!source || on_device == to_device) {
        *values = source;
        return source;
    }
    hs_await_gpu_teardown(query);
    hs_gpu_start(gpu, hs_comm_info(query->rank.comm)->gpu);
    if (!hs_gpu_await(gpu) || !reserve_copy(query, handle, to_device, bytes))
        return false;
    void *copy = to_device ? handle->device_copy : handle->host_copy;
    if (!hs_gpu_copy(gpu, copy, source, bytes))
        return false;
    handle->on_host |= !to_device;
    *values = copy;
    return true;
}

h5sift_status h5sift_local_values(h5sift_query *query, const char *path, h5sift_memory memory,
                                  const void **values, int64_t *count)
{
    if (!hs_begin_call(query))
        return H5SIFT_MISTAKE;
    if (!values || !count)
        return hs_end_call(query, hs_mistake("the place for the values or their count is NULL"));
    if (memory != H5SIFT_HOST && memory != H5SIFT_DEVICE)
        return hs_end_call(query,
                           hs_mistake("the memory is neither H5SIFT_HOST nor H5SIFT_DEVICE"));
    hs_result_handle *handle = hs_computed_result(query, path);
    bool ok = handle && hs_check_not_deferred(handle->result) &&
              local_values(query, handle, memory == H5SIFT_DEVICE, values);
    *count = ok ? local_count(query, handle->result) : 0;
    return hs_end_call(query, ok);
}

static bool store_rows(h5sift_query *query)
{
    for (int32_t k = 0; k < query->outcome.executions.count; k++) {
        if (!hs_execution_store_rows(query->outcome.executions.items[k]))
            return false;
    }
    return true;
}

bool hs_results_to_host(h5sift_query *query, hs_result *results)
{
    if (!store_rows(query))
        return false;
    bool ok = true;
    for (int32_t k = 0; ok && k < query->outcome.handle_count; k++) {
        ok = hs_check_not_deferred(query->outcome.handles[k].result);
        if (!results)
            continue;
        results[k] = *query->outcome.handles[k].result;
        if (ok && !results[k].store && results[k].on_device)
            ok = local_values(query, &query->outcome.handles[k], false, &results[k].data);
        results[k].on_device = false;
    }
    return hs_comm_agree(query->rank.comm, ok);
}

/* The caller's buffer for the bytes from `first` up to `end` of a result. */
typedef struct {
    char *to;
    int64_t first, end;
    bool passed;
} excerpt;

/* Returns false once past the wanted range, which stops the store's delivery early. */
static bool copy_excerpt(void *context, int64_t offset, const void *data, int64_t bytes)
{
    excerpt *wanted = context;
    int64_t from = hs_max(offset, wanted->first);
    int64_t to = hs_min(offset + bytes, wanted->end);
    if (from < to)
        memcpy(wanted->to + (from - wanted->first), (const char *)data + (from - offset),
               (size_t)(to - from));
    wanted->passed = offset + bytes >= wanted->end;
    return !wanted->passed;
}

/* Leaves zeros where other ranks have the values, for hs_comm_bitwise_or to fill in. */
static bool copy_own_part(h5sift_query *query, hs_result_handle *handle, excerpt *wanted)
{
    const hs_result *result = handle->result;
    if (result->store)
        return hs_store_deliver_from(result->store, result->first_column, result->width,
                                     wanted->first, copy_excerpt, wanted) ||
               wanted->passed;
    const void *values = NULL;
    if (!local_values(query, handle, false, &values))
        return false;
    if (values)
        (void)copy_excerpt(wanted, 0, values, element_count(result) * result->size);
    return true;
}

static bool copy_values(h5sift_query *query, const char *path, int64_t first, int64_t count,
                        void *values)
{
    hs_comm *comm = query->rank.comm;
    hs_result_handle *handle = hs_computed_result(query, path);
    bool ok = handle && (values || count == 0 || hs_mistake("the place for the values is NULL"));
    if (ok && (first < 0 || count < 0 || count > element_count(handle->result) - first))
        ok = hs_mistake("%s has %lld elements, so %lld from position %lld are out of range", path,
                        (long long)element_count(handle->result), (long long)count,
                        (long long)first);
    if (!hs_comm_agree(comm, ok) || !ok || (handle->result->store && !store_rows(query)))
        return false;
    int64_t size = handle->result->size;
    excerpt wanted = {.to = values, .first = first * size, .end = (first + count) * size};
    if (count > 0)
        memset(values, 0, (size_t)(count * size));
    if (handle->result->deferred
            ? !hs_compute_deferred(query, handle->result, first, count, values)
            : !hs_comm_agree(comm, count == 0 || copy_own_part(query, handle, &wanted)))
        return false;
    hs_comm_bitwise_or(comm, values, count * size);
    return true;
}

h5sift_status h5sift_copy_values(h5sift_query *query, const char *path, int64_t first,
                                 int64_t count, void *values)
{
    int64_t range[] = {first, count};
    uint64_t arguments = hs_fingerprint(
        hs_fingerprint_text(0, path && *path == '/' ? path + 1 : path), range, sizeof range);
    if (!hs_begin_collective(query, __func__, arguments))
        return H5SIFT_MISTAKE;
    return hs_end_call(query, copy_values(query, path, first, count, values));
}
