/* Periods are integer bins of the periods' numbers, which bind/time/periods.h defines. */
#include "query/lower/bins/periods.h"

#include <inttypes.h>

#include "query/bind/bind.h"
#include "query/bind/functions.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/bind/time/dates.h"
#include "query/bind/time/periods.h"
#include "query/bind/values.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/lower/bins/batches.h"
#include "query/lower/bins/edges.h"
#include "query/parse/limits.h"

enum {
    PERIOD_BYTES = 32, /* its start, its edge and its two bounds */
    /* A batch takes at least this many elements, so that the fixed cost of a pass is small. */
    BATCH_ELEMENTS = 1 << 20
};

/* What all statements with the same periods share, so that they share a dimension too. */
typedef struct {
    hs_bins bins;
    int32_t resource;
    hs_axis_slice starts, edges;
} period_axis;

typedef struct {
    const char *function;
    hs_period period;
    hs_time_units units;
    const period_axis *shared;

    /* These serve batches, if the time lies along one axis. */
    hs_term numbers;                             /* the period of each row along that axis */
    int64_t rows_of_a_batch;                     /* the fewest that are worth a pass */
    int64_t *first_rows, *end_rows, *row_counts; /* of each period */
} period_rule;

static bool number_periods(hs_job *job, const period_rule *rule, hs_term *time)
{
    hs_time_units units;
    if (!hs_time_units_of(time, rule->function, &units))
        return false;
    if (rule->period < HS_MONTHLY && !hs_number_days_alike(units.calendar, rule->units.calendar))
        return hs_mistake_at(time->span, "%s has another calendar than the times of the %s() bins",
                             hs_excerpt(time->span).text, rule->function);
    hs_number_periods(job, rule->period, &units, time);
    return true;
}

static int32_t period_code(hs_job *job, const hs_binning *binning, const hs_term *time)
{
    hs_graph *graph = &job->graph;
    const period_rule *rule = binning->rule;
    hs_term numbers = *time;
    if (!number_periods(job, rule, &numbers))
        return hs_graph_fail(graph);
    int32_t code = hs_look_up(graph, HS_OP_BIN, rule->shared->resource,
                              hs_convert(graph, numbers.node, HS_I64));
    return hs_missing_code_unless(graph, numbers.valid, code);
}

/* ---- Batches ---- */

/* Finds the rows that each period spans. Those without a time go with the first period. */
static hs_outcome locate_periods(hs_job *job, const hs_binning *binning)
{
    period_rule *rule = binning->rule;
    hs_values codes;
    HS_RETURN_UNLESS_DONE(hs_fetch_values(job, &rule->numbers, &codes));
    int64_t count = binning->axis.extent;
    if (!(rule->first_rows = hs_job_buffer(job, 3 * count * 8)))
        return hs_failed();
    rule->end_rows = rule->first_rows + count;
    rule->row_counts = rule->end_rows + count;
    for (int64_t row = 0; row < codes.count; row++) {
        int64_t period = hs_max((int64_t)hs_value_at(&codes, row).integer, 0);
        if (rule->row_counts[period]++ == 0)
            rule->first_rows[period] = row;
        rule->end_rows[period] = row + 1;
    }
    return hs_done();
}

/* Takes periods until they have enough rows, and reads only the rows that they span. Returns
 * whether those hold no other period, as they do not if the times are in order. */
static bool slice_batch(const hs_binning *binning, int64_t first, hs_batch *batch)
{
    const period_rule *rule = binning->rule;
    int64_t start = INT64_MAX;
    int64_t end = 0;
    int64_t rows = 0;
    int64_t period = first;
    for (; period < first + batch->count && (rows < rule->rows_of_a_batch || rows < end - start);
         period++) {
        if (rule->row_counts[period] == 0)
            continue;
        rows += rule->row_counts[period];
        start = hs_min(start, rule->first_rows[period]);
        end = hs_max(end, rule->end_rows[period]);
    }
    batch->count = period - first;
    batch->axis = binning->replaces;
    batch->start = hs_min(start, end);
    batch->extent = end - batch->start;
    return rows == batch->extent;
}

static hs_outcome next_batch(hs_job *job, const hs_binning *binning, int64_t first, int64_t most,
                             hs_batch *batch)
{
    hs_graph *graph = &job->graph;
    const period_rule *rule = binning->rule;
    if (rule->rows_of_a_batch && !rule->first_rows)
        HS_RETURN_UNLESS_DONE(locate_periods(job, binning));
    batch->count = hs_min(most, binning->axis.extent - first);
    bool is_pure = rule->first_rows && slice_batch(binning, first, batch);
    batch->is_last = first + batch->count == binning->axis.extent;
    int32_t code = period_code(job, binning, binning->keys);
    int32_t end = hs_integer(graph, first + batch->count);
    if (!is_pure)
        batch->where = hs_apply(graph, HS_OP_LESS_I64, code, end);
    if (!is_pure && first > 0)
        batch->where =
            hs_and(graph, batch->where,
                   hs_apply(graph, HS_OP_LESS_EQUAL_I64, hs_integer(graph, first), code));
    if (first > 0 && batch->count == 1)
        batch->code = hs_convert(graph, hs_integer(graph, 0), HS_I32);
    else
        batch->code = hs_convert(
            graph, hs_apply(graph, HS_OP_SUBTRACT_I64, code, hs_integer(graph, first)), HS_I32);
    return hs_done();
}

/* Prepares to slice the batches along the time's only axis, if its codes fit in memory. */
static bool plan_slices(hs_job *job, const hs_bins_request *request, hs_binning *binning)
{
    period_rule *rule = binning->rule;
    hs_frame frame = binning->keys->frame;
    int64_t rows = frame.axis[binning->replaces].extent;
    if (rows < 1 || !hs_memory_fits(job, 8 * (double)rows))
        return true;
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < frame.axes; k++)
        axis[k] = (hs_axis){.extent = k == binning->replaces ? rows : 1};
    hs_shape shape = hs_frame_shape(frame);
    int64_t row_elements = hs_max(hs_product(shape.extent, shape.axes) / rows, 1);
    int64_t chunk = hs_chunk_reach(job, request->value, frame.axes - 1 - binning->replaces, 2);
    rule->rows_of_a_batch =
        hs_max(hs_ceil_div(BATCH_ELEMENTS, row_elements), chunk > 1 ? HS_BATCH_CHUNKS * chunk : 1);
    rule->numbers =
        hs_term_of(job, period_code(job, binning, binning->keys), frame, binning->keys->span);
    return hs_frame_create(job, axis, frame.axes, binning->keys->span, &rule->numbers.frame);
}

/* ---- The axis ---- */

/* Makes the starts of the periods, with their bounds. They are integers if the times are, unless
 * the units are too coarse for that. */
static bool make_coordinate(hs_job *job, const period_rule *rule, const hs_term *time,
                            period_axis *made)
{
    int64_t count = made->bins.count;
    double *edges = hs_job_buffer(job, 8 * (count + 1));
    hs_scalar *starts = hs_job_buffer(job, 8 * (count + 1));
    hs_scalar *bounds = hs_job_buffer(job, 16 * count);
    if (!edges || !starts || !bounds)
        return false;
    bool integers = hs_is_integer_term(job, time);
    for (int64_t k = 0; k <= count; k++) {
        hs_number start;
        if (!hs_start_of_period(rule->period, made->bins.first + k, &rule->units, &start))
            return false;
        integers &= start.is_integer;
        edges[k] = start.real;
        starts[k].I64 = (int64_t)start.integer;
    }
    if (!integers)
        memcpy(starts, edges, 8 * (size_t)(count + 1));
    for (int64_t k = 0; k < 2 * count; k++)
        bounds[k] = starts[(k + 1) / 2];
    hs_type type = integers ? HS_I64 : HS_F64;
    hs_axis axis[] = {{.extent = count}, {.extent = 2}, {.extent = count + 1}};
    hs_array *coordinate = hs_held_array(job, type, 8, (hs_frame){.axes = 1, .axis = axis}, starts);
    hs_array *cells = hs_held_array(job, type, 8, (hs_frame){.axes = 2, .axis = axis}, bounds);
    made->edges = (hs_axis_slice){
        hs_held_array(job, HS_F64, 8, (hs_frame){.axes = 1, .axis = axis + 2}, edges), 0, 1};
    made->starts = (hs_axis_slice){coordinate, 0, 1};
    if (!coordinate || !cells || !made->edges.array)
        return false;
    if (time->stored != HS_NONE) {
        const hs_annotations *input = &hs_access_of(&job->graph, time->stored)->array->cf;
        coordinate->cf = (hs_annotations){.quantity = input->quantity,
                                          .attributes = input->attributes,
                                          .attribute_count = input->attribute_count};
    }
    coordinate->cf.bounds = cells;
    coordinate->units = cells->units = time->units;
    coordinate->calendar = cells->calendar = time->calendar;
    return true;
}

static const period_axis *find_axis(hs_job *job, const period_rule *rule, const hs_term *time,
                                    int64_t first, int64_t count)
{
    hs_entry *entry =
        hs_memo_entry(job, (hs_memo_key){HS_MEMO_PERIODS,
                                         {rule->period, first, count, rule->units.calendar},
                                         .text = time->units});
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    period_axis *made = entry->value = HS_NEW(&job->arena, period_axis, 1);
    if (!made || !hs_reserve_memory(job, PERIOD_BYTES * (double)count, time->span))
        return NULL;
    made->bins = (hs_bins){
        .spacing = HS_SPACING_INTEGER, .count = (int32_t)hs_max(count, 1), .first = first};
    made->resource = hs_add_resource(&job->graph, &made->bins);
    return count < 1 || make_coordinate(job, rule, time, made) ? made : NULL;
}

/* Returns the axes that the time lies along, counted from the front. A single time varies along
 * none, and then has the first reduced axis of length 1 or less, with a name like its own for
 * choice. */
static hs_axis_set axes_of_time(const hs_job *job, const hs_bins_request *request,
                                const hs_term *time, const char *name)
{
    hs_frame frame = time->frame;
    hs_axis_set varying = 0;
    hs_axis_set single = 0;
    for (int k = 0; k < frame.axes; k++) {
        const hs_axis *axis = &frame.axis[k];
        if (hs_has_axis(hs_node_at(&job->graph, time->node)->varies, frame.axes - 1 - k))
            varying |= 1U << k;
        bool is_namesake = name && axis->name && strcmp(name, axis->name) == 0;
        if (axis->extent <= 1 && (is_namesake || (!single && !hs_has_axis(request->kept_axes, k))))
            single = 1U << k;
    }
    return varying ? varying : single;
}

static bool check_reduced(const hs_bins_request *request, hs_frame frame, hs_axis_set axes)
{
    if (!(axes & request->kept_axes))
        return true;
    int kept = __builtin_ctz(axes & request->kept_axes);
    const hs_syntax *call = request->syntax->value;
    if (frame.axis[kept].name)
        return hs_mistake_at(call->span, "%s() groups along %s, so `over` must include %s",
                             call->function->name, frame.axis[kept].name, frame.axis[kept].name);
    return hs_mistake_at(call->span, "%s() groups along axis %d, so `over` must include %d",
                         call->function->name, kept, kept);
}

hs_outcome hs_plan_periods(hs_job *job, const hs_bins_request *request, hs_binning *binning)
{
    const hs_syntax *call = request->syntax->value;
    const hs_term *time = binning->keys;
    period_rule *rule = binning->rule = HS_NEW(&job->arena, period_rule, 1);
    if (!rule)
        return hs_failed();
    rule->function = call->function->name;
    rule->period = (hs_period)hs_function_of(call)->detail;
    const char *name =
        call->first->kind == HS_SYNTAX_NAME ? hs_natural_name(job, call->first) : NULL;
    hs_axis_set axes = axes_of_time(job, request, time, name);
    hs_term numbers = *time;
    if (!hs_time_units_of(time, rule->function, &rule->units) ||
        !check_reduced(request, time->frame, axes) || !number_periods(job, rule, &numbers))
        return hs_failed();
    int64_t first = 0;
    int64_t count = 0;
    HS_RETURN_UNLESS_DONE(hs_find_integer_range(job, &numbers, &first, &count));
    if (count > HS_MAX_BINS)
        return hs_failed_at(call->span,
                            "the times span %" PRId64 " periods, and the limit is %d: take longer "
                            "periods, or mask the times that are wrong",
                            count, HS_MAX_BINS);
    if (!(rule->shared = find_axis(job, rule, time, first, count)))
        return hs_failed();

    /* The periods of a time without an axis come first. */
    binning->replaces = axes ? __builtin_ctz(axes) : 0;
    hs_axis before = axes ? time->frame.axis[binning->replaces] : (hs_axis){0};
    bool is_its_coordinate =
        before.coordinate.array && hs_units_are_time(before.coordinate.array->units);
    if (before.name && (is_its_coordinate || !name))
        name = before.name;
    binning->axis = (hs_axis){.extent = count,
                              .name = name ? name : "time",
                              .aligns = true,
                              .unlimited = before.unlimited,
                              .coordinate = rule->shared->starts,
                              .edges = rule->shared->edges};
    binning->code = period_code;
    binning->next_batch = next_batch;
    return hs_done_if(__builtin_popcount(axes) != 1 || plan_slices(job, request, binning));
}
