/* Joins each dataset of the group, and each member of its compounds. A frame of pandas gives both
 * the datasets that it stores and its columns by name. */
#include "input/catalog/all_columns.h"

#include "input/catalog/cf/annotate.h"
#include "input/catalog/matches.h"
#include "input/hdf5/dimensions.h"
#include "input/model/format.h"

/* The group's own datasets, and the components of openPMD's records, such as position/x. */
static const char *const column_patterns[HS_COLUMN_PATTERNS] = {HS_ALL_OF_GROUP, "*/[xyzrt]"};

const char *hs_column_pattern(hs_catalog *catalog, int k)
{
    return hs_absolute_path(&catalog->arena, catalog->group, column_patterns[k]);
}

/* Adds one field as a column of `select *`. The column is called `name`, followed by the path of
 * the member if the field is one. */
static bool add_field(hs_catalog *catalog, const hs_parts *parts, int32_t index, const char *name)
{
    const hs_file_object *object = parts->items->object;
    const hs_record *record = &object->dataset.record;
    const char *members[HS_MAX_AXES];
    hs_reference reference = {0};
    for (int32_t k = index; k > 0; k = record->fields[k].parent)
        members[HS_MAX_AXES - ++reference.member_count] = record->fields[k].name;
    reference.members = members + HS_MAX_AXES - reference.member_count;
    const hs_array *array = hs_join_annotated(&catalog->joiner, parts, &reference);
    /* A variable that is not joined and differs between the files is left out. It is an error only
     * if a statement names it. */
    if (!array)
        return !object->problem && object->join_axis == HS_NONE;
    const char *path = hs_field_path(&catalog->arena, record, index);
    name = path ? hs_arena_format(&catalog->arena, "%s%s%s", name, *name && index ? "." : "", path)
                : NULL;
    if (!name)
        return false;
    if (name[0] && strcmp(name, array->name) != 0) {
        hs_array *renamed = hs_arena_copy(&catalog->arena, array, sizeof *array);
        if (!renamed)
            return false;
        renamed->name = name;
        array = renamed;
    }
    return HS_APPEND(&catalog->arena, &catalog->all_columns, array);
}

static bool add_fields(hs_catalog *catalog, hs_parts *parts, const char *name)
{
    if (!hs_drop_groups(catalog, &catalog->inputs, parts, parts->items->object->path))
        return false;
    const hs_file_object *object = parts->items->object;
    if (object->problem)
        return hs_fail("%s", object->problem);
    for (int32_t k = 0; k < object->dataset.record.field_count; k++)
        if (object->dataset.record.fields[k].kind == HS_FIELD_ELEMENT &&
            !add_field(catalog, parts, k, name))
            return false;
    return true;
}

/* The objects of one column, by the numbers of their input and of their place in it. */
typedef struct {
    int32_t file, index;
} place;
typedef HS_LIST(place) places;

/* The objects that `select *` has matched in all files, grouped by the name of their column. */
typedef struct {
    hs_arena arena; /* holds `places` */
    const char *wildcards;
    hs_texts stored;  /* the names of datasets */
    hs_texts named;   /* the names of pandas' columns, which lie within those */
    hs_map places;    /* by name */
    hs_map records;   /* the names of the groups that are openPMD records */
    bool has_unnamed; /* some frame of pandas has columns or an index without a name */
} columns;

/* The name of an object's column, such as "position.x" for a component of an openPMD record.
 * Returns "" for an object that is not a column, and NULL on failure. */
static const char *name_column(hs_arena *arena, columns *c, const hs_file_object *object,
                               bool component)
{
    const char *name = hs_last_name(object->path);
    if (object->kind == HS_OBJECT_GROUP) {
        bool record = !component && hs_object_attribute(object, "unitDimension");
        return !record || hs_text_map_put(&c->records, arena, name, name) ? "" : NULL;
    }
    if (!component)
        return strstr(name, HS_NOT_A_COORDINATE) == name ? "" : name;
    const char *group =
        hs_arena_format(arena, "%.*s", (int)(name - 1 - object->path), object->path);
    if (!group || !hs_text_map_get(&c->records, hs_last_name(group)))
        return group ? "" : NULL;
    return hs_arena_format(arena, "%s.%s", hs_last_name(group), name);
}

static bool add_to_column(hs_catalog *catalog, columns *c, place where, bool component)
{
    const hs_file_object *object = hs_object_in(catalog->inputs.metadata[where.file], where.index);
    const char *name = name_column(&c->arena, c, object, component);
    if (!name || !name[0])
        return name != NULL;
    c->has_unnamed |= object->is_named_column && !object->is_frame_named;
    hs_texts *names = object->is_named_column ? &c->named : &c->stored;
    places *found = hs_text_map_get(&c->places, name);
    return (found || ((found = HS_NEW(&c->arena, places, 1)) &&
                      hs_text_map_put(&c->places, &c->arena, name, found) &&
                      hs_texts_add(&catalog->arena, names, name))) &&
           HS_APPEND(&c->arena, found, where);
}

static bool collect_columns(hs_catalog *catalog, int pattern, columns *c)
{
    const hs_file_set *set = &catalog->inputs;
    const char *path = hs_column_pattern(catalog, pattern);
    const int32_t *index = path ? hs_text_map_get(&set->by_pattern, path) : NULL;
    /* Only the wildcards of --group make pieces. Those of the pattern make columns. */
    if (path && pattern == 0)
        c->wildcards = hs_group_wildcards(&catalog->arena, path);
    for (int32_t file = 0; index && file < set->files.count; file++) {
        const hs_file_outline *outline = set->metadata[file]->outline;
        for (int32_t k = outline->match_starts[*index]; k < outline->match_starts[*index + 1]; k++)
            if (!add_to_column(catalog, c, (place){file, outline->matches[k]}, pattern > 0))
                return false;
    }
    return path && c->wildcards;
}

/* The first object of a column, or NULL if there is no such column. */
static const hs_file_object *first_of(const hs_catalog *catalog, const columns *c, const char *name)
{
    const places *found = hs_text_map_get(&c->places, name);
    return found ? hs_object_in(catalog->inputs.metadata[found->items->file], found->items->index)
                 : NULL;
}

/* Only one column's parts are listed at a time. */
static bool add_column(hs_catalog *catalog, const columns *c, const char *name, const char *prefix)
{
    const places *found = hs_text_map_get(&c->places, name);
    hs_parts parts;
    hs_arena_free(&catalog->joiner.scratch);
    if (!hs_start_parts(&catalog->joiner.scratch, &parts, found->count))
        return false;
    for (const place *at = found->items; at < found->items + found->count; at++) {
        hs_file_metadata *metadata = catalog->inputs.metadata[at->file];
        parts.items[parts.count++] =
            (hs_part){hs_object_in(metadata, at->index), metadata, at->file, c->wildcards};
    }
    return add_fields(catalog, &parts, prefix);
}

/* Whether a statement names a column of pandas, which shows that the job has no use for the
 * datasets that hold them. */
static bool names_a_column(const hs_catalog *catalog)
{
    const hs_file_set *set = &catalog->inputs;
    for (int32_t k = 0; k < set->patterns.count; k++) {
        const char *name = hs_last_name(set->patterns.items[k]);
        if (hs_text_map_get(&catalog->results, name))
            continue;
        for (int32_t file = 0; file < set->files.count; file++) {
            const hs_file_metadata *metadata = set->metadata[file];
            for (int32_t m = metadata->outline->match_starts[k];
                 m < metadata->outline->match_starts[k + 1]; m++) {
                const hs_file_object *object =
                    hs_object_in(metadata, metadata->outline->matches[m]);
                if (object->is_named_column && strcmp(hs_last_name(object->path), name) == 0)
                    return true;
            }
        }
    }
    return false;
}

/* The index and the values of a Series are both stored datasets and columns. */
static bool add_stored(hs_catalog *catalog, const columns *c, bool only_columns)
{
    /* The members of a compound that is alone in its group need no prefix to tell them apart. */
    for (int32_t k = 0; k < c->stored.count; k++) {
        const char *name = c->stored.items[k];
        if ((!only_columns || first_of(catalog, c, name)->dataset.record.is_partial) &&
            !add_column(catalog, c, name, c->stored.count > 1 ? name : ""))
            return false;
    }
    return true;
}

/* Returns a copy that has taken the place of a column, or NULL. */
static hs_array *edit_column(hs_catalog *catalog, int32_t k)
{
    hs_array *copy = hs_arena_copy(&catalog->arena, catalog->all_columns.items[k], sizeof *copy);
    if (copy)
        catalog->all_columns.items[k] = copy;
    return copy;
}

/* The member of a table that has a column's name, or NULL. */
static const hs_field *member_named_like(const hs_catalog *catalog, const columns *c,
                                         const hs_file_object *column)
{
    const hs_file_object *table = first_of(catalog, c, hs_last_name(column->dataset.path));
    const hs_record *record = table ? &table->dataset.record : NULL;
    int32_t member = record ? hs_record_member(record, 0, hs_last_name(column->path)) : HS_NONE;
    return member == HS_NONE ? NULL : &record->fields[member];
}

/* The last column has the name of a member of its table. If it is that member, it takes the
 * member's place for the sake of its units, unless it has another type. If not, it is renamed. */
static bool settle_namesakes(hs_catalog *catalog, const hs_field *member, const hs_field *own)
{
    const hs_array **arrays = catalog->all_columns.items;
    int32_t last = catalog->all_columns.count - 1;
    if (member->offset != own->offset || member->axes > 0) {
        hs_array *renamed = edit_column(catalog, last);
        return renamed && (renamed->name = hs_arena_format(&catalog->arena, "%s_", renamed->name));
    }
    for (int32_t k = 0; k < last; k++)
        if (strcmp(arrays[k]->name, arrays[last]->name) == 0 &&
            arrays[k]->type == arrays[last]->type)
            arrays[k] = arrays[last];
    catalog->all_columns.count--;
    return true;
}

/* Unlike a misfit of the files, that befalls one rank alone, which must not go on with fewer
 * columns. */
static bool ran_out_of_memory(void)
{
    return strstr(hs_last_error()->message, "out of memory") != NULL;
}

/* The stored datasets hold all values, so a column that cannot be joined is only a warning. */
static bool add_beside_stored(hs_catalog *catalog, const columns *c, const char *name)
{
    const hs_file_object *object = first_of(catalog, c, name);
    int32_t count = catalog->all_columns.count;
    if (!add_column(catalog, c, name, name)) {
        hs_array *first = ran_out_of_memory() ? NULL : edit_column(catalog, 0);
        return first && (first->warning = hs_arena_format(&catalog->arena,
                                                          "select * leaves out the column %s: %s",
                                                          name, hs_last_error()->message));
    }
    const hs_field *member = member_named_like(catalog, c, object);
    return !member || catalog->all_columns.count == count ||
           settle_namesakes(catalog, member, object->dataset.record.fields);
}

/* The columns of pandas suffice if all have names. They then come alone if the job names one, or if
 * the stored datasets do not join, as when the files have their columns in other blocks. */
static bool add_columns(hs_catalog *catalog, const columns *c)
{
    bool suffice = c->named.count > 0 && !c->has_unnamed;
    bool alone = suffice && names_a_column(catalog);
    if (!alone && !add_stored(catalog, c, false)) {
        if (!suffice || ran_out_of_memory())
            return false;
        catalog->all_columns.count = 0;
    }
    alone = catalog->all_columns.count == 0;
    bool ok = !alone || add_stored(catalog, c, true);
    for (int32_t k = 0; ok && k < c->named.count; k++) {
        const char *name = c->named.items[k];
        ok = alone ? add_column(catalog, c, name, name) : add_beside_stored(catalog, c, name);
    }
    return ok;
}

bool hs_find_all_columns(hs_catalog *catalog)
{
    catalog->all_columns.count = 0;
    if (hs_record_of_group(catalog)) {
        hs_parts parts = {0};
        const char *lacking = NULL;
        return hs_collect_parts(catalog, &catalog->inputs, catalog->group, &parts, &lacking) &&
               (parts.count == 0 || add_fields(catalog, &parts, ""));
    }
    columns c = {0};
    bool ok = true;
    for (int k = 0; ok && k < HS_COLUMN_PATTERNS; k++)
        ok = collect_columns(catalog, k, &c);
    hs_sort_naturally(c.stored.items, c.stored.count);
    hs_sort_naturally(c.named.items, c.named.count);
    ok = ok && add_columns(catalog, &c);
    hs_arena_free(&c.arena);
    return ok;
}
