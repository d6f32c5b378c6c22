/* The steps of setting up a worker that all data paths share. hs_worker_open makes the lists.
 * The path then sizes the boxes, lays out the buffers twice (base/suballocator.h), and opens the
 * executor and the reader. */
#ifndef HS_RUN_WORKER_SETUP_H
#define HS_RUN_WORKER_SETUP_H

#include "run/state.h"

/* Divides a block into buffers that are aligned as a GPU's own allocations are. */
static inline hs_suballocator hs_worker_suballocator(void *block)
{
    return (hs_suballocator){.base = block, .alignment = 256};
}

/* Makes the worker's lists of inputs, partial results and outputs, as yet without buffers. */
bool hs_make_worker_lists(hs_worker *worker);
/* Sets the extent of the worker's largest box, which joins this many tiles. */
void hs_size_boxes(hs_worker *worker, int64_t tiles);
/* The size of the buffer for fetch f. */
int64_t hs_input_bytes(const hs_worker *worker, int32_t f);
/* Lays out the collectors in `host`, and the inputs and partial results in `device`, the memory
 * that the backend computes in. On the CPU the two are the same. */
void hs_lay_out_worker(hs_worker *worker, hs_suballocator *host, hs_suballocator *device);
/* The reader may keep `cache_bytes` of chunks that it has used only in part. */
bool hs_open_executor_and_reader(hs_worker *worker, int device, int64_t cache_bytes);

#endif
