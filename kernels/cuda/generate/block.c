/* Chooses how many lanes and warps share a cell, and where a block keeps its bins. */
#include "cuda/generate/block.h"

#include "base/memory.h"
#include "cuda/device/tallies.h"

enum {
    WARP_BITS = 5,
    WARP = 1 << WARP_BITS,
    SMALL_BLOCK = 256,
    /* Loads in flight need room in the L1 cache, which gets what shared memory leaves. So tables
     * take more than this for each thread only if they have to. */
    TABLE_BYTES_PER_THREAD = 127,
    /* Rows that add to large slots take so long that copies matter more than the cache. */
    SLOW_SLOT_BYTES = 48,
    SLOW_BYTES_PER_THREAD = 200,
    /* Neighbouring lanes often have the same common bin, so copies matter more than the cache. */
    COMMON_BINS_BYTES = 190 * 1024,
    SLOW_WORDS = 7,
    FILTER_TABLE_BYTES = 12 * 1024,
    TABLE_HEADER_BYTES = 128, /* for a reducer's tallies, and its padding */
    MOST_SLABS = 4,
    CACHE_ENTRIES = 512
};

int64_t hs_part_words(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted)
{
    int64_t words = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        words += plan->reducers[k].bin_axes == 0 ? plan->reducers[k].words : 0;
    return words * fitted->args.walk.kept;
}

/* Lanes come in powers of two, so across three cells a quarter of them are idle. Rows that add to
 * many words are slow enough for each cell to have warps of its own, which load every sector. */
static bool repays_loading_thrice(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted)
{
    int64_t words = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        words += plan->reducers[k].words;
    return fitted->split.kept.elements == 3 && fitted->variant.cells == 1 && words >= SLOW_WORDS &&
           (hs_plan_has_bins(plan) || 5 * words >= 6 * fitted->row_bytes);
}

/* A thread should have a few batches of a cell, to repay the shuffles. But a warp should also read
 * whole sectors, which takes eight lanes and is worth a batch that is partly empty. */
static int choose_lane_bits(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted)
{
    if (repays_loading_thrice(plan, fitted))
        return WARP_BITS;
    const int sector_bits = 3;
    const hs_kernel_variant *variant = &fitted->variant;
    hs_axis_split split = fitted->split;
    split.kept.elements = hs_ceil_div(split.kept.elements, variant->cells);
    if (split.kept_is_inner && split.inner_run == variant->cells)
        split.inner_run = 1;
    bool vectors = fitted->args.walk.vectors && (variant->cells == 1 || variant->has_common_bins) &&
                   variant->vector > 1;
    int64_t run = vectors ? hs_max(variant->vector, 4) : 4;
    int64_t batch =
        variant->depth * (split.inner_run == 1 && split.kept_is_inner ? variant->cells : 1);
    int64_t least_depth = vectors ? variant->depth : hs_max(variant->depth / 2, 1);
    return (int)hs_max(hs_lane_bits(&split, run, 3 * batch),
                       hs_min(hs_lane_bits(&split, run, least_depth), sector_bits));
}

/* Returns how many of a block's warps can have cells of their own, without many being idle. */
static int64_t warps_across(const hs_fitted_kernel *fitted, int64_t most)
{
    const hs_walk_args *walk = &fitted->args.walk;
    int64_t needed =
        hs_ceil_div(walk->kept, (int64_t)(WARP >> walk->lane_bits) * fitted->variant.cells);
    int64_t warps = INT64_C(1) << hs_bits_for(fitted->threads / WARP, most);
    while (needed < 8 * warps && needed % warps != 0)
        warps /= 2;
    return warps;
}

static void set_warps_across(hs_fitted_kernel *fitted, int64_t warps)
{
    fitted->args.walk.warp_bits = hs_bits_for(fitted->threads / WARP / warps, WARP);
}

static int64_t block_cells(const hs_fitted_kernel *fitted)
{
    const hs_walk_args *walk = &fitted->args.walk;
    return (int64_t)(fitted->threads >> (walk->lane_bits + walk->warp_bits)) *
           fitted->variant.cells;
}

/* Returns the shared memory that a block's tables may fill with copies. The largest block is alone
 * on its multiprocessor, whatever its size. */
static int64_t room_for_copies(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted)
{
    if (hs_table_slot_bytes(plan, plan->reducers) >= SLOW_SLOT_BYTES)
        return (int64_t)fitted->threads * SLOW_BYTES_PER_THREAD;
    return (int64_t)(fitted->threads > SMALL_BLOCK ? 1024 : fitted->threads) *
           TABLE_BYTES_PER_THREAD;
}

/* Deep cells get the largest block, whose warps share one table with many copies. Shallow cells get
 * small blocks, so that some can load while others empty their tables. */
static void arrange_for_tables(const hs_kernel_plan *plan, int64_t capacity,
                               hs_fitted_kernel *fitted)
{
    hs_walk_args *walk = &fitted->args.walk;
    int64_t bytes = hs_cell_table_bytes(plan) * fitted->variant.cells;
    while (walk->lane_bits < WARP_BITS && (WARP >> walk->lane_bits) * bytes > capacity)
        walk->lane_bits++;
    int64_t warp_bytes = (WARP >> walk->lane_bits) * bytes;
    int64_t small_bytes = (int64_t)SMALL_BLOCK * TABLE_BYTES_PER_THREAD;
    bool is_deep = walk->reduced >> walk->lane_bits >= (int64_t)256 * (fitted->threads / WARP);
    if (!is_deep && walk->kept > 1 && warp_bytes <= small_bytes)
        fitted->threads = SMALL_BLOCK;
    int64_t room = hs_min(room_for_copies(plan, fitted), capacity);
    /* Lanes that share a cell need their copies more than other warps need cells of their own. */
    int64_t most_across = room / hs_max(warp_bytes << walk->lane_bits, 1);
    set_warps_across(fitted, is_deep ? 1 : warps_across(fitted, most_across));
}

/* Whether the kernel has to place every table as CACHED, which serves any number of bins. */
static bool has_one_placement(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    return plan->is_streamed || variant->has_exact_tables;
}

static bool suits_fixed_point(const hs_kernel_plan *plan, const hs_fitted_kernel *fitted)
{
    const hs_reducer *reducer = &plan->reducers[0];
    bool sums_float32 = false;
    for (const hs_fold *fold = reducer->folds; fold < reducer->folds + reducer->fold_count; fold++)
        sums_float32 |= fold->kind == HS_FOLD_SUM_FLOAT && hs_fold_type(plan, fold) == HS_F32;
    return sums_float32 && plan->reducer_count == 1 && plan->scan_selector == HS_NONE &&
           !fitted->variant.has_runs && !has_one_placement(plan, &fitted->variant);
}

/* For a reducer whose bins do not fit. Unless all tables are CACHED, it is alone in its kernel.
 * Slabs read the data again, and global atomics are slow, so the choice goes by the atomics that
 * each byte of input would cause if bins were equally busy. */
static void place_large_table(const hs_kernel_plan *plan, int32_t number, int64_t capacity,
                              hs_fitted_kernel *fitted)
{
    const double most_atomics_per_byte = 0.025;
    const hs_reducer *reducer = &plan->reducers[number];
    hs_reducer_args *table = &fitted->args.reducers[number];
    int64_t slot_bytes = hs_table_slot_bytes(plan, reducer);
    int64_t slots = capacity / slot_bytes - 2;
    int64_t slabs = hs_ceil_div(table->bins, slots);
    double atomics = (1 - (double)slots / table->bins) * reducer->words;
    if (!has_one_placement(plan, &fitted->variant) && slabs <= MOST_SLABS &&
        atomics > most_atomics_per_byte * (double)fitted->row_bytes) {
        fitted->variant.placements[number] = HS_BINS_IN_SLABS;
        fitted->args.walk.slabs = (uint32_t)slabs;
        table->direct = (uint32_t)hs_ceil_div(table->bins, slabs);
        return;
    }
    fitted->variant.placements[number] =
        suits_fixed_point(plan, fitted) ? HS_BINS_FIXED_POINT : HS_BINS_CACHED;
    bool is_vast = slabs > MOST_SLABS;
    table->cached = is_vast ? 1U << hs_bits_for(4096, capacity / (slot_bytes + 4) - 2)
                            : (uint32_t)hs_min(CACHE_ENTRIES, slots / 8);
    slots -= hs_ceil_div(table->cached * (slot_bytes + 4), slot_bytes);
    table->direct = is_vast ? 0 : (uint32_t)hs_min(slots, table->bins);
}

/* Floats are slowest to add in a table that has no room for copies. It must leave room for a cache.
 */
static bool gains_from_fixed_point(const hs_kernel_plan *plan, int64_t capacity,
                                   const hs_fitted_kernel *fitted)
{
    int64_t bytes = hs_cell_table_bytes(plan);
    return suits_fixed_point(plan, fitted) && plan->kept_axes == 0 && bytes > capacity / 4 &&
           bytes <= capacity * 7 / 8;
}

/* Extremes are seldom written once they are found, and copies would each have to find them. Integer
 * sums need only a copy for each lane, and floats gain from copies for warps too. There is no point
 * in more slots than a block has rows to add. */
static int choose_copy_bits(const hs_reducer *reducer, int64_t most, const hs_queue *queue,
                            const hs_fitted_kernel *fitted)
{
    const hs_walk_args *walk = &fitted->args.walk;
    int useful_bits = 0;
    for (const hs_fold *fold = reducer->folds; fold < reducer->folds + reducer->fold_count;
         fold++) {
        bool adds_floats = fold->kind == HS_FOLD_SUM_FLOAT || fold->kind == HS_FOLD_SUM_PAIR;
        if (fold->kind < HS_FOLD_MAX)
            useful_bits =
                (int)hs_max(useful_bits, walk->lane_bits + (adds_floats ? walk->warp_bits : 0));
    }
    int64_t rows = hs_min(walk->reduced, walk->reduced * walk->kept / queue->multiprocessors);
    return hs_bits_for(INT64_C(1) << useful_bits,
                       hs_min(most, rows / (4 * hs_cell_count(reducer, NULL, 0))));
}

/* Gives a table its place after the shared memory that is taken so far. */
static void lay_out_table(const hs_kernel_plan *plan, int32_t number, bool is_padded,
                          hs_fitted_kernel *fitted)
{
    const hs_reducer *reducer = &plan->reducers[number];
    hs_reducer_args *table = &fitted->args.reducers[number];
    int64_t cells = table->direct > 0 ? block_cells(fitted) : 1;
    table->width = (uint32_t)((cells << table->warp_copy_bits) + is_padded)
                   << table->lane_copy_bits;
    table->slots =
        (uint32_t)hs_round_up((table->direct + 1 + table->cached) * (int64_t)table->width, 2);
    table->tallies_at = fitted->shared_bytes;
    int64_t at = table->tallies_at + hs_round_up(4 * ((int64_t)HS_TALLY_WORDS + table->cached), 8);
    for (int k = 0; k < reducer->fold_count; k++) {
        const hs_fold *fold = &reducer->folds[k];
        table->folds[k].table_at = (int32_t)at;
        at += (int64_t)table->slots * hs_slot_bytes(fold, hs_fold_type(plan, fold));
    }
    fitted->shared_bytes = (int)hs_round_up(at, 16);
    table->table_bytes = fitted->shared_bytes - table->tallies_at;
}

static int count_tables(const hs_kernel_plan *plan)
{
    int tables = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        tables += plan->reducers[k].bin_axes > 0;
    return tables;
}

/* `room` is what copies may fill. Without `has_tables`, all rows go to global memory. */
static void lay_out_tables(const hs_kernel_plan *plan, const hs_queue *queue, int64_t capacity,
                           int64_t room, bool has_tables, hs_fitted_kernel *fitted)
{
    const hs_walk_args *walk = &fitted->args.walk;
    /* A warp adds to one of its threads' cells at a time. With an odd number of cells to an entry,
     * that cell's bins spread over all banks. */
    bool is_padded = has_tables && fitted->variant.cells > 1 &&
                     hs_cell_table_bytes(plan) * (block_cells(fitted) + 1) <= capacity;
    int64_t bytes = hs_cell_table_bytes(plan) * (block_cells(fitted) + is_padded);
    for (int32_t k = 0; k < plan->reducer_count; k++) {
        const hs_reducer *reducer = &plan->reducers[k];
        hs_reducer_args *table = &fitted->args.reducers[k];
        if (reducer->bin_axes == 0)
            continue;
        table->bins = (uint32_t)hs_cell_count(reducer, NULL, 0);
        table->direct = has_tables ? table->bins : 0;
        table->cached = 0;
        int copy_bits = 0;
        /* Tables that do not fit together, even for one kept index, get equal shares. */
        bool all_fit = bytes <= capacity;
        int64_t share = all_fit ? capacity : capacity / hs_max(count_tables(plan), 1);
        int64_t needed = all_fit ? bytes : hs_bin_table_bytes(plan, reducer);
        if (has_one_placement(plan, &fitted->variant))
            fitted->variant.placements[k] = HS_BINS_CACHED;
        if (!has_tables) {
            fitted->variant.placements[k] = HS_BINS_CACHED;
        } else if (fitted->variant.has_private_tables) {
            fitted->variant.placements[k] = HS_BINS_PRIVATE;
            copy_bits = walk->lane_bits + walk->warp_bits;
        } else if (needed > share || gains_from_fixed_point(plan, capacity, fitted)) {
            place_large_table(plan, k, share, fitted);
        } else {
            copy_bits =
                choose_copy_bits(reducer, hs_min(room, share) / hs_max(needed, 1), queue, fitted);
        }
        table->lane_copy_bits = (int16_t)hs_min(copy_bits, walk->lane_bits);
        table->warp_copy_bits = (int16_t)(copy_bits - table->lane_copy_bits);
        lay_out_table(plan, k, is_padded, fitted);
    }
}

static void arrange_filter(const hs_kernel_plan *plan, const hs_queue *queue, int64_t capacity,
                           hs_fitted_kernel *fitted)
{
    int64_t warp_bytes = (int64_t)fitted->variant.buffer_bytes * (plan->selector.ordered ? 2 : 1);
    int64_t table_bytes =
        hs_max(hs_cell_table_bytes(plan), hs_plan_has_bins(plan) ? FILTER_TABLE_BYTES : 0);
    while (fitted->threads / WARP * warp_bytes + HS_FILTER_HEADER_BYTES + table_bytes > capacity)
        fitted->threads /= 2;
    fitted->args.walk.lane_bits = WARP_BITS;
    set_warps_across(fitted, 1);
    lay_out_tables(plan, queue, table_bytes, table_bytes, true, fitted);
    fitted->args.filter.shared_at = fitted->shared_bytes;
    fitted->shared_bytes += HS_FILTER_HEADER_BYTES + (int)(fitted->threads / WARP * warp_bytes);
}

static void arrange_shallow(const hs_kernel_plan *plan, hs_fitted_kernel *fitted)
{
    hs_walk_args *walk = &fitted->args.walk;
    walk->lane_bits = walk->warp_bits = 0;
    walk->bins = (uint32_t)hs_most_bins(plan);
}

void hs_arrange_block(const hs_kernel_plan *plan, const hs_queue *queue, int64_t partial_words,
                      hs_fitted_kernel *fitted)
{
    hs_walk_args *walk = &fitted->args.walk;
    int64_t capacity = queue->shared_bytes - (int64_t)plan->reducer_count * TABLE_HEADER_BYTES;
    fitted->threads = fitted->variant.threads;
    fitted->shared_bytes = 0;
    walk->slabs = walk->groups = 1;
    if (plan->scan_selector != HS_NONE) {
        arrange_filter(plan, queue, capacity, fitted);
        return;
    }
    if (fitted->variant.is_shallow) {
        arrange_shallow(plan, fitted);
        return;
    }
    /* A table whose entries outnumber the rows costs more to empty than it saves. */
    bool has_tables =
        hs_plan_has_bins(plan) && (walk->kept == 1 || 8 * walk->reduced >= hs_most_bins(plan));
    /* Runs go to the state so seldom that a table is not worth narrowing the warp's loads for. */
    if (fitted->variant.has_runs && fitted->split.kept_is_inner)
        has_tables &= hs_min(walk->kept, WARP) * hs_cell_table_bytes(plan) <= capacity;
    bool is_private = fitted->variant.has_private_tables;
    while (is_private && fitted->threads * hs_cell_table_bytes(plan) > capacity)
        fitted->threads /= 2;
    if (has_tables && !is_private) {
        walk->lane_bits = choose_lane_bits(plan, fitted);
        arrange_for_tables(plan, capacity, fitted);
    } else {
        fitted->threads = (int)hs_min(fitted->threads, SMALL_BLOCK);
        walk->lane_bits = choose_lane_bits(plan, fitted);
        bool parts_fit = hs_part_words(plan, fitted) * (SMALL_BLOCK / WARP) <= partial_words;
        set_warps_across(fitted, parts_fit ? warps_across(fitted, WARP) : fitted->threads / WARP);
    }
    walk->groups = (uint32_t)hs_ceil_div(walk->kept, block_cells(fitted));
    int64_t room = fitted->variant.has_common_bins ? COMMON_BINS_BYTES / fitted->variant.blocks
                                                   : room_for_copies(plan, fitted);
    lay_out_tables(plan, queue, capacity, room, has_tables, fitted);
}
