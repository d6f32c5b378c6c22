/* The state of a job and of each of its statements, which all stages of the compiler share.
 *
 * A statement is planned as soon as the results that it names are known. Planning binds its
 * expressions and submits sinks; it may have to wait for a pass and start again (see outcome.h).
 * When its sinks are done, the statement is concluded, and later statements can use its result. */
#ifndef HS_QUERY_IR_STATE_H
#define HS_QUERY_IR_STATE_H

#include "data/names.h"
#include "query/ir/binning.h"
#include "query/ir/graph.h"
#include "query/ir/options.h"
#include "query/ir/term.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"

typedef struct hs_job hs_job;
typedef struct hs_sink hs_sink; /* see sinks.h */
typedef HS_LIST(hs_sink *) hs_sinks;

/* An attribute, such as `bounds`, that holds the path of another export. */
typedef struct {
    const char *attribute;
    struct hs_export *target;
} hs_export_reference;

/* An array that goes to the output, with the sink that computes its elements. The functions for
 * it are in lower/exports.h. */
typedef struct hs_export {
    hs_result result;
    hs_arena *arena;                  /* for `attributes`; NULL once that has run out of memory */
    HS_LIST(hs_attribute) attributes; /* those that the compiler adds by itself */
    const hs_sink *sink;              /* or NULL, if result.data is set directly */
    int64_t row_elements; /* if not 0, the first extent is the sink's rows divided by this */
    /* What the planner gave the result, before gathering changed it for the latest run. */
    int64_t planned_examined;
    int32_t planned_column;
    const hs_sink *absent; /* the sink that counts the missing elements, or NULL */
    int64_t missing;       /* the value of the attribute `missing` */
    bool has_fill;         /* `fill` is written as the attribute _FillValue */
    hs_scalar fill;
    HS_LIST(hs_export_reference) references;
    const char *last_dimension;      /* the name that an axis of vertices or characters asks for */
    HS_LIST(hs_attribute) overrides; /* attributes that replace any other of the same name */
    hs_attribute *written;           /* space for all of its attributes, once they are gathered */
} hs_export;

typedef HS_LIST(hs_export *) hs_exports;

/* How far one statement has come. */
typedef struct hs_statement_state {
    const hs_statement *statement;
    int32_t satisfied; /* how many of its dependencies are known to be usable */
    struct hs_statement_state *waiters,
        *next;        /* the statements that wait for it, linked by `next` */
    bool used;        /* a later statement names it */
    bool usable;      /* later statements can be bound to its term or columns */
    bool checked;     /* no dataset has the same name */
    bool has_time;    /* it names a time; see hs_check_dates */
    hs_span date;     /* arithmetic in it that looks like a date, with no warning yet */
    hs_term term;     /* its value for later statements, unless it is a selection */
    hs_sinks awaited; /* the sinks that must be done before it can go on */
    hs_exports exports;
    HS_LIST(const char *) input_warnings; /* of the arrays that it names; see warnings.h */
    hs_grouping *grouping; /* of a statistic or histogram, once it is planned; else NULL */

    bool begun;   /* planning has been tried */
    bool planned; /* planning has ended without a wait */
    bool more;    /* it needs another pass, for which `resume` submits the sinks */
    bool closed;  /* it will ask for no further pass */
    void *plan;   /* the planner's own data, for `resume` and `conclude` */
    bool (*resume)(hs_job *job, struct hs_statement_state *state);
    /* Takes in the results of its sinks after each of its passes. It may be NULL. */
    bool (*conclude)(hs_job *job, struct hs_statement_state *state);
} hs_statement_state;

typedef HS_LIST(hs_statement_state *) hs_statement_states;

struct hs_job {
    const hs_script *script;
    hs_names names;
    hs_job_options options;
    hs_arena arena;
    hs_graph graph;
    hs_map memo;              /* see memo.h */
    hs_map divisions;         /* from the ranks' regions of a scan to their hs_division */
    hs_map finishers;         /* its keys are the distinct finishers of the statistics */
    double held_bytes;        /* what counts against options.memory so far */
    double copied_bytes;      /* the scratch space that copies of inputs take */
    int64_t unforeseen_bytes; /* in a dry run, what a real run will need more to describe the job */
    HS_LIST(void *) buffers;  /* released with the job; a slot may be NULL */
    bool several_pieces;      /* some array is joined from more than one piece */
    bool several_inputs;      /* some array has rows from an input other than the first */
    int32_t
        multi_pass_count; /* statements, such as quantiles, that need several passes of their own */

    hs_statement_state *states; /* one for each statement */
    int32_t statement_count;
    hs_statement_state *current; /* the one that is being planned or concluded, or NULL */
    int indexing; /* how many subscripted expressions enclose the one that is being bound */
    const hs_term *met_time; /* what that expression is compared with, for date(); or NULL */
    /* While a statistic's clauses are bound, the frame of its argument. Otherwise NULL. */
    const hs_frame *argument;
    int32_t open;               /* how many statements may still ask for a pass */
    hs_statement_states ready;  /* statements to be planned or resumed before the next pass */
    hs_statement_states active; /* statements with sinks that are not done */
    hs_sinks pending;           /* submitted, but not yet in a pass */
    hs_sinks running;           /* in the current pass */
    hs_sink *spare_sink;        /* NULL, or one that was never submitted and can be used again */

    HS_LIST(const char *) warnings;
    hs_exports coordinates;    /* of dimensions */
    hs_exports auxiliaries;    /* other coordinates, bounds and grid mappings */
    const hs_result **results; /* those of the exports that are written */
    int32_t result_count;
};

/* Says whether so many more bytes fit the budget for what every rank holds between passes. */
bool hs_memory_fits(const hs_job *job, double bytes);

/* Counts bytes that the job cannot do without against that budget. It fails, and points at
 * `what`, only when the total passes twice the budget. */
bool hs_reserve_memory(hs_job *job, double bytes, hs_span what);
/* Says whether that would succeed. */
bool hs_can_reserve_memory(const hs_job *job, double bytes);

/* Allocates a zeroed buffer that is released with the job. Returns NULL on failure. */
void *hs_job_buffer(hs_job *job, int64_t bytes);
/* Releases such a buffer early. It accepts NULL. */
void hs_release_job_buffer(hs_job *job, const void *buffer);

#endif
