/* Adds a vector whose bins come in long runs. */
#ifndef HS_CPU_REDUCE_BIN_RUNS_H
#define HS_CPU_REDUCE_BIN_RUNS_H

#include "cpu/reduce/inputs.h"

/* Returns whether the bins come in runs that are worth adding with SIMD, as the months along a
 * time axis do. If so, it sets the number of times that the bin changes. */
bool hs_has_long_runs(const hs_vector_reduction *vector, int *changes);
/* Adds a vector for which hs_has_long_runs holds, and has found this many changes. */
void hs_fold_bin_runs(hs_vector_reduction *vector, int changes);

#endif
