/* A finisher says at run time which folds make up each of its sums, and so a loop over
 * hs_finish_cell does not vectorise. The statistics of sums therefore take two steps, for some
 * cells at a time. The first reads each sum into one pair of words. The second finishes those with
 * a finisher that is a constant. The bits are the same, since reading a pair again changes nothing.
 */
#include "cpu/loops/finish.h"

#include "common/finish.h"
#include "cpu/loops/isa.h"

enum { CHUNK = 128, SUMS = 6 };

/* Like HS_EACH, for a loop with so many branches that gcc turns them into selections only under
 * this pragma. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name that the loop declares. */
#define FOR_EACH(i, count) _Pragma("omp simd") for (ptrdiff_t i = 0; i < (count); i++)

/* Sums and means need only the high part of a pair. */
#define PAIR_AT(KIND, number)                                                                   \
    {                                                                                           \
        .count = 1, .folds = {                                                                  \
            {.kind = HS_FINISH_##KIND <= HS_FINISH_MEAN ? HS_FOLD_SUM_FLOAT : HS_FOLD_SUM_PAIR, \
             .word = 2 * (number)}                                                              \
        }                                                                                       \
    }

/* Does one step of hs_read_sum for each cell, with a constant kind of fold. */
HS_INLINE void read_fold(hs_fold_kind kind, hs_fold fold, hs_cell first, uint64_t *pairs, int count)
{
    fold.kind = kind;
    HS_EACH (i, count) {
        hs_double_double part = hs_read_fold((hs_cell){first.words + i, first.plane}, &fold);
        pairs[i] = hs_f64_bits(part.high);
        pairs[CHUNK + i] = hs_f64_bits(part.low);
    }
}

/* AVX2 cannot convert 64-bit integers. Those below 2^51 in magnitude, as most are, are instead
 * added to the bits of a number whose last place is 1. Returns false if any is larger. */
static bool read_small_integers(const uint64_t *words, uint64_t *pairs, int count)
{
    const double base = 0x1.8p52;
    uint64_t excess = 0;
    HS_EACH (i, count) {
        excess |= (words[i] + (UINT64_C(1) << 51)) >> 52;
        pairs[i] = hs_f64_bits(hs_f64_from_bits(words[i] + hs_f64_bits(base)) - base);
        pairs[CHUNK + i] = 0;
    }
    return !excess;
}

/* Does as hs_read_fold, for which gcc would load the errors under a mask, which is slow. */
static void read_compensated(const uint64_t *words, int64_t plane, uint64_t *pairs, int count)
{
    HS_EACH (i, count) {
        double high = hs_f64_from_bits(words[i]);
        uint64_t finite = 0 - (uint64_t)(fabs(high) < INFINITY);
        hs_double_double sum = hs_fast_two_sum(high, hs_f64_from_bits(words[plane + i] & finite));
        pairs[i] = hs_f64_bits(sum.high);
        pairs[CHUNK + i] = hs_f64_bits(sum.low) & finite;
    }
}

static void read_any_fold(const hs_fold *fold, hs_cell first, uint64_t *pairs, int count)
{
    if ((fold->kind == HS_FOLD_COUNT || fold->kind == HS_FOLD_SUM_INT) &&
        read_small_integers(first.words + fold->word * first.plane, pairs, count))
        return;
    if (fold->kind == HS_FOLD_SUM_FLOAT)
        read_fold(HS_FOLD_SUM_FLOAT, *fold, first, pairs, count);
    else if (fold->kind == HS_FOLD_SUM_PAIR)
        read_compensated(first.words + fold->word * first.plane, first.plane, pairs, count);
    else if (fold->kind == HS_FOLD_COUNT)
        read_fold(HS_FOLD_COUNT, *fold, first, pairs, count);
    else if (fold->kind == HS_FOLD_SUM_INT)
        read_fold(HS_FOLD_SUM_INT, *fold, first, pairs, count);
    else
        read_fold(HS_FOLD_SUM_EXACT, *fold, first, pairs, count);
}

HS_INLINE void fill_pairs(double fixed, uint64_t *pairs, int count)
{
    HS_EACH (i, count) {
        pairs[i] = hs_f64_bits(fixed);
        pairs[CHUNK + i] = 0;
    }
}

HS_INLINE hs_double_double pair_at(const uint64_t *pairs, int64_t i)
{
    return hs_dd(hs_f64_from_bits(pairs[i]), hs_f64_from_bits(pairs[CHUNK + i]));
}

/* Writes hs_read_sum of each cell as a pair. The sum has at least one fold. */
__attribute__((noinline)) static void read_sum(const hs_summation *sum, hs_cell first,
                                               uint64_t *pairs, int count)
{
    uint64_t parts[2 * CHUNK];
    const int limb_bits = sum->limb_bits;
    read_any_fold(&sum->folds[sum->count - 1], first, pairs, count);
    for (int k = sum->count - 2; k >= 0; k--) {
        read_any_fold(&sum->folds[k], first, parts, count);
        HS_EACH (i, count) {
            hs_double_double total =
                hs_append_limb(pair_at(pairs, i), limb_bits, pair_at(parts, i));
            pairs[i] = hs_f64_bits(total.high);
            pairs[CHUNK + i] = hs_f64_bits(total.low);
        }
    }
}

/* The finisher of the second step. */
#define OF_PAIRS(KIND)                                                                        \
    {                                                                                         \
        .kind = HS_FINISH_##KIND, .type = HS_F64, .count = PAIR_AT(KIND, 0),                  \
        .sum = PAIR_AT(KIND, 1), .squares = PAIR_AT(KIND, 2), .paired_sum = PAIR_AT(KIND, 3), \
        .paired_squares = PAIR_AT(KIND, 4), .products = PAIR_AT(KIND, 5), .scale = 1          \
    }

/* As one loop, hs_finish_pair's correlation has too many branches even so. This takes its steps in
 * a loop each. */
HS_INLINE void correlate(const hs_finisher *of_pairs, const uint64_t *pairs, double *results,
                         int count)
{
    double of_first[CHUNK];
    double of_second[CHUNK];
    FOR_EACH (i, count) {
        hs_cell cell = {pairs + i, CHUNK};
        hs_weights weights = hs_weights_of(hs_read_sum(cell, &of_pairs->count), false);
        hs_double_double a = hs_read_sum(cell, &of_pairs->sum);
        hs_double_double b = hs_read_sum(cell, &of_pairs->paired_sum);
        double shared = hs_comoment(weights, a, b, hs_read_sum(cell, &of_pairs->products));
        results[i] = weights.total.high < 0 ? 0 - shared : shared;
        of_first[i] = hs_own_comoment(weights, a, hs_read_sum(cell, &of_pairs->squares));
        of_second[i] = hs_own_comoment(weights, b, hs_read_sum(cell, &of_pairs->paired_squares));
    }
    FOR_EACH (i, count)
        results[i] = hs_plain_f64(hs_correlation(results[i], of_first[i], of_second[i]));
}

HS_INLINE void finish_sums(hs_finish_kind kind, const hs_finisher *of_pairs,
                           const hs_finisher *finisher, const hs_state *state, double *first,
                           double *second)
{
    const hs_summation *sums[SUMS] = {&finisher->count,          &finisher->sum,
                                      &finisher->squares,        &finisher->paired_sum,
                                      &finisher->paired_squares, &finisher->products};
    uint64_t pairs[SUMS * 2 * CHUNK];
    for (int64_t start = 0; start < state->cells; start += CHUNK) {
        int count = (int)hs_min(CHUNK, state->cells - start);
        for (int s = 0; s < SUMS; s++) {
            if (sums[s]->count)
                read_sum(sums[s], (hs_cell){state->words + start, state->cells},
                         pairs + s * 2 * CHUNK, count);
            else if (start == 0)
                fill_pairs(sums[s]->fixed, pairs + s * 2 * CHUNK, count);
        }
        if (kind == HS_FINISH_CORRELATION) {
            correlate(of_pairs, pairs, first + start, count);
            continue;
        }
        FOR_EACH (i, count)
            hs_finish_cell(of_pairs, kind, (hs_cell){pairs + i, CHUNK}, first, second, start + i);
    }
}

/* The copy of the finisher tells the compiler that writing the columns does not change it. */
HS_INLINE uint32_t finish_cells(hs_finish_kind kind, const hs_finisher *given, hs_state state,
                                void *first, void *second)
{
    const hs_finisher finisher = *given;
    uint32_t greatest = 0;
    HS_EACH (i, state.cells) {
        uint32_t remark = hs_finish_cell(&finisher, kind, (hs_cell){state.words + i, state.cells},
                                         first, second, i);
        greatest = remark > greatest ? remark : greatest;
    }
    return greatest;
}

__attribute__((noinline)) static uint32_t
finish_any(const hs_finisher *finisher, const hs_state *state, void *first, void *second)
{
    return finish_cells(finisher->kind, finisher, *state, first, second);
}

/* Packed values, and moments under --exact, do not take two steps. */
#define DEFINE_LOOP(KIND)                                                              \
    __attribute__((flatten)) static uint32_t finish_##KIND(                            \
        const hs_finisher *finisher, const hs_state *state, void *first, void *second) \
    {                                                                                  \
        if (HS_FINISH_##KIND < HS_FINISH_SUM || HS_FINISH_##KIND > HS_FINISH_SLOPE)    \
            return finish_cells(HS_FINISH_##KIND, finisher, *state, first, second);    \
        if (finisher->scale != 1 || finisher->offset != 0 || finisher->exact)          \
            return finish_any(finisher, state, first, second);                         \
        static const hs_finisher of_pairs = OF_PAIRS(KIND);                            \
        finish_sums(HS_FINISH_##KIND, &of_pairs, finisher, state, first, second);      \
        return 0;                                                                      \
    }
HS_FINISH_KINDS(DEFINE_LOOP)

static uint32_t finish(const hs_finisher *finisher, const hs_state *state, void *const *columns)
{
#define LIST_LOOP(KIND) [HS_FINISH_##KIND] = finish_##KIND,
    static uint32_t (*const loops[])(const hs_finisher *, const hs_state *, void *,
                                     void *) = {HS_FINISH_KINDS(LIST_LOOP)};
    return loops[finisher->kind](finisher, state, columns[0],
                                 finisher->sizes[1] ? columns[1] : NULL);
}

const hs_finish_loops HS_IN_ISA(hs_finish) = {finish};
