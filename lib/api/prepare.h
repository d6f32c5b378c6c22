/* Preparing turns a query's set-up into a checked plan, without reading any data. */
#ifndef HS_API_PREPARE_H
#define HS_API_PREPARE_H

#include "api/state/state.h"

/* Does nothing unless the set-up has changed. Collective, after hs_begin_collective. */
bool hs_prepare(h5sift_query *query);
/* Does the same, but makes no new dry run if arrays have only changed in length. */
bool hs_prepare_for_run(h5sift_query *query);
/* Drops the plan and any results, and closes the inputs. */
void hs_unprepare(h5sift_query *query);
/* Fills in how the query's inputs are to be opened. */
void hs_catalog_options_of(const h5sift_query *query, hs_input_options *options);

#endif
