/* Adds a vector whose cells follow no pattern. */
#ifndef HS_CPU_REDUCE_SCATTER_H
#define HS_CPU_REDUCE_SCATTER_H

#include "cpu/reduce/inputs.h"

/* Adds the elements that count, one at a time. This serves any pattern of cells. */
void hs_scatter_vector(hs_vector_reduction *vector);

#endif
