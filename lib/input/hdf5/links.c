/* Walks the groups of a file with H5Literate and H5Lvisit. */
#include "input/hdf5/links.h"

#include <fnmatch.h>

#include "input/hdf5/pandas/columns.h"

typedef struct {
    hs_arena *arena;
    const char *group;   /* "" for the root group */
    const char *pattern; /* NULL matches every name */
    hs_texts *paths;
    bool failed;
} link_list;

static herr_t append_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    (void)group;
    (void)info;
    link_list *list = context;
    if (list->pattern && fnmatch(list->pattern, name, FNM_NOESCAPE) != 0)
        return 0;
    const char *path = hs_arena_format(list->arena, "%s/%s", list->group, name);
    list->failed = !path || !HS_APPEND(list->arena, list->paths, path);
    return list->failed;
}

/* Appends the group's own links that match the pattern or, without a pattern, all links at any
 * depth. */
static bool list_links(hs_metadata_reader *reader, const char *group, const char *pattern,
                       hs_texts *paths)
{
    link_list list = {reader->arena, strcmp(group, "/") ? group : "", pattern, paths, false};
    hid_t id = H5Gopen2(hs_hdf5_of(reader)->file, group[0] ? group : "/", H5P_DEFAULT);
    if (id < 0)
        return true;
    herr_t status = pattern
                        ? H5Literate(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, append_link, &list)
                        : H5Lvisit(id, H5_INDEX_NAME, H5_ITER_NATIVE, append_link, &list);
    bool ok = status >= 0 || hs_fail("%s: the group %s/ is damaged (%s)", reader->name, list.group,
                                     hs_hdf5_cause());
    hs_hdf5_release(id);
    return ok && !list.failed;
}

bool hs_list_paths(hs_metadata_reader *reader, const char *group, hs_texts *paths)
{
    return list_links(reader, group, NULL, paths) && hs_list_columns(reader, group, paths);
}

static bool opens(const hs_metadata_reader *reader, const char *path)
{
    hid_t id = H5Oopen(hs_hdf5_of(reader)->file, path, H5P_DEFAULT);
    hs_hdf5_release(id);
    return id >= 0;
}

/* Expands a pattern one component at a time. `done` is the path matched so far, and `rest` is the
 * remainder of the pattern, which is empty or starts with a slash. */
static bool match_rest(hs_metadata_reader *reader, const char *done, const char *rest,
                       hs_texts *paths)
{
    hs_arena *arena = reader->arena;
    if (!hs_has_wildcard(rest)) {
        const char *path = hs_arena_format(arena, "%s%s", done, rest);
        return path && HS_APPEND(arena, paths, path);
    }
    int length = 1 + (int)strcspn(rest + 1, "/");
    const char *path = hs_arena_format(arena, "%s%.*s", done, length, rest);
    if (!path)
        return false;
    /* A link with exactly this name takes precedence, so that "energy [MeV]" needs no escapes. */
    const char *name = hs_last_name(path);
    if (!hs_has_wildcard(name) || H5Lexists(hs_hdf5_of(reader)->file, path, H5P_DEFAULT) > 0)
        return match_rest(reader, path, rest + length, paths);
    /* A dangling link on the way counts as a match, so that it is reported and not silently
     * skipped. */
    if (done[0] && !opens(reader, done))
        return HS_APPEND(arena, paths, done);
    hs_texts found = {0};
    /* In a frame of pandas, columns take precedence over the datasets that hold them. */
    if ((!rest[length] && !hs_match_columns(reader, done, name, &found)) ||
        ((found.count == 0 || strcmp(name, HS_ALL_OF_GROUP) == 0) &&
         !list_links(reader, done, name, &found)))
        return false;
    hs_sort_naturally(found.items, found.count);
    for (int32_t k = 0; k < found.count; k++) {
        /* The index of a Series is both a column and a link. */
        bool repeats = k > 0 && strcmp(found.items[k], found.items[k - 1]) == 0;
        if (!repeats && !match_rest(reader, found.items[k], rest + length, paths))
            return false;
    }
    return true;
}

bool hs_match_paths(hs_metadata_reader *reader, const char *pattern, hs_texts *paths)
{
    /* A column's name, such as "v [m/s]", may hold both wildcards and slashes. */
    if (hs_has_wildcard(pattern) && hs_is_column(reader, pattern))
        return hs_texts_add(reader->arena, paths, pattern);
    return match_rest(reader, "", pattern, paths);
}

/* Reports a link that exists but does not open, with its target if it is a soft or external
 * link. */
static bool fail_link(hs_metadata_reader *reader, const char *link)
{
    const char *cause = hs_hdf5_cause();
    H5L_info_t info = {0};
    H5Lget_info(hs_hdf5_of(reader)->file, link, &info, H5P_DEFAULT);
    size_t size = info.type == H5L_TYPE_HARD ? 0 : info.u.val_size;
    char *value = hs_arena_allocate(reader->arena, 1, size + 1);
    if (!value || !size || H5Lget_val(hs_hdf5_of(reader)->file, link, value, size, H5P_DEFAULT) < 0)
        return hs_fail("%s is damaged (%s)", link, cause);
    const char *file = NULL;
    const char *path = value;
    if (info.type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(value, size, NULL, &file, &path);
    return hs_fail("%s is a link to %s%s%s, which is absent or cannot be opened (%s)", link, path,
                   file ? " in " : "", file ? file : "", cause);
}

bool hs_path_is_absent(hs_metadata_reader *reader, const char *path)
{
    hs_arena *arena = reader->arena;
    for (const char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        const char *link = hs_arena_format(arena, "%.*s", (int)(end - path), path);
        htri_t exists = link ? H5Lexists(hs_hdf5_of(reader)->file, link, H5P_DEFAULT) : 0;
        if (exists < 0)
            return hs_fail("the group that holds %s is damaged (%s)", link, hs_hdf5_cause());
        if (!exists)
            return link != NULL;
        hid_t id = H5Oopen(hs_hdf5_of(reader)->file, link, H5P_DEFAULT);
        if (id < 0)
            return fail_link(reader, link);
        bool group = H5Iget_type(id) == H5I_GROUP;
        hs_hdf5_release(id);
        if (!group)
            break;
    }
    return true;
}
