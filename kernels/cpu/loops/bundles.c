/* Moves the sums of bundles from their shifts to zero, and adds them to their folds. */
#include "cpu/loops/bundles.h"

#include "common/double_double.h"
#include "cpu/loops/isa.h"

/* The most bundles that are flushed at once. */
enum { FLUSHED = 128 };

/* Returns a * b + c. The result is not normalised, so that an infinity stays in its high part. */
HS_INLINE hs_double_double multiply_add(double a, hs_double_double b, hs_double_double c)
{
    double product = a * b.high;
    double sum = product + c.high;
    return hs_dd(sum, hs_sum_error(product, c.high, sum) +
                          (fma(a, b.low, fma(a, b.high, -product)) + c.low));
}

/* Where a bundle has the sums that make one moment about zero. With the shifts a and b, the sum of
 * w (a + dx) (b + dy) is a (b W + DY) + b DX + DXDY. A first moment is the part in parentheses. */
typedef struct {
    const double *weights, *a, *dx, *b, *dy, *dxdy;
} moment_terms;

HS_INLINE hs_double_double float_moment(int order, moment_terms of, int64_t at)
{
    hs_double_double moment = hs_dd(of.weights[at], 0);
    if (order > 0)
        moment = multiply_add(of.b[at], moment, hs_dd(of.dy[at], 0));
    if (order > 1)
        moment = multiply_add(of.a[at], moment,
                              multiply_add(of.b[at], hs_dd(of.dx[at], 0), hs_dd(of.dxdy[at], 0)));
    return moment;
}

/* Where the errors have a fold, the low part goes there. Both folds then add equal values without
 * rounding, so that their variance is exactly 0. */
HS_INLINE void flush_floats(int order, moment_terms of, hs_bundles from, hs_moment_folds to,
                            int64_t cells)
{
    uint64_t *words = from.words + to.fold->word * from.plane;
    double lows[FLUSHED];
    HS_EACH (i, cells) {
        hs_double_double moment = float_moment(order, of, i * from.cell_step);
        lows[i] = moment.low;
        hs_pair_add(words + i, from.plane, moment.high, -0.0);
    }
    uint64_t *rest = to.rest ? from.words + to.rest->word * from.plane : words + from.plane;
    if (to.rest && to.rest->kind == HS_FOLD_SUM_PAIR) {
        HS_EACH (i, cells)
            hs_pair_add(rest + i, from.plane, lows[i], -0.0);
    } else {
        HS_EACH (i, cells)
            hs_float_add(rest + i, lows[i]);
    }
}

/* Unlike hs_two_sum, this has no test for infinity, which would keep a loop from SIMD. */
HS_INLINE hs_double_double two_sum(double a, double b)
{
    return hs_dd(a + b, hs_sum_error(a, b, a + b));
}

/* Weights give a moment all of its 106 bits, and the roundings of many equal flushes would add up
 * to a variance of equal values. So a fold's low word is kept small, and what that word loses goes
 * to the fold of the errors. */
HS_INLINE void flush_weighted(int order, moment_terms of, hs_bundles from, hs_moment_folds to,
                              int64_t cells)
{
    uint64_t *words = from.words + to.fold->word * from.plane;
    double lost[FLUSHED];
    HS_EACH (i, cells) {
        hs_double_double moment = float_moment(order, of, i * from.cell_step);
        hs_double_double high = two_sum(hs_f64_from_bits(words[i]), moment.high);
        hs_double_double added = two_sum(high.low, moment.low);
        hs_double_double low = two_sum(hs_f64_from_bits(words[from.plane + i]), added.high);
        /* The errors of an infinite sum are NaN, and must stay out of it. */
        uint64_t finite = 0 - (uint64_t)(fabs(high.high) < INFINITY);
        high = two_sum(high.high, hs_f64_from_bits(hs_f64_bits(low.high) & finite));
        words[i] = hs_f64_bits(high.high);
        words[from.plane + i] = hs_f64_bits(high.low);
        lost[i] = added.low + low.low;
    }
    if (to.rest)
        HS_EACH (i, cells)
            hs_float_add(from.words + to.rest->word * from.plane + i, lost[i]);
}

HS_INLINE void flush_integers(int order, moment_terms of, hs_bundles from, hs_moment_folds to,
                              int64_t cells)
{
    __extension__ typedef __int128 wide;
    for (int64_t i = 0, at = 0; i < cells; i++, at += from.cell_step) {
        wide moment = (int64_t)of.weights[at];
        if (order > 0)
            moment = (wide)(int64_t)of.b[at] * (int64_t)moment + (int64_t)of.dy[at];
        if (order > 1)
            moment = (int64_t)of.a[at] * moment + (wide)(int64_t)of.b[at] * (int64_t)of.dx[at] +
                     (int64_t)of.dxdy[at];
        if (to.rest) {
            from.words[to.rest->word * from.plane + i] += (uint64_t)(moment >> to.limb_bits);
            moment &= (INT64_C(1) << to.limb_bits) - 1;
        }
        from.words[to.fold->word * from.plane + i] += (uint64_t)moment;
    }
}

HS_INLINE void flush_moment(int order, const hs_moment_plan *plan, hs_bundles from, int word,
                            int64_t cells)
{
    hs_moment_folds to = plan->folds[word];
    if (!to.fold)
        return;
    const double *second = from.sums + (word & HS_BUNDLE_HALF) * from.word_step;
    const double *first = word == HS_PRODUCTS ? from.sums : second;
    moment_terms of = {
        from.sums + HS_WEIGHTS * from.word_step, first + HS_SHIFT_X * from.word_step,
        first + HS_SUM_X * from.word_step,       second + HS_SHIFT_X * from.word_step,
        second + HS_SUM_X * from.word_step,      from.sums + word * from.word_step};
    if (plan->weighted)
        flush_weighted(order, of, from, to, cells);
    else if (to.fold->kind == HS_FOLD_SUM_PAIR)
        flush_floats(order, of, from, to, cells);
    else
        flush_integers(order, of, from, to, cells);
}

HS_INLINE void flush_moments(const hs_moment_plan *plan, hs_bundles from, int64_t cells)
{
    static const uint8_t seconds[] = {HS_SQUARES_X, HS_PRODUCTS, HS_SQUARES_Y};
    flush_moment(0, plan, from, HS_WEIGHTS, cells);
    for (int value = 0; value <= plan->paired; value++)
        flush_moment(1, plan, from, HS_SUM_X + value * HS_BUNDLE_HALF, cells);
    for (int k = 0; k < (plan->paired ? 3 : 1); k++)
        flush_moment(2, plan, from, seconds[k], cells);
}

static void flush_one(const hs_moment_plan *plan, double *sums, uint64_t *words, int64_t plane)
{
    flush_moments(plan, (hs_bundles){sums, 0, 1, words, plane}, 1);
}

/* Each part stays in the L1 cache for all of its moments, and is made ready for SIMD there. */
static void flush(const hs_moment_plan *plan, const hs_bundles *bundles, int64_t cells)
{
    const int64_t cell_step = bundles->cell_step;
    double sums[HS_BUNDLE_WORDS * FLUSHED] = {0};
    for (int64_t first = 0; first < cells; first += FLUSHED) {
        int64_t count = hs_min(FLUSHED, cells - first);
        for (int word = 0; word < HS_BUNDLE_HALF << plan->paired; word++) {
            double *held = bundles->sums + first * cell_step + word * bundles->word_step;
            HS_EACH (i, count) {
                sums[word * FLUSHED + i] = held[i * cell_step];
                held[i * cell_step] = 0;
            }
        }
        flush_moments(plan, (hs_bundles){sums, 1, FLUSHED, bundles->words + first, bundles->plane},
                      count);
    }
}

const hs_bundle_loops HS_IN_ISA(hs_bundles) = {flush, flush_one};
