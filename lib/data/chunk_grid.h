/* The grid of chunks that a storage's layout describes. Along the joining axis, each piece starts a
 * grid of its own. */
#ifndef HS_DATA_CHUNK_GRID_H
#define HS_DATA_CHUNK_GRID_H

#include "base/memory.h"
#include "data/layout.h"

/* One chunk along one axis. `end` stops at the edge of the piece, which `length` may overhang. */
typedef struct {
    int64_t start, end, length;
} hs_chunk_range;

/* The chunk that holds an index of axis d. */
hs_chunk_range hs_chunk_around(const hs_storage_layout *layout, int d, int64_t index);
/* The greatest length of any chunk along axis d. */
int64_t hs_longest_chunk(const hs_storage_layout *layout, int d);

static inline int64_t hs_last_index(const hs_slab *slab, int d)
{
    return slab->start[d] + (slab->count[d] - 1) * slab->step[d];
}

/* The number of the slab's records along axis d that lie before an index. */
static inline int64_t hs_records_before(const hs_slab *slab, int d, int64_t index)
{
    return hs_min(hs_max(hs_ceil_div(index - slab->start[d], slab->step[d]), 0), slab->count[d]);
}

/* Whether a slab has a record within a box, which is given as a slab whose steps are 1. */
bool hs_slab_meets(const hs_slab *slab, const hs_slab *box);
bool hs_any_slab_meets(const hs_slab *slabs, int32_t count, const hs_slab *box);

/* The indices at which bands (plan/bands.h) begin along one axis, and last where they end. */
typedef HS_LIST(int64_t) hs_band_edges;

/* One of the chunks that hold part of a slab. */
typedef struct {
    hs_slab chunk;
    /* The slab's records in it: along each axis, `count` of them from number `first` on. */
    int64_t first[HS_MAX_AXES], count[HS_MAX_AXES];
} hs_chunk_cursor;

/* These iterate over such chunks in C order. The second returns false after the last. */
void hs_first_chunk(const hs_storage_layout *layout, const hs_slab *slab, hs_chunk_cursor *cursor);
bool hs_next_chunk(const hs_storage_layout *layout, const hs_slab *slab, hs_chunk_cursor *cursor);

/* The slab's records in the cursor's chunk. */
static inline hs_slab hs_part_in_chunk(const hs_slab *slab, const hs_chunk_cursor *cursor)
{
    hs_slab part = *slab;
    for (int d = 0; d < slab->axes; d++) {
        part.start[d] += cursor->first[d] * slab->step[d];
        part.count[d] = cursor->count[d];
    }
    return part;
}

#endif
