/* Divides each group of sinks among kernels, and prepares their arguments and scratch memory. */
#include "cuda/generate/kernels.h"

#include "cuda/generate/batch.h"
#include "cuda/generate/block.h"
#include "cuda/generate/finishers.h"
#include "cuda/generate/layout.h"
#include "cuda/generate/lookup.h"

_Static_assert(sizeof(hs_kernel_args) <= 4096, "CUDA passes no more to a kernel");

enum {
    MOST_KERNELS = 128, /* A scan with more is interpreted, so planning can stop there. */
    SMALLEST_PIECE = 128
};

int64_t hs_generated_kernels_bytes(const hs_scan *scan)
{
    int64_t sinks = (int64_t)scan->reducer_count + scan->selector_count;
    return hs_min(sinks, MOST_KERNELS) * (int64_t)sizeof(hs_generated_kernel) +
           2 * sinks * (int64_t)sizeof(hs_kernel_group);
}

/* Puts a sink in the group's first kernel that takes it, or else in a new one. */
static bool place_sink(hs_generated_kernels *all, const hs_scan *scan, hs_axis_set kept_axes,
                       bool (*take)(hs_kernel_plan *, int32_t), int32_t sink, hs_arena *arena)
{
    hs_kernel_group *group = &all->groups.items[all->groups.count - 1];
    for (int32_t k = group->first; k < all->kernels.count; k++) {
        if (take(&all->kernels.items[k]->plan, sink))
            return true;
    }
    hs_kernel_plan plan;
    hs_start_kernel_plan(&plan, scan, kept_axes, all->is_streamed);
    if (all->kernels.count == MOST_KERNELS) {
        group->refusal = "one pass has too many statements to compile";
        return true;
    }
    if (!take(&plan, sink)) {
        group->refusal = "a statement is too long to compile";
        return true;
    }
    hs_generated_kernel *kernel = HS_NEW(arena, hs_generated_kernel, 1);
    if (!kernel)
        return false;
    kernel->plan = plan;
    group->count++;
    return HS_APPEND(arena, &all->kernels, kernel);
}

bool hs_add_kernel_group(hs_generated_kernels *all, const hs_scan *scan, const hs_sink_group *sinks,
                         hs_arena *arena)
{
    if (!HS_APPEND(arena, &all->groups, (hs_kernel_group){.first = all->kernels.count}))
        return false;
    const hs_kernel_group *group = &all->groups.items[all->groups.count - 1];
    bool ok = true;
    for (int32_t k = 0; ok && !group->refusal && k < sinks->selector_count; k++)
        ok = place_sink(all, scan, sinks->kept_axes, hs_plan_selector, sinks->selectors[k], arena);
    for (int32_t k = 0; ok && !group->refusal && k < sinks->reducer_count; k++)
        ok = place_sink(all, scan, sinks->kept_axes, hs_plan_reducer, sinks->reducers[k], arena);
    return ok;
}

void hs_lay_out_kernel_locks(hs_generated_kernels *all, hs_suballocator *allocator)
{
    all->locks = HS_SUBALLOCATE(allocator, uint32_t, all->kernels.count > 0 ? HS_STATE_LOCKS : 0);
}

int64_t hs_partial_words(int64_t tile_elements)
{
    return hs_min(hs_max(tile_elements / 16, 16 * HS_KIB), 4 * HS_MIB);
}

void hs_lay_out_kernel_scratch(hs_generated_kernels *all, int64_t tile_elements,
                               hs_suballocator *allocator)
{
    bool has_parts = false;
    bool has_order = false;
    for (int32_t k = 0; k < all->kernels.count; k++) {
        const hs_kernel_plan *plan = &all->kernels.items[k]->plan;
        has_order |= plan->selector.ordered;
        for (int32_t r = 0; r < plan->reducer_count; r++)
            has_parts |= plan->reducers[r].bin_axes == 0;
    }
    all->partial_words = has_parts ? hs_partial_words(tile_elements) : 0;
    all->partials = HS_SUBALLOCATE(allocator, uint64_t, all->partial_words);
    all->progress =
        HS_SUBALLOCATE(allocator, uint32_t, has_order ? tile_elements / SMALLEST_PIECE + 2 : 0);
}

static void bind_reducer(const hs_reducer *reducer, hs_reducer_args *args)
{
    for (int k = 0; k < reducer->fold_count; k++) {
        const hs_fold *fold = &reducer->folds[k];
        args->folds[k] =
            (hs_fold_args){0, (uint8_t)fold->word, (uint8_t)fold->limb_bits, (uint8_t)fold->limbs};
    }
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        args->bin_counts[axis] = (uint32_t)reducer->bin_counts[axis];
}

void hs_bind_kernel_data(hs_generated_kernels *all, const hs_device_bins *bins,
                         const hs_table *tables)
{
    for (int32_t number = 0; number < all->kernels.count; number++) {
        const hs_kernel_plan *plan = &all->kernels.items[number]->plan;
        hs_kernel_args *args = &all->kernels.items[number]->fitted.args;
        args->locks = all->locks;
        args->filter.progress = all->progress;
        for (int32_t k = 0; k < plan->value_count; k++) {
            if (plan->values[k].op == HS_OP_CONSTANT)
                args->constants[plan->values[k].entry] = plan->values[k].constant;
        }
        for (int32_t k = 0; k < plan->bins.count; k++) {
            int32_t entry = plan->bins.entries[k];
            args->lookups[k] = hs_lookup_args_of(&plan->scan->bins[entry], bins[entry].bins.edges);
        }
        for (int32_t k = 0; k < plan->tables.count; k++)
            args->tables[k] = tables[plan->tables.entries[k]];
        for (int32_t k = 0; k < plan->reducer_count; k++)
            bind_reducer(&plan->reducers[k], &args->reducers[k]);
    }
}

bool hs_fit_kernel(hs_generated_kernel *kernel, const hs_tile *tile, const hs_sink_states *sinks,
                   const hs_queue *queue, int64_t partial_words)
{
    hs_kernel_plan *plan = &kernel->plan;
    const hs_box *states[HS_KERNEL_REDUCERS];
    for (int32_t k = 0; k < plan->reducer_count; k++)
        states[k] = sinks ? &sinks->states[plan->scan_reducers[k]].state.box : &tile->box;
    kernel->fitted.variant = (hs_kernel_variant){0};
    if (!hs_lay_out_tile(plan, tile, states, &kernel->fitted))
        return false;
    kernel->fitted.variant.is_shallow = hs_is_shallow(plan);
    hs_choose_finishers(plan, tile, sinks, &kernel->fitted.variant);
    hs_choose_batch(plan, tile, &kernel->fitted);
    hs_arrange_block(plan, queue, partial_words, &kernel->fitted);
    return true;
}
