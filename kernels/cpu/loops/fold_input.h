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
    const void *second;   /* the factors of a product, or the positions of an extreme */
    const char *upcoming; /* for sums: the values of a later vector, to prefetch */
    /* If this is not NULL, F32 and F64 skip any NaN, and then set it. The rows must be long. */
    bool *met_nan;
} hs_fold_input;

#endif
