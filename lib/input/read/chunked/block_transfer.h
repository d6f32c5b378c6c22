/* Strided copies of records out of an open chunk. */
#ifndef HS_INPUT_READ_CHUNKED_BLOCK_TRANSFER_H
#define HS_INPUT_READ_CHUNKED_BLOCK_TRANSFER_H

#include "input/read/chunked/open_chunks.h"
#include "input/read/transfer.h"

/* Executes a simplified transfer from an offset in the decoded chunk, and decodes only the blocks
 * that it touches. */
bool hs_transfer_blocks(hs_decoder *decoder, hs_open_chunk *chunk, const hs_transfer *transfer,
                        char *to, int64_t offset, int64_t *decoded_bytes);

#endif
