/* Makes a storage of plain records in a file that is already open, such as a scratch file. */
#ifndef HS_INPUT_READ_PLAIN_FILE_H
#define HS_INPUT_READ_PLAIN_FILE_H

#include "input/read/source.h"

/* Describes an open descriptor, which no pool will close. `name` is for messages. */
static inline hs_file hs_plain_file(int descriptor, const char *name)
{
    return (hs_file){.entry.state = 1, .name = name, .descriptor = descriptor};
}

/* Creates a storage for the elements of `array`, which lie in C order from byte `address` of the
 * file. The file must be open before anything is read. Returns NULL on failure. */
hs_storage *hs_plain_storage(hs_sources *sources, hs_file *file, int64_t address,
                             const hs_array *array);

#endif
