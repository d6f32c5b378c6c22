/* A worker's probe tests the conditions of a scan on one granule after another, and so finds where
 * the late fetches must be read (plan/skip/late_reads.h). */
#ifndef HS_RUN_SKIP_PROBE_H
#define HS_RUN_SKIP_PROBE_H

#include "input/read/reader.h"
#include "plan/skip/late_reads.h"
#include "run/input_buffer.h"

typedef struct hs_probe hs_probe;

/* A worker on the host passes its `inputs`, which must hold the tested fetches of each granule that
 * is probed. With NULL, the probe reads those itself, for granules of up to this extent. */
hs_probe *hs_probe_open(const hs_late_reads *late, hs_input_buffer *inputs, hs_reader *reader,
                        const int64_t *extent);
/* Accepts NULL. */
void hs_probe_close(hs_probe *probe);

/* Finds what a granule needs. It may answer with more than is needed, but never with less. */
bool hs_probe_granule(hs_probe *probe, const hs_box *granule, uint64_t *needs);
/* Whether so many granules in a row have needed everything that the next probably will. */
bool hs_probe_expects_all(const hs_probe *probe);

#endif
