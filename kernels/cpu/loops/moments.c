/* The loops add elements to a copy of a bundle, and keep it only if it needs no check or passes
 * one. Otherwise those elements are added one at a time, which deals with every unusual case:
 * outliers, NaN, infinities and negative weights. */
#include "cpu/loops/moments.h"

#include "cpu/loops/factors.h"

enum { X, Y, WEIGHT };

/* What a loop is built for. The functions below take this as a constant. */
typedef struct {
    bool paired, weighted, masked;
} variant;

/* NOLINTBEGIN(bugprone-macro-parentheses): `word` is a name that the loop declares. */
#define EACH_WORD(word, loop)                                                            \
    _Pragma("GCC unroll 8") for (int word = 0, words_ = HS_BUNDLE_HALF << (loop).paired; \
                                 (word) < words_; (word)++)
/* NOLINTEND(bugprone-macro-parentheses) */

HS_INLINE bool is_shift(int word)
{
    return word % HS_BUNDLE_HALF == HS_SHIFT_X;
}

/* Adds the deviations of an element from the shifts. The macros here serve numbers and registers
 * alike. */
#define ADD_DEVIATIONS(loop, sums, dx, dy, weight)                      \
    do {                                                                \
        __typeof__(dx) of_x = (loop).weighted ? (weight) * (dx) : (dx); \
        __typeof__(dx) of_y = (loop).weighted ? (weight) * (dy) : (dy); \
        (sums)[HS_WEIGHTS] += (weight);                                 \
        (sums)[HS_SUM_X] += of_x;                                       \
        (sums)[HS_SQUARES_X] += of_x * (dx);                            \
        if ((loop).paired) {                                            \
            (sums)[HS_SUM_Y] += of_y;                                   \
            (sums)[HS_SQUARES_Y] += of_y * (dy);                        \
            (sums)[HS_PRODUCTS] += of_x * (dy);                         \
        }                                                               \
    } while (0)

/* Says whether the squares about the shift are less than 16 times those about the mean. The strict
 * comparison fails if both sides underflow or overflow, and for NaN. */
#define IS_SOUND(sum, squares, weights, limit)                                         \
    ((((sum) * (sum) < (squares) * (15.0 / 16 * (weights))) & ((squares) < (limit))) | \
     ((squares) == 0))
#define ARE_SOUND(loop, sums, limits)                                                    \
    (IS_SOUND((sums)[HS_SUM_X], (sums)[HS_SQUARES_X], (sums)[HS_WEIGHTS], (limits)[X]) & \
     IS_SOUND((sums)[(loop).paired ? HS_SUM_Y : HS_SUM_X],                               \
              (sums)[(loop).paired ? HS_SQUARES_Y : HS_SQUARES_X], (sums)[HS_WEIGHTS],   \
              (limits)[(loop).paired]))

/* Turns the bits of a weight into those of the greatest number below the next power of 16. */
#define MOST_WEIGHT(bits) \
    ((((bits) - (UINT64_C(3) << 52)) | ((UINT64_C(1) << 54) - 1)) + (UINT64_C(3) << 52))

/* Says whether the sums can go without that check, given the most weight that they may reach. */
#define ARE_SETTLED(loop, sums, most_weight, limits)                                \
    (((sums)[HS_WEIGHTS] <= (most_weight)) & ((sums)[HS_SQUARES_X] < (limits)[X]) & \
     ((sums)[(loop).paired ? HS_SQUARES_Y : HS_SQUARES_X] < (limits)[(loop).paired]))

/* ---- One element at a time ---- */

static void flush_one(const hs_moment_input *input, double *sums, int64_t cell)
{
    HS_IN_ISA(hs_bundles)
        .flush_one(input->plan, sums, input->bundles.words + cell, input->bundles.plane);
}

/* Deals with an element that failed the check. One that is not finite, or has no positive weight,
 * cannot be the start of a bundle, so it is flushed alone. */
__attribute__((noinline)) static void restart(hs_moment_input *input, double *bundle, int64_t step,
                                              int64_t cell, double x, double y, double weight)
{
    unsigned nans = (unsigned)(isnan(x) != 0) << X | (unsigned)(isnan(y) != 0) << Y |
                    (unsigned)(isnan(weight) != 0) << WEIGHT;
    if (nans & input->skips_nan) {
        input->met_nan = true;
        return;
    }
    const bool starts = weight > 0 && isfinite(weight) && isfinite(x) && isfinite(y);
    double fresh[HS_BUNDLE_WORDS] = {[HS_WEIGHTS] = weight, [HS_SHIFT_X] = x, [HS_SHIFT_Y] = y};
    for (int word = 0; starts && word < HS_BUNDLE_HALF << input->plan->paired; word++) {
        double held = bundle[word * step];
        bundle[word * step] = fresh[word];
        fresh[word] = held;
    }
    flush_one(input, fresh, cell);
    input->restarts++;
}

/* Adds an element to a bundle whose words lie `step` apart, or returns false with nothing changed.
 * Unless it is `careful`, it also does so whenever the bundle is empty or due for a check. */
HS_INLINE bool try_element(variant loop, bool careful, const double *limits, double *bundle,
                           int64_t step, double x, double y, double weight)
{
    double sums[HS_BUNDLE_WORDS] = {0};
    EACH_WORD (word, loop)
        sums[word] = bundle[word * step];
    if (careful && sums[HS_WEIGHTS] == 0) {
        sums[HS_SHIFT_X] = x;
        sums[HS_SHIFT_Y] = y;
    }
    const double most_weight = hs_f64_from_bits(MOST_WEIGHT(hs_f64_bits(sums[HS_WEIGHTS])));
    const double dx = x - sums[HS_SHIFT_X];
    const double dy = y - sums[HS_SHIFT_Y];
    ADD_DEVIATIONS(loop, sums, dx, dy, weight);
    bool passes =
        careful ? ARE_SOUND(loop, sums, limits) : ARE_SETTLED(loop, sums, most_weight, limits);
    if (__builtin_expect(!passes || weight < 0, 0))
        return false;
    EACH_WORD (word, loop)
        if (careful || !is_shift(word))
            bundle[word * step] = sums[word];
    return true;
}

__attribute__((noinline)) static void add_element(hs_moment_input *input, double *bundle,
                                                  int64_t step, int64_t cell, double x, double y,
                                                  double weight)
{
    const double *limits = input->plan->limits;
    if (!(input->plan->paired
              ? try_element((variant){true, true, false}, true, limits, bundle, step, x, y, weight)
              : try_element((variant){false, true, false}, true, limits, bundle, step, x, 0,
                            weight)))
        restart(input, bundle, step, cell, x, y, weight);
}

HS_INLINE double factor_at(const hs_factor_input *factor, int64_t i)
{
    return factor->type == HS_F32   ? (double)((const float *)factor->values)[i]
           : factor->type == HS_F64 ? ((const double *)factor->values)[i]
                                    : (double)((const int32_t *)factor->values)[i];
}

/* Adds `count` elements, which lie `spacing` apart, to one bundle. */
__attribute__((noinline)) static void add_singly(hs_moment_input *input, double *bundle,
                                                 int64_t step, int64_t cell, int64_t first,
                                                 int64_t count, int64_t spacing)
{
    const hs_factor_input *factors = input->factors;
    input->singles += count;
    for (int64_t i = first; i < first + count * spacing; i += spacing)
        if (!input->mask || input->mask[i])
            add_element(input, bundle, step, cell, factor_at(&factors[X], i),
                        input->plan->paired ? factor_at(&factors[Y], i) : 0,
                        input->plan->weighted ? factor_at(&factors[WEIGHT], i) : 1);
}

/* The bundles may outgrow the cache, and the processor cannot foresee which comes next. */
HS_INLINE void scatter_as(variant loop, hs_moment_input *input, const int32_t *cells,
                          const int32_t *indices, int first, int end)
{
    enum { AHEAD = 16 };
    const double *xs = input->factors[X].values;
    const double *ys = input->factors[Y].values;
    const double *weights = input->factors[WEIGHT].values;
    const double limits[] = {input->plan->limits[X], input->plan->limits[Y]};
    double *sums = input->bundles.sums;
    const int64_t size = HS_BUNDLE_HALF << loop.paired;
    for (int64_t k = first; k < end; k++) {
        int64_t i = loop.masked ? indices[k] : k;
        double *bundle = sums + cells[k] * size;
        double y = loop.paired ? ys[i] : 0;
        double weight = loop.weighted ? weights[i] : 1;
        __builtin_prefetch(sums + cells[hs_min(k + AHEAD, end - 1)] * size);
        if (!try_element(loop, false, limits, bundle, 1, xs[i], y, weight))
            add_element(input, bundle, 1, cells[k], xs[i], y, weight);
    }
}

/* ---- A register at a time ---- */

/* Up to two registers of elements. A rejected one has the weight 0. */
typedef struct {
    doubles x[2], y[2], weights[2];
    lane_masks kept[2];
} elements;

HS_INLINE doubles keep_lanes(variant loop, doubles values, lane_masks kept)
{
    return loop.masked ? (doubles)((lane_masks)values & kept) : values;
}

HS_INLINE void load_elements(variant loop, elements *to, const hs_moment_input *from, stretch part)
{
    load_factor(to->x, &from->factors[X], part);
    if (loop.paired)
        load_factor(to->y, &from->factors[Y], part);
    if (loop.weighted)
        load_factor(to->weights, &from->factors[WEIGHT], part);
    EACH_WAY (way, part.ways) {
        to->kept[way] = ~(lane_masks){0};
        if (loop.masked)
            to->kept[way] = (lane_masks)zero_where_clear((doubles)to->kept[way],
                                                         from->mask + part.first + way * DOUBLES);
        to->y[way] = loop.paired ? to->y[way] : to->x[way];
        to->weights[way] =
            keep_lanes(loop, loop.weighted ? to->weights[way] : (doubles){0} + 1, to->kept[way]);
    }
}

/* Returns the weights' bits, whose signs tell of negative ones. */
HS_INLINE lane_masks add_register(variant loop, doubles *sums, const elements *from, int way)
{
    const doubles dx = keep_lanes(loop, from->x[way] - sums[HS_SHIFT_X], from->kept[way]);
    const doubles dy = keep_lanes(loop, from->y[way] - sums[HS_SHIFT_Y], from->kept[way]);
    ADD_DEVIATIONS(loop, sums, dx, dy, from->weights[way]);
    return loop.weighted ? (lane_masks)from->weights[way] : (lane_masks){0};
}

HS_INLINE lane_masks lanes_from(int64_t first)
{
    static const double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (lane_masks)(load_doubles(numbers) >= (double)first);
}

HS_INLINE double sum_lanes(doubles lanes)
{
    EACH_WAY (step, __builtin_ctz(DOUBLES))
        lanes += (doubles)swap_words((bytes)lanes, 1 << step);
    return lanes[0];
}

/* Adds a run that fills at least two registers to a bundle, or returns false with nothing changed.
 * A variance has so few sums that each of the two needs its own, to hide the latency of an
 * addition. */
HS_INLINE bool try_run(variant loop, const hs_moment_input *input, double *bundle, int64_t first,
                       int64_t count)
{
    doubles lanes[2][HS_BUNDLE_WORDS];
    for (int word = 0; word < HS_BUNDLE_WORDS; word++)
        lanes[0][word] = lanes[1][word] = (is_shift(word) ? bundle[word] : 0) - (doubles){0};
    lane_masks signs = {0};
    elements loaded;
    int64_t i = first;
    for (; i + 2 * DOUBLES <= first + count; i += 2 * DOUBLES) {
        load_elements(loop, &loaded, input, (stretch){2, true, i, 2 * DOUBLES, i});
        EACH_WAY (way, 2)
            signs |= add_register(loop, lanes[loop.paired ? 0 : way], &loaded, way);
    }
    if (i < first + count) { /* The last registers overlap those before. */
        const variant masked = {loop.paired, loop.weighted, true};
        const int64_t last = first + count - 2 * DOUBLES;
        load_elements(loop, &loaded, input, (stretch){2, true, last, 2 * DOUBLES, last});
        EACH_WAY (way, 2) {
            loaded.kept[way] &= lanes_from(i - last - way * DOUBLES);
            loaded.weights[way] = keep_lanes(masked, loaded.weights[way], loaded.kept[way]);
            signs |= add_register(masked, lanes[0], &loaded, way);
        }
    }
    double sums[HS_BUNDLE_WORDS] = {0};
    EACH_WORD (word, loop) {
        sums[word] = bundle[word];
        if (word == HS_WEIGHTS && !loop.weighted && !loop.masked)
            sums[word] += (double)count;
        else if (!is_shift(word))
            sums[word] += sum_lanes(loop.paired ? lanes[0][word] : lanes[0][word] + lanes[1][word]);
    }
    if (!ARE_SOUND(loop, sums, input->plan->limits) || has_sign(signs))
        return false;
    EACH_WORD (word, loop)
        bundle[word] = sums[word];
    return true;
}

/* Gives an empty bundle the shifts of an element that counts, if a short search finds one. The
 * first of a row is passed over, since the borders of an image are often special. */
HS_INLINE void choose_shifts(variant loop, const hs_moment_input *input, double *bundle,
                             int64_t first, int64_t count)
{
    for (int64_t i = first + 5; i < first + count; i += 11) {
        if ((loop.masked && !input->mask[i]) ||
            (loop.weighted && factor_at(&input->factors[WEIGHT], i) == 0))
            continue;
        bundle[HS_SHIFT_X] = factor_at(&input->factors[X], i);
        bundle[HS_SHIFT_Y] = loop.paired ? factor_at(&input->factors[Y], i) : 0;
        return;
    }
}

HS_INLINE void add_row(variant loop, hs_moment_input *input, int64_t cell, int64_t first,
                       int64_t end)
{
    enum { RUN = 256 }; /* A longer run is checked less often, but takes longer if it fails. */
    double bundle[HS_BUNDLE_WORDS] = {0};
    for (int64_t count = 0; first < end; first += count) {
        count = end - first < 2 * RUN ? end - first : RUN;
        if (bundle[HS_WEIGHTS] == 0)
            choose_shifts(loop, input, bundle, first, count);
        if (count >= 2 * DOUBLES && try_run(loop, input, bundle, first, count))
            continue;
        if (bundle[HS_WEIGHTS] == 0)
            bundle[HS_SHIFT_X] = bundle[HS_SHIFT_Y] = 0; /* They might not be finite. */
        add_singly(input, bundle, 1, cell, first, count, 1);
    }
    flush_one(input, bundle, cell);
}

HS_INLINE void horizontal_as(variant loop, hs_moment_input *input, hs_row_block block,
                             int64_t row_stride)
{
    for (int64_t row = 0, first = block.first; row < block.rows; row++, first += block.length)
        add_row(loop, input, block.offset + row * row_stride, first, first + block.length);
}

/* Does as try_element for the same register of some rows, which are `length` apart, and as many
 * neighbouring bundles. */
HS_INLINE bool try_columns(variant loop, bool careful, const hs_moment_input *input,
                           double *bundles, stretch part, int rows, int64_t length)
{
    typedef uint64_t words __attribute__((vector_size(HS_REGISTER_BYTES)));
    const int64_t step = input->bundles.word_step;
    const double *limits = input->plan->limits;
    doubles sums[HS_BUNDLE_WORDS] = {{0}};
    EACH_WORD (word, loop)
        sums[word] = load_doubles(bundles + word * step);
    const doubles most_weight = (doubles)MOST_WEIGHT((words)sums[HS_WEIGHTS]);
    lane_masks signs = {0};
    for (int row = 0; row < rows; row++, part.first += length, part.ahead += DOUBLES) {
        elements loaded;
        load_elements(loop, &loaded, input, part);
        if (careful) {
            const lane_masks starts = (lane_masks)(sums[HS_WEIGHTS] == 0) & loaded.kept[0];
            sums[HS_SHIFT_X] = choose_lanes(starts, loaded.x[0], sums[HS_SHIFT_X]);
            sums[HS_SHIFT_Y] = choose_lanes(starts, loaded.y[0], sums[HS_SHIFT_Y]);
        }
        signs |= add_register(loop, sums, &loaded, 0);
    }
    const lane_masks passes = careful ? (lane_masks)ARE_SOUND(loop, sums, limits)
                                      : (lane_masks)ARE_SETTLED(loop, sums, most_weight, limits);
    if (__builtin_expect(!all_signs(passes) || (loop.weighted && has_sign(signs)), 0))
        return false;
    EACH_WORD (word, loop)
        if (careful || !is_shift(word))
            memcpy(bundles + word * step, &sums[word], sizeof(doubles));
    return true;
}

/* Adds the columns of a block from `start` on, which are few or due for a check, up to a register
 * of them. */
__attribute__((noinline)) static void add_columns(hs_moment_input *input, hs_row_block block,
                                                  int64_t start)
{
    const bool weighted = input->plan->weighted;
    const bool masked = input->mask != NULL;
    const stretch part = {1, true, block.first + start, DOUBLES, block.first + start * block.rows};
    double *bundles = input->bundles.sums + block.offset;
    if (start + DOUBLES <= block.length &&
        (input->plan->paired ? try_columns((variant){true, weighted, masked}, true, input,
                                           bundles + start, part, block.rows, block.length)
                             : try_columns((variant){false, weighted, masked}, true, input,
                                           bundles + start, part, block.rows, block.length)))
        return;
    for (int64_t i = start; i < hs_min(start + DOUBLES, block.length); i++)
        add_singly(input, bundles + i, input->bundles.word_step, block.offset + i, block.first + i,
                   block.rows, block.length);
}

/* Adds the columns of a block from `start` on, for as long as they need no check. Returns where it
 * stopped. */
HS_INLINE int64_t add_settled(variant loop, const hs_moment_input *input, hs_row_block block,
                              int64_t start)
{
    double *bundles = input->bundles.sums + block.offset;
    while (start + DOUBLES <= block.length &&
           try_columns(
               loop, false, input, bundles + start,
               (stretch){1, true, block.first + start, DOUBLES, block.first + start * block.rows},
               block.rows, block.length))
        start += DOUBLES;
    return start;
}

HS_INLINE void vertical_as(variant loop, hs_moment_input *input, hs_row_block block,
                           int64_t row_stride)
{
    const hs_moment_plan plan = *input->plan;
    hs_moment_input fixed = *input; /* The compiler can tell that no store changes these copies. */
    fixed.plan = &plan;
    const int rows = row_stride ? 1 : block.rows;
    for (int row = 0; row < block.rows; row += rows) {
        hs_row_block part = {block.offset + row * row_stride, block.first + row * block.length,
                             rows, block.length};
        for (int64_t i = 0; i < block.length; i += DOUBLES) {
            /* With a constant number of rows, a register needs no set-up for a loop over them. */
            if (rows == 1)
                i = add_settled(loop, &fixed,
                                (hs_row_block){part.offset, part.first, 1, part.length}, i);
            else
                i = add_settled(loop, &fixed, part, i);
            add_columns(input, part, i);
        }
    }
}

/* Calls a function with the variant of an input as a constant. */
#define WITH_WEIGHTS(function, paired, masked, input, ...)                                   \
    ((input)->plan->weighted ? function((variant){paired, true, masked}, input, __VA_ARGS__) \
                             : function((variant){paired, false, masked}, input, __VA_ARGS__))
#define WITH_VARIANT(function, masked, input, ...)                                    \
    ((input)->plan->paired ? WITH_WEIGHTS(function, true, masked, input, __VA_ARGS__) \
                           : WITH_WEIGHTS(function, false, masked, input, __VA_ARGS__))

#define BLOCK_MOMENTS(direction)                                                               \
    static void direction(hs_moment_input *input, const hs_row_block *blocks, int block_count, \
                          int64_t row_stride)                                                  \
    {                                                                                          \
        for (int b = 0; b < block_count; b++) {                                                \
            if (input->mask)                                                                   \
                WITH_VARIANT(direction##_as, true, input, blocks[b], row_stride);              \
            else                                                                               \
                WITH_VARIANT(direction##_as, false, input, blocks[b], row_stride);             \
        }                                                                                      \
    }
BLOCK_MOMENTS(horizontal)
BLOCK_MOMENTS(vertical)

static void scatter(hs_moment_input *input, const int32_t *cells, const int32_t *indices, int first,
                    int end)
{
    if (indices)
        WITH_VARIANT(scatter_as, true, input, cells, indices, first, end);
    else
        WITH_VARIANT(scatter_as, false, input, cells, indices, first, end);
}

const hs_moment_loops HS_IN_ISA(hs_moments) = {horizontal, vertical, scatter};
