/* A storage: one array of records, joined along one axis from pieces in any number of files. The
 * catalogue creates storages, and readers read them. */
#ifndef HS_INPUT_READ_STORAGE_H
#define HS_INPUT_READ_STORAGE_H

#include "input/read/pieces.h"
#include "input/read/types.h"

struct hs_storage {
    hs_storage_layout layout;
    hs_pieces pieces;
    int32_t number; /* counts this rank's storages from 0, for tables in the readers' caches */
    /* NULL, or what hs_read calls for a cache or a copy of another storage. */
    bool (*read)(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records);
};

/* The most that is read in one call in order to save system calls, gaps included. */
#define HS_SIEVE_BYTES (256 * HS_KIB)
/* Slabs that must be rearranged or converted are read in parts of at most this size. */
#define HS_STAGING_BYTES (2 * HS_MIB)

/* Creates a storage that lives as long as `sources`. The caller has set the layout's name, shape,
 * record size, joining axis and the starts of the pieces; this works out the rest. */
hs_storage *hs_storage_create(hs_sources *sources, const hs_storage_layout *layout,
                              hs_piece *pieces);

/* Narrows a slab along one axis to the records from `low` up to, but not including, `high`. */
void hs_clip_slab(hs_slab *slab, int axis, int64_t low, int64_t high);

/* The part of a slab that lies in one piece. */
typedef struct {
    int32_t piece;
    hs_slab slab; /* in that piece's own coordinates */
    int64_t done; /* how many of the whole slab's records precede it along the joining axis */
} hs_portion;

/* Steps to the next piece that the slab touches, or returns false after the last. Start with a
 * portion of all zeros. */
bool hs_next_portion(const hs_storage_layout *layout, const hs_slab *slab, hs_portion *p);

#endif
