/* Finds the sources of a virtual dataset. HDF5 would read an absent one as the fill value. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "input/describe.h"

enum { MAX_DEPTH = 8 };

/* Evenly spaced records along each axis. */
typedef struct {
    int64_t start[HS_MAX_AXES], step[HS_MAX_AXES], count[HS_MAX_AXES];
} lattice;

static const char *if_present(const char *file)
{
    return file && access(file, F_OK) == 0 ? file : NULL;
}

static const char *find_under_prefixes(hs_arena *arena, const char *holder, const char *name)
{
    static const char origin[] = "${ORIGIN}";
    const char *found = NULL;
    const char *list = getenv("HDF5_VDS_PREFIX");
    while (list && *list && !found) {
        int length = (int)strcspn(list, ":");
        int skipped = strncmp(list, origin, strlen(origin)) == 0 ? (int)strlen(origin) : 0;
        const char *file = hs_arena_format(arena, "%s%.*s/%s", skipped ? "." : "", length - skipped,
                                           list + skipped, name);
        found = if_present(file && skipped ? hs_path_beside(arena, holder, file) : file);
        list += length + (list[length] == ':');
    }
    return found;
}

/* In the order in which HDF5 looks. */
static const char *find_source(hs_arena *arena, const char *holder, const char *name)
{
    if (strcmp(name, ".") == 0)
        return holder;
    const char *found = name[0] == '/' ? if_present(hs_text_copy(arena, name)) : NULL;
    name = name[0] == '/' ? hs_last_name(name) : name;
    found = found ? found : find_under_prefixes(arena, holder, name);
    found = found ? found : if_present(hs_path_beside(arena, holder, name));
    found = found ? found : if_present(hs_text_copy(arena, name));
    char real[PATH_MAX];
    if (!found && realpath(holder, real))
        found = if_present(hs_path_beside(arena, real, name));
    return found;
}

static hs_dataset *describe_source(hs_describer *describer, const hs_dataset *holder,
                                   const char *name, const char *path)
{
    hs_dataset *source = HS_NEW(describer->arena, hs_dataset, 1);
    if (!source || !(source->path = hs_text_copy(describer->arena, path)))
        return NULL;
    source->origin = find_source(describer->arena, holder->file, name);
    if (!source->origin) {
        hs_fail("its virtual source %s is absent", name);
        return NULL;
    }
    hid_t file = hs_hdf5_open(source->origin);
    hid_t id = file < 0 ? file : H5Dopen2(file, path, H5P_DEFAULT);
    if (file >= 0 && id < 0)
        hs_fail("it is absent (%s)", hs_hdf5_cause());
    describer->depth++;
    bool ok = id >= 0 && hs_note_file(describer, source->origin) &&
              hs_describe_dataset(describer, id, source);
    describer->depth--;
    hs_hdf5_release(id);
    hs_hdf5_release(file);
    if (!ok)
        hs_fail_within("its virtual source %s in %s", path, source->origin);
    return ok ? source : NULL;
}

/* Undoes "%%". False if the name counts blocks with "%b": then the files that exist are the data.
 */
static bool unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from++) {
        if (*from == '%' && *++from != '%')
            return false;
        *to++ = *from;
    }
    *to = '\0';
    return true;
}

/* False unless the selection is such a lattice, and lies within the dataset. */
static bool as_lattice(hid_t space, const hs_dataset *dataset, lattice *selected)
{
    hsize_t start[H5S_MAX_RANK] = {0};
    hsize_t stride[H5S_MAX_RANK] = {0};
    hsize_t count[H5S_MAX_RANK] = {0};
    hsize_t block[H5S_MAX_RANK] = {0};
    bool all = H5Sget_select_type(space) == H5S_SEL_ALL;
    if (!all && (H5Sget_simple_extent_ndims(space) != dataset->axes ||
                 H5Sget_regular_hyperslab(space, start, stride, count, block) < 0))
        return false;
    for (int axis = 0; axis < dataset->axes; axis++) {
        hsize_t extent = (hsize_t)dataset->extent[axis];
        bool spaced = count[axis] > 1 && stride[axis] != block[axis];
        double records = all ? (double)extent : (double)count[axis] * (double)block[axis];
        double step = spaced ? (double)stride[axis] : 1;
        if ((spaced && block[axis] != 1) || records < 1 || extent >> 52 ||
            (double)start[axis] + (records - 1) * step >= (double)extent)
            return false;
        selected->start[axis] = (int64_t)start[axis];
        selected->step[axis] = (int64_t)step;
        selected->count[axis] = (int64_t)records;
    }
    return true;
}

/* Pairs off the axes that have more than one record. False if their counts differ. */
static bool pair_axes(const lattice *mine, int axes, const lattice *theirs, int source_axes,
                      hs_mapped_axis *paired)
{
    int next = 0;
    for (int axis = 0; axis <= axes; axis++) {
        while (next < source_axes && theirs->count[next] == 1)
            next++;
        if (axis == axes)
            break;
        paired[axis] =
            (hs_mapped_axis){mine->start[axis], mine->step[axis], mine->count[axis], HS_NONE, 0};
        if (mine->count[axis] == 1)
            continue;
        if (next == source_axes || theirs->count[next] != mine->count[axis])
            return false;
        paired[axis].source_axis = next;
        paired[axis].source_step = theirs->step[next++];
    }
    return next == source_axes;
}

static bool same_bytes(const hs_record *a, const hs_record *b)
{
    bool same = hs_records_alike(a, b);
    for (int32_t k = 0; same && k < a->field_count; k++)
        same = a->fields[k].swapped == b->fields[k].swapped;
    return same;
}

/* HDF5 would read whatever follows the source in its file. One that may still grow has a fill. */
static bool overruns(hid_t space, const hs_dataset *source)
{
    hsize_t first[H5S_MAX_RANK];
    hsize_t last[H5S_MAX_RANK];
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS ||
        H5Sget_simple_extent_ndims(space) != source->axes ||
        H5Sget_select_bounds(space, first, last) < 0)
        return false;
    bool over = false;
    for (int axis = 0; axis < source->axes; axis++)
        over |= last[axis] != H5S_UNLIMITED && source->limit[axis] != HS_NONE &&
                last[axis] >= (hsize_t)source->limit[axis];
    return over;
}

/* Leaves the mapping without axes if it is not a box of records that can be copied. */
static bool map_box(hs_arena *arena, hid_t creation, size_t index, const hs_dataset *dataset,
                    hs_mapping *mapping)
{
    const hs_dataset *source = mapping->source;
    hs_mapped_axis *axes = HS_NEW(arena, hs_mapped_axis, dataset->axes);
    hid_t virtual_space = H5Pget_virtual_vspace(creation, index);
    hid_t source_space = H5Pget_virtual_srcspace(creation, index);
    lattice mine = {0};
    lattice theirs = {0};
    bool box = axes && dataset->axes > 0 && same_bytes(&dataset->record, &source->record) &&
               as_lattice(virtual_space, dataset, &mine) &&
               as_lattice(source_space, source, &theirs) &&
               pair_axes(&mine, dataset->axes, &theirs, source->axes, axes);
    bool too_short = overruns(source_space, source);
    hs_hdf5_release(virtual_space);
    hs_hdf5_release(source_space);
    if (too_short)
        return hs_fail("its virtual source %s in %s is smaller than what is mapped from it",
                       source->path, source->file);
    mapping->axes = box ? axes : NULL;
    mapping->source_start = hs_arena_copy(arena, theirs.start, source->axes * sizeof(int64_t));
    return axes && mapping->source_start;
}

/* Lets a read find the mappings that it meets by bisection, in whatever order they come. */
static void bound_mappings(hs_dataset *dataset)
{
    int64_t reach = 0;
    int64_t onset = INT64_MAX;
    for (int32_t k = 0, back = dataset->mapping_count - 1; back >= 0; k++, back--) {
        const hs_mapped_axis *first = dataset->mappings[k].axes;
        reach = hs_max(reach, first->start + (first->count - 1) * first->step + 1);
        onset = hs_min(onset, dataset->mappings[back].axes->start);
        dataset->mappings[k].reach = reach;
        dataset->mappings[back].onset = onset;
    }
}

/* Sets no source if the mapping names none in particular. `known` holds earlier mappings. */
static bool find_mapping_source(hs_describer *describer, hid_t creation, size_t index,
                                hs_dataset *dataset, hs_map *known)
{
    hs_mapping *mapping = &dataset->mappings[dataset->mapping_count];
    char file[PATH_MAX] = "";
    char path[PATH_MAX] = "";
    if (H5Pget_virtual_filename(creation, index, file, sizeof file - 1) < 0 ||
        H5Pget_virtual_dsetname(creation, index, path, sizeof path - 1) < 0)
        return hs_fail("its virtual mapping is damaged (%s)", hs_hdf5_cause());
    if (!unescape(file) || !unescape(path))
        return true;
    const char *key = hs_arena_format(describer->arena, "%zu %s%s", strlen(file), file, path);
    const hs_mapping *earlier = key ? hs_lookup_get(known, key) : NULL;
    mapping->first_user = earlier ? earlier->first_user : dataset->mapping_count;
    mapping->source = earlier ? earlier->source : describe_source(describer, dataset, file, path);
    if (earlier || !mapping->source)
        return earlier != NULL;
    dataset->stored_bytes += mapping->source->stored_bytes;
    return hs_lookup_put(known, describer->arena, key, mapping);
}

bool hs_describe_virtual(hs_describer *describer, hid_t creation, hs_dataset *dataset)
{
    size_t count = 0;
    if (describer->depth >= MAX_DEPTH)
        return hs_fail("its virtual sources nest more than %d deep, or in a circle", MAX_DEPTH);
    H5Pget_virtual_count(creation, &count);
    dataset->mappings = HS_NEW(describer->arena, hs_mapping, (int64_t)count);
    if (!dataset->mappings)
        return false;
    hs_map known = {0};
    bool boxes = true;
    for (size_t k = 0; k < count; k++) {
        hs_mapping *mapping = &dataset->mappings[dataset->mapping_count];
        if (!find_mapping_source(describer, creation, k, dataset, &known) ||
            (mapping->source && !map_box(describer->arena, creation, k, dataset, mapping)))
            return false;
        boxes &= mapping->axes != NULL;
        dataset->mapping_count += mapping->source != NULL;
    }
    dataset->placing = count == 0 ? HS_UNWRITTEN : boxes ? HS_VIRTUAL : HS_BY_HDF5;
    if (boxes)
        bound_mappings(dataset);
    return true;
}
