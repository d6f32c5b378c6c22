/* Selects the quantiles of cells whose values all lie in the host's memory. kernels/cpu implements
 * this, with the instruction set of a CPU executor.
 *
 * The values are a selector's rows, or a column as it is stored. In the second case the tile gives
 * that selector NULL for its `outputs`, and the executor leaves it out. */
#ifndef HS_ORDER_STATISTICS_H
#define HS_ORDER_STATISTICS_H

#include "backend.h"

/* One quantile of each cell. It is written as a float64, `offset` bytes into the cell's element of
 * a column. */
typedef struct {
    double fraction;
    bool is_median;
    int32_t column, offset;
} hs_wanted_quantile;

/* What is selected from one value. NaN is left out, and a cell without values gives NaN. */
typedef struct {
    hs_type type; /* F32, F64, I32, or an integer of 8 or 16 bits */
    hs_axis_set kept_axes;
    int64_t length; /* the elements along the other axes together, from 1 to 2^31 - 1 */
    /* If this is not 0, those elements are divided among so many bins, each of which is a cell. */
    int32_t bins;
    bool bins_vary; /* an element's bin may change along the kept axes */
    bool weighted;  /* see weighted_quantiles.h; there are then no bins, and the type is a float */
    const hs_wanted_quantile *wanted; /* in the order of their fractions */
    int32_t count;
    const int32_t *sizes; /* of the elements of each column */
} hs_order_statistics;

/* A box that holds all values of its cells. It may be shorter than `length` along the reduced axes,
 * if a condition leaves out the rest. */
typedef struct {
    hs_box box;
    hs_view values;
    const int32_t *bins;   /* of the box's elements in C order; a negative one leaves it out */
    const double *weights; /* in C order, as the values then are; 0 leaves an element out */
    void *const *columns;  /* receive the box's cells in C order */
    void *scratch;         /* aligned to 64 bytes, and as large as the function below asks */
} hs_spanning_box;

int64_t hs_order_statistics_scratch_bytes(const hs_order_statistics *statistics);

/* Returns the number of NaN among the elements that have a bin, or HS_NONE if the weights of a cell
 * sum to infinity. */
int64_t hs_select_order_statistics(hs_executor *executor, const hs_order_statistics *request,
                                   const hs_spanning_box *box);

#endif
