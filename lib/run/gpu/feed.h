/* Brings the records of one box after another to a GPU. Stored chunks cross the bus as they are
 * where the GPU can decode them (batches.h), and the host reads everything else.
 *
 * For each box, the worker aims the `requested` inputs, and then calls:
 *
 *   hs_feed_send   while the GPU still decodes the box before
 *   hs_feed_load   after it has evaluated that box
 *   hs_feed_await  before it evaluates this one. If `is_decoding`, that is best left until the next
 *                  box has been sent. */
#ifndef HS_RUN_GPU_FEED_H
#define HS_RUN_GPU_FEED_H

#include "run/gpu/batches.h"

typedef struct {
    hs_input_buffer *requested; /* The slabs of the next box. */
    hs_input_buffer *inputs;    /* The same buffers, with the slabs of the box that was loaded. */
    int32_t input_count;
    bool *is_sent; /* For each input, whether its chunks are in the batch that is being filled. */

    hs_uploader uploader;
    hs_batches batches;
    bool is_decoding;
    int rejections; /* Of batches in a row. */

    /* The time spent waiting for the bus, and for the decoders. */
    double send_seconds, decode_seconds;
} hs_feed;

/* The most chunks of one fetch that a batch should have. */
enum { HS_BATCH_CHUNKS = 2048 };

/* Lays out the feed's buffers for boxes of up to this extent, after those of `inputs`. */
void hs_feed_lay_out(hs_feed *feed, const int64_t *extent, hs_suballocator *host,
                     hs_suballocator *device);
/* Allocates the rest. Closing accepts a feed that is partly open, or all zeros. */
bool hs_feed_open(hs_feed *feed, hs_executor *executor, hs_reader *reader, int device);
void hs_feed_close(hs_feed *feed);
/* Forgets what an earlier run has left in flight. */
bool hs_feed_begin(hs_feed *feed);

bool hs_feed_send(hs_feed *feed, const hs_box *box, bool is_whole_box);
bool hs_feed_load(hs_feed *feed);
bool hs_feed_await(hs_feed *feed);

#endif
