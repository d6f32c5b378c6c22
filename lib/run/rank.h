/* The resources and limits of this rank, and its report on the latest run. A query has one,
 * which all its executions share. */
#ifndef HS_RUN_RANK_H
#define HS_RUN_RANK_H

#include "base/thread_pool.h"
#include "comm/comm.h"
#include "h5sift.h"
#include "output/store.h"
#include "run/gpu/device.h"

typedef enum { HS_DEVICE_AUTO, HS_DEVICE_CPU, HS_DEVICE_GPU } hs_device_choice;

typedef struct {
    hs_comm *comm;
    hs_thread_pool *thread_pool;
    hs_gpu gpu;
    hs_spill_pool *spill_pool;
    atomic_bool cancelled;

    hs_device_choice device;
    bool device_arrays; /* Arrays on a GPU are bound, so one worker runs on the caller's stream. */
    int threads;
    int most_threads;      /* The largest `threads` of any rank. */
    int64_t memory;        /* The smallest memory budget of any rank. */
    const char *scratch;   /* The folder for scratch files. */
    int64_t scratch_bytes; /* What staged copies may take there, the same on every rank. */

    h5sift_progress_function on_progress;
    void *progress_context;
    h5sift_progress progress;
    double pass_began, progress_reported;
    int64_t pass_bytes; /* This rank's share of the pass's input. */

    h5sift_rank_report report;
} hs_rank;

/* Fails if the query has been cancelled. */
static inline bool hs_check_not_cancelled(const hs_rank *rank)
{
    return !rank->cancelled || hs_fail("the run was cancelled");
}

#endif
