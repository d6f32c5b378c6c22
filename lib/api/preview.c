/* Scans are run only until one has been left out. After that, the statements have been planned with
 * values that stand in for unknown ones, from which nothing may be computed. */
#include "api/preview.h"

#include "api/planned_reads.h"
#include "api/results/results.h"
#include "run/pass/pass.h"

/* A preview takes as much memory again as the dry run, beyond the budget. */
#define MOST_JOB_BYTES (8 * HS_MIB)
enum { SMALL_ELEMENTS = 1 << 20, MOST_ELEMENTS = 1 << 24 /* of all scans, for each sink */ };

typedef struct {
    h5sift_query *query;
    hs_job *job;
    int64_t elements_left;
    bool is_exact; /* Every scan so far has been run. */
} previewer;

/* Whether the scan gives later passes some values in memory, and does nothing else of any cost. */
static bool only_prepares(const hs_task *task)
{
    bool prepares = task->scan.selector_count > 0;
    for (int32_t r = 0; r < task->scan.reducer_count; r++) {
        if (task->reduced[r].streamed || task->reduced[r].transient)
            return false;
        prepares |= task->reduced[r].shared;
    }
    for (int32_t s = 0; s < task->scan.selector_count; s++) {
        const hs_sink_result *result = &task->selected[s];
        if (!result->shared || result->transient || result->may_spill || result->spanning)
            return false;
    }
    return prepares;
}

static bool is_worth_running(previewer *p, const hs_task *task)
{
    int64_t elements = hs_product(task->scan.shape.extent, task->scan.shape.axes);
    if (elements > SMALL_ELEMENTS || !only_prepares(task))
        return false;
    p->elements_left -= elements * (task->scan.reducer_count + task->scan.selector_count);
    return p->elements_left >= 0;
}

/* Collective. */
static bool run_scan(h5sift_query *query, hs_task *task)
{
    hs_preparation *prepared = &query->prepared;
    hs_execution **kept = NULL;
    if (HS_APPEND(&prepared->arena, &prepared->previewed, NULL)) {
        kept = &prepared->previewed.items[prepared->previewed.count - 1];
        *kept =
            hs_execution_create(&query->rank, task, (hs_execution_options){HS_DEVICE_CPU, NULL});
    }
    return hs_comm_agree(query->rank.comm, kept && *kept) && kept &&
           hs_run_scans(kept, 1, HS_KEEP_NONE);
}

static bool note_pass(h5sift_query *query, hs_pass *pass)
{
    hs_arena arena = {0};
    hs_execution **executions = HS_NEW(&arena, hs_execution *, pass->task_count);
    bool ok = executions;
    query->prepared.plan.passes++;
    for (int32_t t = 0; ok && t < pass->task_count; t++)
        ok = (executions[t] = hs_execution_create(&query->rank, &pass->tasks[t],
                                                  hs_usual_execution(&query->rank))) != NULL;
    ok = ok && hs_forecast_scans(executions, pass->task_count);
    for (int32_t t = 0; executions && t < pass->task_count; t++) {
        ok = ok && hs_note_reads(&query->prepared, executions[t]);
        hs_execution_destroy(executions[t]);
    }
    hs_arena_free(&arena);
    return ok;
}

/* Collective. */
static bool take_passes(previewer *p)
{
    hs_comm *comm = p->query->rank.comm;
    for (bool ok = p->job;;) {
        hs_pass *pass = NULL;
        ok = ok && hs_job_next_pass(p->job, &pass) && (!pass || note_pass(p->query, pass));
        if (!hs_comm_agree(comm, ok))
            return false;
        if (!pass)
            return true;
        bool may_run = p->is_exact && !pass->last;
        for (int32_t t = 0; may_run && t < pass->task_count; t++) {
            if (!is_worth_running(p, &pass->tasks[t]))
                p->is_exact = false;
            else if (!run_scan(p->query, &pass->tasks[t]))
                return false;
        }
        ok = hs_job_accept(p->job, pass);
    }
}

static void drop_previewed(hs_preparation *prepared)
{
    for (int32_t k = 0; k < prepared->previewed.count; k++)
        hs_execution_destroy(prepared->previewed.items[k]);
    prepared->previewed.count = 0;
}

void hs_drop_dry_run(hs_preparation *prepared)
{
    drop_previewed(prepared);
    hs_job_destroy(prepared->dry_run);
    hs_job_destroy(prepared->preview);
    prepared->dry_run = prepared->preview = NULL;
    prepared->planned.prunable.count = 0;
}

bool hs_preview(h5sift_query *query)
{
    hs_preparation *prepared = &query->prepared;
    if (!prepared->dry_run || prepared->preview || prepared->plan.passes < 2 ||
        query->bindings.count > 0 || hs_job_bytes(prepared->dry_run) > MOST_JOB_BYTES)
        return true;
    hs_job_options options = prepared->job_options;
    options.dry_run = options.previews = true;
    hs_planned_reads blind = prepared->planned;
    int blind_passes = prepared->plan.passes;
    prepared->planned = (hs_planned_reads){0};
    prepared->plan.passes = 0;
    previewer p = {query, hs_job_create(query->script, &prepared->names, &options), MOST_ELEMENTS,
                   true};
    if (!take_passes(&p)) {
        drop_previewed(prepared);
        hs_job_destroy(p.job);
        prepared->planned = blind;
        prepared->plan.passes = blind_passes;
        return true;
    }
    prepared->preview = p.job;
    hs_set_results_aside(query);
    prepared->plan.read_count = prepared->planned.all.count;
    prepared->plan.reads = prepared->planned.all.items;
    query->changed = !hs_comm_agree(query->rank.comm, hs_describe_results(query, p.job));
    return !query->changed;
}
