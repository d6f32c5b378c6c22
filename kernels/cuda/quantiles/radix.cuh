/* Radix selection, for cells that are long or have bins.
 *
 * A pass counts the keys by their leading digit, in shared memory. The running sum of the counts
 * shows which digit holds the rank, and the next pass counts only the keys with that digit, by
 * their next one. With digits of 11 bits, float32 takes three passes and float64 six.
 *
 * A block makes a group of such searches together: for one quantile, of some bins, of some
 * neighbouring cells. Shorter digits then make room for all their counts. That takes more passes,
 * but no bin has to read its cell by itself, and cells that alternate in memory use all of each
 * sector.
 *
 * If the groups are enough to fill the GPU, a block takes each through all passes. Otherwise many
 * blocks share one, and a kernel between the passes chooses the digits. */
#ifndef HS_CUDA_QUANTILES_RADIX_CUH
#define HS_CUDA_QUANTILES_RADIX_CUH

#include "cuda/quantiles/keys.cuh"

/* The state of one search. It starts as zeros. */
struct radix_search {
    uint64_t prefix;        /* the digits that are chosen, in their places in the key */
    uint64_t inverted_next; /* the complement of the least key that is known to be greater */
    uint32_t values;        /* without NaN */
    uint32_t rank;          /* among the keys that have the prefix */
};

/* A group's memory holds its searches, and then their counts. The odd number of counts for each
 * spreads one digit of neighbouring searches over the banks. */
HS_INLINE int searches_in_group(const quantile_args &q)
{
    return q.group_bins << q.cell_bits;
}

HS_INLINE int counts_of_search(const quantile_args &q)
{
    return (1 << q.digit_bits) + 1;
}

HS_INLINE int group_bytes(const quantile_args &q)
{
    return searches_in_group(q) * ((int)sizeof(radix_search) + 4 * (counts_of_search(q) + 1));
}

struct group_memory {
    radix_search *searches;
    uint32_t *counts;
    int search_count, all_counts;

    HS_METHOD group_memory(const quantile_args &q, char *memory)
        : searches((radix_search *)memory), counts((uint32_t *)(searches + searches_in_group(q))),
          search_count(searches_in_group(q)), all_counts(search_count * counts_of_search(q))
    {
    }
};

/* Neighbouring groups read the same cells, so that they share them in the L2 cache. */
struct search_group {
    int64_t first_cell;
    int first_bin;
    int32_t quantile;

    HS_METHOD search_group(const quantile_args &q, int64_t number)
        : first_cell(number / q.count / q.bin_groups << q.cell_bits),
          first_bin((int)(number / q.count % q.bin_groups) * q.group_bins),
          quantile((int32_t)(number % q.count))
    {
    }
};

/* A pass has `bits` of the key left to find, and counts the highest of those. */
HS_DEVICE int bits_after(const quantile_args &q, int bits)
{
    return bits > q.digit_bits ? bits - q.digit_bits : 0;
}

/* The keys that a pass counts. The greatest is left out, since it stands for NaN. */
template <typename Key> HS_DEVICE Key last_key(Key prefix, int bits)
{
    return lesser<Key>(prefix | ABSENT<Key> >> (KEY_BITS<Key> - bits), ABSENT<Key> - 1);
}

HS_DEVICE void offer_next_key(radix_search *search, uint64_t key)
{
    if (~key > hs_load_volatile(&search->inverted_next))
        hs_atomic_max(&search->inverted_next, ~key);
}

/* Sets the counts of `own`, which is in shared memory, from some elements of each cell. The last
 * pass also finds the least key beyond those with the prefix, which the next rank may need. */
template <typename Key, bool HAS_BINS>
HS_DEVICE void count_digits(const quantile_args &q, const search_group &group, int64_t first,
                            int64_t end, int bits, const group_memory &own)
{
    for (int k = hs_thread(); k < own.all_counts; k += THREADS)
        own.counts[k] = 0;
    hs_sync_block();
    const place_in_block at(q);
    const int shift = bits_after(q, bits);
    const int64_t cell = group.first_cell + at.row;
    radix_search *searches = own.searches + at.row * q.group_bins;
    uint32_t *counts = own.counts + at.row * q.group_bins * counts_of_search(q);
    end = cell < q.cells ? end : 0;
    if constexpr (HAS_BINS) {
        auto count = [&](int64_t, Key key, int bin) {
            uint32_t k = (uint32_t)(bin - group.first_bin);
            if (k >= (uint32_t)q.group_bins)
                return;
            Key prefix = (Key)searches[k].prefix;
            Key last = last_key(prefix, bits);
            if (key - prefix <= last - prefix)
                hs_atomic_add(&counts[k * counts_of_search(q) + ((key - prefix) >> shift)], 1U);
            if (shift == 0 && key > last)
                offer_next_key(&searches[k], key);
        };
        for_each_key<Key, true>(q, cell, first + at.column, end, at.sharers, count);
    } else {
        /* A thread then serves one search, and can keep its state in registers. */
        const Key prefix = (Key)searches->prefix;
        const Key last = last_key(prefix, bits);
        const Key span = last - prefix;
        Key beyond = ABSENT<Key>; /* This distance wraps around for the keys up to `last`. */
        auto count = [&](int64_t, Key key, int) {
            if (key - prefix <= span)
                hs_atomic_add(&counts[(key - prefix) >> shift], 1U);
            beyond = lesser<Key>(beyond, key - last - 1);
        };
        for_each_key<Key, false>(q, cell, first + at.column, end, at.sharers, count);
        beyond = q.cell_bits == 0 ? hs_warp_least(beyond) : beyond;
        if (shift == 0 && beyond < ABSENT<Key> - last && (q.cell_bits > 0 || hs_lane_id() == 0))
            offer_next_key(searches, last + 1 + beyond);
    }
    hs_sync_block();
}

/* Returns the first digit from `from` on that has a count, or `digits` if there is none. */
HS_DEVICE int next_digit(const uint32_t *counts, int from, int digits)
{
    for (; from < digits; from += HS_WARP) {
        uint32_t votes = hs_ballot(from + hs_lane_id() < digits && counts[from + hs_lane_id()] > 0);
        if (votes)
            return from + __ffs((int)votes) - 1;
    }
    return digits;
}

/* A warp appends the digit that holds the rank to the prefix, and after the last pass writes the
 * result. */
template <typename Key>
HS_DEVICE void choose_digit(const quantile_args &q, int64_t cell, int bin, int32_t quantile,
                            int bits, radix_search *search, const uint32_t *counts)
{
    const int digits = 1 << q.digit_bits;
    const int shift = bits_after(q, bits);
    const Key prefix = (Key)search->prefix;
    uint32_t values = search->values;
    uint32_t rank = search->rank;
    hs_sync_warp();
    if (bits == KEY_BITS<Key>) {
        for (int digit = hs_lane_id(); digit < digits; digit += HS_WARP)
            values += counts[digit];
        values = hs_warp_count(values);
        rank = (uint32_t)hs_place_quantile(values, q.fractions[quantile]).rank;
        if (q.skipped && hs_lane_id() == 0 && quantile == 0 && values < q.length)
            hs_atomic_add(q.skipped, (uint64_t)(q.length - values));
    }
    int digit = 0;
    for (; digit + HS_WARP < digits; digit += HS_WARP) {
        uint32_t sum = hs_warp_count(counts[digit + hs_lane_id()]);
        if (rank < sum || values == 0)
            break;
        rank -= sum;
    }
    const uint32_t count = counts[digit + hs_lane_id()];
    const uint32_t through = hs_warp_scan(count);
    const int lane = __ffs((int)hs_ballot(rank < through || values == 0)) - 1;
    digit += lane;
    rank -= hs_shuffle(through - count, lane);
    const Key chosen = prefix + ((Key)digit << shift);
    if (shift > 0) {
        if (hs_lane_id() == 0)
            *search = {chosen, 0, values, rank};
        return;
    }
    const int next = rank + 1 < counts[digit] ? digit : next_digit(counts, digit + 1, digits);
    if (hs_lane_id() == 0)
        write_result<Key>(q, cell, bin, quantile, values, chosen,
                          next < digits ? prefix + next : (Key)~search->inverted_next);
}

template <typename Key>
HS_DEVICE void choose_digits(const quantile_args &q, const search_group &group, int bits,
                             radix_search *searches, const uint32_t *counts)
{
    for (int k = hs_warp_id(); k < searches_in_group(q); k += WARPS) {
        int64_t cell = group.first_cell + k / q.group_bins;
        int bin = group.first_bin + k % q.group_bins;
        if (cell < q.cells && bin < q.bins)
            choose_digit<Key>(q, cell, bin, group.quantile, bits, &searches[k],
                              counts + k * counts_of_search(q));
    }
}

template <typename Key, bool HAS_BINS>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<Key> - 1)
    select_in_group(const __grid_constant__ quantile_args q, int64_t first_block)
{
    const group_memory own(q, hs_dynamic_shared());
    const search_group group(q, first_block + blockIdx.x);
    for (int k = hs_thread(); k < own.search_count; k += THREADS)
        own.searches[k] = {};
    for (int bits = KEY_BITS<Key>; bits > 0; bits = bits_after(q, bits)) {
        count_digits<Key, HAS_BINS>(q, group, 0, q.length, bits, own);
        choose_digits<Key>(q, group, bits, own.searches, own.counts);
        hs_sync_block();
    }
}

template <typename Key, bool HAS_BINS>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<Key>)
    count_part(const __grid_constant__ quantile_args q, int bits)
{
    const uint32_t number = blockIdx.x % (uint32_t)q.groups;
    const int64_t first = blockIdx.x / (uint32_t)q.groups * q.part_length;
    const group_memory own(q, hs_dynamic_shared());
    const group_memory all(q, q.scratch + (int64_t)number * group_bytes(q));
    for (int k = hs_thread(); k < own.search_count; k += THREADS)
        own.searches[k] = {all.searches[k].prefix, 0, 0, 0};
    count_digits<Key, HAS_BINS>(q, search_group(q, number), first,
                                hs_min(first + q.part_length, q.length), bits, own);
    for (int k = hs_thread(); k < own.all_counts; k += THREADS) {
        if (own.counts[k])
            hs_atomic_add(&all.counts[k], own.counts[k]);
    }
    for (int k = hs_thread(); k < own.search_count; k += THREADS) {
        if (own.searches[k].inverted_next)
            hs_atomic_max(&all.searches[k].inverted_next, own.searches[k].inverted_next);
    }
}

/* The whole block fetches the counts, since a warp would wait for each of its loads in turn. */
template <typename Key>
static __global__ void __launch_bounds__(THREADS)
    conclude_pass(const __grid_constant__ quantile_args q, int bits)
{
    const group_memory own(q, hs_dynamic_shared());
    const group_memory all(q, q.scratch + (int64_t)blockIdx.x * group_bytes(q));
    HS_UNROLL_4
    for (int k = hs_thread(); k < own.all_counts; k += THREADS)
        own.counts[k] = all.counts[k];
    for (int k = hs_thread(); k < own.all_counts; k += THREADS)
        all.counts[k] = 0;
    hs_sync_block();
    choose_digits<Key>(q, search_group(q, blockIdx.x), bits, all.searches, own.counts);
}

#endif
