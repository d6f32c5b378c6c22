/* NVRTC, CUDA's compiler as a library. It is loaded on first use, so that h5sift starts without it.
 * It needs neither a driver nor a context, and several threads may compile at once. */
#ifndef HS_CUDA_COMPILE_NVRTC_H
#define HS_CUDA_COMPILE_NVRTC_H

#include <stdbool.h>
#include <stddef.h>

/* A GPU's machine code. Its owner frees `bytes`. */
typedef struct {
    char *bytes;
    size_t size;
} hs_cubin;

/* Fails if there is no usable NVRTC. The functions below may be called only after it succeeds. */
bool hs_nvrtc_load(void);
/* Such as "NVRTC 13.0". */
const char *hs_nvrtc_name(void);

/* Returns a text that holds all that the machine code depends on: the compiler, its options, the
 * headers and the source. The caller frees it. `capability` is 90 for compute capability 9.0. */
char *hs_nvrtc_cache_key(const char *source, int capability);

/* Compiles the source. Whether or not that succeeds, *messages becomes NULL or the compiler's
 * output, which the caller frees. The macro HS_FEWER_BLOCKS is 0 at first. A source that has it in
 * its launch bounds is compiled again with 1 and then 2, for as long as it spills registers. */
bool hs_nvrtc_compile(const char *source, int capability, hs_cubin *cubin, char **messages);

#endif
