/* Writes an hs_compile_log, from any thread. A log may be NULL. */
#ifndef HS_CUDA_COMPILE_LOG_H
#define HS_CUDA_COMPILE_LOG_H

#include "backend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether tests have chosen this path with H5SIFT_KERNELS. */
bool hs_kernels_are_forced(const char *path);

/* Records why the interpreter will run, if it does. */
void hs_log_reason(hs_compile_log *log, const char *why);

/* Records that the interpreter runs a launch. `why` is NULL if the reason has been logged; in that
 * case this fails under H5SIFT_KERNELS=compiled, so that tests notice. */
bool hs_log_interpreted(hs_compile_log *log, const char *why);

/* Records that the interpreter runs a launch only because its kernels are not compiled yet. */
void hs_log_stand_in(hs_compile_log *log);

/* Records the start or the end of a compilation. */
void hs_log_compilation(hs_compile_log *log, bool starts);

#ifdef __cplusplus
}
#endif

#endif
