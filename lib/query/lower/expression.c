/* Gives an expression a selector that keeps every element, unless it is a constant. */
#include "query/lower/expression.h"

#include "query/bind/bind.h"
#include "query/bind/index.h"
#include "query/bind/terms/frame.h"
#include "query/ir/graph.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/ir/term.h"
#include "query/lower/exports.h"
#include "query/parse/syntax.h"

/* A smaller result is computed in a moment, which also counts its missing elements. */
enum { FEWEST_DEFERRED_ELEMENTS = 1 << 24 };

bool hs_may_defer(const hs_job *job, const hs_shape *shape)
{
    return job->options.on_demand &&
           hs_product(shape->extent, shape->axes) >= FEWEST_DEFERRED_ELEMENTS;
}

void hs_defer(hs_sink *sink, hs_export *export)
{
    sink->request.deferred = true;
    export->has_fill = export->fill.I64 != 0; /* any element may turn out to be missing */
}

static bool count_missing(hs_job *job, hs_export *export, const hs_term *term)
{
    hs_graph *graph = &job->graph;
    hs_add_attribute(export, (hs_attribute){"missing", HS_I64, 1, &export->missing});
    if (term->valid == HS_NONE && !hs_node_at(graph, term->node)->may_be_nan)
        return true;
    int32_t missing = term->valid == HS_NONE ? hs_apply(graph, HS_OP_ISNAN_F64, term->node, HS_NONE)
                                             : hs_not(graph, term->valid);
    if (hs_is_constant(graph, missing) && !term->frame.axes) {
        export->missing = (int64_t)hs_constant_number(graph, missing).integer;
        if (term->valid == HS_NONE)
            return true;
    }
    hs_shape shape = hs_frame_shape(term->frame);
    return (export->absent = hs_submit_count(job, &shape, HS_NONE, missing)) != NULL;
}

/* Later statements compute it again rather than wait for it, which saves them a pass. */
hs_outcome hs_plan_expression(hs_job *job, hs_statement_state *state)
{
    hs_term *term = &state->term;
    HS_RETURN_UNLESS_DONE(hs_bind_any(job, state->statement->value, term));
    if (!hs_resolve_placeholders(job, term, term->frame.axes))
        return hs_failed();
    term->weak = term->exact = false;
    state->usable = true;
    hs_export *export =
        hs_add_export(job, state->statement->name, HS_ROLE_EXPRESSION, term->written, term->frame);
    hs_shape shape = hs_frame_shape(term->frame);
    hs_sink *sink = hs_selector_sink(job, &shape, HS_NONE);
    if (!export || !sink || !hs_feed_export(job, export, sink, term))
        return hs_failed();
    if (hs_may_defer(job, &shape))
        hs_defer(sink, export);
    else if (!count_missing(job, export, term))
        return hs_failed();
    hs_describe_export(export, term);
    int32_t value = sink->outputs.items[0].value;
    if (shape.axes > 0 || value == HS_NONE || !hs_is_constant(&job->graph, value) ||
        export->result.size != hs_type_size(hs_type_of(&job->graph, value)))
        return hs_done_if(hs_submit(job, sink));
    export->sink = NULL;
    export->result.data = &hs_node_at(&job->graph, value)->instruction.constant;
    return hs_done();
}
