/* A bounded pool of resources, such as file descriptors, that are opened on first use and shared
 * between threads.
 *
 * The owner of a resource embeds an hs_pool_entry. A thread calls hs_pool_hold before it uses the
 * resource and hs_pool_release afterwards. In between, the resource cannot be closed. */
#ifndef HS_INPUT_READ_POOL_H
#define HS_INPUT_READ_POOL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* One resource. It starts as all zeros apart from `owner`, which means closed. */
typedef struct hs_pool_entry {
    void *owner;
    int64_t cost;
    atomic_int state; /* bit 0: it is open; the higher bits count the threads that hold it */
    bool opening;
    struct hs_pool_entry *next, *previous;
} hs_pool_entry;

/* When the pool is full, it closes the entries that have been open longest and are not held. */
typedef struct {
    void (*close)(void *owner);
    int64_t limit;     /* on the total cost of the open entries */
    int64_t min_count; /* this many entries may stay open whatever they cost */
    int64_t cost, count;
    hs_pool_entry *first, *last;
    pthread_mutex_t mutex;
    pthread_cond_t opened;
} hs_pool;

/* Initialises a pool, which calls `close` with an entry's owner when it evicts the entry. */
void hs_pool_start(hs_pool *pool, void (*close)(void *owner), int64_t limit, int64_t min_count);
/* Closes every entry. No other thread may still be using the pool. */
void hs_pool_end(hs_pool *pool);

/* Closes an entry if it is open, so that its owner can be freed. No thread may hold it. */
void hs_pool_remove(hs_pool *pool, hs_pool_entry *entry);

/* Opens the resource of the entry's owner, and may set the entry's cost. It runs without the pool's
 * lock, so other entries can be opening at the same time. */
typedef bool hs_pool_opener(hs_pool_entry *entry, void *context);

/* The slow path of hs_pool_hold, which is its only caller. */
bool hs_pool_open(hs_pool *pool, hs_pool_entry *entry, hs_pool_opener *open, void *context);

/* Opens the entry if need be, and on success keeps it open until hs_pool_release. It takes no lock
 * if the entry is already open. */
static inline bool hs_pool_hold(hs_pool *pool, hs_pool_entry *entry, hs_pool_opener *open,
                                void *context)
{
    return (atomic_fetch_add(&entry->state, 2) & 1) || hs_pool_open(pool, entry, open, context);
}

static inline void hs_pool_release(hs_pool_entry *entry)
{
    atomic_fetch_sub(&entry->state, 2);
}

#endif
