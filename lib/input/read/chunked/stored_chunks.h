/* Hands out the chunks of a slab as they are stored, for a device to decode. Filters that no device
 * can undo, such as Zstandard, are undone as the bytes are read. */
#ifndef HS_INPUT_READ_CHUNKED_STORED_CHUNKS_H
#define HS_INPUT_READ_CHUNKED_STORED_CHUNKS_H

#include "input/read/chunked/chunk_visitor.h"

/* Visits the chunks from which hs_read would fill `records`, which is not touched and so may be a
 * device's memory. It declines a slab that needs more than decoding and copying, such as a
 * conversion, perhaps after some visits. */
hs_visit_outcome hs_visit_stored_chunks(hs_reader *reader, hs_storage *storage, const hs_slab *slab,
                                        void *records, const hs_chunk_visitor *visitor);

/* Copies the stored bytes of the chunk that is being visited, at once or in consecutive parts. If
 * it has `host_filters`, taking it at once saves a copy. */
bool hs_read_stored(hs_reader *reader, const hs_stored_chunk *chunk, int64_t offset, int64_t bytes,
                    void *to);

#endif
