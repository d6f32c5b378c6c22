/* Finds the arrays that the caller has bound to names. */
#ifndef HS_API_STATE_BINDINGS_H
#define HS_API_STATE_BINDINGS_H

#include "api/state/state.h"

/* Returns NULL if nothing is bound to the name. */
hs_binding *hs_find_binding(const h5sift_query *query, const char *name);

#endif
