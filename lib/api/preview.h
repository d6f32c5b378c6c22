/* A dry run cannot tell how long a range of coordinates is, or how many periods there are. So to
 * explain a job, it is repeated as a preview, which really runs the small scans at the job's start
 * that such things follow from. */
#ifndef HS_API_PREVIEW_H
#define HS_API_PREVIEW_H

#include "api/state/state.h"

/* Replaces the dry run's planned reads and results with a preview's. If that meets
 * an error, they stay as they are, and the run will report it. Collective. */
bool hs_preview(h5sift_query *query);

/* Frees the dry run, and any preview. */
void hs_drop_dry_run(hs_preparation *prepared);

#endif
