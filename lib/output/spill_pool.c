/* Divides a memory budget, and beyond it one scratch file, among the stores' spill buffers. */
#include "output/spill_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/integers.h"
#include "base/memory.h"
#include "base/system.h"

#define FIRST_EXTENT_BYTES INT64_C(256) /* A job may have thousands of small stores. */
#define HUGE_PAGE_BYTES (2 * HS_MIB)
/* Addresses from here on are in the spill file. */
#define SPILLED (INT64_C(1) << 62)

struct hs_spill_pool {
    pthread_mutex_t mutex;
    int64_t memory;
    int64_t free_memory; /* what the spill buffers may still take */
    void *workspace;
    int64_t workspace_bytes;

    hs_arena arena;
    const char *scratch, *file_name;
    int file; /* -1 until it is needed */
    int64_t spilled_bytes;
    int spilled_buffers;
};

hs_spill_pool *hs_spill_pool_create(int64_t memory, const char *scratch)
{
    hs_spill_pool *pool = hs_allocate(1, sizeof *pool);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->mutex, NULL);
    pool->file = -1;
    pool->memory = hs_max(memory, 0);
    /* An eighth of the budget is set aside for reading ahead and for the stores' lists of
     * blocks. */
    pool->free_memory = pool->memory - pool->memory / 8;
    pool->scratch = hs_arena_format(&pool->arena, "%s", scratch);
    pool->file_name =
        hs_arena_format(&pool->arena, "the scratch file in %s (see --scratch)", scratch);
    if (pool->scratch && pool->file_name)
        return pool;
    hs_spill_pool_destroy(pool);
    return NULL;
}

void hs_spill_pool_destroy(hs_spill_pool *pool)
{
    if (!pool)
        return;
    if (pool->file >= 0)
        close(pool->file);
    hs_buffer_release(pool->workspace);
    hs_arena_free(&pool->arena);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

int64_t hs_spill_pool_spilled_bytes(const hs_spill_pool *pool)
{
    return pool->spilled_bytes;
}

int64_t hs_spill_pool_readahead_bytes(const hs_spill_pool *pool)
{
    return pool->memory / 16;
}

void *hs_spill_pool_workspace(hs_spill_pool *pool, int64_t bytes)
{
    if (bytes > pool->workspace_bytes) {
        hs_buffer_release(pool->workspace);
        pool->workspace = hs_buffer_allocate(bytes);
        pool->workspace_bytes = pool->workspace ? bytes : 0;
    }
    return pool->workspace;
}

/* ---- Reserving space ---- */

static int64_t extent_end(int extent)
{
    return FIRST_EXTENT_BYTES << extent;
}

static int extent_of(int64_t address)
{
    int extent = 0;
    while (address >= extent_end(extent))
        extent++;
    return extent;
}

/* Memory counts against the budget once it is touched. In the larger extents, touching one byte
 * makes a whole huge page resident. */
static int64_t resident_bytes(int64_t used)
{
    return used <= HUGE_PAGE_BYTES ? used : hs_ceil_div(used, HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES;
}

static bool extend(hs_spill_buffer *buffer)
{
    int extent = extent_of(buffer->capacity);
    int64_t end = hs_min(extent_end(extent), buffer->pool->memory);
    buffer->extents[extent] = hs_buffer_allocate(end - buffer->capacity);
    if (buffer->extents[extent])
        buffer->capacity = end;
    return buffer->extents[extent];
}

static bool reserve_memory(hs_spill_buffer *buffer, int64_t bytes, int64_t *address)
{
    int64_t most_used = hs_max(buffer->most_used, buffer->used + bytes);
    int64_t growth = resident_bytes(most_used) - resident_bytes(buffer->most_used);
    if (growth > buffer->pool->free_memory)
        return false;
    while (buffer->capacity < most_used)
        if (!extend(buffer))
            return false;
    buffer->pool->free_memory -= growth;
    buffer->most_used = most_used;
    *address = buffer->used;
    buffer->used += bytes;
    return true;
}

static bool reserve_disk(hs_spill_buffer *buffer, int64_t bytes, int64_t *address)
{
    hs_spill_pool *pool = buffer->pool;
    if (pool->file < 0)
        pool->file = hs_scratch_file(pool->scratch);
    if (pool->file < 0)
        return false;
    pool->spilled_buffers += !buffer->has_spilled;
    buffer->has_spilled = true;
    *address = SPILLED + pool->spilled_bytes;
    pool->spilled_bytes += bytes;
    return true;
}

/* If the system refuses memory, the bytes go to the disk, so that is not an error. */
bool hs_spill_buffer_reserve(hs_spill_buffer *buffer, int64_t bytes, int64_t *address)
{
    pthread_mutex_lock(&buffer->pool->mutex);
    bool ok = reserve_memory(buffer, bytes, address) || reserve_disk(buffer, bytes, address);
    pthread_mutex_unlock(&buffer->pool->mutex);
    return ok;
}

void hs_spill_buffer_clear(hs_spill_buffer *buffer)
{
    hs_spill_pool *pool = buffer->pool;
    pthread_mutex_lock(&pool->mutex);
    if (buffer->has_spilled && --pool->spilled_buffers == 0) {
        close(pool->file);
        pool->file = -1;
        pool->spilled_bytes = 0;
    }
    pthread_mutex_unlock(&pool->mutex);
    buffer->has_spilled = false;
    buffer->used = 0;
}

void hs_spill_buffer_release(hs_spill_buffer *buffer)
{
    hs_spill_buffer_clear(buffer);
    for (int extent = 0; extent < HS_MAX_EXTENTS; extent++)
        hs_buffer_release(buffer->extents[extent]);
    pthread_mutex_lock(&buffer->pool->mutex);
    buffer->pool->free_memory += resident_bytes(buffer->most_used);
    pthread_mutex_unlock(&buffer->pool->mutex);
}

/* ---- Reading and writing ---- */

/* Returns the memory at an address, and shortens *bytes so that they end within the same extent. */
static char *locate(const hs_spill_buffer *buffer, int64_t address, int64_t *bytes)
{
    int extent = extent_of(address);
    *bytes = hs_min(*bytes, extent_end(extent) - address);
    return buffer->extents[extent] + (extent ? address - extent_end(extent) / 2 : address);
}

const void *hs_spill_buffer_view(const hs_spill_buffer *buffer, int64_t address, int64_t bytes)
{
    if (address >= SPILLED)
        return NULL;
    int64_t length = bytes;
    const char *memory = locate(buffer, address, &length);
    return length == bytes ? memory : NULL;
}

bool hs_spill_buffer_write(const hs_spill_buffer *buffer, int64_t address, const void *from,
                           int64_t bytes)
{
    const hs_spill_pool *pool = buffer->pool;
    if (address >= SPILLED)
        return hs_write_at(pool->file, pool->file_name, from, bytes, address - SPILLED);
    for (int64_t done = 0, length = 0; (length = bytes - done) > 0; done += length) {
        char *memory = locate(buffer, address + done, &length);
        memcpy(memory, (const char *)from + done, (size_t)length);
    }
    return true;
}

bool hs_spill_buffer_read(const hs_spill_buffer *buffer, int64_t address, void *to, int64_t bytes)
{
    const hs_spill_pool *pool = buffer->pool;
    if (address >= SPILLED)
        return hs_read_at(pool->file, pool->file_name, to, bytes, address - SPILLED);
    for (int64_t done = 0, length = 0; (length = bytes - done) > 0; done += length) {
        const char *memory = locate(buffer, address + done, &length);
        memcpy((char *)to + done, memory, (size_t)length);
    }
    return true;
}
