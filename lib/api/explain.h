/* The dry run reads nothing, so its figures are for whole scans. Explaining a job also reads the
 * small arrays with which scans are pruned, and lowers the figures to what that leaves. */
#ifndef HS_API_EXPLAIN_H
#define HS_API_EXPLAIN_H

#include "api/state/state.h"

/* Notes that a planned read of this fetch shrinks if the scan is pruned. */
bool hs_note_prunable(hs_preparation *prepared, const hs_execution *execution,
                      const hs_fetch *fetch, h5sift_planned_read *read);

/* Lowers the figures of the reads that have been noted since the last call. Collective. */
bool hs_prune_planned_reads(h5sift_query *query);

#endif
