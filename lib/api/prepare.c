/* Preparing chooses the rank's resources, opens the inputs, and makes a dry run of the job. The
 * dry run finds mistakes in late statements before any data is read, and gives the plan its
 * figures. */
#include "api/prepare.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "api/explain.h"
#include "api/join.h"
#include "api/results/results.h"
#include "api/results/write.h"
#include "api/state/bindings.h"
#include "api/state/call.h"
#include "api/state/host.h"
#include "api/state/outcome.h"
#include "api/steps/spare_rows.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/system.h"
#include "base/text.h"
#include "comm/limits.h"
#include "data/spanning.h"
#include "input/hdf5/access.h"
#include "plan/box.h"
#include "run/gpu/policy.h"
#include "run/pass/pass.h"

/* A reduction with more state than this is streamed: dividing its cells among the ranks is then
 * faster than merging their copies of all of them. */
#define STATE_BYTES (256 * HS_MIB)
/* Files are mapped only with a budget this large. Mapped pages count as resident memory, and the
 * kernel may map far more than is touched. */
#define MAPPING_BYTES (4 * HS_GIB)
#define FEW_ELEMENTS (16 * HS_KIB) /* Arrays this small have no say in the budget. */
#define LEAST_STATE_BYTES (64 * HS_KIB)
/* The descriptions of statements and files may take this much beyond the budget. */
#define FREE_DESCRIPTION_BYTES (32 * HS_MIB)
/* About what a selector's store takes while it is empty, and a result while it is written. */
enum { STORE_BYTES = 640, WRITING_BYTES = 768 };

/* The binder looks up names through these three functions. A bound array hides a dataset of the
 * same name. */
static bool find_name(void *context, const hs_reference *reference, const hs_array **array)
{
    h5sift_query *query = context;
    const hs_binding *bound = reference->file ? NULL : hs_find_binding(query, reference->path);
    if (!bound)
        return hs_catalog_find(query->prepared.catalog, reference, array);
    *array = &bound->array;
    return (reference->member_count == 0 && !reference->attribute) ||
           hs_mistake("%s is an array in memory, and has no members or attributes",
                      reference->path);
}

static bool find_everything(void *context, const hs_array *const **arrays, int32_t *count)
{
    h5sift_query *query = context;
    const hs_array *const *stored = NULL;
    int32_t stored_count = 0;
    if (query->inputs.count > 0 &&
        !hs_catalog_all_columns(query->prepared.catalog, &stored, &stored_count))
        return false;
    const hs_array **all =
        HS_NEW(&query->prepared.arena, const hs_array *, stored_count + query->bindings.count);
    *arrays = all;
    *count = 0;
    for (int32_t k = 0; all && k < query->bindings.count; k++)
        all[(*count)++] = &query->bindings.items[k]->array;
    for (int32_t k = 0; all && k < stored_count; k++) {
        if (!hs_find_binding(query, stored[k]->name))
            all[(*count)++] = stored[k];
    }
    return all;
}

static const char *find_nearest(void *context, const hs_reference *reference)
{
    h5sift_query *query = context;
    hs_nearest nearest = {.wanted = reference->path};
    for (int32_t k = 0; !reference->file && k < query->bindings.count; k++)
        hs_nearest_offer(&nearest, query->bindings.items[k]->array.name);
    return nearest.best ? nearest.best : hs_catalog_nearest(query->prepared.catalog, reference);
}

/* Where rows spill: the folder that was asked for, else the output's, else the temporary one. */
static const char *scratch_folder(h5sift_query *query)
{
    const hs_settings *settings = &query->settings;
    if (settings->scratch) {
        struct stat status;
        int code = stat(settings->scratch, &status) != 0 || access(settings->scratch, W_OK) != 0
                       ? errno
                       : (S_ISDIR(status.st_mode) ? 0 : ENOTDIR);
        if (code)
            hs_fail_errno(code, "cannot use the scratch folder %s", settings->scratch);
        return code ? NULL : settings->scratch;
    }
    if (!settings->output) {
        const char *temporary = getenv("TMPDIR");
        return temporary && *temporary ? temporary : "/tmp";
    }
    const char *slash = strrchr(settings->output, '/');
    int length = slash ? (int)(slash - settings->output) + 1 : 0;
    return slash ? hs_arena_format(&query->prepared.arena, "%.*s", length, settings->output) : ".";
}

/* All ranks plan with the least memory and the most threads of any, so that they choose the same
 * tiles. Collective. */
static void choose_resources(h5sift_query *query, int device)
{
    const hs_settings *settings = &query->settings;
    hs_rank *rank = &query->rank;
    const hs_rank_info *info = hs_comm_info(rank->comm);
    rank->device = rank->device_arrays ? HS_DEVICE_GPU : settings->device;
    rank->threads = settings->threads ? settings->threads : info->cores;
    /* By default the budget is half of the limit. The rest is for the page cache, MPI, and
     * whatever else shares it. */
    int64_t memory = settings->memory ? settings->memory : hs_memory_allowed(info->node_ranks) / 2;
    int64_t extremes[] = {-memory, rank->threads};
    hs_comm_max(rank->comm, extremes, HS_COUNT_OF(extremes));
    rank->memory = hs_max(-extremes[0], HS_MIB);
    rank->most_threads = (int)extremes[1];
    hs_comm_choose_buffers(rank->comm, settings->mpi_buffers);
    if (device != HS_NONE && device != rank->gpu.choice)
        hs_gpu_stop(&rank->gpu);
    if (rank->device == HS_DEVICE_GPU)
        hs_gpu_start(&rank->gpu, device == HS_NONE ? info->gpu : device);
}

void hs_catalog_options_of(const h5sift_query *query, hs_input_options *options)
{
    if (query->settings.standalone)
        hs_hdf5_skip_exit_handler();
    const char *read = getenv("H5SIFT_READ");
    *options = (hs_input_options){
        .inputs = query->inputs.items,
        .input_count = query->inputs.count,
        .group = query->settings.group,
        .skip_absent = query->settings.skip_absent,
        .chunk_bytes = hs_max(query->rank.memory / 8, HS_MIB),
        .scratch = ".",
        .map = query->settings.standalone && query->rank.memory >= MAPPING_BYTES,
        .through_hdf5 = read && strcmp(read, "hdf5") == 0,
    };
}

/* Staged copies may take half of the free space, since results go to the same disk. The ranks may
 * share that disk, so this is a limit for all their copies together. Collective. */
static void choose_scratch(hs_rank *rank, const char *folder)
{
    struct statvfs disk;
    int64_t negated = statvfs(folder, &disk) == 0 && access(folder, W_OK) == 0
                          ? -(int64_t)(disk.f_bavail / 2 * disk.f_frsize)
                          : 0;
    hs_comm_max(rank->comm, &negated, 1);
    rank->scratch = folder;
    rank->scratch_bytes = -negated;
}

static bool open_inputs(h5sift_query *query)
{
    hs_preparation *prepared = &query->prepared;
    hs_comm *comm = query->rank.comm;
    hs_catalog_options_of(query, &prepared->catalog_options);
    if (query->settings.interruptible)
        prepared->catalog_options.cancelled = &query->rank.cancelled;
    const hs_mentions *mentions = NULL;
    bool ok = hs_inject_fault("plan", hs_comm_info(comm)->rank) &&
              (hs_script_has_results(query->script) ||
               hs_mistake("there is nothing to compute: no statement has the form NAME = ..."));
    if (ok) {
        prepared->catalog_options.scratch = scratch_folder(query);
        mentions = prepared->catalog_options.scratch ? hs_script_mentions(query->script) : NULL;
    }
    if (!hs_comm_agree(comm, mentions != NULL) || !mentions)
        return false;
    prepared->catalog = hs_catalog_open(comm, &prepared->catalog_options, mentions);
    if (!prepared->catalog)
        return false;
    int32_t files = 0;
    (void)hs_catalog_files(prepared->catalog, &files);
    prepared->reads_files = files > 0;
    if (prepared->reads_files)
        choose_scratch(&query->rank, prepared->catalog_options.scratch);
    prepared->names = (hs_names){query, find_name, find_everything, find_nearest};
    return true;
}

/* The fraction of a storage that a fetch reads. An encoded chunk counts whole each time that it
 * is decoded. */
static double touched_share(const hs_fetch *fetch, const hs_shape *shape)
{
    const hs_storage_layout *layout = hs_layout_of(fetch->array->storage);
    if (layout->decoded_bytes > 0)
        return fetch->decoded_bytes / layout->decoded_bytes;
    hs_box whole = hs_whole_box(shape);
    hs_slab slab;
    hs_fetch_slab(fetch, &whole, &slab);
    double share = 1;
    for (int d = 0; d < slab.axes; d++)
        share *= (double)slab.count[d] / (double)hs_max(layout->shape.extent[d], 1);
    return share;
}

static bool note_reads(hs_preparation *prepared, const hs_execution *execution)
{
    static const char *const ways[] = {
        [HS_DIRECT] = "", [HS_CACHED] = ", cached", [HS_STAGED] = ", staged"};
    const hs_shape *shape = &execution->task->scan.shape;
    bool empty = hs_product(shape->extent, shape->axes) == 0;
    const char *label = hs_text_copy(&prepared->arena, execution->task->label);
    if (!label)
        return false;
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        const hs_fetch *fetch = &execution->fetches.list.items[f];
        if (!fetch->layout)
            continue;
        const hs_storage_layout *layout = hs_layout_of(fetch->array->storage);
        h5sift_planned_read read = {
            .pass = prepared->plan.passes,
            .results = label,
            .dataset = layout->name,
            .path = hs_arena_format(&prepared->arena, "%s%s", layout->path, ways[fetch->way]),
            .bytes = empty ? 0 : hs_fetch_bytes(fetch, shape->extent),
            .stored_bytes =
                empty ? 0 : (int64_t)((double)layout->stored_bytes * touched_share(fetch, shape)),
            .decoded_bytes = (int64_t)(fetch->decoded_bytes + 0.5),
        };
        h5sift_planned_read *kept = hs_arena_copy(&prepared->arena, &read, sizeof read);
        if (!read.path || !kept || !HS_APPEND(&prepared->arena, &prepared->reads, kept) ||
            !hs_note_prunable(prepared, execution, fetch, kept))
            return false;
    }
    return true;
}

/* The host memory that the job will need, as the dry run goes through its scans. */
typedef struct {
    int64_t results;       /* What earlier scans leave allocated. */
    int64_t cells;         /* The peak of totals and results together. */
    int64_t peak;          /* The same, with the workers' memory too. */
    int64_t largest_state; /* Of any one reducer that is not streamed. */
    int64_t scans;         /* What describes the scans, until the job ends. */
} footprint;

static void add_footprint(h5sift_query *query, const hs_execution *execution, footprint *memory)
{
    const hs_task *task = execution->task;
    int64_t cells = memory->results + execution->total_bytes;
    memory->cells = hs_max(memory->cells, cells);
    memory->peak =
        hs_max(memory->peak, cells + hs_working_bytes(execution) + execution->shared_bytes);
    memory->results += execution->result_bytes;
    memory->scans += (int64_t)sizeof *execution + hs_arena_bytes(&execution->arena) +
                     (int64_t)task->scan.selector_count * STORE_BYTES;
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

static bool dry_run_pass(h5sift_query *query, hs_pass *pass, footprint *memory)
{
    hs_execution **executions = (hs_execution **)hs_allocate(pass->task_count, sizeof(void *));
    bool ok = executions;
    for (int32_t t = 0; ok && t < pass->task_count; t++)
        ok = (executions[t] = hs_execution_create(&query->rank, &pass->tasks[t],
                                                  hs_usual_execution(&query->rank)));
    ok = ok && hs_forecast_scans(executions, pass->task_count);
    for (int32_t t = 0; ok && t < pass->task_count; t++) {
        add_footprint(query, executions[t], memory);
        ok = note_reads(&query->prepared, executions[t]);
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
    hs_job_destroy(prepared->dry_run);
    prepared->dry_run = hs_job_create(query->script, &prepared->names, &options);
    prepared->plan.passes = prepared->reads.count = prepared->prunable_reads.count = 0;
    *memory = (footprint){0};
    for (hs_pass *pass = NULL; prepared->dry_run;) {
        if (!hs_job_next_pass(prepared->dry_run, &pass))
            return false;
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

/* Estimates what a rank holds to describe the job. Joining files takes some more for a while, and
 * their names are repeated in the output's history. */
static int64_t description_bytes(const h5sift_query *query, const footprint *memory)
{
    const hs_preparation *prepared = &query->prepared;
    int32_t results = 0;
    (void)hs_job_results(prepared->dry_run, &results);
    return hs_job_bytes(prepared->dry_run) + hs_arena_bytes(&prepared->arena) + memory->scans +
           (int64_t)results * WRITING_BYTES + hs_catalog_bytes(prepared->catalog) * 5 / 4;
}

/* Takes large descriptions out of the budget, and fits the job to what is left. An eighth of the
 * budget must be left for the data. Collective. */
static bool fit_with_descriptions(h5sift_query *query, footprint *memory)
{
    hs_preparation *prepared = &query->prepared;
    hs_rank *rank = &query->rank;
    prepared->budget = rank->memory;
    if (!hs_comm_agree(rank->comm, fit_job(query, memory)))
        return false;
    int64_t bytes = description_bytes(query, memory);
    hs_comm_max(rank->comm, &bytes, 1);
    int64_t excess = bytes - FREE_DESCRIPTION_BYTES;
    if (excess <= rank->memory / 16)
        return true;
    if (excess > rank->memory - rank->memory / 8)
        return hs_fail(
            "a rank needs about %lld MiB to describe these statements and files, but the "
            "budget is %lld MiB: raise --memory to %lldM, or split the job",
            (long long)(bytes / HS_MIB), (long long)(rank->memory / HS_MIB),
            (long long)hs_ceil_div(excess + hs_max(excess / 4, FREE_DESCRIPTION_BYTES / 2),
                                   HS_MIB));
    rank->memory = hs_max(rank->memory - excess, HS_MIB);
    return fit_job(query, memory);
}

/* The warnings outlive the dry run. */
static bool keep_warnings(hs_preparation *prepared)
{
    int32_t count = 0;
    const char *const *warnings = hs_job_warnings(prepared->dry_run, &count);
    for (int32_t k = 0; k < count; k++)
        if (!hs_texts_add(&prepared->arena, &prepared->warnings, warnings[k]))
            return false;
    return true;
}

static bool make_plan(h5sift_query *query)
{
    static const char *const devices[] = {[HS_DEVICE_AUTO] = "cpu, and gpu if it pays",
                                          [HS_DEVICE_CPU] = "cpu",
                                          [HS_DEVICE_GPU] = "gpu"};
    hs_preparation *prepared = &query->prepared;
    hs_rank *rank = &query->rank;
    footprint memory;
    if (!fit_with_descriptions(query, &memory) || !keep_warnings(prepared))
        return false;
    h5sift_plan *plan = &prepared->plan;
    (void)hs_catalog_inputs(prepared->catalog, &plan->files);
    plan->ranks = hs_comm_info(rank->comm)->ranks;
    plan->threads = rank->threads;
    plan->read_count = prepared->reads.count;
    plan->reads = prepared->reads.items;
    plan->memory_budget = prepared->budget;
    plan->working_memory = hs_max(memory.peak, memory.results);
    plan->device = devices[rank->device];
    /* What later passes take depends on the data, so it gets a reserve. */
    int64_t reserve = plan->passes > 1 ? prepared->job_options.memory : 0;
    int64_t spare = rank->memory - plan->working_memory - reserve;
    rank->spill_pool =
        hs_spill_pool_create(hs_max(spare, rank->memory / 16), prepared->catalog_options.scratch);
    return rank->spill_pool && hs_describe_results(query, prepared->dry_run);
}

void hs_unprepare(h5sift_query *query)
{
    hs_preparation *prepared = &query->prepared;
    hs_drop_outcome(query);
    hs_job_destroy(prepared->dry_run);
    hs_spilled_destroy(prepared->planned_spills);
    hs_spill_pool_destroy(query->rank.spill_pool);
    query->rank.spill_pool = NULL;
    hs_catalog_close(prepared->catalog);
    hs_arena_free(&prepared->arena);
    hs_arena_free(&prepared->blocks_arena);
    *prepared = (hs_preparation){0};
    query->changed = true;
}

static int64_t bound_elements(const h5sift_query *query)
{
    int64_t elements = 0;
    for (int32_t k = 0; k < query->bindings.count; k++) {
        const hs_shape *shape = &query->bindings.items[k]->array.shape;
        elements += hs_product(shape->extent, shape->axes) / query->bindings.count;
    }
    return elements;
}

/* The dry run has divided the budget, and that holds until the arrays have doubled in size. */
bool hs_prepare_for_run(h5sift_query *query)
{
    hs_preparation *prepared = &query->prepared;
    if (query->changed || (query->resized && prepared->reads_files))
        return hs_prepare(query);
    if (!query->resized)
        return true;
    bool may_fit = query->outcome.spare && !query->moved;
    query->resized = query->moved = false;
    if (may_fit && hs_fit_to_rows(query))
        return true;
    hs_drop_outcome(query);
    int device = HS_NONE;
    query->changed = !hs_join_bindings(query, &device);
    return !query->changed &&
           (bound_elements(query) / 2 <= hs_max(prepared->planned_elements, FEW_ELEMENTS) ||
            hs_prepare(query));
}

bool hs_prepare(h5sift_query *query)
{
    hs_rank *rank = &query->rank;
    if (!query->changed && !query->resized)
        return true;
    query->resized = query->moved = false;
    double began = hs_seconds();
    hs_unprepare(query);
    int device = HS_NONE;
    if (!hs_join_bindings(query, &device))
        return false;
    choose_resources(query, device);
    query->prepared.planned_elements = bound_elements(query);
    query->changed = !(open_inputs(query) && hs_comm_agree(rank->comm, make_plan(query)) &&
                       (!query->settings.output || hs_check_output(query, query->settings.output)));
    query->prepared.seconds = hs_seconds() - began;
    return !query->changed;
}

h5sift_status h5sift_prepare(h5sift_query *query)
{
    return hs_begin_collective(query, __func__, 0) ? hs_end_call(query, hs_prepare(query))
                                                   : H5SIFT_MISTAKE;
}

h5sift_status h5sift_explain(h5sift_query *query, const h5sift_plan **plan)
{
    if (!hs_begin_collective(query, __func__, 0))
        return H5SIFT_MISTAKE;
    bool ok = plan || hs_mistake("the place for the plan is NULL");
    if (!hs_comm_agree(query->rank.comm, ok) || !plan)
        return hs_end_call(query, false);
    *plan = hs_prepare(query) && hs_prune_planned_reads(query) ? &query->prepared.plan : NULL;
    return hs_end_call(query, *plan != NULL);
}
