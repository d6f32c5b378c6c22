/* The search for quantiles takes as many cells at a time as the budget allows. Those are a slab:
 * some consecutive cells, and the part of the elements that goes to them. */
#ifndef HS_QUERY_LOWER_QUANTILES_SLAB_H
#define HS_QUERY_LOWER_QUANTILES_SLAB_H

#include "query/bind/terms/remap.h"
#include "query/lower/reduction.h"

typedef struct {
    /* These hold for all slabs. The nodes are the statement's, and the weight may be HS_NONE. */
    hs_reduction *reduction;
    int32_t whole_value, whole_weight;
    int64_t most_cells;
    int64_t invalid; /* the elements outside a valid range, in the slabs that have been tallied */

    int64_t first, cells;
    int64_t bins; /* all of the statement's, or some of them at one index of the kept axes */
    hs_shape shape;
    int32_t where, value, weight, bin;
    hs_sink *tally, *invalid_tally; /* either may be NULL */
} hs_quantile_slab;

/* Makes the slab the largest box of cells that starts at the cell `first` and is consecutive in C
 * order. Returns the mapping from the slab's elements to the statement's. */
hs_mapping hs_cut_quantile_slab(hs_quantile_slab *slab);
/* Does that, restricts the statement's nodes to the slab, and submits the sinks for its tallies. */
bool hs_start_quantile_slab(hs_quantile_slab *slab);
/* Adds the results of those sinks to the reduction's tallies. */
void hs_add_slab_tallies(hs_quantile_slab *slab);

#endif
