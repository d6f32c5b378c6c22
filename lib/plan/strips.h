/* How a core walks through large chunks that have independent blocks, such as a detector's frames.
 *
 * Tiles stay whole chunks, but the core reads and evaluates a tile in strips, which are small
 * enough to stay in its cache, and decodes only the blocks that a strip needs. It may take several
 * tiles as one box. The strips at the same place in all their frames then form a stack, and follow
 * each other, so that a sum's cells or a mask come from memory once for the whole stack. */
#ifndef HS_PLAN_STRIPS_H
#define HS_PLAN_STRIPS_H

#include "plan/schedule.h"

typedef struct {
    bool used; /* If not, the other fields are 0. */
    int64_t box_tiles;
    /* The extents of the largest box, of a strip, and of a stack. */
    int64_t box[HS_MAX_AXES], strip[HS_MAX_AXES], stack[HS_MAX_AXES];
    /* Partial results cover the box. Otherwise they cover a stack, and join the total after it. */
    bool holds_cells;
    int64_t open_bytes;   /* What a worker may hold of stored chunks. */
    int64_t worker_bytes; /* All the memory that one worker holds. */
} hs_strips;

void hs_choose_strips(const hs_task *task, const hs_fetches *fetches, const hs_tiling *tiling,
                      const hs_schedule *schedule, const hs_tiling_options *options,
                      hs_strips *strips);

/* Whether a fetch is read for each strip. A small one is read once for the whole box. */
bool hs_is_read_in_strips(const hs_task *task, const hs_tiling *tiling, const hs_fetch *fetch);

/* Iterates in C order over the parts of a box that have the given extent, or less at its ends.
 * Start with `part->axes` at 0. Returns false when no part is left. */
bool hs_next_strip(const hs_box *box, const int64_t *extent, hs_box *part);

#endif
