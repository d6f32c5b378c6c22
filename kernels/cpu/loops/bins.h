/* Loops that find the bin code of each element of a vector. */
#ifndef HS_CPU_LOOPS_BINS_H
#define HS_CPU_LOOPS_BINS_H

#include "common/bins.h"

/* Bins, with the constants that estimate a bin in single precision. `margin` bounds the error of
 * that estimate, and is 0 if single precision is too coarse to use. */
typedef struct {
    const hs_bins *bins;
    float origin, scale, margin;
    double width; /* Unless this is 0, edge k is k * width + low, which saves loading it. */
} hs_bin_method;

/* Temporary vectors for the loop. */
typedef struct {
    hs_BOOL *flags;
    int32_t *indices;
    double *doubles;
} hs_bin_scratch;

typedef struct {
    /* Computes the single-precision constants. The bins must outlive the binning. */
    void (*prepare)(hs_bin_method *binning, const hs_bins *bins);
    /* Writes a code for each value. `codes` must not overlap `values`. */
    void (*bin)(int32_t *codes, const void *values, hs_type type, int count,
                const hs_bin_method *binning, const hs_bin_scratch *scratch);
} hs_bin_loops;

extern const hs_bin_loops hs_bins_portable, hs_bins_avx2, hs_bins_avx512;

#endif
