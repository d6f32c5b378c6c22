/* The inner loops, each of which works on one vector of elements. The sources in loops/ are
 * compiled once for each instruction set, and each exports a table of function pointers.
 * backend.c picks one set of tables at run time.
 *
 * A mask is a vector of BOOL. An elementwise loop may write over an operand of the same size. */
#ifndef HS_CPU_LOOPS_H
#define HS_CPU_LOOPS_H

#include "cpu/loops/bins.h"
#include "cpu/loops/bundles.h"
#include "cpu/loops/extremes.h"
#include "cpu/loops/finish.h"
#include "cpu/loops/folds.h"
#include "cpu/loops/masks.h"
#include "cpu/loops/moments.h"
#include "cpu/loops/moves.h"
#include "cpu/loops/operations.h"
#include "cpu/loops/order.h"
#include "cpu/loops/sums.h"
#include "cpu/loops/vector.h"

typedef struct {
    const hs_operation_loops *operations;
    const hs_move_loops *moves;
    const hs_bin_loops *bins;
    const hs_mask_loops *masks;
    const hs_fold_loops *folds;
    const hs_sum_loops *sums;
    const hs_moment_loops *moments;
    const hs_bundle_loops *bundles;
    const hs_extreme_loops *extremes;
    const hs_order_loops *order;
    const hs_finish_loops *finish;
} hs_loops;

#endif
