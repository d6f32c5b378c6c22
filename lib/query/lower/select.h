/* The planner of statements that keep rows. */
#ifndef HS_QUERY_LOWER_SELECT_H
#define HS_QUERY_LOWER_SELECT_H

#include "query/ir/outcome.h"
#include "query/ir/state.h"

/* Plans `NAME = select ... where ...`: binds it, submits its selectors and declares its results. */
HS_MUST_USE hs_outcome hs_plan_selection(hs_job *job, hs_statement_state *state);

#endif
