/* Operands whose fastest axes differ, such as a(y, x) and b(x, y). A tile that is one run of the
 * first would take a single element from each run of the second, so such tiles are square. */
#ifndef HS_PLAN_CROSSING_H
#define HS_PLAN_CROSSING_H

#include "plan/fetch.h"

/* The scan's axis along which a fetch's records lie closest together, or HS_NONE. */
int hs_fastest_axis(const hs_task *task, const hs_fetch *fetch);

/* If a fetch runs across this axis of the scan, and both axes are long, returns the fetch's own
 * axis that follows it. Otherwise it returns HS_NONE. */
int hs_crossed_axis(const hs_task *task, const hs_fetch *fetch, int axis);

/* The same, but only if a core should transpose the fetch's slabs as it reads them. */
int hs_transposed_axis(const hs_task *task, const hs_fetch *fetch, int axis);

#endif
