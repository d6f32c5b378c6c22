/* A fold is recognised by the factors of its summands. */
#include "cpu/moments.h"

enum {
    MAX_BUNDLE_BYTES = 8 << 20, /* of all reducers together */
    /* If a reducer has more cells than fit, the state of a tile may still need no more than this.
     */
    TILE_BYTES = 2 << 20,
    MIN_DEPTH = 6,     /* With fewer elements in a cell, flushing would cost more than was saved. */
    PLANE_PADDING = 72 /* keeps the words of a bundle out of each other's cache sets */
};

static bool is_product(const hs_accumulator *accumulator, int k)
{
    return accumulator->reducer->product_folds >> k & 1;
}

/* Says whether fold k is a sum of floats that a moment needs. Short rounding errors have a plain
 * one. */
static bool is_float_moment(const hs_accumulator *accumulator, int k)
{
    return accumulator->addends[k] == HS_ADD_PAIR ||
           (accumulator->addends[k] == HS_ADD_F64 && is_product(accumulator, k));
}

/* Lists the factors of a fold's summands, and returns their number or HS_NONE. */
static int factors_of(const hs_accumulator *accumulator, int k, int32_t *factors)
{
    const hs_fold *fold = &accumulator->reducer->folds[k];
    const hs_fold_source *source = &accumulator->sources[k];
    if (is_float_moment(accumulator, k)) {
        memcpy(factors, source->factors, sizeof source->factors);
        return source->factor_count;
    }
    if (fold->kind != HS_FOLD_SUM_INT)
        return fold->kind == HS_FOLD_COUNT ? 0 : HS_NONE;
    if (source->product.factors[0] == HS_NONE) {
        factors[0] = fold->value;
        return 1;
    }
    memcpy(factors, source->product.factors, sizeof source->product.factors);
    return 2;
}

/* Takes one factor out of a list, and returns the new length, or HS_NONE if it is not there. */
static int remove_factor(int32_t *factors, int count, int32_t value)
{
    for (int f = 0; f < count; f++) {
        if (factors[f] == value) {
            factors[f] = factors[count - 1];
            return count - 1;
        }
    }
    return HS_NONE;
}

/* Finds x and y among the factors of the second moments. Returns false if there are more. */
static bool find_values(hs_moments *moments, const hs_accumulator *accumulator)
{
    int32_t *values = moments->values;
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        int32_t factors[HS_MAX_FACTORS];
        int count = factors_of(accumulator, k, factors);
        if (moments->plan.weighted)
            count = remove_factor(factors, count, values[2]);
        for (int f = 0; count == 2 && is_product(accumulator, k) && f < count; f++) {
            int place = values[0] != HS_NONE && values[0] != factors[f];
            if (values[place] != HS_NONE && values[place] != factors[f])
                return false;
            values[place] = factors[f];
        }
    }
    moments->plan.paired = values[1] != HS_NONE;
    return values[0] != HS_NONE;
}

/* Returns the sum of a bundle that fold k is a part of, or HS_NONE. */
static int moment_of(const hs_moments *moments, const hs_accumulator *accumulator, int k)
{
    static const int by_powers[3][3] = {
        {HS_WEIGHTS, HS_SUM_Y, HS_SQUARES_Y}, {HS_SUM_X, HS_PRODUCTS}, {HS_SQUARES_X}};
    int32_t factors[HS_MAX_FACTORS];
    int count = factors_of(accumulator, k, factors);
    if ((count > 1) != is_product(accumulator, k))
        return HS_NONE;
    /* Without bins, counts have a quicker way of their own. */
    if (count == 0 && !accumulator->reducer->bin_axes)
        return HS_NONE;
    if (moments->plan.weighted)
        count = is_float_moment(accumulator, k) ? remove_factor(factors, count, moments->values[2])
                                                : HS_NONE;
    int powers[2] = {0};
    for (int f = 0; f < count; f++)
        for (int value = 0; value < 2; value++)
            powers[value] += factors[f] == moments->values[value];
    return count <= 2 && powers[0] + powers[1] == count ? by_powers[powers[0]][powers[1]] : HS_NONE;
}

/* Gives a moment its folds, and returns their bits. That is 0 unless they are one fold, or one with
 * its errors, or two limbs. */
static unsigned find_folds(hs_moments *moments, const hs_accumulator *accumulator, int moment)
{
    hs_moment_folds found = {0};
    unsigned folds = 0;
    int64_t mask = -1;
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        const hs_fold_source *source = &accumulator->sources[k];
        if (moment_of(moments, accumulator, k) != moment)
            continue;
        bool is_rest = source->form != HS_SUMMAND_PRODUCT || source->product.shift;
        const hs_fold **place = is_rest ? &found.rest : &found.fold;
        if (*place)
            return 0;
        *place = &accumulator->reducer->folds[k];
        found.limb_bits |= source->product.shift;
        mask &= source->product.mask;
        folds |= 1U << k;
    }
    if (!found.fold || found.fold->kind == HS_FOLD_SUM_FLOAT ||
        (found.rest &&
         (found.rest->kind == HS_FOLD_SUM_INT) != (found.fold->kind == HS_FOLD_SUM_INT)) ||
        mask != (found.limb_bits ? (INT64_C(1) << found.limb_bits) - 1 : -1))
        return 0;
    moments->plan.folds[moment] = found;
    return folds;
}

/* The rounding errors of a bundle cancel only if it makes all the moments. So it must take all
 * sums of floats. It sums integers exactly, and so may leave their folds to other loops. */
static bool plan_moments(hs_accumulator *accumulator, int32_t weight)
{
    hs_moments moments = {.plan.weighted = weight != HS_NONE, .values = {HS_NONE, HS_NONE, weight}};
    if (!find_values(&moments, accumulator))
        return false;
    for (int moment = 0; moment < HS_BUNDLE_WORDS; moment++)
        moments.folds |= find_folds(&moments, accumulator, moment);
    for (int k = 0; k < accumulator->reducer->fold_count; k++)
        if (is_float_moment(accumulator, k) && !(moments.folds >> k & 1))
            return false;
    for (int value = 0; value <= moments.plan.paired; value++) {
        const hs_fold *sum = moments.plan.folds[HS_SUM_X + value * HS_BUNDLE_HALF].fold;
        if (!sum && moments.plan.weighted)
            return false;
        moments.plan.limits[value] = sum && sum->kind == HS_FOLD_SUM_PAIR ? INFINITY : 0x1p53;
    }
    accumulator->moments = moments;
    return true;
}

/* Only a weighted moment has three factors, and the weight has a compensated sum of its own. */
static void find_moments(hs_accumulator *accumulator)
{
    bool weighted = false;
    for (int k = 0; k < accumulator->reducer->fold_count; k++)
        weighted |= is_product(accumulator, k) && accumulator->sources[k].factor_count == 3;
    if (!weighted)
        plan_moments(accumulator, HS_NONE);
    for (int k = 0; weighted && k < accumulator->reducer->fold_count; k++)
        if (accumulator->addends[k] == HS_ADD_PAIR && accumulator->sources[k].factor_count == 1 &&
            plan_moments(accumulator, accumulator->sources[k].factors[0]))
            return;
}

static int64_t bundle_words(const hs_moments *moments)
{
    return HS_BUNDLE_HALF << moments->plan.paired;
}

bool hs_moments_open(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    int64_t elements = hs_product(scan->shape.extent, scan->shape.axes);
    int64_t room = MAX_BUNDLE_BYTES / sizeof(double);
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        hs_accumulator *accumulator = &executor->accumulators[r];
        hs_moments *moments = &accumulator->moments;
        int64_t cells = hs_cell_count(&scan->reducers[r], scan->shape.extent, scan->shape.axes);
        find_moments(accumulator);
        if (!moments->folds || cells > elements / MIN_DEPTH)
            continue;
        int64_t words = bundle_words(moments);
        int64_t fitting = hs_max(room / words, 0);
        cells = hs_max(cells, accumulator->replicas.capacity);
        moments->capacity =
            cells <= fitting ? cells : hs_min(fitting, TILE_BYTES / (words * (int)sizeof(double)));
        room -= moments->capacity * words;
        if (!(moments->bundles.sums = hs_executor_allocate(
                  executor, (moments->capacity + PLANE_PADDING) * words, sizeof(double))))
            return false;
    }
    return true;
}

void hs_moments_begin(hs_accumulator *accumulator)
{
    hs_moments *moments = &accumulator->moments;
    if (moments->cells)
        memset(moments->bundles.sums, 0,
               (moments->cells + PLANE_PADDING) * bundle_words(moments) * sizeof(double));
    moments->cells = moments->pending = moments->credit = 0;
    if (accumulator->state.cells <= moments->capacity)
        accumulator->narrow &= ~moments->folds;
}

bool hs_aim_bundles(const hs_executor *executor, hs_accumulator *accumulator, bool to_replicas,
                    bool scattered)
{
    hs_moments *moments = &accumulator->moments;
    const hs_replicas *replicas = &accumulator->replicas;
    int64_t cells =
        to_replicas ? replicas->cells.count * replicas->cells.copies : accumulator->state.cells;
    if (cells > moments->capacity)
        return false;
    hs_bundles aimed = {moments->bundles.sums, scattered ? bundle_words(moments) : 1,
                        scattered ? 1 : cells / 8 * 8 + PLANE_PADDING,
                        to_replicas ? replicas->words : accumulator->state.words,
                        to_replicas ? replicas->capacity : cells};
    if (aimed.words != moments->bundles.words || aimed.word_step != moments->bundles.word_step)
        hs_flush_bundles(executor, accumulator);
    moments->bundles = aimed;
    moments->cells = cells;
    return true;
}

void hs_flush_bundles(const hs_executor *executor, hs_accumulator *accumulator)
{
    hs_moments *moments = &accumulator->moments;
    if (moments->cells)
        executor->loops.bundles->flush(&moments->plan, &moments->bundles, moments->cells);
    moments->cells = moments->pending = 0;
}
