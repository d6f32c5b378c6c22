/* What the methods of adding a vector to a reducer share: its description, and the inputs that
 * they give to the loops of the folds. */
#ifndef HS_CPU_REDUCE_INPUTS_H
#define HS_CPU_REDUCE_INPUTS_H

#include "cpu/context.h"

/* The reduction of one vector by one reducer. */
typedef struct {
    hs_executor *executor;
    hs_accumulator *accumulator;
    hs_masked masked;
    hs_row_block *blocks; /* their offsets count kept cells from the start of the state */
    int block_count;
    bool defers;            /* whether some presence tests are left to the sentinel */
    int64_t missing_before; /* the tally before this vector */
} hs_vector_reduction;

/* Returns the words of fold k in the state or in the replicas, and sets their plane. */
uint64_t *hs_words_of_fold(const hs_accumulator *accumulator, int k, bool to_replicas,
                           int64_t *plane);
/* Returns the values of fold k in their own type. It sets where to prefetch later ones, which is at
 * these values if the fold does not prefetch. */
const void *hs_source_values(const hs_vector_reduction *vector, int k, const char **upcoming);
/* Describes the summands of fold k, a sum of floats. If `met_nan` is not NULL, it is the sentinel.
 */
void hs_prepare_summands(const hs_vector_reduction *vector, int k, bool *met_nan,
                         hs_summands *summands);
/* Returns `count` summands as float64, which are written to that slot of scratch.summands unless
 * there is nothing to do to them. */
const double *hs_list_summands(const hs_executor *executor, const hs_summands *summands, int slot,
                               int count);
/* Sets up the input of fold k for the loops of folds.h, but for the values of a sum of floats.
 * Returns the size of its elements. */
int hs_prepare_fold_input(const hs_vector_reduction *vector, int k, bool to_replicas,
                          hs_fold_input *input);
/* Returns a copy of a vector in `buffer`, in which the rejected elements have these bits. */
const void *hs_replace_rejected(const hs_vector_reduction *vector, void *buffer, const void *values,
                                int size, uint64_t bits);
/* Makes the rejected elements of an input add nothing. Returns the addend for that input: a count
 * under a mask becomes a sum of the mask. */
hs_addend hs_zero_rejected(const hs_vector_reduction *vector, hs_addend addend,
                           hs_fold_input *input, int size);

#endif
