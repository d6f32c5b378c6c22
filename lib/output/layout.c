/* Lays out an output with serial HDF5 calls: datasets, attributes and dimension scales,
 * in the form that NetCDF-4 gives them. */
#include "output/layout.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "output/compress/encoder.h"
#include "output/dimensions.h"
#include "output/driver.h"

#define FORMAT_ATTRIBUTE "h5sift_format"
#define IN_ORDER (H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)

typedef struct {
    hs_hdf5_session session;
    const hs_contents *contents;
    hs_file_plan *plan;
    hs_arena arena;
    hs_netcdf_schema schema;
    hid_t file;
    hid_t link_options, attribute_options, group_options;
    hid_t boolean; /* the committed type of booleans; invalid until it is needed */
    /* An object reference for each result and for each dimension scale. */
    hobj_ref_t *variables, *scales;
} layout;

/* ---- Types ---- */

static hid_t text_type(size_t size, H5T_str_t padding, H5T_cset_t encoding)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, padding);
    H5Tset_cset(type, encoding);
    return type;
}

/* Builds IEEE binary16, for which HDF5 has no predefined type before 1.14.4. */
static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

/* Returns the HDF5 type of a number, which the caller closes. */
static hid_t number_type(hs_type type)
{
    const hid_t native[] = {
        [HS_BOOL] = H5T_NATIVE_INT8,  [HS_I8] = H5T_NATIVE_INT8,    [HS_U8] = H5T_NATIVE_UINT8,
        [HS_I16] = H5T_NATIVE_INT16,  [HS_U16] = H5T_NATIVE_UINT16, [HS_I32] = H5T_NATIVE_INT32,
        [HS_U32] = H5T_NATIVE_UINT32, [HS_I64] = H5T_NATIVE_INT64,  [HS_U64] = H5T_NATIVE_UINT64,
        [HS_F32] = H5T_NATIVE_FLOAT,  [HS_F64] = H5T_NATIVE_DOUBLE};
    return type == HS_F16 ? half_type() : H5Tcopy(native[type]);
}

/* Returns the enumeration that h5py reads as bool. It is committed to the file, because netCDF
 * reads only enumerations that have a name. */
static hid_t boolean_type(layout *out)
{
    if (out->boolean < 0) {
        out->boolean = H5Tenum_create(H5T_NATIVE_INT8);
        if (H5Tenum_insert(out->boolean, "FALSE", &(int8_t){0}) < 0 ||
            H5Tenum_insert(out->boolean, "TRUE", &(int8_t){1}) < 0 ||
            H5Tcommit2(out->file, out->schema.boolean_type, out->boolean, H5P_DEFAULT, H5P_DEFAULT,
                       H5P_DEFAULT) < 0)
            return H5I_INVALID_HID;
    }
    H5Iinc_ref(out->boolean);
    return out->boolean;
}

static hid_t element_type(layout *out, const hs_result *result)
{
    static const H5T_str_t paddings[] = {[HS_NUL_PADDED] = H5T_STR_NULLPAD,
                                         [HS_NUL_TERMINATED] = H5T_STR_NULLTERM,
                                         [HS_BLANK_PADDED] = H5T_STR_SPACEPAD};
    if (result->variable_length)
        return text_type(H5T_VARIABLE, H5T_STR_NULLTERM, H5T_CSET_UTF8);
    if (result->type == HS_BYTES)
        return text_type((size_t)result->size, paddings[result->padding], H5T_CSET_ASCII);
    return result->type == HS_BOOL ? boolean_type(out) : number_type(result->type);
}

/* ---- Attributes ---- */

/* Writes an attribute, and closes `type`. A count of HS_NONE makes it a scalar. */
static bool write_attribute(const layout *out, hid_t object, const char *name, hid_t type,
                            int64_t count, const void *values)
{
    hid_t space = count > 0 ? H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL)
                            : H5Screate(count == HS_NONE ? H5S_SCALAR : H5S_NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, out->attribute_options, H5P_DEFAULT);
    bool ok = attribute >= 0 && (count == 0 || H5Awrite(attribute, type, values) >= 0);
    hs_hdf5_close(attribute);
    hs_hdf5_close(space);
    hs_hdf5_close(type);
    return ok;
}

/* NCO reads these attributes only as netCDF's `char`, which is a string of fixed length. Given one
 * of variable length, it fails or leaves the variables behind that it names. */
static bool is_read_by_nco(const char *name)
{
    static const char *const names[] = {"Conventions", "bounds",      "cell_methods",
                                        "climatology", "coordinates", "grid_mapping"};
    for (int k = 0; k < HS_COUNT_OF(names); k++)
        if (strcmp(name, names[k]) == 0)
            return true;
    return false;
}

/* Writes a text as UTF-8, although statements and the names of files may hold Latin-1. If it can,
 * it gives the text a variable length, which h5py reads as str. */
static bool put_text(const layout *out, hid_t object, const char *name, const char *text)
{
    hs_arena arena = {0};
    const char *valid = hs_valid_utf8(&arena, text);
    if (!valid)
        return false;
    bool fixed = *valid && is_read_by_nco(name);
    hid_t type = text_type(fixed ? strlen(valid) : H5T_VARIABLE, H5T_STR_NULLTERM, H5T_CSET_UTF8);
    bool ok = write_attribute(out, object, name, type, HS_NONE,
                              fixed ? (const void *)valid : (const void *)&valid);
    hs_arena_free(&arena);
    return ok;
}

/* Writes the warnings as the lines of one string, since not every netCDF tool accepts an array of
 * strings. */
static bool put_warnings(const layout *out)
{
    const hs_contents *contents = out->contents;
    hs_arena arena = {0};
    const char *lines = "";
    for (int32_t k = 0; lines && k < contents->warning_count; k++)
        lines = hs_arena_format(&arena, "%s%s%s", lines, k ? "\n" : "", contents->warnings[k]);
    bool ok = lines && (!*lines || put_text(out, out->file, "warnings", lines));
    hs_arena_free(&arena);
    return ok;
}

/* Lists the scalar coordinates that no result names, as xarray does. */
static bool put_unattached(layout *out)
{
    const char *names = "";
    for (int32_t k = 0; names && k < out->contents->count; k++) {
        const hs_result *result = &out->contents->results[k];
        if (result->unattached && result->shape.axes == 0)
            names = hs_arena_format(&out->arena, "%s%s%s", names, *names ? " " : "", result->path);
    }
    return names && (!*names || put_text(out, out->file, "coordinates", names));
}

/* Writes a string of fixed length, as the attributes of a dimension scale must be. */
static bool put_label(const layout *out, hid_t object, const char *name, const char *text)
{
    hid_t type = text_type(strlen(text) + 1, H5T_STR_NULLTERM, H5T_CSET_ASCII);
    return write_attribute(out, object, name, type, HS_NONE, text);
}

static bool put_attribute(const layout *out, hid_t object, const hs_attribute *attribute)
{
    const char *name = attribute->name;
    if (attribute->type == HS_BYTES)
        return put_text(out, object, name, attribute->values);
    bool one_for_each_axis = strcmp(name, "underflow") == 0 || strcmp(name, "overflow") == 0;
    int64_t count = attribute->count == 1 && !one_for_each_axis ? HS_NONE : attribute->count;
    return write_attribute(out, object, name, number_type(attribute->type), count,
                           attribute->values);
}

static bool has_attribute(const hs_result *result, const char *name)
{
    for (int32_t k = 0; k < result->attribute_count; k++)
        if (strcmp(result->attributes[k].name, name) == 0)
            return true;
    return false;
}

/* CF allows no missing value in a dimension's coordinate or in bounds, and bins hold none. Float16
 * is left out because netCDF cannot read it, and a masked one would read back as float32. */
static bool may_hold_nan(const hs_result *result)
{
    return (result->type == HS_F32 || result->type == HS_F64) &&
           (result->role == HS_ROLE_STATISTIC || result->role == HS_ROLE_EXPRESSION ||
            result->role == HS_ROLE_COLUMN || result->may_be_missing);
}

/* ---- Datasets ---- */

/* Makes the creation properties of a file, group or dataset. Objects record their order of creation
 * but no times, so that equal runs give equal files. Tracking the order of attributes also selects
 * the header format that allows attributes over 64 KiB. */
static hid_t object_options(hid_t kind)
{
    hid_t options = H5Pcreate(kind);
    H5Pset_attr_creation_order(options, IN_ORDER);
    H5Pset_obj_track_times(options, false);
    if (kind != H5P_DATASET_CREATE)
        H5Pset_link_creation_order(options, IN_ORDER);
    return options;
}

typedef struct {
    const hs_shape *shape;
    uint32_t unlimited;              /* bit k is set if axis k is unlimited */
    const hs_chunking *chunking;     /* NULL if the dataset is contiguous */
    bool allocated;                  /* it gets its space as it is created */
    const hs_compressed *compressed; /* NULL if its chunks have no filters */
} dataset_form;

static void to_sizes(const int64_t *numbers, int count, hsize_t *sizes)
{
    for (int k = 0; k < count; k++)
        sizes[k] = (hsize_t)numbers[k];
}

static hid_t dataset_options(hid_t type, dataset_form form)
{
    hid_t options = object_options(H5P_DATASET_CREATE);
    if (H5Tis_variable_str(type) <= 0) /* HDF5 insists on filling such strings */
        H5Pset_fill_time(options, H5D_FILL_TIME_NEVER);
    if (form.allocated)
        H5Pset_alloc_time(options, H5D_ALLOC_TIME_EARLY);
    if (form.chunking) {
        int64_t extent[HS_MAX_AXES];
        hsize_t sizes[HS_MAX_AXES];
        hs_chunk_extent(form.chunking, form.shape, extent);
        to_sizes(extent, form.shape->axes, sizes);
        H5Pset_chunk(options, form.shape->axes, sizes);
    }
    if (form.compressed) {
        H5Pset_shuffle(options);
        H5Pset_deflate(options, HS_DEFLATE_LEVEL);
    }
    return options;
}

static hid_t create_dataset(const layout *out, const char *path, hid_t type, dataset_form form)
{
    hsize_t extent[HS_MAX_AXES];
    hsize_t limit[HS_MAX_AXES];
    to_sizes(form.shape->extent, form.shape->axes, extent);
    for (int axis = 0; axis < form.shape->axes; axis++)
        limit[axis] = form.unlimited >> axis & 1 ? H5S_UNLIMITED : extent[axis];
    hid_t space = H5Screate_simple(form.shape->axes, extent, limit);
    hid_t options = dataset_options(type, form);
    hid_t dataset =
        H5Dcreate2(out->file, path, type, space, out->link_options, options, H5P_DEFAULT);
    hs_hdf5_close(options);
    hs_hdf5_close(space);
    return dataset;
}

static bool ensure_group(const layout *out, const char *path)
{
    if (!path || H5Lexists(out->file, path, H5P_DEFAULT) > 0)
        return true;
    hid_t group = H5Gcreate2(out->file, path, out->link_options, out->group_options, H5P_DEFAULT);
    hs_hdf5_close(group);
    return group >= 0;
}

/* These attributes describe an input's own dimension scales, and would be wrong if they were copied
 * to the output. */
static bool is_reserved(const char *name)
{
    static const char *const reserved[] = {"CLASS",          "NAME",
                                           "DIMENSION_LIST", "REFERENCE_LIST",
                                           "_Netcdf4Dimid",  "_Netcdf4Coordinates"};
    for (int k = 0; k < HS_COUNT_OF(reserved); k++)
        if (strcmp(name, reserved[k]) == 0)
            return true;
    return false;
}

static bool reserve_chunks(layout *out, hid_t dataset, dataset_form form, int64_t *addresses)
{
    const hs_shape *shape = form.shape;
    const hs_chunking *chunking = form.chunking;
    void *placeholder = hs_buffer_allocate(
        form.compressed ? hs_largest_stored_chunk(form.compressed) : chunking->chunk_bytes);
    bool ok = placeholder != NULL;
    for (int64_t k = 0; ok && k < chunking->count; k++) {
        int64_t origin[HS_MAX_AXES];
        hsize_t indices[HS_MAX_AXES];
        hs_chunk_origin(chunking, shape, k, origin);
        to_sizes(origin, shape->axes, indices);
        int64_t bytes = form.compressed ? form.compressed->stored_bytes[k] : chunking->chunk_bytes;
        addresses[k] = hs_hdf5_reserve_chunk(&out->session, dataset, indices, placeholder, bytes);
        ok = addresses[k] > 0;
    }
    hs_buffer_release(placeholder);
    return ok;
}

/* Strings of variable length lie in HDF5's global heap, so only HDF5 can write them. */
static bool write_strings(layout *out, hid_t dataset, hid_t type, const hs_result *result)
{
    int64_t count = hs_product(result->shape.extent, result->shape.axes);
    const char **texts = HS_NEW(&out->arena, const char *, count);
    for (int64_t k = 0; texts && k < count; k++)
        if (!(texts[k] = hs_arena_format(&out->arena, "%.*s", result->size,
                                         (const char *)result->data + k * result->size)))
            return false;
    return texts && (count == 0 || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                            (const void *)texts) >= 0);
}

/* Gives a result's elements their place in the file. */
static bool place_elements(layout *out, int32_t index, hid_t dataset, hid_t type, dataset_form form)
{
    const hs_result *result = &out->contents->results[index];
    const hs_placement *placement = &out->plan->placements[index];
    int64_t *addresses = out->plan->addresses + placement->first_address;
    if (result->variable_length)
        return write_strings(out, dataset, type, result);
    if (placement->chunking.count == 0)
        return true;
    if (form.chunking)
        return reserve_chunks(out, dataset, form, addresses);
    *addresses = (int64_t)H5Dget_offset(dataset);
    return *addresses > 0;
}

/* Writes what a reader must know beside the elements: which of them are missing, whether they are
 * booleans, and whether they are data at all. */
static bool put_reading_hints(const layout *out, hid_t dataset, const hs_result *result)
{
    if ((result->role == HS_ROLE_EDGES || result->unattached) && !has_attribute(result, "cdi") &&
        !put_text(out, dataset, "cdi", "ignore")) /* CDO would take it for a field */
        return false;
    if (result->type == HS_BOOL) /* xarray restores booleans by this */
        return has_attribute(result, "dtype") || put_text(out, dataset, "dtype", "bool");
    if (has_attribute(result, "_FillValue"))
        return hs_is_float(result->type) ||
               write_attribute(out, dataset, HS_MISSING_INTEGERS_ATTRIBUTE, number_type(HS_I32),
                               HS_NONE, &(int32_t){1});
    if (!may_hold_nan(result))
        return true;
    const void *nan = result->type == HS_F32 ? (const void *)&(float){NAN} : &(double){NAN};
    return write_attribute(out, dataset, "_FillValue", number_type(result->type), HS_NONE, nan);
}

static bool add_result(layout *out, int32_t index)
{
    const hs_result *result = &out->contents->results[index];
    const hs_output_variable *variable = &out->schema.variables[index];
    if (!ensure_group(out, variable->group))
        return false;
    hid_t type = element_type(out, result);
    const hs_chunking *chunking = &out->plan->placements[index].chunking;
    const hs_compressed *compressed = &out->contents->compressed[index];
    bool is_chunked = variable->unlimited || hs_is_compressed(compressed);
    dataset_form form = {.shape = &result->shape,
                         .unlimited = variable->unlimited,
                         .chunking = is_chunked ? chunking : NULL,
                         .allocated = !is_chunked,
                         .compressed = hs_is_compressed(compressed) ? compressed : NULL};
    hid_t dataset = create_dataset(out, variable->path, type, form);
    bool ok = dataset >= 0 && H5Rcreate(&out->variables[index], dataset, ".", H5R_OBJECT, -1) >= 0;
    for (int32_t k = 0; ok && k < result->attribute_count; k++)
        ok = is_reserved(result->attributes[k].name) ||
             put_attribute(out, dataset, &result->attributes[k]);
    ok = ok && put_reading_hints(out, dataset, result) &&
         place_elements(out, index, dataset, type, form);
    hs_hdf5_close(dataset);
    hs_hdf5_close(type);
    return ok;
}

/* ---- Dimension scales ----
 *
 * Their attributes are written directly. H5DSattach_scale rewrites a scale's whole list of
 * references for each dataset that it attaches, which takes quadratic time. */

static bool put_reference_list(layout *out, hid_t scale, const hs_output_dimension *dimension)
{
    typedef struct {
        hobj_ref_t dataset;
        int32_t axis;
    } user;
    user *users = HS_NEW(&out->arena, user, dimension->uses.count);
    if (!users)
        return false;
    for (int32_t k = 0; k < dimension->uses.count; k++) {
        users[k].dataset = out->variables[dimension->uses.items[k].result];
        users[k].axis = dimension->uses.items[k].axis;
    }
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(user));
    H5Tinsert(type, "dataset", offsetof(user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(user, axis), H5T_NATIVE_INT32);
    return write_attribute(out, scale, "REFERENCE_LIST", type, dimension->uses.count, users);
}

/* Makes a dimension's scale. A dimension without a coordinate gets a dataset with no stored
 * elements, which netCDF recognizes by the exact words in its attribute NAME. */
static bool add_scale(layout *out, int32_t index)
{
    const hs_output_dimension *dimension = &out->schema.dimensions.items[index];
    bool bare = dimension->coordinate == HS_NONE;
    char bare_label[96];
    (void)snprintf(bare_label, sizeof bare_label,
                   "This is a netCDF dimension but not a netCDF variable.%10lld",
                   (long long)dimension->length);
    hs_shape shape = {.axes = 1, .extent = {dimension->length}};
    hs_chunking chunking = hs_choose_chunks(&shape, sizeof(float), HS_OUTPUT_CHUNK_BYTES);
    dataset_form form = {.shape = &shape,
                         .unlimited = dimension->unlimited,
                         .chunking = dimension->unlimited ? &chunking : NULL};
    hid_t scale = bare ? create_dataset(out, dimension->path, H5T_IEEE_F32BE, form)
                       : H5Dopen2(out->file, dimension->path, H5P_DEFAULT);
    bool ok = scale >= 0 && H5Rcreate(&out->scales[index], scale, ".", H5R_OBJECT, -1) >= 0 &&
              put_label(out, scale, "CLASS", "DIMENSION_SCALE") &&
              put_label(out, scale, "NAME", bare ? bare_label : dimension->path) &&
              (dimension->uses.count == 0 || put_reference_list(out, scale, dimension));
    hs_hdf5_close(scale);
    return ok;
}

static bool attach_scales(const layout *out, int32_t index)
{
    const hs_output_variable *variable = &out->schema.variables[index];
    if (!variable->dimensions)
        return true;
    int axes = out->contents->results[index].shape.axes;
    hvl_t scales[HS_MAX_AXES];
    for (int axis = 0; axis < axes; axis++)
        scales[axis] = (hvl_t){.len = 1, .p = &out->scales[variable->dimensions[axis]]};
    hid_t dataset = H5Dopen2(out->file, variable->path, H5P_DEFAULT);
    bool ok = dataset >= 0 && write_attribute(out, dataset, "DIMENSION_LIST",
                                              H5Tvlen_create(H5T_STD_REF_OBJ), axes, scales);
    hs_hdf5_close(dataset);
    return ok;
}

/* ---- The file ---- */

/* HDF5 counts cached metadata by its size in the file, and holds ten times that in memory. */
static void limit_metadata_cache(hid_t access)
{
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &config) < 0)
        return;
    config.set_initial_size = true;
    config.initial_size = config.min_size = config.max_size = 512 * HS_KIB;
    H5Pset_mdc_config(access, &config);
}

static bool create_file(layout *out)
{
    hid_t access = out->session.access;
    limit_metadata_cache(access);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_alignment(access, HS_MIB, 4 * HS_KIB);

    out->link_options = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(out->link_options, H5T_CSET_UTF8);
    H5Pset_create_intermediate_group(out->link_options, true);
    out->attribute_options = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(out->attribute_options, H5T_CSET_UTF8);
    out->group_options = object_options(H5P_GROUP_CREATE);

    hid_t options = object_options(H5P_FILE_CREATE);
    out->file = H5Fcreate(out->session.name, H5F_ACC_TRUNC, options, access);
    hs_hdf5_close(options);
    return out->file >= 0;
}

static herr_t record_deepest_error(unsigned depth, const H5E_error2_t *error, void *context)
{
    (void)context;
    if (depth == 0)
        hs_fail("HDF5 says: %s", error->desc);
    return 0;
}

/* Returns true if `ok` is true and no write has failed meanwhile. Otherwise it leaves an error that
 * names the cause. */
static bool check(const layout *out, bool ok, const char *what)
{
    if (ok || out->session.failed)
        return !out->session.failed;
    hs_fail("out of memory"); /* stands if HDF5's error stack is empty */
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, record_deepest_error, NULL);
    return hs_fail_within("cannot write %s to %s", what, out->session.name);
}

static bool fill_file(layout *out)
{
    const hs_contents *contents = out->contents;
    bool ok =
        create_file(out) &&
        write_attribute(out, out->file, FORMAT_ATTRIBUTE, number_type(HS_I32), HS_NONE,
                        &(int32_t){1}) &&
        put_text(out, out->file, "history", contents->history ? contents->history : "") &&
        put_warnings(out) && put_unattached(out) &&
        (!contents->conventions || put_text(out, out->file, "Conventions", contents->conventions));
    ok = check(out, ok, "the header");
    for (int32_t k = 0; ok && k < contents->count; k++)
        ok = check(out, add_result(out, k), contents->results[k].path);
    for (int32_t k = 0; ok && k < out->schema.dimensions.count; k++)
        ok = check(out, add_scale(out, k), out->schema.dimensions.items[k].path);
    for (int32_t k = 0; ok && k < contents->count; k++)
        ok = check(out, attach_scales(out, k), contents->results[k].path);
    return ok;
}

static bool close_file(layout *out, bool ok)
{
    const hid_t open[] = {out->boolean, out->link_options, out->attribute_options,
                          out->group_options};
    for (int k = 0; k < HS_COUNT_OF(open); k++)
        hs_hdf5_close(open[k]);
    bool closed = out->file < 0 || H5Fclose(out->file) >= 0;
    return ok && check(out, closed, "the metadata");
}

/* HDF5 lets only a chunked dataset have an unlimited axis. */
static bool choose_placements(const layout *out)
{
    hs_file_plan *plan = out->plan;
    for (int32_t k = 0; k < out->contents->count; k++) {
        const hs_result *result = &out->contents->results[k];
        hs_chunking chunking =
            out->schema.variables[k].unlimited
                ? hs_choose_chunks(&result->shape, result->size, HS_OUTPUT_CHUNK_BYTES)
                : hs_single_chunk(&result->shape, result->size);
        if (hs_is_compressed(&out->contents->compressed[k]))
            chunking = out->contents->compressed[k].chunking;
        if (result->variable_length)
            chunking.count = 0;
        plan->placements[k] = (hs_placement){chunking, plan->address_count};
        plan->address_count += chunking.count;
    }
    plan->addresses = hs_allocate(plan->address_count, sizeof *plan->addresses);
    return plan->addresses != NULL;
}

bool hs_lay_out(int descriptor, const char *name, const hs_contents *contents, hs_file_plan *plan)
{
    layout out = {.contents = contents, .plan = plan, .boolean = H5I_INVALID_HID};
    bool ok = hs_build_netcdf_schema(&out.arena, contents->results, contents->count, &out.schema) &&
              choose_placements(&out);
    out.variables = HS_NEW(&out.arena, hobj_ref_t, contents->count);
    out.scales = HS_NEW(&out.arena, hobj_ref_t, out.schema.dimensions.count);
    if (ok && out.variables && out.scales) {
        ok = hs_hdf5_begin(&out.session, descriptor, name) && close_file(&out, fill_file(&out));
        hs_hdf5_end(&out.session);
    }
    plan->bytes = out.session.bytes;
    hs_arena_free(&out.arena);
    return ok && plan->bytes > 0;
}

bool hs_is_output(int descriptor)
{
    hs_hdf5_session session;
    hid_t file = hs_hdf5_begin(&session, descriptor, "the earlier output")
                     ? H5Fopen(session.name, H5F_ACC_RDONLY, session.access)
                     : H5I_INVALID_HID;
    bool is_output = file >= 0 && H5Aexists(file, FORMAT_ATTRIBUTE) > 0;
    hs_hdf5_close(file);
    hs_hdf5_end(&session);
    return is_output;
}
