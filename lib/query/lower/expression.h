/* The planner of statements that write an expression element by element. */
#ifndef HS_QUERY_LOWER_EXPRESSION_H
#define HS_QUERY_LOWER_EXPRESSION_H

#include "query/ir/outcome.h"
#include "query/ir/state.h"

/* Plans `NAME = EXPRESSION`: binds it, submits its selector and declares its result. */
HS_MUST_USE hs_outcome hs_plan_expression(hs_job *job, hs_statement_state *state);

/* Whether a selector that keeps all of this shape may be put off until its values are wanted. */
bool hs_may_defer(const hs_job *job, const hs_shape *shape);
/* Puts off such a selector, which feeds this export. */
void hs_defer(hs_sink *sink, hs_export *export);

#endif
