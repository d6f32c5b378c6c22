/* Asks a selector for the quantiles of its cells, in place of its rows.
 *
 * Every tile of its scan spans the reduced axes, so that one worker has all values of a cell, and
 * finishes it at once. The selector keeps every element. Its first output is the value, and the
 * second is the bin or the weight if there is one. The result has one row for each cell, like that
 * of a streamed reducer, and the number of NaN is tallied as missing. Such a scan runs on the
 * cores. */
#ifndef HS_DATA_SPANNING_H
#define HS_DATA_SPANNING_H

#include "order_statistics.h"

typedef struct hs_spanning_request {
    hs_order_statistics statistics;
    const char *name; /* of the first statement that needs it */
    /* What a worker holds for each index of the kept axes that it evaluates at once, and what it
     * holds whatever their number. All selectors of a scan share the scratch space. */
    int64_t cell_bytes, scratch_bytes;
    int32_t batch; /* requests that together would not fit a worker differ in this */
    bool alone;    /* it shares its scan with no other sink */
} hs_spanning_request;

#endif
