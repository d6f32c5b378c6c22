/* The loops over one vector of elements, which are built once for each instruction set.
 *
 * A mask is a vector of BOOL. An elementwise loop may write over an operand of the same size. */
#ifndef HS_CPU_LOOPS_H
#define HS_CPU_LOOPS_H

#include "cpu/walk.h"

enum {
    HS_MAX_WIDTH = 4096, /* elements in a vector */
    HS_LINE_BYTES = 64
};

/* Into the second-level cache. The hardware's own prefetching stops whenever a loop runs over a
 * vector that is already at hand, and so leaves the memory idle for half of the time. */
HS_INLINE void hs_prefetch(const void *values, int64_t byte)
{
    __builtin_prefetch((const char *)values + byte, 0, 2);
}

/* ---- operations.c ---- */

typedef void hs_operation(void *out, const void *a, const void *b, const void *c, int count);

/* Which of an operation's last two operands are one scalar, not a vector. */
enum { HS_FIRST_SCALAR = 1, HS_SECOND_SCALAR = 2, HS_FORMS = 4 };

/* Stored integers from `low` to `low + span`, wrapping; or all the others. */
typedef struct {
    uint16_t low, span;
    hs_BOOL outside;
} hs_range;

typedef struct {
    hs_operation *of_opcode[HS_OPCODE_COUNT][HS_FORMS]; /* NULL for a form that is not built */
    hs_operation *where[9][HS_FORMS];                   /* by the size of an element */
    hs_operation *fill[9];                              /* likewise; `a` is a scalar */
    hs_operation *multiply_add[9][HS_FORMS];            /* likewise; a * b + c, rounded twice */
    hs_operation *in_range[3];                          /* likewise; `b` is an hs_range */
    hs_operation *widen[HS_BYTES];                      /* by stored type; NULL if loaded as is */
    hs_operation *keys[HS_BYTES][2];                    /* plain, and inverted */
} hs_operation_loops;

/* ---- moves.c ---- */

/* The elements of a vector that a mask keeps. */
typedef struct {
    const hs_BOOL *mask;
    int32_t *indices; /* with room for HS_PICK_SLACK more than the vector */
    int count, among;
} hs_picks;

enum { HS_PICK_SLACK = 16 };

typedef struct {
    /* Packs the blocks' elements. The two strides, in bytes, are along a row and between rows. */
    void (*gather)(void *to, const char *from, const int64_t *strides, const hs_block *blocks,
                   int block_count, int size);
    /* Lists `origin` plus the offset of each of the blocks' elements. */
    void (*offsets)(int64_t *to, int64_t origin, const int64_t *strides, const hs_block *blocks,
                    int block_count);
    /* Sets all of `picks`, filling the indices that it already points to. */
    void (*pick)(hs_picks *picks, const hs_BOOL *mask, int count);
    /* Packs the picked elements, `stride` bytes apart and of any size. Writes nothing more. */
    void (*take)(void *to, const void *from, int64_t stride, const hs_picks *picks, int size);
} hs_move_loops;

/* ---- bins.c ---- */

/* Bins, and how to estimate them in single precision; `margin` is 0 if that is too coarse. */
typedef struct {
    const hs_bins *bins;
    float origin, scale, margin;
} hs_binning;

/* Vectors for a loop's own use. */
typedef struct {
    hs_BOOL *flags;
    int32_t *indices;
    double *doubles;
} hs_bin_scratch;

typedef struct {
    void (*prepare)(hs_binning *binning, const hs_bins *bins);
    /* `codes` may not be `values`. */
    void (*bin)(int32_t *codes, const void *values, hs_type type, int count,
                const hs_binning *binning, const hs_bin_scratch *scratch);
} hs_bin_loops;

/* ---- masks.c ---- */

/* A vector for a reducer to screen. */
typedef struct {
    const hs_reducer *reducer;
    const void *const *values; /* by instruction */
    int count;
    hs_type present_type;
    const void *upcoming; /* `present` in a later vector, to prefetch */
    hs_BOOL *mask;        /* room for the result */
    int32_t *bins;
    hs_tallies *tallies; /* of what is left out */
} hs_screening;

/* What a reducer makes of a vector. */
typedef struct {
    const hs_BOOL *mask; /* the elements that count, or NULL if all do */
    const int32_t *bins; /* their flat bin, or NULL without bin axes; HS_NONE outside the bins */
} hs_screened;

typedef struct {
    hs_screened (*screen)(const hs_screening *job);
    int (*count_equal)(const int32_t *a, const int32_t *b, int count);
    /* Adds to each offset, times `bin_count`, its bin if there are any. */
    void (*cells)(int32_t *cells, const int64_t *offsets, const int32_t *bins, int32_t bin_count,
                  int count);
} hs_mask_loops;

/* ---- folds.c ---- */

/* What a fold's loop adds, and to what. NARROW ones add to 32-bit integers that lie where the
 * words start. BOOL takes any bytes. KEY and ARG take keys, already inverted for a minimum. GAP
 * takes 1 off where a mask is not set. COUNTED also adds 1 at HS_COUNT_BIT. */
#define HS_ADDENDS(X) \
    X(ONE)            \
    X(BOOL) X(I16) X(U16) X(I32) X(COUNTED_I32) X(I64) X(F32) X(F64) X(PAIR) X(EXACT) X(KEY) X(ARG)
#define HS_NARROW_ADDENDS(X) \
    X(NARROW_ONE) X(NARROW_BOOL) X(NARROW_I16) X(NARROW_U16) X(NARROW_I32) X(NARROW_GAP)
#define HS_ADDEND_NAME(NAME) HS_ADD_##NAME,
typedef enum {
    HS_ADDENDS(HS_ADDEND_NAME) HS_NARROW_ADDENDS(HS_ADDEND_NAME) HS_ADD_COUNT
} hs_addend;

enum { HS_COUNT_BIT = 40 };

/* One fold of a state, and a vector to add to it. */
typedef struct {
    const hs_fold *fold;
    uint64_t *words;
    int64_t plane;
    const void *values;
    const int64_t *positions;
    const char *upcoming; /* F32, F64, EXACT: the values of a later vector, to prefetch */
} hs_folding;

/* A block's offset is a cell, and each of its rows starts `row_stride` cells after the last. */
typedef void hs_block_fold(const hs_folding *folding, const hs_block *blocks, int block_count,
                           int64_t row_stride);

/* Cells that are `stride` apart. */
typedef struct {
    uint64_t *words;
    int64_t plane, stride;
} hs_words;

/* A scatter takes turns among this many parts of its vector. */
enum { HS_STREAMS = 4 };

typedef struct {
    hs_block_fold *along[HS_ADD_COUNT];  /* a row adds to one cell; not NARROW */
    hs_block_fold *across[HS_ADD_COUNT]; /* a row adds to as many cells */
    /* Stream s adds to cells s * `copy_stride` further on; not NARROW. */
    void (*scatter[HS_ADD_COUNT])(const hs_folding *folding, const int32_t *cells, int count,
                                  int64_t copy_stride);
    /* The stride of `from` is 1. */
    void (*merge)(const hs_fold *fold, hs_words into, hs_words from, int64_t cells);
} hs_fold_loops;

/* ---- One instruction set ---- */

typedef struct {
    const hs_operation_loops *operations;
    const hs_move_loops *moves;
    const hs_bin_loops *bins;
    const hs_mask_loops *masks;
    const hs_fold_loops *folds;
} hs_loops;

#define HS_DECLARE_LOOPS(isa)                            \
    extern const hs_operation_loops hs_operations_##isa; \
    extern const hs_move_loops hs_moves_##isa;           \
    extern const hs_bin_loops hs_bins_##isa;             \
    extern const hs_mask_loops hs_masks_##isa;           \
    extern const hs_fold_loops hs_folds_##isa;
HS_DECLARE_LOOPS(portable)
HS_DECLARE_LOOPS(avx2)
HS_DECLARE_LOOPS(avx512)

#endif
