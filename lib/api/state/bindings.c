/* A query has few arrays, so they are searched in order. */
#include "api/state/bindings.h"

hs_binding *hs_find_binding(const h5sift_query *query, const char *name)
{
    for (int32_t k = 0; k < query->bindings.count; k++) {
        if (strcmp(query->bindings.items[k]->array.name, name) == 0)
            return query->bindings.items[k];
    }
    return NULL;
}
