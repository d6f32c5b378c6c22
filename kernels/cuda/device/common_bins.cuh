/* A table for bins that are the same in all of a thread's cells, such as the rings of a detector's
 * frames or the regions of a map.
 *
 * Finding such a bin can take many times the instructions of adding to it. So a thread takes one
 * pixel of several frames, and finds its bin once. It then adds to that bin in each frame's entry.
 * No branch separates those atomics, so their latencies overlap. */
#ifndef HS_CUDA_DEVICE_COMMON_BINS_CUH
#define HS_CUDA_DEVICE_COMMON_BINS_CUH

#include "cuda/device/histogram.cuh"

template <typename Walk, hs_bins_placement PLACEMENT, typename... Folds>
struct hs_common_bin_reducer : hs_binned_reducer<Walk, PLACEMENT, false, Folds...> {
    typedef hs_binned_reducer<Walk, PLACEMENT, false, Folds...> table;
    using table::for_each_fold;
    using table::no_bin;
    using table::own_cells;
    using table::planes_at;
    static constexpr int CELLS = Walk::CELLS;
    const uint32_t cell_slots; /* from one of the thread's cells to the next */
    int cells = 0;             /* that exist; the others repeat the rows of the first cell */
    uint32_t bin = 0;
    uint32_t missing = 0;
    /* These describe the latest row of each cell. */
    bool has_value[CELLS];
    uint32_t high_halves[sizeof...(Folds)][CELLS];

    HS_METHOD hs_common_bin_reducer(const Walk &walk, const hs_reducer_args &given,
                                    uint32_t *state_locks)
        : table(walk, given, state_locks),
          cell_slots(table::HAS_ALL_BINS ? HS_WARP >> walk.lane_bits() << given.lane_copy_bits : 0)
    {
        HS_UNROLL
        for (int c = 0; c < CELLS; c++)
            cells += walk.has_cell(c);
    }

    /* Computing this takes fewer registers than keeping it for each cell. */
    HS_METHOD uint32_t own_slot(int c) const
    {
        return this->own_slots[0] + c * cell_slots;
    }

    template <typename... Lookups> HS_METHOD uint32_t find_bin(const Lookups &...lookups) const
    {
        if (__builtin_expect((lookups.is_certain & ...), 1))
            return this->flat_bin({lookups.guess...});
        return (lookups.has_bin() & ...) ? this->flat_bin({lookups.bin()...}) : no_bin();
    }

    /* Returns whether a row counts, or tallies it. */
    template <typename... Lookups>
    HS_METHOD bool admit(int j, bool wanted, bool present, const Lookups &...lookups)
    {
        const int c = j % CELLS;
        if (c == 0)
            bin = find_bin(lookups...);
        missing += wanted & !present & (c < cells);
        has_value[c] = wanted & present;
        if (c == CELLS - 1 && __builtin_expect(bin == no_bin(), 0)) {
            uint32_t rows = 0;
            HS_UNROLL
            for (int k = 0; k < CELLS; k++)
                rows += has_value[k] & (k < cells);
            this->reject(rows, true, lookups...);
        }
        return has_value[c] & (bin != no_bin());
    }

    template <typename Place>
    HS_METHOD void add_fold(Place at, int c, bool counts, const uint64_t *words)
    {
        const uint32_t first_slot = bin * this->width;
        if constexpr (Place::type::KIND == HS_FOLD_SUM_INT && !Place::type::IS_COUNT) {
            uint32_t(&highs)[CELLS] = high_halves[at.number];
            highs[c] = planes_at(at).add_low_half(first_slot + own_slot(c), counts ? *words : 0);
            uint32_t any = 0;
            HS_UNROLL
            for (int k = 0; c == CELLS - 1 && k < CELLS; k++)
                any |= highs[k];
            if (__builtin_expect(any != 0, 0)) {
                HS_UNROLL
                for (int k = 0; k < CELLS; k++)
                    planes_at(at).add_high_half(first_slot + own_slot(k), highs[k]);
            }
        } else if constexpr (Place::type::IS_COUNT) {
            hs_atomic_add((uint32_t *)planes_at(at).memory + first_slot + own_slot(c),
                          counts ? (uint32_t)*words : 0);
        } else if (counts) {
            planes_at(at).add(first_slot + own_slot(c), words);
        }
    }

    HS_METHOD void add(int j, bool counts, const uint64_t *words)
    {
        const int c = j % CELLS;
        if constexpr (PLACEMENT == HS_BINS_WHOLE) {
            for_each_fold([&](auto at) { add_fold(at, c, counts, words + at.word); });
        } else if (counts && c < cells) {
            this->add_to_bin(bin, own_slot(c), own_cells[c], words);
        }
    }

    HS_METHOD void end_rows()
    {
        if (missing > 0)
            hs_atomic_add(this->tallies() + HS_TALLY_MISSING, missing);
    }
};

#endif
