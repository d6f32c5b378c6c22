/* Folds that many threads add to: in a reducer's state, or in a block's table in shared memory.
 *
 * Global memory has atomics for all sums and extremes. Shared memory adds only 32-bit integers
 * natively, so an integer sum there is two halves and a carry, and adding a float is a
 * compare-and-swap, which has to start again whenever another thread got in first. */
#ifndef HS_CUDA_DEVICE_ATOMIC_FOLDS_CUH
#define HS_CUDA_DEVICE_ATOMIC_FOLDS_CUH

#include "cuda/device/accumulators.cuh"

/* Whether ARGMAX's words beat those in memory. */
HS_DEVICE bool hs_beats(const uint64_t *words, const uint64_t *held, int64_t plane)
{
    uint64_t key = hs_load_volatile(held);
    return words[0] > key || (words[0] == key && words[1] > hs_load_volatile(held + plane));
}

/* hs_fold_merge by atomics, in shared or global memory. No atomic covers both words of ARGMAX, so
 * the few rows that beat them take a lock. The position is written first, so that a thread which
 * sees a key never sees an older position with it. */
template <hs_fold_kind KIND, bool IN_SHARED>
HS_DEVICE void hs_merge_atomically(uint64_t *into, int64_t plane, const uint64_t *words,
                                   uint32_t *lock)
{
    if constexpr (KIND <= HS_FOLD_SUM_INT) {
        hs_atomic_add(into, words[0]);
    } else if constexpr (KIND == HS_FOLD_SUM_FLOAT) {
        hs_atomic_add((double *)into, hs_f64_from_bits(words[0]));
    } else if constexpr (KIND == HS_FOLD_SUM_PAIR) {
        double x = hs_f64_from_bits(words[0]);
        double before = hs_atomic_add((double *)into, x);
        double error = hs_sum_error(before, x, before + x) + hs_f64_from_bits(words[1]);
        if (error != 0)
            hs_atomic_add((double *)(into + plane), error);
    } else if constexpr (KIND < HS_FOLD_ARGMAX) {
        if (words[0] > hs_load_volatile(into))
            hs_atomic_max(into, words[0]);
    } else {
        while (hs_beats(words, into, plane)) {
            if (hs_set_if_zero(lock, 1U) != 0)
                continue;
            hs_fence<IN_SHARED>();
            if (hs_beats(words, into, plane)) {
                hs_atomic_store(into + plane, words[1]);
                hs_fence<IN_SHARED>();
                hs_atomic_store(into, words[0]);
                hs_fence<IN_SHARED>();
            }
            hs_atomic_store(lock, 0U);
        }
    }
}

/* One fold's planes in a table. Integer sums lie in 32-bit planes, of which a count needs only
 * one, since a block takes fewer than 2^32 rows. ARGMAX has a plane of locks after its words. Where
 * atomics add to a sum, its low half is signed, so that passing through zero causes no carry. */
template <typename Accumulator, bool IS_ATOMIC> struct hs_table_fold {
    static constexpr hs_fold_kind KIND = Accumulator::KIND;
    static constexpr int WORDS = Accumulator::WORDS;
    static constexpr bool NARROW = Accumulator::IS_COUNT;
    static constexpr uint32_t LOW_SIGN = IS_ATOMIC && !NARROW ? 0x80000000U : 0;
    char *memory;
    uint32_t slots;

    /* An integer sum in two steps, so that several first steps can be under way together. The first
     * returns what the second has to add, which for small values is nearly always zero. */
    HS_METHOD uint32_t add_low_half(uint32_t slot, uint64_t x) const
    {
        const uint32_t before = hs_atomic_add((uint32_t *)memory + slot, (uint32_t)x);
        return (uint32_t)((x + (before ^ LOW_SIGN)) >> 32);
    }

    HS_METHOD void add_high_half(uint32_t slot, uint32_t high) const
    {
        if (high != 0)
            hs_atomic_add((uint32_t *)memory + slots + slot, high);
    }

    HS_METHOD void add(uint32_t slot, const uint64_t *words) const
    {
        if constexpr (NARROW) {
            if (words[0] != 0)
                hs_atomic_add((uint32_t *)memory + slot, (uint32_t)words[0]);
        } else if constexpr (KIND == HS_FOLD_SUM_INT) {
            add_high_half(slot, add_low_half(slot, words[0]));
        } else {
            hs_merge_atomically<KIND, true>((uint64_t *)memory + slot, slots, words,
                                            (uint32_t *)memory + 4 * slots + slot);
        }
    }

    HS_METHOD void get(uint32_t slot, uint64_t *words) const
    {
        const uint32_t *halves = (const uint32_t *)memory + slot;
        if constexpr (KIND <= HS_FOLD_SUM_INT)
            words[0] =
                ((halves[0] ^ LOW_SIGN) | (NARROW ? 0 : (uint64_t)halves[slots] << 32)) - LOW_SIGN;
        HS_UNROLL
        for (int w = 0; KIND > HS_FOLD_SUM_INT && w < WORDS; w++)
            words[w] = ((const uint64_t *)memory)[w * slots + slot];
    }

    HS_METHOD void set(uint32_t slot, const uint64_t *words) const
    {
        HS_UNROLL
        for (int half = 0; KIND <= HS_FOLD_SUM_INT && half < (NARROW ? 1 : 2); half++)
            ((uint32_t *)memory)[half * slots + slot] =
                (uint32_t)(half ? (words[0] + LOW_SIGN) >> 32 : words[0]);
        HS_UNROLL
        for (int w = 0; KIND > HS_FOLD_SUM_INT && w < WORDS; w++)
            ((uint64_t *)memory)[w * slots + slot] = words[w];
    }
};

#endif
