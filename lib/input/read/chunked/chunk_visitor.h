/* What a reader tells a device's feed about each stored chunk of a slab. See stored_chunks.h. */
#ifndef HS_INPUT_READ_CHUNKED_CHUNK_VISITOR_H
#define HS_INPUT_READ_CHUNKED_CHUNK_VISITOR_H

#include "input/read/transfer.h"

/* Bytes that a device turns into some records of a slab. Where nothing was written, they are one
 * record of the fill value, which the placement repeats. */
typedef struct {
    hs_encoding encoding;
    int64_t stored_bytes, decoded_bytes;
    const void *bytes; /* If NULL, they lie at `address` in `file`. */
    hs_descriptor file;
    int64_t address;
    /* Filters of the dataset that no device can undo. If there are any, `bytes` still has them
     * applied and is `filtered_bytes` long, so that they can be undone straight into place. */
    uint32_t host_filters;
    const hs_dataset *dataset;
    int64_t filtered_bytes;

    /* The copy of the wanted records to `to`, from `offset` in the decoded chunk. */
    hs_transfer placement;
    char *to;
    int64_t offset;
    /* This fill value covers records that later chunks overwrite. No other chunks overlap. */
    bool is_background;
} hs_stored_chunk;

/* If a slab is declined, the host must read it instead. */
typedef enum { HS_VISIT_TAKEN, HS_VISIT_DECLINED, HS_VISIT_FAILED } hs_visit_outcome;

typedef struct {
    /* The chunk is valid only during the call, which may use the reader only for hs_read_stored. */
    hs_visit_outcome (*take)(void *context, const hs_stored_chunk *chunk);
    void *context;
} hs_chunk_visitor;

static inline hs_stored_chunk hs_fill_chunk(const hs_dataset *dataset)
{
    return (hs_stored_chunk){.encoding.codec = HS_CODEC_NONE,
                             .stored_bytes = dataset->record.size,
                             .decoded_bytes = dataset->record.size,
                             .bytes = dataset->fill};
}

#endif
