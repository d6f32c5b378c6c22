/* The shared-atomic histogram, for any reducer with bins: counts, weights, and statistics `by`.
 *
 * The plain way adds each element to its bin with an atomic in global memory. Those atomics queue
 * in the L2 cache, and on a busy bin they run one at a time. So each block keeps its own table in
 * shared memory, whose atomics are a hundred times as fast, and adds it to the state once.
 *
 * Two things still slow a table. Lanes whose words lie in one bank take turns. And threads that
 * add floats to one word make each other start again (atomic_folds.cuh). Both are met by
 * replication: an entry has as many copies as fit, and threads use different ones. With kept axes,
 * a block also has an entry for each of its kept indices. All the slots of a bin lie side by side
 * in the order of the threads, so with 32 of them each lane has a bank to itself:
 *
 *     slot = ((bin * warp copies + warp copy) * kept indices + kept index) * copies + lane copy
 *
 * With few bins, replication goes all the way. Each thread has a PRIVATE copy, and needs no
 * atomics.
 *
 * Where the bins do not fit, there are three more placements:
 *
 * - IN_SLABS. Neighbouring blocks read the same data, mostly from the L2 cache, and each takes only
 *   the elements in its own slab of the bins.
 * - CACHED. The table holds the first bins, and a hashed cache of others. An entry of the cache
 *   goes to the first bin that asks, and busy bins tend to ask first. The rest use global atomics.
 *   If the first bins are all that there are, this is a whole table with a test for each row, so
 *   one kernel with this placement serves any number of bins.
 * - FIXED_POINT. The same without copies, but the first bins sum floats in fixed point. The few
 *   rows that are out of that range go the way of the other bins.
 *
 * With RUNS, a cell's consecutive rows are likely to have the same bin, as days have the same
 * month. A thread then adds them in registers, and goes to the table only when the bin changes.
 * Bins that are costly to find, but the same for all cells, have common_bins.cuh instead. */
#ifndef HS_CUDA_DEVICE_HISTOGRAM_CUH
#define HS_CUDA_DEVICE_HISTOGRAM_CUH

#include "cuda/device/bin_lookup.cuh"
#include "cuda/device/bin_table.cuh"
#include "cuda/device/fixed_point.cuh"

template <typename Accumulator, typename T>
HS_DEVICE void hs_words_of(uint64_t *words, T x, int64_t position)
{
    Accumulator::words_of(x, position, words);
}

/* A block's table for one reducer. A barrier must follow the constructor, and another must come
 * between `end_rows` and `store`. */
template <typename Walk, hs_bins_placement PLACEMENT, bool RUNS, typename... Folds>
struct hs_binned_reducer : hs_bin_table<PLACEMENT, Folds...> {
    typedef hs_bin_table<PLACEMENT, Folds...> base;
    using base::args, base::width, base::WORDS, base::HAS_COPIES;
    using base::for_each_fold, base::tallies, base::tags;
    static constexpr bool HAS_ALL_BINS = PLACEMENT <= HS_BINS_PRIVATE;
    static constexpr bool HAS_CACHE = PLACEMENT >= HS_BINS_CACHED;
    static constexpr bool ONLY_COUNTS = ((Folds::KIND == HS_FOLD_COUNT) && ...);
    uint32_t first_bin = 0; /* of the block's slab */
    /* For each of the thread's kept indices, its slot among those, and its bin 0 in the state. */
    uint32_t own_slots[Walk::CELLS] = {};
    uint64_t own_cells[Walk::CELLS];
    bool has_cells; /* A thread past the last cell may be given the rows of another. */
    uint32_t exponents[sizeof...(Folds)] = {}; /* the anchors of the folds in fixed point */
    bool is_anchored = false;
    uint32_t run_bins[Walk::CELLS];
    uint64_t run_words[Walk::CELLS][WORDS] = {};

    HS_METHOD hs_binned_reducer(const Walk &walk, const hs_reducer_args &given,
                                uint32_t *state_locks)
        : base(given, state_locks), has_cells(walk.has_cell(0))
    {
        if (PLACEMENT == HS_BINS_IN_SLABS)
            first_bin = walk.slab * args.direct;
        uint32_t lane_copy = walk.along() & ((1 << args.lane_copy_bits) - 1);
        uint32_t warp_copy = hs_warp_id() & ((1 << args.warp_copy_bits) - 1);
        HS_UNROLL
        for (int c = 0; c < Walk::CELLS; c++) {
            uint32_t kept = (uint32_t)(walk.kept(c) - walk.block_kept);
            /* The compiler would otherwise compute this again for every row. */
            if (HAS_COPIES)
                own_slots[c] = hs_opaque(
                    (warp_copy * walk.block_cells() + kept) << args.lane_copy_bits | lane_copy);
            own_cells[c] = walk.kept_offset(args.cell, walk.loaded_kept(c));
            run_bins[c] = no_bin();
        }
        HS_NO_UNROLL
        for (int k = hs_thread(); k < args.table_bytes / (int)sizeof(uint4); k += blockDim.x)
            ((uint4 *)tallies())[k] = {};
    }

    template <typename Fold>
    static constexpr bool IS_FIXED =
        PLACEMENT == HS_BINS_FIXED_POINT &&hs_fixed_point<Fold>::EXISTS;

    /* A row that has no bin in the table goes to a spare entry, which follows the direct ones,
     * since adding to that is often cheaper than a branch. */
    HS_METHOD uint32_t no_bin() const
    {
        return HAS_ALL_BINS ? args.direct : ~0U;
    }

    template <int AXES> HS_METHOD uint32_t flat_bin(const int32_t (&codes)[AXES]) const
    {
        uint32_t bin = 0;
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++)
            bin = bin * args.bin_counts[axis] + (uint32_t)codes[axis];
        return bin;
    }

    /* Counts rows that are missing, or else on each axis where their code is negative. */
    template <int AXES>
    HS_METHOD void tally(bool present, const int32_t (&codes)[AXES], uint32_t rows) const
    {
        bool is_missing = !present;
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++)
            is_missing |= codes[axis] == HS_BIN_MISSING;
        HS_UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            int side = codes[axis] == HS_BIN_UNDERFLOW ? HS_TALLY_UNDERFLOW : HS_TALLY_OVERFLOW;
            if (AXES == 1 || (is_missing ? axis == 0 : codes[axis] < 0))
                hs_atomic_add(tallies() + (is_missing ? (int)HS_TALLY_MISSING : side + axis), rows);
        }
    }

    /* Tallies rows that have no bin, or no value. */
    template <typename... Lookups>
    HS_METHOD void reject(uint32_t rows, bool present, const Lookups &...lookups) const
    {
        tally(present, {sizeof...(Lookups) > 1 && lookups.has_bin() ? 0 : lookups.reason()...},
              rows);
    }

    /* Returns a row's bin, or tallies it. `wanted` says that it exists and passes `where`. */
    template <typename... Lookups>
    HS_METHOD uint32_t admit(int, bool wanted, bool present, const Lookups &...lookups) const
    {
        wanted &= !HAS_CACHE || has_cells;
        uint32_t bin = wanted ? flat_bin({lookups.guess...}) : no_bin();
        if (__builtin_expect(wanted & !(present & ... & lookups.is_certain), 0)) {
            bin = no_bin();
            if ((present & ... & lookups.has_bin()))
                bin = flat_bin({lookups.bin()...});
            else if (has_cells)
                reject(1, present, lookups...);
        }
        return hs_opaque(bin);
    }

    HS_METHOD static void merge_words(uint64_t *into, const uint64_t *words)
    {
        for_each_fold([&](auto at) {
            const hs_fold fold = hs_fold_of(decltype(at)::type::KIND, {});
            hs_fold_merge(&fold, into + at.word, 1, words + at.word, 1);
        });
    }

    /* All folds are read before any is written, so that the reads overlap. */
    HS_METHOD void add_privately(uint32_t slot, const uint64_t *words) const
    {
        uint64_t held[WORDS];
        for_each_fold([&](auto at) { this->planes_at(at).get(slot, held + at.word); });
        merge_words(held, words);
        for_each_fold([&](auto at) { this->planes_at(at).set(slot, held + at.word); });
    }

    template <typename Fold> HS_METHOD uint32_t *anchor(int number) const
    {
        return (uint32_t *)this->template planes<Fold>(number).memory + 2 * args.direct;
    }

    HS_METHOD void add_directly(uint32_t bin, uint64_t cell, const uint64_t *words) const
    {
        for_each_fold([&](auto at) {
            typedef typename decltype(at)::type Fold;
            if constexpr (IS_FIXED<Fold>) {
                auto spill = [&](double x) {
                    const uint64_t rest = hs_f64_bits(x);
                    this->template add_to_state<HS_FOLD_SUM_FLOAT>(at.number, cell, &rest);
                };
                hs_fixed_point<Fold>{exponents[at.number]}.add(
                    {this->planes_at(at).memory, bin}, hs_f64_from_bits(words[at.word]), spill);
            } else {
                this->planes_at(at).add(bin, words + at.word);
            }
        });
    }

    /* Offers a row's values as anchors. Returns whether the table can take the row now. Zeros say
     * nothing of the scale, and any scale holds them. */
    HS_METHOD bool take_anchors(const uint64_t *words)
    {
        bool is_ready = true;
        is_anchored = true;
        for_each_fold([&](auto at) {
            typedef typename decltype(at)::type Fold;
            if constexpr (IS_FIXED<Fold>) {
                const double x = hs_f64_from_bits(words[at.word]);
                const uint32_t agreed =
                    x == 0 ? 0
                           : hs_fixed_point<Fold>::agree(this->template anchor<Fold>(at.number), x);
                exponents[at.number] = agreed ? agreed : exponents[at.number];
                is_anchored &= exponents[at.number] != 0;
                is_ready &= exponents[at.number] != 0 || x == 0;
            }
        });
        return is_ready;
    }

    HS_METHOD void add_in_fixed_point(uint32_t bin, uint64_t cell, const uint64_t *words)
    {
        bool is_ready = true;
        if (__builtin_expect(!is_anchored, 0) && bin < args.direct)
            is_ready = take_anchors(words);
        bool fits = is_ready & (bin < args.direct);
        for_each_fold([&](auto at) {
            typedef typename decltype(at)::type Fold;
            if constexpr (IS_FIXED<Fold>)
                fits &= hs_fixed_point<Fold>{exponents[at.number]}.holds(
                    hs_f64_from_bits(words[at.word]));
        });
        if (__builtin_expect(fits, 1))
            add_directly(bin, cell, words);
        else if (bin != no_bin()) /* The first rows must not claim the cache. */
            this->add_to_slot_or_state(is_ready ? this->cached_slot(bin) : base::NO_SLOT, cell,
                                       words);
    }

    HS_METHOD void add_to_bin(uint32_t bin, uint32_t own_slot, uint64_t own_cell,
                              const uint64_t *words)
    {
        const uint32_t spare = args.direct;
        const uint32_t entry = HAS_ALL_BINS || bin - first_bin < spare ? bin - first_bin : spare;
        if constexpr (PLACEMENT == HS_BINS_FIXED_POINT) {
            add_in_fixed_point(bin, own_cell + bin, words);
        } else if constexpr (PLACEMENT == HS_BINS_CACHED) {
            if (__builtin_expect(bin < args.direct, 1))
                this->add_to_slot(bin * width + own_slot, words);
            else if (bin != no_bin())
                this->add_through_cache(bin, own_cell + bin, words);
        } else if constexpr (PLACEMENT == HS_BINS_PRIVATE) {
            add_privately(entry * width + own_slot, words);
        } else if constexpr (ONLY_COUNTS && WORDS == 1 && HAS_ALL_BINS) {
            /* A row of bytes has time for only eight instructions, so its address takes one. */
            uint32_t at = hs_multiply_add(entry, 4 * width, 4 * own_slot + args.folds[0].table_at);
            hs_atomic_add((uint32_t *)(hs_dynamic_shared() + at), (uint32_t)words[0]);
        } else if (ONLY_COUNTS || entry != spare) {
            this->add_to_slot(entry * width + own_slot, words);
        }
    }

    /* Adds row j, with the bin that `admit` gave and the words of all its folds. */
    HS_METHOD void add(int j, uint32_t bin, const uint64_t *words)
    {
        const int c = j % Walk::CELLS;
        if constexpr (!RUNS) {
            add_to_bin(bin, own_slots[c], own_cells[c], words);
        } else if (bin == run_bins[c]) {
            merge_words(run_words[c], words);
        } else if (bin != no_bin()) {
            add_to_bin(run_bins[c], own_slots[c], own_cells[c], run_words[c]);
            run_bins[c] = bin;
            HS_UNROLL
            for (int w = 0; w < WORDS; w++)
                run_words[c][w] = words[w];
        }
    }

    HS_METHOD void end_rows()
    {
        HS_UNROLL
        for (int c = 0; RUNS && c < Walk::CELLS; c++)
            add_to_bin(run_bins[c], own_slots[c], own_cells[c], run_words[c]);
    }

    HS_METHOD uint32_t first_slot(uint32_t entry, uint32_t kept) const
    {
        return entry * width + (kept << args.lane_copy_bits);
    }

    /* Merges copies pairwise, first those of warps and then those of lanes. Each step halves groups
     * of neighbouring slots: whole entries at first, and then their kept indices. */
    template <typename Fold>
    HS_METHOD void merge_copies(const Fold &table, uint32_t entries, int cell_bits) const
    {
        const hs_fold fold = hs_fold_of(Fold::KIND, {});
        HS_NO_UNROLL
        for (int step = args.lane_copy_bits + args.warp_copy_bits - 1; step >= 0; step--) {
            const int kept_bits = step < args.lane_copy_bits ? cell_bits : 0;
            const int bits = step + cell_bits - kept_bits;
            HS_NO_UNROLL
            for (uint32_t k = hs_thread(); k < entries << (step + cell_bits); k += blockDim.x) {
                const uint32_t group = k >> bits;
                const uint32_t slot =
                    first_slot(group >> kept_bits, group & ((1 << kept_bits) - 1)) +
                    (k & ((1 << bits) - 1));
                uint64_t words[2][Fold::WORDS];
                table.get(slot, words[0]);
                table.get(slot + (1 << bits), words[1]);
                hs_fold_merge(&fold, words[0], 1, words[1], 1);
                table.set(slot, words[0]);
            }
            hs_sync_block();
        }
    }

    /* The whole block merges the copies in one fold's planes, and calls visit(slot, cell) for each
     * cell of the state that they hold. The state has bins innermost and the table has kept indices
     * innermost, so lanes take runs of four bins, a sector of the state. */
    template <typename Fold, typename Visit>
    HS_METHOD void for_each_total(const Walk &walk, const Fold &table, Visit visit) const
    {
        const uint32_t cells = walk.block_cells();
        const uint32_t entries = args.direct + (args.cached > 0 ? 1 + args.cached : 0);
        const int cell_bits = __ffs((int)cells) - 1;
        if constexpr (HAS_COPIES)
            merge_copies(table, entries, cell_bits);
        HS_NO_UNROLL
        for (uint32_t k = hs_thread(); k < (entries + 3) / 4 * 4 * cells; k += blockDim.x) {
            uint32_t entry = (k / 4 >> cell_bits) * 4 + k % 4;
            uint32_t kept = k / 4 & (cells - 1);
            uint32_t bin = first_bin + entry;
            if (HAS_CACHE && entry >= args.direct && entry < entries)
                bin = entry == args.direct ? ~0U : tags()[entry - args.direct - 1] - 1;
            if (entry < entries && bin < args.bins && walk.block_kept + kept < walk.args.kept)
                visit(first_slot(entry, kept),
                      walk.kept_offset(args.cell, walk.block_kept + kept) + bin);
        }
    }

    template <typename Accumulator> HS_METHOD void store_fold(const Walk &walk, int number) const
    {
        const auto table = this->template planes<Accumulator>(number);
        for_each_total(walk, table, [&](uint32_t slot, uint64_t cell) {
            uint64_t words[Accumulator::WORDS];
            table.get(slot, words);
            if constexpr (IS_FIXED<Accumulator>) {
                const hs_fixed_point<Accumulator> point = {
                    *this->template anchor<Accumulator>(number)};
                if (slot < args.direct)
                    words[0] = hs_f64_bits(point.get({table.memory, slot}));
            }
            if (args.overwrites) {
                HS_UNROLL
                for (int w = 0; w < Accumulator::WORDS; w++)
                    args.words[(args.folds[number].word + w) * args.plane + cell] = words[w];
            } else if ((words[0] | words[Accumulator::WORDS - 1]) != 0) {
                this->template add_to_state<Accumulator::KIND>(number, cell, words);
            }
        });
    }

    HS_METHOD void store(const Walk &walk) const
    {
        for_each_fold([&](auto at) { store_fold<typename decltype(at)::type>(walk, at.number); });
    }

    /* The blocks of all slabs see the same rows, so only the first one's tallies count. */
    HS_METHOD void store_tallies() const
    {
        if (first_bin == 0 && hs_thread() < HS_TALLY_WORDS && tallies()[hs_thread()] > 0)
            hs_atomic_add(args.tallies + hs_thread(), (uint64_t)tallies()[hs_thread()]);
    }
};

#endif
