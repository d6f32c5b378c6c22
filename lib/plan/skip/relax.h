/* Relaxes the conditions of a task to the tests with which it is pruned. */
#ifndef HS_PLAN_SKIP_RELAX_H
#define HS_PLAN_SKIP_RELAX_H

#include "data/task.h"
#include "plan/skip/pruning.h"

typedef struct {
    int64_t memory;      /* The most bytes for all masks. */
    int threads;         /* One thread fills the masks while these wait. */
    const bool *unknown; /* NULL, or for each value whether it must not be relied on. */
} hs_pruning_options;

/* Finds the tests and lays out the masks. The scan must have elements, and every sink a
 * condition. It gives the same result on every rank. */
bool hs_plan_pruning(hs_arena *arena, const hs_task *task, const hs_pruning_options *options,
                     hs_pruning *pruning);

#endif
