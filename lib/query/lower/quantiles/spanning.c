/* Statements that take quantiles of the same value share one selector, in whose result each has its
 * own columns. Selectors of different values share a scan, in batches that fit a worker.
 *
 * A result that every rank holds is one column, whose elements are lists of quantiles. Any other
 * stays in the selector's store, which may spill, and has a column for each quantile. */
#include "query/lower/quantiles/spanning.h"

#include <stdlib.h>

#include "data/decomposition.h"
#include "data/spanning.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/lower/bins/arrange.h"
#include "query/lower/quantiles/results.h"
#include "query/lower/quantiles/values.h"

#define SMALL_RESULT_BYTES HS_MIB
#define BATCH_BYTES (256 * HS_KIB) /* A batch may always hold this much for each cell. */
enum {
    /* Narrowing needs several slower passes, so it pays only with this many times the threads. */
    NARROWING_COST = 6,
    FEW_ELEMENTS = 1 << 20,  /* one thread selects from these in about a millisecond */
    OTHER_INPUT_BYTES = 256, /* what the other sinks of a scan may read for an element */
    MOST_READS = 16,         /* of the same gaps */
    SHORTEST_RUN = 32,       /* in elements */
    MOST_WEIGHTED = 1 << 18, /* Longer cells with weights outgrow the cache, and are narrowed. */
    MOST_SHARED_QUANTILES = 4096,
    MOST_IN_BATCH = 256
};

/* The selectors of one shape that share a scan. */
typedef struct {
    int32_t number, selectors;
    int64_t cell_bytes;
} batch;

typedef struct {
    hs_spanning_request request;
    HS_LIST(hs_wanted_quantile) wanted;
    HS_LIST(int32_t) sizes;
    hs_sink *selector;
    hs_sink *tally; /* counts what is left out, unless that is every NaN */
    hs_sink *invalid_count;
} selection;

typedef struct {
    hs_reduction *reduction;
    const selection *shared;
    int32_t column;
    bool has_tallies;
} statement_plan;

/* The elements, as the selector gives them. */
typedef struct {
    hs_output outputs[2];
    hs_order_statistics statistics;
    int64_t bytes; /* in the worker's buffers, for one element */
} elements;

/* Returns the LOAD of the values if they can be selected as they are stored, or else HS_NONE. */
static int32_t stored_column(const hs_graph *graph, int32_t values)
{
    const hs_instruction *instruction = &hs_node_at(graph, values)->instruction;
    bool converts = instruction->op == HS_OP_TO_F32_I32 || instruction->op == HS_OP_TO_F64_I32;
    int32_t load = converts ? instruction->operands[0] : values;
    if (hs_node_at(graph, load)->instruction.op != HS_OP_LOAD)
        return HS_NONE;
    hs_type type = hs_access_of(graph, load)->array->type;
    return type == HS_F32 || type == HS_F64 || (type >= HS_I8 && type <= HS_I32) ? load : HS_NONE;
}

/* Converts axes that count from the front of the sink's shape to the graph's, from the end. */
static hs_axis_set kept_from_end(const hs_sink *sink)
{
    hs_axis_set kept = 0;
    for (int axis = 0; axis < sink->shape.axes; axis++)
        if (hs_has_axis(sink->reducer.kept_axes, axis))
            kept |= 1U << (sink->shape.axes - 1 - axis);
    return kept;
}

static elements describe_elements(const hs_reduction *reduction)
{
    hs_graph *graph = &reduction->job->graph;
    const hs_reducer *reducer = &reduction->sink->reducer;
    int32_t values = hs_values_to_select(reduction);
    bool weighted = reduction->statement->weight != NULL;
    int32_t column = reducer->bin_axes || weighted ? HS_NONE : stored_column(graph, values);
    hs_type type =
        column == HS_NONE ? hs_type_of(graph, values) : hs_access_of(graph, column)->array->type;
    elements found = {
        .outputs = {{column == HS_NONE ? values : HS_NONE, column, hs_type_size(type)},
                    {HS_NONE, HS_NONE, sizeof(int32_t)}},
        .statistics = {type, reducer->kept_axes, reduction->cell_elements, .weighted = weighted,
                       .count = reduction->fractions.count},
        .bytes = column == HS_NONE ? 2 * hs_type_size(type) : 0};
    if (reducer->bin_axes) {
        int32_t bin = found.outputs[1].value = hs_joint_bin(graph, reducer);
        found.statistics.bins = (int32_t)hs_cell_count(reducer, NULL, 0);
        found.statistics.bins_vary =
            hs_node_at(graph, bin)->varies & kept_from_end(reduction->sink);
        found.bytes += 2 * (int64_t)sizeof(int32_t);
    } else if (weighted) {
        found.outputs[1] = (hs_output){reduction->weight->node, HS_NONE, sizeof(double)};
        found.bytes += 2 * (int64_t)sizeof(double);
    }
    return found;
}

/* What a worker holds for the statement's own results at one index of the kept axes. */
static int64_t finished_bytes(const elements *source)
{
    return hs_max(source->statistics.bins, 1) * source->statistics.count * (int64_t)sizeof(double);
}

typedef struct {
    const hs_job *job;
    hs_axis_set kept;
    int64_t bytes;  /* that are read for one element */
    bool scattered; /* a cell's values lie on several ranks */
} input_survey;

static int32_t survey_leaf(void *context, int32_t node)
{
    input_survey *survey = context;
    const hs_node *at = hs_node_at(&survey->job->graph, node);
    if (at->instruction.op != HS_OP_LOAD)
        return at->flags & HS_HAS_ARRAY && at->instruction.op != HS_OP_POSITION ? HS_DESCEND : node;
    const hs_access *access = hs_access_of(&survey->job->graph, node);
    if (access->array->storage && at->varies & ~survey->kept)
        survey->bytes += survey->job->options.host.layout_of(access->array->storage)->record_size;
    const hs_decomposition *parts = access->array->decomposition;
    for (int d = 0; parts && d < parts->axes; d++)
        survey->scattered |= hs_has_axis(parts->split_axes, d) &&
                             (access->scan_axis[d] == HS_NONE || access->step[d] == 0 ||
                              !hs_has_axis(survey->kept, access->scan_axis[d]));
    return node;
}

/* Returns the fewest cells that a tile should have. Where neighbouring cells alternate in the file,
 * a tile with fewer would read mostly gaps, or tiny runs. */
static int64_t least_tile_cells(const hs_sink *sink)
{
    int64_t neighbours = 1;
    for (int axis = sink->shape.axes - 1; axis >= 0; axis--) {
        if (!hs_has_axis(sink->reducer.kept_axes, axis) && sink->shape.extent[axis] > 1)
            break;
        neighbours *= sink->shape.extent[axis];
    }
    return hs_min(hs_ceil_div(neighbours, MOST_READS), SHORTEST_RUN);
}

bool hs_cells_fit_workers(const hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    const hs_shape *shape = &reduction->sink->shape;
    int64_t length = reduction->cell_elements;
    if (reduction->statement->weight &&
        (reduction->sink->reducer.bin_axes > 0 || length > MOST_WEIGHTED))
        return false;
    if (job->options.spanning_bytes == 0 || reduction->cells < 1 || length < 1 ||
        length > INT32_MAX || hs_quantile_bytes(reduction) > 0x1p62 ||
        hs_product(reduction->export->result.shape.extent, reduction->export->result.shape.axes) ==
            0)
        return false;
    elements source = describe_elements(reduction);
    input_survey survey = {job, kept_from_end(reduction->sink), 0, false};
    hs_visitor visitor = {&survey, survey_leaf, NULL};
    hs_start_walk(&job->graph);
    hs_walk(&job->graph, &visitor, source.outputs[0].value);
    hs_walk(&job->graph, &visitor, source.outputs[0].column);
    hs_walk(&job->graph, &visitor, source.outputs[1].value);
    double element_bytes =
        (double)(survey.bytes * least_tile_cells(reduction->sink) + source.bytes);
    double worker_bytes = (double)length * element_bytes + (double)finished_bytes(&source) +
                          (double)hs_order_statistics_scratch_bytes(&source.statistics);
    int64_t fitting = (int64_t)((double)job->options.spanning_bytes / worker_bytes);
    int64_t total = hs_product(shape->extent, shape->axes);
    int64_t ranks = job->options.ranks;
    int64_t busy = hs_min(total / length, hs_min(fitting, job->options.threads) * ranks);
    return !survey.scattered && fitting > 0 &&
           (total <= FEW_ELEMENTS || busy * NARROWING_COST >= job->options.threads * ranks);
}

/* Says whether every rank is to hold the whole result. A lone rank loses nothing if it stays in the
 * store, and saves a copy. */
static bool is_held(const hs_reduction *reduction)
{
    const hs_job *job = reduction->job;
    double bytes = hs_quantile_bytes(reduction);
    if (job->current->used || hs_needs_arranging(job->current->grouping))
        return hs_may_hold_quantiles(reduction);
    bool saves_a_copy =
        job->options.ranks == 1 && !job->options.in_place && bytes > SMALL_RESULT_BYTES;
    return !saves_a_copy && bytes <= (double)job->options.state_bytes && hs_memory_fits(job, bytes);
}

/* Returns the batch that is being filled, or the next if that has no room for so many bytes. */
static batch *find_batch(const hs_reduction *reduction, int64_t cell_bytes)
{
    hs_job *job = reduction->job;
    const hs_sink *whole = reduction->sink;
    hs_entry *entry = hs_memo_entry(
        job,
        (hs_memo_key){HS_MEMO_QUANTILE_BATCH, {whole->reducer.kept_axes}, &whole->shape, NULL});
    if (!entry || (!entry->value && !(entry->value = HS_NEW(&job->arena, batch, 1))))
        return NULL;
    batch *current = entry->value;
    /* A worker should have room for its input and for several cells, if there are several. */
    int64_t cells = hs_product(whole->shape.extent, whole->shape.axes) / reduction->cell_elements;
    int64_t shares = hs_min(cells + 1, 16);
    int64_t most = hs_max(job->options.spanning_bytes / job->options.threads / shares, BATCH_BYTES);
    if (current->selectors == MOST_IN_BATCH ||
        (current->selectors > 0 && current->cell_bytes + cell_bytes > most))
        *current = (batch){.number = current->number + 1};
    current->cell_bytes += cell_bytes;
    return current;
}

/* The other sinks of a scan get the same tiles. With long cells, their inputs might not fit the
 * workers, and a few cells would keep them from most threads. Where no reducer may be streamed,
 * their distributed arrays might divide a cell among the ranks. */
static bool needs_own_scan(const hs_reduction *reduction)
{
    const hs_job_options *options = &reduction->job->options;
    int64_t total = hs_product(reduction->sink->shape.extent, reduction->sink->shape.axes);
    int64_t length = reduction->cell_elements;
    return length > options->spanning_bytes / options->threads / OTHER_INPUT_BYTES ||
           (total > FEW_ELEMENTS && total / length < (int64_t)options->threads * options->ranks) ||
           options->state_bytes == INT64_MAX;
}

static selection *submit_selection(const hs_reduction *reduction, const elements *source, bool held)
{
    hs_job *job = reduction->job;
    selection *shared = HS_NEW(&job->arena, selection, 1);
    hs_sink *sink = hs_selector_sink(job, &reduction->sink->shape, reduction->sink->reducer.where);
    int64_t value_bytes = source->statistics.length * source->bytes;
    batch *joined = find_batch(reduction, value_bytes + finished_bytes(source));
    if (!shared || !sink || !joined ||
        !HS_APPEND(&job->arena, &sink->outputs, source->outputs[0]) ||
        (source->outputs[1].value != HS_NONE &&
         !HS_APPEND(&job->arena, &sink->outputs, source->outputs[1])))
        return NULL;
    joined->selectors++;
    shared->selector = sink;
    shared->request = (hs_spanning_request){.statistics = source->statistics,
                                            .name = reduction->statement->name,
                                            .cell_bytes = value_bytes,
                                            .batch = joined->number,
                                            .alone = needs_own_scan(reduction)};
    sink->reducer.kept_axes = source->statistics.kept_axes;
    sink->always_hoists = reduction->sink->always_hoists;
    sink->request.spanning = &shared->request;
    sink->request.shared = held;
    if (!hs_submit(job, sink) ||
        !hs_submit_quantile_tallies(reduction, &shared->tally, &shared->invalid_count))
        return NULL;
    return hs_guard_quantile_weights(reduction) ? shared : NULL;
}

static bool await_selection(hs_job *job, const selection *shared)
{
    hs_sink *sinks[] = {shared->selector, shared->tally, shared->invalid_count};
    for (int k = 0; k < HS_COUNT_OF(sinks); k++) {
        if (!sinks[k])
            continue;
        sinks[k]->prepares |= job->current->used;
        if (!HS_APPEND(&job->arena, &job->current->awaited, sinks[k]))
            return false;
    }
    return true;
}

static int64_t pair(int32_t first, int32_t second)
{
    return (int64_t)((uint64_t)(uint32_t)first << 32 | (uint32_t)second);
}

static selection *find_selection(const hs_reduction *reduction, const elements *source, bool held)
{
    hs_job *job = reduction->job;
    const hs_reducer *reducer = &reduction->sink->reducer;
    hs_memo_key key = {HS_MEMO_QUANTILES,
                       {pair(reduction->value->node, source->outputs[1].value),
                        pair(reducer->where, reducer->present),
                        pair((int32_t)reducer->kept_axes, source->statistics.bins), held},
                       &reduction->sink->shape,
                       NULL};
    hs_entry *entry = hs_memo_entry(job, key);
    if (!entry)
        return NULL;
    const selection *earlier = entry->value;
    if (earlier && !earlier->selector->chosen &&
        earlier->wanted.count + source->statistics.count <= MOST_SHARED_QUANTILES) {
        const batch *joined = find_batch(reduction, finished_bytes(source));
        if (!joined || joined->number == earlier->request.batch)
            return joined && await_selection(job, earlier) ? entry->value : NULL;
    }
    selection *shared = submit_selection(reduction, source, held);
    entry = shared ? hs_memo_entry(job, key) : NULL;
    return entry ? entry->value = shared : NULL;
}

static int compare_fractions(const void *a, const void *b)
{
    const hs_wanted_quantile *first = a;
    const hs_wanted_quantile *second = b;
    return (first->fraction > second->fraction) - (first->fraction < second->fraction);
}

/* Adds the statement's quantiles and their columns, and keeps the quantiles in order. */
static bool add_quantiles(const hs_reduction *reduction, selection *shared, bool held)
{
    hs_arena *arena = &reduction->job->arena;
    int32_t count = reduction->fractions.count;
    int32_t old = shared->wanted.count;
    int32_t first = shared->sizes.count;
    hs_wanted_quantile *added = HS_NEW(arena, hs_wanted_quantile, count);
    if (!added)
        return false;
    for (int32_t k = 0; k < count; k++) {
        added[k] =
            (hs_wanted_quantile){reduction->fractions.values[k], !reduction->statement->parameter,
                                 held ? first : first + k, held ? 8 * k : 0};
        if (!HS_APPEND(arena, &shared->wanted, added[k]) ||
            ((k == 0 || !held) && !HS_APPEND(arena, &shared->sizes, held ? 8 * count : 8)))
            return false;
    }
    qsort(added, (size_t)count, sizeof *added, compare_fractions);
    hs_wanted_quantile *wanted = shared->wanted.items;
    for (int32_t to = old + count - 1; count > 0; to--)
        wanted[to] = old > 0 && wanted[old - 1].fraction > added[count - 1].fraction
                         ? wanted[--old]
                         : added[--count];
    hs_order_statistics *statistics = &shared->request.statistics;
    statistics->wanted = wanted;
    statistics->count = shared->wanted.count;
    shared->selector->request.sizes = statistics->sizes = shared->sizes.items;
    shared->selector->request.column_count = shared->sizes.count;
    shared->request.scratch_bytes = hs_order_statistics_scratch_bytes(statistics);
    return true;
}

static bool conclude(hs_job *job, hs_statement_state *state)
{
    const statement_plan *plan = state->plan;
    const selection *shared = plan->shared;
    hs_reduction *reduction = plan->reduction;
    reduction->tallies = (hs_tallies){0};
    if (plan->has_tallies)
        reduction->tallies = (shared->tally ? shared->tally : shared->selector)->result->tallies;
    int64_t invalid = shared->invalid_count ? shared->invalid_count->result->tallies.missing : 0;
    if (!shared->selector->request.shared)
        return hs_conclude_stored_quantiles(reduction, invalid);
    reduction->export->result.data = hs_column_of(job, shared->selector, plan->column);
    return hs_conclude_reduction(reduction, invalid);
}

bool hs_start_spanning_quantiles(hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    bool held = is_held(reduction);
    if (held &&
        !hs_reserve_memory(job, hs_quantile_bytes(reduction), reduction->statement->name_span))
        return false;
    job->current->more = !held && hs_needs_arranging(job->current->grouping);
    elements source = describe_elements(reduction);
    selection *shared = find_selection(reduction, &source, held);
    statement_plan *plan = job->current->plan = HS_NEW(&job->arena, statement_plan, 1);
    if (!shared || !plan)
        return false;
    *plan = (statement_plan){reduction, shared, shared->sizes.count,
                             shared->tally || reduction->sink->reducer.present != HS_NONE};
    job->spare_sink = reduction->sink;
    reduction->sink = NULL;
    shared->request.cell_bytes += finished_bytes(&source);
    if (!held) {
        reduction->export->sink = shared->selector;
        reduction->export->result.first_column = plan->column;
        reduction->export->result.width = reduction->fractions.count;
    }
    job->current->conclude = conclude;
    return add_quantiles(reduction, shared, held);
}
