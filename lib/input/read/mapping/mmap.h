/* Memory-mapped input files, through which data in the page cache is used without a copy.
 *
 * Touching a mapped page that can no longer be read, as after a truncation, raises SIGBUS. Our
 * handler then maps zeros in place of the file and marks the mapping as broken, so that the job
 * ends with an ordinary error instead of a crash. */
#ifndef HS_INPUT_READ_MAPPING_MMAP_H
#define HS_INPUT_READ_MAPPING_MMAP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct hs_mmap hs_mmap;

/* Maps a whole file. Returns NULL, which is not an error, if the file is too small to be worth
 * mapping or cannot be mapped. The descriptor must stay open as long as the mapping. */
hs_mmap *hs_mmap_open(int descriptor, int64_t bytes);
void hs_mmap_close(hs_mmap *mapping); /* accepts NULL */

/* Returns the address of the start of the file if the given range appears to be in the page cache,
 * and otherwise NULL. Uncached data is faster to read with pread than through page faults. */
const char *hs_mmap_view(hs_mmap *mapping, int64_t address, int64_t bytes);
/* Whether the page cache holds the file in huge pages, each of which takes only one fault. The
 * first call judges that by the next such page after its address, and later ones repeat its answer.
 */
bool hs_mmap_has_huge_pages(hs_mmap *mapping, int64_t address);
/* Whether all that was read through the mapping so far was the file's true content. */
bool hs_mmap_is_intact(const hs_mmap *mapping);

#endif
