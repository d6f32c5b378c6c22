/* Detects input files that are replaced or rewritten while a job depends on them.
 *
 * A stamp is a file's inode number, size and modification time. A rank stamps each file when it
 * first examines or opens it, and compares only with its own stamps. Inode numbers therefore need
 * not agree between nodes, each node may have its own copy of an input, and the ranks share the
 * cost as they share the files. */
#ifndef HS_INPUT_MODEL_STAMPS_H
#define HS_INPUT_MODEL_STAMPS_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/memory.h"

/* One rank's stamps. Any thread may use them. */
typedef struct {
    pthread_mutex_t mutex;
    hs_arena arena;
    struct hs_stamp *first, *last; /* in the order in which they were taken */
    struct hs_stamp **slots;       /* a hash table by name, with linear probing */
    int64_t count, capacity;
} hs_stamps;

void hs_stamps_start(hs_stamps *stamps);
void hs_stamps_end(hs_stamps *stamps);

/* Stamps a file that is about to be read, given its status. Fails if it differs from an earlier
 * stamp. The name must last as long as the stamps. */
bool hs_stamp_status(hs_stamps *stamps, const char *name, const struct stat *status);
/* Stamps a file unless it has a stamp already. An absent file is left for whoever opens it to
 * report. The name is copied unless it `lasts` as long as the stamps. */
bool hs_stamp_file(hs_stamps *stamps, const char *name, bool lasts);
/* Exempts a file from the checks. This is for a file that the host application has open for
 * writing, which even our own calls can change by making HDF5 flush its caches. */
void hs_stamp_exempt(hs_stamps *stamps, const char *name);

/* Fails, naming the first file that is no longer as it was stamped. */
bool hs_stamps_unchanged(hs_stamps *stamps);

#endif
