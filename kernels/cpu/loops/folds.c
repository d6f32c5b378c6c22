/* Loops that add a vector to a fold: along rows, across them, or scattered.
 *
 * Each is written once, for an addend that is constant wherever it is inlined. */
#include "cpu/loops/exact.h"

/* Enough partial sums to hide the latency of an addition. */
enum { LANES = 4 * HS_REGISTER_BYTES / 8 };
/* Shorter rows do not repay the summing of lanes. */
enum { LONG_ROW = 16 };

typedef int32_t __attribute__((may_alias)) narrow_word;

HS_INLINE int64_t integer_at(hs_addend addend, const void *values, int64_t i)
{
    if (addend == HS_ADD_ONE || addend == HS_ADD_NARROW_ONE)
        return 1;
    if (addend == HS_ADD_BOOL || addend == HS_ADD_NARROW_BOOL)
        return ((const hs_BOOL *)values)[i];
    return addend == HS_ADD_I64 ? ((const int64_t *)values)[i] : ((const int32_t *)values)[i];
}

HS_INLINE double float_at(hs_addend addend, const void *values, int64_t i)
{
    return addend == HS_ADD_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
}

/* The hardware's prefetching stops while a vector that is already in the cache is being added. */
HS_INLINE void prefetch(hs_addend addend, const hs_folding *to, int64_t first, int count)
{
    int size = addend == HS_ADD_F32 ? sizeof(float) : sizeof(double);
    for (int byte = 0; byte < count * size && (addend == HS_ADD_F32 || addend == HS_ADD_F64);
         byte += 64)
        __builtin_prefetch((const void *)((uintptr_t)to->upcoming + first * size + byte), 0, 2);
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
HS_INLINE void add(hs_addend addend, const hs_folding *to, int64_t cell, int64_t i)
{
    if (addend >= HS_ADD_NARROW_ONE) {
        ((narrow_word *)to->words)[cell] += (int32_t)integer_at(addend, to->values, i);
        return;
    }
    uint64_t *words = to->words + cell;
    const uint64_t *keys = to->values;
    if (addend <= HS_ADD_I64)
        *words += (uint64_t)integer_at(addend, to->values, i);
    else if (addend <= HS_ADD_F64)
        hs_float_add(words, float_at(addend, to->values, i));
    else if (addend == HS_ADD_PAIR)
        hs_pair_add(words, to->plane, float_at(addend, to->values, i), 0);
    else if (addend == HS_ADD_EXACT)
        exact_add(to->fold, words, to->plane, float_at(addend, to->values, i));
    else if (addend == HS_ADD_KEY)
        hs_max_add(words, keys[i]);
    else
        arg_select(words, to->plane, keys[i], ~(uint64_t)to->positions[i]);
}

/* ---- A long row to one cell ---- */

HS_INLINE uint64_t sum_integers(hs_addend addend, const hs_folding *to, int first, int count)
{
    if (addend <= HS_ADD_BOOL ||
        (addend == HS_ADD_I32 && to->fold->bound <= INT32_MAX / HS_MAX_WIDTH)) {
        int32_t sum = 0;
        HS_EACH (i, count)
            sum += (int32_t)integer_at(addend, to->values, first + i);
        return (uint64_t)sum;
    }
    uint64_t sum = 0;
    HS_EACH (i, count)
        sum += (uint64_t)integer_at(addend, to->values, first + i);
    return sum;
}

typedef double doubles __attribute__((vector_size(HS_REGISTER_BYTES)));
enum { DOUBLES = HS_REGISTER_BYTES / 8, CHAINS = LANES / DOUBLES };

HS_INLINE doubles load_doubles(hs_addend addend, const void *values, int64_t first)
{
    double loaded[DOUBLES];
    _Pragma("GCC unroll 1") for (int lane = 0; lane < DOUBLES; lane++) loaded[lane] =
        float_at(addend, values, first + lane);
    doubles vector;
    memcpy(&vector, loaded, sizeof vector);
    return vector;
}

HS_INLINE double sum_lanes(doubles vector)
{
    double even = 0;
    double odd = 0;
    for (int lane = 0; lane < DOUBLES; lane += 2) {
        even += vector[lane];
        odd += vector[lane + 1];
    }
    return even + odd;
}

HS_INLINE double sum_floats(hs_addend addend, const hs_folding *to, int first, int count)
{
    doubles sums[CHAINS] = {{0}};
    int64_t i = first;
    int64_t end = first + count;
    for (; i + LANES <= end; i += LANES) {
        prefetch(addend, to, i, LANES);
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] += load_doubles(addend, to->values, i + chain * DOUBLES);
    }
    for (; i + DOUBLES <= end; i += DOUBLES) {
        prefetch(addend, to, i, DOUBLES);
        sums[0] += load_doubles(addend, to->values, i);
    }
    double rest = 0;
    for (; i < end; i++)
        rest += float_at(addend, to->values, i);
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest;
}

static void pair_along(uint64_t *words, int64_t plane, const double *values, int count)
{
    doubles high = {0};
    doubles low = {0};
    int i = 0;
    for (; i + DOUBLES <= count; i += DOUBLES) {
        doubles x = load_doubles(HS_ADD_PAIR, values, i);
        doubles sum = high + x;
        doubles taken = sum - high;
        low += (high - (sum - taken)) + (x - taken); /* hs_sum_error */
        high = sum;
    }
    uint64_t pair[2] = {words[0], words[plane]};
    for (int lane = 0; lane < DOUBLES; lane++)
        hs_pair_add(pair, 1, high[lane], low[lane]);
    for (; i < count; i++)
        hs_pair_add(pair, 1, values[i], 0);
    words[0] = pair[0];
    words[plane] = pair[1];
}

HS_INLINE uint64_t greatest_key(const uint64_t *keys, int count)
{
    uint64_t greatest = 0;
    HS_EACH (i, count)
        greatest = keys[i] > greatest ? keys[i] : greatest;
    return greatest;
}

static void arg_along(uint64_t *words, int64_t plane, const uint64_t *keys,
                      const int64_t *positions, int count)
{
    uint64_t key = greatest_key(keys, count);
    if (key < *words)
        return;
    uint64_t inverted = 0;
    HS_EACH (i, count) {
        uint64_t offered = ~(uint64_t)positions[i] & (0 - (uint64_t)(keys[i] == key));
        inverted = offered > inverted ? offered : inverted;
    }
    hs_arg_add(words, plane, key, inverted);
}

HS_INLINE void add_row(hs_addend addend, const hs_folding *to, int64_t cell, int first, int count)
{
    uint64_t *words = to->words + cell;
    if (addend <= HS_ADD_I64)
        *words += sum_integers(addend, to, first, count);
    else if (addend <= HS_ADD_F64)
        hs_float_add(words, sum_floats(addend, to, first, count));
    else if (addend == HS_ADD_PAIR)
        pair_along(words, to->plane, (const double *)to->values + first, count);
    else if (addend == HS_ADD_EXACT)
        exact_along(to->fold, words, to->plane, (const double *)to->values + first, count);
    else if (addend == HS_ADD_KEY)
        hs_max_add(words, greatest_key((const uint64_t *)to->values + first, count));
    else
        arg_along(words, to->plane, (const uint64_t *)to->values + first, to->positions + first,
                  count);
}

/* ---- Blocks ---- */

/* Rows of a length that the compiler knows, to neighbouring cells, become shuffles. */
HS_INLINE void add_short_rows(hs_addend addend, const hs_folding *to, hs_block block, int length)
{
    for (int64_t start = 0; start < block.rows; start += 2 * LANES) {
        int64_t first = block.first + start * length;
        int64_t rows = hs_min(2 * LANES, block.rows - start);
        prefetch(addend, to, first, 2 * LANES * length);
        HS_EACH (row, rows)
            for (int i = 0; i < length; i++)
                add(addend, to, block.offset + start + row, first + row * length + i);
    }
}

HS_INLINE void along(hs_addend addend, hs_folding to, hs_block block, int64_t row_stride)
{
    bool shuffles = row_stride == 1 && addend <= HS_ADD_F64;
    if (shuffles && block.length == 2) {
        add_short_rows(addend, &to, block, 2);
    } else if (shuffles && block.length == 3) {
        add_short_rows(addend, &to, block, 3);
    } else if (shuffles && block.length == 4) {
        add_short_rows(addend, &to, block, 4);
    } else if (block.length < LONG_ROW) {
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

HS_INLINE void add_across(hs_addend addend, const hs_folding *to, int64_t cell, int64_t first,
                          int64_t count)
{
    if (addend == HS_ADD_F32 || addend == HS_ADD_F64) {
        for (; count >= LANES; count -= LANES, cell += LANES, first += LANES) {
            prefetch(addend, to, first, LANES);
            HS_INDEPENDENT _Pragma("GCC unroll 4") for (int i = 0; i < LANES; i++)
                add(addend, to, cell + i, first + i);
        }
        prefetch(addend, to, first, LANES / 2);
    }
    HS_EACH (i, count)
        add(addend, to, cell + i, first + i);
}

HS_INLINE void across(hs_addend addend, hs_folding to, hs_block block, int64_t row_stride)
{
    for (int64_t row = 0; row < block.rows; row++) {
        int64_t cell = block.offset + row * row_stride;
        int64_t first = block.first + row * block.length;
        if (addend == HS_ADD_EXACT) {
            exact_across(to.fold, to.words + cell, to.plane, (const double *)to.values + first,
                         block.length);
        } else {
            add_across(addend, &to, cell, first, block.length);
        }
    }
}

/* Neighbours often share a cell, and an addition must wait for the last one to that cell. So the
 * turns go round distant parts of the vector. */
HS_INLINE void scatter(hs_addend addend, hs_folding to, const int32_t *cells, int64_t count,
                       int64_t copy_stride)
{
    int64_t part = count / HS_STREAMS;
    for (int64_t i = 0; i < part; i++)
        _Pragma("GCC unroll 4") for (int stream = 0; stream < HS_STREAMS; stream++)
            add(addend, &to, cells[stream * part + i] + stream * copy_stride, stream * part + i);
    for (int64_t i = part * HS_STREAMS; i < count; i++)
        add(addend, &to, cells[i], i);
}

#define BLOCK_FOLD(direction, NAME)                                                   \
    static void direction##_##NAME(const hs_folding *folding, const hs_block *blocks, \
                                   int block_count, int64_t row_stride)               \
    {                                                                                 \
        for (int b = 0; b < block_count; b++)                                         \
            direction(HS_ADD_##NAME, *folding, blocks[b], row_stride);                \
    }
#define ACROSS(NAME) BLOCK_FOLD(across, NAME)
#define EVERY_WAY(NAME)                                                                    \
    BLOCK_FOLD(along, NAME)                                                                \
    BLOCK_FOLD(across, NAME)                                                               \
    static void scatter_##NAME(const hs_folding *folding, const int32_t *cells, int count, \
                               int64_t copy_stride)                                        \
    {                                                                                      \
        if (copy_stride)                                                                   \
            scatter(HS_ADD_##NAME, *folding, cells, count, copy_stride);                   \
        else                                                                               \
            scatter(HS_ADD_##NAME, *folding, cells, count, 0);                             \
    }
HS_ADDENDS(EVERY_WAY)
HS_NARROW_ADDENDS(ACROSS)

HS_INLINE void merge_cells(hs_fold fold, uint64_t *into, int64_t into_plane, const uint64_t *from,
                           int64_t from_plane, int64_t cells)
{
    HS_EACH (i, cells)
        hs_fold_merge(&fold, into + i, into_plane, from + i, from_plane);
}

/* The commonest kinds are made constant, so that their loops vectorise. */
static void merge(const hs_fold *fold, uint64_t *into, int64_t into_plane, const uint64_t *from,
                  int64_t from_plane, int64_t cells)
{
    if (fold->kind == HS_FOLD_COUNT || fold->kind == HS_FOLD_SUM_INT)
        merge_cells((hs_fold){.kind = HS_FOLD_SUM_INT}, into, 0, from, 0, cells);
    else if (fold->kind == HS_FOLD_SUM_FLOAT)
        merge_cells((hs_fold){.kind = HS_FOLD_SUM_FLOAT}, into, 0, from, 0, cells);
    else
        for (int64_t i = 0; i < cells; i++)
            hs_fold_merge(fold, into + i, into_plane, from + i, from_plane);
}

#define ACROSS_ENTRY(NAME) .across[HS_ADD_##NAME] = across_##NAME,
#define ENTRIES(NAME)                                                               \
    .along[HS_ADD_##NAME] = along_##NAME, .scatter[HS_ADD_##NAME] = scatter_##NAME, \
    ACROSS_ENTRY(NAME)

const hs_fold_loops HS_IN_ISA(hs_folds) = {.merge = merge,
                                           HS_ADDENDS(ENTRIES) HS_NARROW_ADDENDS(ACROSS_ENTRY)};
