/* Chooses how quantiles are found. Cells that fit a worker go to quantiles/spanning.c, and values
 * that fit a GPU to quantiles/one_pass.c. All others take the passes of quantiles/search.c. */
#include "query/lower/quantile.h"

#include "query/lower/quantiles/one_pass.h"
#include "query/lower/quantiles/results.h"
#include "query/lower/quantiles/search.h"
#include "query/lower/quantiles/spanning.h"

/* The cores select from more values than these sooner than the bus can take them to a GPU. */
enum { MOST_UPLOADED_VALUES = 1 << 22 };

bool hs_start_quantile(hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    /* The bins are no longer the last axes, so they are printed by their coordinates. */
    if (reduction->fractions.is_list)
        reduction->export->result.bin_axes = 0;
    reduction->export->sink = NULL;
    double bytes = hs_quantile_bytes(reduction);
    bool on_gpu = hs_can_reserve_memory(job, bytes) && hs_quantiles_take_one_pass(reduction);
    bool is_large = reduction->export->result.examined > MOST_UPLOADED_VALUES;
    if ((!on_gpu || is_large) && hs_cells_fit_workers(reduction))
        return hs_start_spanning_quantiles(reduction);
    if (!on_gpu)
        return hs_start_quantile_search(reduction);
    return hs_reserve_memory(job, bytes, reduction->statement->name_span) &&
           hs_start_one_pass_quantiles(reduction);
}
