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

typedef struct {
    const void *values;
    /* For byte b of the values, the loop prefetches byte b >> `prefetch_shift` from here. */
    const char *upcoming;
    int prefetch_shift;
    hs_type type; /* F32, F64 or I32 */
} hs_factor_input;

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

/* Several compensated sums of one cell, side by side in a cache line. */
enum { HS_BUNDLE_SUMS = 4 };
typedef struct {
    double high[HS_BUNDLE_SUMS], low[HS_BUNDLE_SUMS];
} hs_sum_bundle;

typedef struct {
    hs_block_sum *horizontal[2], *vertical[2]; /* by whether the sum is compensated */
    /* Writes the summands, for loops that take one element at a time. */
    void (*list)(double *to, const hs_summands *summands, int count);
    /* Adds summands[s][i] to sum s of bundles[cells[i]]. */
    void (*scatter_bundles)(hs_sum_bundle *bundles, const double *const *summands,
                            const int32_t *cells, int count);
    /* Adds sum s of each bundle to a fold, which is a compensated sum or a count. */
    void (*merge_bundles)(hs_fold_kind kind, hs_fold_span into, const hs_sum_bundle *bundles, int s,
                          int64_t cells);
} hs_sum_loops;

extern const hs_sum_loops hs_sums_portable, hs_sums_avx2, hs_sums_avx512;

#endif
