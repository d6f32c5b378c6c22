/* A hash table with least-recently-used (LRU) eviction, under one lock. Threads decode and copy
 * outside the lock. The cache lies above pieces, conversions and H5Dread, so it serves them all. */
#include "input/read/copies/shared_cache.h"

#include <stdlib.h>

#include "data/chunk_grid.h"
#include "input/read/reader.h"
#include "input/read/storage.h"
#include "input/read/transfer.h"

enum { MOST_BUCKETS = 1 << 20 };

typedef enum { EMPTY, DECODING, DECODED } chunk_state;

typedef struct cached_chunk {
    int64_t key; /* the flat position of its first record */
    int64_t bytes;
    char *records;
    chunk_state state;
    int users;
    struct cached_chunk *older, *newer, *next_in_bucket;
} cached_chunk;

typedef struct {
    hs_storage storage;
    hs_storage *source;
    int64_t limit, bytes;
    pthread_mutex_t mutex;
    pthread_cond_t decoded;
    cached_chunk ends; /* The LRU list is a ring, in which this lies between newest and oldest. */
    int64_t bucket_count;
    cached_chunk *buckets[];
} shared_cache;

/* Returns the link that points to the key's chunk, or to NULL if it is not cached. */
static cached_chunk **link_to(shared_cache *cache, int64_t key)
{
    uint64_t hash = hs_hash_word(0, (uint64_t)key);
    cached_chunk **link = &cache->buckets[hash % (uint64_t)cache->bucket_count];
    while (*link && (*link)->key != key)
        link = &(*link)->next_in_bucket;
    return link;
}

static void leave_ring(const cached_chunk *chunk)
{
    chunk->older->newer = chunk->newer;
    chunk->newer->older = chunk->older;
}

static void make_newest(shared_cache *cache, cached_chunk *chunk)
{
    chunk->older = cache->ends.older;
    chunk->newer = &cache->ends;
    chunk->older->newer = cache->ends.older = chunk;
}

static void discard(cached_chunk *chunk)
{
    if (chunk)
        hs_buffer_release(chunk->records);
    free(chunk);
}

/* Evicts chunks until `bytes` more fit. Returns the last one evicted, for its buffer, or NULL. */
static cached_chunk *evict(shared_cache *cache, int64_t bytes)
{
    cached_chunk *evicted = NULL;
    for (cached_chunk *chunk = cache->ends.newer, *next = NULL;
         chunk != &cache->ends && cache->bytes + bytes + HS_CACHED_CHUNK_OVERHEAD > cache->limit;
         chunk = next) {
        next = chunk->newer;
        if (chunk->users > 0)
            continue;
        *link_to(cache, chunk->key) = chunk->next_in_bucket;
        leave_ring(chunk);
        cache->bytes -= chunk->bytes + HS_CACHED_CHUNK_OVERHEAD;
        discard(evicted);
        evicted = chunk;
    }
    return evicted;
}

static cached_chunk *add_chunk(shared_cache *cache, int64_t key, int64_t bytes)
{
    cached_chunk *chunk = evict(cache, bytes);
    if (!chunk || chunk->bytes != bytes) {
        discard(chunk);
        chunk = hs_allocate(1, sizeof *chunk);
        if (!chunk)
            return NULL;
    }
    *chunk = (cached_chunk){.key = key, .bytes = bytes, .records = chunk->records};
    *link_to(cache, key) = chunk;
    cache->bytes += bytes + HS_CACHED_CHUNK_OVERHEAD;
    return chunk;
}

/* Finds or adds a chunk, and keeps it from eviction until `release`. */
static cached_chunk *hold(shared_cache *cache, const hs_slab *slab)
{
    const hs_storage_layout *layout = &cache->storage.layout;
    int64_t key = 0;
    for (int d = 0; d < slab->axes; d++)
        key = key * layout->shape.extent[d] + slab->start[d];
    pthread_mutex_lock(&cache->mutex);
    cached_chunk *chunk = *link_to(cache, key);
    if (chunk)
        leave_ring(chunk);
    else
        chunk = add_chunk(cache, key, hs_product(slab->count, slab->axes) * layout->record_size);
    if (chunk) {
        make_newest(cache, chunk);
        chunk->users++;
    }
    pthread_mutex_unlock(&cache->mutex);
    return chunk;
}

static void release(shared_cache *cache, cached_chunk *chunk)
{
    pthread_mutex_lock(&cache->mutex);
    chunk->users--;
    pthread_mutex_unlock(&cache->mutex);
}

/* Decodes a held chunk if it is empty, and returns its state. That is DECODING only if another
 * thread is at it and this one may not wait. It is EMPTY after a failure, so that each thread that
 * needs a damaged chunk gets the error for itself. */
static chunk_state fill(shared_cache *cache, hs_reader *reader, cached_chunk *chunk,
                        const hs_slab *slab, bool waits)
{
    pthread_mutex_lock(&cache->mutex);
    while (waits && chunk->state == DECODING)
        pthread_cond_wait(&cache->decoded, &cache->mutex);
    chunk_state state = chunk->state;
    chunk->state = state == EMPTY ? DECODING : state;
    pthread_mutex_unlock(&cache->mutex);
    if (state != EMPTY)
        return state;
    if (!chunk->records)
        chunk->records = hs_buffer_allocate(chunk->bytes);
    bool ok = chunk->records && hs_read(reader, cache->source, slab, chunk->records);
    pthread_mutex_lock(&cache->mutex);
    state = chunk->state = ok ? DECODED : EMPTY;
    pthread_cond_broadcast(&cache->decoded);
    pthread_mutex_unlock(&cache->mutex);
    return state;
}

/* Decodes those of the slab's later chunks that no thread has begun. Threads that need the same
 * chunks thus share the work, where they would otherwise all wait for the first. */
static bool decode_ahead(shared_cache *cache, hs_reader *reader, const hs_slab *slab,
                         hs_chunk_cursor cursor)
{
    bool ok = true;
    while (ok && hs_next_chunk(&cache->storage.layout, slab, &cursor)) {
        cached_chunk *chunk = hold(cache, &cursor.chunk);
        if (!chunk)
            return false;
        ok = fill(cache, reader, chunk, &cursor.chunk, false) != EMPTY;
        release(cache, chunk);
    }
    return ok;
}

static void copy_part(const hs_slab *slab, const hs_chunk_cursor *cursor, int64_t record_size,
                      char *to, const char *from)
{
    hs_transfer transfer = {.axes = slab->axes, .size = record_size};
    int64_t to_stride = record_size;
    int64_t from_stride = record_size;
    for (int d = slab->axes - 1; d >= 0; d--) {
        int64_t at = slab->start[d] + cursor->first[d] * slab->step[d];
        to += cursor->first[d] * to_stride;
        from += (at - cursor->chunk.start[d]) * from_stride;
        transfer.count[d] = cursor->count[d];
        transfer.to[d] = to_stride;
        transfer.from[d] = cursor->count[d] > 1 ? slab->step[d] * from_stride : 0;
        to_stride *= slab->count[d];
        from_stride *= cursor->chunk.count[d];
    }
    hs_transfer_simplify(&transfer);
    hs_transfer_copy(&transfer, to, from);
}

static bool read_cached(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records)
{
    shared_cache *cache = (shared_cache *)storage;
    bool has_helped = false;
    hs_chunk_cursor cursor;
    hs_first_chunk(&storage->layout, slab, &cursor);
    do {
        cached_chunk *chunk = hold(cache, &cursor.chunk);
        if (!chunk)
            return false;
        chunk_state state = fill(cache, reader, chunk, &cursor.chunk, has_helped);
        has_helped |= state == DECODING;
        if (state == DECODING && decode_ahead(cache, reader, slab, cursor))
            state = fill(cache, reader, chunk, &cursor.chunk, true);
        if (state == DECODED)
            copy_part(slab, &cursor, storage->layout.record_size, records, chunk->records);
        release(cache, chunk);
        if (state != DECODED)
            return false;
    } while (hs_next_chunk(&storage->layout, slab, &cursor));
    return true;
}

hs_storage *hs_shared_cache_create(hs_storage *source, int64_t bytes)
{
    const hs_storage_layout *layout = &source->layout;
    int64_t chunk_bytes = hs_product(layout->chunk, layout->shape.axes) * layout->record_size;
    int64_t buckets = hs_min(bytes / (chunk_bytes + HS_CACHED_CHUNK_OVERHEAD), MOST_BUCKETS) + 16;
    shared_cache *cache = hs_allocate(1, sizeof *cache + (size_t)buckets * sizeof(cached_chunk *));
    if (!cache)
        return NULL;
    cache->storage = *source;
    cache->storage.read = read_cached;
    cache->storage.layout.block_bytes = 0;
    cache->storage.layout.encoded_chunk_bytes = 0;
    cache->source = source;
    cache->limit = bytes;
    cache->bucket_count = buckets;
    cache->ends.older = cache->ends.newer = &cache->ends;
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_cond_init(&cache->decoded, NULL);
    return &cache->storage;
}

void hs_shared_cache_destroy(hs_storage *storage)
{
    shared_cache *cache = (shared_cache *)storage;
    if (!cache)
        return;
    for (cached_chunk *chunk = cache->ends.newer, *next = NULL; chunk != &cache->ends;
         chunk = next) {
        next = chunk->newer;
        discard(chunk);
    }
    pthread_mutex_destroy(&cache->mutex);
    pthread_cond_destroy(&cache->decoded);
    free(cache);
}
