/* Makes whole arrays of the blocks that the ranks have bound, and checks that all ranks were set up
 * alike. */
#ifndef HS_API_JOIN_H
#define HS_API_JOIN_H

#include "api/state/state.h"

/* Gives each bound array its global shape, decomposition, dimensions and coordinates. Sets *device
 * to the GPU that holds this rank's blocks, or to HS_NONE. Collective. */
bool hs_join_bindings(h5sift_query *query, int *device);

#endif
