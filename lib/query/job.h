/* A job turns a script into passes of scans. It is all that the pipeline sees of the language.
 *
 * The pipeline calls hs_job_next_pass, runs that pass and calls hs_job_accept, until no pass is
 * left. Nothing here reads data or is collective: given the same statements, arrays and sink
 * results, every rank makes the same passes. */
#ifndef HS_QUERY_JOB_H
#define HS_QUERY_JOB_H

#include "data/names.h"
#include "data/task.h"
#include "query/ir/options.h"
#include "query/language.h"
#include "query/parse/script.h"

typedef struct hs_job hs_job;

hs_job *hs_job_create(const hs_script *script, const hs_names *names,
                      const hs_job_options *options);
void hs_job_destroy(hs_job *job);

/* Returns the memory that describes the job's statements so far, without any of their values. */
int64_t hs_job_bytes(const hs_job *job);
/* Returns how far the planning of the statements has come, which is above 0 and at most 1. */
double hs_job_planned_share(const hs_job *job);

/* Plans the next pass, which lives as long as the job. *pass is NULL when all is done. */
bool hs_job_next_pass(hs_job *job, hs_pass **pass);
/* Takes in the sink results of that pass. If it was both first and last, the pipeline may run it
 * again and call this again, which then allocates nothing. */
bool hs_job_accept(hs_job *job, hs_pass *pass);

/* Turns a reducer's accumulators on the host into the elements of each column. Any thread may
 * call it. It fails if a result has no right value, as when an integer sum overflows. The
 * pipeline calls it on every rank if the result is shared, and otherwise only where the cells
 * are. */
bool hs_finish(const hs_sink_result *result, const hs_state *state, void *const *columns);

/* Returns the results once all passes are done, in the statements' order and with coordinates
 * last. Types, shapes and dimensions are the same on every rank; attributes are complete on rank
 * 0. */
const hs_result *const *hs_job_results(const hs_job *job, int32_t *count);

/* Adds the warning that an input is decoded repeatedly, for lack of space for a decoded copy. */
bool hs_job_lacks_scratch(hs_job *job, const hs_storage_layout *layout);

/* The warnings so far, one line each, the same on every rank. */
const char *const *hs_job_warnings(const hs_job *job, int32_t *count);

#endif
