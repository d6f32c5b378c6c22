/* Evaluates conditions ahead of their scan. That happens on the cores whatever the scan's device,
 * since the host must know the outcome before it reads on. */
#ifndef HS_RUN_SKIP_EVALUATOR_H
#define HS_RUN_SKIP_EVALUATOR_H

#include "run/input_buffer.h"

typedef struct {
    const hs_task *task; /* It has only selectors. */
    const hs_fetches *fetches;
    hs_input_buffer *inputs; /* One for each fetch, in the host's memory. */
    hs_executor *executor;
    hs_view *views;
    hs_rows *rows;
} hs_evaluator;

/* The first three fields must be set. Closing also accepts an evaluator that is all zeros. */
bool hs_evaluator_open(hs_evaluator *evaluator, hs_arena *arena);
void hs_evaluator_close(hs_evaluator *evaluator);

/* The part of a box that starts `done` elements into it, has at most `limit` consecutive ones, and
 * can be evaluated at once. */
hs_box hs_evaluator_step(const hs_evaluator *evaluator, const hs_box *box, int64_t done,
                         int64_t limit);
/* Runs the selectors on such a part, which the inputs must hold. */
bool hs_evaluator_run(hs_evaluator *evaluator, const hs_box *step);

#endif
