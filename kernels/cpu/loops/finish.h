/* The loops that turn the cells of a state into a statistic. */
#ifndef HS_CPU_LOOPS_FINISH_H
#define HS_CPU_LOOPS_FINISH_H

#include "backend.h"

typedef struct {
    /* Applies hs_finish_cell to every cell, and returns the greatest of their remarks. */
    uint32_t (*finish)(const hs_finisher *finisher, const hs_state *state, void *const *columns);
} hs_finish_loops;

extern const hs_finish_loops hs_finish_portable, hs_finish_avx2, hs_finish_avx512;

#endif
