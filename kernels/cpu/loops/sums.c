/* One loop serves every form of summand and every type of factor. It branches on them once for a
 * group of registers, which costs little beside the arithmetic since it always goes the same way.
 * Only the plain sum of one float has so little arithmetic that it gets loops of its own. */
#include "cpu/loops/sums.h"

#include "cpu/loops/factors.h"

/* Enough partial sums to hide the latency of an addition. */
enum { WAYS = 4, GROUP = WAYS * DOUBLES };

/* What a loop is built for. The functions below take this as a constant. */
typedef enum { LONE_F32, LONE_F64, PLAIN, COMPENSATED } variant;

/* Turns the values of the first factor into summands of two or three. */
HS_INLINE void multiply(doubles *terms, variant loop, const hs_summands *from, stretch part)
{
    doubles second[WAYS];
    doubles third[WAYS];
    if (from->squares) {
        EACH_WAY (way, part.ways)
            second[way] = terms[way];
    } else {
        load_factor(second, &from->factors[1], part);
    }
    if (loop == PLAIN || from->factor_count == 2) {
        if (loop == PLAIN || from->form == HS_SUMMAND_PRODUCT) {
            EACH_WAY (way, part.ways)
                terms[way] *= second[way];
        } else {
            EACH_WAY (way, part.ways)
                terms[way] = product_error(terms[way], second[way]);
        }
        return;
    }
    load_factor(third, &from->factors[2], part);
    if (from->form == HS_SUMMAND_PRODUCT) {
        EACH_WAY (way, part.ways)
            terms[way] = terms[way] * second[way] * third[way];
    } else if (from->form == HS_SUMMAND_LAST_ERROR) {
        EACH_WAY (way, part.ways)
            terms[way] = product_error(terms[way] * second[way], third[way]);
    } else {
        EACH_WAY (way, part.ways)
            terms[way] = product_error(terms[way] * second[way], third[way]) +
                         product_error(terms[way], second[way]) * third[way];
    }
}

/* A summand that is NaN for another reason, as infinity times zero is, stays so. */
HS_INLINE void skip_nan(doubles *terms, const hs_summands *from, stretch part)
{
    *from->met_nan = true;
    for (unsigned left = from->skips_nan; left; left &= left - 1) {
        doubles factor[WAYS];
        load_factor(factor, &from->factors[__builtin_ctz(left)], part);
        EACH_WAY (way, part.ways)
            terms[way] = zero_where_nan(terms[way], factor[way]);
    }
}

/* Lanes past the end of the stretch get 0. */
HS_INLINE void compute_summands(doubles *terms, variant loop, const hs_summands *from, stretch part)
{
    if (loop < PLAIN)
        load_typed(terms, loop == LONE_F32 ? HS_F32 : HS_F64, &from->factors[0], part);
    else
        load_factor(terms, &from->factors[0], part);
    if (loop >= PLAIN && from->factor_count > 1)
        multiply(terms, loop, from, part);
    if (loop >= PLAIN && from->mask)
        EACH_WAY (way, part.ways)
            terms[way] = zero_where_clear(terms[way], from->mask + part.first + way * DOUBLES);
    if (from->skips_nan && __builtin_expect(has_nan(terms, part.ways), 0))
        skip_nan(terms, from, part);
}

/* A plain sum uses only the high parts. */
HS_INLINE void add_stretch(pairs *sums, variant loop, const hs_summands *from, stretch part)
{
    doubles terms[WAYS];
    compute_summands(terms, loop, from, part);
    EACH_WAY (way, part.ways) {
        if (loop == COMPENSATED)
            sums[way] = add_to_pairs(sums[way], terms[way]);
        else
            sums[way].high += terms[way];
    }
}

/* ---- Horizontal ---- */

HS_INLINE pairs merge_sums(variant loop, pairs a, pairs b)
{
    if (loop != COMPENSATED)
        return (pairs){a.high + b.high, a.low};
    return add_to_pairs((pairs){a.high, a.low + b.low}, b.high);
}

HS_INLINE void add_row(variant loop, const hs_summands *from, uint64_t *words, int64_t plane,
                       int64_t first, int64_t end)
{
    pairs sum = {{0}, {0}};
    if (first + GROUP <= end) {
        pairs sums[WAYS] = {sum, sum, sum, sum};
        for (; first + GROUP <= end; first += GROUP)
            add_stretch(sums, loop, from, (stretch){WAYS, true, first, GROUP, first});
        sum = merge_sums(loop, merge_sums(loop, sums[0], sums[1]),
                         merge_sums(loop, sums[2], sums[3]));
    }
    for (; first + DOUBLES <= end; first += DOUBLES)
        add_stretch(&sum, loop, from, (stretch){1, true, first, DOUBLES, first});
    if (first < end)
        add_stretch(&sum, loop, from, (stretch){1, false, first, end - first, first});
    EACH_WAY (step, __builtin_ctz(DOUBLES)) {
        pairs other = {(doubles)swap_words((bytes)sum.high, 1 << step),
                       (doubles)swap_words((bytes)sum.low, 1 << step)};
        sum = merge_sums(loop, sum, other);
    }
    if (loop == COMPENSATED)
        hs_pair_add(words, plane, sum.high[0], sum.low[0]);
    else
        hs_float_add(words, sum.high[0]);
}

HS_INLINE void horizontal(variant loop, const hs_summands *from, const hs_fold_span *sum,
                          const hs_row_block *block)
{
    for (int64_t row = 0, first = block->first; row < block->rows; row++, first += block->length)
        add_row(loop, from, sum->words + block->offset + row * sum->stride, sum->plane, first,
                first + block->length);
}

/* ---- Vertical ---- */

HS_INLINE doubles load_cells(const uint64_t *words, stretch part, int way)
{
    return part.whole ? load_widened(words + way * DOUBLES, HS_F64)
                      : load_partial(words + way * DOUBLES, HS_F64, lanes_in(part, way));
}

HS_INLINE void store_cells(void *words, stretch part, int way, doubles values)
{
    if (part.whole)
        memcpy((double *)words + way * DOUBLES, &values, sizeof values);
    else
        store_partial((double *)words + way * DOUBLES, values, lanes_in(part, way));
}

/* Adds the same stretch of some rows, which are `length` apart, to cells that stay in registers. */
HS_INLINE void add_to_cells(variant loop, const hs_summands *from, uint64_t *words, int64_t plane,
                            stretch part, int rows, int64_t length)
{
    pairs sums[WAYS];
    EACH_WAY (way, WAYS)
        sums[way] =
            (pairs){load_cells(words, part, way),
                    loop == COMPENSATED ? load_cells(words + plane, part, way) : (doubles){0}};
    for (int row = 0; row < rows; row++, part.first += length, part.ahead += part.count)
        add_stretch(sums, loop, from, part);
    EACH_WAY (way, WAYS) {
        store_cells(words, part, way, sums[way].high);
        if (loop == COMPENSATED)
            store_cells(words + plane, part, way, sums[way].low);
    }
}

HS_INLINE void vertical(variant loop, const hs_summands *from, const hs_fold_span *sum,
                        const hs_row_block *block)
{
    const int rows = sum->stride ? 1 : block->rows;
    const int64_t length = block->length;
    const int64_t plane = sum->plane;
    for (int64_t row = 0; row < block->rows; row += rows) {
        uint64_t *words = sum->words + block->offset + row * sum->stride;
        int64_t first = block->first + row * length;
        int64_t i = 0;
        /* With a constant number of rows, a group needs no set-up for a loop over them. */
        for (; rows == 1 && i + GROUP <= length; i += GROUP)
            add_to_cells(loop, from, words + i, plane,
                         (stretch){WAYS, true, first + i, GROUP, first + i}, 1, length);
        for (; i + GROUP <= length; i += GROUP)
            add_to_cells(loop, from, words + i, plane,
                         (stretch){WAYS, true, first + i, GROUP, first + i * rows}, rows, length);
        if (i < length)
            add_to_cells(loop, from, words + i, plane,
                         (stretch){WAYS, false, first + i, length - i, first + i * rows}, rows,
                         length);
    }
}

#define BLOCK_SUM(direction, LOOP)                                                                \
    static void direction##_##LOOP(const hs_summands *restrict summands, const hs_fold_span *sum, \
                                   const hs_row_block *blocks, int block_count)                   \
    {                                                                                             \
        for (int b = 0; b < block_count; b++)                                                     \
            direction(LOOP, summands, sum, &blocks[b]);                                           \
    }
#define BLOCK_SUMS(direction)                                                             \
    BLOCK_SUM(direction, LONE_F32)                                                        \
    BLOCK_SUM(direction, LONE_F64)                                                        \
    BLOCK_SUM(direction, PLAIN)                                                           \
    BLOCK_SUM(direction, COMPENSATED)                                                     \
    static void direction##_plain(const hs_summands *summands, const hs_fold_span *sum,   \
                                  const hs_row_block *blocks, int block_count)            \
    {                                                                                     \
        static hs_block_sum *const loops[] = {direction##_LONE_F32, direction##_LONE_F64, \
                                              direction##_PLAIN};                         \
        loops[plain_variant(summands)](summands, sum, blocks, block_count);               \
    }

static variant plain_variant(const hs_summands *summands)
{
    hs_type type = summands->factors[0].type;
    if (summands->factor_count > 1 || summands->mask || type == HS_I32)
        return PLAIN;
    return type == HS_F32 ? LONE_F32 : LONE_F64;
}

BLOCK_SUMS(horizontal)
BLOCK_SUMS(vertical)

/* ---- One element at a time ---- */

HS_INLINE void list_stretch(double *to, const hs_summands *from, stretch part)
{
    doubles terms[WAYS];
    compute_summands(terms, COMPENSATED, from, part);
    EACH_WAY (way, part.ways)
        store_cells(to + part.first, part, way, terms[way]);
}

static void list_summands(double *to, const hs_summands *restrict summands, int count)
{
    int64_t first = 0;
    for (; first + GROUP <= count; first += GROUP)
        list_stretch(to, summands, (stretch){WAYS, true, first, GROUP, first});
    for (; first < count; first += DOUBLES)
        list_stretch(to, summands, (stretch){1, false, first, count - first, first});
}

const hs_sum_loops HS_IN_ISA(hs_sums) = {{horizontal_plain, horizontal_COMPENSATED},
                                         {vertical_plain, vertical_COMPENSATED},
                                         list_summands};
