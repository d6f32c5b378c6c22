/* Packs the metadata of files into one run of bytes, which ranks send to each other, and unpacks it
 * into a compact form that lasts.
 *
 * The buffers of several ranks may be concatenated, and then unpacked file by file. All ranks run
 * the same program, so structures travel as they lie in memory. */
#ifndef HS_INPUT_MODEL_SERIALIZE_H
#define HS_INPUT_MODEL_SERIALIZE_H

#include "input/model/outline.h"

/* Holds the metadata of many files in an arena. Files of one series have mostly the same outline,
 * or else the same objects, types and attributes, so equal parts are stored once, and must not be
 * changed. To make one, zero it and set `arena`. The owner frees `parts`. */
typedef struct {
    hs_arena *arena;
    struct hs_kept_part {
        const void *data;
        int64_t bytes;
    } * parts; /* a hash table with linear probing */
    int64_t count, capacity;
} hs_metadata_keeper;

/* The packed metadata of several files. All zeros is an empty buffer; the owner frees `bytes`. */
typedef struct {
    char *bytes;
    int64_t used, capacity; /* while unpacking, `used` is where the next file starts */
    bool unpacking, failed;
    hs_metadata_keeper *keeper; /* only while unpacking */
} hs_metadata_buffer;

/* Appends a deep copy of one file's metadata, but for its name. Fails only for lack of memory. */
bool hs_metadata_pack(hs_metadata_buffer *buffer, hs_file_metadata *metadata);
/* Returns the next file's metadata without its name, or NULL for lack of memory. It goes to the
 * keeper. If that is NULL, it is unpacked in place, may be changed, and lives as long as `bytes`.
 */
hs_file_metadata *hs_metadata_unpack(hs_metadata_buffer *buffer, hs_metadata_keeper *keeper);

#endif
