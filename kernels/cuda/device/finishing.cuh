/* Finishes statistics in the kernel that accumulated them, so that their folds never reach memory.
 *
 * The kernel calls hs_finish_cell, as the host does. That reads from a finisher which folds make
 * each sum. Here those fields are constants, so the compiler resolves the loops and branches on
 * them, and the cell's words stay in registers. */
#ifndef HS_CUDA_DEVICE_FINISHING_CUH
#define HS_CUDA_DEVICE_FINISHING_CUH

#include "common/finish.h"
#include "cuda/device/reduction.cuh"

template <int KIND, int WORD> struct hs_known_fold {
    HS_METHOD static hs_fold get()
    {
        return {(hs_fold_kind)KIND, HS_NONE, HS_NONE, WORD, 0, 0, 0};
    }
};

/* Stands in for hs_summation. */
template <typename... Folds> struct hs_known_sum {
    static constexpr int count = sizeof...(Folds);
    hs_fold folds[count + 1] = {Folds::get()...};
    int limb_bits;
    double fixed;

    /* Only a sum of integers has limbs, and only the count of elements can be fixed. */
    HS_METHOD explicit hs_known_sum(const hs_finish_args &args, bool is_count = false)
        : limb_bits(folds[0].kind == HS_FOLD_SUM_INT ? args.limb_bits : 0),
          fixed(is_count && count == 0 ? args.count : 0)
    {
    }
};

/* The two limbs of a sum of integers are nearly always doubles as they are. One TwoSum then gives
 * the bits of the general method. */
template <int LOW, int HIGH>
HS_DEVICE hs_double_double
hs_read_sum(hs_cell cell, const hs_known_sum<hs_known_fold<HS_FOLD_SUM_INT, LOW>,
                                             hs_known_fold<HS_FOLD_SUM_INT, HIGH>> *sum)
{
    const uint64_t exact = UINT64_C(1) << 53;
    const uint64_t low = hs_fold_word(cell, &sum->folds[0], 0);
    const uint64_t high = hs_fold_word(cell, &sum->folds[1], 0);
    if (__builtin_expect(((low + exact) | (high + exact)) >= 2 * exact, 0))
        return hs_append_limb(hs_dd_of_integer((int64_t)high), sum->limb_bits,
                              hs_dd_of_integer((int64_t)low));
    const double a = (double)(int64_t)high * (double)(INT64_C(1) << sum->limb_bits);
    const double b = (double)(int64_t)low;
    return hs_dd(a + b, hs_sum_error(a, b, a + b));
}

/* Stands in for hs_finisher. */
template <int KIND, int TYPE, int KEY_TYPE, int SECOND_SIZE, typename Extreme, typename Count,
          typename Sum, typename Squares, typename PairedSum, typename PairedSquares,
          typename Products>
struct hs_known_finisher {
    static constexpr hs_finish_kind kind = (hs_finish_kind)KIND;
    static constexpr bool exact = false;
    static constexpr hs_type type = (hs_type)TYPE, key_type = (hs_type)KEY_TYPE;
    const hs_finish_args &args;
    int32_t sizes[2] = {0, SECOND_SIZE};
    hs_fold extreme = Extreme::get();
    Count count{args, true};
    Sum sum{args};
    Squares squares{args};
    PairedSum paired_sum{args};
    PairedSquares paired_squares{args};
    Products products{args};
    double scale = args.scale, offset = args.offset;
    uint64_t fill = args.fill;
};

/* Finishes the thread's cell c from its words. */
template <typename Finisher, typename Walk>
HS_DEVICE void hs_finish_own(hs_axis_reducer<Walk> &reducer, const Walk &walk, int c,
                             const uint64_t *words)
{
    if (!reducer.writes(walk, c))
        return;
    const Finisher finisher = {reducer.args.finish};
    void *const *columns = reducer.args.finish.columns;
    hs_assume_global(columns[0]);
    reducer.remarks |= hs_finish_cell(&finisher, Finisher::kind, {words, 1}, columns[0], columns[1],
                                      reducer.place(walk, c));
}

/* Raises the reducer's word of remarks to the gravest of the warp's. */
template <typename Walk> HS_DEVICE void hs_store_remarks(const hs_axis_reducer<Walk> &reducer)
{
    if (!hs_any(reducer.remarks != 0))
        return;
    uint64_t gravest = 0x80000000U >> hs_warp_least((uint32_t)__clz((int)reducer.remarks));
    uint64_t *word = reducer.args.finish.remarks;
    if (hs_lane_id() == 0 && gravest > hs_load_volatile(word))
        hs_atomic_max(word, gravest);
}

#endif
