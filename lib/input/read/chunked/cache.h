/* One reader's cache of decoded chunks, which spares decoding a chunk again when one tile is read
 * in several parts. Chunks that several tiles need go to a shared cache instead (shared_cache.h).
 *
 * It is a hash table with least-recently-used (LRU) eviction. Each reader has its own, so it needs
 * no lock. Call hs_cache_begin for each slab, and then hs_cache_find or hs_cache_add for each
 * chunk. */
#ifndef HS_INPUT_READ_CHUNKED_CACHE_H
#define HS_INPUT_READ_CHUNKED_CACHE_H

#include "input/codec/codecs.h"
#include "input/read/storage.h"

/* A decoded chunk. */
typedef struct hs_cache_entry {
    const void *identity; /* of its source, which may have been closed since */
    int64_t bytes;
    int64_t number;    /* of the chunk in its dataset */
    int32_t storage;   /* the number of the storage that it was read for */
    int64_t unread;    /* its records, less those that have been copied out */
    int64_t last_read; /* the cache's `reads` when it was last used */
    hs_work_buffer buffer;
    struct hs_cache_entry *older, *newer, *next_in_bucket;
} hs_cache_entry;

/* A cache starts as all zeros, apart from its `limit` in bytes. */
typedef struct {
    int64_t limit, bytes, count;
    int64_t reads; /* the number of slabs so far, which serves as a clock */
    hs_cache_entry *oldest, *newest;
    hs_cache_entry **buckets;
    int64_t bucket_count;
    hs_cache_entry **latest; /* by the storage's number, its last used chunk if that is cached */
    int32_t storage_count;
} hs_cache;

void hs_cache_free(hs_cache *cache);
/* Announces that a slab of the storage is about to be read. */
bool hs_cache_begin(hs_cache *cache, const hs_storage *storage);
/* Returns a cached chunk and marks it as the most recently used, or returns NULL. */
hs_cache_entry *hs_cache_find(hs_cache *cache, const hs_data_source *source, int64_t number);
/* Adds an entry with a buffer for the caller to decode the chunk into, and evicts others if need
 * be. Returns NULL if memory runs out. */
hs_cache_entry *hs_cache_add(hs_cache *cache, const hs_storage *storage,
                             const hs_data_source *source, int64_t number);
/* Removes an entry, which the caller must do if decoding into it has failed. */
void hs_cache_drop(hs_cache *cache, hs_cache_entry *cached);

#endif
