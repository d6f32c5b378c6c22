/* Matches the loops of two selections from the innermost outwards, and steps through the rest. */
#include "input/hdf5/virtual/boxes.h"

/* One axis of a regular hyperslab. */
typedef struct {
    hsize_t start, stride, count, block;
} blocks;

static void add_stride(hs_selection *selection, int axis, hsize_t step, hsize_t count)
{
    if (count > 1)
        selection->strides[selection->stride_count++] =
            (hs_stride){axis, (int64_t)step, (int64_t)count};
}

/* Clips an unlimited hyperslab to the extent. Returns the number of records along the axis, since
 * the last block may be partial. */
static hsize_t end_blocks(blocks *along, hsize_t extent)
{
    hsize_t available = extent > along->start ? extent - along->start : 0;
    if (along->block == H5S_UNLIMITED)
        return along->block = available;
    hsize_t rest = available % along->stride;
    along->count = available / along->stride + (rest > 0);
    return available / along->stride * along->block + (rest < along->block ? rest : along->block);
}

static bool add_axis(hs_selection *selection, int axis, blocks along, hsize_t extent)
{
    bool unlimited = along.count == H5S_UNLIMITED || along.block == H5S_UNLIMITED;
    double end = (double)along.start + ((double)along.count - 1) * (double)along.stride +
                 (double)along.block;
    /* An unlimited axis must be the outermost loop. Only then does clipping leave a prefix of the
     * records in C order. */
    if (extent >> 52 || along.stride == 0 ||
        (unlimited ? selection->stride_count > 0 : end > (double)extent))
        return false;
    hsize_t records = unlimited ? end_blocks(&along, extent) : along.count * along.block;
    selection->unlimited |= unlimited;
    selection->records *= (int64_t)records;
    selection->start[axis] = (int64_t)along.start;
    bool gaps = along.count > 1 && along.stride != along.block;
    add_stride(selection, axis, along.stride, gaps ? along.count : 1);
    add_stride(selection, axis, 1, gaps ? along.block : records);
    return true;
}

bool hs_parse_selection(hid_t space, const hs_dataset *dataset, int64_t block,
                        hs_selection *selection)
{
    hsize_t start[H5S_MAX_RANK] = {0};
    hsize_t stride[H5S_MAX_RANK] = {0};
    hsize_t count[H5S_MAX_RANK] = {0};
    hsize_t length[H5S_MAX_RANK] = {0};
    bool all = H5Sget_select_type(space) == H5S_SEL_ALL;
    if (!all && (H5Sget_simple_extent_ndims(space) != dataset->axes ||
                 H5Sget_regular_hyperslab(space, start, stride, count, length) < 0))
        return false;
    *selection = (hs_selection){.axes = dataset->axes, .records = 1};
    for (int axis = 0; axis < dataset->axes; axis++) {
        hsize_t extent = (hsize_t)dataset->extent[axis];
        blocks along = all ? (blocks){0, 1, 1, extent}
                           : (blocks){start[axis], stride[axis], count[axis], length[axis]};
        if (block != HS_NONE && along.count == H5S_UNLIMITED)
            along = (blocks){along.start + (hsize_t)block * along.stride, 1, 1, along.block};
        if (!add_axis(selection, axis, along, extent))
            return false;
    }
    return true;
}

/* Whether the innermost of the outer loops can be part of a box, which has only one loop for each
 * axis. */
static bool fits_in_box(const hs_selection *selection, int outer)
{
    return outer > 0 && (outer == selection->stride_count ||
                         selection->strides[outer - 1].axis != selection->strides[outer].axis);
}

bool hs_start_boxes(hs_box_iterator *iterator)
{
    const hs_selection *own = &iterator->own;
    const hs_selection *source = &iterator->source;
    int a = own->stride_count;
    int b = source->stride_count;
    int64_t unit = 1;
    for (; a > 1 && b > 1 && fits_in_box(own, a) && fits_in_box(source, b) &&
           own->strides[a - 1].count == source->strides[b - 1].count;
         a--, b--)
        unit *= own->strides[a - 1].count;
    int64_t records = hs_min(own->records, source->records);
    iterator->own_outer = a;
    iterator->source_outer = b;
    iterator->runs = fits_in_box(own, a) && fits_in_box(source, b);
    iterator->done = 0;
    iterator->units = records / unit;
    return records % unit == 0 &&
           (own->records == source->records || (own->unlimited && source->unlimited));
}

/* Sets `start` to the coordinates of a unit's first record. */
static void locate(const hs_selection *selection, int outer, int64_t unit, int64_t *start)
{
    memcpy(start, selection->start, (size_t)selection->axes * sizeof *start);
    for (const hs_stride *stride = selection->strides + outer; stride > selection->strides;) {
        stride--;
        start[stride->axis] += unit % stride->count * stride->step;
        unit /= stride->count;
    }
}

static void pair(hs_mapped_axis *axes, const hs_stride *own, const hs_stride *source, int64_t count)
{
    if (count > 1)
        axes[own->axis] =
            (hs_mapped_axis){axes[own->axis].start, own->step, count, source->axis, source->step};
}

void hs_next_box(hs_box_iterator *iterator, hs_mapped_axis *axes, int64_t *source_start)
{
    int64_t start[HS_MAX_AXES];
    locate(&iterator->own, iterator->own_outer, iterator->done, start);
    locate(&iterator->source, iterator->source_outer, iterator->done, source_start);
    for (int axis = 0; axis < iterator->own.axes; axis++)
        axes[axis] = (hs_mapped_axis){start[axis], 1, 1, HS_NONE, 0};
    const hs_stride *own = iterator->own.strides + iterator->own_outer;
    const hs_stride *source = iterator->source.strides + iterator->source_outer;
    for (int k = 0; k < iterator->own.stride_count - iterator->own_outer; k++)
        pair(axes, &own[k], &source[k], own[k].count);
    int64_t run = 1;
    if (iterator->runs) {
        run = hs_min(own[-1].count - iterator->done % own[-1].count,
                     source[-1].count - iterator->done % source[-1].count);
        run = hs_min(run, iterator->units - iterator->done);
        pair(axes, &own[-1], &source[-1], run);
    }
    iterator->done += run;
}
