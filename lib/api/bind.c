/* The calls that bind, place and describe arrays. They are local, and join.c compares the ranks. */
#include "api/bind.h"

#include "api/state/bindings.h"
#include "api/state/call.h"
#include "base/text.h"

_Static_assert((int)H5SIFT_BOOL == (int)HS_BOOL && (int)H5SIFT_UINT64 == (int)HS_U64 &&
                   (int)H5SIFT_STRING == (int)HS_BYTES,
               "the public types are numbered as the library's own");

static bool is_empty(const hs_binding *binding)
{
    return hs_product(binding->block.extent, binding->block.axes) == 0;
}

static bool take_shape(const h5sift_array *given, hs_binding *binding)
{
    hs_array *array = &binding->array;
    if (given->axes < 0 || given->axes > HS_MAX_AXES)
        return hs_mistake("it has %d axes, and may have 0 to %d", given->axes, HS_MAX_AXES);
    if (given->axes > 0 && !given->shape)
        return hs_mistake("its shape is NULL");
    binding->block.axes = given->axes;
    int64_t stride = array->size;
    double reach = 0;
    for (int axis = given->axes - 1; axis >= 0; axis--) {
        int64_t extent = given->shape[axis];
        if (extent < 0)
            return hs_mistake("the extent of axis %d of its shape is negative", axis);
        binding->block.extent[axis] = extent;
        array->strides[axis] = given->strides ? given->strides[axis] : stride;
        reach += fabs((double)array->strides[axis]) * (double)hs_max(extent, 1);
        if ((double)stride * (double)extent >= 0x1p60 || reach >= 0x1p60)
            return hs_mistake("its shape or strides are too large: they pass 2^60 bytes");
        stride *= hs_max(extent, 1);
    }
    return true;
}

static bool take_array(const h5sift_array *given, hs_binding *binding)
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
    if (!take_shape(given, binding))
        return false;
    if (is_empty(binding))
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

static bool same_but_for_rows(const hs_binding *bound, const hs_binding *given)
{
    bool same = bound->array.type == given->array.type &&
                bound->array.on_device == given->array.on_device &&
                bound->block.axes == given->block.axes && bound->replicated == given->replicated;
    for (int axis = 1; same && axis < given->block.axes; axis++)
        same = bound->block.extent[axis] == given->block.extent[axis];
    return same;
}

/* A plan may count on elements that are aligned to their size. The strides of an array in Fortran's
 * order follow its length, and the cores take them anew for each tile. */
static bool lies_alike(const hs_binding *bound, const hs_binding *given)
{
    const hs_array *a = &bound->array;
    const hs_array *b = &given->array;
    bool same = bound->device == given->device &&
                ((uintptr_t)a->data - (uintptr_t)b->data) % (uintptr_t)a->size == 0;
    bool may_stretch = !a->on_device && bound->block.extent[0] != given->block.extent[0];
    for (int axis = 0; same && axis < given->block.axes; axis++)
        same = a->strides[axis] == b->strides[axis] ||
               (may_stretch && axis > 0 && a->strides[axis] > 0 && b->strides[axis] > 0 &&
                (a->strides[axis] - b->strides[axis]) % a->size == 0);
    return same;
}

/* Notes how much of the plan is lost. Nothing is read of an empty array, so that keeps the address
 * and strides that it had. */
static void note_change(h5sift_query *query, hs_binding *bound, hs_binding *given)
{
    bool same = same_but_for_rows(bound, given);
    if (same && is_empty(given)) {
        given->array = bound->array;
        given->device = bound->device;
    }
    bool resized = bound->block.extent[0] != given->block.extent[0];
    query->changed |= !same || !lies_alike(bound, given);
    query->moved |= resized && bound->placed;
    query->resized |= resized;
    bound->varies |= resized;
}

static bool bind_array(h5sift_query *query, const char *name, const h5sift_array *given)
{
    if (!name || !*name || !given)
        return hs_mistake("cannot bind an array: it or its name is NULL or empty");
    hs_binding fresh = {0};
    if (!take_array(given, &fresh))
        return hs_fail_within("cannot bind %s", name);
    hs_binding *bound = hs_find_binding(query, name);
    if (!bound) {
        query->changed = true;
        fresh.array.name = hs_arena_format(&query->arena, "%s", name);
        bound = fresh.array.name ? hs_arena_copy(&query->arena, &fresh, sizeof fresh) : NULL;
        return bound && HS_APPEND(&query->arena, &query->bindings, bound);
    }
    note_change(query, bound, &fresh);
    bound->array.data = fresh.array.data;
    bound->array.type = fresh.array.type;
    bound->array.size = fresh.array.size;
    bound->array.on_device = fresh.array.on_device;
    memcpy(bound->array.strides, fresh.array.strides, sizeof fresh.array.strides);
    bound->array.weak &= fresh.block.axes == 0;
    bound->block = fresh.block;
    bound->device = fresh.device;
    bound->replicated = fresh.replicated;
    return true;
}

h5sift_status h5sift_bind(h5sift_query *query, const char *name, const h5sift_array *array)
{
    return hs_is_usable(query) ? hs_end_call(query, bind_array(query, name, array))
                               : H5SIFT_MISTAKE;
}

static hs_binding *require_binding(const h5sift_query *query, const char *name)
{
    hs_binding *bound = name ? hs_find_binding(query, name) : NULL;
    if (!bound)
        hs_mistake("no array is bound to the name '%s': call h5sift_bind first",
                   name ? name : "(NULL)");
    return bound;
}

/* ---- Placing ---- */

bool hs_check_block(const hs_binding *bound, const hs_shape *global, const int64_t *start)
{
    const hs_shape *block = &bound->block;
    if (global->axes != block->axes)
        return hs_mistake("it was placed with %d axes, and is now bound with %d", global->axes,
                          block->axes);
    double bytes = bound->array.size;
    double reach = 0;
    for (int axis = 0; axis < block->axes; axis++) {
        int64_t extent = global->extent[axis];
        if (extent < 0)
            return hs_mistake("the extent of axis %d of its global shape is negative", axis);
        bytes *= (double)hs_max(extent, 1);
        reach += fabs((double)bound->array.strides[axis]) * (double)extent;
        if (bytes >= 0x1p60 || reach >= 0x1p60)
            return hs_mistake("its global shape is too large: it passes 2^60 bytes");
        if (!is_empty(bound) && (start[axis] < 0 || start[axis] > extent - block->extent[axis]))
            return hs_mistake("along axis %d, a block of %lld that starts at %lld lies outside the "
                              "global extent of %lld",
                              axis, (long long)block->extent[axis], (long long)start[axis],
                              (long long)extent);
    }
    return true;
}

static bool place(h5sift_query *query, const char *name, const int64_t *global_shape,
                  const int64_t *start)
{
    hs_binding *bound = require_binding(query, name);
    if (!bound)
        return false;
    if (!global_shape != !start)
        return hs_mistake("cannot place %s: its global shape or its start is NULL", name);
    if (!global_shape || !start || bound->block.axes == 0) {
        query->changed |= bound->placed;
        bound->placed = false;
        return true;
    }
    hs_shape global = {.axes = bound->block.axes};
    size_t bytes = (size_t)global.axes * sizeof *start;
    memcpy(global.extent, global_shape, bytes);
    if (!hs_check_block(bound, &global, start))
        return hs_fail_within("cannot place %s", name);
    query->changed |= !bound->placed || bound->global.axes != global.axes;
    query->moved |= memcmp(bound->global.extent, global_shape, bytes) != 0 ||
                    memcmp(bound->start, start, bytes) != 0;
    bound->placed = true;
    bound->global = global;
    memcpy(bound->start, start, bytes);
    return true;
}

h5sift_status h5sift_place(h5sift_query *query, const char *name, const int64_t *global_shape,
                           const int64_t *start)
{
    return hs_is_usable(query) ? hs_end_call(query, place(query, name, global_shape, start))
                               : H5SIFT_MISTAKE;
}

/* ---- Describing ---- */

static bool take_dimensions(hs_arena *arena, hs_binding *bound, const char *list)
{
    static const char blanks[] = " \t\r\n";
    const char *names[HS_MAX_AXES] = {NULL};
    int count = 0;
    for (const char *at = list + strspn(list, blanks); *at; at += strspn(at, blanks), count++) {
        int length = (int)strcspn(at, blanks);
        if (memchr(at, ',', (size_t)length))
            return hs_mistake("the names of dimensions are separated by spaces, not commas");
        if (count < HS_MAX_AXES && !(names[count] = hs_arena_format(arena, "%.*s", length, at)))
            return false;
        at += length;
    }
    if (count != bound->block.axes)
        return hs_mistake("it has %d axes, but '%s' names %d dimensions", bound->block.axes, list,
                          count);
    memcpy((void *)bound->dimensions, (const void *)names, sizeof names);
    bound->dimension_count = count;
    return true;
}

static bool set_weak(h5sift_query *query, hs_binding *bound, const char *value)
{
    bool weak = value && strcmp(value, "true") == 0;
    if (value && !weak && strcmp(value, "false") != 0)
        return hs_mistake("weak takes true or false, not '%s'", value);
    if (weak && bound->block.axes > 0)
        return hs_mistake("only a single number can be weak, and %s has axes", bound->array.name);
    query->changed |= weak != bound->array.weak;
    bound->array.weak = weak;
    return true;
}

static bool describe(h5sift_query *query, const char *name, const char *key, const char *value)
{
    hs_binding *bound = require_binding(query, name);
    if (!bound)
        return false;
    const char *asked = key ? key : "(NULL)";
    if (strcmp(asked, "weak") == 0)
        return set_weak(query, bound, value);
    const char **kept = strcmp(asked, "dimensions") == 0 ? &bound->dimension_list
                        : strcmp(asked, "units") == 0    ? &bound->array.units
                        : strcmp(asked, "calendar") == 0 ? &bound->array.calendar
                                                         : NULL;
    if (!kept)
        return hs_mistake(
            "cannot describe %s: the keys are dimensions, units, calendar and weak, not "
            "'%s'",
            name, asked);
    if (value && !*value && kept != &bound->dimension_list)
        value = NULL;
    if (value && *kept ? strcmp(value, *kept) == 0 : value == *kept)
        return true;
    const char *copy = value ? hs_valid_utf8(&query->arena, value) : NULL;
    if (value &&
        (!copy || (kept == &bound->dimension_list && !take_dimensions(&query->arena, bound, copy))))
        return hs_fail_within("cannot describe %s", name);
    *kept = copy;
    query->changed = true;
    return true;
}

h5sift_status h5sift_describe(h5sift_query *query, const char *name, const char *key,
                              const char *value)
{
    return hs_is_usable(query) ? hs_end_call(query, describe(query, name, key, value))
                               : H5SIFT_MISTAKE;
}
