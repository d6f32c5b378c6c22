/* Chooses a kernel's methods, and sizes its batches by the plan's needs. */
#include "cuda/generate/batch.h"

#include "cuda/generate/finishers.h"
#include "cuda/generate/layout.h"
#include "cuda/generate/needs.h"

enum {
    WARP = 32,
    VECTOR_BYTES = 16,
    SHALLOW_DEPTH = 8,
    SHALLOW_BINS = 32,
    SHALLOW_CELLS = 8,
    SHALLOW_INSTRUCTIONS = 500, /* for all a thread's cells, which are unrolled */
    NARROW_CELLS = 3,
    NARROW_REGISTERS = 48,
    SHALLOW_BATCH_BYTES = 48,
    FULL_LOOP_INSTRUCTIONS = 450, /* Longer batches are not worth compiling twice. */
    REDUCER_BATCH_BYTES = 64,     /* in flight for each thread */
    FILTER_BATCH_BYTES = 128,
    /* Each row of a batch takes time to compile, and a streamed scan has speed to spare. */
    STREAMED_FILTER_BYTES = 48,
    STREAMED_TABLE_BYTES = 16,
    STREAMED_ROWS = 16,
    STREAMED_CELLS = 2,
    /* Private tables may take this much for a thread. */
    THREAD_PRIVATE_BYTES = 1024,
    INTEGER_PRIVATE_BYTES = 640, /* Native atomics overtake them sooner. */
    FUNCTION_ROWS = 8,
    PREFETCHING_WORDS = 4,
    SHARED_WORK_CELLS = 4,
    SHARED_WORK_BYTES = 60 * 1024, /* Their tables must fit every GPU. */
    CELL_REGISTERS = 28            /* for the accumulators and addresses of all a thread's cells */
};

static bool has_only_counts(const hs_kernel_plan *plan)
{
    bool only_counts = true;
    for (const hs_reducer *r = plan->reducers; r < plan->reducers + plan->reducer_count; r++) {
        for (int k = 0; r->bin_axes > 0 && k < r->fold_count; k++)
            only_counts &= hs_fold_type(plan, &r->folds[k]) == HS_BOOL;
    }
    return only_counts;
}

static bool has_only_integer_sums(const hs_kernel_plan *plan)
{
    bool only_integers = true;
    for (const hs_reducer *r = plan->reducers; r < plan->reducers + plan->reducer_count; r++) {
        for (int k = 0; k < r->fold_count; k++)
            only_integers &= r->folds[k].kind <= HS_FOLD_SUM_INT;
    }
    return only_integers;
}

/* Counts are as fast with atomics, and need no more than a copy for each lane. */
static bool suits_private_tables(const hs_kernel_plan *plan)
{
    return plan->scan_selector == HS_NONE && !plan->is_streamed && !has_only_counts(plan) &&
           !hs_plan_has_exact_bins(plan) && hs_most_bins(plan) <= HS_PRIVATE_BINS &&
           hs_private_table_bytes(plan) <=
               (has_only_integer_sums(plan) ? INTEGER_PRIVATE_BYTES : THREAD_PRIVATE_BYTES);
}

/* Whether all bins follow from a coordinate or a position, and not from the data. */
static bool has_bins_of_coordinates(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    bool varies[HS_KERNEL_VALUES];
    hs_mark_varying(plan, variant, varies);
    bool suits = plan->scan_selector == HS_NONE && !variant->is_shallow &&
                 !variant->has_private_tables && !variant->has_exact_tables;
    for (const hs_reducer *r = plan->reducers; r < plan->reducers + plan->reducer_count; r++) {
        suits &= r->bin_axes > 0;
        for (int axis = 0; axis < r->bin_axes; axis++)
            suits &= !varies[r->bin_codes[axis]];
    }
    return suits;
}

/* Marks the columns that are contiguous on one side, and returns the size of the widest. */
static int mark_contiguous(const hs_kernel_plan *plan, hs_fitted_kernel *fitted, bool across)
{
    int widest = VECTOR_BYTES;
    bool found = false;
    for (int32_t k = 0; k < plan->columns.count; k++) {
        const hs_column_args *column = &fitted->args.columns[k];
        int32_t size = hs_plan_column(plan, k)->size;
        bool is_single = fitted->args.walk.kept == 1 && fitted->args.walk.reduced == 1;
        if (!plan->is_loaded[k] || fitted->variant.layouts[k] & HS_COLUMN_UNALIGNED ||
            (!is_single && (across ? column->kept.step : column->reduced.step) != size))
            continue;
        fitted->variant.layouts[k] |= HS_COLUMN_CONTIGUOUS;
        widest = found ? (int)hs_max(widest, size) : size;
        found = true;
    }
    return widest;
}

static int64_t most_rows(const hs_plan_needs *needs)
{
    return hs_max(hs_min(needs->batch_registers / hs_max(needs->row_registers, 1),
                         needs->batch_instructions / needs->row_instructions),
                  1);
}

static int count_registers(const hs_plan_needs *needs, int cells, int depth)
{
    return needs->other_registers + cells * (needs->cell_registers + depth * needs->row_registers);
}

/* Atomics have a long latency, which twice the threads hide better than twice the rows. */
static void trade_rows_for_threads(const hs_plan_needs *needs, hs_kernel_variant *variant)
{
    if (variant->depth < 8 || count_registers(needs, variant->cells, variant->depth) <= 64 ||
        count_registers(needs, variant->cells, variant->depth / 2) > 64)
        return;
    variant->depth /= 2;
    variant->vector = (int16_t)hs_min(variant->vector, variant->depth);
}

bool hs_is_shallow(const hs_kernel_plan *plan)
{
    const hs_shape *shape = &plan->scan->shape;
    int64_t depth = 1;
    for (int axis = 0; axis < shape->axes; axis++)
        depth *= hs_has_axis(plan->kept_axes, axis) ? 1 : shape->extent[axis];
    /* A thread takes the same bin of every reducer. */
    bool has_few_bins = hs_most_bins(plan) <= SHALLOW_BINS;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        has_few_bins &= hs_cell_count(&plan->reducers[k], NULL, 0) == hs_most_bins(plan);
    return !plan->is_streamed && plan->kept_axes != 0 && depth <= SHALLOW_DEPTH && has_few_bins;
}

static void shape_shallow_batch(const hs_kernel_plan *plan, const hs_plan_needs *needs,
                                hs_fitted_kernel *fitted)
{
    hs_kernel_variant *variant = &fitted->variant;
    int64_t depth = fitted->args.walk.reduced;
    int64_t instructions = depth * needs->row_instructions + hs_finishing_instructions(plan);
    int64_t most = hs_min(SHALLOW_INSTRUCTIONS / instructions, SHALLOW_CELLS);
    int64_t wanted = hs_ceil_div(SHALLOW_BATCH_BYTES, hs_max(depth * fitted->row_bytes, 1));
    variant->depth = (int16_t)depth;
    variant->cells = (int16_t)(1 << hs_bits_for(wanted, most));
    while (variant->cells > 1 && count_registers(needs, variant->cells, variant->depth) > 64)
        variant->cells /= 2;
    variant->vector = 1;
    if (depth > 1)
        mark_contiguous(plan, fitted, false);
}

/* Gives a thread several cells if they can share work: a radius, say, is the same in every frame.
 * Returns whether it did. Bins that are cheap to find gain more from runs. */
static bool share_work_among_cells(const hs_kernel_plan *plan, const hs_plan_needs *needs,
                                   hs_fitted_kernel *fitted)
{
    hs_kernel_variant *variant = &fitted->variant;
    int64_t table_bytes = hs_cell_table_bytes(plan);
    if (plan->is_streamed || !hs_plan_has_bins(plan) || variant->has_private_tables ||
        fitted->split.kept_is_inner || fitted->split.kept.count == 0 ||
        needs->shared_instructions < 32 ||
        needs->row_instructions - needs->shared_instructions > 32 || needs->row_registers > 4 ||
        SHARED_WORK_CELLS * table_bytes > SHARED_WORK_BYTES)
        return false;
    /* Integers are added so quickly that the shared work would still take most of the time. */
    bool takes_twice =
        has_only_integer_sums(plan) && table_bytes * 2 * SHARED_WORK_CELLS <= SHARED_WORK_BYTES;
    variant->cells = takes_twice ? 2 * SHARED_WORK_CELLS : SHARED_WORK_CELLS;
    variant->depth = needs->row_registers == 1 && needs->shared_instructions <= 64 ? 4 : 2;
    variant->has_runs = false;
    variant->has_common_bins = has_bins_of_coordinates(plan, variant);
    variant->has_full_loop = variant->has_common_bins;
    if (variant->has_common_bins)
        variant->vector =
            (int16_t)hs_min(VECTOR_BYTES / mark_contiguous(plan, fitted, false), variant->depth);
    return true;
}

/* Rows are slow if they wait for atomics with results, or add to many words of a private table. */
static bool suits_prefetching(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    if (plan->scan_selector != HS_NONE || variant->is_shallow || variant->is_consecutive)
        return false;
    if (has_only_counts(plan))
        return plan->is_streamed && hs_plan_has_bins(plan);
    int words = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        words += plan->reducers[k].words;
    return !variant->has_private_tables || words >= PREFETCHING_WORDS;
}

/* Lookups in tables, and the calls of an exact sum, are slower in a loop that is known to be
 * uniform.
 */
static bool suits_uniform_warps(const hs_kernel_plan *plan)
{
    bool suits = plan->tables.count == 0;
    for (const hs_reducer *r = plan->reducers; r < plan->reducers + plan->reducer_count; r++) {
        for (int k = 0; k < r->fold_count; k++)
            suits &= r->folds[k].kind != HS_FOLD_SUM_EXACT;
    }
    return suits;
}

static void shape_reducer_batch(const hs_kernel_plan *plan, const hs_plan_needs *needs,
                                hs_fitted_kernel *fitted)
{
    hs_kernel_variant *variant = &fitted->variant;
    int64_t wanted = hs_ceil_div(REDUCER_BATCH_BYTES * 1024 / needs->resident_threads,
                                 hs_max(fitted->row_bytes, 1));
    if (needs->calls_functions)
        wanted = hs_max(wanted, FUNCTION_ROWS);
    if (plan->is_streamed)
        wanted = hs_min(wanted, STREAMED_ROWS);
    if (plan->is_streamed && hs_plan_has_bins(plan))
        wanted = hs_max(STREAMED_TABLE_BYTES / hs_max(fitted->row_bytes, 2), 2);
    int rows = 1 << hs_bits_for(wanted, most_rows(needs));
    int64_t most_cells =
        hs_plan_has_bins(plan) ? 1 : CELL_REGISTERS / hs_max(needs->cell_registers, 1);
    most_cells = plan->is_streamed ? hs_min(most_cells, STREAMED_CELLS) : most_cells;
    variant->cells = variant->vector = 1;
    if (share_work_among_cells(plan, needs, fitted))
        return;
    /* Lanes come in powers of two, so across three kept indices a quarter would be idle. */
    if (!plan->is_streamed && fitted->split.kept_is_inner &&
        fitted->split.inner_run == NARROW_CELLS && !hs_plan_has_bins(plan) &&
        NARROW_CELLS * needs->cell_registers <= NARROW_REGISTERS && rows >= 4) {
        variant->cells = NARROW_CELLS;
    } else if (fitted->split.kept_is_inner && most_cells > 1 && rows > 1) {
        int widest = mark_contiguous(plan, fitted, true);
        int64_t cells = hs_max(8 / widest, 2);
        variant->cells = variant->vector =
            (int16_t)(1 << hs_bits_for(cells, hs_min(most_cells, hs_min(rows, 4))));
    } else if (!fitted->split.kept_is_inner) {
        variant->vector =
            (int16_t)hs_min(VECTOR_BYTES / mark_contiguous(plan, fitted, false), rows);
    }
    variant->depth = (int16_t)(rows / variant->cells);
    if (hs_plan_has_bins(plan) && !variant->has_private_tables)
        trade_rows_for_threads(needs, variant);
    if (plan->is_streamed || variant->has_exact_tables)
        return;
    variant->has_full_loop = hs_plan_has_bins(plan)
                                 ? fitted->row_bytes <= 2
                                 : rows * needs->row_instructions <= FULL_LOOP_INSTRUCTIONS;
}

static bool is_packed(const hs_kernel_plan *plan, const hs_output *output)
{
    return output->column == HS_NONE || plan->is_loaded[output->column];
}

/* Returns the largest unit in which an output's elements can be copied. */
static int16_t unit_of(const hs_kernel_plan *plan, const hs_tile *tile, int32_t number)
{
    const hs_output *output = &plan->outputs[number];
    if (hs_plan_column(plan, output->column)->size == 0)
        return (int16_t)output->size;
    const hs_view *view = &tile->views[plan->columns.entries[output->column]];
    const void *to = tile->rows ? tile->rows[plan->scan_selector].outputs[number] : NULL;
    return (int16_t)hs_view_alignment(&tile->box, view, (uint64_t)output->size | (uintptr_t)to);
}

static void shape_filter_batch(const hs_kernel_plan *plan, const hs_tile *tile,
                               const hs_plan_needs *needs, hs_fitted_kernel *fitted)
{
    hs_kernel_variant *variant = &fitted->variant;
    /* Of a streamed scan's tiles, those that are not consecutive in it need offsets. */
    bool may_need_offsets = plan->is_streamed && plan->selector.ordered &&
                            plan->selector.where != HS_NONE && plan->scan->shape.axes > 1;
    variant->has_offsets =
        (int16_t)(may_need_offsets || (tile->rows && tile->rows[plan->scan_selector].offsets));
    bool has_numbers = variant->has_offsets;
    int packed_bytes = 0;
    for (int32_t k = 0; k < plan->selector.output_count; k++) {
        bool packed = is_packed(plan, &plan->outputs[k]);
        packed_bytes += packed ? plan->outputs[k].size : 0;
        has_numbers |= !packed;
    }
    packed_bytes += has_numbers ? (int)sizeof(uint16_t) : 0;
    variant->cells = variant->vector = 1;
    variant->depth = (int16_t)hs_min(hs_min(most_rows(needs), WARP),
                                     FILTER_BATCH_BYTES / hs_max(packed_bytes, 1));
    if (plan->is_streamed) {
        int64_t rows = hs_max(STREAMED_FILTER_BYTES / hs_max(fitted->row_bytes, 1), 4);
        variant->depth = (int16_t)hs_min(variant->depth, hs_min(rows, STREAMED_ROWS));
    }
    mark_contiguous(plan, fitted, false);

    int at = 0;
    for (int32_t k = 0; k < plan->selector.output_count; k++) {
        bool packed = is_packed(plan, &plan->outputs[k]);
        variant->packed_at[k] = (int16_t)(packed ? at : HS_NONE);
        variant->units[k] = (int16_t)(packed ? plan->outputs[k].size : unit_of(plan, tile, k));
        at += packed ? plan->outputs[k].size * WARP * variant->depth : 0;
    }
    variant->numbers_at = (int16_t)(has_numbers ? at : HS_NONE);
    variant->buffer_bytes = (int16_t)(packed_bytes * WARP * variant->depth);
}

/* A multiprocessor has 64 Ki registers, so the bounds cap a thread's at 64, 80, 128 or 255. */
static void choose_bounds(const hs_kernel_plan *plan, const hs_plan_needs *needs,
                          hs_kernel_variant *variant)
{
    int registers = count_registers(needs, variant->cells, variant->depth);
    bool is_filter = plan->scan_selector != HS_NONE;
    registers +=
        is_filter ? 2 * plan->selector.output_count + (plan->selector.ordered ? 18 : 2) : 0;
    /* A thread with fewer cells leaves room for a second block, which the compiler may give up. */
    if (variant->has_common_bins) {
        variant->threads = (int16_t)512;
        variant->blocks = variant->cells > SHARED_WORK_CELLS ? 1 : 2;
        return;
    }
    int resident = registers <= 64 ? 1024 : registers <= 80 ? 768 : registers <= 128 ? 512 : 256;
    variant->threads = 256;
    while (variant->has_private_tables && resident / 2 >= hs_max(needs->resident_threads, 256))
        resident /= 2;
    if (is_filter && plan->selector.ordered)
        resident = (int)hs_min(resident, 768);
    else if (is_filter && resident == 1024)
        variant->threads = (int16_t)512;
    else if (variant->has_private_tables)
        variant->threads = needs->resident_threads < 384 ? 64 : 128;
    else if (!is_filter && (variant->is_shallow || !hs_plan_has_bins(plan)))
        variant->threads = (int16_t)(resident < 1024 ? 128 : 256);
    else if (!is_filter)
        variant->threads = (int16_t)(1 << hs_bits_for(resident, resident));
    variant->blocks = (int16_t)(resident / variant->threads);
}

void hs_choose_batch(const hs_kernel_plan *plan, const hs_tile *tile, hs_fitted_kernel *fitted)
{
    fitted->variant.has_exact_tables = !fitted->variant.is_shallow && hs_plan_has_exact_bins(plan);
    fitted->variant.has_private_tables = !fitted->variant.is_shallow && suits_private_tables(plan);
    /* Such bins tend to come in runs. */
    fitted->variant.has_runs =
        has_bins_of_coordinates(plan, &fitted->variant) && !has_only_counts(plan);
    fitted->variant.is_consecutive = fitted->variant.has_runs && fitted->split.kept_is_inner;
    fitted->variant.prefetches = suits_prefetching(plan, &fitted->variant);
    fitted->variant.has_uniform_warps = suits_uniform_warps(plan);
    hs_plan_needs needs = hs_estimate_needs(plan, &fitted->variant);
    fitted->row_bytes = 0;
    for (int32_t k = 0; k < plan->columns.count; k++)
        fitted->row_bytes += plan->is_loaded[k] ? hs_plan_column(plan, k)->size : 0;
    if (fitted->variant.is_shallow)
        shape_shallow_batch(plan, &needs, fitted);
    else if (plan->scan_selector == HS_NONE)
        shape_reducer_batch(plan, &needs, fitted);
    else
        shape_filter_batch(plan, tile, &needs, fitted);
    choose_bounds(plan, &needs, &fitted->variant);
    fitted->args.walk.vectors = fitted->variant.vector == 1 || hs_vectors_are_aligned(plan, fitted);
}
