/* Asks HDF5 for everything that reading a dataset takes, and decides whether we can read it
 * directly. Whatever is not certain to work is marked HS_BY_HDF5, and read with H5Dread. */
#include "input/hdf5/describe.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/codec/codecs.h"
#include "input/hdf5/crash_context.h"
#include "input/hdf5/filters.h"
#include "input/hdf5/types.h"
#include "input/hdf5/virtual/mappings.h"

bool hs_note_file(hs_describer *describer, const char *file)
{
    return hs_text_map_get(&describer->known, file) ||
           ((!describer->stamps || hs_stamp_file(describer->stamps, file, false)) &&
            hs_text_map_put(&describer->known, describer->arena, file, file) &&
            HS_APPEND(describer->arena, &describer->others, file));
}

/* Copies extents into the arena. H5S_UNLIMITED becomes HS_NONE. */
static int64_t *signed_extents(hs_arena *arena, const hsize_t *extent, int axes)
{
    int64_t *copy = HS_NEW(arena, int64_t, axes);
    for (int axis = 0; copy && axis < axes; axis++)
        copy[axis] = extent[axis] > INT64_MAX ? HS_NONE : (int64_t)extent[axis];
    return copy;
}

/* Multiplies in floating point, since the product of damaged extents could overflow. */
static bool has_fewer_elements(const hsize_t *extent, int axes, double most)
{
    double product = 1;
    for (int axis = 0; axis < axes; axis++)
        product *= extent[axis] ? (double)extent[axis] : 1;
    return product < most;
}

const int64_t *hs_describe_space(hs_arena *arena, hid_t space, int *axes, const int64_t **limit)
{
    hsize_t extent[H5S_MAX_RANK] = {0};
    hsize_t most[H5S_MAX_RANK] = {0};
    bool null = H5Sget_simple_extent_type(space) == H5S_NULL;
    int count = null ? 1 : H5Sget_simple_extent_dims(space, extent, most);
    if (count < 0 || !has_fewer_elements(extent, count, 0x1p58)) {
        hs_fail("its shape is damaged, or has over 2^58 elements");
        return NULL;
    }
    /* Older versions of HDF5 do not check this, and would return fill values for the excess. */
    for (int axis = 0; axis < count; axis++)
        if (extent[axis] > most[axis]) {
            hs_fail("its shape is damaged: it is larger than its maximum shape");
            return NULL;
        }
    *axes = count;
    if (limit && !(*limit = signed_extents(arena, most, count)))
        return NULL;
    return signed_extents(arena, extent, count);
}

bool hs_object_address(hid_t id, hobj_ref_t *address)
{
    /* An object reference is the address, and this is the only call that returns it in the same way
     * in every version of HDF5. */
    *address = 0;
    return H5Rcreate(address, id, ".", H5R_OBJECT, H5I_INVALID_HID) >= 0;
}

/* Describes the file that holds the object, which differs from the one that was opened if an
 * external link led there. Sets *direct to whether we may read that file without HDF5. */
static bool describe_file(hs_describer *describer, hid_t id, hs_dataset *dataset, bool *direct)
{
    char name[PATH_MAX] = "";
    hid_t file = H5Iget_file_id(id);
    hid_t creation = H5Fget_create_plist(file);
    hsize_t user_block = 0;
    size_t address_size = 0;
    size_t length_size = 0;
    unsigned intent = 0;
    unsigned half_node = 0;
    struct stat status;
    bool ok = H5Fget_name(id, name, sizeof name) > 0 && H5Fget_intent(file, &intent) >= 0 &&
              H5Pget_userblock(creation, &user_block) >= 0 &&
              H5Pget_istore_k(creation, &half_node) >= 0 &&
              H5Pget_sizes(creation, &address_size, &length_size) >= 0 && stat(name, &status) == 0;
    hs_hdf5_release(creation);
    hs_hdf5_release(file);
    if (!ok)
        return hs_fail("its file cannot be examined");
    dataset->file_bytes = status.st_size;
    dataset->base = (int64_t)user_block;
    dataset->address_size = (int32_t)address_size;
    dataset->length_size = (int32_t)length_size;
    dataset->node_entries = 2 * (int32_t)half_node;
    dataset->open_for_writing = intent & H5F_ACC_RDWR;
    *direct = !dataset->open_for_writing && address_size <= 8 && length_size <= 8;
    if (strcmp(name, dataset->origin) != 0) {
        dataset->file = hs_text_copy(describer->arena, name);
        if (!dataset->file || !hs_note_file(describer, dataset->file))
            return false;
    }
    if (dataset->open_for_writing && describer->stamps)
        hs_stamp_exempt(describer->stamps, name);
    return true;
}

bool hs_note_file_of_group(hs_describer *describer, hid_t id, const char *origin)
{
    hs_dataset place = {.origin = origin};
    bool direct = false;
    return describe_file(describer, id, &place, &direct);
}

/* Reads the fill value. Where there is none, HDF5 leaves the caller's buffer untouched; h5py then
 * returns zeros, and so do we. */
static bool describe_fill(hs_arena *arena, hid_t creation, hid_t read_as, hs_dataset *dataset)
{
    void *fill = hs_arena_allocate(arena, dataset->record.size, 1);
    dataset->fill = fill;
    H5D_fill_value_t defined = H5D_FILL_VALUE_UNDEFINED;
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5Pfill_value_defined(creation, &defined);
    H5Pget_fill_time(creation, &time);
    if (!fill || defined != H5D_FILL_VALUE_USER_DEFINED || time == H5D_FILL_TIME_NEVER ||
        dataset->record.fields[0].kind == HS_FIELD_UNUSABLE)
        return fill != NULL;
    return H5Pget_fill_value(creation, read_as, fill) >= 0 ||
           hs_fail("its fill value cannot be read (%s)", hs_hdf5_cause());
}

/* Records the filter pipeline and its name, and clears *direct if we cannot undo one of the
 * filters. */
static bool describe_filters(hs_arena *arena, hid_t creation, hs_dataset *dataset, bool *direct)
{
    int count = H5Pget_nfilters(creation);
    if (count > HS_MAX_FILTERS)
        return hs_fail("its list of filters is damaged");
    hs_filter *filters = HS_NEW(arena, hs_filter, count);
    if (!filters)
        return false;
    dataset->filters = filters;
    dataset->filter_count = count;
    dataset->storage = count ? "" : "chunked";
    for (int k = 0; k < count && dataset->storage; k++) {
        unsigned values[HS_FILTER_VALUES] = {0};
        size_t value_count = HS_FILTER_VALUES;
        unsigned flags = 0;
        unsigned abilities = 0;
        filters[k].id = (uint32_t)H5Pget_filter2(creation, (unsigned)k, &flags, &value_count,
                                                 values, 0, NULL, &abilities);
        memcpy(filters[k].values, values, sizeof values);
        *direct &= hs_filter_is_built_in(&filters[k]);
        const char *name = hs_filter_name(filters[k].id);
        const char *plus = k ? "+" : "";
        dataset->storage =
            name ? hs_arena_format(arena, "%s%s%s", dataset->storage, plus, name)
                 : hs_arena_format(arena, "%s%sfilter %u", dataset->storage, plus, filters[k].id);
    }
    return dataset->storage != NULL;
}

/* Reports a missing plugin before the job starts. Only the filters that were applied to the first
 * chunk count, since a writer that lacked an optional filter has skipped it. */
static bool first_chunk_decodes(hid_t id, const hs_dataset *dataset)
{
    hsize_t start[H5S_MAX_RANK];
    unsigned skipped = 0;
    haddr_t address = 0;
    hsize_t bytes = 0;
    hid_t space = H5Dget_space(id);
    bool known = !dataset->raw_edges &&
                 H5Dget_chunk_info(id, space, 0, start, &skipped, &address, &bytes) >= 0;
    hs_hdf5_release(space);
    for (int32_t k = 0; k < dataset->filter_count; k++)
        skipped |= (unsigned)hs_filter_is_built_in(&dataset->filters[k]) << k;
    return !known || hs_hdf5_has_filters(dataset, skipped);
}

static bool describe_chunks(const hs_describer *describer, hid_t id, hid_t creation,
                            hs_dataset *dataset)
{
    hs_arena *arena = describer->arena;
    hsize_t chunk[H5S_MAX_RANK] = {0};
    bool valid = H5Pget_chunk(creation, H5S_MAX_RANK, chunk) == dataset->axes &&
                 has_fewer_elements(chunk, dataset->axes, 0x1p58 / (double)dataset->record.size);
    for (int axis = 0; axis < dataset->axes; axis++)
        valid &= chunk[axis] > 0;
    if (!valid)
        return hs_fail("the shape of its chunks is damaged");
    unsigned options = 0;
    H5Pget_chunk_opts(creation, &options);
    dataset->raw_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    hobj_ref_t address = 0;
    bool direct = hs_object_address(id, &address) && dataset->axes > 0;
    dataset->address = (int64_t)address + dataset->base;
    dataset->chunk = signed_extents(arena, chunk, dataset->axes);
    if (!dataset->chunk || !describe_filters(arena, creation, dataset, &direct))
        return false;
    dataset->layout_class = !dataset->stored_bytes ? HS_UNWRITTEN
                            : direct               ? HS_CHUNKED
                                                   : HS_BY_HDF5;
    return dataset->layout_class != HS_BY_HDF5 || describer->shallow ||
           first_chunk_decodes(id, dataset);
}

/* Finds a file of external storage. HDF5 looks in the working folder, or where HDF5_EXTFILE_PREFIX
 * says. If the first file is not in the working folder, we look beside the HDF5 file instead. */
static const char *find_external(hs_arena *arena, hs_dataset *dataset, const char *name, bool first)
{
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    static const char origin[] = "${ORIGIN}";
    if (name[0] == '/')
        return hs_text_copy(arena, name);
    if (prefix && strncmp(prefix, origin, strlen(origin)) == 0) {
        name = hs_arena_format(arena, ".%s/%s", prefix + strlen(origin), name);
        return name ? hs_path_beside(arena, dataset->file, name) : NULL;
    }
    if (prefix && prefix[0])
        return hs_arena_format(arena, "%s/%s", prefix, name);
    dataset->external_beside |= first && access(name, F_OK) != 0;
    return dataset->external_beside ? hs_path_beside(arena, dataset->file, name)
                                    : hs_text_copy(arena, name);
}

/* Describes a dataset whose raw data lies in external files. Their sizes are checked, since HDF5
 * would return zeros for what a short file lacks. Data in a single file is read directly. */
static bool describe_external(hs_describer *describer, hid_t creation, hs_dataset *dataset)
{
    dataset->storage = "external";
    dataset->layout_class = HS_BY_HDF5;
    int64_t left = describer->shallow ? 0 : dataset->stored_bytes;
    for (int k = 0; left > 0 && k < H5Pget_external_count(creation); k++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)k, sizeof name - 1, name, &offset, &size);
        int64_t used = size < (hsize_t)left ? (int64_t)size : left;
        const char *file = find_external(describer->arena, dataset, name, k == 0);
        struct stat status;
        if (!file || !hs_note_file(describer, file))
            return false;
        if (stat(file, &status) != 0)
            return hs_fail("its external file %s is absent", file);
        if (status.st_size - offset < used)
            return hs_fail("its external file %s is truncated", file);
        if (used == dataset->stored_bytes) {
            dataset->layout_class = HS_CONTIGUOUS;
            dataset->file = file;
            dataset->file_bytes = status.st_size;
            dataset->address = offset;
        }
        left -= used;
    }
    return true;
}

static bool describe_contiguous(hid_t id, hs_dataset *dataset)
{
    dataset->storage = "contiguous";
    /* This is tested first because, in a file with a user block, H5Dget_offset returns a plausible
     * offset even for an unwritten dataset. */
    if (dataset->stored_bytes == 0)
        return true;
    haddr_t offset = H5Dget_offset(id);
    bool whole = (double)dataset->stored_bytes >=
                 (double)hs_product(dataset->extent, dataset->axes) * (double)dataset->record.size;
    dataset->layout_class =
        offset < (haddr_t)dataset->file_bytes && whole ? HS_CONTIGUOUS : HS_BY_HDF5;
    dataset->address = (int64_t)offset;
    return true;
}

static bool describe_placing(hs_describer *describer, hid_t id, hid_t creation, hs_dataset *dataset)
{
    H5D_layout_t layout = H5Pget_layout(creation);
    dataset->stored_bytes = (int64_t)H5Dget_storage_size(id);
    /* H5Dget_storage_size returns 0 both on failure and for an unwritten dataset. */
    if (H5Eget_num(H5E_DEFAULT) > 0)
        return hs_fail("its chunk index is damaged (%s)", hs_hdf5_cause());
    if (layout == H5D_CHUNKED)
        return describe_chunks(describer, id, creation, dataset);
    if (layout == H5D_VIRTUAL) {
        dataset->storage = "virtual";
        return describer->shallow || hs_describe_virtual(describer, creation, dataset);
    }
    if (layout == H5D_CONTIGUOUS)
        return H5Pget_external_count(creation) > 0 ? describe_external(describer, creation, dataset)
                                                   : describe_contiguous(id, dataset);
    dataset->storage = "compact";
    dataset->layout_class = HS_BY_HDF5;
    return true;
}

bool hs_describe_dataset(hs_describer *describer, hid_t id, hs_dataset *dataset)
{
    hs_arena *arena = describer->arena;
    dataset->file = dataset->origin;
    hs_hdf5_set_crash_context(dataset->origin, dataset->path);
    hid_t space = H5Dget_space(id);
    hid_t type = H5Dget_type(id);
    hid_t creation = H5Dget_create_plist(id);
    bool ok = creation >= 0 || hs_fail("its header is damaged (%s)", hs_hdf5_cause());
    hid_t read_as = ok ? hs_describe_type(arena, type, &dataset->record) : H5I_INVALID_HID;
    bool direct = false;
    ok = read_as >= 0 &&
         (dataset->extent = hs_describe_space(arena, space, &dataset->axes, &dataset->limit)) &&
         describe_file(describer, id, dataset, &direct) &&
         describe_fill(arena, creation, read_as, dataset) &&
         describe_placing(describer, id, creation, dataset);
    if (!direct || !dataset->record.as_stored || describer->through_hdf5)
        dataset->layout_class = HS_BY_HDF5;
    hs_hdf5_release(read_as);
    hs_hdf5_release(creation);
    hs_hdf5_release(type);
    hs_hdf5_release(space);
    hs_hdf5_set_crash_context(dataset->origin, NULL);
    return ok;
}
