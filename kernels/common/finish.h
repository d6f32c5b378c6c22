/* Finishers, which turn the accumulated folds of a cell into a statistic: a sum and a count into a
 * mean, for example. A statistic's plan fills in an hs_finisher, and the host or the GPU calls
 * hs_finish_cell for each cell.
 *
 * They use double-double arithmetic, which carries about 106 bits, so that a variance survives the
 * subtraction of two nearly equal sums. Every operation is correctly rounded, so all devices give
 * the same bits. */
#ifndef HS_COMMON_FINISH_H
#define HS_COMMON_FINISH_H

#include "common/double_double.h"
#include "common/scan.h"

/* clang-format off */
#define HS_FINISH_KINDS(X) \
    X(INTEGER_SUM) X(SUM) X(SUM_AND_SQUARES) X(MEAN) X(VARIANCE) X(DEVIATION) X(COVARIANCE) \
    X(CORRELATION) X(SLOPE) X(FLOAT_EXTREME) X(INTEGER_EXTREME) X(POSITION) X(ANY) X(ALL)
/* clang-format on */

#define HS_FINISH_ENUMERATOR(name) HS_FINISH_##name,
/* With HS_FINISH_NONE, each word of a cell is a column as it is. */
typedef enum { HS_FINISH_NONE, HS_FINISH_KINDS(HS_FINISH_ENUMERATOR) } hs_finish_kind;

/* A sum that is split among several folds. If `count` is 0, it is `fixed` in every cell. */
typedef struct {
    int count;
    hs_fold folds[HS_MAX_FOLDS];
    int limb_bits; /* each fold of integers is worth 2^limb_bits times the one before */
    double fixed;
} hs_summation;

typedef struct hs_finisher {
    hs_finish_kind kind;
    bool exact;         /* it finishes second moments under --exact */
    const char *name;   /* of the statement, for the host's messages */
    hs_type type;       /* of the result */
    int32_t sizes[2];   /* of its columns, of which the second may be absent and then has 0 */
    hs_summation count; /* of elements, or of their weights */
    hs_summation sum, squares;
    /* These are the sums of the second argument, of its squares, and of its products with the
     * first. */
    hs_summation paired_sum, paired_squares, products;
    hs_fold extreme;
    hs_type key_type;     /* of the values that `extreme` folds */
    double scale, offset; /* they unpack what was folded as stored; else 1 and 0 */
    uint64_t fill;        /* of an integer extreme's empty cells, which column 1 may mark */
} hs_finisher;

/* What hs_finish_cell may have to say about a cell of integers. Each remark is a bit, and a
 * graver one is greater. */
enum {
    HS_CELL_IS_EMPTY = 1,   /* it has no extreme, and was given `fill` */
    HS_CELL_HOLDS_FILL = 2, /* its extreme happens to equal `fill` */
    HS_CELL_OVERFLOWS = 4   /* its sum passes 64 bits */
};

HS_INLINE bool hs_finisher_remarks(const hs_finisher *finisher)
{
    return finisher->kind == HS_FINISH_INTEGER_SUM ||
           (finisher->kind == HS_FINISH_INTEGER_EXTREME && finisher->count.fixed == 0);
}

/* A generated kernel has types of its own in place of hs_finisher and hs_summation, in which all
 * that decides a branch is a constant (cuda/device/finishing.cuh). There the functions that take
 * them are templates. Such a kernel finishes no exact sums, and no moments under --exact. */
#ifdef __CUDACC_RTC__
#define HS_FOR_ANY(type) template <typename type>
#define HS_KNOWN_KIND(finisher, given) (finisher)->kind
enum { HS_FINISHES_EXACT_SUMS = 0 };
#else
#define HS_FOR_ANY(type)
#define HS_KNOWN_KIND(finisher, given) given
enum { HS_FINISHES_EXACT_SUMS = 1 };
#endif

/* One cell of a state. Its word w is words[w * plane]. */
typedef struct {
    const uint64_t *words;
    int64_t plane;
} hs_cell;

HS_INLINE uint64_t hs_fold_word(hs_cell cell, const hs_fold *fold, int word)
{
    return cell.words[(fold->word + word) * cell.plane];
}

/* Processors differ in the sign and payload of the NaN that they make, so every NaN in a result is
 * replaced by one. */
HS_INLINE double hs_plain_f64(double value)
{
    return hs_f64_from_bits(value != value ? UINT64_C(0x7ff8) << 48 : hs_f64_bits(value));
}

HS_INLINE float hs_plain_f32(double value)
{
    return hs_f32_from_bits(value != value ? 0x7fc00000U : hs_f32_bits((float)value));
}

HS_INLINE hs_double_double hs_dd_of_integer(int64_t integer)
{
    const uint64_t exact = UINT64_C(1) << 53;
    if ((uint64_t)integer + exact < 2 * exact)
        return hs_dd((double)integer, 0);
    int32_t low = (int32_t)(integer & INT32_MAX);
    return hs_fast_two_sum((double)(integer - low), (double)low);
}

/* Returns total * 2^bits + limb. */
HS_INLINE hs_double_double hs_append_limb(hs_double_double total, int bits, hs_double_double limb)
{
    double base = (double)(INT64_C(1) << bits);
    return hs_dd_add(hs_dd(total.high * base, total.low * base), limb);
}

HS_INLINE hs_double_double hs_read_exact_sum(hs_cell cell, const hs_fold *fold)
{
    uint64_t window = hs_fold_word(cell, fold, 0);
    if (window == HS_WINDOW_NOT_FINITE)
        return hs_dd((hs_fold_word(cell, fold, 1) ? INFINITY : 0) -
                         (hs_fold_word(cell, fold, 2) ? INFINITY : 0),
                     0);
    hs_double_double total = {0, 0};
    for (int limb = 1; limb <= fold->limbs; limb++)
        total = hs_append_limb(total, fold->limb_bits,
                               hs_dd_of_integer((int64_t)hs_fold_word(cell, fold, limb)));
    int exponent = ((int)window - fold->limbs) * fold->limb_bits - 1074;
    return hs_two_sum(ldexp(total.high, exponent), ldexp(total.low, exponent));
}

HS_INLINE hs_double_double hs_read_fold(hs_cell cell, const hs_fold *fold)
{
    uint64_t word = hs_fold_word(cell, fold, 0);
    double high = hs_f64_from_bits(word);
    if (fold->kind == HS_FOLD_SUM_FLOAT)
        return hs_dd(high, 0);
    if (fold->kind == HS_FOLD_COUNT)
        return hs_dd((double)(int64_t)word, 0);
    /* After an infinity, the sum of the errors is NaN. If the errors are the greater part, their
     * own rounding has lost as much as the fast sum does. */
    if (fold->kind == HS_FOLD_SUM_PAIR)
        return isfinite(high) ? hs_fast_two_sum(high, hs_f64_from_bits(hs_fold_word(cell, fold, 1)))
                              : hs_dd(high, 0);
    if (HS_FINISHES_EXACT_SUMS && fold->kind == HS_FOLD_SUM_EXACT)
        return hs_read_exact_sum(cell, fold);
    return hs_dd_of_integer((int64_t)word);
}

/* The statistics read many sums, so the host's compiler is left free not to inline the larger
 * functions. */
#ifdef __CUDACC__
#define HS_MAY_INLINE HS_INLINE
#else
#define HS_MAY_INLINE static inline __attribute__((unused))
#endif

HS_FOR_ANY(hs_summation)
HS_MAY_INLINE hs_double_double hs_read_sum(hs_cell cell, const hs_summation *sum)
{
#ifndef __CUDACC__
    /* Without the loop below, gcc can vectorise a loop over cells. */
    if (sum->count == 1)
        return hs_read_fold(cell, sum->folds);
#endif
    hs_double_double total = {sum->fixed, 0};
    for (int k = sum->count - 1; k >= 0; k--) {
        hs_double_double part = hs_read_fold(cell, &sum->folds[k]);
        total = k == sum->count - 1 ? part : hs_append_limb(total, sum->limb_bits, part);
    }
    return total;
}

HS_FOR_ANY(hs_finisher)
HS_INLINE uint32_t hs_finish_integer_sum(const hs_finisher *finisher, hs_cell cell,
                                         uint64_t *result)
{
    __extension__ typedef __int128 wide;
    wide total = 0;
    for (int k = finisher->sum.count - 1; k >= 0; k--)
        total = total * ((wide)1 << finisher->sum.limb_bits) +
                (int64_t)hs_fold_word(cell, &finisher->sum.folds[k], 0);
    wide least = finisher->type == HS_U64 ? 0 : INT64_MIN;
    *result = (uint64_t)total;
    return total < least || total > least + UINT64_MAX ? HS_CELL_OVERFLOWS : 0;
}

HS_FOR_ANY(hs_finisher)
HS_INLINE double hs_finish_sum(const hs_finisher *finisher, hs_cell cell)
{
    return hs_read_sum(cell, &finisher->sum).high * finisher->scale +
           hs_read_sum(cell, &finisher->count).high * finisher->offset + 0.0;
}

HS_FOR_ANY(hs_finisher)
HS_INLINE double hs_finish_mean(const hs_finisher *finisher, hs_cell cell)
{
    double count = hs_read_sum(cell, &finisher->count).high;
    if (count == 0)
        return NAN;
    return hs_read_sum(cell, &finisher->sum).high / count * finisher->scale + finisher->offset;
}

/* The elements of a cell, or their weights. Several means share one division by them. */
typedef struct {
    hs_double_double total;
    double scale;      /* 1, unless the total is so small that its reciprocal might overflow */
    double reciprocal; /* of the total times `scale`, or NaN if the cell has no mean */
    bool exact;        /* as in hs_finisher */
} hs_weights;

HS_INLINE hs_weights hs_weights_of(hs_double_double total, bool exact)
{
    hs_weights weights = {total, fabs(total.high) < 0x1p-1022 ? 0x1p64 : 1, NAN, exact};
    if (total.high != 0 && isfinite(total.high))
        weights.reciprocal = 1 / (total.high * weights.scale);
    return weights;
}

/* Returns products - a * b / weights. A small cell takes longer to finish than to read, so the
 * intermediate results are not normalised. */
HS_INLINE double hs_quick_deviations(hs_weights weights, hs_double_double a, hs_double_double b,
                                     hs_double_double products)
{
    const hs_double_double count = weights.total;
    double mean = b.high * weights.scale * weights.reciprocal;
    double mean_low = fma(-mean, count.low, fma(-mean, count.high, b.high) + b.low) *
                      weights.scale * weights.reciprocal;
    double part = a.high * mean;
    double part_low = fma(a.high, mean_low, fma(a.low, mean, fma(a.high, mean, -part)));
    double high = products.high - part;
    return high + (hs_sum_error(products.high, -part, high) + (products.low - part_low));
}

/* Returns the covariance of a and b in one cell times its weights, given their sums and that of
 * their products. The two methods are about as accurate, but differ in the last bits where the mean
 * dwarfs the spread. Results under --exact keep their bits from release to release, so their method
 * must not change. */
HS_MAY_INLINE double hs_comoment(hs_weights weights, hs_double_double a, hs_double_double b,
                                 hs_double_double products)
{
    if (isnan(weights.reciprocal) || !isfinite(a.high) || !isfinite(b.high))
        return NAN;
    if (!isfinite(products.high))
        return products.high;
    double deviations =
        weights.exact
            ? hs_dd_subtract(products, hs_dd_multiply(a, hs_dd_divide(b, weights.total))).high
            : hs_quick_deviations(weights, a, b, products);
    /* What is left below this is rounding error, as when the values are all equal. */
    return fabs(deviations) <= 0x1p-100 * fabs(products.high) ? 0 : deviations;
}

HS_INLINE double hs_own_comoment(hs_weights weights, hs_double_double sum, hs_double_double squares)
{
    /* Squares that have overflowed sum to NaN where their rounding errors are infinite too. */
    if (!isfinite(squares.high))
        squares.high = INFINITY;
    double comoment = hs_comoment(weights, sum, sum, squares);
    /* The rounding errors of long sums can leave equal values a slightly negative variance, whose
     * root would be NaN. Negative weights can give a real one, but that is far larger. */
    uint64_t negative = (hs_f64_bits(comoment) ^ hs_f64_bits(squares.high)) >> 63;
    double limit = hs_f64_from_bits(hs_f64_bits(0x1p-72 * fabs(squares.high)) & (0 - negative));
    return fabs(comoment) < limit ? 0 : comoment;
}

/* Turns a comoment into a covariance. A GPU takes far longer to divide zero or NaN than another
 * number. */
HS_INLINE double hs_per_weight(double comoment, hs_weights weights)
{
    if (comoment == 0 || !isfinite(comoment))
        return comoment;
    return comoment / weights.total.high;
}

HS_FOR_ANY(hs_finisher)
HS_INLINE double hs_finish_variance(const hs_finisher *finisher, hs_cell cell)
{
    hs_weights count = hs_weights_of(hs_read_sum(cell, &finisher->count), finisher->exact);
    double comoment = hs_own_comoment(count, hs_read_sum(cell, &finisher->sum),
                                      hs_read_sum(cell, &finisher->squares));
    return hs_per_weight(comoment, count) * (finisher->scale * finisher->scale);
}

HS_INLINE double hs_correlation(double shared, double a, double b)
{
    /* A GPU takes far longer for the root of zero or NaN than for any other. */
    if (a == 0 || b == 0 || a != a || b != b)
        return NAN;
    /* One root makes the correlation of a value with itself exactly 1, but may overflow. */
    bool is_normal = isfinite(a * b) && fabs(a * b) >= 0x1p-1022;
    double spread = is_normal ? sqrt(a * b) : sqrt(a) * sqrt(b);
    if (spread == 0 || !isfinite(spread))
        return NAN;
    double ratio = shared / spread;
    return ratio > 1 ? 1 : ratio < -1 ? -1 : ratio;
}

/* Finishes a covariance, a correlation or a slope. */
HS_FOR_ANY(hs_finisher)
HS_MAY_INLINE double hs_finish_pair(const hs_finisher *finisher, hs_cell cell)
{
    hs_weights count = hs_weights_of(hs_read_sum(cell, &finisher->count), finisher->exact);
    hs_double_double a = hs_read_sum(cell, &finisher->sum);
    hs_double_double b = hs_read_sum(cell, &finisher->paired_sum);
    double shared = hs_comoment(count, a, b, hs_read_sum(cell, &finisher->products));
    if (finisher->kind == HS_FINISH_COVARIANCE)
        return hs_per_weight(shared, count);
    /* The weights cancel in a ratio of comoments, but for their sign. */
    double of_b = hs_own_comoment(count, b, hs_read_sum(cell, &finisher->paired_squares));
    if (finisher->kind == HS_FINISH_SLOPE)
        return of_b == 0 || !isfinite(of_b) ? NAN : shared / of_b + 0.0;
    return hs_correlation(count.total.high < 0 ? 0 - shared : shared,
                          hs_own_comoment(count, a, hs_read_sum(cell, &finisher->squares)), of_b);
}

/* Turns the word of an extreme back into a key, since a MIN holds complements. */
HS_INLINE uint64_t hs_extreme_key(const hs_fold *fold, uint64_t word)
{
    return fold->kind == HS_FOLD_MIN ? ~word : word;
}

HS_FOR_ANY(hs_finisher)
HS_INLINE double hs_finish_float_extreme(const hs_finisher *finisher, hs_cell cell)
{
    uint64_t word = hs_fold_word(cell, &finisher->extreme, 0);
    uint64_t key = hs_extreme_key(&finisher->extreme, word);
    if (word == 0)
        return NAN;
    return hs_is_float(finisher->key_type)
               ? hs_f64_from_key(key)
               : (double)(int64_t)(key ^ HS_SIGN_BIT) * finisher->scale + finisher->offset;
}

HS_FOR_ANY(hs_finisher)
HS_INLINE uint32_t hs_finish_integer_extreme(const hs_finisher *finisher, hs_cell cell,
                                             uint64_t *result)
{
    uint64_t word = hs_fold_word(cell, &finisher->extreme, 0);
    *result =
        hs_extreme_key(&finisher->extreme, word) ^ (finisher->key_type == HS_U64 ? 0 : HS_SIGN_BIT);
    if (finisher->count.fixed > 0)
        return 0;
    /* The plan leaves the count out only where no value has the word 0, which then means empty. */
    if (finisher->count.count ? hs_fold_word(cell, finisher->count.folds, 0) : word)
        return *result == finisher->fill ? HS_CELL_HOLDS_FILL : 0;
    *result = finisher->fill;
    return HS_CELL_IS_EMPTY;
}

/* Writes element `index` of the result's columns, and returns its remarks. `kind` is the
 * finisher's; a caller that passes a constant gets the code for that kind alone. */
HS_FOR_ANY(hs_finisher)
HS_INLINE uint32_t hs_finish_cell(const hs_finisher *finisher, hs_finish_kind kind, hs_cell cell,
                                  void *first_column, void *second_column, int64_t index)
{
    uint32_t remarks = 0;
    double real = 0;
    switch (HS_KNOWN_KIND(finisher, kind)) {
    case HS_FINISH_NONE:
        return 0;
    case HS_FINISH_INTEGER_SUM:
        return hs_finish_integer_sum(finisher, cell, (uint64_t *)first_column + index);
    case HS_FINISH_INTEGER_EXTREME:
        remarks = hs_finish_integer_extreme(finisher, cell, (uint64_t *)first_column + index);
        if (finisher->sizes[1])
            ((uint8_t *)second_column)[index] = remarks != HS_CELL_IS_EMPTY;
        return remarks;
    case HS_FINISH_POSITION:
        ((uint64_t *)first_column)[index] = ~hs_fold_word(cell, &finisher->extreme, 1);
        return 0;
    case HS_FINISH_ANY:
    case HS_FINISH_ALL:
        /* `all` counts the elements that are false. */
        ((uint8_t *)first_column)[index] =
            (hs_fold_word(cell, finisher->sum.folds, 0) == 0) == (kind == HS_FINISH_ALL);
        return 0;
    case HS_FINISH_SUM_AND_SQUARES:
        ((double *)second_column)[index] = hs_plain_f64(hs_read_sum(cell, &finisher->squares).high);
        real = hs_finish_sum(finisher, cell);
        break;
    case HS_FINISH_SUM:
        real = hs_finish_sum(finisher, cell);
        break;
    case HS_FINISH_MEAN:
        real = hs_finish_mean(finisher, cell);
        break;
    case HS_FINISH_VARIANCE:
        real = hs_finish_variance(finisher, cell);
        break;
    case HS_FINISH_DEVIATION:
        real = sqrt(hs_finish_variance(finisher, cell));
        break;
    case HS_FINISH_COVARIANCE:
    case HS_FINISH_CORRELATION:
    case HS_FINISH_SLOPE:
        real = hs_finish_pair(finisher, cell);
        break;
    case HS_FINISH_FLOAT_EXTREME:
        real = hs_finish_float_extreme(finisher, cell);
        break;
    }
    if (finisher->type == HS_F32)
        ((float *)first_column)[index] = hs_plain_f32(real);
    else
        ((double *)first_column)[index] = hs_plain_f64(real);
    return 0;
}

#endif
