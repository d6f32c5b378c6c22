/* Compares a fetch's fastest axis with the scan's. */
#include "plan/crossing.h"

#include <stdlib.h>

enum { SHORTEST_SIDE = 16 }; /* Along a shorter axis, a whole run is a cache line or so. */

int hs_fastest_axis(const hs_task *task, const hs_fetch *fetch)
{
    const int64_t *strides = fetch->array->strides;
    int chosen = HS_NONE;
    for (int d = 0; d < fetch->axes; d++) {
        if (fetch->scan_axis[d] != HS_NONE && task->scan.shape.extent[fetch->scan_axis[d]] > 1 &&
            (chosen == HS_NONE || fetch->layout || llabs(strides[d]) <= llabs(strides[chosen])))
            chosen = d;
    }
    return chosen == HS_NONE ? HS_NONE : fetch->scan_axis[chosen];
}

int hs_crossed_axis(const hs_task *task, const hs_fetch *fetch, int axis)
{
    const int64_t *extent = task->scan.shape.extent;
    int own = hs_fastest_axis(task, fetch);
    if (axis == HS_NONE || own == HS_NONE || own == axis ||
        hs_min(extent[own], extent[axis]) < SHORTEST_SIDE)
        return HS_NONE;
    for (int d = 0; d < fetch->axes; d++) {
        if (fetch->scan_axis[d] == axis)
            return d;
    }
    return HS_NONE;
}

int hs_transposed_axis(const hs_task *task, const hs_fetch *fetch, int axis)
{
    int64_t size = fetch->record_size;
    bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
    return fetch->layout && is_word ? hs_crossed_axis(task, fetch, axis) : HS_NONE;
}
