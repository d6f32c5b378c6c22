/* Finishes a reducer's cells on the host. What each statistic means is in common/finish.h. */
#ifndef HS_QUERY_LOWER_FINISH_H
#define HS_QUERY_LOWER_FINISH_H

#include "common/finish.h"

/* Writes each cell of a state to the finisher's columns. It fails if a cell has no right value,
 * which happens only to integers. */
bool hs_finish_cells(const hs_finisher *finisher, const hs_state *state, void *const *columns);

/* Fails in the same way, given the remarks of cells that a device has finished. */
bool hs_heed_remarks(const hs_finisher *finisher, uint64_t remarks);

#endif
