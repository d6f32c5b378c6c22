/* Counts allocations, by standing in for glibc's functions. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api.h"

static atomic_bool counting;
static atomic_bool only_the_library;
static _Atomic int64_t calls;

void start_counting_allocations(bool library_only)
{
    calls = 0;
    only_the_library = library_only;
    counting = true;
}

#ifdef TEST_WITHOUT_COUNTING
int64_t stop_counting_allocations(void)
{
    return -1;
}
#else
int64_t stop_counting_allocations(void)
{
    counting = false;
    return calls;
}

static void count_call(const void *caller)
{
    Dl_info where;
    if (counting &&
        (!only_the_library || (dladdr(caller, &where) && strstr(where.dli_fname, "libh5sift"))))
        calls++;
}

#define EXPORTED __attribute__((visibility("default")))
#define COUNTED(value) (count_call(__builtin_return_address(0)), (value))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

EXPORTED void *malloc(size_t size)
{
    return COUNTED(__libc_malloc(size));
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return COUNTED(__libc_calloc(nmemb, size));
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    return COUNTED(__libc_realloc(ptr, size));
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return COUNTED(__libc_memalign(alignment, size));
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    *memptr = COUNTED(__libc_memalign(alignment, size));
    return *memptr ? 0 : ENOMEM;
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    return COUNTED((void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset));
}
#endif
