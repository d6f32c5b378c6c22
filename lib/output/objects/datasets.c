/* Chooses creation properties under which equal runs give equal files. */
#include "output/objects/datasets.h"

#include "output/compress/encoder.h"
#include "output/driver.h"

#define IN_ORDER (H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)

hid_t hs_object_options(hid_t kind)
{
    hid_t options = H5Pcreate(kind);
    H5Pset_attr_creation_order(options, IN_ORDER);
    H5Pset_obj_track_times(options, false);
    if (kind != H5P_DATASET_CREATE)
        H5Pset_link_creation_order(options, IN_ORDER);
    return options;
}

void hs_to_sizes(const int64_t *numbers, int count, hsize_t *sizes)
{
    for (int k = 0; k < count; k++)
        sizes[k] = (hsize_t)numbers[k];
}

static hid_t dataset_options(hid_t type, hs_dataset_form form)
{
    hid_t options = hs_object_options(H5P_DATASET_CREATE);
    if (H5Tis_variable_str(type) <= 0) /* HDF5 insists on filling such strings */
        H5Pset_fill_time(options, H5D_FILL_TIME_NEVER);
    if (form.allocated)
        H5Pset_alloc_time(options, H5D_ALLOC_TIME_EARLY);
    if (form.chunking) {
        int64_t extent[HS_MAX_AXES];
        hsize_t sizes[HS_MAX_AXES];
        hs_chunk_extent(form.chunking, form.shape, extent);
        hs_to_sizes(extent, form.shape->axes, sizes);
        H5Pset_chunk(options, form.shape->axes, sizes);
    }
    if (form.compressed) {
        H5Pset_shuffle(options);
        H5Pset_deflate(options, HS_DEFLATE_LEVEL);
    }
    return options;
}

hid_t hs_create_dataset(const hs_output_file *file, const char *path, hid_t type,
                        hs_dataset_form form)
{
    hsize_t extent[HS_MAX_AXES];
    hsize_t limit[HS_MAX_AXES];
    hs_to_sizes(form.shape->extent, form.shape->axes, extent);
    for (int axis = 0; axis < form.shape->axes; axis++)
        limit[axis] = form.unlimited >> axis & 1 ? H5S_UNLIMITED : extent[axis];
    hid_t space = H5Screate_simple(form.shape->axes, extent, limit);
    hid_t options = dataset_options(type, form);
    hid_t dataset =
        H5Dcreate2(file->id, path, type, space, file->link_options, options, H5P_DEFAULT);
    hs_hdf5_close(options);
    hs_hdf5_close(space);
    return dataset;
}
