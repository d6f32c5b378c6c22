/* Takes the groups of a pass in turn. For each, it stages or caches the inputs as planned, points
 * the fetches at those storages, and runs the scans one after another or window by window. */
#include "run/pass/pass.h"

#include "base/system.h"
#include "input/read/copies/shared_cache.h"
#include "plan/box.h"
#include "run/pass/groups.h"
#include "run/pass/staging.h"
#include "run/stream.h"

typedef struct {
    hs_rank *rank;
    const hs_scan_group *group;
    hs_staging_area area;
    HS_LIST(hs_storage *) caches;
} runner;

static void read_from(hs_fetch *fetch, hs_storage *storage)
{
    fetch->storage = storage;
    fetch->layout = hs_layout_of(storage);
}

static bool cache_input(runner *r, const hs_encoded_input *input)
{
    if (!HS_APPEND(&r->area.arena, &r->caches, NULL))
        return false;
    hs_storage *cache = r->caches.items[r->caches.count - 1] =
        hs_shared_cache_create(input->uses.items->fetch->array->storage, input->cache_bytes);
    for (int32_t k = 0; cache && k < input->uses.count; k++)
        read_from(input->uses.items[k].fetch, cache);
    return cache;
}

static bool stage_input(runner *r, const hs_encoded_input *input)
{
    hs_comm *comm = r->rank->comm;
    hs_storage **copies = HS_NEW(&r->area.arena, hs_storage *, input->uses.count);
    if (!hs_comm_agree(comm, copies) || !copies || !hs_stage(r->rank, &r->area, input, copies))
        return false;
    for (int32_t k = 0; k < input->uses.count; k++) {
        if (copies[k])
            read_from(input->uses.items[k].fetch, copies[k]);
    }
    return true;
}

static bool ready_inputs(runner *r)
{
    const hs_decoding_plan *plan = &r->group->plan;
    bool ok = true;
    bool caches = false;
    for (int32_t k = 0; k < plan->inputs.count; k++) {
        if (plan->inputs.items[k].way == HS_STAGED && !stage_input(r, &plan->inputs.items[k]))
            return false;
    }
    for (int32_t k = 0; k < plan->inputs.count; k++) {
        caches |= plan->inputs.items[k].way == HS_CACHED;
        ok = ok &&
             (plan->inputs.items[k].way != HS_CACHED || cache_input(r, &plan->inputs.items[k]));
    }
    return !caches || hs_comm_agree(r->rank->comm, ok);
}

/* No fetch may be left to point at a cache or a copy that is gone. */
static void release_inputs(runner *r)
{
    const hs_decoding_plan *plan = &r->group->plan;
    for (int32_t k = 0; k < plan->inputs.count; k++) {
        for (int32_t u = 0; u < plan->inputs.items[k].uses.count; u++) {
            hs_fetch *fetch = plan->inputs.items[k].uses.items[u].fetch;
            read_from(fetch, fetch->array->storage);
        }
    }
    for (int32_t k = 0; k < r->caches.count; k++)
        hs_shared_cache_destroy(r->caches.items[k]);
    hs_staging_area_free(&r->area);
}

/* Streams those of the rank's tiles that start within a box. */
static bool stream_window(hs_execution *execution, const hs_box *box, bool keeps_workers)
{
    hs_schedule narrowed = execution->schedule;
    if (!hs_narrow_schedule(&execution->tiling, box, &narrowed))
        return true;
    double fraction =
        (double)hs_queued_elements(&narrowed) / fmax((double)hs_box_elements(&narrowed.region), 1);
    hs_share share = {&narrowed, (int64_t)((double)execution->elements * fraction),
                      (int64_t)((double)execution->bytes * fraction)};
    bool ok = (execution->options.device != HS_DEVICE_GPU || hs_ready_first_feeder(execution)) &&
              hs_stream_tiles(execution, share);
    if (!keeps_workers)
        hs_execution_close_workers(execution);
    return ok;
}

static bool stream_windows(const runner *r)
{
    const hs_scan_group *group = r->group;
    for (int64_t number = 0; number < hs_window_count(&group->plan.windows); number++) {
        for (int32_t k = 0; k < group->executions.count; k++) {
            hs_execution *execution = group->executions.items[k];
            hs_box box;
            if (!hs_window_box(&group->plan.windows, number, group->plan.leads.items[k].lead,
                               &execution->task->scan.shape, &box))
                continue;
            if (!hs_check_not_cancelled(r->rank) ||
                !stream_window(execution, &box, group->keeps_workers))
                return false;
            if (!hs_comm_poll(r->rank->comm))
                return true;
        }
    }
    return true;
}

static bool run_in_windows(const runner *r)
{
    const hs_scan_group *group = r->group;
    for (int32_t k = 0; k < group->executions.count; k++) {
        if (!hs_execution_begin(group->executions.items[k]))
            return false;
        if (!group->keeps_workers)
            hs_execution_close_workers(group->executions.items[k]);
    }
    hs_comm_watch(r->rank->comm);
    bool ok = hs_inject_fault("stream", hs_comm_info(r->rank->comm)->rank) && stream_windows(r);
    if (!hs_conclude_streaming(r->rank, ok))
        return false;
    for (int32_t k = 0; k < group->executions.count; k++) {
        if (!hs_execution_merge(group->executions.items[k]))
            return false;
        hs_execution_trim(group->executions.items[k]);
    }
    return true;
}

static bool run_in_turn(hs_execution *const *executions, int32_t count, hs_kept_workers kept)
{
    for (int32_t k = 0; k < count; k++) {
        if (hs_is_deferred(executions[k]->task))
            continue;
        if (!hs_execution_run(executions[k]))
            return false;
        if (kept == HS_KEEP_NONE || (kept == HS_KEEP_LAST && k < count - 1))
            hs_execution_trim(executions[k]);
    }
    return true;
}

static bool run_group(const hs_scan_group *group, hs_kept_workers kept)
{
    hs_execution *const *executions = group->executions.items;
    runner r = {.rank = executions[0]->rank, .group = group};
    r.area = (hs_staging_area){.memory_left = group->copy_bytes, .file = -1};
    bool ok = ready_inputs(&r) &&
              (executions[0]->windows > 1 ? run_in_windows(&r)
                                          : run_in_turn(executions, group->executions.count, kept));
    release_inputs(&r);
    return ok;
}

static bool any_decodes(hs_execution *const *executions, int32_t count)
{
    for (int32_t k = 0; k < count; k++) {
        for (int32_t f = 0; f < executions[k]->fetches.list.count; f++) {
            if (hs_is_encoded(&executions[k]->fetches.list.items[f]))
                return true;
        }
    }
    return false;
}

bool hs_run_scans(hs_execution *const *executions, int32_t count, hs_kept_workers kept)
{
    if (!any_decodes(executions, count))
        return run_in_turn(executions, count, kept);
    hs_arena arena = {0};
    HS_LIST(hs_execution *) running = {0};
    hs_scan_groups groups = {0};
    bool ok = true;
    for (int32_t k = 0; ok && k < count; k++)
        ok = hs_is_deferred(executions[k]->task) || HS_APPEND(&arena, &running, executions[k]);
    ok = hs_comm_agree(executions[0]->rank->comm,
                       ok && hs_plan_groups(&arena, running.items, running.count, &groups));
    for (int32_t k = 0; ok && k < groups.count; k++)
        ok = run_group(&groups.items[k],
                       kept == HS_KEEP_LAST && k < groups.count - 1 ? HS_KEEP_NONE : kept);
    hs_arena_free(&arena);
    return ok;
}

bool hs_forecast_scans(hs_execution *const *executions, int32_t count)
{
    hs_arena arena = {0};
    hs_scan_groups groups = {0};
    bool ok = !any_decodes(executions, count) || hs_plan_groups(&arena, executions, count, &groups);
    hs_arena_free(&arena);
    return ok;
}
