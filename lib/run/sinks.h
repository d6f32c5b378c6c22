/* The memory in which an execution's sinks end: a total for each reducer, or a store for its
 * finished cells, and a store for each selector. */
#ifndef HS_RUN_SINKS_H
#define HS_RUN_SINKS_H

#include "run/state.h"

/* Sets the execution's `total_bytes` and `result_bytes`. It allocates nothing. */
void hs_size_totals(hs_execution *execution);

/* Creates the totals and stores, or empties those of an earlier run. */
bool hs_ready_sinks(hs_execution *execution);

/* Frees what only another run would need. The results stay valid. */
void hs_trim_sinks(hs_execution *execution);
/* Frees the results that the job needed only until it had accepted the pass. */
void hs_release_transient_sinks(hs_execution *execution);
void hs_release_sinks(hs_execution *execution);

#endif
