/* Each test narrows a box to one that holds all the elements that may pass it. */
#include "plan/skip/pruning.h"

#include <stdlib.h>

#include "plan/box.h"

/* Sets a byte for each coordinate along an axis at which the mask has a true element. */
static void project(const hs_mask *mask, const uint8_t *bytes, int axis, uint8_t *projection)
{
    const int64_t *extent = mask->shape.extent;
    int64_t inner = hs_product(extent + axis + 1, mask->shape.axes - axis - 1);
    for (int64_t outer = hs_product(extent, axis); outer > 0; outer--) {
        for (int64_t k = 0; k < extent[axis]; k++, bytes += inner)
            projection[k] |= inner == 1 ? *bytes : !projection[k] && memchr(bytes, 1, inner);
    }
}

static bool complete_mask(hs_arena *arena, hs_mask *mask, uint8_t *bytes)
{
    int64_t elements = hs_product(mask->shape.extent, mask->shape.axes);
    for (int64_t k = 0; mask->negated && k < elements; k++)
        bytes[k] ^= 1;
    for (int axis = 0; axis < mask->shape.axes; axis++) {
        mask->projections[axis] = bytes;
        if (!hs_has_axis(mask->axes, axis) || mask->shape.extent[axis] == elements)
            continue;
        uint8_t *projection = HS_NEW(arena, uint8_t, mask->shape.extent[axis]);
        if (!projection)
            return false;
        project(mask, bytes, axis, projection);
        mask->projections[axis] = projection;
    }
    return true;
}

bool hs_complete_masks(hs_arena *arena, hs_pruning *pruning)
{
    for (int32_t k = 0; k < pruning->masks.count; k++) {
        hs_mask *mask = &pruning->masks.items[k];
        if (!complete_mask(arena, mask, pruning->bytes + mask->offset))
            return false;
    }
    return true;
}

static bool narrow_by_mask(const hs_mask *mask, const uint8_t *bytes, hs_box *box)
{
    for (int axis = 0; axis < box->axes; axis++) {
        if (!hs_has_axis(mask->axes, axis))
            continue;
        const uint8_t *line = mask->projections[axis] + box->start[axis];
        const uint8_t *first = memchr(line, 1, (size_t)box->extent[axis]);
        if (!first)
            return false;
        const uint8_t *last = memrchr(line, 1, (size_t)box->extent[axis]);
        box->start[axis] += first - line;
        box->extent[axis] = last - first + 1;
    }
    hs_box own = hs_kept_box(box, mask->axes);
    int64_t length = hs_line_length(&mask->shape, &own, 0);
    for (int64_t done = 0, all = hs_box_elements(&own); done < all; done += length) {
        if (memchr(bytes + hs_flat_position(&mask->shape, &own, done), 1, (size_t)length))
            return true;
    }
    return false;
}

/* The sum is least at one corner of the box. What it lacks of the bound there limits how far each
 * coordinate can move from that corner. */
static bool narrow_by_bound(const hs_box_test *test, hs_box *box)
{
    int64_t slack = test->most;
    for (int axis = 0; axis < box->axes; axis++) {
        int64_t step = test->sign * test->steps[axis];
        slack -= step * (box->start[axis] + (step < 0 ? box->extent[axis] - 1 : 0));
    }
    for (int axis = 0; slack >= 0 && axis < box->axes; axis++) {
        int64_t step = test->sign * test->steps[axis];
        int64_t extent = hs_min(box->extent[axis], step ? slack / llabs(step) + 1 : INT64_MAX);
        box->start[axis] += step < 0 ? box->extent[axis] - extent : 0;
        box->extent[axis] = extent;
    }
    return slack >= 0;
}

static void enclose(hs_box *hull, const hs_box *box)
{
    for (int axis = 0; axis < hull->axes; axis++) {
        int64_t end =
            hs_max(hull->start[axis] + hull->extent[axis], box->start[axis] + box->extent[axis]);
        hull->start[axis] = hs_min(hull->start[axis], box->start[axis]);
        hull->extent[axis] = end - hull->start[axis];
    }
}

/* Returns false if no element of the box passes, and the box is then undefined. */
static bool narrow(const hs_pruning *pruning, const hs_box_test *test, hs_box *box)
{
    if (test->kind == HS_TEST_BOUND)
        return narrow_by_bound(test, box);
    if (test->kind == HS_TEST_MASK) {
        const hs_mask *mask = &pruning->masks.items[test->mask];
        return narrow_by_mask(mask, pruning->bytes + mask->offset, box);
    }
    if (test->kind == HS_TEST_BOTH)
        return narrow(pruning, test->first, box) && narrow(pruning, test->second, box);
    hs_box other = *box;
    if (!narrow(pruning, test->first, &other))
        return narrow(pruning, test->second, box);
    if (narrow(pruning, test->second, box))
        enclose(box, &other);
    else
        *box = other;
    return true;
}

bool hs_may_keep(const hs_pruning *pruning, const hs_box *box)
{
    for (int32_t k = 0; k < pruning->tests.count; k++) {
        hs_box part = *box;
        if (narrow(pruning, pruning->tests.items[k], &part))
            return true;
    }
    return false;
}

bool hs_trim_box(const hs_pruning *pruning, hs_box *box)
{
    hs_box hull = {0};
    int64_t elements = hs_box_elements(box);
    for (int32_t k = 0; k < pruning->tests.count; k++) {
        hs_box part = *box;
        if (!narrow(pruning, pruning->tests.items[k], &part))
            continue;
        if (hull.axes == 0)
            hull = part;
        enclose(&hull, &part);
        if (hs_box_elements(&hull) == elements)
            return true;
    }
    bool outermost = true;
    for (int axis = 0; axis < hull.axes; axis++) {
        int64_t before = box->extent[axis];
        if (outermost || before - hull.extent[axis] > before / 4) {
            box->start[axis] = hull.start[axis];
            box->extent[axis] = hull.extent[axis];
        }
        outermost &= box->extent[axis] == 1;
    }
    return hull.axes > 0;
}
