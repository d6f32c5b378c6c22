/* Workers skip the granules of their scan, whereas staging skips the chunks of one input. A chunk
 * that is larger than a granule is decoded whole either way. */
#include "run/skip/forecast.h"

#include "plan/box.h"
#include "plan/chunk_count.h"

static double share_left(const hs_execution *execution, const hs_fetches *fetches,
                         const hs_tiling *tiling, const hs_box *box)
{
    const hs_pruning *pruning = &execution->pruning;
    if (!hs_prunes(pruning) || hs_box_elements(box) == 0)
        return 1;
    hs_granules granules;
    hs_choose_granules(&execution->task->scan.shape, fetches, tiling, pruning->axes, false,
                       &granules);
    return hs_unpruned_share(&granules, pruning, box);
}

double hs_read_share(const hs_execution *execution, const hs_box *box)
{
    return share_left(execution, &execution->fetches, &execution->tiling, box);
}

/* A fetch's chunks are the granules of a scan that reads nothing else, and is one tile. */
static double share_of_chunks(const hs_execution *execution, hs_fetch *fetch, const hs_box *whole)
{
    hs_tiling tiling = {.largest = fetch};
    memcpy(tiling.extent, whole->extent, sizeof tiling.extent);
    return share_left(execution, &(hs_fetches){.list = {.items = fetch, .count = 1}}, &tiling,
                      whole);
}

hs_unpruned_shares hs_forecast_fetch(const hs_execution *execution, hs_fetch *fetch,
                                     hs_decoding_way way)
{
    const hs_tiling *tiling = &execution->tiling;
    hs_box whole = hs_whole_box(&execution->task->scan.shape);
    double read = hs_read_share(execution, &whole);
    double chunks = fetch->layout->whole_chunks ? share_of_chunks(execution, fetch, &whole) : read;
    chunks = way == HS_STAGED ? chunks : fmax(chunks, read);
    hs_unpruned_shares shares = {read, chunks, chunks};
    hs_box left = whole;
    if (way == HS_DIRECT && execution->strips.used && hs_prunes(&execution->pruning) &&
        hs_trim_box(&execution->pruning, &left))
        shares.decoded *= hs_block_share(tiling->largest, tiling, &left) /
                          hs_block_share(tiling->largest, tiling, &whole);
    return shares;
}
