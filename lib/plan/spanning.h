/* Sizes the tiles of a task with quantiles, which span the reduced axes (data/spanning.h). */
#ifndef HS_PLAN_SPANNING_H
#define HS_PLAN_SPANNING_H

#include "plan/fetch.h"

/* Returns the elements that a tile needs, so that this fetch is read in long runs, and yet each of
 * so many workers has some tiles. */
int64_t hs_spanning_tile_elements(const hs_task *task, const hs_fetch *fetch, int workers);

/* Returns what a worker with this budget holds to select from such a tile. Sets *part_cells to the
 * indices of the kept axes that it evaluates at once. */
int64_t hs_spanning_worker_bytes(const hs_task *task, const int64_t *extent, int64_t budget,
                                 int64_t *part_cells);

#endif
