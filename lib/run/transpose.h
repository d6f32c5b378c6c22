/* Reads a slab with its axes in another order. Operands whose fastest axes differ then all lie in
 * the order in which a core evaluates them. */
#ifndef HS_RUN_TRANSPOSE_H
#define HS_RUN_TRANSPOSE_H

#include "input/read/reader.h"

/* Like hs_read, but the axis `inner` becomes the last. The records have 1, 2, 4 or 8 bytes, and
 * pass through `spare`, which is as large as `records`. */
bool hs_read_transposed(hs_reader *reader, hs_storage *storage, const hs_slab *slab, int inner,
                        char *spare, char *records);

/* Does the same straight from a mapped file, if hs_map_interleaved_slab allows that. Returns false,
 * which is not an error, if it has done nothing. */
bool hs_transpose_mapped(hs_reader *reader, hs_storage *storage, const hs_slab *slab, int inner,
                         int64_t most_span, char *records);

#endif
