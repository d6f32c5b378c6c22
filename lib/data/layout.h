/* What the planner and the reader exchange: how a dataset is laid out in its files, and which part
 * of it to read. */
#ifndef HS_DATA_LAYOUT_H
#define HS_DATA_LAYOUT_H

#include "encoded_chunk.h"

/* A hyperslab: along each axis d, the count[d] records start[d], start[d] + step[d], and so on. It
 * is never empty, and its steps are positive. */
typedef struct {
    int axes;
    int64_t start[HS_MAX_AXES], step[HS_MAX_AXES], count[HS_MAX_AXES];
} hs_slab;

/* What the planner needs to know of a storage. It is the same on every rank, so that all ranks make
 * the same plan. */
typedef struct {
    const char *name; /* the dataset's path */
    hs_shape shape;
    int64_t record_size;
    /* The chunk shape to plan with. It is that of the largest piece, or a multiple of it if another
     * piece has far wider chunks. For contiguous data it is the whole shape. Along the joining
     * axis, each piece starts its own grid of chunks. */
    int64_t chunk[HS_MAX_AXES];
    bool whole_chunks; /* reading part of a chunk costs as much as reading all of it */
    /* If this is not 0, a core can decode every chunk in independent blocks of about this size. */
    int64_t block_bytes;
    /* If a device can do some of the decoding, the size of a decoded chunk and the device's part of
     * its filters, in the largest piece. Otherwise the size is 0. */
    int64_t encoded_chunk_bytes;
    hs_encoding encoding;
    int join_axis;
    int32_t piece_count;
    const int64_t *piece_starts; /* has piece_count + 1 entries */
    const int64_t *piece_chunks; /* each piece's chunk extent along the joining axis */
    int64_t stored_bytes;
    double decoded_bytes; /* what decoding each chunk once yields; 0 for plain data */
    int64_t reader_bytes; /* the most that one reader allocates to read this storage */
    /* How it is read, in words for users: "direct", "direct, shuffle+deflate" or "H5Dread
     * (szip)". */
    const char *path;
} hs_storage_layout;

#endif
