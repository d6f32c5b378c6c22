/* A scan's lead is the encoded storage, among those that shape its tiles, from which the pass asks
 * most. Groups and their inputs keep the order of the scans, so they are the same on all ranks. */
#include "run/pass/groups.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/system.h"
#include "input/read/copies/shared_cache.h"
#include "run/execution.h"
#include "run/gpu/policy.h"
#include "run/pass/staging.h"

/* Threads wait for each other once for each window and scan, so a window has this much for each. */
#define WINDOW_BYTES_A_THREAD (8 * HS_MIB)
#define WINDOW_BYTES_A_SCAN (128 * HS_KIB)
enum { WINDOW_CHUNKS_A_THREAD = 4 };

/* What the pass asks of one storage. */
typedef struct {
    double bytes;
    int32_t group; /* that it leads, or HS_NONE */
} demand;

typedef struct {
    hs_arena *arena;
    hs_map demands;
    hs_map inputs; /* from a group and a storage to the input's place in that group */
    hs_scan_groups *groups;
} grouper;

bool hs_is_encoded(const hs_fetch *fetch)
{
    return fetch->layout && fetch->layout->decoded_bytes > 0;
}

static demand *demand_of(grouper *g, const hs_fetch *fetch)
{
    uintptr_t key = (uintptr_t)fetch->array->storage;
    hs_entry *entry = hs_map_enter(g->arena, &g->demands, &key, sizeof key);
    if (entry && !entry->value)
        entry->value = hs_arena_copy(g->arena, &(demand){.group = HS_NONE}, sizeof(demand));
    return entry ? entry->value : NULL;
}

static double scanned_bytes(const hs_execution *execution, const hs_fetch *fetch)
{
    return (double)hs_fetch_bytes(fetch, execution->task->scan.shape.extent);
}

static bool add_demands(grouper *g, const hs_execution *execution)
{
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        const hs_fetch *fetch = &execution->fetches.list.items[f];
        if (!hs_is_encoded(fetch))
            continue;
        demand *asked = demand_of(g, fetch);
        if (!asked)
            return false;
        asked->bytes += scanned_bytes(execution, fetch);
    }
    return true;
}

static bool leads_better(grouper *g, const hs_execution *execution, const hs_fetch *a,
                         const hs_fetch *b)
{
    bool shapes = hs_shapes_tiles(execution->task, &execution->tiling, a);
    if (shapes != hs_shapes_tiles(execution->task, &execution->tiling, b))
        return shapes;
    if (a->array->storage == b->array->storage)
        return scanned_bytes(execution, a) > scanned_bytes(execution, b);
    return demand_of(g, a)->bytes > demand_of(g, b)->bytes;
}

static hs_fetch *choose_lead(grouper *g, const hs_execution *execution)
{
    const hs_shape *shape = &execution->task->scan.shape;
    hs_fetch *lead = NULL;
    if (hs_product(shape->extent, shape->axes) == 0)
        return NULL;
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        hs_fetch *fetch = &execution->fetches.list.items[f];
        if (hs_is_encoded(fetch) && (!lead || leads_better(g, execution, fetch, lead)))
            lead = fetch;
    }
    return lead;
}

static bool add_use(grouper *g, int32_t group, hs_use use)
{
    hs_decoding_plan *plan = &g->groups->items[group].plan;
    int64_t key[] = {group, (intptr_t)use.fetch->array->storage};
    hs_entry *entry = hs_map_enter(g->arena, &g->inputs, key, sizeof key);
    if (!entry)
        return false;
    if (entry->number == HS_NONE) {
        entry->number = plan->inputs.count;
        if (!HS_APPEND(g->arena, &plan->inputs, (hs_encoded_input){.layout = use.fetch->layout}))
            return false;
    }
    return HS_APPEND(g->arena, &plan->inputs.items[entry->number].uses, use);
}

static bool join_group(grouper *g, hs_execution *execution)
{
    hs_fetch *lead = choose_lead(g, execution);
    int32_t alone = HS_NONE;
    int32_t *number = lead ? &demand_of(g, lead)->group : &alone;
    if (*number == HS_NONE) {
        *number = g->groups->count;
        if (!HS_APPEND(g->arena, g->groups, (hs_scan_group){0}))
            return false;
    }
    hs_scan_group *group = &g->groups->items[*number];
    hs_use use = {execution->task,    &execution->tiling, &execution->schedule, lead, lead,
                  &execution->strips, &execution->pruning};
    bool ok = HS_APPEND(g->arena, &group->executions, execution) &&
              (!lead || HS_APPEND(g->arena, &group->plan.leads, use));
    for (int32_t f = 0; ok && lead && f < execution->fetches.list.count; f++) {
        use.fetch = &execution->fetches.list.items[f];
        ok = !hs_is_encoded(use.fetch) || add_use(g, *number, use);
    }
    return ok;
}

/* For tests, H5SIFT_DECODE names the way to take, and H5SIFT_WINDOW_BYTES the size of a window. */
static void apply_switches(hs_decoding_options *options)
{
    static const char *const ways[] = {
        [HS_DIRECT] = "direct", [HS_CACHED] = "cached", [HS_STAGED] = "staged"};
    const char *wanted = getenv("H5SIFT_DECODE");
    for (int way = 0; wanted && way < HS_COUNT_OF(ways); way++) {
        if (strcmp(wanted, ways[way]) == 0) {
            options->is_forced = true;
            options->forced = (hs_decoding_way)way;
        }
    }
    int64_t bytes = hs_environment_number("H5SIFT_WINDOW_BYTES", 0);
    options->windows.target_bytes = bytes > 0 ? (double)bytes : options->windows.target_bytes;
    options->windows.keeps_small = bytes > 0 && options->is_forced;
}

/* Caches and copies get what totals and workers leave of their half of the budget, but at least an
 * eighth of it. Scans can run together only if all their totals fit at once. */
static hs_decoding_options options_of(const hs_scan_group *group)
{
    const hs_rank *rank = group->executions.items[0]->rank;
    hs_decoding_options options = {.scratch_bytes = (double)rank->scratch_bytes,
                                   .ranks = hs_comm_info(rank->comm)->ranks};
    int64_t totals = 0;
    int64_t workers = 0;
    int64_t alone = 0;
    for (int32_t k = 0; k < group->executions.count; k++) {
        const hs_execution *execution = group->executions.items[k];
        int64_t working = execution->tiling.workers * hs_core_worker_bytes(execution);
        totals += execution->total_bytes;
        workers = hs_max(workers, working);
        alone = hs_max(alone, working + execution->total_bytes);
        for (int32_t f = 0; f < execution->fetches.list.count; f++)
            options.scanned_bytes += scanned_bytes(execution, &execution->fetches.list.items[f]);
    }
    /* In windows even a lone worker holds its own copy of a histogram, for which there must be
     * room. */
    bool together = totals <= rank->memory / 4 ||
                    (group->executions.count == 1 && alone <= rank->memory / 4 * 3);
    int64_t spare = rank->memory / 2 - (together ? totals + workers : alone);
    const hs_storage_layout *lead = hs_layout_of(group->plan.leads.items->lead->array->storage);
    int64_t chunk = hs_product(lead->chunk, lead->shape.axes) * lead->record_size;
    int64_t each = hs_max(WINDOW_BYTES_A_THREAD, WINDOW_CHUNKS_A_THREAD * chunk);
    options.windows = (hs_window_options){
        .budget = (double)hs_max(spare, rank->memory / 8),
        .target_bytes =
            (double)(rank->most_threads * each + group->executions.count * WINDOW_BYTES_A_SCAN),
        .overhead = HS_CACHED_CHUNK_OVERHEAD,
        .may_cut = together,
    };
    apply_switches(&options);
    return options;
}

/* Lets the scans see each staged input as the plain data that its copy is. */
static bool tile_again(const hs_scan_group *group)
{
    hs_arena *arena = &group->executions.items[0]->arena;
    for (int32_t k = 0; k < group->plan.inputs.count; k++) {
        const hs_encoded_input *input = &group->plan.inputs.items[k];
        if (input->way != HS_STAGED || input->uses.items->fetch->layout != input->layout)
            continue;
        hs_storage_layout plain = hs_staged_layout(input->layout);
        const hs_storage_layout *kept = hs_arena_copy(arena, &plain, sizeof plain);
        if (!kept)
            return false;
        for (int32_t u = 0; u < input->uses.count; u++)
            input->uses.items[u].fetch->layout = kept;
    }
    for (int32_t k = 0; k < group->executions.count; k++) {
        if (!hs_execution_plan(group->executions.items[k]))
            return false;
    }
    return true;
}

static void divide_memory(hs_scan_group *group, int64_t budget)
{
    const hs_rank *rank = group->executions.items[0]->rank;
    int64_t shared = 0;
    double staged = 0;
    for (int32_t k = 0; k < group->plan.inputs.count; k++) {
        const hs_encoded_input *input = &group->plan.inputs.items[k];
        shared += input->way == HS_CACHED ? input->cache_bytes : 0;
        staged += input->way == HS_STAGED ? input->once : 0;
    }
    group->copy_bytes = (int64_t)fmin((double)hs_max(budget - shared, 0), staged);
    shared += group->copy_bytes;
    int64_t totals = 0;
    int64_t workers = 0;
    for (int32_t k = 0; k < group->executions.count; k++) {
        group->executions.items[k]->windows = hs_window_count(&group->plan.windows);
        totals += group->executions.items[k]->total_bytes;
        workers += hs_working_bytes(group->executions.items[k]);
    }
    group->keeps_workers =
        group->executions.count == 1 || shared + totals + workers <= rank->memory / 2;
    for (int32_t k = 0; k < group->executions.count; k++) {
        hs_execution *execution = group->executions.items[k];
        int64_t own = hs_working_bytes(execution);
        execution->shared_bytes = shared;
        if (execution->windows > 1)
            execution->shared_bytes +=
                totals - execution->total_bytes + (group->keeps_workers ? workers - own : 0);
        if (staged > 0) /* Staging is over before the workers start. */
            execution->shared_bytes += hs_max(hs_staging_bytes(rank, staged) - own, 0);
    }
}

static bool plan_group(hs_scan_group *group)
{
    for (;;) {
        hs_decoding_options options = options_of(group);
        bool stages_more = false;
        if (!hs_choose_decoding(&group->plan, &options, &stages_more))
            return false;
        if (!stages_more) {
            divide_memory(group, (int64_t)options.windows.budget);
            return true;
        }
        if (!tile_again(group))
            return false;
    }
}

bool hs_plan_groups(hs_arena *arena, hs_execution *const *executions, int32_t count,
                    hs_scan_groups *groups)
{
    grouper g = {.arena = arena, .groups = groups};
    bool ok = true;
    for (int32_t k = 0; ok && k < count; k++)
        ok = add_demands(&g, executions[k]);
    for (int32_t k = 0; ok && k < count; k++)
        ok = join_group(&g, executions[k]);
    for (int32_t k = 0; ok && k < groups->count; k++)
        ok = groups->items[k].plan.inputs.count == 0 || plan_group(&groups->items[k]);
    return ok;
}
