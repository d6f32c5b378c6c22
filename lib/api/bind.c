/* Arrays that the caller binds by name. */
#include "api/bind.h"

#include "api/state/call.h"

_Static_assert((int)H5SIFT_BOOL == (int)HS_BOOL && (int)H5SIFT_UINT64 == (int)HS_U64 &&
                   (int)H5SIFT_STRING == (int)HS_BYTES,
               "the public types are numbered as the library's own");

static hs_binding *binding_named(const h5sift_query *query, const char *name)
{
    for (int32_t k = 0; k < query->bindings.count; k++) {
        if (strcmp(query->bindings.items[k]->array.name, name) == 0)
            return query->bindings.items[k];
    }
    return NULL;
}

const hs_binding *hs_find_binding(const h5sift_query *query, const char *name)
{
    return binding_named(query, name);
}

static bool take_shape(const h5sift_array *given, hs_array *array)
{
    if (given->axes < 0 || given->axes > HS_MAX_AXES)
        return hs_mistake("it has %d axes, and may have 0 to %d", given->axes, HS_MAX_AXES);
    if (given->axes > 0 && !given->shape)
        return hs_mistake("its shape is NULL");
    array->shape.axes = given->axes;
    int64_t stride = array->size;
    double reach = 0;
    for (int axis = given->axes - 1; axis >= 0; axis--) {
        int64_t extent = given->shape[axis];
        if (extent < 0)
            return hs_mistake("the extent of axis %d of its shape is negative", axis);
        array->shape.extent[axis] = extent;
        array->strides[axis] = given->strides ? given->strides[axis] : stride;
        reach += fabs((double)array->strides[axis]) * (double)hs_max(extent, 1);
        if ((double)stride * (double)extent >= 0x1p60 || reach >= 0x1p60)
            return hs_mistake("its shape or strides are too large: they pass 2^60 bytes");
        stride *= hs_max(extent, 1);
    }
    array->local_rows = given->axes > 0 ? given->shape[0] : 0;
    return true;
}

static bool describe(const h5sift_array *given, hs_binding *binding)
{
    if ((unsigned)given->type >= H5SIFT_STRING)
        return hs_mistake("its type, %d, is not one of the numeric types", (int)given->type);
    if (given->memory != H5SIFT_HOST && given->memory != H5SIFT_DEVICE)
        return hs_mistake("its memory is neither H5SIFT_HOST nor H5SIFT_DEVICE");
    hs_array *array = &binding->array;
    array->data = given->data;
    array->type = (hs_type)given->type;
    array->size = hs_type_size(array->type);
    array->on_device = given->memory == H5SIFT_DEVICE;
    binding->replicated = given->replicated || given->axes == 0;
    binding->device = HS_NONE;
    if (!take_shape(given, array))
        return false;
    if (hs_product(array->shape.extent, array->shape.axes) == 0)
        return true;
    if (!given->data)
        return hs_mistake("its data is NULL");
    if (!array->on_device)
        return true;
    const hs_backend *gpu = hs_gpu_backend();
    if (gpu->count_devices() == 0)
        return hs_mistake("it is said to be on a device, but there is no GPU: %s",
                          hs_last_error()->message);
    binding->device = gpu->device_of(given->data);
    return binding->device != HS_NONE ||
           hs_mistake("it is said to be on a device, but its data is in the host's memory");
}

/* Whether only the address differs, so that the plan still holds. Joining has changed the first
 * extent of `bound`, so its local rows are compared instead. */
static bool same_but_for_data(const hs_binding *bound, const hs_binding *given)
{
    const hs_array *a = &bound->array;
    const hs_array *b = &given->array;
    bool same = a->type == b->type && a->on_device == b->on_device &&
                a->shape.axes == b->shape.axes && a->local_rows == b->local_rows &&
                bound->device == given->device && bound->replicated == given->replicated;
    /* A plan may count on elements that are aligned to their size. */
    same = same && ((uintptr_t)a->data - (uintptr_t)b->data) % (uintptr_t)a->size == 0;
    for (int axis = 0; same && axis < a->shape.axes; axis++)
        same = a->strides[axis] == b->strides[axis] &&
               (axis == 0 || a->shape.extent[axis] == b->shape.extent[axis]);
    return same;
}

static bool bind_array(h5sift_query *query, const char *name, const h5sift_array *given)
{
    if (!name || !*name || !given)
        return hs_mistake("cannot bind an array: it or its name is NULL or empty");
    hs_binding fresh = {0};
    if (!describe(given, &fresh))
        return hs_fail_within("cannot bind %s", name);
    hs_binding *bound = binding_named(query, name);
    if (bound && same_but_for_data(bound, &fresh)) {
        bound->array.data = given->data;
        return true;
    }
    query->changed = true;
    fresh.array.name = bound ? bound->array.name : hs_arena_format(&query->arena, "%s", name);
    if (bound) {
        *bound = fresh;
        return true;
    }
    bound = fresh.array.name ? hs_arena_copy(&query->arena, &fresh, sizeof fresh) : NULL;
    return bound && HS_APPEND(&query->arena, &query->bindings, bound);
}

h5sift_status h5sift_bind(h5sift_query *query, const char *name, const h5sift_array *array)
{
    return query ? hs_end_call(query, bind_array(query, name, array)) : H5SIFT_MISTAKE;
}

/* This is the FNV-1a hash, with the length added to separate consecutive texts. */
uint64_t hs_fingerprint(uint64_t fingerprint, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        fingerprint = (fingerprint ^ ((const uint8_t *)data)[k]) * UINT64_C(0x100000001b3);
    return fingerprint + bytes;
}

/* One reduction finds both extremes, since the greatest of -x is minus the least of x. */
static bool same_on_all_ranks(hs_comm *comm, uint64_t fingerprint)
{
    int64_t extremes[] = {(int64_t)(fingerprint >> 1), -(int64_t)(fingerprint >> 1)};
    hs_comm_max(comm, extremes, HS_COUNT_OF(extremes));
    return extremes[0] == -extremes[1];
}

static bool join_parts(hs_comm *comm, hs_binding *binding)
{
    hs_array *array = &binding->array;
    hs_shape shape = array->shape;
    shape.extent[0] = binding->replicated ? array->local_rows : 0;
    int64_t kind[] = {array->type, array->on_device, binding->replicated, shape.axes};
    uint64_t fingerprint = hs_fingerprint(0, array->name, strlen(array->name));
    fingerprint = hs_fingerprint(fingerprint, kind, sizeof kind);
    if (!same_on_all_ranks(comm, hs_fingerprint(fingerprint, shape.extent, sizeof shape.extent)))
        return hs_mistake("the ranks differ in the name, type, memory or shape of the array %s, "
                          "or bound their arrays in different orders",
                          array->name);
    array->distributed = !binding->replicated && hs_comm_info(comm)->ranks > 1;
    array->first_row = 0;
    array->shape.extent[0] = array->local_rows;
    if (array->distributed) {
        array->first_row = array->local_rows;
        hs_comm_prefix_sum(comm, &array->first_row, 1);
        hs_comm_sum(comm, array->shape.extent, 1);
    }
    return true;
}

bool hs_join_bindings(h5sift_query *query, int *device)
{
    hs_comm *comm = query->rank.comm;
    const hs_settings *settings = &query->settings;
    const uint8_t choices[] = {(uint8_t)settings->device, settings->exact, settings->skip_absent,
                               settings->compress, settings->output != NULL};
    uint64_t set_up =
        (query->script_fingerprint ^ query->inputs_fingerprint) + (uint64_t)query->bindings.count;
    if (!same_on_all_ranks(comm, hs_fingerprint(set_up, choices, sizeof choices)))
        return hs_mistake("the ranks differ in their statements, inputs, arrays or options");
    bool ok = true;
    *device = HS_NONE;
    query->rank.device_arrays = false;
    for (int32_t k = 0; k < query->bindings.count; k++) {
        hs_binding *binding = query->bindings.items[k];
        if (!join_parts(comm, binding))
            return hs_comm_agree(comm, false);
        query->rank.device_arrays |= binding->array.on_device;
        if (binding->device != HS_NONE && *device != HS_NONE && binding->device != *device)
            ok = hs_mistake("%s is on another GPU than the arrays before it", binding->array.name);
        *device = binding->device == HS_NONE ? *device : binding->device;
    }
    if (query->rank.device_arrays && settings->device == HS_DEVICE_CPU)
        ok = hs_mistake("the device is set to cpu, but arrays on a GPU are bound");
    return hs_comm_agree(comm, ok);
}
