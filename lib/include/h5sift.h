/* h5sift: filters, histograms and reductions of HDF5 files and of arrays in memory.
 *
 * Create a query; add inputs or bind arrays; add statements; run it; then take the results or write
 * them to a file. The library never prints, exits or initialises MPI. One thread at a time uses a
 * query. With a communicator (h5sift_mpi.h), all ranks set the query up alike, and a call marked
 * "collective" gives all of them the same status and message.
 *
 * Texts are UTF-8, and are copied. What the library returns belongs to the query, and lasts until
 * the query is next changed, run or destroyed. Its structures only ever grow at their end. */
#ifndef H5SIFT_H
#define H5SIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define H5SIFT_API __attribute__((visibility("default")))

typedef struct h5sift_query h5sift_query;

typedef enum {
    H5SIFT_OK = 0,
    H5SIFT_FAILED = 1, /* a file, a device or a resource failed */
    H5SIFT_MISTAKE = 2 /* a wrong argument, option or statement */
} h5sift_status;

typedef enum {
    H5SIFT_BOOL, /* one byte */
    H5SIFT_INT8,
    H5SIFT_UINT8,
    H5SIFT_INT16,
    H5SIFT_UINT16,
    H5SIFT_INT32,
    H5SIFT_UINT32,
    H5SIFT_INT64,
    H5SIFT_UINT64,
    H5SIFT_FLOAT16,
    H5SIFT_FLOAT32,
    H5SIFT_FLOAT64,
    H5SIFT_STRING /* of fixed size, in results only */
} h5sift_type;

typedef enum { H5SIFT_HOST, H5SIFT_DEVICE } h5sift_memory;

H5SIFT_API const char *h5sift_version(void);

/* NULL if memory ran out. */
H5SIFT_API h5sift_query *h5sift_create(void);
/* Collective. Takes NULL too. */
H5SIFT_API void h5sift_destroy(h5sift_query *query);
/* Why the latest call that failed did. */
H5SIFT_API const char *h5sift_message(const h5sift_query *query);

/* ---- Setting up ---- */

/* The program's options, without their dashes: "device", "threads", "memory", "scratch", "group"
 * and "output"; the switches "skip-absent", "exact" and "overwrite", which take "true" or "false";
 * and "command", which goes into the output's history. The switch "map" allows cached inputs to be
 * mapped rather than copied, which is faster, but installs a handler for SIGBUS. */
H5SIFT_API h5sift_status h5sift_set(h5sift_query *query, const char *option, const char *value);

/* A file, a pattern or an @list. */
H5SIFT_API h5sift_status h5sift_add_input(h5sift_query *query, const char *input);

H5SIFT_API h5sift_status h5sift_add_statements(h5sift_query *query, const char *statements);
/* The contents of a job file, in UTF-8 or UTF-16. Messages give its `name`. */
H5SIFT_API h5sift_status h5sift_add_job(h5sift_query *query, const char *name, const void *contents,
                                        size_t bytes);

typedef struct {
    const void *data; /* the element at index 0 of every axis; any alignment */
    h5sift_type type;
    h5sift_memory memory;
    int axes; /* up to 32 */
    const int64_t *shape;
    const int64_t *strides; /* in bytes, of any sign; NULL for C order */
    /* Each rank has all of it. Otherwise the ranks' arrays are joined along the first axis. */
    bool replicated;
} h5sift_array;

/* Gives a name to an array, which each run reads in place. Binding a name again replaces it; if
 * only `data` differs, the query stays prepared. */
H5SIFT_API h5sift_status h5sift_bind(h5sift_query *query, const char *name,
                                     const h5sift_array *array);

/* Device arrays are read on this cudaStream_t, after the work that it holds. The default is NULL,
 * CUDA's default stream. */
H5SIFT_API h5sift_status h5sift_set_stream(h5sift_query *query, void *stream);

typedef struct {
    int pass, passes; /* from 1; and as many as are expected */
    double fraction;  /* of this rank's part of the pass */
    int64_t bytes;    /* that this rank has been through in the pass */
    double seconds;   /* since the pass began */
} h5sift_progress;

typedef void (*h5sift_progress_function)(void *context, const h5sift_progress *progress);
/* The thread that runs the query calls `function` about ten times a second. */
H5SIFT_API h5sift_status h5sift_on_progress(h5sift_query *query, h5sift_progress_function function,
                                            void *context);

/* ---- Running ---- */

/* Collective. Opens the inputs and checks the statements and the output, without reading data. */
H5SIFT_API h5sift_status h5sift_prepare(h5sift_query *query);
/* Collective. Prepares if need be, computes all results, and writes them if "output" is set.
 * Returns when they are complete. */
H5SIFT_API h5sift_status h5sift_run(h5sift_query *query);
/* Collective. Writes the results of the latest run, of all ranks, to one file. */
H5SIFT_API h5sift_status h5sift_write(h5sift_query *query, const char *path);
/* Makes the current or next run or write fail soon, on all ranks. Any thread or signal handler of
 * any rank may call it. */
H5SIFT_API void h5sift_cancel(h5sift_query *query);

/* ---- Results ---- */

typedef enum {
    H5SIFT_STATISTIC,
    H5SIFT_HISTOGRAM,
    H5SIFT_EXPRESSION,
    H5SIFT_COLUMN, /* of a selection */
    H5SIFT_EDGES,
    H5SIFT_SUMW2,
    H5SIFT_COORDINATE
} h5sift_role;

typedef struct {
    const char *path;      /* as in the output: "spectrum", "spectrum_edges_0", "fast/x", "lat" */
    const char *name;      /* of its statement; NULL for a coordinate */
    const char *statement; /* NULL for a coordinate */
    h5sift_role role;
    h5sift_type type;
    int element_size;
    int axes;
    const int64_t *shape;          /* over all ranks; -1 where only a run can tell */
    const char *const *dimensions; /* NULL where an axis has no name; else a coordinate's path */
    const char *units;             /* or NULL */
    int bin_axes;                  /* the last axes */
    const char *const *bin_labels; /* for each, the expression that is binned */
    uint32_t log_bins;             /* bit k is set if bin axis k is spaced in the logarithm */
    const int64_t *underflow, *overflow; /* for each */
    int64_t examined;                    /* the rows that a selection chose from */
    int64_t missing, invalid;            /* elements left out; of those, by a valid range */
    const void *fill_value;              /* marks empty cells of an integer result, or NULL */
    const char *calendar;                /* of a CF time, or NULL */
} h5sift_result;

/* After a run; or after h5sift_prepare, without values. */
H5SIFT_API int h5sift_result_count(const h5sift_query *query);
H5SIFT_API const h5sift_result *h5sift_result_at(const h5sift_query *query, int index);
H5SIFT_API const h5sift_result *h5sift_result_named(const h5sift_query *query, const char *path);

/* This rank's elements of a result, in C order, in the memory asked for. A rank has the rows that
 * it selected, and its part of an expression; rank 0 has statistics and histograms. */
H5SIFT_API h5sift_status h5sift_local_values(h5sift_query *query, const char *path,
                                             h5sift_memory memory, const void **values,
                                             int64_t *count);
/* Collective. Copies `count` elements of the whole result, from flat position `first`, into the
 * host memory of every rank. */
H5SIFT_API h5sift_status h5sift_copy_values(h5sift_query *query, const char *path, int64_t first,
                                            int64_t count, void *values);

typedef struct {
    int year, month, day;
    double seconds; /* since midnight, in UTC */
} h5sift_date;

/* Reads `value` in the result's units and calendar. False unless those are of a CF time. */
H5SIFT_API bool h5sift_date_of(const h5sift_result *result, double value, h5sift_date *date);

/* ---- Looking into inputs, plans and runs ---- */

typedef struct {
    const char *path;
    const char *expression; /* how a statement names it; "" if none can */
    const char *type;       /* "float32", "string[5]", "compound" */
    bool numeric, integer, is_coordinate, is_member;
    int axes;
    const int64_t *shape;
    const int64_t *chunk;          /* NULL unless chunked */
    const char *const *dimensions; /* NULL where an axis has no name */
    const char *storage;           /* "shuffle+deflate", "contiguous", "virtual" */
    const char *units;             /* may be "" */
    int64_t bytes, stored_bytes;
} h5sift_dataset;

typedef struct {
    const char *file; /* the first input, whose datasets these are */
    int file_count;
    int dataset_count;
    const h5sift_dataset *const *datasets;
} h5sift_listing;

/* Collective. */
H5SIFT_API h5sift_status h5sift_list(h5sift_query *query, const h5sift_listing **listing);

typedef struct {
    int pass;            /* from 1 */
    const char *results; /* that it is read for */
    const char *dataset;
    const char *path;            /* "direct, shuffle+deflate", "H5Dread (szip)" */
    int64_t bytes, stored_bytes; /* by all ranks */
} h5sift_planned_read;

typedef struct {
    int passes, files, ranks, threads;
    int read_count;
    const h5sift_planned_read *const *reads;
    int64_t memory_budget;  /* a rank */
    int64_t working_memory; /* of that, for tiles and accumulators; selections may take the rest */
    const char *device;     /* "cpu", "gpu", "cpu, and gpu if it pays" */
} h5sift_plan;

/* Collective. Prepares if need be. */
H5SIFT_API h5sift_status h5sift_explain(h5sift_query *query, const h5sift_plan **plan);

typedef enum {
    H5SIFT_STAGE_PLAN,
    H5SIFT_STAGE_DEVICE_START,
    H5SIFT_STAGE_READ,
    H5SIFT_STAGE_DECODE,
    H5SIFT_STAGE_COMPUTE,
    H5SIFT_STAGE_STORE, /* keeping and spilling selected rows */
    H5SIFT_STAGE_WAIT,  /* for slower ranks */
    H5SIFT_STAGE_MERGE,
    H5SIFT_STAGE_WRITE,
    H5SIFT_STAGE_COUNT
} h5sift_stage;

H5SIFT_API const char *h5sift_stage_name(h5sift_stage stage);

typedef struct {
    char host[64];
    char cpu[32]; /* the instruction set */
    char gpu[96]; /* "" unless one was used */
    char gpu_uuid[48];
    int threads, passes;
    int64_t cpu_tiles, gpu_tiles;
    int64_t bytes;         /* of input, as the statements see it */
    int64_t stored_bytes;  /* read from files */
    int64_t decoded_bytes; /* out of codecs; more than `bytes` if chunks were decoded again */
    int64_t spilled_bytes, written_bytes;
    int64_t memory_budget, peak_memory;
    bool mpi_device_buffers; /* MPI was given a GPU's memory */
    double seconds;
    double stage_seconds[H5SIFT_STAGE_COUNT]; /* for stages that threads share, their mean */
} h5sift_rank_report;

typedef struct {
    int rank_count; /* 0 except on rank 0 */
    const h5sift_rank_report *const *ranks;
    h5sift_stage limiting_stage;
} h5sift_report;

/* Collective. Of the latest run, and its writing. */
H5SIFT_API h5sift_status h5sift_get_report(h5sift_query *query, const h5sift_report **report);

#ifdef __cplusplus
}
#endif

#endif
