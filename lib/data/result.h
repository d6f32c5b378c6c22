/* Describes one array of the output. The query compiler fills it in; the API, the program's
 * printing and the output file read it. */
#ifndef HS_DATA_RESULT_H
#define HS_DATA_RESULT_H

#include "common/scan.h"
#include "data/array.h"

/* What a result is, which decides how it is printed, plotted and written. */
typedef enum {
    HS_ROLE_STATISTIC,
    HS_ROLE_HISTOGRAM,
    HS_ROLE_EXPRESSION,
    HS_ROLE_COLUMN, /* a column of a selection */
    HS_ROLE_EDGES,
    HS_ROLE_SUMW2,
    HS_ROLE_COORDINATE /* a coordinate variable, whose path is its dimension's name */
} hs_role;

/* Rows that are distributed over the ranks, in memory or spilled to disk; see output/store.h. */
typedef struct hs_store hs_store;
/* Pieces of an array that a rank has collected over many runs; see output/journal.h. */
typedef struct hs_journal hs_journal;

typedef struct {
    const char *path;      /* "spectrum", "spectrum_edges_0", "fast/x", "lat" */
    const char *name;      /* of its statement; NULL for a coordinate */
    const char *statement; /* the statement's text; NULL for a coordinate */
    hs_role role;
    hs_type type;
    int32_t size; /* bytes per element */
    hs_padding padding;
    hs_shape shape; /* an extent is -1 while it is not yet known */
    /* The axes' names, or NULL where an axis has none. Within one output, a name always has the
     * same length and the same coordinate. */
    const char **dimensions;
    uint32_t unlimited; /* bit k is set if axis k is an unlimited dimension */
    /* It only describes other results, as bounds, auxiliary coordinates and grid mappings do. Such
     * results come last, have the role of a coordinate, and are no dimension's scale. */
    bool auxiliary;
    bool may_be_missing; /* it is an auxiliary coordinate that had missing values */
    bool unattached; /* it is a scalar coordinate, or its bounds, that only the file's root names */
    bool variable_length; /* its strings, which are at `data`, are written without their padding */
    const char *units;    /* or NULL */
    const hs_attribute *attributes; /* all that are written, `units` and `statement` included */
    int32_t attribute_count;

    /* These serve the summary and plots, and are the same on every rank. */
    int64_t examined; /* how many rows a selection tested */
    /* How many elements were left out as missing, and how many of those were outside a valid
     * range. */
    int64_t missing, invalid;
    int bin_axes;            /* how many of the last axes are bins */
    const char **bin_labels; /* one for each of those */
    uint32_t log_bins;       /* bit k is set if bin axis k has logarithmic bins */

    /* The elements, in C order, lie in one of two places. If `store` is NULL, they are all at
     * `data`, at least on rank 0. Otherwise each row of the store gives `width` elements, from the
     * columns that start at `first_column`. */
    const void *data;
    bool on_device;
    hs_store *store;
    int32_t first_column, width;
    /* If this is not NULL, the elements are in neither place, since their scan was put off. */
    const struct hs_sink_result *deferred;
    /* If this is not NULL, the elements are in the ranks' journals instead. */
    const hs_journal *journal;
} hs_result;

#endif
