/* A faster way to scatter the compensated sums of binned moments. In a state, each word of a cell
 * lies in another cache line, and each sum takes its own scalar additions. A bundle holds four sums
 * of a cell in one line, and adds to them with SIMD. The bundles are added to the state at its end.
 */
#ifndef HS_CPU_BUNDLES_H
#define HS_CPU_BUNDLES_H

#include "cpu/context.h"

/* Gives bundles to each reducer that gains by them, while there is room. Returns false after
 * hs_fail. */
bool hs_bundles_open(hs_executor *executor);
/* Returns a bit for each fold that a scatter should add to the bundles of the current state. */
unsigned hs_bundled_folds(const hs_accumulator *accumulator);
/* Returns the current state's bundles for the folds from `bundles.folds[first]` on. */
hs_sum_bundle *hs_use_bundles(hs_accumulator *accumulator, int first);
/* Discards what is pending. */
void hs_clear_bundles(hs_accumulator *accumulator);
/* Adds what is pending to the state, which must be in HS_LAYOUT_PLAIN. */
void hs_flush_bundles(const hs_executor *executor, hs_accumulator *accumulator);

#endif
