/* In the fixed format, the dataset blockK_values has a row for each of the frame's, and
 * blockK_items names its columns. In the table format, the attribute MEMBER_kind of the dataset
 * `table` is a pickled list of the columns in a member. A Series has only `values`, or a table of
 * one column. */
#include "input/hdf5/pandas/frame.h"

#include "input/hdf5/attributes.h"
#include "input/hdf5/filters.h"
#include "input/hdf5/pandas/pickle.h"
#include "input/model/conventions.h"

typedef struct {
    hs_metadata_reader *reader;
    hs_arena *arena;
    hs_pandas_frame *frame;
    hs_map wanted;        /* the names of the attributes to read */
    hs_file_object group; /* holds the attributes of the frame's group */
} frame_reader;

static bool want(frame_reader *f, const char *name)
{
    return hs_text_map_put(&f->wanted, f->arena, name, name);
}

static bool has_link(const frame_reader *f, const char *name)
{
    const char *path = hs_arena_format(f->arena, "%s/%s", f->frame->group, name);
    return !path || H5Lexists(hs_hdf5_of(f->reader)->file, path, H5P_DEFAULT) != 0;
}

/* Describes a dataset of the frame's group, with its attributes. Returns it open, or a negative id
 * on failure. */
static hid_t open_part(frame_reader *f, const char *name, hs_file_object *part)
{
    hs_hdf5_state *state = hs_hdf5_of(f->reader);
    const char *path = name ? hs_arena_format(f->arena, "%s/%s", f->frame->group, name) : NULL;
    if (!path)
        return H5I_INVALID_HID;
    *part = (hs_file_object){.path = path, .dataset = {.origin = f->reader->name, .path = path}};
    hid_t id = H5Dopen2(state->file, path, H5P_DEFAULT);
    if ((id >= 0 || hs_fail("it is absent or damaged (%s)", hs_hdf5_cause())) &&
        hs_describe_dataset(&state->describer, id, &part->dataset) &&
        hs_describe_attributes(f->arena, id, &f->wanted, part))
        return id;
    hs_hdf5_release(id);
    hs_fail_within("%s", path);
    return H5I_INVALID_HID;
}

/* A stored dataset keeps its path, so another column of that name gets an underscore at its end. */
static bool choose_path(frame_reader *f, const char *name, hs_pandas_column *column)
{
    const char *path = column->path = hs_arena_format(f->arena, "%s/%s", f->frame->group, name);
    if (!path || !name[0] || strchr(name, '/') || !has_link(f, name))
        return path != NULL;
    const hs_dataset *rows = &column->block->rows;
    if (strcmp(rows->path, path) == 0 && rows->record.size == column->field->size)
        return true;
    return hs_text_map_put(&f->frame->renamed, f->arena, path, path) &&
           (column->path = hs_arena_format(f->arena, "%s_", path));
}

/* A column whose name is taken is ambiguous. An index whose name is taken is left out. */
static bool add_column(frame_reader *f, const char *name, hs_pandas_column column, bool is_index)
{
    hs_pandas_frame *frame = f->frame;
    if (!choose_path(f, name, &column))
        return false;
    hs_pandas_column *earlier = hs_text_map_get(&frame->by_path, column.path);
    if (earlier && !is_index)
        earlier->unusable = "several columns of one name";
    frame->is_complete &= name[0] != '\0';
    if (earlier || !name[0])
        return true;
    if (column.dtype && strncmp(column.dtype, "period", strlen("period")) == 0)
        column.unusable = "pandas period";
    const hs_pandas_column *kept = hs_arena_copy(f->arena, &column, sizeof column);
    return kept && hs_text_map_put(&frame->by_path, f->arena, column.path, kept) &&
           HS_APPEND(f->arena, &frame->paths, column.path);
}

/* The attribute `name`, unless that is a pickle, such as None's, which ends in a full stop. */
static const char *name_or(const hs_file_object *object, const char *otherwise)
{
    const char *name = hs_object_text(object, "name");
    return name && strcmp(name, "N.") != 0 && !strchr(name, '\n') ? name : otherwise;
}

/* ---- The fixed format ---- */

/* Makes a dataset with two axes into one whose records are its rows. Only contiguous rows can be
 * described as such. Others are read through a mapping onto the dataset itself. */
static bool join_rows(hs_arena *arena, hs_dataset *dataset)
{
    hs_dataset rows = *dataset;
    rows.axes = 1;
    rows.record.size *= dataset->extent[1];
    rows.fill = NULL;
    if (dataset->layout_class != HS_CONTIGUOUS) {
        static const int64_t origin[2] = {0};
        hs_mapped_axis axis = {.step = 1, .count = dataset->extent[0], .source_step = 1};
        hs_virtual_mapping mapping = {.source = hs_arena_copy(arena, dataset, sizeof *dataset),
                                      .whole_rows = true,
                                      .axes = hs_arena_copy(arena, &axis, sizeof axis),
                                      .source_start = origin,
                                      .running_end = dataset->extent[0]};
        rows.layout_class = HS_VIRTUAL;
        rows.chunk = NULL;
        rows.filter_count = 0;
        rows.mapping_count = 1;
        if (!mapping.source || !mapping.axes ||
            !(rows.mappings = hs_arena_copy(arena, &mapping, sizeof mapping)))
            return false;
    }
    *dataset = rows;
    return true;
}

/* PyTables cannot store an empty array. pandas stores one element instead, with the attribute
 * `shape`, and `value_type` names the true type. */
static bool make_empty(hs_arena *arena, const char *dtype, hs_dataset *dataset)
{
    static const int64_t zero = 0;
    hs_type type = dtype && strstr(dtype, "time") ? HS_I64 : HS_F64;
    for (hs_type known = HS_BOOL; dtype && known < HS_BYTES; known++)
        type = strcmp(dtype, hs_type_name(known)) == 0 ? known : type;
    hs_field *field = HS_NEW(arena, hs_field, 1);
    if (!field)
        return false;
    *field = (hs_field){.type_name = hs_type_name(type), .type = type, .size = hs_type_size(type)};
    *dataset = (hs_dataset){.origin = dataset->origin,
                            .path = dataset->path,
                            .file = dataset->file,
                            .file_bytes = dataset->file_bytes,
                            .storage = "empty",
                            .layout_class = HS_UNWRITTEN,
                            .axes = 1,
                            .extent = &zero,
                            .record = hs_plain_record(field),
                            .fill = &zero};
    return true;
}

static bool is_bitfield(hid_t id)
{
    hid_t type = H5Dget_type(id);
    bool found = H5Tget_class(type) == H5T_BITFIELD;
    hs_hdf5_release(type);
    return found;
}

/* Adds the columns of a block, of a Series' values or of an index. Without `names`, the dataset is
 * an index, which has its name in an attribute. */
static bool add_array(frame_reader *f, const char *name, const hs_texts *names)
{
    hs_file_object part;
    hid_t id = open_part(f, name, &part);
    if (id < 0)
        return false;
    const char *dtype = hs_object_text(&part, names ? "value_type" : "kind");
    hs_pandas_column column = {.block = HS_NEW(f->arena, hs_pandas_block, 1),
                               .dtype = is_bitfield(id) ? "bool" : dtype};
    hs_hdf5_release(id);
    hs_dataset *dataset = &part.dataset;
    int32_t count = names ? names->count : 1;
    const hs_attribute_value *transposed = hs_object_attribute(&part, "transposed");
    bool has_rows =
        dataset->axes == 2 && dataset->extent[1] == count &&
        (!transposed || transposed->count != 1 || hs_attribute_number(transposed, 0) != 0);
    bool empty = hs_object_attribute(&part, "shape");
    if (dataset->record.fields->kind == HS_FIELD_UNUSABLE)
        column.unusable = "pickled Python objects";
    else if (!empty && !has_rows && !(dataset->axes == 1 && count == 1))
        return hs_fail("%s does not have the shape of %d columns", part.path, count);
    if (!column.block || (empty && !make_empty(f->arena, dtype, dataset)) ||
        (!empty && has_rows && !join_rows(f->arena, dataset)))
        return false;
    *column.block = (hs_pandas_block){*dataset, HS_NONE};
    column.field = dataset->record.fields;
    bool ok = true;
    for (int32_t k = 0; ok && k < count; k++) {
        column.element = empty ? 0 : k;
        ok = add_column(f, names ? names->items[k] : name_or(&part, "index"), column, !names);
    }
    return ok;
}

/* Appends the names in a block's items, if they are texts or integers. */
static bool read_items(frame_reader *f, const char *name, hs_texts *names)
{
    hs_file_object part;
    hid_t id = open_part(f, name, &part);
    if (id < 0)
        return false;
    const hs_field *field = part.dataset.record.fields;
    const char *kind = hs_object_text(&part, "kind");
    bool is_text = field->type == HS_BYTES;
    bool readable = field->kind == HS_FIELD_ELEMENT && field->axes == 0 && part.dataset.axes == 1 &&
                    (is_text || (kind && strcmp(kind, "integer") == 0));
    int64_t count = readable ? part.dataset.extent[0] : 0;
    size_t size = is_text ? (size_t)field->size : sizeof(long long);
    char *items = hs_arena_allocate(f->arena, count, size);
    hid_t type = is_text ? H5Dget_type(id) : H5Tcopy(H5T_NATIVE_LLONG);
    hs_hdf5_provide_filters(&part.dataset);
    bool ok = items && (!count || H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items) >= 0 ||
                        hs_fail("%s cannot be read (%s)", part.path, hs_hdf5_cause()));
    hs_hdf5_release(type);
    hs_hdf5_release(id);
    for (int64_t k = 0; ok && k < count; k++) {
        const char *item =
            is_text ? hs_arena_format(f->arena, "%.*s", (int)size, items + (size_t)k * size)
                    : hs_arena_format(f->arena, "%lld", ((const long long *)(void *)items)[k]);
        ok = item && HS_APPEND(f->arena, names, item);
    }
    return ok;
}

/* A MultiIndex is stored as levels and labels under other names, and gives no names here. */
static bool read_fixed_frame(frame_reader *f)
{
    for (int block = 0;; block++) {
        const char *values = hs_arena_format(f->arena, "block%d_values", block);
        const char *items = hs_arena_format(f->arena, "block%d_items", block);
        hs_texts names = {0};
        if (!values || !items)
            return false;
        if (!has_link(f, values))
            break;
        if ((has_link(f, items) && !read_items(f, items, &names)) ||
            (names.count > 0 && !add_array(f, values, &names)))
            return false;
        f->frame->is_complete &= names.count > 0;
    }
    f->frame->is_complete &= has_link(f, "axis1");
    return !has_link(f, "axis1") || add_array(f, "axis1", NULL);
}

static bool read_fixed_series(frame_reader *f)
{
    const char *name = name_or(&f->group, "values");
    f->frame->is_complete &= has_link(f, "index");
    return add_array(f, "values", &(hs_texts){&name, 1, 1}) &&
           (!has_link(f, "index") || add_array(f, "index", NULL));
}

/* ---- The table format ---- */

static const char *const member_suffixes[] = {"kind", "dtype", "meta"};

static const char *member_attribute(const frame_reader *f, const hs_file_object *table,
                                    const hs_field *member, const char *suffix)
{
    const char *name = hs_arena_format(f->arena, "%s_%s", member->name, suffix);
    return name ? hs_object_text(table, name) : NULL;
}

static bool add_member(frame_reader *f, const hs_file_object *table, hs_pandas_column column)
{
    const hs_field *member = column.field;
    const char *meta = member_attribute(f, table, member, "meta");
    column.dtype = member_attribute(f, table, member, "dtype");
    column.unusable = meta && strcmp(meta, "category") == 0 ? "pandas category" : NULL;
    hs_texts names = {0};
    bool ok = hs_unpickle_list(f->arena, member_attribute(f, table, member, "kind"), &names);
    bool named = names.count == hs_product(member->extent, member->axes);
    f->frame->is_complete &= named;
    for (; ok && named && column.element < names.count; column.element++)
        ok = add_column(f, names.items[column.element], column, false);
    return ok;
}

static bool read_table(frame_reader *f)
{
    hs_file_object table;
    hid_t id = open_part(f, "table", &table);
    hs_pandas_block *block = id < 0 ? NULL : HS_NEW(f->arena, hs_pandas_block, 1);
    const hs_record *record = &table.dataset.record;
    bool ok = block && (table.dataset.axes == 1 || hs_fail("%s is not a table", table.path));
    /* Which attributes describe the members is known only once the members are. */
    for (int32_t k = 1; ok && k < record->field_count; k++)
        for (int suffix = 0; ok && suffix < HS_COUNT_OF(member_suffixes); suffix++)
            ok = want(f, hs_arena_format(f->arena, "%s_%s", record->fields[k].name,
                                         member_suffixes[suffix]));
    ok = ok && hs_describe_attributes(f->arena, id, &f->wanted, &table);
    hs_hdf5_release(id);
    if (!ok)
        return false;
    *block = (hs_pandas_block){table.dataset, HS_NONE};
    int32_t index = hs_record_member(record, 0, "index");
    for (int32_t k = 1; ok && k < record->field_count; k++)
        if (record->fields[k].parent == 0 && k != index)
            ok = add_member(f, &table,
                            (hs_pandas_column){.block = block, .field = &record->fields[k]});
    if (!ok || index == HS_NONE || record->fields[index].axes > 0)
        return ok;
    const char *name = NULL;
    hs_pandas_column column = {.block = block,
                               .field = &record->fields[index],
                               .dtype = hs_object_text(&table, "index_kind")};
    return hs_unpickle_entry(f->arena, hs_object_text(&f->group, "info"), "index_name", &name) &&
           add_column(f, name ? name : "index", column, true);
}

static bool read_columns(frame_reader *f, hid_t group)
{
    static const char *const names[] = {"pandas_type", "info",       "name", "kind",
                                        "value_type",  "transposed", "shape"};
    for (int k = 0; k < HS_COUNT_OF(names); k++)
        if (!want(f, names[k]))
            return false;
    if (!hs_describe_attributes(f->arena, group, &f->wanted, &f->group))
        return false;
    const char *type = hs_object_text(&f->group, "pandas_type");
    if (type && (strcmp(type, "frame_table") == 0 || strcmp(type, "series_table") == 0))
        return read_table(f);
    if (type && strcmp(type, "frame") == 0)
        return read_fixed_frame(f);
    if (type && strcmp(type, "series") == 0)
        return read_fixed_series(f);
    f->frame->is_complete = false;
    return true;
}

bool hs_read_frame(hs_metadata_reader *reader, const char *group, const hs_pandas_frame **frame)
{
    hs_hdf5_state *state = hs_hdf5_of(reader);
    const hs_entry *known = hs_map_find(&state->frames, group, strlen(group));
    *frame = known ? known->value : NULL;
    if (known)
        return true;
    frame_reader f = {.reader = reader, .arena = reader->arena};
    hid_t id = H5Gopen2(state->file, group[0] ? group : "/", H5P_DEFAULT);
    bool ok = (group = hs_text_copy(f.arena, group)) != NULL;
    if (ok && id >= 0 && H5Aexists(id, "pandas_type") > 0) {
        hs_pandas_frame blank = {.group = group, .is_complete = true};
        ok = (f.frame = hs_arena_copy(f.arena, &blank, sizeof blank)) != NULL;
    }
    if (f.frame && !read_columns(&f, id)) {
        f.frame->is_complete = false;
        f.frame->problem = hs_arena_format(f.arena, "%s: the pandas frame %s: %s", reader->name,
                                           group, hs_last_error()->message);
        ok = f.frame->problem != NULL;
    }
    hs_hdf5_release(id);
    *frame = f.frame;
    return ok && hs_text_map_put(&state->frames, f.arena, group, f.frame);
}
