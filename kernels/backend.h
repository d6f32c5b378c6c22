/* The interface between the pipeline and a device, which kernels/cpu and kernels/cuda implement.
 * Only plain data crosses it.
 *
 * An executor is one thread's stream and scratch memory on a device, for one scan. Opening it
 * allocates all that it will need. The pipeline then calls `begin` for each reducer, `run` for
 * each tile, and `end` for each reducer.
 *
 * As on a CUDA stream, an executor's calls take effect in order but may return early; `wait`
 * returns when all have finished. A structure passed to a call may be reused once the call
 * returns, but the memory that it points to is in use until the next `wait`. Pointers to
 * elements and to a reducer's words are in the device's memory. A call that fails has called
 * hs_fail, and returns false or NULL. */
#ifndef HS_BACKEND_H
#define HS_BACKEND_H

#include "common/scan.h"
#include "encoded_chunk.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hs_executor hs_executor;
typedef struct hs_finisher hs_finisher;             /* see common/finish.h */
typedef struct hs_cell_quantiles hs_cell_quantiles; /* see common/quantiles.h */

/* A column within a tile. The element at offset (i, j, ...) from the tile's start lies at
 * data + i * strides[0] + j * strides[1] + ... bytes. Strides may be negative or zero, and nothing
 * need be aligned. For POSITION, the same sum from `origin` is the value itself. */
typedef struct {
    const void *data;
    int64_t origin;
    int64_t strides[HS_MAX_AXES];
} hs_view;

/* Where a selector writes the rows that it keeps of one tile. There is space for every element
 * of the tile, and nothing is written past the kept rows. */
typedef struct {
    void *const *outputs; /* One array for each output, aligned only to its element. */
    /* If not NULL, gets each row's flat position in the tile, which must then have fewer than
     * 2^31 elements. */
    int32_t *offsets;
} hs_rows;

typedef struct {
    hs_box box;           /* In the scan's coordinates, and not empty. */
    const hs_view *views; /* One for each column. */
    const hs_rows *rows;  /* One for each selector. */
} hs_tile;

enum { HS_REASON_BYTES = 160 };

typedef struct hs_background hs_background;

/* What a backend that compiles kernels at run time has done. Executors may share one log, since the
 * backend locks it. Others may touch it only while no executor is at work, and what the backend
 * writes only after finish_compiling. */
typedef struct {
    /* The caller sets these. Tiles that are streamed from the host come more slowly than the
     * interpreter takes them, so they do not wait for the compiler. */
    int32_t scans; /* that the job is known to have */
    bool is_streamed;

    int32_t compiled;             /* Kernels that were in no cache. */
    double seconds;               /* The time during which any was being compiled. */
    bool stood_in;                /* The interpreter ran while a kernel was being compiled. */
    bool interpreted;             /* It ran for another reason. */
    char reason[HS_REASON_BYTES]; /* Why it did, or would. */
    int32_t compiling;            /* Kernels in progress, a number that last changed at `since`. */
    double since;
    hs_background *background; /* Not NULL while finish_compiling has threads to end. */
} hs_compile_log;

typedef struct {
    int device;
    int64_t tile_elements; /* The size of the largest tile, which may exceed 2^32. */
    bool has_stream;       /* Use the caller's `stream`, where NULL is the default stream. */
    void *stream;
    bool sleeps; /* `wait` should block rather than spin, since other threads need the core. */
    hs_compile_log *log; /* May be NULL. */
} hs_executor_options;

/* A strided copy within a device's memory. */
typedef struct {
    void *to;
    const void *from;
    int32_t axes, element_size;
    int64_t extent[4], to_strides[4], from_strides[4];
} hs_strided_copy;

typedef struct {
    char name[96]; /* "NVIDIA H100 80GB HBM3", "AVX-512" */
    char uuid[48];
    int64_t free_bytes; /* Only a GPU sets this and the next. */
    int multiprocessors;
} hs_device_info;

typedef struct {
    /* Counts the devices without creating a context. If there are none, hs_fail has the reason. */
    int (*count_devices)(void);
    /* Makes the device current for this thread; the first call creates its context. With `info`,
     * it also describes the device, and fails if that cannot run our kernels. With NULL, later
     * calls cost almost nothing. */
    bool (*use_device)(int device, hs_device_info *info);

    void *(*allocate)(int64_t bytes); /* aligned to 64 bytes or more */
    void (*release)(void *memory);

    /* An upper bound on the host memory that `open` allocates. */
    int64_t (*executor_bytes)(const hs_scan *scan);
    /* The scan must outlive the executor. Any thread may use the executor after use_device, but
     * only one at a time. */
    hs_executor *(*open)(const hs_scan *scan, const hs_executor_options *options);
    void (*close)(hs_executor *executor);

    /* From `begin` to `end`, tiles add to this state. Its box must contain theirs, and no other
     * executor may touch it. It starts empty whatever its words held, and the words are valid
     * only after `end`. Every reducer must have begun before `run` evaluates a tile. */
    bool (*begin)(hs_executor *executor, int reducer, const hs_state *state);
    bool (*run)(hs_executor *executor, const hs_tile *tile);
    bool (*end)(hs_executor *executor, int reducer);
    /* Adds `from` to the same cells of `into`, whose box must contain them. */
    bool (*merge)(hs_executor *executor, int reducer, const hs_state *into, const hs_state *from);
    bool (*clear)(hs_executor *executor, void *memory, int64_t bytes);
    /* Either side may be the host's memory. */
    bool (*copy)(hs_executor *executor, void *to, const void *from, int64_t bytes);
    bool (*wait)(hs_executor *executor);

    /* The number of rows that a selector kept of the latest tile. Call `wait` first. */
    int64_t (*kept_rows)(hs_executor *executor, int selector);
    /* Adds to `sum` the reducer's tallies since the last call. Call `end` and `wait` first. */
    void (*take_tallies)(hs_executor *executor, int reducer, hs_tallies *sum);
    /* Writes the finisher's columns for all cells of a state, which may be any executor's. It
     * raises *remarks, in the device's memory, to the greatest remark of any cell. The CPU needs no
     * executor for it. */
    bool (*finish)(hs_executor *executor, const hs_finisher *finisher, const hs_state *state,
                   void *const *columns, uint64_t *remarks);

    /* The rest is for devices behind a bus, and NULL for the CPU. */

    /* Starts to compile the kernels that the scan needs for tiles like this one, and returns. It
     * needs no context, and so can run while one is created. The tile has no rows, and its views
     * only show how elements will be laid out and aligned. */
    void (*precompile)(const hs_scan *scan, const hs_tile *likely, int device, hs_compile_log *log);
    /* Waits for the log's compilations that have begun, and drops the others. It must be called
     * before the log or the process ends, while no executor with that log is at work. */
    void (*finish_compiling)(hs_compile_log *log);
    /* Destroys the current device's context, for the whole process. */
    void (*reset_device)(void);
    /* From a call with true to its match with false, some released memory is kept for later
     * allocations. The device must not be reset meanwhile. */
    void (*keep_released)(bool keeps);
    void *(*allocate_pinned)(int64_t bytes);
    void (*release_pinned)(void *memory);
    /* An executor has three events, 0 to 2. Waiting for one returns when the work before its
     * latest recording is done, which tells the caller that a staging buffer is free again. An
     * event that was never recorded counts as complete. */
    bool (*record_event)(hs_executor *executor, int event);
    bool (*wait_for_event)(hs_executor *executor, int event);
    /* The device that holds this address, or HS_NONE for the host's memory. */
    int (*device_of)(const void *memory);
    /* What decoding one chunk of this encoding and size needs. It requires no context. */
    hs_decoding_cost (*decoding_cost)(const hs_encoding *encoding, int64_t decoded_bytes);
    /* Even a damaged chunk touches only its own buffers. */
    bool (*decode)(hs_executor *executor, const hs_chunk_batch *batch);
    /* The list is in the device's memory. */
    bool (*copy_strided)(hs_executor *executor, const hs_strided_copy *placements, int32_t count);
    /* Makes `end` do the same for a state that has just begun, so that no wait comes between the
     * last tile and the result. After `end` and `wait`, `remarks` returns the greatest remark.
     * A kernel may then write only the columns, so the state's words are not valid. */
    bool (*finish_at_end)(hs_executor *executor, int reducer, const hs_finisher *finisher,
                          void *const *columns);
    uint64_t (*remarks)(hs_executor *executor, int reducer);
    /* Selects the quantiles of each cell. The size of the scratch space does not depend on the
     * pointers. */
    bool (*select_quantiles)(hs_executor *executor, const hs_cell_quantiles *quantiles);
    int64_t (*quantile_scratch_bytes)(const hs_cell_quantiles *quantiles);
} hs_backend;

const hs_backend *hs_cpu_backend(void);
/* In a build without CUDA, this backend counts no devices and says why. */
const hs_backend *hs_gpu_backend(void);

#ifdef __cplusplus
}
#endif

#endif
