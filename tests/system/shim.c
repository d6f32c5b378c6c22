/* A preloaded library that makes one of h5sift's own calls fail or stall; see faults.py.
 *
 * SHIM is "CALL COUNT RANK ERRNO". The call of that kind with that count, from 1, writes the
 * process's id into the file "struck". It then fails with ERRNO; or if that is 0, it waits until
 * the file is removed. If COUNT is 0, each call adds a byte to the file "calls" instead. Calls from
 * MPI, HDF5 and other libraries neither count nor fail. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 32 };

static struct {
    uintptr_t start, bytes;
} segments[MAX_SEGMENTS];
static int segment_count;
static char chosen_call[32];
static atomic_long countdown;
static int error_number;
static bool only_counts;

static int note_segments(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    const char *path = *object->dlpi_name ? object->dlpi_name : program_invocation_name;
    for (int k = 0; strstr(basename(path), "h5sift") && k < object->dlpi_phnum; k++) {
        if (object->dlpi_phdr[k].p_type == PT_LOAD && segment_count < MAX_SEGMENTS) {
            segments[segment_count].start = object->dlpi_addr + object->dlpi_phdr[k].p_vaddr;
            segments[segment_count++].bytes = object->dlpi_phdr[k].p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    char *text = getenv("SHIM");
    const char *rank = getenv(getenv("PMIX_RANK") ? "PMIX_RANK" : "PMI_RANK");
    if (!text)
        return;
    size_t length = strcspn(text, " ");
    (void)snprintf(chosen_call, sizeof chosen_call, "%.*s", (int)length, text);
    countdown = strtol(text + length, &text, 10);
    only_counts = countdown == 0;
    long chosen_rank = strtol(text, &text, 10);
    error_number = (int)strtol(text, NULL, 10);
    if (chosen_rank == (rank ? strtol(rank, NULL, 10) : 0))
        dl_iterate_phdr(note_segments, NULL);
}

static bool fails(const char *call, const void *caller)
{
    bool ours = false;
    for (int k = 0; k < segment_count; k++)
        ours = ours || (uintptr_t)caller - segments[k].start < segments[k].bytes;
    if (!ours || strcmp(call, chosen_call) != 0)
        return false;
    if (only_counts) {
        int tally = open("calls", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        if (write(tally, ".", 1) != 1)
            abort();
        close(tally);
    }
    if (atomic_fetch_sub(&countdown, 1) != 1)
        return false;
    int file = open("struck", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dprintf(file, "%d\n", getpid());
    close(file);
    while (!error_number && access("struck", F_OK) == 0)
        usleep(2000);
    errno = error_number;
    return error_number;
}

/* An older dlsym calls calloc, and can do without. */
static void *find_next(const char *name)
{
    static _Thread_local volatile bool finding __attribute__((tls_model("initial-exec")));
    if (finding)
        return NULL;
    finding = true;
    void *function = dlsym(RTLD_NEXT, name);
    finding = false;
    return function;
}

#define INTERPOSE(call, Result, failure, function, parameters, arguments) \
    Result function parameters                                            \
    {                                                                     \
        static __typeof__(function) *next;                                \
        if (!next)                                                        \
            *(void **)&next = find_next(#function);                       \
        if (!next || fails(call, __builtin_return_address(0)))            \
            return failure;                                               \
        return next arguments;                                            \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSE("allocate", void *, NULL, malloc, (size_t bytes), (bytes))
INTERPOSE("allocate", void *, NULL, calloc, (size_t count, size_t size), (count, size))
INTERPOSE("allocate", void *, NULL, realloc, (void *old, size_t bytes), (old, bytes))
INTERPOSE("allocate", char *, NULL, strdup, (const char *text), (text))
INTERPOSE("allocate", void *, MAP_FAILED, mmap,
          (void *at, size_t bytes, int access, int flags, int file, off_t offset),
          (at, bytes, access, flags, file, offset))
INTERPOSE("thread", int, errno, pthread_create,
          (pthread_t * thread, const pthread_attr_t *options, void *(*run)(void *), void *context),
          (thread, options, run, context))
INTERPOSE("read", ssize_t, -1, pread, (int file, void *to, size_t bytes, off_t offset),
          (file, to, bytes, offset))
INTERPOSE("write", ssize_t, -1, pwrite, (int file, const void *from, size_t bytes, off_t offset),
          (file, from, bytes, offset))
INTERPOSE("reserve", int, -1, fallocate, (int file, int mode, off_t offset, off_t bytes),
          (file, mode, offset, bytes))
INTERPOSE("sync", int, -1, fdatasync, (int file), (file))
INTERPOSE("rename", int, -1, rename, (const char *from, const char *to), (from, to))

/* Each command of fcntl takes at most one argument. Only the one that locks counts. */
int fcntl(int file, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_OFD_SETLK && fails("lock", __builtin_return_address(0)))
        return -1;
    int (*next)(int, int, ...) = NULL;
    *(void **)&next = find_next("fcntl");
    return next(file, command, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
