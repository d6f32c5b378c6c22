/* Builds shifts, rolling windows and concatenations from displaced copies of an expression. */
#include "query/bind/axes/neighbours.h"

#include "data/decomposition.h"
#include "data/time_units.h"
#include "query/bind/index.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/remap.h"

/* Every element of a window is a column of the scan. A longer window is computed in memory. */
enum { LONGEST_STREAMED_WINDOW = 512 };

/* Element k along the axis becomes the old element start + k * step. */
static hs_mapping displacement(const hs_term *term, int axis, int64_t start, int64_t step)
{
    hs_mapping mapping = hs_identity_mapping();
    mapping.start[term->frame.axes - 1 - axis] = start;
    mapping.step[term->frame.axes - 1 - axis] = step;
    return mapping;
}

/* The condition that the position along the axis is below `end`. */
static int32_t lies_before(hs_graph *graph, const hs_term *term, int axis, int64_t end)
{
    hs_shape shape = {.axes = term->frame.axes};
    shape.extent[axis] = term->frame.axis[axis].extent;
    return hs_apply(graph, HS_OP_LESS_I64, hs_position(graph, &shape, 1U << axis, 1),
                    hs_integer(graph, end));
}

/* The condition that an element has so many others before it and after it. */
static int32_t has_neighbours(hs_graph *graph, const hs_term *term, int axis, int64_t before,
                              int64_t after)
{
    int64_t end = term->frame.axis[axis].extent - after;
    return hs_and(graph, hs_not(graph, lies_before(graph, term, axis, before)),
                  after > 0 ? lies_before(graph, term, axis, end) : HS_NONE);
}

typedef struct {
    hs_graph *graph;
    int axis; /* counted from the end */
    bool found;
} spread_finder;

static int32_t note_spread(void *context, int32_t node)
{
    spread_finder *finder = context;
    if (hs_node_at(finder->graph, node)->instruction.op != HS_OP_LOAD)
        return HS_DESCEND;
    const hs_access *access = hs_access_of(finder->graph, node);
    const hs_decomposition *parts = access->array->decomposition;
    for (int d = 0; parts && d < parts->axes; d++)
        finder->found |= hs_has_axis(parts->split_axes, d) && access->scan_axis[d] == finder->axis;
    return node;
}

/* If a bound array is spread over the ranks along the axis, some neighbours lie on other ranks.
 * Every rank then gets a copy of the whole term. */
static hs_outcome gather_if_spread(hs_job *job, int axis, hs_term *term)
{
    spread_finder finder = {&job->graph, term->frame.axes - 1 - axis, false};
    hs_visitor visitor = {&finder, note_spread, NULL};
    hs_start_walk(&job->graph);
    hs_walk(&job->graph, &visitor, term->node);
    hs_walk(&job->graph, &visitor, term->valid);
    return finder.found ? hs_hold_term(job, term) : hs_done();
}

hs_outcome hs_shift(hs_job *job, int axis, int64_t steps, hs_term *term)
{
    HS_RETURN_UNLESS_DONE(gather_if_spread(job, axis, term));
    int64_t extent = hs_max(term->frame.axis[axis].extent, 1);
    steps = hs_max(hs_min(steps, extent), -extent);
    hs_mapping mapping = displacement(term, axis, -steps, 1);
    hs_remap(job, &mapping, term);
    hs_mask_term(job, has_neighbours(&job->graph, term, axis, hs_max(steps, 0), hs_max(-steps, 0)),
                 term);
    return hs_done();
}

static int32_t combine_window(hs_graph *graph, hs_window window, const hs_term *term)
{
    hs_opcode op = window.statistic == HS_WINDOW_MIN   ? HS_OP_MINIMUM_F64
                   : window.statistic == HS_WINDOW_MAX ? HS_OP_MAXIMUM_F64
                                                       : HS_OP_ADD_F64;
    int32_t total = HS_NONE;
    for (int64_t k = 0; k < window.length; k++) {
        hs_mapping mapping = displacement(term, window.axis, k - window.length / 2, 1);
        int32_t neighbour = hs_remap_node(graph, &mapping, term->node);
        total = k ? hs_apply(graph, op, total, neighbour) : neighbour;
    }
    return total;
}

hs_outcome hs_roll(hs_job *job, hs_window window, hs_term *term)
{
    hs_graph *graph = &job->graph;
    bool adds = window.statistic == HS_WINDOW_SUM || window.statistic == HS_WINDOW_MEAN;
    hs_type type = !adds && hs_type_of(graph, term->node) == HS_F32 ? HS_F32 : HS_F64;
    hs_term rolled = hs_term_of(job, hs_as_float(job, term, type), term->frame, term->span);
    int64_t extent = term->frame.axis[window.axis].extent;
    if (window.length > extent && extent != HS_UNKNOWN) {
        rolled.node = hs_convert(graph, hs_real(graph, NAN), type);
    } else if (window.length > LONGEST_STREAMED_WINDOW) {
        HS_RETURN_UNLESS_DONE(hs_roll_in_memory(job, window, &rolled));
        rolled.node = hs_convert(graph, rolled.node, type);
    } else {
        HS_RETURN_UNLESS_DONE(gather_if_spread(job, window.axis, &rolled));
        rolled.node = combine_window(graph, window, &rolled);
    }
    if (window.statistic == HS_WINDOW_MEAN)
        rolled.node =
            hs_apply(graph, HS_OP_DIVIDE_F64, rolled.node, hs_real(graph, (double)window.length));
    int32_t is_whole =
        has_neighbours(graph, term, window.axis, window.length / 2, (window.length - 1) / 2);
    rolled = hs_term_of(job, hs_nan_unless(graph, is_whole, rolled.node), term->frame, term->span);
    rolled.whole =
        window.statistic != HS_WINDOW_MEAN && (term->whole || hs_is_integer_term(job, term));
    rolled.widened = !adds && term->widened;
    if (window.statistic != HS_WINDOW_SUM || !hs_units_are_time(term->units)) {
        rolled.units = term->units;
        rolled.calendar = term->calendar;
        rolled.quantity = term->quantity;
    }
    *term = rolled;
    return hs_done();
}

hs_outcome hs_concatenate_runs(hs_job *job, int axis, const hs_index_run *runs, int count,
                               hs_term *term)
{
    HS_RETURN_UNLESS_DONE(gather_if_spread(job, axis, term));
    hs_graph *graph = &job->graph;
    const hs_term whole = *term;
    int64_t done = 0;
    for (const hs_index_run *run = runs; run < runs + count; done += run++->count) {
        hs_mapping mapping = displacement(&whole, axis, run->start - done * run->step, run->step);
        hs_term part = whole;
        hs_remap(job, &mapping, &part);
        int32_t is_earlier = lies_before(graph, &whole, axis, done);
        term->node = hs_where(graph, is_earlier, term->node, part.node);
        if (term->valid != HS_NONE)
            term->valid = hs_where(graph, is_earlier, term->valid, part.valid);
        if (term->no_position)
            term->no_position = hs_where(graph, is_earlier, term->no_position, part.no_position);
    }
    term->stored = HS_NONE;
    return hs_done();
}
