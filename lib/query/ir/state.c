/* Accounts for the memory that a job holds between passes. */
#include "query/ir/state.h"

bool hs_memory_fits(const hs_job *job, double bytes)
{
    return job->held_bytes + bytes <= (double)job->options.memory;
}

bool hs_can_reserve_memory(const hs_job *job, double bytes)
{
    return job->held_bytes + bytes <= 2 * (double)job->options.memory;
}

bool hs_reserve_memory(hs_job *job, double bytes, hs_span what)
{
    bool fits = hs_can_reserve_memory(job, bytes);
    job->held_bytes += bytes;
    if (fits)
        return true;
    hs_fail("with this, every rank must hold %.0f MiB, which is too much of its budget: raise "
            "--memory",
            ceil(job->held_bytes / HS_MIB));
    hs_point_at(what);
    return false;
}

void *hs_job_buffer(hs_job *job, int64_t bytes)
{
    if (!HS_APPEND(&job->arena, &job->buffers, NULL))
        return NULL;
    return job->buffers.items[job->buffers.count - 1] = hs_buffer_allocate(bytes);
}

void hs_release_job_buffer(hs_job *job, const void *buffer)
{
    for (int32_t k = job->buffers.count - 1; buffer && k >= 0; k--) {
        if (job->buffers.items[k] == buffer) {
            hs_buffer_release(job->buffers.items[k]);
            job->buffers.items[k] = NULL;
            return;
        }
    }
}
