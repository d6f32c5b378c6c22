/* Results that the GPU completes by itself: finished statistics, and quantiles. They stay in its
 * memory if the caller's arrays are there and no later pass needs them. Each sink gets one block of
 * that memory, which later runs of the execution use again. Call hs_gpu_await first. */
#ifndef HS_RUN_GPU_RESULTS_H
#define HS_RUN_GPU_RESULTS_H

#include "run/state.h"

/* Call this when a worker has begun a total that it alone fills. If nothing has to be merged into
 * that total, the worker's stream will finish it, which saves a wait. The worker must then put the
 * backend's `remarks` in the total. */
bool hs_finish_with_worker(hs_worker *worker, int32_t reducer);

/* Finishes a reducer's total on the GPU, unless its worker has, and points `columns` at the results
 * there. It fails as hs_finish does. *complete is false if the host must still choose another
 * value for the empty cells. */
bool hs_finish_on_gpu(hs_execution *execution, int32_t reducer, void **columns, bool *complete);

/* Transposes a reducer's finished columns, if it asks for that and they have stayed on the GPU. */
bool hs_transpose_on_gpu(hs_execution *execution, int32_t reducer);

/* Selects the quantiles that a selector asks for, and points *results at them on the GPU. Unless
 * the execution has a row_holder, the selector's rows must have been stored. It discards them. */
bool hs_select_quantiles(hs_execution *execution, int32_t selector, void **results);

#endif
