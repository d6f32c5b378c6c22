/* Keeps the elements of one column that lie in an interval, reading each once.
 *
 * Each warp packs what it keeps into shared memory, by ballots. The block then takes its place in
 * the output: by one atomic, or, to keep the order, from the counts that the blocks before it
 * publish (Merrill and Garland's decoupled look-back). Warps write whole cache lines from there. */
#include "cuda/elements.cuh"

#ifndef F_WARPS
#define F_WARPS 8
#define F_BYTES 128
#define F_BLOCKS 5
#define F_WINDOW 2
#endif
enum { WARPS = F_WARPS, THREADS = WARPS * HS_WARP, THREAD_BYTES = F_BYTES, LINE_BYTES = 128 };

/* A block's progress is zero, or a count with one of these flags. */
static const uint64_t OWN_COUNT = 1;
static const uint64_t COUNT_SO_FAR = 2;
static const int FLAG_BITS = 2;

template <typename T, bool OUTSIDE> struct interval {
    T low, high;

    __device__ bool keeps(T x) const
    {
        return ((x >= low) & (x <= high)) != OUTSIDE;
    }
};

/* Returns how many it kept of the warp's elements, of which only `count` exist unless WHOLE. */
template <bool WHOLE, typename T, typename Test>
HS_DEVICE int pack_warp(const T *data, int count, Test test, T *packed)
{
    const int depth = THREAD_BYTES / sizeof(T);
    data += hs_lane_id();
    count -= hs_lane_id();
    T x[depth];
    HS_UNROLL
    for (int j = 0; j < depth; j++)
        x[j] = WHOLE || j * HS_WARP < count ? __ldg(data + j * HS_WARP) : 0;
    T *next = packed;
    HS_UNROLL
    for (int j = 0; j < depth; j++) {
        bool kept = test.keeps(x[j]) & (WHOLE || j * HS_WARP < count);
        uint32_t votes = hs_ballot(kept);
        hs_store_shared_if(kept, next + __popc(votes & hs_lanes_below()), x[j]);
        next += __popc(votes);
    }
    return (int)(next - packed);
}

/* How many the earlier blocks kept. They started earlier, so none of them waits for this one. */
HS_DEVICE uint64_t look_back(uint64_t *progress, uint64_t count)
{
    if (hs_lane_id() == 0)
        hs_publish(progress + blockIdx.x, count << FLAG_BITS | OWN_COUNT);
    uint64_t before = 0;
    uint32_t finished = 0;
    for (int block = (int)blockIdx.x - 1 - hs_lane_id(); !finished; block -= F_WINDOW * HS_WARP) {
        uint64_t seen[F_WINDOW];
        HS_UNROLL
        for (int k = 0; k < F_WINDOW; k++)
            seen[k] = block < k * HS_WARP ? COUNT_SO_FAR : hs_peek(progress + block - k * HS_WARP);
        HS_UNROLL
        for (int k = 0; k < F_WINDOW && !finished; k++) {
            while (hs_any(seen[k] == 0)) {
                if (seen[k] == 0)
                    seen[k] = hs_peek(progress + block - k * HS_WARP);
            }
            finished = hs_ballot((seen[k] & COUNT_SO_FAR) != 0);
            before += finished & hs_lanes_below() ? 0 : seen[k] >> FLAG_BITS;
        }
    }
    before = hs_warp_sum(before);
    if (hs_lane_id() == 0)
        hs_publish(progress + blockIdx.x, (before + count) << FLAG_BITS | COUNT_SO_FAR);
    return before;
}

/* Turns the warps' counts into their places in the output. One warp does this. */
HS_DEVICE void place_block(const hs_filtering &f, uint64_t *places)
{
    uint32_t count = hs_lane_id() < WARPS ? (uint32_t)places[hs_lane_id()] : 0;
    uint32_t through = hs_warp_scan(count);
    uint64_t total = hs_shuffle(through, HS_WARP - 1);
    uint64_t before = 0;
    if (f.ordered) {
        before = look_back(f.progress, total);
        if (blockIdx.x == gridDim.x - 1 && hs_lane_id() == 0)
            *f.kept = before + total;
    } else {
        if (hs_lane_id() == 0 && total > 0)
            before = hs_atomic_add(f.kept, total);
        before = hs_shuffle(before, 0);
    }
    if (hs_lane_id() < WARPS)
        places[hs_lane_id()] = before + through - count;
}

template <typename T, bool OUTSIDE>
static __global__ void __launch_bounds__(THREADS, HS_RESIDENT_BLOCKS(THREADS, F_BLOCKS))
    filter(const hs_filtering f, T low, T high)
{
    const int share = HS_WARP * THREAD_BYTES / sizeof(T);
    const interval<T, OUTSIDE> test = {low, high};
    uint64_t *places = (uint64_t *)(hs_dynamic_shared() + THREADS * THREAD_BYTES);
    T *packed = (T *)hs_dynamic_shared() + hs_warp_id() * share;
    int64_t start = (int64_t)blockIdx.x * WARPS * share;
    const T *data = (const T *)f.from.data + start + hs_warp_id() * share;
    int count = blockIdx.x < gridDim.x - 1
                    ? pack_warp<true>(data, share, test, packed)
                    : pack_warp<false>(data, (int)(f.from.count - start) - hs_warp_id() * share,
                                       test, packed);
    if (hs_lane_id() == 0)
        places[hs_warp_id()] = (uint64_t)count;
    hs_sync_block();
    if (hs_warp_id() == 0)
        place_block(f, places);
    hs_sync_block();

    T *to = (T *)f.to + places[hs_warp_id()];
    int k = hs_lane_id() - (int)((uintptr_t)to % LINE_BYTES / sizeof(T));
    for (k += k < 0 ? HS_WARP : 0; k < count; k += HS_WARP)
        to[k] = packed[k];
}

template <typename T>
static cudaError_t launch(const hs_queue &queue, const hs_filtering &f, T low, T high)
{
    int64_t blocks = hs_ceil_div(f.from.count, THREADS * THREAD_BYTES / sizeof(T));
    cudaError_t status = cudaMemsetAsync(f.ordered ? f.progress : f.kept, 0,
                                         (f.ordered ? blocks : 1) * sizeof(uint64_t), queue.stream);
    auto kernel = f.keep.outside ? filter<T, true> : filter<T, false>;
    int shared_bytes = THREADS * THREAD_BYTES + WARPS * sizeof(uint64_t);
    return status ? status
                  : hs_launch_large(kernel, blocks, THREADS, shared_bytes, queue, f, low, high);
}

cudaError_t hs_cuda_filter(const hs_queue *queue, const hs_filtering *f)
{
    if (f->from.type == HS_I32)
        return launch(*queue, *f, f->keep.low.I32, f->keep.high.I32);
    if (f->from.type == HS_F32)
        return launch(*queue, *f, f->keep.low.F32, f->keep.high.F32);
    return launch(*queue, *f, f->keep.low.F64, f->keep.high.F64);
}
