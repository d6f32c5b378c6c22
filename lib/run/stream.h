/* The streaming phase of an execution, in which the rank's threads take its tiles from a queue. */
#ifndef HS_RUN_STREAM_H
#define HS_RUN_STREAM_H

#include "run/state.h"

/* Sets up the first worker of a scan that runs on the GPU alone. The scan can do without the
 * others, so every rank calls this before any rank streams: otherwise one rank's optional workers
 * could take the GPU memory that another rank's first needs. Not collective. */
bool hs_ready_first_feeder(hs_execution *execution);

/* All of a rank's tiles, or those of one window. */
typedef struct {
    const hs_schedule *schedule;
    int64_t elements, bytes; /* What pruning is expected to leave of them, and its input. */
} hs_share;

/* Takes the tiles through the execution's workers. It is not collective, but it polls the other
 * ranks, and stops early if one of them has failed. */
bool hs_stream_tiles(hs_execution *execution, hs_share share);

#endif
