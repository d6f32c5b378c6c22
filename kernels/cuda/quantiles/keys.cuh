/* What the methods of selecting quantiles share: their arguments, and how they read a cell.
 *
 * Each value becomes a key, an unsigned integer of its own width that sorts in the same order. NaN
 * becomes the greatest key, and is not counted. A quantile needs the key of one rank, and the next.
 */
#ifndef HS_CUDA_QUANTILES_KEYS_CUH
#define HS_CUDA_QUANTILES_KEYS_CUH

#include "common/quantiles.h"
#include "cuda/device/elements.cuh"

enum {
    THREADS = 256,
    WARPS = THREADS / HS_WARP,
    BATCH = 8 /* loads that a thread has in flight */
};

struct quantile_args {
    int64_t values, element_bins, weights; /* addresses */
    const double *fractions;
    double *results;
    uint64_t *skipped; /* or NULL */
    uint64_t *overflows;
    char *scratch;
    int64_t cells, length;
    int32_t count;
    int32_t bins;      /* 1 if the elements have none */
    int32_t cell_bits; /* a block takes 2^cell_bits neighbouring cells */
    bool is_median, kept_is_inner;
    hs_divisor bin_divisor;
    hs_index_map cell_map, element_map, result_map;
    hs_jump cell_jumps[HS_MAX_AXES], element_jumps[HS_MAX_AXES], result_jumps[HS_MAX_AXES];

    /* These are for radix selection. */
    int32_t digit_bits;
    int32_t group_bins, bin_groups; /* a block takes so many bins, and so many blocks take all */
    int64_t groups;
    int64_t part_length; /* of the part of each cell that one block counts */
};

template <typename Key> constexpr int KEY_BITS = 8 * sizeof(Key);
template <typename Key> constexpr Key ABSENT = ~(Key)0;

/* The blocks that a multiprocessor should hold, which caps the registers of a thread. Turing has
 * room for only four. */
#if __CUDA_ARCH__ >= 800
template <typename Key> constexpr int RESIDENT_BLOCKS = sizeof(Key) == 4 ? 5 : 4;
#else
template <typename Key> constexpr int RESIDENT_BLOCKS = sizeof(Key) == 4 ? 4 : 3;
#endif

HS_DEVICE uint32_t key_of(uint32_t bits)
{
    float value = hs_f32_from_bits(bits);
    return value != value ? ABSENT<uint32_t> : bits ^ ((uint32_t)((int32_t)bits >> 31) | 1U << 31);
}

HS_DEVICE uint64_t key_of(uint64_t bits)
{
    double value = hs_f64_from_bits(bits);
    return value != value ? ABSENT<uint64_t> : hs_key_F64(value);
}

HS_DEVICE double value_of(uint32_t key)
{
    return hs_f32_from_bits(key >> 31 ? key ^ 1U << 31 : ~key);
}

HS_DEVICE double value_of(uint64_t key)
{
    return hs_f64_from_key(key);
}

template <typename Key> HS_DEVICE Key lesser(Key a, Key b)
{
    return a < b ? a : b;
}

template <typename Key> HS_DEVICE Key greater(Key a, Key b)
{
    return a > b ? a : b;
}

/* How a block's threads divide its cells, so that loads coalesce whichever axis is innermost. */
struct place_in_block {
    int sharers;     /* the threads that load one cell */
    int row, column; /* this thread's cell, and its number among those threads */

    HS_METHOD explicit place_in_block(const quantile_args &q)
        : sharers(THREADS >> q.cell_bits),
          row(q.kept_is_inner ? hs_thread() & ((1 << q.cell_bits) - 1) : hs_thread() / sharers),
          column(q.kept_is_inner ? hs_thread() >> q.cell_bits : hs_thread() & (sharers - 1))
    {
    }
};

/* The bin of the value that lies `offset` bytes into the values. */
template <typename Key> HS_DEVICE int bin_at(const quantile_args &q, int64_t offset)
{
    return hs_load<int16_t>(q.element_bins + (int64_t)((uint64_t)offset / (sizeof(Key) / 2)));
}

/* Calls visit(index, key, bin) for the elements first, first + step and so on of a cell, below
 * `end`. */
template <typename Key, bool HAS_BINS, typename Visit>
HS_DEVICE void for_each_key(const quantile_args &q, int64_t cell, int64_t first, int64_t end,
                            int step, Visit visit)
{
    int64_t start = hs_offset(q.cell_map, q.cell_jumps, cell);
    int64_t index = first;
    for (; index + (BATCH - 1) * step < end; index += BATCH * step) {
        Key bits[BATCH];
        int bins[BATCH];
        auto load = [&](int k, int64_t offset) {
            bits[k] = hs_load<Key>(q.values + offset);
            bins[k] = HAS_BINS ? bin_at<Key>(q, offset) : 0;
        };
        if (q.element_map.jump_count == 0) {
            int64_t offset = start + index * q.element_map.step;
            int64_t stride = step * q.element_map.step;
            HS_UNROLL
            for (int k = 0; k < BATCH; k++, offset += stride)
                load(k, offset);
        } else {
            HS_UNROLL
            for (int k = 0; k < BATCH; k++)
                load(k, start + hs_offset(q.element_map, q.element_jumps, index + k * step));
        }
        HS_UNROLL
        for (int k = 0; k < BATCH; k++)
            visit(index + k * step, key_of(bits[k]), bins[k]);
    }
    for (; index < end; index += step) {
        int64_t offset = start + hs_offset(q.element_map, q.element_jumps, index);
        visit(index, key_of(hs_load<Key>(q.values + offset)),
              HAS_BINS ? bin_at<Key>(q, offset) : 0);
    }
}

/* Writes quantile k of one bin of a cell, which has so many values. */
template <typename Key>
HS_DEVICE void write_result(const quantile_args &q, int64_t cell, int bin, int32_t k,
                            uint32_t values, Key lower, Key upper)
{
    double onward = hs_place_quantile(values, q.fractions[k]).onward;
    q.results[(hs_offset(q.result_map, q.result_jumps, cell) * q.bins + bin) * q.count + k] =
        values ? hs_interpolate_quantile(value_of(lower), value_of(upper), onward, q.is_median)
               : hs_plain_f64(NAN);
}

#endif
