/* Converts between a file's byte order and the machine's. */
#ifndef HS_INPUT_MODEL_BYTE_ORDER_H
#define HS_INPUT_MODEL_BYTE_ORDER_H

#include "input/model/object.h"

/* Reverses `count` elements of 2, 4 or 8 bytes, each `stride` bytes after the last. */
void hs_swap_bytes(void *elements, int64_t count, int64_t stride, int size);
/* Evenly spaced stretches of consecutive elements. The strides are in bytes. */
typedef struct {
    int64_t count, bytes, to_stride, from_stride;
} hs_runs;

/* Copies runs of elements of 2, 4 or 8 bytes, and reverses each element on the way. */
void hs_copy_swapped(void *to, const void *from, hs_runs runs, int size);
/* Swaps, in place, those fields of `count` records that are not stored in native byte order. The
 * same call converts in either direction. */
void hs_swap_records(const hs_record *record, void *records, int64_t count);

#endif
