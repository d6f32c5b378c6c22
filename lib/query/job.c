/* Takes statements from planning to their results, and chooses what goes in each pass. */
#include "query/job.h"

#include <stdlib.h>

#include "query/bind/bind.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/outcome.h"
#include "query/ir/sinks.h"
#include "query/ir/state.h"
#include "query/ir/warnings.h"
#include "query/lower/attributes.h"
#include "query/lower/divide.h"
#include "query/lower/emit.h"
#include "query/lower/exports.h"
#include "query/lower/expression.h"
#include "query/lower/finish.h"
#include "query/lower/hoist.h"
#include "query/lower/reduce.h"
#include "query/lower/select.h"
#include "query/lower/sharing.h"
#include "query/lower/spill.h"
#include "query/lower/statistics.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"

/* A preparation that reads this many times less than the largest scan is worth a pass of its own.
 */
enum { SMALLER = 8 };

/* Marks the results and columns that a statement names, so that they are held for it. */
static bool note_uses(hs_job *job, const hs_statement *statement)
{
    for (int32_t k = 0; k < statement->dependencies.count; k++) {
        hs_dependency dependency = statement->dependencies.items[k];
        job->states[dependency.statement].used = true;
        if (!dependency.column)
            continue;
        hs_entry *use =
            hs_memo_entry(job, (hs_memo_key){HS_MEMO_COLUMN, .words = {dependency.statement},
                                             .text = dependency.column});
        if (!use)
            return false;
        use->number = 0;
    }
    return true;
}

static bool start_job(hs_job *job)
{
    int32_t count = job->open = job->script->statements.count;
    job->states = HS_NEW(&job->arena, hs_statement_state, count);
    if (!job->states || !hs_graph_start(&job->graph, &job->arena))
        return false;
    for (int32_t k = 0; k < count; k++) {
        const hs_statement *statement = job->script->statements.items[k];
        job->states[k].statement = statement;
        job->multi_pass_count += statement->statistic && hs_statistic_of(statement)->start;
        if (!note_uses(job, statement) || !HS_APPEND(&job->arena, &job->ready, &job->states[k]))
            return false;
    }
    job->statement_count = count;
    return hs_warn_of_lost_clauses(job);
}

hs_job *hs_job_create(const hs_script *script, const hs_names *names, const hs_job_options *options)
{
    hs_job *job = hs_allocate(1, sizeof *job);
    if (!job)
        return NULL;
    job->script = script;
    job->names = *names;
    job->options = *options;
    if (start_job(job))
        return job;
    hs_job_destroy(job);
    return NULL;
}

void hs_job_destroy(hs_job *job)
{
    if (!job)
        return;
    for (int32_t k = 0; k < job->buffers.count; k++)
        hs_buffer_release(job->buffers.items[k]);
    hs_arena_free(&job->arena);
    free(job);
}

int64_t hs_job_bytes(const hs_job *job)
{
    return hs_arena_bytes(&job->arena) + hs_arena_bytes(&job->script->arena) +
           job->unforeseen_bytes;
}

double hs_job_planned_share(const hs_job *job)
{
    int64_t steps = 0;
    for (int32_t k = 0; k < job->statement_count; k++)
        steps += job->states[k].begun + job->states[k].planned;
    return (double)hs_max(steps, 1) / (double)hs_max(2 * (int64_t)job->statement_count, 1);
}

static bool check_size(const hs_job *job)
{
    return job->options.description_bytes == 0 ||
           hs_job_bytes(job) <= job->options.description_bytes ||
           hs_fail("the statements are too large for the budget");
}

/* A let that only renames may name what is no array, such as a group or a table. */
static hs_outcome plan_let(hs_job *job, hs_statement_state *state)
{
    const hs_syntax *value = state->statement->value;
    if (value->kind == HS_SYNTAX_NAME) {
        const hs_array *array = NULL;
        if (value->name->definition != HS_NONE ||
            !job->names.find(job->names.context, &value->name->reference, &array) || array)
            return hs_done();
    }
    return hs_bind_any(job, value, &state->term);
}

static hs_outcome plan_statement(hs_job *job, hs_statement_state *state)
{
    switch (state->statement->kind) {
    case HS_STATEMENT_LET:
        return plan_let(job, state);
    case HS_STATEMENT_EXPRESSION:
        return hs_plan_expression(job, state);
    case HS_STATEMENT_SELECT:
        return hs_plan_selection(job, state);
    default:
        return hs_plan_reduction(job, state);
    }
}

/* If a statement has become usable, makes those that waited for it ready. */
static bool release_waiters(hs_job *job, hs_statement_state *state)
{
    if (state->usable && !hs_assign_units(job, state))
        return false;
    for (; state->usable && state->waiters; state->waiters = state->waiters->next)
        if (!HS_APPEND(&job->arena, &job->ready, state->waiters))
            return false;
    return true;
}

/* Returns true if the statement names a result that is not usable yet, and now waits for it. */
static bool wait_for_dependency(hs_job *job, hs_statement_state *state)
{
    const hs_statement *statement = state->statement;
    for (; state->satisfied < statement->dependencies.count; state->satisfied++) {
        hs_statement_state *needed =
            &job->states[statement->dependencies.items[state->satisfied].statement];
        if (!needed->usable) {
            state->next = needed->waiters;
            needed->waiters = state;
            return true;
        }
    }
    return false;
}

/* A failure in the graph replaces any later error, because what followed it was built from dummy
 * nodes. */
static bool check_graph(hs_job *job, const hs_statement_state *state)
{
    if (hs_graph_check(&job->graph))
        return true;
    hs_point_at(state->statement->name_span);
    return false;
}

static void close_statement(hs_job *job, hs_statement_state *state)
{
    job->open -= !state->closed;
    state->closed = true;
}

/* Plans a statement, or resumes one that needs another pass, as far as the known results allow. */
static bool advance(hs_job *job, hs_statement_state *state)
{
    if (wait_for_dependency(job, state))
        return true;
    job->current = state;
    state->awaited.count = 0;
    state->begun = true;
    hs_outcome outcome =
        state->planned ? hs_done_if(state->resume(job, state)) : plan_statement(job, state);
    job->current = NULL;
    if (!check_graph(job, state) || hs_has_failed(outcome))
        return false;
    if (!state->planned && hs_is_done(outcome) &&
        !(hs_assign_attributes(job, state) && hs_warn_of_inputs(job, state)))
        return false;
    state->planned = hs_is_done(outcome);
    if (state->planned && !state->more)
        close_statement(job, state);
    state->usable |= state->planned && state->awaited.count == 0;
    return (state->awaited.count == 0 || HS_APPEND(&job->arena, &job->active, state)) &&
           release_waiters(job, state);
}

/* Estimates how many elements a sink reads, which is at least 1. */
static int64_t estimate_elements_read(const hs_graph *graph, hs_sink *sink)
{
    int64_t largest = 0;
    const int32_t *value = NULL;
    for (int32_t k = 0; (value = hs_sink_value(sink, k)); k++)
        largest = *value == HS_NONE ? largest : hs_max(largest, hs_node_at(graph, *value)->largest);
    for (int32_t k = 0; k < sink->outputs.count; k++)
        if (sink->outputs.items[k].column != HS_NONE)
            largest = hs_max(largest, hs_node_at(graph, sink->outputs.items[k].column)->largest);
    return hs_max(hs_min(largest, hs_product(sink->shape.extent, sink->shape.axes)), 1);
}

/* Says whether the sink's cells fit in the pass, whose sinks so far take *bytes, and adds them. */
static bool take_room(const hs_job *job, const hs_sink *sink, int64_t *bytes)
{
    if (!job->options.crowded || sink->selects || sink->request.streamed)
        return true;
    int64_t cells = hs_cell_count(&sink->reducer, sink->shape.extent, sink->shape.axes);
    int64_t own = 8 * cells * sink->reducer.words;
    if (cells > 1 && *bytes > 0 && *bytes + own > job->options.memory / 2)
        return false;
    *bytes += own;
    return true;
}

/* Small preparations go first and alone, so that the large scans that need them can be shared. */
static bool choose_sinks(hs_job *job)
{
    int64_t largest = 0;
    int64_t smallest_preparation = INT64_MAX / SMALLER;
    for (int32_t k = 0; k < job->pending.count; k++) {
        hs_sink *sink = job->pending.items[k];
        if (!sink->hoisted &&
            (!hs_hoist(job, sink) || (sink->hoisted && !hs_divide_sink(job, sink))))
            return false;
        sink->elements_read =
            sink->elements_read ? sink->elements_read : estimate_elements_read(&job->graph, sink);
        largest = hs_max(largest, sink->elements_read);
        if (sink->hoisted && sink->prepares && !sink->after)
            smallest_preparation = hs_min(smallest_preparation, sink->elements_read);
    }
    bool only_small = smallest_preparation * SMALLER <= largest;
    int32_t left = 0;
    int64_t state_bytes = 0;
    job->running.count = 0;
    for (int32_t k = 0; k < job->pending.count; k++) {
        hs_sink *sink = job->pending.items[k];
        bool is_small = sink->prepares && sink->elements_read * SMALLER <= largest;
        sink->chosen = sink->hoisted && (is_small || !only_small) &&
                       (!sink->after || sink->after->chosen) && take_room(job, sink, &state_bytes);
        if (!sink->chosen)
            job->pending.items[left++] = sink;
        else if (!HS_APPEND(&job->arena, &job->running, sink))
            return false;
    }
    job->pending.count = left;
    hs_limit_held_rows(job);
    return true;
}

static int compare_statements(const void *a, const void *b)
{
    const hs_statement_state *first = *(hs_statement_state *const *)a;
    const hs_statement_state *second = *(hs_statement_state *const *)b;
    return (first > second) - (first < second);
}

bool hs_job_next_pass(hs_job *job, hs_pass **pass)
{
    *pass = NULL;
    if (job->ready.count > 1)
        qsort((void *)job->ready.items, (size_t)job->ready.count, sizeof(void *),
              compare_statements);
    for (int32_t k = 0; k < job->ready.count; k++)
        if (!advance(job, job->ready.items[k]) || !check_size(job))
            return false;
    job->ready.count = 0;
    if (job->pending.count == 0)
        return hs_gather_results(job);
    hs_pass *next = HS_NEW(&job->arena, hs_pass, 1);
    if (!next || !choose_sinks(job) || !hs_emit_pass(job, next) || !check_size(job))
        return false;
    next->last = job->open == 0 && job->pending.count == 0;
    *pass = next;
    return true;
}

static bool check_guard(hs_job *job, hs_sink *sink)
{
    if (sink->result->tallies.missing == 0)
        return true;
    if (sink->error_message)
        return hs_fail("%s", sink->error_message);
    /* The job keeps the warning, so a pass that is run again need not allocate another. */
    const char *warning = sink->warning;
    sink->warning = NULL;
    return !warning || hs_warn(job, "%s", warning);
}

static bool spill_column(const hs_job *job, const hs_sink *sink)
{
    if (!sink->spill_to)
        return true;
    const hs_host *host = &job->options.host;
    hs_store *store = job->options.dry_run ? NULL : sink->result->store;
    return (sink->spill_to->storage = host->spill(host->context, store, 0, sink->spill_to)) != NULL;
}

static bool is_awaiting(const hs_statement_state *state)
{
    for (int32_t k = 0; k < state->awaited.count; k++)
        if (!state->awaited.items[k]->done)
            return true;
    return false;
}

/* A statement reads its sinks' results only once all are done, which may be some passes later. */
static void keep_early_results(const hs_statement_state *state)
{
    for (int32_t k = 0; k < state->awaited.count; k++) {
        const hs_sink *sink = state->awaited.items[k];
        if (sink->done && !sink->copy_to && !sink->spill_to)
            ((hs_sink_result *)sink->result)->transient = false;
    }
}

static bool conclude(hs_job *job, hs_statement_state *state)
{
    job->current = state;
    bool concluded = !state->planned || !state->conclude || state->conclude(job, state);
    job->current = NULL;
    if (!check_graph(job, state) || !concluded)
        return false;
    if (!state->planned || state->more)
        return HS_APPEND(&job->arena, &job->ready, state);
    close_statement(job, state);
    state->usable = true;
    return release_waiters(job, state);
}

bool hs_job_accept(hs_job *job, hs_pass *pass)
{
    for (int32_t k = 0; k < job->running.count; k++) {
        hs_sink *sink = job->running.items[k];
        sink->done = true;
        hs_take_share(sink);
        if (sink->copy_to)
            memcpy(sink->copy_to, hs_column_of(job, sink, 0),
                   (size_t)(sink->result->rows * sink->result->sizes[0]));
        if (!spill_column(job, sink) || !check_guard(job, sink))
            return false;
    }
    int32_t left = 0;
    for (int32_t k = 0; k < job->active.count; k++) {
        hs_statement_state *state = job->active.items[k];
        /* Statements stay active after the last pass, since that pass may be run again. */
        if (pass->last || is_awaiting(state))
            job->active.items[left++] = state;
        if (is_awaiting(state))
            keep_early_results(state);
        else if (!conclude(job, state))
            return false;
    }
    job->active.count = left;
    return !pass->last || hs_gather_results(job);
}

const hs_result *const *hs_job_results(const hs_job *job, int32_t *count)
{
    *count = job->result_count;
    return job->results;
}

bool hs_finish(const hs_sink_result *result, const hs_state *state, void *const *columns)
{
    for (int32_t k = 0; result->as_is && k < result->column_count; k++)
        memmove(columns[k], state->words + k * state->cells, (size_t)state->cells * 8);
    for (int32_t k = 0; !result->as_is && k <= result->further_finishers; k++) {
        if (!hs_finish_cells(&result->finisher[k], state, columns))
            return false;
        columns += result->finisher[k].sizes[1] ? 2 : 1;
    }
    return true;
}

bool hs_job_lacks_scratch(hs_job *job, const hs_storage_layout *layout)
{
    return hs_warn_of_scratch(job, layout);
}

const char *const *hs_job_warnings(const hs_job *job, int32_t *count)
{
    *count = job->warnings.count;
    return job->warnings.items;
}
