/* Along each axis, a slab and a mapping are both arithmetic progressions. */
#include "input/read/mapped_parts.h"

#include "data/chunk_grid.h"

/* The indices along one axis of a slab that a virtual mapping covers: `count` of them, starting at
 * `first` and `every` apart. */
typedef struct {
    int64_t first, every, count;
} intersection;

/* Intersects two arithmetic progressions. Their common elements recur with the least common
 * multiple of the steps, so the first of them lies within one such period, if there is any. */
static intersection intersect(const hs_slab *slab, int axis, const hs_mapped_axis *along)
{
    int64_t start = slab->start[axis];
    int64_t step = slab->step[axis];
    int64_t last =
        hs_min(along->start + (along->count - 1) * along->step, hs_last_index(slab, axis));
    int64_t divisor = step;
    for (int64_t other = along->step; other;) {
        int64_t rest = divisor % other;
        divisor = other;
        other = rest;
    }
    intersection common = {hs_max(hs_ceil_div(along->start - start, step), 0),
                           along->step / divisor, 0};
    int64_t end = last < start ? 0 : (last - start) / step + 1;
    for (int64_t tries = 0; tries < common.every && common.first < end; tries++, common.first++)
        if ((start + common.first * step - along->start) % along->step == 0) {
            common.count = hs_ceil_div(end - common.first, common.every);
            break;
        }
    return common;
}

/* Translates the part of a slab that a mapping covers into a slab of its source, and the
 * destination to match. Returns the number of records, which is 0 if they do not intersect. */
static int64_t translate_to_source(const hs_virtual_mapping *mapping, const hs_slab *slab,
                                   const hs_destination *destination, hs_slab *inner,
                                   hs_destination *inner_destination)
{
    inner->axes = mapping->source->axes;
    inner_destination->data = destination->data;
    for (int axis = 0; axis < inner->axes; axis++) {
        inner->start[axis] = mapping->source_start[axis];
        inner->step[axis] = inner->count[axis] = 1;
        inner_destination->strides[axis] = 0;
    }
    for (int axis = 0; axis < slab->axes; axis++) {
        const hs_mapped_axis *along = &mapping->axes[axis];
        intersection common = intersect(slab, axis, along);
        if (common.count == 0)
            return 0;
        inner_destination->data += common.first * destination->strides[axis];
        if (along->source_axis == HS_NONE)
            continue;
        int64_t at = slab->start[axis] + common.first * slab->step[axis];
        int64_t apart = common.count > 1 ? common.every * slab->step[axis] / along->step : 1;
        inner->start[along->source_axis] += (at - along->start) / along->step * along->source_step;
        inner->step[along->source_axis] = apart * along->source_step;
        inner->count[along->source_axis] = common.count;
        inner_destination->strides[along->source_axis] = common.every * destination->strides[axis];
    }
    int64_t records = hs_product(inner->count, inner->axes);
    if (mapping->whole_rows) {
        inner->count[1] = mapping->source->extent[1];
        inner_destination->strides[1] = mapping->source->record.size;
    }
    return records;
}

/* A binary search skips the mappings that end before the slab. */
static const hs_virtual_mapping *first_mapping(const hs_dataset *dataset, const hs_slab *slab)
{
    int32_t first = 0;
    for (int32_t end = dataset->mapping_count; first < end;) {
        int32_t middle = first + (end - first) / 2;
        if (dataset->mappings[middle].running_end <= slab->start[0])
            first = middle + 1;
        else
            end = middle;
    }
    return dataset->mappings + first;
}

static bool may_reach(const hs_dataset *dataset, const hs_virtual_mapping *mapping,
                      const hs_slab *slab)
{
    return mapping < dataset->mappings + dataset->mapping_count &&
           mapping->running_start <= hs_last_index(slab, 0);
}

bool hs_next_mapped_part(const hs_dataset *dataset, const hs_slab *slab,
                         const hs_destination *destination, hs_mapped_part *part)
{
    if (dataset->mapping_count == 0)
        return false;
    part->mapping = part->mapping ? part->mapping + 1 : first_mapping(dataset, slab);
    for (; may_reach(dataset, part->mapping, slab); part->mapping++) {
        part->records =
            translate_to_source(part->mapping, slab, destination, &part->slab, &part->destination);
        if (part->records > 0)
            return true;
    }
    return false;
}

bool hs_may_be_overlapped(const hs_dataset *dataset, const hs_virtual_mapping *mapping,
                          int64_t *patience)
{
    hs_slab covered = {.axes = dataset->axes};
    for (int axis = 0; axis < covered.axes; axis++) {
        covered.start[axis] = mapping->axes[axis].start;
        covered.step[axis] = mapping->axes[axis].step;
        covered.count[axis] = mapping->axes[axis].count;
    }
    for (const hs_virtual_mapping *later = mapping + 1; may_reach(dataset, later, &covered);
         later++) {
        int axis = 0;
        while (axis < covered.axes && intersect(&covered, axis, &later->axes[axis]).count > 0)
            axis++;
        if (axis == covered.axes || --*patience < 0)
            return true;
    }
    return false;
}
