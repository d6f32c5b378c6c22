/* Gives stored chunks to the GPU's decoder, and checks its verdicts and bytes against zlib's. */
#ifndef HS_TESTS_INFLATE_TRIAL_H
#define HS_TESTS_INFLATE_TRIAL_H

#include <zlib.h>

#include "backend.h"
#include "check.h"

enum { GUARD_BYTES = 16, GUARD = 0xa5, MOST_TRIALS = 64 };

typedef struct {
    const hs_backend *backend;
    hs_scan no_scan;
    hs_executor *executor;
    /* The trials that wait for the next launch. */
    int count;
    hs_encoded_chunk chunks[MOST_TRIALS];
    uint8_t *expected[MOST_TRIALS]; /* NULL for a chunk that must be refused */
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

static inline uint8_t *new_bytes(size_t size, int value)
{
    uint8_t *bytes = malloc(size + 1);
    CHECK(bytes);
    return memset(bytes, value, size);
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

static inline uint32_t fletcher32_of(const uint8_t *bytes, size_t size)
{
    uint32_t low = 0;
    uint32_t high = 0;
    for (size_t at = 0; at < size; at += 2) {
        low += (uint32_t)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0);
        low = (low & 0xffff) + (low >> 16);
        high += low;
        high = (high & 0xffff) + (high >> 16);
    }
    return high << 16 | low;
}

static inline bool ends_with_its_checksum(const uint8_t *bytes, size_t size)
{
    return size >= 4 &&
           memcmp(&(uint32_t){fletcher32_of(bytes, size - 4)}, bytes + size - 4, 4) == 0;
}

/* Where HDF5's shuffle puts byte `at` of `size`. */
static inline size_t shuffled_place(size_t at, size_t size, size_t element_size)
{
    size_t elements = element_size == 0 ? 0 : size / element_size;
    return at < elements * element_size ? at % element_size * elements + at / element_size : at;
}

/* Decodes a chunk in host memory with zlib, as the reference. Returns NULL if the chunk is
 * invalid. */
static inline uint8_t *decode_with_zlib(const hs_encoded_chunk *chunk)
{
    size_t stored_bytes = (size_t)chunk->stored_bytes;
    if (chunk->encoding.checksum == HS_CHECKSUM_OF_STREAM) {
        if (!ends_with_its_checksum(chunk->stored, stored_bytes))
            return NULL;
        stored_bytes -= 4;
    }
    bool has_checksum = chunk->encoding.checksum == HS_CHECKSUM_OF_DATA;
    size_t size = (size_t)chunk->decoded_bytes + (has_checksum ? 4 : 0);
    uint8_t *planes = new_bytes(size + 1, 0);
    uint8_t *data = new_bytes(size, 0);
    uLongf inflated = size + 1;
    bool accepted =
        uncompress(planes, &inflated, chunk->stored, stored_bytes) == Z_OK && inflated == size;
    for (size_t at = 0; at < size; at++)
        data[at] = planes[shuffled_place(at, size, (size_t)chunk->encoding.shuffle)];
    free(planes);
    if (accepted && (!has_checksum || ends_with_its_checksum(data, size)))
        return data;
    free(data);
    return NULL;
}

static inline void check_trial(decoder *gpu, int k, uint8_t accepted)
{
    const hs_encoded_chunk *chunk = &gpu->chunks[k];
    size_t size = (size_t)chunk->decoded_bytes;
    uint8_t *decoded = new_bytes(size + GUARD_BYTES, 0);
    copy_now(gpu, decoded, chunk->decoded, size + GUARD_BYTES);
    CHECK(accepted == (gpu->expected[k] != NULL));
    CHECK(!gpu->expected[k] || memcmp(decoded, gpu->expected[k], size) == 0);
    for (int at = 0; at < GUARD_BYTES; at++)
        CHECK(decoded[size + at] == GUARD);
    free(decoded);
    free(gpu->expected[k]);
    gpu->backend->release((void *)chunk->stored);
    gpu->backend->release(chunk->decoded);
    gpu->backend->release(chunk->scratch);
}

static inline void run_trials(decoder *gpu)
{
    uint8_t accepted[MOST_TRIALS];
    hs_encoded_chunk *chunks = on_device(gpu, gpu->chunks, sizeof gpu->chunks, sizeof gpu->chunks);
    uint8_t *verdicts = on_device(gpu, NULL, 0, sizeof accepted);
    CHECK(gpu->backend->clear(gpu->executor, verdicts, sizeof accepted));
    CHECK(
        gpu->backend->decode(gpu->executor, &(hs_chunk_batch){chunks, gpu->count, 1, 0, verdicts}));
    copy_now(gpu, accepted, verdicts, sizeof accepted);
    for (int k = 0; k < gpu->count; k++)
        check_trial(gpu, k, !accepted[k]);
    gpu->backend->release(chunks);
    gpu->backend->release(verdicts);
    gpu->count = 0;
}

/* Queues a chunk whose `stored` is in host memory, and returns whether the reference accepts it. */
static inline bool add_trial(decoder *gpu, hs_encoded_chunk chunk)
{
    if (gpu->count == MOST_TRIALS)
        run_trials(gpu);
    size_t stored_bytes = (size_t)chunk.stored_bytes;
    uint8_t *expected = decode_with_zlib(&chunk);
    chunk.stored = on_device(gpu, chunk.stored, stored_bytes,
                             (size_t)hs_max(1, hs_ceil_div(chunk.stored_bytes, 16)) * 16);
    chunk.decoded = on_device(gpu, NULL, 0, (size_t)chunk.decoded_bytes + GUARD_BYTES);
    chunk.scratch = on_device(gpu, NULL, 0, (size_t)chunk.decoded_bytes + 32);
    gpu->expected[gpu->count] = expected;
    gpu->chunks[gpu->count++] = chunk;
    return expected != NULL;
}

#endif
