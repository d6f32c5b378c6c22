/* Loops that add a vector to one fold of a state. As usual in SIMD, a horizontal loop sums a row
 * into one cell, and a vertical loop adds each element of a row to a cell of its own. A scatter
 * takes any cell for each element. sums.h and extremes.h have the loops for most rows of their
 * folds. */
#ifndef HS_CPU_LOOPS_FOLDS_H
#define HS_CPU_LOOPS_FOLDS_H

#include "cpu/loops/fold_input.h"
#include "cpu/walk.h"

/* An addend names a loop by what it adds, and to what. ONE counts elements, and BOOL sums any
 * unsigned bytes. F64 adds a float64 to a plain sum, and PAIR to a compensated one. KEY and ARG
 * take ordered keys, which are already inverted for a minimum.
 *
 * The NARROW addends add to an array of 32-bit integers at the start of the fold's words.
 * NARROW_FLAG adds 1 wherever a mask is set, and NARROW_REJECTED subtracts 1 wherever it is clear.
 * Those two first add to an array of signed bytes, which follows the integers. The code relies on
 * the order of both lists. */
/* clang-format off */
#define HS_ADDENDS(X) \
    X(ONE) X(BOOL) X(I16) X(U16) X(I32) X(U32) X(I64) X(F64) X(PAIR) X(EXACT) X(KEY) X(ARG)
#define HS_NARROW_ADDENDS(X) \
    X(NARROW_ONE) X(NARROW_BOOL) X(NARROW_I16) X(NARROW_U16) X(NARROW_I32) X(NARROW_FLAG) \
    X(NARROW_REJECTED)
/* clang-format on */
#define HS_ADDEND_NAME(NAME) HS_ADD_##NAME,
typedef enum {
    HS_ADDENDS(HS_ADDEND_NAME) HS_NARROW_ADDENDS(HS_ADDEND_NAME) HS_ADD_COUNT
} hs_addend;

/* Adds row blocks to a fold. A block's offset is a cell, and each of its rows starts
 * `row_stride` cells after the one before. */
typedef void hs_block_fold(const hs_fold_input *input, const hs_row_block *blocks, int block_count,
                           int64_t row_stride);

/* The words of a fold, for cells that are `stride` apart. */
typedef struct {
    uint64_t *words;
    int64_t plane, stride;
} hs_fold_span;

/* A scatter interleaves this many parts of its vector, and replicated counters have as many
 * copies. */
enum { HS_INTERLEAVE = 4 };

typedef struct {
    hs_block_fold *horizontal[HS_ADD_COUNT]; /* not for NARROW addends */
    hs_block_fold *vertical[HS_ADD_COUNT];   /* not for F64 and PAIR */
    /* Adds element i to cells[i]. Part p of the vector adds to the copy that lies p *
     * `copy_stride` cells further on. It is not built for NARROW addends. */
    void (*scatter[HS_ADD_COUNT])(const hs_fold_input *input, const int32_t *cells, int count,
                                  int64_t copy_stride);
    /* For the integer addends other than ONE. Adds element i and `one` to cells[i], where `one` is
     * a high bit that keeps a count in the same word. Successive elements add to successive copies,
     * of which there are HS_INTERLEAVE. */
    void (*scatter_counted[HS_ADD_I64 + 1])(const hs_fold_input *input, const int32_t *cells,
                                            int count, int64_t copy_stride, uint64_t one);
    /* Adds the copies of such words to their sums and counts, and clears them. */
    void (*unpack_counted)(uint64_t *sums, uint64_t *counts, uint64_t *packed, int64_t cells,
                           int count_bit);
    /* Adds the bytes of some cells to their 32-bit integers, in a fold of `plane` cells. */
    void (*carry_bytes)(uint64_t *words, int64_t plane, int64_t first, int64_t count);
    /* Writes (a * b >> shift) & mask, which is a limb of an integer moment. */
    void (*multiply)(int64_t *to, const int32_t *a, const int32_t *b, int shift, int64_t mask,
                     int count);
    /* Adds the cells of `from`, whose stride must be 1, to those of `into`. */
    void (*merge)(const hs_fold *fold, hs_fold_span into, hs_fold_span from, int64_t cells);
} hs_fold_loops;

extern const hs_fold_loops hs_folds_portable, hs_folds_avx2, hs_folds_avx512;

#endif
