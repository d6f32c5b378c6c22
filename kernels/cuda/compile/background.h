/* The threads that compile a log's kernels in the background. */
#ifndef HS_CUDA_COMPILE_BACKGROUND_H
#define HS_CUDA_COMPILE_BACKGROUND_H

#include "backend.h"

typedef struct hs_kernel hs_kernel;
/* Returns why the kernel cannot be compiled, in memory that lasts, or NULL if it has been. */
typedef const char *(*hs_compile_function)(hs_kernel *kernel, hs_compile_log *log);

/* Has a thread compile the kernel, unless that has been asked for already. Returns false if there
 * is no such thread. All calls must give the same function. */
bool hs_compile_in_background(hs_compile_function compile, hs_kernel *kernel, hs_compile_log *log);

/* Serves finish_compiling of backend.h. */
void hs_finish_compiling(hs_compile_log *log);

#endif
