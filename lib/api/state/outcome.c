/* Frees a run's memory, and tears down the GPU's context. */
#include "api/state/outcome.h"

static void *tear_down_gpu(void *context)
{
    h5sift_query *query = context;
    hs_gpu *gpu = &query->rank.gpu;
    /* Any scan of the last pass may still have workers, whose streams the reset would destroy. */
    for (int32_t k = 0; k < query->outcome.executions.count; k++)
        hs_execution_trim(query->outcome.executions.items[k]);
    if (hs_gpu_await(gpu)) {
        hs_gpu_stop(gpu);
        hs_gpu_backend()->reset_device();
    }
    return NULL;
}

/* Destroying a context takes a tenth of a second, which would otherwise follow the write. */
void hs_start_gpu_teardown(h5sift_query *query)
{
    hs_latest_run *outcome = &query->outcome;
    const hs_rank *rank = &query->rank;
    bool mpi_may_hold_it = hs_comm_info(rank->comm)->cuda_aware;
    if (query->settings.standalone && rank->gpu.state == HS_GPU_READY && !rank->device_arrays &&
        !mpi_may_hold_it && query->prepared.reads_files && outcome->executions.count > 0)
        outcome->tearing_down = hs_thread_create(&outcome->teardown_thread, tear_down_gpu, query);
}

void hs_await_gpu_teardown(h5sift_query *query)
{
    if (query->outcome.tearing_down)
        pthread_join(query->outcome.teardown_thread, NULL);
    query->outcome.tearing_down = false;
}

void hs_drop_loans(h5sift_query *query)
{
    for (int32_t k = 0; k < query->outcome.handle_count; k++) {
        hs_result_handle *handle = &query->outcome.handles[k];
        hs_loan_release(handle->loan);
        handle->loan = NULL;
        handle->taken = NULL;
    }
}

static void release_copies(h5sift_query *query)
{
    for (int32_t k = 0; k < query->outcome.handle_count; k++) {
        hs_buffer_release(query->outcome.handles[k].host_copy);
        hs_gpu_release(&query->rank.gpu, query->outcome.handles[k].device_copy);
    }
}

void hs_drop_outcome(h5sift_query *query)
{
    hs_latest_run *outcome = &query->outcome;
    hs_await_gpu_teardown(query);
    release_copies(query);
    hs_drop_loans(query);
    for (int32_t k = 0; k < outcome->executions.count; k++)
        hs_execution_destroy(outcome->executions.items[k]);
    for (int32_t k = 0; k < outcome->stores.count; k++)
        hs_store_destroy(outcome->stores.items[k]);
    hs_job_destroy(outcome->job);
    hs_spilled_destroy(outcome->spilled);
    hs_arena_free(&outcome->arena);
    *outcome = (hs_latest_run){0};
}
