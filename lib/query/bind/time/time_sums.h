/* Finds the expressions that are times although their parts are not, such as (start + end) / 2.
 *
 * A sum of times with the same units, each multiplied by a literal, is a time if the factors add
 * up to one: only then does it mean the same date whatever the epoch is. */
#ifndef HS_QUERY_BIND_TIME_TIME_SUMS_H
#define HS_QUERY_BIND_TIME_TIME_SUMS_H

#include "query/ir/state.h"
#include "query/ir/term.h"

/* Tracks the factors through the operation `a op b`, and gives `result` the units of a time if
 * it is one. */
void hs_follow_times(hs_job *job, hs_opcode op, const hs_term *a, const hs_term *b,
                     hs_term *result);

/* If both terms are times in different units, converts `b` to those of `a`, so that the two can be
 * compared or subtracted. It fails if their calendars or units allow no such conversion. */
bool hs_count_times_alike(hs_job *job, hs_term *a, hs_term *b);

#endif
