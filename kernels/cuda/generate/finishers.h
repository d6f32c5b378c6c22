/* Lets a generated kernel finish its own statistics, as device/finishing.cuh describes. */
#ifndef HS_CUDA_GENERATE_FINISHERS_H
#define HS_CUDA_GENERATE_FINISHERS_H

#include <stdio.h>

#include "cuda/device/sink_states.h"
#include "cuda/generate/variant.h"

/* Sets the plan's finishers and the variant's `finishing`, for the reducers whose state is to be
 * finished and gets no other tile than this. Without `sinks` there are none. */
void hs_choose_finishers(hs_kernel_plan *plan, const hs_tile *tile, const hs_sink_states *sinks,
                         hs_kernel_variant *variant);

/* Returns roughly how many instructions the plan's finishers take for a cell. */
int hs_finishing_instructions(const hs_kernel_plan *plan);

/* Prints the type of reducer r's finisher, which is named Fr. */
void hs_print_finisher(FILE *out, const hs_finisher *finisher, int32_t r);

/* Makes the kernel write the finished columns of the scan's reducer `number`, in place of its
 * state. `first_cell` is that of kept index 0. */
void hs_bind_finisher(hs_sink_states *sinks, int32_t number, int64_t first_cell,
                      hs_finish_args *args);

#endif
