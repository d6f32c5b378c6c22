/* h5sift_record. Each rank appends its own part of each result to a journal, so a step moves no
 * data between ranks. A step is checked whole before any of it is kept. */
#include "api/steps/series.h"

#include <stdlib.h>

#include "api/results/values.h"
#include "api/results/warnings.h"
#include "api/results/write.h"
#include "api/state/bindings.h"
#include "api/state/call.h"
#include "api/steps/tracks.h"
#include "base/system.h"
#include "output/deliver.h"

/* The journals' buffers together take this part of the budget. */
enum { BUDGET_SHARE = 16, MOST_WARNINGS = 64 };

struct hs_series {
    hs_arena arena;
    hs_tracks tracks;
    int64_t steps, buffer_bytes;
    const char *folder;  /* for scratch files */
    hs_spill_pool *pool; /* It has no memory, so all that it is given goes to the scratch file. */
    hs_spill_buffer scratch;
    hs_texts warnings;
    bool is_broken; /* A step was kept in part, so no later one can follow. */
    /* Space for the results of one step on the host, and for their checksums. */
    int32_t result_count;
    hs_result *results;
    int64_t *checksums;
};

void hs_drop_series(h5sift_query *query)
{
    hs_series *series = query->series;
    if (!series)
        return;
    for (int32_t k = 0; k < series->tracks.count; k++)
        hs_journal_free(&series->tracks.items[k].journal);
    if (series->pool)
        hs_spill_buffer_release(&series->scratch);
    hs_spill_pool_destroy(series->pool);
    hs_arena_free(&series->arena);
    free(series);
    query->series = NULL;
}

static bool create_series(h5sift_query *query)
{
    hs_series *series = query->series = hs_allocate(1, sizeof *series);
    if (!series)
        return false;
    series->result_count = query->outcome.handle_count;
    series->results = HS_NEW(&series->arena, hs_result, series->result_count);
    series->checksums = HS_NEW(&series->arena, int64_t, series->result_count);
    series->buffer_bytes = query->prepared.budget / BUDGET_SHARE;
    series->folder = hs_text_copy(&series->arena, query->prepared.catalog_options.scratch);
    series->scratch.pool = series->pool =
        series->folder ? hs_spill_pool_create(0, series->folder) : NULL;
    return series->results && series->checksums && series->pool;
}

/* A single number that is bound as `time` lends the series its units and calendar. */
static const hs_array *clock_of(const h5sift_query *query)
{
    const hs_binding *time = hs_find_binding(query, "time");
    return time && time->block.axes == 0 ? &time->array : NULL;
}

static bool start_tracks(const h5sift_query *query, hs_series *series)
{
    if (!hs_lay_out_tracks(&series->arena, series->results, series->result_count, clock_of(query),
                           &series->tracks))
        return false;
    int64_t bytes = series->buffer_bytes / series->tracks.count;
    for (int32_t k = 0; k < series->tracks.count; k++)
        series->tracks.items[k].journal = (hs_journal){
            .scratch = &series->scratch, .capacity = hs_min(hs_max(bytes, HS_KIB), HS_MIB / 4)};
    return true;
}

/* ---- Checking a step ---- */

typedef struct {
    int64_t size;
    uint64_t sum;
} checksum;

/* The sum of the ranks' checksums does not depend on which rank has which elements. */
static bool add_to_checksum(void *context, int64_t offset, const void *data, int64_t bytes)
{
    checksum *total = context;
    for (int64_t done = 0; done < bytes; done += total->size) {
        uint64_t bits = (uint64_t)(offset + done);
        for (int64_t at = 0; at < total->size; at += 8) {
            uint64_t word = 0;
            memcpy(&word, (const char *)data + done + at, (size_t)hs_min(total->size - at, 8));
            bits = (bits * UINT64_C(0x9e3779b97f4a7c15) + word) * UINT64_C(0xd6e8feb86659fd93);
            bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
            bits ^= bits >> 32;
        }
        total->sum += bits;
    }
    return true;
}

/* Collective. The checksums keep 40 bits, so that their sum over the ranks cannot overflow. */
static bool check_constants(hs_comm *comm, hs_series *series, bool ok)
{
    const int64_t mask = (INT64_C(1) << 40) - 1;
    for (int32_t k = 0; ok && k < series->result_count; k++) {
        checksum own = {.size = hs_max(series->results[k].size, 1)};
        if (series->tracks.items[k].kind == HS_TRACK_CONSTANT)
            ok = hs_deliver_result(&series->results[k], hs_comm_info(comm)->rank, add_to_checksum,
                                   &own);
        series->checksums[k] = (int64_t)own.sum & mask;
    }
    if (!hs_comm_agree(comm, ok))
        return false;
    hs_comm_sum(comm, series->checksums, series->result_count);
    for (int32_t k = 0; k < series->result_count; k++) {
        hs_track *track = &series->tracks.items[k];
        if (series->steps > 0 && track->checksum != (series->checksums[k] & mask))
            return hs_mistake("%s has other values than in the earlier steps, and a series has one "
                              "set of bins and coordinates: give bins a fixed range, as in `bins "
                              "100 from 0 to 1`, and record values that change as results",
                              track->result.path);
        track->checksum = series->checksums[k] & mask;
    }
    return true;
}

/* ---- Keeping a step ---- */

static bool add_to_journal(void *context, int64_t offset, const void *data, int64_t bytes)
{
    hs_journal *journal = context;
    return hs_journal_add(journal, journal->complete_bytes + offset, data, bytes);
}

static bool add_to_track(const hs_series *series, hs_track *track, int rank, double time)
{
    const hs_result *source = &series->results[track->source];
    switch (track->kind) {
    case HS_TRACK_TIME:
        return rank > 0 || add_to_journal(&track->journal, 0, &time, sizeof time);
    case HS_TRACK_COUNTS:
        return rank > 0 ||
               add_to_journal(&track->journal, 0, source->shape.extent, sizeof(int64_t));
    default:
        return (track->kind == HS_TRACK_CONSTANT && series->steps > 0) ||
               hs_deliver_result(source, rank, add_to_journal, &track->journal);
    }
}

static bool keep_warnings(const h5sift_query *query, hs_series *series)
{
    int32_t count = 0;
    const char *const *warnings = hs_query_warnings(query, &count);
    for (int32_t k = 0; k < count && series->warnings.count < MOST_WARNINGS; k++) {
        bool is_new = true;
        for (int32_t known = 0; is_new && known < series->warnings.count; known++)
            is_new = strcmp(series->warnings.items[known], warnings[k]) != 0;
        if (is_new && !hs_texts_add(&series->arena, &series->warnings, warnings[k]))
            return false;
    }
    return true;
}

static bool keep_step(h5sift_query *query, hs_series *series, double time)
{
    hs_comm *comm = query->rank.comm;
    int rank = hs_comm_info(comm)->rank;
    bool ok = keep_warnings(query, series);
    for (int32_t k = 0; ok && k < series->tracks.count; k++)
        ok = add_to_track(series, &series->tracks.items[k], rank, time);
    ok = hs_comm_agree(comm, ok && hs_inject_fault("record", rank));
    bool merged = true;
    for (int32_t k = 0; ok && k < series->tracks.count; k++) {
        hs_track *track = &series->tracks.items[k];
        const hs_result *source = &series->results[track->source];
        hs_shape *shape = &track->result.shape;
        if (track->kind != HS_TRACK_CONSTANT)
            shape->extent[0] += track->kind == HS_TRACK_GROWING ? source->shape.extent[0] : 1;
        track->journal.complete_bytes = hs_product(shape->extent, shape->axes) * track->result.size;
        if (k < series->result_count && (track->kind != HS_TRACK_CONSTANT || series->steps == 0))
            merged &= hs_merge_attributes(&series->arena, track, source);
    }
    series->steps += ok;
    series->is_broken = !ok || !hs_comm_agree(comm, merged);
    return !series->is_broken;
}

static bool may_record(h5sift_query *query, double time)
{
    if (!isfinite(time))
        return hs_mistake("the time is not a finite number");
    if (!query->outcome.complete)
        return hs_mistake("there are no results: run the query first");
    if (!query->series)
        return create_series(query);
    if (query->series->is_broken)
        return hs_fail("an earlier step could not be kept; h5sift_write still writes the %lld "
                       "steps before it",
                       (long long)query->series->steps);
    return query->series->result_count == query->outcome.handle_count ||
           hs_mistake("the results are not those of the earlier steps; h5sift_clear_statements "
                      "starts a new series");
}

static bool record(h5sift_query *query, double time)
{
    hs_comm *comm = query->rank.comm;
    if (!hs_comm_agree(comm, may_record(query, time)) || !query->series)
        return false;
    hs_series *series = query->series;
    if (!hs_results_to_host(query, series->results))
        return false;
    bool ok = (series->steps > 0 || start_tracks(query, series)) &&
              hs_check_step(&series->tracks, series->results, series->result_count);
    return check_constants(comm, series, ok) && keep_step(query, series, time);
}

h5sift_status h5sift_record(h5sift_query *query, double time)
{
    double key = time + 0.0; /* The two zeros are one time. */
    if (!hs_begin_collective(query, __func__, hs_fingerprint(0, &key, sizeof key)))
        return H5SIFT_MISTAKE;
    bool ok = record(query, time) || hs_fail_within("cannot record the step at time %g", time);
    if (query->series && query->series->steps == 0)
        hs_drop_series(query);
    return hs_end_call(query, ok);
}

bool hs_write_series(h5sift_query *query, const char *path)
{
    const hs_series *series = query->series;
    hs_arena arena = {0};
    hs_result *results = HS_NEW(&arena, hs_result, series->tracks.count);
    const hs_result **list = hs_point_to_results(&arena, results, series->tracks.count);
    for (int32_t k = 0; results && k < series->tracks.count; k++) {
        const hs_track *track = &series->tracks.items[k];
        results[k] = track->result;
        results[k].journal = &track->journal;
        results[k].attributes = track->attributes.items;
        results[k].attribute_count = track->attributes.count;
    }
    /* With a pool of their own, compressed chunks do not add to the series' scratch file. */
    hs_spill_pool *pool = hs_spill_pool_create(series->buffer_bytes, series->folder);
    bool ok = hs_comm_agree(query->rank.comm, list && pool) &&
              hs_write_list(query, path, list, series->tracks.count, &series->warnings, pool);
    hs_spill_pool_destroy(pool);
    hs_arena_free(&arena);
    return ok;
}
