/* Brings a box's records to a GPU by double buffering: one pinned buffer is filled from the file
 * while the other is copied. Deflated chunks cross the bus compressed, and the GPU decodes them. */
#ifndef HS_RUN_GPU_FEED_H
#define HS_RUN_GPU_FEED_H

#include "base/suballocator.h"
#include "input/read/reader.h"
#include "run/input_buffer.h"

typedef struct {
    hs_executor *executor;
    hs_reader *reader;
    hs_input_buffer *inputs;
    int32_t input_count;

    int64_t staging_bytes; /* The size of each of the two pinned buffers. */
    char *pinned;
    int current;
    char *target; /* Where the `staged` bytes of the current buffer go on the GPU. */
    int64_t staged;

    /* A batch of encoded chunks. Their compressed bytes fill the pool on the GPU from its start,
     * so that they can be copied together. Scratch and decoded data fill it from its end. */
    int32_t chunk_capacity, chunk_count, placement_count;
    int32_t fewest_chunks; /* The host decodes a slab that has fewer. */
    int64_t pool_bytes, pool_low, pool_high;
    char *pool;
    hs_stored_chunk *listed;
    hs_encoded_chunk *chunks, *device_chunks;
    hs_strided_copy *placements, *device_placements;
    uint8_t *valid, *device_valid;

    int64_t decoded_bytes;
    double decode_seconds;
} hs_feed;

/* The most chunks that a batch should have. */
enum { HS_BATCH_CHUNKS = 2048 };
/* The decoded size of the fetch's chunks if the GPU is to decode them, and otherwise 0. */
int64_t hs_inflated_chunk_bytes(const hs_fetch *fetch);

/* Lays out the feed's buffers for boxes of up to this extent. `inputs` and `input_count` must be
 * set. The caller then points `pinned` at twice `staging_bytes` of pinned memory. */
void hs_feed_lay_out(hs_feed *feed, const int64_t *extent, hs_suballocator *host,
                     hs_suballocator *device);

/* Reads the slab of every stale input, and queues its transfer on the executor. */
bool hs_feed_inputs(hs_feed *feed);

#endif
