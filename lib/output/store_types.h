/* How rows are described to a store; see output/store.h. */
#ifndef HS_OUTPUT_STORE_TYPES_H
#define HS_OUTPUT_STORE_TYPES_H

#include <stdbool.h>
#include <stdint.h>

/* A run is `rows` rows that follow each other in the output, the first of which came from
 * `position` in the input. Runs never interleave, so sorting them by position sorts the rows. */
typedef struct {
    int64_t position, rows;
} hs_run;

typedef struct {
    int32_t column_count;
    const int32_t *sizes; /* bytes per element of each column; must outlive the store */
    bool ordered;         /* if not, runs are ignored and any order will do */
    /* Positions are divided into `bands` ranges of `band_length`, and no run crosses from one band
     * to the next. Within a band, a lower rank's rows come first. There is one band if the ranks
     * split the first axis. If they split a later axis, their rows alternate in the output, and
     * each index of the axes before it is a band. */
    int64_t bands, band_length;
    /* If this is not NULL, it lists the ranks in the order that their rows have within a band, and
     * this rank is at `place` in it. It must outlive the store. */
    const int32_t *order;
    int32_t place;
    /* Every position has a row, so bands need no counts: in each band where this rank has rows,
     * they begin `start_in_band` rows into it. */
    bool complete;
    int64_t start_in_band;
} hs_store_options;

/* Receives bytes that belong at byte `offset` of the whole array, and returns false to stop. */
typedef bool (*hs_receiver)(void *context, int64_t offset, const void *data, int64_t bytes);

#endif
