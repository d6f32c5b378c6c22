/* Selects weighted quantiles on the host. Such a quantile is the least value that, together with
 * all lesser ones, has its fraction of the cell's weight. kernels/cpu implements this. */
#ifndef HS_WEIGHTED_QUANTILES_H
#define HS_WEIGHTED_QUANTILES_H

#include "common/quantiles.h"
#include "order_statistics.h"

/* The ordered key of a value, and its weight, which is positive. */
typedef struct {
    uint64_t key;
    double weight;
} hs_weighted_key;

hs_double_double hs_sum_weights(const hs_weighted_key *keys, int64_t count);

/* A search for some of a cell's quantiles, among consecutive ones of its keys. */
typedef struct {
    hs_weighted_key *keys; /* at least one, in any order; the search rearranges them */
    int64_t count;
    hs_double_double below, total;    /* the weight of the cell's lesser keys, and of all */
    const hs_wanted_quantile *wanted; /* in the order of their fractions */
    int32_t first, end;               /* those of `wanted` that lie among these keys */
    /* This receives the key of each of them. */
    void (*found)(const void *context, int32_t quantile, uint64_t key);
    const void *context;
} hs_weighted_search;

/* `random` is the state of a generator of pivots, on which the results do not depend. */
void hs_select_weighted(hs_weighted_search search, uint64_t *random);

#endif
