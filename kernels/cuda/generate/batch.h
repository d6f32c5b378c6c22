/* Chooses the shape of a thread's batch in a generated kernel, and the kernel's launch bounds.
 *
 * A larger batch has more loads in flight, but takes more registers and is longer to compile, since
 * its rows are unrolled. The choice rests on the plan and on the pattern of the tile's strides. It
 * ignores the tile's extents, so that they compile nothing new, unless they are very short. */
#ifndef HS_CUDA_GENERATE_BATCH_H
#define HS_CUDA_GENERATE_BATCH_H

#include "cuda/generate/variant.h"

/* Whether each cell of the whole scan has so few elements that device/shallow.cuh serves it. */
bool hs_is_shallow(const hs_kernel_plan *plan);

/* Completes the variant, but for its placements. Call hs_lay_out_tile first. */
void hs_choose_batch(const hs_kernel_plan *plan, const hs_tile *tile, hs_fitted_kernel *fitted);

#endif
