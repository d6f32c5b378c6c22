/* Opens the catalogue, and resolves the names in statements to arrays. */
#include "input/catalog/catalog.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "base/text.h"
#include "input/catalog/all_columns.h"
#include "input/catalog/attribute.h"
#include "input/catalog/cf/annotate.h"
#include "input/catalog/cf/attributes.h"
#include "input/catalog/listing.h"
#include "input/catalog/matches.h"
#include "input/catalog/metadata_exchange.h"
#include "input/catalog/stack.h"
#include "input/hdf5/metadata.h"

/* Adds a pattern to a set unless it is there already. NULL stands for an allocation that failed. */
static bool add_pattern(hs_arena *arena, hs_file_set *set, const char *pattern)
{
    if (!pattern || hs_text_map_get(&set->by_pattern, pattern))
        return pattern != NULL;
    int32_t *index = hs_arena_copy(arena, &set->patterns.count, sizeof *index);
    return index && hs_text_map_put(&set->by_pattern, arena, pattern, index) &&
           HS_APPEND(arena, &set->patterns, pattern);
}

/* Finds or makes the set for the file of a read(). NULL stands for the inputs. */
static hs_file_set *add_file_set(hs_catalog *catalog, const char *file)
{
    hs_file_set *set = file ? hs_text_map_get(&catalog->by_file, file) : &catalog->inputs;
    if (set)
        return set;
    set = HS_NEW(&catalog->arena, hs_file_set, 1);
    bool ok = set && (set->given = hs_text_copy(&catalog->arena, file)) &&
              hs_text_map_put(&catalog->by_file, &catalog->arena, set->given, set) &&
              HS_APPEND(&catalog->arena, &catalog->sets, set);
    return ok ? set : NULL;
}

/* The absolute pattern of a reference. --group applies to the inputs, but not to read(). */
static const char *pattern_of(hs_catalog *catalog, const hs_reference *reference)
{
    return hs_absolute_path(&catalog->arena, reference->file ? "/" : catalog->group,
                            reference->path);
}

static bool add_mentions(hs_catalog *catalog, const hs_mentions *mentions)
{
    hs_arena *arena = &catalog->arena;
    const char *group = catalog->options->group;
    catalog->group = hs_absolute_path(arena, "/", group ? group : "");
    bool ok = catalog->group && HS_APPEND(arena, &catalog->sets, &catalog->inputs) &&
              hs_add_convention_attributes(arena, &catalog->attributes) &&
              hs_add_cf_attributes(arena, &catalog->attributes) &&
              (!group || add_pattern(arena, &catalog->inputs, catalog->group));
    if (!mentions)
        return ok;
    catalog->has_stacks = mentions->stacks;
    for (int k = 0; ok && mentions->everything && k < HS_COLUMN_PATTERNS; k++)
        ok = add_pattern(arena, &catalog->inputs, hs_column_pattern(catalog, k));
    for (int32_t k = 0; ok && k < mentions->reference_count; k++) {
        hs_file_set *set = add_file_set(catalog, mentions->references[k].file);
        const char *pattern = set ? pattern_of(catalog, &mentions->references[k]) : NULL;
        ok = pattern && add_pattern(arena, set, pattern);
    }
    for (int32_t k = 0; ok && k < mentions->result_count; k++) {
        const char *name = hs_text_copy(arena, mentions->results[k]);
        ok = hs_text_map_put(&catalog->results, arena, name, name);
    }
    for (int32_t k = 0; ok && k < mentions->attribute_count; k++) {
        const char *name = hs_text_copy(arena, mentions->attributes[k]);
        ok = hs_text_map_put(&catalog->attributes, arena, name, name);
    }
    return ok;
}

/* Fails if no input has --group. Otherwise the user would be told that every name in it is unknown,
 * when it is the group that is misspelt. */
static bool group_exists(hs_catalog *catalog)
{
    hs_parts parts = {0};
    const char *lacking = NULL;
    if (!hs_collect_parts(catalog, &catalog->inputs, catalog->group, &parts, &lacking))
        return false;
    if (parts.count > 0 || !lacking)
        return true;
    const char *nearest = hs_nearest_path(catalog, &catalog->inputs.files, catalog->group, NULL);
    return hs_mistake("no input has the group %s%s%s%s", catalog->options->group,
                      nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
}

hs_catalog *hs_catalog_open(hs_comm *comm, const hs_input_options *options,
                            const hs_mentions *mentions)
{
    hs_catalog *catalog = hs_allocate(1, sizeof *catalog);
    if (catalog) {
        catalog->options = options;
        catalog->joiner.sources = &catalog->sources;
        hs_sources_start(&catalog->sources, options);
    }
    if (hs_comm_agree(comm, catalog && add_mentions(catalog, mentions)) && catalog &&
        hs_exchange_metadata(catalog, comm) &&
        hs_comm_agree(comm, hs_comm_info(comm)->rank > 0 || group_exists(catalog))) {
        catalog->joiner.input_count = catalog->inputs.files.count;
        return catalog;
    }
    hs_catalog_close(catalog);
    return NULL;
}

void hs_catalog_close(hs_catalog *catalog)
{
    if (!catalog)
        return;
    hs_sources_end(&catalog->sources);
    hs_arena_free(&catalog->joiner.scratch);
    hs_arena_free(&catalog->arena);
    free(catalog);
}

const char *const *hs_catalog_inputs(const hs_catalog *catalog, int32_t *count)
{
    *count = catalog->inputs.files.count;
    return catalog->inputs.files.items;
}

const char *const *hs_catalog_files(const hs_catalog *catalog, int32_t *count)
{
    *count = catalog->all_files.count;
    return catalog->all_files.items;
}

const char *hs_catalog_conventions(const hs_catalog *catalog)
{
    for (int32_t k = 0; k < catalog->sets.count; k++) {
        const hs_file_set *set = catalog->sets.items[k];
        for (int32_t o = 0; set->files.count > 0 && o < set->metadata[0]->outline->object_count;
             o++) {
            const hs_file_object *object = hs_object_in(set->metadata[0], o);
            if (strcmp(object->path, "/") == 0 && hs_object_text(object, "Conventions"))
                return hs_object_text(object, "Conventions");
        }
    }
    return NULL;
}

int64_t hs_catalog_bytes(const hs_catalog *catalog)
{
    return hs_arena_bytes(&catalog->arena) + hs_arena_bytes(&catalog->sources.arena) +
           hs_arena_bytes(&catalog->sources.stamps.arena);
}

bool hs_catalog_is_current(hs_catalog *catalog)
{
    return hs_stamps_unchanged(&catalog->sources.stamps);
}

/* The set that the file of a reference stands for, or NULL. */
static const hs_file_set *set_of(const hs_catalog *catalog, const hs_reference *reference)
{
    return reference->file ? hs_text_map_get(&catalog->by_file, reference->file) : &catalog->inputs;
}

static bool is_member_of_group(const hs_catalog *catalog, const hs_reference *reference)
{
    return !reference->file && reference->path[0] != '/' && hs_record_of_group(catalog);
}

static int32_t count_groups(const hs_parts *parts)
{
    int32_t groups = 0;
    for (int32_t k = 0; k < parts->count; k++)
        groups += parts->items[k].object->kind == HS_OBJECT_GROUP;
    return groups;
}

/* Succeeds without setting *array if nothing matches the reference. */
static bool resolve(hs_catalog *catalog, const hs_reference *given, const hs_array **array)
{
    const hs_file_set *set = set_of(catalog, given);
    hs_reference reference = *given;
    const char *pattern = pattern_of(catalog, given);
    if (is_member_of_group(catalog, given)) {
        if (hs_record_member(hs_record_of_group(catalog), 0, given->path) == HS_NONE)
            return true;
        const char **members = HS_NEW(&catalog->arena, const char *, ++reference.member_count);
        for (int k = 0; members && k < reference.member_count; k++)
            members[k] = k ? given->members[k - 1] : given->path;
        reference.members = members;
        pattern = members ? catalog->group : NULL;
    }
    hs_parts parts = {0};
    const char *lacking = NULL;
    if (!set || !hs_collect_parts(catalog, set, pattern, &parts, &lacking))
        return !set;
    if (parts.count == 0)
        return true;
    if (reference.member_count > 0 && parts.count == count_groups(&parts))
        hs_mistake("the group %s has no dataset %s", parts.items->object->path, *reference.members);
    else if (!reference.attribute && reference.stacked)
        *array = hs_drop_groups(catalog, set, &parts, pattern)
                     ? hs_stack(&catalog->joiner, &parts, &reference)
                     : NULL;
    else if (!reference.attribute)
        *array = hs_drop_groups(catalog, set, &parts, pattern)
                     ? hs_join_annotated(&catalog->joiner, &parts, &reference)
                     : NULL;
    else if (lacking && !catalog->options->skip_absent)
        hs_fail("%s has no %s (--skip-absent passes over such files)", lacking, pattern);
    else if (reference.stacked)
        *array = hs_stack(&catalog->joiner, &parts, &reference);
    else
        *array = hs_join_attribute(&catalog->arena, &parts, reference.attribute);
    return *array != NULL;
}

/* The key under which a reference's array is remembered. Each text is preceded by its length, so
 * that different references cannot have the same key. */
static const char *key_of(hs_arena *arena, const hs_reference *reference)
{
    const char *const texts[] = {reference->file, reference->path, reference->attribute};
    const char *key = hs_arena_format(arena, "%d%d", reference->raw, reference->stacked);
    for (int k = 0; key && k < HS_COUNT_OF(texts) + reference->member_count; k++) {
        const char *text =
            k < HS_COUNT_OF(texts) ? texts[k] : reference->members[k - HS_COUNT_OF(texts)];
        key = hs_arena_format(arena, "%s %d:%s", key, text ? (int)strlen(text) : -1,
                              text ? text : "");
    }
    return key;
}

bool hs_catalog_find(hs_catalog *catalog, const hs_reference *reference, const hs_array **array)
{
    enum { MAX_MEMBERS = 64 };
    *array = NULL;
    if (reference->member_count > MAX_MEMBERS)
        return hs_mistake("members nest more than %d deep", MAX_MEMBERS);
    const char *key = key_of(&catalog->joiner.scratch, reference);
    bool ok =
        key && ((*array = hs_text_map_get(&catalog->found, key)) ||
                (resolve(catalog, reference, array) &&
                 (!*array || hs_text_map_put(&catalog->found, &catalog->arena, key, *array))));
    hs_arena_free(&catalog->joiner.scratch);
    return ok;
}

const char *hs_catalog_nearest(hs_catalog *catalog, const hs_reference *reference)
{
    if (is_member_of_group(catalog, reference)) {
        const hs_record *record = hs_record_of_group(catalog);
        hs_nearest nearest = {.wanted = reference->path};
        for (int32_t k = 0; k < record->field_count; k++)
            if (record->fields[k].parent == 0)
                hs_nearest_offer(&nearest, record->fields[k].name);
        return nearest.best;
    }
    const hs_file_set *set = set_of(catalog, reference);
    bool relative = reference->path[0] != '/';
    const char *group = reference->file ? "/" : catalog->group;
    return set ? hs_nearest_path(catalog, &set->files, reference->path, relative ? group : NULL)
               : NULL;
}

bool hs_catalog_all_columns(hs_catalog *catalog, const hs_array *const **arrays, int32_t *count)
{
    catalog->has_all_columns = catalog->has_all_columns || hs_find_all_columns(catalog);
    hs_arena_free(&catalog->joiner.scratch);
    *arrays = catalog->all_columns.items;
    *count = catalog->all_columns.count;
    return catalog->has_all_columns;
}
