/* The ranks share the surveying of files, and then each has all surveys. */
#include "input/census.h"

#include <stdlib.h>

#include "input/survey.h"

/* NetCDF's own limit on a name. */
enum { NAME_BYTES = 257 };

typedef struct {
    hs_catalog *catalog;
    const hs_file_set *set;
    char joining[NAME_BYTES]; /* the dimension; "" while it is not known */
    hs_wire mine;
} census;

/* One file's survey, in the making. */
typedef struct {
    hs_arena arena;
    hs_surveyor surveyor;
    HS_LIST(int32_t) match_starts, matches;
    HS_LIST(int32_t) compared; /* objects that stand beside others of their name */
    const char *joining;
} draft;

static bool match_pattern(const census *c, draft *d, const char *pattern)
{
    hs_texts paths = {0};
    if (!hs_survey_matches(&d->surveyor, pattern, &paths))
        return false;
    bool several = c->set->files.count > 1 || paths.count > 1;
    for (int32_t k = 0; k < paths.count; k++) {
        int32_t index = HS_NONE;
        if (!hs_survey_object(&d->surveyor, paths.items[k], &index))
            return false;
        if (index != HS_NONE && (!HS_APPEND(&d->arena, &d->matches, index) ||
                                 (several && !HS_APPEND(&d->arena, &d->compared, index))))
            return false;
    }
    return HS_APPEND(&d->arena, &d->match_starts, d->matches.count);
}

/* Within one file, and without dimension names, pieces join along their first axis. */
static bool choose_join_axis(const census *c, draft *d, hs_object *object)
{
    object->join_axis = object->dataset.axes > 0 ? 0 : HS_NONE;
    if (!object->dimensions || c->set->files.count == 1)
        return true;
    if (!d->joining && !(d->joining = hs_joining_dimension(&d->surveyor)))
        return false;
    if (d->joining[0] && object->dimensions[0].name)
        object->join_axis = HS_NONE;
    for (int axis = object->dataset.axes - 1; axis >= 0; axis--) {
        const char *name = object->dimensions[axis].name;
        object->join_axis = name && strcmp(name, d->joining) == 0 ? axis : object->join_axis;
    }
    return true;
}

static bool compare_coordinates(draft *d)
{
    for (int32_t k = 0, named = d->compared.count; k < named; k++) {
        const hs_object *object = &d->surveyor.objects.items[d->compared.items[k]];
        for (int axis = 0; object->dimensions && axis < object->dataset.axes; axis++) {
            int32_t coordinate = object->dimensions[axis].coordinate;
            if (coordinate != HS_NONE && !HS_APPEND(&d->arena, &d->compared, coordinate))
                return false;
        }
    }
    return true;
}

static bool ask_hdf5(const census *c, draft *d)
{
    hs_hdf5_visit visit = hs_hdf5_enter();
    d->surveyor.file = hs_hdf5_open(d->surveyor.name);
    bool ok = d->surveyor.file >= 0 && HS_APPEND(&d->arena, &d->match_starts, 0);
    for (int32_t k = 0; ok && k < c->set->patterns.count; k++)
        ok = match_pattern(c, d, c->set->patterns.items[k]);
    for (int32_t k = 0; ok && k < d->surveyor.objects.count; k++)
        ok = choose_join_axis(c, d, &d->surveyor.objects.items[k]);
    hs_hdf5_release(d->surveyor.file);
    hs_hdf5_leave(visit);
    return ok;
}

/* The rank that has a file open reads what must be the same everywhere, so that no other need. */
static bool digest_objects(const census *c, draft *d)
{
    hs_sources sources;
    hs_sources_start(&sources, c->catalog->options);
    bool ok = compare_coordinates(d);
    for (int32_t k = 0; ok && k < d->compared.count; k++) {
        hs_object *object = &d->surveyor.objects.items[d->compared.items[k]];
        if (object->join_axis == HS_NONE && !object->problem && !object->dataset.source &&
            !hs_digest(&sources, object))
            ok = (object->problem = hs_text_copy(&d->arena, hs_last_error()->message)) != NULL;
    }
    hs_sources_end(&sources);
    return ok;
}

static bool survey_file(census *c, int32_t file)
{
    draft d = {.joining = c->joining[0] ? c->joining : NULL};
    d.surveyor = (hs_surveyor){
        .describer = {.arena = &d.arena, .through_hdf5 = c->catalog->options->through_hdf5},
        .name = c->set->files.items[file],
        .wanted = &c->catalog->attributes};
    bool ok = ask_hdf5(c, &d) && digest_objects(c, &d);
    hs_survey survey = {.file = d.surveyor.name,
                        .objects = d.surveyor.objects.items,
                        .object_count = d.surveyor.objects.count,
                        .pattern_count = c->set->patterns.count,
                        .match_starts = d.match_starts.items,
                        .matches = d.matches.items,
                        .others = d.surveyor.describer.others.items,
                        .other_count = d.surveyor.describer.others.count};
    ok = ok && hs_survey_pack(&c->mine, &survey);
    if (ok && file == 0 && d.joining && strlen(d.joining) < NAME_BYTES)
        memcpy(c->joining, d.joining, strlen(d.joining) + 1);
    hs_arena_free(&d.arena);
    return ok;
}

/* Rank 0 alone expands the names, so that all agree even if a folder is changing. */
static bool share_files(hs_catalog *catalog, hs_comm *comm, hs_file_set *set)
{
    const hs_catalog_options *options = catalog->options;
    const char *const *given = set->given ? &set->given : options->inputs;
    int32_t given_count = set->given ? 1 : options->input_count;
    hs_arena arena = {0};
    hs_texts files = {0};
    bool ok = true;
    for (int32_t k = 0; ok && hs_comm_place(comm)->rank == 0 && k < given_count; k++)
        ok = hs_expand_input(&arena, given[k], &files);
    int64_t bytes = 0;
    for (int32_t k = 0; k < files.count; k++)
        bytes += (int64_t)strlen(files.items[k]) + 1;
    char *mine = ok ? hs_arena_allocate(&arena, bytes, 1) : NULL;
    char *end = mine;
    for (int32_t k = 0; mine && k < files.count; k++)
        end = stpcpy(end, files.items[k]) + 1;
    char *all = hs_comm_agree(comm, mine) ? hs_comm_concatenate(comm, mine, bytes, &bytes) : NULL;
    hs_arena_free(&arena);
    if (!all)
        return false;
    for (int64_t at = 0; ok && at < bytes; at += (int64_t)strlen(all + at) + 1)
        ok = hs_texts_add(&catalog->arena, &set->files, all + at);
    free(all);
    return hs_comm_agree(comm, ok);
}

/* Rank 0 takes the first file, whose joining dimension all others need, and each a run of the rest.
 * The lowest rank that fails then has the first file that does. */
static bool survey_set(hs_catalog *catalog, hs_comm *comm, hs_file_set *set)
{
    const hs_place *place = hs_comm_place(comm);
    census c = {.catalog = catalog, .set = set};
    int64_t count = set->files.count;
    bool ok = hs_comm_agree(comm, place->rank > 0 || survey_file(&c, 0));
    if (ok && count > 1) {
        hs_comm_broadcast(comm, c.joining, sizeof c.joining);
        int64_t end = 1 + (count - 1) * (place->rank + 1) / place->ranks;
        for (int64_t k = 1 + (count - 1) * place->rank / place->ranks; ok && k < end; k++)
            ok = survey_file(&c, (int32_t)k);
        ok = hs_comm_agree(comm, ok);
    }
    if (ok && place->ranks == 1)
        set->wire.bytes = c.mine.bytes;
    else {
        int64_t total = 0;
        set->wire.bytes = ok ? hs_comm_concatenate(comm, c.mine.bytes, c.mine.used, &total) : NULL;
        free(c.mine.bytes);
    }
    return set->wire.bytes != NULL;
}

static bool note_file(hs_catalog *catalog, hs_map *known, const char *file)
{
    return hs_lookup_get(known, file) || (hs_lookup_put(known, &catalog->arena, file, file) &&
                                          HS_APPEND(&catalog->arena, &catalog->all_files, file));
}

static bool unpack_set(hs_catalog *catalog, hs_file_set *set, hs_map *known)
{
    set->surveys = HS_NEW(&catalog->arena, const hs_survey *, set->files.count);
    bool ok = set->surveys != NULL;
    for (int32_t k = 0; ok && k < set->files.count; k++) {
        const hs_survey *survey = set->surveys[k] = hs_survey_unpack(&set->wire);
        ok = note_file(catalog, known, survey->file);
        for (int32_t other = 0; ok && other < survey->other_count; other++)
            ok = note_file(catalog, known, survey->others[other]);
    }
    return ok;
}

bool hs_take_census(hs_catalog *catalog, hs_comm *comm)
{
    hs_map known = {0};
    for (int32_t k = 0; k < catalog->sets.count; k++) {
        hs_file_set *set = catalog->sets.items[k];
        if (!share_files(catalog, comm, set))
            return false;
        if (set->files.count > 0 && (!survey_set(catalog, comm, set) ||
                                     !hs_comm_agree(comm, unpack_set(catalog, set, &known))))
            return false;
    }
    return true;
}
