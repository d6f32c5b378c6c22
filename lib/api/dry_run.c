/* Goes through the job's passes without data, and divides the memory budget by what they need. */
#include "api/dry_run.h"

#include <stdlib.h>

#include "api/planned_reads.h"
#include "api/state/host.h"
#include "base/system.h"
#include "data/spanning.h"
#include "run/gpu/policy.h"
#include "run/pass/pass.h"

/* A reduction with more state than this is streamed: dividing its cells among the ranks is then
 * faster than merging their copies of all of them. */
#define STATE_BYTES (256 * HS_MIB)
#define LEAST_STATE_BYTES (64 * HS_KIB)
/* The descriptions of statements and files may take this much beyond the budget, and a lone rank's
 * also some of what MPI would. */
#define FREE_DESCRIPTION_BYTES (32 * HS_MIB)
#define MPI_BYTES (4 * HS_MIB)
/* A statement that has been planned grows by about this factor until its result is written. */
#define UNFINISHED_FACTOR 1.5
/* About what a selector's store takes beside its rows, and a result while it is written. */
enum { STORE_BYTES = 768, WRITING_BYTES = 768 };

/* The host memory that the job will need, as the dry run goes through its scans. */
typedef struct {
    int64_t results;       /* What earlier scans leave allocated. */
    int64_t cells;         /* The peak of totals and results together. */
    int64_t peak;          /* The same, with the workers' memory too. */
    int64_t largest_state; /* Of any one reducer that is not streamed. */
    int64_t scans;         /* What describes the scans, until the job ends. */
} footprint;

static int64_t scan_bytes(const hs_execution *execution)
{
    return (int64_t)sizeof *execution + hs_arena_bytes(&execution->arena) +
           (int64_t)execution->task->scan.selector_count * STORE_BYTES;
}

static void add_footprint(h5sift_query *query, const hs_execution *execution, footprint *memory)
{
    const hs_task *task = execution->task;
    int64_t cells = memory->results + execution->total_bytes;
    memory->cells = hs_max(memory->cells, cells);
    memory->peak =
        hs_max(memory->peak, cells + hs_working_bytes(execution) + execution->shared_bytes);
    memory->results += execution->result_bytes;
    const hs_scan *scan = &task->scan;
    for (int32_t r = 0; r < scan->reducer_count; r++)
        if (!task->reduced[r].streamed)
            memory->largest_state =
                hs_max(memory->largest_state,
                       hs_state_bytes(&scan->reducers[r], scan->shape.extent, scan->shape.axes));
    for (int32_t s = 0; s < task->scan.selector_count; s++) {
        int64_t most = hs_product(task->scan.shape.extent, task->scan.shape.axes);
        if (task->selected[s].spanning) {
            const hs_order_statistics *statistics = &task->selected[s].spanning->statistics;
            most = most / statistics->length * hs_max(statistics->bins, 1);
        }
        double bytes = (double)most * (double)hs_row_bytes(&task->selected[s]);
        /* The keys are followed by their index, and by a copy of the cells for each worker. */
        if (task->selected[s].distinct)
            memory->peak = hs_max(memory->peak, cells + 3 * task->selected[s].distinct->bytes);
        /* Rows that may spill share the budget for what later passes need. */
        if (task->selected[s].shared && !task->selected[s].transient)
            memory->results += (int64_t)fmin(
                bytes, (double)(task->selected[s].may_spill ? task->selected[s].most_held_bytes
                                                            : query->prepared.job_options.memory));
    }
}

/* Joining files takes some more for a while, and their names are repeated in the output's
 * history. */
static int64_t catalog_bytes(const hs_preparation *prepared)
{
    return hs_catalog_bytes(prepared->catalog) * 5 / 4;
}

/* Estimates what a rank holds to describe the job. */
static int64_t description_bytes(const h5sift_query *query, const footprint *memory)
{
    const hs_preparation *prepared = &query->prepared;
    int32_t results = 0;
    (void)hs_job_results(prepared->dry_run, &results);
    return hs_job_bytes(prepared->dry_run) + hs_arena_bytes(&prepared->arena) + memory->scans +
           (int64_t)results * WRITING_BYTES + catalog_bytes(prepared);
}

static int64_t free_description_bytes(const h5sift_query *query)
{
    return FREE_DESCRIPTION_BYTES + (hs_comm_info(query->rank.comm)->ranks == 1 ? MPI_BYTES : 0);
}

/* A sixteenth of the budget must be left for the data. */
static int64_t most_description_bytes(const h5sift_query *query)
{
    return free_description_bytes(query) + query->prepared.budget - query->prepared.budget / 16;
}

static bool refuse_descriptions(const h5sift_query *query, int64_t bytes)
{
    int64_t excess = bytes - free_description_bytes(query);
    return hs_fail(
        "a rank needs about %lld MiB to describe these statements and files, but the "
        "budget is %lld MiB: raise --memory to %lldM, or split the job",
        (long long)(bytes / HS_MIB), (long long)(query->prepared.budget / HS_MIB),
        (long long)hs_ceil_div(excess + hs_max(excess / 4, FREE_DESCRIPTION_BYTES / 2), HS_MIB));
}

/* Stops a dry run whose descriptions have passed the limit, before they pass the budget too. The
 * message estimates the rest of the job from the part that has been planned. */
static bool check_descriptions(const h5sift_query *query, const footprint *memory)
{
    const hs_preparation *prepared = &query->prepared;
    int64_t bytes = description_bytes(query, memory);
    if (bytes <= most_description_bytes(query))
        return true;
    int64_t so_far = hs_job_bytes(prepared->dry_run) + memory->scans;
    double whole = (double)so_far / hs_job_planned_share(prepared->dry_run) * UNFINISHED_FACTOR;
    return refuse_descriptions(query, bytes - so_far + (int64_t)whole);
}

static bool dry_run_pass(h5sift_query *query, hs_pass *pass, footprint *memory)
{
    hs_execution **executions = (hs_execution **)hs_allocate(pass->task_count, sizeof(void *));
    bool ok = executions;
    for (int32_t t = 0; ok && t < pass->task_count; t++) {
        executions[t] =
            hs_execution_create(&query->rank, &pass->tasks[t], hs_usual_execution(&query->rank));
        memory->scans += executions[t] ? scan_bytes(executions[t]) : 0;
        ok = executions[t] && check_descriptions(query, memory);
    }
    ok = ok && hs_forecast_scans(executions, pass->task_count) &&
         hs_warn_of_repeated_decoding(query->prepared.dry_run, executions, pass->task_count);
    for (int32_t t = 0; ok && t < pass->task_count; t++) {
        add_footprint(query, executions[t], memory);
        ok = hs_note_reads(&query->prepared, executions[t]);
    }
    for (int32_t t = 0; executions && t < pass->task_count; t++)
        hs_execution_destroy(executions[t]);
    free((void *)executions);
    return ok;
}

static bool dry_run_job(h5sift_query *query, footprint *memory)
{
    hs_preparation *prepared = &query->prepared;
    hs_job_options options = prepared->job_options;
    options.dry_run = true;
    options.description_bytes = hs_max(most_description_bytes(query) - catalog_bytes(prepared), 1);
    hs_job_destroy(prepared->dry_run);
    prepared->dry_run = hs_job_create(query->script, &prepared->names, &options);
    prepared->plan.passes = prepared->planned.all.count = prepared->planned.prunable.count = 0;
    *memory = (footprint){0};
    for (hs_pass *pass = NULL; prepared->dry_run;) {
        if (!hs_job_next_pass(prepared->dry_run, &pass)) {
            if (hs_job_bytes(prepared->dry_run) > options.description_bytes)
                (void)check_descriptions(query, memory);
            return false;
        }
        if (!pass)
            return true;
        prepared->plan.passes++;
        if (!dry_run_pass(query, pass, memory) || !hs_job_accept(prepared->dry_run, pass))
            return false;
    }
    return false;
}

/* A GPU selects quantiles only for a lone rank. Values that come from the host pass through its
 * memory, and the GPU may not have started yet, so they get a share that any GPU has. */
static int64_t quantile_bytes(hs_rank *rank)
{
    if (rank->device != HS_DEVICE_GPU || hs_comm_info(rank->comm)->ranks > 1)
        return 0;
    if (!rank->device_arrays)
        return hs_min(rank->memory / 4, 1024 * HS_MIB);
    return hs_gpu_await(&rank->gpu) ? rank->gpu.info.free_bytes / 4 : 0;
}

/* Repeats the dry run with a lower and lower threshold for streaming a reduction, until the
 * totals that remain fit in half of the budget. Streaming decides how the ranks split a scan, so
 * it is ruled out if bound arrays are distributed or on a GPU. The last resort is more passes. */
static bool fit_job(h5sift_query *query, footprint *memory)
{
    const hs_rank *rank = &query->rank;
    bool has_blocks = false;
    for (int32_t k = 0; k < query->bindings.count; k++)
        has_blocks |= query->bindings.items[k]->array.decomposition != NULL;
    bool pinned_to_ranks = rank->device_arrays || has_blocks;
    hs_job_options *options = &query->prepared.job_options;
    *options = (hs_job_options){
        .exact = query->settings.exact,
        .memory = rank->memory / 4,
        .state_bytes = pinned_to_ranks ? INT64_MAX : hs_min(rank->memory / 4, STATE_BYTES),
        .quantile_bytes = quantile_bytes(&query->rank),
        .spill = hs_choose_spilling(),
        .spanning_bytes =
            rank->device_arrays ? 0 : hs_environment_number("H5SIFT_CELL_BYTES", rank->memory / 2),
        .scratch_bytes = rank->scratch_bytes,
        .ranks = hs_comm_info(rank->comm)->ranks,
        .threads = rank->most_threads,
        .host = hs_host_of(query),
        .in_place = !query->prepared.reads_files,
        .has_blocks = has_blocks,
        .on_demand =
            query->settings.on_demand && !query->settings.output && query->bindings.count == 0,
    };
    for (;;) {
        if (!dry_run_job(query, memory))
            return false;
        if (memory->cells <= rank->memory / 2 || rank->device_arrays || options->crowded)
            return true;
        /* A threshold that no reducer passes would change nothing. */
        int64_t lower = hs_min(options->state_bytes / 4, memory->largest_state - 1);
        options->crowded = pinned_to_ranks || options->state_bytes <= LEAST_STATE_BYTES ||
                           memory->largest_state <= LEAST_STATE_BYTES;
        options->state_bytes = options->crowded ? options->state_bytes : lower;
    }
}

/* Takes large descriptions out of the budget, and fits the job to what is left. That may take more
 * scans, whose descriptions come out of the budget in turn. Collective. */
static bool fit_with_descriptions(h5sift_query *query, footprint *memory)
{
    hs_preparation *prepared = &query->prepared;
    hs_rank *rank = &query->rank;
    prepared->budget = rank->memory;
    for (;;) {
        if (!hs_comm_agree(rank->comm, fit_job(query, memory)))
            return false;
        int64_t bytes = description_bytes(query, memory);
        hs_comm_max(rank->comm, &bytes, 1);
        int64_t left = hs_max(prepared->budget - (bytes - free_description_bytes(query)), HS_MIB);
        if (bytes > most_description_bytes(query))
            return refuse_descriptions(query, bytes);
        if (left >= rank->memory - prepared->budget / 16)
            return true;
        rank->memory = left;
    }
}

bool hs_fit_to_budget(h5sift_query *query, int64_t *working_memory)
{
    footprint memory = {0};
    bool fits = fit_with_descriptions(query, &memory);
    *working_memory = hs_max(memory.peak, memory.results);
    return fits;
}
