/* Prints the declarations of a kernel's building blocks. */
#ifndef HS_CUDA_GENERATE_PRINT_DECLARATIONS_H
#define HS_CUDA_GENERATE_PRINT_DECLARATIONS_H

#include "cuda/generate/print/printer.h"

void hs_declare_walk(const hs_printer *p);
void hs_declare_columns(const hs_printer *p);
void hs_declare_filter(const hs_printer *p);
void hs_declare_reducer(const hs_printer *p, int32_t r);
void hs_declare_accumulators(const hs_printer *p);

#endif
