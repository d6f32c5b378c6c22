/* The conditions of a scan's sinks, and smaller tasks that compute only some of a scan's values. */
#ifndef HS_PLAN_SKIP_CONDITIONS_H
#define HS_PLAN_SKIP_CONDITIONS_H

#include "base/memory.h"
#include "data/task.h"

/* Sinks are numbered with the reducers first. */
static inline int32_t hs_sink_count(const hs_scan *scan)
{
    return scan->reducer_count + scan->selector_count;
}

/* The value that is a sink's condition, or HS_NONE if it takes every element. */
static inline int32_t hs_condition_of(const hs_task *task, int32_t sink)
{
    int32_t selector = sink - task->scan.reducer_count;
    if (selector < 0)
        return task->scan.reducers[sink].where;
    return task->spanning && task->selected[selector].spanning
               ? task->selected[selector].spanning_where
               : task->scan.selectors[selector].where;
}

/* Whether no sink takes every element. */
static inline bool hs_all_conditional(const hs_task *task)
{
    for (int32_t sink = 0; sink < hs_sink_count(&task->scan); sink++) {
        if (hs_condition_of(task, sink) == HS_NONE)
            return false;
    }
    return true;
}

static inline bool hs_names_column(const hs_instruction *instruction)
{
    return instruction->op == HS_OP_LOAD || instruction->op == HS_OP_POSITION;
}

/* Returns, for each value of the task's program, the axes of the scan along which it varies. */
hs_axis_set *hs_value_axes(hs_arena *arena, const hs_task *task);

/* A task over the same shape as another, with a part of its program. It has one selector for each
 * value that it computes, and no places for results. */
typedef struct {
    hs_task task;
    const int32_t *whole_columns; /* For each column, its number in the whole task. */
} hs_subtask;

typedef enum {
    HS_COUNT_TRUE, /* The value is the selector's condition, and there is no output. */
    HS_OUTPUT_ALL  /* The value is the selector's output, and there is no condition. */
} hs_subtask_kind;

/* Makes the subtask that computes these BOOL values. */
bool hs_extract_subtask(hs_arena *arena, const hs_task *whole, const int32_t *values, int32_t count,
                        hs_subtask_kind kind, hs_subtask *part);

#endif
