/* The catalogue resolves the names in statements to arrays that are joined from the input files.
 *
 * Open it with every name that the statements mention. That reads all the metadata that they need
 * and shares it among the ranks, so later look-ups need no communication and give the same answer
 * on every rank. Only one thread may use a catalogue at a time. */
#ifndef HS_INPUT_CATALOG_CATALOG_H
#define HS_INPUT_CATALOG_CATALOG_H

#include "comm/comm.h"
#include "data/names.h"
#include "input/hdf5/crash_context.h"
#include "input/read/options.h"

typedef struct hs_catalog hs_catalog;

/* Collective, and fails with NULL on all ranks or on none. Expands the inputs, and reads the
 * metadata of all that `mentions` names; it may be NULL. The options must outlive the catalogue. */
hs_catalog *hs_catalog_open(hs_comm *comm, const hs_input_options *options,
                            const hs_mentions *mentions);
/* Local. Frees the catalogue with all its arrays, and closes their files. It accepts NULL. */
void hs_catalog_close(hs_catalog *catalog);

/* The input files, after patterns and lists are expanded. */
const char *const *hs_catalog_inputs(const hs_catalog *catalog, int32_t *count);
/* Every file known to be read: inputs, files of read(), link targets and virtual sources. */
const char *const *hs_catalog_files(const hs_catalog *catalog, int32_t *count);

/* The attribute `Conventions` of the first input, or else of a file of read(), or NULL. */
const char *hs_catalog_conventions(const hs_catalog *catalog);

/* The memory that the catalogue takes on this rank. */
int64_t hs_catalog_bytes(const hs_catalog *catalog);

/* Local. Fails if a file that this rank has opened was since replaced or written to. */
bool hs_catalog_is_current(hs_catalog *catalog);

/* The following calls are local, and implement hs_names in data/names.h. The first sets *array to
 * what a reference names, or to NULL if no input has it. The second gives the columns of `select
 * *`. The third suggests a name for a reference that was not found, or returns NULL. */
bool hs_catalog_find(hs_catalog *catalog, const hs_reference *reference, const hs_array **array);
bool hs_catalog_all_columns(hs_catalog *catalog, const hs_array *const **arrays, int32_t *count);
const char *hs_catalog_nearest(hs_catalog *catalog, const hs_reference *reference);

#endif
