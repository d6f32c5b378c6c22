/* A cache of one storage's decoded chunks that all threads of a rank share, so that a chunk which
 * several tiles or scans need is decoded once. It is itself a storage, and is read with hs_read. */
#ifndef HS_INPUT_READ_COPIES_SHARED_CACHE_H
#define HS_INPUT_READ_COPIES_SHARED_CACHE_H

#include "input/read/types.h"

/* What the cache counts for each chunk beside its records. */
enum { HS_CACHED_CHUNK_OVERHEAD = 256 };

/* Creates an empty cache of `source`. It keeps the chunks that were used last, up to `bytes`, and
 * beyond that only those that some thread is using. */
hs_storage *hs_shared_cache_create(hs_storage *source, int64_t bytes);
/* Accepts NULL. */
void hs_shared_cache_destroy(hs_storage *storage);

#endif
