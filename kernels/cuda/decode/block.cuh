/* Votes, sums and prefix sums over a decoder's thread block. All threads of the
 * block must make each of these calls, which also acts as a barrier. */
#ifndef HS_CUDA_DECODE_BLOCK_CUH
#define HS_CUDA_DECODE_BLOCK_CUH

#include "cuda/decode/words.cuh"

enum { BLOCK_THREADS = 256, BLOCK_WARPS = BLOCK_THREADS / HS_WARP };

/* Gives lane k of every warp the value of warp k's last lane, or 0 if there is no such warp. */
HS_DEVICE uint32_t from_each_warp(uint32_t value)
{
    __shared__ uint32_t values[BLOCK_WARPS];
    if (hs_lane_id() == HS_WARP - 1)
        values[hs_warp_id()] = value;
    hs_sync_block();
    uint32_t taken = hs_lane_id() < BLOCK_WARPS ? values[hs_lane_id()] : 0;
    hs_sync_block();
    return taken;
}

/* Returns the lowest thread for which `holds` is true, or BLOCK_THREADS if there is none. */
HS_DEVICE int first_thread_that(bool holds)
{
    uint32_t lanes = from_each_warp(hs_ballot(holds));
    uint32_t warps = hs_ballot(lanes != 0);
    if (warps == 0)
        return BLOCK_THREADS;
    int warp = __ffs((int)warps) - 1;
    return warp * HS_WARP + __ffs((int)hs_shuffle(lanes, warp)) - 1;
}

HS_DEVICE bool any_thread(bool holds)
{
    return hs_any(from_each_warp(hs_any(holds)) != 0);
}

/* Returns the sum over the threads before this one, and sets `total` to the sum over all. */
HS_DEVICE uint32_t block_exclusive_sum(uint32_t value, uint32_t *total)
{
    uint32_t in_warp = hs_warp_scan(value);
    uint32_t of_warp = from_each_warp(in_warp);
    uint32_t through_warp = hs_warp_scan(of_warp);
    *total = hs_shuffle(through_warp, HS_WARP - 1);
    return hs_shuffle(through_warp - of_warp, hs_warp_id()) + in_warp - value;
}

HS_DEVICE uint32_t block_sum(uint32_t value)
{
    return hs_warp_sum(from_each_warp(hs_warp_sum(value)));
}

#endif
