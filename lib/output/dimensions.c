/* Decides which dimension each axis of each result has.
 *
 * An axis without a name gets a made-up dimension in just two cases. First, netCDF requires that
 * all axes of a variable have a dimension, or none. Second, netCDF gives an axis without a
 * dimension any dimension of the same length in its group, so that 12 frames would pass for 12
 * latitudes. */
#include "output/dimensions.h"

#include <search.h>
#include <stdlib.h>

typedef struct {
    const char *text;
    int32_t dimension; /* the dimension that results know by this name, or HS_NONE */
    bool taken;        /* an object in the root group has this name */
} name;

typedef struct {
    hs_arena *arena;
    hs_netcdf_schema *schema;
    void *names; /* a tree of `name`, for tsearch */
} naming;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const name *)a)->text, ((const name *)b)->text);
}

static void free_nothing(void *item)
{
    (void)item;
}

/* Returns the entry of a name, and adds it if it is new. Returns NULL on failure, or if `text` is
 * NULL because its allocation failed. */
static name *look_up(naming *state, const char *text)
{
    name *fresh = text ? HS_NEW(state->arena, name, 1) : NULL;
    if (!fresh)
        return NULL;
    *fresh = (name){.text = text, .dimension = HS_NONE};
    name **found = (name **)tsearch(fresh, &state->names, compare_names);
    if (!found)
        hs_fail("out of memory: could not list the names of the results");
    return found ? *found : NULL;
}

/* Reserves a name in the root group. Slashes become underscores, and underscores are appended until
 * the name is unused. */
static const char *take_free_name(naming *state, const char *wanted)
{
    char *text = hs_arena_format(state->arena, "%s", wanted);
    for (char *slash = text; slash && (slash = strchr(slash, '/'));)
        *slash = '_';
    name *entry = look_up(state, text);
    while (entry && entry->taken)
        entry = look_up(state, hs_arena_format(state->arena, "%s_", entry->text));
    if (entry)
        entry->taken = true;
    return entry ? entry->text : NULL;
}

/* Returns the dimension with this name and length, creating it if need be, or HS_NONE on failure.
 * If the name already has another length, the length is appended to it. */
static int32_t dimension_named(naming *state, const char *text, int64_t length)
{
    hs_netcdf_schema *schema = state->schema;
    name *entry = look_up(state, text);
    while (entry && entry->dimension != HS_NONE) {
        if (schema->dimensions.items[entry->dimension].length == length)
            return entry->dimension;
        entry = look_up(state,
                        hs_arena_format(state->arena, "%s_%lld", entry->text, (long long)length));
    }
    const char *path = entry ? take_free_name(state, entry->text) : NULL;
    hs_output_dimension dimension = {.path = path, .length = length, .coordinate = HS_NONE};
    if (!path || !HS_APPEND(state->arena, &schema->dimensions, dimension))
        return HS_NONE;
    entry->dimension = schema->dimensions.count - 1;
    return entry->dimension;
}

static bool is_coordinate(const hs_result *result)
{
    return result->role == HS_ROLE_COORDINATE && !result->auxiliary && result->shape.axes == 1;
}

static bool place_variable(naming *state, const hs_result *result, hs_output_variable *variable)
{
    int root_bytes = (int)strcspn(result->path, "/");
    name *root = look_up(state, hs_arena_format(state->arena, "%.*s", root_bytes, result->path));
    if (!root)
        return false;
    root->taken = true;
    variable->path = result->path;
    variable->group = result->path[root_bytes] ? root->text : NULL;
    return true;
}

static bool place_coordinate(naming *state, const hs_result *result, int32_t index)
{
    int32_t found = dimension_named(state, result->path, result->shape.extent[0]);
    if (found == HS_NONE)
        return false;
    hs_output_dimension *dimension = &state->schema->dimensions.items[found];
    dimension->coordinate = index;
    state->schema->variables[index].path = dimension->path;
    return true;
}

static bool names_an_axis(const hs_result *result)
{
    for (int axis = 0; axis < result->shape.axes; axis++)
        if (result->dimensions[axis])
            return true;
    return false;
}

/* Returns an axis's name, or makes one up. The results of one statement share the made-up names, so
 * that a histogram and its sumw2 line up. */
static const char *axis_name(naming *state, const hs_result *result, int axis)
{
    if (result->dimensions[axis])
        return result->dimensions[axis];
    bool own = result->role == HS_ROLE_EDGES || !result->name;
    return hs_arena_format(state->arena, "%s_axis_%d", own ? result->path : result->name, axis);
}

static bool attach(naming *state, const hs_result *result, int32_t index)
{
    int32_t *dimensions = HS_NEW(state->arena, int32_t, result->shape.axes);
    state->schema->variables[index].dimensions = dimensions;
    for (int axis = 0; dimensions && axis < result->shape.axes; axis++) {
        dimensions[axis] =
            dimension_named(state, axis_name(state, result, axis), result->shape.extent[axis]);
        if (dimensions[axis] == HS_NONE)
            return false;
        hs_output_dimension *dimension = &state->schema->dimensions.items[dimensions[axis]];
        dimension->unlimited |= result->dimensions[axis] && result->unlimited >> axis & 1;
        if (!HS_APPEND(state->arena, &dimension->uses, (hs_dimension_use){index, axis}))
            return false;
    }
    return dimensions;
}

static int compare_lengths(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Gives dimensions of their own to the results in the root group that netCDF would otherwise match,
 * by length, with an unrelated dimension. */
static bool prevent_false_dimensions(naming *state, const hs_result *const *results, int32_t count)
{
    const hs_netcdf_schema *schema = state->schema;
    size_t known = (size_t)schema->dimensions.count;
    int64_t *lengths = HS_NEW(state->arena, int64_t, schema->dimensions.count);
    if (!lengths)
        return false;
    for (size_t k = 0; k < known; k++)
        lengths[k] = schema->dimensions.items[k].length;
    qsort(lengths, known, sizeof *lengths, compare_lengths);
    for (int32_t k = 0; k < count; k++) {
        const hs_output_variable *variable = &schema->variables[k];
        if (variable->group || variable->dimensions || is_coordinate(results[k]))
            continue;
        bool matches = false;
        for (int axis = 0; axis < results[k]->shape.axes && !matches; axis++)
            matches = bsearch(&results[k]->shape.extent[axis], lengths, known, sizeof *lengths,
                              compare_lengths);
        if (matches && !attach(state, results[k], k))
            return false;
    }
    return true;
}

/* A dimension is unlimited if any result says so, and then it is so for all that have it. */
static void spread_unlimited(const hs_netcdf_schema *schema)
{
    for (int32_t k = 0; k < schema->dimensions.count; k++) {
        const hs_output_dimension *dimension = &schema->dimensions.items[k];
        if (!dimension->unlimited)
            continue;
        if (dimension->coordinate != HS_NONE)
            schema->variables[dimension->coordinate].unlimited = 1;
        for (int32_t u = 0; u < dimension->uses.count; u++) {
            hs_dimension_use use = dimension->uses.items[u];
            schema->variables[use.result].unlimited |= 1U << use.axis;
        }
    }
}

/* Names are handed out by priority. Results come first, since they must keep their paths; then come
 * coordinates, and then the other dimensions. */
static bool build_schema(naming *state, const hs_result *const *results, int32_t count)
{
    hs_output_variable *variables = state->schema->variables;
    for (int32_t k = 0; k < count; k++)
        if (!is_coordinate(results[k]) && !place_variable(state, results[k], &variables[k]))
            return false;
    for (int32_t k = 0; k < count; k++)
        if (is_coordinate(results[k]) && !place_coordinate(state, results[k], k))
            return false;
    for (int32_t k = 0; k < count; k++)
        if (!is_coordinate(results[k]) && names_an_axis(results[k]) &&
            !attach(state, results[k], k))
            return false;
    if (!prevent_false_dimensions(state, results, count))
        return false;
    spread_unlimited(state->schema);
    state->schema->boolean_type = take_free_name(state, "boolean");
    return state->schema->boolean_type;
}

bool hs_build_netcdf_schema(hs_arena *arena, const hs_result *const *results, int32_t count,
                            hs_netcdf_schema *schema)
{
    *schema = (hs_netcdf_schema){.variables = HS_NEW(arena, hs_output_variable, count)};
    naming state = {.arena = arena, .schema = schema};
    bool ok = schema->variables && build_schema(&state, results, count);
    tdestroy(state.names, free_nothing);
    return ok;
}
