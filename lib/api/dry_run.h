/* A dry run compiles and plans the job without reading data. It finds mistakes in late statements
 * at once, and gives the plan its figures. */
#ifndef HS_API_DRY_RUN_H
#define HS_API_DRY_RUN_H

#include "api/state/state.h"

/* Repeats the dry run until it has options with which the job fits the budget, and leaves both in
 * the preparation, with the planned reads. Sets *working_memory to what the job needs apart from
 * selected rows. The inputs must be open. Collective. */
bool hs_fit_to_budget(h5sift_query *query, int64_t *working_memory);

#endif
