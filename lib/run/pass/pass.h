/* Runs the scans of one pass so that each chunk is decoded about once. This is the entry to the
 * pipeline for executions that have been created (run/execution.h). */
#ifndef HS_RUN_PASS_PASS_H
#define HS_RUN_PASS_PASS_H

#include "run/execution.h"

/* Which executions keep their workers when they are done. The others are trimmed. */
typedef enum { HS_KEEP_NONE, HS_KEEP_LAST, HS_KEEP_ALL } hs_kept_workers;

/* Fills in the sink results of every execution whose scan is not deferred. Executions that read no
 * file may be run again, which allocates nothing. Collective. */
bool hs_run_scans(hs_execution *const *executions, int32_t count, hs_kept_workers kept);

/* Plans as hs_run_scans does, but runs nothing. Each fetch then has its forecast, and each
 * execution its `shared_bytes`. Not collective. */
bool hs_forecast_scans(hs_execution *const *executions, int32_t count);

#endif
