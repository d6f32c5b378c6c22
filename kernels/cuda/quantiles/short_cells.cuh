/* Quantiles of cells that are short enough to be read only once.
 *
 * A thread takes a tiny cell, or one bin of it, and sorts it in registers.
 *
 * For a longer one, a block copies a few neighbouring cells to shared memory, which makes the loads
 * coalesce whichever axis is innermost. Each warp then takes a cell into its registers, and bisects
 * the range of keys: it counts those up to a threshold, and halves the range until the count is
 * right. To find the median of 2, 9, 4 and 3, it tries 5, which has three keys at or below it, and
 * then 3, which has two. The wanted keys are the nearest on either side: 3 and 4. */
#ifndef HS_CUDA_QUANTILES_SHORT_CELLS_CUH
#define HS_CUDA_QUANTILES_SHORT_CELLS_CUH

#include "cuda/quantiles/keys.cuh"

/* An odd-even transposition sort, whose comparisons do not depend on the keys. */
template <typename Key, int LENGTH> HS_DEVICE void sort(Key (&keys)[LENGTH])
{
    HS_UNROLL
    for (int round = 0; round < LENGTH; round++) {
        HS_UNROLL
        for (int k = round % 2; k + 1 < LENGTH; k += 2) {
            Key first = lesser(keys[k], keys[k + 1]);
            keys[k + 1] = greater(keys[k], keys[k + 1]);
            keys[k] = first;
        }
    }
}

/* Each cell has up to LENGTH elements. */
template <typename Key, int LENGTH>
static __global__ void __launch_bounds__(THREADS, 2)
    select_in_tiny_cells(const __grid_constant__ quantile_args q)
{
    uint64_t skipped = 0;
    for (int64_t target = (int64_t)blockIdx.x * THREADS + hs_thread(); target < q.cells * q.bins;
         target += (int64_t)gridDim.x * THREADS) {
        int64_t cell = hs_divide(target, q.bin_divisor);
        int bin = (int)(target - cell * q.bins);
        int64_t start = hs_offset(q.cell_map, q.cell_jumps, cell);
        Key keys[LENGTH];
        int bins[LENGTH];
        HS_UNROLL
        for (int k = 0; k < LENGTH; k++) {
            int64_t offset = start + hs_offset(q.element_map, q.element_jumps, k);
            keys[k] = k < q.length ? hs_load<Key>(q.values + offset) : ABSENT<Key>; /* a NaN */
            bins[k] = k < q.length && q.element_bins ? bin_at<Key>(q, offset) : 0;
        }
        uint32_t values = 0;
        HS_UNROLL
        for (int k = 0; k < LENGTH; k++) {
            keys[k] = bins[k] == bin ? key_of(keys[k]) : ABSENT<Key>;
            values += keys[k] != ABSENT<Key>;
        }
        skipped += (uint64_t)q.length - values;
        sort(keys);
        for (int32_t k = 0; k < q.count; k++) {
            int rank = (int)hs_place_quantile(values, q.fractions[k]).rank;
            Key lower = keys[0];
            Key upper = keys[1];
            HS_UNROLL
            for (int n = 1; n < LENGTH; n++) {
                lower = n <= rank ? keys[n] : lower;
                upper = n <= rank + 1 ? keys[n] : upper;
            }
            write_result(q, cell, bin, k, values, lower, upper);
        }
    }
    skipped = hs_warp_sum(skipped);
    if (q.skipped && skipped && hs_lane_id() == 0)
        hs_atomic_add(q.skipped, skipped);
}

/* Finds the keys of `rank` and of the next rank among a warp's, which lie from `low` to `high`. */
template <typename Key, int DEPTH>
HS_DEVICE void bisect(const Key (&keys)[DEPTH], uint32_t rank, Key low, Key high, Key &lower,
                      Key &upper)
{
    while (low < high) {
        Key threshold = low + (high - low) / 2;
        uint32_t through = 0;
        HS_UNROLL
        for (int k = 0; k < DEPTH; k++)
            through += keys[k] <= threshold;
        through = hs_warp_count(through);
        if (through > rank + 1) {
            high = threshold;
        } else if (through <= rank) {
            low = threshold + 1;
        } else {
            /* Distances wrap around, so keys on the wrong side of the threshold are the farthest.
             */
            Key down = ABSENT<Key>;
            Key up = ABSENT<Key>;
            HS_UNROLL
            for (int k = 0; k < DEPTH; k++) {
                down = lesser<Key>(down, threshold - keys[k]);
                up = lesser<Key>(up, keys[k] - threshold - 1);
            }
            lower = threshold - hs_warp_least(down);
            upper = threshold + 1 + hs_warp_least(up);
            return;
        }
    }
    /* No threshold parts the two ranks, so their keys are equal, or the second does not exist. */
    lower = upper = low;
}

/* Each lane holds up to DEPTH keys of its warp's cell. Without the bound on blocks, ptxas spills
 * some of them in order to fit more on a multiprocessor. */
template <typename Key, int DEPTH>
static __global__ void __launch_bounds__(THREADS,
                                         DEPTH * sizeof(Key) <= 32 ? RESIDENT_BLOCKS<Key> : 2)
    select_in_short_cells(const __grid_constant__ quantile_args q, int64_t first_block)
{
    Key *tile = (Key *)hs_dynamic_shared();
    int length = (int)q.length;
    int pitch = length | 1; /* An odd pitch spreads neighbouring cells over the banks. */
    int64_t first = (first_block + blockIdx.x) << q.cell_bits;
    int cells = (int)hs_min(q.cells - first, 1 << q.cell_bits);
    const place_in_block own(q);
    Key *own_row = tile + own.row * pitch;
    if (own.row < cells)
        for_each_key<Key, false>(q, first + own.row, own.column, length, own.sharers,
                                 [&](int64_t index, Key key, int) { own_row[index] = key; });
    hs_sync_block();

    /* Interpolating takes many instructions, so the lanes keep a result each, and do it together.
     */
    int held = 0;
    int held_row = 0;
    int32_t held_quantile = 0;
    uint32_t held_values = 0;
    Key held_lower = 0;
    Key held_upper = 0;
    uint32_t skipped = 0;
    for (int row = hs_warp_id(); row < cells; row += WARPS) {
        Key keys[DEPTH];
        Key least = ABSENT<Key>;
        Key past_greatest = 0; /* Adding 1 wraps an absent key around to 0. */
        uint32_t values = 0;
        HS_UNROLL
        for (int k = 0; k < DEPTH; k++) {
            int index = k * HS_WARP + hs_lane_id();
            keys[k] = index < length ? tile[row * pitch + index] : ABSENT<Key>;
            least = lesser(least, keys[k]);
            past_greatest = greater<Key>(past_greatest, keys[k] + 1);
            values += keys[k] != ABSENT<Key>;
        }
        least = hs_warp_least(least);
        Key greatest = ~hs_warp_least<Key>(~past_greatest) - 1;
        values = hs_warp_count(values);
        skipped += (uint32_t)length - values;
        for (int32_t k = 0; k < q.count; k++) {
            Key lower;
            Key upper;
            bisect(keys, (uint32_t)hs_place_quantile(values, q.fractions[k]).rank, least, greatest,
                   lower, upper);
            if (hs_lane_id() == held++) {
                held_row = row;
                held_quantile = k;
                held_values = values;
                held_lower = lower;
                held_upper = upper;
            }
            if (held < HS_WARP && (k + 1 < q.count || row + WARPS < cells))
                continue;
            if (hs_lane_id() < held)
                write_result(q, first + held_row, 0, held_quantile, held_values, held_lower,
                             held_upper);
            held = 0;
        }
    }
    if (skipped && hs_lane_id() == 0)
        hs_atomic_add(q.skipped, (uint64_t)skipped);
}

#endif
