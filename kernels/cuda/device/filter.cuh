/* The warp-aggregated filter, with and without order.
 *
 * The plain filter does `out[atomicAdd(&count, 1)] = x` for each row that passes, and is bound by
 * that one counter. Warp aggregation lets the lanes vote: the number of votes below a lane is its
 * row's rank, and one atomic serves the warp. This goes two steps further. A warp packs the rows of
 * many votes into shared memory, so that it can write whole cache lines. And a block works on one
 * piece of the tile, and finds one place for all that it keeps of it.
 *
 * Without order, that place comes from one atomic for each piece.
 *
 * With order, it is the number of rows that all earlier pieces kept. Resident blocks draw pieces by
 * ticket and publish their counts, as in Merrill and Garland's single-pass scan. A block that then
 * waited for the earlier counts would have no loads in flight. So it leaves a packed piece in
 * shared memory, and writes it two turns later, while another is loading. By then the counts have
 * nearly always arrived, and it adds up only those since its own last piece. It cannot deadlock,
 * because a piece with a ticket belongs to a running block, which waits only for earlier pieces.
 *
 * An output that the kernel has in registers is packed by value. For the others the filter packs
 * row numbers, and reads only the rows that it keeps.
 *
 *     while (filter.begin_piece()) {
 *         load the batch;
 *         filter.before_rows(outputs...);
 *         for each row: filter.vote(j, passes), and then pack each output;
 *         filter.after_rows(outputs...);
 *     }
 */
#ifndef HS_CUDA_DEVICE_FILTER_CUH
#define HS_CUDA_DEVICE_FILTER_CUH

#include "cuda/device/walk.cuh"

/* The walk of a filter: the tile in C order, as one cell. Each warp has a consecutive stretch of
 * its block's piece, and row j of lane l is element 32 j + l of it. */
template <int DEPTH, int JUMPS> struct hs_piece_walk : hs_batch_shape<1, DEPTH, 1, 0, JUMPS> {
    static constexpr bool HAS_FIXED_LANES = true;
    static constexpr uint32_t bin = 0;
    static constexpr uint32_t slab = 0;
    static constexpr int32_t block_kept = 0;
    uint32_t part;
    int64_t start;
    int32_t depth;
    bool whole;

    HS_METHOD explicit hs_piece_walk(const hs_walk_args &given)
        : hs_batch_shape<1, DEPTH, 1, 0, JUMPS>{given},
          part(blockIdx.x * (blockDim.x / HS_WARP) + hs_warp_id())
    {
    }

    HS_METHOD static int64_t start_of(uint32_t piece)
    {
        return ((int64_t)piece * (blockDim.x / HS_WARP) + hs_warp_id()) * (HS_WARP * DEPTH);
    }

    HS_METHOD void begin_piece(uint32_t piece)
    {
        start = start_of(piece);
        int32_t left = (int32_t)hs_max(hs_min(this->args.reduced - start, HS_WARP * DEPTH), 0);
        depth = (left - hs_lane_id() + HS_WARP - 1) / HS_WARP;
        whole = left == HS_WARP * DEPTH;
    }

    /* clang-format off */
    HS_METHOD static int lane_bits() { return 5; }
    HS_METHOD static int block_cells() { return 1; }
    HS_METHOD static int along() { return hs_lane_id(); }
    HS_METHOD static int64_t kept(int) { return 0; }
    HS_METHOD static int64_t loaded_kept(int) { return 0; }
    HS_METHOD static bool has_cell(int) { return true; }
    HS_METHOD static int32_t row_index(int n, bool) { return n * HS_WARP + hs_lane_id(); }
    HS_METHOD bool has_row(int j) const { return j < depth; }
    /* clang-format on */
};

/* A warp's packed rows, ready to be written. */
struct hs_packed_rows {
    const char *buffer; /* an array for each packed output, and one of row numbers */
    int32_t count;
    int64_t start;  /* the reduced index of row number 0 */
    uint64_t place; /* of the first in the outputs */
};

/* Sets to[k] = value(k) for each k below `count`, with the lanes aligned to cache lines. */
template <typename T, typename Get> HS_DEVICE void hs_write_lines(T *to, int count, Get value)
{
    const int unroll = 4;
    int k = hs_lane_id() - (int)((uintptr_t)to / sizeof(T) % hs_min(128 / sizeof(T), HS_WARP));
    HS_NO_UNROLL
    for (; k < count; k += unroll * HS_WARP) {
        T values[unroll];
        HS_UNROLL
        for (int j = 0; j < unroll; j++)
            values[j] =
                (uint32_t)(k + j * HS_WARP) < (uint32_t)count ? value(k + j * HS_WARP) : T{};
        HS_UNROLL
        for (int j = 0; j < unroll; j++) {
            if ((uint32_t)(k + j * HS_WARP) < (uint32_t)count)
                to[k + j * HS_WARP] = values[j];
        }
    }
}

/* An output that is packed by value, AT bytes into a warp's buffer. */
template <typename T, int AT> struct hs_packed_output {
    T *to;

    template <typename Walk> HS_METHOD void write(const Walk &, const hs_packed_rows &rows) const
    {
        const T *values = (const T *)(rows.buffer + AT);
        hs_write_lines(to + rows.place, rows.count, [=](int k) { return values[k]; });
    }
};

/* An output that is read from a column, as UNITS aligned units for each row, or that is the value
 * of a POSITION if UNITS is 0. Row numbers lie AT bytes into a warp's buffer. */
template <typename Unit, int UNITS, typename Map, int AT> struct hs_gathered_output {
    Unit *to;
    Map column;

    template <typename Walk>
    HS_METHOD void write(const Walk &walk, const hs_packed_rows &rows) const
    {
        const uint16_t *numbers = (const uint16_t *)(rows.buffer + AT);
        const int units = UNITS > 0 ? UNITS : 1;
        hs_write_lines(to + rows.place * units, rows.count * units, [&](uint32_t k) {
            uint64_t at = column.at(walk, 0, rows.start, numbers[k / units]);
            return UNITS > 0 ? __ldg((const Unit *)at + k % units) : (Unit)at;
        });
    }
};

/* The flat position of each row in the tile, unless `to` is NULL. */
template <int AT> struct hs_offsets_output {
    int32_t *to;

    template <typename Walk> HS_METHOD void write(const Walk &, const hs_packed_rows &rows) const
    {
        const uint16_t *numbers = (const uint16_t *)(rows.buffer + AT);
        if (to)
            hs_write_lines(to + rows.place, rows.count,
                           [&](int k) { return (int32_t)rows.start + numbers[k]; });
    }
};

/* What both filters do to pack a piece. A warp's buffer has BUFFER_BYTES. */
template <typename Walk, int BUFFER_BYTES> struct hs_packer {
    /* Shared memory holds two of these, for alternate turns, and then the buffers. */
    struct alignas(16) block_counts {
        uint64_t sums[HS_FILTER_MOST_WARPS];
        uint32_t counts[HS_FILTER_MOST_WARPS];
        uint32_t ticket;
    };
    static_assert(2 * sizeof(block_counts) == HS_FILTER_HEADER_BYTES, "the host lays this out");

    Walk &walk;
    const hs_filter_args &args;
    int turn = 0;
    uint32_t count = 0; /* rows that the warp has kept of this piece */
    uint32_t rank = 0;  /* of the latest row among them */
    bool keeps = false; /* the latest row */

    HS_METHOD static uint32_t warps()
    {
        return blockDim.x / HS_WARP;
    }

    HS_METHOD block_counts &shared(int of_turn) const
    {
        return ((block_counts *)(hs_dynamic_shared() + args.shared_at))[of_turn];
    }

    HS_METHOD char *buffer() const
    {
        return (char *)&shared(2) + (turn * warps() + hs_warp_id()) * BUFFER_BYTES;
    }

    HS_METHOD void vote(int j, bool passes)
    {
        keeps = passes & walk.has_row(j);
        uint32_t votes = hs_ballot(keeps);
        rank = count + __popc(votes & hs_lanes_below());
        count += __popc(votes);
    }

    template <typename T> HS_METHOD void pack(int at, T value) const
    {
        hs_store_shared_if(keeps, (T *)(buffer() + at) + rank, value);
    }

    /* After a barrier: the rows that the block's first warps kept. */
    HS_METHOD static uint32_t kept_by(const block_counts &counts, uint32_t first_warps)
    {
        return hs_warp_count((uint32_t)hs_lane_id() < first_warps ? counts.counts[hs_lane_id()]
                                                                  : 0);
    }
};

template <typename Walk, int BUFFER_BYTES>
struct hs_unordered_filter : hs_packer<Walk, BUFFER_BYTES> {
    uint32_t piece = blockIdx.x;

    HS_METHOD hs_unordered_filter(Walk &pieces, const hs_filter_args &given)
        : hs_packer<Walk, BUFFER_BYTES>{pieces, given}
    {
    }

    HS_METHOD bool begin_piece()
    {
        this->walk.begin_piece(piece);
        this->count = 0;
        return piece < this->args.pieces;
    }

    template <typename... Outputs> HS_METHOD void before_rows(const Outputs &...)
    {
    }

    template <typename... Outputs> HS_METHOD void after_rows(const Outputs &...outputs)
    {
        auto &shared = this->shared(0);
        if (hs_lane_id() == 0)
            shared.counts[hs_warp_id()] = this->count;
        hs_sync_block(); /* the warps' counts are final */
        uint32_t total = this->kept_by(shared, this->warps());
        if (hs_thread() == 0)
            shared.sums[0] = total > 0 ? hs_atomic_add(this->args.kept, (uint64_t)total) : 0;
        uint32_t before = this->kept_by(shared, hs_warp_id());
        hs_sync_block();
        [[maybe_unused]] hs_packed_rows rows = {this->buffer(), (int32_t)this->count,
                                                this->walk.start, shared.sums[0] + before};
        (outputs.write(this->walk, rows), ...);
        hs_sync_warp();
        piece += gridDim.x;
    }
};

template <typename Walk, int BUFFER_BYTES>
struct hs_ordered_filter : hs_packer<Walk, BUFFER_BYTES> {
    /* Each warp adds this and its count to its piece's word, which is complete once all have. */
    static constexpr uint32_t ARRIVAL = 1 << 24;
    /* A piece that waits in a buffer. */
    struct waiting {
        uint32_t piece = ~0U;
        uint32_t count = 0, before = 0; /* kept by this warp, and by the warps before it */
    };
    waiting older, newer;
    uint32_t piece, ticket = 0;
    uint32_t counted = 0; /* the pieces whose rows `place` includes */
    uint64_t place = 0;
    uint32_t status = 0; /* a first look at the word of piece counted + hs_thread() */

    HS_METHOD hs_ordered_filter(Walk &pieces, const hs_filter_args &given)
        : hs_packer<Walk, BUFFER_BYTES>{pieces, given}
    {
        if (hs_thread() == 0)
            this->shared(1).ticket = hs_atomic_add(given.progress, 1U);
        hs_sync_block();
        piece = this->shared(1).ticket;
    }

    /* The pieces before this one have to be counted in this turn. */
    HS_METHOD uint32_t needed() const
    {
        return older.piece < this->args.pieces ? older.piece : counted;
    }

    HS_METHOD uint32_t load_status(uint32_t of_piece) const
    {
        return of_piece < needed() ? hs_load_volatile(this->args.progress + 1 + of_piece)
                                   : this->warps() * ARRIVAL;
    }

    HS_METHOD bool begin_piece()
    {
        const uint32_t pieces = this->args.pieces;
        if (piece >= pieces && newer.piece >= pieces && older.piece >= pieces)
            return false;
        if (hs_thread() == 0)
            ticket = hs_atomic_add(this->args.progress, 1U);
        status = load_status(counted + hs_thread());
        this->walk.begin_piece(piece);
        this->count = 0;
        return true;
    }

    /* Returns this warp's share of the counts that are needed, waiting for any that are late. */
    HS_METHOD uint64_t look_back()
    {
        uint64_t sum = 0;
        HS_NO_UNROLL
        for (uint32_t k = counted + hs_thread(); k - hs_lane_id() < needed(); k += blockDim.x) {
            while (hs_any(status < this->warps() * ARRIVAL))
                status = load_status(k);
            sum += hs_warp_count(status % ARRIVAL);
            status = 0;
        }
        return sum;
    }

    /* Writes the older piece, which frees its buffer for the one that is loading. */
    template <typename... Outputs> HS_METHOD void before_rows(const Outputs &...outputs)
    {
        auto &shared = this->shared(this->turn);
        uint64_t sum = look_back();
        if (hs_lane_id() == 0)
            shared.sums[hs_warp_id()] = sum;
        if (hs_thread() == 0)
            shared.ticket = ticket;
        hs_sync_block();
        place +=
            hs_warp_sum((uint32_t)hs_lane_id() < this->warps() ? shared.sums[hs_lane_id()] : 0);
        counted = needed();
        if (newer.piece < this->args.pieces)
            newer.before = this->kept_by(this->shared(this->turn ^ 1), hs_warp_id());
        hs_packed_rows rows = {this->buffer(), (int32_t)older.count, Walk::start_of(older.piece),
                               place + older.before};
        if (older.piece == this->args.pieces - 1 && hs_thread() == (int)blockDim.x - 1)
            *this->args.kept = rows.place + rows.count;
        if (rows.count > 0)
            (outputs.write(this->walk, rows), ...);
        hs_sync_warp();
    }

    template <typename... Outputs> HS_METHOD void after_rows(const Outputs &...)
    {
        auto &shared = this->shared(this->turn);
        if (hs_lane_id() == 0 && piece < this->args.pieces) {
            hs_atomic_add(this->args.progress + 1 + piece, ARRIVAL + this->count);
            shared.counts[hs_warp_id()] = this->count;
        }
        older = newer;
        newer = {piece, this->count, 0};
        piece = shared.ticket;
        this->turn ^= 1;
    }
};

#endif
