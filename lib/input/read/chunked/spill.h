/* Decodes a chunk that is too large for the memory budget into the scratch file, where it can be
 * read like uncompressed data. All threads of a rank share the decoded copy. */
#ifndef HS_INPUT_READ_CHUNKED_SPILL_H
#define HS_INPUT_READ_CHUNKED_SPILL_H

#include "input/read/source.h"
#include "input/read/types.h"

/* Decodes the chunk unless it is already there, and keeps it at spill->address until the caller
 * releases the spill's pool entry. Bit k of `skipped` is set if filter k was not applied.
 * `row_bytes` is as for hs_decode_chunk. */
bool hs_hold_spilled_chunk(hs_reader *reader, hs_spilled_chunk *spill, const hs_chunk *chunk,
                           uint32_t skipped, int64_t row_bytes);

#endif
