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
 * This file goes through the slabs. steps.c plans each pass, and narrowing.c takes in its results.
 */
#include "query/lower/quantiles/search.h"

#include <stdlib.h>

#include "query/ir/graph.h"
#include "query/ir/sinks.h"
#include "query/ir/state.h"
#include "query/ir/submit.h"
#include "query/lower/copies.h"
#include "query/lower/quantiles/results.h"
#include "query/lower/quantiles/steps.h"

enum {
    SLAB_DIGITS = 16,                         /* a slab is small enough to have at least these */
    TARGET_BYTES = 4 * 8 + sizeof(hs_target), /* with its range's low, span, shift and end */
    MOST_SLAB_TARGETS = 1 << 26
};

typedef struct {
    hs_search_steps steps;
    hs_input_copies copies;
    /* The results are held whole, or else only those of the slab, which then go to the store. */
    bool held;
    double *results;
    const hs_sink *step; /* of the current pass */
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
    const hs_quantile_slab *slab = &search->steps.slab;
    hs_even_runs run = {
        .count = 1, .rows = slab->cells * search->steps.narrowing.count, .first = slab->first};
    return host->add_rows(host->context, slab->reduction->export->result.store,
                          (void *[]){search->results}, run);
}

static bool conclude_slab(hs_job *job, hs_statement_state *state)
{
    quantile_search *search = state->plan;
    hs_quantile_slab *slab = &search->steps.slab;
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
    hs_narrowing *narrowing = &search->steps.narrowing;
    if (!narrowing->counted)
        hs_add_slab_tallies(&search->steps.slab);
    if (job->options.dry_run && narrowing->counts_values)
        narrowing->candidates = 0;
    else if (job->options.dry_run)
        guess_candidates(narrowing, search->steps.digit_bits);
    else if (search->steps.digit_bits
                 ? !hs_narrow(narrowing, search->step->result, search->steps.digit_bits)
                 : !hs_settle(narrowing, search->step->result,
                              job->buffers.items[search->steps.keys_slot]))
        return false;
    state->more = search->steps.digit_bits && narrowing->candidates > 0;
    return state->more || conclude_slab(job, state);
}

static bool start_slab(hs_graph *graph, quantile_search *search)
{
    const hs_quantile_slab *slab = &search->steps.slab;
    hs_narrowing *narrowing = &search->steps.narrowing;
    if (!hs_start_quantile_slab(&search->steps.slab))
        return false;
    hs_choose_keys(graph, &search->steps);
    narrowing->counted = false;
    narrowing->cells = slab->cells;
    narrowing->results = search->results + (search->held ? slab->first * narrowing->count : 0);
    narrowing->candidates = hs_product(slab->shape.extent, slab->shape.axes);
    return true;
}

static bool resume(hs_job *job, hs_statement_state *state)
{
    hs_graph *graph = &job->graph;
    quantile_search *search = state->plan;
    const hs_narrowing *narrowing = &search->steps.narrowing;
    if (search->steps.slab.cells == 0 && !start_slab(graph, search))
        return false;
    hs_sink *sink = hs_plan_search_step(job, &search->steps);
    if (!sink)
        return false;
    sink->request.shared = sink->request.transient = true;
    search->step = sink;
    /* A pass that stores its results cannot be run again, as the last pass of a job may be. */
    state->more = search->steps.digit_bits || !search->held || !is_last_slab(&search->steps.slab);
    if (!hs_submit(job, sink))
        return false;
    /* The step's columns are freed after its pass, so the tallies must not come in a later one. */
    hs_sink *tallies[] = {search->steps.slab.invalid_tally, search->steps.slab.tally};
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
    hs_quantile_slab first = search->steps.slab;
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
    hs_quantile_slab *slab = &search->steps.slab;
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
    const hs_reduction *reduction = search->steps.slab.reduction;
    hs_narrowing *narrowing = &search->steps.narrowing;
    int64_t count = narrowing->count;
    int64_t bins = hs_cell_count(&reduction->sink->reducer, NULL, 0);
    int64_t step_bytes = hs_min(count * SLAB_DIGITS * HS_DIGIT_BYTES,
                                HS_CANDIDATE_BYTES * hs_ceil_div(reduction->cell_elements, bins));
    /* A slab with only some of the bins cannot tell how many elements it has before it narrows. */
    if (bins * (count * TARGET_BYTES + step_bytes) > search->steps.budget)
        step_bytes = hs_max(step_bytes, count * HS_LEAST_DIGITS * HS_DIGIT_BYTES);
    int64_t fitting = search->steps.budget / (count * TARGET_BYTES + step_bytes);
    search->steps.slab.most_cells = hs_max(hs_min(fitting, MOST_SLAB_TARGETS / count), 1);
    int64_t cells = hs_min(search->steps.slab.most_cells, reduction->cells);
    int64_t targets = cells * count + 1;
    uint64_t *words = hs_job_buffer(job, targets * TARGET_BYTES);
    narrowing->total =
        hs_job_buffer(job, narrowing->weighted ? cells * (int64_t)sizeof *narrowing->total : 0);
    search->steps.keys_slot = job->buffers.count;
    if (!words || !narrowing->total || !hs_job_buffer(job, 0))
        return false;
    narrowing->low = words;
    narrowing->span = words + targets;
    search->steps.shift = words + 2 * targets;
    narrowing->ends = (int64_t *)(words + 3 * targets);
    narrowing->targets = (hs_target *)(words + 4 * targets);
    return true;
}

/* Allocates the results, and creates the store for those that are not held. */
static bool place_results(hs_job *job, quantile_search *search)
{
    static const int32_t size = sizeof(double);
    const hs_reduction *reduction = search->steps.slab.reduction;
    hs_result *result = &reduction->export->result;
    search->held = hs_may_hold_quantiles(reduction);
    if (search->held &&
        !hs_reserve_memory(job, hs_quantile_bytes(reduction), reduction->statement->name_span))
        return false;
    int64_t cells =
        hs_min(reduction->cells, search->held ? INT64_MAX : search->steps.slab.most_cells);
    search->results = hs_job_buffer(job, size * cells * search->steps.narrowing.count);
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
    search->steps.slab =
        (hs_quantile_slab){.reduction = reduction,
                           .whole_value = reduction->value->node,
                           .whole_weight = statement->weight ? reduction->weight->node : HS_NONE};
    search->steps.narrowing =
        (hs_narrowing){.name = statement->name,
                       .weighted = statement->weight != NULL,
                       .is_median = !statement->parameter,
                       .quantiles = sort_quantiles(job, &reduction->fractions),
                       .count = reduction->fractions.count};
    search->steps.budget = hs_max(job->options.memory / job->multi_pass_count, 64 * HS_KIB);
    /* With weights, a digit and a candidate take nearly twice the bytes. */
    search->steps.budget /= statement->weight ? 2 : 1;
    state->resume = begin;
    state->conclude = open_copies;
    state->more = true;
    return search->steps.narrowing.quantiles && allocate_slab(job, search) &&
           place_results(job, search) && choose_copies(job, search) && begin(job, state);
}
