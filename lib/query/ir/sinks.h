/* Sinks as the compiler builds them, before they are placed in a scan.
 *
 * A sink consumes the elements of one shape: a reducer folds them into cells, and a selector
 * keeps those that meet a condition. A planner creates a sink, adds folds or outputs, and hands
 * it to hs_submit. After its pass, hs_column_of gives the results. */
#ifndef HS_QUERY_IR_SINKS_H
#define HS_QUERY_IR_SINKS_H

#include "query/ir/graph.h"
#include "query/ir/state.h"

/* Until lower/emit.c writes its scan, the values in `reducer` and `outputs` are nodes of the
 * graph, and so is an output's `column`, which is a LOAD. Afterwards they are numbers within the
 * scan. */
struct hs_sink {
    hs_shape shape;
    bool selects;        /* it is a selector */
    bool ordered;        /* a selector must keep the order of the input */
    hs_reducer reducer;  /* a selector uses only its `where` */
    bool too_many_folds; /* it was given more folds or columns than fit, so hs_submit fails */
    HS_LIST(hs_output) outputs;
    hs_sink_result request; /* what the pipeline is asked to deliver */
    const char *label;      /* the name of the result that it serves */

    /* Where the first column of a transient selector is copied after its pass, or NULL. */
    void *copy_to;
    /* NULL, or an array that gets that column as its storage in scratch after the pass. */
    hs_array *spill_to;

    bool prepares;               /* a later pass needs its result */
    const char *error_message;   /* of a guard: the error if it counts any element, or NULL */
    const char *warning;         /* of a guard: the warning in that case, or NULL */
    const struct hs_sink *after; /* NULL, or an earlier sink that must not run in a later pass */

    const hs_division *division; /* see lower/divide.h; NULL if any rank can take any element */

    bool always_hoists;    /* hoisting pays even for arrays in memory, as it does for dates */
    int64_t elements_read; /* an estimate of the elements that it reads; 0 until that is made */
    int32_t given_where;   /* the node of its condition before hoisting */
    bool hoisted;          /* nothing is left to hoist out of it, so it can run */
    bool chosen;           /* it has been put in a pass */
    bool done;             /* that pass has run */
    const hs_sink_result *result; /* set once it is in a pass */

    /* It is a statistic that may share a reducer with others; see lower/sharing.h. If it does, this
     * is their result, in whose store its own columns start at `first_column`. */
    bool may_share;
    const hs_sink_result *shared_result;
    int32_t first_column;
};

/* These create an empty sink for the elements of a shape that meet the condition `where`, which
 * is HS_NONE for all. They return NULL on failure. */
hs_sink *hs_reducer_sink(hs_job *job, const hs_shape *shape, int32_t where);
hs_sink *hs_selector_sink(hs_job *job, const hs_shape *shape, int32_t where);

/* Creates a reducer that counts the elements that meet both `where` and `counted`. The count
 * arrives as `tallies.missing` of its result. */
hs_sink *hs_count_sink(hs_job *job, const hs_shape *shape, int32_t where, int32_t counted);

/* Creates a selector that delivers the values of a node to the host of every rank. */
hs_sink *hs_values_sink(hs_job *job, const hs_shape *shape, int32_t node, int32_t where);

/* These add a fold to a reducer, and return it with its offset among a cell's words. Adding more
 * than HS_MAX_FOLDS makes hs_submit fail. */
hs_fold hs_add_fold(hs_sink *sink, hs_fold fold);
hs_fold hs_add_plain_fold(hs_sink *sink, hs_fold_kind kind, int32_t value);

/* Asks for each 64-bit word of a reducer's cells as a column of its own, with no finishing step. */
void hs_output_raw_words(hs_sink *sink);

/* Returns the shape with extent 1 along every axis that is not in `varies`, which counts axes
 * from the end. */
hs_shape hs_collapse(const hs_shape *shape, hs_axis_set varies);

/* Iterates over the nodes that a sink evaluates: returns the address of the one with this
 * number, or NULL after the last. Columns that a selector copies as they are stored are not
 * among them. */
int32_t *hs_sink_value(hs_sink *sink, int32_t number);

/* Walks the graph from each of those nodes. With `replace`, each is overwritten by its mark. */
void hs_walk_sink(hs_graph *graph, const hs_visitor *visitor, hs_sink *sink, bool replace);

/* Returns a column of a sink's result. It is NULL in a dry run, before the sink is done, and on
 * a rank that does not hold the result. */
void *hs_column_of(const hs_job *job, const hs_sink *sink, int column);

#endif
