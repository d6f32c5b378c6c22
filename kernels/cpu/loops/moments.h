/* Loops that add a vector to the bundles of bundles.h. A bundle takes its shift from one of its
 * first elements.
 *
 * A bundle is checked before its weight grows by more than 16 times. If the shift would lie more
 * than about four standard deviations from the mean, the bundle is flushed, and restarts with the
 * new element as its shift. So cancellation costs at most eight bits, and as a rule one, whatever
 * the values and weights are. */
#ifndef HS_CPU_LOOPS_MOMENTS_H
#define HS_CPU_LOOPS_MOMENTS_H

#include "cpu/loops/bundles.h"
#include "cpu/loops/folds.h"

typedef struct {
    const hs_moment_plan *plan;
    hs_bundles bundles;
    hs_factor_input factors[3]; /* x, y and the weight, as far as the plan has them */
    const hs_BOOL *mask;        /* NULL, or the elements to add */
    unsigned skips_nan;         /* bit f: an element is left out if factor f is NaN */
    /* The loops set these. The last two tell of their slow paths. */
    bool met_nan;
    int restarts;
    int64_t singles; /* the elements of rows that were added one at a time */
} hs_moment_input;

/* Adds row blocks, as an hs_block_fold does. */
typedef void hs_block_moments(hs_moment_input *input, const hs_row_block *blocks, int block_count,
                              int64_t row_stride);

typedef struct {
    hs_block_moments *horizontal; /* It flushes each row, and so needs no `bundles.sums`. */
    hs_block_moments *vertical;   /* `cell_step` must be 1. */
    /* Adds element indices[k], or k if there are no indices, to cells[k], for each k from `first`
     * to `end`. The factors must be F64, `word_step` must be 1,
     * and the mask is not used. */
    void (*scatter)(hs_moment_input *input, const int32_t *cells, const int32_t *indices, int first,
                    int end);
} hs_moment_loops;

extern const hs_moment_loops hs_moments_portable, hs_moments_avx2, hs_moments_avx512;

#endif
