/* The results that h5sift_record has kept, step by step. A series belongs to the query's set-up, so
 * it lasts when the query is prepared anew. */
#ifndef HS_API_STEPS_SERIES_H
#define HS_API_STEPS_SERIES_H

#include "api/state/state.h"

/* Writes all steps so far. The query must have a series. Collective. */
bool hs_write_series(h5sift_query *query, const char *path);
/* Does nothing if the query has none. */
void hs_drop_series(h5sift_query *query);

#endif
