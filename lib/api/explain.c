/* Applies the pruning of each scan to its planned reads. */
#include "api/explain.h"

#include "run/skip/forecast.h"

/* A fetch that has this many times fewer records than the scan has elements is broadcast, as a
 * coordinate is, and is as a rule read whole. */
enum { BROADCAST_REPEATS = 4 };

bool hs_note_prunable(hs_preparation *prepared, const hs_execution *execution,
                      const hs_fetch *fetch, h5sift_planned_read *read)
{
    const hs_shape *shape = &execution->task->scan.shape;
    int64_t records = read->bytes / fetch->record_size;
    if (!execution->task->foreseen ||
        records <= hs_product(shape->extent, shape->axes) / BROADCAST_REPEATS)
        return true;
    return HS_APPEND(&prepared->arena, &prepared->prunable_reads,
                     (hs_prunable_read){execution->task, read,
                                        (int32_t)(fetch - execution->fetches.list.items),
                                        fetch->way});
}

static void scale(int64_t *bytes, double share)
{
    *bytes = share < 1 ? llround((double)*bytes * share) : *bytes;
}

bool hs_prune_planned_reads(h5sift_query *query)
{
    hs_rank *rank = &query->rank;
    hs_prunable_read *reads = query->prepared.prunable_reads.items;
    int32_t count = query->prepared.prunable_reads.count;
    query->prepared.prunable_reads.count = 0;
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
