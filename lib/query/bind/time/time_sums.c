/* Tracks the factors of times through sums, and through products with literals. */
#include "query/bind/time/time_sums.h"

#include "data/time_units.h"
#include "query/bind/terms/basic.h"
#include "query/ir/graph.h"
#include "query/ir/range.h"
#include "query/parse/source.h"

/* Thirds do not add up to exactly one. */
#define ROUNDING 1e-12

static hs_time_sum sum_in(const hs_term *term)
{
    return hs_units_are_time(term->units) ? (hs_time_sum){term->units, term->calendar, 1}
                                          : term->times;
}

static bool count_alike(hs_time_sum a, hs_time_sum b)
{
    return a.units && b.units && strcmp(a.units, b.units) == 0 &&
           strcmp(a.calendar ? a.calendar : "", b.calendar ? b.calendar : "") == 0;
}

static hs_time_sum added(const hs_term *a, const hs_term *b, int sign)
{
    hs_time_sum left = sum_in(a);
    hs_time_sum right = sum_in(b);
    if (!a->weak && !b->weak && !count_alike(left, right))
        return (hs_time_sum){0};
    hs_time_sum sum = left.units ? left : right;
    sum.weight = left.weight + sign * right.weight;
    return sum;
}

static hs_time_sum scaled(hs_job *job, const hs_term *term, const hs_term *literal, bool divides)
{
    hs_time_sum sum = sum_in(term);
    if (!sum.units || !literal->weak || !hs_is_constant(&job->graph, literal->node))
        return (hs_time_sum){0};
    double factor = hs_constant_number(&job->graph, literal->node).real;
    sum.weight = divides ? sum.weight / factor : sum.weight * factor;
    return sum;
}

static bool wraps(const hs_node *node)
{
    hs_opcode op = node->instruction.op;
    return op == HS_OP_ADD_I64 || op == HS_OP_SUBTRACT_I64 || op == HS_OP_MULTIPLY_I64;
}

static int32_t enter_sum(void *graph, int32_t node)
{
    return wraps(hs_node_at(graph, node)) ? HS_DESCEND : hs_convert(graph, node, HS_F64);
}

static int32_t leave_sum(void *graph, int32_t node, hs_instruction marked)
{
    (void)node;
    return hs_apply(graph, marked.op, marked.operands[0], marked.operands[1]);
}

/* A sum of a few int64 times in nanoseconds passes 63 bits. Where it has, this takes the quotient
 * from the same sum in float64, which is right to about a microsecond. */
static void undo_wrapping(hs_job *job, hs_opcode op, const hs_term *sum, const hs_term *divisor,
                          hs_term *quotient)
{
    hs_graph *graph = &job->graph;
    if (!wraps(hs_node_at(graph, sum->node)))
        return;
    hs_start_walk(graph);
    int32_t real = hs_walk(graph, &(hs_visitor){graph, enter_sum, leave_sum}, sum->node);
    int32_t stored = hs_convert(graph, sum->node, HS_F64);
    int32_t error = hs_apply(graph, HS_OP_SUBTRACT_F64, real, stored);
    int32_t wrapped = hs_apply(graph, HS_OP_LESS_F64, hs_real(graph, 0x1p63),
                               hs_apply(graph, HS_OP_ABS_F64, error, HS_NONE));
    int32_t right = hs_convert(graph, hs_apply(graph, op, real, divisor->node),
                               hs_type_of(graph, quotient->node));
    quotient->node = hs_where(
        graph,
        hs_apply(graph, HS_OP_AND_BOOL, wrapped, sum->valid == HS_NONE ? wrapped : sum->valid),
        right, quotient->node);
}

void hs_follow_times(hs_job *job, hs_opcode op, const hs_term *a, const hs_term *b, hs_term *result)
{
    bool divides =
        hs_same_operation(op, HS_OP_DIVIDE_F64) || hs_same_operation(op, HS_OP_FLOOR_DIVIDE_I64);
    if (hs_same_operation(op, HS_OP_ADD_I64))
        result->times = added(a, b, 1);
    else if (hs_same_operation(op, HS_OP_SUBTRACT_I64))
        result->times = added(a, b, -1);
    else if (hs_same_operation(op, HS_OP_MULTIPLY_I64))
        result->times = a->weak ? scaled(job, b, a, false) : scaled(job, a, b, false);
    else if (divides)
        result->times = scaled(job, a, b, true);
    if (divides && result->times.units)
        undo_wrapping(job, op, a, b, result);
    if (result->times.units && fabs(result->times.weight - 1) < ROUNDING) {
        result->units = result->times.units;
        result->calendar = result->times.calendar;
        result->times = (hs_time_sum){0};
    }
}

static bool number_days_alike(hs_calendar a, hs_calendar b)
{
    return a == b || (a <= HS_CALENDAR_JULIAN && b <= HS_CALENDAR_JULIAN);
}

bool hs_count_times_alike(hs_job *job, hs_term *a, hs_term *b)
{
    hs_graph *graph = &job->graph;
    if (!hs_units_are_time(a->units) || !hs_units_are_time(b->units) ||
        count_alike(sum_in(a), sum_in(b)))
        return true;
    hs_time_units to;
    hs_time_units from;
    if (!hs_time_units_parse(a->units, a->calendar, &to) ||
        !hs_time_units_parse(b->units, b->calendar, &from))
        return true; /* Such values are only numbers. */
    hs_time_change change = hs_time_change_between(&from, &to);
    if (!number_days_alike(from.calendar, to.calendar) || change.by_dates)
        return hs_mistake_at(hs_span_between(a->span, b->span),
                             "these times count '%s' in the %s calendar and '%s' in the %s "
                             "calendar, which do not convert: write a date with date(), or compare "
                             "year(), month() and day()",
                             a->units, a->calendar ? a->calendar : "standard", b->units,
                             b->calendar ? b->calendar : "standard");
    if (change.ticks > 0) {
        int32_t ticks = hs_apply(graph, HS_OP_MULTIPLY_F64, hs_as_float(job, b, HS_F64),
                                 hs_real(graph, change.ticks));
        ticks = hs_apply(graph, HS_OP_ADD_F64, ticks, hs_real(graph, change.shift));
        *b = hs_term_of(job,
                        hs_apply(graph, HS_OP_DIVIDE_F64, ticks, hs_real(graph, change.new_ticks)),
                        b->frame, b->span);
    }
    b->units = a->units;
    b->calendar = a->calendar;
    return true;
}
