/* Exact quantiles of more values than memory holds, by radix selection.
 *
 * Values are mapped to 64-bit keys that sort in the same order. Each quantile of a cell has a range
 * of keys that contains the one or two order statistics that it needs. A narrowing pass cuts every
 * range into equal buckets, called digits, and takes the count, the least and the greatest key of
 * each, and the sum of any weights; the digit that holds the wanted rank becomes the new range.
 * Once few candidates are left, a last pass collects them, and the host selects among them. If the
 * cells are too many for the memory, they are taken a slab at a time. Integers of a small range get
 * a digit for each value, so that counting them once is enough.
 *
 * This file plans the passes, and narrowing.c takes in their results. */
#include "query/lower/quantiles/search.h"

#include <stdlib.h>

#include "query/bind/index.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"
#include "query/ir/state.h"
#include "query/ir/submit.h"
#include "query/lower/copies.h"
#include "query/lower/quantiles/narrowing.h"
#include "query/lower/quantiles/results.h"
#include "query/lower/quantiles/slab.h"

enum {
    LEAST_DIGITS = 4,
    MOST_DIGITS = 1 << 14,
    CACHED_DIGITS = 1 << 15,       /* of all cells together */
    MOST_COUNTED_DIGITS = 1 << 22, /* of all cells together, if each value has its own */
    MOST_COUNTED_BITS = 16,
    UNEVENNESS = 16,      /* the wanted digit seldom has more than this times its share */
    SLAB_DIGITS = 16,     /* a slab is small enough to have at least these */
    DIGIT_BYTES = 3 * 24, /* three words, in the total and in the workers' states */
    TARGET_BYTES = 4 * 8 + sizeof(hs_target), /* with its range's low, span, shift and end */
    CANDIDATE_BYTES = 40,                     /* as it is kept, shared and sorted into cells */
    MOST_SLAB_TARGETS = 1 << 26,
    /* More candidates than these are quicker to narrow than to collect. */
    FEW_CANDIDATES = 1 << 22,
    FEW_WEIGHTED_CANDIDATES = 1 << 19, /* these take longer to select from */
    FEW_CANDIDATES_A_RANGE = 256
};

typedef struct {
    hs_quantile_slab slab;
    hs_input_copies copies;
    int64_t budget;
    /* The results are held whole, or else only those of the slab, which then go to the store. */
    bool held;
    double *results;

    int32_t key;
    /* If the narrowing counts values, these are each element's digit and the bits of that. */
    int32_t own_digit;
    int own_bits;

    hs_narrowing narrowing;
    uint64_t *shift; /* for each range: an offset within it, shifted by this, is its digit */

    const hs_sink *step;
    int digit_bits;    /* 0 for the pass that collects */
    int32_t keys_slot; /* in the job's buffers */
} quantile_search;

/* Estimates what a pass leaves, for the count of passes in a dry run. The first digits are mostly
 * exponent, and so tell few values apart. */
static void guess_candidates(hs_narrowing *narrowing, int digit_bits)
{
    if (narrowing->counted) {
        narrowing->candidates >>= digit_bits;
        return;
    }
    int bits = (digit_bits + 2) / 3;
    narrowing->candidates = (narrowing->candidates >> bits) * hs_min(narrowing->count, 1 << bits);
    narrowing->counted = true;
}

static bool is_last_slab(const hs_quantile_slab *slab)
{
    return slab->first + slab->cells >= slab->reduction->cells;
}

static bool store_slab(const hs_job *job, const quantile_search *search)
{
    const hs_host *host = &job->options.host;
    const hs_quantile_slab *slab = &search->slab;
    hs_even_runs run = {
        .count = 1, .rows = slab->cells * search->narrowing.count, .first = slab->first};
    return host->add_rows(host->context, slab->reduction->export->result.store,
                          (void *[]){search->results}, run);
}

static bool conclude_slab(hs_job *job, hs_statement_state *state)
{
    quantile_search *search = state->plan;
    hs_quantile_slab *slab = &search->slab;
    if (!search->held && !job->options.dry_run && !store_slab(job, search))
        return false;
    if (is_last_slab(slab))
        return search->held ? hs_conclude_reduction(slab->reduction, slab->invalid)
                            : hs_conclude_stored_quantiles(slab->reduction, slab->invalid);
    slab->first += slab->cells;
    slab->cells = 0;
    return state->more = true;
}

static bool conclude(hs_job *job, hs_statement_state *state)
{
    quantile_search *search = state->plan;
    hs_narrowing *narrowing = &search->narrowing;
    if (!narrowing->counted)
        hs_add_slab_tallies(&search->slab);
    if (job->options.dry_run && narrowing->counts_values)
        narrowing->candidates = 0;
    else if (job->options.dry_run)
        guess_candidates(narrowing, search->digit_bits);
    else if (search->digit_bits ? !hs_narrow(narrowing, search->step->result, search->digit_bits)
                                : !hs_settle(narrowing, search->step->result,
                                             job->buffers.items[search->keys_slot]))
        return false;
    state->more = search->digit_bits && narrowing->candidates > 0;
    return state->more || conclude_slab(job, state);
}

/* Gives each value a digit of its own, if the values are integers and the digits are few beside the
 * slab's elements. */
static void find_own_digit(hs_graph *graph, quantile_search *search, int32_t value)
{
    const hs_instruction *wide = &hs_node_at(graph, value)->instruction;
    search->narrowing.counts_values = false;
    if (wide->op != HS_OP_TO_F64_I32)
        return;
    int32_t integer = wide->operands[0];
    int64_t low = (int64_t)hs_node_at(graph, integer)->low;
    int64_t span = (int64_t)hs_node_at(graph, integer)->high - low;
    search->own_bits = 64 - __builtin_clzll((uint64_t)span | 1);
    int64_t most = hs_min(hs_min(search->budget / DIGIT_BYTES, MOST_COUNTED_DIGITS),
                          hs_product(search->slab.shape.extent, search->slab.shape.axes));
    if (search->own_bits > MOST_COUNTED_BITS || search->slab.cells << search->own_bits > most)
        return;
    search->narrowing.counts_values = true;
    search->narrowing.least_value = low;
    search->own_digit = hs_apply(graph, HS_OP_SUBTRACT_I64, integer, hs_integer(graph, low));
}

static bool start_slab(hs_graph *graph, quantile_search *search)
{
    const hs_quantile_slab *slab = &search->slab;
    hs_narrowing *narrowing = &search->narrowing;
    if (!hs_start_quantile_slab(&search->slab))
        return false;
    search->key = hs_apply(graph, HS_OP_KEY_F64, slab->value, HS_NONE);
    find_own_digit(graph, search, slab->value);
    narrowing->counted = false;
    narrowing->cells = slab->cells;
    narrowing->results = search->results + (search->held ? slab->first * narrowing->count : 0);
    narrowing->candidates = hs_product(slab->shape.extent, slab->shape.axes);
    return true;
}

static int64_t count_ranges(const quantile_search *search)
{
    return search->slab.cells * hs_ranges_per_cell(&search->narrowing);
}

/* Returns the resource of a table with one word for each range, which holds for one pass. */
static int32_t range_table(hs_job *job, const quantile_search *search, const uint64_t *words)
{
    hs_graph *graph = &job->graph;
    hs_table table = {.words = words, .count = count_ranges(search)};
    int32_t resource = hs_add_resource(graph, hs_arena_copy(&job->arena, &table, sizeof table));
    if (hs_graph_check(graph))
        graph->resources.items[resource].per_pass = true;
    return resource;
}

static int32_t gather_word(hs_graph *graph, int32_t table, int32_t range)
{
    return hs_convert(
        graph, hs_look_up(graph, HS_OP_GATHER, table, hs_convert(graph, range, HS_I64)), HS_U64);
}

/* Returns a node that looks up each element's range in such a table. */
static int32_t range_word(hs_job *job, const quantile_search *search, const uint64_t *words,
                          int32_t range)
{
    if (count_ranges(search) == 1 && !job->options.dry_run)
        return hs_constant(&job->graph, HS_U64, (hs_scalar){.U64 = words[0]});
    return gather_word(&job->graph, range_table(job, search, words), range);
}

/* Returns outer * count + inner, for a number that counts through two nested levels. */
static int32_t nest(hs_graph *graph, int32_t outer, int64_t count, int32_t inner)
{
    if (count == 1)
        return outer;
    int32_t first = hs_apply(graph, HS_OP_MULTIPLY_I64, outer, hs_integer(graph, count));
    return hs_apply(graph, HS_OP_ADD_I64, first, inner);
}

/* Returns the number, within its cell, of the only range that can hold an element's key. That is
 * the last which starts at or before the key, and it is found by a binary search. */
static int32_t find_range(hs_job *job, const quantile_search *search, int32_t cell)
{
    hs_graph *graph = &job->graph;
    int32_t count = hs_ranges_per_cell(&search->narrowing);
    int32_t found = hs_integer(graph, 0);
    int32_t lows = count > 1 ? range_table(job, search, search->narrowing.low) : HS_NONE;
    for (int32_t left = count; left > 1; left -= left / 2) {
        int32_t tried = hs_apply(graph, HS_OP_ADD_I64, found, hs_integer(graph, left / 2));
        int32_t low = gather_word(graph, lows, nest(graph, cell, count, tried));
        found =
            hs_where(graph, hs_apply(graph, HS_OP_LESS_EQUAL_I64, low, search->key), tried, found);
    }
    return found;
}

static hs_sink *plan_collecting(hs_job *job, quantile_search *search, int32_t where, int32_t range)
{
    bool weighted = search->narrowing.weighted;
    hs_sink *sink = hs_selector_sink(job, &search->slab.shape, where);
    void **keys = &job->buffers.items[search->keys_slot];
    int64_t bytes = weighted ? sizeof(hs_weighted_key) : sizeof(uint64_t);
    hs_buffer_release(*keys);
    *keys = hs_buffer_allocate(job->options.dry_run ? 0 : bytes * search->narrowing.candidates);
    hs_output outputs[] = {{search->key, HS_NONE, 8},
                           {search->slab.weight, HS_NONE, 8},
                           {hs_convert(&job->graph, range, HS_I32), HS_NONE, 4}};
    if (!sink || !*keys || !HS_APPEND(&job->arena, &sink->outputs, outputs[0]) ||
        (weighted && !HS_APPEND(&job->arena, &sink->outputs, outputs[1])) ||
        (count_ranges(search) > 1 && !HS_APPEND(&job->arena, &sink->outputs, outputs[2])))
        return NULL;
    sink->ordered = false;
    search->digit_bits = 0;
    return sink;
}

/* Returns the most candidates that a pass should collect rather than narrow. */
static int64_t few_candidates(const quantile_search *search)
{
    int64_t few = search->narrowing.weighted ? FEW_WEIGHTED_CANDIDATES : FEW_CANDIDATES;
    return hs_min(search->budget / CANDIDATE_BYTES,
                  hs_max(few, FEW_CANDIDATES_A_RANGE * count_ranges(search)));
}

/* Chooses as many digits as stay in a core's cache, or more if that should save a pass. The first
 * pass has no range to cut yet, so more would not help it. */
static int choose_digit_bits(const quantile_search *search)
{
    int64_t digits = hs_min(CACHED_DIGITS / count_ranges(search), MOST_DIGITS);
    int64_t excess = UNEVENNESS * search->narrowing.candidates / few_candidates(search);
    if (search->narrowing.counted)
        digits = hs_max(digits, hs_min(excess, MOST_DIGITS));
    digits = hs_min(digits, hs_min(search->budget / DIGIT_BYTES, INT32_MAX) / count_ranges(search));
    return 63 - __builtin_clzll((uint64_t)hs_max(digits, LEAST_DIGITS));
}

/* `range` counts through the slab, and `in_cell` within a cell. `offset` is the key less the start
 * of its range. */
static hs_sink *plan_narrowing(hs_job *job, quantile_search *search, int32_t where, int32_t range,
                               int32_t in_cell, int32_t offset)
{
    hs_graph *graph = &job->graph;
    const hs_narrowing *narrowing = &search->narrowing;
    bool counts = narrowing->counts_values;
    int bits = search->digit_bits = counts ? search->own_bits : choose_digit_bits(search);
    for (int64_t k = 0; narrowing->counted && !job->options.dry_run && k < count_ranges(search);
         k++)
        search->shift[k] = (uint64_t)hs_max(64 - __builtin_clzll(narrowing->span[k] | 1) - bits, 0);
    int32_t shift = narrowing->counted ? range_word(job, search, search->shift, range)
                                       : hs_integer(graph, 64 - bits);
    int32_t code =
        counts ? search->own_digit
               : hs_convert(graph, hs_apply(graph, HS_OP_SHIFT_RIGHT_I64, offset, shift), HS_I32);
    int64_t ranges = hs_ranges_per_cell(narrowing);
    if (search->slab.bins * ranges > 1)
        code = nest(graph, nest(graph, search->slab.bin, ranges, in_cell), 1 << bits, code);
    hs_sink *sink = hs_reducer_sink(job, &search->slab.shape, where);
    if (!sink)
        return NULL;
    sink->reducer.kept_axes = search->slab.reduction->sink->reducer.kept_axes;
    sink->reducer.bin_axes = 1;
    sink->reducer.bin_codes[0] = hs_convert(graph, code, HS_I32);
    sink->reducer.bin_counts[0] = (int32_t)(search->slab.bins * ranges << bits);
    hs_add_plain_fold(sink, HS_FOLD_COUNT, HS_NONE);
    if (!counts) {
        hs_add_plain_fold(sink, HS_FOLD_MIN, search->key);
        hs_add_plain_fold(sink, HS_FOLD_MAX, search->key);
    }
    /* A compensated sum is so accurate that the order of adding does not change which key is
     * chosen. */
    if (narrowing->weighted)
        hs_add_plain_fold(sink, HS_FOLD_SUM_PAIR, search->slab.weight);
    hs_output_raw_words(sink);
    return sink;
}

static bool resume(hs_job *job, hs_statement_state *state)
{
    hs_graph *graph = &job->graph;
    quantile_search *search = state->plan;
    const hs_narrowing *narrowing = &search->narrowing;
    if (search->slab.cells == 0 && !start_slab(graph, search))
        return false;
    int32_t cell = hs_position(graph, &search->slab.shape,
                               search->slab.reduction->sink->reducer.kept_axes, search->slab.bins);
    if (search->slab.bins > 1)
        cell = hs_apply(graph, HS_OP_ADD_I64, cell, search->slab.bin);
    int32_t in_cell = find_range(job, search, cell);
    int32_t range = nest(graph, cell, hs_ranges_per_cell(narrowing), in_cell);
    int32_t where = search->slab.where;
    int32_t offset = search->key;
    if (narrowing->counted) {
        offset = hs_apply(graph, HS_OP_SUBTRACT_I64, offset,
                          range_word(job, search, narrowing->low, range));
        where = hs_and(graph, where,
                       hs_apply(graph, HS_OP_LESS_EQUAL_I64, offset,
                                range_word(job, search, narrowing->span, range)));
    }
    bool collects = !narrowing->counts_values && narrowing->candidates <= few_candidates(search);
    hs_sink *sink = collects ? plan_collecting(job, search, where, range)
                             : plan_narrowing(job, search, where, range, in_cell, offset);
    if (!sink)
        return false;
    sink->request.shared = sink->request.transient = true;
    search->step = sink;
    /* A pass that stores its results cannot be run again, as the last pass of a job may be. */
    state->more = !collects || !search->held || !is_last_slab(&search->slab);
    if (!hs_submit(job, sink))
        return false;
    /* The step's columns are freed after its pass, so the tallies must not come in a later one. */
    hs_sink *tallies[] = {search->slab.invalid_tally, search->slab.tally};
    for (int k = 0; k < HS_COUNT_OF(tallies) && !narrowing->counted; k++) {
        if (!tallies[k])
            continue;
        tallies[k]->prepares = sink->prepares;
        sink->after = tallies[k];
        sink = tallies[k];
    }
    return true;
}

static bool choose_copies(hs_job *job, quantile_search *search)
{
    hs_quantile_slab first = search->slab;
    const hs_reduction *reduction = first.reduction;
    if (first.most_cells >= reduction->cells)
        return true;
    (void)hs_cut_quantile_slab(&first);
    int32_t nodes[] = {first.whole_value, first.whole_weight, reduction->invalid};
    double bins = (double)hs_cell_count(&reduction->sink->reducer, NULL, 0);
    hs_repeated_reads reads = {reduction->sink, first.shape, bins / (double)first.bins, nodes,
                               HS_COUNT_OF(nodes)};
    return hs_choose_copies(job, &reads, &search->copies);
}

static bool open_copies(hs_job *job, hs_statement_state *state)
{
    return hs_open_copies(job, &((quantile_search *)state->plan)->copies);
}

/* The first slab starts once any copies of the inputs are made. */
static bool begin(hs_job *job, hs_statement_state *state)
{
    quantile_search *search = state->plan;
    hs_quantile_slab *slab = &search->slab;
    hs_outcome outcome = hs_await_copies(job, &search->copies);
    if (!hs_is_done(outcome))
        return !hs_has_failed(outcome);
    hs_read_copies(job, &search->copies, slab->reduction->sink);
    int32_t *nodes[] = {&slab->whole_value, &slab->whole_weight, &slab->reduction->invalid};
    for (int k = 0; k < HS_COUNT_OF(nodes); k++)
        *nodes[k] = hs_node_of_copies(job, &search->copies, *nodes[k]);
    state->resume = resume;
    state->conclude = conclude;
    return resume(job, state);
}

static int compare_quantiles(const void *a, const void *b)
{
    const hs_wanted_quantile *first = a;
    const hs_wanted_quantile *second = b;
    return (first->fraction > second->fraction) - (first->fraction < second->fraction);
}

static const hs_wanted_quantile *sort_quantiles(hs_job *job, const hs_fractions *fractions)
{
    hs_wanted_quantile *quantiles = HS_NEW(&job->arena, hs_wanted_quantile, fractions->count);
    if (!quantiles)
        return NULL;
    for (int32_t k = 0; k < fractions->count; k++)
        quantiles[k] = (hs_wanted_quantile){fractions->values[k], .column = k};
    qsort(quantiles, (size_t)fractions->count, sizeof *quantiles, compare_quantiles);
    return quantiles;
}

/* Chooses the size of a slab, and allocates the state of one. */
static bool allocate_slab(hs_job *job, quantile_search *search)
{
    const hs_reduction *reduction = search->slab.reduction;
    hs_narrowing *narrowing = &search->narrowing;
    int64_t count = narrowing->count;
    int64_t bins = hs_cell_count(&reduction->sink->reducer, NULL, 0);
    int64_t step_bytes = hs_min(count * SLAB_DIGITS * DIGIT_BYTES,
                                CANDIDATE_BYTES * hs_ceil_div(reduction->cell_elements, bins));
    /* A slab with only some of the bins cannot tell how many elements it has before it narrows. */
    if (bins * (count * TARGET_BYTES + step_bytes) > search->budget)
        step_bytes = hs_max(step_bytes, count * LEAST_DIGITS * DIGIT_BYTES);
    int64_t fitting = search->budget / (count * TARGET_BYTES + step_bytes);
    search->slab.most_cells = hs_max(hs_min(fitting, MOST_SLAB_TARGETS / count), 1);
    int64_t cells = hs_min(search->slab.most_cells, reduction->cells);
    int64_t targets = cells * count + 1;
    uint64_t *words = hs_job_buffer(job, targets * TARGET_BYTES);
    narrowing->total =
        hs_job_buffer(job, narrowing->weighted ? cells * (int64_t)sizeof *narrowing->total : 0);
    search->keys_slot = job->buffers.count;
    if (!words || !narrowing->total || !hs_job_buffer(job, 0))
        return false;
    narrowing->low = words;
    narrowing->span = words + targets;
    search->shift = words + 2 * targets;
    narrowing->ends = (int64_t *)(words + 3 * targets);
    narrowing->targets = (hs_target *)(words + 4 * targets);
    return true;
}

/* Allocates the results, and creates the store for those that are not held. */
static bool place_results(hs_job *job, quantile_search *search)
{
    static const int32_t size = sizeof(double);
    const hs_reduction *reduction = search->slab.reduction;
    hs_result *result = &reduction->export->result;
    search->held = hs_may_hold_quantiles(reduction);
    if (search->held &&
        !hs_reserve_memory(job, hs_quantile_bytes(reduction), reduction->statement->name_span))
        return false;
    int64_t cells = hs_min(reduction->cells, search->held ? INT64_MAX : search->slab.most_cells);
    search->results = hs_job_buffer(job, size * cells * search->narrowing.count);
    if (!search->results || job->options.dry_run)
        return search->results != NULL;
    const hs_host *host = &job->options.host;
    result->data = search->held ? search->results : NULL;
    result->store = search->held ? NULL : host->create_store(host->context, 1, &size);
    return search->held || result->store;
}

bool hs_start_quantile_search(hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    hs_statement_state *state = job->current;
    const hs_statement *statement = reduction->statement;
    quantile_search *search = state->plan = HS_NEW(&job->arena, quantile_search, 1);
    if (!search)
        return false;
    search->slab =
        (hs_quantile_slab){.reduction = reduction,
                           .whole_value = reduction->value->node,
                           .whole_weight = statement->weight ? reduction->weight->node : HS_NONE};
    search->narrowing = (hs_narrowing){.name = statement->name,
                                       .weighted = statement->weight != NULL,
                                       .is_median = !statement->parameter,
                                       .quantiles = sort_quantiles(job, &reduction->fractions),
                                       .count = reduction->fractions.count};
    search->budget = hs_max(job->options.memory / job->multi_pass_count, 64 * HS_KIB);
    /* With weights, a digit and a candidate take nearly twice the bytes. */
    search->budget /= statement->weight ? 2 : 1;
    state->resume = begin;
    state->conclude = open_copies;
    state->more = true;
    return search->narrowing.quantiles && allocate_slab(job, search) &&
           place_results(job, search) && choose_copies(job, search) && begin(job, state);
}
