/* Loads those parts of a worker's box in which the scan's conditions may keep something. Without
 * such conditions, the box is one part. */
#ifndef HS_RUN_SKIP_PARTS_H
#define HS_RUN_SKIP_PARTS_H

#include "run/state.h"

/* Gives a worker its granules and its probe, once its path has set it up. */
bool hs_set_up_skipping(hs_worker *worker);

typedef bool (*hs_part_evaluator)(hs_worker *worker, const hs_box *whole, const hs_box *part);

/* Calls `evaluate` for each part, while the worker's inputs hold it. An input that only sinks
 * need which keep nothing of the part is not read, and has arbitrary values. A spanning tile is
 * evaluated as one part, with such values wherever nothing is kept. */
bool hs_load_needed_parts(hs_worker *worker, const hs_box *box, hs_part_evaluator evaluate);

/* Asks the system to prefetch what some worker will probably soon read of a box. */
void hs_prefetch_needed_parts(hs_worker *worker, const hs_box *box);

/* hs_load_needed_parts may leave its last part to the next call, or to this one. */
bool hs_evaluate_deferred(hs_worker *worker, hs_part_evaluator evaluate);

#endif
