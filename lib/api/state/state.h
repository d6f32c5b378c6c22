/* The state of a query, which the files that implement the public calls share.
 *
 * It has three layers. The set-up is what the caller has given: settings, statements, inputs and
 * arrays. The preparation follows from the set-up, and the outcome from a run. Changing a layer
 * drops those after it. */
#ifndef HS_API_STATE_STATE_H
#define HS_API_STATE_STATE_H

#include <sys/types.h>

#include "api/state/loan.h"
#include "api/state/spilled.h"
#include "base/map.h"
#include "data/decomposition.h"
#include "input/catalog/catalog.h"
#include "input/model/paths.h"
#include "query/job.h"
#include "run/execution.h"

typedef struct {
    hs_device_choice device;
    hs_buffer_choice mpi_buffers;
    int threads;    /* 0 means the default. */
    int64_t memory; /* 0 means the default. */
    const char *scratch, *group, *output, *command;
    bool skip_absent, exact, compress, interruptible, on_demand, overwrite, standalone;
} hs_settings;

/* An array as the caller has bound, placed and described it. */
typedef struct {
    /* What statements see. Joining the ranks' blocks sets its shape, dimensions and coordinates. */
    hs_array array;
    hs_shape block; /* The shape of this rank's memory. */
    int device;     /* The GPU that holds the array, or HS_NONE. */
    bool replicated, placed;
    bool varies;     /* It has been bound again with another number of rows. */
    hs_shape global; /* These two hold if it is placed. */
    int64_t start[HS_MAX_AXES];
    const char *dimension_list; /* As it was given, or NULL. */
    const char *dimensions[HS_MAX_AXES];
    int dimension_count;
    hs_decomposition decomposition; /* Its lists are in the preparation's `blocks_arena`. */
} hs_binding;

typedef struct hs_series hs_series;         /* see steps/series.h */
typedef struct hs_spare_plan hs_spare_plan; /* see steps/spare_rows.h */

/* A result as callers see it, and the copies of it that they have asked for. */
typedef struct {
    h5sift_result description;
    const hs_result *result;
    void *host_copy, *device_copy;
    int64_t host_bytes, device_bytes; /* The capacities of the copies. */
    bool on_host;                     /* `host_copy` holds the values of the latest run. */
    /* The values that a caller has taken without a copy, and the block that holds them. */
    const void *taken;
    hs_loan *loan;
} hs_result_handle;

/* The value that marks the empty cells of an integer statistic, as rank 0 sends it to the others.
 */
typedef struct {
    hs_scalar value;
    int64_t is_present;
} hs_fill;

/* A planned read whose figures are still those of a scan that is not pruned. */
typedef struct {
    hs_task *task;
    h5sift_planned_read *read;
    int32_t fetch;
    hs_decoding_way way;
} hs_prunable_read;

typedef struct {
    HS_LIST(const h5sift_planned_read *) all;
    HS_LIST(hs_prunable_read) prunable;
} hs_planned_reads;

/* All that follows from the set-up, and is dropped when that changes. */
typedef struct {
    hs_arena arena, blocks_arena;
    hs_input_options catalog_options;
    hs_catalog *catalog;
    hs_names names;
    hs_job_options job_options;
    bool reads_files;
    int64_t planned_elements; /* The mean of the bound arrays, at the dry run. */
    bool needs_true_lengths;  /* The job has turned out not to allow spare rows. */
    double seconds;           /* The time spent preparing, until a run has reported it. */

    int64_t budget;    /* What --memory allows. The rank's `memory` is what is left for data. */
    hs_texts warnings; /* Those of the dry run. */
    hs_job *dry_run;   /* NULL once a run has begun. */
    hs_job *preview;   /* NULL unless the job has been explained; see preview.h. */
    HS_LIST(hs_execution *) previewed;  /* They hold its values. */
    hs_spilled_results *planned_spills; /* Those of the dry run, or NULL. */
    h5sift_plan plan;
    hs_planned_reads planned;
} hs_preparation;

/* A run and its results. */
typedef struct {
    hs_arena arena;
    hs_job *job;
    HS_LIST(hs_execution *) executions;
    HS_LIST(hs_store *) stores;  /* Those of the results that the job assembles; see host.h. */
    hs_spilled_results *spilled; /* NULL until a result spills. */
    hs_pass *only_pass;          /* Set if the job is one pass that can run again as it is. */
    hs_spare_plan *spare;        /* Set if that pass is planned for longer arrays. */
    bool complete;
    pthread_t teardown_thread; /* Destroys the GPU's context during the write. */
    bool tearing_down;
    hs_result_handle *handles;
    int32_t handle_count;
    hs_map paths;         /* from a result's path to the number of its handle */
    int32_t listed_count; /* the first handles, without those of auxiliary results */
    hs_fill *fills;       /* Space for one for each result. */
} hs_latest_run;

struct h5sift_query {
    hs_error error;
    pid_t process;  /* The process that last used the query. */
    hs_arena arena; /* Holds the set-up. */
    hs_settings settings;
    hs_script *script;
    /* Hashes of the statements and of the inputs, to catch ranks that were set up differently. */
    uint64_t script_fingerprint, inputs_fingerprint;
    HS_LIST(const char *) inputs;
    HS_LIST(hs_binding *) bindings;
    bool changed; /* The set-up has changed since the query was prepared. */
    bool resized; /* So have the lengths of arrays, which need less than a new preparation. */
    bool moved;   /* The blocks of a placed array have changed, which counts as resizing. */
    bool has_been_resized;
    bool running;      /* A run is under way, and may call the caller's progress function. */
    bool destroyed;    /* All else is zero, but for the error. */
    hs_series *series; /* NULL until a step is recorded. */

    bool has_comm;
    hs_rank rank;
    hs_preparation prepared;
    hs_latest_run outcome;

    /* What h5sift_list and h5sift_get_report last returned. */
    hs_catalog *listed;
    hs_arena listing_arena, report_arena;
};

#endif
