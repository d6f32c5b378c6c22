/* The pool is a short list of blocks. One that finds no place in it is simply allocated and freed.
 */
#include "cuda/device/pool.h"

#include <pthread.h>
#include <string.h>

#include "base/integers.h"
#include "base/memory.h"

enum { MOST_BLOCKS = 64 };
/* Idle blocks are lost to the application, so they may take only this much. */
static const int64_t most_idle_bytes[] = {
    [HS_DEVICE_MEMORY] = 1024 * HS_MIB, [HS_PINNED_MEMORY] = 64 * HS_MIB};

typedef struct {
    void *memory; /* NULL in a vacant entry */
    int64_t bytes;
    hs_memory_kind kind;
    int device;
    int64_t released; /* the count of releases when it became idle, or 0 while it is in use */
} pooled_block;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pooled_block blocks[MOST_BLOCKS];
static int64_t idle_bytes[2], releases;
static int keepers;

static void free_memory(hs_memory_kind kind, void *memory)
{
    (void)(kind == HS_PINNED_MEMORY ? cudaFreeHost(memory) : cudaFree(memory));
}

/* Frees the block that has been idle for longest. Returns its entry, or NULL if none is idle. */
static pooled_block *free_oldest(void)
{
    pooled_block *oldest = NULL;
    for (pooled_block *block = blocks; block < blocks + MOST_BLOCKS; block++) {
        if (block->released > 0 && (!oldest || block->released < oldest->released))
            oldest = block;
    }
    if (oldest) {
        free_memory(oldest->kind, oldest->memory);
        idle_bytes[oldest->kind] -= oldest->bytes;
        *oldest = (pooled_block){0};
    }
    return oldest;
}

static bool free_all_idle(void)
{
    bool freed = false;
    pthread_mutex_lock(&mutex);
    while (free_oldest())
        freed = true;
    pthread_mutex_unlock(&mutex);
    return freed;
}

static pooled_block *entry_of(const void *memory)
{
    for (pooled_block *block = blocks; block < blocks + MOST_BLOCKS; block++) {
        if (block->memory == memory)
            return block;
    }
    return NULL;
}

static void *take_idle(const pooled_block *wanted)
{
    void *memory = NULL;
    pthread_mutex_lock(&mutex);
    for (pooled_block *block = blocks; !memory && block < blocks + MOST_BLOCKS; block++) {
        if (block->released > 0 && block->bytes == wanted->bytes && block->kind == wanted->kind &&
            block->device == wanted->device) {
            idle_bytes[block->kind] -= block->bytes;
            block->released = 0;
            memory = block->memory;
        }
    }
    pthread_mutex_unlock(&mutex);
    return memory;
}

static void enter(const pooled_block *block)
{
    pthread_mutex_lock(&mutex);
    if (keepers > 0 && block->bytes <= most_idle_bytes[block->kind]) {
        pooled_block *entry = entry_of(NULL);
        if (entry || (entry = free_oldest()))
            *entry = *block;
    }
    pthread_mutex_unlock(&mutex);
}

static cudaError_t allocate(pooled_block *block)
{
    return block->kind == HS_PINNED_MEMORY ? cudaMallocHost(&block->memory, (size_t)block->bytes)
                                           : cudaMalloc(&block->memory, (size_t)block->bytes);
}

cudaError_t hs_pool_allocate(hs_memory_kind kind, int64_t bytes, void **memory)
{
    pooled_block block = {.bytes = hs_max(bytes, 1), .kind = kind};
    cudaError_t status = cudaGetDevice(&block.device);
    *memory = status ? NULL : take_idle(&block);
    if (status || *memory)
        return status;
    status = allocate(&block);
    if (status == cudaErrorMemoryAllocation && free_all_idle()) {
        (void)cudaGetLastError();
        status = allocate(&block);
    }
    if (!status) {
        enter(&block);
        *memory = block.memory;
    }
    return status;
}

void hs_pool_release(hs_memory_kind kind, void *memory)
{
    if (!memory)
        return;
    (void)cudaDeviceSynchronize();
    pthread_mutex_lock(&mutex);
    pooled_block *block = entry_of(memory);
    bool is_kept = block && keepers > 0;
    if (is_kept) {
        block->released = ++releases;
        idle_bytes[kind] += block->bytes;
        while (idle_bytes[kind] > most_idle_bytes[kind])
            (void)free_oldest();
    } else if (block) {
        *block = (pooled_block){0};
    }
    pthread_mutex_unlock(&mutex);
    if (!is_kept)
        free_memory(kind, memory);
}

void hs_pool_keep_released(bool keeps)
{
    pthread_mutex_lock(&mutex);
    keepers += keeps ? 1 : -1;
    while (!keeps && free_oldest())
        continue;
    /* A reset may now free the blocks that are in use, and give their addresses to others. */
    if (keepers == 0)
        memset(blocks, 0, sizeof blocks);
    pthread_mutex_unlock(&mutex);
}
