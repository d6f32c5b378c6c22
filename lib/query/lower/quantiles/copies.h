/* Slabs that share compressed chunks would each decode them again, in each of their passes. Such
 * inputs are therefore first copied to scratch, in a pass of their own, and the slabs read that. */
#ifndef HS_QUERY_LOWER_QUANTILES_COPIES_H
#define HS_QUERY_LOWER_QUANTILES_COPIES_H

#include "query/lower/quantiles/slab.h"

typedef struct {
    int32_t load; /* the node that reads the input */
    int32_t copy; /* the node that reads its copy, once that is made */
    hs_sink *sink;
} hs_input_copy;

typedef HS_LIST(hs_input_copy) hs_input_copies;

/* Submits and lists a selector for each input that is worth copying. There may be none. */
bool hs_submit_copies(hs_quantile_slab *slab, hs_input_copies *copies);
/* After their pass, makes the statement read the copies. */
bool hs_use_copies(hs_quantile_slab *slab, hs_input_copies *copies);

#endif
