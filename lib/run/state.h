/* The state that the files of the pipeline share: an execution, which is one scan on one rank;
 * its workers, one for each thread; and the data path, through which a worker reaches its
 * device.
 *
 * execution.c plans and owns an execution. stream.c hands its tiles to the workers, worker.c
 * takes each through the data path, and merge.c combines the results of all devices and ranks. */
#ifndef HS_RUN_STATE_H
#define HS_RUN_STATE_H

#include "input/read/reader.h"
#include "plan/skip/granules.h"
#include "plan/strips.h"
#include "run/collector.h"
#include "run/gpu/feed.h"
#include "run/rank.h"
#include "run/skip/probe.h"

typedef struct hs_worker hs_worker;
typedef struct hs_data_path hs_data_path;

/* A reducer's state for the rank's whole share, on each device that takes tiles. A streamed
 * reducer has no total. */
typedef struct {
    hs_state host, gpu;
    bool host_used;   /* The host's words must be cleared before another run. */
    bool is_finished; /* The worker has finished it on the GPU, with these remarks. */
    uint64_t remarks;
    void *transposed; /* The GPU's memory for hs_transpose_on_gpu, or NULL. */
    /* The finished values, if a run has needed them on the host. */
    void *host_columns[HS_MAX_FINISHED_COLUMNS];
} hs_total;

/* One whole column of a sink's result, which the execution must free. */
typedef struct {
    const hs_sink_result *result;
    void *memory;
} hs_column_buffer;

enum { HS_TOTAL_LOCKS = 61 };

typedef struct {
    hs_device_choice device;
    h5sift_progress_function on_progress; /* or NULL */
} hs_execution_options;

typedef struct {
    hs_rank *rank;
    hs_task *task;
    hs_execution_options options;
    hs_arena arena;
    hs_fetches fetches;
    hs_tiling tiling;
    hs_schedule schedule;
    hs_strips strips;      /* For the workers on cores. */
    hs_box planned_region; /* Workers are sized for this, even if the schedule has moved since. */
    const hs_data_path *first_path; /* Every worker starts a run on this path. */
    int worker_count;
    hs_pruning pruning; /* It has no tests until the survey. */
    bool surveyed;
    hs_late_reads late;
    int64_t elements;     /* Those in this rank's share that pruning is expected to leave. */
    int64_t bytes;        /* Their input. */
    int64_t total_bytes;  /* Host memory for the totals and their finished columns. */
    int64_t result_bytes; /* The part of total_bytes that later passes leave allocated. */
    int64_t shared_bytes; /* What caches, copies and other scans hold while this one runs. */
    int64_t windows;      /* Its workers begin and end once for each. It is at least 1. */

    hs_total *totals; /* NULL before a run, and once they are trimmed and hold nothing. */
    /* For each reducer and each selector, the GPU's memory for what gpu/results.h makes, or NULL.
     */
    void **reduced_blocks, **selected_blocks;
    bool gpu_used;                /* The GPU's totals belong to this run. */
    atomic_bool cores_used;       /* So do the host's, since a core has begun to take tiles. */
    pthread_mutex_t mutex;        /* Guards the GPU's totals and the sinks' tallies. */
    pthread_mutex_t *total_locks; /* Striped locks for the host's totals, which last as they do. */
    hs_worker **workers;          /* An entry is NULL until its thread needs it. */
    hs_worker *row_holder; /* The worker whose GPU buffers keep the selected rows, or NULL. */
    bool rows_stored;      /* The stores hold this run's rows, and know their global positions. */
    HS_LIST(hs_column_buffer) buffers;
} hs_execution;

/* About how many tiles the workers take between their beginning and their end. */
static inline int64_t hs_tiles_in_window(const hs_execution *execution)
{
    return hs_ceil_div(execution->schedule.queue_length, execution->windows);
}

/* A worker on a core goes in strips only if its inputs turn out to be read directly. */
static inline int64_t hs_core_worker_bytes(const hs_execution *execution)
{
    return hs_max(execution->tiling.worker_bytes, execution->strips.worker_bytes);
}

/* A partial result: the cells of one reducer that a worker is adding to. See partial.h. */
typedef struct {
    hs_state state;
    bool open;             /* The backend has begun this state, and not yet ended it. */
    bool is_total;         /* A lone worker adds straight to the total, and has no copy. */
    bool spans_share;      /* It has the cells of the rank's whole share, and so never moves. */
    uint64_t *host_words;  /* Where the host reads the state of a streamed reducer. */
    hs_collector finished; /* Takes the finished cells of a streamed reducer to its store. */
} hs_partial;

/* Where one selector's rows go. A GPU writes them to its own buffers first. */
typedef struct {
    hs_collector collector;
    void **device_columns;
    void *resident_block; /* Holds those columns, if the rows stay on the GPU. */
    int32_t *device_offsets;
    int64_t kept; /* The number of rows that the latest box gave. */
    /* For quantiles, the values and the bins of the worker's part; see spanning.h. */
    char *values[2], *spare[2];
    void *cursors[2];
} hs_row_output;

typedef struct {
    int64_t tiles;
    int64_t elements;     /* Those that were not pruned. */
    int64_t loaded_bytes; /* Their input, but for the late fetches that were left unread. */
    double compute_seconds, store_seconds;
    hs_read_totals read;
} hs_timings;

/* A part of a box that is evaluated only once the next has been read, since a GPU is decoding it.
 */
typedef struct {
    bool exists;
    hs_box whole, part;
} hs_deferred_part;

struct hs_worker {
    hs_execution *execution;
    const hs_data_path *path;
    const hs_backend *backend;
    int64_t box_tiles;           /* The most tiles that it takes as one box. */
    int64_t claim_tiles;         /* The tiles that it claims from the queue at once. */
    int64_t least_claim;         /* What that shrinks to, towards the end of the queue. */
    int64_t extent[HS_MAX_AXES]; /* The extent of its largest box. */
    int64_t step;                /* The most elements that it evaluates at once. */
    int64_t *tile_counter;       /* The report's count of tiles for its device. */

    hs_arena arena;
    void *host_block, *device_block; /* All its buffers are suballocated from these. */
    hs_executor *executor;
    hs_reader *reader;
    hs_feed feed;
    hs_probe *probe; /* NULL unless some fetches are read late. */
    hs_granules pruned_granules, probed_granules;
    hs_input_buffer *inputs; /* One for each fetch, with the slabs that are to be evaluated. */
    /* The slabs that are to be loaded next. A core has no others, so these are its `inputs`. */
    hs_input_buffer *requested;
    hs_deferred_part deferred;
    hs_view *views;         /* One for each column. */
    hs_partial *partials;   /* One for each reducer. */
    hs_row_output *outputs; /* One for each selector, as are `rows`. */
    hs_rows *rows;
    const hs_strips *strips; /* NULL unless it walks its boxes in strips. */
    hs_box box, stack;       /* Those that it is walking. */
    hs_box part;             /* For quantiles, the cells that it is selecting from. */
    void *selection_scratch;
    hs_timings timings; /* Since they were last taken. The reader keeps its own. */
    hs_read_totals read_before;
};

/* How a worker gets its input, where its rows land, and how its partial results reach the totals.
 * A backend (backend.h) computes; a data path moves the data to it and back. There is one for the
 * host (host_path.h), one for a GPU behind the bus, and one for arrays that are already on the GPU
 * (both in gpu/path.h). A worker keeps its path for life. */
struct hs_data_path {
    const hs_backend *(*backend)(void);
    /* The worker takes the rank's share as one box, instead of tiles from the queue. */
    bool takes_whole_share;

    /* Makes the device current for the calling thread. */
    bool (*enter)(const hs_rank *rank);
    /* Sizes the worker's boxes, and gives it buffers, an executor and a reader. `feeders` threads
     * share the budget for feeding the GPU. */
    bool (*set_up)(hs_worker *worker, int feeders);
    /* If not NULL, these come before a run's first box and after its last. */
    bool (*begin)(hs_worker *worker);
    void (*end)(hs_worker *worker);

    /* If not NULL, starts on the requested slabs while the deferred part still has the buffers. */
    bool (*send_ahead)(hs_worker *worker, const hs_box *part, bool is_whole_box);
    /* Brings every requested slab that is stale to the device. */
    bool (*load_inputs)(hs_worker *worker);
    /* If not NULL, these tell whether the inputs are still being decoded, and wait for that. */
    bool (*is_decoding)(const hs_worker *worker);
    bool (*await_inputs)(hs_worker *worker);
    /* Says where a selector is to write its rows of a box. */
    bool (*reserve_rows)(hs_row_output *output, const hs_box *box, hs_rows *rows);
    /* Passes those rows to the collector. It is NULL if they stay on the device. */
    bool (*collect_rows)(hs_worker *worker, hs_row_output *output, const hs_box *box);

    /* The total that a partial result is added to, and the lock that guards those cells. */
    hs_state *(*total)(const hs_worker *worker, int32_t reducer);
    pthread_mutex_t *(*total_lock)(const hs_worker *worker, int32_t reducer);
    /* Waits until the host can read a streamed reducer's partial result at `host_words`. */
    bool (*partial_to_host)(hs_worker *worker, int32_t reducer);
};

#endif
