/* Copies bytes to a GPU by double buffering: one pinned buffer is filled while the other crosses
 * the bus. */
#ifndef HS_RUN_GPU_UPLOADER_H
#define HS_RUN_GPU_UPLOADER_H

#include "backend.h"

/* It starts as zeros, but for the first two fields. It uses events 0 and 1 of the executors. */
typedef struct {
    int64_t buffer_bytes;
    char *pinned; /* Both buffers. */
    int current;
    hs_executor *senders[2]; /* The executor that copies each buffer, or NULL. */
    char *target;            /* Where the `staged` bytes of the current buffer go on the GPU. */
    int64_t staged;
} hs_uploader;

/* Returns pinned memory which `sender` will copy to `target`, or NULL on failure. Consecutive
 * targets share one copy. Up to twice `buffer_bytes` can be taken, at the price of waiting for both
 * buffers. */
void *hs_stage_upload(hs_uploader *uploader, hs_executor *sender, char *target, int64_t bytes);
/* The most bytes that hs_stage_upload can take for this target without leaving a buffer partly
 * empty. */
int64_t hs_staging_room(const hs_uploader *uploader, const hs_executor *sender, const char *target);
/* Queues the copy of what has been staged. */
bool hs_send_staged(hs_uploader *uploader);

/* Stages and sends any number of bytes. `from` may be reused once it returns. */
bool hs_upload(hs_uploader *uploader, hs_executor *sender, void *target, const void *from,
               int64_t bytes);

#endif
