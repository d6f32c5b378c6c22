/* The heap, bulk buffers and arenas. */
#include "base/memory.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BUFFER_ALIGNMENT = 64, FIRST_BLOCK_BYTES = 2048, ARENA_BLOCK_BYTES = 64 * 1024 };
#define HUGE_PAGE_BYTES (2 * HS_MIB)

/* Under AddressSanitizer every buffer comes from the heap, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
#define MAPPED_BUFFER_BYTES INT64_MAX
#else
#define MAPPED_BUFFER_BYTES (256 * HS_KIB)
#endif

/* This header lies just before each buffer, and says how to release it. */
typedef struct {
    void *start;
    size_t mapped_bytes; /* 0 if the buffer came from calloc */
    int64_t bytes;       /* as requested */
} buffer_header;

/* A job in batches releases and allocates the same few buffers in every pass, and clearing one
 * costs far less than the page faults of a new mapping. The latest are therefore kept, oldest
 * first. Nobody waits for the mutex, since after fork() the thread that holds it may not exist. */
enum { MOST_SPARES = 32 };
#define LARGEST_SPARE_BYTES (4 * HS_MIB)
#define ALL_SPARE_BYTES (16 * HS_MIB)
static struct {
    pthread_mutex_t mutex;
    void *buffers[MOST_SPARES];
    int count;
    int64_t bytes;
} spares = {.mutex = PTHREAD_MUTEX_INITIALIZER};

struct hs_arena_block {
    struct hs_arena_block *previous;
    size_t used, capacity;
    size_t total; /* in an arena's last block, the capacity of all its blocks */
    alignas(max_align_t) char bytes[];
};

static void *out_of_memory(double bytes)
{
    hs_fail("out of memory: could not allocate %.0f bytes", bytes);
    return NULL;
}

static bool fits(int64_t count, size_t size)
{
    return count >= 0 && (double)count * (double)size < 0x1p62;
}

void *hs_allocate(int64_t count, size_t size)
{
    size_t bytes = (size_t)count * size;
    void *memory = fits(count, size) ? calloc(bytes ? bytes : 1, 1) : NULL;
    return memory ? memory : out_of_memory((double)count * (double)size);
}

static buffer_header header_of(const void *buffer)
{
    buffer_header header;
    memcpy(&header, (const char *)buffer - sizeof header, sizeof header);
    return header;
}

static void unmap(void *buffer)
{
    buffer_header header = header_of(buffer);
    munmap(header.start, header.mapped_bytes);
}

/* The caller holds the mutex. */
static void *remove_spare(int k)
{
    void *buffer = spares.buffers[k];
    spares.bytes -= header_of(buffer).bytes;
    for (spares.count--; k < spares.count; k++)
        spares.buffers[k] = spares.buffers[k + 1];
    return buffer;
}

static void *take_spare(int64_t bytes)
{
    if (pthread_mutex_trylock(&spares.mutex) != 0)
        return NULL;
    int k = spares.count - 1;
    while (k >= 0 && header_of(spares.buffers[k]).bytes != bytes)
        k--;
    void *buffer = k >= 0 ? remove_spare(k) : NULL;
    pthread_mutex_unlock(&spares.mutex);
    return buffer;
}

static bool keep_spare(void *buffer, int64_t bytes)
{
    if (bytes > LARGEST_SPARE_BYTES || pthread_mutex_trylock(&spares.mutex) != 0)
        return false;
    while (spares.count == MOST_SPARES || spares.bytes + bytes > ALL_SPARE_BYTES)
        unmap(remove_spare(0));
    spares.buffers[spares.count++] = buffer;
    spares.bytes += bytes;
    pthread_mutex_unlock(&spares.mutex);
    return true;
}

void *hs_buffer_allocate(int64_t bytes)
{
    if (!fits(bytes, 1))
        return out_of_memory((double)bytes);
    void *spare = bytes >= MAPPED_BUFFER_BYTES ? take_spare(bytes) : NULL;
    if (spare)
        return memset(spare, 0, (size_t)bytes);
    size_t alignment = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : BUFFER_ALIGNMENT;
    size_t padded = (size_t)bytes + alignment + sizeof(buffer_header);
    buffer_header header = {.mapped_bytes = bytes >= MAPPED_BUFFER_BYTES ? padded : 0,
                            .bytes = bytes};
    header.start = header.mapped_bytes ? mmap(NULL, padded, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                       : calloc(padded, 1);
    if (header.mapped_bytes ? header.start == MAP_FAILED : !header.start)
        return out_of_memory((double)bytes);
    char *buffer = (char *)header.start + sizeof header;
    buffer += (alignment - (uintptr_t)buffer % alignment) % alignment;
    if (header.mapped_bytes && alignment == HUGE_PAGE_BYTES)
        madvise(buffer, (size_t)bytes, MADV_HUGEPAGE);
    memcpy(buffer - sizeof header, &header, sizeof header);
    return buffer;
}

void hs_buffer_release(void *buffer)
{
    if (!buffer)
        return;
    buffer_header header = header_of(buffer);
    if (!header.mapped_bytes)
        free(header.start);
    else if (!keep_spare(buffer, header.bytes))
        unmap(buffer);
}

void *hs_arena_allocate(hs_arena *arena, int64_t count, size_t size)
{
    if (!fits(count, size))
        return out_of_memory((double)count * (double)size);
    size_t bytes = ((size_t)count * size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct hs_arena_block *block = arena->last;
    if (!block || block->capacity - block->used < bytes) {
        size_t usual = block ? 2 * block->capacity : FIRST_BLOCK_BYTES;
        usual = usual < ARENA_BLOCK_BYTES ? usual : ARENA_BLOCK_BYTES;
        bool large = bytes > usual / 2;
        size_t capacity = large ? bytes : usual;
        block = hs_allocate(1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->capacity = capacity;
        size_t total = (size_t)hs_arena_bytes(arena) + capacity;
        /* A large item gets a block of its own. That is linked behind the current block, whose free
         * space then still serves small items. */
        struct hs_arena_block **link = large && arena->last ? &arena->last->previous : &arena->last;
        block->previous = *link;
        *link = block;
        arena->last->total = total;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *hs_arena_copy(hs_arena *arena, const void *from, size_t bytes)
{
    void *copy = hs_arena_allocate(arena, 1, bytes);
    return copy && bytes ? memcpy(copy, from, bytes) : copy;
}

char *hs_arena_format(hs_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int64_t bytes = (int64_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = hs_arena_allocate(arena, bytes > 0 ? bytes : -1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)bytes, format, arguments);
    va_end(arguments);
    return text;
}

void hs_arena_give_back(hs_arena *arena, void *item, size_t bytes)
{
    if (bytes <= ARENA_BLOCK_BYTES / 2)
        return;
    for (struct hs_arena_block *after = arena->last; after->previous; after = after->previous) {
        struct hs_arena_block *block = after->previous;
        if (block->bytes == item) {
            after->previous = block->previous;
            arena->last->total -= block->capacity;
            free(block);
            return;
        }
    }
}

int64_t hs_arena_bytes(const hs_arena *arena)
{
    return arena->last ? (int64_t)arena->last->total : 0;
}

void hs_arena_free(hs_arena *arena)
{
    while (arena->last) {
        struct hs_arena_block *block = arena->last;
        arena->last = block->previous;
        free(block);
    }
}

bool hs_list_reserve(hs_arena *arena, void *items, int32_t count, int32_t *capacity, size_t size)
{
    if (count < *capacity)
        return true;
    if (count > INT32_MAX / 2)
        return hs_fail("a list grew past %d items", count);
    /* Most lists of large items, such as a scan's columns, hold only one or two. */
    int32_t grown = count ? 2 * count : size > 128 ? 1 : 4;
    void *before = NULL;
    void *after = hs_arena_allocate(arena, grown, size);
    if (!after)
        return false;
    memcpy(&before, items, sizeof before);
    if (count)
        memcpy(after, before, (size_t)count * size);
    memcpy(items, &after, sizeof after);
    *capacity = grown;
    return true;
}
