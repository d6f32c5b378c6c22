/* The slow path of a pool: opening an entry, and evicting others to stay within the limit. */
#include "input/read/pool.h"

#include <stddef.h>

void hs_pool_start(hs_pool *pool, void (*close)(void *owner), int64_t limit, int64_t min_count)
{
    *pool = (hs_pool){.close = close,
                      .limit = limit,
                      .min_count = min_count,
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .opened = PTHREAD_COND_INITIALIZER};
}

void hs_pool_end(hs_pool *pool)
{
    for (hs_pool_entry *entry = pool->first; entry; entry = entry->next) {
        pool->close(entry->owner);
        atomic_store(&entry->state, 0);
    }
    pthread_mutex_destroy(&pool->mutex);
    pthread_cond_destroy(&pool->opened);
}

static void enqueue(hs_pool *pool, hs_pool_entry *entry)
{
    entry->next = NULL;
    entry->previous = pool->last;
    *(pool->first ? &pool->last->next : &pool->first) = entry;
    pool->last = entry;
}

static void dequeue(hs_pool *pool, const hs_pool_entry *entry)
{
    *(entry->previous ? &entry->previous->next : &pool->first) = entry->next;
    *(entry->next ? &entry->next->previous : &pool->last) = entry->previous;
}

static void close_entry(hs_pool *pool, hs_pool_entry *entry)
{
    pool->close(entry->owner);
    pool->cost -= entry->cost;
    pool->count--;
}

void hs_pool_remove(hs_pool *pool, hs_pool_entry *entry)
{
    pthread_mutex_lock(&pool->mutex);
    if (atomic_exchange(&entry->state, 0) & 1) {
        dequeue(pool, entry);
        close_entry(pool, entry);
    }
    pthread_mutex_unlock(&pool->mutex);
}

/* Tries each entry at most once. The compare-and-swap closes an entry only if no thread holds it,
 * which matters because hs_pool_hold takes no lock. */
static void evict(hs_pool *pool)
{
    for (int64_t left = pool->count;
         left > 0 && pool->first && pool->cost >= pool->limit && pool->count > pool->min_count;
         left--) {
        hs_pool_entry *entry = pool->first;
        dequeue(pool, entry);
        int idle = 1;
        if (atomic_compare_exchange_strong(&entry->state, &idle, 0))
            close_entry(pool, entry);
        else
            enqueue(pool, entry);
    }
}

bool hs_pool_open(hs_pool *pool, hs_pool_entry *entry, hs_pool_opener *open, void *context)
{
    pthread_mutex_lock(&pool->mutex);
    while (entry->opening)
        pthread_cond_wait(&pool->opened, &pool->mutex);
    bool ok = atomic_load(&entry->state) & 1;
    if (!ok) {
        entry->opening = true;
        evict(pool);
        pthread_mutex_unlock(&pool->mutex);
        ok = open(entry, context);
        pthread_mutex_lock(&pool->mutex);
        entry->opening = false;
        pthread_cond_broadcast(&pool->opened);
        if (ok) {
            enqueue(pool, entry);
            pool->cost += entry->cost;
            pool->count++;
        }
        /* Marks the entry as open, or takes back the hold that hs_pool_hold has added. */
        atomic_fetch_add(&entry->state, ok ? 1 : -2);
    }
    pthread_mutex_unlock(&pool->mutex);
    return ok;
}
