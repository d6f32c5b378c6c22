/* Applies the pruning of each scan to its planned reads. */
#include "api/explain.h"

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
                     (hs_prunable_read){execution->task, read, fetch->way});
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
    hs_unpruned_shares shares = {0};
    for (int32_t k = 0; k < count; k++) {
        if (k == 0 || reads[k].task != reads[k - 1].task) {
            hs_execution *execution =
                hs_execution_create(rank, reads[k].task, hs_usual_execution(rank));
            bool ok = hs_comm_agree(rank->comm, execution) && execution &&
                      hs_execution_foresee(execution, &shares);
            hs_execution_destroy(execution);
            query->changed |= !ok;
            if (!ok)
                return false;
        }
        double decoded = reads[k].way == HS_STAGED ? shares.region : shares.granules;
        scale(&reads[k].read->bytes, shares.granules);
        scale(&reads[k].read->stored_bytes, decoded);
        scale(&reads[k].read->decoded_bytes, reads[k].way == HS_DIRECT ? shares.blocks : decoded);
    }
    return true;
}
