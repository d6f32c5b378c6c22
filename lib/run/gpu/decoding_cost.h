/* Whether a GPU or a core should decode a fetch's chunks. */
#ifndef HS_RUN_GPU_DECODING_COST_H
#define HS_RUN_GPU_DECODING_COST_H

#include "plan/fetch.h"

#define HS_LARGEST_GPU_CHUNK (1024 * HS_MIB) /* The decoders count bytes in 32 bits. */

/* The cost of one of the fetch's chunks. It is not `supported` if the fetch has no chunks of which
 * a GPU can undo any filter. */
hs_decoding_cost hs_gpu_chunk_cost(const hs_fetch *fetch);
/* The least time in which a core can be expected to decode such a chunk. */
double hs_core_chunk_seconds(const hs_storage_layout *layout);
/* The stored size of its chunks over their decoded size. */
double hs_stored_share(const hs_storage_layout *layout);

/* About how many chunks hold the slab of a box of this extent. */
int64_t hs_chunks_in_box(const hs_fetch *fetch, const int64_t *extent);

/* Whether a GPU decodes this many chunks sooner than the one core that feeds it. It takes as long
 * for one chunk as for hundreds, so that is not so for a few large ones. A whole box is one of few,
 * and can afford a short delay that the many small parts of a box cannot. */
bool hs_gpu_decodes_sooner(const hs_fetch *fetch, int64_t chunks, bool is_whole_box);

/* For tests, H5SIFT_GPU_DECODING=1 gives the GPU all that it can decode, and makes it a failure if
 * the host must decode such a fetch after all. With 0 the host decodes everything. */
bool hs_requires_gpu_decoding(void);

#endif
