/* The horizontal, vertical and scattering loops of the folds.
 *
 * Each is written once, as an inline function of the addend. The macros at the end instantiate
 * it for each constant addend, so the compiler removes the tests on that argument. */
#include "cpu/loops/folds.h"

#include "cpu/loops/doubles.h"
#include "cpu/loops/exact.h"

/* Enough partial sums to hide the latency of an addition. */
enum { LANES = 4 * DOUBLES };
/* For shorter rows, the final sum of a register's lanes costs more than SIMD saves. */
enum { LONG_ROW = 16 };

typedef int32_t __attribute__((may_alias)) narrow_word;

HS_INLINE int64_t integer_at(hs_addend addend, const void *values, int64_t i)
{
    if (addend == HS_ADD_ONE || addend == HS_ADD_NARROW_ONE)
        return 1;
    if (addend == HS_ADD_NARROW_REJECTED)
        return ((const hs_BOOL *)values)[i] - 1;
    if (addend == HS_ADD_BOOL || addend == HS_ADD_NARROW_BOOL)
        return ((const hs_BOOL *)values)[i];
    if (addend == HS_ADD_I16 || addend == HS_ADD_NARROW_I16)
        return ((const int16_t *)values)[i];
    if (addend == HS_ADD_U16 || addend == HS_ADD_NARROW_U16)
        return ((const uint16_t *)values)[i];
    if (addend == HS_ADD_U32)
        return ((const uint32_t *)values)[i];
    return addend == HS_ADD_I64 ? ((const int64_t *)values)[i] : ((const int32_t *)values)[i];
}

HS_INLINE bool is_product(hs_addend addend)
{
    return addend == HS_ADD_PRODUCT || addend == HS_ADD_PAIR_PRODUCT;
}

HS_INLINE bool is_plain_sum(hs_addend addend)
{
    return addend >= HS_ADD_F32 && addend <= HS_ADD_PRODUCT;
}

HS_INLINE bool is_pair(hs_addend addend)
{
    return addend >= HS_ADD_PAIR_F32 && addend <= HS_ADD_PAIR_PRODUCT;
}

HS_INLINE bool takes_singles(hs_addend addend)
{
    return addend == HS_ADD_F32 || addend == HS_ADD_PAIR_F32 || is_product(addend);
}

HS_INLINE double float_at(hs_addend addend, const hs_fold_input *to, int64_t i)
{
    if (!takes_singles(addend))
        return ((const double *)to->values)[i];
    double x = ((const float *)to->values)[i];
    return is_product(addend) ? x * ((const float *)to->second)[i] : x;
}

HS_INLINE void prefetch(hs_addend addend, const hs_fold_input *to, int64_t first, int count)
{
    int size = takes_singles(addend) ? sizeof(float) : sizeof(double);
    if (is_plain_sum(addend) || is_pair(addend))
        for (int byte = 0; byte < count * size; byte += HS_LINE_BYTES)
            hs_prefetch(to->upcoming, first * size + byte);
}

/* hs_arg_add without its branch. */
HS_INLINE void arg_select(uint64_t *words, int64_t plane, uint64_t key, uint64_t inverted_position)
{
    uint64_t best = words[0];
    uint64_t held = key > best ? 0 : words[plane];
    uint64_t offered = key < best ? 0 : inverted_position;
    words[0] = key > best ? key : best;
    words[plane] = offered > held ? offered : held;
}

/* Adds element i to a cell. */
HS_INLINE void add(hs_addend addend, const hs_fold_input *to, int64_t cell, int64_t i)
{
    if (addend >= HS_ADD_NARROW_ONE) {
        ((narrow_word *)to->words)[cell] += (int32_t)integer_at(addend, to->values, i);
        return;
    }
    uint64_t *words = to->words + cell;
    const uint64_t *keys = to->values;
    if (addend <= HS_ADD_I64)
        *words += (uint64_t)integer_at(addend, to->values, i);
    else if (is_plain_sum(addend))
        hs_float_add(words, float_at(addend, to, i));
    else if (is_pair(addend))
        add_to_pair(words, to->plane, float_at(addend, to, i));
    else if (addend == HS_ADD_EXACT)
        exact_add(to->fold, words, to->plane, float_at(addend, to, i));
    else if (addend == HS_ADD_KEY)
        hs_max_add(words, keys[i]);
    else
        arg_select(words, to->plane, keys[i], ~((const uint64_t *)to->second)[i]);
}

/* ---- A long row to one cell ---- */

/* Sums 16-bit integers in pairs, as 32-bit words, because widening each would take a shuffle.
 * The sum of the upper halves is kept too, which separates the two at the end. Flipping the sign
 * bit makes signed values unsigned, with a known bias that is then subtracted. */
HS_INLINE int64_t sum_16_bit(const uint16_t *values, int count, bool is_signed)
{
    uint32_t signs = is_signed ? 0x80008000U : 0;
    uint32_t both = 0;
    uint32_t uppers = 0;
    HS_EACH (i, count / 2) {
        uint32_t pair = 0;
        memcpy(&pair, values + 2 * i, sizeof pair);
        both += pair ^ signs;
        uppers += (pair ^ signs) >> 16;
    }
    uint32_t last = count % 2 ? values[count - 1] ^ (signs >> 16) : 0;
    return (int64_t)(both - (uppers << 16) + uppers + last) - count * (int64_t)(signs >> 16);
}

/* Sums 32-bit integers without widening them. The sum of their upper halves tells how often the
 * whole sum has wrapped. */
HS_INLINE int64_t sum_32_bit(const int32_t *values, int count, bool is_signed)
{
    uint32_t wrapped = 0;
    int32_t uppers = 0;
    HS_EACH (i, count) {
        wrapped += (uint32_t)values[i];
        uppers += is_signed ? values[i] >> 16 : (int32_t)((uint32_t)values[i] >> 16);
    }
    return (int64_t)uppers * (1 << 16) + (wrapped - ((uint32_t)uppers << 16));
}

/* The sum of absolute differences from zero adds eight bytes in one step. */
HS_INLINE uint64_t sum_bytes(const uint8_t *values, int count)
{
    uint32_t sum = 0;
    int i = 0;
#ifdef __AVX512BW__
    __m512i wide = _mm512_setzero_si512();
    for (; i + 64 <= count; i += 64)
        wide += _mm512_sad_epu8(_mm512_loadu_si512(values + i), _mm512_setzero_si512());
    sum = (uint32_t)_mm512_reduce_add_epi64(wide);
#endif
#ifdef __SSE2__
    __m128i sums = _mm_setzero_si128();
    for (; i + 16 <= count; i += 16)
        sums = _mm_add_epi64(sums, _mm_sad_epu8(_mm_loadu_si128((const __m128i *)(values + i)),
                                                _mm_setzero_si128()));
    sum += (uint32_t)(sums[0] + sums[1]);
#endif
    for (; i < count; i++)
        sum += values[i];
    return sum;
}

HS_INLINE uint64_t sum_integers(hs_addend addend, const hs_fold_input *to, int first, int count)
{
    if (addend == HS_ADD_I16 || addend == HS_ADD_U16)
        return (uint64_t)sum_16_bit((const uint16_t *)to->values + first, count,
                                    addend == HS_ADD_I16);
    if (addend == HS_ADD_BOOL)
        return sum_bytes((const uint8_t *)to->values + first, count);
    if (addend == HS_ADD_I32 || addend == HS_ADD_U32)
        return (uint64_t)sum_32_bit((const int32_t *)to->values + first, count,
                                    addend == HS_ADD_I32);
    uint64_t sum = 0;
    HS_EACH (i, count)
        sum += (uint64_t)integer_at(addend, to->values, first + i);
    return sum;
}

HS_INLINE doubles load(hs_addend addend, const hs_fold_input *to, int64_t first)
{
    if (!takes_singles(addend))
        return load_doubles((const double *)to->values + first);
    doubles x = load_singles((const float *)to->values + first);
    return is_product(addend) ? x * load_singles((const float *)to->second + first) : x;
}

HS_INLINE doubles load_last(hs_addend addend, const hs_fold_input *to, int64_t first, int count)
{
    if (!takes_singles(addend))
        return load_partial((const double *)to->values + first, false, count);
    doubles x = load_partial((const float *)to->values + first, true, count);
    return is_product(addend) ? x * load_partial((const float *)to->second + first, true, count)
                              : x;
}

HS_INLINE double sum_floats(hs_addend addend, const hs_fold_input *to, int64_t first, int count)
{
    int64_t end = first + count;
    doubles sum = {0};
    if (count >= LANES) {
        doubles sums[] = {sum, sum, sum, sum};
        for (; first + LANES <= end; first += LANES) {
            prefetch(addend, to, first, LANES);
            sums[0] += load(addend, to, first);
            sums[1] += load(addend, to, first + DOUBLES);
            sums[2] += load(addend, to, first + 2 * DOUBLES);
            sums[3] += load(addend, to, first + 3 * DOUBLES);
        }
        sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    prefetch(addend, to, first, (int)(end - first));
    for (; first + DOUBLES <= end; first += DOUBLES)
        sum += load(addend, to, first);
    return sum_lanes(sum + load_last(addend, to, first, (int)(end - first)));
}

/* Says whether a sum that is NaN is to be made again without the NaN among its terms. */
HS_INLINE bool skips_nan(hs_addend addend, const hs_fold_input *to)
{
    return addend != HS_ADD_PRODUCT && to->met_nan;
}

/* Loads up to a register of terms, with 0 for each NaN. */
HS_INLINE doubles load_present(hs_addend addend, const hs_fold_input *to, int64_t first,
                               int64_t count)
{
    doubles x =
        count < DOUBLES ? load_last(addend, to, first, (int)count) : load(addend, to, first);
    return zero_nan(x);
}

HS_INLINE double sum_present(hs_addend addend, const hs_fold_input *to, int64_t first, int count)
{
    doubles sum = {0};
    for (int i = 0; i < count; i += DOUBLES)
        sum += load_present(addend, to, first + i, count - i);
    *to->met_nan = true;
    return sum_lanes(sum);
}

/* Compensated summation, with a sum and an error term in each lane of two SIMD registers. */
HS_INLINE void pair_horizontal(hs_addend addend, const hs_fold_input *to, uint64_t *words,
                               int64_t first, int count)
{
    int64_t end = first + count;
    pairs even = {{0}, {0}};
    pairs odd = even;
    for (; first + 2 * DOUBLES <= end; first += 2 * DOUBLES) {
        prefetch(addend, to, first, 2 * DOUBLES);
        even = add_to_pairs(even, load(addend, to, first));
        odd = add_to_pairs(odd, load(addend, to, first + DOUBLES));
    }
    if (first + DOUBLES <= end) {
        even = add_to_pairs(even, load(addend, to, first));
        first += DOUBLES;
    }
    odd = add_to_pairs(odd, load_last(addend, to, first, (int)(end - first)));
    even.low += odd.low;
    even = add_to_pairs(even, odd.high);
    uint64_t pair[2] = {words[0], words[to->plane]};
    for (int lane = 0; lane < DOUBLES; lane++)
        hs_pair_add(pair, 1, even.high[lane], even.low[lane]);
    words[0] = pair[0];
    words[to->plane] = pair[1];
}

HS_INLINE void add_row(hs_addend addend, const hs_fold_input *to, int64_t cell, int first,
                       int count)
{
    uint64_t *words = to->words + cell;
    if (addend <= HS_ADD_I64) {
        *words += sum_integers(addend, to, first, count);
    } else if (is_plain_sum(addend)) {
        double sum = sum_floats(addend, to, first, count);
        hs_float_add(words, isnan(sum) && skips_nan(addend, to)
                                ? sum_present(addend, to, first, count)
                                : sum);
    } else if (is_pair(addend)) {
        pair_horizontal(addend, to, words, first, count);
    } else {
        exact_horizontal(to, cell, first, count);
    }
}

/* ---- Blocks ---- */

HS_INLINE void add_short_row(hs_addend addend, const hs_fold_input *to, int64_t cell, int64_t first,
                             int length)
{
    add(addend, to, cell, first);
    add(addend, to, cell, first + 1);
    if (length > 2)
        add(addend, to, cell, first + 2);
    if (length > 3)
        add(addend, to, cell, first + 3);
}

/* Adds rows of 2 to 4 elements, each to the next cell. With a constant length, the compiler
 * vectorises across the rows by means of shuffles. */
HS_INLINE void add_short_rows(hs_addend addend, const hs_fold_input *to, hs_row_block block,
                              int length)
{
    for (int64_t start = 0; start < block.rows; start += 2 * LANES) {
        int64_t first = block.first + start * length;
        int64_t rows = hs_min(2 * LANES, block.rows - start);
        prefetch(addend, to, first, 2 * LANES * length);
        HS_EACH (row, rows)
            add_short_row(addend, to, block.offset + start + row, first + row * length, length);
    }
}

HS_INLINE void horizontal(hs_addend addend, hs_fold_input to, hs_row_block block,
                          int64_t row_stride)
{
    bool shuffles = row_stride == 1 && addend <= HS_ADD_PRODUCT && !to.met_nan;
    if (shuffles && block.length == 2) {
        add_short_rows(addend, &to, block, 2);
    } else if (shuffles && block.length == 3) {
        add_short_rows(addend, &to, block, 3);
    } else if (shuffles && block.length == 4) {
        add_short_rows(addend, &to, block, 4);
    } else if (addend >= HS_ADD_KEY || (block.length < LONG_ROW && !is_plain_sum(addend))) {
        /* Long rows of extremes are mostly left to extremes.h. */
        for (int i = 0; i < block.length; i++)
            for (int row = 0; row < block.rows; row++)
                add(addend, &to, block.offset + row * row_stride,
                    block.first + row * block.length + i);
    } else {
        for (int row = 0; row < block.rows; row++)
            add_row(addend, &to, block.offset + row * row_stride, block.first + row * block.length,
                    block.length);
    }
}

/* Adds the present terms of some rows to up to a register of cells. */
HS_INLINE void add_present(hs_addend addend, const hs_fold_input *to, uint64_t *words,
                           int64_t first, int64_t length, int rows, int64_t count)
{
    for (int row = 0; row < rows; row++) {
        doubles terms = load_present(addend, to, first + row * length, count);
        for (int lane = 0; lane < count && lane < DOUBLES; lane++)
            hs_float_add(words + lane, terms[lane]);
    }
    *to->met_nan = true;
}

/* Adds the terms of 1 or 4 rows, which are `length` apart, to a register of cells, or to its first
 * `count` lanes. The rows are summed in registers, since the stores are the slowest part. */
HS_INLINE void add_to_register(hs_addend addend, const hs_fold_input *to, uint64_t *words,
                               int64_t first, int64_t length, int rows, int count)
{
    bool whole = count == DOUBLES;
    pairs sum = {whole ? load_doubles((const double *)words) : load_partial(words, false, count),
                 {0}};
    if (is_pair(addend))
        sum.low = whole ? load_doubles((const double *)words + to->plane)
                        : load_partial(words + to->plane, false, count);
    doubles terms[4];
    _Pragma("GCC unroll 4") for (int row = 0; row < rows; row++)
    {
        terms[row] = whole ? load(addend, to, first + row * length)
                           : load_last(addend, to, first + row * length, count);
        if (is_pair(addend))
            sum = add_to_pairs(sum, terms[row]);
    }
    if (!is_pair(addend)) {
        doubles term = rows == 1 ? terms[0] : (terms[0] + terms[1]) + (terms[2] + terms[3]);
        if (addend != HS_ADD_PRODUCT && __builtin_expect(has_nan(term), 0) && to->met_nan) {
            add_present(addend, to, words, first, length, rows, count);
            return;
        }
        sum.high += term;
    }
    store_some(words, sum.high, count);
    if (is_pair(addend))
        store_some(words + to->plane, sum.low, count);
}

HS_INLINE void add_float_rows(hs_addend addend, const hs_fold_input *to, int64_t cell,
                              int64_t first, int64_t length, int rows)
{
    uint64_t *words = to->words + cell;
    int64_t i = 0;
    for (; i + 2 * DOUBLES <= length; i += 2 * DOUBLES) {
        prefetch(addend, to, first + rows * i, rows * 2 * DOUBLES);
        add_to_register(addend, to, words + i, first + i, length, rows, DOUBLES);
        add_to_register(addend, to, words + i + DOUBLES, first + i + DOUBLES, length, rows,
                        DOUBLES);
    }
    prefetch(addend, to, first + rows * i, rows * (int)(length - i));
    for (; i < length; i += DOUBLES)
        add_to_register(addend, to, words + i, first + i, length, rows,
                        (int)hs_min(length - i, DOUBLES));
}

HS_INLINE void vertical(hs_addend addend, hs_fold_input to, hs_row_block block, int64_t row_stride)
{
    if (addend == HS_ADD_EXACT && row_stride == 0 && block.rows >= 4) {
        exact_rows(&to, block);
        return;
    }
    bool floats = is_plain_sum(addend) || is_pair(addend);
    int64_t row = 0;
    for (; floats && row_stride == 0 && row + 4 <= block.rows; row += 4)
        add_float_rows(addend, &to, block.offset, block.first + row * block.length, block.length,
                       4);
    for (; row < block.rows; row++) {
        int64_t cell = block.offset + row * row_stride;
        int64_t first = block.first + row * block.length;
        if (addend == HS_ADD_EXACT) {
            exact_vertical(to.fold, to.words + cell, to.plane, (const double *)to.values + first,
                           block.length);
        } else if (floats) {
            add_float_rows(addend, &to, cell, first, block.length, 1);
        } else {
            HS_EACH (i, block.length)
                add(addend, &to, cell + i, first + i);
        }
    }
}

/* Neighbouring elements often share a cell, and each addition to a cell must wait for the store
 * of the one before. Interleaving distant parts of the vector breaks that chain of dependencies. */
HS_INLINE void scatter(hs_addend addend, hs_fold_input to, const int32_t *cells, int64_t count,
                       int64_t copy_stride)
{
    int64_t part = count / HS_INTERLEAVE;
    for (int64_t i = 0; i < part; i++)
        _Pragma("GCC unroll 4") for (int way = 0; way < HS_INTERLEAVE; way++)
            add(addend, &to, cells[way * part + i] + way * copy_stride, way * part + i);
    for (int64_t i = part * HS_INTERLEAVE; i < count; i++)
        add(addend, &to, cells[i], i);
}

HS_INLINE void scatter_counted(hs_addend addend, hs_fold_input to, const int32_t *cells,
                               int64_t count, int64_t copy_stride, uint64_t one)
{
    uint64_t *copies[HS_INTERLEAVE];
    for (int way = 0; way < HS_INTERLEAVE; way++)
        copies[way] = to.words + way * copy_stride;
    int64_t i = 0;
    for (; i + 2 * HS_INTERLEAVE <= count; i += 2 * HS_INTERLEAVE)
        _Pragma("GCC unroll 8") for (int k = 0; k < 2 * HS_INTERLEAVE; k++)
            copies[k % HS_INTERLEAVE][cells[i + k]] +=
            (uint64_t)integer_at(addend, to.values, i + k) + one;
    for (; i < count; i++)
        to.words[i % HS_INTERLEAVE * copy_stride + cells[i]] +=
            (uint64_t)integer_at(addend, to.values, i) + one;
}

/* Rounding a count to the nearest undoes the borrow that a negative sum takes from it. */
static void unpack_counted(uint64_t *sums, uint64_t *counts, uint64_t *packed, int64_t cells,
                           int count_bit)
{
    HS_EACH (cell, cells) {
        uint64_t sum = 0;
        uint64_t count = 0;
        _Pragma("GCC unroll 4") for (int way = 0; way < HS_INTERLEAVE; way++)
        {
            uint64_t word = packed[way * cells + cell];
            packed[way * cells + cell] = 0;
            sum += word;
            count += (word + (UINT64_C(1) << (count_bit - 1))) >> count_bit;
        }
        sums[cell] += sum - (count << count_bit);
        counts[cell] += count;
    }
}

#define COUNTED_ADDENDS(X) X(BOOL) X(I16) X(U16) X(I32) X(U32) X(I64)
#define SCATTER_COUNTED(NAME)                                                            \
    static void scatter_counted_##NAME(const hs_fold_input *input, const int32_t *cells, \
                                       int count, int64_t copy_stride, uint64_t one)     \
    {                                                                                    \
        scatter_counted(HS_ADD_##NAME, *input, cells, count, copy_stride, one);          \
    }
#define COUNTED_ENTRY(NAME) .scatter_counted[HS_ADD_##NAME] = scatter_counted_##NAME,
COUNTED_ADDENDS(SCATTER_COUNTED)

#define BLOCK_FOLD(direction, NAME)                                                        \
    static void direction##_##NAME(const hs_fold_input *input, const hs_row_block *blocks, \
                                   int block_count, int64_t row_stride)                    \
    {                                                                                      \
        for (int b = 0; b < block_count; b++)                                              \
            direction(HS_ADD_##NAME, *input, blocks[b], row_stride);                       \
    }
#define VERTICAL(NAME) BLOCK_FOLD(vertical, NAME)
#define ALL_DIRECTIONS(NAME)                                                                \
    BLOCK_FOLD(horizontal, NAME)                                                            \
    BLOCK_FOLD(vertical, NAME)                                                              \
    static void scatter_##NAME(const hs_fold_input *input, const int32_t *cells, int count, \
                               int64_t copy_stride)                                         \
    {                                                                                       \
        if (copy_stride)                                                                    \
            scatter(HS_ADD_##NAME, *input, cells, count, copy_stride);                      \
        else                                                                                \
            scatter(HS_ADD_##NAME, *input, cells, count, 0);                                \
    }
HS_ADDENDS(ALL_DIRECTIONS)
HS_NARROW_ADDENDS(VERTICAL)

HS_INLINE void merge_cells(hs_fold fold, hs_fold_span into, hs_fold_span from, int64_t cells)
{
    if (into.stride == 1 && (fold.kind <= HS_FOLD_SUM_FLOAT || fold.kind == HS_FOLD_SUM_PAIR ||
                             fold.kind == HS_FOLD_MAX)) {
        HS_EACH (i, cells)
            hs_fold_merge(&fold, into.words + i, into.plane, from.words + i, from.plane);
    } else {
        for (int64_t i = 0; i < cells; i++)
            hs_fold_merge(&fold, into.words + i * into.stride, into.plane, from.words + i,
                          from.plane);
    }
}

/* The commonest kinds are made constant, so that their loops vectorise. */
static void merge(const hs_fold *fold, hs_fold_span into, hs_fold_span from, int64_t cells)
{
    if (fold->kind == HS_FOLD_COUNT || fold->kind == HS_FOLD_SUM_INT)
        merge_cells((hs_fold){.kind = HS_FOLD_SUM_INT}, into, from, cells);
    else if (fold->kind == HS_FOLD_SUM_FLOAT)
        merge_cells((hs_fold){.kind = HS_FOLD_SUM_FLOAT}, into, from, cells);
    else if (fold->kind == HS_FOLD_SUM_PAIR)
        merge_cells((hs_fold){.kind = HS_FOLD_SUM_PAIR}, into, from, cells);
    else if (fold->kind == HS_FOLD_MAX || fold->kind == HS_FOLD_MIN)
        merge_cells((hs_fold){.kind = HS_FOLD_MAX}, into, from, cells);
    else
        merge_cells(*fold, into, from, cells);
}

#define VERTICAL_ENTRY(NAME) .vertical[HS_ADD_##NAME] = vertical_##NAME,
#define ENTRIES(NAME)                                                                         \
    .horizontal[HS_ADD_##NAME] = horizontal_##NAME, .scatter[HS_ADD_##NAME] = scatter_##NAME, \
    VERTICAL_ENTRY(NAME)

const hs_fold_loops HS_IN_ISA(hs_folds) = {.merge = merge,
                                           .unpack_counted = unpack_counted,
                                           COUNTED_ADDENDS(COUNTED_ENTRY) HS_ADDENDS(ENTRIES)
                                               HS_NARROW_ADDENDS(VERTICAL_ENTRY)};
