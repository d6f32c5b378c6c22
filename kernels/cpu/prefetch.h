/* Software prefetching of the input columns, which are usually not in the cache. Loading a later
 * vector then overlaps with the arithmetic on this one.
 *
 * A processor drops prefetches, or waits for them, once a few dozen lines are outstanding. So they
 * are issued in small installments, between the loops that work on a vector and between parts of
 * those loops. Where a fold's loop reads a column in place, it prefetches that column itself. */
#ifndef HS_CPU_PREFETCH_H
#define HS_CPU_PREFETCH_H

#include "cpu/context.h"

/* Finds the columns that are read whole. The program and the accumulators must be ready. */
void hs_prefetch_open(hs_executor *executor);
/* Chooses those that need installments in a tile, whose walks have started. */
void hs_prefetch_enter(hs_executor *executor);
/* Starts on the vector at `executor->upcoming`. */
void hs_prefetch_start(hs_executor *executor);
/* Issues the next installment. */
void hs_prefetch_installment(hs_prefetcher *prefetcher);

/* Follows a loop that cannot be cut into parts. */
static inline void hs_prefetch_some(hs_executor *executor)
{
    if (!executor->prefetcher.span_count)
        return;
    executor->prefetcher.whole_loops++;
    hs_prefetch_installment(&executor->prefetcher);
}

/* Returns the length of the parts into which a loop over the vector should be cut, with an
 * installment after each. */
static inline int hs_prefetch_part(hs_executor *executor)
{
    executor->prefetcher.cut_loops++;
    return executor->prefetcher.part;
}

/* Returns where the upcoming vector of a column starts, for a loop that prefetches by itself. If
 * the column is not contiguous, it returns `otherwise`. */
static inline const void *hs_upcoming_stored(const hs_executor *executor, int32_t column,
                                             const void *otherwise)
{
    const hs_walk *walk = &executor->walks[column];
    if (walk->stride[0] != executor->scan->columns[column].size)
        return otherwise;
    return (const char *)executor->views[column].data + hs_walk_offset(walk, executor->upcoming);
}

/* Does the same for a value, and returns its current vector if it is not a column that is read in
 * place. That is harmless to prefetch. */
static inline const void *hs_upcoming(const hs_executor *executor, int32_t value)
{
    int32_t column = hs_column_in_place(executor->scan, value);
    return column == HS_NONE ? executor->registers[value]
                             : hs_upcoming_stored(executor, column, executor->registers[value]);
}

#endif
