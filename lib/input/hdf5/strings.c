/* Reads strings with H5Dread, once their heap has proved sound. */
#include "input/hdf5/strings.h"

#include <stdlib.h>

#include "input/hdf5/filters.h"
#include "input/hdf5/global_heap.h"
#include "input/model/coordinate_values.h"

bool hs_read_strings(hs_metadata_reader *reader, hs_file_object *coordinate)
{
    const hs_dataset *dataset = &coordinate->dataset;
    int64_t count = hs_product(dataset->extent, dataset->axes);
    if (dataset->record.fields->kind != HS_FIELD_UNUSABLE || dataset->axes > 1 ||
        count > HS_MOST_STRINGS)
        return true;
    char **texts = (char **)hs_allocate(count, sizeof *texts);
    if (!texts)
        return false;
    hs_hdf5_provide_filters(dataset);
    hid_t id = H5Dopen2(hs_hdf5_of(reader)->file, dataset->path, H5P_DEFAULT);
    hid_t type = H5Dget_type(id);
    bool read =
        H5Tis_variable_str(type) > 0 && hs_check_global_heap(id) &&
        (count == 0 || H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)texts) >= 0);
    bool ok =
        !read || hs_keep_strings(reader->arena, (const char *const *)texts, count, coordinate);
    for (int64_t k = 0; read && k < count; k++)
        H5free_memory(texts[k]);
    free((void *)texts);
    hs_hdf5_release(type);
    hs_hdf5_release(id);
    return ok;
}
