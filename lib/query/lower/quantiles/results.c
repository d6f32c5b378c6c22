/* Stored quantiles by periods cannot be arranged in memory. They are spilled instead, and a
 * selector reads them back in the result's order. */
#include "query/lower/quantiles/results.h"

#include "query/bind/terms/arrays.h"
#include "query/bind/terms/frame.h"
#include "query/bind/terms/remap.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/lower/bins/arrange.h"
#include "query/lower/spill.h"

/* The axes of the cells as they are stored. Transposing exchanges the two in the middle. */
enum { OUTER, INNER, PERIODS, LIST, AXES };

bool hs_may_hold_quantiles(const hs_reduction *reduction)
{
    const hs_job *job = reduction->job;
    const hs_shape *shape = &reduction->export->result.shape;
    double bytes = hs_quantile_bytes(reduction);
    /* An empty axis of bins has a cell all the same, for which the result has no place. */
    if (reduction->cells <= 1 || (!job->options.dry_run && !hs_product(shape->extent, shape->axes)))
        return true;
    return job->current->used ? !hs_should_spill(job, bytes) : !hs_is_beyond_budget(job, bytes);
}

static bool offer(hs_job *job, hs_statement_state *state)
{
    (void)job;
    return hs_offer_result(state->plan, false);
}

static bool submit_selector(hs_job *job, hs_statement_state *state)
{
    const hs_reduction *reduction = state->plan;
    state->more = false;
    state->conclude = offer;
    return hs_submit(job, (hs_sink *)reduction->export->sink);
}

/* Returns a selector for the stored cells in the result's order, or NULL on failure. */
static hs_sink *transposing_selector(const hs_reduction *reduction, const int64_t matrix[2])
{
    hs_job *job = reduction->job;
    const hs_export *export = reduction->export;
    hs_axis axes[AXES] = {[OUTER].extent = reduction->cells / hs_max(matrix[0] * matrix[1], 1),
                          [INNER].extent = matrix[0],
                          [PERIODS].extent = matrix[1],
                          [LIST].extent = reduction->fractions.count};
    hs_frame frame = {.axes = AXES, .axis = axes};
    const hs_array *array = hs_spilled_array(
        job, HS_F64, 8, frame, export->sink ? export->sink->result->store : export->result.store,
        export->result.first_column);
    hs_mapping mapping = hs_identity_mapping();
    mapping.to[LIST - INNER] = LIST - PERIODS;
    mapping.to[LIST - PERIODS] = LIST - INNER;
    int32_t load = hs_remap_node(&job->graph, &mapping, hs_load_whole(&job->graph, array, frame));
    hs_shape shape = {AXES, {axes[OUTER].extent, matrix[1], matrix[0], axes[LIST].extent}};
    hs_sink *sink = hs_selector_sink(job, &shape, HS_NONE);
    hs_output output = {load, HS_NONE, 8};
    return sink && HS_APPEND(&job->arena, &sink->outputs, output) ? sink : NULL;
}

bool hs_conclude_stored_quantiles(hs_reduction *reduction, int64_t invalid)
{
    hs_statement_state *state = reduction->job->current;
    hs_export *export = reduction->export;
    export->result.missing = reduction->tallies.missing;
    export->result.invalid = invalid;
    reduction->stored = true;
    hs_shape shape = hs_frame_shape(reduction->result_frame);
    int64_t matrix[2];
    state->more = hs_find_transposition(state->grouping, &shape, matrix);
    if (!state->more)
        return hs_offer_result(reduction, false);
    export->sink = transposing_selector(reduction, matrix);
    export->result.store = NULL;
    export->result.first_column = 0;
    export->result.width = 1;
    state->plan = reduction;
    state->resume = submit_selector;
    return export->sink != NULL;
}
