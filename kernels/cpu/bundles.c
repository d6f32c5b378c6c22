/* Chooses the folds that are bundled, and keeps the bundles' memory. */
#include "cpu/bundles.h"

enum {
    MAX_BUNDLES = (8 << 20) / sizeof(hs_sum_bundle), /* of all reducers together */
    /* If a reducer has more cells than fit, the state of a tile may still have no more than this.
     */
    TILE_CELLS = 1 << 13,
    MIN_DEPTH = 16 /* With fewer elements in a cell, flushing would cost as much as was saved. */
};

/* A count takes a place that would otherwise stay empty. */
static void choose_folds(hs_accumulator *accumulator)
{
    hs_bundles *bundles = &accumulator->bundles;
    for (int k = 0; k < accumulator->reducer->fold_count; k++)
        if (accumulator->addends[k] == HS_ADD_PAIR)
            bundles->folds[bundles->fold_count++] = (uint8_t)k;
    for (int k = 0; k < accumulator->reducer->fold_count; k++)
        if (accumulator->addends[k] == HS_ADD_ONE && bundles->fold_count % HS_BUNDLE_SUMS)
            bundles->folds[bundles->fold_count++] = (uint8_t)k;
}

static int64_t bundles_per_cell(const hs_bundles *bundles)
{
    return hs_ceil_div(bundles->fold_count, HS_BUNDLE_SUMS);
}

static bool fill_ones(hs_executor *executor)
{
    double *ones = hs_executor_allocate(executor, executor->width, sizeof *ones);
    for (int i = 0; ones && i < executor->width; i++)
        ones[i] = 1;
    executor->scratch.ones = ones;
    return ones != NULL;
}

bool hs_bundles_open(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    int64_t elements = hs_product(scan->shape.extent, scan->shape.axes);
    int64_t room = MAX_BUNDLES;
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        hs_bundles *bundles = &executor->accumulators[r].bundles;
        int64_t cells = hs_cell_count(&scan->reducers[r], scan->shape.extent, scan->shape.axes);
        choose_folds(&executor->accumulators[r]);
        if (!scan->reducers[r].bin_axes || bundles->fold_count < 2 || cells > elements / MIN_DEPTH)
            continue;
        int64_t fitting = room / bundles_per_cell(bundles);
        bundles->capacity = (int32_t)(cells <= fitting ? cells : hs_min(fitting, TILE_CELLS));
        room -= bundles->capacity * bundles_per_cell(bundles);
        bundles->sums = hs_executor_allocate(
            executor, bundles->capacity * bundles_per_cell(bundles), sizeof *bundles->sums);
        if (!bundles->sums || (!executor->scratch.ones && !fill_ones(executor)))
            return false;
    }
    return true;
}

unsigned hs_bundled_folds(const hs_accumulator *accumulator)
{
    const hs_bundles *bundles = &accumulator->bundles;
    unsigned folds = 0;
    for (int k = 0; k < bundles->fold_count && accumulator->state.cells <= bundles->capacity; k++)
        folds |= 1U << bundles->folds[k];
    return folds;
}

hs_sum_bundle *hs_use_bundles(hs_accumulator *accumulator, int first)
{
    hs_bundles *bundles = &accumulator->bundles;
    bundles->pending = (int32_t)accumulator->state.cells;
    return bundles->sums + first / HS_BUNDLE_SUMS * bundles->pending;
}

void hs_clear_bundles(hs_accumulator *accumulator)
{
    hs_bundles *bundles = &accumulator->bundles;
    if (bundles->pending)
        memset(bundles->sums, 0,
               bundles_per_cell(bundles) * bundles->pending * sizeof *bundles->sums);
    bundles->pending = 0;
}

void hs_flush_bundles(const hs_executor *executor, hs_accumulator *accumulator)
{
    enum { CHUNK = 256 }; /* So many bundles stay in the L1 cache for all of their sums. */
    const hs_bundles *bundles = &accumulator->bundles;
    const hs_state *state = &accumulator->state;
    for (int64_t cell = 0; cell < bundles->pending; cell += CHUNK) {
        for (int k = 0; k < bundles->fold_count; k++) {
            const hs_fold *fold = &accumulator->reducer->folds[bundles->folds[k]];
            executor->loops.sums->merge_bundles(
                fold->kind,
                (hs_fold_span){state->words + fold->word * state->cells + cell, state->cells, 1},
                hs_use_bundles(accumulator, k) + cell, k % HS_BUNDLE_SUMS,
                hs_min(CHUNK, bundles->pending - cell));
        }
    }
    hs_clear_bundles(accumulator);
}
