/* Decides what spills, and describes it as an array. */
#include "query/lower/spill.h"

#include "query/bind/terms/frame.h"
#include "query/ir/sinks.h"

/* A result this small is held whatever the budget, since describing a spilled one takes more. */
enum { ALWAYS_HELD_BYTES = 1024 };

bool hs_is_beyond_budget(const hs_job *job, double bytes)
{
    return job->options.spill == HS_SPILL_ALWAYS ||
           (bytes > ALWAYS_HELD_BYTES && !hs_memory_fits(job, bytes));
}

bool hs_should_spill(const hs_job *job, double bytes)
{
    return job->current->used && job->options.spill != HS_SPILL_NEVER &&
           hs_is_beyond_budget(job, bytes);
}

void hs_limit_held_rows(hs_job *job)
{
    int32_t count = 0;
    for (int32_t k = 0; k < job->running.count; k++)
        count += job->running.items[k]->request.may_spill;
    double share = ((double)job->options.memory - job->held_bytes) / fmax(count, 1);
    int64_t most = job->options.spill == HS_SPILL_ALWAYS  ? 0
                   : job->options.spill == HS_SPILL_NEVER ? INT64_MAX
                                                          : (int64_t)fmax(share, ALWAYS_HELD_BYTES);
    for (int32_t k = 0; k < job->running.count; k++)
        job->running.items[k]->request.most_held_bytes = most;
}

hs_array *hs_spilled_array(hs_job *job, hs_type type, int32_t size, hs_frame frame, hs_store *store,
                           int32_t column)
{
    hs_array *array = HS_NEW(&job->arena, hs_array, 1);
    if (!array)
        return NULL;
    *array = (hs_array){.name = job->current->statement->name,
                        .type = type,
                        .size = size,
                        .shape = hs_frame_shape(frame),
                        .stored_axes = frame.axes,
                        .data = job->options.dry_run ? hs_unknown_data : NULL};
    const hs_host *host = &job->options.host;
    array->storage = host->spill(host->context, store, column, array);
    return array->storage ? array : NULL;
}
