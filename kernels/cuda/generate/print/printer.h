/* What the parts of a kernel's text share. Its names are cN for a column, vN for a value, rN for a
 * reducer, RnFk and rNfK for the type and the accumulators of a fold, and oN for an output. */
#ifndef HS_CUDA_GENERATE_PRINT_PRINTER_H
#define HS_CUDA_GENERATE_PRINT_PRINTER_H

#include <stdio.h>

#include "cuda/generate/variant.h"

typedef struct {
    FILE *out;
    const hs_kernel_plan *plan;
    const hs_kernel_variant *variant;
} hs_printer;

/* A stream remembers its errors, so they are checked once, when it is closed. */
#define HS_PRINT(p, ...) ((void)fprintf((p)->out, __VA_ARGS__))
#define HS_NAMED(name) [name] = #name

typedef struct {
    const char *name;    /* of a computed type */
    const char *stored;  /* the integer that a load gives */
    const char *convert; /* what makes the value of that */
} hs_type_text;

extern const hs_type_text hs_type_texts[]; /* by hs_type */

/* Whether a reducer accumulates in a block's table, and not in registers. */
bool hs_has_table(const hs_printer *p, const hs_reducer *reducer);
/* Returns the column of a fold's positions if registers accumulate it and they never fall, or else
 * HS_NONE. */
int32_t hs_ascending_column(const hs_printer *p, const hs_reducer *reducer, const hs_fold *fold);
/* Whether registers accumulate an integer sum in 32 bits for the length of a batch. */
bool hs_is_short_sum(const hs_printer *p, const hs_reducer *reducer, const hs_fold *fold);

#endif
