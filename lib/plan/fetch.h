/* What must be read for a tile, and where the scan's columns lie in what was read.
 *
 * A fetch is one read for each box. Columns that are near each other in one storage share a
 * fetch: the members of a compound type, the components pos[:, 0] to pos[:, 2], or the two sides
 * of a[1:] - a[:-1]. For each box, hs_fetch_slab says what to read, and hs_view_in_slab then
 * locates each column. */
#ifndef HS_PLAN_FETCH_H
#define HS_PLAN_FETCH_H

#include "backend.h"
#include "base/memory.h"
#include "data/layout.h"
#include "data/task.h"

/* How a scan gets chunks that must be decoded. plan/decoding.h chooses. */
typedef enum {
    HS_DIRECT, /* each tile decodes the chunks that it touches */
    HS_CACHED, /* tiles and scans share them through a cache, window by window */
    HS_STAGED  /* they are decoded beforehand, into a copy that is ordered for the tiles */
} hs_decoding_way;

typedef struct {
    const hs_array *array;
    /* What the workers read: the array's storage, or the cache or copy that its way calls for. Both
     * are NULL for an array in memory, whose records are its elements. */
    hs_storage *storage;
    const hs_storage_layout *layout;
    int64_t record_size;
    /* These map the scan's axes to the array's as in hs_access. `low` and `high` are the least
     * and greatest `start` among the fetch's columns. */
    int axes;
    int8_t scan_axis[HS_MAX_AXES];
    int64_t step[HS_MAX_AXES], low[HS_MAX_AXES], high[HS_MAX_AXES];
    /* The forecast: its way, and its share of what all ranks will decode of its storage. */
    hs_decoding_way way;
    double decoded_bytes;
    bool lacks_scratch; /* That is far more than a staged copy would need, if there were space. */
} hs_fetch;

typedef struct {
    HS_LIST(hs_fetch) list;
    int32_t *of_column; /* Each column's fetch, or HS_NONE for a POSITION. */
} hs_fetches;

/* Groups a task's columns into fetches. `layouts` has the layout of each column's storage, or
 * NULL for a column that has none. */
bool hs_group_fetches(hs_arena *arena, const hs_task *task, const hs_storage_layout *const *layouts,
                      hs_fetches *fetches);

/* The records that a box of the scan needs from this fetch. If the whole box overhangs the array,
 * it returns false, and any slab will do; it then gives the array's first record. */
bool hs_fetch_slab(const hs_fetch *fetch, const hs_box *box, hs_slab *slab);
/* The inverse: the box of the scan that needs records of a chunk. Returns false if it is empty. */
bool hs_box_of_chunk(const hs_fetch *fetch, const hs_shape *shape, const hs_slab *chunk,
                     hs_box *box);
/* Whether the fetch varies along every axis of the scan. Pruning relies only on arrays that do not,
 * so where it drops a box, such a fetch may have arbitrary values. */
bool hs_is_full_size(const hs_fetch *fetch, const hs_shape *shape);
/* The size of the slab for any box of this extent. */
int64_t hs_fetch_bytes(const hs_fetch *fetch, const int64_t *extent);

/* Finds the first place within a box at which some column enters or leaves its array. Returns
 * false if there is none, and only then can the columns be viewed within the box. */
bool hs_find_overhang(const hs_task *task, const hs_box *box, int *axis, int64_t *coordinate);

/* The view of a column within a box, given that `records` holds a slab that covers the box. */
void hs_view_in_slab(const hs_access *access, const hs_slab *slab, int64_t record_size,
                     const void *records, const hs_box *box, hs_view *view);
/* The same, if the records are stored as if the slab's axis `inner` were its last. */
void hs_view_in_transposed_slab(const hs_access *access, const hs_slab *slab, int inner,
                                int64_t record_size, const void *records, const hs_box *box,
                                hs_view *view);
/* The view of a POSITION, or of an array in memory. */
void hs_view_in_place(const hs_access *access, const hs_box *box, hs_view *view);

/* Packs a slab of an array in the host's memory into `records`, in C order. */
void hs_gather_slab(const hs_array *array, const hs_slab *slab, void *records);

#endif
