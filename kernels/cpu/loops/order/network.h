/* A template for loops/order.c: sorts short series with a sorting network, one series in each lane
 * of a SIMD register. A row holds one element of each. The time does not depend on the values.
 *
 * The network is Batcher's bitonic sort, in the form in which each comparator puts the lesser value
 * in the earlier row. Any length can then be thought of as padded to a power of two with the
 * greatest value: the padding never moves, so one spare row stands for all of it. Three levels of
 * comparators at a time work on eight rows in registers. NaN becomes infinity, and is counted. */

#define LANES ((int)(HS_REGISTER_BYTES / sizeof(KEY)))
#define ROW TYPED(row)
#define STRIP TYPED(strip)
#define DIVIDE TYPED(divide)
#define EXCHANGE_GROUP TYPED(exchange_group)
#define MASK TYPED(mask)
typedef KEY ROW __attribute__((vector_size(HS_REGISTER_BYTES), may_alias));
typedef BITS MASK __attribute__((vector_size(HS_REGISTER_BYTES)));

HS_INLINE ROW TYPED(blend)(MASK first, ROW a, ROW b)
{
    return (ROW)((first & (MASK)a) | (~first & (MASK)b));
}

HS_INLINE void TYPED(exchange)(ROW *rows, int early, int late)
{
    ROW a = rows[early];
    ROW b = rows[late];
#if !defined(__AVX2__)
    rows[early] = TYPED(blend)((MASK)(a < b), a, b);
    rows[late] = TYPED(blend)((MASK)(a < b), b, a);
#elif IS_FLOAT
    rows[early] = WITH_SUFFIX(min, SUFFIX)(a, b);
    rows[late] = WITH_SUFFIX(max, SUFFIX)(a, b);
#else
    typedef long long integers __attribute__((vector_size(HS_REGISTER_BYTES)));
    rows[early] = (ROW)WITH_SUFFIX(min, SUFFIX)((integers)a, (integers)b);
    rows[late] = (ROW)WITH_SUFFIX(max, SUFFIX)((integers)a, (integers)b);
#endif
}

/* Sorts the eight rows from `first` with the least number of comparators, which is 19. */
static void TYPED(sort_eight)(ROW *rows, int64_t first, int64_t length)
{
    static const int8_t pairs[19][2] = {{0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 4}, {1, 5}, {2, 6},
                                        {3, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7}, {2, 4}, {3, 5},
                                        {1, 4}, {3, 6}, {1, 2}, {3, 4}, {5, 6}};
    ROW held[8];
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        held[k] = rows[hs_min(first + k, length)];
#pragma GCC unroll 19
    for (int k = 0; k < 19; k++)
        TYPED(exchange)(held, pairs[k][0], pairs[k][1]);
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        rows[hs_min(first + k, length)] = held[k];
}

/* Applies the levels of comparators among `count` rows that are `step` apart: half of them from
 * `early`, and half from `late`. If `mirrored`, the first level pairs the first row with the last,
 * which is how the merging of two sorted halves begins. */
HS_INLINE void EXCHANGE_GROUP(ROW *rows, int64_t early, int64_t late, int64_t step, int64_t length,
                              int count, bool mirrored, bool padded)
{
    ROW held[8];
    ROW *places[8];
    int half = count / 2;
#pragma GCC unroll 8
    for (int k = 0; k < count; k++) {
        int64_t row = k < half ? early + k * step : late + (k - half) * step;
        places[k] = rows + (padded ? hs_min(row, length) : row);
        held[k] = *places[k];
    }
#pragma GCC unroll 4
    for (int k = 0; k < half; k++)
        TYPED(exchange)(held, k, mirrored ? count - 1 - k : k + half);
#pragma GCC unroll 4
    for (int k = 0; k < half; k++)
        if (count == 8)
            TYPED(exchange)(held, k + (k & 2), k + (k & 2) + 2);
#pragma GCC unroll 4
    for (int k = 0; k < half; k++)
        if (count >= 4)
            TYPED(exchange)(held, 2 * k, 2 * k + 1);
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        *places[k] = held[k];
}

/* Divides `size` rows into `count` parts, of which none has a value greater than a later one's. */
HS_INLINE void DIVIDE(ROW *rows, int64_t first, int64_t size, int64_t length, int count,
                      bool mirrored)
{
    int64_t step = size / count;
    int64_t middle = first + size / 2;
    if (first + size <= length) {
        for (int64_t k = 0; k < step; k++)
            EXCHANGE_GROUP(rows, first + k, middle + (mirrored ? step - 1 - k : k), step, length,
                           count, mirrored, false);
        return;
    }
    for (int64_t k = 0; k < step && first + k < length; k++)
        EXCHANGE_GROUP(rows, first + k, middle + (mirrored ? step - 1 - k : k), step, length, count,
                       mirrored, true);
}

/* Sorts each bitonic part of `size` rows, a power of eight, between `first` and `end`. */
static void TYPED(finish_parts)(ROW *rows, int64_t first, int64_t end, int64_t size, int64_t length)
{
    for (end = hs_min(end, length); size == 8 && first < end; first += 8)
        DIVIDE(rows, first, 8, length, 8, false);
    for (; first < end; first += size) {
        DIVIDE(rows, first, size, length, 8, false);
        TYPED(finish_parts)(rows, first, first + size, size / 8, length);
    }
}

/* Sorts the 2^levels rows from `first`, where `levels` is at least 3. The halves come first, depth
 * first, so that most of the work is done in the L1 cache. */
static void TYPED(sort_rows)(ROW *rows, int64_t first, int levels, int64_t length)
{
    int64_t size = INT64_C(1) << levels;
    if (levels == 3) {
        TYPED(sort_eight)(rows, first, length);
        return;
    }
    TYPED(sort_rows)(rows, first, levels - 1, length);
    if (first + size / 2 >= length)
        return;
    TYPED(sort_rows)(rows, first + size / 2, levels - 1, length);
    int odd_levels = (levels - 1) % 3 + 1;
    if (odd_levels == 1)
        DIVIDE(rows, first, size, length, 2, true);
    else if (odd_levels == 2)
        DIVIDE(rows, first, size, length, 4, true);
    else
        DIVIDE(rows, first, size, length, 8, true);
    TYPED(finish_parts)(rows, first, first + size, size >> odd_levels, length);
}

/* Copies the series into strips of LANES each. The last series fills the lanes that are left. */
HS_INLINE void TYPED(load_panel_of)(ROW *strips, const hs_series *series, hs_type type)
{
    enum { ROWS_AHEAD = 12 };
    int64_t length = series->run_count;
    int64_t size = hs_type_size(type);
    int count = series->count;
    const int64_t *runs = series->runs;
    int adjacent = 0;
    while (adjacent < count && series->starts[adjacent] == series->starts[0] + adjacent * size)
        adjacent++;
    int whole_strips = adjacent / LANES;
    const char *data = series->data + series->starts[0];
    for (int64_t row = 0; whole_strips > 0 && row < length; row++) {
        const char *upcoming = data + runs[hs_min(row + ROWS_AHEAD, length - 1)];
        __builtin_prefetch(upcoming);
        __builtin_prefetch(upcoming + adjacent * size / 2);
        __builtin_prefetch(upcoming + adjacent * size - 1);
        for (int64_t strip = 0; strip < whole_strips; strip++) {
            KEY *to = (KEY *)&strips[strip * (length + 1) + row];
            const char *from = data + runs[row] + strip * LANES * size;
            HS_EACH_LANE (lane, LANES)
                to[lane] = TYPED(read)(from + lane * size, type);
        }
    }
    for (int lane = whole_strips * LANES; lane < hs_round_up(count, LANES); lane++) {
        KEY *to = (KEY *)&strips[lane / LANES * (length + 1)] + lane % LANES;
        const char *from = series->data + series->starts[hs_min(lane, count - 1)];
        for (int64_t row = 0; row < length; row++)
            to[row * LANES] = TYPED(read)(from + runs[row], type);
    }
}

static void TYPED(load_panel)(ROW *strips, const hs_series *series)
{
    /* NOLINTNEXTLINE(misc-redundant-expression): the template has an instance for HS_I16. */
    if (STORED != HS_I16 || series->type == HS_I16)
        TYPED(load_panel_of)(strips, series, STORED);
    else if (series->type == HS_I8)
        TYPED(load_panel_of)(strips, series, HS_I8);
    else if (series->type == HS_U8)
        TYPED(load_panel_of)(strips, series, HS_U8);
    else
        TYPED(load_panel_of)(strips, series, HS_U16);
}

/* A strip, with the number of NaN and of other values with a sign bit in each lane. */
typedef struct {
    ROW *rows;
    int64_t length;
    MASK nans, negatives;
} STRIP;

static void TYPED(sort_strip)(STRIP *strip)
{
    ROW *rows = strip->rows;
    int64_t length = strip->length;
    ROW greatest = (ROW){0} + (KEY)MOST;
#if IS_FLOAT
    MASK nans = {0};
    MASK negatives = {0};
    for (int64_t row = 0; row < length; row++) {
        MASK is_number = (MASK)(rows[row] <= greatest);
        rows[row] = TYPED(blend)(is_number, rows[row], greatest);
        nans -= ~is_number;
        negatives -= (MASK)((MASK)rows[row] < 0);
    }
    strip->nans = nans;
    strip->negatives = negatives;
#endif
    rows[length] = greatest;
    TYPED(sort_rows)(rows, 0, 64 - __builtin_clzll((uint64_t)hs_max(length, 8) - 1), length);
}

HS_INLINE double TYPED(ranked)(const STRIP *strip, int lane, int64_t rank, int bias)
{
    KEY value = ((const KEY *)&strip->rows[rank])[lane];
    return IS_FLOAT ? sign_zero(value, rank, strip->negatives[lane]) : (double)value + bias;
}

static void TYPED(write_quantile)(const STRIP *strip, const hs_quantile_rows *rows,
                                  const hs_wanted_quantile *wanted, int first, int lanes)
{
    int bias = rows->statistics->type == HS_U16 ? -INT16_MIN : 0;
    char *to = hs_place_of_quantile(rows, wanted, first);
    int64_t stride = rows->step * rows->statistics->sizes[wanted->column];
    hs_quantile_place complete = hs_place_quantile(strip->length, wanted->fraction);
    for (int lane = 0; lane < lanes; lane++) {
        int64_t count = strip->length - (IS_FLOAT ? strip->nans[lane] : 0);
        hs_quantile_place place =
            count == strip->length ? complete : hs_place_quantile(count, wanted->fraction);
        int64_t rank = (int64_t)place.rank;
        double result = count > 0 ? TYPED(ranked)(strip, lane, rank, bias) : NAN;
        if (place.onward > 0)
            result = hs_interpolate_quantile(result, TYPED(ranked)(strip, lane, rank + 1, bias),
                                             place.onward, wanted->is_median);
        memcpy(to + lane * stride, &result, sizeof result);
    }
}

static int64_t TYPED(sort_panel)(const hs_series *series, const hs_quantile_rows *rows, void *work)
{
    int64_t length = series->run_count;
    int64_t nans = 0;
    TYPED(load_panel)(work, series);
    for (int first = 0; first < series->count; first += LANES) {
        STRIP strip = {.rows = (ROW *)work + first / LANES * (length + 1), .length = length};
        int lanes = (int)hs_min(series->count - first, LANES);
        TYPED(sort_strip)(&strip);
        for (int32_t k = 0; k < rows->statistics->count; k++)
            TYPED(write_quantile)(&strip, rows, &rows->statistics->wanted[k], first, lanes);
        for (int lane = 0; IS_FLOAT && lane < lanes; lane++)
            nans += strip.nans[lane];
    }
    return nans;
}

#undef LANES
#undef ROW
#undef STRIP
#undef DIVIDE
#undef EXCHANGE_GROUP
#undef MASK
