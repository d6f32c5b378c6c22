/* Which of a scan's fetches can be read late, which is only where a condition keeps something.
 *
 * A fetch is late if no condition needs it, and every sink that does need it has a condition. What
 * a granule needs is a set of bits: HS_NEEDS_SCAN if the scan must be evaluated there, and the bit
 * of each late fetch that must be read first. Where the fetches are many, several share a bit. */
#ifndef HS_PLAN_SKIP_LATE_READS_H
#define HS_PLAN_SKIP_LATE_READS_H

#include "plan/fetch.h"
#include "plan/skip/conditions.h"

#define HS_NEEDS_SCAN UINT64_C(1)
#define HS_NEEDS_ALL UINT64_MAX

typedef struct {
    hs_subtask conditions; /* It has no selector if too little can be read late. */
    hs_fetches fetches;    /* The scan's list, with `of_column` for the conditions' columns. */
    hs_axis_set axes;      /* Those along which any condition varies. */
    bool *tested;          /* For each fetch, whether a condition needs it. */
    uint64_t *bits;        /* For each fetch. One that is not late has HS_NEEDS_SCAN. */
    uint64_t *needs;       /* For each condition, what a granule needs if it keeps an element. */
    uint64_t least, most;  /* What a granule needs if no condition does, and if all do. */
} hs_late_reads;

bool hs_plan_late_reads(hs_arena *arena, const hs_task *task, const hs_fetches *fetches,
                        hs_late_reads *late);

static inline bool hs_reads_late(const hs_late_reads *late)
{
    return late->conditions.task.scan.selector_count > 0;
}

#endif
