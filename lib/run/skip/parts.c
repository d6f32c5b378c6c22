/* A box is divided twice. Pruning first drops granules without any reading. In each part that it
 * leaves, the probe then tests the conditions on their own columns, and the late fetches are read
 * for the granules that need them.
 *
 * A spanning tile is divided in the same way, but only for reading. Its parts go to their places in
 * the buffers of the whole tile, which is then evaluated with gaps that the conditions discard. */
#include "run/skip/parts.h"

#include "base/clock.h"
#include "plan/box.h"

typedef struct {
    hs_worker *worker;
    const hs_box *whole;
    hs_part_evaluator evaluate;
    bool evaluated;
} visit;

static bool on_host(const hs_worker *worker)
{
    return worker->backend == hs_cpu_backend();
}

static void choose_granules(const hs_worker *worker, hs_axis_set axes, bool coarse,
                            hs_granules *granules)
{
    const hs_execution *execution = worker->execution;
    hs_choose_granules(&execution->task->scan.shape, &execution->fetches, &execution->tiling, axes,
                       coarse, granules);
}

/* A part of a tile of plain data is too little to repay a probe, or a transfer to a GPU. Spanning
 * tiles are far larger. */
bool hs_set_up_skipping(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    if (hs_prunes(&execution->pruning))
        choose_granules(worker, execution->pruning.axes, !on_host(worker),
                        &worker->pruned_granules);
    if (!hs_reads_late(&execution->late))
        return true;
    choose_granules(worker, execution->late.axes, !execution->tiling.spanning,
                    &worker->probed_granules);
    worker->probe = hs_probe_open(&execution->late, on_host(worker) ? worker->inputs : NULL,
                                  worker->reader, execution->tiling.extent);
    return worker->probe;
}

/* On the host, the probe and the scan share the tested inputs, which are read once for both. */
static bool is_shared_with_probe(const hs_worker *worker, int32_t f)
{
    return worker->probe && on_host(worker) && worker->execution->late.tested[f];
}

static bool is_needed(const hs_worker *worker, int32_t f, uint64_t needs)
{
    return !worker->probe || worker->execution->late.bits[f] & needs || worker->inputs[f].whole;
}

static void request_input(hs_worker *worker, int32_t f, const hs_box *box)
{
    hs_input_buffer *input = &worker->requested[f];
    input->stale = input->records && hs_aim_input(input, box);
    if (input->stale || !input->records)
        worker->timings.loaded_bytes += hs_fetch_bytes(input->fetch, box->extent);
}

bool hs_evaluate_deferred(hs_worker *worker, hs_part_evaluator evaluate)
{
    hs_deferred_part *deferred = &worker->deferred;
    if (!deferred->exists)
        return true;
    deferred->exists = false;
    return worker->path->await_inputs(worker) &&
           evaluate(worker, &deferred->whole, &deferred->part);
}

/* This is a software pipeline. The thread reads one part while a GPU decodes the one before, and
 * only then asks whether that was sound. No damaged chunk therefore reaches a result. */
static bool load_and_evaluate(const visit *v, const hs_box *part)
{
    hs_worker *worker = v->worker;
    const hs_data_path *path = worker->path;
    bool is_whole = hs_box_elements(part) == hs_box_elements(v->whole);
    if ((path->send_ahead && !path->send_ahead(worker, part, is_whole)) ||
        !hs_evaluate_deferred(worker, v->evaluate) || !path->load_inputs(worker))
        return false;
    if (!path->is_decoding || !path->is_decoding(worker))
        return v->evaluate(worker, v->whole, part);
    worker->deferred = (hs_deferred_part){true, *v->whole, *part};
    return true;
}

/* An input that is not needed gets the part's slab all the same, so that the scan's views are
 * laid out as in any other part, and a GPU needs no other kernel. */
static bool take_part(void *context, const hs_box *part, uint64_t needs)
{
    visit *v = context;
    hs_worker *worker = v->worker;
    int32_t count = worker->execution->fetches.list.count;
    for (int32_t f = 0; f < count; f++) {
        hs_input_buffer *input = &worker->requested[f];
        if (!is_needed(worker, f, needs)) {
            hs_fetch_slab(input->fetch, part, &input->slab);
            input->mapped = NULL;
        } else if (!is_shared_with_probe(worker, f)) {
            request_input(worker, f, part);
        }
    }
    v->evaluated = true;
    bool ok = load_and_evaluate(v, part);
    for (int32_t f = 0; f < count; f++) {
        if (!is_needed(worker, f, needs))
            worker->requested[f].slab.axes = HS_NONE;
    }
    return ok;
}

static double reading_seconds(const hs_worker *worker)
{
    const hs_read_totals *read = hs_reader_totals(worker->reader);
    return read->read_seconds + read->decode_seconds;
}

static bool probe_granule(void *context, const hs_box *granule, uint64_t *needs)
{
    hs_worker *worker = ((visit *)context)->worker;
    double began = hs_seconds() - reading_seconds(worker);
    bool ok = hs_probe_granule(worker->probe, granule, needs);
    worker->timings.compute_seconds += hs_seconds() - reading_seconds(worker) - began;
    return ok;
}

static bool take_unpruned(void *context, const hs_box *box, uint64_t needs)
{
    hs_worker *worker = ((visit *)context)->worker;
    worker->timings.elements += hs_box_elements(box);
    if (!worker->probe)
        return take_part(context, box, needs);
    for (int32_t f = 0; f < worker->execution->fetches.list.count; f++) {
        if (is_shared_with_probe(worker, f))
            request_input(worker, f, box);
    }
    return (!on_host(worker) || worker->path->load_inputs(worker)) &&
           hs_divide_box(&worker->probed_granules, box,
                         &(hs_divider){context, probe_granule, take_part});
}

static bool prune_granule(void *context, const hs_box *granule, uint64_t *needs)
{
    const hs_worker *worker = ((visit *)context)->worker;
    *needs = hs_may_keep(&worker->execution->pruning, granule) ? HS_NEEDS_ALL : 0;
    return true;
}

/* A GPU's boxes are not trimmed, since each new layout may need a kernel of its own. */
static bool for_unpruned_parts(visit *v, bool (*take)(void *, const hs_box *, uint64_t))
{
    const hs_pruning *pruning = &v->worker->execution->pruning;
    hs_box box = *v->whole;
    if (!hs_prunes(pruning))
        return take(v, &box, HS_NEEDS_ALL);
    if (!(on_host(v->worker) ? hs_trim_box(pruning, &box) : hs_may_keep(pruning, &box)))
        return true;
    return hs_divide_box(&v->worker->pruned_granules, &box, &(hs_divider){v, prune_granule, take});
}

static bool may_have_gaps(const hs_worker *worker, int32_t f)
{
    const hs_fetch *fetch = worker->inputs[f].fetch;
    return fetch->layout && hs_is_full_size(fetch, &worker->execution->task->scan.shape);
}

/* Reads a part of a spanning tile, for the inputs that the probe tests or else for the others. */
static bool fill_inputs(const visit *v, const hs_box *part, uint64_t needs, bool tested)
{
    hs_worker *worker = v->worker;
    bool is_whole = hs_box_elements(part) == hs_box_elements(v->whole);
    for (int32_t f = 0; f < worker->execution->fetches.list.count; f++) {
        hs_input_buffer *input = &worker->inputs[f];
        hs_slab slab;
        if (!may_have_gaps(worker, f) || is_shared_with_probe(worker, f) != tested ||
            !is_needed(worker, f, needs) || !hs_fetch_slab(input->fetch, part, &slab))
            continue;
        worker->timings.loaded_bytes += hs_fetch_bytes(input->fetch, part->extent);
        input->stale = is_whole;
        if (!is_whole && !hs_read_part(worker->reader, input->fetch->storage, &slab, &input->slab,
                                       input->records))
            return false;
    }
    return worker->path->load_inputs(worker);
}

static bool fill_part(void *context, const hs_box *part, uint64_t needs)
{
    return fill_inputs(context, part, needs, false);
}

static bool fill_unpruned(void *context, const hs_box *box, uint64_t needs)
{
    hs_worker *worker = ((visit *)context)->worker;
    worker->timings.elements += hs_box_elements(box);
    if (!worker->probe)
        return fill_part(context, box, needs);
    return fill_inputs(context, box, needs, true) &&
           hs_divide_box(&worker->probed_granules, box,
                         &(hs_divider){context, probe_granule, fill_part});
}

static bool take_spanning_tile(visit *v)
{
    hs_worker *worker = v->worker;
    for (int32_t f = 0; f < worker->execution->fetches.list.count; f++) {
        hs_input_buffer *input = &worker->inputs[f];
        if (may_have_gaps(worker, f)) {
            hs_fetch_slab(input->fetch, v->whole, &input->slab);
            input->mapped = NULL;
        } else {
            request_input(worker, f, v->whole);
        }
    }
    v->evaluated = true;
    return worker->path->load_inputs(worker) && for_unpruned_parts(v, fill_unpruned) &&
           v->evaluate(worker, v->whole, v->whole);
}

bool hs_load_needed_parts(hs_worker *worker, const hs_box *box, hs_part_evaluator evaluate)
{
    visit v = {.worker = worker, .whole = box, .evaluate = evaluate};
    bool ok = worker->execution->tiling.spanning ? take_spanning_tile(&v)
                                                 : for_unpruned_parts(&v, take_unpruned);
    worker->timings.tiles += v.evaluated;
    return ok;
}

static bool prefetch_part(void *context, const hs_box *part, uint64_t needs)
{
    hs_worker *worker = ((visit *)context)->worker;
    if (worker->probe && !hs_probe_expects_all(worker->probe))
        needs = HS_NEEDS_SCAN;
    for (int32_t f = 0; f < worker->execution->fetches.list.count; f++) {
        const hs_fetch *fetch = worker->inputs[f].fetch;
        hs_slab slab;
        if (fetch->layout && is_needed(worker, f, needs) && hs_fetch_slab(fetch, part, &slab))
            hs_read_ahead(worker->reader, fetch->storage, &slab);
    }
    return true;
}

void hs_prefetch_needed_parts(hs_worker *worker, const hs_box *box)
{
    if (hs_box_elements(box) > 0)
        (void)for_unpruned_parts(&(visit){.worker = worker, .whole = box}, prefetch_part);
}
