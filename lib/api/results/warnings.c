/* The warnings of the latest preparation or run. */
#include "api/results/warnings.h"

const char *const *hs_query_warnings(const h5sift_query *query, int32_t *count)
{
    /* A run plans every statement again with the data at hand, so it has all the warnings. */
    if (query->outcome.complete)
        return hs_job_warnings(query->outcome.job, count);
    *count = query->prepared.warnings.count;
    return query->prepared.warnings.items;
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
