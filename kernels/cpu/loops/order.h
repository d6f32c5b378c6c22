/* Loops that find the quantiles of series, which are the values of cells. */
#ifndef HS_CPU_LOOPS_ORDER_H
#define HS_CPU_LOOPS_ORDER_H

#include "order_statistics.h"

enum {
    HS_PANEL_BYTES = 128,  /* A network takes so much of each row at once: whole cache lines. */
    HS_SERIES_PADDING = 16 /* A loop may write this many elements past the end of its work. */
};

/* Some series of equal length. Series s consists of runs, of which run r starts at
 * data + starts[s] + runs[r], and has `run_length` elements that lie `stride` bytes apart. */
typedef struct {
    hs_type type;
    const char *data;
    const int64_t *starts, *runs;
    int count;
    int64_t run_count, run_length, stride;
} hs_series;

/* The quantiles of series s go to row first + s * step of the columns. */
typedef struct {
    const hs_order_statistics *statistics;
    void *const *columns;
    int64_t first, step;
} hs_quantile_rows;

static inline char *hs_place_of_quantile(const hs_quantile_rows *rows,
                                         const hs_wanted_quantile *wanted, int series)
{
    return (char *)rows->columns[wanted->column] + wanted->offset +
           (rows->first + series * rows->step) * rows->statistics->sizes[wanted->column];
}

/* The loops for one type to compare in. They return the number of NaN that they met. */
typedef struct {
    int size; /* of that type */
    /* Sorts up to HS_PANEL_BYTES / size series side by side, whose runs are single elements. The
     * work space has HS_PANEL_BYTES for each element of a series, and for one more. */
    int64_t (*sort)(const hs_series *series, const hs_quantile_rows *rows, void *work);
} hs_network_loops;

typedef struct {
    int size;
    /* Converts the series to arrays of that type, which lie `pitch` elements apart. */
    void (*gather)(void *to, int64_t pitch, const hs_series *series);
    /* Selects from one such array, which stays as it is and need not be aligned. The work space has
     * four words for each quantile, and then two padded arrays. */
    int64_t (*select)(const void *values, int64_t length, const hs_quantile_rows *rows, void *work,
                      uint64_t *random);
} hs_quickselect_loops;

typedef struct {
    hs_network_loops network_i16, network_i32, network_f32, network_f64;
    hs_quickselect_loops quickselect_i32, quickselect_f32, quickselect_f64;
} hs_order_loops;

extern const hs_order_loops hs_order_portable, hs_order_avx2, hs_order_avx512;

#endif
