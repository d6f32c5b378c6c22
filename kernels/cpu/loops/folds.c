/* The horizontal, vertical and scattering loops of the folds.
 *
 * Each is written once, as an inline function of the addend. The macros at the end instantiate
 * it for each constant addend, so the compiler removes the tests on that argument. */
#include "cpu/loops/folds.h"

#include "cpu/loops/exact.h"

/* A loop over integers prefetches once for this many bytes. */
enum { CHUNK_BYTES = 1024 };
/* For shorter rows, the final sum of a register's lanes costs more than SIMD saves. */
enum { LONG_ROW = 16 };

typedef int32_t __attribute__((may_alias)) narrow_word;

HS_INLINE int64_t integer_at(hs_addend addend, const void *values, int64_t i)
{
    if (addend == HS_ADD_ONE || addend == HS_ADD_NARROW_ONE)
        return 1;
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

HS_INLINE int size_of(hs_addend addend)
{
    if (addend == HS_ADD_BOOL || addend == HS_ADD_NARROW_BOOL || addend >= HS_ADD_NARROW_FLAG)
        return 1;
    if (addend == HS_ADD_I16 || addend == HS_ADD_NARROW_I16 || addend == HS_ADD_U16 ||
        addend == HS_ADD_NARROW_U16)
        return 2;
    return addend >= HS_ADD_I64 && addend <= HS_ADD_ARG ? 8 : 4;
}

/* Prefetches for some elements. */
HS_INLINE void prefetch(hs_addend addend, const hs_fold_input *to, int64_t first, int64_t count)
{
    int64_t bytes = to->upcoming == to->values ? 0 : count * size_of(addend);
    for (int64_t byte = 0; byte < bytes; byte += HS_LINE_BYTES)
        hs_prefetch(to->upcoming, first * size_of(addend) + byte);
}

/* Returns how many elements of a row to add between prefetches. */
HS_INLINE int chunk_length(hs_addend addend, const hs_fold_input *to)
{
    return to->upcoming == to->values ? HS_MAX_WIDTH : CHUNK_BYTES / size_of(addend);
}

/* hs_pair_add for one term. With AVX2 it keeps the multipliers busy, as doubles.h explains. */
HS_INLINE void add_to_pair(uint64_t *words, int64_t plane, double x)
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    double one = 1;
    __asm__("" : "+x"(one));
    double before = hs_f64_from_bits(*words);
    double sum = before + x;
    double taken = fma(sum, one, -before);
    *words = hs_f64_bits(sum);
    hs_float_add(words + plane, fma(before, one, -fma(sum, one, -taken)) + fma(x, one, -taken));
#else
    hs_pair_add(words, plane, x, -0.0);
#endif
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
    const double *reals = to->values;
    const uint64_t *keys = to->values;
    if (addend <= HS_ADD_I64)
        *words += (uint64_t)integer_at(addend, to->values, i);
    else if (addend == HS_ADD_F64)
        hs_float_add(words, reals[i]);
    else if (addend == HS_ADD_PAIR)
        add_to_pair(words, to->plane, reals[i]);
    else if (addend == HS_ADD_EXACT)
        exact_add(to->fold, words, to->plane, reals[i]);
    else if (addend == HS_ADD_KEY)
        hs_max_add(words, keys[i]);
    else
        arg_select(words, to->plane, keys[i], ~(uint64_t)to->positions[i]);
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
#ifdef __AVX512F__
    __m512i sums = _mm512_setzero_si512();
    for (; i < count; i += 64) {
        __mmask64 lanes = _bzhi_u64(UINT64_MAX, (unsigned)hs_min(count - i, 64));
        sums += _mm512_sad_epu8(_mm512_maskz_loadu_epi8(lanes, values + i), _mm512_setzero_si512());
    }
    sum = (uint32_t)_mm512_reduce_add_epi64(sums);
#elif defined(__SSE2__)
    __m128i sums = _mm_setzero_si128();
    for (; i + 16 <= count; i += 16)
        sums = _mm_add_epi64(sums, _mm_sad_epu8(_mm_loadu_si128((const __m128i *)(values + i)),
                                                _mm_setzero_si128()));
    sum = (uint32_t)(sums[0] + sums[1]);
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

HS_INLINE void add_row(hs_addend addend, const hs_fold_input *to, int64_t cell, int first,
                       int count)
{
    if (addend == HS_ADD_EXACT) {
        exact_horizontal(to, cell, first, count);
        return;
    }
    for (int done = 0, most = chunk_length(addend, to); done < count; done += most) {
        int length = (int)hs_min(most, count - done);
        prefetch(addend, to, first + done, length);
        to->words[cell] += sum_integers(addend, to, first + done, length);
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
    enum { ROWS = 64 };
    for (int64_t start = 0; start < block.rows; start += ROWS) {
        int64_t first = block.first + start * length;
        int64_t rows = hs_min(ROWS, block.rows - start);
        prefetch(addend, to, first, rows * length);
        HS_EACH (row, rows)
            add_short_row(addend, to, block.offset + start + row, first + row * length, length);
    }
}

HS_INLINE void horizontal(hs_addend addend, hs_fold_input to, hs_row_block block,
                          int64_t row_stride)
{
    bool shuffles = row_stride == 1 && addend <= HS_ADD_F64;
    bool sums_rows = addend <= HS_ADD_I64 || addend == HS_ADD_EXACT;
    if (shuffles && block.length == 2) {
        add_short_rows(addend, &to, block, 2);
    } else if (shuffles && block.length == 3) {
        add_short_rows(addend, &to, block, 3);
    } else if (shuffles && block.length == 4) {
        add_short_rows(addend, &to, block, 4);
    } else if (!sums_rows || block.length < LONG_ROW) {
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

static void carry_bytes(uint64_t *words, int64_t plane, int64_t first, int64_t count)
{
    narrow_word *sums = (narrow_word *)words + first;
    int8_t *small = (int8_t *)((narrow_word *)words + plane) + first;
    HS_EACH (i, count) {
        sums[i] += small[i];
        small[i] = 0;
    }
}

/* A register holds four times as many bytes as narrow sums, and they need no widening. They are
 * carried once any of them is half way to overflowing. */
HS_INLINE void add_flags(hs_addend addend, const hs_fold_input *to, int64_t cell, int64_t first,
                         int count)
{
    uint8_t *small = (uint8_t *)((narrow_word *)to->words + to->plane) + cell;
    const hs_BOOL *flags = (const hs_BOOL *)to->values + first;
    uint8_t signs = 0;
    HS_EACH (i, count) {
        small[i] = (uint8_t)(small[i] + flags[i] - (addend == HS_ADD_NARROW_REJECTED));
        signs |= (uint8_t)(small[i] + 64);
    }
    if (signs & 128)
        carry_bytes(to->words, to->plane, cell, count);
}

HS_INLINE void vertical(hs_addend addend, hs_fold_input to, hs_row_block block, int64_t row_stride)
{
    if (addend == HS_ADD_EXACT && row_stride == 0 && block.rows >= 4) {
        exact_rows(&to, block);
        return;
    }
    /* Sums of floats are left to sums.h, so their loops here stay empty. */
    for (int64_t row = 0; row < block.rows && addend != HS_ADD_F64 && addend != HS_ADD_PAIR;
         row++) {
        int64_t cell = block.offset + row * row_stride;
        int64_t first = block.first + row * block.length;
        if (addend == HS_ADD_EXACT) {
            exact_vertical(to.fold, to.words + cell, to.plane, (const double *)to.values + first,
                           block.length);
            continue;
        }
        for (int done = 0, most = chunk_length(addend, &to); done < block.length; done += most) {
            int length = (int)hs_min(most, block.length - done);
            prefetch(addend, &to, first + done, length);
            if (addend >= HS_ADD_NARROW_FLAG)
                add_flags(addend, &to, cell + done, first + done, length);
            else
                HS_EACH (i, length)
                    add(addend, &to, cell + done + i, first + done + i);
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

/* AVX2 shifts only unsigned 64-bit integers, so the product is made one by a bias. */
static void multiply(int64_t *to, const int32_t *a, const int32_t *b, int shift, int64_t mask,
                     int count)
{
    HS_EACH (i, count) {
        uint64_t biased = (uint64_t)((int64_t)a[i] * b[i]) ^ HS_SIGN_BIT;
        to[i] = (int64_t)((biased >> shift) - (HS_SIGN_BIT >> shift)) & mask;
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
                                           .carry_bytes = carry_bytes,
                                           .multiply = multiply,
                                           .unpack_counted = unpack_counted,
                                           COUNTED_ADDENDS(COUNTED_ENTRY) HS_ADDENDS(ENTRIES)
                                               HS_NARROW_ADDENDS(VERTICAL_ENTRY)};
