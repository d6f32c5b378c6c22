/* h5sift_run and h5sift_write: running a job pass by pass, and then writing its results. */

#include "api/planned_reads.h"
#include "api/prepare.h"
#include "api/preview.h"
#include "api/results/deferred.h"
#include "api/results/results.h"
#include "api/results/write.h"
#include "api/state/call.h"
#include "api/state/host.h"
#include "api/state/interrupt.h"
#include "api/state/outcome.h"
#include "api/steps/series.h"
#include "api/steps/spare_rows.h"
#include "base/clock.h"
#include "run/pass/pass.h"

static bool plan_pass(h5sift_query *query, hs_pass **pass)
{
    hs_latest_run *outcome = &query->outcome;
    if (!hs_job_next_pass(outcome->job, pass))
        return false;
    for (int32_t t = 0; *pass && t < (*pass)->task_count; t++) {
        if (!HS_APPEND(&outcome->arena, &outcome->executions, NULL))
            return false;
        hs_execution **execution = &outcome->executions.items[outcome->executions.count - 1];
        *execution =
            hs_execution_create(&query->rank, &(*pass)->tasks[t], hs_usual_execution(&query->rank));
        if (!*execution)
            return false;
        hs_settle_deferral(*execution);
    }
    query->rank.gpu.log.scans = outcome->executions.count;
    return true;
}

/* Runs a pass, whose executions are the last in the outcome's list. Each frees its workers when
 * it is done, with two exceptions. A pass that can be rerun keeps them, so that the rerun
 * allocates nothing. The job's last execution keeps them, since freeing would only delay the
 * output. */
static bool run_pass(h5sift_query *query, hs_pass *pass)
{
    hs_rank *rank = &query->rank;
    hs_latest_run *outcome = &query->outcome;
    hs_execution **executions =
        outcome->executions.items + outcome->executions.count - pass->task_count;
    int number = ++rank->report.passes;
    rank->progress = (h5sift_progress){
        .pass = number, .passes = (int)hs_max(query->prepared.plan.passes, number + !pass->last)};
    rank->pass_began = hs_seconds();
    rank->pass_bytes = 0;
    for (int32_t t = 0; t < pass->task_count; t++) {
        if (!hs_execution_survey(executions[t]))
            return false;
        rank->pass_bytes += hs_is_deferred(&pass->tasks[t]) ? 0 : executions[t]->bytes;
    }
    hs_kept_workers kept = pass->last ? HS_KEEP_LAST : HS_KEEP_NONE;
    if (!hs_run_scans(executions, pass->task_count, outcome->only_pass ? HS_KEEP_ALL : kept))
        return false;
    bool ok = hs_warn_of_repeated_decoding(outcome->job, executions, pass->task_count) &&
              hs_job_accept(outcome->job, pass);
    ok = hs_comm_agree(rank->comm, ok) && hs_spilled_write(outcome->spilled, rank);
    for (int32_t t = 0; t < pass->task_count && !outcome->only_pass; t++)
        hs_execution_release_transient(executions[t]);
    return ok;
}

static bool may_run_again(const h5sift_query *query)
{
    return !query->prepared.reads_files && !query->prepared.job_options.crowded;
}

/* Tries to plan the job as one pass over arrays with spare rows. If that fails for any reason, the
 * job is planned for the true lengths, which also reports its mistakes. Collective. */
static bool plan_with_spare_rows(h5sift_query *query)
{
    hs_preparation *prepared = &query->prepared;
    hs_latest_run *outcome = &query->outcome;
    if (!query->has_been_resized || prepared->needs_true_lengths || !may_run_again(query) ||
        prepared->plan.passes != 1)
        return false;
    hs_job_options options = prepared->job_options;
    hs_pass *pass = NULL;
    if (hs_add_spare_rows(query, &options)) {
        outcome->job = hs_job_create(query->script, &prepared->names, &options);
        bool suits = outcome->job && plan_pass(query, &pass) && pass && pass->last &&
                     hs_can_skip_spare_rows(query);
        if (hs_comm_agree(query->rank.comm, suits) && pass && hs_fit_to_rows(query)) {
            outcome->only_pass = pass;
            return true;
        }
        hs_remove_spare_rows(query);
    }
    hs_drop_outcome(query);
    prepared->needs_true_lengths = true;
    return false;
}

static bool run_job(h5sift_query *query)
{
    hs_latest_run *outcome = &query->outcome;
    hs_comm *comm = query->rank.comm;
    if (outcome->only_pass)
        return run_pass(query, outcome->only_pass);
    hs_drop_outcome(query);
    /* The run will take as much memory for its statements as the dry run has. */
    hs_drop_dry_run(&query->prepared);
    if (plan_with_spare_rows(query))
        return run_pass(query, outcome->only_pass);
    outcome->job =
        hs_job_create(query->script, &query->prepared.names, &query->prepared.job_options);
    for (bool first = true;; first = false) {
        hs_pass *pass = NULL;
        if (!hs_comm_agree(comm, outcome->job && plan_pass(query, &pass)))
            return false;
        if (!pass)
            return true;
        if (first && pass->last && may_run_again(query))
            outcome->only_pass = pass;
        if (!run_pass(query, pass))
            return false;
    }
}

static void note_gpu(hs_rank *rank)
{
    h5sift_rank_report *report = &rank->report;
    if (rank->gpu.state == HS_GPU_READY &&
        (report->gpu_tiles > 0 || rank->device == HS_DEVICE_GPU)) {
        memcpy(report->gpu, rank->gpu.info.name, sizeof report->gpu - 1);
        memcpy(report->gpu_uuid, rank->gpu.info.uuid, sizeof report->gpu_uuid - 1);
    }
}

/* Checks, after every rank's last read, that no input file has changed. It runs after a failure
 * too, because a changed file explains that better than the read's own error does. Collective. */
static bool inputs_unchanged(h5sift_query *query)
{
    if (!query->prepared.reads_files)
        return true;
    return hs_comm_agree(query->rank.comm, hs_catalog_is_current(query->prepared.catalog));
}

static bool compute(h5sift_query *query)
{
    hs_rank *rank = &query->rank;
    /* Files may have changed since the last run. */
    query->changed |= query->prepared.reads_files && query->outcome.job;
    query->outcome.complete = false;
    hs_drop_loans(query);
    if (!hs_prepare_for_run(query))
        return false;
    double began = rank->progress_reported = hs_seconds();
    rank->report = (h5sift_rank_report){.seconds = query->prepared.seconds};
    rank->report.stage_seconds[H5SIFT_STAGE_PLAN] = query->prepared.seconds;
    query->prepared.seconds = 0;
    hs_gpu_restart_log(&rank->gpu, !rank->device_arrays);
    query->running = true;
    bool ran = run_job(query);
    query->running = false;
    if (ran)
        hs_place_assembled_rows(query);
    bool ok = inputs_unchanged(query) && ran &&
              hs_comm_agree(rank->comm, hs_describe_results(query, query->outcome.job));
    rank->report.seconds += hs_seconds() - began;
    query->outcome.complete = ok;
    if (ok) {
        hs_share_fill_values(query);
        note_gpu(rank);
        hs_start_gpu_teardown(query);
    } else {
        hs_error cause = *hs_last_error();
        hs_unprepare(query);
        *hs_last_error() = cause;
    }
    return ok;
}

h5sift_status h5sift_run(h5sift_query *query)
{
    if (!hs_begin_collective(query, __func__, 0))
        return H5SIFT_MISTAKE;
    hs_watch_for_interrupt(query);
    const char *output = query->settings.output;
    return hs_end_cancellable_call(query,
                                   compute(query) && (!output || hs_write_results(query, output)));
}

h5sift_status h5sift_write(h5sift_query *query, const char *path)
{
    if (!hs_begin_collective(query, __func__, 0))
        return H5SIFT_MISTAKE;
    hs_watch_for_interrupt(query);
    bool ok = (path && *path) || hs_mistake("the name of the output is NULL or empty");
    ok = ok && (query->outcome.complete || query->series ||
                hs_mistake("there are no results: run the query first"));
    ok = hs_comm_agree(query->rank.comm, ok && hs_check_not_cancelled(&query->rank));
    if (ok && query->series)
        ok = hs_write_series(query, path);
    else if (ok)
        ok = hs_check_output(query, path) && hs_write_results(query, path);
    return hs_end_cancellable_call(query, ok);
}
