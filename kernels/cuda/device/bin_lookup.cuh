/* Finds the bin of a value in a generated kernel. The result always equals that of common/bins.h,
 * but a value that is well inside an even bin takes only five instructions.
 *
 * A lookup has two steps. Constructing it makes a guess without a branch, and says whether that is
 * certain. Only if it is not does a kernel ask has_bin(), and then either bin() or reason(), which
 * is the negative code of a value without a bin. Some data take that branch often, so none of the
 * three has a branch of its own.
 */
#ifndef HS_CUDA_DEVICE_BIN_LOOKUP_CUH
#define HS_CUDA_DEVICE_BIN_LOOKUP_CUH

#include "cuda/device/elements.cuh"
#include "cuda/device/kernel_args.h"

/* A lookup that is uncertain only of values without a bin. Its guess is then their code. */
struct hs_known_bin {
    int32_t guess;
    bool is_certain;

    HS_METHOD explicit hs_known_bin(int32_t code) : guess(code), is_certain(code >= 0)
    {
    }

    HS_METHOD bool has_bin() const
    {
        return is_certain;
    }

    HS_METHOD int32_t bin() const
    {
        return guess;
    }

    HS_METHOD int32_t reason() const
    {
        return guess;
    }
};

/* For an integer whose type has no value outside the bins. */
struct hs_covered_bin : hs_known_bin {
    HS_METHOD explicit hs_covered_bin(int32_t code) : hs_known_bin(code)
    {
        is_certain = true;
    }
};

struct hs_int32_bin : hs_known_bin {
    bool is_below;

    HS_METHOD hs_int32_bin(const hs_lookup_args &args, int32_t x)
        : hs_known_bin((int32_t)((uint32_t)x - (uint32_t)args.bins.first)), is_below(x < args.least)
    {
        is_certain = (uint32_t)x - (uint32_t)args.least <= args.span;
    }

    HS_METHOD int32_t reason() const
    {
        return is_below ? HS_BIN_UNDERFLOW : HS_BIN_OVERFLOW;
    }
};

/* What the lookups of a float share. */
struct hs_float_bin {
    const hs_bins &bins;
    double x;
    int32_t guess = 0;
    bool is_certain = false;

    HS_METHOD bool has_bin() const
    {
        return (x >= bins.low) & (x <= bins.high);
    }

    HS_METHOD int32_t reason() const
    {
        const int32_t unless_below = x > bins.high ? HS_BIN_OVERFLOW : HS_BIN_MISSING;
        return x < bins.low ? HS_BIN_UNDERFLOW : unless_below;
    }
};

/* A binary search of listed edges. Its first step leaves a power of two of bins, so that the last
 * steps, which are all that most lists need, need no loop. */
struct hs_listed_bin : hs_float_bin {
    HS_METHOD hs_listed_bin(const hs_lookup_args &args, double value)
        : hs_float_bin{args.bins, value}
    {
        guess = x >= args.first_probe ? bins.count - (int32_t)args.span : 0;
        HS_NO_UNROLL
        for (uint32_t step = args.span / 2; step > 8; step /= 2)
            advance(step);
        HS_UNROLL
        for (uint32_t step = 8; step > 0; step /= 2)
            advance(step & (args.span - 1));
        is_certain = has_bin();
    }

    HS_METHOD void advance(uint32_t step)
    {
        const int32_t next = hs_opaque(guess + (int32_t)step);
        guess = x >= __ldg(bins.edges + next) ? next : guess;
    }

    HS_METHOD int32_t bin() const
    {
        return guess;
    }
};

/* Adding the bias, a little over 2^20, leaves an estimate's whole part in the high half of a double
 * and its fraction in the low half, which spares the slow conversion instructions. The bias
 * includes the estimate's margin of error, so a value on either side of edge k comes out just
 * above k. Only such a value is compared with the edge itself. The hardware's approximate logarithm
 * is thus good enough too: it only widens the margin.
 *
 * Rounding down never lifts a value to an edge that is above it. So where the arithmetic is exact
 * for every edge, as it is for whole numbers, no margin is needed at all. */
struct hs_estimated_bin : hs_float_bin {
    HS_METHOD hs_estimated_bin(const hs_lookup_args &args, double value, double position)
        : hs_float_bin{args.bins, value}
    {
        double shifted = hs_fma_down(hs_add_down(position, -bins.origin), bins.scale, args.bias);
        guess = (int32_t)((uint32_t)__double2hiint(shifted) - (uint32_t)__double2hiint(0x1p20));
        is_certain = ((uint32_t)guess < (uint32_t)bins.count) &
                     ((uint32_t)hs_f64_bits(shifted) >= args.near);
    }

    HS_METHOD int32_t bin() const
    {
        return guess - ((guess == bins.count) | (x < __ldg(bins.edges + guess)));
    }
};

/* Returns the bin code of any value. */
template <typename Lookup> HS_DEVICE int32_t hs_code_of(const Lookup &lookup)
{
    return lookup.is_certain ? lookup.guess : lookup.has_bin() ? lookup.bin() : lookup.reason();
}

template <hs_lookup_method METHOD, typename T>
HS_DEVICE auto hs_find_bin(const hs_lookup_args &args, T x)
{
    if constexpr (METHOD == HS_LOOKUP_COVERED)
        return hs_covered_bin(x - (int32_t)args.bins.first);
    else if constexpr (METHOD == HS_LOOKUP_INT32)
        return hs_int32_bin(args, x);
    else if constexpr (METHOD == HS_LOOKUP_INTEGER)
        return hs_known_bin(hs_bin_of_integer(&args.bins, x));
    else if constexpr (METHOD == HS_LOOKUP_LINEAR)
        return hs_estimated_bin(args, x, x);
    else if constexpr (METHOD == HS_LOOKUP_LOG)
        return hs_estimated_bin(args, x, hs_fast_log2((float)x));
    else if constexpr (METHOD == HS_LOOKUP_LISTED)
        return hs_listed_bin(args, x);
    else
        return hs_known_bin(hs_bin_of_float(&args.bins, x));
}

#endif
