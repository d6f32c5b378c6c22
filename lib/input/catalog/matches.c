/* Looks up the matches that came with each file's metadata. */
#include "input/catalog/matches.h"

const char *hs_group_wildcards(hs_arena *arena, const char *pattern)
{
    const char *end = pattern;
    for (const char *at = strpbrk(end, "*?["); at && strchr(at, '/'); at = strpbrk(end, "*?["))
        end = strchr(at, '/');
    return hs_arena_format(arena, "%.*s", (int)(end - pattern), pattern);
}

bool hs_collect_parts(hs_catalog *catalog, const hs_file_set *set, const char *pattern,
                      hs_parts *parts, const char **lacking)
{
    const char *wildcards = pattern ? hs_group_wildcards(&catalog->arena, pattern) : NULL;
    const int32_t *index = wildcards ? hs_text_map_get(&set->by_pattern, pattern) : NULL;
    *lacking = NULL;
    hs_arena *arena = &catalog->joiner.scratch;
    if (index && !hs_start_parts(arena, parts, set->files.count))
        return false;
    for (int32_t file = 0; index && file < set->files.count; file++) {
        hs_file_metadata *metadata = set->metadata[file];
        const int32_t *range = &metadata->outline->match_starts[*index];
        *lacking = *lacking || range[0] < range[1] ? *lacking : metadata->file;
        for (int32_t k = range[0]; k < range[1]; k++) {
            hs_part part = {hs_object_in(metadata, metadata->outline->matches[k]), metadata,
                            set->given ? HS_NONE : file, wildcards};
            if (!HS_APPEND(arena, parts, part))
                return false;
        }
    }
    return wildcards != NULL;
}

const hs_record *hs_record_of_group(const hs_catalog *catalog)
{
    const hs_file_set *set = &catalog->inputs;
    const int32_t *index = hs_text_map_get(&set->by_pattern, catalog->group);
    for (int32_t file = 0; index && file < set->files.count; file++) {
        const hs_file_metadata *metadata = set->metadata[file];
        if (metadata->outline->match_starts[*index] < metadata->outline->match_starts[*index + 1]) {
            const hs_file_object *object = hs_object_in(
                metadata, metadata->outline->matches[metadata->outline->match_starts[*index]]);
            bool table = object->kind == HS_OBJECT_DATASET && !object->problem;
            return table ? &object->dataset.record : NULL;
        }
    }
    return NULL;
}

bool hs_drop_groups(const hs_catalog *catalog, const hs_file_set *set, hs_parts *parts,
                    const char *name)
{
    int32_t kept = 0;
    for (int32_t k = 0; k < parts->count; k++)
        if (parts->items[k].object->kind != HS_OBJECT_GROUP)
            parts->items[kept++] = parts->items[k];
    if (kept == 0)
        return hs_mistake("%s is a group, not a dataset", parts->items->object->path);
    parts->count = kept;
    int32_t next = 0;
    for (int32_t file = 0; !catalog->options->skip_absent && file < set->files.count; file++) {
        int32_t before = next;
        while (next < kept && parts->items[next].metadata == set->metadata[file])
            next++;
        if (next == before)
            return hs_fail("%s has no dataset %s (--skip-absent passes over such files; if each "
                           "file has its own variable, make one the input, and name the others as "
                           "read(\"FILE\", \"NAME\"))",
                           set->files.items[file], name);
    }
    return true;
}
