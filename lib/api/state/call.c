/* Guards against calls that come at the wrong time, and turns failures into statuses. */
#include "api/state/call.h"

#include <unistd.h>

#include "run/gpu/precompile.h"

h5sift_status hs_end_call(h5sift_query *query, bool ok)
{
    if (!ok)
        query->error = *hs_last_error();
    /* The application may exit or fork after any call, so no compiler is left running. */
    if (!query->running)
        hs_end_compiling(&query->rank);
    if (ok)
        return H5SIFT_OK;
    return query->error.status == HS_MISTAKE ? H5SIFT_MISTAKE : H5SIFT_FAILED;
}

bool hs_is_usable(h5sift_query *query)
{
    if (query && query->running)
        (void)hs_end_call(query, hs_mistake("the query is running: a progress function may only "
                                            "cancel it"));
    return query && !query->destroyed && !query->running;
}

bool hs_begin_call(h5sift_query *query)
{
    if (!hs_is_usable(query))
        return false;
    if (query->process == getpid())
        return true;
    const hs_rank *rank = &query->rank;
    if (hs_thread_pool_has_threads(rank->thread_pool) || rank->gpu.state != HS_GPU_IDLE ||
        query->has_comm) {
        (void)hs_end_call(query, hs_mistake("this query was inherited through fork(), and its "
                                            "threads, GPU or ranks stayed with the parent: "
                                            "create a new query in this process"));
        return false;
    }
    query->process = getpid();
    return true;
}

/* This is the FNV-1a hash, with the length added to separate consecutive texts. */
uint64_t hs_fingerprint(uint64_t fingerprint, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        fingerprint = (fingerprint ^ ((const uint8_t *)data)[k]) * UINT64_C(0x100000001b3);
    return fingerprint + bytes;
}

uint64_t hs_fingerprint_text(uint64_t fingerprint, const char *text)
{
    return hs_fingerprint(fingerprint, text, text ? strlen(text) + 1 : 0);
}

/* One reduction finds both extremes, since the greatest of -x is minus the least of x. */
bool hs_same_on_all_ranks(hs_comm *comm, uint64_t fingerprint)
{
    int64_t extremes[] = {(int64_t)(fingerprint >> 1), -(int64_t)(fingerprint >> 1)};
    hs_comm_max(comm, extremes, HS_COUNT_OF(extremes));
    return extremes[0] == -extremes[1];
}

/* The same reduction tells every rank of changes to any rank's set-up. */
bool hs_begin_collective(h5sift_query *query, const char *call, uint64_t arguments)
{
    if (!hs_begin_call(query))
        return false;
    int64_t name = (int64_t)(hs_fingerprint_text(0, call) >> 1);
    int64_t given = (int64_t)(hs_fingerprint(0, &arguments, sizeof arguments) >> 1);
    int64_t extremes[] = {name, -name, given, -given, query->changed, query->resized, query->moved};
    hs_comm_max(query->rank.comm, extremes, HS_COUNT_OF(extremes));
    query->changed = extremes[4];
    query->moved = extremes[6];
    query->resized = extremes[5] || query->moved;
    query->has_been_resized |= query->resized;
    bool ok = (extremes[0] == -extremes[1] ||
               hs_mistake("the ranks made different collective calls at the same time")) &&
              (extremes[2] == -extremes[3] ||
               hs_mistake("the ranks differ in the arguments of %s", call));
    return hs_end_call(query, ok) == H5SIFT_OK;
}
