/* Reads the rows of a store back in order, for the output file or for a caller's buffer. */
#ifndef HS_OUTPUT_DELIVER_H
#define HS_OUTPUT_DELIVER_H

#include "data/result.h"
#include "output/store_types.h"

/* Passes this rank's part of an array to the receiver, in large batches at rising offsets. A row of
 * the array is made of `width` columns of equal element size, starting at `first_column`.
 *
 * It is not collective, and may be called any number of times after hs_store_place, but by only one
 * thread per spill pool at a time. It fails if a read or the receiver fails. */
bool hs_store_deliver(hs_store *store, int32_t first_column, int32_t width, hs_receiver receiver,
                      void *context);
/* Does the same, but skips the rows that end before byte `first` of the array. */
bool hs_store_deliver_from(hs_store *store, int32_t first_column, int32_t width, int64_t first,
                           hs_receiver receiver, void *context);

/* Passes this rank's part of any result on the host to the receiver: its rows of the result's
 * store or its journal, or else, on rank 0, the whole array. */
bool hs_deliver_result(const hs_result *result, int rank, hs_receiver receiver, void *context);

#endif
