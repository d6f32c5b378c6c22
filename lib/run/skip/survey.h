/* The survey of a scan computes the masks with which it is pruned (plan/skip/pruning.h), from
 * coordinates and other small arrays. The ranks share that reading, and all get every mask. */
#ifndef HS_RUN_SKIP_SURVEY_H
#define HS_RUN_SKIP_SURVEY_H

#include "data/task.h"
#include "input/read/types.h"
#include "plan/skip/pruning.h"
#include "run/rank.h"

/* Makes the pruning for a task's conditions, ready for use, and sets *read if it reads.
 * `unknown` is as in hs_pruning_options. Collective. */
bool hs_survey(hs_rank *rank, hs_arena *arena, const hs_task *task, const bool *unknown,
               hs_pruning *pruning, hs_read_totals *read);

#endif
