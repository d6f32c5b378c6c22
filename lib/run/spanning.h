/* A worker's part in selecting quantiles from tiles that span the reduced axes (data/spanning.h).
 *
 * It takes a tile in parts, which span those axes too. The scan's program writes each selector's
 * values of a part to a buffer, from which the quantiles are selected. A value that is a column as
 * it is stored needs neither: it is read where it lies. */
#ifndef HS_RUN_SPANNING_H
#define HS_RUN_SPANNING_H

#include "run/state.h"

/* Sets up the collector that takes a selector's finished cells to its store. */
bool hs_make_spanning_output(hs_worker *worker, int32_t selector);
/* Gives the worker its buffers for all such selectors. */
void hs_lay_out_spanning(hs_worker *worker, hs_suballocator *host);

/* Whether any sink of the task needs the program to run. */
bool hs_needs_program(const hs_task *task);
/* Iterates over the parts of a tile, each of which becomes the worker's `part`. Start with *done at
 * 0. Returns false when none is left. */
bool hs_next_spanning_part(hs_worker *worker, const hs_box *tile, int64_t *done);

/* These come before and after the program runs on a box within the part. */
void hs_reserve_values(hs_worker *worker, int32_t selector, const hs_box *box);
void hs_collect_values(hs_worker *worker, int32_t selector, const hs_box *box);

/* Selects the quantiles of the part's cells, and passes them to the collectors. The worker's views
 * must be those of the part. */
bool hs_select_from_part(hs_worker *worker);
/* Takes the place of all that for a part in which no condition keeps anything. */
bool hs_finish_empty_part(hs_worker *worker);

#endif
