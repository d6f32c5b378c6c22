/* Follows each quantile into the digit that holds it, and selects it among collected keys. */
#include "query/lower/quantiles/narrowing.h"

#include "base/error.h"

/* The targets of one cell. */
typedef struct {
    const hs_narrowing *narrowing;
    hs_target *targets;
    double *results;
    hs_double_double *total;
} cell_targets;

static cell_targets targets_of(const hs_narrowing *narrowing, int64_t cell)
{
    int64_t first = cell * narrowing->count;
    return (cell_targets){narrowing, narrowing->targets + first, narrowing->results + first,
                          narrowing->weighted ? narrowing->total + cell : NULL};
}

static bool fail_on_change(const hs_narrowing *narrowing)
{
    return hs_fail("the input changed between the passes of %s", narrowing->name);
}

/* Sets a target's result from its two order statistics. */
static void settle(const cell_targets *cell, int32_t k, uint64_t lower_key, uint64_t upper_key)
{
    cell->results[cell->narrowing->quantiles[k].column] = hs_interpolate_quantile(
        hs_f64_from_key(lower_key), hs_f64_from_key(upper_key),
        cell->total ? 0 : cell->targets[k].onward, cell->narrowing->is_median);
    cell->targets[k].range = HS_NONE;
}

/* Starts the targets of a cell whose count, and weight if it has one, have just become known. */
static bool start_targets(const cell_targets *cell, int64_t count, hs_double_double weight)
{
    const hs_narrowing *narrowing = cell->narrowing;
    for (int32_t k = 0; k < narrowing->count; k++) {
        hs_target *target = &cell->targets[k];
        hs_quantile_place place = hs_place_quantile(count, narrowing->quantiles[k].fraction);
        target->range = count > 0 ? 0 : HS_NONE;
        if (cell->total) {
            target->below = (hs_double_double){0, 0};
        } else {
            target->rank = place.rank;
            target->onward = place.onward;
        }
        cell->results[k] = NAN;
    }
    if (cell->total)
        *cell->total = weight;
    return isfinite(weight.high) || hs_fail("the weights of %s sum to infinity", narrowing->name);
}

/* The digits of one range. */
typedef struct {
    int count;
    const uint64_t *counts, *inverted_least, *greatest;
    const double *weights, *weight_errors;
    int64_t least_value; /* gives the keys where the pass has none */
} range_digits;

static range_digits digits_of(const cell_targets *cell, const hs_sink_result *result, int64_t range,
                              int digit_bits)
{
    const hs_narrowing *narrowing = cell->narrowing;
    int64_t first = range << digit_bits;
    void *const *column = result->columns;
    range_digits digits = {1 << digit_bits, (const uint64_t *)*column++ + first,
                           .least_value = narrowing->least_value};
    if (!narrowing->counts_values) {
        digits.inverted_least = (const uint64_t *)*column++ + first;
        digits.greatest = (const uint64_t *)*column++ + first;
    }
    if (cell->total) {
        digits.weights = (const double *)column[0] + first;
        digits.weight_errors = (const double *)column[1] + first;
    }
    return digits;
}

static uint64_t greatest_key(const range_digits *digits, int digit)
{
    return digits->greatest ? digits->greatest[digit]
                            : hs_key_F64((double)(digits->least_value + digit));
}

static uint64_t least_key(const range_digits *digits, int digit)
{
    return digits->inverted_least ? ~digits->inverted_least[digit] : greatest_key(digits, digit);
}

static hs_double_double add_digit(hs_double_double sum, const range_digits *digits, int digit)
{
    return hs_dd_add(sum, hs_two_sum(digits->weights[digit], digits->weight_errors[digit]));
}

/* Returns the first digit after this one that has keys, or HS_NONE. */
static int next_occupied(const range_digits *digits, int digit)
{
    while (++digit < digits->count)
        if (digits->counts[digit])
            return digit;
    return HS_NONE;
}

/* These two return the digit that holds a target, and make the target relative to that digit. */
static int follow_rank(const cell_targets *cell, int32_t k, const range_digits *digits)
{
    hs_target *target = &cell->targets[k];
    int digit = 0;
    for (; digit + 1 < digits->count && target->rank >= digits->counts[digit]; digit++)
        target->rank -= digits->counts[digit];
    /* The greatest key of a digit is known, and so is the key that follows it. */
    if (target->rank + 1 >= digits->counts[digit]) {
        int next = next_occupied(digits, digit);
        settle(cell, k, greatest_key(digits, digit),
               next == HS_NONE ? greatest_key(digits, digit) : least_key(digits, next));
    }
    return digit;
}

static int follow_weight(const cell_targets *cell, int32_t k, const range_digits *digits)
{
    hs_target *target = &cell->targets[k];
    int digit = (int)hs_max(next_occupied(digits, -1), 0);
    for (int next = 0; (next = next_occupied(digits, digit)) != HS_NONE; digit = next) {
        hs_double_double through = add_digit(target->below, digits, digit);
        if (hs_reaches_fraction(through, *cell->total, cell->narrowing->quantiles[k].fraction))
            break;
        target->below = through;
    }
    return digit;
}

static bool count_digits(const cell_targets *cell, range_digits digits)
{
    int64_t count = 0;
    hs_double_double weight = {0, 0};
    for (int digit = 0; digit < digits.count; digit++) {
        count += (int64_t)digits.counts[digit];
        if (cell->total && digits.counts[digit])
            weight = add_digit(weight, &digits, digit);
    }
    return start_targets(cell, count, weight);
}

static bool narrow_cell(hs_narrowing *narrowing, int64_t number, const hs_sink_result *result,
                        int digit_bits)
{
    cell_targets cell = targets_of(narrowing, number);
    int64_t first_range = number * hs_ranges_per_cell(narrowing);
    if (!narrowing->counted &&
        !count_digits(&cell, digits_of(&cell, result, first_range, digit_bits)))
        return false;
    uint64_t *low = narrowing->low + number * narrowing->count;
    uint64_t *span = narrowing->span + number * narrowing->count;
    int32_t ranges = 0;
    for (int32_t k = 0; k < narrowing->count; k++) {
        hs_target *target = &cell.targets[k];
        if (target->range == HS_NONE)
            continue;
        range_digits digits = digits_of(&cell, result, first_range + target->range, digit_bits);
        int digit = cell.total ? follow_weight(&cell, k, &digits) : follow_rank(&cell, k, &digits);
        if (digits.counts[digit] == 0)
            return fail_on_change(narrowing);
        uint64_t least = least_key(&digits, digit);
        if (target->range != HS_NONE && least == greatest_key(&digits, digit))
            settle(&cell, k, least, least);
        if (target->range == HS_NONE)
            continue;
        if (ranges == 0 || low[ranges - 1] != least) {
            low[ranges] = least;
            span[ranges++] = greatest_key(&digits, digit) - least;
            narrowing->candidates += (int64_t)digits.counts[digit];
        }
        target->range = ranges - 1;
    }
    for (; ranges < narrowing->count; ranges++) {
        low[ranges] = UINT64_MAX;
        span[ranges] = 0;
    }
    return true;
}

bool hs_narrow(hs_narrowing *narrowing, const hs_sink_result *digits, int digit_bits)
{
    narrowing->candidates = 0;
    for (int64_t cell = 0; cell < narrowing->cells; cell++)
        if (!narrow_cell(narrowing, cell, digits, digit_bits))
            return false;
    narrowing->counted = true;
    return true;
}

/* This is Hoare's quickselect. Afterwards keys[rank] is in its sorted place, with none less after
 * it. */
static void select_rank(uint64_t *keys, int64_t count, int64_t rank)
{
    uint64_t random = (uint64_t)count;
    for (int64_t low = 0, high = count - 1; low < high;) {
        random = random * UINT64_C(6364136223846793005) + 1;
        uint64_t pivot = keys[low + (int64_t)((random >> 16) % (uint64_t)(high - low + 1))];
        int64_t left = low;
        int64_t right = high;
        while (left <= right) {
            while (keys[left] < pivot)
                left++;
            while (keys[right] > pivot)
                right--;
            if (left <= right) {
                uint64_t moved = keys[left];
                keys[left++] = keys[right];
                keys[right--] = moved;
            }
        }
        high = rank < left ? right : high;
        low = rank > right ? left : low;
    }
}

/* The keys of a range from `start` to `end`, none of which is greater than a later one. `after` is
 * the least of the later ones, or UINT64_MAX if there are none. */
typedef struct {
    uint64_t *keys;
    int64_t start, end;
    uint64_t after;
} key_run;

/* Settles the targets from `first` to `last`. The middle one is selected first, which splits the
 * keys for the others, so that many quantiles cost only a logarithm more than one. */
static void select_ranks(const cell_targets *cell, int32_t first, int32_t last, key_run run)
{
    if (first > last)
        return;
    const hs_target *targets = cell->targets;
    int32_t left = (first + last) / 2;
    int32_t right = left;
    uint64_t wanted = targets[left].rank;
    while (left > first && targets[left - 1].rank == wanted)
        left--;
    while (right < last && targets[right + 1].rank == wanted)
        right++;
    int64_t rank = (int64_t)wanted;
    select_rank(run.keys + run.start, run.end - run.start, rank - run.start);
    uint64_t next = run.after;
    for (int64_t k = rank + 1; k < run.end; k++)
        next = run.keys[k] < next ? run.keys[k] : next;
    for (int32_t k = left; k <= right; k++)
        settle(cell, k, run.keys[rank], next == UINT64_MAX ? run.keys[rank] : next);
    select_ranks(cell, first, left - 1, (key_run){run.keys, run.start, rank, run.keys[rank]});
    select_ranks(cell, right + 1, last, (key_run){run.keys, rank + 1, run.end, run.after});
}

static void settle_on_key(const void *cell, int32_t k, uint64_t key)
{
    settle(cell, k, key, key);
}

/* Settles the targets from `first` to `last`, which share a range with these keys. */
static void select_weights(const cell_targets *cell, int32_t first, int32_t last,
                           hs_weighted_key *keys, int64_t count)
{
    uint64_t random = (uint64_t)count;
    hs_select_weighted((hs_weighted_search){keys, count, cell->targets[first].below, *cell->total,
                                            cell->narrowing->quantiles, first, last + 1,
                                            settle_on_key, cell},
                       &random);
}

/* Copies the collected rows into `scratch` by a counting sort, so that the keys of range r lie from
 * ends[r - 1] to ends[r]. */
static void sort_into_ranges(const hs_narrowing *narrowing, const hs_sink_result *collected,
                             void *scratch)
{
    int64_t ranges = narrowing->cells * hs_ranges_per_cell(narrowing);
    int64_t *ends = narrowing->ends;
    memset(ends, 0, (size_t)(ranges + 1) * sizeof *ends);
    if (collected->rows == 0)
        return;
    const uint64_t *keys = collected->columns[0];
    const double *weights = narrowing->weighted ? collected->columns[1] : NULL;
    const int32_t *numbers = ranges > 1 ? collected->columns[1 + narrowing->weighted] : NULL;
    for (int64_t row = 0; numbers && row < collected->rows; row++)
        ends[numbers[row] + 1]++;
    for (int64_t range = 1; range < ranges; range++)
        ends[range] += ends[range - 1];
    for (int64_t row = 0; row < collected->rows; row++) {
        int64_t place = ends[numbers ? numbers[row] : 0]++;
        if (weights)
            ((hs_weighted_key *)scratch)[place] = (hs_weighted_key){keys[row], weights[row]};
        else
            ((uint64_t *)scratch)[place] = keys[row];
    }
}

static bool settle_cell(const hs_narrowing *narrowing, int64_t number, void *scratch)
{
    cell_targets cell = targets_of(narrowing, number);
    hs_weighted_key *weighted = scratch;
    int64_t first_range = number * hs_ranges_per_cell(narrowing);
    const int64_t *ends = narrowing->ends;
    if (!narrowing->counted) {
        int64_t start = number ? ends[number - 1] : 0;
        hs_double_double weight =
            cell.total ? hs_sum_weights(weighted + start, ends[number] - start) : hs_dd(0, 0);
        if (!start_targets(&cell, ends[number] - start, weight))
            return false;
    }
    for (int32_t first = 0; first < narrowing->count; first++) {
        if (cell.targets[first].range == HS_NONE)
            continue;
        int32_t last = first;
        while (last + 1 < narrowing->count &&
               cell.targets[last + 1].range == cell.targets[first].range)
            last++;
        int64_t range = first_range + cell.targets[first].range;
        int64_t start = range ? ends[range - 1] : 0;
        int64_t count = ends[range] - start;
        if (count <= (cell.total ? 0 : (int64_t)cell.targets[last].rank))
            return fail_on_change(narrowing);
        if (cell.total)
            select_weights(&cell, first, last, weighted + start, count);
        else
            select_ranks(&cell, first, last,
                         (key_run){(uint64_t *)scratch + start, 0, count, UINT64_MAX});
    }
    return true;
}

bool hs_settle(hs_narrowing *narrowing, const hs_sink_result *collected, void *scratch)
{
    if (narrowing->counted ? collected->rows != narrowing->candidates
                           : collected->rows > narrowing->candidates)
        return fail_on_change(narrowing);
    sort_into_ranges(narrowing, collected, scratch);
    for (int64_t cell = 0; cell < narrowing->cells; cell++)
        if (!settle_cell(narrowing, cell, scratch))
            return false;
    return true;
}
