/* Loops that move elements: gathers from strided arrays and tables, and stream compaction by a
 * mask. */
#ifndef HS_CPU_LOOPS_MOVES_H
#define HS_CPU_LOOPS_MOVES_H

#include "common/tables.h"
#include "cpu/walk.h"

/* A selection vector: the indices of the `count` elements, out of `total`, that a mask keeps. */
typedef struct {
    const hs_BOOL *mask;
    int32_t *indices; /* with room for HS_SELECTION_SLACK more than the vector */
    int count, total;
} hs_selection_vector;

enum { HS_SELECTION_SLACK = 16 };

typedef struct {
    /* Copies the blocks' elements, of 1, 2, 4 or 8 bytes, to a contiguous vector. The two
     * strides are in bytes: along a row, and between rows. */
    void (*gather)(void *to, const char *from, const int64_t *strides, const hs_row_block *blocks,
                   int block_count, int size);
    /* Lists `origin` plus the offset of each of the blocks' elements. */
    void (*offsets)(int64_t *to, int64_t origin, const int64_t *strides, const hs_row_block *blocks,
                    int block_count);
    /* Makes a selection from a mask. `selection->indices` must already point to a buffer. */
    void (*list_selected)(hs_selection_vector *selection, const hs_BOOL *mask, int count);
    /* Copies the selected elements, which are `stride` bytes apart and of any size, to a
     * contiguous vector. It writes nothing past the last of them. */
    void (*take)(void *to, const void *from, int64_t stride, const hs_selection_vector *selection,
                 int size);
    /* Applies hs_table_at to each index. */
    void (*look_up)(void *to, hs_table table, const int64_t *indices, int count);
    /* Applies hs_bitmap_has to each integer, which is an I32 if `narrow`, and otherwise 64 bits. */
    void (*look_up_bits)(hs_BOOL *to, hs_table bitmap, const void *values, bool narrow, int count);
    /* Applies hs_table_search to each value. `scratch` has room for `count` elements. */
    void (*search)(int32_t *to, hs_table table, const int64_t *values, int count, int32_t *scratch);
    /* Does the same for the `count` integers from `least` on. */
    void (*search_range)(int32_t *to, hs_table table, int64_t least, int count);
} hs_move_loops;

extern const hs_move_loops hs_moves_portable, hs_moves_avx2, hs_moves_avx512;

#endif
