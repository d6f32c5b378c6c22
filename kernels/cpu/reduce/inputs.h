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
    unsigned folds; /* bit k: fold k is to be added to */
    bool *met_nan;  /* not NULL while the sentinel is added to */
} hs_vector_reduction;

/* Returns the words of fold k in the state or in the replicas, and sets their plane. */
uint64_t *hs_words_of_fold(const hs_accumulator *accumulator, int k, bool to_replicas,
                           int64_t *plane);
/* Returns the values of a fold's source in their own type, and where to prefetch later ones. */
const void *hs_source_values(hs_executor *executor, const hs_fold_source *source,
                             const char **upcoming);
/* Sets up the input of fold k for the loops of folds.h. Returns the size of its elements. */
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
