/* A granule is the smallest part of a tile that is worth skipping: an encoded chunk, or a stretch
 * of plain data that is long enough for a read of its own. None spans two files. */
#ifndef HS_PLAN_SKIP_GRANULES_H
#define HS_PLAN_SKIP_GRANULES_H

#include "plan/skip/pruning.h"
#include "plan/tiling.h"

typedef struct {
    hs_axis_set axes; /* A box is divided only along these. */
    int64_t least[HS_MAX_AXES], most[HS_MAX_AXES];
    /* Granules end where the chunks or pieces of this fetch do, unless it is NULL. */
    const hs_fetch *guides[HS_MAX_AXES];
} hs_granules;

/* If `coarse`, a granule of plain data is a whole tile. */
void hs_choose_granules(const hs_shape *shape, const hs_fetches *fetches, const hs_tiling *tiling,
                        hs_axis_set axes, bool coarse, hs_granules *granules);

/* `judge` says what a granule needs, as a set of bits. `take` then gets the largest boxes of
 * neighbouring granules that need the same, unless that is nothing. Both return false on failure.
 */
typedef struct {
    void *context;
    bool (*judge)(void *context, const hs_box *granule, uint64_t *needs);
    bool (*take)(void *context, const hs_box *part, uint64_t needs);
} hs_divider;

bool hs_divide_box(const hs_granules *granules, const hs_box *box, const hs_divider *divider);

/* The share of a box's elements that lie in granules that pruning leaves. Where the granules are
 * very many, it is estimated from a sample. */
double hs_unpruned_share(const hs_granules *granules, const hs_pruning *pruning, const hs_box *box);

#endif
