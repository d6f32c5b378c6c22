/* Loops that add a vector to the fold of a minimum, a maximum or the position of one. They compare
 * the values in their stored type, of which a SIMD register holds up to eight times as many as of
 * the 64-bit keys in a state. */
#ifndef HS_CPU_LOOPS_EXTREMES_H
#define HS_CPU_LOOPS_EXTREMES_H

#include "common/folds.h"
#include "cpu/walk.h"

/* One fold of a state, and a vector to add to it. A NaN is never added. */
typedef struct {
    hs_fold_kind kind;
    uint64_t *words;
    int64_t plane;
    const void *values;
    hs_type type;        /* an integer of any size, F32 or F64 */
    const hs_BOOL *mask; /* the elements to add, or NULL for all */
    bool ties_zeros;     /* -0 counts as +0 */
    /* The words are 32-bit keys, as hs_state_layout describes. That is possible for MIN and MAX of
     * at most 32 bits. */
    bool narrow;
    /* Every cell gets an element and there is never a mask, so narrow keys of integers are no wider
     * than their values. */
    bool full;
    const char *upcoming; /* the values of a later vector, to prefetch */
    bool *met_nan;        /* if not NULL, this is set when the values may have a NaN */
    /* ARGMAX, ARGMIN: the position of a block's first element, and the steps along a row and from
     * row to row. The first step is positive in a horizontal loop, and 0 in a vertical one. */
    uint64_t position, steps[2];
} hs_extreme_input;

typedef struct {
    /* Returns the bits of the value that loses every comparison. */
    uint64_t (*loser)(const hs_extreme_input *input);
    /* Adds each row of a block to one cell. Rejected elements must hold the loser. */
    void (*horizontal)(const hs_extreme_input *input, hs_row_block block, int64_t row_stride);
    /* Adds each element of a row to a cell of its own. Returns false if narrow keys cannot tell one
     * of the values from an empty cell. The caller then widens them, and adds the block again. */
    bool (*vertical)(const hs_extreme_input *input, hs_row_block block, int64_t row_stride);
    /* Turns narrow keys into those of the fold, in place. */
    void (*widen)(const hs_extreme_input *input, int64_t cells);
} hs_extreme_loops;

extern const hs_extreme_loops hs_extremes_portable, hs_extremes_avx2, hs_extremes_avx512;

#endif
