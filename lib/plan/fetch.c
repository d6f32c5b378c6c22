/* Grouping columns into fetches, and mapping boxes to slabs and views. */
#include "plan/fetch.h"

#include <stdlib.h>

#include "data/decomposition.h"
#include "plan/box.h"

/* Two columns share a fetch if at most GAP_BYTES of unwanted data lie between them, or if one is
 * shifted by at most HALO_RECORDS beyond the others. Reading the extra is cheaper than reading
 * twice. */
enum { GAP_BYTES = 256, HALO_RECORDS = 8 };

static hs_fetch fetch_of_column(const hs_access *access, const hs_storage_layout *layout)
{
    const hs_array *array = access->array;
    hs_fetch fetch = {
        .array = array,
        .storage = array->storage,
        .layout = layout,
        .record_size = layout ? layout->record_size : array->size,
        .axes = layout ? array->stored_axes : array->shape.axes,
    };
    for (int d = 0; d < fetch.axes; d++) {
        bool varies = access->scan_axis[d] != HS_NONE && access->step[d] != 0 &&
                      (layout || array->strides[d] != 0);
        fetch.scan_axis[d] = (int8_t)(varies ? access->scan_axis[d] : HS_NONE);
        fetch.step[d] = varies ? access->step[d] : 1;
        fetch.low[d] = fetch.high[d] = access->start[d];
    }
    return fetch;
}

/* Whether widening the fetch to these offsets along axis d costs less than a second fetch. */
static bool worth_spanning(const hs_fetch *fetch, int d, int64_t low, int64_t high)
{
    const hs_storage_layout *layout = fetch->layout;
    if (high - low == fetch->high[d] - fetch->low[d])
        return true;
    if (fetch->scan_axis[d] != HS_NONE)
        return llabs(fetch->step[d]) == 1 &&
               (high - low) - (fetch->high[d] - fetch->low[d]) <= HALO_RECORDS;
    int64_t gap = (high - low) - (fetch->high[d] - fetch->low[d]) - 1;
    int64_t inner = hs_product(layout->chunk + d + 1, fetch->axes - d - 1);
    bool one_chunk = layout->whole_chunks && low / layout->chunk[d] == high / layout->chunk[d];
    return one_chunk || gap * inner * fetch->record_size <= GAP_BYTES;
}

/* Widens the fetch to serve the column too, or returns false and leaves it unchanged. */
static bool absorb(hs_fetch *fetch, const hs_fetch *column)
{
    if (!column->layout || fetch->array->storage != column->array->storage)
        return false;
    hs_fetch wider = *fetch;
    for (int d = 0; d < fetch->axes; d++) {
        wider.low[d] = hs_min(fetch->low[d], column->low[d]);
        wider.high[d] = hs_max(fetch->high[d], column->high[d]);
        if (fetch->scan_axis[d] != column->scan_axis[d] || fetch->step[d] != column->step[d] ||
            !worth_spanning(fetch, d, wider.low[d], wider.high[d]))
            return false;
    }
    *fetch = wider;
    return true;
}

bool hs_group_fetches(hs_arena *arena, const hs_task *task, const hs_storage_layout *const *layouts,
                      hs_fetches *fetches)
{
    /* A hash table with chaining finds the fetches of a storage, so that thousands of columns do
     * not take quadratic time. Links count from 1, and 0 ends a chain. */
    int32_t count = task->scan.column_count;
    int32_t *chains = HS_NEW(arena, int32_t, count);
    int32_t *next = HS_NEW(arena, int32_t, count);
    *fetches = (hs_fetches){.of_column = HS_NEW(arena, int32_t, count)};
    if (!chains || !next || !fetches->of_column)
        return false;
    for (int32_t c = 0; c < count; c++) {
        fetches->of_column[c] = HS_NONE;
        if (!task->accesses[c].array)
            continue;
        hs_fetch column = fetch_of_column(&task->accesses[c], layouts[c]);
        uint64_t hash = (uintptr_t)column.array->storage * UINT64_C(0x9e3779b97f4a7c15) >> 32;
        int32_t *link = &chains[hash % (uint64_t)count];
        while (*link && !absorb(&fetches->list.items[*link - 1], &column))
            link = &next[*link - 1];
        if (!*link && !HS_APPEND(arena, &fetches->list, column))
            return false;
        *link = *link ? *link : fetches->list.count;
        fetches->of_column[c] = *link - 1;
    }
    return true;
}

static int64_t record_count(const hs_fetch *fetch, int d, const int64_t *extent)
{
    int64_t along = fetch->scan_axis[d] == HS_NONE ? 1 : extent[fetch->scan_axis[d]];
    return along + fetch->high[d] - fetch->low[d];
}

/* Leaves out the records that lie before or past an axis. Returns false if none remains. */
static bool clip_to_extent(hs_slab *slab, int d, int64_t extent)
{
    int64_t before = hs_ceil_div(hs_max(-slab->start[d], 0), slab->step[d]);
    slab->start[d] += before * slab->step[d];
    slab->count[d] = hs_min(slab->count[d] - before,
                            hs_ceil_div(hs_max(extent - slab->start[d], 0), slab->step[d]));
    return slab->count[d] > 0;
}

bool hs_fetch_slab(const hs_fetch *fetch, const hs_box *box, hs_slab *slab)
{
    bool inside = true;
    slab->axes = fetch->axes;
    for (int d = 0; d < fetch->axes; d++) {
        int axis = fetch->scan_axis[d];
        int64_t step = fetch->step[d];
        int64_t least = axis == HS_NONE ? 0 : box->start[axis];
        if (step < 0)
            least += box->extent[axis] - 1;
        slab->start[d] = fetch->low[d] + step * least;
        slab->step[d] = llabs(step);
        slab->count[d] = record_count(fetch, d, box->extent);
        inside &= clip_to_extent(slab, d, fetch->array->shape.extent[d]);
    }
    const hs_decomposition *parts = fetch->array->decomposition;
    for (int d = 0; !inside && d < fetch->axes; d++) {
        slab->start[d] = parts ? hs_own_start(parts)[d] : 0;
        slab->count[d] = 1;
    }
    return inside;
}

bool hs_box_of_chunk(const hs_fetch *fetch, const hs_shape *shape, const hs_slab *chunk,
                     hs_box *box)
{
    *box = hs_whole_box(shape);
    for (int d = 0; d < fetch->axes; d++) {
        /* The chunk is needed where the step times the coordinate lies between these. */
        int64_t least = chunk->start[d] - fetch->high[d];
        int64_t most = chunk->start[d] + chunk->count[d] - 1 - fetch->low[d];
        int axis = fetch->scan_axis[d];
        if (axis == HS_NONE) {
            if (least > 0 || most < 0)
                return false;
            continue;
        }
        bool rises = fetch->step[d] > 0;
        int64_t step = llabs(fetch->step[d]);
        int64_t end = hs_ceil_div(hs_max((rises ? most : -least) + 1, 0), step);
        box->start[axis] = hs_ceil_div(hs_max(rises ? least : -most, 0), step);
        box->extent[axis] = hs_max(hs_min(end, shape->extent[axis]) - box->start[axis], 0);
    }
    return hs_box_elements(box) > 0;
}

bool hs_is_full_size(const hs_fetch *fetch, const hs_shape *shape)
{
    hs_axis_set varying = 0;
    for (int d = 0; d < fetch->axes; d++)
        varying |= fetch->scan_axis[d] == HS_NONE ? 0 : 1U << fetch->scan_axis[d];
    for (int axis = 0; axis < shape->axes; axis++) {
        if (shape->extent[axis] > 1 && !hs_has_axis(varying, axis))
            return false;
    }
    return true;
}

int64_t hs_fetch_bytes(const hs_fetch *fetch, const int64_t *extent)
{
    int64_t bytes = fetch->record_size;
    for (int d = 0; d < fetch->axes; d++)
        bytes *= record_count(fetch, d, extent);
    return bytes;
}

static int64_t first_index(const hs_access *access, int d, const hs_box *box)
{
    int axis = access->scan_axis[d];
    return access->start[d] + (axis == HS_NONE ? 0 : access->step[d] * box->start[axis]);
}

/* Sets the first coordinate of the scan at which a column lies within axis d of its array, and the
 * first after that at which it does not. */
static void find_ends(const hs_access *access, int d, int64_t ends[2])
{
    int64_t extent = access->array->shape.extent[d];
    int64_t step = llabs(access->step[d]);
    int64_t start = access->step[d] > 0 ? access->start[d] : extent - 1 - access->start[d];
    ends[0] = hs_ceil_div(hs_max(-start, 0), step);
    ends[1] = hs_ceil_div(hs_max(extent - start, 0), step);
}

bool hs_find_overhang(const hs_task *task, const hs_box *box, int *axis, int64_t *coordinate)
{
    *axis = box->axes;
    for (int32_t c = 0; c < task->scan.column_count; c++) {
        const hs_access *access = &task->accesses[c];
        for (int d = 0; access->array && d < access->array->shape.axes; d++) {
            int along = access->scan_axis[d];
            if (along == HS_NONE || along > *axis || access->step[d] == 0)
                continue;
            int64_t ends[2];
            find_ends(access, d, ends);
            int64_t end = ends[ends[0] <= box->start[along]];
            if (end > box->start[along] && end < box->start[along] + box->extent[along] &&
                (along < *axis || end < *coordinate)) {
                *axis = along;
                *coordinate = end;
            }
        }
    }
    return *axis < box->axes;
}

/* If the box overhangs the column's array, this lets one element stand for all of its own. */
static bool view_overhang(const hs_access *access, const hs_box *box, const void *element,
                          hs_view *view)
{
    for (int d = 0; d < access->array->shape.axes; d++) {
        int64_t index = first_index(access, d, box);
        if (index >= 0 && index < access->array->shape.extent[d])
            continue;
        memset(view->strides, 0, (size_t)box->axes * sizeof *view->strides);
        view->data = element;
        return true;
    }
    return false;
}

/* Sets the strides of the array's axes from `first` on, and returns the offset that they add. */
static int64_t follow_strides(const hs_access *access, int first, const hs_box *box, hs_view *view)
{
    const hs_array *array = access->array;
    int64_t offset = 0;
    memset(view->strides, 0, (size_t)box->axes * sizeof *view->strides);
    for (int d = first; d < array->shape.axes; d++) {
        offset += first_index(access, d, box) * array->strides[d];
        if (access->scan_axis[d] != HS_NONE)
            view->strides[access->scan_axis[d]] = access->step[d] * array->strides[d];
    }
    return offset;
}

void hs_view_in_transposed_slab(const hs_access *access, const hs_slab *slab, int inner,
                                int64_t record_size, const void *records, const hs_box *box,
                                hs_view *view)
{
    const hs_array *array = access->array;
    int64_t offset = array->storage ? array->offset : 0;
    if (view_overhang(access, box, (const char *)records + offset, view))
        return;
    offset += follow_strides(access, slab->axes, box, view);
    int64_t stride = record_size;
    for (int place = slab->axes - 1; place >= 0; place--) {
        int d = place == slab->axes - 1 ? inner : place + (place >= inner);
        if (slab->count[d] == 1) {
            /* A box of one element along this axis never follows the stride, which only gives it
             * the pattern of a deeper box. In a longer box the record is repeated. */
            int axis = access->scan_axis[d];
            if (axis != HS_NONE && access->step[d] != 0 && box->extent[axis] == 1)
                view->strides[axis] = access->step[d] < 0 ? -stride : stride;
            continue;
        }
        offset += (first_index(access, d, box) - slab->start[d]) / slab->step[d] * stride;
        if (access->scan_axis[d] != HS_NONE)
            view->strides[access->scan_axis[d]] = access->step[d] / slab->step[d] * stride;
        stride *= slab->count[d];
    }
    view->data = (const char *)records + offset;
}

void hs_view_in_slab(const hs_access *access, const hs_slab *slab, int64_t record_size,
                     const void *records, const hs_box *box, hs_view *view)
{
    hs_view_in_transposed_slab(access, slab, slab->axes - 1, record_size, records, box, view);
}

/* Offsets count from the start of the whole array, and `data` is the start of the rank's block. */
static const char *address_in(const hs_array *array, int64_t offset)
{
    for (int d = 0; array->decomposition && d < array->shape.axes; d++)
        offset -= hs_own_start(array->decomposition)[d] * array->strides[d];
    return (const char *)array->data + offset;
}

void hs_view_in_place(const hs_access *access, const hs_box *box, hs_view *view)
{
    if (access->array) {
        if (!view_overhang(access, box, access->array->data, view))
            view->data = address_in(access->array, follow_strides(access, 0, box, view));
        return;
    }
    view->origin = access->start[0];
    for (int axis = 0; axis < box->axes; axis++) {
        view->origin += access->step[axis] * box->start[axis];
        view->strides[axis] = access->step[axis];
    }
}

void hs_gather_slab(const hs_array *array, const hs_slab *slab, void *records)
{
    int last = slab->axes - 1;
    int64_t length = last < 0 ? 1 : slab->count[last];
    int64_t stride = last < 0 ? 0 : slab->step[last] * array->strides[last];
    int64_t rows = hs_product(slab->count, slab->axes) / length;
    size_t size = (size_t)array->size;
    char *to = records;
    for (int64_t row = 0; row < rows; row++, to += length * array->size) {
        int64_t offset = 0;
        int64_t rest = row * length;
        for (int d = last; d >= 0; d--) {
            offset += (slab->start[d] + rest % slab->count[d] * slab->step[d]) * array->strides[d];
            rest /= slab->count[d];
        }
        const char *from = address_in(array, offset);
        if (stride == array->size)
            memcpy(to, from, (size_t)length * size);
        for (int64_t k = 0; stride != array->size && k < length; k++)
            memcpy(to + k * array->size, from + k * stride, size);
    }
}
