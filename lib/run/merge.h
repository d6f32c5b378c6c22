/* The last phase of an execution, which combines what all devices and ranks have computed. */
#ifndef HS_RUN_MERGE_H
#define HS_RUN_MERGE_H

#include "run/state.h"

/* Merges and finishes the totals, gives selected rows their global positions, and copies to every
 * rank what later passes need. Collective. */
bool hs_merge(hs_execution *execution);

/* Brings selected rows into their stores and positions them. hs_merge leaves this out for rows
 * that can stay on the GPU; call it before reading their stores. Collective. */
bool hs_execution_store_rows(hs_execution *execution);

/* Says whether a selector needs no store. It keeps every element and only later passes read them,
 * so workers write each row straight to its place in the result's columns. */
bool hs_selects_into_columns(const hs_execution *execution, int32_t selector);

/* Gives a shared result zeroed columns for its `rows`, unless they pass half of the budget. */
bool hs_allocate_shared_columns(hs_execution *execution, hs_sink_result *result);

/* Allocates a reducer's total on the host, unless it has one. */
bool hs_ensure_host_total(hs_execution *execution, int32_t reducer);

#endif
