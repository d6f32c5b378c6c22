/* Iteration over a tile, much like NumPy's nditer. hs_order_tile chooses one order of axes for
 * the tile, hs_walk_start applies it to each array, and hs_walk_blocks says where a vector's
 * elements lie in that array. */
#ifndef HS_CPU_WALK_H
#define HS_CPU_WALK_H

#include "backend.h"

/* A tile's axes that are longer than 1, the innermost first. */
typedef struct {
    int axes;
    int axis[HS_MAX_AXES];
    int64_t extent[HS_MAX_AXES];
    hs_axis_set backwards; /* the tile's axes that are walked from their end */
    /* The two innermost axes have changed places, so successive rows share their cache lines. */
    bool interleaved;
} hs_axis_order;

/* A walk is that order applied to one array's strides. Axes that are contiguous with each other
 * are coalesced, so that a row, which runs along axis 0, is as long as possible. There are
 * always at least two axes. */
typedef struct {
    int axes;
    int64_t extent[HS_MAX_AXES], stride[HS_MAX_AXES];
} hs_walk;

/* A part of a vector, from its element `first` on, that is `rows` rows of `length` elements in
 * the array. */
typedef struct {
    int64_t offset; /* of the first element in the array, in the unit of the strides */
    int first, rows, length;
} hs_row_block;

/* Chooses C order if the scan has a selector, and otherwise the memory order of the column that
 * brings the most bytes. */
void hs_order_tile(hs_axis_order *order, const hs_scan *scan, const hs_tile *tile);

/* Returns the view of a tile in which the `backwards` axes start at their end. */
hs_view hs_turn_view(const hs_view *view, const hs_axis_order *order);

/* Sets up the walk of an array that has these strides along the tile's axes. */
void hs_walk_start(hs_walk *walk, const hs_axis_order *order, const int64_t *strides);

/* Returns the offset of a step. Past the end of the walk it goes on along the outermost axis, where
 * the next tile often lies. */
static inline int64_t hs_walk_offset(const hs_walk *walk, int64_t step)
{
    int last = walk->extent[1] == 1 ? 0 : walk->axes - 1;
    int64_t offset = 0;
    for (int axis = 0; axis < last; step /= walk->extent[axis++])
        offset += step % walk->extent[axis] * walk->stride[axis];
    return offset + step * walk->stride[last];
}

/* Describes `count` elements, from step `first` of the walk, as row blocks. Returns the number
 * of blocks, which is at most `count`. */
int hs_walk_blocks(const hs_walk *walk, int64_t first, int count, hs_row_block *blocks);

#endif
