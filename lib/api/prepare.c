/* Preparing chooses the rank's resources, opens the inputs, and makes a dry run of the job. */
#include "api/prepare.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "api/dry_run.h"
#include "api/join.h"
#include "api/planned_reads.h"
#include "api/preview.h"
#include "api/results/results.h"
#include "api/results/write.h"
#include "api/state/bindings.h"
#include "api/state/call.h"
#include "api/state/outcome.h"
#include "api/steps/spare_rows.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/system.h"
#include "base/text.h"
#include "comm/limits.h"
#include "input/hdf5/access.h"

/* Files are mapped only with a budget this large. Mapped pages count as resident memory, and the
 * kernel may map far more than is touched. */
#define MAPPING_BYTES (4 * HS_GIB)
#define FEW_ELEMENTS (16 * HS_KIB) /* Arrays this small have no say in the budget. */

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
    h5sift_plan *plan = &prepared->plan;
    if (!hs_fit_to_budget(query, &plan->working_memory) || !keep_warnings(prepared))
        return false;
    (void)hs_catalog_inputs(prepared->catalog, &plan->files);
    plan->ranks = hs_comm_info(rank->comm)->ranks;
    plan->threads = rank->threads;
    plan->read_count = prepared->planned.all.count;
    plan->reads = prepared->planned.all.items;
    plan->memory_budget = prepared->budget;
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
    hs_drop_dry_run(prepared);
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
    *plan = hs_prepare(query) && hs_preview(query) && hs_prune_planned_reads(query)
                ? &query->prepared.plan
                : NULL;
    return hs_end_call(query, *plan != NULL);
}
