/* Finds the elements of a vector that count for a reducer.
 *
 * Most vectors have no NaN, and a pass to make sure of that would take as long as a sum. So the
 * tests of the values that one fold reads, the sentinel, are deferred. That fold is added to first.
 * Its loops skip any NaN and report it, and only then are the tests applied. */
#ifndef HS_CPU_REDUCE_PRESENCE_H
#define HS_CPU_REDUCE_PRESENCE_H

#include "cpu/reduce/inputs.h"

/* Chooses a reducer's sentinel, and puts its tests last. The folds' sources must be known. */
void hs_plan_presence(hs_accumulator *accumulator, const hs_presence_tests *listed);
/* Sets the vector's mask and bins, and tallies what they leave out. It may defer tests. */
void hs_mask_vector(hs_vector_reduction *vector);
/* Does that again with all tests, if any were deferred. */
void hs_apply_deferred_tests(hs_vector_reduction *vector);

#endif
