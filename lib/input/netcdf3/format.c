/* Turns the header's variables into objects. Each is a contiguous big-endian dataset, except that
 * the rows of a record variable lie a record apart. The root is the only group. */
#include "input/netcdf3/format.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/system.h"
#include "input/model/byte_order.h"
#include "input/model/conventions.h"
#include "input/model/coordinate_values.h"
#include "input/netcdf3/placement.h"

#define IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

typedef struct {
    hs_cdf_file file;
    hs_cdf_header header;
    hs_cdf_records records;
    hs_map variables, dimensions; /* the header's, by path */
} cdf_state;

bool hs_is_netcdf3(const char *name)
{
    /* A pipe is not opened, since that would wake its writer. */
    struct stat status;
    if (stat(name, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    uint8_t signature[HS_CDF_SIGNATURE_BYTES] = {0};
    int descriptor = open(name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool whole = pread(descriptor, signature, sizeof signature, 0) == sizeof signature;
    close(descriptor);
    return whole && hs_cdf_variant(signature) > 0;
}

static bool enter_path(hs_metadata_reader *reader, hs_map *map, const char *path, const void *item)
{
    if (hs_text_map_get(map, path))
        return hs_fail("%s is damaged: its NetCDF-3 header has the name %s twice", reader->name,
                       path + 1);
    return hs_text_map_put(map, reader->arena, path, item);
}

static bool read_header(hs_metadata_reader *reader, cdf_state *state)
{
    struct stat status;
    if (fstat(state->file.descriptor, &status) != 0)
        return hs_fail_errno(errno, "cannot examine %s", reader->name);
    state->file.bytes = status.st_size;
    const hs_cdf_header *header = &state->header;
    bool ok = hs_cdf_read_header(reader->arena, &state->file, &state->header) &&
              hs_cdf_place(reader->arena, &state->file, header, &state->records);
    for (int32_t k = 0; ok && k < header->dimensions.count; k++)
        ok = enter_path(reader, &state->dimensions, header->dimensions.items[k].path,
                        &header->dimensions.items[k]);
    for (int32_t k = 0; ok && k < header->variables.count; k++)
        ok = enter_path(reader, &state->variables, header->variables.items[k].path,
                        &header->variables.items[k]);
    return ok;
}

static void close_file(hs_metadata_reader *reader)
{
    const cdf_state *state = reader->state;
    close(state->file.descriptor);
}

static bool open_file(hs_metadata_reader *reader)
{
    cdf_state *state = reader->state = HS_NEW(reader->arena, cdf_state, 1);
    if (!state)
        return false;
    state->file = (hs_cdf_file){reader->name, open(reader->name, O_RDONLY | O_CLOEXEC), 0};
    if (state->file.descriptor < 0)
        return hs_fail_errno(errno, "cannot open %s", reader->name);
    bool ok = read_header(reader, state);
    if (!ok)
        close_file(reader);
    return ok;
}

/* ---- Paths ---- */

/* Appends the variables that a pattern matches, or all of them for NULL, in natural order. */
static bool append_variables(hs_metadata_reader *reader, const char *pattern, hs_texts *paths)
{
    const cdf_state *state = reader->state;
    int32_t first = paths->count;
    for (int32_t k = 0; k < state->header.variables.count; k++) {
        const char *path = state->header.variables.items[k].path;
        bool matches = !pattern || fnmatch(pattern, path, FNM_NOESCAPE | FNM_PATHNAME) == 0;
        if (matches && !HS_APPEND(reader->arena, paths, path))
            return false;
    }
    if (paths->count > first)
        hs_sort_naturally(paths->items + first, paths->count - first);
    return true;
}

/* A variable with exactly this name takes precedence, so that "energy [MeV]" needs no escapes. */
static bool match_paths(hs_metadata_reader *reader, const char *pattern, hs_texts *paths)
{
    const cdf_state *state = reader->state;
    if (!hs_has_wildcard(pattern) || hs_text_map_get(&state->variables, pattern))
        return hs_texts_add(reader->arena, paths, pattern);
    return append_variables(reader, pattern, paths);
}

static bool list_paths(hs_metadata_reader *reader, const char *group, hs_texts *paths)
{
    return strcmp(group, "/") != 0 || append_variables(reader, NULL, paths);
}

/* ---- Objects ---- */

/* Characters make one string, and numbers a list. */
static bool read_attribute(hs_metadata_reader *reader, const hs_cdf_attribute *attribute,
                           hs_attribute_value *value)
{
    const cdf_state *state = reader->state;
    int32_t size = hs_cdf_size(attribute->type);
    int64_t bytes = attribute->count * size;
    if (bytes >= INT32_MAX) {
        value->unusable = "value of over 2 GiB";
        return true;
    }
    char *elements = hs_arena_allocate(reader->arena, bytes + 2, 1);
    if (!elements ||
        !hs_read_at(state->file.descriptor, reader->name, elements, bytes, attribute->address))
        return false;
    value->type = attribute->type;
    value->elements = elements;
    if (attribute->type == HS_BYTES) {
        value->count = 1;
        value->size = (int32_t)hs_max(bytes, 1);
        return hs_normalise_attribute(reader->arena, value);
    }
    if (size > 1 && IS_LITTLE_ENDIAN)
        hs_swap_bytes(elements, attribute->count, size, size);
    value->size = size;
    value->count = attribute->count;
    value->axes = 1;
    value->extent = &attribute->count;
    return true;
}

static bool read_attributes(hs_metadata_reader *reader, const hs_cdf_attributes *attributes,
                            hs_file_object *object)
{
    HS_LIST(hs_attribute_value) values = {0};
    for (int32_t k = 0; k < attributes->count; k++) {
        hs_attribute_value value = {.name =
                                        hs_text_map_get(reader->wanted, attributes->items[k].name)};
        if (value.name && (!read_attribute(reader, &attributes->items[k], &value) ||
                           !HS_APPEND(reader->arena, &values, value)))
            return false;
    }
    object->attributes = values.items;
    object->attribute_count = values.count;
    return true;
}

static const hs_cdf_dimension *dimension_of(const cdf_state *state, const hs_cdf_variable *variable,
                                            int axis)
{
    return &state->header.dimensions.items[variable->dimensions[axis]];
}

static int64_t length_of(const cdf_state *state, const hs_cdf_dimension *dimension)
{
    return dimension->length > 0 ? dimension->length : state->records.count;
}

/* A coordinate has one axis, and the name of that axis's dimension. */
static bool is_coordinate(const cdf_state *state, const hs_cdf_variable *variable)
{
    return variable && variable->axes == 1 &&
           strcmp(variable->path, dimension_of(state, variable, 0)->path) == 0;
}

/* The format has no strings, so a coordinate of names has a second axis for their characters. */
static bool is_coordinate_of_names(const cdf_state *state, const hs_cdf_variable *variable)
{
    enum { MAX_NAME_BYTES = 4096 };
    return variable && variable->axes == 2 && variable->type == HS_BYTES &&
           strcmp(variable->path, dimension_of(state, variable, 0)->path) == 0 &&
           variable->dimensions[1] != variable->dimensions[0] &&
           dimension_of(state, variable, 1)->length <= MAX_NAME_BYTES;
}

static bool describe_dataset(hs_metadata_reader *reader, const hs_cdf_variable *variable,
                             hs_dataset *dataset)
{
    static const uint64_t zero = 0;
    const cdf_state *state = reader->state;
    hs_field *field = HS_NEW(reader->arena, hs_field, 1);
    int64_t *extent = HS_NEW(reader->arena, int64_t, variable->axes);
    int64_t *limit = HS_NEW(reader->arena, int64_t, variable->axes);
    if (!field || !extent || !limit)
        return false;
    for (int axis = 0; axis < variable->axes; axis++) {
        extent[axis] = length_of(state, dimension_of(state, variable, axis));
        limit[axis] = axis == 0 && variable->in_records ? HS_NONE : extent[axis];
    }
    bool is_text = variable->type == HS_BYTES;
    int32_t size = hs_cdf_size(variable->type);
    *field = (hs_field){.name = "",
                        .type_name = is_text ? "string[1]" : hs_type_name(variable->type),
                        .parent = HS_NONE,
                        .type = variable->type,
                        .size = size,
                        .padding = is_text ? HS_NUL_TERMINATED : HS_NUL_PADDED,
                        .swapped = size > 1 && IS_LITTLE_ENDIAN};
    int64_t steps = variable->in_records ? state->records.count : 1;
    bool interleaved = steps > 1 && state->records.stride != variable->bytes;
    *dataset = (hs_dataset){.origin = reader->name,
                            .path = variable->path,
                            .file = reader->name,
                            .file_bytes = state->file.bytes,
                            .storage = variable->in_records ? "records" : "contiguous",
                            .layout_class = steps > 0 ? HS_CONTIGUOUS : HS_UNWRITTEN,
                            .axes = variable->axes,
                            .extent = extent,
                            .limit = limit,
                            .record = hs_plain_record(field),
                            .fill = &zero,
                            .stored_bytes = steps * variable->bytes,
                            .address = variable->address,
                            .row_stride = interleaved ? state->records.stride : 0};
    return true;
}

static bool describe_variable(hs_metadata_reader *reader, const hs_cdf_variable *variable,
                              hs_file_object *object)
{
    const cdf_state *state = reader->state;
    *object = (hs_file_object){.path = variable->path, .kind = HS_OBJECT_DATASET};
    if (variable->axes > HS_MAX_AXES) {
        object->problem = hs_arena_format(reader->arena, "%s: %s has more than %d axes",
                                          reader->name, variable->path, HS_MAX_AXES);
        return object->problem != NULL;
    }
    object->default_fill = variable->type != HS_BYTES && !isnan(hs_default_fill(variable->type));
    if (variable->axes > 0 &&
        !(object->dimensions = HS_NEW(reader->arena, hs_dimension, variable->axes)))
        return false;
    for (int axis = 0; axis < variable->axes; axis++) {
        const hs_cdf_dimension *dimension = dimension_of(state, variable, axis);
        object->dimensions[axis] = (hs_dimension){.name = dimension->path + 1,
                                                  .length = length_of(state, dimension),
                                                  .coordinate = HS_NONE,
                                                  .path = dimension->path};
    }
    return read_attributes(reader, &variable->attributes, object) &&
           describe_dataset(reader, variable, &object->dataset);
}

/* Describes a coordinate of names with one axis, so that each row of characters is one string. */
static bool describe_names(hs_metadata_reader *reader, const hs_cdf_variable *variable,
                           hs_file_object *object)
{
    if (!describe_variable(reader, variable, object))
        return false;
    hs_dataset *dataset = &object->dataset;
    dataset->axes = 1;
    dataset->record.size = dataset->record.fields->size = (int32_t)dataset->extent[1];
    dataset->fill = hs_arena_allocate(reader->arena, dataset->record.size, 1);
    return dataset->fill != NULL;
}

/* To statements the variable stays an array of characters, so its strings are another object, which
 * is remembered under a key that no path can be. */
static bool read_names(hs_metadata_reader *reader, const hs_cdf_variable *variable, int32_t *index)
{
    const char *key = hs_arena_format(reader->arena, "names of %s", variable->path);
    const int32_t *known = key ? hs_text_map_get(&reader->by_path, key) : NULL;
    if (known) {
        *index = *known;
        return true;
    }
    hs_file_object object;
    if (!key || !describe_names(reader, variable, &object) ||
        !hs_remember_object(reader, key, &object, index))
        return false;
    /* They pass for strings of variable length, since netCDF's tools misread fixed ones. */
    object.dataset.record.fields->kind = HS_FIELD_UNUSABLE;
    object.dimensions->coordinate = *index;
    return true;
}

static bool read_object(hs_metadata_reader *reader, const char *path, int32_t *index)
{
    const cdf_state *state = reader->state;
    const int32_t *known = hs_text_map_get(&reader->by_path, path);
    if (known) {
        *index = *known;
        return true;
    }
    const hs_cdf_variable *variable = hs_text_map_get(&state->variables, path);
    hs_file_object object = {0};
    if (strcmp(path, "/") == 0) {
        object = (hs_file_object){.path = "/", .kind = HS_OBJECT_GROUP};
        if (!read_attributes(reader, &state->header.attributes, &object))
            return false;
    } else if (variable && !describe_variable(reader, variable, &object)) {
        return false;
    }
    if (!hs_remember_object(reader, path, &object, index))
        return false;
    for (int axis = 0; object.dimensions && axis < object.dataset.axes; axis++) {
        hs_dimension *dimension = &object.dimensions[axis];
        const hs_cdf_variable *namesake = hs_text_map_get(&state->variables, dimension->path);
        if (is_coordinate(state, namesake) &&
            !read_object(reader, dimension->path, &dimension->coordinate))
            return false;
        if (is_coordinate_of_names(state, namesake) &&
            !read_names(reader, namesake, &dimension->coordinate))
            return false;
    }
    return true;
}

/* ---- What the joining of files needs ---- */

static bool list_variables(hs_metadata_reader *reader, hs_variables *variables)
{
    const cdf_state *state = reader->state;
    hs_texts paths = {0};
    bool ok = append_variables(reader, NULL, &paths);
    for (int32_t k = 0; ok && k < paths.count; k++) {
        const hs_cdf_variable *stored = hs_text_map_get(&state->variables, paths.items[k]);
        if (stored->axes == 0 || stored->axes > HS_MAX_AXES ||
            (!stored->in_records &&
             (is_coordinate(state, stored) || is_coordinate_of_names(state, stored))))
            continue;
        hs_variable variable = {.number = variables->count,
                                .axes = stored->axes,
                                .elements = 1,
                                .unlimited = stored->in_records,
                                .scales = HS_NEW(reader->arena, const char *, stored->axes)};
        for (int axis = 0; variable.scales && axis < stored->axes; axis++) {
            const hs_cdf_dimension *dimension = dimension_of(state, stored, axis);
            variable.elements *= (double)length_of(state, dimension);
            variable.scales[axis] = dimension->path;
        }
        ok = variable.scales && HS_APPEND(reader->arena, variables, variable);
    }
    return ok;
}

static bool sample_dimension(hs_metadata_reader *reader, const char *path,
                             hs_coordinate_sample *sample)
{
    const cdf_state *state = reader->state;
    const hs_cdf_dimension *dimension = hs_text_map_get(&state->dimensions, path);
    const hs_cdf_variable *variable = hs_text_map_get(&state->variables, path);
    *sample = (hs_coordinate_sample){.length = dimension ? length_of(state, dimension) : HS_NONE};
    bool has_names = is_coordinate_of_names(state, variable);
    if (sample->length <= 0 || !(has_names || is_coordinate(state, variable)))
        return true;
    hs_file_object coordinate;
    return (has_names ? describe_names : describe_variable)(reader, variable, &coordinate) &&
           hs_sample_coordinate(reader, &coordinate, sample);
}

/* Neighbours in the file are read in one call. */
static bool read_places(hs_metadata_reader *reader, const hs_dataset *dataset,
                        const int64_t *places, int count, void *records)
{
    const cdf_state *state = reader->state;
    int64_t size = dataset->record.size;
    int64_t stride = dataset->row_stride ? dataset->row_stride : size;
    for (int first = 0, end = 0; first < count; first = end) {
        while (++end < count && (places[end] - places[end - 1]) * stride == size)
            continue;
        if (!hs_read_at(state->file.descriptor, reader->name, (char *)records + first * size,
                        (end - first) * size, dataset->address + places[first] * stride))
            return false;
    }
    return true;
}

/* ---- Coordinates of names ---- */

/* Returns the names without the NULs or blanks that pad them, or NULL on failure. */
static const char **read_all_names(hs_metadata_reader *reader, const hs_dataset *dataset)
{
    enum { BLOCK = 1024 };
    int64_t count = dataset->extent[0];
    int64_t size = dataset->record.size;
    char *rows = hs_arena_allocate(reader->arena, count, (size_t)size);
    const char **names = rows ? HS_NEW(reader->arena, const char *, count) : NULL;
    for (int64_t done = 0; names && done < count; done += BLOCK) {
        int64_t places[BLOCK];
        for (int k = 0; k < BLOCK; k++)
            places[k] = done + k;
        if (!read_places(reader, dataset, places, (int)hs_min(BLOCK, count - done),
                         rows + done * size))
            return NULL;
    }
    for (int64_t k = 0; names && k < count; k++) {
        const char *row = rows + k * size;
        int length = (int)strnlen(row, (size_t)size);
        while (length > 0 && row[length - 1] == ' ')
            length--;
        if (!(names[k] = hs_arena_format(reader->arena, "%.*s", length, row)))
            return NULL;
    }
    return names;
}

static bool digest_names(hs_metadata_reader *reader, hs_file_object *coordinate)
{
    hs_field *field = coordinate->dataset.record.fields;
    if (coordinate->problem || field->kind != HS_FIELD_UNUSABLE)
        return true;
    const char **names = read_all_names(reader, &coordinate->dataset);
    for (int64_t k = 0; names && k < coordinate->dataset.extent[0]; k++)
        field->digest = hs_digest_text(field->digest, names[k], SIZE_MAX);
    field->float32_digest = field->digest;
    return names != NULL;
}

static bool read_strings(hs_metadata_reader *reader, hs_file_object *coordinate)
{
    const hs_dataset *dataset = &coordinate->dataset;
    if (dataset->record.fields->kind != HS_FIELD_UNUSABLE || dataset->extent[0] > HS_MOST_STRINGS)
        return true;
    const char **names = read_all_names(reader, dataset);
    return names && hs_keep_strings(reader->arena, names, dataset->extent[0], coordinate);
}

const hs_format *hs_netcdf3_format(void)
{
    static const hs_format format = {.open = open_file,
                                     .close = close_file,
                                     .match_paths = match_paths,
                                     .list_paths = list_paths,
                                     .read_object = read_object,
                                     .list_variables = list_variables,
                                     .sample_dimension = sample_dimension,
                                     .read_places = read_places,
                                     .digest_names = digest_names,
                                     .read_strings = read_strings};
    return &format;
}
