/* Points a generated kernel at its states and outputs, and launches it. */
#include "cuda/generate/launch.h"

#include <stdlib.h>

#include "cuda/generate/finishers.h"
#include "cuda/generate/grid.h"
#include "cuda/generate/partials.h"
#include "cuda/generate/source.h"

enum { FINISHING_LANE_BITS = 3 };

static hs_readiness get_kernel(hs_generated_kernel *kernel, int device, hs_compile_log *log,
                               const char **why)
{
    const hs_fitted_kernel *fitted = &kernel->fitted;
    bool is_coming = false;
    if (!kernel->compiled ||
        memcmp(&kernel->compiled_variant, &fitted->variant, sizeof fitted->variant) != 0) {
        char *source = hs_write_kernel_source(&kernel->plan, &fitted->variant);
        if (!source)
            *why = "there was no memory for a kernel's source";
        kernel->compiled = source ? hs_kernel_get(source, device, log, &is_coming) : NULL;
        kernel->compiled_variant = fitted->variant;
        kernel->resident_threads = 0;
        free(source);
    }
    if (!kernel->compiled)
        return is_coming ? HS_KERNELS_COMING : HS_KERNELS_REFUSED;
    if (kernel->resident_threads != fitted->threads ||
        kernel->resident_shared_bytes != fitted->shared_bytes) {
        kernel->resident_threads = fitted->threads;
        kernel->resident_shared_bytes = fitted->shared_bytes;
        kernel->resident_blocks =
            hs_kernel_resident_blocks(kernel->compiled, fitted->threads, fitted->shared_bytes);
    }
    if (kernel->resident_blocks > 0)
        return HS_KERNELS_READY;
    *why = "a compiled kernel does not fit this GPU";
    return HS_KERNELS_REFUSED;
}

hs_readiness hs_prepare_kernel_group(hs_generated_kernels *all, int32_t group,
                                     const hs_sink_states *sinks, const hs_tile *tile,
                                     hs_compile_log *log, const char **why)
{
    const hs_kernel_group *members = &all->groups.items[group];
    hs_readiness worst = HS_KERNELS_READY;
    *why = members->refusal;
    for (int32_t k = 0; !*why && k < members->count; k++) {
        hs_generated_kernel *kernel = all->kernels.items[members->first + k];
        if (!hs_fit_kernel(kernel, tile, sinks, &sinks->queue, all->partial_words)) {
            *why = "an array has too many axes that do not follow each other in memory";
            break;
        }
        hs_readiness own = get_kernel(kernel, sinks->queue.device, log, why);
        worst = own > worst ? own : worst;
    }
    return *why ? HS_KERNELS_REFUSED : worst;
}

/* Whether a tile has every cell of a state that nothing has been added to. A kernel that writes
 * each cell once then needs no zeroing before it. */
static bool fills_state(const hs_kernel_plan *plan, int32_t k, const hs_walk_args *walk,
                        const hs_open_state *open_state)
{
    return open_state->needs_zeroing &&
           walk->kept * hs_cell_count(&plan->reducers[k], NULL, 0) == open_state->state.cells;
}

/* Makes a reducer store its parts in scratch memory, and describes their merging. */
static void divert_to_partials(const hs_reducer *reducer, const hs_fitted_kernel *fitted,
                               uint64_t *scratch, hs_reducer_args *args, hs_partials_args *merge)
{
    const hs_walk_args *walk = &fitted->args.walk;
    *merge = (hs_partials_args){.fold_count = reducer->fold_count,
                                .from = scratch,
                                .kept = walk->kept,
                                .parts = walk->parts,
                                .into = args->words,
                                .plane = args->plane,
                                .map = {args->cell.step, fitted->variant.kept_jumps},
                                .overwrites = args->overwrites};
    memcpy(merge->folds, reducer->folds, sizeof merge->folds);
    for (int k = 0; k < fitted->variant.kept_jumps; k++)
        merge->jumps[k] = (hs_jump){walk->kept_periods[k], args->cell.corrections[k]};
    args->words = scratch;
    args->plane = walk->kept * walk->parts;
    args->part_step = walk->kept;
    args->cell = (hs_shared_map){.step = 1};
    args->overwrites = true;
}

static cudaError_t bind_state(hs_generated_kernel *kernel, int32_t k, hs_sink_states *sinks)
{
    const hs_kernel_plan *plan = &kernel->plan;
    hs_fitted_kernel *fitted = &kernel->fitted;
    const hs_walk_args *walk = &fitted->args.walk;
    int32_t number = plan->scan_reducers[k];
    hs_open_state *open_state = &sinks->states[number];
    hs_reducer_args *args = &fitted->args.reducers[k];
    args->words = open_state->state.words + fitted->first_cells[k];
    args->plane = open_state->state.cells;
    args->part_step = 0;
    args->tallies = hs_tallies_of(sinks, number);
    /* Only one lane of those that share a cell finishes it. Where they are many, cells are deep,
     * and a kernel of its own does that for less. */
    if (plan->finishers[k] && walk->parts == 1 && walk->lane_bits <= FINISHING_LANE_BITS)
        hs_bind_finisher(sinks, number, fitted->first_cells[k], &args->finish);
    else if (plan->finishers[k])
        args->finish.columns[0] = NULL;
    bool table_takes_all = fitted->variant.placements[k] < HS_BINS_CACHED;
    bool has_one_writer = plan->reducers[k].bin_axes == 0 || fitted->variant.is_shallow ||
                          (walk->parts >> walk->warp_bits == 1 && table_takes_all);
    args->overwrites = has_one_writer && fills_state(plan, k, walk, open_state);
    open_state->needs_zeroing &= !args->overwrites;
    return hs_ensure_zeroed(sinks, number);
}

static cudaError_t bind_selector(hs_generated_kernel *kernel, const hs_sink_states *sinks,
                                 const hs_tile *tile)
{
    const hs_kernel_plan *plan = &kernel->plan;
    const hs_rows *rows = &tile->rows[plan->scan_selector];
    hs_filter_args *args = &kernel->fitted.args.filter;
    args->kept = hs_kept_count_of(sinks, plan->scan_selector);
    args->offsets = rows->offsets;
    for (int32_t k = 0; k < plan->selector.output_count; k++)
        args->outputs[k] = rows->outputs[k];
    if (!plan->selector.ordered)
        return cudaMemsetAsync(args->kept, 0, sizeof *args->kept, sinks->queue.stream);
    return cudaMemsetAsync(args->progress, 0, (1 + (size_t)args->pieces) * sizeof *args->progress,
                           sinks->queue.stream);
}

static cudaError_t launch_once(hs_generated_kernel *kernel, const hs_queue *queue,
                               bool finds_windows)
{
    hs_fitted_kernel *fitted = &kernel->fitted;
    for (int32_t k = 0; k < kernel->plan.reducer_count; k++)
        fitted->args.reducers[k].finds_windows = finds_windows;
    return hs_kernel_launch(kernel->compiled, fitted->blocks, fitted->threads, fitted->shared_bytes,
                            queue->stream, &fitted->args);
}

static cudaError_t launch(const hs_generated_kernels *all, hs_generated_kernel *kernel,
                          hs_sink_states *sinks, const hs_tile *tile)
{
    const hs_kernel_plan *plan = &kernel->plan;
    hs_fitted_kernel *fitted = &kernel->fitted;
    hs_choose_grid(plan, (int64_t)kernel->resident_blocks * sinks->queue.multiprocessors,
                   all->partial_words, fitted);
    cudaError_t status =
        plan->scan_selector == HS_NONE ? cudaSuccess : bind_selector(kernel, sinks, tile);
    hs_partials_args merges[HS_KERNEL_REDUCERS];
    int merge_count = 0;
    uint64_t *scratch = all->partials;
    for (int32_t k = 0; !status && k < plan->reducer_count; k++) {
        const hs_reducer *reducer = &plan->reducers[k];
        status = bind_state(kernel, k, sinks);
        if (reducer->bin_axes > 0 || fitted->args.walk.parts == 1)
            continue;
        divert_to_partials(reducer, fitted, scratch, &fitted->args.reducers[k],
                           &merges[merge_count++]);
        scratch += reducer->words * fitted->args.reducers[k].plane;
    }
    if (!status && fitted->variant.has_exact_tables)
        status = launch_once(kernel, &sinks->queue, true);
    if (!status)
        status = launch_once(kernel, &sinks->queue, false);
    for (int k = 0; !status && k < merge_count; k++)
        status = hs_cuda_merge_partials(&sinks->queue, &merges[k]);
    return status;
}

bool hs_kernel_keeps_ring(const hs_generated_kernels *all, int32_t group, int32_t reducer)
{
    const hs_kernel_group *members = &all->groups.items[group];
    for (int32_t k = 0; k < members->count; k++) {
        const hs_generated_kernel *kernel = all->kernels.items[members->first + k];
        for (int32_t r = 0; r < kernel->plan.reducer_count; r++) {
            if (kernel->plan.scan_reducers[r] == reducer)
                return kernel->fitted.variant.has_exact_tables;
        }
    }
    return false;
}

cudaError_t hs_launch_kernel_group(hs_generated_kernels *all, int32_t group, hs_sink_states *sinks,
                                   const hs_tile *tile)
{
    const hs_kernel_group *members = &all->groups.items[group];
    cudaError_t status = cudaSuccess;
    for (int32_t k = 0; !status && k < members->count; k++)
        status = launch(all, all->kernels.items[members->first + k], sinks, tile);
    return status;
}

/* Whatever fails here is met again, and reported, when a tile needs the kernel. */
void hs_request_kernels(hs_generated_kernels *all, const hs_tile *tile, const hs_sink_states *sinks,
                        const hs_queue *queue, hs_compile_log *log)
{
    int64_t partial_words =
        sinks ? all->partial_words : hs_partial_words(hs_product(tile->box.extent, tile->box.axes));
    for (int32_t g = 0; g < all->groups.count; g++) {
        const hs_kernel_group *group = &all->groups.items[g];
        for (int32_t k = 0; !group->refusal && k < group->count; k++) {
            hs_generated_kernel *kernel = all->kernels.items[group->first + k];
            char *source = hs_fit_kernel(kernel, tile, sinks, queue, partial_words)
                               ? hs_write_kernel_source(&kernel->plan, &kernel->fitted.variant)
                               : NULL;
            if (source)
                hs_request_kernel(source, queue->device, log);
            free(source);
        }
    }
}
