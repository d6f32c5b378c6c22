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
 * This file plans the passes, and quantiles/narrowing.c takes in their results. Cells that fit a
 * worker need none of this, and go to quantiles/spanning.c. Values that fit a GPU go to
 * quantiles/one_pass.c. */
#include "query/lower/quantile.h"

#include <stdlib.h>

#include "query/bind/index.h"
#include "query/bind/terms/remap.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"
#include "query/ir/state.h"
#include "query/ir/submit.h"
#include "query/lower/quantiles/narrowing.h"
#include "query/lower/quantiles/one_pass.h"
#include "query/lower/quantiles/spanning.h"
#include "query/lower/quantiles/values.h"
#include "query/parse/source.h"

enum {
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
    FEW_CANDIDATES_A_RANGE = 256,
    /* The cores select from more values than these sooner than the bus can take them to a GPU. */
    MOST_UPLOADED_VALUES = 1 << 22
};

typedef struct {
    hs_reduction *reduction;
    int64_t budget, bins, most_slab_cells;
    double *results;
    int64_t invalid;
    int32_t whole_value, whole_weight; /* the statement's nodes */

    /* The slab: some consecutive cells, and the part of the elements that goes to them. */
    int64_t first, cells;
    hs_shape shape;
    int32_t where, key, weight, bin;
    /* If the narrowing counts values, these are each element's digit and the bits of that. */
    int32_t own_digit;
    int own_bits;
    hs_sink *tally, *invalid_tally;

    hs_narrowing narrowing;
    uint64_t *shift; /* for each range: an offset within it, shifted by this, is its digit */

    const hs_sink *step;
    int digit_bits;    /* 0 for the pass that collects */
    int32_t keys_slot; /* in the job's buffers */
} quantile_search;

static void add_tallies(quantile_search *search)
{
    hs_tallies *sum = &search->reduction->tallies;
    if (search->first == 0) {
        *sum = (hs_tallies){0};
        search->invalid = 0;
    }
    if (search->invalid_tally)
        search->invalid += search->invalid_tally->result->tallies.missing;
    if (!search->tally)
        return;
    const hs_tallies *slab = &search->tally->result->tallies;
    sum->missing += slab->missing;
    for (int k = 0; k < HS_MAX_BIN_AXES; k++) {
        sum->underflow[k] += slab->underflow[k];
        sum->overflow[k] += slab->overflow[k];
    }
}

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

static bool conclude(hs_job *job, hs_statement_state *state)
{
    quantile_search *search = state->plan;
    hs_narrowing *narrowing = &search->narrowing;
    if (!narrowing->counted)
        add_tallies(search);
    if (job->options.dry_run && narrowing->counts_values)
        narrowing->candidates = 0;
    else if (job->options.dry_run)
        guess_candidates(narrowing, search->digit_bits);
    else if (search->digit_bits ? !hs_narrow(narrowing, search->step->result, search->digit_bits)
                                : !hs_settle(narrowing, search->step->result,
                                             job->buffers.items[search->keys_slot]))
        return false;
    bool slab_is_done = !search->digit_bits || narrowing->candidates == 0;
    state->more = !slab_is_done || search->first + search->cells < search->reduction->cells;
    if (state->more && slab_is_done) {
        search->first += search->cells;
        search->cells = 0;
    }
    return state->more || hs_conclude_reduction(search->reduction, search->invalid);
}

/* Makes the slab the largest box of kept axes that starts at the cell `first` and is consecutive in
 * C order. Returns the mapping from the slab's elements to the statement's. */
static hs_mapping cut_slab(quantile_search *search)
{
    const hs_sink *whole = search->reduction->sink;
    hs_mapping mapping = hs_identity_mapping();
    search->shape = whole->shape;
    search->cells = search->bins;
    int64_t rest = search->first / search->bins;
    bool cut = false;
    for (int k = 0; k < whole->shape.axes && search->reduction->cells > 0; k++) {
        int axis = whole->shape.axes - 1 - k;
        int64_t extent = whole->shape.extent[axis];
        if (!hs_has_axis(whole->reducer.kept_axes, axis))
            continue;
        mapping.start[k] = rest % extent;
        rest /= extent;
        int64_t most_extent = cut ? 1 : hs_max(search->most_slab_cells / search->cells, 1);
        search->shape.extent[axis] = hs_min(most_extent, extent - mapping.start[k]);
        mapping.to[k] = (int8_t)(search->shape.extent[axis] == 1 ? HS_NONE : k);
        search->cells *= search->shape.extent[axis];
        cut |= search->shape.extent[axis] < extent;
    }
    search->cells = hs_min(search->cells, search->reduction->cells);
    return mapping;
}

/* Leaves out the elements whose weight is 0, and makes a negative weight an error. */
static bool take_weights(hs_job *job, quantile_search *search, int32_t weight)
{
    hs_graph *graph = &job->graph;
    int32_t where = search->where;
    search->weight = weight;
    search->where =
        hs_and(graph, where, hs_apply(graph, HS_OP_LESS_F64, hs_real(graph, 0), weight));
    return hs_refuse_negative_weights(search->reduction, &search->shape, where, weight);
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
                          hs_product(search->shape.extent, search->shape.axes));
    if (search->own_bits > MOST_COUNTED_BITS || search->cells << search->own_bits > most)
        return;
    search->narrowing.counts_values = true;
    search->narrowing.least_value = low;
    search->own_digit = hs_apply(graph, HS_OP_SUBTRACT_I64, integer, hs_integer(graph, low));
}

static bool start_slab(hs_job *job, quantile_search *search)
{
    hs_graph *graph = &job->graph;
    const hs_reduction *reduction = search->reduction;
    hs_mapping mapping = cut_slab(search);
    hs_sink *tally = hs_reducer_sink(job, &search->shape, HS_NONE);
    if (!tally)
        return false;
    hs_reducer *reducer = &tally->reducer;
    *reducer = reduction->sink->reducer;
    reducer->kept_axes = 0;
    reducer->where = hs_remap_node(graph, &mapping, reducer->where);
    reducer->present = hs_remap_node(graph, &mapping, reducer->present);
    int32_t value = hs_remap_node(graph, &mapping, search->whole_value);
    search->key = hs_apply(graph, HS_OP_KEY_F64, value, HS_NONE);
    find_own_digit(graph, search, value);
    search->where = hs_and(graph, reducer->where, hs_presence(graph, reducer));
    search->bin = hs_integer(graph, 0);
    for (int k = 0; k < reducer->bin_axes; k++) {
        int32_t code = reducer->bin_codes[k] =
            hs_remap_node(graph, &mapping, reducer->bin_codes[k]);
        search->where = hs_and(graph, search->where,
                               hs_apply(graph, HS_OP_LESS_EQUAL_I64, hs_integer(graph, 0), code));
        search->bin = hs_apply(graph, HS_OP_MULTIPLY_I64, search->bin,
                               hs_integer(graph, reducer->bin_counts[k]));
        search->bin = k ? hs_apply(graph, HS_OP_ADD_I64, search->bin, code) : code;
    }
    hs_narrowing *narrowing = &search->narrowing;
    if (narrowing->weighted &&
        !take_weights(job, search, hs_remap_node(graph, &mapping, search->whole_weight)))
        return false;
    narrowing->counted = false;
    narrowing->cells = search->cells;
    narrowing->results = search->results + search->first * narrowing->count;
    narrowing->candidates = hs_product(search->shape.extent, search->shape.axes);
    hs_add_plain_fold(tally, HS_FOLD_COUNT, HS_NONE);
    hs_output_raw_words(tally);
    search->tally = reducer->present != HS_NONE || reducer->bin_axes ? tally : NULL;
    return (!search->tally || hs_submit(job, tally)) &&
           (reduction->invalid == HS_NONE ||
            (search->invalid_tally =
                 hs_submit_count(job, &search->shape, reducer->where,
                                 hs_remap_node(graph, &mapping, reduction->invalid))) != NULL);
}

static int64_t count_ranges(const quantile_search *search)
{
    return search->cells * hs_ranges_per_cell(&search->narrowing);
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
    hs_sink *sink = hs_selector_sink(job, &search->shape, where);
    void **keys = &job->buffers.items[search->keys_slot];
    int64_t bytes = weighted ? sizeof(hs_weighted_key) : sizeof(uint64_t);
    hs_buffer_release(*keys);
    *keys = hs_buffer_allocate(job->options.dry_run ? 0 : bytes * search->narrowing.candidates);
    hs_output outputs[] = {{search->key, HS_NONE, 8},
                           {search->weight, HS_NONE, 8},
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
    return 63 - __builtin_clzll((uint64_t)hs_max(digits, 4));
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
    if (search->bins * ranges > 1)
        code = nest(graph, nest(graph, search->bin, ranges, in_cell), 1 << bits, code);
    hs_sink *sink = hs_reducer_sink(job, &search->shape, where);
    if (!sink)
        return NULL;
    sink->reducer.kept_axes = search->reduction->sink->reducer.kept_axes;
    sink->reducer.bin_axes = 1;
    sink->reducer.bin_codes[0] = hs_convert(graph, code, HS_I32);
    sink->reducer.bin_counts[0] = (int32_t)(search->bins * ranges << bits);
    hs_add_plain_fold(sink, HS_FOLD_COUNT, HS_NONE);
    if (!counts) {
        hs_add_plain_fold(sink, HS_FOLD_MIN, search->key);
        hs_add_plain_fold(sink, HS_FOLD_MAX, search->key);
    }
    /* A compensated sum is so accurate that the order of adding does not change which key is
     * chosen. */
    if (narrowing->weighted)
        hs_add_plain_fold(sink, HS_FOLD_SUM_PAIR, search->weight);
    hs_output_raw_words(sink);
    return sink;
}

static bool resume(hs_job *job, hs_statement_state *state)
{
    hs_graph *graph = &job->graph;
    quantile_search *search = state->plan;
    const hs_narrowing *narrowing = &search->narrowing;
    if (search->cells == 0 && !start_slab(job, search))
        return false;
    int32_t cell = hs_position(graph, &search->shape, search->reduction->sink->reducer.kept_axes,
                               search->bins);
    if (search->bins > 1)
        cell = hs_apply(graph, HS_OP_ADD_I64, cell, search->bin);
    int32_t in_cell = find_range(job, search, cell);
    int32_t range = nest(graph, cell, hs_ranges_per_cell(narrowing), in_cell);
    int32_t where = search->where;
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
    state->more = !collects || search->first + search->cells < search->reduction->cells;
    if (!hs_submit(job, sink))
        return false;
    /* The step's columns are freed after its pass, so the tallies must not come in a later one. */
    hs_sink *tallies[] = {search->invalid_tally, search->tally};
    for (int k = 0; k < HS_COUNT_OF(tallies) && !narrowing->counted; k++) {
        if (!tallies[k])
            continue;
        tallies[k]->prepares = sink->prepares;
        sink->after = tallies[k];
        sink = tallies[k];
    }
    return true;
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
    const hs_reduction *reduction = search->reduction;
    hs_narrowing *narrowing = &search->narrowing;
    int64_t count = narrowing->count;
    int64_t cell_bytes =
        count * TARGET_BYTES +
        hs_min(count * SLAB_DIGITS * DIGIT_BYTES,
               CANDIDATE_BYTES * hs_ceil_div(reduction->cell_elements, search->bins));
    search->most_slab_cells =
        hs_max(hs_min(search->budget / cell_bytes, MOST_SLAB_TARGETS / count), search->bins);
    int64_t cells = hs_min(search->most_slab_cells, reduction->cells);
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

static bool start_narrowing(hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    hs_statement_state *state = job->current;
    const hs_statement *statement = reduction->statement;
    int32_t count = reduction->fractions.count;
    quantile_search *search = state->plan = HS_NEW(&job->arena, quantile_search, 1);
    if (!search)
        return false;
    search->reduction = reduction;
    search->whole_value = reduction->value->node;
    search->whole_weight = reduction->weight->node;
    search->narrowing = (hs_narrowing){.name = statement->name,
                                       .weighted = statement->weight != NULL,
                                       .is_median = !statement->parameter,
                                       .quantiles = sort_quantiles(job, &reduction->fractions),
                                       .count = count};
    search->budget = hs_max(job->options.memory / job->multi_pass_count, 64 * HS_KIB);
    /* With weights, a digit and a candidate take nearly twice the bytes. */
    search->budget /= statement->weight ? 2 : 1;
    search->bins = hs_cell_count(&reduction->sink->reducer, NULL, 0);
    if (search->bins * count > MOST_SLAB_TARGETS)
        return hs_mistake_at(statement->name_span, "a quantile may have only %d bins%s",
                             MOST_SLAB_TARGETS / count, count > 1 ? " with this list" : "");
    if (!search->narrowing.quantiles || !allocate_slab(job, search) ||
        !(search->results = hs_job_buffer(job, 8 * reduction->cells * count)))
        return false;
    reduction->export->result.data = job->options.dry_run ? NULL : search->results;
    state->resume = resume;
    state->conclude = conclude;
    return resume(job, state);
}

bool hs_start_quantile(hs_reduction *reduction)
{
    /* The bins are no longer the last axes, so they are printed by their coordinates. */
    if (reduction->fractions.is_list)
        reduction->export->result.bin_axes = 0;
    reduction->export->sink = NULL;
    bool on_gpu = hs_quantiles_take_one_pass(reduction);
    bool is_large = reduction->export->result.examined > MOST_UPLOADED_VALUES;
    if ((!on_gpu || is_large) && hs_cells_fit_workers(reduction))
        return hs_start_spanning_quantiles(reduction);
    return hs_reserve_memory(reduction->job,
                             8 * (double)reduction->cells * reduction->fractions.count,
                             reduction->statement->name_span) &&
           (on_gpu ? hs_start_one_pass_quantiles(reduction) : start_narrowing(reduction));
}
