/* The GPU's implementation of backend.h.
 *
 * An executor is one host thread's CUDA stream with its scratch memory. Each call enqueues work on
 * that stream and returns, and only `wait` blocks. For each tile, `run` goes through the scan's
 * launches, which are groups of sinks, and runs each by kernels that are generated for it
 * (generate/), or else by the interpreter (interpret/). Counts that the host needs stay on the
 * device until `wait` fetches them all in one copy. */
#include <stdlib.h>

#include "backend.h"
#include "common/finish.h"
#include "cuda/compile/background.h"
#include "cuda/decode/copy_strided.h"
#include "cuda/decode/decode.h"
#include "cuda/device/error.h"
#include "cuda/device/pool.h"
#include "cuda/generate/launch.h"
#include "cuda/interpret/launch.h"
#include "cuda/quantiles/select.h"
#include "cuda/runtime.h"
#include "cuda/state.h"

struct hs_executor {
    hs_sink_states sinks;
    hs_gpu_workspace workspace;
    hs_generated_kernels generated; /* a group for each launch, or none if all are interpreted */
    hs_compile_log *log;
    int64_t tiles; /* that it has run */
    bool owns_stream, sleeps;
    cudaEvent_t events[3]; /* for record_event */
    /* With this event, `wait` can sleep instead of spinning. */
    cudaEvent_t done;

    hs_arena arena;
    char *memory; /* one device allocation, which holds the counters and the workspace */

    bool counters_changed; /* since they were last fetched */
    uint64_t *fetched;     /* a copy of the counters, in pinned memory */
    uint64_t *taken;       /* the values of the tallies when take_tallies last reported them */
};

static int64_t counter_count(const hs_scan *scan)
{
    return (int64_t)scan->reducer_count * (HS_TALLY_WORDS + 1) + scan->selector_count;
}

static int64_t executor_bytes(const hs_scan *scan)
{
    hs_arena arena = {0};
    hs_launches launches = {0};
    int64_t bytes = 256 * HS_KIB + 2 * counter_count(scan) * (int64_t)sizeof(uint64_t) +
                    scan->reducer_count * (int64_t)sizeof(hs_open_state) +
                    hs_generated_kernels_bytes(scan);
    /* A failure here needs no report, because `open` will fail in the same way. */
    if (hs_plan_launches(scan, &arena, &launches)) {
        for (int32_t k = 0; k < launches.count; k++)
            bytes += 2 * hs_tile_argument_bytes(scan, &launches.items[k]) +
                     (int64_t)sizeof(hs_launch_layout);
    }
    hs_arena_free(&arena);
    return bytes;
}

/* This needs no context. */
static cudaError_t read_limits(int device, hs_queue *queue)
{
    queue->device = device;
    cudaError_t status =
        cudaDeviceGetAttribute(&queue->multiprocessors, cudaDevAttrMultiProcessorCount, device);
    return status ? status
                  : cudaDeviceGetAttribute(&queue->shared_bytes,
                                           cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
}

/* Plans a group of kernels for each launch. It leaves none if the scan is not to be compiled. */
static bool plan_kernels(const hs_scan *scan, const hs_launches *launches, hs_compile_log *log,
                         hs_arena *arena, hs_generated_kernels *generated)
{
    generated->is_streamed = log && log->is_streamed;
    for (int32_t k = 0; k < launches->count; k++) {
        const hs_launch *launch = &launches->items[k];
        hs_sink_group sinks = {launch->kept_axes, launch->selectors, launch->reducers,
                               launch->selector_count, launch->reducer_count};
        if (!hs_add_kernel_group(generated, scan, &sinks, arena))
            return false;
    }
    if (!hs_should_compile((int)hs_max(generated->kernels.count, launches->count), log))
        *generated = (hs_generated_kernels){0};
    return true;
}

static void precompile(const hs_scan *scan, const hs_tile *likely, int device, hs_compile_log *log)
{
    hs_arena arena = {0};
    hs_queue queue = {0};
    hs_launches launches = {0};
    hs_generated_kernels generated = {0};
    if (read_limits(device, &queue) == cudaSuccess && hs_plan_launches(scan, &arena, &launches) &&
        plan_kernels(scan, &launches, log, &arena, &generated))
        hs_request_kernels(&generated, likely, NULL, &queue, log);
    hs_arena_free(&arena);
}

static bool open_queue(hs_executor *executor, const hs_executor_options *options)
{
    hs_queue *queue = &executor->sinks.queue;
    cudaError_t status = read_limits(options->device, queue);
    if (options->has_stream) {
        queue->stream = options->stream;
    } else if (!status) {
        status = cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking);
        executor->owns_stream = !status;
    }
    executor->sleeps = options->sleeps;
    unsigned flags = cudaEventDisableTiming | (options->sleeps ? cudaEventBlockingSync : 0);
    cudaEvent_t *events[] = {&executor->events[0], &executor->events[1], &executor->events[2],
                             &executor->done};
    for (int k = 0; !status && k < HS_COUNT_OF(events); k++)
        status = cudaEventCreateWithFlags(events[k], flags);
    return hs_cuda_check(status, "open a stream");
}

static bool allocate_host_memory(hs_executor *executor, int64_t tile_elements)
{
    const hs_scan *scan = executor->sinks.scan;
    executor->sinks.states = HS_NEW(&executor->arena, hs_open_state, scan->reducer_count);
    executor->taken = HS_NEW(&executor->arena, uint64_t, counter_count(scan));
    return executor->sinks.states && executor->taken &&
           plan_kernels(scan, &executor->workspace.device_program->launches, executor->log,
                        &executor->arena, &executor->generated) &&
           hs_workspace_plan(&executor->workspace, &executor->sinks.queue, tile_elements,
                             &executor->arena);
}

/* Lays out the device allocation, and returns how many bytes at its start must be zeroed. */
static int64_t lay_out_memory(hs_executor *executor, int64_t tile_elements,
                              hs_suballocator *allocator)
{
    executor->sinks.counters =
        HS_SUBALLOCATE(allocator, uint64_t, counter_count(executor->sinks.scan));
    hs_workspace_lay_out_arguments(&executor->workspace, allocator);
    hs_lay_out_kernel_locks(&executor->generated, allocator);
    int64_t zeroed = allocator->used;
    hs_lay_out_kernel_scratch(&executor->generated, tile_elements, allocator);
    hs_workspace_lay_out_scratch(&executor->workspace, tile_elements, allocator);
    return zeroed;
}

static bool allocate_memory(hs_executor *executor, int64_t tile_elements)
{
    hs_suballocator allocator = hs_gpu_suballocator(NULL);
    int64_t zeroed = lay_out_memory(executor, tile_elements, &allocator);
    if (allocator.used == 0)
        return true;
    size_t counter_bytes = (size_t)counter_count(executor->sinks.scan) * sizeof(uint64_t);
    cudaError_t status =
        hs_pool_allocate(HS_DEVICE_MEMORY, allocator.used, (void **)&executor->memory);
    if (!status)
        status =
            hs_pool_allocate(HS_PINNED_MEMORY, (int64_t)counter_bytes, (void **)&executor->fetched);
    if (!status)
        status = cudaMemsetAsync(executor->memory, 0, (size_t)zeroed, executor->sinks.queue.stream);
    if (!hs_cuda_check(status, "allocate its working memory"))
        return false;
    memset(executor->fetched, 0, counter_bytes);
    allocator = hs_gpu_suballocator(executor->memory);
    lay_out_memory(executor, tile_elements, &allocator);
    const hs_device_program *uploaded = executor->workspace.device_program;
    hs_bind_kernel_data(&executor->generated, uploaded->bins, uploaded->tables);
    return true;
}

/* Also takes an executor that is only partly open. Errors are ignored, since any that affects a
 * result has been reported by `wait`. */
static void close_executor(hs_executor *executor)
{
    if (!executor)
        return;
    if (executor->owns_stream) {
        (void)cudaStreamSynchronize(executor->sinks.queue.stream);
        (void)cudaStreamDestroy(executor->sinks.queue.stream);
    }
    cudaEvent_t events[] = {executor->events[0], executor->events[1], executor->events[2],
                            executor->done};
    for (int k = 0; k < HS_COUNT_OF(events) && events[k]; k++)
        (void)cudaEventDestroy(events[k]);
    hs_cuda_release(executor->memory);
    hs_cuda_release_pinned(executor->fetched);
    if (executor->workspace.device_program)
        hs_device_program_release(executor->workspace.device_program);
    hs_arena_free(&executor->arena);
    free(executor);
}

static hs_executor *open_executor(const hs_scan *scan, const hs_executor_options *options)
{
    hs_executor *executor = hs_allocate(1, sizeof *executor);
    if (!executor)
        return NULL;
    executor->sinks.scan = scan;
    executor->log = options->log;
    if (open_queue(executor, options))
        executor->workspace.device_program =
            hs_device_program_acquire(scan, options->device, executor->sinks.queue.stream);
    if (executor->workspace.device_program &&
        allocate_host_memory(executor, options->tile_elements) &&
        allocate_memory(executor, options->tile_elements))
        return executor;
    close_executor(executor);
    return NULL;
}

static bool begin(hs_executor *executor, int reducer, const hs_state *state)
{
    executor->sinks.states[reducer] = (hs_open_state){.state = *state, .needs_zeroing = true};
    return true;
}

/* Puts the limbs of a reducer's exact sums in the ring that atomics need, or back in order. The
 * same permutation does both. */
static cudaError_t arrange_limbs(hs_sink_states *sinks, int number, bool in_ring)
{
    const hs_reducer *reducer = &sinks->scan->reducers[number];
    hs_open_state *open_state = &sinks->states[number];
    const hs_state *state = &open_state->state;
    bool moves =
        open_state->limbs_in_ring != in_ring && !open_state->needs_zeroing && state->cells > 0;
    cudaError_t status = cudaSuccess;
    open_state->limbs_in_ring = in_ring;
    for (int k = 0; moves && !status && k < reducer->fold_count; k++) {
        if (reducer->folds[k].kind == HS_FOLD_SUM_EXACT)
            status =
                hs_cuda_order_limbs(&sinks->queue, &reducer->folds[k], state->words, state->cells);
    }
    return status;
}

static bool run_launch(hs_executor *executor, int32_t number, const hs_tile *tile)
{
    const hs_launch *launch = &executor->workspace.device_program->launches.items[number];
    hs_sink_states *sinks = &executor->sinks;
    const char *why = NULL;
    hs_readiness kernels = executor->generated.groups.count == 0
                               ? HS_KERNELS_REFUSED
                               : hs_prepare_kernel_group(&executor->generated, number, sinks, tile,
                                                         executor->log, &why);
    /* Tests switch between the two ways on every tile, since timing would decide otherwise. */
    if (kernels == HS_KERNELS_READY && executor->tiles % 2 && hs_kernels_are_forced("alternated"))
        kernels = HS_KERNELS_COMING;
    if (kernels == HS_KERNELS_COMING)
        hs_log_stand_in(executor->log);
    if (kernels == HS_KERNELS_REFUSED && !hs_log_interpreted(executor->log, why))
        return false;
    bool compiled = kernels == HS_KERNELS_READY;
    cudaError_t status = cudaSuccess;
    for (int32_t k = 0; !status && k < launch->reducer_count; k++) {
        int32_t reducer = launch->reducers[k];
        bool in_ring = !compiled || hs_kernel_keeps_ring(&executor->generated, number, reducer);
        status = arrange_limbs(sinks, reducer, in_ring);
    }
    if (!status)
        status = compiled ? hs_launch_kernel_group(&executor->generated, number, sinks, tile)
                          : hs_interpret_tile(&executor->workspace, sinks, number, tile);
    return hs_cuda_check(status, "start on a tile");
}

static bool run(hs_executor *executor, const hs_tile *tile)
{
    int32_t launches = executor->workspace.device_program->launches.count;
    /* Discard any error that the application left pending, which our next launch would report as
     * its own. */
    (void)cudaGetLastError();
    executor->counters_changed |= launches > 0;
    /* If the launches wait for their kernels, those should not be compiled one after another. */
    if (executor->tiles++ == 0 && executor->generated.kernels.count > 1)
        hs_request_kernels(&executor->generated, tile, &executor->sinks, &executor->sinks.queue,
                           executor->log);
    for (int32_t k = 0; k < launches; k++) {
        if (!run_launch(executor, k, tile))
            return false;
    }
    return true;
}

static bool end(hs_executor *executor, int number)
{
    hs_sink_states *sinks = &executor->sinks;
    const hs_open_state *open_state = &sinks->states[number];
    cudaError_t status = arrange_limbs(sinks, number, false);
    if (!status)
        status = hs_ensure_zeroed(sinks, number);
    if (!status && open_state->finisher) {
        executor->counters_changed = true;
        status = hs_cuda_finish(&sinks->queue, open_state->finisher, &open_state->state,
                                open_state->columns, hs_remarks_of(sinks, number));
    }
    return hs_cuda_check(status, "finish a statistic");
}

static bool merge(hs_executor *executor, int number, const hs_state *into, const hs_state *from)
{
    if (from->cells == 0)
        return true;
    const hs_reducer *reducer = &executor->sinks.scan->reducers[number];
    int64_t strides[HS_MAX_AXES];
    int64_t first = hs_cell_strides(reducer, &into->box, &from->box, strides);
    hs_axis_split split;
    hs_split_tile(&from->box, reducer->kept_axes, NULL, &split);
    hs_merge_args args = {.reducer = *reducer,
                          .from = from->words,
                          .into = into->words + first,
                          .from_cells = from->cells,
                          .into_cells = into->cells,
                          .bin_count = hs_cell_count(reducer, NULL, 0)};
    args.bins = hs_divisor_of(args.bin_count);
    args.map = hs_index_map_of(&from->box, &split.kept, strides, args.jumps);
    return hs_cuda_check(hs_cuda_merge(&executor->sinks.queue, &args), "merge two results");
}

static bool clear(hs_executor *executor, void *memory, int64_t bytes)
{
    return hs_cuda_check(cudaMemsetAsync(memory, 0, (size_t)bytes, executor->sinks.queue.stream),
                         "clear memory");
}

static bool copy(hs_executor *executor, void *to, const void *from, int64_t bytes)
{
    return hs_cuda_check(
        cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, executor->sinks.queue.stream),
        "copy memory");
}

static bool wait_for_all(hs_executor *executor)
{
    const hs_sink_states *sinks = &executor->sinks;
    if (executor->counters_changed &&
        !hs_cuda_check(hs_cuda_send_words(&sinks->queue, executor->fetched, sinks->counters,
                                          counter_count(sinks->scan)),
                       "report its counts"))
        return false;
    executor->counters_changed = false;
    cudaError_t status = executor->sleeps
                             ? cudaEventRecord(executor->done, executor->sinks.queue.stream)
                             : cudaStreamSynchronize(executor->sinks.queue.stream);
    if (executor->sleeps && !status)
        status = cudaEventSynchronize(executor->done);
    return hs_cuda_check(status, "finish its work");
}

static int64_t kept_rows(hs_executor *executor, int selector)
{
    return (int64_t)
        executor->fetched[hs_kept_count_of(&executor->sinks, selector) - executor->sinks.counters];
}

/* The device's tallies are never reset, which saves a memset for each tile. The host reports how
 * much they have grown. */
static int64_t take_tally(hs_executor *executor, int reducer, int tally)
{
    int64_t counter = (int64_t)reducer * HS_TALLY_WORDS + tally;
    uint64_t before = executor->taken[counter];
    executor->taken[counter] = executor->fetched[counter];
    return (int64_t)(executor->taken[counter] - before);
}

static void take_tallies(hs_executor *executor, int reducer, hs_tallies *sum)
{
    sum->missing += take_tally(executor, reducer, HS_TALLY_MISSING);
    for (int k = 0; k < HS_MAX_BIN_AXES; k++) {
        sum->underflow[k] += take_tally(executor, reducer, HS_TALLY_UNDERFLOW + k);
        sum->overflow[k] += take_tally(executor, reducer, HS_TALLY_OVERFLOW + k);
    }
}

static bool record_event(hs_executor *executor, int number)
{
    return hs_cuda_check(cudaEventRecord(executor->events[number], executor->sinks.queue.stream),
                         "mark its work");
}

static bool wait_for_event(hs_executor *executor, int number)
{
    return hs_cuda_check(cudaEventSynchronize(executor->events[number]), "finish its work");
}

static bool decode(hs_executor *executor, const hs_chunk_batch *batch)
{
    return hs_cuda_check(hs_cuda_decode(executor->sinks.queue.stream, batch), "decode chunks");
}

static bool copy_strided(hs_executor *executor, const hs_strided_copy *copies, int32_t count)
{
    return hs_cuda_check(hs_cuda_copy_strided(executor->sinks.queue.stream, copies, count),
                         "place chunks");
}

static bool finish(hs_executor *executor, const hs_finisher *finisher, const hs_state *state,
                   void *const *columns, uint64_t *remarks)
{
    return hs_cuda_check(hs_cuda_finish(&executor->sinks.queue, finisher, state, columns, remarks),
                         "finish a statistic");
}

static uint64_t remarks(hs_executor *executor, int reducer)
{
    return executor->fetched[hs_remarks_of(&executor->sinks, reducer) - executor->sinks.counters];
}

static bool finish_at_end(hs_executor *executor, int reducer, const hs_finisher *finisher,
                          void *const *columns)
{
    hs_open_state *open_state = &executor->sinks.states[reducer];
    open_state->finisher = finisher;
    open_state->columns[0] = columns[0];
    open_state->columns[1] = finisher->sizes[1] ? columns[1] : NULL;
    /* Remarks are rare, so their word is usually known to be zero still. */
    return (!executor->counters_changed && remarks(executor, reducer) == 0) ||
           clear(executor, hs_remarks_of(&executor->sinks, reducer), sizeof(uint64_t));
}

static bool select_quantiles(hs_executor *executor, const hs_cell_quantiles *quantiles)
{
    /* As in `run`, an error that the application left pending is not ours. */
    (void)cudaGetLastError();
    return hs_cuda_check(hs_cuda_select_quantiles(&executor->sinks.queue, quantiles),
                         "select quantiles");
}

const hs_backend *hs_gpu_backend(void)
{
    static const hs_backend backend = {.count_devices = hs_cuda_count_devices,
                                       .use_device = hs_cuda_use_device,
                                       .precompile = precompile,
                                       .finish_compiling = hs_finish_compiling,
                                       .reset_device = hs_cuda_reset_device,
                                       .keep_released = hs_pool_keep_released,
                                       .allocate = hs_cuda_allocate,
                                       .release = hs_cuda_release,
                                       .executor_bytes = executor_bytes,
                                       .open = open_executor,
                                       .close = close_executor,
                                       .begin = begin,
                                       .run = run,
                                       .end = end,
                                       .merge = merge,
                                       .clear = clear,
                                       .copy = copy,
                                       .wait = wait_for_all,
                                       .kept_rows = kept_rows,
                                       .take_tallies = take_tallies,
                                       .allocate_pinned = hs_cuda_allocate_pinned,
                                       .release_pinned = hs_cuda_release_pinned,
                                       .record_event = record_event,
                                       .wait_for_event = wait_for_event,
                                       .device_of = hs_cuda_device_of,
                                       .decoding_cost = hs_cuda_decoding_cost,
                                       .decode = decode,
                                       .copy_strided = copy_strided,
                                       .finish = finish,
                                       .finish_at_end = finish_at_end,
                                       .remarks = remarks,
                                       .select_quantiles = select_quantiles,
                                       .quantile_scratch_bytes = hs_cuda_quantile_scratch_bytes};
    return &backend;
}
