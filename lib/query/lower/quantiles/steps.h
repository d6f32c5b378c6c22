/* Plans one pass of the search for quantiles, whose method search.c describes. */
#ifndef HS_QUERY_LOWER_QUANTILES_STEPS_H
#define HS_QUERY_LOWER_QUANTILES_STEPS_H

#include "query/lower/quantiles/narrowing.h"
#include "query/lower/quantiles/slab.h"

enum {
    HS_LEAST_DIGITS = 4,
    HS_DIGIT_BYTES = 3 * 24, /* three words, in the total and in the workers' states */
    HS_CANDIDATE_BYTES = 40  /* as it is kept, shared and sorted into cells */
};

typedef struct {
    hs_quantile_slab slab;
    hs_narrowing narrowing;
    int64_t budget;
    uint64_t *shift;   /* for each range: an offset within it, shifted by this, is its digit */
    int32_t keys_slot; /* in the job's buffers, for the keys that are collected */

    int32_t key;
    /* If the narrowing counts values, these are each element's digit and the bits of that. */
    int32_t own_digit;
    int own_bits;
    int digit_bits; /* of the latest pass; 0 if that collects */
} hs_search_steps;

/* Makes the keys of a slab that has just been started. */
void hs_choose_keys(hs_graph *graph, hs_search_steps *search);
/* Returns the sink of the next pass, which narrows or collects, or NULL on failure. */
hs_sink *hs_plan_search_step(hs_job *job, hs_search_steps *search);

#endif
