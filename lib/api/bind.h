/* Arrays in memory that the caller has bound to names. */
#ifndef HS_API_BIND_H
#define HS_API_BIND_H

#include "api/state/state.h"

/* Returns NULL if nothing is bound to the name. */
const hs_binding *hs_find_binding(const h5sift_query *query, const char *name);
/* Checks that the rank's block, if it starts at `start`, lies within a global shape. */
bool hs_check_block(const hs_binding *bound, const hs_shape *global, const int64_t *start);

#endif
