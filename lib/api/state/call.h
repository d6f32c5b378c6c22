/* What every public call does on its way in and out. */
#ifndef HS_API_STATE_CALL_H
#define HS_API_STATE_CALL_H

#include "api/state/state.h"

/* Starts a call that may use threads, the GPU or other ranks. It fails if the query is NULL, or if
 * it was inherited through fork(), which leaves those behind; the query's message then says so. */
bool hs_begin_call(h5sift_query *query);
/* Returns the call's status. After a failure it copies the thread's error into the query. */
h5sift_status hs_end_call(h5sift_query *query, bool ok);

#endif
