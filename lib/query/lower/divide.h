/* Decides which rank takes which elements of a sink that reads arrays which are divided among the
 * ranks. The largest such operand decides, and every rank gets a copy of any other whose elements
 * are not where they are needed. */
#ifndef HS_QUERY_LOWER_DIVIDE_H
#define HS_QUERY_LOWER_DIVIDE_H

#include "query/ir/state.h"

/* Sets the sink's `division`, or clears its `hoisted` if copies must come first. */
bool hs_divide_sink(hs_job *job, hs_sink *sink);

#endif
