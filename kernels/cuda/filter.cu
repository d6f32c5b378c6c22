/* Keeps the elements of one column that lie in an interval, reading each once.
 *
 * A block takes a piece of the input at a time. Each warp packs what it keeps into shared memory,
 * by ballots, and later writes whole cache lines from there. Without order, one atomic a piece
 * gives it a place in the output. With order, blocks publish their pieces' counts, and each adds up
 * those between its last piece and this one, while its next piece is already being loaded. */
#include "cuda/elements.cuh"

enum {
    WARPS = 16,
    THREADS = WARPS * HS_WARP,
    BLOCKS = 2, /* on a multiprocessor at once */
    THREAD_BYTES = 128,
    LINE_BYTES = 128
};

/* What a block's threads tell each other. It follows the packed elements. */
struct notices {
    uint64_t sums[WARPS];
    uint32_t counts[WARPS];
    uint32_t ticket;
};

HS_DEVICE notices &block_notices(void)
{
    return *(notices *)(hs_dynamic_shared() + THREADS * THREAD_BYTES);
}

/* One thread's elements of a piece. */
template <typename T> struct holding {
    static const int DEPTH = THREAD_BYTES / sizeof(T);
    static const int PIECE = THREADS * DEPTH;
    T x[DEPTH];
};

template <typename T> HS_DEVICE T *warp_packing(void)
{
    return (T *)(hs_dynamic_shared() + hs_warp_id() * HS_WARP * THREAD_BYTES);
}

/* Past the end of the input come elements that the filter rejects. */
template <typename T>
HS_DEVICE void load(const hs_span &from, int64_t piece, T rejected, holding<T> &held)
{
    int64_t first = piece * held.PIECE + hs_warp_id() * HS_WARP * held.DEPTH + hs_lane_id();
    const T *data = (const T *)from.data + first;
    if ((piece + 1) * held.PIECE <= from.count) {
        HS_UNROLL
        for (int j = 0; j < held.DEPTH; j++)
            held.x[j] = __ldg(data + j * HS_WARP);
        return;
    }
    int left = (int)hs_max(from.count - first, 0);
    HS_UNROLL
    for (int j = 0; j < held.DEPTH; j++)
        held.x[j] = j * HS_WARP < left ? __ldg(data + j * HS_WARP) : rejected;
}

template <typename T> struct interval {
    T low, high;
    T rejected;
};

/* Returns how many the warp kept. */
template <bool OUTSIDE, typename T>
HS_DEVICE uint32_t pack(const holding<T> &held, const interval<T> &keep)
{
    T *next = warp_packing<T>();
    HS_UNROLL
    for (int j = 0; j < held.DEPTH; j++) {
        bool kept = ((held.x[j] >= keep.low) & (held.x[j] <= keep.high)) != OUTSIDE;
        uint32_t votes = hs_ballot(kept);
        hs_store_shared_if(kept, next + __popc(votes & hs_lanes_below()), held.x[j]);
        next += __popc(votes);
    }
    uint32_t count = (uint32_t)(next - warp_packing<T>());
    if (hs_lane_id() == 0)
        block_notices().counts[hs_warp_id()] = count;
    return count;
}

/* After a barrier: how many the first `warps` warps kept. */
HS_DEVICE uint32_t kept_by(int warps)
{
    return hs_warp_count(hs_lane_id() < warps ? block_notices().counts[hs_lane_id()] : 0);
}

template <typename T> HS_DEVICE void write_packed(T *to, int count)
{
    const T *packed = warp_packing<T>();
    int k = hs_lane_id() - (int)((uintptr_t)to % LINE_BYTES / sizeof(T));
    for (k += k < 0 ? HS_WARP : 0; k < count; k += HS_WARP)
        to[k] = packed[k];
}

template <typename T, bool OUTSIDE>
static __global__ void __launch_bounds__(THREADS, BLOCKS)
    filter(const hs_filtering f, const interval<T> keep)
{
    holding<T> held;
    load(f.from, blockIdx.x, keep.rejected, held);
    uint32_t count = pack<OUTSIDE>(held, keep);
    hs_sync_block();
    uint32_t total = kept_by(WARPS);
    if (hs_thread() == 0 && total > 0)
        block_notices().sums[0] = hs_atomic_add(f.kept, (uint64_t)total);
    uint32_t before = kept_by(hs_warp_id());
    hs_sync_block();
    if (count > 0)
        write_packed((T *)f.to + block_notices().sums[0] + before, (int)count);
}

/* This warp's part of what pieces [first, last) kept. A count is published as one more.
 * A block that has a piece's ticket is running, and waits only for earlier pieces. */
HS_DEVICE uint64_t kept_in_pieces(const uint32_t *counts, uint32_t first, uint32_t last)
{
    uint64_t sum = 0;
    for (uint32_t piece = first + hs_thread(); piece - hs_lane_id() < last; piece += THREADS) {
        uint32_t seen = piece < last ? 0 : 1;
        do {
            if (seen == 0)
                seen = hs_peek(counts + piece);
        } while (hs_any(seen == 0));
        sum += hs_warp_count(seen - 1);
    }
    return sum;
}

/* The first word of `progress` hands out pieces, and their counts follow. */
template <typename T, bool OUTSIDE>
static __global__ void __launch_bounds__(THREADS, BLOCKS)
    filter_in_order(const hs_filtering f, const interval<T> keep, uint32_t pieces)
{
    notices &board = block_notices();
    uint32_t *counts = f.progress + 1;
    if (hs_thread() == 0)
        board.ticket = hs_atomic_add(f.progress, 1U);
    hs_sync_block();
    uint32_t piece = board.ticket;
    holding<T> held;
    load(f.from, piece, keep.rejected, held);
    hs_sync_block();
    uint64_t place = 0;
    uint32_t ticket = hs_thread() == 0 ? hs_atomic_add(f.progress, 1U) : 0;
    for (uint32_t counted = 0; piece < pieces;) {
        uint32_t count = pack<OUTSIDE>(held, keep);
        if (hs_thread() == 0)
            board.ticket = ticket;
        hs_sync_block();
        uint32_t total = kept_by(WARPS);
        if (hs_thread() == 0)
            hs_publish(counts + piece, total + 1);
        uint32_t before = kept_by(hs_warp_id());
        uint32_t next = board.ticket;
        load(f.from, next, keep.rejected, held);
        uint64_t sum = kept_in_pieces(counts, counted, piece);
        if (hs_lane_id() == 0)
            board.sums[hs_warp_id()] = sum;
        hs_sync_block();
        if (hs_thread() == 0)
            ticket = hs_atomic_add(f.progress, 1U);
        place += hs_warp_sum(hs_lane_id() < WARPS ? board.sums[hs_lane_id()] : 0);
        if (piece == pieces - 1 && hs_thread() == 0)
            *f.kept = place + total;
        write_packed((T *)f.to + place + before, (int)count);
        hs_sync_warp();
        counted = piece;
        piece = next;
    }
}

template <typename T, bool OUTSIDE>
static cudaError_t launch(const hs_queue &queue, const hs_filtering &f, interval<T> keep)
{
    const int shared_bytes = THREADS * THREAD_BYTES + sizeof(notices);
    int64_t pieces = hs_ceil_div(f.from.count, holding<T>::PIECE);
    if (!f.ordered) {
        cudaError_t status = cudaMemsetAsync(f.kept, 0, sizeof *f.kept, queue.stream);
        return status ? status
                      : hs_launch_large(filter<T, OUTSIDE>, pieces, THREADS, shared_bytes, queue, f,
                                        keep);
    }
    int64_t blocks = hs_min(pieces, queue.multiprocessors * BLOCKS);
    cudaError_t status =
        cudaMemsetAsync(f.progress, 0, (1 + pieces) * sizeof *f.progress, queue.stream);
    return status ? status
                  : hs_launch_large(filter_in_order<T, OUTSIDE>, blocks, THREADS, shared_bytes,
                                    queue, f, keep, (uint32_t)pieces);
}

template <typename T>
static cudaError_t launch(const hs_queue &queue, const hs_filtering &f, T hs_scalar::*member)
{
    interval<T> keep = {f.keep.low.*member, f.keep.high.*member, f.keep.rejected.*member};
    return f.keep.outside ? launch<T, true>(queue, f, keep) : launch<T, false>(queue, f, keep);
}

cudaError_t hs_cuda_filter(const hs_queue *queue, const hs_filtering *f)
{
    if (f->from.type == HS_I32)
        return launch(*queue, *f, &hs_scalar::I32);
    return f->from.type == HS_F32 ? launch(*queue, *f, &hs_scalar::F32)
                                  : launch(*queue, *f, &hs_scalar::F64);
}
