/* Cuts the part of a storage that is to be staged into bands, and deals them out to the ranks. A
 * band is a box that one thread decodes at once. It cuts no chunk that must be decoded whole. */
#ifndef HS_PLAN_BANDS_H
#define HS_PLAN_BANDS_H

#include "data/chunk_grid.h"
#include "plan/chunk_count.h"

typedef struct {
    const hs_storage_layout *layout;
    hs_band_edges edges[HS_MAX_AXES];
    int64_t count;
    int64_t bytes; /* no band is larger */
} hs_bands;

typedef struct {
    const int64_t *tile; /* the extent of the slabs in which the copy will be read */
    int64_t most_bytes;  /* for a band, unless one chunk is larger */
    int64_t decoders;    /* the threads of all ranks */
} hs_band_options;

/* What the scans want of the storage: the slabs of all ranks' copies, of which there is at least
 * one, less what the uses' conditions rule out. */
typedef struct {
    const hs_slab *slabs;
    int32_t slab_count;
    const hs_use *uses;
    int32_t use_count;
} hs_staged_part;

/* Whether any record of a box is wanted. */
bool hs_is_wanted(const hs_staged_part *wanted, const hs_slab *box);

/* Covers the wanted slabs with bands. */
bool hs_choose_bands(hs_arena *arena, const hs_storage_layout *layout, const hs_staged_part *wanted,
                     const hs_band_options *options, hs_bands *bands);

hs_slab hs_band_at(const hs_bands *bands, int64_t number);

/* How far the dealing of bands has come. It starts as all zeros. */
typedef struct {
    int64_t next, dealt;
} hs_band_dealer;

/* Returns a rank's next band that holds anything wanted, or HS_NONE. */
int64_t hs_next_band(const hs_bands *bands, const hs_staged_part *wanted, int rank, int ranks,
                     hs_band_dealer *dealer);

/* Widens a slab to the box around it and another. */
void hs_enclose_slab(hs_slab *slab, const hs_slab *other);

#endif
