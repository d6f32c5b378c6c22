/* The scratch file of results that later statements read, and that are too large to hold.
 *
 * The ranks of a later pass may need any part of such a result, and need not share a scratch
 * folder. So each node gets a whole copy, in one file that all of its ranks have open. */
#ifndef HS_API_STATE_SPILLED_H
#define HS_API_STATE_SPILLED_H

#include "input/read/options.h"
#include "output/store.h"
#include "run/rank.h"

typedef struct hs_spilled_results hs_spilled_results;

/* Opens nothing yet. The options must outlive it. With `apart`, each rank keeps a copy of its own,
 * as if it were alone on its node. Returns NULL on failure. */
hs_spilled_results *hs_spilled_create(const hs_input_options *options, bool apart);
void hs_spilled_destroy(hs_spilled_results *spilled); /* accepts NULL */

/* Reserves space for a column of a store, and returns the storage from which `array` will read
 * it, or NULL on failure. In a dry run there is no store. Local. */
hs_storage *hs_spilled_add(hs_spilled_results *spilled, hs_store *store, int32_t column,
                           const hs_array *array);

/* Returns the size of the file if this rank has created it, and otherwise 0. It accepts NULL. */
int64_t hs_spilled_bytes(const hs_spilled_results *spilled);

/* Writes the columns that have been added since the last call, unless the query is cancelled.
 * Collective. */
bool hs_spilled_write(hs_spilled_results *spilled, const hs_rank *rank);

#endif
