/* A template for loops/order.c: selects from one long series.
 *
 * As in Floyd and Rivest's method, a small sample gives two values that very likely enclose all
 * wanted ranks. One pass counts what lies below them, and copies what lies between. Quickselect
 * then partitions those candidates from one buffer to another and back, into the lesser, the equal
 * and the greater. Samples and pivots are random, so no order of the values is slow. */

#define LANES ((int)(HS_REGISTER_BYTES / sizeof(KEY)))
#define ROW TYPED(row)
#define SEARCH TYPED(search)
#define BRACKET TYPED(bracket)
#define FIND_RANKS TYPED(find_ranks)

#ifdef __AVX2__
/* A comparison gives LANE_BITS bits for each lane. Neither holds for NaN. */
#ifdef __AVX512F__
#define LANE_BITS 1
#define COMPARE(a, b, how) (unsigned)HS_EXPAND(WITH_SUFFIX(cmp, SUFFIX), mask)(a, b, how)
#if IS_FLOAT
#define LESS(a, b) COMPARE(a, b, _CMP_LT_OQ)
#define AT_MOST(a, b) COMPARE(a, b, _CMP_LE_OQ)
#else
#define LESS(a, b) COMPARE((__m512i)(a), (__m512i)(b), _MM_CMPINT_LT)
#define AT_MOST(a, b) COMPARE((__m512i)(a), (__m512i)(b), _MM_CMPINT_LE)
#endif
#else
#define LANE_BITS ((int)sizeof(KEY) / 4)
#define LESS(a, b) (unsigned)_mm256_movemask_ps((__m256)((a) < (b)))
#define AT_MOST(a, b) (unsigned)_mm256_movemask_ps((__m256)((a) <= (b)))
#endif

HS_INLINE ROW TYPED(repeat)(KEY value)
{
    return (ROW)WITH_SUFFIX(set1, SUFFIX)(value);
}

HS_INLINE int64_t TYPED(count_lanes)(unsigned bits)
{
    return (unsigned)__builtin_popcount(bits) / LANE_BITS;
}

/* These store the chosen lanes from `to` on, or just before `end`, and return their number. They
 * may overwrite a whole register's worth. */
HS_INLINE int64_t TYPED(store_first)(KEY *to, ROW row, unsigned chosen)
{
#ifdef __AVX512F__
    _mm512_storeu_si512(to, compress((__m512i)row, chosen, sizeof(KEY)));
#else
    _mm256_storeu_ps((float *)to, split((__m256)row, chosen));
#endif
    return TYPED(count_lanes)(chosen);
}

HS_INLINE int64_t TYPED(store_last)(KEY *end, ROW row, unsigned chosen)
{
    int64_t count = TYPED(count_lanes)(chosen);
#ifdef __AVX512F__
    __mmask16 words = (__mmask16)((1U << count * sizeof(KEY) / 4) - 1);
    _mm512_mask_storeu_epi32(end - count, words, compress((__m512i)row, chosen, sizeof(KEY)));
#else
    _mm256_storeu_ps((float *)(end - LANES), split((__m256)row, chosen ^ 0xffU));
#endif
    return count;
}
#endif

HS_INLINE KEY TYPED(element)(const char *values, int64_t index)
{
    KEY value = 0;
    memcpy(&value, values + index * (int64_t)sizeof value, sizeof value);
    return value;
}

/* The values from `low` to `high`, and how many of a series lie below, within, and anywhere. */
typedef struct {
    KEY low, high;
    int64_t below, within, count;
} BRACKET;

/* Counts a series for the bracket, and copies the values within it. */
static void TYPED(filter)(KEY *to, const char *values, int64_t length, BRACKET *bracket)
{
    KEY low = bracket->low;
    KEY high = bracket->high;
    int64_t below = 0;
    int64_t others = 0;
    int64_t within = 0;
    int64_t k = 0;
#ifdef __AVX2__
    enum { BYTES_AHEAD = 2048 };
    ROW lows = TYPED(repeat)(low);
    ROW highs = TYPED(repeat)(high);
    for (; k + LANES <= length; k += LANES) {
        const char *from = values + k * (int64_t)sizeof(KEY);
        ROW row;
        memcpy(&row, from, sizeof row);
        hs_prefetch(from, BYTES_AHEAD);
        unsigned from_low = AT_MOST(lows, row);
        below += TYPED(count_lanes)(LESS(row, lows));
        others += TYPED(count_lanes)(from_low);
        within += TYPED(store_first)(to + within, row, from_low & AT_MOST(row, highs));
    }
#endif
    for (; k < length; k++) {
        KEY value = to[within] = TYPED(element)(values, k);
        below += value < low;
        others += value >= low;
        within += (value >= low) & (value <= high);
    }
    *bracket = (BRACKET){low, high, below, within, below + others};
}

/* Copies the values from *start to *end that are less than the pivot to the start of that part of
 * `to`, and the greater ones to its end. It leaves *start and *end around the gap between them,
 * which is the place of the equal ones. */
static void TYPED(partition)(KEY *to, const KEY *from, KEY pivot, int64_t *start, int64_t *end)
{
    int64_t front = *start;
    int64_t back = *end;
    int64_t stop = back;
    int64_t k = front;
#ifdef __AVX2__
    ROW pivots = TYPED(repeat)(pivot);
    /* The gap is as long as what is left to read, so these stores cannot meet. */
    for (; k + LANES + LANES <= stop; k += LANES) {
        ROW row;
        memcpy(&row, from + k, sizeof row);
        front += TYPED(store_first)(to + front, row, LESS(row, pivots));
        back -= TYPED(store_last)(to + back, row, LESS(pivots, row));
    }
#endif
    for (; k < stop; k++) {
        KEY value = to[front] = to[back - 1] = from[k];
        front += value < pivot;
        back -= value > pivot;
    }
    *start = front;
    *end = back;
}

HS_INLINE KEY TYPED(middle_of)(KEY a, KEY b, KEY c)
{
    KEY less = a < b ? a : b;
    KEY more = a > b ? a : b;
    KEY capped = more < c ? more : c;
    return less > capped ? less : capped;
}

HS_INLINE KEY TYPED(middle_of_three)(const KEY *values, int64_t length, uint64_t *random)
{
    KEY a = values[draw(random, length)];
    KEY b = values[draw(random, length)];
    return TYPED(middle_of)(a, b, values[draw(random, length)]);
}

static KEY TYPED(choose_pivot)(const KEY *values, int64_t length, uint64_t *random)
{
    enum { LONG_PART = 512 };
    KEY a = TYPED(middle_of_three)(values, length, random);
    if (length < LONG_PART)
        return a;
    KEY b = TYPED(middle_of_three)(values, length, random);
    return TYPED(middle_of)(a, b, TYPED(middle_of_three)(values, length, random));
}

/* Some ranks, in increasing order, that lie in a part of `values`. `spare` is the other buffer. */
typedef struct {
    KEY *values, *spare;
    int64_t start, end;
    const int64_t *ranks;
    double *found; /* receives the value of each rank */
    int64_t count;
} SEARCH;

/* Finishes a search in at most FEW_VALUES, by counting the lesser ones of each. That is its first
 * rank, which it shares with its equals. Unlike partitions, it has no branch to mispredict. */
static void TYPED(count_ranks)(const SEARCH *search)
{
    const KEY *values = search->values + search->start;
    const int length = (int)(search->end - search->start);
    KEY ranked[FEW_VALUES];
    uint32_t taken = 0;
    for (int k = 0; k < length; k++) {
        int lesser = 0;
#ifdef __AVX2__
        uint64_t bits = 0;
        for (int i = 0; i < FEW_VALUES; i += LANES) {
            ROW row;
            memcpy(&row, values + i, sizeof row);
            bits |= (uint64_t)LESS(row, TYPED(repeat)(values[k])) << i * LANE_BITS;
        }
        lesser = (int)TYPED(count_lanes)((unsigned)_bzhi_u64(bits, length * LANE_BITS));
#else
        for (int i = 0; i < length; i++)
            lesser += values[i] < values[k];
#endif
        ranked[lesser] = values[k];
        taken |= 1U << lesser;
    }
    for (int64_t k = 0; k < search->count; k++) {
        uint32_t through = (2U << (search->ranks[k] - search->start)) - 1;
        search->found[k] = ranked[31 - __builtin_clz(taken & through)];
    }
}

static void FIND_RANKS(SEARCH search, uint64_t *random)
{
    while (search.count > 0) {
        if (search.end - search.start <= FEW_VALUES) {
            TYPED(count_ranks)(&search);
            return;
        }
        KEY pivot =
            TYPED(choose_pivot)(search.values + search.start, search.end - search.start, random);
        int64_t front = search.start;
        int64_t back = search.end;
        TYPED(partition)(search.spare, search.values, pivot, &front, &back);
        int64_t lesser = 0;
        while (lesser < search.count && search.ranks[lesser] < front)
            lesser++;
        int64_t done = lesser;
        while (done < search.count && search.ranks[done] < back)
            search.found[done++] = pivot;
        SEARCH
        before = {search.spare, search.values, search.start, front,
                  search.ranks, search.found,  lesser};
        SEARCH
        after = {search.spare,        search.values,      back, search.end, search.ranks + done,
                 search.found + done, search.count - done};
        if (before.count > 0 && after.count > 0)
            FIND_RANKS(before, random);
        search = after.count > 0 ? after : before;
    }
}

/* Narrows the bracket to three standard deviations around the sample's own quantiles. */
static void TYPED(sample)(const char *values, int64_t length, const hs_order_statistics *statistics,
                          KEY *sample, KEY *spare, BRACKET *bracket, uint64_t *random)
{
    /* About length^(2/3) / 3 balances the work on the sample with that on the candidates. */
    int64_t step = (int64_t)(3 * cbrt((double)length));
    int64_t count = 0;
    for (int64_t first = 0; first + step <= length; first += step)
        spare[count++] = TYPED(element)(values, first + draw(random, step));
    BRACKET numbers = *bracket;
    TYPED(filter)(sample, (const char *)spare, count, &numbers);
    double size = (double)numbers.count;
    double least = statistics->wanted[0].fraction;
    double most = statistics->wanted[statistics->count - 1].fraction;
    int64_t ranks[] = {(int64_t)(size * least - 3 * sqrt(size * least * (1 - least)) - 4),
                       (int64_t)(size * most + 3 * sqrt(size * most * (1 - most)) + 4)};
    double found[] = {LEAST, MOST};
    int first = ranks[0] < 0;
    int end = 1 + (ranks[1] < numbers.count);
    SEARCH
    search = {sample, spare, 0, numbers.count, ranks + first, found + first, end - first};
    FIND_RANKS(search, random);
    bracket->low = (KEY)found[0];
    bracket->high = (KEY)found[1];
}

/* Lists the distinct ranks that the quantiles need, counted from the bracket's start. Returns their
 * number, or HS_NONE if the bracket misses one. */
static int64_t TYPED(list_ranks)(const hs_order_statistics *statistics, const BRACKET *bracket,
                                 int64_t *ranks)
{
    int64_t count = 0;
    for (int32_t k = 0; k < statistics->count && bracket->count > 0; k++) {
        hs_quantile_place place = hs_place_quantile(bracket->count, statistics->wanted[k].fraction);
        int64_t lower = (int64_t)place.rank - bracket->below;
        for (int64_t rank = lower; rank <= lower + (place.onward > 0); rank++) {
            if (rank < 0 || rank >= bracket->within)
                return HS_NONE;
            if (count == 0 || ranks[count - 1] < rank)
                ranks[count++] = rank;
        }
    }
    return count;
}

static int64_t TYPED(count_negatives)(const char *values, int64_t length)
{
    int32_t count = 0;
    HS_EACH (k, length) {
        BITS bits = 0;
        memcpy(&bits, values + k * sizeof bits, sizeof bits);
        count += (bits < 0) & (TYPED(element)(values, k) <= 0);
    }
    return count;
}

static int64_t TYPED(select)(const void *values, int64_t length, const hs_quantile_rows *rows,
                             void *work, uint64_t *random)
{
    enum { LEAST_SAMPLED = 4096 };
    const hs_order_statistics *statistics = rows->statistics;
    int64_t *ranks = work;
    double *found = (double *)(ranks + 2 * (int64_t)statistics->count);
    KEY *candidates = (KEY *)(found + 2 * (int64_t)statistics->count);
    KEY *spare = candidates + length + HS_SERIES_PADDING;
    const BRACKET everything = {.low = LEAST, .high = MOST};
    BRACKET bracket = everything;
    if (length >= LEAST_SAMPLED)
        TYPED(sample)(values, length, statistics, candidates, spare, &bracket, random);
    int64_t count = 0;
    for (;; bracket = everything) {
        TYPED(filter)(candidates, values, length, &bracket);
        if ((count = TYPED(list_ranks)(statistics, &bracket, ranks)) != HS_NONE)
            break;
    }
    FIND_RANKS((SEARCH){candidates, spare, 0, bracket.within, ranks, found, count}, random);

    int64_t negatives = HS_NONE;
    for (int64_t k = 0; IS_FLOAT && k < count; k++) {
        if (found[k] == 0 && negatives == HS_NONE)
            negatives = TYPED(count_negatives)(values, length);
        found[k] = sign_zero(found[k], bracket.below + ranks[k], negatives);
    }
    for (int64_t k = 0, at = 0; k < statistics->count; k++) {
        const hs_wanted_quantile *wanted = &statistics->wanted[k];
        hs_quantile_place place = hs_place_quantile(bracket.count, wanted->fraction);
        while (at < count && bracket.below + ranks[at] < (int64_t)place.rank)
            at++;
        double result = count == 0
                            ? NAN
                            : hs_interpolate_quantile(found[at], found[at + (place.onward > 0)],
                                                      place.onward, wanted->is_median);
        memcpy(hs_place_of_quantile(rows, wanted, 0), &result, sizeof result);
    }
    return length - bracket.count;
}

/* Neighbouring series share cache lines, so they are read together, a block of each in turn. */
HS_INLINE void TYPED(gather_from)(KEY *to, int64_t pitch, const hs_series *series, hs_type type)
{
    enum { BLOCK = 8 };
    int64_t size = hs_type_size(type);
    int64_t length = series->run_length;
    int64_t stride = series->stride;
    if (length == 1 && series->count == 1) { /* Such are the elements of a bin. */
        const char *from = series->data + series->starts[0];
        for (int64_t run = 0, runs = series->run_count; run < runs; run++)
            to[run] = TYPED(read)(from + series->runs[run], type);
        return;
    }
    int64_t block = series->count > 1 && stride != size ? BLOCK : length;
    for (int64_t run = 0; run < series->run_count; run++, to += length) {
        for (int64_t first = 0; first < length; first += block) {
            int64_t count = hs_min(block, length - first);
            for (int s = 0; s < series->count; s++) {
                const char *from =
                    series->data + series->starts[s] + series->runs[run] + first * stride;
                KEY *array = to + s * pitch + first;
                if (stride == size) {
                    HS_EACH (k, count)
                        array[k] = TYPED(read)(from + k * size, type);
                } else {
                    for (int64_t k = 0; k < count; k++)
                        array[k] = TYPED(read)(from + k * stride, type);
                }
            }
        }
    }
}

static void TYPED(gather)(void *to, int64_t pitch, const hs_series *series)
{
    if (IS_FLOAT || series->type == STORED)
        TYPED(gather_from)(to, pitch, series, STORED);
    else if (series->type == HS_I8)
        TYPED(gather_from)(to, pitch, series, HS_I8);
    else if (series->type == HS_U8)
        TYPED(gather_from)(to, pitch, series, HS_U8);
    else if (series->type == HS_I16)
        TYPED(gather_from)(to, pitch, series, HS_I16);
    else
        TYPED(gather_from)(to, pitch, series, HS_U16);
}

#undef LANES
#undef ROW
#undef SEARCH
#undef BRACKET
#undef FIND_RANKS
#undef LANE_BITS
#undef COMPARE
#undef LESS
#undef AT_MOST
