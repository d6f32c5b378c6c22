/* Takes one box from the input to the sinks. */
#include "run/worker.h"

#include <stdlib.h>

#include "base/clock.h"
#include "plan/box.h"
#include "run/partial.h"
#include "run/skip/parts.h"
#include "run/spanning.h"
#include "run/worker_setup.h"

hs_worker *hs_worker_open(hs_execution *execution, const hs_data_path *path, int feeders)
{
    hs_worker *worker = hs_allocate(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->execution = execution;
    worker->path = path;
    worker->backend = path->backend();
    if (hs_make_worker_lists(worker) && path->set_up(worker, feeders) && hs_set_up_skipping(worker))
        return worker;
    hs_worker_close(worker);
    return NULL;
}

void hs_worker_close(hs_worker *worker)
{
    if (!worker)
        return;
    hs_error cause = *hs_last_error();
    const hs_rank *rank = worker->execution->rank;
    (void)worker->path->enter(rank);
    if (worker->executor)
        worker->backend->close(worker->executor);
    hs_feed_close(&worker->feed);
    hs_gpu_release(&rank->gpu, worker->device_block);
    hs_probe_close(worker->probe);
    for (int32_t s = 0; worker->outputs && s < worker->execution->task->scan.selector_count; s++)
        hs_gpu_release(&rank->gpu, worker->outputs[s].resident_block);
    hs_reader_destroy(worker->reader);
    hs_buffer_release(worker->host_block);
    hs_arena_free(&worker->arena);
    free(worker);
    *hs_last_error() = cause;
}

static bool reserve_rows(hs_worker *worker, const hs_box *box)
{
    for (int32_t s = 0; s < worker->execution->task->scan.selector_count; s++) {
        if (worker->execution->task->selected[s].spanning)
            hs_reserve_values(worker, s, box);
        else if (!worker->path->reserve_rows(&worker->outputs[s], box, &worker->rows[s]))
            return false;
    }
    return true;
}

static bool collect_rows(hs_worker *worker, const hs_box *box)
{
    for (int32_t s = 0; s < worker->execution->task->scan.selector_count; s++) {
        worker->outputs[s].kept = worker->backend->kept_rows(worker->executor, s);
        if (worker->execution->task->selected[s].spanning)
            hs_collect_values(worker, s, box);
        else if (!worker->path->collect_rows(worker, &worker->outputs[s], box))
            return false;
    }
    return true;
}

static bool flush_rows(hs_worker *worker)
{
    for (int32_t s = 0; s < worker->execution->task->scan.selector_count; s++) {
        if (!hs_collector_flush(&worker->outputs[s].collector))
            return false;
    }
    return true;
}

/* Adds the time since *clock to *account, and restarts the clock. */
static void charge(double *account, double *clock)
{
    double now = hs_seconds();
    *account += now - *clock;
    *clock = now;
}

static bool evaluate(hs_worker *worker, const hs_box *box, double *clock)
{
    const hs_execution *execution = worker->execution;
    hs_tile tile = {.box = *box, .views = worker->views, .rows = worker->rows};
    if (!reserve_rows(worker, box))
        return false;
    charge(&worker->timings.store_seconds, clock);
    hs_point_views(execution->task, &execution->fetches, worker->inputs, box, worker->views);
    if (!worker->backend->run(worker->executor, &tile))
        return false;
    /* With no rows to collect there is no need to wait, so the next box is read while the device
     * works on this one. */
    bool has_rows = execution->task->scan.selector_count > 0 && worker->path->collect_rows;
    if (has_rows && !worker->backend->wait(worker->executor))
        return false;
    charge(&worker->timings.compute_seconds, clock);
    return !has_rows || collect_rows(worker, box);
}

/* Cuts the box wherever a column enters or leaves its array, so that in each part a column is one
 * strided view. */
static bool evaluate_in_parts(hs_worker *worker, hs_box box, double *clock)
{
    int axis = 0;
    int64_t cut = 0;
    while (hs_find_overhang(worker->execution->task, &box, &axis, &cut)) {
        hs_box before = box;
        before.extent[axis] = cut - box.start[axis];
        if (!evaluate_in_parts(worker, before, clock))
            return false;
        box.start[axis] = cut;
        box.extent[axis] -= before.extent[axis];
    }
    hs_box part;
    for (int64_t done = 0; hs_next_part(&box, worker->step, &done, &part);) {
        if (!evaluate(worker, &part, clock))
            return false;
    }
    return true;
}

static bool select_quantiles(hs_worker *worker, const hs_box *box, double *clock)
{
    const hs_pruning *pruning = &worker->execution->pruning;
    bool needs_program = hs_needs_program(worker->execution->task);
    for (int64_t done = 0; hs_next_spanning_part(worker, box, &done);) {
        if (hs_prunes(pruning) && !hs_may_keep(pruning, &worker->part)) {
            if (!hs_finish_empty_part(worker))
                return false;
            continue;
        }
        if (needs_program && !evaluate_in_parts(worker, worker->part, clock))
            return false;
        hs_point_views(worker->execution->task, &worker->execution->fetches, worker->inputs,
                       &worker->part, worker->views);
        if (!hs_select_from_part(worker))
            return false;
        charge(&worker->timings.compute_seconds, clock);
    }
    return true;
}

/* The partial results cover the whole box that the worker has taken, whatever is skipped of it. */
static bool evaluate_in_steps(hs_worker *worker, const hs_box *whole, const hs_box *box)
{
    double clock = hs_seconds();
    if (!hs_move_partials(worker, whole))
        return false;
    charge(&worker->timings.compute_seconds, &clock);
    if (worker->execution->tiling.spanning ? !select_quantiles(worker, box, &clock)
                                           : !evaluate_in_parts(worker, *box, &clock))
        return false;
    charge(&worker->timings.store_seconds, &clock);
    return true;
}

static bool evaluate_strip(hs_worker *worker, const hs_box *strip, const hs_box *part)
{
    (void)strip;
    return evaluate_in_steps(worker, worker->strips->holds_cells ? &worker->box : &worker->stack,
                             part);
}

static bool take_in_strips(hs_worker *worker, const hs_box *box)
{
    const hs_strips *strips = worker->strips;
    int64_t tiles = worker->timings.tiles;
    hs_expect_other_chunks(worker->reader, strips->open_bytes);
    worker->box = *box;
    for (worker->stack.axes = 0; hs_next_strip(box, strips->stack, &worker->stack);) {
        for (hs_box strip = {0}; hs_next_strip(&worker->stack, strips->strip, &strip);) {
            if (!hs_load_needed_parts(worker, &strip, evaluate_strip))
                return false;
        }
    }
    worker->timings.tiles = hs_min(worker->timings.tiles, tiles + 1);
    return true;
}

static bool take_box(hs_worker *worker, const hs_box *box)
{
    return worker->strips ? take_in_strips(worker, box)
                          : hs_load_needed_parts(worker, box, evaluate_in_steps);
}

bool hs_worker_take(hs_worker *worker, const hs_box *box)
{
    bool is_empty = hs_box_elements(box) == 0;
    int64_t tiles_before = worker->timings.tiles;
    bool ok = is_empty || take_box(worker, box);
    /* A box of which nothing is evaluated may still have cells, which must be finished. */
    if (ok && worker->timings.tiles == tiles_before &&
        (is_empty || worker->execution->tiling.streamed))
        ok = hs_evaluate_deferred(worker, evaluate_in_steps) && hs_move_partials(worker, box);
    return hs_unmap_slabs(worker->reader) && ok;
}

bool hs_worker_begin(hs_worker *worker)
{
    const hs_execution *execution = worker->execution;
    /* The data may have changed since the last run, so no buffer counts as filled. */
    for (int32_t f = 0; f < execution->fetches.list.count; f++)
        worker->requested[f].slab.axes = HS_NONE;
    worker->deferred.exists = false;
    for (int32_t s = 0; s < execution->task->scan.selector_count; s++)
        worker->outputs[s].kept = 0;
    return !worker->path->begin || worker->path->begin(worker);
}

bool hs_worker_end(hs_worker *worker)
{
    if (!hs_evaluate_deferred(worker, evaluate_in_steps))
        return false;
    double clock = hs_seconds();
    if (!hs_finish_partials(worker))
        return false;
    charge(&worker->timings.compute_seconds, &clock);
    if (worker->path->end)
        worker->path->end(worker);
    bool ok = flush_rows(worker);
    charge(&worker->timings.store_seconds, &clock);
    return ok;
}

hs_timings hs_worker_take_timings(hs_worker *worker)
{
    hs_timings timings = worker->timings;
    hs_read_totals now = *hs_reader_totals(worker->reader);
    const hs_read_totals *before = &worker->read_before;
    now.read_seconds += worker->feed.send_seconds;
    now.decode_seconds += worker->feed.decode_seconds;
    timings.read = (hs_read_totals){
        .stored_bytes = now.stored_bytes - before->stored_bytes,
        .decoded_bytes = now.decoded_bytes - before->decoded_bytes,
        .read_seconds = now.read_seconds - before->read_seconds,
        .decode_seconds = now.decode_seconds - before->decode_seconds,
    };
    worker->read_before = now;
    worker->timings = (hs_timings){0};
    return timings;
}
