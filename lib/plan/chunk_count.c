/* The chunks of a slab are a product of ranges, so they are counted axis by axis. Long axes and
 * many ranks are sampled, so that counting takes no longer for a larger input. */
#include "plan/chunk_count.h"

#include <stdlib.h>

#include "base/text_map.h"
#include "data/chunk_grid.h"
#include "plan/box.h"

enum { TILE_SAMPLES = 128, CHUNK_SAMPLES = 512, FEWEST_RANKS = 8, MOST_RANKS = 64 };

int64_t hs_covered_length(const hs_storage_layout *layout, int d, int64_t first, int64_t last)
{
    hs_chunk_range end = hs_chunk_around(layout, d, last);
    return end.start + end.length - hs_chunk_around(layout, d, first).start;
}

/* A step that is longer than a chunk passes over some chunks. */
static int64_t touched_length(const hs_storage_layout *layout, const hs_slab *slab, int d)
{
    int64_t covered = hs_covered_length(layout, d, slab->start[d], hs_last_index(slab, d));
    int64_t chunk = hs_chunk_around(layout, d, slab->start[d]).length;
    return slab->step[d] > chunk ? hs_min(covered, slab->count[d] * chunk) : covered;
}

static double touched_share(const hs_storage_layout *layout, const hs_slab *slab, int d)
{
    return (double)touched_length(layout, slab, d) /
           (double)hs_covered_length(layout, d, 0, layout->shape.extent[d] - 1);
}

double hs_slab_decoded_bytes(const hs_storage_layout *layout, const hs_slab *slab)
{
    double bytes = layout->decoded_bytes;
    for (int d = 0; d < slab->axes; d++)
        bytes *= touched_share(layout, slab, d);
    return bytes;
}

static bool slab_of(const hs_use *use, const hs_box *box, hs_slab *slab)
{
    return hs_box_elements(box) > 0 && hs_fetch_slab(use->fetch, box, slab);
}

bool hs_any_use_needs(const hs_use *uses, int32_t count, const hs_slab *box)
{
    for (const hs_use *use = uses; use < uses + count; use++) {
        const hs_shape *shape = &use->task->scan.shape;
        hs_box reading;
        if (hs_box_of_chunk(use->fetch, shape, box, &reading) &&
            (!hs_prunes(use->pruning) || !hs_is_full_size(use->fetch, shape) ||
             hs_may_keep(use->pruning, &reading)))
            return true;
    }
    return false;
}

bool hs_whole_slab(const hs_use *use, hs_slab *slab)
{
    hs_box whole = hs_whole_box(&use->task->scan.shape);
    return slab_of(use, &whole, slab);
}

/* A number from 0 up to `end`, which depends only on the seed. */
static int64_t draw(int64_t seed, int64_t end)
{
    return (int64_t)(hs_hash_word(hs_hash_word(1, (uint64_t)seed), 0) % (uint64_t)end);
}

/* One number from each of `samples` equal parts of the range up to `count`. Its place within the
 * part varies, since a regular one could keep step with the chunks. */
static int64_t stratified_sample(int64_t k, int64_t samples, int64_t count)
{
    int64_t first = count / samples * k + count % samples * k / samples;
    return first + draw(k, count / samples);
}

/* How much more the tiles along one axis of the scan touch than the whole scan does. */
static double repeats_along(const hs_storage_layout *layout, const hs_use *use, int axis,
                            const hs_slab *whole)
{
    const hs_cuts *cuts = &use->schedule->cuts[axis];
    int64_t tiles = hs_tile_total(cuts);
    int d = 0;
    while (d < use->fetch->axes && use->fetch->scan_axis[d] != axis)
        d++;
    if (d == use->fetch->axes || tiles == 1)
        return (double)tiles;
    int64_t samples = hs_min(tiles, TILE_SAMPLES);
    hs_box box = hs_whole_box(&use->task->scan.shape);
    int64_t length = box.extent[axis];
    double touched = 0;
    for (int64_t k = 0; k < samples; k++) {
        int64_t tile = stratified_sample(k, samples, tiles);
        box.start[axis] = hs_tile_start(cuts, tile);
        box.extent[axis] = hs_min(hs_tile_start(cuts, tile + 1), length) - box.start[axis];
        hs_slab slab;
        touched += slab_of(use, &box, &slab) ? (double)touched_length(layout, &slab, d) : 0;
    }
    touched *= (double)tiles / (double)samples;
    return fmax(touched / (double)touched_length(layout, whole, d), 1);
}

double hs_count_by_tile(const hs_storage_layout *layout, const hs_use *use)
{
    hs_slab whole;
    if (!hs_whole_slab(use, &whole))
        return 0;
    double bytes = hs_slab_decoded_bytes(layout, &whole);
    for (int axis = 0; axis < use->task->scan.shape.axes; axis++)
        bytes *= repeats_along(layout, use, axis, &whole);
    return bytes;
}

/* Along each axis, the steps either touch blocks of their own or all the blocks between the first
 * and the last, whichever are fewer. */
double hs_block_share(const hs_fetch *fetch, const hs_tiling *tiling, const hs_box *box)
{
    const hs_storage_layout *layout = fetch->layout;
    hs_slab slab;
    if (!layout->block_bytes || hs_box_elements(box) == 0 || !hs_fetch_slab(fetch, box, &slab))
        return 1;
    double stride = (double)layout->record_size;
    double span = 0;
    double bytes = (double)layout->block_bytes;
    for (int d = slab.axes - 1; d >= 0; d--) {
        double chunk = (double)layout->chunk[d];
        double steps = (double)slab.count[d] * chunk / (double)touched_length(layout, &slab, d);
        int64_t in_tile = fetch->scan_axis[d] == HS_NONE ? 1 : tiling->extent[fetch->scan_axis[d]];
        steps = fmax(fmin(steps, (double)(in_tile + fetch->high[d] - fetch->low[d])), 1);
        span += (steps - 1) * (double)slab.step[d] * stride;
        bytes = fmin(steps * bytes, span + (double)layout->block_bytes);
        stride *= chunk;
    }
    return fmin(bytes / stride, 1);
}

double hs_count_by_strip(const hs_storage_layout *layout, const hs_use *use)
{
    double bytes = hs_count_by_tile(layout, use);
    hs_box whole = hs_whole_box(&use->task->scan.shape);
    if (hs_is_read_in_strips(use->task, use->tiling, use->fetch))
        return bytes * hs_block_share(use->fetch, use->tiling, &whole);
    hs_slab slab;
    double once = hs_whole_slab(use, &slab) ? hs_slab_decoded_bytes(layout, &slab) : 0;
    return fmax(bytes / (double)use->strips->box_tiles, once);
}

/* Draws one of the chunks that hold a slab. */
static void draw_chunk(const hs_storage_layout *layout, const hs_slab *slab, int64_t seed,
                       hs_slab *chunk)
{
    for (int d = 0; d < slab->axes; d++, seed += CHUNK_SAMPLES) {
        hs_chunk_range range = hs_chunk_around(layout, d, slab->start[d]);
        int64_t end = hs_chunk_around(layout, d, hs_last_index(slab, d)).end;
        int64_t index = slab->step[d] > range.length
                            ? slab->start[d] + draw(seed, slab->count[d]) * slab->step[d]
                            : range.start + draw(seed, end - range.start);
        range = hs_chunk_around(layout, d, index);
        chunk->start[d] = range.start;
        chunk->count[d] = range.end - range.start;
    }
}

/* The size of the union of the slabs' chunks, by Karp and Luby's method: chunks are drawn from all
 * slabs, and one that n slabs touch counts 1/n. */
static double union_bytes(const hs_storage_layout *layout, const hs_slab *slabs, int32_t count)
{
    double total = 0;
    for (int32_t s = 0; s < count; s++)
        total += hs_slab_decoded_bytes(layout, &slabs[s]);
    if (count <= 1)
        return total;
    double share = 0;
    double passed = 0;
    int drawn = 0;
    for (int32_t s = 0; s < count; s++) {
        passed += hs_slab_decoded_bytes(layout, &slabs[s]);
        for (; drawn + 0.5 < passed / total * CHUNK_SAMPLES; drawn++) {
            hs_slab chunk;
            draw_chunk(layout, &slabs[s], drawn, &chunk);
            int32_t sharers = 1;
            for (int32_t other = 0; other < count; other++)
                sharers += other != s && hs_slab_meets(&slabs[other], &chunk);
            share += 1.0 / sharers;
        }
    }
    return total * share / CHUNK_SAMPLES;
}

bool hs_count_by_rank(const hs_storage_layout *layout, const hs_use *uses, int32_t count, int ranks,
                      double *bytes)
{
    hs_slab *slabs = hs_allocate(count, sizeof *slabs);
    if (!slabs)
        return false;
    int64_t samples = hs_min(ranks, hs_max(MOST_RANKS / count, FEWEST_RANKS));
    *bytes = 0;
    for (int64_t k = 0; k < samples; k++) {
        int rank = (int)stratified_sample(k, samples, ranks);
        int32_t found = 0;
        for (const hs_use *use = uses; use < uses + count; use++) {
            hs_box region = hs_even_region(use->task, use->tiling, use->schedule, rank, ranks);
            found += slab_of(use, &region, &slabs[found]);
        }
        *bytes += union_bytes(layout, slabs, found) * ranks / (double)samples;
    }
    free(slabs);
    return true;
}
