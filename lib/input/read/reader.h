/* Reads slabs (strided hyperslabs) of a storage, from many threads at once.
 *
 * A storage is an array of records that is joined from pieces, usually one dataset in each input
 * file. Each thread creates its own reader, and all readers share the storages. Records arrive as
 * hs_array describes them, in native byte order, whatever the files hold. Nothing here is
 * collective. See mapped_view.h for a way to use records without copying them, and stored_chunks.h
 * for one to let a device decode them. */
#ifndef HS_INPUT_READ_READER_H
#define HS_INPUT_READ_READER_H

#include "input/read/mapping/mapped_view.h"
#include "input/read/types.h"

/* Returns what the planner needs to know about a storage. */
const hs_storage_layout *hs_layout_of(const hs_storage *storage);

/* Creates a reader for one thread. It caches decoded chunks that it has used only in part, up to
 * `cache_bytes`, but always the latest chunk of each storage. */
hs_reader *hs_reader_create(int64_t cache_bytes);
void hs_reader_destroy(hs_reader *reader);
/* Returns how much the reader has read and decoded since it was created. */
const hs_read_totals *hs_reader_totals(const hs_reader *reader);

/* Fills `records` with the slab, in C order. Only the chunks that hold part of it are decoded. */
bool hs_read(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records);

/* Reads only a part of the slab `whole`, which has the same steps. The other records stay as they
 * are. */
bool hs_read_part(hs_reader *reader, hs_storage *storage, const hs_slab *part, const hs_slab *whole,
                  void *records);

/* Does what hs_read does for a storage that has `block_bytes`, but decodes only the blocks that
 * hold part of the slab. The chunks stay open, as they are stored, for the slabs that follow. */
bool hs_read_by_blocks(hs_reader *reader, hs_storage *storage, const hs_slab *slab, void *records);
/* Says that the chunks that are open may be closed, and that the next ones may take `bytes`. */
void hs_expect_other_chunks(hs_reader *reader, int64_t bytes);

/* Asks the kernel to prefetch a slab that will be read soon. It does nothing while this reader's
 * recent reads have come from the page cache. */
void hs_read_ahead(hs_reader *reader, hs_storage *storage, const hs_slab *slab);

#endif
