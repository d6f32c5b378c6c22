/* An input is read directly if its tiles decode it about once. Otherwise it is cached if windows
 * within the budget make that so, and staged if what remains costs more than staging does. */
#include "plan/decoding.h"

#include <stdlib.h>

#define ABOUT_ONCE 1.15
/* Decoding once, copying, and reading the copy, in units of decoding once. The second is just over
 * 2, so that a difference of two distant slices needs no disk. */
#define MEMORY_STAGING_COST 1.5
#define SCRATCH_STAGING_COST 2.05
/* A cache decodes whole chunks, and they then come from memory rather than from a core's cache.
 * This is what that costs, and what it costs to read a stored byte again from the page cache, in
 * units of decoding a byte. */
#define CACHE_COST 2.1
#define REREADING_COST 0.5
/* No input is staged to save less than this share of what the scans read. */
#define NEGLIGIBLE 0.1
/* A thread that stages holds about so many chunks, and may take so much whatever the budget. */
#define STAGED_CHUNKS 3.0
#define SMALL_STAGING_BYTES (32.0 * HS_MIB)
#define MOST_REPEATS 3.0 /* Decoding an input more often than this earns a warning. */

typedef struct {
    hs_decoding_plan *plan;
    const hs_decoding_options *options;
    hs_encoded_input *inputs, *end;
} chooser;

static double bytes_of(const hs_encoded_input *input, const hs_use *use)
{
    hs_slab slab;
    return hs_whole_slab(use, &slab) ? hs_slab_decoded_bytes(input->layout, &slab) : 0;
}

static bool count_input(hs_encoded_input *input, int ranks)
{
    const hs_storage_layout *layout = input->layout;
    const hs_use *uses = input->uses.items;
    input->by_fetch = input->by_tile = 0;
    for (int32_t k = 0; k < input->uses.count; k++) {
        input->by_fetch += bytes_of(input, &uses[k]);
        input->by_tile += hs_count_by_tile(layout, &uses[k]);
    }
    if (!hs_count_by_rank(layout, uses, input->uses.count, 1, &input->once))
        return false;
    input->by_rank = input->once;
    if (ranks > 1 && input->by_tile > ABOUT_ONCE * input->once &&
        !hs_count_by_rank(layout, uses, input->uses.count, ranks, &input->by_rank))
        return false;
    /* A chunk that is too large for memory is decoded to disk, where a rank's tiles share it. */
    if (!layout->whole_chunks)
        input->by_tile = input->by_rank;
    input->worst = input->by_tile;
    return true;
}

/* Such inputs meet the tiles alike, so they are given the same way in one step. */
static bool are_chunked_alike(const hs_encoded_input *a, const hs_encoded_input *b)
{
    const hs_fetch *first = a->uses.items->fetch;
    const hs_fetch *second = b->uses.items->fetch;
    size_t axes = (size_t)first->axes;
    return first->axes == second->axes && memcmp(first->scan_axis, second->scan_axis, axes) == 0 &&
           memcmp(a->layout->chunk, b->layout->chunk, axes * sizeof *a->layout->chunk) == 0;
}

/* Chooses windows for the inputs that are marked as cached, and sizes their caches. If they exceed
 * the budget, it sets *largest to the input that needs most. */
static bool size_caches(const chooser *c, hs_cached_input *cached, hs_encoded_input **largest)
{
    hs_decoding_plan *plan = c->plan;
    int32_t count = 0;
    for (const hs_encoded_input *input = c->inputs; input < c->end; input++) {
        if (input->way == HS_CACHED)
            cached[count++] = (hs_cached_input){
                .layout = input->layout, .uses = input->uses.items, .use_count = input->uses.count};
    }
    if (!hs_choose_windows(plan->leads.items, plan->leads.count, cached, count,
                           &c->options->windows, &plan->windows))
        return false;
    double needed = 0;
    for (int32_t k = 0; k < count; k++)
        needed += cached[k].window_bytes;
    /* With space for two windows, the chunks that they share are still there for the second. */
    double most = hs_window_count(&plan->windows) > 1 ? 2 : 1;
    double factor = fmin(c->options->windows.budget / fmax(needed, 1), most);
    *largest = NULL;
    for (hs_encoded_input *input = c->inputs; input < c->end; input++) {
        if (input->way != HS_CACHED)
            continue;
        input->cache_bytes = (int64_t)ceil(cached->window_bytes * factor);
        input->worst = fmin(input->by_rank * cached->repeats, input->by_tile);
        if (factor < 1 && (!*largest || input->cache_bytes > (*largest)->cache_bytes))
            *largest = input;
        cached++;
    }
    return true;
}

static bool wants_cache(const hs_encoded_input *input, const hs_decoding_options *options)
{
    if (!input->layout->whole_chunks || input->once == 0)
        return false;
    return options->is_forced ? options->forced == HS_CACHED
                              : input->by_tile > ABOUT_ONCE * input->by_rank;
}

static bool choose_caches(const chooser *c)
{
    for (hs_encoded_input *input = c->inputs; input < c->end; input++) {
        if (input->way != HS_STAGED)
            input->way = wants_cache(input, c->options) ? HS_CACHED : HS_DIRECT;
    }
    hs_cached_input *cached = hs_allocate(c->plan->inputs.count, sizeof *cached);
    hs_encoded_input *largest = NULL;
    bool ok = cached;
    while (ok && (ok = size_caches(c, cached, &largest)) && largest) {
        for (hs_encoded_input *input = c->inputs; input < c->end; input++) {
            if (input->way == HS_CACHED && are_chunked_alike(input, largest)) {
                input->way = HS_DIRECT;
                input->worst = input->by_tile;
            }
        }
    }
    free(cached);
    return ok;
}

static double count_by_strip(const hs_encoded_input *input, const hs_use *use)
{
    return use->strips->used ? hs_count_by_strip(input->layout, use)
                             : hs_count_by_tile(input->layout, use);
}

/* Scans that go in strips do without a cache, unless they overlap much. They keep its windows, so
 * that the stored bytes come from the disk only once. */
static void consider_blocks(hs_encoded_input *input, const hs_decoding_options *options)
{
    const hs_storage_layout *layout = input->layout;
    double bytes = 0;
    input->by_blocks = false;
    if (!layout->block_bytes || input->way == HS_STAGED || input->once == 0)
        return;
    for (const hs_use *use = input->uses.items; use < input->uses.items + input->uses.count;
         use++) {
        input->by_blocks |=
            use->strips->used && hs_shapes_tiles(use->task, use->tiling, use->fetch);
        bytes += count_by_strip(input, use);
    }
    double density = (double)layout->stored_bytes / layout->decoded_bytes;
    double cost = bytes + REREADING_COST * density * fmax(input->by_tile - input->by_rank, 0);
    if (input->way == HS_CACHED)
        input->by_blocks &= !options->is_forced && cost <= CACHE_COST * input->by_rank;
    if (input->by_blocks) {
        input->way = HS_DIRECT;
        input->worst = cost;
    }
}

/* Whether some scan's tile is far too large only because it must not cut chunks such as these. */
static bool inflates_a_tile(const hs_encoded_input *input)
{
    for (const hs_use *use = input->uses.items; use < input->uses.items + input->uses.count;
         use++) {
        if (use->tiling->oversized && hs_shapes_tiles(use->task, use->tiling, use->fetch))
            return true;
    }
    return false;
}

/* Staging holds whole decoded chunks, several times over, which scans that go by blocks never do.
 */
static bool is_too_large_to_stage(const chooser *c, const hs_encoded_input *input)
{
    const hs_storage_layout *layout = input->layout;
    double chunk = (double)(hs_product(layout->chunk, layout->shape.axes) * layout->record_size);
    return input->by_blocks &&
           STAGED_CHUNKS * chunk > fmax(c->options->windows.budget, SMALL_STAGING_BYTES);
}

/* What staging the input costs, in units of decoding it once, or INFINITY if there is no space. */
static double staging_cost(const chooser *c, const hs_encoded_input *input, double staged)
{
    double bytes = staged + input->once;
    if (input->way == HS_STAGED || input->once == 0 || is_too_large_to_stage(c, input))
        return INFINITY;
    if (bytes / c->options->ranks <= c->options->windows.budget)
        return MEMORY_STAGING_COST;
    return bytes <= c->options->scratch_bytes ? SCRATCH_STAGING_COST : INFINITY;
}

/* Of inputs that inflate a tile, the smallest is the cheapest to get out of the way. Otherwise the
 * one that wastes most goes first, since the others may fit the tiles that are then chosen. */
static const hs_encoded_input *first_to_stage(const chooser *c, double staged)
{
    const hs_encoded_input *smallest = NULL;
    const hs_encoded_input *wasteful = NULL;
    double most = NEGLIGIBLE * c->options->scanned_bytes;
    for (const hs_encoded_input *input = c->inputs; input < c->end; input++) {
        double cost = staging_cost(c, input, staged);
        if (isinf(cost))
            continue;
        if (c->options->is_forced)
            return c->options->forced == HS_STAGED ? input : NULL;
        if (inflates_a_tile(input) && (!smallest || input->once < smallest->once))
            smallest = input;
        if (input->worst > cost * input->once && input->worst - input->once > most) {
            most = input->worst - input->once;
            wasteful = input;
        }
    }
    return smallest ? smallest : wasteful;
}

static double staged_bytes(const chooser *c)
{
    double staged = 0;
    for (const hs_encoded_input *input = c->inputs; input < c->end; input++)
        staged += input->way == HS_STAGED ? input->once : 0;
    return staged;
}

static bool stage_more(const chooser *c)
{
    double staged = staged_bytes(c);
    const hs_encoded_input *first = first_to_stage(c, staged);
    for (hs_encoded_input *input = c->inputs; first && input < c->end; input++) {
        bool follows = are_chunked_alike(input, first) &&
                       input->worst / input->once >= first->worst / first->once / ABOUT_ONCE;
        if (input == first || (follows && !isinf(staging_cost(c, input, staged + first->once)))) {
            staged += input == first ? 0 : input->once;
            input->way = HS_STAGED;
        }
    }
    return first;
}

/* `worst` assumes that nothing is left in any cache from one window or tile to the next. The truth
 * lies between that and the best case, so the forecast keeps within a small factor of both. */
static double expected_bytes(const hs_encoded_input *input)
{
    if (input->way == HS_STAGED)
        return input->once;
    if (input->way == HS_CACHED)
        return sqrt(input->by_rank * input->worst);
    double best = fmax(input->by_fetch, input->by_rank);
    return fmin(input->worst, fmax(1.4 * best, input->worst / 1.4));
}

/* Divides an input's forecast among its fetches, by their sizes. */
static void forecast(const chooser *c, const hs_encoded_input *input)
{
    double waste = expected_bytes(input) - input->once;
    bool lacks_scratch = !is_too_large_to_stage(c, input) &&
                         waste > (MOST_REPEATS - 1) * input->once &&
                         waste > NEGLIGIBLE * c->options->scanned_bytes &&
                         isinf(staging_cost(c, input, staged_bytes(c)));
    double each = input->by_fetch > 0 ? expected_bytes(input) / input->by_fetch : 0;
    for (const hs_use *use = input->uses.items; use < input->uses.items + input->uses.count;
         use++) {
        use->fetch->way = input->way;
        use->fetch->lacks_scratch = lacks_scratch;
        use->fetch->decoded_bytes = input->by_blocks && input->way == HS_DIRECT
                                        ? count_by_strip(input, use)
                                        : each * bytes_of(input, use);
    }
}

bool hs_choose_decoding(hs_decoding_plan *plan, const hs_decoding_options *options,
                        bool *stages_more)
{
    chooser c = {plan, options, plan->inputs.items, plan->inputs.items + plan->inputs.count};
    for (hs_encoded_input *input = c.inputs; input < c.end; input++) {
        if (input->way != HS_STAGED && !count_input(input, options->ranks))
            return false;
    }
    if (!choose_caches(&c))
        return false;
    for (hs_encoded_input *input = c.inputs; input < c.end; input++)
        consider_blocks(input, options);
    *stages_more = stage_more(&c);
    for (const hs_encoded_input *input = c.inputs; input < c.end && !*stages_more; input++)
        forecast(&c, input);
    return true;
}
