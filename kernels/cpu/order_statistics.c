/* Divides a box into series, one for each cell, and chooses the method for them: short series are
 * sorted side by side, and a long one is searched alone. loops/order.h has both. Series with
 * weights go to weighted_quantiles.h. */
#include "order_statistics.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/suballocator.h"
#include "common/finish.h"
#include "cpu/context.h"
#include "weighted_quantiles.h"

enum {
    /* A network takes n log^2 n steps. It is used up to these lengths: the first if a series is
     * contiguous, and the second if it would have to be gathered to be searched. */
    SHORT_SERIES = 256,
    SHORT_STRIDED_SERIES = 8192,
    SHORT_STRIDED_DOUBLES = 1024, /* A register holds fewer of these. */
    LEAST_NETWORK_SERIES = 4,
    MOST_SERIES = HS_PANEL_BYTES / 2,
    MOST_GATHERED = 16, /* series at once, which then use whole cache lines */
    GATHERED_BYTES = 4 << 20
};

typedef struct {
    const hs_order_statistics *statistics;
    const hs_network_loops *network;
    const hs_quickselect_loops *quickselect;
    uint64_t random;

    int64_t *offsets; /* of the elements of a series, or of some of its runs */
    /* With bins: where each element's bin lies, the offsets bin by bin, and where each bin ends. */
    int64_t *positions, *grouped, *ends;
    void *work;
    char *gathered;
} selection;

/* Quickselect compares small integers as int32. */
static int64_t searched_size(const hs_order_statistics *statistics)
{
    return statistics->type == HS_F64 ? 8 : 4;
}

static int64_t longest_strided_network(const hs_order_statistics *statistics)
{
    return statistics->type == HS_F64 ? SHORT_STRIDED_DOUBLES : SHORT_STRIDED_SERIES;
}

/* The odd number of cache lines keeps the gathered series out of each other's cache sets. */
static int64_t pitch_of(const hs_order_statistics *statistics)
{
    return hs_round_up(statistics->length, 32) + HS_SERIES_PADDING;
}

static int64_t most_gathered(const hs_order_statistics *statistics)
{
    int64_t fitting = GATHERED_BYTES / (pitch_of(statistics) * searched_size(statistics));
    return statistics->kept_axes ? hs_max(hs_min(fitting, MOST_GATHERED), 1) : 1;
}

static int64_t lay_out(selection *s, void *scratch)
{
    const hs_order_statistics *statistics = s->statistics;
    hs_suballocator space = {.base = scratch, .alignment = HS_LINE_BYTES};
    if (statistics->weighted) {
        s->offsets = HS_SUBALLOCATE(&space, int64_t, statistics->length);
        s->work = HS_SUBALLOCATE(&space, hs_weighted_key, statistics->length);
        return space.used;
    }
    int64_t short_length = hs_min(statistics->length, SHORT_STRIDED_SERIES);
    int64_t binned = statistics->bins ? statistics->length : 0;
    int64_t array_bytes = pitch_of(statistics) * searched_size(statistics);
    s->offsets = HS_SUBALLOCATE(&space, int64_t, hs_max(short_length, binned));
    s->positions = HS_SUBALLOCATE(&space, int64_t, binned);
    s->grouped = HS_SUBALLOCATE(&space, int64_t, binned);
    s->ends = HS_SUBALLOCATE(&space, int64_t, statistics->bins + 1);
    s->work = hs_suballocate(&space, hs_max((short_length + 1) * HS_PANEL_BYTES,
                                            2 * array_bytes + 32 * (int64_t)statistics->count));
    s->gathered = hs_suballocate(&space, most_gathered(statistics) * array_bytes);
    return space.used;
}

int64_t hs_order_statistics_scratch_bytes(const hs_order_statistics *statistics)
{
    return lay_out(&(selection){.statistics = statistics}, NULL);
}

/* Starts a walk in C order along some of the box's axes. */
static void walk_along(hs_walk *walk, const hs_box *box, hs_axis_set axes, const int64_t *strides)
{
    hs_axis_order order = {0};
    for (int axis = box->axes - 1; axis >= 0; axis--) {
        if (hs_has_axis(axes, axis) && box->extent[axis] > 1) {
            order.axis[order.axes] = axis;
            order.extent[order.axes++] = box->extent[axis];
        }
    }
    hs_walk_start(walk, &order, strides);
}

/* Lists the offsets of some steps of a walk, which leave out its axes before `inner`. */
static void list_offsets(int64_t *to, const hs_walk *walk, int inner, int64_t first, int64_t count)
{
    for (int64_t done = 0; done < count;) {
        int64_t offset = 0;
        int64_t rest = first + done;
        int64_t run = hs_min(count - done, walk->extent[inner] - rest % walk->extent[inner]);
        for (int axis = inner; rest > 0; rest /= walk->extent[axis++])
            offset += rest % walk->extent[axis] * walk->stride[axis];
        for (int64_t k = 0; k < run; k++)
            to[done++] = offset + k * walk->stride[inner];
    }
}

/* Searches series whose runs are listed, or else are the rows of `walk`. */
static int64_t search_series(selection *s, hs_series series, const hs_walk *walk,
                             hs_quantile_rows rows)
{
    int64_t size = s->quickselect->size;
    int64_t pitch = pitch_of(s->statistics);
    int64_t length = series.run_count * series.run_length;
    bool in_place =
        walk && hs_type_size(series.type) == size && series.run_count == 1 && series.stride == size;
    int most = series.stride == hs_type_size(series.type) ? 1 : (int)most_gathered(s->statistics);
    int64_t nans = 0;
    for (int first = 0; first < series.count; first += most) {
        hs_series part = series;
        part.starts += first;
        part.count = (int)hs_min(most, series.count - first);
        for (int64_t run = 0; !in_place && run < series.run_count; run += part.run_count) {
            if (walk) {
                part.run_count = hs_min(series.run_count - run, SHORT_STRIDED_SERIES);
                list_offsets(s->offsets, walk, 1, run, part.run_count);
            }
            s->quickselect->gather(s->gathered + run * series.run_length * size, pitch, &part);
        }
        for (int k = 0; k < part.count; k++, rows.first += rows.step) {
            const char *values =
                in_place ? series.data + part.starts[k] : s->gathered + k * pitch * size;
            nans += s->quickselect->select(values, length, &rows, s->work, &s->random);
        }
    }
    return nans;
}

/* Sorts the offsets of a series by their bins, with a counting sort. Those of bin b then lie from
 * ends[b - 1] to ends[b]. */
static void group_by_bin(const selection *s, const int32_t *bins)
{
    int64_t length = s->statistics->length;
    memset(s->ends, 0, ((size_t)s->statistics->bins + 1) * sizeof *s->ends);
    for (int64_t k = 0; k < length; k++)
        s->ends[hs_max(bins[s->positions[k]], HS_NONE) + 1]++;
    s->ends[0] = 0;
    for (int32_t bin = 1; bin < s->statistics->bins; bin++)
        s->ends[bin] += s->ends[bin - 1];
    for (int64_t k = 0; k < length; k++)
        if (bins[s->positions[k]] >= 0)
            s->grouped[s->ends[bins[s->positions[k]]]++] = s->offsets[k];
}

static int64_t select_by_bin(selection *s, hs_series series, hs_quantile_rows rows)
{
    int64_t nans = 0;
    for (int32_t bin = 0; bin < s->statistics->bins; bin++, rows.first++) {
        int64_t start = bin ? s->ends[bin - 1] : 0;
        series.runs = s->grouped + start;
        series.run_count = s->ends[bin] - start;
        nans += series.run_count <= longest_strided_network(s->statistics) &&
                        series.count >= LEAST_NETWORK_SERIES
                    ? s->network->sort(&series, &rows, s->work)
                    : search_series(s, series, NULL, rows);
    }
    return nans;
}

static int64_t select_with_bins(selection *s, const hs_spanning_box *box, const hs_walk *along,
                                const hs_walk *across)
{
    const hs_order_statistics *statistics = s->statistics;
    int64_t strides[HS_MAX_AXES];
    for (int axis = 0; axis < box->box.axes; axis++)
        strides[axis] = hs_product(box->box.extent + axis + 1, box->box.axes - axis - 1);
    hs_walk bins;
    walk_along(&bins, &box->box, ~statistics->kept_axes, strides);
    list_offsets(s->positions, &bins, 0, 0, statistics->length);
    list_offsets(s->offsets, along, 0, 0, statistics->length);
    walk_along(&bins, &box->box, statistics->kept_axes, strides);

    int64_t starts[MOST_SERIES];
    hs_series series = {statistics->type, box->values.data, starts, .run_length = 1};
    int64_t cells = hs_product(across->extent, across->axes);
    int64_t most = statistics->bins_vary ? 1 : HS_PANEL_BYTES / s->network->size;
    int64_t nans = 0;
    for (int64_t first = 0; first < cells; first += most) {
        if (first == 0 || statistics->bins_vary) {
            int64_t position = 0;
            list_offsets(&position, &bins, 0, first, 1);
            group_by_bin(s, box->bins + position);
        }
        series.count = (int)hs_min(most, cells - first);
        list_offsets(starts, across, 0, first, series.count);
        nans += select_by_bin(s, series,
                              (hs_quantile_rows){statistics, box->columns, first * statistics->bins,
                                                 statistics->bins});
    }
    return nans;
}

static int64_t select_without_bins(selection *s, const hs_spanning_box *box, const hs_walk *along,
                                   const hs_walk *across)
{
    const hs_order_statistics *statistics = s->statistics;
    int64_t length = statistics->length;
    int64_t cells = hs_product(across->extent, across->axes);
    bool strided = llabs(across->stride[0]) < llabs(along->stride[0]);
    bool sorts = cells >= LEAST_NETWORK_SERIES &&
                 length <= (strided ? longest_strided_network(statistics) : SHORT_SERIES);
    int64_t starts[MOST_SERIES];
    hs_series series = {statistics->type,
                        box->values.data,
                        starts,
                        s->offsets,
                        .run_length = sorts ? 1 : along->extent[0],
                        .stride = along->stride[0]};
    series.run_count = length / series.run_length;
    if (sorts)
        list_offsets(s->offsets, along, 0, 0, length);
    int64_t nans = 0;
    for (int64_t first = 0; first < cells; first += series.count) {
        hs_quantile_rows rows = {statistics, box->columns, first, 1};
        series.count = (int)hs_min(HS_PANEL_BYTES / s->network->size, cells - first);
        /* A panel that stays within one long row of cells is loaded a register at a time. */
        if (across->extent[0] >= MOST_SERIES)
            series.count = (int)hs_min(series.count, across->extent[0] - first % across->extent[0]);
        list_offsets(starts, across, 0, first, series.count);
        nans += sorts ? s->network->sort(&series, &rows, s->work)
                      : search_series(s, series, along, rows);
    }
    return nans;
}

static void write_key(const void *context, int32_t quantile, uint64_t key)
{
    const hs_quantile_rows *rows = context;
    double value = hs_f64_from_key(key);
    memcpy(hs_place_of_quantile(rows, &rows->statistics->wanted[quantile], 0), &value,
           sizeof value);
}

/* Lists the elements that count of the series at `start`. Returns their number, and adds to
 * *nans. */
HS_INLINE int64_t list_weighted(const selection *s, const hs_spanning_box *box, int64_t start,
                                hs_type type, int64_t *nans)
{
    hs_weighted_key *keys = s->work;
    int64_t count = 0;
    int64_t skipped = 0;
    for (int64_t k = 0, length = s->statistics->length; k < length; k++) {
        uint64_t index = (uint64_t)(start + s->offsets[k]) / (uint64_t)hs_type_size(type);
        double value = type == HS_F32 ? ((const float *)box->values.data)[index]
                                      : ((const double *)box->values.data)[index];
        double weight = box->weights[index];
        keys[count] = (hs_weighted_key){hs_key_F64(value), weight};
        count += !isnan(value) & (weight > 0);
        skipped += isnan(value) != 0;
    }
    *nans += skipped;
    return count;
}

static int64_t select_with_weights(selection *s, const hs_spanning_box *box, const hs_walk *along,
                                   const hs_walk *across)
{
    const hs_order_statistics *statistics = s->statistics;
    int64_t cells = hs_product(across->extent, across->axes);
    int64_t starts[MOST_SERIES];
    int64_t nans = 0;
    list_offsets(s->offsets, along, 0, 0, statistics->length);
    for (hs_quantile_rows rows = {statistics, box->columns, 0, 1}; rows.first < cells;
         rows.first++) {
        if (rows.first % MOST_SERIES == 0)
            list_offsets(starts, across, 0, rows.first, hs_min(MOST_SERIES, cells - rows.first));
        int64_t start = starts[rows.first % MOST_SERIES];
        int64_t count = statistics->type == HS_F32 ? list_weighted(s, box, start, HS_F32, &nans)
                                                   : list_weighted(s, box, start, HS_F64, &nans);
        hs_double_double total = hs_sum_weights(s->work, count);
        if (!isfinite(total.high))
            return HS_NONE;
        for (int32_t k = 0; count == 0 && k < statistics->count; k++)
            write_key(&rows, k, hs_key_F64(hs_plain_f64(NAN)));
        hs_weighted_search search = {s->work,
                                     count,
                                     .total = total,
                                     .wanted = statistics->wanted,
                                     .end = statistics->count,
                                     .found = write_key,
                                     .context = &rows};
        if (count > 0)
            hs_select_weighted(search, &s->random);
    }
    return nans;
}

int64_t hs_select_order_statistics(hs_executor *executor, const hs_order_statistics *request,
                                   const hs_spanning_box *box)
{
    hs_order_statistics in_box = *request;
    const hs_order_statistics *statistics = &in_box;
    const hs_order_loops *loops = executor->loops.order;
    /* The results do not depend on the seed. No input can be built to be slow for one that comes
     * from the clock. */
    selection s = {statistics, &loops->network_f64, &loops->quickselect_f64,
                   .random = hs_f64_bits(hs_seconds())};
    if (statistics->type == HS_F32) {
        s.network = &loops->network_f32;
        s.quickselect = &loops->quickselect_f32;
    } else if (statistics->type != HS_F64) {
        s.network = statistics->type == HS_I32 ? &loops->network_i32 : &loops->network_i16;
        s.quickselect = &loops->quickselect_i32;
    }
    bool weighted = statistics->weighted;
    lay_out(&s, box->scratch);
    hs_walk along;
    hs_walk across;
    walk_along(&along, &box->box, ~statistics->kept_axes, box->values.strides);
    walk_along(&across, &box->box, statistics->kept_axes, box->values.strides);
    in_box.length = hs_product(along.extent, along.axes);
    if (weighted)
        return select_with_weights(&s, box, &along, &across);
    return statistics->bins ? select_with_bins(&s, box, &along, &across)
                            : select_without_bins(&s, box, &along, &across);
}
