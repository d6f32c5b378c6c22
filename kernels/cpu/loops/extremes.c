/* Every loop here finds a maximum. A minimum is the maximum of the complements of integers, or of
 * the negatives of floats, and flipping the top bit turns a signed order into an unsigned one. So
 * one loop for each size serves all cases, given the bits to flip. */
#include "cpu/loops/extremes.h"

#include "cpu/loops/doubles.h"

/* A vertical loop prefetches once for this many elements, or for more if they are small. */
enum { CHUNK = 128, SCREENED = 16 };

HS_INLINE uint64_t top_bit(hs_type type)
{
    return UINT64_C(1) << (8 * hs_type_size(type) + 63) % 64;
}

HS_INLINE uint64_t all_bits(hs_type type)
{
    return 2 * top_bit(type) - 1;
}

HS_INLINE bool wants_least(const hs_extreme_input *input)
{
    return input->kind == HS_FOLD_MIN || input->kind == HS_FOLD_ARGMIN;
}

HS_INLINE bool is_signed(hs_type type)
{
    return type == HS_I8 || type == HS_I16 || type == HS_I32 || type == HS_I64;
}

/* Flipping these bits of an integer gives its rank: an unsigned number that is 0 for the loser. */
HS_INLINE uint64_t flip_to_rank(const hs_extreme_input *input)
{
    return (is_signed(input->type) ? top_bit(input->type) : 0) ^
           (wants_least(input) ? all_bits(input->type) : 0);
}

/* The key of an integer is its rank plus this. */
HS_INLINE uint64_t key_of_loser(const hs_extreme_input *input)
{
    if (hs_type_size(input->type) == 8)
        return 0;
    uint64_t least = HS_SIGN_BIT - (is_signed(input->type) ? top_bit(input->type) : 0);
    return wants_least(input) ? ~(least + all_bits(input->type)) : least;
}

static uint64_t loser(const hs_extreme_input *input)
{
    if (!hs_is_float(input->type))
        return flip_to_rank(input);
    float infinity = wants_least(input) ? INFINITY : -INFINITY;
    return input->type == HS_F32 ? hs_f32_bits(infinity) : hs_f64_bits(infinity);
}

/* ---- Horizontal ---- */

/* The greater of each pair of lanes, and b where a is NaN. That is what x86's instructions do, but
 * compilers do not find them. */
#define SELECT_GREATER(a, b) \
    ((__typeof__(a))(((bytes)(a) & (bytes)((a) > (b))) | ((bytes)(b) & ~(bytes)((a) > (b)))))
#ifdef __AVX512F__
#define GREATER(suffix, kind, a, b) \
    ((__typeof__(a))_mm512_max_##suffix((__m512##kind)(a), (__m512##kind)(b)))
#define GREATER_int64_t(a, b) GREATER(epi64, i, a, b)
#elif defined(__AVX2__)
#define GREATER(suffix, kind, a, b) \
    ((__typeof__(a))_mm256_max_##suffix((__m256##kind)(a), (__m256##kind)(b)))
#define GREATER_int64_t SELECT_GREATER
#else
#define GREATER(suffix, kind, a, b) SELECT_GREATER(a, b)
#define GREATER_int64_t SELECT_GREATER
#endif
#define GREATER_int8_t(a, b) GREATER(epi8, i, a, b)
#define GREATER_int16_t(a, b) GREATER(epi16, i, a, b)
#define GREATER_int32_t(a, b) GREATER(epi32, i, a, b)
#define GREATER_float(a, b) GREATER(ps, , a, b)
#define GREATER_double(a, b) GREATER(pd, d, a, b)

/* Moves each byte this far, within a part of the register that is at least twice as long. Combining
 * a register with that, for ever shorter distances, brings all of its lanes together. */
HS_INLINE bytes move_lanes(bytes vector, int distance)
{
    typedef uint64_t words __attribute__((vector_size(HS_REGISTER_BYTES)));
    if (distance >= 8)
        return swap_words(vector, distance / 8);
    return (bytes)((words)vector >> 8 * distance | (words)vector << (64 - 8 * distance));
}

/* Defines two functions on a row, for lanes of type T that have the bits of a Word.
 *
 * greatest_T returns the bits of the greatest element after flipping, and `lowest` if there is
 * none. The row's last register may overlap the one before, since a repeat changes no maximum. A
 * NaN shows in the sum of the elements, which is cheaper than testing each.
 *
 * find_T returns the index of the first element that has the wanted bits among those that matter,
 * or `count`. */
#define DEFINE_ROW_LOOPS(T, Word, lowest)                                                        \
    HS_INLINE uint64_t greatest_##T(const void *row, int count, uint64_t flip,                   \
                                    const char *upcoming, bool *met_nan)                         \
    {                                                                                            \
        typedef T lanes __attribute__((vector_size(HS_REGISTER_BYTES)));                         \
        typedef Word words __attribute__((vector_size(HS_REGISTER_BYTES)));                      \
        enum { LANES = HS_REGISTER_BYTES / sizeof(T) };                                          \
        const Word *values = row;                                                                \
        const bytes flips = (bytes)((words){0} + (Word)flip);                                    \
        const lanes none = (lanes){0} + (T)(lowest);                                             \
        lanes best[] = {none, none, none, none};                                                 \
        lanes probes[] = {{0}, {0}};                                                             \
        int i = 0;                                                                               \
        for (; i + 4 * LANES <= count; i += 4 * LANES) {                                         \
            for (int byte = 0; byte < 4 * HS_REGISTER_BYTES; byte += HS_LINE_BYTES)              \
                hs_prefetch(upcoming, i *(int)sizeof(T) + byte);                                 \
            _Pragma("GCC unroll 4") for (int way = 0; way < 4; way++)                            \
            {                                                                                    \
                lanes x = (lanes)(load_bytes(values + i + way * LANES) ^ flips);                 \
                best[way] = GREATER_##T(x, best[way]);                                           \
                if (met_nan)                                                                     \
                    probes[way % 2] += x;                                                        \
            }                                                                                    \
        }                                                                                        \
        for (; i < count; i += LANES) {                                                          \
            hs_prefetch(upcoming, i *(int)sizeof(T));                                            \
            words last = (words)((bytes)none ^ flips);                                           \
            if (count >= LANES)                                                                  \
                last = (words)load_bytes(values + hs_min(i, count - LANES));                     \
            else                                                                                 \
                memcpy(&last, values, count * sizeof(T));                                        \
            lanes x = (lanes)((bytes)last ^ flips);                                              \
            best[0] = GREATER_##T(x, best[0]);                                                   \
            if (met_nan)                                                                         \
                probes[0] += x;                                                                  \
        }                                                                                        \
        if (met_nan && byte_signs((bytes)((probes[0] != probes[0]) | (probes[1] != probes[1])))) \
            *met_nan = true;                                                                     \
        best[0] = GREATER_##T(best[0], best[1]);                                                 \
        best[2] = GREATER_##T(best[2], best[3]);                                                 \
        best[0] = GREATER_##T(best[0], best[2]);                                                 \
        _Pragma("GCC unroll 8") for (int step = 1; step <= __builtin_ctz(LANES); step++)         \
        {                                                                                        \
            lanes moved = (lanes)move_lanes((bytes)best[0], HS_REGISTER_BYTES >> step);          \
            best[0] = GREATER_##T(moved, best[0]);                                               \
        }                                                                                        \
        Word bits = ((words)best[0])[0];                                                         \
        return (Word)(bits ^ flip);                                                              \
    }                                                                                            \
    static int find_##T(const void *row, int count, uint64_t wanted, uint64_t matter)            \
    {                                                                                            \
        typedef Word words __attribute__((vector_size(HS_REGISTER_BYTES)));                      \
        enum { LINE = HS_LINE_BYTES / sizeof(T) };                                               \
        const char *values = row;                                                                \
        int i = 0;                                                                               \
        for (; i < count && count >= LINE; i += LINE) {                                          \
            int at = (int)hs_min(i, count - LINE);                                               \
            uint64_t found = 0;                                                                  \
            _Pragma("GCC unroll 4") for (int byte = 0; byte < HS_LINE_BYTES;                     \
                                         byte += HS_REGISTER_BYTES)                              \
            {                                                                                    \
                words x = (words)load_bytes(values + at * sizeof(T) + byte);                     \
                found |= byte_signs((bytes)((x & (Word)matter) == (Word)(wanted & matter)))      \
                         << byte;                                                                \
            }                                                                                    \
            if (found)                                                                           \
                return at + __builtin_ctzll(found) / (int)sizeof(T);                             \
        }                                                                                        \
        for (Word x = 0; i < count; i++) {                                                       \
            memcpy(&x, values + i * sizeof(T), sizeof x);                                        \
            if (!(Word)((x ^ wanted) & matter))                                                  \
                break;                                                                           \
        }                                                                                        \
        return (int)hs_min(i, count);                                                            \
    }
/* NOLINTBEGIN(misc-redundant-expression): x != x tests the lanes for NaN. */
DEFINE_ROW_LOOPS(int8_t, uint8_t, INT8_MIN)
DEFINE_ROW_LOOPS(int16_t, uint16_t, INT16_MIN)
DEFINE_ROW_LOOPS(int32_t, uint32_t, INT32_MIN)
DEFINE_ROW_LOOPS(int64_t, uint64_t, INT64_MIN)
DEFINE_ROW_LOOPS(float, uint32_t, -INFINITY)
DEFINE_ROW_LOOPS(double, uint64_t, -INFINITY)
/* NOLINTEND(misc-redundant-expression) */

/* Returns the bits of the row's extreme. Of two zeros it may return either. */
static uint64_t row_extreme(const hs_extreme_input *input, const void *row, int count)
{
    const char *upcoming = input->upcoming + ((const char *)row - (const char *)input->values);
    bool *met_nan = input->met_nan;
    uint64_t sign = wants_least(input) ? top_bit(input->type) : 0;
    if (input->type == HS_F32)
        return met_nan ? greatest_float(row, count, sign, upcoming, met_nan)
                       : greatest_float(row, count, sign, upcoming, NULL);
    if (input->type == HS_F64)
        return met_nan ? greatest_double(row, count, sign, upcoming, met_nan)
                       : greatest_double(row, count, sign, upcoming, NULL);
    uint64_t flip = flip_to_rank(input) ^ top_bit(input->type);
    switch (hs_type_size(input->type)) {
    case 1:
        return greatest_int8_t(row, count, flip, upcoming, NULL);
    case 2:
        return greatest_int16_t(row, count, flip, upcoming, NULL);
    case 4:
        return greatest_int32_t(row, count, flip, upcoming, NULL);
    default:
        return greatest_int64_t(row, count, flip, upcoming, NULL);
    }
}

static int find(hs_type type, const void *row, int count, uint64_t wanted, uint64_t matter)
{
    switch (hs_type_size(type)) {
    case 1:
        return find_int8_t(row, count, wanted, matter);
    case 2:
        return find_int16_t(row, count, wanted, matter);
    case 4:
        return (type == HS_F32 ? find_float : find_int32_t)(row, count, wanted, matter);
    default:
        return (type == HS_F64 ? find_double : find_int64_t)(row, count, wanted, matter);
    }
}

/* If the loser is a row's extreme, every element is the loser, NaN or rejected. This returns the
 * first that counts, or `count`. */
static int first_loser(const hs_extreme_input *input, const char *row, int first, int count)
{
    int size = hs_type_size(input->type);
    for (int i = 0; i < count; i++) {
        if (input->mask) {
            const hs_BOOL *kept = memchr(input->mask + first + i, 1, count - i);
            if (!kept)
                break;
            i = (int)(kept - input->mask) - first;
        }
        if (!find(input->type, row + i * size, 1, loser(input), UINT64_MAX))
            return i;
    }
    return count;
}

static uint64_t key_of(const hs_extreme_input *input, uint64_t bits)
{
    if (!hs_is_float(input->type))
        return (bits ^ flip_to_rank(input)) + key_of_loser(input);
    double x = input->type == HS_F32 ? hs_f32_from_bits((uint32_t)bits) : hs_f64_from_bits(bits);
    return wants_least(input) ? ~hs_key_F64(x) : hs_key_F64(x);
}

/* The row is searched for its extreme only if that beats the cell's. This soon becomes rare, and
 * the row is still in the L1 cache. */
static void add_row(const hs_extreme_input *input, uint64_t *words, int first, int count,
                    uint64_t position)
{
    hs_type type = input->type;
    const char *row = (const char *)input->values + first * hs_type_size(type);
    uint64_t bits = row_extreme(input, row, count);
    uint64_t matter = UINT64_MAX;
    int index = bits == loser(input) ? first_loser(input, row, first, count) : HS_NONE;
    if (index == count)
        return;
    if (hs_is_float(type) && !(bits & ~top_bit(type))) {
        uint64_t better = wants_least(input) && !input->ties_zeros ? top_bit(type) : 0;
        matter = input->ties_zeros ? ~top_bit(type) : matter;
        if (bits != better && (input->ties_zeros || find(type, row, count, better, matter) < count))
            bits = better;
    }
    uint64_t key = key_of(input, bits);
    if (input->kind < HS_FOLD_ARGMAX) {
        hs_max_add(words, key);
    } else if (key > *words || (key == *words && ~position > words[input->plane])) {
        index = index == HS_NONE ? find(type, row, count, bits, matter) : index;
        hs_arg_add(words, input->plane, key, ~(position + (uint64_t)index * input->steps[0]));
    }
}

static void horizontal(const hs_extreme_input *input, hs_row_block block, int64_t row_stride)
{
    for (int row = 0; row < block.rows; row++)
        add_row(input, input->words + block.offset + row * row_stride,
                block.first + row * block.length, block.length,
                input->position + (uint64_t)row * input->steps[1]);
}

/* ---- Vertical ----
 *
 * The functions below are instantiated for each constant `type`, where the unsigned integers stand
 * for the signed ones too. */

typedef uint32_t __attribute__((may_alias)) narrow_key;
typedef uint16_t __attribute__((may_alias)) half_word;

/* What turns a value into a key. */
typedef struct {
    uint64_t flip, base;
    double zero; /* adding +0 turns -0 into +0, and adding -0 changes nothing */
} keying;

HS_INLINE keying keying_of(const hs_extreme_input *input)
{
    if (hs_is_float(input->type))
        return (keying){wants_least(input) ? UINT64_MAX : 0, 0, input->ties_zeros ? 0.0 : -0.0};
    return (keying){flip_to_rank(input), key_of_loser(input), 0};
}

HS_INLINE bool is_nan_at(hs_type type, const void *values, int64_t i)
{
    return type == HS_F32   ? isnan(((const float *)values)[i])
           : type == HS_F64 ? isnan(((const double *)values)[i])
                            : false;
}

HS_INLINE uint32_t rank_at(hs_type type, uint32_t flip, const void *values, int64_t i)
{
    uint32_t bits = type == HS_U8    ? ((const uint8_t *)values)[i]
                    : type == HS_U16 ? ((const half_word *)values)[i]
                                     : ((const narrow_key *)values)[i];
    return bits ^ flip ^ (type == HS_F32 ? (0 - (bits >> 31)) | 0x80000000U : 0);
}

HS_INLINE uint64_t key_at(hs_type type, keying how, const void *values, int64_t i)
{
    if (type == HS_U64)
        return ((const uint64_t *)values)[i] ^ how.flip;
    if (!hs_is_float(type))
        return rank_at(type, (uint32_t)how.flip, values, i) + how.base;
    double x = type == HS_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
    uint64_t bits = hs_f64_bits(x + how.zero);
    return bits ^ ((0 - (bits >> 63)) | HS_SIGN_BIT) ^ how.flip;
}

/* A narrow key is a rank plus this, which leaves 0 for an empty cell if there is room. The ranks of
 * NaN lie at both ends. The upper ones wrap round, so that all are below LEAST_FLOAT_KEY and lose.
 */
HS_INLINE uint32_t narrow_bias(hs_type type)
{
    return type == HS_F32 ? (1U << 23) - 1 : hs_type_size(type) < 4;
}
enum { LEAST_FLOAT_KEY = (1 << 24) - 2 };

/* Returns whether there was a NaN, or an element that counts and has the key 0. */
HS_INLINE bool add_narrow(hs_type type, narrow_key *keys, uint32_t flip, const void *values,
                          const hs_BOOL *mask, int count)
{
    uint32_t least = UINT32_MAX;
    HS_EACH (i, count) {
        uint32_t kept = mask ? 0 - (uint32_t)mask[i] : UINT32_MAX;
        uint32_t key = rank_at(type, flip, values, i) + narrow_bias(type);
        uint32_t tested = type == HS_F32 ? key : key | ~kept;
        least = tested < least ? tested : least;
        key &= kept;
        keys[i] = key > keys[i] ? key : keys[i];
    }
    return type == HS_F32 ? least < LEAST_FLOAT_KEY : type == HS_U32 && least == 0;
}

/* Where no cell is empty, the key of an integer is its rank, in its own size. */
#define DEFINE_ADD_RANKS(Word)                                                                \
    HS_INLINE void add_ranks_##Word(void *words, int64_t cell, Word flip, const void *values, \
                                    int count)                                                \
    {                                                                                         \
        typedef __typeof__(flip) __attribute__((may_alias)) rank;                             \
        rank *keys = (rank *)words + cell;                                                    \
        HS_EACH (i, count) {                                                                  \
            Word key = ((const Word *)values)[i] ^ flip;                                      \
            keys[i] = key > keys[i] ? key : keys[i];                                          \
        }                                                                                     \
    }
DEFINE_ADD_RANKS(uint8_t)
DEFINE_ADD_RANKS(uint16_t)
DEFINE_ADD_RANKS(uint32_t)

/* `positions` is NULL for MIN and MAX. Returns whether there was a NaN. */
HS_INLINE bool add_wide(hs_type type, uint64_t *keys, uint64_t *positions, uint64_t inverted,
                        keying how, const void *values, const hs_BOOL *mask, int count)
{
    uint64_t nans = 0;
    HS_EACH (i, count) {
        uint64_t nan = 0 - (uint64_t)is_nan_at(type, values, i);
        uint64_t kept = (mask ? 0 - (uint64_t)mask[i] : UINT64_MAX) & ~nan;
        uint64_t key = key_at(type, how, values, i) & kept;
        uint64_t best = keys[i];
        nans |= nan;
        keys[i] = key > best ? key : best;
        if (positions) {
            uint64_t held = key > best ? 0 : positions[i];
            uint64_t offered = key < best ? 0 : inverted & kept;
            positions[i] = offered > held ? offered : held;
        }
    }
    return nans;
}

/* Says whether all of the next few doubles are rejected, or lose to their cells' extremes. That
 * soon becomes the rule, and takes far less than making and comparing 64-bit keys. The key of an
 * empty cell stands for a NaN, so neither that nor a missing value loses. */
HS_INLINE bool all_lose(const uint64_t *keys, uint64_t flip, const double *values,
                        const hs_BOOL *mask)
{
    lane_masks lose = ~(lane_masks){0};
    _Pragma("GCC unroll 8") for (int i = 0; i < SCREENED; i += DOUBLES)
    {
        lane_masks key = (lane_masks)load_bytes(keys + i);
        /* The key of a minimum is that of its negative as a maximum. */
        doubles best = choose_lanes(key, (doubles)(key ^ INT64_MIN), (doubles)~key);
        doubles x = (doubles)((lane_masks)load_doubles(values + i) ^ (int64_t)(flip & HS_SIGN_BIT));
        lane_masks less = (lane_masks)(x < best);
        lose &= mask ? ~(lane_masks)zero_where_clear((doubles)~less, mask + i) : less;
    }
    return all_signs(lose);
}

HS_INLINE bool add_chunk(hs_type type, const hs_extreme_input *input, keying how, int64_t cell,
                         const void *values, const hs_BOOL *mask, int count, uint64_t position)
{
    if (type < HS_U64 && !mask && input->narrow && input->full) {
        if (type == HS_U8)
            add_ranks_uint8_t(input->words, cell, (uint8_t)how.flip, values, count);
        else if (type == HS_U16)
            add_ranks_uint16_t(input->words, cell, (uint16_t)how.flip, values, count);
        else
            add_ranks_uint32_t(input->words, cell, (uint32_t)how.flip, values, count);
        return false;
    }
    if (hs_type_size(type) <= 4 && input->narrow)
        return add_narrow(type, (narrow_key *)input->words + cell, (uint32_t)how.flip, values, mask,
                          count);
    uint64_t *keys = input->words + cell;
    bool nan = false;
    for (int first = 0, most = type == HS_F64 ? SCREENED : count; first < count; first += most) {
        const void *part = (const char *)values + first * hs_type_size(type);
        const hs_BOOL *kept = mask ? mask + first : NULL;
        int length = (int)hs_min(most, count - first);
        if (type == HS_F64 && length == SCREENED && all_lose(keys + first, how.flip, part, kept))
            continue;
        if (input->kind < HS_FOLD_ARGMAX)
            nan |= add_wide(type, keys + first, NULL, 0, how, part, kept, length);
        else
            nan |= add_wide(type, keys + first, &keys[input->plane + first], ~position, how, part,
                            kept, length);
    }
    return nan;
}

HS_INLINE bool add_rows(hs_type type, const hs_extreme_input *input, hs_row_block block,
                        int64_t row_stride)
{
    const keying how = keying_of(input);
    const int size = hs_type_size(type);
    const int chunk = size < 4 ? 4 * CHUNK / size : CHUNK;
    bool unusual = false;
    for (int row = 0; row < block.rows; row++) {
        uint64_t position = input->position + (uint64_t)row * input->steps[1];
        for (int done = 0; done < block.length; done += chunk) {
            int64_t cell = block.offset + row * row_stride + done;
            int first = block.first + row * block.length + done;
            int count = (int)hs_min(chunk, block.length - done);
            const char *values = (const char *)input->values + first * size;
            for (int byte = 0; byte < count * size; byte += HS_LINE_BYTES)
                hs_prefetch(input->upcoming, first * size + byte);
            if (input->mask)
                unusual |=
                    add_chunk(type, input, how, cell, values, &input->mask[first], count, position);
            else
                unusual |= add_chunk(type, input, how, cell, values, NULL, count, position);
        }
    }
    return unusual;
}

static bool vertical(const hs_extreme_input *input, hs_row_block block, int64_t row_stride)
{
    if (hs_is_float(input->type)) {
        bool nan = input->type == HS_F32 ? add_rows(HS_F32, input, block, row_stride)
                                         : add_rows(HS_F64, input, block, row_stride);
        if (nan && input->met_nan)
            *input->met_nan = true;
        return true;
    }
    switch (hs_type_size(input->type)) {
    case 1:
        return !add_rows(HS_U8, input, block, row_stride);
    case 2:
        return !add_rows(HS_U16, input, block, row_stride);
    case 4:
        return !add_rows(HS_U32, input, block, row_stride);
    default:
        return !add_rows(HS_U64, input, block, row_stride);
    }
}

/* Works from the end, through a buffer, since the wide keys overwrite the narrow ones. */
static void widen(const hs_extreme_input *input, int64_t cells)
{
    const keying how = keying_of(input);
    const uint64_t base = how.base - narrow_bias(input->type);
    const bool ranks = input->full && !hs_is_float(input->type);
    const int size = ranks ? hs_type_size(input->type) : 4;
    uint32_t narrow[CHUNK] = {0};
    while (cells > 0) {
        int64_t count = hs_min(cells, CHUNK);
        cells -= count;
        memcpy(narrow, (char *)input->words + cells * size, count * size);
        uint64_t *keys = input->words + cells;
        if (ranks) {
            hs_type type = size == 1 ? HS_U8 : size == 2 ? HS_U16 : HS_U32;
            for (int64_t i = 0; i < count; i++)
                keys[i] = rank_at(type, 0, narrow, i) + how.base;
        } else if (input->type == HS_F32) {
            HS_EACH (i, count) {
                uint32_t rank = (narrow[i] - narrow_bias(HS_F32)) ^ (uint32_t)how.flip;
                float x = hs_f32_from_bits(rank ^ (((rank >> 31) - 1) | 0x80000000U));
                keys[i] =
                    key_at(HS_F32, how, &x, 0) & (0 - (uint64_t)(narrow[i] >= LEAST_FLOAT_KEY));
            }
        } else {
            HS_EACH (i, count)
                keys[i] = (narrow[i] + base) & (0 - (uint64_t)(narrow[i] != 0));
        }
    }
}

const hs_extreme_loops HS_IN_ISA(hs_extremes) = {loser, horizontal, vertical, widen};
