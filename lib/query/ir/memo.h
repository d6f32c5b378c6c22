/* Memoisation for the compiler.
 *
 * A statement may be planned several times, and several statements may need the same thing.
 * Whatever must be made only once is therefore stored under a key that describes it. To memoise
 * something new, add a kind. */
#ifndef HS_QUERY_IR_MEMO_H
#define HS_QUERY_IR_MEMO_H

#include "query/ir/state.h"

typedef enum {
    HS_MEMO_ARRAY,            /* the term of an array, or an array that is derived from something */
    HS_MEMO_LIST,             /* the term of a list in the statements */
    HS_MEMO_COLUMN,           /* a selection's column that a later statement names */
    HS_MEMO_VALUES,           /* the sink that fetches a term's values */
    HS_MEMO_HOISTED,          /* the sink, and then the LOAD, of a hoisted subexpression */
    HS_MEMO_COPY,             /* the same for a copy of an operand that other ranks hold */
    HS_MEMO_INPUT_COPY,       /* the copy in scratch of an input that many passes read */
    HS_MEMO_RANGE,            /* the sink that finds an automatic range of bins */
    HS_MEMO_SET,              /* the hash set, or the float32 members, for `in` */
    HS_MEMO_TABLE,            /* the resource through which some values are gathered or searched */
    HS_MEMO_TABLE_SPILLS,     /* whether a table is kept out of memory */
    HS_MEMO_TABLE_COPY,       /* the sink that copies such a table to scratch */
    HS_MEMO_TABLE_VIEW,       /* the array that has some rows of that copy */
    HS_MEMO_SEGMENTS,         /* the ragged rows that an array of starts or counts describes */
    HS_MEMO_ROW_STARTS,       /* where those rows start along one axis of data */
    HS_MEMO_BINS,             /* a set of edges */
    HS_MEMO_UNKNOWN_EDGES,    /* the array that stands for such edges in a dry run */
    HS_MEMO_KEYS,             /* distinct keys; with no text, the search whose turn it is */
    HS_MEMO_PERIODS,          /* an axis of periods */
    HS_MEMO_BIN_NAME,         /* the dimension name that was made up for some bins */
    HS_MEMO_AXIS_NAME,        /* the resource that holds the name in index(NAME) */
    HS_MEMO_RUNNING,          /* the held result of cumsum() or of a long rolling window */
    HS_MEMO_RANGE_COORDINATE, /* the coordinate of a range that is no slice */
    HS_MEMO_GUARD,            /* the guard for a condition */
    HS_MEMO_GRIDS,            /* a pair of coordinate variables that has been compared */
    HS_MEMO_ROWS,             /* the first joined axis among a selection's columns */
    HS_MEMO_AUXILIARY,        /* the export of a part of an auxiliary coordinate */
    HS_MEMO_SELECTOR,         /* the selector that columns of one shape share */
    HS_MEMO_QUANTILES,        /* the quantiles that are selected together from one value */
    HS_MEMO_QUANTILE_BATCH,   /* the latest batch of such selections from one shape */
    HS_MEMO_DIMENSION,        /* the output's name for an axis */
    HS_MEMO_DIMENSION_NAME    /* the last numeric suffix that a dimension name was given */
} hs_memo_kind;

/* The kind decides what the other members mean. Those that it does not use stay zero. */
typedef struct {
    hs_memo_kind kind;
    int64_t words[4];
    const hs_shape *shape; /* or NULL */
    const char *text;      /* or NULL */
} hs_memo_key;

/* Finds or adds the job's entry for a key. In a new entry `value` is NULL and `number` is
 * HS_NONE, and the caller sets either. Returns NULL on failure. */
hs_entry *hs_memo_entry(hs_job *job, hs_memo_key key);

#endif
