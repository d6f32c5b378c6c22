/* Runs a deferred scan on parts of its shape. */
#include "api/results/deferred.h"

#include "output/deliver.h"
#include "plan/box.h"
#include "run/pass/pass.h"

/* A printed table makes up to about this many requests, each of which reads a tile. */
enum { FEWEST_DEFERRED_TILES = 100 };

void hs_settle_deferral(hs_execution *execution)
{
    const hs_task *task = execution->task;
    if (!hs_is_deferred(task))
        return;
    const hs_shape *shape = &task->scan.shape;
    int64_t tiles =
        hs_product(shape->extent, shape->axes) / hs_product(execution->tiling.extent, shape->axes);
    task->selected->deferred = tiles >= FEWEST_DEFERRED_TILES;
}

bool hs_check_not_deferred(const hs_result *result)
{
    return !result->deferred ||
           hs_mistake("%s is computed on demand, so only h5sift_copy_values gives its values",
                      result->path);
}

static const hs_task *task_of(const h5sift_query *query, const hs_result *result)
{
    const hs_latest_run *outcome = &query->outcome;
    int32_t k = 0;
    while (outcome->executions.items[k]->task->selected != result->deferred ||
           outcome->executions.items[k]->task->scan.selector_count == 0)
        k++;
    return outcome->executions.items[k]->task;
}

/* Makes the task that does the same for one box of the shape, by moving where its columns start. */
static bool restrict_task(hs_arena *arena, const hs_task *whole, const hs_box *box, hs_task *part)
{
    hs_access *accesses = HS_NEW(arena, hs_access, whole->scan.column_count);
    *part = *whole;
    part->accesses = accesses;
    part->selected = hs_arena_copy(arena, whole->selected, sizeof *whole->selected);
    if (part->selected)
        part->selected->deferred = false;
    memcpy(part->scan.shape.extent, box->extent, sizeof box->extent);
    for (int32_t k = 0; accesses && k < whole->scan.column_count; k++) {
        hs_access *access = &accesses[k];
        *access = whole->accesses[k];
        for (int axis = 0; !access->array && axis < box->axes; axis++)
            access->start[0] += access->step[axis] * box->start[axis];
        for (int d = 0; access->array && d < access->array->shape.axes; d++)
            if (access->scan_axis[d] != HS_NONE)
                access->start[d] += access->step[d] * box->start[access->scan_axis[d]];
    }
    return accesses && part->selected;
}

static bool copy_bytes(void *to, int64_t offset, const void *data, int64_t bytes)
{
    memcpy((char *)to + offset, data, (size_t)bytes);
    return true;
}

static bool compute_box(h5sift_query *query, const hs_result *result, const hs_box *box, void *to)
{
    hs_comm *comm = query->rank.comm;
    hs_arena arena = {0};
    hs_task part;
    /* The run is over, so its GPU may be gone and its progress is no longer shown. */
    hs_execution_options options = {.device = HS_DEVICE_CPU};
    hs_execution *execution = restrict_task(&arena, task_of(query, result), box, &part)
                                  ? hs_execution_create(&query->rank, &part, options)
                                  : NULL;
    bool ok = hs_comm_agree(comm, execution != NULL) && execution &&
              hs_run_scans(&execution, 1, HS_KEEP_ALL) &&
              hs_comm_agree(comm, hs_store_deliver(part.selected->store, result->first_column,
                                                   result->width, copy_bytes, to));
    hs_execution_destroy(execution);
    hs_arena_free(&arena);
    return ok;
}

bool hs_compute_deferred(h5sift_query *query, const hs_result *result, int64_t first, int64_t count,
                         void *values)
{
    bool ok = true;
    for (int64_t done = 0; ok && done < count;) {
        hs_box box = hs_box_at_position(&result->shape, first + done, count - done);
        ok = compute_box(query, result, &box, (char *)values + done * result->size);
        done += hs_box_elements(&box);
    }
    return ok && hs_comm_agree(query->rank.comm, hs_catalog_is_current(query->prepared.catalog));
}
