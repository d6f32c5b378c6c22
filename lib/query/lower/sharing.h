/* Statistics with the same axes, bins and conditions share one reducer, which has each of their
 * folds once. Its result has a finisher for each of them, and all of their columns. */
#ifndef HS_QUERY_LOWER_SHARING_H
#define HS_QUERY_LOWER_SHARING_H

#include "query/ir/sinks.h"

/* Gives a task its reducers and their requests, for these sinks, whose values are numbers within
 * its scan. The task has room for a request for each sink. */
bool hs_place_reducers(hs_job *job, hs_sink *const *sinks, int32_t count, hs_task *task);

/* After its pass, gives a sink that shares a reducer its own part of the result. */
void hs_take_share(hs_sink *sink);

#endif
