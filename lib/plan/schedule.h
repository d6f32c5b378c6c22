/* Which tiles a rank takes, and in what order.
 *
 * The ranks split the scan along one axis, unless its task divides it. A rank's tiles then have the
 * positions 0, 1, 2, ... in its queue, which is never stored: hs_box_at computes a tile from its
 * position. The queue consists of batches of equal length. The tiles of a batch are neighbours
 * along the batch axis, so any consecutive ones form a box, which a GPU takes at once and a core
 * tile by tile. Where the batch length does not divide the axis, the last batch along it ends in
 * positions that hold no tile. */
#ifndef HS_PLAN_SCHEDULE_H
#define HS_PLAN_SCHEDULE_H

#include "plan/cuts.h"
#include "plan/skip/pruning.h"

typedef struct {
    hs_cuts cuts[HS_MAX_AXES];
    hs_box region;  /* This rank's share of the scan. */
    int split_axis; /* The ranks' regions follow each other along this axis, and span the later
                       ones. */
    int batch_axis;
    int order[HS_MAX_AXES]; /* The axes from slowest to fastest, as batches follow each other. */
    int64_t batch_length;
    int64_t queue_length;
    /* The positions that one worker must take together to complete streamed cells. */
    int64_t claim_unit;
} hs_schedule;

/* Makes one rank's schedule, without communication. With a pruning, which may be NULL, the ranks
 * share what that leaves, and their regions need not cover the scan. Their queues may still hold
 * tiles that it drops. */
bool hs_make_schedule(hs_arena *arena, const hs_task *task, const hs_tiling *tiling,
                      const hs_pruning *pruning, int rank, int ranks, hs_schedule *schedule);

/* Gives the rank another stretch of the first axis, in a schedule that splits that axis. */
void hs_move_schedule(const hs_tiling *tiling, int64_t start, int64_t end, hs_schedule *schedule);

/* The box of `count` positions within one batch. Returns false if they hold no tile. */
bool hs_box_at(const hs_schedule *schedule, int64_t position, int64_t count, hs_box *box);

/* The region that any rank gets if the ranks share all elements evenly. */
hs_box hs_even_region(const hs_task *task, const hs_tiling *tiling, const hs_schedule *schedule,
                      int rank, int ranks);

/* Leaves only the tiles that start within a box in the queue. The region and the batch axis stay,
 * so the same workers can take them. Returns false, and spoils the schedule, if there are none. */
bool hs_narrow_schedule(const hs_tiling *tiling, const hs_box *box, hs_schedule *schedule);
/* The number of elements in the queue's tiles. */
int64_t hs_queued_elements(const hs_schedule *schedule);

#endif
