/* The device memory that one executor's kernels write their results to: each reducer's state and
 * tallies, and each selector's count of kept rows. The executor owns it, and passes it to whichever
 * code launches a tile. */
#ifndef HS_CUDA_DEVICE_SINK_STATES_H
#define HS_CUDA_DEVICE_SINK_STATES_H

#include "common/scan.h"
#include "cuda/device/queue.h"
#include "cuda/device/tallies.h"

/* A reducer's state between the backend's `begin` and `end`. Zeroing it is deferred, because a
 * kernel that writes every cell exactly once does not need it. */
typedef struct {
    hs_state state;
    bool needs_zeroing; /* nothing has been added, and the words have not been zeroed */
    /* The limbs of exact sums lie as the interpreter wants them, and not as folds.h defines. */
    bool limbs_in_ring;
    /* If not NULL, this has yet to turn the state into these columns. */
    const struct hs_finisher *finisher;
    void *columns[2];
} hs_open_state;

/* Some of a scan's sinks, which keep the same axes and so can share a reading of the columns. */
typedef struct {
    hs_axis_set kept_axes;
    const int32_t *selectors, *reducers;
    int32_t selector_count, reducer_count;
} hs_sink_group;

typedef struct {
    const hs_scan *scan;
    hs_queue queue;
    hs_open_state *states; /* one for each reducer, on the host */
    /* each reducer's tallies, which only grow, each selector's count, and each reducer's remarks */
    uint64_t *counters;
} hs_sink_states;

/* The HS_TALLY_WORDS tallies of a reducer. */
static inline uint64_t *hs_tallies_of(const hs_sink_states *sinks, int reducer)
{
    return sinks->counters + (int64_t)reducer * HS_TALLY_WORDS;
}

/* The word in which kernels leave the number of rows that a selector kept of the last tile. */
static inline uint64_t *hs_kept_count_of(const hs_sink_states *sinks, int selector)
{
    return hs_tallies_of(sinks, sinks->scan->reducer_count) + selector;
}

/* The word that holds the greatest remark of a reducer's finisher. */
static inline uint64_t *hs_remarks_of(const hs_sink_states *sinks, int reducer)
{
    return hs_kept_count_of(sinks, sinks->scan->selector_count) + reducer;
}

/* Enqueues the deferred zeroing of a reducer's state, unless that has been done. */
cudaError_t hs_ensure_zeroed(hs_sink_states *sinks, int reducer);

#endif
