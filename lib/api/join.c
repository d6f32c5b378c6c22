/* Every rank learns every rank's block of each array, so later decisions need no communication. */
#include "api/join.h"

#include "api/bind.h"
#include "api/state/bindings.h"
#include "api/state/call.h"

static bool is_divided(const hs_binding *binding)
{
    return binding->placed || !binding->replicated;
}

static bool check_own(const hs_binding *binding)
{
    if (binding->placed && !hs_check_block(binding, &binding->global, binding->start))
        return hs_fail_within("cannot place %s", binding->array.name);
    return !binding->dimension_list || binding->dimension_count == binding->block.axes ||
           hs_mistake("%s has %d axes, but was described with the dimensions '%s'",
                      binding->array.name, binding->block.axes, binding->dimension_list);
}

static bool check_alike(hs_comm *comm, const hs_binding *binding)
{
    const hs_array *array = &binding->array;
    hs_shape shape = binding->placed ? binding->global : binding->block;
    if (!binding->placed && !binding->replicated)
        shape.extent[0] = 0;
    int64_t kind[] = {array->type,     array->on_device, is_divided(binding),
                      binding->placed, array->weak,      shape.axes};
    uint64_t fingerprint = hs_fingerprint(hs_fingerprint_text(0, array->name), kind, sizeof kind);
    fingerprint = hs_fingerprint(fingerprint, shape.extent, (size_t)shape.axes * sizeof(int64_t));
    fingerprint = hs_fingerprint_text(fingerprint, array->units);
    fingerprint = hs_fingerprint_text(fingerprint, array->calendar);
    for (int axis = 0; binding->dimension_list && axis < binding->dimension_count; axis++)
        fingerprint = hs_fingerprint_text(fingerprint, binding->dimensions[axis]);
    return hs_same_on_all_ranks(comm, fingerprint) ||
           hs_mistake("the ranks differ in the name, type, memory, shape or description of the "
                      "array %s, or bound their arrays in different orders; blocks of a grid need "
                      "h5sift_place on every rank, with the same global shape",
                      array->name);
}

/* ---- Dimensions ---- */

static hs_binding *coordinate_of(const h5sift_query *query, const char *dimension)
{
    hs_binding *found = hs_find_binding(query, dimension);
    bool fits = found && found->block.axes == 1 &&
                (!found->dimension_list || strcmp(found->dimensions[0], dimension) == 0);
    return fits ? found : NULL;
}

/* A 1-D array needs no description of its own to be the coordinate of another's dimension. */
static void name_axes(const h5sift_query *query)
{
    for (int32_t k = 0; k < query->bindings.count; k++) {
        hs_array *array = &query->bindings.items[k]->array;
        memset((void *)array->dimensions, 0, sizeof array->dimensions);
        memset((void *)array->coordinates, 0, sizeof array->coordinates);
    }
    for (int32_t k = 0; k < query->bindings.count; k++) {
        hs_binding *binding = query->bindings.items[k];
        for (int axis = 0; binding->dimension_list && axis < binding->block.axes; axis++) {
            const char *name = binding->array.dimensions[axis] = binding->dimensions[axis];
            hs_binding *coordinate = coordinate_of(query, name);
            if (!coordinate)
                continue;
            coordinate->array.dimensions[0] = name;
            coordinate->array.coordinates[0] = &coordinate->array;
            binding->array.coordinates[axis] = &coordinate->array;
        }
    }
}

static bool check_coordinates(const hs_array *array)
{
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const hs_array *coordinate = array->coordinates[axis];
        if (coordinate && coordinate->shape.extent[0] != array->shape.extent[axis])
            return hs_mistake("%s has %lld elements along %s, but that coordinate has %lld%s",
                              array->name, (long long)array->shape.extent[axis], coordinate->name,
                              (long long)coordinate->shape.extent[0],
                              coordinate->decomposition && coordinate->decomposition->joined
                                  ? " on all ranks together: bind it as replicated, or place it"
                                  : "");
    }
    return true;
}

/* ---- Blocks ---- */

/* Each rank fills in its own entries of a list of zeros, and a sum gives all ranks all of them. */
static bool exchange_blocks(h5sift_query *query, hs_binding *binding)
{
    hs_comm *comm = query->rank.comm;
    const hs_rank_info *info = hs_comm_info(comm);
    int axes = binding->block.axes;
    int64_t count = (int64_t)2 * axes * info->ranks;
    int64_t *blocks = HS_NEW(&query->prepared.blocks_arena, int64_t, count);
    if (!hs_comm_agree(comm, blocks != NULL) || !blocks)
        return false;
    size_t bytes = (size_t)axes * sizeof *blocks;
    if (!binding->placed || hs_product(binding->block.extent, axes) > 0)
        memcpy(hs_block_extent(blocks, axes, info->rank), binding->block.extent, bytes);
    if (binding->placed && hs_product(binding->block.extent, axes) > 0)
        memcpy(hs_block_start(blocks, axes, info->rank), binding->start, bytes);
    hs_comm_sum(comm, blocks, count);
    binding->decomposition = (hs_decomposition){.ranks = info->ranks,
                                                .rank = info->rank,
                                                .axes = axes,
                                                .held = blocks,
                                                .owned = blocks,
                                                .joined = !binding->placed};
    return true;
}

static bool arrange_blocks(hs_arena *arena, hs_binding *binding)
{
    hs_array *array = &binding->array;
    hs_decomposition *parts = &binding->decomposition;
    if (binding->placed) {
        array->shape = binding->global;
        bool is_coordinate = array->coordinates[0] == array;
        if ((is_coordinate && !hs_trim_overlaps(arena, parts)) ||
            !hs_check_cover(parts, &array->shape))
            return hs_fail_within("cannot place %s", array->name);
    } else {
        array->shape.extent[0] = 0;
        for (int rank = 0; rank < parts->ranks; rank++) {
            *hs_block_start(parts->held, parts->axes, rank) = array->shape.extent[0];
            array->shape.extent[0] += *hs_block_extent(parts->held, parts->axes, rank);
        }
    }
    parts->split_axes = hs_find_split_axes(parts, &array->shape);
    array->decomposition = parts->ranks > 1 ? parts : NULL;
    return true;
}

static bool join_blocks(h5sift_query *query)
{
    hs_arena_free(&query->prepared.blocks_arena);
    bool ok = true;
    for (int32_t k = 0; k < query->bindings.count; k++) {
        hs_binding *binding = query->bindings.items[k];
        binding->array.shape = binding->block;
        binding->array.decomposition = NULL;
        if (is_divided(binding) && !exchange_blocks(query, binding))
            return false;
        ok = ok && (!is_divided(binding) || arrange_blocks(&query->prepared.blocks_arena, binding));
    }
    for (int32_t k = 0; ok && k < query->bindings.count; k++)
        ok = check_coordinates(&query->bindings.items[k]->array);
    return hs_comm_agree(query->rank.comm, ok);
}

bool hs_join_bindings(h5sift_query *query, int *device)
{
    hs_comm *comm = query->rank.comm;
    const hs_settings *settings = &query->settings;
    const uint8_t choices[] = {(uint8_t)settings->device, settings->exact, settings->skip_absent,
                               settings->compress, settings->output != NULL};
    uint64_t set_up =
        (query->script_fingerprint ^ query->inputs_fingerprint) + (uint64_t)query->bindings.count;
    if (!hs_same_on_all_ranks(comm, hs_fingerprint(set_up, choices, sizeof choices)))
        return hs_mistake("the ranks differ in their statements, inputs, arrays or options");
    bool ok = true;
    *device = HS_NONE;
    query->rank.device_arrays = false;
    for (int32_t k = 0; k < query->bindings.count; k++) {
        hs_binding *binding = query->bindings.items[k];
        if (!check_alike(comm, binding))
            return hs_comm_agree(comm, false);
        ok = ok && check_own(binding);
        query->rank.device_arrays |= binding->array.on_device;
        if (binding->device != HS_NONE && *device != HS_NONE && binding->device != *device)
            ok = hs_mistake("%s is on another GPU than the arrays before it", binding->array.name);
        *device = binding->device == HS_NONE ? *device : binding->device;
    }
    if (query->rank.device_arrays && settings->device == HS_DEVICE_CPU)
        ok = hs_mistake("the device is set to cpu, but arrays on a GPU are bound");
    if (!hs_comm_agree(comm, ok))
        return false;
    name_axes(query);
    return join_blocks(query);
}
