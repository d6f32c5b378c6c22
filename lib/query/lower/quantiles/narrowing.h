/* The host's part of the search for quantiles: what it concludes from the results of each pass.
 * search.c describes the method, and plans the passes.
 *
 * A target is one quantile of one cell. Until it is settled, it lies in one of its cell's ranges of
 * keys. Those are disjoint and in increasing order, and several targets may share one. */
#ifndef HS_QUERY_LOWER_QUANTILES_NARROWING_H
#define HS_QUERY_LOWER_QUANTILES_NARROWING_H

#include "data/task.h"
#include "weighted_quantiles.h"

typedef struct {
    int32_t range; /* its number within the cell, or HS_NONE once the target is settled */
    union {
        struct {
            uint64_t rank; /* of the lower wanted value, among the keys of the range */
            double onward; /* how far the result lies from that value to the next, from 0 to 1 */
        };
        hs_double_double below; /* with weights: the weight of all keys before the range */
    };
} hs_target;

/* The state of the search in one slab of cells. */
typedef struct {
    const char *name; /* of the statement */
    bool weighted, is_median;
    /* These are in increasing order, and a `column` is a place in the statement's list. */
    const hs_wanted_quantile *quantiles;
    int32_t count; /* of those */
    int64_t cells;
    double *results; /* `count` for each cell */

    /* Until a pass has counted the cells, each has one range, which holds all keys. From then on
     * each has `count`, of which those that are not needed start at UINT64_MAX. */
    bool counted;
    int64_t candidates;      /* the keys in all ranges; before counting, an upper bound */
    uint64_t *low, *span;    /* a range holds the keys from low to low + span */
    hs_target *targets;      /* `count` for each cell */
    hs_double_double *total; /* with weights: the weight of each cell */
    /* The values are integers, and the only pass counts each in a digit of its own. */
    bool counts_values;
    int64_t least_value; /* that of digit 0 */
    int64_t *ends;       /* scratch space: a word for each range, and one more */
} hs_narrowing;

static inline int32_t hs_ranges_per_cell(const hs_narrowing *narrowing)
{
    return narrowing->counted ? narrowing->count : 1;
}

/* Takes in a pass that has cut each range into 2^digit_bits digits. Its columns hold each digit's
 * count, inverted least key, greatest key and, with weights, the two words of their sum. A pass
 * that counts values has no keys. */
bool hs_narrow(hs_narrowing *narrowing, const hs_sink_result *digits, int digit_bits);

/* Settles all targets from a pass that has collected the candidates. Its columns hold their keys,
 * then any weights, and then the numbers of their ranges if there are several. `scratch` has room
 * for a key, or an hs_weighted_key, for each. It allocates nothing, and can be repeated. */
bool hs_settle(hs_narrowing *narrowing, const hs_sink_result *collected, void *scratch);

#endif
