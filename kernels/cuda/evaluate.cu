/* The interpreter: runs any program over a tile, and feeds its sinks.
 *
 * A warp decodes each step once for 256 or 512 rows. The latest value stays in registers, and only
 * values that are needed later go to slots. Warps meet only to start and to finish. */
#include "cuda/reduce.cuh"

enum { WARPS = HS_EVALUATE_THREADS / HS_WARP };

/* How the tile is cut into batches. */
struct batching {
    int64_t groups; /* across the kept side */
    hs_divisor by_groups;
    int64_t batches;
};

template <typename Word, typename In, typename Out>
static const bool fits = sizeof(In) <= sizeof(Word) && sizeof(Out) <= sizeof(Word);

#define APPLY(IN, OUT, EXPR, a_word, b_word)                        \
    {                                                               \
        [[maybe_unused]] hs_##IN a = hs_from_word<hs_##IN>(a_word); \
        [[maybe_unused]] hs_##IN b = hs_from_word<hs_##IN>(b_word); \
        (a_word) = hs_to_word<Word>((hs_##OUT)(EXPR));              \
    }

#define ROW_CASE(OP, IN, OUT, EXPR)                  \
    case HS_OP_##OP##_##IN:                          \
        if constexpr (fits<Word, hs_##IN, hs_##OUT>) \
            APPLY(IN, OUT, EXPR, x, y)               \
        break;

#define ROWS_CASE(OP, IN, OUT, EXPR)                   \
    case HS_OP_##OP##_##IN:                            \
        if constexpr (fits<Word, hs_##IN, hs_##OUT>) { \
            HS_EACH_ROW (j)                            \
                APPLY(IN, OUT, EXPR, x.at[j], y.at[j]) \
        }                                              \
        break;

template <typename Word> HS_DEVICE double widened(hs_type type, Word x)
{
    return sizeof(Word) == 8 && type == HS_F64 ? hs_from_word<double>(x) : hs_from_word<float>(x);
}

template <typename Word>
HS_DEVICE Word costly_row(const hs_evaluation &e, const hs_step &step, Word x, Word y)
{
    switch (step.op) {
    case HS_OP_BIN:
        return (uint32_t)hs_bin_of_float(e.bins + step.entry, widened((hs_type)step.type, x));
    case HS_OP_MEMBER:
        return sizeof(Word) == 8 && hs_set_has(e.tables + step.entry, x);
        HS_COSTLY_UNARY_OPS(ROW_CASE)
        HS_COSTLY_BINARY_OPS(ROW_CASE)
    default:
        break;
    }
    return x;
}

/* One copy of each long function serves all rows, which take turns in the first register. */
template <typename Word>
HS_DEVICE void run_costly(const hs_evaluation &e, const hs_step &step, hs_value<Word> &x,
                          hs_value<Word> &y)
{
    const int last = hs_value<Word>::ROWS - 1;
    HS_NO_UNROLL
    for (int turn = 0; turn <= last; turn++) {
        Word result = costly_row(e, step, x.at[0], y.at[0]);
        HS_UNROLL
        for (int j = 0; j < last; j++) {
            x.at[j] = x.at[j + 1];
            y.at[j] = y.at[j + 1];
        }
        x.at[last] = result;
    }
}

template <hs_type TYPE, typename Word>
HS_DEVICE void bin_evenly(const hs_bins &bins, hs_value<Word> &x)
{
    HS_UNROLL
    for (int j = 0; j < hs_value<Word>::ROWS; j += 4) {
        double four[4];
        int32_t codes[4];
        HS_UNROLL
        for (int k = 0; k < 4; k++)
            four[k] = widened(TYPE, x.at[j + k]);
        hs_even_bins(bins, four, codes);
        HS_UNROLL
        for (int k = 0; k < 4; k++)
            x.at[j + k] = (uint32_t)codes[k];
    }
}

/* False for bins that take a search or a logarithm. */
template <typename Word>
HS_DEVICE bool bin_cheaply(const hs_bins bins, hs_type type, hs_value<Word> &x)
{
    if (bins.spacing == HS_SPACING_INTEGER) {
        HS_EACH_ROW (j) {
            bool narrow = sizeof(Word) == 4 || type == HS_I32;
            int64_t value = narrow ? hs_from_word<int32_t>(x.at[j]) : (int64_t)x.at[j];
            x.at[j] = (uint32_t)hs_bin_of_integer(&bins, value);
        }
    } else if (!hs_bins_are_even(&bins)) {
        return false;
    } else if (sizeof(Word) == 8 && type == HS_F64) {
        bin_evenly<HS_F64>(bins, x);
    } else {
        bin_evenly<HS_F32>(bins, x);
    }
    return true;
}

/* In a round with selectors there is no kept side, and a batch is consecutive rows. */
HS_DEVICE uint8_t *mask_byte(const hs_mask &mask, int64_t batch_start, int four)
{
    return (uint8_t *)mask.bits + batch_start / 8 + four * (HS_WARP / 2) + hs_lane_id() / 2;
}

template <typename Word>
HS_DEVICE void mark(const hs_mask &mask, int64_t batch_start, uint32_t rows)
{
    uint32_t next_rows = hs_shuffle_xor(rows, 1);
    uint8_t *bytes = mask_byte(mask, batch_start, 0);
    if (hs_lane_id() % 2 != 0)
        return;
    HS_UNROLL
    for (int four = 0; four < hs_value<Word>::ROWS / 4; four++)
        bytes[four * (HS_WARP / 2)] =
            (uint8_t)((rows >> 4 * four & 15) | next_rows >> 4 * four << 4);
}

template <typename Word>
HS_DEVICE void emit(const hs_evaluation &e, const hs_kept_column &column, int64_t batch_start,
                    uint32_t valid, const hs_value<Word> &x)
{
    const hs_mask mask = e.masks[column.selector];
    int64_t start = mask.bits ? mask.starts[batch_start / HS_START_ROWS] : batch_start;
    int32_t size = column.size;
    HS_UNROLL
    for (int four = 0; four < hs_value<Word>::ROWS / 4; four++) {
        uint32_t rows = valid >> 4 * four & 15;
        if (mask.bits)
            rows &= (uint32_t)*mask_byte(mask, batch_start, four) >> hs_lane_id() % 2 * 4;
        int through = hs_warp_scan(__popc(rows));
        char *to = column.to + (start + through - __popc(rows)) * size;
        start += hs_shuffle(through, HS_WARP - 1);
        HS_UNROLL
        for (int k = 0; k < 4; k++) {
            if (!(rows >> k & 1))
                continue;
            Word word = x.at[4 * four + k];
            if (size == sizeof(Word))
                *(Word *)to = word;
            else if (size == 4)
                *(uint32_t *)to = (uint32_t)word;
            else if (size == 2)
                *(uint16_t *)to = (uint16_t)word;
            else
                *to = (char)word;
            to += size;
        }
    }
}

/* Stops the compiler from turning a branch into a selection for every row, which all steps pay. */
HS_DEVICE void keep_branch(void)
{
    asm volatile("");
}

template <typename Word>
HS_DEVICE void fetch(const hs_slots<Word> &slots, int32_t operand, uint64_t constant,
                     hs_value<Word> &value)
{
    if (operand >= 0) {
        slots.get(operand, value);
    } else if (operand == HS_FROM_CONSTANT) {
        keep_branch();
        HS_EACH_ROW (j)
            value.at[j] = (Word)constant;
    }
}

template <typename Word>
HS_DEVICE void choose(const hs_slots<Word> &slots, int32_t otherwise, hs_value<Word> &x,
                      const hs_value<Word> &y)
{
    hs_value<Word> z;
    slots.get(otherwise, z);
    HS_EACH_ROW (j)
        x.at[j] = (uint32_t)x.at[j] ? y.at[j] : z.at[j];
}

/* Leaves the step's value in x, which held that of the one before. */
template <typename Word>
HS_DEVICE void run_step(const hs_evaluation &e, const hs_step &step, const hs_slots<Word> &slots,
                        const hs_batch &batch, int64_t batch_start, hs_value<Word> &x,
                        hs_value<Word> &y)
{
    if (step.b == HS_FROM_LAST) {
        keep_branch();
        y = x;
    } else {
        fetch(slots, step.b, step.constant, y);
    }
    fetch(slots, step.a, step.constant, x);
    switch (step.op) {
        HS_CHEAP_UNARY_OPS(ROWS_CASE)
        HS_CHEAP_BINARY_OPS(ROWS_CASE)
    case HS_OP_CONSTANT:
        break;
    case HS_OP_LOAD:
        hs_load_value(e.accesses[step.entry], batch, x);
        y = {};
        break;
    case HS_OP_POSITION:
        if constexpr (sizeof(Word) == 8)
            hs_locate(e.accesses[step.entry], batch, 0, x.at);
        break;
    case HS_OP_WHERE:
        choose(slots, step.c, x, y);
        break;
    case HS_OP_GATHER:
        if constexpr (sizeof(Word) == 8) {
            HS_EACH_ROW (j)
                x.at[j] = hs_table_at(e.tables + step.entry, (int64_t)x.at[j]);
        }
        break;
    case HS_STEP_MARK:
        mark<Word>(e.masks[step.entry], batch_start, hs_true_rows(x) & batch.valid);
        break;
    case HS_STEP_EMIT:
        emit(e, e.columns[step.entry], batch_start, batch.valid, x);
        break;
    case HS_STEP_REDUCE:
        hs_reduce(e, e.sinks[step.entry], slots, batch);
        x = y = {}; /* so that the step has their registers */
        break;
    case HS_OP_BIN:
        if (bin_cheaply(e.bins[step.entry], (hs_type)step.type, x))
            break;
        [[fallthrough]];
    default:
        run_costly(e, step, x, y);
    }
    if (step.keep != HS_NONE)
        slots.put(step.keep, x);
}

template <typename Word>
HS_DEVICE hs_batch find_batch(const hs_evaluation &e, int64_t group, int64_t start)
{
    const int rows = hs_value<Word>::ROWS;
    int lanes = 1 << e.lane_bits;
    int64_t kept = (group * HS_WARP + hs_lane_id()) >> e.lane_bits;
    int64_t first = start + (hs_lane_id() & (lanes - 1)) * 4;
    hs_batch batch = {hs_min(kept, e.kept - 1), hs_min(first, e.reduced - 1), 4 * lanes, 0, 0, 0};
    batch.room = (int32_t)hs_min(e.reduced - 1 - batch.first, rows * HS_WARP);
    if (kept < e.kept && first < e.reduced) {
        int fours = batch.room >> (e.lane_bits + 2);
        int count = 4 * fours + (int)hs_min(batch.room - fours * batch.gap + 1, 4);
        batch.valid = (1U << (count < rows ? count : rows)) - 1;
    }
    int64_t ahead = (int64_t)gridDim.x * WARPS * HS_WARP * rows;
    if (e.kept == 1 && lanes == HS_WARP && start + ahead + HS_WARP * rows <= e.reduced)
        batch.ahead = ahead;
    return batch;
}

template <typename Word>
static __global__ void __launch_bounds__(HS_EVALUATE_THREADS, HS_EVALUATE_BLOCKS)
    evaluate(const __grid_constant__ hs_evaluation e, const batching cut)
{
    typedef typename hs_slots<Word>::pack pack;
    for (int k = hs_thread(); k < e.table_bytes / 4; k += HS_EVALUATE_THREADS)
        ((uint32_t *)hs_dynamic_shared())[k] = 0;
    hs_sync_block();

    char *far = (char *)e.far + (int64_t)blockIdx.x * e.far_slots * HS_SLOT_BYTES;
    const hs_slots<Word> slots = {(pack *)(hs_dynamic_shared() + e.table_bytes) + hs_thread(),
                                  (pack *)far + hs_thread(), e.near_slots};
    hs_value<Word> x = {};
    hs_value<Word> y = {};
    for (int64_t number = (int64_t)blockIdx.x * WARPS + hs_warp_id(); number < cut.batches;
         number += (int64_t)gridDim.x * WARPS) {
        int64_t depth = hs_divide(number, cut.by_groups);
        int64_t start = depth * hs_value<Word>::ROWS << e.lane_bits;
        hs_batch batch = find_batch<Word>(e, number - depth * cut.groups, start);
        HS_NO_UNROLL
        for (int k = 0; k < e.step_count; k++)
            run_step(e, hs_load<hs_step>((int64_t)(e.steps + k)), slots, batch, start, x, y);
    }

    hs_sync_block();
    HS_NO_UNROLL
    for (int k = 0; k < e.sink_count; k++)
        hs_flush_sink(e, e.sinks[k]);
}

cudaError_t hs_cuda_evaluate(const hs_queue *queue, const hs_evaluation *e)
{
    int64_t rows = e->wide ? hs_value<uint64_t>::ROWS : hs_value<uint32_t>::ROWS;
    int64_t groups = hs_ceil_div(e->kept, HS_WARP >> e->lane_bits);
    batching cut = {groups, hs_divisor_of(groups),
                    groups * hs_ceil_div(e->reduced, rows << e->lane_bits)};
    int64_t blocks = hs_min(hs_ceil_div(cut.batches, WARPS), e->blocks);
    return hs_launch_large(e->wide ? evaluate<uint64_t> : evaluate<uint32_t>, blocks,
                           HS_EVALUATE_THREADS, e->table_bytes + e->near_slots * HS_SLOT_BYTES,
                           *queue, *e, cut);
}
