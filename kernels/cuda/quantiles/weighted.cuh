/* Quantiles with weights: the least value that, with all lesser ones, has its share of the weight.
 *
 * A few lanes search for one quantile of one bin of a cell, by bisecting the range of its keys.
 * Each step reads the cell, sums the weights up to a threshold, and keeps the half that holds the
 * answer. That half then shrinks to the keys that it has, so a search takes few more steps than the
 * cell's length has bits. The sums are compensated, as on the host, so their order does not change
 * which key is chosen. */
#ifndef HS_CUDA_QUANTILES_WEIGHTED_CUH
#define HS_CUDA_QUANTILES_WEIGHTED_CUH

#include "cuda/quantiles/keys.cuh"

/* A cell's elements, as a threshold divides them. */
template <typename Key> struct weighted_split {
    hs_double_double weight = {0, 0}; /* of those up to the threshold */
    Key below = 0;                    /* the greatest key among them */
    Key above = ABSENT<Key>;          /* the least key among the others */
    Key least = ABSENT<Key>;          /* of all */
    uint32_t nans = 0;                /* among this lane's values */
};

/* The lanes of one search lie `spacing` apart in their warp. */
struct weighted_search {
    int64_t start;  /* the offset of the cell */
    int64_t length; /* or 0 once the search needs no more steps */
    int bin;
    int column, sharers, spacing;
};

template <typename Key>
HS_DEVICE weighted_split<Key> split_at(const quantile_args &q, const weighted_search &search,
                                       Key threshold)
{
    weighted_split<Key> split;
    HS_UNROLL_4
    for (int64_t index = search.column; index < search.length; index += search.sharers) {
        const int64_t offset = search.start + hs_offset(q.element_map, q.element_jumps, index);
        const Key key = key_of(hs_load<Key>(q.values + offset));
        const double weight = hs_load<double>(q.weights + offset * (int64_t)(8 / sizeof(Key)));
        const bool is_own = !q.element_bins || bin_at<Key>(q, offset) == search.bin;
        const Key counted = is_own && weight > 0 ? key : ABSENT<Key>;
        const bool is_below = counted <= threshold;
        const double term = is_below ? weight : 0;
        const double sum = split.weight.high + term;
        split.weight = hs_dd(sum, split.weight.low + hs_sum_error(split.weight.high, term, sum));
        split.below = is_below ? greater(split.below, counted) : split.below;
        split.above = is_below ? split.above : lesser(split.above, counted);
        split.least = lesser(split.least, counted);
        split.nans += key == ABSENT<Key>;
    }
    split.weight = hs_two_sum(split.weight.high, split.weight.low);
    for (int mask = search.spacing; mask < search.spacing * search.sharers; mask *= 2) {
        split.weight = hs_dd_add(split.weight, hs_dd(hs_shuffle_xor(split.weight.high, mask),
                                                     hs_shuffle_xor(split.weight.low, mask)));
        split.below = greater(split.below, hs_shuffle_xor(split.below, mask));
        split.above = lesser(split.above, hs_shuffle_xor(split.above, mask));
        split.least = lesser(split.least, hs_shuffle_xor(split.least, mask));
    }
    return split;
}

/* 2^lane_bits lanes share a search. Neighbouring lanes read neighbouring elements, which are those
 * of different searches if the cells alternate in memory. */
template <typename Key>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<Key> - 1)
    select_by_weight(const __grid_constant__ quantile_args q, int lane_bits)
{
    const int sharers = 1 << lane_bits;
    const int across = HS_WARP >> lane_bits;
    const int row = q.kept_is_inner ? hs_lane_id() % across : hs_lane_id() / sharers;
    const int column = q.kept_is_inner ? hs_lane_id() / across : hs_lane_id() % sharers;
    const int64_t searches = q.cells * q.bins * q.count;
    for (int64_t first = ((int64_t)blockIdx.x * WARPS + hs_warp_id()) * across; first < searches;
         first += (int64_t)gridDim.x * WARPS * across) {
        const bool exists = first + row < searches;
        const int64_t number = exists ? first + row : 0;
        const int64_t cell = number / q.count / q.bins;
        const int32_t quantile = (int32_t)(number % q.count);
        weighted_search search = {hs_offset(q.cell_map, q.cell_jumps, cell),
                                  exists ? q.length : 0,
                                  (int)(number / q.count % q.bins),
                                  column,
                                  sharers,
                                  q.kept_is_inner ? across : 1};
        const weighted_split<Key> all = split_at<Key>(q, search, ABSENT<Key> - 1);
        if (q.skipped && quantile == 0 && all.nans > 0)
            hs_atomic_add(q.skipped, (uint64_t)all.nans);
        if (!isfinite(all.weight.high))
            hs_atomic_max(q.overflows, 1);
        Key low = all.least;
        Key high = all.below;
        while (hs_any(low < high)) {
            search.length = low < high ? q.length : 0;
            const weighted_split<Key> part = split_at<Key>(q, search, low + (high - low) / 2);
            if (low < high && hs_reaches_fraction(part.weight, all.weight, q.fractions[quantile]))
                high = part.below;
            else if (low < high)
                low = part.above;
        }
        if (exists && column == 0)
            write_result(q, cell, search.bin, quantile, all.least != ABSENT<Key>, low, low);
    }
}

#endif
