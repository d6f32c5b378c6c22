/* Turns the columns of a frame into objects, and finds them by their paths. */
#include "input/hdf5/pandas/columns.h"

#include <fnmatch.h>

#include "input/hdf5/pandas/frame.h"

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

static hs_attribute_value text_attribute(const char *name, const char *text)
{
    return (hs_attribute_value){.name = name,
                                .type = HS_BYTES,
                                .size = (int32_t)strlen(text),
                                .count = 1,
                                .elements = text};
}

/* Gives a time or a duration the attributes that xarray would write for it, under which NaT is
 * missing. A dtype without a unit is from a version of pandas that had only nanoseconds. */
static bool describe_time(hs_arena *arena, const char *dtype, hs_file_object *object)
{
    static const struct {
        const char *code, *name;
    } units[] = {{"[s", "seconds"}, {"[ms", "milliseconds"}, {"[us", "microseconds"}};
    bool is_time = starts_with(dtype, "datetime64");
    if (!is_time && !starts_with(dtype, "timedelta64"))
        return true;
    const char *unit = "nanoseconds";
    for (int k = 0; k < HS_COUNT_OF(units); k++)
        unit = starts_with(strchr(dtype, '['), units[k].code) ? units[k].name : unit;
    const char *text = hs_arena_format(arena, "%s%s", unit, is_time ? " since 1970-01-01" : "");
    object->attributes = text ? HS_NEW(arena, hs_attribute_value, 2) : NULL;
    if (!object->attributes)
        return false;
    object->attributes[0] = text_attribute("units", text);
    object->attributes[1] = is_time ? text_attribute("calendar", "proleptic_gregorian")
                                    : text_attribute("dtype", dtype);
    object->attribute_count = 2;
    return true;
}

/* The one field of a column's record. */
static hs_field field_of(const hs_pandas_column *column)
{
    hs_field field = *column->field;
    field.offset += column->element * field.size;
    field.name = "";
    field.parent = HS_NONE;
    field.axes = 0;
    field.extent = field.strides = NULL;
    if (column->unusable || field.kind != HS_FIELD_ELEMENT) {
        field.kind = HS_FIELD_UNUSABLE;
        field.type_name = column->unusable ? column->unusable : field.type_name;
    } else if (starts_with(column->dtype, "bool") && field.size == 1) {
        field.type = HS_BOOL;
        field.type_name = "bool";
    }
    return field;
}

static bool describe(hs_metadata_reader *reader, const hs_pandas_column *column,
                     hs_file_object *object)
{
    hs_field *field = HS_NEW(reader->arena, hs_field, 1);
    if (!field)
        return false;
    *field = field_of(column);
    hs_pandas_block *block = column->block;
    *object =
        (hs_file_object){.path = column->path, .kind = HS_OBJECT_DATASET, .dataset = block->rows};
    hs_record *record = &object->dataset.record;
    record->fields = field;
    record->field_count = 1;
    record->swapped = field->swapped;
    record->is_partial = true;
    /* The reader swaps only the fields that it knows, so a swapped column needs its own records. */
    if (!field->swapped && block->first_object == HS_NONE)
        block->first_object = reader->objects.count;
    if (!field->swapped)
        object->shares_records = reader->objects.count - block->first_object;
    return field->type != HS_I64 || describe_time(reader->arena, column->dtype, object);
}

/* Sets *frame to the frame that has or had a column at this path, or else to a damaged one that may
 * have it, or to NULL. A column's name may hold slashes, so each group on the way may be its frame.
 */
static bool find_frame(hs_metadata_reader *reader, const char *path, const hs_pandas_frame **frame)
{
    *frame = NULL;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        const hs_pandas_frame *found = NULL;
        const char *group = hs_arena_format(reader->arena, "%.*s", (int)(slash - path), path);
        if (!group || !hs_read_frame(reader, group, &found))
            return false;
        if (found && (hs_text_map_get(&found->by_path, path) ||
                      hs_text_map_get(&found->renamed, path) || (found->problem && !*frame)))
            *frame = found;
    }
    return true;
}

bool hs_is_column(hs_metadata_reader *reader, const char *path)
{
    const hs_pandas_frame *frame = NULL;
    return find_frame(reader, path, &frame) && frame && hs_text_map_get(&frame->by_path, path);
}

/* Whether a name, up to its first slash, is one that pandas gives to a part of a frame. */
static bool is_part_name(const char *name)
{
    static const char *const patterns[] = {"axis[01]*", "block[0-9]*", "index",    "index_*",
                                           "values",    "table",       "_i_table", "meta"};
    for (int k = 0; k < HS_COUNT_OF(patterns); k++)
        if (fnmatch(patterns[k], name, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

bool hs_describe_column(hs_metadata_reader *reader, const char *path, hs_file_object *object)
{
    const hs_pandas_frame *frame = NULL;
    bool is_stored = object->path != NULL;
    if (is_stored && !is_part_name(hs_last_name(path)))
        return true;
    if (!find_frame(reader, path, &frame))
        return false;
    const hs_pandas_column *column = frame ? hs_text_map_get(&frame->by_path, path) : NULL;
    if (frame && !column && !is_stored)
        *object = (hs_file_object){.path = path, .problem = frame->problem};
    /* A stored dataset keeps its type, which for the booleans of a Series is uint8. */
    if (column && !(is_stored && starts_with(column->dtype, "bool"))) {
        if (!describe(reader, column, object))
            return false;
        object->is_named_column = !is_stored;
        object->is_frame_named = frame->is_complete;
    }
    if (!frame || !hs_text_map_get(&frame->renamed, path))
        return true;
    const char *name = hs_last_name(path);
    object->warning = hs_arena_format(
        reader->arena, "%s is a dataset that pandas stores; the column named %s goes by %s_", path,
        name, name);
    return object->warning != NULL;
}

bool hs_match_columns(hs_metadata_reader *reader, const char *group, const char *pattern,
                      hs_texts *paths)
{
    const hs_pandas_frame *frame = NULL;
    if (!hs_read_frame(reader, group, &frame))
        return false;
    size_t start = strlen(group) + 1;
    const char *exact = hs_arena_format(reader->arena, "%s/%s", group, pattern);
    if (!exact || (frame && hs_text_map_get(&frame->by_path, exact)))
        return exact && HS_APPEND(reader->arena, paths, exact);
    for (int32_t k = 0; frame && k < frame->paths.count; k++) {
        const char *path = frame->paths.items[k];
        if (fnmatch(pattern, path + start, FNM_NOESCAPE | FNM_PATHNAME) == 0 &&
            !HS_APPEND(reader->arena, paths, path))
            return false;
    }
    return true;
}

/* Sets *frame to the frame that a path is a part of, or to NULL. */
static bool find_owner(hs_metadata_reader *reader, const char *path, const hs_pandas_frame **frame)
{
    *frame = NULL;
    for (const char *slash = path; slash && !*frame; slash = strchr(slash + 1, '/')) {
        if (!is_part_name(slash + 1))
            continue;
        const char *group = hs_arena_format(reader->arena, "%.*s", (int)(slash - path), path);
        if (!group || !hs_read_frame(reader, group, frame))
            return false;
    }
    return true;
}

bool hs_list_columns(hs_metadata_reader *reader, const char *group, hs_texts *paths)
{
    hs_texts listed = {0};
    hs_map done = {0};
    bool ok = true;
    for (int32_t k = 0; ok && k < paths->count; k++) {
        const hs_pandas_frame *frame = NULL;
        if (!find_owner(reader, paths->items[k], &frame))
            return false;
        /* A part that the user has asked for is listed as it is. */
        if (frame && strlen(group) > strlen(frame->group) && strcmp(group, "/") != 0)
            frame = NULL;
        /* The parts stay listed if they hold columns whose names could not be read. */
        if (!frame || (!frame->is_complete && !hs_text_map_get(&frame->by_path, paths->items[k])))
            ok = HS_APPEND(reader->arena, &listed, paths->items[k]);
        if (!frame || hs_text_map_get(&done, frame->group))
            continue;
        ok = ok && hs_text_map_put(&done, reader->arena, frame->group, frame);
        for (int32_t column = 0; ok && column < frame->paths.count; column++)
            ok = HS_APPEND(reader->arena, &listed, frame->paths.items[column]);
    }
    *paths = listed;
    return ok;
}
