/* A finisher says at run time which folds make up each of its sums, and so a loop over
 * hs_finish_cell does not vectorise. The statistics of sums therefore take two steps, for some
 * cells at a time. The first reads each sum into one pair of words. The second finishes those with
 * a finisher that is a constant. The bits are the same, since reading a pair again changes nothing.
 */
#include "cpu/loops/finish.h"

#include "common/finish.h"
#include "cpu/loops/isa.h"

enum { CHUNK = 128, SUMS = 6 };

#define PAIR_AT(number)                                                           \
    {                                                                             \
        .count = 1, .folds = { {.kind = HS_FOLD_SUM_PAIR, .word = 2 * (number)} } \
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

static void read_any_fold(const hs_fold *fold, hs_cell first, uint64_t *pairs, int count)
{
    if (fold->kind == HS_FOLD_SUM_FLOAT)
        read_fold(HS_FOLD_SUM_FLOAT, *fold, first, pairs, count);
    else if (fold->kind == HS_FOLD_SUM_PAIR)
        read_fold(HS_FOLD_SUM_PAIR, *fold, first, pairs, count);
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
#define OF_PAIRS(KIND)                                                                    \
    {                                                                                     \
        .kind = HS_FINISH_##KIND, .type = HS_F64, .count = PAIR_AT(0), .sum = PAIR_AT(1), \
        .squares = PAIR_AT(2), .paired_sum = PAIR_AT(3), .paired_squares = PAIR_AT(4),    \
        .products = PAIR_AT(5), .scale = 1                                                \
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
        HS_EACH (i, count)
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
