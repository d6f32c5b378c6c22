/* Loops that add a vector to all the sums of a variance or a covariance at once.
 *
 * Those folds are sums about zero, which need twice the precision of float64 wherever the mean
 * dwarfs the spread. Sums about a shift that lies among the values do not (Chan, Golub and
 * LeVeque), and take a tenth of the arithmetic. So a cell's elements go to a bundle of plain sums
 * about the first of them. Flushing a bundle moves its sums to zero, in double-double, and adds
 * them to the folds.
 *
 * A bundle is checked before its weight grows by more than 16 times. If the shift would lie more
 * than about four standard deviations from the mean, the bundle is flushed, and restarts with the
 * new element as its shift. So cancellation costs at most eight bits, and as a rule one, whatever
 * the values and weights are. */
#ifndef HS_CPU_LOOPS_MOMENTS_H
#define HS_CPU_LOOPS_MOMENTS_H

#include "cpu/loops/folds.h"

/* The words of a bundle, for values x and y. Those of y come last, since a variance has none. */
typedef enum {
    HS_WEIGHTS,
    HS_SHIFT_X,
    HS_SUM_X,
    HS_SQUARES_X,
    HS_PRODUCTS,
    HS_SHIFT_Y,
    HS_SUM_Y,
    HS_SQUARES_Y,
    HS_BUNDLE_WORDS
} hs_moment;

/* From a word of x to the same word of y. It is also the size of a bundle that has no y. */
enum { HS_BUNDLE_HALF = HS_BUNDLE_WORDS / 2 };

/* The folds that one sum of a bundle is flushed to. */
typedef struct {
    const hs_fold *fold; /* NULL if nothing wants the sum */
    /* NULL, or the fold of the rounding errors, or that of an integer's bits from `limb_bits` up.
     */
    const hs_fold *rest;
    int limb_bits;
} hs_moment_folds;

typedef struct {
    hs_moment_folds folds[HS_BUNDLE_WORDS];
    double limits[2]; /* The squares of x and of y stay below these, which keeps integers exact. */
    bool paired, weighted;
} hs_moment_plan;

/* Word w of the bundle of cell c is sums[c * cell_step + w * word_step]. An empty one is all zeros.
 * It is flushed to cell c of `words`, which are laid out as in a state of `plane` cells. */
typedef struct {
    double *sums;
    int64_t cell_step, word_step;
    uint64_t *words;
    int64_t plane;
} hs_bundles;

typedef struct {
    const hs_moment_plan *plan;
    hs_bundles bundles;
    hs_factor_input factors[3]; /* x, y and the weight, as far as the plan has them */
    const hs_BOOL *mask;        /* NULL, or the elements to add */
    unsigned skips_nan;         /* bit f: an element is left out if factor f is NaN */
    /* The loops set these. Each restart takes as long as dozens of elements. */
    bool met_nan;
    int restarts;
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
    /* Flushes and empties the bundles of the first cells. */
    void (*flush)(const hs_moment_plan *plan, const hs_bundles *bundles, int64_t cells);
} hs_moment_loops;

extern const hs_moment_loops hs_moments_portable, hs_moments_avx2, hs_moments_avx512;

#endif
