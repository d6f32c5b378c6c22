/* Takes and compares stamps. They leave out a file's ctime, since chmod, a new link or a backup
 * changes that without changing the data. */
#include "input/model/stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/text_map.h"

typedef struct hs_stamp {
    const char *name;
    ino_t inode;
    off_t bytes;
    time_t seconds; /* of its modification time */
    int32_t nanoseconds;
    bool exempt;
    struct hs_stamp *next;
} hs_stamp;

void hs_stamps_start(hs_stamps *stamps)
{
    *stamps = (hs_stamps){.mutex = PTHREAD_MUTEX_INITIALIZER};
}

void hs_stamps_end(hs_stamps *stamps)
{
    pthread_mutex_destroy(&stamps->mutex);
    hs_arena_free(&stamps->arena);
    free((void *)stamps->slots);
}

/* An hs_map would hold another copy of every name. */
static hs_stamp **slot_of(const hs_stamps *stamps, const char *name)
{
    uint64_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = hs_hash_word(hash, (uint8_t)*at);
    for (;; hash++) {
        hs_stamp **slot = &stamps->slots[hash & (uint64_t)(stamps->capacity - 1)];
        if (!*slot || strcmp((*slot)->name, name) == 0)
            return slot;
    }
}

static hs_stamp *find(const hs_stamps *stamps, const char *name)
{
    return stamps->count ? *slot_of(stamps, name) : NULL;
}

static bool grow(hs_stamps *stamps)
{
    int64_t capacity = stamps->capacity ? 2 * stamps->capacity : 16;
    hs_stamp **slots = (hs_stamp **)hs_allocate(capacity, sizeof(hs_stamp *));
    if (!slots)
        return false;
    free((void *)stamps->slots);
    stamps->slots = slots;
    stamps->capacity = capacity;
    for (hs_stamp *stamp = stamps->first; stamp; stamp = stamp->next)
        *slot_of(stamps, stamp->name) = stamp;
    return true;
}

static bool matches(const hs_stamp *stamp, const struct stat *status)
{
    const char *change = NULL;
    if (status->st_ino != stamp->inode)
        change = "replaced";
    else if (status->st_size < stamp->bytes)
        change = "truncated";
    else if (status->st_size > stamp->bytes || status->st_mtim.tv_sec != stamp->seconds ||
             status->st_mtim.tv_nsec != stamp->nanoseconds)
        change = "changed";
    return !change || stamp->exempt ||
           hs_fail("%s was %s during the job: run it again when the file's writer has finished",
                   stamp->name, change);
}

/* A second write within one tick of the file system's clock would leave the modification time
 * unchanged, so a file that has just been written is read only after that tick. A tick lasts a few
 * milliseconds, or a second where times have no fraction, as on Lustre. A time in the future, from
 * a server's skewed clock, is not waited for. */
static void wait_for_next_tick(struct timespec written)
{
    static const struct timespec interval = {.tv_nsec = 1000000};
    const double tick = written.tv_nsec ? 0 : 1;
    const double future = -0.02;
    for (;;) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        double age = ((double)now.tv_sec - (double)written.tv_sec) +
                     1e-9 * (double)(now.tv_nsec - written.tv_nsec);
        if (age > tick || age < future)
            return;
        nanosleep(&interval, NULL);
    }
}

static bool add_stamp(hs_stamps *stamps, const char *name, const struct stat *status)
{
    hs_stamp *stamp = HS_NEW(&stamps->arena, hs_stamp, 1);
    if (!name || !stamp || (2 * stamps->count >= stamps->capacity && !grow(stamps)))
        return false;
    *stamp = (hs_stamp){.name = name,
                        .inode = status->st_ino,
                        .bytes = status->st_size,
                        .seconds = status->st_mtim.tv_sec,
                        .nanoseconds = (int32_t)status->st_mtim.tv_nsec};
    wait_for_next_tick(status->st_mtim);
    *(stamps->last ? &stamps->last->next : &stamps->first) = stamp;
    stamps->last = *slot_of(stamps, name) = stamp;
    stamps->count++;
    return true;
}

bool hs_stamp_status(hs_stamps *stamps, const char *name, const struct stat *status)
{
    pthread_mutex_lock(&stamps->mutex);
    const hs_stamp *stamp = find(stamps, name);
    bool ok = stamp ? matches(stamp, status) : add_stamp(stamps, name, status);
    pthread_mutex_unlock(&stamps->mutex);
    return ok;
}

/* Gets the status through open and fstat. An NFS client answers a plain stat from a cache that may
 * be a minute old, but asks the server on open (close-to-open consistency). */
static bool fresh_status(const char *name, struct stat *status)
{
    int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return stat(name, status) == 0;
    bool ok = fstat(descriptor, status) == 0;
    close(descriptor);
    return ok;
}

bool hs_stamp_file(hs_stamps *stamps, const char *name, bool lasts)
{
    struct stat status;
    pthread_mutex_lock(&stamps->mutex);
    bool ok =
        find(stamps, name) || !fresh_status(name, &status) ||
        add_stamp(stamps, lasts ? name : hs_arena_copy(&stamps->arena, name, strlen(name) + 1),
                  &status);
    pthread_mutex_unlock(&stamps->mutex);
    return ok;
}

void hs_stamp_exempt(hs_stamps *stamps, const char *name)
{
    pthread_mutex_lock(&stamps->mutex);
    hs_stamp *stamp = find(stamps, name);
    if (stamp)
        stamp->exempt = true;
    pthread_mutex_unlock(&stamps->mutex);
}

bool hs_stamps_unchanged(hs_stamps *stamps)
{
    bool ok = true;
    pthread_mutex_lock(&stamps->mutex);
    for (const hs_stamp *stamp = stamps->first; ok && stamp; stamp = stamp->next) {
        struct stat status;
        ok = fresh_status(stamp->name, &status)
                 ? matches(stamp, &status)
                 : hs_fail_errno(errno, "%s went away during the job", stamp->name);
    }
    pthread_mutex_unlock(&stamps->mutex);
    return ok;
}
