/* Elementwise loops: one for each opcode, and others for loading, comparing and making keys. */
#ifndef HS_CPU_LOOPS_OPERATIONS_H
#define HS_CPU_LOOPS_OPERATIONS_H

#include "common/ops.h"

/* Computes `count` elements of `out` from up to three operands, and ignores those it does not
 * take. */
typedef void hs_operation(void *out, const void *a, const void *b, const void *c, int count);

/* A loop has variants in which either or both of its last two operands are a scalar. These bits
 * make the index of a variant. */
enum { HS_FIRST_SCALAR = 1, HS_SECOND_SCALAR = 2, HS_VARIANTS = 4 };

/* The stored integers from `low` to `low + span` in modular arithmetic, which serves signed and
 * unsigned types alike. With `outside`, it stands for all the others. */
typedef struct {
    uint32_t low, span;
    hs_BOOL outside;
} hs_stored_range;

typedef struct {
    /* NULL for a variant that is not built */
    hs_operation *of_opcode[HS_OPCODE_COUNT][HS_VARIANTS];
    /* These four are indexed by the size of an element. */
    hs_operation *where[9][HS_VARIANTS];
    hs_operation *fill[9];                      /* `a` is a scalar */
    hs_operation *multiply_add[9][HS_VARIANTS]; /* a * b + c, rounded twice */
    hs_operation *in_range[5];                  /* `b` is an hs_stored_range */
    hs_operation *widen[HS_BYTES];              /* by stored type; NULL if loaded as is */
    hs_operation *keys[HS_BYTES][2]; /* by type: for a maximum, and inverted for a minimum */
} hs_operation_loops;

extern const hs_operation_loops hs_operations_portable, hs_operations_avx2, hs_operations_avx512;

#endif
