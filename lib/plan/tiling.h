/* Chooses the shape of a scan's tiles. A tile should cut no encoded chunk, fit a core's cache
 * and the memory budget, and be long along the axes that a large reduction removes, so that each
 * cell gets many elements while it is in cache. */
#ifndef HS_PLAN_TILING_H
#define HS_PLAN_TILING_H

#include "plan/fetch.h"

/* These must be the same on every rank, so that all ranks cut the scan alike. */
typedef struct {
    int64_t tile_bytes;     /* The preferred size of a tile's input. */
    int64_t memory;         /* The budget for all of a rank's workers. */
    int64_t executor_bytes; /* What the backend allocates for each worker. */
    int threads, ranks;
    bool transposes; /* Operands whose fastest axes differ get square tiles. */
} hs_tiling_options;

typedef struct {
    /* Tiles end where (coordinate + phase) is a multiple of the extent. */
    int64_t extent[HS_MAX_AXES], phase[HS_MAX_AXES];
    const hs_fetch *largest; /* The fetch with most bytes, or NULL if nothing is read. */
    bool whole_chunks;       /* The input is in chunks that must be decoded whole. */
    bool oversized;          /* Only a tile of far too many chunks cuts none of them. */
    bool square;             /* Tiles are long along the fastest axes of several operands. */
    int fast_axis; /* A core reads all operands with this axis last, unless it is HS_NONE. */
    /* Tiles that agree along these axes add to the same cells of the largest reduction, and should
     * be taken one after another. */
    hs_axis_set kept_axes;
    bool streamed; /* That reduction is streamed, so one worker must take all such tiles. */

    /* For quantiles (data/spanning.h), every tile covers some axes whole, and is never taken in
     * parts that cut them. `part_cells` indices of the others are evaluated at once. */
    bool spanning;
    hs_axis_set spanned_axes;
    int64_t part_cells;

    int64_t bytes;         /* The size of a tile's records. */
    int64_t touched_bytes; /* The same, but counting each encoded chunk whole. */
    int64_t state_bytes;   /* The size of its cells, in the reducers that keep axes. */
    int64_t step_elements; /* Elements evaluated at once, which bounds the buffers for rows. */
    int64_t worker_bytes;  /* All the memory that one worker holds. */
    int workers;           /* How many workers fit the budget. */
} hs_tiling;

/* Cannot fail: if even the smallest useful tile exceeds the budget, there is one worker. */
void hs_choose_tiling(const hs_task *task, const hs_fetches *fetches,
                      const hs_tiling_options *options, hs_tiling *tiling);

/* Whether a fetch reads a good share of what the largest does. */
bool hs_is_major(const hs_task *task, const hs_tiling *tiling, const hs_fetch *fetch);
/* Whether a fetch reads encoded chunks, and enough of them to have a say in the tile's shape. */
bool hs_shapes_tiles(const hs_task *task, const hs_tiling *tiling, const hs_fetch *fetch);

/* The size of a reducer's state for a box of this extent. */
int64_t hs_state_bytes(const hs_reducer *reducer, const int64_t *extent, int axes);
/* The size of one finished row of a sink, over all its columns. */
int64_t hs_row_bytes(const hs_sink_result *result);

#endif
