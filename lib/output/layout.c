/* Lays out an output with serial HDF5 calls, in the form that NetCDF-4 gives a file: the root, then
 * a dataset for each result with a place for its elements, and then the dimensions. */
#include "output/layout.h"

#include "output/dimensions.h"
#include "output/driver.h"
#include "output/objects/attributes.h"
#include "output/objects/datasets.h"
#include "output/objects/scales.h"
#include "output/objects/types.h"

typedef struct {
    hs_hdf5_session session;
    const hs_contents *contents;
    hs_file_plan *plan;
    hs_arena arena;
    hs_netcdf_schema schema;
    hs_output_file file;
    hs_scale_writer scales;
    hid_t group_options;
    hid_t boolean; /* the committed type of booleans; invalid until it is needed */
} layout;

/* ---- Types ---- */

/* Returns the enumeration that h5py reads as bool. It is committed to the file, because netCDF
 * reads only enumerations that have a name. */
static hid_t boolean_type(layout *out)
{
    if (out->boolean < 0) {
        out->boolean = H5Tenum_create(H5T_NATIVE_INT8);
        if (H5Tenum_insert(out->boolean, "FALSE", &(int8_t){0}) < 0 ||
            H5Tenum_insert(out->boolean, "TRUE", &(int8_t){1}) < 0 ||
            H5Tcommit2(out->file.id, out->schema.boolean_type, out->boolean, H5P_DEFAULT,
                       H5P_DEFAULT, H5P_DEFAULT) < 0)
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
        return hs_text_type(H5T_VARIABLE, H5T_STR_NULLTERM, H5T_CSET_UTF8);
    if (result->type == HS_BYTES)
        return hs_text_type((size_t)result->size, paddings[result->padding], H5T_CSET_ASCII);
    return result->type == HS_BOOL ? boolean_type(out) : hs_number_type(result->type);
}

/* ---- Datasets ---- */

static bool ensure_group(const layout *out, const char *path)
{
    if (!path || H5Lexists(out->file.id, path, H5P_DEFAULT) > 0)
        return true;
    hid_t group =
        H5Gcreate2(out->file.id, path, out->file.link_options, out->group_options, H5P_DEFAULT);
    hs_hdf5_close(group);
    return group >= 0;
}

static bool reserve_chunks(layout *out, hid_t dataset, hs_dataset_form form, int64_t *addresses)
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
        hs_to_sizes(origin, shape->axes, indices);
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
static bool place_elements(layout *out, int32_t index, hid_t dataset, hid_t type,
                           hs_dataset_form form)
{
    const hs_result *result = out->contents->results[index];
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

static bool put_result_attributes(const layout *out, hid_t dataset, const hs_result *result)
{
    hs_arena arena = {0};
    hs_attribute_list list = {0};
    bool ok = hs_list_result_attributes(&arena, result, &list) &&
              hs_put_attributes(&out->file, dataset, &list);
    hs_arena_free(&arena);
    return ok;
}

static bool add_result(layout *out, int32_t index)
{
    const hs_result *result = out->contents->results[index];
    const hs_output_variable *variable = &out->schema.variables[index];
    if (!ensure_group(out, variable->group))
        return false;
    hid_t type = element_type(out, result);
    const hs_chunking *chunking = &out->plan->placements[index].chunking;
    const hs_compressed *compressed = &out->contents->compressed[index];
    bool is_chunked = variable->unlimited || hs_is_compressed(compressed);
    hs_dataset_form form = {.shape = &result->shape,
                            .unlimited = variable->unlimited,
                            .chunking = is_chunked ? chunking : NULL,
                            .allocated = !is_chunked,
                            .compressed = hs_is_compressed(compressed) ? compressed : NULL};
    hid_t dataset = hs_create_dataset(&out->file, variable->path, type, form);
    bool ok = dataset >= 0 &&
              H5Rcreate(&out->scales.variables[index], dataset, ".", H5R_OBJECT, -1) >= 0 &&
              put_result_attributes(out, dataset, result) &&
              place_elements(out, index, dataset, type, form);
    hs_hdf5_close(dataset);
    hs_hdf5_close(type);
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

    out->file.link_options = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(out->file.link_options, H5T_CSET_UTF8);
    H5Pset_create_intermediate_group(out->file.link_options, true);
    out->file.attribute_options = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(out->file.attribute_options, H5T_CSET_UTF8);
    out->group_options = hs_object_options(H5P_GROUP_CREATE);

    hid_t options = hs_object_options(H5P_FILE_CREATE);
    out->file.id = H5Fcreate(out->session.name, H5F_ACC_TRUNC, options, access);
    hs_hdf5_close(options);
    return out->file.id >= 0;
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

static bool put_root_attributes(layout *out)
{
    const hs_contents *contents = out->contents;
    hs_provenance provenance = {contents->history, contents->warnings, contents->warning_count,
                                contents->conventions};
    hs_arena arena = {0};
    hs_attribute_list list = {0};
    bool ok =
        hs_list_root_attributes(&arena, &provenance, contents->results, contents->count, &list) &&
        hs_put_attributes(&out->file, out->file.id, &list);
    hs_arena_free(&arena);
    return ok;
}

static bool fill_file(layout *out)
{
    const hs_contents *contents = out->contents;
    bool ok = check(out, create_file(out) && put_root_attributes(out), "the header");
    for (int32_t k = 0; ok && k < contents->count; k++)
        ok = check(out, add_result(out, k), contents->results[k]->path);
    for (int32_t k = 0; ok && k < out->schema.dimensions.count; k++)
        ok = check(out, hs_add_scale(&out->scales, k), out->schema.dimensions.items[k].path);
    for (int32_t k = 0; ok && k < contents->count; k++)
        ok = check(out, hs_attach_scales(&out->scales, k, contents->results[k]->shape.axes),
                   contents->results[k]->path);
    return ok;
}

static bool close_file(layout *out, bool ok)
{
    const hid_t open[] = {out->boolean, out->file.link_options, out->file.attribute_options,
                          out->group_options};
    for (int k = 0; k < HS_COUNT_OF(open); k++)
        hs_hdf5_close(open[k]);
    bool closed = out->file.id < 0 || H5Fclose(out->file.id) >= 0;
    return ok && check(out, closed, "the metadata");
}

/* HDF5 lets only a chunked dataset have an unlimited axis. */
static bool choose_placements(const layout *out)
{
    hs_file_plan *plan = out->plan;
    for (int32_t k = 0; k < out->contents->count; k++) {
        const hs_result *result = out->contents->results[k];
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
    out.scales =
        (hs_scale_writer){.file = &out.file,
                          .schema = &out.schema,
                          .arena = &out.arena,
                          .variables = HS_NEW(&out.arena, hobj_ref_t, contents->count),
                          .scales = HS_NEW(&out.arena, hobj_ref_t, out.schema.dimensions.count)};
    if (ok && out.scales.variables && out.scales.scales) {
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
    bool is_output = file >= 0 && H5Aexists(file, HS_FORMAT_ATTRIBUTE) > 0;
    hs_hdf5_close(file);
    hs_hdf5_end(&session);
    return is_output;
}
