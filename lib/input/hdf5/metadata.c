/* Describes an object, with the conventions that change what it is: openPMD's constant records,
 * netCDF's fill values and dimensions, and MATLAB's empty arrays. */
#include "input/hdf5/metadata.h"

#include <math.h>

#include "input/hdf5/attributes.h"
#include "input/hdf5/dimensions.h"
#include "input/hdf5/links.h"
#include "input/hdf5/matlab.h"
#include "input/hdf5/pandas/columns.h"
#include "input/model/byte_order.h"
#include "input/model/conventions.h"

bool hs_add_convention_attributes(hs_arena *arena, hs_map *attributes)
{
    static const char *const names[] = {"_FillValue",    "missing_value",
                                        "valid_min",     "valid_max",
                                        "valid_range",   "_Unsigned",
                                        "scale_factor",  "add_offset",
                                        "units",         "calendar",
                                        "bounds",        "CLASS",
                                        "NAME",          "value",
                                        "shape",         "unitDimension",
                                        "dtype",         "climatology",
                                        "month_lengths", "MATLAB_class",
                                        "MATLAB_empty",  HS_MISSING_INTEGERS_ATTRIBUTE};
    for (int k = 0; k < HS_COUNT_OF(names); k++)
        if (!hs_text_map_put(attributes, arena, names[k], names[k]))
            return false;
    return true;
}

/* openPMD stores an array whose elements are all equal as a group with the attributes `value` and
 * `shape`. We describe that as an unwritten dataset whose fill value is the constant. Without a
 * shape it is a scalar, provided that it is a number and the group holds nothing else. */
static bool describe_constant(hs_arena *arena, hid_t id, hs_file_object *object)
{
    static const hs_attribute_value no_axes = {.type = HS_I64};
    const hs_attribute_value *value = hs_object_attribute(object, "value");
    const hs_attribute_value *shape = hs_object_attribute(object, "shape");
    H5G_info_t group;
    if (value && !shape && value->type != HS_BYTES && H5Gget_info(id, &group) >= 0 &&
        group.nlinks == 0)
        shape = &no_axes;
    if (!value || !shape || value->count != 1 || shape->unusable || shape->type == HS_BYTES ||
        shape->count > HS_MAX_AXES)
        return true;
    hs_field *field = HS_NEW(arena, hs_field, 1);
    int64_t *extent = HS_NEW(arena, int64_t, shape->count);
    if (!field || !extent)
        return false;
    long double product = 1;
    for (int64_t axis = 0; axis < shape->count; axis++) {
        long double length = hs_attribute_number(shape, axis);
        product *= length > 0 ? length : 1;
        if (!(length >= 0 && product < 0x1p58L))
            return hs_fail("its attribute shape is not a shape");
        extent[axis] = (int64_t)length;
    }
    *field = (hs_field){.name = "",
                        .type_name = hs_type_name(value->type),
                        .parent = HS_NONE,
                        .type = value->type,
                        .size = value->size};
    object->kind = HS_OBJECT_CONSTANT;
    object->dataset.storage = "constant";
    object->dataset.axes = (int)shape->count;
    object->dataset.extent = extent;
    object->dataset.record = hs_plain_record(field);
    object->dataset.fill = value->elements;
    return true;
}

/* Decides whether netCDF wrote the dataset, in which case the default fill value of its type means
 * missing. Since version 4.4.1, netCDF marks its files with _NCProperties. In older files, and in
 * copies of single variables, the only sign is that HDF5's fill value equals netCDF's default. */
static bool find_default_fill(hid_t id, hid_t creation, hs_file_object *object)
{
    long double usual = hs_default_fill(object->dataset.record.fields->type);
    if (isnan(usual))
        return true;
    long double fill = 0;
    object->default_fill =
        H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &fill) >= 0 && fill == usual;
    if (object->default_fill)
        return true;
    htri_t has_marker = H5Aexists_by_name(id, "/", "_NCProperties", H5P_DEFAULT);
    object->default_fill = has_marker > 0;
    return has_marker >= 0 ||
           hs_fail("the attributes of its file cannot be read (%s)", hs_hdf5_cause());
}

/* In netCDF's no-fill mode, HDF5 leaves unwritten records undefined. They should read as missing
 * and not as zero, so _FillValue becomes the dataset's fill value. */
static bool apply_netcdf_fill(hs_arena *arena, hid_t id, hs_file_object *object)
{
    const hs_field *field = object->dataset.record.fields;
    if (field->kind != HS_FIELD_ELEMENT || field->axes > 0 || field->type == HS_BYTES)
        return true;
    hid_t creation = H5Dget_create_plist(id);
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5Pget_fill_time(creation, &time);
    bool ok = find_default_fill(id, creation, object);
    hs_hdf5_release(creation);
    if (!ok)
        return false;
    const hs_attribute_value *given = hs_object_attribute(object, "_FillValue");
    if (time != H5D_FILL_TIME_NEVER || !given || given->count != 1 || given->type != field->type)
        return true;
    void *record = hs_arena_copy(arena, given->elements, (size_t)field->size);
    if (record)
        hs_swap_records(&object->dataset.record, record, 1);
    object->dataset.fill = record;
    return record != NULL;
}

/* Saves the latest error in the object, to be reported only if a statement uses it. */
static bool note_problem(hs_metadata_reader *reader, hs_file_object *object)
{
    object->problem = hs_arena_format(reader->arena, "%s: %s: %s", reader->name, object->path,
                                      hs_last_error()->message);
    return object->problem != NULL;
}

static bool describe_object(hs_metadata_reader *reader, hid_t id, hs_file_object *object)
{
    hs_arena *arena = reader->arena;
    if (!hs_describe_attributes(arena, id, reader->wanted, object))
        return note_problem(reader, object);
    bool is_dataset = H5Iget_type(id) == H5I_DATASET;
    object->kind = is_dataset ? HS_OBJECT_DATASET : HS_OBJECT_GROUP;
    bool ok = is_dataset
                  ? hs_describe_dataset(&hs_hdf5_of(reader)->describer, id, &object->dataset) &&
                        apply_netcdf_fill(arena, id, object) &&
                        hs_describe_matlab(arena, id, object)
                  : hs_note_file_of_group(&hs_hdf5_of(reader)->describer, id, reader->name) &&
                        describe_constant(arena, id, object);
    if (!ok)
        object->dataset = (hs_dataset){0};
    return ok || note_problem(reader, object);
}

/* Opens and describes an object, and leaves *id for the caller to close. The object's path is NULL
 * if nothing has that name. */
static bool open_object(hs_metadata_reader *reader, const char *path, hs_file_object *object,
                        hid_t *id)
{
    *object = (hs_file_object){.path = path};
    object->dataset = (hs_dataset){.origin = reader->name, .file = reader->name, .path = path};
    *id = H5Oopen(hs_hdf5_of(reader)->file, path, H5P_DEFAULT);
    if (*id >= 0)
        return describe_object(reader, *id, object);
    if (hs_path_is_absent(reader, path)) {
        object->path = NULL;
        return true;
    }
    object->problem =
        hs_arena_format(reader->arena, "%s: %s", reader->name, hs_last_error()->message);
    return object->problem != NULL;
}

static bool is_coordinate(const hs_file_object *object, int64_t length)
{
    const hs_dataset *dataset = &object->dataset;
    return hs_is_dimension_scale(object) && dataset->axes == 1 && object->dimensions &&
           object->dimensions[0].length == length;
}

/* Names the axes of a dataset, and describes the coordinate variable of each. */
static bool describe_dimensions(hs_metadata_reader *reader, hid_t id, int32_t index)
{
    const hs_file_object object = reader->objects.items[index];
    hs_dimension_scale scales[HS_MAX_AXES] = {0};
    if (!hs_find_dimension_scales(reader, id, &object, scales))
        return false;
    hs_dimension *dimensions = HS_NEW(reader->arena, hs_dimension, object.dataset.axes);
    if (!dimensions)
        return false;
    /* If an external link led to another file, a scale's path cannot be looked up in this one. */
    bool same_file = object.dataset.file == object.dataset.origin;
    bool named = false;
    for (int axis = 0; axis < object.dataset.axes; axis++) {
        hs_dimension *dimension = &dimensions[axis];
        *dimension = (hs_dimension){.length = object.dataset.extent[axis], .coordinate = HS_NONE};
        if (!scales[axis].path)
            continue;
        named = true;
        dimension->path = scales[axis].path;
        dimension->name = hs_last_name(scales[axis].path);
        dimension->length = hs_max(dimension->length, scales[axis].length);
        bool is_own_scale = axis == 0 && hs_is_dimension_scale(&object);
        int32_t found = is_own_scale && object.dataset.axes == 1 ? index : HS_NONE;
        if (!is_own_scale && same_file &&
            !hs_read_object_metadata(reader, scales[axis].path, &found))
            return false;
        if ((is_own_scale && found == index) ||
            (found != HS_NONE && is_coordinate(&reader->objects.items[found], dimension->length)))
            dimension->coordinate = found;
    }
    reader->objects.items[index].dimensions = named ? dimensions : NULL;
    return true;
}

bool hs_read_object_metadata(hs_metadata_reader *reader, const char *path, int32_t *index)
{
    hs_arena *arena = reader->arena;
    int32_t *known = hs_text_map_get(&reader->by_path, path);
    if (known) {
        *index = *known;
        return true;
    }
    hs_file_object object;
    hid_t id = H5I_INVALID_HID;
    bool ok = open_object(reader, path, &object, &id);
    /* A variable that shares its name with a bare dimension is stored under a prefixed name. */
    if (ok && hs_is_bare_dimension(&object)) {
        hs_hdf5_release(id);
        id = H5I_INVALID_HID;
        const char *name = hs_last_name(path);
        const char *variable =
            hs_arena_format(arena, "%.*s" HS_NOT_A_COORDINATE "%s", (int)(name - path), path, name);
        ok = variable && open_object(reader, variable, &object, &id);
        object.path = object.path ? path : NULL;
    }
    ok = ok && hs_describe_column(reader, path, &object);
    ok = ok && hs_remember_object(reader, path, &object, index);
    if (ok && object.kind == HS_OBJECT_DATASET && !object.problem &&
        !object.dataset.record.is_partial && !describe_dimensions(reader, id, *index))
        ok = note_problem(reader, &reader->objects.items[*index]);
    hs_hdf5_release(id);
    return ok;
}
