/* Gives stored chunks to the GPU's decoders, and checks what they reject and write against the
 * CPU's libraries. */
#ifndef HS_TESTS_DECODER_TRIAL_H
#define HS_TESTS_DECODER_TRIAL_H

#include <zlib.h>

#include "backend.h"
#include "chunk_samples.h"
#include "input/codec/codecs.h"

enum { GUARD_BYTES = 16, GUARD = 0xa5, MOST_TRIALS = 64 };

typedef enum {
    MUST_ACCEPT,
    MAY_REJECT, /* The CPU accepts it, but no compressor wrote it. */
    MUST_REJECT,
    MAY_DO_ANYTHING /* There is no reference here, so only the guards are checked. */
} duty;

typedef struct {
    duty duty;
    uint8_t *expected;
    size_t scratch_bytes;
} trial;

typedef struct {
    const hs_backend *backend;
    hs_scan no_scan;
    hs_executor *executor;
    hs_decoder cpu;
    /* The trials that wait for the next launch. */
    int count;
    hs_encoded_chunk chunks[MOST_TRIALS];
    trial trials[MOST_TRIALS];
} decoder;

/* False if there is no GPU. */
static inline bool open_decoder(decoder *gpu)
{
    *gpu = (decoder){.backend = hs_gpu_backend()};
    if (gpu->backend->count_devices() == 0)
        return false;
    hs_device_info info;
    CHECK(gpu->backend->use_device(0, &info));
    gpu->executor = gpu->backend->open(&gpu->no_scan, &(hs_executor_options){.tile_elements = 1});
    CHECK(gpu->executor);
    return true;
}

static inline void copy_now(decoder *gpu, void *to, const void *from, size_t size)
{
    CHECK(gpu->backend->copy(gpu->executor, to, from, (int64_t)size) &&
          gpu->backend->wait(gpu->executor));
}

/* Each buffer is a separate allocation, so that sanitizers detect an access outside it. */
static inline void *on_device(decoder *gpu, const void *bytes, size_t size, size_t capacity)
{
    uint8_t *padded = new_bytes(capacity, GUARD);
    if (size > 0)
        memcpy(padded, bytes, size);
    void *memory = gpu->backend->allocate((int64_t)capacity);
    CHECK(memory);
    copy_now(gpu, memory, padded, capacity);
    free(padded);
    return memory;
}

/* ---- The reference ---- */

static inline hs_filter filter_of(const hs_encoding *encoding)
{
    if (encoding->codec == HS_CODEC_BITSHUFFLE_LZ4)
        return (hs_filter){HS_BITSHUFFLE, {0, 0, (uint32_t)encoding->element_size, 0, 2}};
    return (hs_filter){.id = encoding->codec == HS_CODEC_LZ4 ? HS_LZ4 : HS_BLOSC};
}

/* Whether this build has the CPU's library for the codec. */
static inline bool has_reference(const hs_encoding *encoding)
{
    hs_filter filter = filter_of(encoding);
    return encoding->codec == HS_CODEC_DEFLATE || encoding->codec == HS_CODEC_NONE ||
           hs_filter_is_built_in(&filter);
}

/* Whether the stream decodes to exactly `capacity` bytes. */
static inline bool undo_codec(hs_decoder *cpu, const hs_encoding *encoding, hs_codec_buffers coded)
{
    if (encoding->codec == HS_CODEC_NONE) {
        memcpy(coded.to, coded.from, (size_t)hs_min(coded.bytes, coded.capacity));
        return coded.bytes == coded.capacity;
    }
    if (encoding->codec == HS_CODEC_DEFLATE) {
        uLongf size = (uLongf)coded.capacity + 1; /* With no room at all, zlib checks no size. */
        return uncompress(coded.to, &size, coded.from, (uLong)coded.bytes) == Z_OK &&
               size == (uLongf)coded.capacity;
    }
    hs_filter filter = filter_of(encoding);
    return hs_undo_filter(cpu, &filter, &coded) == coded.capacity;
}

/* Decodes a chunk in host memory. Returns NULL if the chunk is invalid. */
static inline uint8_t *decode_on_cpu(hs_decoder *cpu, const hs_encoded_chunk *chunk)
{
    int64_t stream_bytes = chunk->stored_bytes;
    if (chunk->encoding.checksum == HS_CHECKSUM_OF_STREAM) {
        if (!ends_with_its_checksum(chunk->stored, (size_t)stream_bytes))
            return NULL;
        stream_bytes -= 4;
    }
    bool has_checksum = chunk->encoding.checksum == HS_CHECKSUM_OF_DATA;
    size_t size = (size_t)chunk->decoded_bytes + (has_checksum ? 4 : 0);
    uint8_t *planes = new_bytes(size + 1, 0);
    uint8_t *data = new_bytes(size, 0);
    bool valid = undo_codec(cpu, &chunk->encoding,
                            (hs_codec_buffers){chunk->stored, stream_bytes, planes, (int64_t)size});
    for (size_t at = 0; at < size; at++)
        data[at] = planes[shuffled_place(at, size, (size_t)chunk->encoding.shuffle)];
    free(planes);
    if (valid && (!has_checksum || ends_with_its_checksum(data, size)))
        return data;
    free(data);
    return NULL;
}

/* ---- Trials ---- */

/* Fetches and releases a buffer, whose guard must be intact. The caller frees the result. */
static inline uint8_t *take_guarded(decoder *gpu, void *memory, size_t size)
{
    uint8_t *bytes = new_bytes(size + GUARD_BYTES, 0);
    copy_now(gpu, bytes, memory, size + GUARD_BYTES);
    for (int at = 0; at < GUARD_BYTES; at++)
        CHECK(bytes[size + at] == GUARD);
    gpu->backend->release(memory);
    return bytes;
}

static inline void check_trial(decoder *gpu, int k, bool rejected)
{
    const hs_encoded_chunk *chunk = &gpu->chunks[k];
    const trial *wanted = &gpu->trials[k];
    size_t size = (size_t)chunk->decoded_bytes;
    uint8_t *decoded = take_guarded(gpu, chunk->decoded, size);
    CHECK(wanted->duty != (rejected ? MUST_ACCEPT : MUST_REJECT));
    CHECK(rejected || !wanted->expected || memcmp(decoded, wanted->expected, size) == 0);
    free(decoded);
    free(wanted->expected);
    free(take_guarded(gpu, chunk->scratch, wanted->scratch_bytes));
    gpu->backend->release((void *)chunk->stored);
}

static inline void run_trials(decoder *gpu)
{
    hs_chunk_batch batch = {.chunks =
                                on_device(gpu, gpu->chunks, sizeof gpu->chunks, sizeof gpu->chunks),
                            .host_chunks = gpu->chunks,
                            .count = gpu->count,
                            .rejected = gpu->backend->allocate_pinned(MOST_TRIALS)};
    CHECK(batch.rejected);
    memset(batch.rejected, 0, MOST_TRIALS);
    CHECK(gpu->backend->decode(gpu->executor, &batch) && gpu->backend->wait(gpu->executor));
    for (int k = 0; k < gpu->count; k++)
        check_trial(gpu, k, batch.rejected[k]);
    gpu->backend->release((void *)batch.chunks);
    gpu->backend->release_pinned(batch.rejected);
    gpu->count = 0;
}

/* Queues a chunk whose `stored` is in host memory. The trial takes over `expected`. */
static inline void queue_trial(decoder *gpu, hs_encoded_chunk chunk, duty must, uint8_t *expected)
{
    if (gpu->count == MOST_TRIALS)
        run_trials(gpu);
    hs_decoding_cost cost = gpu->backend->decoding_cost(&chunk.encoding, chunk.decoded_bytes);
    CHECK(cost.supported);
    chunk.stored = on_device(gpu, chunk.stored, (size_t)chunk.stored_bytes,
                             (size_t)hs_round_up(hs_max(1, chunk.stored_bytes), 16));
    chunk.decoded = on_device(gpu, NULL, 0, (size_t)chunk.decoded_bytes + GUARD_BYTES);
    chunk.scratch = on_device(gpu, NULL, 0, (size_t)cost.scratch_bytes + GUARD_BYTES);
    gpu->trials[gpu->count] = (trial){must, expected, (size_t)cost.scratch_bytes};
    gpu->chunks[gpu->count++] = chunk;
}

/* Queues any chunk, and returns whether the CPU accepts it. Inflate must agree with zlib either
 * way. The decoders of LZ4 are stricter than the libraries. */
static inline bool add_trial(decoder *gpu, hs_encoded_chunk chunk)
{
    if (!has_reference(&chunk.encoding)) {
        queue_trial(gpu, chunk, MAY_DO_ANYTHING, NULL);
        return false;
    }
    uint8_t *expected = decode_on_cpu(&gpu->cpu, &chunk);
    bool valid = expected != NULL;
    bool agrees = chunk.encoding.codec == HS_CODEC_DEFLATE || chunk.encoding.codec == HS_CODEC_NONE;
    queue_trial(gpu, chunk, !valid ? MUST_REJECT : agrees ? MUST_ACCEPT : MAY_REJECT, expected);
    return valid;
}

static inline void close_decoder(decoder *gpu)
{
    run_trials(gpu);
    gpu->backend->close(gpu->executor);
    hs_decoder_free(&gpu->cpu);
}

#endif
