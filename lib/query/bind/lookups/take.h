/* NumPy's integer-array indexing, as in table[i] and table[:, i, j]. */
#ifndef HS_QUERY_BIND_LOOKUPS_TAKE_H
#define HS_QUERY_BIND_LOOKUPS_TAKE_H

#include "query/bind/lookups/indices.h"
#include "query/ir/outcome.h"
#include "query/ir/state.h"
#include "query/ir/term.h"
#include "query/parse/source.h"

/* Says whether a subscript is an array of indices. An array of one element is a scalar, as a
 * number that a file stores with the shape (1) should be, unless it is written as a list. */
bool hs_is_index_array(const hs_job *job, const hs_term *index);

/* Turns a term into integers, or fails if it holds conditions or floats. Floats that stand for
 * masked integers will do. `role` names it in the message, as in "an index". */
bool hs_make_integers(hs_job *job, hs_term *term, const char *role);

/* Replaces a table with its elements at the indices, which it overwrites. Their broadcast shape
 * takes the place of the indexed axes. An index that is missing or outside its axis gives a missing
 * element. It waits until the table is in memory, or in scratch. */
HS_MUST_USE hs_outcome hs_take(hs_job *job, hs_index_arrays indices, hs_span span, hs_term *table);

#endif
