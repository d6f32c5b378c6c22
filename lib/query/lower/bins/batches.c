/* Each batch is a copy of the reduction's sink with other codes, and perhaps a slice of its shape.
 */
#include "query/lower/bins/batches.h"

#include <inttypes.h>

#include "base/text_map.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/frame.h"
#include "query/bind/terms/remap.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/lower/bins/arrange.h"
#include "query/lower/copies.h"
#include "query/lower/spill.h"

/* Periods with more accumulators than this are computed in batches. */
#define PERIOD_STATE_BYTES (16 * HS_MIB)
/* A row's position in the store is its index along the axes before the binning's, times this, plus
 * the number of its batch. */
#define MOST_BATCHES (INT64_C(1) << 31)
/* Keys that are too many to know at once take at least two searches and two batches. */
enum { LEAST_PASSES_FOR_KEYS = 4 };

typedef struct {
    hs_reduction *reduction;
    const hs_binning *binning;
    int64_t most;          /* cells of the binning in one batch */
    int64_t first, number; /* the current batch's first cell, and how many batches came before */
    hs_batch batch;
    bool is_described; /* the batch is, but it may be waiting for the copies */
    hs_input_copies copies;
    hs_sink *sink; /* NULL while the binning waits for a pass of its own */
    hs_store *cells, *keys;
    int32_t key_sizes[HS_MAX_KEYS];
    bool holds_fill;     /* an occupied cell has the value that marks the empty ones */
    uint64_t key_digest; /* of all the keys so far */
} batch_series;

typedef struct {
    const hs_job *job;
    int axis; /* counted from the end */
    int least_axes;
    int64_t extent;
} chunk_finder;

static int32_t note_chunks(void *context, int32_t node)
{
    chunk_finder *finder = context;
    const hs_graph *graph = &finder->job->graph;
    if (hs_node_at(graph, node)->instruction.op != HS_OP_LOAD)
        return hs_node_at(graph, node)->instruction.operands[0] == HS_NONE ? node : HS_DESCEND;
    const hs_access *access = hs_access_of(graph, node);
    const hs_array *array = access->array;
    const hs_storage_layout *layout =
        array->storage ? finder->job->options.host.layout_of(array->storage) : NULL;
    for (int k = 0; layout && layout->whole_chunks && k < array->stored_axes; k++)
        if (access->scan_axis[k] == finder->axis && array->shape.axes >= finder->least_axes)
            finder->extent = hs_max(finder->extent, layout->chunk[k]);
    return node;
}

int64_t hs_chunk_reach(hs_job *job, int32_t node, int axis, int least_axes)
{
    chunk_finder finder = {job, axis, least_axes, 1};
    hs_start_walk(&job->graph);
    hs_walk(&job->graph, &(hs_visitor){&finder, note_chunks, NULL}, node);
    return finder.extent;
}

static double state_bytes_of(const hs_reduction *reduction)
{
    return 8.0 * reduction->sink->reducer.words * (double)reduction->cells;
}

static bool refuse_keys(const hs_reduction *reduction, const hs_binning *binning,
                        const char *reason)
{
    const hs_grouping *grouping = reduction->job->current->grouping;
    hs_fail("this has more than %" PRId64 " distinct keys, which is all that the budget holds at "
            "once, and %s",
            binning->axis.extent, reason);
    hs_point_at(reduction->statement->bins.items[binning - grouping->binnings].value->span);
    return false;
}

/* Says whether the cells are too many for one pass. Streaming divides the kept axes, if it can. */
static bool is_too_large(const hs_reduction *reduction, const hs_binning *binning)
{
    const hs_job *job = reduction->job;
    const hs_reducer *reducer = &reduction->sink->reducer;
    if (binning->axis.extent < 2)
        return false;
    /* Batches are stored on the host, which cells that can stay on a GPU need never reach. */
    bool stays_whole = job->options.ranks == 1 && job->options.state_bytes == INT64_MAX;
    if (binning->replaces != HS_NONE)
        return state_bytes_of(reduction) >
               (double)hs_min(stays_whole ? INT64_MAX : PERIOD_STATE_BYTES,
                              job->options.memory / 4);
    return 8.0 * reducer->words * (double)hs_cell_count(reducer, NULL, 0) >
           (double)job->options.memory;
}

bool hs_choose_batches(const hs_reduction *reduction, bool in_one_pass, const hs_binning **chosen)
{
    const hs_statement_state *state = reduction->job->current;
    const hs_grouping *grouping = state->grouping;
    const hs_binning *incomplete = NULL;
    *chosen = NULL;
    for (const hs_binning *at = grouping->binnings; at < grouping->binnings + grouping->count;
         at++) {
        if (at->is_incomplete && incomplete)
            return refuse_keys(reduction, at, "so has another axis: raise --memory");
        incomplete = at->is_incomplete ? at : incomplete;
        if (at->next_batch && is_too_large(reduction, at) &&
            (!*chosen || at->axis.extent > (*chosen)->axis.extent))
            *chosen = at;
    }
    bool is_held = state->used && !hs_should_spill(reduction->job, state_bytes_of(reduction));
    if (incomplete && state->used && reduction->job->options.spill == HS_SPILL_NEVER)
        return refuse_keys(reduction, incomplete, "later statements need them all: raise --memory");
    if (incomplete && !in_one_pass)
        return refuse_keys(reduction, incomplete, "a quantile needs them all: raise --memory");
    hs_shape shape = hs_frame_shape(reduction->result_frame);
    bool can_wait = in_one_pass && !is_held && hs_product(shape.extent, shape.axes) > 0;
    *chosen = incomplete ? incomplete : can_wait ? *chosen : NULL;
    return true;
}

static void slice_sink(hs_graph *graph, const hs_batch *batch, hs_sink *sink)
{
    int from_end = sink->shape.axes - 1 - batch->axis;
    hs_mapping mapping = hs_identity_mapping();
    mapping.start[from_end] = batch->start;
    if (batch->extent == 1)
        mapping.to[from_end] = HS_NONE;
    sink->shape.extent[batch->axis] = batch->extent;
    int32_t *value = NULL;
    for (int32_t k = 0; (value = hs_sink_value(sink, k)); k++)
        *value = hs_remap_node(graph, &mapping, *value);
}

static hs_sink *sink_of_batch(hs_job *job, const batch_series *series)
{
    const hs_batch *batch = &series->batch;
    hs_sink *sink = hs_arena_copy(&job->arena, series->reduction->sink, sizeof *sink);
    if (!sink)
        return NULL;
    hs_reducer *reducer = &sink->reducer;
    int axis = series->binning->reducer_axis;
    reducer->where = hs_and(&job->graph, batch->where, reducer->where);
    reducer->bin_codes[axis] = batch->code;
    reducer->bin_counts[axis] = (int32_t)batch->count;
    /* A last axis with one bin that every element falls in would only slow the reducer down. */
    const hs_node *code = hs_node_at(&job->graph, batch->code);
    if (batch->count == 1 && axis == reducer->bin_axes - 1 && code->low == 0 && code->high == 0)
        reducer->bin_axes--;
    hs_read_copies(job, &series->copies, sink);
    if (batch->axis != HS_NONE)
        slice_sink(&job->graph, batch, sink);
    return sink;
}

/* Judges by the first batch how often the others will read the same chunks. Its own slice may be
 * unusually short, as that of a month which the data begin in the middle of. */
static bool choose_copies(hs_job *job, batch_series *series)
{
    const hs_batch *batch = &series->batch;
    hs_sink *whole = series->reduction->sink;
    double share = (double)batch->count / hs_bin_count(series->binning);
    hs_repeated_reads reads = {whole, whole->shape, 1, (int32_t[]){batch->code, batch->where}, 2};
    if (batch->axis != HS_NONE)
        reads.box.extent[batch->axis] =
            hs_max(batch->extent, (int64_t)(share * (double)whole->shape.extent[batch->axis]));
    else
        reads.times = fmax(1 / share, series->binning->is_incomplete ? LEAST_PASSES_FOR_KEYS : 1);
    return batch->is_last || hs_choose_copies(job, &reads, &series->copies);
}

static hs_outcome describe_batch(hs_job *job, hs_statement_state *state, batch_series *series)
{
    const hs_binning *binning = series->binning;
    series->batch = (hs_batch){.where = HS_NONE, .axis = HS_NONE};
    hs_outcome outcome =
        binning->next_batch(job, binning, series->first, series->most, &series->batch);
    /* The search for the next keys reads the inputs too. */
    for (int32_t k = 0; k < state->awaited.count; k++)
        if (state->awaited.items[k]->request.distinct)
            hs_read_copies(job, &series->copies, state->awaited.items[k]);
    HS_RETURN_UNLESS_DONE(outcome);
    series->is_described = true;
    return hs_done_if(series->number > 0 || choose_copies(job, series));
}

static bool resume(hs_job *job, hs_statement_state *state)
{
    batch_series *series = state->plan;
    hs_outcome outcome = series->is_described ? hs_done() : describe_batch(job, state, series);
    if (hs_is_done(outcome))
        outcome = hs_await_copies(job, &series->copies);
    if (!hs_is_done(outcome))
        return !hs_has_failed(outcome);
    state->more = !series->batch.is_last;
    series->sink = sink_of_batch(job, series);
    return series->sink && hs_submit(job, series->sink);
}

static void digest_keys(batch_series *series)
{
    for (int64_t cell = 0; series->keys && cell < series->batch.count; cell++) {
        for (int k = 0; k < series->binning->key_count; k++) {
            hs_type type = series->binning->distinct_keys[k].written;
            const char *key = (const char *)series->batch.keys[k] + cell * series->key_sizes[k];
            hs_number number = hs_number_of(hs_loaded_type(type), hs_load_scalar(type, key));
            series->key_digest = hs_hash_word(series->key_digest, (uint64_t)number.integer);
        }
    }
}

/* The fill of an integer extreme cannot be changed once a batch is stored. */
static bool note_empty_cells(batch_series *series, const hs_sink_result *result)
{
    const hs_finisher *finisher = series->reduction->finisher;
    hs_export *export = series->reduction->export;
    const uint64_t *values = result->columns[0];
    const uint8_t *occupied = result->columns[1];
    export->fill.U64 = finisher->fill;
    for (int64_t cell = 0; cell < result->rows; cell++) {
        export->has_fill |= !occupied[cell];
        series->holds_fill |= occupied[cell] && values[cell] == finisher->fill;
    }
    return !export->has_fill || !series->holds_fill ||
           hs_fail("%s holds the value that marks its empty cells, and is too large to choose "
                   "another: raise --memory, or take float64() of its values",
                   series->reduction->statement->name);
}

static bool store_batch(hs_job *job, batch_series *series)
{
    hs_reduction *reduction = series->reduction;
    const hs_sink_result *result = series->sink->result;
    const hs_host *host = &job->options.host;
    int axis = series->binning->result_axis;
    hs_shape shape = hs_frame_shape(reduction->result_frame);
    shape.extent[axis] = series->batch.count;
    for (int32_t k = 0; k < result->column_count; k++)
        if (!hs_arrange_cells(job->current->grouping, &shape, result->columns[k], result->sizes[k]))
            return false;
    if (reduction->marks_occupied && !note_empty_cells(series, result))
        return false;
    /* Each element belongs to one batch, so the tallies add up. */
    hs_add_tallies(&reduction->tallies, &result->tallies);
    if (job->current->used)
        digest_keys(series);
    hs_even_runs runs = {.count = hs_product(shape.extent, axis),
                         .rows = hs_product(shape.extent + axis, shape.axes - axis),
                         .first = series->number,
                         .step = MOST_BATCHES};
    hs_even_runs key_runs = {.count = 1, .rows = series->batch.count, .first = series->number};
    return host->add_rows(host->context, series->cells, result->columns, runs) &&
           (!series->keys ||
            host->add_rows(host->context, series->keys, series->batch.keys, key_runs));
}

/* Points the exports of the cells at their store, and gives them their length. */
static void connect_cells(hs_statement_state *state, const batch_series *series)
{
    for (int32_t k = 0; k < state->exports.count; k++)
        if (state->exports.items[k]->sink == series->reduction->sink)
            state->exports.items[k]->result.shape.extent[series->binning->result_axis] =
                series->first;
    hs_export_from_store(series->reduction, series->cells);
}

static void connect_keys(const batch_series *series)
{
    const hs_binning *binning = series->binning;
    for (int k = 0; series->keys && k < binning->key_count; k++) {
        hs_result *result = &series->reduction->key_exports[binning->reducer_axis][k]->result;
        result->data = NULL;
        result->store = series->keys;
        result->first_column = k;
        result->width = 1;
        result->shape.extent[0] = series->first;
    }
}

/* Gives later statements the whole axis of a binning whose keys only the batches have found, and
 * spills those keys. Their digest labels every cell, so that results with other keys are still told
 * apart. */
static bool complete_axis(hs_job *job, batch_series *series)
{
    hs_grouping *grouping = job->current->grouping;
    hs_binning *binning = &grouping->binnings[series->binning - grouping->binnings];
    hs_frame *frame = &series->reduction->result_frame;
    hs_axis *axes = hs_arena_copy(&job->arena, frame->axis, (size_t)frame->axes * sizeof *axes);
    hs_term *keys = HS_NEW(&job->arena, hs_term, binning->key_count);
    const hs_array *label =
        hs_held_array(job, HS_U64, 8, (hs_frame){.axes = 1, .axis = &(hs_axis){.extent = 1}},
                      &series->key_digest);
    if (!axes || !keys || !label)
        return false;
    hs_axis *axis = &axes[binning->result_axis];
    axis->extent = series->first;
    axis->edges = (hs_axis_slice){label, 0, 0};
    frame->axis = axes;
    hs_frame key_frame = {.axes = 1, .axis = axis};
    for (int k = 0; k < binning->key_count; k++) {
        const hs_term *like = &binning->distinct_keys[k];
        const hs_array *array =
            hs_spilled_array(job, like->written, series->key_sizes[k], key_frame, series->keys, k);
        if (!hs_held_term(job, array, key_frame, like, &keys[k]))
            return false;
    }
    binning->distinct_keys = keys;
    return true;
}

static bool conclude(hs_job *job, hs_statement_state *state)
{
    batch_series *series = state->plan;
    if (!series->sink)
        return hs_open_copies(job, &series->copies);
    if (!job->options.dry_run && !store_batch(job, series))
        return false;
    series->first += series->batch.count;
    series->number++;
    series->sink = NULL;
    series->is_described = false;
    if (state->more)
        return true;
    connect_cells(state, series);
    connect_keys(series);
    hs_reduction *reduction = series->reduction;
    const hs_sink *invalid = reduction->invalid_count;
    reduction->export->result.missing = reduction->tallies.missing;
    reduction->export->result.invalid = invalid ? invalid->result->tallies.missing : 0;
    return (!state->used || !series->keys || complete_axis(job, series)) &&
           hs_offer_result(reduction, reduction->export->has_fill);
}

static bool create_stores(hs_job *job, batch_series *series)
{
    const hs_host *host = &job->options.host;
    const hs_binning *binning = series->binning;
    const hs_sink_result *request = &series->reduction->sink->request;
    int32_t columns = series->reduction->marks_occupied ? 1 : request->column_count;
    series->cells = host->create_store(host->context, columns, request->sizes);
    if (!series->cells || !binning->is_incomplete || !binning->distinct_keys)
        return series->cells != NULL;
    for (int k = 0; k < binning->key_count; k++)
        series->key_sizes[k] = hs_type_size(binning->distinct_keys[k].written);
    series->keys = host->create_store(host->context, binning->key_count, series->key_sizes);
    return series->keys != NULL;
}

bool hs_start_batches(hs_reduction *reduction, const hs_binning *binning)
{
    hs_job *job = reduction->job;
    hs_statement_state *state = job->current;
    batch_series *series = state->plan = HS_NEW(&job->arena, batch_series, 1);
    if (!series)
        return false;
    series->reduction = reduction;
    series->binning = binning;
    /* The dry run has set memory aside for distinct keys, but not for periods. */
    double budget = (double)job->options.memory / (binning->replaces == HS_NONE ? 2 : 4);
    double cell_bytes = fmax(state_bytes_of(reduction) / hs_bin_count(binning), 1);
    series->most = (int64_t)fmin(fmax(budget / cell_bytes, 1), INT32_MAX);
    state->more = true;
    state->resume = resume;
    state->conclude = conclude;
    return (job->options.dry_run || create_stores(job, series)) && resume(job, state);
}
