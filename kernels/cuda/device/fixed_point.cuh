/* Sums of floats in 64-bit fixed point, for a table in shared memory that has no room for copies.
 * Two native atomics add such a sum several times as fast as a compare-and-swap adds a float.
 *
 * The first values that a block meets anchor the scale. A value that `holds` refuses has to be
 * added elsewhere, and so has whatever `add` passes to `spill`. Each class keeps its anchor in the
 * two words of the table's spare entry. */
#ifndef HS_CUDA_DEVICE_FIXED_POINT_CUH
#define HS_CUDA_DEVICE_FIXED_POINT_CUH

#include "cuda/device/accumulators.cuh"

/* One slot. Its halves change places in every other row of banks, so that both use all banks. */
struct hs_fixed_slot {
    uint32_t *halves;
    uint32_t low;

    HS_METHOD hs_fixed_slot(char *plane, uint32_t slot)
        : halves((uint32_t *)plane), low(2 * slot + (slot >> 4 & 1))
    {
    }

    /* Returns 1 or -1 if the sum wrapped around, upwards or downwards. `before` gets the high half
     * that the slot had. */
    HS_METHOD int add(int64_t units, uint32_t &before) const
    {
        const uint32_t own = (uint32_t)units;
        const uint32_t carry = hs_atomic_add(halves + low, own) + own < own;
        const uint32_t high = (uint32_t)((uint64_t)units >> 32) + carry;
        before = hs_atomic_add(halves + (low ^ 1), high);
        const bool wraps = (int32_t)((before ^ (before + high)) & (high ^ (before + high))) < 0;
        return !wraps ? 0 : (int32_t)high < 0 ? -1 : 1;
    }

    HS_METHOD double *as_double() const
    {
        return (double *)halves + low / 2;
    }

    HS_METHOD double units() const
    {
        return (double)(int64_t)(halves[low] | (uint64_t)halves[low ^ 1] << 32);
    }
};

/* Other folds have no fixed point. */
template <typename Accumulator> struct hs_fixed_point {
    static constexpr bool EXISTS = false;
};

/* A float32 has 24 bits, so 64 hold it exactly over 38 powers of two. */
template <> struct hs_fixed_point<hs_sum<HS_FOLD_SUM_FLOAT, HS_F32, double>> {
    static constexpr bool EXISTS = true;
    static constexpr uint32_t BELOW = 17, ABOVE = 20; /* powers of two from the anchor */
    uint32_t exponent; /* the anchor, or 0 while only zeros are added */

    HS_METHOD bool holds(double x) const
    {
        const uint32_t magnitude = hs_f32_bits((float)x) & 0x7fffffffU;
        const bool is_inside = magnitude - ((exponent - BELOW) << 23) < (BELOW + ABOVE + 1) << 23;
        return is_inside | (magnitude == 0);
    }

    /* Returns the block's anchor, or makes x that. Its limits keep the scale a normal float. */
    HS_METHOD static uint32_t agree(uint32_t *anchor, double x)
    {
        uint32_t own = (uint32_t)hs_min(hs_max(hs_f32_bits((float)x) >> 23 & 0xff, 40), 230);
        uint32_t agreed = hs_set_if_zero(anchor, own);
        return agreed == 0 ? own : agreed;
    }

    HS_METHOD double unit() const
    {
        return hs_f64_from_bits((uint64_t)(1023 - 127 - 23 - BELOW + exponent) << 52);
    }

    HS_METHOD double get(hs_fixed_slot slot) const
    {
        return slot.units() * unit();
    }

    template <typename Spill> HS_METHOD void add(hs_fixed_slot slot, double x, Spill spill) const
    {
        const float scale = hs_f32_from_bits((127 + 127 + 23 + BELOW - exponent) << 23);
        uint32_t before;
        const int wraps = slot.add((int64_t)((float)x * scale), before);
        if (__builtin_expect(wraps != 0, 0))
            spill(wraps * 0x1p64 * unit());
    }
};

/* A float64, such as the square of a weight, has too many bits for that, and is rounded to a unit.
 * Once its slot holds 2^50 units, that loses about as little as adding to a double would. Until
 * then, what the rounding lost is added elsewhere. The anchor is the mean exponent of a sample, and
 * gets 2^48 units. If a value of the sample is far above the mean, no one scale would suit most
 * slots, and the block's slots hold doubles instead. */
template <> struct hs_fixed_point<hs_sum<HS_FOLD_SUM_FLOAT, HS_F64, double>> {
    static constexpr bool EXISTS = true;
    static constexpr uint32_t ANCHOR_BITS = 48, ABOVE = 13, ACCURATE_BITS = 50;
    static constexpr uint32_t SAMPLE = 256, LEAST_SAMPLE = 32, ARRIVAL = 1 << 20;
    static constexpr uint32_t FAR_ABOVE = 8, NO_SCALE = 2047; /* This anchor holds every value. */
    uint32_t exponent;

    HS_METHOD bool holds(double x) const
    {
        const uint32_t high = (uint32_t)__double2hiint(x) & 0x7fffffffU;
        return high < (exponent + ABOVE + 1) << 20;
    }

    /* Returns the block's anchor, or else adds x to the sample. */
    HS_METHOD static uint32_t agree(uint32_t *anchor, double x)
    {
        const uint32_t agreed = hs_load_volatile(anchor);
        if (agreed != 0)
            return agreed;
        const uint32_t own = (uint32_t)hs_min(hs_max(hs_f64_bits(x) >> 52 & 0x7ff, 100), 1900);
        const uint32_t sample = hs_atomic_add(anchor + 1, ARRIVAL + own) + ARRIVAL + own;
        const uint32_t count = sample / ARRIVAL, sum = sample % ARRIVAL;
        if (count >= LEAST_SAMPLE && count <= SAMPLE && (own - FAR_ABOVE) * count > sum)
            hs_set_if_zero(anchor, NO_SCALE);
        else if (count == SAMPLE)
            hs_set_if_zero(anchor, (uint32_t)hs_min(hs_max(sum / SAMPLE, 100), 1900));
        return 0;
    }

    HS_METHOD double unit() const
    {
        return hs_f64_from_bits((uint64_t)((exponent - ANCHOR_BITS) & 0x7ff) << 52);
    }

    HS_METHOD double get(hs_fixed_slot slot) const
    {
        return exponent == NO_SCALE ? *slot.as_double() : slot.units() * unit();
    }

    template <typename Spill> HS_METHOD void add(hs_fixed_slot slot, double x, Spill spill) const
    {
        if (exponent == NO_SCALE) {
            hs_atomic_add(slot.as_double(), x);
            return;
        }
        const uint32_t enough = 1 << (ACCURATE_BITS - 32);
        const uint32_t scale = (2 * 1023 + ANCHOR_BITS - exponent) << 20;
        const int64_t units = llrint(x * hs_f64_from_bits((uint64_t)scale << 32));
        uint32_t before;
        const int wraps = slot.add(units, before);
        if (__builtin_expect((wraps != 0) | (before + enough < 2 * enough), 0)) {
            const double rest = x - (double)units * unit() + wraps * 0x1p64 * unit();
            if (rest != 0)
                spill(rest);
        }
    }
};

#endif
