/* Adds rows with SIMD: horizontally if a row shares a cell, and vertically if it goes to
 * neighbouring cells. */
#ifndef HS_CPU_REDUCE_ROWS_H
#define HS_CPU_REDUCE_ROWS_H

#include "cpu/reduce/inputs.h"

/* Adds row blocks to the folds, in the state or in the replicas. */
void hs_fold_blocks(hs_vector_reduction *vector, const hs_row_block *blocks, int block_count,
                    int64_t row_stride, bool to_replicas);
/* Handles many short rows that go to the same cells, as in a sum of an (N, 3) array over N. With
 * the copies of those cells side by side in the replicas, consecutive rows form one long row.
 * This adds the first such block, and removes it from the vector's list. */
void hs_replicate_short_rows(hs_vector_reduction *vector);
/* The elements of a transposed array's row go to cells that lie far apart. If several rows go to
 * the same cells, they are first summed in the contiguous replicas, so that the strided access
 * happens once. Returns false, with nothing added, if that does not apply. */
bool hs_buffer_distant_cells(hs_vector_reduction *vector);

#endif
