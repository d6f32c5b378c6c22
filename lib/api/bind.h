/* Arrays in memory that the caller has bound to names, and the check that all ranks were set up
 * alike. */
#ifndef HS_API_BIND_H
#define HS_API_BIND_H

#include "api/state/state.h"

/* Returns NULL if nothing is bound to the name. */
const hs_binding *hs_find_binding(const h5sift_query *query, const char *name);
/* Checks that the ranks agree on their set-up, and joins their parts of each array along its first
 * axis. Sets *device to the GPU that holds this rank's parts, or to HS_NONE. Collective. */
bool hs_join_bindings(h5sift_query *query, int *device);
/* Extends a hash by some bytes. Ranks compare such hashes instead of their whole set-up. */
uint64_t hs_fingerprint(uint64_t fingerprint, const void *data, size_t bytes);

#endif
