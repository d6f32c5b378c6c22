/* A core takes a tile or a strip at a time, and needs no copies: the backend reads the records
 * where the reader put them, and writes its rows straight into the collector. */
#include "run/host_path.h"

#include "plan/box.h"
#include "plan/crossing.h"
#include "run/gpu/policy.h"
#include "run/transpose.h"
#include "run/worker_setup.h"

#define MOST_MAPPED_SPAN (128 * HS_MIB)

static bool enter(const hs_rank *rank)
{
    (void)rank;
    return true;
}

static void lay_out(hs_worker *worker, hs_suballocator *host)
{
    const hs_execution *execution = worker->execution;
    hs_lay_out_worker(worker, host, host);
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        hs_input_buffer *input = &worker->inputs[f];
        input->inner =
            hs_transposed_axis(execution->task, input->fetch, execution->tiling.fast_axis);
        if (input->inner != HS_NONE)
            input->spare = hs_suballocate(host, hs_input_bytes(worker, f));
    }
}

/* The strips were planned before it was known whether the inputs come through a cache or a copy. */
static bool can_use_strips(const hs_execution *execution)
{
    bool direct = execution->strips.used;
    for (int32_t f = 0; direct && f < execution->fetches.list.count; f++) {
        const hs_fetch *fetch = &execution->fetches.list.items[f];
        direct =
            fetch->way == HS_DIRECT || !hs_shapes_tiles(execution->task, &execution->tiling, fetch);
    }
    return direct;
}

static void size_strips(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    const hs_strips *strips = worker->strips = &execution->strips;
    worker->box_tiles = strips->box_tiles;
    worker->claim_tiles = hs_max(worker->claim_tiles, strips->box_tiles);
    memcpy(worker->extent, strips->holds_cells ? strips->box : strips->stack,
           sizeof worker->extent);
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        hs_input_buffer *input = &worker->inputs[f];
        bool in_strips = hs_is_read_in_strips(execution->task, &execution->tiling, input->fetch);
        input->extent = in_strips ? strips->strip : strips->box;
        input->whole = in_strips ? NULL : &worker->box;
    }
}

static bool set_up(hs_worker *worker, int feeders)
{
    (void)feeders;
    const hs_execution *execution = worker->execution;
    hs_size_boxes(worker, 1);
    worker->step = execution->tiling.step_elements;
    worker->claim_tiles = hs_cpu_claim_tiles(execution);
    if (can_use_strips(execution))
        size_strips(worker);
    worker->least_claim = hs_ceil_div(worker->claim_tiles, HS_CLAIM_SHRINKAGE);
    worker->tile_counter = &execution->rank->report.cpu_tiles;
    hs_suballocator host = hs_worker_suballocator(NULL);
    lay_out(worker, &host);
    worker->host_block = hs_buffer_allocate(host.used);
    if (!worker->host_block)
        return false;
    host = hs_worker_suballocator(worker->host_block);
    lay_out(worker, &host);
    return hs_open_executor_and_reader(worker, 0, 0);
}

static bool begin(hs_worker *worker)
{
    worker->execution->cores_used = true;
    return true;
}

/* The pages between the rows of a square tile are mapped with them, and count as resident. All
 * workers together may span an eighth of the budget in this way. */
static int64_t most_mapped_span(const hs_execution *execution)
{
    int64_t views = (int64_t)execution->tiling.workers * execution->fetches.list.count;
    return hs_min(execution->rank->memory / 8 / views, MOST_MAPPED_SPAN);
}

static bool load_input(const hs_worker *worker, hs_input_buffer *input)
{
    hs_reader *reader = worker->reader;
    hs_storage *storage = input->fetch->storage;
    int64_t span = most_mapped_span(worker->execution);
    if (input->spare)
        return hs_transpose_mapped(reader, storage, &input->slab, input->inner, span,
                                   input->records) ||
               hs_read_transposed(reader, storage, &input->slab, input->inner, input->spare,
                                  input->records);
    if (worker->strips)
        return (input->whole ? hs_read : hs_read_by_blocks)(reader, storage, &input->slab,
                                                            input->records);
    input->mapped = worker->execution->tiling.square
                        ? hs_map_interleaved_slab(reader, storage, &input->slab, span)
                        : hs_map_slab(reader, storage, &input->slab);
    return input->mapped || hs_read(reader, storage, &input->slab, input->records);
}

static bool load_inputs(hs_worker *worker)
{
    for (int32_t f = 0; f < worker->execution->fetches.list.count; f++) {
        hs_input_buffer *input = &worker->inputs[f];
        if (!input->stale)
            continue;
        input->stale = false;
        if (!load_input(worker, input))
            return false;
    }
    return true;
}

static bool reserve_rows(hs_row_output *output, const hs_box *box, hs_rows *rows)
{
    return hs_collector_reserve(&output->collector, box, hs_box_elements(box), rows);
}

static bool collect_rows(hs_worker *worker, hs_row_output *output, const hs_box *box)
{
    (void)worker;
    return hs_collector_commit(&output->collector, box, 0, output->kept);
}

static hs_state *host_total(const hs_worker *worker, int32_t r)
{
    return &worker->execution->totals[r].host;
}

/* A partial result covers the cells of one tile or stack, so two of them are either the same cells
 * or disjoint. A hash of their first corner therefore picks a lock that all writers of those cells
 * share. Boxes of several tiles may start anywhere along the batch axis, so that one is left out.
 */
static pthread_mutex_t *total_lock(const hs_worker *worker, int32_t r)
{
    const hs_box *box = &worker->partials[r].state.box;
    hs_axis_set kept = worker->execution->task->scan.reducers[r].kept_axes;
    kept &= worker->box_tiles > 1 ? ~(1U << worker->execution->schedule.batch_axis) : ~0U;
    uint64_t hash = (uint64_t)r;
    for (int axis = 0; axis < box->axes; axis++)
        hash = hash * 1000003 + (hs_has_axis(kept, axis) ? (uint64_t)box->start[axis] : 0);
    return &worker->execution->total_locks[hash % HS_TOTAL_LOCKS];
}

static bool partial_to_host(hs_worker *worker, int32_t r)
{
    (void)r;
    return worker->backend->wait(worker->executor);
}

const hs_data_path hs_host_path = {
    .backend = hs_cpu_backend,
    .enter = enter,
    .set_up = set_up,
    .begin = begin,
    .load_inputs = load_inputs,
    .reserve_rows = reserve_rows,
    .collect_rows = collect_rows,
    .total = host_total,
    .total_lock = total_lock,
    .partial_to_host = partial_to_host,
};
