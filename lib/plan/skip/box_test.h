/* A node of the tree to which pruning relaxes a condition. relax.c builds the trees, and pruning.c
 * applies them. NULL stands for a test that every box passes. */
#ifndef HS_PLAN_SKIP_BOX_TEST_H
#define HS_PLAN_SKIP_BOX_TEST_H

#include "common/types.h"

typedef struct hs_box_test {
    enum { HS_TEST_BOTH, HS_TEST_EITHER, HS_TEST_MASK, HS_TEST_BOUND } kind;
    hs_axis_set axes;
    const struct hs_box_test *first, *second;
    int32_t mask;
    /* A bound holds where the sum of sign * steps[axis] * coordinate is at most `most`. */
    const int64_t *steps;
    int64_t sign, most;
} hs_box_test;

#endif
