/* h5sift_take_values. A block that is handed over becomes a loan, which the query holds too until
 * its next run, since it may yet have to write the results. */
#include "api/results/results.h"
#include "api/state/call.h"

static bool holds(const hs_loan *loan, const void *address)
{
    return loan && (uintptr_t)loan->block.memory <= (uintptr_t)address &&
           (uintptr_t)address <= (uintptr_t)loan->block.last_column;
}

/* Takes the block at `source` from its owner, which is the handle or an execution. */
static hs_result_block detach_block(h5sift_query *query, hs_result_handle *handle,
                                    const void *source)
{
    void **copy = source == handle->device_copy ? &handle->device_copy : &handle->host_copy;
    hs_result_block block = {0};
    if (source == *copy) {
        block = (hs_result_block){*copy, *copy};
        *copy = NULL;
        handle->on_host &= handle->host_copy != NULL;
    }
    for (int32_t k = 0; !block.memory && k < query->outcome.executions.count; k++)
        block = hs_give_up_block(query->outcome.executions.items[k], source);
    return block;
}

/* Gives the handle a loan of the block that holds `source`, if it can. Equal statements share their
 * values, and only the first of them gets those without a copy. */
static bool borrow(h5sift_query *query, hs_result_handle *handle, const void *source, int device)
{
    hs_loan *earlier = NULL;
    for (int32_t k = 0; k < query->outcome.handle_count; k++) {
        const hs_result_handle *other = &query->outcome.handles[k];
        if (other->taken == source)
            return false;
        earlier = holds(other->loan, source) ? other->loan : earlier;
    }
    hs_loan *loan = earlier ? hs_loan_share(earlier) : hs_loan_create(device);
    if (loan && !earlier)
        loan->block = detach_block(query, handle, source);
    if (!loan || !loan->block.memory) {
        hs_loan_release(loan);
        return false;
    }
    handle->loan = loan;
    handle->taken = source;
    return true;
}

/* Returns a loan of a new block that holds a copy of the bytes, or NULL on failure. */
static hs_loan *copy_of(hs_gpu *gpu, const void *source, int64_t bytes, int device)
{
    hs_loan *loan = hs_loan_create(device);
    if (!loan)
        return NULL;
    void **copy = &loan->block.memory;
    if (device == HS_NONE
            ? (*copy = hs_buffer_allocate(bytes)) && memcpy(*copy, source, (size_t)bytes)
            : hs_gpu_await(gpu) && (*copy = hs_gpu_backend()->allocate(bytes)) &&
                  hs_gpu_copy(gpu, *copy, source, bytes))
        return loan;
    hs_loan_release(loan);
    return NULL;
}

h5sift_status h5sift_take_values(h5sift_query *query, const char *path, h5sift_memory memory,
                                 h5sift_values *values)
{
    if (values)
        *values = (h5sift_values){.device = HS_NONE, .release = hs_loan_release};
    const void *source = NULL;
    int64_t count = 0;
    h5sift_status status =
        h5sift_local_values(query, path, memory, values ? &source : NULL, &count);
    if (status != H5SIFT_OK || !values)
        return status;
    hs_gpu *gpu = &query->rank.gpu;
    int device = memory == H5SIFT_DEVICE ? gpu->device : HS_NONE;
    if (count > 0) {
        hs_result_handle *handle = hs_computed_result(query, path);
        bool is_borrowed = !handle->loan && borrow(query, handle, source, device);
        hs_loan *loan = is_borrowed ? hs_loan_share(handle->loan)
                                    : copy_of(gpu, source, count * handle->result->size, device);
        if (!loan)
            return hs_end_call(query, false);
        values->data = is_borrowed ? (void *)source : loan->block.memory;
        values->owner = loan;
    }
    values->count = count;
    values->device = device;
    return H5SIFT_OK;
}
