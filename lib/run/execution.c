/* Plans an execution, and takes it through its phases: set-up, streaming and merging. The ranks
 * agree on success after each phase, so that none waits for one that has failed. */
#include "run/execution.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/system.h"
#include "data/decomposition.h"
#include "plan/box.h"
#include "run/gpu/path.h"
#include "run/gpu/precompile.h"
#include "run/host_path.h"
#include "run/merge.h"
#include "run/sinks.h"
#include "run/skip/forecast.h"
#include "run/skip/survey.h"
#include "run/stream.h"
#include "run/worker.h"

/* A tile that is read should stay in a core's cache until it has been evaluated. Arrays in
 * memory are not copied first, so their tiles can be larger. */
#define TILE_BYTES (512 * HS_KIB)
#define IN_PLACE_TILE_BYTES (4 * HS_MIB)
/* For each fetch, so that many columns do not mean tiny reads. */
#define LEAST_READ_BYTES (32 * HS_KIB)
/* A reduction of arrays on the GPU copies one that is on the host, such as an earlier result, whole
 * if it is no larger than this. */
#define MOST_UPLOADED_BYTES (64 * HS_MIB)

/* Rows of a share that is not consecutive in the scan are put in order by their 32-bit offsets. */
static bool can_order_whole_share(const hs_execution *execution)
{
    const hs_task *task = execution->task;
    return hs_product(task->scan.shape.extent, execution->schedule.split_axis) == 1 ||
           (task->division &&
            (task->scan.selector_count == 0 || task->division->largest <= INT32_MAX));
}

/* Under `auto` the workers start on the host, and stream.c may move some of them to the GPU.
 * Rows can stay on the GPU only if each rank's share is evaluated as one box. */
static const hs_data_path *choose_path(const hs_execution *execution)
{
    if (execution->options.device != HS_DEVICE_GPU)
        return &hs_host_path;
    hs_box whole = hs_whole_box(&execution->task->scan.shape);
    int axis = 0;
    int64_t cut = 0;
    bool resident = execution->rank->device_arrays &&
                    !hs_find_overhang(execution->task, &whole, &axis, &cut) &&
                    can_order_whole_share(execution);
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        const hs_fetch *fetch = &execution->fetches.list.items[f];
        resident &= fetch->array->on_device || (!fetch->layout && fetch->array->shape.axes == 0) ||
                    (!fetch->layout && execution->task->scan.selector_count == 0 &&
                     hs_fetch_bytes(fetch, whole.extent) <= MOST_UPLOADED_BYTES);
    }
    return resident ? &hs_resident_path : &hs_gpu_path;
}

static bool reads_files(const hs_execution *execution)
{
    bool reads = false;
    for (int32_t f = 0; f < execution->fetches.list.count; f++)
        reads |= execution->fetches.list.items[f].layout != NULL;
    return reads;
}

/* Whether conditions may save reads in the way that this testing switch turns off. */
static bool may_skip(const hs_execution *execution, const char *testing_switch)
{
    const hs_shape *shape = &execution->task->scan.shape;
    return reads_files(execution) && !execution->rank->device_arrays &&
           hs_product(shape->extent, shape->axes) > 0 && hs_environment_number(testing_switch, 1);
}

static bool plan_late_reads(hs_execution *execution)
{
    execution->late = (hs_late_reads){0};
    return !may_skip(execution, "H5SIFT_LATE_READS") ||
           hs_plan_late_reads(&execution->arena, execution->task, &execution->fetches,
                              &execution->late);
}

static int64_t executor_bytes(const hs_execution *execution)
{
    const hs_backend *cpu = hs_cpu_backend();
    const hs_late_reads *late = &execution->late;
    return cpu->executor_bytes(&execution->task->scan) +
           (hs_reads_late(late) ? cpu->executor_bytes(&late->conditions.task.scan) : 0);
}

static void estimate_work(hs_execution *execution)
{
    const hs_schedule *schedule = &execution->schedule;
    double share = hs_read_share(execution, &schedule->region);
    int64_t bytes = 0;
    for (int32_t f = 0; f < execution->fetches.list.count && schedule->queue_length > 0; f++)
        bytes += hs_fetch_bytes(&execution->fetches.list.items[f], schedule->region.extent);
    execution->bytes = share < 1 ? (int64_t)(share * (double)bytes) : bytes;
    execution->elements = (int64_t)(share * (double)hs_box_elements(&schedule->region));
}

void hs_execution_move(hs_execution *execution, int64_t start, int64_t end)
{
    hs_move_schedule(&execution->tiling, start, end, &execution->schedule);
    estimate_work(execution);
}

bool hs_execution_plan(hs_execution *execution)
{
    const hs_rank *rank = execution->rank;
    const hs_rank_info *info = hs_comm_info(rank->comm);
    if (!plan_late_reads(execution))
        return false;
    int64_t tile_bytes = hs_max(reads_files(execution) ? TILE_BYTES : IN_PLACE_TILE_BYTES,
                                execution->fetches.list.count * LEAST_READ_BYTES);
    hs_tiling_options options = {
        .tile_bytes = hs_max(hs_environment_number("H5SIFT_TILE_BYTES", tile_bytes), 1),
        .memory = hs_max(rank->memory / 2 - execution->total_bytes, rank->memory / 16),
        .executor_bytes = executor_bytes(execution),
        .threads = rank->most_threads,
        .ranks = info->ranks,
        .transposes = hs_environment_number("H5SIFT_TRANSPOSE", 1),
    };
    hs_choose_tiling(execution->task, &execution->fetches, &options, &execution->tiling);
    hs_schedule *schedule = &execution->schedule;
    if (!hs_make_schedule(&execution->arena, execution->task, &execution->tiling,
                          &execution->pruning, info->rank, info->ranks, schedule))
        return false;
    if (execution->options.device != HS_DEVICE_GPU)
        hs_choose_strips(execution->task, &execution->fetches, &execution->tiling, schedule,
                         &options, &execution->strips);
    execution->first_path = choose_path(execution);
    int64_t worker_count = hs_min(hs_min(rank->threads, execution->tiling.workers),
                                  schedule->queue_length / schedule->claim_unit);
    execution->worker_count = rank->device_arrays ? 1 : (int)hs_max(worker_count, 1);
    execution->planned_region = schedule->region;
    estimate_work(execution);
    execution->workers = HS_NEW(&execution->arena, hs_worker *, execution->worker_count);
    return execution->workers;
}

hs_execution *hs_execution_create(hs_rank *rank, hs_task *task, hs_execution_options options)
{
    hs_execution *execution = hs_allocate(1, sizeof *execution);
    if (!execution)
        return NULL;
    execution->rank = rank;
    execution->task = task;
    execution->options = options;
    execution->windows = 1;
    if (task->spanning)
        execution->options.device = HS_DEVICE_CPU;
    pthread_mutex_init(&execution->mutex, NULL);
    execution->reduced_blocks = HS_NEW(&execution->arena, void *, task->scan.reducer_count);
    execution->selected_blocks = HS_NEW(&execution->arena, void *, task->scan.selector_count);
    hs_size_totals(execution);
    if (execution->reduced_blocks && execution->selected_blocks &&
        hs_group_task_fetches(&execution->arena, task, &execution->fetches) &&
        hs_execution_plan(execution))
        return execution;
    hs_execution_destroy(execution);
    return NULL;
}

static bool may_prune(const hs_execution *execution)
{
    return hs_all_conditional(execution->task) && may_skip(execution, "H5SIFT_PRUNE");
}

bool hs_execution_survey(hs_execution *execution)
{
    hs_rank *rank = execution->rank;
    if (execution->surveyed || !may_prune(execution))
        return true;
    execution->surveyed = true;
    hs_read_totals read = {0};
    double began = hs_seconds();
    if (!hs_survey(rank, &execution->arena, execution->task, NULL, &execution->pruning, &read))
        return false;
    rank->report.stored_bytes += read.stored_bytes;
    rank->report.decoded_bytes += read.decoded_bytes;
    rank->report.stage_seconds[H5SIFT_STAGE_PLAN] += hs_seconds() - began;
    return !hs_prunes(&execution->pruning) ||
           hs_comm_agree(rank->comm, hs_execution_plan(execution));
}

bool hs_execution_foresee(hs_execution *execution)
{
    const hs_foreseen_conditions *foreseen = execution->task->foreseen;
    return !may_prune(execution) ||
           hs_survey(execution->rank, &execution->arena, &foreseen->task, foreseen->unknown,
                     &execution->pruning, &(hs_read_totals){0});
}

void hs_execution_release_transient(hs_execution *execution)
{
    hs_release_transient_sinks(execution);
}

void hs_execution_close_workers(hs_execution *execution)
{
    for (int k = 0; execution->workers && k < execution->worker_count; k++) {
        hs_worker_close(execution->workers[k]);
        execution->workers[k] = NULL;
    }
}

void hs_execution_trim(hs_execution *execution)
{
    if (!execution->row_holder)
        hs_execution_close_workers(execution);
    hs_trim_sinks(execution);
}

void hs_execution_destroy(hs_execution *execution)
{
    if (!execution)
        return;
    hs_execution_close_workers(execution);
    hs_release_sinks(execution);
    pthread_mutex_destroy(&execution->mutex);
    hs_arena_free(&execution->arena);
    free(execution);
}

bool hs_execution_begin(hs_execution *execution)
{
    hs_rank *rank = execution->rank;
    double *seconds = rank->report.stage_seconds;
    int number = hs_comm_info(rank->comm)->rank;
    bool ok = hs_check_not_cancelled(rank) && hs_inject_fault("allocate", number) &&
              hs_ready_sinks(execution);
    if (ok && execution->options.device == HS_DEVICE_GPU) {
        double began = hs_seconds();
        if (!execution->workers[0]) /* A worker that is kept from an earlier run has its kernels. */
            hs_precompile(execution);
        ok = hs_gpu_await(&rank->gpu);
        seconds[H5SIFT_STAGE_DEVICE_START] += hs_seconds() - began;
        if (ok && rank->device_arrays)
            hs_gpu_keep_released(&rank->gpu);
        ok = ok && hs_ready_first_feeder(execution);
    }
    return hs_comm_agree(rank->comm, ok);
}

bool hs_conclude_streaming(hs_rank *rank, bool ok)
{
    double began = hs_seconds();
    ok = hs_comm_conclude(rank->comm, ok);
    rank->report.stage_seconds[H5SIFT_STAGE_WAIT] += hs_seconds() - began;
    return ok;
}

bool hs_execution_merge(hs_execution *execution)
{
    double began = hs_seconds();
    bool ok = hs_merge(execution);
    execution->rank->report.stage_seconds[H5SIFT_STAGE_MERGE] += hs_seconds() - began;
    return ok;
}

bool hs_execution_run(hs_execution *execution)
{
    hs_rank *rank = execution->rank;
    if (!hs_execution_begin(execution))
        return false;
    hs_comm_watch(rank->comm);
    hs_share all = {&execution->schedule, execution->elements, execution->bytes};
    bool ok = hs_inject_fault("stream", hs_comm_info(rank->comm)->rank) &&
              hs_stream_tiles(execution, all);
    return hs_conclude_streaming(rank, ok) && hs_execution_merge(execution);
}

bool hs_execution_device_rows(const hs_execution *execution, const hs_store *store,
                              hs_device_rows *rows)
{
    for (int32_t s = 0; execution->row_holder && s < execution->task->scan.selector_count; s++) {
        if (execution->task->selected[s].store == store) {
            const hs_row_output *output = &execution->row_holder->outputs[s];
            *rows = (hs_device_rows){.columns = output->device_columns, .rows = output->kept};
            return true;
        }
    }
    return false;
}
