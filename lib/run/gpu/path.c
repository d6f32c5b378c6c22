/* A GPU worker keeps its inputs, partial results and selected rows in the GPU's memory. The two
 * paths differ in how large a box is, and in whether the rows return to the host. */
#include "run/gpu/path.h"

#include "plan/box.h"
#include "run/gpu/policy.h"
#include "run/gpu/results.h"
#include "run/worker_setup.h"

#define MOST_ROW_BYTES (512 * HS_MIB)

static bool enter(const hs_rank *rank)
{
    return hs_gpu_enter(&rank->gpu);
}

static void lay_out_columns(const hs_worker *worker, hs_row_output *output, hs_suballocator *device)
{
    const hs_sink_result *result = output->collector.result;
    for (int32_t k = 0; k < result->column_count; k++)
        output->device_columns[k] = hs_suballocate(device, worker->step * result->sizes[k]);
}

/* To move a partial result, a worker must wait for the GPU and for the lock of the total. One that
 * covers the rank's whole share never moves, and is affordable if it is smaller than a box. */
static void widen_partials(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    const hs_scan *scan = &execution->task->scan;
    int64_t affordable = worker->box_tiles * execution->tiling.bytes / 2;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        int64_t bytes =
            hs_state_bytes(&scan->reducers[r], execution->planned_region.extent, scan->shape.axes);
        worker->partials[r].spans_share =
            !execution->task->reduced[r].streamed && bytes <= affordable;
        affordable -= worker->partials[r].spans_share ? bytes : 0;
    }
}

static void lay_out(hs_worker *worker, hs_suballocator *host, hs_suballocator *device)
{
    widen_partials(worker);
    hs_lay_out_worker(worker, host, device);
    for (int32_t s = 0; s < worker->execution->task->scan.selector_count; s++) {
        hs_row_output *output = &worker->outputs[s];
        const hs_collector *collector = &output->collector;
        /* Rows that stay on the GPU get a block of their own when a run begins. */
        if (!worker->path->takes_whole_share)
            lay_out_columns(worker, output, device);
        /* A whole share that is consecutive in the scan needs no offsets to order its rows. */
        if (worker->path->takes_whole_share
                ? hs_collector_needs_offsets(collector, &worker->execution->planned_region)
                : collector->ordered && !collector->density)
            output->device_offsets = HS_SUBALLOCATE(device, int32_t, worker->step);
    }
    hs_feed_lay_out(&worker->feed, worker->extent, host, device);
}

/* A selector needs room for every element that is evaluated at once. */
static int64_t step_elements(const hs_worker *worker)
{
    const hs_task *task = worker->execution->task;
    int64_t elements = hs_product(worker->extent, task->scan.shape.axes);
    int64_t row_bytes = 0;
    for (int32_t s = 0; s < task->scan.selector_count; s++)
        row_bytes += hs_row_bytes(&task->selected[s]) + (int64_t)sizeof(int32_t);
    return worker->path->takes_whole_share || row_bytes == 0
               ? elements
               : hs_min(elements, hs_max(MOST_ROW_BYTES / row_bytes,
                                         worker->execution->tiling.step_elements));
}

/* Halves the boxes until the worker fits its share of the GPU's memory. Ranks that share a GPU
 * compete for that memory, so a failed allocation also leads to smaller boxes. */
static bool allocate_buffers(hs_worker *worker, int64_t tiles, int feeders)
{
    const hs_execution *execution = worker->execution;
    const hs_rank *rank = execution->rank;
    int64_t sharers = (int64_t)feeders * hs_comm_info(rank->comm)->gpu_ranks;
    hs_suballocator host;
    hs_suballocator device;
    for (;; tiles /= 2) {
        device = hs_worker_suballocator(NULL);
        host = hs_worker_suballocator(NULL);
        hs_size_boxes(worker, tiles);
        worker->step = step_elements(worker);
        lay_out(worker, &host, &device);
        if (tiles == 1 || device.used <= rank->gpu.info.free_bytes / sharers / 2)
            worker->device_block = worker->backend->allocate(hs_max(device.used, 1));
        if (worker->device_block)
            break;
        if (tiles == 1)
            return false;
    }
    worker->host_block = hs_buffer_allocate(host.used);
    if (!worker->host_block)
        return false;
    host = hs_worker_suballocator(worker->host_block);
    device = hs_worker_suballocator(worker->device_block);
    lay_out(worker, &host, &device);
    worker->requested = worker->feed.requested;
    return true;
}

static bool set_up(hs_worker *worker, int feeders)
{
    const hs_execution *execution = worker->execution;
    int device = execution->rank->gpu.device;
    int64_t tiles = worker->path->takes_whole_share ? 1 : hs_gpu_box_tiles(execution, feeders);
    worker->feed =
        (hs_feed){.inputs = worker->inputs, .input_count = execution->fetches.list.count};
    if (!allocate_buffers(worker, tiles, feeders))
        return false;
    worker->claim_tiles = worker->box_tiles;
    worker->least_claim = hs_least_gpu_claim(execution, worker->box_tiles);
    worker->tile_counter = &execution->rank->report.gpu_tiles;
    return hs_open_executor_and_reader(worker, device,
                                       hs_feeder_cache_bytes(execution, worker->box_tiles)) &&
           hs_feed_open(&worker->feed, worker->executor, worker->reader, device);
}

static int64_t state_bytes(const hs_worker *worker, int32_t r, const hs_state *state)
{
    return hs_state_bytes(&worker->execution->task->scan.reducers[r], state->box.extent,
                          state->box.axes);
}

static hs_state *gpu_total(const hs_worker *worker, int32_t r)
{
    return &worker->execution->totals[r].gpu;
}

/* Boxes differ in size, so their cells may overlap in any way, and one lock guards them all. */
static pthread_mutex_t *total_lock(const hs_worker *worker, int32_t r)
{
    (void)r;
    return &worker->execution->mutex;
}

static bool partial_to_host(hs_worker *worker, int32_t r)
{
    const hs_partial *partial = &worker->partials[r];
    return worker->backend->copy(worker->executor, partial->host_words, partial->state.words,
                                 state_bytes(worker, r, &partial->state)) &&
           worker->backend->wait(worker->executor);
}

static bool empty_gpu_totals(hs_worker *worker)
{
    const hs_task *task = worker->execution->task;
    bool cleared = false;
    for (int32_t r = 0; r < task->scan.reducer_count; r++) {
        hs_state *total = gpu_total(worker, r);
        int64_t bytes = hs_max(state_bytes(worker, r, total), 1);
        if (task->reduced[r].streamed)
            continue;
        if (!total->words)
            total->words = worker->backend->allocate(bytes);
        if (!total->words)
            return hs_fail_within("the cells of %s do not fit on the GPU", task->label);
        if (!worker->partials[r].is_total &&
            !worker->backend->clear(worker->executor, total->words, bytes))
            return false;
        cleared |= !worker->partials[r].is_total;
    }
    return !cleared || worker->backend->wait(worker->executor);
}

/* The first worker to begin a run empties the totals for all. */
static bool ready_gpu_totals(hs_worker *worker)
{
    hs_execution *execution = worker->execution;
    pthread_mutex_lock(&execution->mutex);
    execution->gpu_used = execution->gpu_used || empty_gpu_totals(worker);
    bool ready = execution->gpu_used;
    pthread_mutex_unlock(&execution->mutex);
    return ready;
}

static bool begin(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    if (!hs_feed_begin(&worker->feed) || !ready_gpu_totals(worker))
        return false;
    /* A total that this worker fills itself must be emptied, even if no box comes. */
    for (int32_t r = 0; r < execution->task->scan.reducer_count; r++) {
        hs_partial *partial = &worker->partials[r];
        if (!partial->is_total)
            continue;
        partial->state = execution->totals[r].gpu;
        partial->open = worker->backend->begin(worker->executor, r, &partial->state);
        if (!partial->open || !hs_finish_with_worker(worker, r))
            return false;
    }
    return true;
}

static void end(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    for (int32_t r = 0; r < execution->task->scan.reducer_count; r++) {
        if (execution->totals[r].is_finished)
            execution->totals[r].remarks = worker->backend->remarks(worker->executor, r);
    }
}

static bool send_ahead(hs_worker *worker, const hs_box *part, bool is_whole_box)
{
    return hs_feed_send(&worker->feed, part, is_whole_box);
}

static bool load_inputs(hs_worker *worker)
{
    return hs_feed_load(&worker->feed);
}

static bool is_decoding(const hs_worker *worker)
{
    return worker->feed.is_decoding;
}

static bool await_inputs(hs_worker *worker)
{
    return hs_feed_await(&worker->feed);
}

static bool reserve_rows(hs_row_output *output, const hs_box *box, hs_rows *rows)
{
    bool offsets = hs_collector_needs_offsets(&output->collector, box);
    *rows = (hs_rows){.outputs = output->device_columns,
                      .offsets = offsets ? output->device_offsets : NULL};
    return true;
}

/* A box may keep more rows than the collector holds, so they are copied in several parts. */
static bool download_rows(hs_worker *worker, hs_row_output *output, const hs_box *box)
{
    const hs_backend *gpu = worker->backend;
    const hs_sink_result *result = output->collector.result;
    int64_t most = worker->execution->tiling.step_elements;
    for (int64_t done = 0; done < output->kept; done += most) {
        int64_t count = hs_min(output->kept - done, most);
        hs_rows space;
        bool ok = hs_collector_reserve(&output->collector, box, count, &space);
        for (int32_t k = 0; ok && k < result->column_count; k++) {
            const char *from = (char *)output->device_columns[k] + done * result->sizes[k];
            ok = gpu->copy(worker->executor, space.outputs[k], from, count * result->sizes[k]);
        }
        if (ok && space.offsets)
            ok = gpu->copy(worker->executor, space.offsets, output->device_offsets + done,
                           count * (int64_t)sizeof *space.offsets);
        if (!ok || !gpu->wait(worker->executor) ||
            !hs_collector_commit(&output->collector, box, done, count))
            return false;
    }
    return true;
}

const hs_data_path hs_gpu_path = {
    .backend = hs_gpu_backend,
    .enter = enter,
    .set_up = set_up,
    .begin = begin,
    .end = end,
    .send_ahead = send_ahead,
    .load_inputs = load_inputs,
    .is_decoding = is_decoding,
    .await_inputs = await_inputs,
    .reserve_rows = reserve_rows,
    .collect_rows = download_rows,
    .total = gpu_total,
    .total_lock = total_lock,
    .partial_to_host = partial_to_host,
};

/* Allocates a selector's columns, unless an earlier run has and no caller has taken them. */
static bool ready_resident_block(const hs_worker *worker, hs_row_output *output)
{
    if (output->resident_block)
        return true;
    hs_suballocator layout = hs_worker_suballocator(NULL);
    lay_out_columns(worker, output, &layout);
    output->resident_block = worker->backend->allocate(hs_max(layout.used, 1));
    layout = hs_worker_suballocator(output->resident_block);
    lay_out_columns(worker, output, &layout);
    return output->resident_block;
}

static bool begin_resident(hs_worker *worker)
{
    for (int32_t s = 0; s < worker->execution->task->scan.selector_count; s++)
        if (!ready_resident_block(worker, &worker->outputs[s]))
            return false;
    worker->execution->row_holder = worker;
    return begin(worker);
}

/* The rows are counted only here, so that the whole run waits for the GPU just once. */
static void end_resident(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    end(worker);
    if (hs_box_elements(&execution->schedule.region) == 0)
        return;
    for (int32_t s = 0; s < execution->task->scan.selector_count; s++)
        worker->outputs[s].kept = worker->backend->kept_rows(worker->executor, s);
}

const hs_data_path hs_resident_path = {
    .backend = hs_gpu_backend,
    .takes_whole_share = true,
    .enter = enter,
    .set_up = set_up,
    .begin = begin_resident,
    .end = end_resident,
    .send_ahead = send_ahead,
    .load_inputs = load_inputs,
    .is_decoding = is_decoding,
    .await_inputs = await_inputs,
    .reserve_rows = reserve_rows,
    .total = gpu_total,
    .total_lock = total_lock,
    .partial_to_host = partial_to_host,
};

bool hs_store_resident_rows(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    for (int32_t s = 0; s < execution->task->scan.selector_count; s++) {
        hs_row_output *output = &worker->outputs[s];
        if (!download_rows(worker, output, &execution->schedule.region) ||
            !hs_collector_flush(&output->collector))
            return false;
    }
    return true;
}
