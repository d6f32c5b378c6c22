/* Reduction of cells that have only a few elements, as in a mean over the last axis of shape
 * (M, 3).
 *
 * The result is then about as large as the input, and a cell's folds are larger still. So the folds
 * should never reach memory: a thread loads all the elements of a cell, accumulates them in
 * registers, finishes the statistic, and stores that alone. Neighbouring lanes take neighbouring
 * cells. Their stores therefore coalesce, and their loads use the whole of each cache line between
 * them.
 *
 * With bins, a thread takes one bin of a cell, and leaves out the elements of the other bins. That
 * repeats the loads, which the L1 cache serves, but it needs no table and no atomics.
 *
 * A block takes several groups of cells in turn, and prefetches each while it works on the one
 * before. */
#ifndef HS_CUDA_DEVICE_SHALLOW_CUH
#define HS_CUDA_DEVICE_SHALLOW_CUH

#include "cuda/device/reduction.cuh"

/* One batch holds all DEPTH elements of each of a thread's CELLS cells. */
template <int CELLS, int DEPTH, int KEPT_JUMPS, int REDUCED_JUMPS, bool HAS_BINS>
struct hs_shallow_walk : hs_batch_shape<CELLS, DEPTH, 1, KEPT_JUMPS, REDUCED_JUMPS> {
    typedef hs_batch_shape<CELLS, DEPTH, 1, KEPT_JUMPS, REDUCED_JUMPS> shape;
    static constexpr bool HAS_FIXED_LANES = true, RUNS_ALONG = true;
    static constexpr bool whole = false;
    static constexpr int start = 0, part = 0, depth = DEPTH;
    using shape::args;
    uint32_t across;    /* the kept indices that the block's threads cover at once */
    uint32_t own_kept;  /* the thread's number among those */
    uint32_t bin;       /* that the thread takes of each of its cells */
    int64_t block_kept; /* the block's first kept index in this batch */

    HS_METHOD explicit hs_shallow_walk(const hs_walk_args &given) : shape{given}
    {
        const uint32_t bins = HAS_BINS ? args.bins : 1;
        across = blockDim.x / bins;
        own_kept = threadIdx.x / bins;
        bin = threadIdx.x % bins;
        block_kept = (int64_t)blockIdx.x * (across * CELLS);
    }

    HS_METHOD static int lane_bits()
    {
        return 0;
    }

    HS_METHOD static int along()
    {
        return 0;
    }

    HS_METHOD static int32_t row_index(int n, bool)
    {
        return n;
    }

    HS_METHOD static bool has_row(int)
    {
        return true;
    }

    HS_METHOD int64_t kept(int cell) const
    {
        return block_kept + (own_kept + cell * across);
    }

    HS_METHOD bool has_cell(int cell) const
    {
        return (!HAS_BINS || own_kept < across) && kept(cell) < args.kept;
    }

    /* A thread past the last cell loads that of another, so that loads need no test for it. */
    HS_METHOD int64_t loaded_kept(int cell) const
    {
        return hs_min(kept(cell), args.kept - 1);
    }

    HS_METHOD bool begin_batch() const
    {
        return block_kept < args.kept;
    }

    HS_METHOD int64_t batch_step() const
    {
        return (int64_t)args.groups * (across * CELLS);
    }

    HS_METHOD void end_batch()
    {
        block_kept += batch_step();
    }

    /* The block's threads spread over the cells of its next batch. */
    template <typename Column> HS_METHOD void prefetch(const Column &column) const
    {
        const int64_t next = block_kept + batch_step() + own_kept * CELLS;
        if (Column::IS_BROADCAST || next >= args.kept)
            return;
        const uint64_t first = column.args.origin + this->kept_offset(column.args.kept, next);
        HS_UNROLL
        for (int n = 0; n < (Column::IS_CONTIGUOUS ? 1 : DEPTH); n++)
            hs_prefetch_line(first + n * column.step() + column.jumps(*this, n));
    }
};

/* The reducer of one bin of each cell. All the threads of a cell see all its rows, so only the
 * tallies of the thread with bin 0 count. */
template <typename Walk, int AXES> struct hs_bin_reducer : hs_axis_reducer<Walk> {
    using hs_axis_reducer<Walk>::args;
    const Walk &walk;
    uint32_t below[AXES] = {}, above[AXES] = {};

    HS_METHOD hs_bin_reducer(const Walk &cells, const hs_reducer_args &given)
        : hs_axis_reducer<Walk>{given}, walk(cells)
    {
    }

    HS_METHOD bool is_own(const int32_t (&codes)[AXES]) const
    {
        uint32_t bin = 0;
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++)
            bin = bin * args.bin_counts[axis] + (uint32_t)codes[axis];
        return bin == walk.bin;
    }

    /* Returns whether a row has a bin, and tallies it if not. */
    HS_METHOD bool check(bool tallies, bool present, const int32_t (&codes)[AXES])
    {
        int32_t least = present ? 0 : HS_BIN_MISSING;
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++)
            least = codes[axis] < least ? codes[axis] : least;
        this->missing += tallies & (least == HS_BIN_MISSING);
        tallies &= least != HS_BIN_MISSING;
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            below[axis] += tallies & (codes[axis] == HS_BIN_UNDERFLOW);
            above[axis] += tallies & (codes[axis] == HS_BIN_OVERFLOW);
        }
        return least == 0;
    }

    template <typename... Lookups>
    HS_METHOD bool admit(int j, bool wanted, bool present, const Lookups &...lookups)
    {
        bool counts = wanted & is_own({lookups.guess...});
        if (__builtin_expect(wanted & !(present & ... & lookups.is_certain), 0)) {
            const int32_t codes[] = {hs_code_of(lookups)...};
            counts = check(walk.bin == 0 && walk.has_cell(j % Walk::CELLS), present, codes) &&
                     is_own(codes);
        }
        return counts;
    }

    HS_METHOD void store_tallies() const
    {
        hs_axis_reducer<Walk>::store_tallies();
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            this->tally(HS_TALLY_UNDERFLOW + axis, below[axis]);
            this->tally(HS_TALLY_OVERFLOW + axis, above[axis]);
        }
    }
};

#endif
