/* Adds up what each value, column and fold of a plan costs. */
#include "cuda/generate/needs.h"

#include "cuda/generate/operations.h"

enum {
    BATCH_REGISTERS = 32,
    BATCH_INSTRUCTIONS = 1200,
    FUNCTION_INSTRUCTIONS = 64,
    PRIVATE_BYTES = 208 * 1024, /* of a multiprocessor, for private tables */
    SEARCH_REGISTERS = 20       /* for a search of listed edges */
};

static int instructions_of(const hs_instruction *value)
{
    const hs_operation_text *text = hs_operation_text_of(value->op);
    if (text && text->is_costly)
        return FUNCTION_INSTRUCTIONS;
    switch (value->op) {
    case HS_OP_CONSTANT:
        return 0;
    case HS_OP_BIN:
    case HS_OP_MEMBER:
    case HS_OP_GATHER:
    case HS_OP_SEARCH:
    case HS_OP_SQRT_F32:
    case HS_OP_SQRT_F64:
    case HS_OP_DIVIDE_F32:
    case HS_OP_DIVIDE_F64:
        return 16;
    default:
        return 1;
    }
}

static void add_reducer_needs(const hs_kernel_plan *plan, const hs_reducer *reducer,
                              const hs_kernel_variant *variant, hs_plan_needs *needs)
{
    bool is_private = variant->has_private_tables;
    bool binned = reducer->bin_axes > 0 && !variant->is_shallow;
    int fold_registers = 0;
    needs->other_registers += reducer->bin_axes > 0 ? 2 + 2 * reducer->bin_axes : 1;
    for (const hs_fold *fold = reducer->folds; fold < reducer->folds + reducer->fold_count;
         fold++) {
        bool is_count = hs_fold_type(plan, fold) == HS_BOOL;
        if (fold->kind == HS_FOLD_SUM_EXACT && binned) {
            fold_registers += fold_registers < 16 ? 16 : 3;
            needs->row_instructions += 200;
        } else if (fold->kind == HS_FOLD_SUM_EXACT) {
            needs->cell_registers += 12 + 2 * (int)hs_max(fold->limbs, HS_USUAL_LIMBS);
            needs->other_registers += 24;
            needs->row_instructions += 24;
        } else if (binned && is_private) {
            fold_registers += 1 + 3 * hs_fold_words(fold);
            needs->row_instructions += 8 * hs_fold_words(fold);
        } else if (binned) {
            fold_registers = (int)hs_max(fold_registers, is_count ? 0 : 3 * hs_fold_words(fold));
            needs->row_instructions += is_count                       ? 4
                                       : fold->kind >= HS_FOLD_ARGMAX ? 80
                                                                      : 16 * hs_fold_words(fold);
        } else {
            needs->cell_registers += is_count ? 1 : 2 * hs_fold_words(fold);
            needs->other_registers += fold->kind >= HS_FOLD_ARGMAX ? 8 : hs_fold_words(fold) - 1;
            needs->row_instructions += 4 * hs_fold_words(fold);
        }
    }
    needs->other_registers += fold_registers + (variant->has_runs ? 1 + 2 * reducer->words : 0);
}

void hs_mark_varying(const hs_kernel_plan *plan, const hs_kernel_variant *variant, bool *varies)
{
    for (int32_t k = 0; k < plan->value_count; k++) {
        const hs_instruction *value = &plan->values[k];
        varies[k] = plan->kept_axes == 0
                        ? value->op == HS_OP_LOAD
                        : (value->op == HS_OP_LOAD || value->op == HS_OP_POSITION) &&
                              !(variant->layouts[value->entry] & HS_COLUMN_BROADCAST);
        for (int n = 0; n < 3; n++)
            varies[k] |= value->operands[n] != HS_NONE && varies[value->operands[n]];
    }
}

static int count_shared_instructions(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    bool varies[HS_KERNEL_VALUES];
    hs_mark_varying(plan, variant, varies);
    int instructions = 0;
    for (int32_t k = 0; plan->kept_axes != 0 && k < plan->value_count; k++)
        instructions += varies[k] ? 0 : instructions_of(&plan->values[k]);
    return instructions;
}

int64_t hs_private_table_bytes(const hs_kernel_plan *plan)
{
    int64_t bytes = 0;
    for (const hs_reducer *r = plan->reducers; r < plan->reducers + plan->reducer_count; r++)
        bytes += r->bin_axes > 0 ? (HS_PRIVATE_BINS + 2) * hs_table_slot_bytes(plan, r) : 0;
    return bytes;
}

hs_plan_needs hs_estimate_needs(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    hs_plan_needs needs = {.row_instructions = 1,
                           .shared_instructions = count_shared_instructions(plan, variant),
                           .resident_threads = 1024,
                           .other_registers = 18 + plan->value_count / 2 +
                                              4 * variant->reduced_jumps + 2 * variant->kept_jumps};
    if (variant->has_private_tables)
        needs.resident_threads =
            (int)hs_min(PRIVATE_BYTES / hs_max(hs_private_table_bytes(plan), 1), 1024);
    /* A kernel that has few threads, or that waits at barriers between its sinks, needs more loads
     * in flight for each. */
    bool is_fused_filter = plan->scan_selector != HS_NONE && plan->reducer_count > 0;
    needs.batch_registers = BATCH_REGISTERS *
                            (needs.resident_threads <= 512 ? 4
                             : is_fused_filter             ? 3
                                                           : 2) /
                            2;
    int costliest = 0;
    for (int32_t k = 0; k < plan->value_count; k++) {
        needs.row_instructions += instructions_of(&plan->values[k]);
        costliest = (int)hs_max(costliest, instructions_of(&plan->values[k]) *
                                               hs_max(hs_type_size(plan->values[k].type) / 4, 1));
    }
    needs.other_registers += costliest / 3;
    /* Only further rows can fill the waits within a function's long chain of operations. */
    needs.calls_functions = costliest >= FUNCTION_INSTRUCTIONS && !hs_plan_has_bins(plan) &&
                            plan->scan_selector == HS_NONE && !plan->is_streamed;
    needs.batch_instructions = BATCH_INSTRUCTIONS * (needs.calls_functions ? 3 : 2) / 2;
    for (int32_t k = 0; k < plan->bins.count; k++) {
        if (plan->scan->bins[plan->bins.entries[k]].spacing == HS_SPACING_EXPLICIT)
            needs.other_registers += SEARCH_REGISTERS;
    }
    for (int32_t k = 0; k < plan->columns.count; k++) {
        needs.cell_registers += 2;
        needs.row_registers += plan->is_loaded[k] ? (hs_plan_column(plan, k)->size + 3) / 4 : 0;
        needs.other_registers += variant->layouts[k] & HS_COLUMN_UNALIGNED ? 32 : 0;
    }
    for (int32_t k = 0; k < plan->reducer_count; k++)
        add_reducer_needs(plan, &plan->reducers[k], variant, &needs);
    return needs;
}
