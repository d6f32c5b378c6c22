/* Fills staged copies (input/read/copies/staged_copy.h). Each chunk is decoded by one thread of one
 * rank, which sends its parts to the ranks whose tiles need them. This is two-phase I/O, so it does
 * not matter whether the ranks share a scratch folder. */
#ifndef HS_RUN_PASS_STAGING_H
#define HS_RUN_PASS_STAGING_H

#include "plan/decoding.h"
#include "run/rank.h"

/* The space of one group's copies on this rank. It starts with `file` at -1 and the rest zero, but
 * for `memory_left`. */
typedef struct {
    hs_arena arena;
    int64_t memory_left; /* a copy that is larger goes to the file */
    HS_LIST(void *) buffers;
    int file;
    int64_t file_bytes;
} hs_staging_area;

/* The layout that a copy of a storage has: that of contiguous, plain data. */
hs_storage_layout hs_staged_layout(const hs_storage_layout *layout);
/* About how much memory a rank takes to stage this many bytes, beside the copies themselves. */
int64_t hs_staging_bytes(const hs_rank *rank, double bytes);

/* Stages what this rank's tiles need of the input. Sets copies[k] to the storage that use k is to
 * read, or to NULL if it reads nothing on this rank. Collective. */
bool hs_stage(hs_rank *rank, hs_staging_area *area, const hs_encoded_input *input,
              hs_storage **copies);
void hs_staging_area_free(hs_staging_area *area);

#endif
