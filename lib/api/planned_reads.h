/* The reads that a plan lists. A dry run gives figures for whole scans. Explaining a job also reads
 * the small arrays with which scans are pruned, and lowers the figures to what that leaves. */
#ifndef HS_API_PLANNED_READS_H
#define HS_API_PLANNED_READS_H

#include "api/state/state.h"

/* Adds the fetches of a scan that has been forecast to the plan's latest pass. */
bool hs_note_reads(hs_preparation *prepared, const hs_execution *execution);

/* Lowers the figures of the reads that have been noted since the last call. Collective. */
bool hs_prune_planned_reads(h5sift_query *query);

/* Gives the job a warning for each input that its scans decode repeatedly for lack of scratch
 * space. They must have been forecast or run. */
bool hs_warn_of_repeated_decoding(hs_job *job, hs_execution *const *executions, int32_t count);

#endif
