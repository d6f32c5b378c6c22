/* Estimates how much of its input a pruned scan reads, for the progress and for --explain. */
#ifndef HS_RUN_SKIP_FORECAST_H
#define HS_RUN_SKIP_FORECAST_H

#include "run/state.h"

/* The share of a box that lies in the granules which the execution's pruning leaves. */
double hs_read_share(const hs_execution *execution, const hs_box *box);

/* What is left of a fetch's figures, over all ranks. Strips decode less than they read, since they
 * also leave out the margins of a chunk. */
typedef struct {
    double elements, stored, decoded;
} hs_unpruned_shares;

hs_unpruned_shares hs_forecast_fetch(const hs_execution *execution, hs_fetch *fetch,
                                     hs_decoding_way way);

#endif
