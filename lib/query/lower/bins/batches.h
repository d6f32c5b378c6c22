/* Computes a result in batches, each a pass over some consecutive cells of one binning.
 *
 * That serves where the cells do not fit in memory and cannot be streamed, as with 10^8 distinct
 * keys. It is also the faster way to a long series of maps by periods, since each batch reads only
 * its own times, and its cells stay in cache. The finished batches go to a store, which may spill.
 */
#ifndef HS_QUERY_LOWER_BINS_BATCHES_H
#define HS_QUERY_LOWER_BINS_BATCHES_H

#include "query/lower/reduction.h"

/* A batch takes at least this many compressed chunks along its axis, since those at its ends are
 * decoded twice. */
enum { HS_BATCH_CHUNKS = 16 };

/* Returns how far the compressed chunks that a node reads reach along an axis, which is counted
 * from the end, or else 1. Arrays with fewer than `least_axes` are ignored. */
int64_t hs_chunk_reach(hs_job *job, int32_t node, int axis, int least_axes);

/* Sets *chosen to the binning whose batches the reduction needs, or to NULL if one pass will do.
 * Fails if it needs them and cannot have them. `in_one_pass` says whether its statistic is a plain
 * reducer. */
bool hs_choose_batches(const hs_reduction *reduction, bool in_one_pass, const hs_binning **chosen);

/* Takes the place of submitting the reduction's sink, which must be complete. */
bool hs_start_batches(hs_reduction *reduction, const hs_binning *binning);

#endif
