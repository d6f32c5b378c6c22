/* Divides the reading of metadata among the ranks, and gathers the results on all of them. */
#include "input/catalog/metadata_exchange.h"

#include <stdlib.h>

#include "input/catalog/cf/related.h"
#include "input/catalog/digest.h"
#include "input/catalog/file_list.h"
#include "input/catalog/formats.h"
#include "input/catalog/join_rule.h"
#include "input/model/coordinate_values.h"

/* This rank's share in reading one set of files. */
typedef struct {
    hs_catalog *catalog;
    const hs_file_set *set;
    hs_join_rule rule; /* as the first file proposes it; its items are freed with free() */
    int64_t *differs;  /* for each of the rule's dimensions, whether it differs in some file */
    hs_metadata_buffer local;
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
            format->digest_names && !format->digest_names(&d->metadata_reader, object))
            return false;
    }
    return hs_join_rule_compare(&d->metadata_reader, &c->rule, c->differs);
}

static bool examine_file(const exchange *c, pending_file *d, int32_t file)
{
    hs_metadata_reader *reader = &d->metadata_reader;
    if (!hs_stamp_file(reader->stamps, reader->name) || !hs_open_input(reader))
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

static bool read_file_metadata(exchange *c, int32_t file)
{
    pending_file d = {0};
    d.metadata_reader = (hs_metadata_reader){.name = c->set->files.items[file],
                                             .arena = &d.arena,
                                             .wanted = &c->catalog->attributes,
                                             .stamps = &c->catalog->sources.stamps,
                                             .through_hdf5 = c->catalog->options->through_hdf5};
    bool ok = examine_file(c, &d, file) && digest_objects(c, &d);
    hs_file_metadata metadata = {.file = d.metadata_reader.name,
                                 .objects = d.metadata_reader.objects.items,
                                 .object_count = d.metadata_reader.objects.count,
                                 .pattern_count = c->set->patterns.count,
                                 .match_starts = d.match_starts.items,
                                 .matches = d.matches.items,
                                 .others = d.metadata_reader.others.items,
                                 .other_count = d.metadata_reader.others.count};
    ok = ok && hs_metadata_pack(&c->local, &metadata);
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
    for (int64_t at = 0; ok && at < bytes; at += (int64_t)strlen(all + at) + 1)
        ok = hs_texts_add(&catalog->arena, &set->files, all + at);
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

/* Chooses a file's joining axes again after the rule has changed, and packs its metadata anew.
 * Objects that are no longer joined need digests. */
static bool revise_metadata(exchange *c, hs_file_metadata *metadata)
{
    hs_arena arena = {0};
    hs_sources sources;
    hs_sources_start(&sources, c->catalog->options);
    bool ok = true;
    for (int32_t k = 0; ok && k < metadata->object_count; k++) {
        hs_file_object *object = &metadata->objects[k];
        bool was_joined = object->join_axis != HS_NONE;
        object->join_axis = hs_join_axis_of(&c->rule, object);
        ok = !was_joined || is_stack_coordinate(c, object, k) ||
             digest_if_compared(&arena, &sources, false, object);
    }
    hs_sources_end(&sources);
    ok = ok && hs_metadata_pack(&c->local, metadata);
    hs_arena_free(&arena);
    return ok;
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
    hs_metadata_buffer old = {.bytes = c->local.bytes};
    int64_t bytes = c->local.used;
    c->local = (hs_metadata_buffer){0};
    bool ok = true;
    while (ok && old.used < bytes)
        ok = revise_metadata(c, hs_metadata_unpack(&old));
    free(old.bytes);
    return hs_comm_agree(comm, ok);
}

/* Collective. Rank 0 reads the first file, since all others need its join rule. Each rank then
 * reads a contiguous range of the rest. The gathered metadata is thus in file order, and the lowest
 * rank that fails has the first faulty file, whatever the number of ranks. */
static bool read_set_metadata(hs_catalog *catalog, hs_comm *comm, hs_file_set *set)
{
    const hs_rank_info *place = hs_comm_info(comm);
    exchange c = {.catalog = catalog, .set = set};
    int64_t count = set->files.count;
    bool ok = hs_comm_agree(comm, place->rank > 0 || read_file_metadata(&c, 0));
    ok = ok && (count == 1 || share_rule(&c, comm));
    if (ok && count > 1) {
        int64_t end = 1 + (count - 1) * (place->rank + 1) / place->ranks;
        for (int64_t k = 1 + (count - 1) * place->rank / place->ranks; ok && k < end; k++)
            ok = read_file_metadata(&c, (int32_t)k);
        ok = hs_comm_agree(comm, ok) && settle_rule(&c, comm);
    }
    free(c.rule.items);
    if (ok && place->ranks == 1)
        set->buffer.bytes = c.local.bytes;
    else {
        int64_t total = 0;
        set->buffer.bytes =
            ok ? hs_comm_concatenate(comm, c.local.bytes, c.local.used, &total) : NULL;
        free(c.local.bytes);
    }
    return set->buffer.bytes != NULL;
}

static bool note_file(hs_catalog *catalog, hs_map *known, const char *file)
{
    return hs_text_map_get(known, file) || (hs_text_map_put(known, &catalog->arena, file, file) &&
                                            HS_APPEND(&catalog->arena, &catalog->all_files, file));
}

static bool unpack_set(hs_catalog *catalog, hs_file_set *set, hs_map *known)
{
    set->metadata = HS_NEW(&catalog->arena, const hs_file_metadata *, set->files.count);
    bool ok = set->metadata != NULL;
    for (int32_t k = 0; ok && k < set->files.count; k++) {
        const hs_file_metadata *metadata = set->metadata[k] = hs_metadata_unpack(&set->buffer);
        ok = note_file(catalog, known, metadata->file);
        for (int32_t other = 0; ok && other < metadata->other_count; other++)
            ok = note_file(catalog, known, metadata->others[other]);
    }
    return ok;
}

bool hs_exchange_metadata(hs_catalog *catalog, hs_comm *comm)
{
    hs_map known = {0};
    for (int32_t k = 0; k < catalog->sets.count; k++) {
        hs_file_set *set = catalog->sets.items[k];
        if (!share_files(catalog, comm, set))
            return false;
        if (set->files.count > 0 && (!read_set_metadata(catalog, comm, set) ||
                                     !hs_comm_agree(comm, unpack_set(catalog, set, &known))))
            return false;
    }
    return true;
}
