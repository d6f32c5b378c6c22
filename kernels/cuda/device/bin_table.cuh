/* Where a binned reducer's folds lie, in a block's table and in the state, and how a row gets there
 * if its bin has no entry of its own. histogram.cuh explains the placements, and walks the rows. */
#ifndef HS_CUDA_DEVICE_BIN_TABLE_CUH
#define HS_CUDA_DEVICE_BIN_TABLE_CUH

#include "cuda/device/atomic_folds.cuh"
#include "cuda/device/tallies.h"

/* Names a fold for a generic lambda, with its number and its first word. */
template <typename Accumulator> struct hs_fold_place {
    typedef Accumulator type;
    int number, word;
};

template <hs_bins_placement PLACEMENT, typename... Folds> struct hs_bin_table {
    static constexpr int WORDS = (Folds::WORDS + ...);
    static constexpr bool HAS_COPIES =
        PLACEMENT != HS_BINS_IN_SLABS && PLACEMENT != HS_BINS_FIXED_POINT;
    static constexpr uint32_t NO_SLOT = ~0U;
    const hs_reducer_args &args;
    uint32_t *locks;
    const uint32_t width; /* the slots of one bin */

    HS_METHOD hs_bin_table(const hs_reducer_args &given, uint32_t *state_locks)
        : args(given), locks(state_locks), width(HAS_COPIES ? given.width : 1)
    {
    }

    template <typename Action> HS_METHOD static void for_each_fold(Action act)
    {
        int number = 0, word = 0;
        ((act(hs_fold_place<Folds>{number++, word}), word += Folds::WORDS), ...);
    }

    HS_METHOD uint32_t *tallies() const
    {
        return (uint32_t *)(hs_dynamic_shared() + args.tallies_at);
    }

    /* The tag of an entry of the cache is its bin plus one. */
    HS_METHOD uint32_t *tags() const
    {
        return tallies() + HS_TALLY_WORDS;
    }

    template <typename Accumulator>
    HS_METHOD hs_table_fold<Accumulator, PLACEMENT != HS_BINS_PRIVATE> planes(int number) const
    {
        return {hs_dynamic_shared() + args.folds[number].table_at, args.slots};
    }

    template <typename Place> HS_METHOD auto planes_at(Place at) const
    {
        return planes<typename Place::type>(at.number);
    }

    template <hs_fold_kind KIND>
    HS_METHOD void add_to_state(int number, uint64_t cell, const uint64_t *words) const
    {
        uint64_t *into = args.words + args.folds[number].word * args.plane + cell;
        hs_assume_global(into);
        hs_merge_atomically<KIND, false>(into, args.plane, words, locks + cell % HS_STATE_LOCKS);
    }

    HS_METHOD void add_to_slot(uint32_t slot, const uint64_t *words) const
    {
        for_each_fold([&](auto at) { planes_at(at).add(slot, words + at.word); });
    }

    /* Returns a bin's slot in the cache, or NO_SLOT if another bin has that. A table with a cache
     * has one kept index, and no copies. */
    HS_METHOD uint32_t cached_slot(uint32_t bin) const
    {
        const uint32_t place = hs_cache_entry(bin, args.cached);
        const bool is_held = args.cached > 0 && hs_claim(tags() + place, bin + 1);
        return is_held ? args.direct + 1 + place : NO_SLOT;
    }

    /* `slot` may be NO_SLOT. */
    HS_METHOD void add_to_slot_or_state(uint32_t slot, uint64_t cell, const uint64_t *words) const
    {
        if (slot != NO_SLOT) {
            add_to_slot(slot, words);
            return;
        }
        for_each_fold([&](auto at) {
            add_to_state<decltype(at)::type::KIND>(at.number, cell, words + at.word);
        });
    }

    struct row {
        uint64_t words[WORDS];
    };

    /* One copy of this serves all the unrolled rows, which saves registers and compiling. */
    static __device__ HS_NO_INLINE void add_row(const hs_reducer_args &given, uint32_t *state_locks,
                                                uint32_t bin, uint64_t cell, row added)
    {
        const hs_bin_table table(given, state_locks);
        table.add_to_slot_or_state(table.cached_slot(bin), cell, added.words);
    }

    /* Adds a row to its bin's entry in the cache, or else to its cell of the state. */
    HS_METHOD void add_through_cache(uint32_t bin, uint64_t cell, const uint64_t *words) const
    {
        row added;
        HS_UNROLL
        for (int w = 0; w < WORDS; w++)
            added.words[w] = words[w];
        add_row(args, locks, bin, cell, added);
    }
};

#endif
