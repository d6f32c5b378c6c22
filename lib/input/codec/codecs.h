/* Decodes chunks without HDF5, by undoing the filters of its pipeline. Each thread has its own
 * decoder, so threads decode in parallel. A damaged chunk never causes an access outside its
 * buffers.
 *
 * To add a codec, give its filter id in decoder.h, an undo function and a row of the table in
 * codecs.c, and its library in lib/input/CMakeLists.txt. A row in hdf5/filters.c offers it to
 * H5Dread too. */
#ifndef HS_INPUT_CODEC_CODECS_H
#define HS_INPUT_CODEC_CODECS_H

#include "input/codec/decoder.h"

/* Returns a name such as "deflate", or NULL for a filter that is not well known. */
const char *hs_filter_name(uint32_t id);
/* Whether this build can undo the filter, with these parameters. */
bool hs_filter_is_built_in(const hs_filter *filter);

/* Returns the usual size of the blocks of a dataset's chunks (blocks.h), or 0 unless a chunk has
 * several that can be decoded one by one. Its first filter then makes the blocks, and the only
 * other may be a checksum of what is stored. */
int64_t hs_dataset_block_bytes(const hs_dataset *dataset);

/* Undoes one built-in filter other than Fletcher-32. Returns the decoded length, or HS_NONE if the
 * data is damaged or does not fit. */
int64_t hs_undo_filter(hs_decoder *decoder, const hs_filter *filter, const hs_codec_buffers *coded);
/* Returns the decoded length that the encoded data declares, or a first guess if it declares
 * none. */
int64_t hs_decoded_length(const hs_filter *filter, const uint8_t *from, int64_t bytes);

/* Undoes a whole pipeline, from its last filter to its first, leaving out filter k if bit k of
 * `skipped` is set. It fails unless the result has exactly `capacity` bytes, or `row_bytes`: those
 * of the chunk's rows that lie within its dataset. Some writers store only these. */
bool hs_decode_chunk(hs_decoder *decoder, const hs_filter *filters, int32_t count, uint32_t skipped,
                     const hs_codec_buffers *coded, int64_t row_bytes);

/* Verifies the Fletcher-32 checksum at the end of the input, and shortens the input by it. */
bool hs_remove_checksum(hs_codec_buffers *coded);

/* These record why a chunk is damaged, and return false. Decoding in memory and on disk share them,
 * so that the messages agree. */
bool hs_fail_decoding(const hs_filter *filter);
bool hs_fail_length(int64_t bytes, int64_t expected);

#endif
