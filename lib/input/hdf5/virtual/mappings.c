/* Finds and describes the sources of a virtual dataset. An absent source is an error here, whereas
 * HDF5 would silently return the fill value for it. */
#include "input/hdf5/virtual/mappings.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "input/hdf5/crash_context.h"
#include "input/hdf5/virtual/boxes.h"

/* A read may have to test every box. So if splitting yields over MAX_EXTRA_BOXES more boxes than
 * there are mappings, the dataset is left to H5Dread. */
enum { MAX_DEPTH = 8, MAX_EXTRA_BOXES = 1 << 14 };

/* The state while the mappings of one virtual dataset are collected. */
typedef struct {
    hs_describer *describer;
    hs_dataset *dataset;
    HS_LIST(hs_virtual_mapping) mappings;
    hs_map known; /* from a source's file and path to a template for its mappings */
    int64_t extra_boxes;
    bool boxes;                    /* every mapping so far could be split into boxes */
    hid_t own_space, source_space; /* the two selections of the current mapping */
} mapper;

static const char *if_present(const char *file)
{
    return file && access(file, F_OK) == 0 ? file : NULL;
}

static const char *find_under_prefixes(hs_arena *arena, const char *parent, const char *name)
{
    static const char origin[] = "${ORIGIN}";
    const char *found = NULL;
    const char *list = getenv("HDF5_VDS_PREFIX");
    while (list && *list && !found) {
        int length = (int)strcspn(list, ":");
        int skipped = strncmp(list, origin, strlen(origin)) == 0 ? (int)strlen(origin) : 0;
        const char *file = hs_arena_format(arena, "%s%.*s/%s", skipped ? "." : "", length - skipped,
                                           list + skipped, name);
        found = if_present(file && skipped ? hs_path_beside(arena, parent, file) : file);
        list += length + (list[length] == ':');
    }
    return found;
}

/* Searches for a source file in the same order as HDF5, so that both find the same one: its
 * absolute path, HDF5_VDS_PREFIX, beside the virtual file, the working folder, and beside the
 * virtual file once symbolic links are resolved. */
static const char *find_source(hs_arena *arena, const char *parent, const char *name)
{
    if (strcmp(name, ".") == 0)
        return parent;
    const char *found = name[0] == '/' ? if_present(hs_text_copy(arena, name)) : NULL;
    name = name[0] == '/' ? hs_last_name(name) : name;
    found = found ? found : find_under_prefixes(arena, parent, name);
    found = found ? found : if_present(hs_path_beside(arena, parent, name));
    found = found ? found : if_present(hs_text_copy(arena, name));
    char real[PATH_MAX];
    if (!found && realpath(parent, real))
        found = if_present(hs_path_beside(arena, real, name));
    return found;
}

static hs_dataset *describe_source(hs_describer *describer, const hs_dataset *parent,
                                   const char *name, const char *path)
{
    hs_dataset *source = HS_NEW(describer->arena, hs_dataset, 1);
    if (!source || !(source->path = hs_text_copy(describer->arena, path)))
        return NULL;
    source->origin = find_source(describer->arena, parent->file, name);
    if (!source->origin) {
        hs_fail("its virtual source %s is absent", name);
        return NULL;
    }
    if (!hs_note_file(describer, source->origin))
        return NULL;
    hid_t file = hs_hdf5_open(source->origin);
    hid_t id = file < 0 ? file : H5Dopen2(file, path, H5P_DEFAULT);
    if (file >= 0 && id < 0)
        hs_fail("it is absent (%s)", hs_hdf5_cause());
    describer->depth++;
    bool ok = id >= 0 && hs_describe_dataset(describer, id, source);
    describer->depth--;
    hs_hdf5_release(id);
    hs_hdf5_release(file);
    hs_hdf5_set_crash_context(parent->file, parent->path);
    if (!ok)
        hs_fail_within("its virtual source %s in %s", path, source->origin);
    return ok ? source : NULL;
}

/* A source's file and path. */
typedef struct {
    char file[PATH_MAX], path[PATH_MAX];
} source_name;

/* Expands a printf-style source name, in which "%b" is the block's number and "%%" is a percent
 * sign. Returns whether it held a "%b". */
static bool expand(const char *format, int64_t block, char *name)
{
    enum { NUMBER_BYTES = 24 };
    bool numbered = false;
    char *to = name;
    for (const char *at = format; *at && to < name + PATH_MAX - NUMBER_BYTES; at++) {
        bool number = at[0] == '%' && at[1] == 'b';
        at += at[0] == '%' && at[1];
        if (number)
            to += snprintf(to, NUMBER_BYTES, "%lld", (long long)block);
        else
            *to++ = *at;
        numbered |= number;
    }
    *to = '\0';
    return numbered;
}

static bool name_block(const source_name *format, int64_t block, source_name *name)
{
    bool numbered = expand(format->file, block, name->file);
    return expand(format->path, block, name->path) || numbered;
}

/* Whether a numbered source exists. A file that is there but does not open counts, so that the
 * reason gets reported. */
static bool exists(const mapper *m, const source_name *name)
{
    const char *found = find_source(m->describer->arena, m->dataset->file, name->file);
    if (!found)
        return false;
    hid_t file = hs_hdf5_open(found);
    bool there = file < 0 || H5Lexists(file, name->path, H5P_DEFAULT) > 0;
    hs_hdf5_release(file);
    hs_hdf5_set_crash_context(m->dataset->file, m->dataset->path);
    return there;
}

static bool same_bytes(const hs_record *a, const hs_record *b)
{
    bool same = hs_records_alike(a, b);
    for (int32_t k = 0; same && k < a->field_count; k++)
        same = a->fields[k].swapped == b->fields[k].swapped;
    return same;
}

static bool is_plain_number(const hs_record *record)
{
    const hs_field *field = record->fields;
    return field->kind == HS_FIELD_ELEMENT && field->axes == 0 && field->type != HS_BOOL &&
           field->type != HS_F16 && field->type != HS_BYTES;
}

/* Whether the selection reaches past the source's maximum extent. HDF5 would then return whatever
 * follows the source in its file. Past only the current extent, it returns the fill value. */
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

static bool add_mapping(mapper *m, hs_virtual_mapping *known, const hs_mapped_axis *axes,
                        const int64_t *source_start)
{
    hs_virtual_mapping mapping = *known;
    mapping.first_with_source = known->first_with_source =
        known->first_with_source == HS_NONE ? m->mappings.count : known->first_with_source;
    mapping.axes = axes;
    mapping.source_start = source_start;
    return HS_APPEND(m->describer->arena, &m->mappings, mapping);
}

/* Splits the current mapping into boxes, and appends them. Once any mapping cannot be split, the
 * dataset is left to H5Dread, and each source is only listed once, to be checked. */
static bool add_boxes(mapper *m, hs_virtual_mapping *known, int64_t block)
{
    const hs_dataset *dataset = m->dataset;
    const hs_dataset *source = known->source;
    if (overruns(m->source_space, source))
        return hs_fail("its virtual source %s in %s is smaller than what is mapped from it",
                       source->path, source->file);
    hs_box_iterator iterator;
    m->boxes = m->boxes &&
               (!known->converts ||
                (is_plain_number(&dataset->record) && is_plain_number(&source->record))) &&
               hs_parse_selection(m->own_space, dataset, block, &iterator.own) &&
               hs_parse_selection(m->source_space, source, HS_NONE, &iterator.source) &&
               hs_start_boxes(&iterator);
    while (m->boxes && iterator.done < iterator.units) {
        hs_mapped_axis *axes = HS_NEW(m->describer->arena, hs_mapped_axis, dataset->axes);
        int64_t *source_start = HS_NEW(m->describer->arena, int64_t, source->axes);
        if (!axes || !source_start || !add_mapping(m, known, axes, source_start))
            return false;
        m->extra_boxes += iterator.done > 0;
        m->boxes = m->extra_boxes <= MAX_EXTRA_BOXES;
        hs_next_box(&iterator, axes, source_start);
    }
    return m->boxes || known->first_with_source != HS_NONE || add_mapping(m, known, NULL, NULL);
}

/* Sets each mapping's running bounds along axis 0. They are monotonic in whatever order the
 * mappings come, so a read can use binary search without the mappings being reordered. */
static void bound_mappings(hs_dataset *dataset)
{
    int64_t running_end = 0;
    int64_t running_start = INT64_MAX;
    for (int32_t k = 0, back = dataset->mapping_count - 1; back >= 0; k++, back--) {
        const hs_mapped_axis *first = dataset->mappings[k].axes;
        running_end = hs_max(running_end, first->start + (first->count - 1) * first->step + 1);
        running_start = hs_min(running_start, dataset->mappings[back].axes->start);
        dataset->mappings[k].running_end = running_end;
        dataset->mappings[back].running_start = running_start;
    }
}

static bool map_source(mapper *m, const source_name *name, int64_t block)
{
    hs_arena *arena = m->describer->arena;
    const char *key =
        hs_arena_format(arena, "%zu %s%s", strlen(name->file), name->file, name->path);
    hs_virtual_mapping *known = key ? hs_text_map_get(&m->known, key) : NULL;
    if (known || !key)
        return known && add_boxes(m, known, block);
    known = HS_NEW(arena, hs_virtual_mapping, 1);
    if (!known ||
        !(known->source = describe_source(m->describer, m->dataset, name->file, name->path)))
        return false;
    known->first_with_source = HS_NONE;
    known->converts = !same_bytes(&m->dataset->record, &known->source->record);
    m->dataset->stored_bytes += known->source->stored_bytes;
    return hs_text_map_put(&m->known, arena, key, known) && add_boxes(m, known, block);
}

/* Adds the source of one mapping, or all of them if they are numbered with "%b". The numbers end at
 * the first absent source, as in HDF5. If the one after that exists, a file is missing from the
 * series, which is an error. */
static bool map_sources(mapper *m, const source_name *format)
{
    source_name name;
    if (!name_block(format, 0, &name))
        return map_source(m, &name, HS_NONE);
    int64_t block = 0;
    for (; exists(m, &name); name_block(format, ++block, &name))
        if (!map_source(m, &name, block))
            return false;
    source_name next;
    name_block(format, block + 1, &next);
    return !exists(m, &next) ||
           hs_fail("its virtual source %s in %s is absent", name.path, name.file);
}

static bool describe_mapping(mapper *m, hid_t creation, size_t index)
{
    source_name format = {"", ""};
    if (H5Pget_virtual_filename(creation, index, format.file, sizeof format.file - 1) < 0 ||
        H5Pget_virtual_dsetname(creation, index, format.path, sizeof format.path - 1) < 0)
        return hs_fail("its virtual mapping is damaged (%s)", hs_hdf5_cause());
    m->own_space = H5Pget_virtual_vspace(creation, index);
    m->source_space = H5Pget_virtual_srcspace(creation, index);
    bool ok = map_sources(m, &format);
    hs_hdf5_release(m->own_space);
    hs_hdf5_release(m->source_space);
    return ok;
}

bool hs_describe_virtual(hs_describer *describer, hid_t creation, hs_dataset *dataset)
{
    size_t count = 0;
    if (describer->depth >= MAX_DEPTH)
        return hs_fail("its virtual sources nest more than %d deep, or in a circle", MAX_DEPTH);
    H5Pget_virtual_count(creation, &count);
    mapper m = {.describer = describer, .dataset = dataset, .boxes = dataset->axes > 0};
    for (size_t k = 0; k < count; k++)
        if (!describe_mapping(&m, creation, k))
            return false;
    dataset->mappings = m.mappings.items;
    dataset->mapping_count = m.mappings.count;
    dataset->layout_class = m.mappings.count == 0 ? HS_UNWRITTEN
                            : m.boxes             ? HS_VIRTUAL
                                                  : HS_BY_HDF5;
    if (m.boxes)
        bound_mappings(dataset);
    return true;
}
