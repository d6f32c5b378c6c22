/* The arguments that every loop of a fold takes. */
#ifndef HS_CPU_LOOPS_FOLD_INPUT_H
#define HS_CPU_LOOPS_FOLD_INPUT_H

#include "common/folds.h"

/* One fold of a state, and a vector to add to it. */
typedef struct {
    const hs_fold *fold;
    uint64_t *words;
    int64_t plane;
    const void *values;
    const int64_t *positions; /* of an extreme's values */
    const char *upcoming;     /* the values of a later vector, to prefetch, or else `values` */
} hs_fold_input;

/* One factor of a sum of floats. */
typedef struct {
    const void *values;
    const char *upcoming; /* as in hs_fold_input */
    hs_type type;         /* F32, F64 or I32 */
} hs_factor_input;

#endif
