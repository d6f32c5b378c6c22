/* Serves the compiler as its hs_host, and owns the stores of the results that it assembles. */
#ifndef HS_API_STATE_HOST_H
#define HS_API_STATE_HOST_H

#include "api/state/state.h"

hs_host hs_host_of(h5sift_query *query);

/* Reads the testing switch H5SIFT_SPILL. */
hs_spill_choice hs_choose_spilling(void);

/* Readies those stores for reading, after the job's last pass. Collective. */
void hs_place_assembled_rows(h5sift_query *query);

#endif
