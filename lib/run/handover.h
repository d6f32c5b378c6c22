/* Lets an execution give up the memory that holds a result, so that a caller can keep the result
 * without a copy. The execution allocates another block if it runs again. */
#ifndef HS_RUN_HANDOVER_H
#define HS_RUN_HANDOVER_H

#include "run/state.h"

/* One allocation, which may hold several columns of a sink's result. */
typedef struct {
    void *memory;
    const void *last_column; /* Every column in the block starts between `memory` and here. */
} hs_result_block;

/* If one of the execution's columns starts at `column`, and its block is worth keeping, returns
 * that block. The caller then owns it, and must keep it for as long as the results are read.
 * Otherwise the block's `memory` is NULL. */
hs_result_block hs_give_up_block(hs_execution *execution, const void *column);

#endif
