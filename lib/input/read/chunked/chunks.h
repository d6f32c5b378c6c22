/* Reads a chunked dataset without HDF5, by looking up each chunk of a slab in the chunk map. */
#ifndef HS_INPUT_READ_CHUNKED_CHUNKS_H
#define HS_INPUT_READ_CHUNKED_CHUNKS_H

#include "input/read/chunked/chunk_visitor.h"
#include "input/read/storage.h"

/* Reads a slab that lies within the dataset's extent, and leaves the stored byte order as it is. If
 * the chunk index is one that we cannot parse, it falls back to H5Dread. */
bool hs_read_chunked(hs_reader *reader, hs_data_source *source, const hs_slab *slab,
                     const hs_destination *destination);

/* Gives the visitor the chunks of such a slab instead. */
hs_visit_outcome hs_visit_chunks(hs_reader *reader, hs_data_source *source, const hs_slab *slab,
                                 const hs_destination *destination,
                                 const hs_chunk_visitor *visitor);

#endif
