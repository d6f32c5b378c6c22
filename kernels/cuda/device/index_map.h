/* Index maps, which turn an element's flat index in a strided box into its offset. The host builds
 * them here, and kernels evaluate them with hs_offset (elements.cuh).
 *
 * A step along the innermost axis adds that axis's stride. Whenever an outer axis advances too,
 * this is wrong by a constant, so offset = index * step + the sum over jumps of (index / period) *
 * correction. For example, rows of 10 floats that start 64 bytes apart have step 4, and one jump
 * with period 10 and correction 24. Axes that are contiguous in memory need no jump, so a dense box
 * of any rank costs one multiplication. */
#ifndef HS_CUDA_DEVICE_INDEX_MAP_H
#define HS_CUDA_DEVICE_INDEX_MAP_H

#include "common/scan.h"
#ifndef __CUDACC_RTC__
#include "backend.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A divisor prepared for division by invariant multiplication (Granlund and Montgomery), since GPUs
 * have no integer division instruction. For n under 2^63, n / d is the high 64 bits of 2n * factor,
 * shifted right by `shift`. */
typedef struct {
    uint64_t factor;
    int32_t shift;
} hs_divisor;

typedef struct {
    hs_divisor period;
    int64_t correction;
} hs_jump;

typedef struct {
    int64_t step;
    int32_t jump_count; /* the jumps themselves are in a separate array */
} hs_index_map;

/* A subset of a tile's axes, outermost first. Axes of extent 1 are left out. */
typedef struct {
    int count;
    int axis[HS_MAX_AXES];
    int64_t elements;
} hs_axis_group;

/* A tile seen as a matrix. One flat index runs over its kept axes and chooses a cell; the other
 * runs over its reduced axes. */
typedef struct {
    hs_axis_group kept, reduced;
    bool kept_is_inner; /* whether the innermost axis is a kept one */
    /* The number of elements in the run of innermost axes that are all kept, or all reduced. */
    int64_t inner_run;
} hs_axis_split;

/* Prepares a positive divisor for hs_divide. */
hs_divisor hs_divisor_of(int64_t divisor);

/* Splits a box's axes into kept and reduced ones. Each group is sorted by decreasing stride, so
 * that consecutive indices are near each other in memory. If `strides` is NULL, C order stays. */
void hs_split_tile(const hs_box *box, hs_axis_set kept_axes, const int64_t *strides,
                   hs_axis_split *split);

/* Builds the index map of a group of axes with these strides. It writes the map's jumps to `jumps`,
 * which must have space for one for each axis. */
hs_index_map hs_index_map_of(const hs_box *box, const hs_axis_group *group, const int64_t *strides,
                             hs_jump *jumps);

/* Shapes a warp for coalesced loads: returns the base-2 logarithm of the number of adjacent lanes
 * that should share one kept index. Lanes are laid along whichever group of axes is innermost, as
 * far as its length allows. A lane reads `run` consecutive reduced indices at a time, and should
 * get `depth` of them in all. */
int hs_lane_bits(const hs_axis_split *split, int64_t run, int64_t depth);

/* Returns the cell of a state at which `box` starts, and sets `strides` to the distance in cells
 * along each axis, which is 0 for a reduced axis. */
int64_t hs_cell_strides(const hs_reducer *reducer, const hs_box *state, const hs_box *box,
                        int64_t *strides);

#ifndef __CUDACC_RTC__
/* Returns the largest power of two, up to 8, that divides both `also` and the address of every
 * element. */
int32_t hs_view_alignment(const hs_box *box, const hs_view *view, uint64_t also);
#endif

/* Returns the base-2 logarithm of `count`, rounded up, but no more than that of `limit`, rounded
 * down. */
HS_INLINE int hs_bits_for(int64_t count, int64_t limit)
{
    int bits = 0;
    while ((INT64_C(1) << bits) < count && (INT64_C(2) << bits) <= limit)
        bits++;
    return bits;
}

#ifdef __cplusplus
}
#endif

#endif
