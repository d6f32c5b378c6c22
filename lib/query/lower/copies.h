/* A statement may take its cells in several passes, as batches of bins and slabs of quantiles do.
 * Passes that share compressed chunks would each decode them again. Such inputs are therefore first
 * copied to scratch, in a pass of their own, and the later passes read the copies. */
#ifndef HS_QUERY_LOWER_COPIES_H
#define HS_QUERY_LOWER_COPIES_H

#include "query/ir/outcome.h"
#include "query/ir/sinks.h"

/* How the passes go through a sink's elements: in boxes of one shape, each so many times. */
typedef struct {
    hs_sink *whole;
    hs_shape box;
    double times;
    const int32_t *other_nodes; /* that they evaluate too; any may be HS_NONE */
    int other_count;
} hs_repeated_reads;

typedef struct hs_input_copy hs_input_copy;
typedef HS_LIST(hs_input_copy *) hs_input_copies;

/* Lists the inputs that are worth copying, of which there may be none. Statements share their
 * copies. */
bool hs_choose_copies(hs_job *job, const hs_repeated_reads *reads, hs_input_copies *copies);
HS_MUST_USE hs_outcome hs_await_copies(hs_job *job, const hs_input_copies *copies);
/* A statement that has waited for them calls this as it concludes, since spilling follows that. */
bool hs_open_copies(hs_job *job, const hs_input_copies *copies);

/* Once the copies are open, these replace the inputs with them. */
int32_t hs_node_of_copies(hs_job *job, const hs_input_copies *copies, int32_t node);
void hs_read_copies(hs_job *job, const hs_input_copies *copies, hs_sink *sink);

#endif
