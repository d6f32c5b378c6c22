/* Chooses among the loops of loops/moments.h, and flushes their bundles in time. */
#include "cpu/reduce/moments.h"

#include "cpu/accumulator.h"
#include "cpu/moments.h"
#include "cpu/prefetch.h"
#include "cpu/reduce/presence.h"

enum {
    LONG_ROW = 16, /* It is not worth a flush to add fewer elements to a cell. */
    /* The rounding errors of a plain sum grow with its length, so bundles are flushed once they
     * hold this many elements on average. */
    MAX_DEPTH = 512,
    MIN_SAMPLED = 1 << 14, /* With fewer elements in all bundles, none needs an early flush. */
    /* So many elements save about the time of a restart, and of an element that is added singly. */
    RESTART_COST = 8,
    SINGLE_COST = 3,
    OVERDRAFT = 4 * HS_MAX_WIDTH
};

/* Many slow elements, as with negative weights or huge integers, leave the rest of the state to the
 * loops of single folds. */
static bool is_worthwhile(const hs_moments *moments)
{
    return moments->folds && moments->credit > -OVERDRAFT;
}

static void prepare_input(hs_moment_input *input, const hs_vector_reduction *vector)
{
    const hs_executor *executor = vector->executor;
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_moments *moments = &accumulator->moments;
    *input = (hs_moment_input){
        .plan = &moments->plan, .bundles = moments->bundles, .mask = vector->masked.mask};
    for (int f = 0; f < HS_COUNT_OF(moments->values); f++) {
        int32_t value = moments->values[f];
        if (value == HS_NONE)
            continue;
        const void *values = executor->registers[value];
        input->factors[f] = (hs_factor_input){
            values, accumulator->reducer->bin_axes ? values : hs_upcoming(executor, value),
            executor->scan->instructions[value].type};
        for (int test = 0; vector->defers && test < accumulator->presence.count; test++)
            input->skips_nan |= (unsigned)(accumulator->presence.values[test] == value) << f;
    }
}

/* Chooses one of `count` things. It changes from vector to vector, and `draw` tells apart the
 * choices for one vector. */
static int pick(const hs_moments *moments, uint64_t draw, int count)
{
    uint64_t hash = ((uint64_t)moments->pending + draw) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (int)((hash >> 32) * (uint64_t)count >> 32);
}

/* MAX_DEPTH is only an average, and one of many bins may take most of the elements. So each vector
 * also flushes the bundle of one element at random. However they are spread, a bundle then takes
 * about as many elements between flushes as a vector has. */
static void flush_sample(const hs_executor *executor, const hs_moment_input *input, int64_t cell)
{
    const hs_bundles *bundles = &input->bundles;
    double sums[HS_BUNDLE_WORDS] = {0};
    for (int word = 0; word < HS_BUNDLE_HALF << input->plan->paired; word++) {
        double *held = bundles->sums + cell * bundles->cell_step + word * bundles->word_step;
        sums[word] = *held;
        *held = 0;
    }
    executor->loops.bundles->flush_one(input->plan, sums, bundles->words + cell, bundles->plane);
}

static unsigned account(const hs_vector_reduction *vector, const hs_moment_input *input)
{
    hs_moments *moments = &vector->accumulator->moments;
    moments->credit +=
        vector->executor->count - RESTART_COST * input->restarts - SINGLE_COST * input->singles;
    moments->pending += vector->executor->count;
    if (moments->pending > MAX_DEPTH * moments->cells + HS_MAX_WIDTH)
        hs_flush_bundles(vector->executor, vector->accumulator);
    return moments->folds;
}

/* Where the replicas take most rows, the bundles stay with them. They are flushed whenever the
 * replicas move on, so that must be seldom. */
static bool suits_bundles(const hs_accumulator *accumulator, bool to_replicas)
{
    const hs_walk *walk = &accumulator->walk;
    if (to_replicas)
        return walk->extent[1] >= LONG_ROW * accumulator->replicas.cells.copies;
    return walk->extent[0] >= HS_SHORT_KEPT_RUN;
}

unsigned hs_fold_moments(hs_vector_reduction *vector, const hs_row_block *blocks, int block_count,
                         int64_t row_stride, bool to_replicas)
{
    hs_accumulator *accumulator = vector->accumulator;
    const hs_moment_loops *loops = vector->executor->loops.moments;
    bool vertical = accumulator->walk.stride[0];
    if (!is_worthwhile(&accumulator->moments) ||
        !(vertical ? suits_bundles(accumulator, to_replicas) &&
                         hs_aim_bundles(vector->executor, accumulator, to_replicas, false)
                   : accumulator->walk.extent[0] >= LONG_ROW))
        return 0;
    if (!(accumulator->moments.folds >> accumulator->sentinel & 1))
        hs_apply_deferred_tests(vector);
    hs_moment_input input;
    prepare_input(&input, vector);
    if (!vertical)
        input.bundles =
            (hs_bundles){.words = accumulator->state.words, .plane = accumulator->state.cells};
    (vertical ? loops->vertical : loops->horizontal)(&input, blocks, block_count, row_stride);
    const hs_moments *moments = &accumulator->moments;
    if (vertical && moments->pending > MIN_SAMPLED) {
        hs_row_block block = blocks[pick(moments, 0, block_count)];
        flush_sample(vector->executor, &input,
                     block.offset + pick(moments, 1, block.rows) * row_stride +
                         pick(moments, 2, block.length));
    }
    if (input.met_nan)
        hs_apply_deferred_tests(vector);
    return account(vector, &input);
}

unsigned hs_scatter_moments(const hs_vector_reduction *vector, const hs_selection_vector *selection,
                            const int32_t *cells, int64_t first_cell)
{
    hs_executor *executor = vector->executor;
    if (!is_worthwhile(&vector->accumulator->moments) ||
        !hs_aim_bundles(executor, vector->accumulator, false, true))
        return 0;
    hs_moment_input input;
    prepare_input(&input, vector);
    input.bundles.sums += first_cell * input.bundles.cell_step;
    input.bundles.words += first_cell;
    for (int f = 0; f < HS_COUNT_OF(input.factors); f++) {
        if (!input.factors[f].values)
            continue;
        hs_summands widened = {.factors = {input.factors[f]}, .factor_count = 1};
        input.factors[f].values = hs_list_summands(executor, &widened, f, executor->count);
    }
    for (int done = 0, part = hs_prefetch_part(executor); done < selection->count; done += part) {
        executor->loops.moments->scatter(&input, cells, selection->mask ? selection->indices : NULL,
                                         done, (int)hs_min(done + part, selection->count));
        hs_prefetch_installment(&executor->prefetcher);
    }
    const hs_moments *moments = &vector->accumulator->moments;
    if (moments->pending > MIN_SAMPLED)
        flush_sample(executor, &input, cells[pick(moments, 0, selection->count)]);
    return account(vector, &input);
}
