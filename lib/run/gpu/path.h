/* The data paths of a worker that drives a GPU. */
#ifndef HS_RUN_GPU_PATH_H
#define HS_RUN_GPU_PATH_H

#include "run/state.h"

/* For input in files or in the host's memory. Boxes of many tiles cross the bus through feed.h,
 * and selected rows come back after each. */
extern const hs_data_path hs_gpu_path;
/* For input that is all on the GPU. The rank's share is one box, and selected rows stay there. */
extern const hs_data_path hs_resident_path;

/* Copies the rows that a worker on the resident path has kept to their stores. */
bool hs_store_resident_rows(hs_worker *worker);

#endif
