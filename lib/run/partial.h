/* Partial results. A worker adds to a private copy of the cells that its box touches, which
 * needs no lock and stays in cache. When a box touches other cells, the copy is added to the
 * rank's total. The cells of a streamed reducer are complete by then, so they are finished and
 * go to its store. */
#ifndef HS_RUN_PARTIAL_H
#define HS_RUN_PARTIAL_H

#include "run/state.h"

/* Makes every partial result cover the cells of this box, passing on those that held others. */
bool hs_move_partials(hs_worker *worker, const hs_box *taken);
/* Passes on every partial result, and adds the worker's tallies to the sinks'. */
bool hs_finish_partials(hs_worker *worker);

#endif
