/* Zero-copy reading: points straight into a memory-mapped input where that holds records exactly as
 * a scan needs them. Try hs_map_slab first, and use hs_read if it declines. */
#ifndef HS_INPUT_READ_MAPPING_MAPPED_VIEW_H
#define HS_INPUT_READ_MAPPING_MAPPED_VIEW_H

#include "input/read/source.h"
#include "input/read/types.h"

/* Maps a slab that is unfiltered, needs no conversion, and lies in the page cache within one chunk
 * or contiguous dataset. It widens *slab to that whole chunk or dataset, whose shape gives the
 * strides, and returns the address of its first record. Only the records that were asked for may be
 * touched. Otherwise it returns NULL, which is not an error. */
const void *hs_map_slab(hs_reader *reader, hs_storage *storage, hs_slab *slab);
/* Does the same for a slab whose gaps other slabs will use, so that its pages get mapped many
 * times. That pays only if they are huge pages. The slab may span up to `most_span` bytes of the
 * file, all of which then count as resident. */
const void *hs_map_interleaved_slab(hs_reader *reader, hs_storage *storage, hs_slab *slab,
                                    int64_t most_span);
/* Fails if a mapped file was truncated or became unreadable, in which case it may have shown zeros,
 * and the results must be discarded. */
bool hs_check_mapping(const hs_file *file);
/* Ends all of the reader's mapped views, and checks their files. */
bool hs_unmap_slabs(hs_reader *reader);

#endif
