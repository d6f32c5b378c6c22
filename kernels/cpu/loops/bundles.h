/* A bundle holds all the sums of a cell's variance or covariance, about a shift.
 *
 * The folds are sums about zero, which need twice the precision of float64 wherever the mean dwarfs
 * the spread. Sums about a shift that lies among the values do not (Chan, Golub and LeVeque), and
 * take a tenth of the arithmetic. Flushing a bundle moves its sums to zero, in double-double or as
 * integers, and adds them to the folds. */
#ifndef HS_CPU_LOOPS_BUNDLES_H
#define HS_CPU_LOOPS_BUNDLES_H

#include "common/folds.h"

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
    /* Flushes and empties the bundles of the first cells. */
    void (*flush)(const hs_moment_plan *plan, const hs_bundles *bundles, int64_t cells);
    /* Flushes one bundle, whose words are adjacent, to the cell that starts at `words`. */
    void (*flush_one)(const hs_moment_plan *plan, double *sums, uint64_t *words, int64_t plane);
} hs_bundle_loops;

extern const hs_bundle_loops hs_bundles_portable, hs_bundles_avx2, hs_bundles_avx512;

#endif
