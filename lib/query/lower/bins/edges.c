/* Bins: their range, their edges, and the axis that they give a result. */
#include "query/lower/bins/edges.h"

#include "query/bind/bind.h"
#include "query/bind/functions.h"
#include "query/bind/lookups/tables.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/bind/values.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/parse/limits.h"
#include "query/parse/number.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"
#include "query/parse/vocabulary.h"

enum { DEFAULT_BINS = 100, MOST_CENTRES = 1 << 20 };
/* About what the centres of some bins take, as an array and as a coordinate of the output. */
enum { DISTINCT_BINS_BYTES = 4608 };

/* Edges of integer bins lie at halves, which float64 cannot represent beyond this. */
#define LARGEST_BINNED_INTEGER 0x1p52

/* The bins that a statement asks for. `explicit_edges` is set only for HS_SPACING_EXPLICIT. */
typedef struct {
    hs_spacing spacing;
    double count, low, high;
    hs_values explicit_edges;
    bool unknown_count, unknown_range;
    /* What unknown bins follow from: the sink that finds their range, or else their syntax. */
    const void *origin;
    bool no_values; /* an automatic range found none to cover */
    hs_span span;
} wanted_bins;

typedef struct {
    hs_bins bins;
    bool integers;
    int32_t resource, integer_resource;
    hs_bins for_integers;
    const void *centres; /* or NULL */
    const hs_array *edges;
    const hs_term *latest_term; /* of the edges, which the next statement may share; or NULL */
    /* Integer edges beyond 2^53, where integers must be compared as they are. The keys are the
     * edges as int64, less 2^63 if they are uint64. Otherwise both are NULL. */
    hs_values large_edges;
    const int64_t *edge_keys;
    bool rounded; /* float64 cannot hold one of them */
} made_bins;

static hs_sink *prepare_range(hs_job *job, const hs_term *term, int32_t where, bool positive)
{
    hs_graph *graph = &job->graph;
    int32_t value = term->written == HS_BOOL ? hs_convert(graph, term->node, HS_I32) : term->node;
    where = hs_and(graph, where, term->valid);
    if (!hs_is_integer_term(job, term))
        where = hs_and(graph, where, hs_apply(graph, HS_OP_ISFINITE_F64, value, HS_NONE));
    if (positive)
        where = hs_and(graph, where,
                       hs_apply(graph, HS_OP_LESS_I64,
                                hs_convert(graph, hs_integer(graph, 0), hs_type_of(graph, value)),
                                value));
    hs_shape whole = hs_frame_shape(term->frame);
    hs_shape shape =
        hs_collapse(&whole, hs_node_at(graph, value)->varies |
                                (where == HS_NONE ? 0 : hs_node_at(graph, where)->varies));
    hs_entry *entry =
        hs_memo_entry(job, (hs_memo_key){HS_MEMO_RANGE, {value, where}, &shape, NULL});
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    hs_sink *sink = hs_reducer_sink(job, &shape, where);
    if (!sink)
        return NULL;
    hs_add_plain_fold(sink, HS_FOLD_MIN, value);
    hs_add_plain_fold(sink, HS_FOLD_MAX, value);
    hs_output_raw_words(sink);
    sink->request.shared = sink->prepares = true;
    return entry->value = hs_submit(job, sink) ? sink : NULL;
}

static double value_of_key(uint64_t key, hs_type type)
{
    if (hs_is_float(type))
        return hs_f64_from_key(key) + 0.0;
    return type == HS_U64 ? (double)key : (double)(int64_t)(key ^ HS_SIGN_BIT);
}

static hs_outcome find_range(hs_job *job, const hs_term *term, int32_t where, wanted_bins *wanted)
{
    bool logarithmic = wanted->spacing == HS_SPACING_LOG;
    hs_sink *sink = prepare_range(job, term, where, logarithmic);
    HS_RETURN_UNLESS_DONE(hs_await(job, sink));
    const uint64_t *least = hs_column_of(job, sink, 0);
    const uint64_t *greatest = hs_column_of(job, sink, 1);
    wanted->unknown_range = !least;
    wanted->origin = sink;
    wanted->no_values = least && *least == 0 && *greatest == 0;
    wanted->low = logarithmic ? 1 : 0;
    wanted->high = logarithmic ? 10 : 1;
    if (!least || wanted->no_values)
        return hs_done();
    wanted->low = value_of_key(~*least, hs_type_of(&job->graph, term->node));
    wanted->high = value_of_key(*greatest, hs_type_of(&job->graph, term->node));
    if (wanted->low == wanted->high && wanted->spacing != HS_SPACING_INTEGER) {
        double margin = logarithmic && wanted->low <= 0.5 ? wanted->low / 2 : 0.5;
        wanted->low -= margin;
        wanted->high += margin;
    }
    return hs_done();
}

hs_outcome hs_find_integer_range(hs_job *job, const hs_term *term, int64_t *first, int64_t *count)
{
    wanted_bins wanted = {.spacing = HS_SPACING_INTEGER};
    HS_RETURN_UNLESS_DONE(find_range(job, term, HS_NONE, &wanted));
    *first = (int64_t)wanted.low;
    *count = wanted.no_values ? 0 : (int64_t)(wanted.high - wanted.low) + 1;
    *count = wanted.unknown_range ? HS_UNKNOWN : *count;
    return hs_done();
}

static hs_outcome bind_range(hs_job *job, const hs_bins_syntax *syntax, wanted_bins *wanted)
{
    hs_number low = {0};
    hs_number high = {0};
    hs_outcome outcome = hs_done();
    if (!hs_merge_outcome(&outcome,
                          hs_bind_scalar(job, syntax->from, "the start of a range", &low)) ||
        !hs_merge_outcome(&outcome, hs_bind_scalar(job, syntax->to, "the end of a range", &high)))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(outcome);
    bool integers = wanted->spacing == HS_SPACING_INTEGER;
    wanted->unknown_range = low.unknown || high.unknown;
    wanted->low = integers ? ceil(low.real) : low.real;
    wanted->high = integers ? floor(high.real) : high.real;
    wanted->span = hs_span_between(syntax->from->span, syntax->to->span);
    if (wanted->unknown_range)
        return hs_done();
    if (!isfinite(high.real - low.real))
        return hs_failed_at(
            wanted->span,
            "the range of bins must be finite, and is %g to %g; `edges` may be infinite", low.real,
            high.real);
    if (integers ? wanted->low > wanted->high : wanted->low >= wanted->high)
        return hs_failed_at(wanted->span, "the range of bins, %g to %g, is empty", low.real,
                            high.real);
    return hs_done_if(wanted->spacing != HS_SPACING_LOG || wanted->low > 0 ||
                      hs_mistake_at(syntax->from->span, "logbins must start above 0"));
}

static hs_outcome bind_count(hs_job *job, const hs_syntax *syntax, wanted_bins *wanted)
{
    hs_number count;
    HS_RETURN_UNLESS_DONE(hs_bind_scalar(job, syntax, "the number of bins", &count));
    wanted->unknown_count = count.unknown;
    wanted->count = count.real;
    return hs_done_if(
        count.unknown ||
        (count.real >= 1 && count.real <= HS_MAX_BINS && count.real == floor(count.real)) ||
        hs_mistake_at(syntax->span,
                      "the number of bins must be a whole number from 1 to %d, and is %.17g",
                      HS_MAX_BINS, count.real));
}

static hs_outcome bind_edges(hs_job *job, const hs_syntax *syntax, wanted_bins *wanted)
{
    hs_term term;
    HS_RETURN_UNLESS_DONE(hs_bind(job, syntax, &term));
    int64_t edges = term.frame.axes == 1 ? term.frame.axis[0].extent : 0;
    if (edges != HS_UNKNOWN && (edges < 2 || edges > HS_MAX_BINS + 1))
        return hs_failed_at(syntax->span,
                            "edges are a list of numbers, for 1 to %d bins, as in edges [0, 1, 5]",
                            HS_MAX_BINS);
    hs_keep_time_exact(job, &term);
    HS_RETURN_UNLESS_DONE(hs_fetch_values(job, &term, &wanted->explicit_edges));
    if (wanted->explicit_edges.data && wanted->explicit_edges.count < edges)
        return hs_failed_at(syntax->span, "some of these edges are missing");
    wanted->unknown_count = edges == HS_UNKNOWN;
    wanted->unknown_range = !wanted->explicit_edges.data;
    wanted->count = (double)edges - 1;
    wanted->span = syntax->span;
    return hs_done();
}

static bool count_integers(wanted_bins *wanted)
{
    wanted->unknown_count = wanted->unknown_range;
    wanted->count = wanted->high - wanted->low + 1;
    if (wanted->unknown_range)
        return true;
    if (wanted->count > HS_MAX_BINS || fmax(-wanted->low, wanted->high) >= LARGEST_BINNED_INTEGER)
        return hs_mistake_at(
            wanted->span,
            "the integers from %.0f to %.0f are too many or too large for a bin each: say `bins N`",
            wanted->low, wanted->high);
    wanted->low -= 0.5;
    wanted->high += 0.5;
    return true;
}

static hs_outcome bind_request(hs_job *job, const hs_bins_syntax *syntax, const hs_term *term,
                               int32_t where, wanted_bins *wanted)
{
    *wanted = (wanted_bins){
        .spacing = syntax->spacing, .count = DEFAULT_BINS, .origin = syntax, .span = term->span};
    if (syntax->edges)
        return bind_edges(job, syntax->edges, wanted);
    if (!syntax->count && (term->whole || hs_is_integer_term(job, term)))
        wanted->spacing = HS_SPACING_INTEGER;
    hs_outcome outcome = syntax->count ? bind_count(job, syntax->count, wanted) : hs_done();
    if (hs_has_failed(outcome) ||
        !hs_merge_outcome(&outcome, syntax->from ? bind_range(job, syntax, wanted)
                                                 : find_range(job, term, where, wanted)))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(outcome);
    return hs_done_if(wanted->spacing != HS_SPACING_INTEGER || count_integers(wanted));
}

static bool check_order(const wanted_bins *wanted, int32_t k)
{
    hs_number before = hs_value_at(&wanted->explicit_edges, k - 1);
    hs_number edge = hs_value_at(&wanted->explicit_edges, k);
    return (edge.is_integer ? before.integer <= edge.integer : before.real <= edge.real) ||
           hs_mistake_at(wanted->span, "edges must increase or repeat, and %.17g follows %.17g",
                         edge.real, before.real);
}

/* Computes the edges as numpy.linspace and numpy.geomspace do, or copies the explicit ones. */
static bool fill_edges(const wanted_bins *wanted, double *edges, int32_t count)
{
    bool logarithmic = wanted->spacing == HS_SPACING_LOG;
    double low = logarithmic ? log10(wanted->low) : wanted->low;
    double step = ((logarithmic ? log10(wanted->high) : wanted->high) - low) / count;
    for (int32_t k = 0; k <= count; k++) {
        if (wanted->explicit_edges.data)
            edges[k] = hs_value_at(&wanted->explicit_edges, k).real;
        else if (k == 0 || k == count)
            edges[k] = k ? wanted->high : wanted->low;
        else
            edges[k] = logarithmic ? pow(10, k * step + low) : k * step + low;
        if (k > 0 && wanted->explicit_edges.data && !check_order(wanted, k))
            return false;
        if (k == 0 || wanted->explicit_edges.data || edges[k - 1] < edges[k])
            continue;
        return hs_mistake_at(wanted->span,
                             "float64 cannot hold the edges of %d bins from %.17g to %.17g", count,
                             wanted->low, wanted->high);
    }
    return true;
}

static const void *make_centres(hs_job *job, const made_bins *made)
{
    const hs_bins *bins = &made->bins;
    hs_scalar *centres = HS_NEW(&job->arena, hs_scalar, bins->count);
    for (int32_t k = 0; centres && k < bins->count; k++) {
        double low = bins->edges[k];
        double high = bins->edges[k + 1];
        if (made->integers)
            centres[k].I64 = (int64_t)(low + 0.5);
        else
            centres[k].F64 =
                bins->spacing == HS_SPACING_LOG ? sqrt(low) * sqrt(high) : low / 2 + high / 2;
    }
    return centres;
}

static bool keep_large_edges(hs_job *job, const hs_values *edges, made_bins *made)
{
    if (!edges->data || hs_is_float(edges->type) || fmax(-made->bins.low, made->bins.high) < 0x1p53)
        return true;
    int64_t *keys = hs_job_buffer(job, 8 * edges->count);
    for (int64_t k = 0; keys && k < edges->count; k++) {
        hs_number edge = hs_value_at(edges, k);
        keys[k] = (int64_t)(edge.integer + (edges->type == HS_U64 ? INT64_MIN : 0));
        made->rounded |= (hs_wide)edge.real != edge.integer;
    }
    made->large_edges = *edges;
    made->edge_keys = keys;
    return keys != NULL;
}

static made_bins *make_bins(hs_job *job, const wanted_bins *wanted)
{
    int32_t count = (int32_t)wanted->count;
    if (!hs_reserve_memory(job, 8 * (wanted->count + 1), wanted->span))
        return NULL;
    made_bins *made = HS_NEW(&job->arena, made_bins, 1);
    double *edges = hs_job_buffer(job, 8 * ((int64_t)count + 1));
    if (!made || !edges || !fill_edges(wanted, edges, count))
        return NULL;
    hs_axis axis = {.extent = count + 1};
    if (!(made->edges = hs_held_array(job, HS_F64, 8, (hs_frame){.axes = 1, .axis = &axis}, edges)))
        return NULL;
    made->integers = wanted->spacing == HS_SPACING_INTEGER;
    made->bins = (hs_bins){.spacing = made->integers ? HS_SPACING_LINEAR : wanted->spacing,
                           .count = count,
                           .edges = edges};
    hs_bins_calibrate(&made->bins);
    if (!keep_large_edges(job, &wanted->explicit_edges, made))
        return NULL;
    made->resource = hs_add_resource(&job->graph, &made->bins);
    if (made->integers) {
        made->for_integers = made->bins;
        made->for_integers.spacing = HS_SPACING_INTEGER;
        made->for_integers.first = (int64_t)(wanted->low + 0.5);
        made->integer_resource = hs_add_resource(&job->graph, &made->for_integers);
    }
    return count > MOST_CENTRES || (made->centres = make_centres(job, made)) ? made : NULL;
}

/* Equal bins are made once, so that statements share their codes and their dimension. */
static made_bins *find_bins(hs_job *job, wanted_bins wanted)
{
    /* A reducer needs a bin, even where the result has none. */
    if (wanted.count == 0)
        wanted.high++;
    if (wanted.unknown_count || wanted.count == 0)
        wanted.count = 1;
    if (wanted.unknown_count || wanted.unknown_range) {
        wanted.spacing = wanted.spacing == HS_SPACING_EXPLICIT ? HS_SPACING_LINEAR : wanted.spacing;
        wanted.explicit_edges.data = NULL;
        wanted.low = 0.5;
        wanted.high = wanted.count + 0.5;
    }
    int64_t low = wanted.explicit_edges.data ? (intptr_t)wanted.explicit_edges.data
                                             : (int64_t)hs_f64_bits(wanted.low);
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_BINS, .words = {wanted.spacing, (int64_t)wanted.count, low,
                                                   (int64_t)hs_f64_bits(wanted.high)}});
    if (entry && !entry->value)
        entry->value = make_bins(job, &wanted);
    return entry ? entry->value : NULL;
}

static int32_t code_among_large_edges(hs_job *job, const made_bins *made, const hs_term *term)
{
    hs_graph *graph = &job->graph;
    const hs_values *edges = &made->large_edges;
    int32_t key = hs_convert(graph, term->node, HS_I64);
    if (edges->type == HS_U64)
        key = hs_apply(graph, HS_OP_XOR_I64, key, hs_integer(graph, INT64_MIN));
    /* The last bin is closed, so the search leaves its upper edge out. */
    int32_t code = hs_search(job, made->edge_keys, made->bins.count, key);
    int32_t low = hs_integer(graph, hs_value_at(edges, 0).integer);
    int32_t high = hs_integer(graph, hs_value_at(edges, edges->count - 1).integer);
    code = hs_where(graph, hs_apply(graph, HS_OP_LESS_I64, term->node, low),
                    hs_integer(graph, HS_BIN_UNDERFLOW), code);
    code = hs_where(graph, hs_apply(graph, HS_OP_LESS_I64, high, term->node),
                    hs_integer(graph, HS_BIN_OVERFLOW), code);
    return hs_missing_code_unless(graph, term->valid, code);
}

static int32_t bin_code(hs_job *job, const hs_binning *binning, const hs_term *term)
{
    const made_bins *made = binning->rule;
    hs_graph *graph = &job->graph;
    hs_term exact = *term;
    if (made->edge_keys)
        hs_keep_time_exact(job, &exact);
    if (made->edge_keys && hs_is_integer_term(job, &exact))
        return code_among_large_edges(job, made, &exact);
    hs_type type = hs_type_of(graph, term->node);
    if (!made->integers || hs_is_float(type))
        return hs_look_up(graph, HS_OP_BIN, made->resource,
                          hs_as_float(job, term, type == HS_F32 ? HS_F32 : HS_F64));
    int32_t value = term->node;
    if (type == HS_U64)
        value = hs_apply(graph, HS_OP_MINIMUM_I64, value, hs_integer(graph, INT64_MAX));
    value = hs_convert(graph, value, hs_type_size(type) < 8 ? HS_I32 : HS_I64);
    int32_t code = hs_look_up(graph, HS_OP_BIN, made->integer_resource, value);
    return hs_missing_code_unless(graph, term->valid, code);
}

/* Names the axis `month` for month(time), and `speed_bin` for speed. Any other is NAME_bin_K after
 * the first statement that has this code, so that results with the same bins line up by name. */
static const char *dimension_name(hs_job *job, const hs_syntax *value, int number, int32_t code,
                                  bool integers)
{
    const hs_function_signature *function = value->kind == HS_SYNTAX_CALL ? value->function : NULL;
    if (function && integers && (hs_is_calendar_call(value) || function->max_arguments == 0))
        return function->name;
    const char *name = hs_natural_name(job, value);
    if (name && strlen(name) <= HS_MAX_NAME_BYTES)
        return hs_arena_format(&job->arena, "%s_bin", name);
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_BIN_NAME, .words = {code}});
    if (entry && !entry->value)
        entry->value =
            hs_arena_format(&job->arena, "%s_bin_%d", job->current->statement->name, number);
    return entry ? entry->value : NULL;
}

static bool add_centres(hs_job *job, const made_bins *made, const hs_term *term, hs_axis *axis)
{
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_ARRAY, .words = {(intptr_t)made, (intptr_t)term->calendar},
                           .text = term->units});
    if (entry && !entry->value) {
        hs_array *array = entry->value =
            hs_held_array(job, made->integers ? HS_I64 : HS_F64, 8,
                          (hs_frame){.axes = 1, .axis = axis}, made->centres);
        if (!array)
            return false;
        array->units = term->units;
        array->calendar = term->calendar;
    }
    axis->coordinate = (hs_axis_slice){entry ? entry->value : NULL, 0, 1};
    return entry != NULL;
}

/* A dry run takes all bins that it cannot know for equal. A real run may find those of each origin
 * to differ, and must then describe them too. */
static const hs_array *unknown_edges(hs_job *job, const wanted_bins *wanted, hs_frame frame)
{
    hs_entry *entry =
        hs_memo_entry(job, (hs_memo_key){HS_MEMO_UNKNOWN_EDGES,
                                         .words = {(intptr_t)wanted->origin, frame.axis->extent}});
    if (entry && !entry->value) {
        entry->value = hs_held_array(job, HS_F64, 8, frame, NULL);
        job->unforeseen_bytes += DISTINCT_BINS_BYTES;
    }
    return entry ? entry->value : NULL;
}

/* Makes the term of the edges, which are written and which later statements may name. */
static bool add_edges(hs_job *job, made_bins *made, const wanted_bins *wanted, hs_binning *binning)
{
    int64_t count = binning->axis.extent;
    hs_axis axis = {.extent = count == HS_UNKNOWN ? count : count + 1};
    hs_term like = {.units = binning->keys->units, .calendar = binning->keys->calendar};
    bool known = !wanted->unknown_count && !wanted->unknown_range;
    if (known)
        binning->axis.edges = (hs_axis_slice){made->edges, 0, 1};
    const hs_term *latest = binning->edges = made->latest_term;
    if (known && latest && latest->frame.axis->extent == axis.extent &&
        latest->units == like.units && latest->calendar == like.calendar)
        return true;
    hs_term *edges = HS_NEW(&job->arena, hs_term, 1);
    hs_frame frame;
    if (!edges || !hs_frame_create(job, &axis, 1, wanted->span, &frame))
        return false;
    binning->edges = edges;
    made->latest_term = known ? edges : NULL;
    hs_values written =
        made->rounded ? made->large_edges : (hs_values){HS_F64, 0, made->bins.edges};
    const hs_array *array = made->edges;
    if (!known)
        array = unknown_edges(job, wanted, frame);
    else if (made->rounded || count != made->bins.count)
        array = hs_held_array(job, written.type, 8, frame, written.data);
    return hs_held_term(job, array, frame, &like, edges);
}

static bool make_binning(hs_job *job, const hs_bins_request *request, const wanted_bins *wanted,
                         hs_binning *binning)
{
    made_bins *made = find_bins(job, *wanted);
    if (!made)
        return false;
    binning->code = bin_code;
    binning->rule = made;
    binning->logarithmic = made->bins.spacing == HS_SPACING_LOG;
    binning->axis =
        (hs_axis){.extent = wanted->unknown_count ? HS_UNKNOWN : (int64_t)wanted->count,
                  .name = dimension_name(job, request->syntax->value, request->number,
                                         bin_code(job, binning, binning->keys), made->integers)};
    return binning->axis.name && add_edges(job, made, wanted, binning) &&
           (!made->centres || binning->axis.extent < 1 ||
            add_centres(job, made, binning->keys, &binning->axis));
}

hs_outcome hs_plan_edges(hs_job *job, const hs_bins_request *request, hs_binning *binning)
{
    wanted_bins wanted;
    HS_RETURN_UNLESS_DONE(
        bind_request(job, request->syntax, binning->keys, request->where, &wanted));
    return hs_done_if(make_binning(job, request, &wanted, binning));
}

bool hs_plan_integer_bins(hs_job *job, const hs_bins_request *request, int64_t first, int64_t count,
                          hs_binning *binning)
{
    wanted_bins wanted = {.spacing = HS_SPACING_INTEGER,
                          .low = (double)first,
                          .high = (double)(first + count - 1),
                          .unknown_range = count == HS_UNKNOWN,
                          .origin = request->syntax,
                          .span = request->syntax->value->span};
    return count_integers(&wanted) && make_binning(job, request, &wanted, binning);
}
