/* Exact sums by bins.
 *
 * An exact sum is a window, which its largest value sets, and integer sums of the values' slices
 * below that (common/folds.h). Raising a window shifts all those limbs, and no atomic does that for
 * a table that threads share. So the kernel is launched twice on a tile:
 *
 * 1. Each row raises the window of its cell in the state. That soon becomes rare, and the windows
 *    are then only read, from the L1 cache. The limbs lie in a ring (hs_ring_position), so a raise
 *    just zeroes those that it drops.
 * 2. The windows now stay as they are, so a value's slices are plain integers. They go to the
 *    block's table like any other integer sum (histogram.cuh), and so do the reducer's other folds.
 *
 * Cells of a few elements need no table, and read their input once (shallow.cuh). */
#ifndef HS_CUDA_DEVICE_EXACT_BINS_CUH
#define HS_CUDA_DEVICE_EXACT_BINS_CUH

#include "cuda/device/histogram.cuh"

/* SUM_EXACT in a table. A row's only word is its value. */
struct hs_sliced_sum {
    static constexpr hs_fold_kind KIND = HS_FOLD_SUM_EXACT;
    static constexpr int WORDS = 1;

    HS_METHOD static void words_of(double x, int64_t, uint64_t *words)
    {
        words[0] = hs_f64_bits(x);
    }
};

template <typename Walk, typename... Folds>
struct hs_exact_bin_reducer : hs_binned_reducer<Walk, HS_BINS_CACHED, false, Folds...> {
    typedef hs_binned_reducer<Walk, HS_BINS_CACHED, false, Folds...> table;
    typedef hs_table_fold<hs_sum<HS_FOLD_SUM_INT, HS_I64, uint64_t>, true> limb_planes;
    using table::args;
    using table::for_each_fold;
    using table::table;

    HS_METHOD hs_fold fold_at(int number) const
    {
        return hs_fold_of(HS_FOLD_SUM_EXACT, args.folds[number]);
    }

    HS_METHOD uint64_t *window_of(int number, uint64_t cell) const
    {
        uint64_t *window = args.words + args.folds[number].word * args.plane + cell;
        hs_assume_global(window);
        return window;
    }

    HS_METHOD limb_planes planes_of(int number, int limb) const
    {
        return {hs_dynamic_shared() + args.folds[number].table_at + 8 * limb * args.slots,
                args.slots};
    }

    /* The cache may give a window that has been raised since, which costs only a needless atomic.
     */
    HS_METHOD void raise_window(int number, uint64_t cell, double x) const
    {
        const hs_fold fold = fold_at(number);
        uint64_t *window = window_of(number, cell);
        const int held = (int)*window;
        const bool fits = x - x == 0 ? x == 0 || hs_exact_lowest_bit(x) + 52 < held * fold.limb_bits
                                     : held == HS_WINDOW_NOT_FINITE;
        if (__builtin_expect(fits, 1))
            return;
        const uint64_t needed = hs_exact_window(&fold, x);
        const uint64_t before = hs_atomic_max(window, needed);
        HS_NO_UNROLL
        for (int limb = 0; limb < fold.limbs && before + limb < needed; limb++)
            window[(1 + hs_ring_position(fold, needed, limb)) * args.plane] = 0;
    }

    HS_METHOD void add_limb_to_state(int number, int limb, uint64_t cell, uint64_t sum) const
    {
        uint64_t *window = window_of(number, cell);
        const int place = hs_ring_position(fold_at(number), __ldg(window), limb);
        hs_atomic_add(window + (1 + place) * args.plane, sum);
    }

    HS_METHOD void add_slices(int number, uint32_t slot, uint64_t cell, double x) const
    {
        const hs_fold fold = fold_at(number);
        const uint64_t window = __ldg(window_of(number, cell));
        HS_NO_UNROLL
        for (int limb = 0; limb < fold.limbs; limb++) {
            const uint64_t slice = (uint64_t)hs_exact_slice(&fold, window, limb, x);
            if (slice != 0 && slot != table::NO_SLOT)
                planes_of(number, limb).add(slot, &slice);
            else if (slice != 0)
                add_limb_to_state(number, limb, cell, slice);
        }
    }

    HS_METHOD void add(int, uint32_t bin, const uint64_t *words) const
    {
        static_assert(Walk::CELLS == 1, "a thread has one cell");
        if (bin == this->no_bin())
            return;
        const uint64_t cell = this->own_cells[0] + bin;
        if (args.finds_windows) {
            for_each_fold([&](auto at) {
                if (decltype(at)::type::KIND == HS_FOLD_SUM_EXACT)
                    this->raise_window(at.number, cell, hs_f64_from_bits(words[at.word]));
            });
            return;
        }
        const uint32_t slot =
            bin < args.direct ? bin * this->width + this->own_slots[0] : this->cached_slot(bin);
        for_each_fold([&](auto at) {
            constexpr hs_fold_kind KIND = decltype(at)::type::KIND;
            if constexpr (KIND == HS_FOLD_SUM_EXACT)
                this->add_slices(at.number, slot, cell, hs_f64_from_bits(words[at.word]));
            else if (slot != table::NO_SLOT)
                this->planes_at(at).add(slot, words + at.word);
            else
                this->template add_to_state<KIND>(at.number, cell, words + at.word);
        });
    }

    HS_METHOD static void end_rows()
    {
    }

    HS_METHOD void store_limbs(const Walk &walk, int number) const
    {
        HS_NO_UNROLL
        for (int limb = 0; limb < args.folds[number].limbs; limb++) {
            const limb_planes planes = planes_of(number, limb);
            this->for_each_total(walk, planes, [&](uint32_t slot, uint64_t cell) {
                uint64_t sum;
                planes.get(slot, &sum);
                if (sum != 0)
                    add_limb_to_state(number, limb, cell, sum);
            });
        }
    }

    HS_METHOD void store(const Walk &walk) const
    {
        if (args.finds_windows)
            return;
        for_each_fold([&](auto at) {
            typedef typename decltype(at)::type Fold;
            if constexpr (Fold::KIND == HS_FOLD_SUM_EXACT)
                this->store_limbs(walk, at.number);
            else
                this->template store_fold<Fold>(walk, at.number);
        });
    }

    HS_METHOD void store_tallies() const
    {
        if (!args.finds_windows)
            table::store_tallies();
    }
};

#endif
