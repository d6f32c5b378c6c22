/* Workers, probes and surveys all read boxes into such buffers. */
#include "run/input_buffer.h"

#include "input/read/reader.h"

bool hs_group_task_fetches(hs_arena *arena, const hs_task *task, hs_fetches *fetches)
{
    const hs_storage_layout **layouts =
        HS_NEW(arena, const hs_storage_layout *, task->scan.column_count);
    if (!layouts)
        return false;
    for (int32_t c = 0; c < task->scan.column_count; c++) {
        const hs_array *array = task->accesses[c].array;
        layouts[c] = array && array->storage ? hs_layout_of(array->storage) : NULL;
    }
    return hs_group_fetches(arena, task, layouts, fetches);
}

static bool same_slab(const hs_slab *a, const hs_slab *b)
{
    size_t bytes = (size_t)a->axes * sizeof *a->start;
    return a->axes == b->axes && memcmp(a->start, b->start, bytes) == 0 &&
           memcmp(a->count, b->count, bytes) == 0;
}

/* A mapped view lasts for one box only. */
bool hs_aim_input(hs_input_buffer *input, const hs_box *box)
{
    hs_slab slab;
    bool any_will_do = !hs_fetch_slab(input->fetch, input->whole ? input->whole : box, &slab);
    if (!input->mapped &&
        (any_will_do ? input->slab.axes == slab.axes : same_slab(&slab, &input->slab)))
        return false;
    input->slab = slab;
    return true;
}

void hs_point_views(const hs_task *task, const hs_fetches *fetches, const hs_input_buffer *inputs,
                    const hs_box *box, hs_view *views)
{
    for (int32_t c = 0; c < task->scan.column_count; c++) {
        const hs_access *access = &task->accesses[c];
        int32_t f = fetches->of_column[c];
        const hs_input_buffer *input = f == HS_NONE ? NULL : &inputs[f];
        if (input && input->records)
            hs_view_in_transposed_slab(
                access, &input->slab, input->spare ? input->inner : input->slab.axes - 1,
                input->fetch->record_size, input->mapped ? input->mapped : input->records, box,
                &views[c]);
        else
            hs_view_in_place(access, box, &views[c]);
    }
}
