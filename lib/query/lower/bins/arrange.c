/* The periods are the reducer's last bin axis, so moving them is a transposition of matrices. */
#include "query/lower/bins/arrange.h"

#include "base/memory.h"

enum { BLOCK_ROWS = 64 };

/* Returns the binning that does not stand where the reducer has it, or NULL. */
static const hs_binning *moved_binning(const hs_grouping *grouping)
{
    for (const hs_binning *at = grouping->binnings; at < grouping->binnings + grouping->count; at++)
        if (at->replaces != HS_NONE && at->result_axis != grouping->cell_axes - 1 &&
            at->axis.extent > 1)
            return at;
    return NULL;
}

bool hs_needs_arranging(const hs_grouping *grouping)
{
    return moved_binning(grouping) != NULL;
}

bool hs_find_transposition(const hs_grouping *grouping, const hs_shape *shape, int64_t extents[2])
{
    const hs_binning *moved = moved_binning(grouping);
    if (!moved)
        return false;
    int axis = moved->result_axis;
    extents[0] = hs_product(shape->extent + axis + 1, grouping->cell_axes - axis - 1);
    extents[1] = shape->extent[axis];
    return true;
}

/* It is inlined with a constant size, so that each memcpy becomes one move. */
HS_INLINE void transpose(char *to, const char *from, int64_t rows, int64_t columns, int64_t size)
{
    for (int64_t first = 0; first < rows; first += BLOCK_ROWS)
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = first; row < hs_min(first + BLOCK_ROWS, rows); row++)
                memcpy(to + (column * rows + row) * size, from + (row * columns + column) * size,
                       (size_t)size);
}

bool hs_arrange_cells(const hs_grouping *grouping, const hs_shape *shape, void *column, int size)
{
    int64_t extents[2];
    if (!column || !hs_find_transposition(grouping, shape, extents))
        return true;
    int axis = moved_binning(grouping)->result_axis;
    int axes = grouping->cell_axes;
    int64_t rows = extents[0];
    int64_t periods = extents[1];
    int64_t cell_bytes = size * hs_product(shape->extent + axes, shape->axes - axes);
    int64_t bytes = rows * periods * cell_bytes;
    if (periods == 1 || bytes == 0)
        return true;
    char *copy = hs_buffer_allocate(bytes);
    for (int64_t outer = 0; copy && outer < hs_product(shape->extent, axis); outer++) {
        char *matrix = (char *)column + outer * bytes;
        memcpy(copy, matrix, (size_t)bytes);
        if (cell_bytes == 8)
            transpose(matrix, copy, rows, periods, 8);
        else
            transpose(matrix, copy, rows, periods, cell_bytes);
    }
    hs_buffer_release(copy);
    return copy != NULL;
}
