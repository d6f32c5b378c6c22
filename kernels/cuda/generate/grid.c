/* Cuts cells into parts, weighing idle multiprocessors against the cost of merging the parts. */
#include "cuda/generate/grid.h"

#include "cuda/generate/block.h"

enum {
    SECTOR_BYTES = 32,
    MOST_WAVES = 16,
    SHALLOW_WAVES = 48,
    BLOCK_ROW_BITS = 30,     /* A block takes about 2^30 rows at most, which 32 bits can count. */
    MOST_MERGED_PARTS = 9000 /* One block merges a cell's parts. */
};

/* Estimates the time of a launch, as the bytes that one resident block moves. A last wave that is
 * partly empty runs faster than a full one, but not in proportion. Blocks also finish unevenly, by
 * a share of their own length, which is larger if they are in different parts of the tile. */
static double estimate_time(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted,
                            int64_t wave, int64_t block_parts)
{
    const hs_walk_args *walk = &fitted->args.walk;
    const double uneven = walk->groups > 1 ? 0.05 : 0.01;
    int64_t blocks = block_parts * walk->groups * walk->slabs;
    double waves = ((double)blocks / (double)wave + (double)hs_ceil_div(blocks, wave)) / 2;
    double rows = (double)walk->kept * (double)walk->reduced / (double)(walk->groups * block_parts);
    int64_t parts = block_parts << walk->warp_bits;
    double partial_bytes =
        parts == 1 ? 0
                   : 16.0 * (double)(hs_part_words(plan, fitted) << walk->warp_bits) / walk->groups;
    /* Batches that end within a short run share its sectors, which two blocks would both load. */
    int64_t block_depth = (int64_t)fitted->variant.depth << (walk->lane_bits + walk->warp_bits);
    if (block_parts > 1 && fitted->variant.reduced_jumps > 0 &&
        fitted->reduced_period * fitted->row_bytes < SECTOR_BYTES &&
        block_depth % fitted->reduced_period != 0)
        rows *= 1 + (double)(fitted->reduced_period - 1) / (double)block_depth;
    double start_bytes = 32.0 * fitted->threads + 4.0 * fitted->shared_bytes;
    return (waves + uneven) *
           (rows * (double)hs_max(fitted->row_bytes, 2) + partial_bytes + start_bytes);
}

static int64_t count_block_parts(const hs_kernel_plan *plan, int64_t wave, int64_t most,
                                 const hs_fitted_kernel *fitted)
{
    const hs_walk_args *walk = &fitted->args.walk;
    int64_t block_depth = (int64_t)fitted->variant.depth << (walk->lane_bits + walk->warp_bits);
    most = hs_max(hs_min(most, walk->reduced / block_depth), 1);
    int64_t best = 1;
    for (int waves = 1; waves <= MOST_WAVES; waves++) {
        int64_t parts = hs_min(waves * wave / ((int64_t)walk->groups * walk->slabs), most);
        if (parts > best &&
            estimate_time(plan, fitted, wave, parts) < estimate_time(plan, fitted, wave, best))
            best = parts;
    }
    return best;
}

/* Several waves let multiprocessors that fall behind take fewer blocks. */
static void choose_shallow_grid(int64_t wave, hs_fitted_kernel *fitted)
{
    hs_walk_args *walk = &fitted->args.walk;
    int64_t batch_cells = fitted->threads / (int64_t)walk->bins * fitted->variant.cells;
    fitted->blocks = hs_min(hs_ceil_div(walk->kept, batch_cells), SHALLOW_WAVES * wave);
    walk->groups = (uint32_t)fitted->blocks;
    walk->parts = 1;
}

void hs_choose_grid(const hs_kernel_plan *plan, int64_t wave, int64_t partial_words,
                    hs_fitted_kernel *fitted)
{
    if (fitted->variant.is_shallow) {
        choose_shallow_grid(wave, fitted);
        return;
    }
    hs_walk_args *walk = &fitted->args.walk;
    int64_t part_words = hs_part_words(plan, fitted);
    int64_t most = part_words == 0
                       ? INT32_MAX
                       : hs_min(partial_words / part_words, MOST_MERGED_PARTS) >> walk->warp_bits;
    int64_t block_parts = 0;
    if (plan->scan_selector == HS_NONE) {
        block_parts = count_block_parts(plan, wave, most, fitted);
    } else {
        int64_t pieces =
            hs_ceil_div(walk->reduced, (int64_t)fitted->threads * fitted->variant.depth);
        bool stays_resident = plan->selector.ordered || plan->reducer_count > 0;
        fitted->args.filter.pieces = (uint32_t)pieces;
        block_parts = hs_min(hs_min(pieces, most), stays_resident ? wave : pieces);
    }
    block_parts = hs_max(block_parts, (walk->reduced >> BLOCK_ROW_BITS) + 1);
    walk->parts = (uint32_t)(block_parts << walk->warp_bits);
    walk->part_batches = (uint32_t)hs_ceil_div(
        walk->reduced, (int64_t)walk->parts * fitted->variant.depth << walk->lane_bits);
    fitted->blocks = block_parts * walk->groups * walk->slabs;
}
