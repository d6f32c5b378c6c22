/* A view of a plain storage whose rows along one axis are repeated and reordered, as by NumPy's
 * take(). It is itself a storage, and is read with hs_read. */
#ifndef HS_INPUT_READ_COPIES_GATHERED_H
#define HS_INPUT_READ_COPIES_GATHERED_H

#include "base/memory.h"
#include "input/read/types.h"

/* Row k of the view is rows[k] of the table, which has one piece and no filters. The rows must
 * outlive the view. Returns NULL on failure. */
hs_storage *hs_gathered_storage(hs_arena *arena, hs_storage *table, int axis, const int64_t *rows,
                                int64_t count);

#endif
