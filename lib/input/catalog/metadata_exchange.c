/* Divides the reading of metadata among the ranks, and gathers the results on all of them. */
#include "input/catalog/metadata_exchange.h"

#include <stdlib.h>

#include "input/catalog/cf/related.h"
#include "input/catalog/digest.h"
#include "input/catalog/file_list.h"
#include "input/catalog/formats.h"
#include "input/catalog/join_rule.h"
#include "input/model/coordinate_values.h"
#include "input/model/serialize.h"

/* The ranks exchange about this many files at a time, since packed metadata is bulky. */
enum { ROUND_FILES = 256 };

/* This rank's share in reading one set of files. */
typedef struct {
    hs_catalog *catalog;
    const hs_file_set *set;
    hs_join_rule rule; /* as the first file proposes it; its items are freed with free() */
    int64_t *differs;  /* for each of the rule's dimensions, whether it differs in some file */
    hs_metadata_keeper *keeper;
    int rank, ranks;
} exchange;

/* One file's metadata while it is read, before it is packed. */
typedef struct {
    hs_arena arena;
    hs_metadata_reader metadata_reader;
    HS_LIST(int32_t) match_starts, matches;
    hs_join_rule rule; /* this file's own rule, used if the first file has no dimensions */
} pending_file;

static void mark_compared(hs_file_object *objects, int32_t index)
{
    hs_file_object *object = &objects[index];
    object->compared = true;
    for (int axis = 0; object->dimensions && axis < object->dataset.axes; axis++)
        if (object->dimensions[axis].coordinate != HS_NONE)
            objects[object->dimensions[axis].coordinate].compared = true;
}

static bool match_pattern(const exchange *c, pending_file *d, const char *pattern)
{
    hs_texts paths = {0};
    if (!d->metadata_reader.format->match_paths(&d->metadata_reader, pattern, &paths))
        return false;
    bool several = c->set->files.count > 1 || paths.count > 1;
    for (int32_t k = 0; k < paths.count; k++) {
        int32_t index = HS_NONE;
        if (!d->metadata_reader.format->read_object(&d->metadata_reader, paths.items[k], &index))
            return false;
        if (index == HS_NONE)
            continue;
        if (!HS_APPEND(&d->arena, &d->matches, index))
            return false;
        if (several)
            mark_compared(d->metadata_reader.objects.items, index);
    }
    return HS_APPEND(&d->arena, &d->match_starts, d->matches.count);
}

/* Sets each object's joining axis, and reads what the comparison of files needs from the
 * coordinates while the file is open. A set of one file has no rule, and what its wildcards match
 * joins along the first axis. */
static bool choose_join_axes(const exchange *c, pending_file *d)
{
    const hs_format *format = d->metadata_reader.format;
    hs_file_object *objects = d->metadata_reader.objects.items;
    bool several = c->set->files.count > 1;
    bool has_dimensions = false;
    for (int32_t k = 0; k < d->metadata_reader.objects.count; k++)
        has_dimensions |= objects[k].dimensions != NULL;
    if (several && has_dimensions && c->rule.count == 0 &&
        !hs_join_rule_propose(&d->metadata_reader, &d->rule))
        return false;
    const hs_join_rule *rule = c->rule.count > 0 ? &c->rule : &d->rule;
    for (int32_t k = 0; k < d->metadata_reader.objects.count; k++) {
        hs_file_object *object = &objects[k];
        object->join_axis = hs_join_axis_of(rule, object);
        bool is_coordinate = object->dimensions && object->dimensions[0].coordinate == k;
        if (several && is_coordinate &&
            (object->join_axis != HS_NONE || hs_join_rule_is_open(rule)))
            hs_read_ends(&d->metadata_reader, object);
        if (is_coordinate && object->compared &&
            (object->join_axis == HS_NONE || hs_join_rule_is_open(rule) ||
             c->catalog->has_stacks) &&
            !format->digest_names(&d->metadata_reader, object))
            return false;
    }
    return hs_join_rule_compare(&d->metadata_reader, &c->rule, c->differs);
}

static bool may_go_on(const exchange *c)
{
    const atomic_bool *cancelled = c->catalog->options->cancelled;
    return !cancelled || !*cancelled || hs_fail("the run was cancelled");
}

static bool examine_file(const exchange *c, pending_file *d, int32_t file)
{
    hs_metadata_reader *reader = &d->metadata_reader;
    if (!hs_stamp_file(reader->stamps, reader->name, true) || !hs_open_input(reader))
        return false;
    bool ok = HS_APPEND(&d->arena, &d->match_starts, 0);
    for (int32_t k = 0; ok && k < c->set->patterns.count; k++)
        ok = match_pattern(c, d, c->set->patterns.items[k]);
    hs_file_place place = {.rule = c->rule.count > 0 ? &c->rule : &d->rule,
                           .may_be_first = file == 0 || c->catalog->options->skip_absent,
                           .last = file == c->set->files.count - 1};
    ok = ok && choose_join_axes(c, d) &&
         hs_read_related(reader, d->matches.items, d->matches.count, place);
    reader->format->close(reader);
    return ok;
}

/* stack() keeps the coordinates that agree, even one along which the files would be joined. */
static bool is_stack_coordinate(const exchange *c, const hs_file_object *object, int32_t index)
{
    return c->catalog->has_stacks && object->dimensions &&
           object->dimensions[0].coordinate == index;
}

/* An object that cannot be read gets a `problem`, and fails only the statements that use it. */
static bool digest_if_compared(hs_arena *arena, hs_sources *sources, bool even_if_joined,
                               hs_file_object *object)
{
    if (!object->compared || (object->join_axis != HS_NONE && !even_if_joined) || object->problem ||
        hs_digest_object(sources, object))
        return true;
    return (object->problem = hs_text_copy(arena, hs_last_error()->message)) != NULL;
}

/* The rank that has read a file's metadata also hashes its variables that must be the same in every
 * file, so that no other rank has to read them. */
static bool digest_objects(const exchange *c, pending_file *d)
{
    hs_sources sources;
    hs_sources_start(&sources, c->catalog->options);
    bool ok = true;
    for (int32_t k = 0; ok && k < d->metadata_reader.objects.count; k++) {
        hs_file_object *object = &d->metadata_reader.objects.items[k];
        ok = digest_if_compared(&d->arena, &sources, is_stack_coordinate(c, object, k), object);
    }
    hs_sources_end(&sources);
    return ok;
}

/* Copies the first file's rule out of that file's arena, which is about to be freed. */
static bool keep_rule(exchange *c, const hs_join_rule *rule)
{
    c->rule.items = hs_allocate(rule->count, sizeof *rule->items);
    if (!c->rule.items)
        return false;
    memcpy(c->rule.items, rule->items, (size_t)rule->count * sizeof *rule->items);
    c->rule.count = rule->count;
    return true;
}

static bool keep_next(const exchange *c, int32_t file, hs_metadata_buffer *buffer)
{
    hs_file_metadata *metadata = c->set->metadata[file] = hs_metadata_unpack(buffer, c->keeper);
    if (metadata)
        metadata->file = c->set->files.items[file];
    return metadata != NULL;
}

/* The outline lacks only its objects, which this changes. */
static bool keep_own(const exchange *c, int32_t file, hs_arena *arena, hs_file_object *objects,
                     hs_file_outline outline)
{
    hs_file_metadata metadata = {.file = c->set->files.items[file]};
    hs_metadata_buffer buffer = {0};
    bool ok = hs_make_outline(arena, objects, &outline, &metadata) &&
              hs_metadata_pack(&buffer, &metadata);
    buffer.used = 0;
    ok = ok && keep_next(c, file, &buffer);
    free(buffer.bytes);
    return ok;
}

static bool read_file_metadata(exchange *c, int32_t file)
{
    pending_file d = {0};
    d.metadata_reader = (hs_metadata_reader){.name = c->set->files.items[file],
                                             .arena = &d.arena,
                                             .wanted = &c->catalog->attributes,
                                             .stamps = &c->catalog->sources.stamps,
                                             .through_hdf5 = c->catalog->options->through_hdf5};
    bool ok = may_go_on(c) && examine_file(c, &d, file) && digest_objects(c, &d);
    hs_file_outline outline = {.object_count = d.metadata_reader.objects.count,
                               .pattern_count = c->set->patterns.count,
                               .match_starts = d.match_starts.items,
                               .matches = d.matches.items,
                               .others = d.metadata_reader.others.items,
                               .other_count = d.metadata_reader.others.count};
    ok = ok && keep_own(c, file, &d.arena, d.metadata_reader.objects.items, outline);
    if (ok && file == 0 && d.rule.count > 0)
        ok = keep_rule(c, &d.rule);
    hs_arena_free(&d.arena);
    return ok;
}

/* Collective. Rank 0 alone expands the names, so that all ranks get the same files even if a folder
 * is changing. */
static bool share_files(hs_catalog *catalog, hs_comm *comm, hs_file_set *set)
{
    const hs_input_options *options = catalog->options;
    const char *const *given = set->given ? &set->given : options->inputs;
    int32_t given_count = set->given ? 1 : options->input_count;
    hs_arena arena = {0};
    hs_texts files = {0};
    bool ok = true;
    for (int32_t k = 0; ok && hs_comm_info(comm)->rank == 0 && k < given_count; k++)
        ok = hs_expand_input(&arena, given[k], &files);
    int64_t bytes = 0;
    for (int32_t k = 0; k < files.count; k++)
        bytes += (int64_t)strlen(files.items[k]) + 1;
    char *local = ok ? hs_arena_allocate(&arena, bytes, 1) : NULL;
    char *end = local;
    for (int32_t k = 0; local && k < files.count; k++)
        end = stpcpy(end, files.items[k]) + 1;
    char *all = hs_comm_agree(comm, local) ? hs_comm_concatenate(comm, local, bytes, &bytes) : NULL;
    hs_arena_free(&arena);
    if (!all)
        return false;
    const char *names = hs_arena_copy(&catalog->arena, all, (size_t)bytes);
    for (int64_t at = 0; at < bytes; at++)
        set->files.capacity += all[at] == '\0';
    set->files.items = names ? HS_NEW(&catalog->arena, const char *, set->files.capacity) : NULL;
    ok = set->files.items != NULL;
    for (int64_t at = 0; ok && at < bytes; at += (int64_t)strlen(all + at) + 1)
        set->files.items[set->files.count++] = names + at;
    free(all);
    return hs_comm_agree(comm, ok);
}

/* Collective. Only rank 0 has a rule so far, so concatenating the ranks' rules broadcasts it. */
static bool share_rule(exchange *c, hs_comm *comm)
{
    int64_t bytes = c->rule.count * (int64_t)sizeof *c->rule.items;
    hs_rule_dimension *shared = hs_comm_concatenate(comm, c->rule.items, bytes, &bytes);
    if (!shared)
        return false;
    free(c->rule.items);
    c->rule.items = shared;
    c->rule.count = (int32_t)(bytes / (int64_t)sizeof *shared);
    c->differs = HS_NEW(&c->catalog->arena, int64_t, c->rule.count);
    return hs_comm_agree(comm, c->differs != NULL);
}

/* Chooses a file's joining axes again after the rule has changed, and keeps its metadata anew.
 * Objects that are no longer joined need digests, so this works on a private copy. */
static bool revise_metadata(exchange *c, int32_t file)
{
    hs_arena arena = {0};
    hs_sources sources;
    hs_sources_start(&sources, c->catalog->options);
    hs_metadata_buffer copy = {0};
    bool ok = hs_metadata_pack(&copy, c->set->metadata[file]);
    copy.used = 0;
    hs_file_metadata *metadata = ok ? hs_metadata_unpack(&copy, NULL) : NULL;
    hs_file_object *objects = NULL;
    if (metadata) {
        metadata->file = c->set->files.items[file];
        objects = HS_NEW(&arena, hs_file_object, metadata->outline->object_count);
    }
    ok = objects != NULL;
    for (int32_t k = 0; ok && k < metadata->outline->object_count; k++)
        ok = hs_restore_object(&arena, metadata, hs_object_in(metadata, k), &objects[k]);
    for (int32_t k = 0; ok && k < metadata->outline->object_count; k++) {
        hs_file_object *object = &objects[k];
        bool was_joined = object->join_axis != HS_NONE;
        object->join_axis = hs_join_axis_of(&c->rule, object);
        ok = !was_joined || is_stack_coordinate(c, object, k) ||
             digest_if_compared(&arena, &sources, false, object);
    }
    hs_sources_end(&sources);
    ok = ok && keep_own(c, file, &arena, objects, *metadata->outline);
    free(copy.bytes);
    hs_arena_free(&arena);
    return ok;
}

/* Returns the first file that a rank reads. Rank 0 has the first of all, and then each rank has a
 * contiguous range of the rest. */
static int32_t first_file_of(const exchange *c, int rank)
{
    return rank == 0 ? 0 : (int32_t)(1 + (int64_t)(c->set->files.count - 1) * rank / c->ranks);
}

/* Collective. Which coordinates differ is known only when all files have been read. If that changes
 * the rule, each rank revises the files that it has read. */
static bool settle_rule(exchange *c, hs_comm *comm)
{
    if (!hs_join_rule_is_open(&c->rule))
        return true;
    hs_comm_max(comm, c->differs, c->rule.count);
    if (!hs_join_rule_settle(&c->rule, c->differs))
        return true;
    bool ok = true;
    for (int32_t k = first_file_of(c, c->rank); ok && k < first_file_of(c, c->rank + 1); k++)
        ok = may_go_on(c) && revise_metadata(c, k);
    return hs_comm_agree(comm, ok);
}

/* Collective. Every rank sends `count` of its files, or the rest of them, after the first `sent`.
 */
static bool send_round(exchange *c, hs_comm *comm, int32_t sent, int32_t count)
{
    hs_metadata_buffer own = {0};
    bool ok = true;
    int32_t first = first_file_of(c, c->rank) + sent;
    for (int32_t k = first; ok && k < hs_min(first + count, first_file_of(c, c->rank + 1)); k++)
        ok = hs_metadata_pack(&own, c->set->metadata[k]);
    hs_metadata_buffer all = {0};
    if (hs_comm_agree(comm, ok))
        all.bytes = hs_comm_concatenate(comm, own.bytes, own.used, &all.capacity);
    free(own.bytes);
    if (!all.bytes)
        return false;
    for (int rank = 0; rank < c->ranks; rank++) {
        first = first_file_of(c, rank) + sent;
        for (int32_t k = first; ok && k < hs_min(first + count, first_file_of(c, rank + 1)); k++)
            ok = rank == c->rank ? hs_metadata_unpack(&all, NULL) != NULL : keep_next(c, k, &all);
    }
    free(all.bytes);
    return hs_comm_agree(comm, ok);
}

/* Collective. Rank 0 reads the first file, since all others need its join rule. The ranks' ranges
 * are in file order, so the lowest rank that fails has the first faulty file, whatever the number
 * of ranks. */
static bool read_set_metadata(hs_catalog *catalog, hs_comm *comm, hs_file_set *set)
{
    const hs_rank_info *place = hs_comm_info(comm);
    hs_metadata_keeper keeper = {.arena = &catalog->arena};
    exchange c = {.catalog = catalog,
                  .set = set,
                  .keeper = &keeper,
                  .rank = place->rank,
                  .ranks = place->ranks};
    int32_t count = set->files.count;
    set->metadata = HS_NEW(&catalog->arena, hs_file_metadata *, count);
    bool ok = hs_comm_agree(comm, set->metadata && (c.rank > 0 || read_file_metadata(&c, 0)));
    ok = ok && (count == 1 || share_rule(&c, comm));
    if (ok && count > 1) {
        int32_t end = first_file_of(&c, c.rank + 1);
        for (int32_t k = first_file_of(&c, c.rank) + (c.rank == 0); ok && k < end; k++)
            ok = read_file_metadata(&c, k);
        ok = hs_comm_agree(comm, ok) && settle_rule(&c, comm);
    }
    int32_t step = (int32_t)hs_ceil_div(ROUND_FILES, c.ranks);
    for (int32_t sent = 0; ok && c.ranks > 1 && sent <= hs_ceil_div(count - 1, c.ranks);
         sent += step)
        ok = send_round(&c, comm, sent, step);
    free(c.rule.items);
    free(keeper.parts);
    return ok;
}

static bool note_file(hs_catalog *catalog, hs_arena *arena, hs_map *known, const char *file)
{
    return hs_text_map_get(known, file) || (hs_text_map_put(known, arena, file, file) &&
                                            HS_APPEND(&catalog->arena, &catalog->all_files, file));
}

static bool list_all_files(hs_catalog *catalog)
{
    hs_arena arena = {0};
    hs_map known = {0};
    bool ok = true;
    for (int32_t s = 0; s < catalog->sets.count; s++) {
        const hs_file_set *set = catalog->sets.items[s];
        for (int32_t k = 0; ok && k < set->files.count; k++) {
            const hs_file_metadata *metadata = set->metadata[k];
            ok = note_file(catalog, &arena, &known, metadata->file);
            for (int32_t other = 0; ok && other < metadata->outline->other_count; other++)
                ok = note_file(catalog, &arena, &known, metadata->outline->others[other]);
        }
    }
    hs_arena_free(&arena);
    return ok;
}

bool hs_exchange_metadata(hs_catalog *catalog, hs_comm *comm)
{
    for (int32_t k = 0; k < catalog->sets.count; k++) {
        hs_file_set *set = catalog->sets.items[k];
        if (!share_files(catalog, comm, set) ||
            (set->files.items && set->files.count > 0 && !read_set_metadata(catalog, comm, set)))
            return false;
    }
    return hs_comm_agree(comm, list_all_files(catalog));
}
