/* An evaluator is an executor of the CPU's backend, with the views that it runs on. */
#include "run/skip/evaluator.h"

#include "plan/box.h"

bool hs_evaluator_open(hs_evaluator *evaluator, hs_arena *arena)
{
    const hs_scan *scan = &evaluator->task->scan;
    hs_executor_options options = {.tile_elements =
                                       hs_product(scan->shape.extent, scan->shape.axes)};
    evaluator->views = HS_NEW(arena, hs_view, scan->column_count);
    evaluator->rows = HS_NEW(arena, hs_rows, scan->selector_count);
    if (!evaluator->views || !evaluator->rows)
        return false;
    /* The backend passes over a selector that has no list of outputs, even an empty one. */
    static void *const no_outputs[1];
    for (int32_t s = 0; s < scan->selector_count; s++)
        evaluator->rows[s].outputs = no_outputs;
    evaluator->executor = hs_cpu_backend()->open(scan, &options);
    return evaluator->executor;
}

void hs_evaluator_close(hs_evaluator *evaluator)
{
    if (evaluator->executor)
        hs_cpu_backend()->close(evaluator->executor);
    evaluator->executor = NULL;
}

hs_box hs_evaluator_step(const hs_evaluator *evaluator, const hs_box *box, int64_t done,
                         int64_t limit)
{
    hs_shape shape = {.axes = box->axes};
    memcpy(shape.extent, box->extent, sizeof shape.extent);
    for (;;) {
        hs_box step = hs_box_at_position(&shape, done, limit);
        for (int axis = 0; axis < box->axes; axis++)
            step.start[axis] += box->start[axis];
        int axis = 0;
        int64_t cut = 0;
        if (!hs_find_overhang(evaluator->task, &step, &axis, &cut))
            return step;
        limit = (cut - step.start[axis]) * hs_product(step.extent + axis + 1, step.axes - axis - 1);
    }
}

bool hs_evaluator_run(hs_evaluator *evaluator, const hs_box *step)
{
    hs_tile tile = {.box = *step, .views = evaluator->views, .rows = evaluator->rows};
    hs_point_views(evaluator->task, evaluator->fetches, evaluator->inputs, step, evaluator->views);
    return hs_cpu_backend()->run(evaluator->executor, &tile) &&
           hs_cpu_backend()->wait(evaluator->executor);
}
