/* Loops that add a vector to a plain or compensated sum of floats. They compute each summand from
 * its factors in registers, where they also widen it, apply the mask and notice a NaN. Each of
 * those steps would otherwise be a pass over the vector, and take as long as the sum. */
#ifndef HS_CPU_LOOPS_SUMS_H
#define HS_CPU_LOOPS_SUMS_H

#include "cpu/loops/folds.h"

enum { HS_MAX_FACTORS = 3 };

/* What a summand is of its factors, which are multiplied from the left in float64. */
typedef enum {
    HS_SUMMAND_PRODUCT,
    HS_SUMMAND_LAST_ERROR, /* what the last multiplication lost by rounding */
    HS_SUMMAND_BOTH_ERRORS /* that, plus the first one's error times the third factor */
} hs_summand_form;

/* A vector of summands. */
typedef struct {
    hs_factor_input factors[HS_MAX_FACTORS];
    int factor_count;
    bool squares; /* whether the second factor is the first again */
    hs_summand_form form;
    const hs_BOOL *mask; /* NULL, or a padded vector that is clear where the summand is to be 0 */
    /* Bit f: the summand is 0 where factor f is NaN. If any bit is set, `*met_nan` is set when a
     * summand would have been NaN. */
    unsigned skips_nan;
    bool *met_nan;
} hs_summands;

/* Adds row blocks to a sum. A block's offset is a cell, and the span's stride leads from one of its
 * rows to the next. */
typedef void hs_block_sum(const hs_summands *summands, const hs_fold_span *sum,
                          const hs_row_block *blocks, int block_count);

typedef struct {
    /* By whether the sum is compensated. A plain one takes only one factor or the product of two,
     * which leaves it enough registers. */
    hs_block_sum *horizontal[2], *vertical[2];
    /* Writes the summands, for loops that take one element at a time. */
    void (*list)(double *to, const hs_summands *summands, int count);
} hs_sum_loops;

extern const hs_sum_loops hs_sums_portable, hs_sums_avx2, hs_sums_avx512;

#endif
