/* Prints what a kernel does with row j of a batch. */
#ifndef HS_CUDA_GENERATE_PRINT_ROW_H
#define HS_CUDA_GENERATE_PRINT_ROW_H

#include "cuda/generate/print/printer.h"

void hs_print_row(const hs_printer *p);

#endif
