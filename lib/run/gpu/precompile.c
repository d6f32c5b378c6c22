/* A kernel depends on how a tile lies in memory, so the backend is shown the first box that a
 * feeder will take. No buffers exist yet, and an address with their alignment stands in for them.
 */
#include "run/gpu/precompile.h"

#include "base/clock.h"
#include "run/gpu/policy.h"

static hs_box first_box(const hs_execution *execution)
{
    hs_box box = execution->schedule.region;
    if (execution->first_path->takes_whole_share)
        return box;
    int64_t tiles = hs_gpu_box_tiles(execution, hs_feeder_count(execution));
    for (int axis = 0; axis < box.axes; axis++) {
        int64_t joined = axis == execution->schedule.batch_axis ? tiles : 1;
        box.extent[axis] = hs_min(box.extent[axis], execution->tiling.extent[axis] * joined);
    }
    return box;
}

static void foresee_view(const hs_execution *execution, int32_t column, const hs_box *box,
                         hs_view *view)
{
    static _Alignas(256) const char buffer[1];
    const hs_access *access = &execution->task->accesses[column];
    int32_t f = execution->fetches.of_column[column];
    const hs_fetch *fetch = f == HS_NONE ? NULL : &execution->fetches.list.items[f];
    if (!fetch || (!fetch->layout && fetch->array->on_device)) {
        hs_view_in_place(access, box, view);
        return;
    }
    hs_slab slab;
    hs_fetch_slab(fetch, box, &slab);
    hs_view_in_slab(access, &slab, fetch->record_size, buffer, box, view);
}

/* A kernel that has a whole array may finish its cells, and so depends on finishers that only an
 * executor is told of. The GPU is running already then, so waiting for that loses little. */
static bool may_finish_in_kernels(const hs_execution *execution)
{
    const hs_task *task = execution->task;
    bool may = false;
    for (int32_t r = 0; r < task->scan.reducer_count; r++)
        may |= task->scan.reducers[r].kept_axes != 0 && !task->reduced[r].as_is;
    return may && execution->first_path->takes_whole_share;
}

void hs_precompile(const hs_execution *execution)
{
    const hs_backend *backend = hs_gpu_backend();
    const hs_scan *scan = &execution->task->scan;
    hs_gpu *gpu = &execution->rank->gpu;
    if (!backend->precompile || execution->schedule.queue_length == 0 ||
        may_finish_in_kernels(execution))
        return;
    int devices = backend->count_devices();
    hs_arena arena = {0};
    hs_view *views = devices > 0 ? HS_NEW(&arena, hs_view, scan->column_count) : NULL;
    if (views) {
        hs_tile tile = {.box = first_box(execution), .views = views};
        for (int32_t c = 0; c < scan->column_count; c++)
            foresee_view(execution, c, &tile.box, &views[c]);
        backend->precompile(scan, &tile, gpu->choice % devices, &gpu->log);
    }
    hs_arena_free(&arena);
}

void hs_end_compiling(hs_rank *rank)
{
    if (!rank->gpu.log.background)
        return;
    double began = hs_seconds();
    hs_gpu_backend()->finish_compiling(&rank->gpu.log);
    double waited = hs_seconds() - began;
    rank->report.seconds += waited;
    rank->report.stage_seconds[H5SIFT_STAGE_DEVICE_START] += waited;
}
