/* Adds long rows to the folds of extremes, without first making a key of each element. */
#ifndef HS_CPU_REDUCE_EXTREMES_H
#define HS_CPU_REDUCE_EXTREMES_H

#include "cpu/reduce/inputs.h"

/* Says whether the loops of extremes.h serve fold k. They need long rows, along which the positions
 * rise evenly, or stay the same if the elements go to different cells. */
bool hs_compares_in_own_type(const hs_vector_reduction *vector, int k, bool to_replicas);
/* Adds row blocks to a fold for which hs_compares_in_own_type holds. If `met_nan` is not NULL,
 * it is the sentinel. */
void hs_fold_extreme(const hs_vector_reduction *vector, int k, const hs_row_block *blocks,
                     int block_count, int64_t row_stride, bool to_replicas, bool *met_nan);

#endif
