/* Moves a worker's partial results from box to box, and empties them into totals and stores. */
#include "run/partial.h"

#include "query/job.h"

#include "plan/box.h"

static bool add_to_total(hs_worker *worker, int32_t r)
{
    pthread_mutex_t *lock = worker->path->total_lock(worker, r);
    /* Waiting first keeps this executor's earlier work out of the critical section. */
    if (!worker->backend->wait(worker->executor))
        return false;
    pthread_mutex_lock(lock);
    bool ok = worker->backend->merge(worker->executor, r, worker->path->total(worker, r),
                                     &worker->partials[r].state) &&
              worker->backend->wait(worker->executor);
    pthread_mutex_unlock(lock);
    return ok;
}

static bool finish_into_store(hs_worker *worker, int32_t r)
{
    const hs_task *task = worker->execution->task;
    hs_partial *partial = &worker->partials[r];
    hs_state complete = partial->state;
    complete.words = partial->host_words;
    hs_box cells = hs_kept_box(&complete.box, task->scan.reducers[r].kept_axes);
    hs_rows space;
    return worker->path->partial_to_host(worker, r) &&
           hs_collector_reserve(&partial->finished, &cells, complete.cells, &space) &&
           hs_finish(&task->reduced[r], &complete, space.outputs) &&
           hs_collector_commit(&partial->finished, &cells, 0, complete.cells);
}

static bool close_partial(hs_worker *worker, int32_t r)
{
    hs_partial *partial = &worker->partials[r];
    if (!partial->open)
        return true;
    partial->open = false;
    if (!worker->backend->end(worker->executor, r))
        return false;
    if (partial->is_total || partial->state.cells == 0)
        return true;
    return worker->execution->task->reduced[r].streamed ? finish_into_store(worker, r)
                                                        : add_to_total(worker, r);
}

bool hs_move_partials(hs_worker *worker, const hs_box *taken)
{
    const hs_scan *scan = &worker->execution->task->scan;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        const hs_reducer *reducer = &scan->reducers[r];
        hs_partial *partial = &worker->partials[r];
        const hs_box *box = partial->spans_share ? &worker->execution->schedule.region : taken;
        if (partial->open &&
            (partial->is_total || hs_boxes_agree(&partial->state.box, box, reducer->kept_axes)))
            continue;
        if (!close_partial(worker, r))
            return false;
        if (partial->is_total) {
            partial->state = *worker->path->total(worker, r);
        } else {
            partial->state.box = *box;
            partial->state.cells = hs_cell_count(reducer, box->extent, box->axes);
        }
        if (!worker->backend->begin(worker->executor, r, &partial->state))
            return false;
        partial->open = true;
    }
    return true;
}

bool hs_finish_partials(hs_worker *worker)
{
    hs_execution *execution = worker->execution;
    int32_t count = execution->task->scan.reducer_count;
    for (int32_t r = 0; r < count; r++) {
        if (!close_partial(worker, r) || (execution->task->reduced[r].streamed &&
                                          !hs_collector_flush(&worker->partials[r].finished)))
            return false;
    }
    if (!worker->backend->wait(worker->executor))
        return false;
    pthread_mutex_lock(&execution->mutex);
    for (int32_t r = 0; r < count; r++)
        worker->backend->take_tallies(worker->executor, r, &execution->task->reduced[r].tallies);
    pthread_mutex_unlock(&execution->mutex);
    return true;
}
