/* Decodes bands for staging, on one thread. */
#ifndef HS_RUN_PASS_BAND_READER_H
#define HS_RUN_PASS_BAND_READER_H

#include "input/read/reader.h"

/* It starts as all zeros, and allocates with its first band. */
typedef struct {
    hs_reader *reader;
    char *records; /* the latest band, in C order */
    char *spare;   /* as large, and the caller's between two bands */
} hs_band_reader;

/* Decodes those chunks of a band that hold part of any of the `needed` slabs. No band may be larger
 * than `capacity`. */
bool hs_read_band(hs_band_reader *reader, hs_storage *storage, const hs_slab *band,
                  int64_t capacity, const hs_slab *needed, int32_t count);
/* Frees the buffers, and returns what it has read in all. */
hs_read_totals hs_band_reader_close(hs_band_reader *reader);

#endif
