/* Allocation. Whatever returns NULL or false here has recorded the error. */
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

/* Zeroed; the caller frees it. A count of 0 gives a valid pointer. */
void *hs_allocate(int64_t count, size_t size);

/* For bulk data: zeroed, aligned to 64 bytes, and resident only once touched. Large buffers get
 * huge pages, and go back to the system when released. */
void *hs_buffer_allocate(int64_t bytes);
void hs_buffer_release(void *buffer);

/* Many small things that are freed together. All zeros is an empty arena. Not for two threads. */
typedef struct {
    struct hs_arena_block *last;
} hs_arena;

/* Zeroed, and aligned for any type. */
void *hs_arena_allocate(hs_arena *arena, int64_t count, size_t size);
void *hs_arena_copy(hs_arena *arena, const void *from, size_t bytes);
char *hs_arena_format(hs_arena *arena, const char *format, ...) HS_PRINTF(2);
void hs_arena_free(hs_arena *arena);
#define HS_NEW(arena, Type, count) ((Type *)hs_arena_allocate(arena, count, sizeof(Type)))

/* A growing array in an arena. All zeros is an empty one. Its items move as it grows. */
#define HS_LIST(Type)            \
    struct {                     \
        Type *items;             \
        int32_t count, capacity; \
    }
bool hs_list_reserve(hs_arena *arena, void *items, int32_t count, int32_t *capacity, size_t size);
#define HS_APPEND(arena, list, ...)                                           \
    (hs_list_reserve(arena, &(list)->items, (list)->count, &(list)->capacity, \
                     sizeof(__typeof__(*(list)->items))) &&                   \
     ((list)->items[(list)->count] = (__VA_ARGS__), ++(list)->count))

#ifdef __cplusplus
}
#endif

#endif
