/* Batches of stored chunks, on their way through a GPU's decoders into the input buffers.
 *
 * Two batches are in flight. While the GPU decodes one, the thread reads the next and sends it on a
 * second stream. The calls for one batch are:
 *
 *   hs_add_slab        for each of its slabs
 *   hs_start_decoding  once the batch before it is finished, and the input buffers are free
 *   hs_finish_decoding at any later time, best after the next batch has been sent */
#ifndef HS_RUN_GPU_BATCHES_H
#define HS_RUN_GPU_BATCHES_H

#include "base/suballocator.h"
#include "input/read/chunked/stored_chunks.h"
#include "run/gpu/uploader.h"
#include "run/input_buffer.h"

enum { HS_MOST_BACKGROUNDS = 32 };

typedef struct {
    hs_encoded_chunk *chunks;
    /* Backgrounds are copied before the decoding, and placements after it. */
    hs_strided_copy *backgrounds, *placements;
    int32_t chunk_count, background_count, placement_count;
    int64_t ring_start; /* Where its stored bytes begin, counted as `ring_end` is. */
    int64_t work_bytes; /* What it takes of the work area. */
} hs_decoding_batch;

typedef struct {
    hs_executor *executor; /* It decodes, and evaluates what was decoded. */
    hs_executor *sender;   /* It copies the stored bytes. */
    hs_reader *reader;
    hs_uploader *uploader;

    int32_t capacity; /* The most chunks in a batch. */
    hs_decoding_batch filling, decoding;
    uint8_t *rejected; /* In pinned memory, for each chunk that is being decoded. */

    /* The stored bytes of both batches lie in a ring buffer on the GPU. */
    char *ring;
    int64_t ring_bytes;
    int64_t ring_end;  /* All the bytes that were ever reserved. */
    int64_t ring_busy; /* Bytes from this count on may still be needed. */
    /* The decoders' scratch, and the chunks that cannot be decoded straight into their place. */
    char *work;
    int64_t work_bytes;
    hs_encoded_chunk *device_chunks;
    hs_strided_copy *device_copies;
} hs_batches;

/* Makes room in each batch for this many more of a fetch's chunks. The sizes start as zeros. */
void hs_size_batches(hs_batches *batches, const hs_fetch *fetch, int64_t chunks);
void hs_lay_out_batches(hs_batches *batches, hs_suballocator *host, hs_suballocator *device);

/* Sends the stored chunks of an input's slab, as part of the batch that is being filled. A slab
 * that is declined leaves the batch as it was. */
hs_visit_outcome hs_add_slab(hs_batches *batches, const hs_input_buffer *input);
/* Whether any chunks have been added since decoding last started. */
bool hs_has_chunks(const hs_decoding_batch *batch);
bool hs_start_decoding(hs_batches *batches);
/* Waits for the decoders. If they rejected no chunk, it sets *sound and queues the placements. */
bool hs_finish_decoding(hs_batches *batches, bool *sound);

/* Forgets the batches of a run that was stopped. */
bool hs_abandon_batches(hs_batches *batches);

#endif
