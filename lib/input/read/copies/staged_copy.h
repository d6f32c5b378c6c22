/* A decoded copy of part of a storage, in memory or in a scratch file, and ordered for the tiles
 * that will read it. It is itself a storage, and is read with hs_read.
 *
 * The copy is written one band at a time. A band is a box of the storage that one thread decodes.
 * The part of a band that belongs to one tile is a brick. Bands follow each other in C order, and
 * so do the bricks of a band, and the records of a brick. Writing a band is thus one call, and
 * reading a tile is one call for each band that it crosses. */
#ifndef HS_INPUT_READ_COPIES_STAGED_COPY_H
#define HS_INPUT_READ_COPIES_STAGED_COPY_H

#include "data/chunk_grid.h"
#include "input/read/types.h"

typedef struct {
    hs_slab slab; /* the records of the storage that the copy holds */
    /* Bricks end where (the number of a record along the axis + phase) is a multiple of `tile`. */
    int64_t tile[HS_MAX_AXES], phase[HS_MAX_AXES];
    int64_t record_size;
} hs_copy_shape;

/* Where a copy's bytes lie: in `memory`, or if that is NULL in `file`, from `address` on. */
typedef struct {
    char *memory;
    int file;
    const char *name; /* of the file, for messages */
    int64_t address;
} hs_copy_place;

/* Creates an unfilled copy that has this layout. `edges` has a list for each axis, and must cover
 * the copy's slab. */
hs_storage *hs_staged_copy_create(hs_arena *arena, const hs_storage_layout *layout,
                                  const hs_band_edges *edges, const hs_copy_shape *shape,
                                  hs_copy_place place);

/* The size of the part of a band that a copy of this shape holds. */
int64_t hs_band_share(const hs_copy_shape *shape, const hs_slab *band);
/* Arranges that part in bricks. `records` holds the band in C order. */
void hs_pack_band(const hs_copy_shape *shape, const hs_band_edges *edges, const hs_slab *band,
                  const char *records, char *packed);
/* Stores a packed band. Several threads may store different bands at once. */
bool hs_store_band(hs_storage *copy, const hs_slab *band, const char *packed);

#endif
