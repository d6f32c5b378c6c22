/* Each fold as one thread accumulates it in registers. An accumulator works in the width of its
 * value and without branches, and get_words gives the words that common/folds.h defines.
 *
 * `add` takes whether the row counts, its value, and its position, which only ARGMAX and ARGMIN
 * use. Other folds take the row's number in its cell's batch instead. A thread adds fewer than 2^32
 * rows. words_of gives the words of a single row. */
#ifndef HS_CUDA_DEVICE_ACCUMULATORS_CUH
#define HS_CUDA_DEVICE_ACCUMULATORS_CUH

#include "cuda/device/walk.cuh"

HS_DEVICE hs_fold hs_fold_of(hs_fold_kind kind, const hs_fold_args &args)
{
    return {kind, HS_NONE, HS_NONE, args.word, args.limb_bits, args.limbs, 0};
}

/* Returns x if its row counts, and otherwise zero. The compiler is kept from choosing after a
 * conversion to float64, which would take two instructions instead of one. */
template <typename T> HS_DEVICE T hs_or_zero(bool counts, T x)
{
    return counts ? x : 0;
}

HS_DEVICE float hs_or_zero(bool counts, float x)
{
    return hs_f32_from_bits(hs_opaque(counts ? hs_f32_bits(x) : 0));
}

HS_DEVICE int32_t hs_or_zero(bool counts, int32_t x)
{
    return hs_opaque(counts ? x : 0);
}

/* COUNT, which is a sum of true values, SUM_INT and SUM_FLOAT. */
template <hs_fold_kind KIND_, hs_type TYPE, typename Sum> struct hs_sum {
    static constexpr hs_fold_kind KIND = KIND_;
    static constexpr int WORDS = 1;
    static constexpr bool IS_COUNT = TYPE == HS_BOOL;
    Sum sum = 0;

    HS_METHOD void add(const hs_fold_args &, bool counts, hs_value<TYPE> x, int64_t)
    {
        if constexpr (IS_COUNT)
            hs_count_if(counts && x, sum);
        else if constexpr (TYPE == HS_F32)
            sum += hs_or_zero(counts, x);
        else
            sum += (Sum)(counts ? x : 0);
    }

    HS_METHOD void get_words(uint64_t *words) const
    {
        words[0] = KIND == HS_FOLD_SUM_FLOAT ? hs_f64_bits((double)sum) : (uint64_t)sum;
    }

    HS_METHOD static void words_of(hs_value<TYPE> x, int64_t, uint64_t *words)
    {
        hs_sum{(Sum)x}.get_words(words);
    }
};

/* SUM_INT of integers under 2^24, so that a batch's sum fits 32 bits. `settle` ends a batch. */
struct hs_short_sum : hs_sum<HS_FOLD_SUM_INT, HS_I32, uint64_t> {
    int32_t recent = 0;

    HS_METHOD void add(const hs_fold_args &, bool counts, int32_t x, int64_t)
    {
        recent += counts ? x : 0;
    }

    HS_METHOD void settle()
    {
        sum += (uint64_t)recent;
        recent = 0;
    }
};

/* SUM_PAIR. With ONE_BATCH, row 0 is the cell's first. */
template <bool ONE_BATCH> struct hs_compensated_sum {
    static constexpr hs_fold_kind KIND = HS_FOLD_SUM_PAIR;
    static constexpr int WORDS = 2;
    static constexpr bool IS_COUNT = false;
    double sum = 0, errors = 0;

    HS_METHOD void add(const hs_fold_args &, bool counts, double x, int64_t row)
    {
        double term = counts ? x : 0;
        if (ONE_BATCH && row == 0) {
            sum = term;
            return;
        }
        double error = hs_sum_error(sum, term, sum + term);
        errors = ONE_BATCH && row == 1 ? error : errors + error;
        sum += term;
    }

    /* The same for a * b, which must be exact. Fused into the two additions that take it, the
     * product costs nothing. */
    HS_METHOD void add_product(double a, double b)
    {
        double total = fma(a, b, sum);
        double taken = total - sum;
        errors += (sum - (total - taken)) + fma(a, b, -taken);
        sum = total;
    }

    HS_METHOD void get_words(uint64_t *words) const
    {
        words[0] = hs_f64_bits(sum);
        words[1] = hs_f64_bits(errors);
    }

    HS_METHOD static void words_of(double x, int64_t, uint64_t *words)
    {
        hs_compensated_sum{x}.get_words(words);
    }
};

/* A rank is a signed integer of a value's own width that sorts as its key does. For floats, taking
 * the rank twice gives back the bits. */
template <typename Signed> HS_DEVICE Signed hs_rank_of_bits(Signed bits, Signed magnitude)
{
    return bits ^ (bits >> (8 * sizeof bits - 1) & magnitude);
}

template <hs_type TYPE> HS_DEVICE auto hs_rank(hs_value<TYPE> x)
{
    if constexpr (TYPE == HS_F32)
        return hs_rank_of_bits<int32_t>((int32_t)hs_f32_bits(x), 0x7fffffff);
    else if constexpr (TYPE == HS_F64)
        return hs_rank_of_bits<int64_t>((int64_t)hs_f64_bits(x), (int64_t)~HS_SIGN_BIT);
    else if constexpr (TYPE == HS_U64)
        return (int64_t)(x ^ HS_SIGN_BIT);
    else
        return x;
}

template <hs_type TYPE, typename Rank> HS_DEVICE uint64_t hs_key_of_rank(Rank rank)
{
    if constexpr (TYPE == HS_F32)
        return hs_key_F32(hs_f32_from_bits((uint32_t)hs_rank_of_bits<int32_t>(rank, 0x7fffffff)));
    else
        return hs_key_I64(rank);
}

/* MAX, MIN, ARGMAX and ARGMIN. With ASCENDING, positions never fall from one row to the next, so
 * the first of equal values wins without comparing them. `add` then takes the row's number in the
 * batch in place of its position, and `settle` finds the position of the batch's winner. */
template <hs_fold_kind KIND_, hs_type TYPE, bool ASCENDING> struct hs_extreme {
    static constexpr hs_fold_kind KIND = KIND_;
    static constexpr int WORDS = KIND >= HS_FOLD_ARGMAX ? 2 : 1;
    static constexpr bool IS_COUNT = false;
    static constexpr bool LEAST = KIND == HS_FOLD_MIN || KIND == HS_FOLD_ARGMIN;
    typedef decltype(hs_rank<TYPE>(0)) Rank;
    static constexpr Rank LOWEST = (Rank)(UINT64_C(1) << (8 * sizeof(Rank) - 1));
    Rank best = LEAST ? ~LOWEST : LOWEST;
    int64_t position = 0;
    bool is_empty = true;
    int32_t winner = HS_NONE;

    HS_METHOD void add(const hs_fold_args &, bool counts, hs_value<TYPE> x, int64_t at)
    {
        Rank rank = hs_rank<TYPE>(x);
        bool wins = LEAST ? rank < best : rank > best;
        if (WORDS == 2)
            wins |= is_empty | (!ASCENDING & (rank == best) & (at < position));
        if (counts & wins) {
            best = rank;
            if (ASCENDING)
                winner = (int32_t)at;
            else
                position = at;
        }
        is_empty &= !counts;
    }

    template <typename Walk, typename Map>
    HS_METHOD void settle(const Walk &walk, const Map &positions, int cell)
    {
        if (winner != HS_NONE)
            position = positions.position(walk, cell, winner / Walk::CELLS);
        winner = HS_NONE;
    }

    HS_METHOD void get_words(uint64_t *words) const
    {
        uint64_t key = hs_key_of_rank<TYPE>(best);
        words[0] = is_empty ? 0 : LEAST ? ~key : key;
        if constexpr (WORDS == 2)
            words[1] = is_empty ? 0 : ~(uint64_t)position;
    }

    HS_METHOD static void words_of(hs_value<TYPE> x, int64_t at, uint64_t *words)
    {
        hs_extreme{hs_rank<TYPE>(x), at, false}.get_words(words);
    }
};

/* SUM_EXACT with up to LIMBS limbs of up to 45 bits.
 *
 * hs_exact_slice shifts the significand, which takes ten integer instructions for each limb. While
 * the window stays the same, floating point gives the same slices in fewer. Adding a power of two
 * whose last bit is a limb's unit, rounded down, and taking it away again, cuts a magnitude off at
 * that unit. What was cut off goes on to the next limb. Slices are added, with their signs, to 1.5
 * times that power, whose low bits then hold their sum. For the two highest limbs that sum runs
 * over a batch of up to 32 rows, which `settle` ends. */
template <int LIMBS> struct hs_exact_sum {
    static constexpr hs_fold_kind KIND = HS_FOLD_SUM_EXACT;
    static constexpr int WORDS = 1 + LIMBS;
    static constexpr int32_t ONE = 0x3ff00000; /* the high half of 1.0 */
    static constexpr int32_t LEAST = 1 << 20;  /* and that of the least normal double */
    uint64_t limbs[LIMBS] = {};
    int32_t window = 0;
    int32_t one = ONE;        /* or 0 once the sum is not finite, so that nothing is added */
    double limit = 0x1p-1074; /* `add` slices only lesser magnitudes itself. */
    double powers[2] = {0x1p-1022, 0x1p-1022};
    double recent[2] = {0x1.8p-1022, 0x1.8p-1022};

    HS_METHOD static double of_high_half(int32_t half)
    {
        return hs_f64_from_bits((uint64_t)half << 32);
    }

    /* Nothing is left for a limb below the last bit of a double, so any power will do there. */
    HS_METHOD static double next_power(double power, int limb_bits)
    {
        return of_high_half((int32_t)hs_max(__double2hiint(power) - (limb_bits << 20), LEAST));
    }

    HS_METHOD void settle()
    {
        HS_UNROLL
        for (int limb = 0; limb < 2; limb++) {
            limbs[limb] += hs_f64_bits(recent[limb]) - hs_f64_bits(1.5 * powers[limb]);
            recent[limb] = 1.5 * powers[limb];
        }
    }

    /* Adds a value that the window does not hold, which is rare. */
    static __device__ HS_NO_INLINE hs_exact_sum raised(hs_exact_sum sum, int limb_bits, double x)
    {
        const hs_fold fold = {KIND, HS_NONE, HS_NONE, 0, limb_bits, LIMBS, 0};
        uint64_t words[WORDS];
        sum.settle();
        sum.get_words(words);
        hs_exact_add(&fold, words, 1, x);
        sum.window = (int32_t)words[0];
        HS_UNROLL
        for (int limb = 0; limb < LIMBS; limb++)
            sum.limbs[limb] = words[1 + limb];
        /* The highest windows need a power that no double has, so all their values come here. */
        const int exponent = (sum.window - 1) * limb_bits + 1;
        const bool has_power = exponent < 2047;
        sum.powers[0] = of_high_half(has_power ? exponent << 20 : LEAST);
        sum.powers[1] = next_power(sum.powers[0], limb_bits);
        sum.recent[0] = 1.5 * sum.powers[0];
        sum.recent[1] = 1.5 * sum.powers[1];
        sum.one = sum.window == HS_WINDOW_NOT_FINITE ? 0 : ONE;
        sum.limit = has_power ? sum.powers[0] * of_high_half(ONE - ((52 - limb_bits) << 20))
                    : sum.one ? 0x1p-1074
                              : (double)INFINITY;
        return sum;
    }

    /* Takes the highest slice off a magnitude. */
    HS_METHOD static double cut(double &rest, double power)
    {
        const double slice = hs_add_down(rest, power) - power;
        rest -= slice;
        return slice;
    }

    HS_METHOD void add(const hs_fold_args &fold, bool counts, double x, int64_t)
    {
        x = counts ? x : 0;
        if (!(fabs(x) < limit)) {
            *this = raised(*this, fold.limb_bits, x);
            return;
        }
        const double sign = of_high_half((__double2hiint(x) & INT32_MIN) | one);
        double rest = fabs(x);
        recent[0] = fma(cut(rest, powers[0]), sign, recent[0]);
        const double second = hs_add_down(rest, powers[1]) - powers[1];
        recent[1] = fma(second, sign, recent[1]);
        /* Two limbs hold all the bits of most float32 values, and three those of float64. */
        if (second == rest)
            return;
        rest -= second;
        double power = powers[1];
        HS_UNROLL
        for (int limb = 2; limb < LIMBS; limb++) {
            if (limb > 2 && rest == 0)
                break;
            power = next_power(power, fold.limb_bits);
            const double middle = 1.5 * power;
            limbs[limb] += hs_f64_bits(fma(cut(rest, power), sign, middle)) - hs_f64_bits(middle);
        }
    }

    HS_METHOD void get_words(uint64_t *words) const
    {
        words[0] = (uint64_t)window;
        HS_UNROLL
        for (int limb = 0; limb < LIMBS; limb++)
            words[1 + limb] = limbs[limb];
    }
};

#endif
