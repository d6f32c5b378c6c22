/* Loops that decide which elements of a vector a reducer adds, and to which cells. */
#ifndef HS_CPU_LOOPS_MASKS_H
#define HS_CPU_LOOPS_MASKS_H

#include "common/scan.h"
#include "cpu/walk.h"

enum { HS_MAX_PRESENCE_TESTS = 6 };

/* An element is present if it passes all of these. Each is a BOOL, or a float that must not be
 * NaN. */
typedef struct {
    int count;
    int32_t values[HS_MAX_PRESENCE_TESTS];
    hs_type types[HS_MAX_PRESENCE_TESTS];
} hs_presence_tests;

/* A vector's values, and the buffers that build_mask needs. */
typedef struct {
    const hs_reducer *reducer;
    const void *const *values; /* by instruction */
    int count;
    const hs_presence_tests *presence;
    int test_count; /* how many of those to apply, unless an element lies outside the bins */
    /* For each test, its value in a later vector, to prefetch. */
    const void *upcoming[HS_MAX_PRESENCE_TESTS];
    hs_BOOL *mask; /* buffers for the result's mask and bins */
    int32_t *bins;
    hs_tallies *tallies; /* receives the counts of missing values, underflows and overflows */
} hs_mask_input;

/* Which elements of a vector count for a reducer, and their bins. */
typedef struct {
    const hs_BOOL *mask; /* the elements that count, or NULL if all do */
    /* Each element's bin, flattened over all bin axes, or HS_NONE if it is outside the bins. The
     * pointer is NULL if there are no bin axes. */
    const int32_t *bins;
    int test_count;  /* of the presence tests that were applied */
    unsigned failed; /* bit k: some element fails presence test k */
} hs_masked;

typedef struct {
    /* Applies the rules of hs_reducer to a vector, and tallies the elements that are left out. */
    void (*build_mask)(hs_masked *masked, const hs_mask_input *request);
    /* Returns the number of positions at which the two vectors are equal. */
    int (*count_equal)(const int32_t *a, const int32_t *b, int count);
    /* Computes kept cell * bin_count + bin for a block of kept cells that has these two strides. It
     * may write over the bins. */
    void (*cells)(int32_t *cells, const int32_t *bins, int32_t bin_count, const int64_t *strides,
                  hs_row_block block);
} hs_mask_loops;

extern const hs_mask_loops hs_masks_portable, hs_masks_avx2, hs_masks_avx512;

#endif
