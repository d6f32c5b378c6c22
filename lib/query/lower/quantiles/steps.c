/* A pass finds each element's range of keys, and then either counts it in a digit or keeps it. */
#include "query/lower/quantiles/steps.h"

#include "query/bind/index.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"

enum {
    MOST_DIGITS = 1 << 14,
    CACHED_DIGITS = 1 << 15,       /* of all cells together */
    MOST_COUNTED_DIGITS = 1 << 22, /* of all cells together, if each value has its own */
    MOST_COUNTED_BITS = 16,
    UNEVENNESS = 16, /* the wanted digit seldom has more than this times its share */
    /* More candidates than these are quicker to narrow than to collect. */
    FEW_CANDIDATES = 1 << 22,
    FEW_WEIGHTED_CANDIDATES = 1 << 19, /* these take longer to select from */
    FEW_CANDIDATES_A_RANGE = 256
};

/* Gives each value a digit of its own, if the values are integers and the digits are few beside the
 * slab's elements. */
static void find_own_digit(hs_graph *graph, hs_search_steps *search, int32_t value)
{
    const hs_instruction *wide = &hs_node_at(graph, value)->instruction;
    search->narrowing.counts_values = false;
    if (wide->op != HS_OP_TO_F64_I32)
        return;
    int32_t integer = wide->operands[0];
    int64_t low = (int64_t)hs_node_at(graph, integer)->low;
    int64_t span = (int64_t)hs_node_at(graph, integer)->high - low;
    search->own_bits = 64 - __builtin_clzll((uint64_t)span | 1);
    int64_t most = hs_min(hs_min(search->budget / HS_DIGIT_BYTES, MOST_COUNTED_DIGITS),
                          hs_product(search->slab.shape.extent, search->slab.shape.axes));
    if (search->own_bits > MOST_COUNTED_BITS || search->slab.cells << search->own_bits > most)
        return;
    search->narrowing.counts_values = true;
    search->narrowing.least_value = low;
    search->own_digit = hs_apply(graph, HS_OP_SUBTRACT_I64, integer, hs_integer(graph, low));
}

void hs_choose_keys(hs_graph *graph, hs_search_steps *search)
{
    search->key = hs_apply(graph, HS_OP_KEY_F64, search->slab.value, HS_NONE);
    find_own_digit(graph, search, search->slab.value);
}

static int64_t count_ranges(const hs_search_steps *search)
{
    return search->slab.cells * hs_ranges_per_cell(&search->narrowing);
}

/* Returns the resource of a table with one word for each range, which holds for one pass. */
static int32_t range_table(hs_job *job, const hs_search_steps *search, const uint64_t *words)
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
static int32_t range_word(hs_job *job, const hs_search_steps *search, const uint64_t *words,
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
static int32_t find_range(hs_job *job, const hs_search_steps *search, int32_t cell)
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

static hs_sink *plan_collecting(hs_job *job, hs_search_steps *search, int32_t where, int32_t range)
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
static int64_t few_candidates(const hs_search_steps *search)
{
    int64_t few = search->narrowing.weighted ? FEW_WEIGHTED_CANDIDATES : FEW_CANDIDATES;
    return hs_min(search->budget / HS_CANDIDATE_BYTES,
                  hs_max(few, FEW_CANDIDATES_A_RANGE * count_ranges(search)));
}

/* Chooses as many digits as stay in a core's cache, or more if that should save a pass. The first
 * pass has no range to cut yet, so more would not help it. */
static int choose_digit_bits(const hs_search_steps *search)
{
    int64_t digits = hs_min(CACHED_DIGITS / count_ranges(search), MOST_DIGITS);
    int64_t excess = UNEVENNESS * search->narrowing.candidates / few_candidates(search);
    if (search->narrowing.counted)
        digits = hs_max(digits, hs_min(excess, MOST_DIGITS));
    digits =
        hs_min(digits, hs_min(search->budget / HS_DIGIT_BYTES, INT32_MAX) / count_ranges(search));
    return 63 - __builtin_clzll((uint64_t)hs_max(digits, HS_LEAST_DIGITS));
}

/* `range` counts through the slab, and `in_cell` within a cell. `offset` is the key less the start
 * of its range. */
static hs_sink *plan_narrowing(hs_job *job, hs_search_steps *search, int32_t where, int32_t range,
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

hs_sink *hs_plan_search_step(hs_job *job, hs_search_steps *search)
{
    hs_graph *graph = &job->graph;
    const hs_narrowing *narrowing = &search->narrowing;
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
    return collects ? plan_collecting(job, search, where, range)
                    : plan_narrowing(job, search, where, range, in_cell, offset);
}
