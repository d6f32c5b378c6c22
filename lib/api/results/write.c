/* Hands the results, their history and their warnings to lib/output. */
#include "api/results/write.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/results/values.h"
#include "api/results/warnings.h"
#include "base/clock.h"
#include "output/publish.h"

/* Deflate needs at least 2 bits for a match, which stands for at most 258 bytes. */
enum { BEST_DEFLATE_RATIO = 1032 };
/* Enough for two threads, and well within what a rank may hold beyond its budget. */
#define LEAST_COMPRESSION_BYTES (24 * HS_MIB)

hs_output_target hs_target_at(h5sift_query *query, const char *path)
{
    return (hs_output_target){
        .path = path,
        .overwrite = query->settings.overwrite,
        .cancelled = &query->rank.cancelled,
        .compress = query->settings.compress,
        /* The pipeline's workers may still hold their share of the budget. */
        .compression = {.thread_pool = query->rank.thread_pool,
                        .threads = query->rank.threads,
                        .memory = hs_max(query->rank.memory / 8, LEAST_COMPRESSION_BYTES),
                        .spill_pool = query->rank.spill_pool},
    };
}

static hs_output_target destination_at(h5sift_query *query, const char *path)
{
    hs_output_target destination = hs_target_at(query, path);
    if (!query->prepared.catalog) /* A series outlasts a run that fails. */
        return destination;
    destination.protected_files =
        hs_catalog_files(query->prepared.catalog, &destination.protected_count);
    destination.conventions = hs_catalog_conventions(query->prepared.catalog);
    return destination;
}

/* The bytes of those results whose shapes are known, which before a run leaves out selections. */
static double known_bytes(const h5sift_query *query)
{
    double total = 0;
    for (int32_t k = 0; k < query->outcome.handle_count; k++) {
        const hs_result *result = query->outcome.handles[k].result;
        double bytes = result->size;
        for (int axis = 0; axis < result->shape.axes; axis++)
            bytes *= (double)hs_max(result->shape.extent[axis], 0);
        total += bytes;
    }
    return total;
}

bool hs_check_output(h5sift_query *query, const char *path)
{
    hs_output_target destination = destination_at(query, path);
    double least_bytes = known_bytes(query) / (query->settings.compress ? BEST_DEFLATE_RATIO : 1);
    return hs_destination_check(query->rank.comm, &destination, least_bytes);
}

char *hs_history_of(const h5sift_query *query)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    bool ok = stream && fprintf(stream, "h5sift %s", h5sift_version()) > 0;
    if (ok && query->settings.command)
        ok = fprintf(stream, "\ncommand: %s", query->settings.command) > 0;
    int32_t count = 0;
    const char *const *inputs =
        query->prepared.catalog ? hs_catalog_inputs(query->prepared.catalog, &count) : NULL;
    for (int32_t k = 0; ok && k < count; k++)
        ok = fprintf(stream, "\ninput: %s", inputs[k]) > 0;
    if (stream && fclose(stream) == 0 && ok && text)
        return text;
    free(text);
    hs_fail("out of memory: could not compose the output's history");
    return NULL;
}

static bool publish(h5sift_query *query, hs_output_target *destination,
                    const hs_result *const *results, int32_t count, double began)
{
    hs_rank *rank = &query->rank;
    char *history = hs_history_of(query);
    destination->history = history;
    bool ok = hs_comm_agree(rank->comm, history != NULL) &&
              hs_publish(rank->comm, destination, results, count, &rank->report.written_bytes);
    free(history);
    rank->report.stage_seconds[H5SIFT_STAGE_WRITE] += hs_seconds() - began;
    rank->report.seconds += hs_seconds() - began;
    return ok;
}

const hs_result **hs_point_to_results(hs_arena *arena, const hs_result *results, int32_t count)
{
    const hs_result **pointers = results ? HS_NEW(arena, const hs_result *, count) : NULL;
    for (int32_t k = 0; pointers && k < count; k++)
        pointers[k] = &results[k];
    return pointers;
}

bool hs_write_results(h5sift_query *query, const char *path)
{
    double began = hs_seconds();
    int32_t count = 0;
    const hs_result *const *results = hs_job_results(query->outcome.job, &count);
    /* The job's own results serve, unless some must be pointed at a copy on the host. */
    bool needs_copy = false;
    for (int32_t k = 0; k < count; k++)
        needs_copy |= results[k]->on_device;
    hs_arena arena = {0};
    hs_result *copies = needs_copy ? HS_NEW(&arena, hs_result, count) : NULL;
    results = needs_copy ? hs_point_to_results(&arena, copies, count) : results;
    hs_output_target destination = destination_at(query, path);
    destination.warnings = hs_query_warnings(query, &destination.warning_count);
    bool ok = hs_comm_agree(query->rank.comm, results != NULL) &&
              hs_results_to_host(query, copies) &&
              publish(query, &destination, results, count, began);
    hs_arena_free(&arena);
    return ok;
}

bool hs_write_list(h5sift_query *query, const char *path, const hs_result *const *results,
                   int32_t count, const hs_texts *warnings, hs_spill_pool *pool)
{
    hs_output_target destination = destination_at(query, path);
    destination.warnings = warnings->items;
    destination.warning_count = warnings->count;
    destination.compression.spill_pool = pool;
    return hs_destination_check(query->rank.comm, &destination, 0) &&
           publish(query, &destination, results, count, hs_seconds());
}
