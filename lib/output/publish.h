/* Writes the output file, which appears under its name only when it is complete. */
#ifndef HS_OUTPUT_PUBLISH_H
#define HS_OUTPUT_PUBLISH_H

#include "comm/comm.h"
#include "data/result.h"
#include "output/destination.h"

/* Both functions are collective, and fail on all ranks or on none. A failure leaves an earlier file
 * of that name as it was. */

/* Checks, before any work is done, that the file could be written: it would replace nothing that it
 * should not, its folder is writable, and there is room for `bytes`. Also removes the temporary
 * files that killed runs left for this destination. */
bool hs_destination_check(hs_comm *comm, const hs_output_target *destination, double bytes);
/* Writes the results, which must not be in a GPU's memory. Sets *bytes to the number that this rank
 * wrote. */
bool hs_publish(hs_comm *comm, const hs_output_target *destination, const hs_result *const *results,
                int32_t count, int64_t *bytes);

#endif
