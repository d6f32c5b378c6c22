/* A read has the figures of its fetch, until the pruning of its scan is applied to them. */
#include "api/planned_reads.h"

#include "base/text.h"
#include "plan/box.h"
#include "run/skip/forecast.h"

/* A fetch that has this many times fewer records than the scan has elements is broadcast, as a
 * coordinate is, and is as a rule read whole. */
enum { BROADCAST_REPEATS = 4 };

static bool is_broadcast(const hs_fetch *fetch, const hs_shape *shape)
{
    return hs_fetch_bytes(fetch, shape->extent) / fetch->record_size <=
           hs_product(shape->extent, shape->axes) / BROADCAST_REPEATS;
}

static bool note_prunable(hs_preparation *prepared, const hs_execution *execution,
                          const hs_fetch *fetch, h5sift_planned_read *read)
{
    if (!execution->task->foreseen || read->bytes == 0 ||
        is_broadcast(fetch, &execution->task->scan.shape))
        return true;
    return HS_APPEND(&prepared->arena, &prepared->planned.prunable,
                     (hs_prunable_read){execution->task, read,
                                        (int32_t)(fetch - execution->fetches.list.items),
                                        fetch->way});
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

/* Whether values that a dry run cannot know decide how much of a fetch is read. */
static bool may_be_saved(const hs_execution *execution, int32_t fetch)
{
    const hs_task *task = execution->task;
    if (task->foreseen && task->foreseen->has_unknown)
        return true;
    const hs_late_reads *late = &execution->late;
    if (!hs_reads_late(late) || late->bits[fetch] == HS_NEEDS_SCAN)
        return false;
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        const hs_fetch *other = &execution->fetches.list.items[f];
        if (late->tested[f] && other->layout && !is_broadcast(other, &task->scan.shape))
            return true;
    }
    return false;
}

bool hs_note_reads(hs_preparation *prepared, const hs_execution *execution)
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
            .is_upper_bound = may_be_saved(execution, f),
        };
        h5sift_planned_read *kept = hs_arena_copy(&prepared->arena, &read, sizeof read);
        if (!read.path || !kept || !HS_APPEND(&prepared->arena, &prepared->planned.all, kept) ||
            !note_prunable(prepared, execution, fetch, kept))
            return false;
    }
    return true;
}

bool hs_warn_of_repeated_decoding(hs_job *job, hs_execution *const *executions, int32_t count)
{
    for (int32_t k = 0; k < count; k++) {
        for (int32_t f = 0; f < executions[k]->fetches.list.count; f++) {
            const hs_fetch *fetch = &executions[k]->fetches.list.items[f];
            if (fetch->lacks_scratch && !hs_job_lacks_scratch(job, fetch->layout))
                return false;
        }
    }
    return true;
}

static void scale(int64_t *bytes, double share)
{
    *bytes = share < 1 ? llround((double)*bytes * share) : *bytes;
}

bool hs_prune_planned_reads(h5sift_query *query)
{
    hs_rank *rank = &query->rank;
    hs_prunable_read *reads = query->prepared.planned.prunable.items;
    int32_t count = query->prepared.planned.prunable.count;
    query->prepared.planned.prunable.count = 0;
    hs_execution *execution = NULL;
    for (int32_t k = 0; k < count; k++) {
        if (!execution || reads[k].task != execution->task) {
            hs_execution_destroy(execution);
            execution = hs_execution_create(rank, reads[k].task, hs_usual_execution(rank));
            if (!hs_comm_agree(rank->comm, execution) || !execution ||
                !hs_execution_foresee(execution)) {
                hs_execution_destroy(execution);
                query->changed = true;
                return false;
            }
        }
        hs_unpruned_shares shares = hs_forecast_fetch(
            execution, &execution->fetches.list.items[reads[k].fetch], reads[k].way);
        scale(&reads[k].read->bytes, shares.elements);
        scale(&reads[k].read->stored_bytes, shares.stored);
        scale(&reads[k].read->decoded_bytes, shares.decoded);
    }
    hs_execution_destroy(execution);
    return true;
}
