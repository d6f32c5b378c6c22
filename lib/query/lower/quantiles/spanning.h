/* Quantiles of cells whose values fit a worker, which take one pass; see data/spanning.h. */
#ifndef HS_QUERY_LOWER_QUANTILES_SPANNING_H
#define HS_QUERY_LOWER_QUANTILES_SPANNING_H

#include "query/lower/reduction.h"

/* Says whether a statement's quantiles can be found in this way, and on enough threads. */
bool hs_cells_fit_workers(const hs_reduction *reduction);

/* Adds them to the selection from the same value that is waiting for a pass, or submits one. */
bool hs_start_spanning_quantiles(hs_reduction *reduction);

#endif
