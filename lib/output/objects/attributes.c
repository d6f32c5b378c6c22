/* Gives each attribute the type and shape in which h5py, xarray, CDO and NCO read it. */
#include "output/objects/attributes.h"

#include "base/text.h"
#include "output/driver.h"
#include "output/objects/types.h"

bool hs_write_attribute(const hs_output_file *file, hid_t object, const char *name, hid_t type,
                        int64_t count, const void *values)
{
    hid_t space = count > 0 ? H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL)
                            : H5Screate(count == HS_NONE ? H5S_SCALAR : H5S_NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, file->attribute_options, H5P_DEFAULT);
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

bool hs_put_text(const hs_output_file *file, hid_t object, const char *name, const char *text)
{
    hs_arena arena = {0};
    const char *valid = hs_valid_utf8(&arena, text);
    if (!valid)
        return false;
    bool fixed = *valid && is_read_by_nco(name);
    hid_t type =
        hs_text_type(fixed ? strlen(valid) : H5T_VARIABLE, H5T_STR_NULLTERM, H5T_CSET_UTF8);
    bool ok = hs_write_attribute(file, object, name, type, HS_NONE,
                                 fixed ? (const void *)valid : (const void *)&valid);
    hs_arena_free(&arena);
    return ok;
}

static bool put_attribute(const hs_output_file *file, hid_t object, const hs_attribute *attribute)
{
    const char *name = attribute->name;
    if (attribute->type == HS_BYTES)
        return hs_put_text(file, object, name, attribute->values);
    bool one_for_each_axis = strcmp(name, "underflow") == 0 || strcmp(name, "overflow") == 0;
    int64_t count = attribute->count == 1 && !one_for_each_axis ? HS_NONE : attribute->count;
    return hs_write_attribute(file, object, name, hs_number_type(attribute->type), count,
                              attribute->values);
}

bool hs_put_attributes(const hs_output_file *file, hid_t object, const hs_attribute_list *list)
{
    for (int32_t k = 0; k < list->count; k++)
        if (!put_attribute(file, object, &list->items[k]))
            return false;
    return true;
}
