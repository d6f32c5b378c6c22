/* Where the tiles begin along one axis of a scan. */
#ifndef HS_PLAN_CUTS_H
#define HS_PLAN_CUTS_H

#include "plan/tiling.h"

/* A part of an axis that is cut into tiles of one extent, except that the first is shorter by
 * `phase`. Each piece of a joined array starts a segment, since it has its own grid of chunks. */
typedef struct {
    int64_t start, first_tile, extent, phase;
} hs_axis_segment;

typedef struct {
    HS_LIST(hs_axis_segment) segments; /* The last only marks the end of the axis. */
    int64_t first_tile, tile_count;    /* This rank's tiles along the axis. */
} hs_cuts;

/* Cuts an axis of this length, and gives the rank all of its tiles. */
bool hs_make_cuts(hs_arena *arena, const hs_tiling *tiling, int axis, int64_t length,
                  hs_cuts *cuts);

/* The number of all ranks' tiles, the coordinate at which one of them starts, and the tile that
 * holds a coordinate. */
int64_t hs_tile_total(const hs_cuts *cuts);
int64_t hs_tile_start(const hs_cuts *cuts, int64_t tile);
int64_t hs_tile_at(const hs_cuts *cuts, int64_t coordinate);

#endif
