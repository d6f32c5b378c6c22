/* Chunks that cross the bus as they are stored, for a device to decode. */
#ifndef HS_ENCODED_CHUNK_H
#define HS_ENCODED_CHUNK_H

#include "common/types.h"

typedef enum {
    HS_CODEC_DEFLATE,        /* A zlib stream. */
    HS_CODEC_LZ4,            /* HDF5's LZ4 filter. */
    HS_CODEC_BITSHUFFLE_LZ4, /* The Bitshuffle filter, with LZ4 as its compressor. */
    HS_CODEC_BLOSC_LZ4,      /* A Blosc 1 stream, with LZ4 or LZ4HC as its compressor. */
    HS_CODEC_NONE            /* Not compressed, or decompressed by the host already. */
} hs_codec;

/* h5py takes the Fletcher-32 checksum of the compressed stream, and netCDF that of the data. */
typedef enum { HS_CHECKSUM_NONE, HS_CHECKSUM_OF_STREAM, HS_CHECKSUM_OF_DATA } hs_checksum;

/* A pipeline of HDF5 filters: one codec, perhaps with the shuffle filter before it and a checksum
 * at either end. */
typedef struct {
    hs_codec codec;
    int32_t shuffle; /* The shuffle filter's element size, or 0 without that filter. */
    hs_checksum checksum;
    int32_t element_size; /* Bitshuffle's. */
    /* The decoded size of the codec's independent blocks, or 0 if the filter's parameters do not
     * tell. Each chunk states its own, so this serves only to estimate the cost and to size the
     * scratch. A chunk whose blocks do not fit the scratch is rejected. */
    int32_t block_bytes;
} hs_encoding;

/* All three buffers are aligned to 16 bytes, and both sizes are under 2^31. */
typedef struct {
    const void *stored; /* It is padded to 16 bytes. */
    int64_t stored_bytes;
    void *decoded;
    void *scratch; /* It has the size that hs_decoding_cost gives. */
    int64_t decoded_bytes;
    hs_encoding encoding;
} hs_encoded_chunk;

typedef struct {
    const hs_encoded_chunk *chunks;      /* In the device's memory. */
    const hs_encoded_chunk *host_chunks; /* The same list, which is read only during the call. */
    int32_t count;
    /* The caller zeroes these flags, which are in pinned memory. The device sets rejected[k] if
     * chunk k is damaged, has the wrong size, or uses a feature that only the host decodes. */
    uint8_t *rejected;
} hs_chunk_batch;

typedef struct {
    bool supported; /* If not, the host must decode such chunks. */
    int64_t scratch_bytes;
    /* A chunk keeps about this many multiprocessors busy for this long. A device is saturated only
     * when the chunks in flight add up to all of its multiprocessors. */
    double multiprocessors, seconds;
} hs_decoding_cost;

#endif
