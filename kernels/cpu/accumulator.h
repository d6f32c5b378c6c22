/* Manages a reducer's state between the backend's `begin` and `end`: its layout, its replicated
 * counters, and merging it into another state. reduce.h adds the elements. */
#ifndef HS_CPU_ACCUMULATOR_H
#define HS_CPU_ACCUMULATOR_H

#include "cpu/context.h"

/* A run of kept cells shorter than HS_SHORT_KEPT_RUN is too short for SIMD. It is replicated, in
 * a multiple of HS_RUN_COPIES copies, so that many short rows are added as one long row. */
enum { HS_SHORT_KEPT_RUN = 32, HS_RUN_COPIES = 16 };

/* Says whether fold k counts elements, or those for which a condition holds. */
static inline bool hs_sums_flags(const hs_accumulator *accumulator, int k)
{
    return accumulator->addends[k] == HS_ADD_ONE || accumulator->sources[k].type == HS_BOOL;
}

/* Chooses how to add to each fold, and allocates the buffers. Returns false after hs_fail. */
bool hs_accumulator_open(hs_executor *executor, hs_accumulator *accumulator,
                         const hs_reducer *reducer);
/* Clears the state, and makes it the one that tiles add to. Fails if it has too many cells for
 * 32-bit indices. */
bool hs_accumulator_begin(hs_executor *executor, hs_accumulator *accumulator,
                          const hs_state *state);
/* Prepares for a tile: finds its cells in the state, and chooses the layout. */
void hs_accumulator_enter(hs_executor *executor, hs_accumulator *accumulator, const hs_box *box,
                          const hs_axis_order *order);
/* Converts a narrow fold of a state in HS_LAYOUT_VERTICAL to 64 bits, until the next `begin`. */
void hs_widen_fold(const hs_executor *executor, hs_accumulator *accumulator, int k);
/* Converts the state to HS_LAYOUT_PLAIN, the layout of common/scan.h, in which it stays until
 * the next `begin`. */
void hs_restore_layout(hs_executor *executor, hs_accumulator *accumulator);
/* Makes the replicas stand for these cells. If they stood for others, or could soon overflow,
 * their contents are first added to the state. An empty range thus flushes them. */
void hs_retarget_replicas(hs_executor *executor, hs_accumulator *accumulator, hs_cell_range cells);
/* Adds `from` to the same cells of `into`, whose box must contain that of `from`. */
void hs_merge_states(hs_executor *executor, const hs_reducer *reducer, const hs_state *into,
                     const hs_state *from);

#endif
