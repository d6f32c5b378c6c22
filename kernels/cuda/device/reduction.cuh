/* Reduction over any set of axes, for a reducer without bins.
 *
 * The plain way gives each element to a thread, which adds it to its cell with an atomic. That is
 * bound by atomics, at a small fraction of the memory's rate. Here a thread keeps its cells for the
 * whole kernel (walk.cuh), and so the work has three stages, each with far less data than the last:
 *
 * 1. A thread accumulates its rows in registers, in the value's own width.
 * 2. It converts the result to the fold's words, and the lanes that share a cell merge theirs by a
 *    butterfly of shuffles.
 * 3. If one warp has the whole cell, it writes the state, or only the finished statistic if no
 *    other tile adds to the cell. Otherwise each part stores its words, and a second small kernel
 *    merges them (generate/partials.cu).
 *
 * No stage needs an atomic, so folds that no atomic could merge, such as argmax and the exact sum,
 * read their input once like any other. */
#ifndef HS_CUDA_DEVICE_REDUCTION_CUH
#define HS_CUDA_DEVICE_REDUCTION_CUH

#include "cuda/device/accumulators.cuh"
#include "cuda/device/tallies.h"

template <typename Walk> struct hs_axis_reducer {
    const hs_reducer_args &args;
    uint32_t missing = 0;
    uint32_t missing_in[Walk::CELLS] = {}; /* by cell, until it is known whether that exists */
    uint32_t remarks = 0;                  /* of the cells that the thread has finished */

    /* Returns whether row j is to be added. `wanted` says that it exists and passes `where`. */
    HS_METHOD bool admit(int j, bool wanted, bool present)
    {
        hs_count_if(wanted & !present, missing_in[j % Walk::CELLS]);
        return wanted & present;
    }

    /* Call this when the thread has added all the rows of its cells. */
    HS_METHOD void leave_cells(const Walk &walk)
    {
        HS_UNROLL
        for (int c = 0; c < Walk::CELLS; c++) {
            missing += walk.has_cell(c) ? missing_in[c] : 0;
            missing_in[c] = 0;
        }
    }

    /* Gives one fold's words for all the lanes that share a cell. */
    template <typename Accumulator>
    HS_METHOD void join(const Walk &walk, int number, const Accumulator &own, uint64_t *words) const
    {
        const hs_fold fold = hs_fold_of(Accumulator::KIND, args.folds[number]);
        own.get_words(words);
        HS_NO_UNROLL
        for (int mask = 1; mask < 1 << walk.lane_bits(); mask *= 2) {
            uint64_t others[Accumulator::WORDS];
            HS_UNROLL
            for (int w = 0; w < Accumulator::WORDS; w++)
                others[w] = hs_shuffle_xor(words[w], mask);
            hs_fold_merge(&fold, words, 1, others, 1);
        }
    }

    /* Whether this thread writes its cell c, and that cell's place in the state. */
    HS_METHOD static bool writes(const Walk &walk, int c)
    {
        return walk.along() == 0 && walk.has_cell(c);
    }

    HS_METHOD int64_t place(const Walk &walk, int c) const
    {
        return (int64_t)walk.kept_offset(args.cell, walk.kept(c)) + walk.bin;
    }

    template <typename Accumulator>
    HS_METHOD void store(const Walk &walk, int number, const Accumulator (&own)[Walk::CELLS]) const
    {
        const hs_fold fold = hs_fold_of(Accumulator::KIND, args.folds[number]);
        HS_UNROLL
        for (int c = 0; c < Walk::CELLS; c++) {
            uint64_t words[Accumulator::WORDS];
            join(walk, number, own[c], words);
            if (!writes(walk, c))
                continue;
            uint64_t *cell =
                args.words + fold.word * args.plane + walk.part * args.part_step + place(walk, c);
            hs_assume_global(cell);
            if (!args.overwrites) {
                hs_fold_merge(&fold, cell, args.plane, words, 1);
                continue;
            }
            HS_UNROLL
            for (int w = 0; w < Accumulator::WORDS && w < hs_fold_words(&fold); w++)
                cell[w * args.plane] = words[w];
        }
    }

    HS_METHOD void tally(int which, uint32_t count) const
    {
        if (!hs_any(count > 0))
            return;
        uint64_t total = hs_warp_sum((uint64_t)count);
        if (hs_lane_id() == 0)
            hs_atomic_add(args.tallies + which, total);
    }

    HS_METHOD void store_tallies() const
    {
        tally(HS_TALLY_MISSING, missing);
    }
};

#endif
