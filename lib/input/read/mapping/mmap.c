/* Keeps the process's mappings in a fixed table, which the SIGBUS handler can search without a
 * lock. */
#include "input/read/mapping/mmap.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "base/system.h"

#define MIN_FILE_BYTES (16 * HS_MIB)
/* Mapped pages count towards the resident set, so they are dropped whenever this much has been
 * viewed. Dropping them interrupts every core (a TLB shootdown), so it is not done for each
 * tile. */
#define RESIDENT_BYTES (64 * HS_MIB)
#define HUGE_PAGE_BYTES (2 * HS_MIB)
enum { MAX_MAPPINGS = 256 };

typedef enum { UNKNOWN_PAGES, SMALL_PAGES, HUGE_PAGES } page_kind;

struct hs_mmap {
    char *_Atomic start; /* NULL while the entry is free */
    int64_t bytes;
    int descriptor;
    atomic_bool broken, touched;
    _Atomic page_kind pages;
};

static hs_mmap mappings[MAX_MAPPINGS];
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t viewed_bytes;
static struct sigaction earlier_action;

/* After the zeros are mapped, the faulting instruction runs again and succeeds. A fault outside our
 * mappings is passed on to the handler that was there before. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t address = (uintptr_t)info->si_addr;
    for (hs_mmap *mapping = mappings; mapping < mappings + MAX_MAPPINGS; mapping++) {
        char *start = mapping->start;
        if (!start || address - (uintptr_t)start >= (uintptr_t)mapping->bytes)
            continue;
        mapping->broken = true;
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
        if (mmap(start, (size_t)mapping->bytes, PROT_READ, flags, -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(number, &earlier_action, NULL);
    (void)raise(number);
}

static void catch_bus_errors(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &earlier_action);
}

hs_mmap *hs_mmap_open(int descriptor, int64_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (bytes < hs_environment_number("H5SIFT_MAP_BYTES", MIN_FILE_BYTES))
        return NULL;
    pthread_once(&once, catch_bus_errors);
    pthread_mutex_lock(&table_mutex);
    hs_mmap *mapping = mappings;
    while (mapping < mappings + MAX_MAPPINGS && mapping->start)
        mapping++;
    void *start = mapping < mappings + MAX_MAPPINGS
                      ? mmap(NULL, (size_t)bytes, PROT_READ, MAP_SHARED, descriptor, 0)
                      : MAP_FAILED;
    if (start != MAP_FAILED) {
        mapping->bytes = bytes;
        mapping->descriptor = descriptor;
        mapping->broken = mapping->touched = false;
        mapping->pages = UNKNOWN_PAGES;
        mapping->start = start;
    }
    pthread_mutex_unlock(&table_mutex);
    return start == MAP_FAILED ? NULL : mapping;
}

void hs_mmap_close(hs_mmap *mapping)
{
    if (!mapping)
        return;
    pthread_mutex_lock(&table_mutex);
    munmap(atomic_exchange(&mapping->start, NULL), (size_t)mapping->bytes);
    pthread_mutex_unlock(&table_mutex);
}

/* This is safe while other threads use the pages, which they then simply fault in again. */
static void drop_resident_pages(void)
{
    pthread_mutex_lock(&table_mutex);
    for (hs_mmap *mapping = mappings; mapping < mappings + MAX_MAPPINGS; mapping++) {
        if (mapping->start && atomic_exchange(&mapping->touched, false))
            madvise(mapping->start, (size_t)mapping->bytes, MADV_DONTNEED);
    }
    pthread_mutex_unlock(&table_mutex);
}

/* Probes the page cache with a read that refuses to block. It also returns false on file systems
 * without RWF_NOWAIT, such as Lustre, where mapping is slow anyway. */
static bool is_cached(const hs_mmap *mapping, int64_t address)
{
    char byte = 0;
    struct iovec one = {.iov_base = &byte, .iov_len = 1};
    return preadv2(mapping->descriptor, &one, 1, address, RWF_NOWAIT) == 1;
}

const char *hs_mmap_view(hs_mmap *mapping, int64_t address, int64_t bytes)
{
    if (address < 0 || bytes > mapping->bytes - address || !is_cached(mapping, address + bytes - 1))
        return NULL;
    int64_t before = atomic_fetch_add(&viewed_bytes, bytes);
    if (before / RESIDENT_BYTES != (before + bytes) / RESIDENT_BYTES)
        drop_resident_pages();
    mapping->touched = true;
    return mapping->start;
}

static long count_page_faults(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

/* Linux has no call that tells, so this counts the faults for two distant bytes of what would be
 * one huge page. */
bool hs_mmap_has_huge_pages(hs_mmap *mapping, int64_t address)
{
    int64_t page = (address / HUGE_PAGE_BYTES + 1) * HUGE_PAGE_BYTES;
    int64_t last = page + HUGE_PAGE_BYTES - 1;
    if (mapping->pages == UNKNOWN_PAGES && page >= 0 && last < mapping->bytes &&
        is_cached(mapping, page) && is_cached(mapping, last)) {
        const volatile char *file = mapping->start;
        pthread_mutex_lock(&table_mutex);
        madvise(mapping->start + page, HUGE_PAGE_BYTES, MADV_DONTNEED);
        long before = count_page_faults();
        (void)file[page];
        (void)file[last];
        mapping->pages = count_page_faults() - before == 1 ? HUGE_PAGES : SMALL_PAGES;
        pthread_mutex_unlock(&table_mutex);
    }
    return mapping->pages == HUGE_PAGES || hs_environment_number("H5SIFT_HUGE_PAGES", 0) != 0;
}

/* The size is checked too, since the rest of the page in which a truncated file ends reads as zeros
 * without raising a signal. */
bool hs_mmap_is_intact(const hs_mmap *mapping)
{
    struct stat status;
    return !mapping->broken && fstat(mapping->descriptor, &status) == 0 &&
           status.st_size >= mapping->bytes;
}
