/* Boxes in C order: cutting them into consecutive parts, and the lines that they consist of. */
#ifndef HS_PLAN_BOX_H
#define HS_PLAN_BOX_H

#include "common/types.h"

hs_box hs_whole_box(const hs_shape *shape);

static inline int64_t hs_box_elements(const hs_box *box)
{
    return hs_product(box->extent, box->axes);
}

bool hs_boxes_agree(const hs_box *a, const hs_box *b, hs_axis_set axes);

/* With every axis that is not kept squeezed to its first element. */
hs_shape hs_kept_shape(const hs_shape *shape, hs_axis_set kept);
hs_box hs_kept_box(const hs_box *box, hs_axis_set kept);

/* Walks a box that is not empty in parts of at most `limit` elements, or else of one. Each part
 * follows the last in the box's C order. Start with *done at 0; false when there are no more. */
bool hs_next_part(const hs_box *box, int64_t limit, int64_t *done, hs_box *part);

/* A line is a stretch of a box that is consecutive in the whole shape too, and has one index along
 * each axis before `first_axis`. All lines of a box are equally long. */
int64_t hs_line_length(const hs_shape *shape, const hs_box *box, int first_axis);

/* The flat position in the shape of the element at a flat `offset` in the box. */
int64_t hs_flat_position(const hs_shape *shape, const hs_box *box, int64_t offset);

#endif
