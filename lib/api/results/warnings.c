/* The warnings of the latest preparation or run. */
#include "api/results/warnings.h"

const char *const *hs_query_warnings(const h5sift_query *query, int32_t *count)
{
    /* A run plans every statement again with the data at hand, so it has all the warnings. */
    const hs_job *job = query->outcome.complete ? query->outcome.job : query->prepared.dry_run;
    *count = 0;
    return job ? hs_job_warnings(job, count) : NULL;
}

int h5sift_warning_count(const h5sift_query *query)
{
    int32_t count = 0;
    if (query)
        (void)hs_query_warnings(query, &count);
    return count;
}

const char *h5sift_warning_at(const h5sift_query *query, int index)
{
    int32_t count = 0;
    const char *const *warnings = query ? hs_query_warnings(query, &count) : NULL;
    return index >= 0 && index < count ? warnings[index] : NULL;
}
