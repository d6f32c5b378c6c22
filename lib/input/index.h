/* Where a dataset's chunks lie. */
#ifndef HS_INPUT_INDEX_H
#define HS_INPUT_INDEX_H

#include "input/object.h"

typedef struct {
    int64_t number; /* its place in the grid of chunks, in C order */
    int64_t address;
    uint32_t bytes;   /* as stored, if it has filters */
    uint32_t skipped; /* positions of the filters that were not applied */
} hs_chunk;

/* The chunks that were written, by number. The owner frees `chunks`. */
typedef struct {
    hs_chunk *chunks;
    int64_t count;
} hs_chunk_map;

/* Reads a chunked dataset's index from its file. False if anything in it is unknown, out of bounds,
 * or at odds with what HDF5 said of the dataset; then HDF5 must do the reading. */
bool hs_read_index(const hs_dataset *dataset, int descriptor, hs_chunk_map *map);

/* NULL if that chunk was never written. */
const hs_chunk *hs_find_chunk(const hs_chunk_map *map, int64_t number);

#endif
