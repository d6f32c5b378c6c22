/* Finds the folds of a reducer that make up a variance or a covariance, and keeps the bundles that
 * take their elements. loops/bundles.h explains those, and reduce/moments.h adds to them. */
#ifndef HS_CPU_MOMENTS_H
#define HS_CPU_MOMENTS_H

#include "cpu/context.h"

/* Plans the moments of every reducer, and allocates bundles. Returns false after hs_fail. */
bool hs_moments_open(hs_executor *executor);
/* Prepares for a new state, and discards anything pending. */
void hs_moments_begin(hs_accumulator *accumulator);
/* Makes the bundles stand for the cells of the state or of its replicas, and returns false if they
 * cannot. Each bundle's words are adjacent if they are `scattered` to. */
bool hs_aim_bundles(const hs_executor *executor, hs_accumulator *accumulator, bool to_replicas,
                    bool scattered);
/* Adds the bundles to the cells that they stand for, and empties them. */
void hs_flush_bundles(const hs_executor *executor, hs_accumulator *accumulator);

#endif
