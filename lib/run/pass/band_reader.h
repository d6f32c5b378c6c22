/* Decodes bands for staging, on one thread. */
#ifndef HS_RUN_PASS_BAND_READER_H
#define HS_RUN_PASS_BAND_READER_H

#include "input/read/reader.h"
#include "plan/bands.h"

/* It starts as all zeros, and allocates with its first band. */
typedef struct {
    hs_reader *reader;
    char *records; /* the latest band, in C order */
    char *spare;   /* as large, for the caller to pack it into */
} hs_band_reader;

/* Decodes those chunks of a band that hold anything wanted. No band may be larger
 * than `capacity`. */
bool hs_read_band(hs_band_reader *reader, hs_storage *storage, const hs_slab *band,
                  int64_t capacity, const hs_staged_part *wanted);
/* Frees the buffers, and returns what it has read in all. */
hs_read_totals hs_band_reader_close(hs_band_reader *reader);

#endif
