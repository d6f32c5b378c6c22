/* Counts the bytes that decoding yields for the fetches of one storage. A chunk counts whole if any
 * of it is needed. The counts are estimates, which every rank computes alike. */
#ifndef HS_PLAN_CHUNK_COUNT_H
#define HS_PLAN_CHUNK_COUNT_H

#include "plan/strips.h"

/* One fetch of encoded data, with the plan of its scan. */
typedef struct {
    const hs_task *task;
    const hs_tiling *tiling;
    const hs_schedule *schedule;
    hs_fetch *fetch;
    const hs_fetch *lead; /* the scan's fetch by which windows are defined; see windows.h */
    const hs_strips *strips;
    const hs_pruning *pruning;
} hs_use;

/* Whether a use, on any rank, needs records of a box of its storage. */
bool hs_any_use_needs(const hs_use *uses, int32_t count, const hs_slab *box);

/* The length of the chunks that hold the indices from `first` to `last` of axis d. */
int64_t hs_covered_length(const hs_storage_layout *layout, int d, int64_t first, int64_t last);
/* The decoded bytes of the chunks that hold a slab. */
double hs_slab_decoded_bytes(const hs_storage_layout *layout, const hs_slab *slab);
/* Sets the slab that a use needs over all ranks, or returns false if it needs nothing. */
bool hs_whole_slab(const hs_use *use, hs_slab *slab);

/* What is decoded if each tile decodes all the chunks that it touches. */
double hs_count_by_tile(const hs_storage_layout *layout, const hs_use *use);
/* The same for a scan that goes in strips, which decode only the blocks that they need. */
double hs_count_by_strip(const hs_storage_layout *layout, const hs_use *use);
/* The share of each chunk that lies in the blocks which hold a box of the scan. */
double hs_block_share(const hs_fetch *fetch, const hs_tiling *tiling, const hs_box *box);
/* What is decoded if each of `ranks` ranks decodes the chunks that it needs exactly once. With one
 * rank, that is the least that the uses can cost. */
bool hs_count_by_rank(const hs_storage_layout *layout, const hs_use *uses, int32_t count, int ranks,
                      double *bytes);

#endif
