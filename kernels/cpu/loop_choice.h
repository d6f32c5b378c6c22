/* Instruction selection: which compiled loop computes a value, and from which operands. One more
 * loop over a vector costs more than the arithmetic in it, so neighbouring instructions are
 * fused where a loop exists for the combination. */
#ifndef HS_CPU_LOOP_CHOICE_H
#define HS_CPU_LOOP_CHOICE_H

#include "cpu/loops.h"

typedef struct {
    hs_operation *operation; /* NULL if the value is not a single elementwise loop */
    int32_t operands[3];     /* values, or HS_NONE */
    unsigned scalars;        /* bit k: operand k is a constant, taken as one scalar */
    /* Unless HS_NONE, the value is whether this column's stored element is in the range. */
    int32_t column;
    hs_stored_range range;
} hs_loop_choice;

/* Chooses the loop for a value. `uses` gives the number of each value's users, sinks included. */
hs_loop_choice hs_choose_loop(const hs_scan *scan, const hs_operation_loops *loops,
                              const int32_t *uses, int32_t value);

/* Some bits of the product of two I32 values: (a * b >> shift) & mask. */
typedef struct {
    int32_t factors[2]; /* or HS_NONE */
    int shift;
    int64_t mask;
} hs_product_limb;

/* What a fold's loops read. They do the last step or two of its value themselves, where that saves
 * a pass over the vector or lets them work on a narrower type. */
typedef struct {
    /* At most one of these two is not HS_NONE. A column is read as it is stored. */
    int32_t value, column;
    hs_type type;
    /* A plain or compensated sum of floats has factors instead, as loops/sums.h takes them. */
    int32_t factors[HS_MAX_FACTORS];
    int factor_count;
    hs_summand_form form;
    hs_product_limb product; /* A sum of integers may have this instead. */
    int32_t position;        /* HS_NONE, or a value that is the position of an extreme */
    /* In its place, the column of a POSITION, which is computed only where it is needed. */
    int32_t positions;
    bool ties_zeros; /* the fold's value is this one plus 0 */
} hs_fold_source;

hs_fold_source hs_fold_source_of(const hs_scan *scan, const hs_presence_tests *tests,
                                 const hs_fold *fold);

/* Returns the column that a value loads without converting it, or HS_NONE. `value` may be HS_NONE.
 */
static inline int32_t hs_column_in_place(const hs_scan *scan, int32_t value)
{
    const hs_instruction *load = value == HS_NONE ? NULL : &scan->instructions[value];
    return load && load->op == HS_OP_LOAD && scan->columns[load->entry].type == load->type &&
                   load->type != HS_BOOL
               ? load->entry
               : HS_NONE;
}

/* Takes a reducer's `present` apart, so that tests for NaN need not be made into conditions. */
hs_presence_tests hs_presence_tests_of(const hs_scan *scan, const hs_reducer *reducer);

#endif
