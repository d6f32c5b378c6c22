/* Arrays in memory that the caller has bound to names. */
#ifndef HS_API_BIND_H
#define HS_API_BIND_H

#include "api/state/state.h"

/* Checks that the rank's block, if it starts at `start`, lies within a global shape. */
bool hs_check_block(const hs_binding *bound, const hs_shape *global, const int64_t *start);

#endif
