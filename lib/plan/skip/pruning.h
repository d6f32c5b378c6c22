/* Pruning finds the boxes of a scan in which no sink can keep an element, without its large data.
 *
 * Each sink's condition is relaxed to a tree of `and` and `or` over two kinds of test. A bound is a
 * comparison of index() with a number, which is solved for any box. A mask is a part of the
 * condition that varies along few axes, such as `month(time) == 7`, and has a byte for each of its
 * own elements. Every other part counts as true, so a box that is pruned keeps nothing, but one
 * that is left may keep nothing either. */
#ifndef HS_PLAN_SKIP_PRUNING_H
#define HS_PLAN_SKIP_PRUNING_H

#include "base/memory.h"
#include "plan/skip/box_test.h"

typedef struct {
    int32_t value; /* The BOOL of the scan's program that it holds. */
    bool negated;  /* The condition needs that value to be false. */
    hs_axis_set axes;
    hs_shape shape; /* The scan's, with extent 1 along the other axes. */
    int64_t offset; /* Where its bytes lie among those of all masks, in C order. */
    /* For each of its axes, a byte for each coordinate: whether any element there is true. */
    const uint8_t *projections[HS_MAX_AXES];
} hs_mask;

typedef struct {
    /* One for each distinct condition. There are none if the scan cannot be pruned. */
    HS_LIST(const hs_box_test *) tests;
    hs_axis_set axes; /* Those along which any test varies. */
    HS_LIST(hs_mask) masks;
    int64_t mask_bytes;
    uint8_t *bytes; /* The caller allocates and fills these, and then calls hs_complete_masks. */
} hs_pruning;

static inline bool hs_prunes(const hs_pruning *pruning)
{
    return pruning && pruning->tests.count > 0;
}

/* Makes the masks ready for the functions below, once each holds its value. */
bool hs_complete_masks(hs_arena *arena, hs_pruning *pruning);

/* Whether any sink may keep an element of the box, which must not be empty. */
bool hs_may_keep(const hs_pruning *pruning, const hs_box *box);
/* Does the same, and also cuts off margins of the box in which nothing is kept. A narrow margin of
 * an inner axis stays, since whole rows are quicker to read and evaluate. */
bool hs_trim_box(const hs_pruning *pruning, hs_box *box);

#endif
