/* What the query compiler hands to the pipeline: scans with the arrays that they read, and the
 * places for their results. */
#ifndef HS_DATA_TASK_H
#define HS_DATA_TASK_H

#include "common/quantiles.h"
#include "common/scan.h"
#include "data/array.h"
#include "data/result.h"

/* Maps the elements of a scan to those of the array behind one of its columns. Along the array's
 * axis d, an element has the index start[d] + step[d] * (its coordinate along scan_axis[d]), or
 * just start[d] if scan_axis[d] is HS_NONE. No two axes of the array follow the same axis of the
 * scan.
 *
 * Along an axis that it follows, a column may overhang its array, as a shifted one does. It has
 * arbitrary elements of the array there, and the scan's program must discard them.
 *
 * A column of positions has no array. Its value is start[0] plus the sum, over the scan's axes, of
 * step[axis] * coordinate. */
typedef struct {
    const hs_array *array;
    int8_t scan_axis[HS_MAX_AXES];
    int64_t start[HS_MAX_AXES];
    int64_t step[HS_MAX_AXES];
} hs_access;

enum { HS_MAX_TUPLE_WORDS = 8, HS_LEAST_DISTINCT_ROWS = 4096 };

/* Asks a selector for its distinct rows in increasing order, in place of all of them. Its columns
 * are 64-bit words, and a row is a tuple of them. Every rank gets the same answer. */
typedef struct {
    int64_t most;     /* the most tuples to keep, at least HS_LEAST_DISTINCT_ROWS */
    int64_t bytes;    /* about how much memory that takes, with the hash set */
    uint64_t *tuples; /* the job's space for `most` tuples, or for each element if that is less */
    int64_t count;    /* the pipeline sets this and the next */
    bool has_more;    /* the tuples were too many, and the greatest are left out */
} hs_distinct_rows;

/* Asks an ordered selector for quantiles in place of its rows. It keeps every element, and has a
 * column of values, then one of bins and one of weights if it has those. The results are column 0
 * of its `columns`, and the number of NaN is tallied as missing. Only a lone rank that uses a GPU
 * can serve this. */
typedef struct {
    hs_cell_quantiles quantiles; /* the pipeline fills in the pointers of a copy */
    const char *name;            /* of the statement */
    const double *fractions;
    int64_t cells;
    bool to_host; /* a later pass needs the results */
    /* If there is an array, the values are not the rows, but start `offset` bytes into its data. */
    const hs_array *array;
    int64_t offset;
} hs_quantile_request;

typedef struct hs_tuple_set hs_tuple_set;               /* see run/distinct/set.h */
typedef struct hs_spanning_request hs_spanning_request; /* see data/spanning.h */
typedef struct hs_division hs_division;                 /* see data/decomposition.h */

enum { HS_MAX_FINISHERS = 16, HS_MAX_FINISHED_COLUMNS = 2 * HS_MAX_FINISHERS };

/* The result of one sink: first the job's request, and after the scan the pipeline's answer. */
typedef struct hs_sink_result {
    /* The job sets these. A reducer's result has one row per cell, and the columns that hs_finish
     * writes. */
    int32_t column_count;
    const int32_t *sizes; /* bytes per element of each column */
    bool shared;          /* a later pass needs `columns`, on the host of every rank */
    /* Like `shared`, but `columns` is freed after hs_job_accept, and no `store` is needed. */
    bool transient;
    /* A shared selector whose rows take more than `most_held_bytes` leaves them in its store. */
    bool may_spill;
    int64_t most_held_bytes;
    /* The reducer is too large to hold in memory, so it is finished one box at a time. */
    bool streamed;
    /* The reducer needs no finishing: column k of the result is word k of its accumulators. */
    bool as_is;
    /* The selector keeps every element and has its scan to itself, so the scan may be put off and
     * run later on any part of its shape. */
    bool deferred;
    /* If not 0, the reducer's cells are matrices of this many rows and columns, which the result
     * has transposed. The pipeline does that to `columns` that are `on_device`. */
    int64_t transposed[2];
    /* The finisher, and after it those of the statistics that share the reducer. Each writes the
     * one or two columns after those of the one before. */
    const hs_finisher *finisher;
    int32_t further_finishers;
    const hs_quantile_request *quantiles; /* or NULL */
    const hs_spanning_request *spanning;  /* or NULL */
    /* With `spanning`: the value that is the statement's condition, or HS_NONE. The selector keeps
     * the other elements too, but as NaN, so the scan may leave them out. */
    int32_t spanning_where;
    hs_distinct_rows *distinct; /* or NULL; it goes with `shared` and `transient` */

    /* The pipeline sets these, and owns the memory until the job ends. */
    int64_t rows; /* the total over all ranks */
    /* The complete columns. Every rank has them if `shared` is set. Otherwise only rank 0 has them,
     * and only for a reducer that is not streamed. */
    void **columns;
    bool spilled; /* the rows were left in the store, which is then `transient` */
    /* `columns` lie in a GPU's memory, which happens only without `shared`. */
    bool on_device;
    bool has_empty_cells; /* set for an integer extreme that is `on_device` */
    hs_store *store;      /* for a selector or a streamed reducer */
    hs_tuple_set *set;    /* takes the rows in place of the store, if `distinct` is set */
    hs_tallies tallies;   /* the totals over all ranks */
} hs_sink_result;

typedef struct hs_foreseen_conditions hs_foreseen_conditions;

typedef struct {
    hs_scan scan;
    const hs_access *accesses; /* one per column of the scan */
    hs_sink_result *reduced;   /* one per reducer; the streamed ones all keep the same axes */
    hs_sink_result *selected;  /* one per selector */
    const char *label;         /* names its results for progress and reports: "fast, spectrum" */
    /* That of any selector which has one, or NULL. They keep the same axes as streamed reducers. */
    const hs_spanning_request *spanning;
    const hs_foreseen_conditions *foreseen; /* only in a dry run, if every sink has a condition */
    /* The ranks' regions, if they follow from arrays that are bound in blocks; else NULL. */
    const hs_division *division;
} hs_task;

/* A dry run has no values for what it hoists, so it also gives a task's conditions as they were
 * before. That shows how the scan will be pruned. */
struct hs_foreseen_conditions {
    hs_task task;        /* has a selector without outputs for each sink */
    const bool *unknown; /* for each value: it stands for one that only a real run has */
    bool has_unknown;
};

/* Says whether a run passes over this scan. */
static inline bool hs_is_deferred(const hs_task *task)
{
    return task->scan.selector_count > 0 && task->selected->deferred;
}

/* A pass: scans that do not depend on each other. Sinks that read the same data share a scan. */
typedef struct {
    hs_task *tasks;
    int32_t task_count;
    bool last; /* no pass can follow */
} hs_pass;

#endif
