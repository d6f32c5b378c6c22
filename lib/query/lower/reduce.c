/* What statistics and histograms share: axes, bins, missing elements and the result. */
#include "query/lower/reduce.h"

#include "base/text.h"
#include "query/bind/align/alignment.h"
#include "query/bind/align/broadcast.h"
#include "query/bind/axes/naming.h"
#include "query/bind/bind.h"
#include "query/bind/index.h"
#include "query/bind/operators.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/ir/cf_decoding.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/ir/term.h"
#include "query/lower/bins/arrange.h"
#include "query/lower/bins/batches.h"
#include "query/lower/bins/forms.h"
#include "query/lower/export/cell_methods.h"
#include "query/lower/exports.h"
#include "query/lower/quantiles/fractions.h"
#include "query/lower/reduction.h"
#include "query/lower/spill.h"
#include "query/lower/statistics.h"
#include "query/parse/limits.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"

#define CACHED_STATE_BYTES (4 * HS_MIB) /* for each thread */

/* The statement's terms, which are broadcast together. */
enum { VALUE, PAIRED, WEIGHT, WHERE, FIRST_KEY, TERMS = FIRST_KEY + HS_MAX_BIN_AXES * HS_MAX_KEYS };

/* Binds the argument first, because a coordinate that a clause names, as in `weight cos(lat)`, gets
 * the same slice as the argument has along that dimension. A histogram's
 * argument is its first key. While the argument waits, the clauses are bound only so that they
 * share its pass, and whether they fit is not yet known. */
static hs_outcome bind_each(hs_job *job, const hs_syntax *const *syntaxes, int count,
                            hs_term *terms)
{
    for (int k = 0; k < count; k++)
        terms[k] = hs_term_of(job, 0, (hs_frame){0}, job->current->statement->name_span);
    int first = syntaxes[VALUE] ? VALUE : FIRST_KEY;
    hs_outcome argument = first < count ? hs_bind(job, syntaxes[first], &terms[first]) : hs_done();
    hs_outcome outcome = argument;
    job->argument = first < count && hs_is_done(argument) ? &terms[first].frame : NULL;
    for (int k = 0; k < count && !hs_has_failed(outcome); k++)
        if (syntaxes[k] && k != first)
            hs_merge_outcome(&outcome, hs_bind(job, syntaxes[k], &terms[k]));
    job->argument = NULL;
    bool may_be_misfit = hs_has_failed(outcome) && hs_last_error()->status == HS_MISTAKE;
    return may_be_misfit && !hs_is_done(argument) ? argument : outcome;
}

static hs_outcome bind_terms(hs_job *job, const hs_statement *statement, hs_term *terms,
                             hs_grouping *grouping)
{
    const hs_syntax *syntaxes[TERMS] = {statement->value, statement->paired, statement->weight,
                                        statement->where};
    int count = FIRST_KEY;
    grouping->count = statement->bins.count;
    for (int k = 0; k < grouping->count; k++) {
        hs_binning *binning = &grouping->binnings[k];
        binning->keys = &terms[count];
        binning->key_count = hs_keys_of_bins(&statement->bins.items[k], &syntaxes[count]);
        binning->first_key = syntaxes[count];
        count += binning->key_count;
    }
    HS_RETURN_UNLESS_DONE(bind_each(job, syntaxes, count, terms));
    if (!hs_broadcast(job, terms, count))
        return hs_failed();
    for (int k = 0; k < count; k++)
        if (!hs_resolve_placeholders(job, &terms[k], terms[k].frame.axes))
            return hs_failed();
    hs_make_condition(job, &terms[WHERE]);
    for (hs_binning *binning = grouping->binnings; binning < grouping->binnings + grouping->count;
         binning++)
        if (!(binning->keys = hs_arena_copy(&job->arena, binning->keys,
                                            (size_t)binning->key_count * sizeof *terms)))
            return hs_failed();
    return hs_done();
}

static bool find_kept_axes(const hs_statement *statement, hs_frame frame, hs_axis_set *kept)
{
    hs_span mask = statement->mask;
    if (mask.source && mask.end - mask.start != frame.axes)
        return hs_mistake_at(mask, "a mask has a digit for each axis, and the shape is %s",
                             hs_frame_text(frame).text);
    *kept = 0;
    for (int k = 0; k < frame.axes; k++)
        if (mask.source ? mask.source->text[mask.start + k] == '0' : statement->axes.count > 0)
            *kept |= 1U << k;
    for (int32_t k = 0; k < statement->axes.count; k++) {
        const hs_axis_syntax *wanted = &statement->axes.items[k];
        int axis = 0;
        if (!hs_find_axis(frame, wanted, &axis))
            return false;
        if (!hs_has_axis(*kept, axis))
            return hs_mistake_at(wanted->span, "axis %d is given twice", axis);
        *kept &= ~(1U << axis);
    }
    return true;
}

/* Does every step that may have to wait for a pass, before anything is submitted or exported. */
static hs_outcome bind_reduction(hs_reduction *reduction, hs_grouping *grouping, hs_term *terms)
{
    hs_job *job = reduction->job;
    const hs_statement *statement = reduction->statement;
    HS_RETURN_UNLESS_DONE(bind_terms(job, statement, terms, grouping));
    reduction->value = &terms[VALUE];
    reduction->paired = &terms[PAIRED];
    reduction->weight = &terms[WEIGHT];
    reduction->frame = grouping->frame = terms[VALUE].frame;
    hs_shape shape = hs_frame_shape(reduction->frame);
    hs_sink *sink = reduction->sink =
        hs_reducer_sink(job, &shape, statement->where ? terms[WHERE].node : HS_NONE);
    if (!sink || !find_kept_axes(statement, reduction->frame, &sink->reducer.kept_axes))
        return hs_failed();
    hs_outcome outcome = hs_done();
    if (statement->parameter && !hs_merge_outcome(&outcome, hs_bind_fractions(reduction)))
        return hs_failed();
    for (int k = 0; k < grouping->count; k++) {
        hs_bins_request request = {&statement->bins.items[k], k, terms[VALUE].node,
                                   sink->reducer.where, sink->reducer.kept_axes};
        job->met_time = grouping->binnings[k].keys;
        hs_merge_outcome(&outcome, hs_plan_bins(job, &request, &grouping->binnings[k]));
        job->met_time = NULL;
        if (hs_has_failed(outcome))
            return outcome;
    }
    return outcome;
}

/* Finds the binning that takes the place of an axis, if there is one. */
static bool find_periods(const hs_statement *statement, hs_grouping *grouping, hs_binning **periods)
{
    for (int k = 0; k < grouping->count; k++) {
        if (grouping->binnings[k].replaces == HS_NONE)
            continue;
        if (*periods)
            return hs_mistake_at(statement->bins.items[k].value->span,
                                 "a statement has only one axis of periods; group the second by "
                                 "hour(), day(), month(), season() or year()");
        *periods = &grouping->binnings[k];
    }
    return true;
}

static void add_bin_axis(hs_reduction *reduction, hs_binning *binning)
{
    hs_reducer *reducer = &reduction->sink->reducer;
    int axis = binning->reducer_axis = reducer->bin_axes++;
    reducer->bin_codes[axis] = binning->code(reduction->job, binning, binning->keys);
    reducer->bin_counts[axis] = hs_bin_count(binning);
}

/* Lists the result's axes: the kept ones, with any periods among them, and then the other bins. */
static int order_axes(const hs_reduction *reduction, hs_grouping *grouping, hs_binning *periods,
                      hs_axis *axis)
{
    int axes = 0;
    for (int k = 0; k < hs_max(reduction->frame.axes, 1); k++) {
        if (periods && periods->replaces == k)
            axis[periods->result_axis = axes++] = periods->axis;
        bool is_kept = hs_has_axis(reduction->sink->reducer.kept_axes, k);
        grouping->result_axis[k] = (int8_t)(is_kept ? axes : HS_NONE);
        if (is_kept)
            axis[axes++] = reduction->frame.axis[k];
    }
    for (hs_binning *at = grouping->binnings; at < grouping->binnings + grouping->count; at++)
        if (at != periods)
            axis[at->result_axis = axes++] = at->axis;
    return grouping->cell_axes = axes;
}

static bool lay_out_cells(hs_reduction *reduction, hs_grouping *grouping)
{
    const hs_statement *statement = reduction->statement;
    hs_reducer *reducer = &reduction->sink->reducer;
    hs_binning *periods = NULL;
    if (!find_periods(statement, grouping, &periods))
        return false;
    hs_axis axis[HS_MAX_AXES + HS_MAX_BIN_AXES];
    int axes = order_axes(reduction, grouping, periods, axis);
    reduction->cell_elements = 1;
    for (int k = 0; k < reduction->frame.axes; k++)
        if (!hs_has_axis(reducer->kept_axes, k))
            reduction->cell_elements *= reduction->sink->shape.extent[k];
    double joint_bins = 1;
    for (hs_binning *at = grouping->binnings; at < grouping->binnings + grouping->count; at++) {
        joint_bins *= hs_bin_count(at);
        if (at != periods)
            add_bin_axis(reduction, at);
    }
    if (periods)
        add_bin_axis(reduction, periods);
    reduction->sink->always_hoists = periods != NULL;
    if (joint_bins > HS_MAX_JOINT_BINS)
        return hs_mistake_at(statement->name_span, "this has %.0f bins in all, and the limit is %d",
                             joint_bins, HS_MAX_JOINT_BINS);
    if (axes > HS_MAX_AXES)
        return hs_mistake_at(statement->name_span, "a result may have only %d axes", HS_MAX_AXES);
    if (!hs_frame_create(reduction->job, axis, axes, statement->name_span,
                         &reduction->result_frame))
        return false;
    reduction->cells =
        hs_cell_count(reducer, reduction->sink->shape.extent, reduction->sink->shape.axes);
    return true;
}

typedef struct {
    hs_graph *graph;
    int32_t found;
} range_finder;

static int32_t note_valid_range(void *context, int32_t node)
{
    range_finder *finder = context;
    hs_graph *graph = finder->graph;
    if (!(hs_node_at(graph, node)->flags & HS_HAS_VALID_RANGE))
        return node;
    if (hs_node_at(graph, node)->instruction.op != HS_OP_LOAD)
        return HS_DESCEND;
    int32_t outside = hs_is_out_of_range(graph, node);
    finder->found =
        finder->found == HS_NONE ? outside : hs_apply(graph, HS_OP_OR_BOOL, finder->found, outside);
    return node;
}

/* Returns the condition that an element is left out, and that a value which it is made of lies
 * outside its valid range. It is HS_NONE if that cannot happen. */
static int32_t find_invalid(hs_graph *graph, const hs_reducer *reducer)
{
    range_finder finder = {graph, HS_NONE};
    hs_visitor visitor = {&finder, note_valid_range, NULL};
    hs_start_walk(graph);
    hs_walk(graph, &visitor, reducer->present);
    for (int k = 0; k < reducer->bin_axes; k++)
        hs_walk(graph, &visitor, reducer->bin_codes[k]);
    if (finder.found == HS_NONE)
        return HS_NONE;
    int32_t present = hs_presence(graph, reducer);
    for (int k = 0; k < reducer->bin_axes; k++)
        present = hs_and(graph, present,
                         hs_apply(graph, HS_OP_NOT_EQUAL_I64, reducer->bin_codes[k],
                                  hs_integer(graph, HS_BIN_MISSING)));
    return present == HS_NONE
               ? HS_NONE
               : hs_apply(graph, HS_OP_AND_BOOL, finder.found, hs_not(graph, present));
}

/* Exports the held array of some edges or keys, as NAME_edges_K or NAME_keys_K. */
static hs_export *export_part(hs_job *job, const char *kind, int number, const hs_term *part)
{
    const char *path =
        hs_arena_format(&job->arena, "%s_%s_%d", job->current->statement->name, kind, number);
    hs_export *export = hs_add_export(job, path, HS_ROLE_EDGES, part->written, part->frame);
    if (!export)
        return NULL;
    export->result.data = part->stored == HS_NONE
                              ? &hs_node_at(&job->graph, part->node)->instruction.constant
                              : hs_access_of(&job->graph, part->stored)->array->data;
    hs_set_units(export, part->units, part->calendar);
    return export;
}

/* Keys are numbered through the statement, so *number counts those so far. */
static bool export_keys(hs_reduction *reduction, const hs_binning *binning, int *number)
{
    hs_job *job = reduction->job;
    hs_export **exports = HS_NEW(&job->arena, hs_export *, binning->key_count);
    reduction->key_exports[binning->reducer_axis] = exports;
    for (int k = 0; exports && k < binning->key_count; k++)
        if (!(exports[k] = export_part(job, "keys", (*number)++, &binning->distinct_keys[k])))
            return false;
    return exports != NULL;
}

/* Periods are a dimension with a coordinate, and do not count among a result's bin axes. */
static bool export_bins(hs_reduction *reduction, const hs_grouping *grouping)
{
    hs_job *job = reduction->job;
    hs_result *result = &reduction->export->result;
    int keys = 0;
    if (!(result->bin_labels = HS_NEW(&job->arena, const char *, grouping->count)))
        return false;
    for (int k = 0; k < grouping->count; k++) {
        const hs_binning *binning = &grouping->binnings[k];
        if (binning->replaces != HS_NONE)
            continue;
        hs_span span = reduction->statement->bins.items[k].value->span;
        const char *label = hs_arena_format(&job->arena, "%s", hs_excerpt(span).text);
        result->log_bins |= (uint32_t)binning->logarithmic << result->bin_axes;
        result->bin_labels[result->bin_axes++] = label;
        if (!label || (binning->edges && !export_part(job, "edges", k, binning->edges)) ||
            (binning->distinct_keys && !export_keys(reduction, binning, &keys)))
            return false;
    }
    if (result->bin_axes) {
        hs_add_attribute(reduction->export, (hs_attribute){"underflow", HS_I64, result->bin_axes,
                                                           reduction->tallies.underflow});
        hs_add_attribute(reduction->export, (hs_attribute){"overflow", HS_I64, result->bin_axes,
                                                           reduction->tallies.overflow});
    }
    return true;
}

static bool export_reduction(hs_reduction *reduction, const hs_grouping *grouping)
{
    hs_job *job = reduction->job;
    const hs_statement *statement = reduction->statement;
    bool is_histogram = statement->kind == HS_STATEMENT_HISTOGRAM;
    hs_export *export = reduction->export =
        hs_add_export(job, statement->name, is_histogram ? HS_ROLE_HISTOGRAM : HS_ROLE_STATISTIC,
                      reduction->finisher->type, reduction->result_frame);
    if (!export)
        return false;
    hs_result *result = &export->result;
    export->sink = reduction->sink;
    result->width = 1;
    result->examined = hs_product(reduction->sink->shape.extent, reduction->sink->shape.axes);
    hs_describe_export(export, &reduction->like);
    hs_add_attribute(export, (hs_attribute){"missing", HS_I64, 1, &reduction->tallies.missing});
    if (!export_bins(reduction, grouping))
        return false;
    if (!is_histogram || !statement->weight)
        return true;
    const char *path = hs_arena_format(&job->arena, "%s_sumw2", statement->name);
    hs_export *squares = hs_add_export(job, path, HS_ROLE_SUMW2, HS_F64, reduction->result_frame);
    if (!squares)
        return false;
    squares->sink = reduction->sink;
    squares->result.first_column = squares->result.width = 1;
    return true;
}

static bool conclude(hs_job *job, hs_statement_state *state)
{
    (void)job;
    hs_reduction *reduction = state->plan;
    const hs_sink *invalid = reduction->invalid_count;
    reduction->tallies = reduction->sink->result->tallies;
    return hs_conclude_reduction(reduction, invalid ? invalid->result->tallies.missing : 0);
}

/* Says whether a state that fits in memory is still quicker to stream. That holds if it is larger
 * than its result, and its cells are so shallow that a total in memory would cost as much as the
 * input. They are then finished while they are in a core's cache. */
static bool is_mostly_state(const hs_reduction *reduction, double state_bytes)
{
    const hs_job_options *options = &reduction->job->options;
    const hs_sink *sink = reduction->sink;
    bool on_lone_host =
        options->ranks == 1 && options->state_bytes != INT64_MAX && options->quantile_bytes == 0;
    /* One worker takes all tiles of a cell, so a tile of a file should hold whole cells. */
    bool divides = true;
    for (int k = 1; k < sink->shape.axes && !options->in_place; k++)
        divides &=
            hs_has_axis(sink->reducer.kept_axes, k - 1) || !hs_has_axis(sink->reducer.kept_axes, k);
    return on_lone_host && divides && !reduction->job->current->used && sink->reducer.words > 1 &&
           !reduction->marks_occupied &&
           state_bytes > (double)CACHED_STATE_BYTES * options->threads &&
           state_bytes > (double)hs_product(sink->shape.extent, sink->shape.axes);
}

/* Chooses where the finished cells go. They are held in memory if they can be. Otherwise they are
 * streamed if the reducer is large, or else moved to a store after the pass. */
static bool place_cells(hs_reduction *reduction, bool batched)
{
    hs_job *job = reduction->job;
    const hs_sink *sink = reduction->sink;
    hs_sink_result *request = &reduction->sink->request;
    double state_bytes = 8.0 * sink->reducer.words * (double)reduction->cells;
    bool divisible = false;
    for (int k = 0; k < sink->shape.axes; k++)
        divisible |= hs_has_axis(sink->reducer.kept_axes, k) && sink->shape.extent[k] > 1;
    hs_shape shape = hs_frame_shape(reduction->result_frame);
    int64_t cells = hs_product(shape.extent, shape.axes);
    bool spills = cells > 1 && hs_should_spill(job, state_bytes);
    bool held = job->current->used && !spills && !batched;
    /* Cells are arranged only once all are finished, and on a GPU only for a lone rank's arrays. */
    bool is_arranged = hs_find_transposition(job->current->grouping, &shape, request->transposed);
    request->shared =
        held || batched || (is_arranged && !(job->options.in_place && job->options.ranks == 1));
    request->streamed =
        !request->shared && !is_arranged && divisible && (job->options.dry_run || cells > 0) &&
        (state_bytes > (double)job->options.state_bytes || is_mostly_state(reduction, state_bytes));
    bool makes_room = job->options.crowded && !held && cells > 1;
    reduction->stored = batched || (!request->streamed && (spills || makes_room));
    if (reduction->stored)
        request->shared = request->transient = true;
    return !held || hs_reserve_memory(job, state_bytes, reduction->statement->name_span);
}

/* A finisher is the largest part of a planned statement, and most statements have equal ones. So
 * this replaces it with the job's copy, without what finishing has no use for: the nodes of its
 * folds and, unless it may give a message, its name. */
static bool keep_finisher(hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    hs_finisher *finisher = reduction->finisher;
    hs_summation *sums[] = {&finisher->count,          &finisher->sum,
                            &finisher->squares,        &finisher->paired_sum,
                            &finisher->paired_squares, &finisher->products};
    for (int s = 0; s < HS_COUNT_OF(sums); s++)
        for (int k = 0; k < sums[s]->count; k++)
            sums[s]->folds[k].value = sums[s]->folds[k].position = 0;
    finisher->extreme.value = finisher->extreme.position = 0;
    finisher->name = hs_finisher_remarks(finisher) ? finisher->name : "";
    hs_entry *entry = hs_map_enter(&job->arena, &job->finishers, finisher, sizeof *finisher);
    reduction->finisher = entry ? (hs_finisher *)entry->key : NULL;
    return entry != NULL;
}

/* Submits the reducer, whole or in the batches of a binning. */
static bool submit(hs_reduction *reduction, const hs_binning *batched)
{
    hs_job *job = reduction->job;
    hs_sink *sink = reduction->sink;
    hs_sink_result *request = &sink->request;
    hs_finisher *finisher = reduction->finisher;
    if (!place_cells(reduction, batched))
        return false;
    finisher->sizes[0] = hs_type_size(finisher->type);
    if (reduction->marks_occupied && !request->streamed)
        finisher->sizes[1] = 1;
    if (!keep_finisher(reduction))
        return false;
    request->finisher = finisher = reduction->finisher;
    request->sizes = finisher->sizes;
    request->column_count = finisher->sizes[1] ? 2 : 1;
    if (finisher->kind == HS_FINISH_NONE)
        hs_output_raw_words(sink);
    /* Batches and spilling take a whole result to be one statistic's. */
    sink->may_share = !reduction->stored && !(request->streamed && job->current->used);
    job->current->conclude = conclude;
    return (batched ? hs_start_batches(reduction, batched) : hs_submit(job, sink)) &&
           (reduction->invalid == HS_NONE ||
            (reduction->invalid_count = hs_submit_count(job, &sink->shape, sink->reducer.where,
                                                        reduction->invalid)) != NULL);
}

/* The result of argmin or argmax is a position along the reduced axes. */
static bool check_positions(const hs_reduction *reduction)
{
    if (reduction->finisher->kind != HS_FINISH_POSITION)
        return true;
    for (int k = 0; k < reduction->frame.axes; k++)
        if (!hs_has_axis(reduction->sink->reducer.kept_axes, k) &&
            !hs_check_positions(&reduction->frame.axis[k], reduction->value->span))
            return false;
    return true;
}

/* Returns a zeroed reduction that is followed by its grouping. A statement that has had to wait
 * takes the memory of its earlier attempt. */
static hs_reduction *start_plan(hs_job *job, hs_statement_state *state)
{
    size_t bytes = sizeof(hs_reduction) + sizeof(hs_grouping) +
                   (size_t)state->statement->bins.count * sizeof(hs_binning);
    return state->plan = state->plan ? memset(state->plan, 0, bytes)
                                     : hs_arena_allocate(&job->arena, 1, bytes);
}

hs_outcome hs_plan_reduction(hs_job *job, hs_statement_state *state)
{
    const hs_statement *statement = state->statement;
    hs_reduction *reduction = start_plan(job, state);
    if (!reduction)
        return hs_failed();
    hs_grouping *grouping = (hs_grouping *)(reduction + 1);
    reduction->job = job;
    reduction->statement = statement;
    hs_finisher finisher;
    memset(&finisher, 0, sizeof finisher);
    finisher.name = statement->name;
    finisher.scale = 1;
    reduction->finisher = &finisher;
    hs_term terms[TERMS];
    hs_outcome bound = bind_reduction(reduction, grouping, terms);
    if (!hs_is_done(bound)) {
        job->spare_sink = reduction->sink;
        return bound;
    }
    state->grouping = grouping;
    const hs_statistic *statistic = hs_statistic_of(statement);
    if (!lay_out_cells(reduction, grouping) || !statistic->plan(reduction) ||
        !check_positions(reduction) || !hs_describe_reduction(reduction) ||
        !export_reduction(reduction, grouping))
        return hs_failed();
    reduction->invalid = find_invalid(&job->graph, &reduction->sink->reducer);
    const hs_binning *batched = NULL;
    return hs_done_if(hs_choose_batches(reduction, !statistic->start, &batched) &&
                      (statistic->start ? keep_finisher(reduction) && statistic->start(reduction)
                                        : submit(reduction, batched)));
}
