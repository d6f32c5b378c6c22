/* Divides a region of a scan among the ranks, along one axis and at the boundaries of tiles. */
#ifndef HS_PLAN_SHARES_H
#define HS_PLAN_SHARES_H

#include "plan/cuts.h"
#include "plan/skip/pruning.h"

typedef struct {
    const hs_task *task;
    const hs_tiling *tiling;
    const hs_pruning *pruning; /* or NULL */
    hs_box region;
    const hs_cuts *cuts; /* For each axis, with the tiles of the region. */
} hs_shared_region;

/* Returns the axis that is split, and sets where a rank's share starts and ends along it. Returns
 * HS_NONE if no axis may be split. */
int hs_share_region(const hs_shared_region *s, int rank, int ranks, int64_t bounds[2]);

#endif
