/* A statistic or histogram while it is planned, and the steps that all of them share.
 *
 * reduce.c fills in an hs_reduction from the statement. The statistic's `plan`, in statistics.c,
 * then adds the folds and chooses a finisher. */
#ifndef HS_QUERY_LOWER_REDUCTION_H
#define HS_QUERY_LOWER_REDUCTION_H

#include "common/finish.h"
#include "query/ir/graph.h"
#include "query/ir/state.h"
#include "query/ir/term.h"
#include "query/parse/syntax.h"

/* The Q of a quantile. */
typedef struct {
    const double *values; /* 0 where a dry run cannot know them */
    int32_t count;        /* at least 1 */
    bool is_list;         /* the result has an axis for them, after the bins */
    int64_t extent;       /* of that axis, which may be HS_UNKNOWN */
} hs_fractions;

typedef struct {
    hs_job *job;
    const hs_statement *statement;
    hs_frame frame; /* of the elements that are reduced */
    /* These last only until the statement is planned. `paired` is the second argument of a
     * statistic of pairs, such as cov. */
    hs_term *value, *weight, *paired;
    hs_fractions fractions;
    int64_t cell_elements; /* the most elements that one cell can receive */
    int64_t cells;

    /* The sink already has its `where`, kept axes and bins. The statistic adds `present` and the
     * folds, and sets up the finisher. */
    hs_sink *sink;
    hs_finisher *finisher; /* once the statistic is planned, it is shared and must not change */
    hs_term like;          /* the result takes its units and fill from this term */
    bool marks_occupied;   /* column 1 says which cells received an element */

    /* The finished cells are not held in memory, but go to a store; see spill.h. */
    bool stored;

    int32_t invalid; /* the condition that a valid range leaves an element out, or HS_NONE */
    const hs_sink *invalid_count; /* counts those elements */
    hs_frame result_frame;
    hs_export *export;
    hs_export **key_exports[HS_MAX_BIN_AXES]; /* for each bin axis of the reducer that has keys */
    hs_tallies tallies;
} hs_reduction;

/* Makes the reducer skip the elements at which the term is missing. Returns a node for the
 * term's values at the other elements. */
int32_t hs_skip_missing(hs_reduction *reduction, const hs_term *term);

/* Returns a reducer's `present`, which may be a float that must not be NaN, as a condition. It
 * is HS_NONE if every element is present. */
int32_t hs_presence(hs_graph *graph, const hs_reducer *reducer);

void hs_add_tallies(hs_tallies *sum, const hs_tallies *part);

/* Ends a reduction after its last pass: records `tallies` and the count of invalid elements in
 * the result, and makes the result available to later statements. */
bool hs_conclude_reduction(hs_reduction *reduction, int64_t invalid);

/* Points the exports of the reduction's sink at a store that has all of its finished cells. */
void hs_export_from_store(const hs_reduction *reduction, hs_store *store);

/* Makes the exported result available to later statements, if any names it. `has_gaps` says that
 * it is an integer extreme that may have empty cells. */
bool hs_offer_result(hs_reduction *reduction, bool has_gaps);

#endif
