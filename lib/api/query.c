/* Creating and destroying a query, and giving it its inputs and statements. */

#include <stdlib.h>
#include <unistd.h>

#include "api/prepare.h"
#include "api/state/call.h"
#include "api/steps/series.h"

const char *h5sift_version(void)
{
    return H5SIFT_VERSION;
}

const char *h5sift_input_in_hdf5(void)
{
    return hs_hdf5_crash_context();
}

h5sift_query *h5sift_create(void)
{
    h5sift_query *query = hs_allocate(1, sizeof *query);
    if (!query)
        return NULL;
    query->process = getpid();
    query->changed = true;
    query->script = hs_script_create();
    query->rank.comm = hs_comm_alone();
    query->rank.thread_pool = hs_thread_pool_create();
    if (query->script && query->rank.comm && query->rank.thread_pool)
        return query;
    h5sift_destroy(query);
    return NULL;
}

/* A destroyed query keeps its own few bytes for a while, so that a call with it can be refused. */
static void retire(h5sift_query *query)
{
    enum { KEPT_QUERIES = 256 };
    static _Atomic(h5sift_query *) kept[KEPT_QUERIES];
    static atomic_uint count;
    *query =
        (h5sift_query){.destroyed = true, .error = {HS_MISTAKE, "the query has been destroyed"}};
    free(atomic_exchange(&kept[count++ % KEPT_QUERIES], query));
}

void h5sift_destroy(h5sift_query *query)
{
    /* A query inherited through fork() is not freed, since joining its absent threads would
     * hang. */
    if (!hs_begin_call(query))
        return;
    hs_unprepare(query);
    hs_drop_series(query);
    hs_catalog_close(query->listed);
    hs_gpu_stop(&query->rank.gpu);
    hs_thread_pool_destroy(query->rank.thread_pool);
    hs_comm_destroy(query->rank.comm);
    hs_script_destroy(query->script);
    hs_arena_free(&query->listing_arena);
    hs_arena_free(&query->report_arena);
    hs_arena_free(&query->arena);
    retire(query);
}

const char *h5sift_message(const h5sift_query *query)
{
    return query ? query->error.message : "the query is NULL";
}

h5sift_status h5sift_add_input(h5sift_query *query, const char *input)
{
    if (!hs_is_usable(query))
        return H5SIFT_MISTAKE;
    if (!input || !*input)
        return hs_end_call(query, hs_mistake("the name of an input is empty"));
    const char *copy = hs_arena_format(&query->arena, "%s", input);
    query->inputs_fingerprint = hs_fingerprint(query->inputs_fingerprint, input, strlen(input));
    query->changed = true;
    return hs_end_call(query, copy && HS_APPEND(&query->arena, &query->inputs, copy));
}

h5sift_status h5sift_add_job(h5sift_query *query, const char *name, const void *contents,
                             size_t bytes)
{
    if (!hs_is_usable(query))
        return H5SIFT_MISTAKE;
    if (!contents)
        return hs_end_call(query, hs_mistake("the statements are NULL"));
    if (!hs_script_add(query->script, contents, bytes, name))
        return hs_end_call(query, false);
    query->script_fingerprint = hs_fingerprint(query->script_fingerprint, contents, bytes);
    query->changed = true;
    return H5SIFT_OK;
}

h5sift_status h5sift_add_statements(h5sift_query *query, const char *statements)
{
    return h5sift_add_job(query, NULL, statements, statements ? strlen(statements) : 0);
}

h5sift_status h5sift_clear_statements(h5sift_query *query)
{
    if (!hs_begin_call(query))
        return H5SIFT_MISTAKE;
    hs_script *empty = hs_script_create();
    if (!empty)
        return hs_end_call(query, false);
    hs_unprepare(query);
    hs_drop_series(query);
    hs_script_destroy(query->script);
    query->script = empty;
    query->script_fingerprint = 0;
    return H5SIFT_OK;
}

h5sift_status h5sift_set_stream(h5sift_query *query, void *stream)
{
    if (!hs_is_usable(query))
        return H5SIFT_MISTAKE;
    query->changed |= stream != query->rank.gpu.stream;
    query->rank.gpu.stream = stream;
    return H5SIFT_OK;
}

h5sift_status h5sift_on_progress(h5sift_query *query, h5sift_progress_function function,
                                 void *context)
{
    if (!query || query->destroyed)
        return H5SIFT_MISTAKE;
    query->rank.on_progress = function;
    query->rank.progress_context = context;
    return H5SIFT_OK;
}

void h5sift_cancel(h5sift_query *query)
{
    if (query)
        query->rank.cancelled = true;
}
