/* Checks indices against the extent of an axis. */
#include "query/bind/lookups/indices.h"

#include "query/ir/graph.h"
#include "query/parse/limits.h"

int32_t hs_is_within(hs_job *job, const hs_term *index, int64_t extent)
{
    hs_graph *graph = &job->graph;
    int32_t end = hs_integer(graph, extent == HS_UNKNOWN ? HS_MAX_ELEMENTS : extent);
    int32_t from_start = hs_apply(graph, HS_OP_LESS_EQUAL_I64, hs_integer(graph, 0), index->node);
    int32_t before_end = hs_apply(graph, HS_OP_LESS_I64, index->node, end);
    return hs_and(graph, index->valid, hs_and(graph, from_start, before_end));
}
