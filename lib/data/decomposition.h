/* How an array in memory is divided into blocks, one for each rank, and how a scan that reads it
 * is divided in turn. Every rank knows all blocks, so these functions need no communication, and
 * give all ranks the same answers. */
#ifndef HS_DATA_DECOMPOSITION_H
#define HS_DATA_DECOMPOSITION_H

#include "base/memory.h"
#include "data/task.h"

/* A list of blocks has, for each rank, the start along every axis and then the extents. */
struct hs_decomposition {
    int ranks, rank, axes;
    /* What each rank has in its memory, and the part of that which it contributes. The two differ
     * only for a coordinate, whose blocks may overlap. */
    int64_t *held, *owned;
    hs_axis_set split_axes; /* some block that is not empty lacks a part of these axes */
    bool joined;            /* the blocks follow each other along the first axis, in rank order */
};

/* The ranks' regions of one scan, which cover it exactly once. */
struct hs_division {
    hs_box region;   /* this rank's */
    int split_axis;  /* the last axis of which some region lacks a part, or else 0 */
    int64_t largest; /* the elements of the largest region */
    /* The ranks in the order of their regions' starts along that axis, and this rank's place among
     * them. It is NULL if that is the order of their numbers. */
    const int32_t *order;
    int32_t place;
};

/* These return one rank's entries in a list of blocks. */
static inline int64_t *hs_block_start(int64_t *blocks, int axes, int rank)
{
    return blocks + (int64_t)2 * axes * rank;
}

static inline int64_t *hs_block_extent(int64_t *blocks, int axes, int rank)
{
    return hs_block_start(blocks, axes, rank) + axes;
}

/* Returns the index in the whole array of the first element in this rank's memory. */
static inline const int64_t *hs_own_start(const hs_decomposition *parts)
{
    return hs_block_start(parts->held, parts->axes, parts->rank);
}

/* Gives each element of a 1-D array whose blocks overlap to just one of the ranks that hold it. */
bool hs_trim_overlaps(hs_arena *arena, hs_decomposition *parts);
/* Checks that the owned blocks, which lie within the shape, cover it exactly once. Otherwise the
 * message names an element that they do not. It takes time in proportion to the ranks. */
bool hs_check_cover(const hs_decomposition *parts, const hs_shape *shape);
hs_axis_set hs_find_split_axes(const hs_decomposition *parts, const hs_shape *shape);

/* Finds the box of a scan in which a column reads one rank's block. The access counts the scan's
 * axes from the end, as the compiler does. Returns false if the box is empty. */
bool hs_region_of_block(const hs_access *access, const hs_shape *scan, int64_t *blocks, int rank,
                        hs_box *region);
/* Divides a scan so that each rank takes the elements that it owns of this column. */
bool hs_divide_scan(hs_arena *arena, const hs_access *access, const hs_shape *scan,
                    hs_division *division);

#endif
