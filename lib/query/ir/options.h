/* The settings that influence how a job is compiled. */
#ifndef HS_QUERY_IR_OPTIONS_H
#define HS_QUERY_IR_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "query/ir/host.h"

/* When results that later statements name are spilled. Only tests force the choice. */
typedef enum { HS_SPILL_AS_NEEDED, HS_SPILL_ALWAYS, HS_SPILL_NEVER } hs_spill_choice;

/* The length that a job is compiled for, and the rows that are present in the current run. */
typedef struct {
    int64_t planned, present;
} hs_spare_rows;

typedef struct {
    /* Float sums must have the same bits in whatever order they are added (--exact). */
    bool exact;
    /* A dry run compiles the job without reading data, so its sinks get no results. It finds
     * every mistake that does not depend on the data, and makes the passes that a real run is
     * expected to make. */
    bool dry_run;
    bool previews; /* Some small scans of this dry run are run all the same. */
    /* The budget, in bytes, for what every rank holds between passes: earlier results, sets, and
     * the candidates of quantiles. */
    int64_t memory;
    /* If this is not 0, planning fails as soon as hs_job_bytes passes it. */
    int64_t description_bytes;
    /* A reducer whose accumulators take more bytes than this is streamed, if it can be. */
    int64_t state_bytes;
    /* The bytes of values that a GPU can hold to select quantiles from, or 0 if none is to. */
    int64_t quantile_bytes;
    /* The bytes in which a rank's workers may hold whole cells to select quantiles from. */
    int64_t spanning_bytes;
    int64_t scratch_bytes; /* the disk space that copies of inputs may take */
    int ranks, threads;    /* the second counts those of one rank */
    /* All arrays are in the caller's memory, where one pass is better than saving arithmetic. */
    bool in_place;
    bool has_blocks; /* Some array is divided among the ranks. */
    /* If this is not NULL, the first axes of these planned lengths have spare rows, which no scan
     * takes. Every cell must then count its elements. */
    const hs_spare_rows *spare_rows;
    int32_t spare_row_count;
    /* Large elementwise results need be computed only where the caller looks at them. */
    bool on_demand;
    hs_spill_choice spill;
    /* The cells of all reducers do not fit the budget together, even with streaming. A pass then
     * takes only some of them, and finished cells go to stores. */
    bool crowded;
    hs_host host;
} hs_job_options;

#endif
