/* Chooses how a generated kernel finds a bin, and computes what device/bin_lookup.cuh needs. */
#ifndef HS_CUDA_GENERATE_LOOKUP_H
#define HS_CUDA_GENERATE_LOOKUP_H

#include "cuda/generate/plan.h"

/* Returns the fastest method that is exact for the bins of one of the plan's BIN values. */
hs_lookup_method hs_lookup_of(const hs_kernel_plan *plan, const hs_instruction *value);

/* Returns the arguments for any method that hs_lookup_of gives. */
hs_lookup_args hs_lookup_args_of(const hs_bins *bins, const double *device_edges);

#endif
