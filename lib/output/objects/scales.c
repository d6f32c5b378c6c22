/* Writes the attributes of scales directly. H5DSattach_scale rewrites a scale's whole list of
 * references for each dataset that it attaches, which takes quadratic time. */
#include "output/objects/scales.h"

#include <stdio.h>

#include "output/driver.h"
#include "output/objects/attributes.h"
#include "output/objects/types.h"

/* Writes a string of fixed length, as the attributes of a dimension scale must be. */
static bool put_label(const hs_scale_writer *writer, hid_t object, const char *name,
                      const char *text)
{
    hid_t type = hs_text_type(strlen(text) + 1, H5T_STR_NULLTERM, H5T_CSET_ASCII);
    return hs_write_attribute(writer->file, object, name, type, HS_NONE, text);
}

static bool put_reference_list(const hs_scale_writer *writer, hid_t scale,
                               const hs_output_dimension *dimension)
{
    typedef struct {
        hobj_ref_t dataset;
        int32_t axis;
    } user;
    user *users = HS_NEW(writer->arena, user, dimension->uses.count);
    if (!users)
        return false;
    for (int32_t k = 0; k < dimension->uses.count; k++) {
        users[k].dataset = writer->variables[dimension->uses.items[k].result];
        users[k].axis = dimension->uses.items[k].axis;
    }
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(user));
    H5Tinsert(type, "dataset", offsetof(user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(user, axis), H5T_NATIVE_INT32);
    return hs_write_attribute(writer->file, scale, "REFERENCE_LIST", type, dimension->uses.count,
                              users);
}

bool hs_add_scale(const hs_scale_writer *writer, int32_t index)
{
    const hs_output_dimension *dimension = &writer->schema->dimensions.items[index];
    bool bare = dimension->coordinate == HS_NONE;
    char bare_label[96];
    (void)snprintf(bare_label, sizeof bare_label,
                   "This is a netCDF dimension but not a netCDF variable.%10lld",
                   (long long)dimension->length);
    hs_shape shape = {.axes = 1, .extent = {dimension->length}};
    hs_chunking chunking = hs_choose_chunks(&shape, sizeof(float), HS_OUTPUT_CHUNK_BYTES);
    hs_dataset_form form = {.shape = &shape,
                            .unlimited = dimension->unlimited,
                            .chunking = dimension->unlimited ? &chunking : NULL};
    hid_t scale = bare ? hs_create_dataset(writer->file, dimension->path, H5T_IEEE_F32BE, form)
                       : H5Dopen2(writer->file->id, dimension->path, H5P_DEFAULT);
    bool ok = scale >= 0 && H5Rcreate(&writer->scales[index], scale, ".", H5R_OBJECT, -1) >= 0 &&
              put_label(writer, scale, "CLASS", "DIMENSION_SCALE") &&
              put_label(writer, scale, "NAME", bare ? bare_label : dimension->path) &&
              (dimension->uses.count == 0 || put_reference_list(writer, scale, dimension));
    hs_hdf5_close(scale);
    return ok;
}

bool hs_attach_scales(const hs_scale_writer *writer, int32_t index, int axes)
{
    const hs_output_variable *variable = &writer->schema->variables[index];
    if (!variable->dimensions)
        return true;
    hvl_t scales[HS_MAX_AXES];
    for (int axis = 0; axis < axes; axis++)
        scales[axis] = (hvl_t){.len = 1, .p = &writer->scales[variable->dimensions[axis]]};
    hid_t dataset = H5Dopen2(writer->file->id, variable->path, H5P_DEFAULT);
    bool ok = dataset >= 0 && hs_write_attribute(writer->file, dataset, "DIMENSION_LIST",
                                                 H5Tvlen_create(H5T_STD_REF_OBJ), axes, scales);
    hs_hdf5_close(dataset);
    return ok;
}
