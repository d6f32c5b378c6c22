/* Memory allocation: the heap, large buffers for data, arenas and growing lists. A function here
 * that returns NULL or false has already recorded the error. */
#ifndef HS_BASE_MEMORY_H
#define HS_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HS_KIB INT64_C(1024)
#define HS_MIB (1024 * HS_KIB)
#define HS_GIB (1024 * HS_MIB)
#define HS_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Allocates zeroed memory, like calloc, which the caller frees with free(). A count of 0 gives a
 * valid pointer. */
void *hs_allocate(int64_t count, size_t size);

/* Allocates a buffer for bulk data, zeroed and aligned to 64 bytes. A large buffer is mapped
 * directly, so it occupies memory only once it is touched, and can use huge pages. The release,
 * which also accepts NULL, returns it to the system, except for 16 MiB that are kept for reuse. */
void *hs_buffer_allocate(int64_t bytes);
void hs_buffer_release(void *buffer);

/* An arena serves many small allocations that are all freed together. A zero-initialized arena is
 * empty. It is not thread-safe. */
typedef struct {
    struct hs_arena_block *last;
} hs_arena;

/* Allocates zeroed memory that is aligned for any type. */
void *hs_arena_allocate(hs_arena *arena, int64_t count, size_t size);
/* Returns a copy of the bytes in the arena. */
void *hs_arena_copy(hs_arena *arena, const void *from, size_t bytes);
/* Returns a text in the arena, formatted as by printf. */
char *hs_arena_format(hs_arena *arena, const char *format, ...) HS_PRINTF(2);
/* Returns the memory that the arena has taken from the heap. */
int64_t hs_arena_bytes(const hs_arena *arena);
/* Frees all that was allocated from the arena, which can then be used again. */
void hs_arena_free(hs_arena *arena);
/* Frees one item early, if it is so large that it has a block to itself. */
void hs_arena_give_back(hs_arena *arena, void *item, size_t bytes);
#define HS_NEW(arena, Type, count) ((Type *)hs_arena_allocate(arena, count, sizeof(Type)))

/* Declares a growing array in an arena. A zero-initialized list is empty. Appending may move the
 * items, so pointers to them do not last. */
#define HS_LIST(Type)            \
    struct {                     \
        Type *items;             \
        int32_t count, capacity; \
    }
/* Makes space for one more item, for HS_APPEND. `items` is the address of the list's pointer. */
bool hs_list_reserve(hs_arena *arena, void *items, int32_t count, int32_t *capacity, size_t size);
/* Appends an item to the list, and evaluates to false if memory runs out. */
#define HS_APPEND(arena, list, ...)                                           \
    (hs_list_reserve(arena, &(list)->items, (list)->count, &(list)->capacity, \
                     sizeof(__typeof__(*(list)->items))) &&                   \
     ((list)->items[(list)->count] = (__VA_ARGS__), ++(list)->count))

#ifdef __cplusplus
}
#endif

#endif
