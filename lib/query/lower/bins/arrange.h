/* A reducer's bins follow its kept axes, but periods take the place of the time. This moves them
 * there once the cells are finished. */
#ifndef HS_QUERY_LOWER_BINS_ARRANGE_H
#define HS_QUERY_LOWER_BINS_ARRANGE_H

#include "query/ir/binning.h"

/* Says whether the reducer's cells are in another order than the result's. */
bool hs_needs_arranging(const hs_grouping *grouping);

/* The same for a result of this shape. If so, arranging transposes matrices, whose rows and columns
 * it puts in `extents`. */
bool hs_find_transposition(const hs_grouping *grouping, const hs_shape *shape, int64_t extents[2]);

/* Puts a column of the reducer's cells, each of `size` bytes, in the order of a result of this
 * shape. It does nothing if the column is NULL. */
bool hs_arrange_cells(const hs_grouping *grouping, const hs_shape *shape, void *column, int size);

#endif
