/* Estimates the registers, instructions and shared memory that a kernel's plan needs. */
#ifndef HS_CUDA_GENERATE_NEEDS_H
#define HS_CUDA_GENERATE_NEEDS_H

#include "cuda/generate/variant.h"

enum { HS_PRIVATE_BINS = 16 }; /* the most in a table that each thread has a copy of */

/* Only the order of magnitude of these matters. */
typedef struct {
    int row_registers, row_instructions;
    int cell_registers;
    int other_registers;
    int shared_instructions; /* those of a row that are the same for all cells */
    int batch_registers;     /* that its rows may take */
    int batch_instructions;  /* likewise */
    bool calls_functions;
    int resident_threads; /* that shared memory leaves room for */
} hs_plan_needs;

/* The variant must have its layouts and its methods. */
hs_plan_needs hs_estimate_needs(const hs_kernel_plan *plan, const hs_kernel_variant *variant);

/* Marks the values that may differ between kept indices. With none kept, those are the values that
 * come from an array. */
void hs_mark_varying(const hs_kernel_plan *plan, const hs_kernel_variant *variant, bool *varies);

/* Returns the bytes of a thread's private tables if they had the most bins, so that all numbers of
 * bins share a kernel. */
int64_t hs_private_table_bytes(const hs_kernel_plan *plan);

#endif
