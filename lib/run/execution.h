/* An execution takes one scan through this rank: it plans the tiles, streams them through the
 * workers, and merges what they computed with the other ranks. Create one for each task
 * of a pass, run them once or many times (run/pass/pass.h), and destroy it when
 * its results are no longer needed. */
#ifndef HS_RUN_EXECUTION_H
#define HS_RUN_EXECUTION_H

#include "run/state.h"

/* The options that the caller has set for the query. */
static inline hs_execution_options hs_usual_execution(const hs_rank *rank)
{
    return (hs_execution_options){rank->device, rank->on_progress};
}

/* Plans the scan, but allocates nothing large, so a dry run can afford it. Not collective. */
hs_execution *hs_execution_create(hs_rank *rank, hs_task *task, hs_execution_options options);
void hs_execution_destroy(hs_execution *execution);
/* Chooses the tiles again, after the layout of a fetch has changed. Not collective. */
bool hs_execution_plan(hs_execution *execution);

/* Reads the small arrays with which the scan can be pruned, and plans it again if it can. Call it
 * before the first run, and before using the schedule or `bytes`. Collective. */
bool hs_execution_survey(hs_execution *execution);

/* For a task of a dry run that has `foreseen` conditions, surveys those, so that skip/forecast.h
 * can tell what they leave. Collective. */
bool hs_execution_foresee(hs_execution *execution);
/* Gives the rank another stretch of the first axis, which must be no longer than the planned one.
 */
void hs_execution_move(hs_execution *execution, int64_t start, int64_t end);

/* Fills in the task's sink results. Running it again allocates nothing. Collective. */
bool hs_execution_run(hs_execution *execution);
/* The steps of hs_execution_run that come before hs_comm_watch and after hs_stream_tiles, for a
 * caller that streams several scans by turns. Collective. */
bool hs_execution_begin(hs_execution *execution);
bool hs_conclude_streaming(hs_rank *rank, bool ok);
bool hs_execution_merge(hs_execution *execution);

/* Frees the workers between two calls of hs_stream_tiles. */
void hs_execution_close_workers(hs_execution *execution);
/* Frees the workers and totals that only another run would need. The results stay valid. */
void hs_execution_trim(hs_execution *execution);
/* Frees the results that the job needed only until it had accepted the pass. */
void hs_execution_release_transient(hs_execution *execution);

/* Selected rows that a run has left on the GPU, as one array for each column. */
typedef struct {
    void *const *columns;
    int64_t rows;
} hs_device_rows;

/* Whether this execution holds, on the GPU, the rows that belong to `store`. If so, it fills in
 * *rows, which are valid until the next run. */
bool hs_execution_device_rows(const hs_execution *execution, const hs_store *store,
                              hs_device_rows *rows);

#endif
