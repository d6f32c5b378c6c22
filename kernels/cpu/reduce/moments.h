/* Adds a vector to the folds that moments.h has found, where their loops suit it. Each function
 * returns the bits of the folds that it has added to, which are none or all of them. */
#ifndef HS_CPU_REDUCE_MOMENTS_H
#define HS_CPU_REDUCE_MOMENTS_H

#include "cpu/reduce/inputs.h"

/* Takes row blocks as hs_fold_blocks does, and stands in for a sentinel among its folds. */
unsigned hs_fold_moments(hs_vector_reduction *vector, const hs_row_block *blocks, int block_count,
                         int64_t row_stride, bool to_replicas);
/* Adds the selected elements to these cells, which count from `first_cell`. No presence test may
 * still be deferred. */
unsigned hs_scatter_moments(const hs_vector_reduction *vector, const hs_selection_vector *selection,
                            const int32_t *cells, int64_t first_cell);

#endif
