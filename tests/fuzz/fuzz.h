/* What a fuzz target defines. */
#ifndef HS_TESTS_FUZZ_H
#define HS_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* Returns 0, or aborts if the input shows a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
