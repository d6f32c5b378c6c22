/* The hash table and the LRU list of a reader's chunk cache. */
#include "input/read/chunked/cache.h"

#include <stdlib.h>

/* A chunk that has gone unused for this many slabs belongs to a scan that has finished. */
enum { STALE_READS = 4096 };

static hs_cache_entry **bucket_of(const hs_cache *cache, const void *identity, int64_t number)
{
    uint64_t hash = hs_hash_word(hs_hash_word(0, (uintptr_t)identity), (uint64_t)number);
    return &cache->buckets[hash & (uint64_t)(cache->bucket_count - 1)];
}

static void insert_in_bucket(hs_cache *cache, hs_cache_entry *cached)
{
    hs_cache_entry **bucket = bucket_of(cache, cached->identity, cached->number);
    cached->next_in_bucket = *bucket;
    *bucket = cached;
}

static void unlink_from_lru(hs_cache *cache, hs_cache_entry *cached)
{
    *(cached == cache->oldest ? &cache->oldest : &cached->older->newer) = cached->newer;
    *(cached == cache->newest ? &cache->newest : &cached->newer->older) = cached->older;
}

static void make_newest(hs_cache *cache, hs_cache_entry *cached)
{
    cached->older = cache->newest;
    cached->newer = NULL;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = cached;
    cache->newest = cached;
    cache->latest[cached->storage] = cached;
    cached->last_read = cache->reads;
}

/* Only a tiny chunk is charged for its bookkeeping. A limit of N chunks must hold all N, since a
 * cycle through one more than fits would miss every time. */
static int64_t cost_of(int64_t bytes)
{
    return hs_max(bytes, 8 * (int64_t)sizeof(hs_cache_entry));
}

static void detach(hs_cache *cache, hs_cache_entry *cached)
{
    hs_cache_entry **link = bucket_of(cache, cached->identity, cached->number);
    while (*link != cached)
        link = &(*link)->next_in_bucket;
    *link = cached->next_in_bucket;
    unlink_from_lru(cache, cached);
    if (cache->latest[cached->storage] == cached)
        cache->latest[cached->storage] = NULL;
    cache->bytes -= cost_of(cached->bytes);
    cache->count--;
}

static void discard(hs_cache_entry *cached)
{
    if (cached)
        hs_buffer_release(cached->buffer.bytes);
    free(cached);
}

void hs_cache_drop(hs_cache *cache, hs_cache_entry *cached)
{
    detach(cache, cached);
    discard(cached);
}

void hs_cache_free(hs_cache *cache)
{
    for (hs_cache_entry *cached = cache->oldest, *next = NULL; cached; cached = next) {
        next = cached->newer;
        discard(cached);
    }
    free((void *)cache->buckets);
    free((void *)cache->latest);
}

bool hs_cache_begin(hs_cache *cache, const hs_storage *storage)
{
    cache->reads++;
    if (storage->number < cache->storage_count)
        return true;
    int32_t count = 2 * storage->number + 8;
    hs_cache_entry **latest = (hs_cache_entry **)hs_allocate(count, sizeof(hs_cache_entry *));
    if (!latest)
        return false;
    for (int32_t k = 0; k < cache->storage_count; k++)
        latest[k] = cache->latest[k];
    free((void *)cache->latest);
    cache->latest = latest;
    cache->storage_count = count;
    return true;
}

hs_cache_entry *hs_cache_find(hs_cache *cache, const hs_data_source *source, int64_t number)
{
    hs_cache_entry *cached = cache->count ? *bucket_of(cache, source->identity, number) : NULL;
    while (cached && (cached->identity != source->identity || cached->number != number))
        cached = cached->next_in_bucket;
    if (cached) {
        unlink_from_lru(cache, cached);
        make_newest(cache, cached);
    }
    return cached;
}

static bool grow_buckets(hs_cache *cache)
{
    int64_t count = cache->bucket_count ? 4 * cache->bucket_count : 64;
    hs_cache_entry **buckets = (hs_cache_entry **)hs_allocate(count, sizeof(hs_cache_entry *));
    if (!buckets)
        return false;
    free((void *)cache->buckets);
    cache->buckets = buckets;
    cache->bucket_count = count;
    for (hs_cache_entry *cached = cache->oldest; cached; cached = cached->newer)
        insert_in_bucket(cache, cached);
    return true;
}

/* Evicts chunks until `bytes` more fit, and returns the last one evicted, so that its buffer can be
 * reused while it is still in the processor's cache. Two rules modify plain LRU. A chunk of this
 * storage that has been read completely is evicted even if there is space, since a scan will not
 * come back to it. The current chunk of each other storage is kept even past the limit, since a
 * scan alternates between its storages and would decode that chunk again for every tile. */
static hs_cache_entry *evict(hs_cache *cache, const hs_storage *storage, int64_t bytes)
{
    hs_cache_entry *latest = cache->latest[storage->number];
    hs_cache_entry *freed = latest && latest->unread <= 0 ? latest : cache->oldest;
    freed = freed && freed->storage == storage->number && freed->unread <= 0 ? freed : NULL;
    if (freed)
        detach(cache, freed);
    for (hs_cache_entry *cached = cache->oldest, *next = NULL;
         cached && cache->bytes + bytes > cache->limit; cached = next) {
        next = cached->newer;
        if (cached->storage != storage->number && cache->latest[cached->storage] == cached &&
            cached->unread != 0 && cache->reads - cached->last_read < STALE_READS)
            continue;
        detach(cache, cached);
        discard(freed);
        freed = cached;
    }
    return freed;
}

hs_cache_entry *hs_cache_add(hs_cache *cache, const hs_storage *storage,
                             const hs_data_source *source, int64_t number)
{
    int64_t bytes = hs_chunk_bytes(source->dataset);
    if (cache->count >= cache->bucket_count && !grow_buckets(cache))
        return NULL;
    hs_cache_entry *cached = evict(cache, storage, cost_of(bytes));
    if (cached && cached->buffer.capacity / 2 > bytes) {
        discard(cached);
        cached = NULL;
    }
    cached = cached ? cached : hs_allocate(1, sizeof *cached);
    if (!cached || !hs_work_buffer_reserve(&cached->buffer, bytes)) {
        discard(cached);
        return NULL;
    }
    *cached = (hs_cache_entry){.identity = source->identity,
                               .bytes = bytes,
                               .number = number,
                               .storage = storage->number,
                               .buffer = cached->buffer};
    insert_in_bucket(cache, cached);
    make_newest(cache, cached);
    cache->bytes += cost_of(bytes);
    cache->count++;
    return cached;
}
