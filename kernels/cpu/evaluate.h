/* Evaluates the program's steps for the executor's current vector, and reads that vector from
 * the columns. Where a function takes a `selection`, it works on the selected rows alone and
 * packs them; NULL stands for the whole vector. */
#ifndef HS_CPU_EVALUATE_H
#define HS_CPU_EVALUATE_H

#include "cpu/context.h"

/* Runs the steps of one segment, and leaves their results in the executor's registers. */
void hs_evaluate(hs_executor *executor, int32_t segment, const hs_selection_vector *selection);
/* Runs an elementwise loop over the whole vector, in parts that pace the prefetches. `sizes` are
 * those of the result's elements and then of each operand's, with 0 for one that is no vector. */
void hs_run_in_parts(hs_executor *executor, hs_operation *operation, void *out,
                     const void *const *operands, const uint8_t *sizes);
/* Returns the vector's elements of a column, in their stored type. They are used in place if
 * they are contiguous and aligned, and are otherwise gathered into `buffer`. */
const void *hs_stored(hs_executor *executor, void *buffer, int32_t column);
/* Like hs_stored, but converts the elements to hs_loaded_type. It overwrites scratch.values. */
const void *hs_load(hs_executor *executor, void *buffer, int32_t column,
                    const hs_selection_vector *selection);
/* Writes the values of a POSITION's column. With a selection, it overwrites scratch.positions. */
void hs_find_positions(hs_executor *executor, int64_t *to, int32_t column,
                       const hs_selection_vector *selection);
/* Copies the stored bytes of a column's selected rows to `to`. `selection` must not be NULL. */
void hs_take_stored(hs_executor *executor, void *to, int32_t column,
                    const hs_selection_vector *selection);

#endif
