/* Sums a float column over any axes, in doubles.
 *
 * A warp is a few cells by a few lanes that share each cell, shaped so that its loads touch few
 * cache lines. Loads are of single elements, so odd extents, strides and alignments need no cases
 * of their own; many are in flight at once. Where cells are few, each is cut into parts. */
#include "cuda/elements.cuh"

enum { WARPS = 8, THREADS = WARPS * HS_WARP, BLOCKS = 4, LOADS = 16, SHALLOW = 4 };

struct shape {
    int32_t lane_bits; /* 2^lane_bits neighbouring lanes share a cell */
    int32_t cells;     /* a thread: 1, or several that are SHALLOW */
    int64_t groups;    /* warps across the cells */
    hs_divisor by_groups;
    int64_t parts, part_length;
    uint64_t stride; /* from one of a thread's elements to the next, without the carry */
};

/* hs_carried for an index under 2^31, for which the factor's high half is enough, rounded up. */
HS_DEVICE uint64_t carried(const hs_carry &carry, uint32_t index)
{
    uint32_t factor = (uint32_t)(carry.period.factor >> 32) + 1;
    return (__umulhi(index, factor) >> (carry.period.shift - 1)) * (uint64_t)carry.jump;
}

template <typename T, int DEPTH>
HS_DEVICE double add_up(const T (&x)[DEPTH], bool skips_nan, uint32_t &skipped)
{
    double sum = x[0];
    HS_UNROLL
    for (int j = 1; j < DEPTH; j++)
        sum += x[j];
    if (sum == sum || !skips_nan)
        return sum;
    sum = 0;
    HS_UNROLL
    for (int j = 0; j < DEPTH; j++) {
        sum += x[j] == x[j] ? x[j] : 0;
        skipped += x[j] != x[j];
    }
    return sum;
}

HS_DEVICE void store(const hs_summing &s, int64_t kept, double sum, uint64_t count)
{
    int64_t cell = hs_offset(s.cell_form, s.cell_carries, kept);
    if (s.overwrites)
        s.sums[cell] = sum;
    else
        hs_atomic_add(s.sums + cell, sum);
    if (s.counts && s.overwrites)
        s.counts[cell] = count;
    else if (s.counts)
        hs_atomic_add(s.counts + cell, count);
}

template <typename T, int CELLS, bool CARRIES>
static __global__ void __launch_bounds__(THREADS, BLOCKS)
    sum(const __grid_constant__ hs_summing s, const shape cut)
{
    const int depth = LOADS / CELLS;
    int64_t item = (int64_t)blockIdx.x * WARPS + hs_warp_id();
    int64_t part = hs_divide(item, cut.by_groups);
    if (part >= cut.parts)
        return;
    int lanes = 1 << cut.lane_bits;
    int across = HS_WARP >> cut.lane_bits;
    int64_t kept = (item - part * cut.groups) * across * CELLS + (hs_lane_id() >> cut.lane_bits);
    int64_t first = part * cut.part_length;
    int32_t length = (int32_t)hs_min(cut.part_length, s.reduced - first);
    int32_t along = hs_lane_id() & (lanes - 1);
    uint64_t origin = (uintptr_t)s.data + (uint64_t)(first + along) * (uint64_t)s.reduced_form.step;
    uint64_t next[CELLS];
    double sums[CELLS] = {};
    uint32_t skipped[CELLS] = {};
    HS_UNROLL
    for (int c = 0; c < CELLS; c++)
        next[c] =
            origin + hs_offset(s.kept_form, s.kept_carries, hs_min(kept + c * across, s.kept - 1));

    uint32_t index = (uint32_t)first + along;
    int32_t left = (length - along + lanes - 1) >> cut.lane_bits;
    do {
        T x[CELLS][depth];
        HS_UNROLL
        for (int j = 0; j < depth; j++, index += lanes) {
            uint64_t carry = CARRIES ? carried(s.reduced_carry, index) : 0;
            HS_UNROLL
            for (int c = 0; c < CELLS; c++) {
                x[c][j] = hs_load_if<T>(j < left, next[c] + carry);
                next[c] += cut.stride;
            }
        }
        HS_UNROLL
        for (int c = 0; c < CELLS; c++)
            sums[c] += add_up(x[c], s.skips_nan, skipped[c]);
        left -= depth;
    } while (CELLS == 1 && left > 0);

    uint32_t missing = 0;
    HS_UNROLL
    for (int c = 0; c < CELLS; c++)
        missing += kept + c * across < s.kept ? skipped[c] : 0;
    missing = hs_warp_count(missing);
    if (missing > 0 && hs_lane_id() == 0)
        hs_atomic_add(s.tallies + HS_TALLY_MISSING, (uint64_t)missing);
    HS_NO_UNROLL
    for (int mask = 1; mask < lanes; mask *= 2) {
        HS_UNROLL
        for (int c = 0; c < CELLS; c++) {
            sums[c] += hs_shuffle_xor(sums[c], mask);
            if (missing > 0)
                skipped[c] += hs_shuffle_xor(skipped[c], mask);
        }
    }
    HS_UNROLL
    for (int c = 0; c < CELLS; c++) {
        if (along == 0 && kept + c * across < s.kept)
            store(s, kept + c * across, sums[c], (uint64_t)length - skipped[c]);
    }
}

#ifdef TUNE
int tune_bits = -1, tune_cells = -1, tune_waves = -1;
#endif

static shape choose_shape(const hs_queue &queue, const hs_summing &s)
{
    shape cut;
    cut.lane_bits = s.lane_bits;
    int waves = 8;
#ifdef TUNE
    if (tune_bits >= 0)
        cut.lane_bits = tune_bits;
    if (tune_waves >= 0)
        waves = tune_waves;
#endif
    int64_t depth = hs_ceil_div(s.reduced, 1 << cut.lane_bits);
    cut.cells = depth <= SHALLOW && s.reduced_form.carries == 0 ? LOADS / SHALLOW : 1;
#ifdef TUNE
    if (tune_cells == 1)
        cut.cells = tune_cells;
#endif
    cut.groups = hs_ceil_div(s.kept, (HS_WARP >> cut.lane_bits) * cut.cells);
    cut.by_groups = hs_divisor_of(cut.groups);
    /* Several times the warps that run at once, so that all end together. */
    int64_t wanted = (int64_t)waves * queue.multiprocessors * BLOCKS * WARPS;
    int64_t parts = hs_max(1, wanted / cut.groups);
    int64_t rounds = hs_min(hs_max(hs_ceil_div(depth, parts * LOADS), 4), 1 << 16);
    cut.part_length = rounds * LOADS << cut.lane_bits;
    cut.parts = hs_ceil_div(s.reduced, cut.part_length);
    cut.stride = (uint64_t)s.reduced_form.step << cut.lane_bits;
    return cut;
}

bool hs_cuda_sum_can_overwrite(const hs_queue *queue, const hs_summing *s)
{
    return choose_shape(*queue, *s).parts == 1;
}

template <typename T> static cudaError_t launch(const hs_queue &queue, const hs_summing &s)
{
    shape cut = choose_shape(queue, s);
    auto kernel = cut.cells > 1                ? sum<T, LOADS / SHALLOW, false>
                  : s.reduced_form.carries > 0 ? sum<T, 1, true>
                                               : sum<T, 1, false>;
    return hs_launch(kernel, hs_ceil_div(cut.groups * cut.parts, WARPS), THREADS, 0, queue.stream,
                     s, cut);
}

cudaError_t hs_cuda_sum(const hs_queue *queue, const hs_summing *s)
{
    return s->type == HS_F32 ? launch<float>(*queue, *s) : launch<double>(*queue, *s);
}
