/* Quickselect by weight: the keys are partitioned around a random pivot, and the weight of the
 * lesser ones tells on which side each quantile lies. */
#include "weighted_quantiles.h"

enum { FEW_KEYS = 8 }; /* So many are sorted outright. */

/* Two compensated sums side by side hide the latency of their additions. */
hs_double_double hs_sum_weights(const hs_weighted_key *keys, int64_t count)
{
    double high[2] = {0, count % 2 ? keys[count - 1].weight : 0};
    double low[2] = {0, 0};
    for (int64_t k = 0; k + 1 < count; k += 2) {
        for (int lane = 0; lane < 2; lane++) {
            double sum = high[lane] + keys[k + lane].weight;
            low[lane] += hs_sum_error(high[lane], keys[k + lane].weight, sum);
            high[lane] = sum;
        }
    }
    return hs_dd_add(hs_dd(high[0], low[0]), hs_dd(high[1], low[1]));
}

/* Moves the keys that are less than the limit to the front, and returns their number. This is
 * Lomuto's method in blocks, after Aumüller and Hass: listing the lesser keys first needs no
 * branch, and only they are then moved. */
static int64_t partition(hs_weighted_key *keys, int64_t count, uint64_t limit)
{
    enum { BLOCK = 256 };
    uint8_t places[BLOCK];
    int64_t lesser = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        hs_weighted_key *block = keys + first;
        int64_t listed = 0;
        for (int64_t k = 0, length = hs_min(count - first, BLOCK); k < length; k++) {
            places[listed] = (uint8_t)k;
            listed += block[k].key < limit;
        }
        for (int64_t k = 0; k < listed; k++, lesser++) {
            hs_weighted_key moved = block[places[k]];
            block[places[k]] = keys[lesser];
            keys[lesser] = moved;
        }
    }
    return lesser;
}

/* Returns the middle one of three keys, drawn by a linear congruential generator. */
static uint64_t choose_pivot(const hs_weighted_key *keys, int64_t count, uint64_t *random)
{
    uint64_t drawn[3];
    for (int k = 0; k < 3; k++) {
        *random = *random * UINT64_C(6364136223846793005) + 1;
        drawn[k] = keys[(*random >> 32) * (uint64_t)hs_min(count, UINT32_MAX) >> 32].key;
    }
    uint64_t less = drawn[0] < drawn[1] ? drawn[0] : drawn[1];
    uint64_t more = drawn[0] < drawn[1] ? drawn[1] : drawn[0];
    uint64_t capped = more < drawn[2] ? more : drawn[2];
    return less > capped ? less : capped;
}

static void select_by_sorting(const hs_weighted_search *search)
{
    hs_weighted_key *keys = search->keys;
    for (int64_t k = 1; k < search->count; k++) {
        hs_weighted_key moved = keys[k];
        int64_t place = k;
        for (; place > 0 && keys[place - 1].key > moved.key; place--)
            keys[place] = keys[place - 1];
        keys[place] = moved;
    }
    hs_double_double through = hs_dd_add(search->below, hs_dd(keys[0].weight, 0));
    int64_t at = 0;
    for (int32_t k = search->first; k < search->end; k++) {
        while (at + 1 < search->count &&
               !hs_reaches_fraction(through, search->total, search->wanted[k].fraction))
            through = hs_dd_add(through, hs_dd(keys[++at].weight, 0));
        search->found(search->context, k, keys[at].key);
    }
}

void hs_select_weighted(hs_weighted_search search, uint64_t *random)
{
    while (search.first < search.end && search.count > FEW_KEYS) {
        uint64_t pivot = choose_pivot(search.keys, search.count, random);
        hs_weighted_search front = search;
        front.count = partition(search.keys, search.count, pivot);
        /* If the pivot is the least key, its equals are split off. No number has the greatest of
         * all keys, so the limit does not wrap. */
        bool all_equal = front.count == 0;
        if (all_equal)
            front.count = partition(search.keys, search.count, pivot + 1);
        search.keys += front.count;
        search.count -= front.count;
        search.below = hs_dd_add(search.below, hs_sum_weights(front.keys, front.count));
        while (search.first < search.end &&
               (search.count == 0 || hs_reaches_fraction(search.below, search.total,
                                                         search.wanted[search.first].fraction)))
            search.first++;
        front.end = search.first;
        for (; all_equal && front.first < front.end; front.first++)
            search.found(search.context, front.first, pivot);
        if (search.first == search.end)
            search = front;
        else if (front.first < front.end)
            hs_select_weighted(front, random);
    }
    if (search.first < search.end)
        select_by_sorting(&search);
}
