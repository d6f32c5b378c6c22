/* Guards against a query that has crossed fork(), and turns failures into statuses. */
#include "api/state/call.h"

#include <unistd.h>

h5sift_status hs_end_call(h5sift_query *query, bool ok)
{
    if (ok)
        return H5SIFT_OK;
    query->error = *hs_last_error();
    return query->error.status == HS_MISTAKE ? H5SIFT_MISTAKE : H5SIFT_FAILED;
}

bool hs_begin_call(h5sift_query *query)
{
    if (!query || query->process == getpid())
        return query;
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
