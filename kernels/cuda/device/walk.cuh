/* How the threads of a generated kernel cover a tile, and how they load its columns.
 *
 * Any set of reduced axes makes the tile a table: a flat kept index says which cell an element
 * belongs to, and a flat reduced index says which of the cell's elements it is. Both count axes in
 * the order in which they lie in memory. A warp covers a rectangle of this table, shaped so that it
 * touches few cache lines:
 *
 *     sum(x) over 1, of shape (M, 4096)     32 lanes along the reduced index, in one cell
 *     sum(x) over 0, of shape (4096, M)     32 lanes across the kept index, each with its own cells
 *     sum(x) over 0, of shape (M, 3)        4 lanes across by 8 along
 *
 * Where cells are too few to fill the GPU, several warps share each. They are its parts, and take
 * its batches in turn, so that they move through memory side by side.
 *
 * Memory reaches its full rate only with some 50 KiB in flight for each multiprocessor. A thread
 * therefore works in batches: it starts all the loads for DEPTH rows of each of its CELLS cells,
 * and only then evaluates them. If the columns are aligned and the batch is whole, a load takes a
 * vector of neighbouring rows. Otherwise it takes one element under a predicate, which serves any
 * extent, stride and address. That choice is made at run time, so one kernel serves all lengths.
 *
 * Only a warp's last batch can lack rows. Where a row takes so few instructions that testing for it
 * would show, the kernel has its rows twice: untested in the loop, and tested for that last batch.
 */
#ifndef HS_CUDA_DEVICE_WALK_CUH
#define HS_CUDA_DEVICE_WALK_CUH

#include "cuda/device/elements.cuh"
#include "cuda/device/kernel_args.h"

/* The C type of a computed value. */
template <hs_type TYPE> struct hs_c_type;
#define HS_DEFINE_C_TYPE(T)                \
    template <> struct hs_c_type<HS_##T> { \
        typedef hs_##T type;               \
    };
HS_DEFINE_C_TYPE(BOOL)
HS_DEFINE_C_TYPE(I32)
HS_DEFINE_C_TYPE(I64)
HS_DEFINE_C_TYPE(U64)
HS_DEFINE_C_TYPE(F32)
HS_DEFINE_C_TYPE(F64)
template <hs_type TYPE> using hs_value = typename hs_c_type<TYPE>::type;

/* What every way of covering a tile shares: the shape of a batch, and the index maps. Row j of a
 * batch is the (j / CELLS)th of the thread's cell j % CELLS. */
template <int CELLS_, int DEPTH_, int VECTOR_, int KEPT_JUMPS, int REDUCED_JUMPS,
          bool ALONG = CELLS_ == 1>
struct hs_batch_shape {
    static constexpr int CELLS = CELLS_, DEPTH = DEPTH_, ROWS = CELLS * DEPTH, VECTOR = VECTOR_;
    /* A vector lies either along one cell, or across all of a thread's cells. */
    static constexpr bool RUNS_ALONG = ALONG;
    static constexpr int VECTOR_ALONG = RUNS_ALONG ? VECTOR : 1;
    const hs_walk_args &args;

    HS_METHOD uint64_t kept_offset(const hs_shared_map &map, int64_t index) const
    {
        uint64_t offset = (uint64_t)index * (uint64_t)map.step;
        HS_UNROLL
        for (int k = 0; k < KEPT_JUMPS; k++)
            offset += (uint64_t)hs_divide(index, args.kept_periods[k]) * map.corrections[k];
        return offset;
    }

    /* The jumps of a reduced index, which is under 2^31 if there are any. The high half of a
     * divisor's factor, rounded up, is then precise enough. */
    HS_METHOD uint64_t jumps(const hs_shared_map &map, uint32_t index) const
    {
        uint64_t offset = 0;
        HS_UNROLL
        for (int k = 0; k < REDUCED_JUMPS; k++) {
            const hs_divisor &period = args.reduced_periods[k];
            uint32_t quotient =
                __umulhi(index, (uint32_t)(period.factor >> 32) + 1) >> (period.shift - 1);
            offset += quotient * (uint64_t)map.corrections[k];
        }
        return offset;
    }
};

/* hs_warp_id, from which the compiler can tell that all lanes take the same batches. It then keeps
 * more arguments in the warp's uniform registers. */
HS_DEVICE int hs_uniform_warp_id(void)
{
    return hs_shuffle(hs_warp_id(), 0);
}

/* The walk of a kernel that only reduces, unless its cells are shallow (shallow.cuh). */
template <int CELLS, int DEPTH, int VECTOR, int KEPT_JUMPS, int REDUCED_JUMPS,
          bool ALONG = CELLS == 1>
struct hs_reduction_walk : hs_batch_shape<CELLS, DEPTH, VECTOR, KEPT_JUMPS, REDUCED_JUMPS, ALONG> {
    typedef hs_batch_shape<CELLS, DEPTH, VECTOR, KEPT_JUMPS, REDUCED_JUMPS, ALONG> shape;
    static constexpr bool HAS_FIXED_LANES = false;
    static constexpr uint32_t bin = 0;
    using shape::args;
    uint32_t slab, part;
    int64_t block_kept;    /* the block's first kept index */
    int32_t own_kept;      /* the thread's first, counted from there */
    int64_t start;         /* the warp's first reduced index in this batch */
    int32_t depth;         /* how many of the batch's rows each cell has */
    int32_t depths[CELLS]; /* the same, or 0 for a cell past the last */
    bool whole;            /* This batch is loaded as vectors. */

    HS_METHOD hs_reduction_walk(const hs_walk_args &given, int warp) : shape{given}
    {
        uint32_t block = blockIdx.x / args.slabs;
        uint32_t block_part = block / args.groups;
        slab = blockIdx.x - block * args.slabs;
        part = block_part << warp_bits() | (warp & ((1 << warp_bits()) - 1));
        block_kept = (int64_t)(block - block_part * args.groups) * block_cells();
        own_kept = (warp >> warp_bits()) * (HS_WARP >> lane_bits()) * CELLS +
                   (hs_lane_id() >> lane_bits()) * (has_adjacent_cells() ? CELLS : 1);
        start = (int64_t)part * (DEPTH << lane_bits());
    }

    HS_METHOD int lane_bits() const
    {
        return args.lane_bits;
    }

    HS_METHOD int warp_bits() const
    {
        return args.warp_bits;
    }

    HS_METHOD int block_cells() const
    {
        return (int)(blockDim.x >> (lane_bits() + warp_bits())) * CELLS;
    }

    /* This thread's number among the lanes that share its cells. */
    HS_METHOD int along() const
    {
        return hs_lane_id() & ((1 << lane_bits()) - 1);
    }

    HS_METHOD bool has_adjacent_cells() const
    {
        return !ALONG && VECTOR > 1 && args.vectors;
    }

    HS_METHOD int64_t kept(int cell) const
    {
        return block_kept + own_kept + cell * (has_adjacent_cells() ? 1 : HS_WARP >> lane_bits());
    }

    HS_METHOD bool has_cell(int cell) const
    {
        return kept(cell) < args.kept;
    }

    /* A thread past the last cell loads that of another, so that loads need no test for it. */
    HS_METHOD int64_t loaded_kept(int cell) const
    {
        return has_cell(cell) ? kept(cell) : has_adjacent_cells() ? cell : 0;
    }

    /* Starts the batch at `start`, or returns false if the warp has none left. */
    HS_METHOD bool begin_batch()
    {
        const int32_t length = DEPTH << lane_bits();
        if (start >= args.reduced)
            return false;
        int32_t left = (int32_t)hs_min(args.reduced - start, length);
        depth = (left - along() + (1 << lane_bits()) - 1) >> lane_bits();
        HS_UNROLL
        for (int c = 0; c < CELLS; c++)
            depths[c] = hs_opaque(has_cell(c) ? depth : 0);
        whole = args.vectors && left == length;
        return true;
    }

    /* The same for a batch that has all its rows, which the compiler then knows. A thread past the
     * last cell evaluates those of another, and its results are dropped. */
    HS_METHOD bool begin_full_batch()
    {
        depth = DEPTH;
        HS_UNROLL
        for (int c = 0; c < CELLS; c++)
            depths[c] = DEPTH;
        whole = args.vectors;
        return start <= args.reduced - (DEPTH << lane_bits());
    }

    /* The same for what the full batches have left. */
    HS_METHOD bool begin_last_batch()
    {
        bool exists = begin_batch();
        whole = false;
        return exists;
    }

    HS_METHOD int64_t next_start() const
    {
        return start + (int64_t)args.parts * (DEPTH << lane_bits());
    }

    HS_METHOD void end_batch()
    {
        start = next_start();
    }

    /* The reduced index of the thread's nth row in a cell, counted from `start`. */
    HS_METHOD int32_t row_index(int n, bool as_vectors) const
    {
        const int vector = shape::VECTOR_ALONG;
        return as_vectors ? ((n / vector << lane_bits()) + along()) * vector + n % vector
                          : (n << lane_bits()) + along();
    }

    HS_METHOD bool has_row(int j) const
    {
        return j / CELLS < depths[j % CELLS];
    }
};

/* The same, but each part takes consecutive batches, so that a thread sees whole runs of a bin. */
template <int CELLS, int DEPTH, int VECTOR, int KEPT_JUMPS, int REDUCED_JUMPS>
struct hs_consecutive_walk : hs_reduction_walk<CELLS, DEPTH, VECTOR, KEPT_JUMPS, REDUCED_JUMPS> {
    uint32_t batches_left;

    HS_METHOD hs_consecutive_walk(const hs_walk_args &given, int warp)
        : hs_reduction_walk<CELLS, DEPTH, VECTOR, KEPT_JUMPS, REDUCED_JUMPS>(given, warp),
          batches_left(given.part_batches)
    {
        this->start *= batches_left;
    }

    HS_METHOD int64_t next_start() const
    {
        return batches_left > 1 ? this->start + (DEPTH << this->lane_bits()) : this->args.reduced;
    }

    HS_METHOD void end_batch()
    {
        this->start = next_start();
        batches_left--;
    }
};

/* A column's addresses, or the values of a POSITION. */
template <typename Walk, int SIZE, int LAYOUT> struct hs_column_map {
    static constexpr bool IS_BROADCAST = LAYOUT & HS_COLUMN_BROADCAST;
    static constexpr bool IS_CONTIGUOUS = LAYOUT & HS_COLUMN_CONTIGUOUS;
    static constexpr int CELLS = IS_BROADCAST ? 1 : Walk::CELLS;
    const hs_column_args &args;
    uint64_t origins[CELLS];

    HS_METHOD hs_column_map(const Walk &walk, const hs_column_args &given) : args(given)
    {
        HS_UNROLL
        for (int c = 0; c < CELLS; c++) {
            origins[c] = args.origin;
            if (!IS_BROADCAST)
                origins[c] += walk.kept_offset(args.kept, walk.loaded_kept(c));
        }
    }

    HS_METHOD uint64_t step() const
    {
        return IS_CONTIGUOUS && Walk::RUNS_ALONG ? SIZE : args.reduced.step;
    }

    HS_METHOD uint64_t jumps(const Walk &walk, uint32_t index) const
    {
        return LAYOUT & HS_COLUMN_JUMPS ? walk.jumps(args.reduced, index) : 0;
    }

    /* The address of the element with the reduced index start + index. */
    HS_METHOD uint64_t at(const Walk &walk, int cell, int64_t start, uint32_t index) const
    {
        return origins[cell % CELLS] + (uint64_t)start * step() + index * step() +
               jumps(walk, (uint32_t)start + index);
    }

    /* The value for a cell's nth row in the batch. */
    HS_METHOD int64_t position(const Walk &walk, int cell, int n) const
    {
        return (int64_t)at(walk, cell, walk.start, walk.row_index(n, walk.whole));
    }
};

/* A column's elements in one batch. `Stored` is an integer of the element's size, which is signed
 * for int8 and int16. */
template <typename Walk, typename Stored, int LAYOUT>
struct hs_column_rows : hs_column_map<Walk, sizeof(Stored), LAYOUT> {
    typedef hs_column_map<Walk, sizeof(Stored), LAYOUT> map;
    using map::CELLS;
    hs_register<Stored> rows[Walk::DEPTH * CELLS];

    HS_METHOD hs_column_rows(const Walk &walk, const hs_column_args &given) : map(walk, given)
    {
    }

    HS_METHOD static hs_register<Stored> load_one(bool wanted, uint64_t address)
    {
        if (LAYOUT & HS_COLUMN_UNALIGNED)
            return wanted ? hs_load_as<uint8_t, Stored>((int64_t)address) : 0;
        return hs_load_if<Stored>(wanted, address);
    }

    /* The address of row j in a whole batch. It is written so that each costs one addition. */
    HS_METHOD uint64_t address_in_whole(const Walk &walk, int j) const
    {
        const int n = j / CELLS;
        const int vector = Walk::VECTOR_ALONG;
        uint64_t first = (uint64_t)(walk.start + walk.along() * vector) * this->step();
        uint64_t stride = this->step() * vector << walk.lane_bits();
        return this->origins[j % CELLS] + hs_opaque(first) +
               n / vector * (Walk::HAS_FIXED_LANES ? stride : hs_opaque(stride)) +
               n % vector * this->step() +
               this->jumps(walk, (uint32_t)walk.start + walk.row_index(n, true));
    }

    HS_METHOD void load_whole(const Walk &walk)
    {
        const int count = LAYOUT & HS_COLUMN_CONTIGUOUS ? Walk::VECTOR : 1;
        const int stride = Walk::RUNS_ALONG ? CELLS : 1; /* between the rows of a vector */
        HS_UNROLL
        for (int load = 0; load < Walk::DEPTH * CELLS / count; load++) {
            const int j = load / stride * stride * count + load % stride;
            uint64_t address = address_in_whole(walk, j);
            if constexpr (LAYOUT & HS_COLUMN_UNALIGNED) {
                rows[j] = load_one(true, address);
            } else {
                auto vector = hs_load<hs_pack<Stored, count>>((int64_t)address);
                HS_UNROLL
                for (int k = 0; k < count; k++)
                    rows[j + k * stride] = vector.at[k];
            }
        }
    }

    HS_METHOD void load_singly(const Walk &walk)
    {
        const uint64_t stride = this->step() << walk.lane_bits();
        uint64_t next[CELLS];
        HS_UNROLL
        for (int c = 0; c < CELLS; c++)
            next[c] = this->origins[c] + (uint64_t)(walk.start + walk.along()) * this->step();
        HS_UNROLL
        for (int n = 0; n < Walk::DEPTH; n++) {
            uint64_t jumps = this->jumps(walk, (uint32_t)walk.start + walk.row_index(n, false));
            HS_UNROLL
            for (int c = 0; c < CELLS; c++) {
                rows[n * CELLS + c] = load_one(n < walk.depth, next[c] + jumps);
                next[c] += stride;
            }
        }
    }

    /* The bits of row j, which are zero if the batch has no such row. */
    HS_METHOD hs_register<Stored> operator[](int j) const
    {
        return rows[j / Walk::CELLS * CELLS + j % CELLS];
    }
};

template <typename Walk, typename... Columns>
HS_DEVICE void hs_load_batch(const Walk &walk, Columns &...columns)
{
    if (walk.whole)
        (columns.load_whole(walk), ...);
    else
        (columns.load_singly(walk), ...);
}

/* Starts the warp's next batch on its way to the L2 cache, for rows that take so long that memory
 * would otherwise idle. The lanes that share a cell spread along it, and the others over its rows.
 */
template <typename Walk, typename Column>
HS_DEVICE void hs_prefetch_next_batch(const Walk &walk, const Column &column)
{
    const int64_t next = walk.next_start();
    const uint32_t row =
        walk.along() * Walk::DEPTH + (hs_lane_id() >> walk.lane_bits()) % Walk::DEPTH;
    if (next + row >= walk.args.reduced)
        return;
    HS_UNROLL
    for (int c = 0; c < Column::CELLS; c++)
        hs_prefetch_line(column.at(walk, c, next, row));
}

#endif
