/* Copies sinks, and the values that they need, from a scan into a kernel's plan. */
#include "cuda/generate/plan.h"

#include "cuda/device/sink_traits.h"
#include "cuda/generate/operations.h"

enum {
    /* Sinks share a kernel only while its tables and accumulators stay this small. Beyond that, a
     * second reading of the columns costs less than the lost occupancy. The tables of a streamed
     * scan may have any size, so that its kernels do not depend on their bins. */
    SHARED_TABLE_BYTES = 32 * 1024,
    SHARED_WORDS = 16,
    WIDEST_LIMB = 45 /* see hs_exact_sum */
};

void hs_start_kernel_plan(hs_kernel_plan *plan, const hs_scan *scan, hs_axis_set kept_axes,
                          bool is_streamed)
{
    *plan = (hs_kernel_plan){
        .scan = scan, .kept_axes = kept_axes, .is_streamed = is_streamed, .scan_selector = HS_NONE};
}

/* Replaces a scan's number by the plan's. Like the functions below, it returns false if the plan
 * is full. */
static bool take_entry(hs_entry_list *list, int32_t capacity, int32_t *entry)
{
    int32_t k = 0;
    while (k < list->count && list->entries[k] != *entry)
        k++;
    if (k == capacity)
        return false;
    list->entries[k] = *entry;
    list->count += k == list->count;
    *entry = k;
    return true;
}

static bool take_resource(hs_kernel_plan *plan, hs_instruction *value)
{
    switch (value->op) {
    case HS_OP_CONSTANT:
        value->entry = plan->constant_count++;
        return value->entry < HS_KERNEL_CONSTANTS;
    case HS_OP_LOAD:
    case HS_OP_POSITION:
        if (!take_entry(&plan->columns, HS_KERNEL_COLUMNS, &value->entry))
            return false;
        plan->is_loaded[value->entry] = value->op == HS_OP_LOAD;
        return true;
    case HS_OP_BIN:
        if (plan->bins.count == HS_KERNEL_BINS)
            return false;
        plan->bins.entries[plan->bins.count] = value->entry;
        value->entry = plan->bins.count++;
        return true;
    case HS_OP_MEMBER:
    case HS_OP_GATHER:
    case HS_OP_SEARCH:
        return take_entry(&plan->tables, HS_KERNEL_TABLES, &value->entry);
    default:
        return hs_can_generate(value->op);
    }
}

/* `users` values are waiting for this one, which bounds the recursion. */
static bool take_value(hs_kernel_plan *plan, int32_t *number, int users)
{
    if (*number == HS_NONE)
        return true;
    hs_instruction value = plan->scan->instructions[*number];
    for (int32_t k = 0; value.op != HS_OP_CONSTANT && k < plan->value_count; k++) {
        if (plan->scan_values[k] == *number) {
            *number = k;
            return true;
        }
    }
    for (int k = 0; k < 3; k++) {
        if (users == HS_KERNEL_VALUES || !take_value(plan, &value.operands[k], users + 1))
            return false;
    }
    if (plan->value_count == HS_KERNEL_VALUES || !take_resource(plan, &value))
        return false;
    plan->values[plan->value_count] = value;
    plan->scan_values[plan->value_count] = *number;
    *number = plan->value_count++;
    return true;
}

bool hs_plan_selector(hs_kernel_plan *plan, int32_t selector)
{
    if (plan->scan_selector != HS_NONE || plan->reducer_count > 0)
        return false;
    const hs_selector *given = &plan->scan->selectors[selector];
    plan->scan_selector = selector;
    plan->selector = (hs_selector){given->where, given->ordered, given->output_count, NULL};
    bool fits =
        given->output_count <= HS_KERNEL_OUTPUTS && take_value(plan, &plan->selector.where, 0);
    for (int32_t k = 0; fits && k < given->output_count; k++) {
        hs_output *output = &plan->outputs[k];
        int32_t column = hs_copied_column(plan->scan, &given->outputs[k]);
        *output = (hs_output){column == HS_NONE ? given->outputs[k].value : HS_NONE, column,
                              given->outputs[k].size};
        fits = column == HS_NONE ? take_value(plan, &output->value, 0)
                                 : take_entry(&plan->columns, HS_KERNEL_COLUMNS, &output->column);
    }
    if (!fits)
        hs_start_kernel_plan(plan, plan->scan, plan->kept_axes, plan->is_streamed);
    return fits;
}

static bool take_fold(hs_kernel_plan *plan, hs_fold *fold)
{
    if (fold->kind == HS_FOLD_SUM_EXACT && fold->limb_bits > WIDEST_LIMB)
        return false;
    fold->value = fold->kind == HS_FOLD_COUNT ? HS_NONE : fold->value;
    fold->position = fold->kind >= HS_FOLD_ARGMAX ? fold->position : HS_NONE;
    return take_value(plan, &fold->value, 0) && take_value(plan, &fold->position, 0);
}

static bool take_reducer(hs_kernel_plan *plan, int32_t number)
{
    if (plan->reducer_count == HS_KERNEL_REDUCERS)
        return false;
    hs_reducer *reducer = &plan->reducers[plan->reducer_count];
    plan->scan_reducers[plan->reducer_count++] = number;
    *reducer = plan->scan->reducers[number];
    bool fits = take_value(plan, &reducer->where, 0) && take_value(plan, &reducer->present, 0);
    for (int axis = 0; fits && axis < reducer->bin_axes; axis++)
        fits = take_value(plan, &reducer->bin_codes[axis], 0);
    for (int k = 0; fits && k < reducer->fold_count; k++)
        fits = take_fold(plan, &reducer->folds[k]);
    return fits;
}

static bool has_exact_bins(const hs_reducer *reducer)
{
    bool is_exact = false;
    for (int k = 0; k < reducer->fold_count; k++)
        is_exact |= reducer->folds[k].kind == HS_FOLD_SUM_EXACT;
    return is_exact && reducer->bin_axes > 0;
}

static bool sinks_suit_each_other(const hs_kernel_plan *plan)
{
    /* Two kernels are compiled at once, and so are ready sooner than one that does both jobs. */
    if (plan->is_streamed && plan->scan_selector != HS_NONE)
        return false;
    /* Exact sums by bins launch their kernel twice, which no other sink could bear. */
    bool runs_twice = plan->scan_selector == HS_NONE && has_exact_bins(plan->reducers);
    int64_t table_bytes = 0;
    int64_t words = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++) {
        const hs_reducer *reducer = &plan->reducers[k];
        if (has_exact_bins(reducer) != runs_twice)
            return false;
        if (reducer->bin_axes > 0)
            table_bytes += hs_cell_count(reducer, NULL, 0) * hs_table_slot_bytes(plan, reducer);
        else
            words += reducer->words;
    }
    /* With kept axes, tables and accumulators want different arrangements of threads. */
    return (plan->is_streamed || table_bytes <= SHARED_TABLE_BYTES) && words <= SHARED_WORDS &&
           (plan->kept_axes == 0 || table_bytes == 0 || words == 0);
}

bool hs_plan_reducer(hs_kernel_plan *plan, int32_t reducer)
{
    bool is_first = plan->scan_selector == HS_NONE && plan->reducer_count == 0;
    hs_kernel_plan grown = *plan;
    if (!take_reducer(&grown, reducer) || !(is_first || sinks_suit_each_other(&grown)))
        return false;
    *plan = grown;
    return true;
}

hs_type hs_fold_type(const hs_kernel_plan *plan, const hs_fold *fold)
{
    return fold->value == HS_NONE ? HS_BOOL : plan->values[fold->value].type;
}

int64_t hs_table_slot_bytes(const hs_kernel_plan *plan, const hs_reducer *reducer)
{
    int64_t bytes = 0;
    for (int k = 0; k < reducer->fold_count; k++)
        bytes += hs_slot_bytes(&reducer->folds[k], hs_fold_type(plan, &reducer->folds[k]));
    return bytes;
}

/* A table has a spare entry, and an even number of slots. */
int64_t hs_bin_table_bytes(const hs_kernel_plan *plan, const hs_reducer *reducer)
{
    int64_t slots = reducer->bin_axes > 0 ? hs_round_up(hs_cell_count(reducer, NULL, 0) + 1, 2) : 0;
    return slots * hs_table_slot_bytes(plan, reducer);
}

int64_t hs_cell_table_bytes(const hs_kernel_plan *plan)
{
    int64_t bytes = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        bytes += hs_bin_table_bytes(plan, &plan->reducers[k]);
    return bytes;
}

int64_t hs_most_bins(const hs_kernel_plan *plan)
{
    int64_t bins = 1;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        bins = hs_max(bins, hs_cell_count(&plan->reducers[k], NULL, 0));
    return bins;
}

bool hs_plan_has_bins(const hs_kernel_plan *plan)
{
    bool has_bins = false;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        has_bins |= plan->reducers[k].bin_axes > 0;
    return has_bins;
}

bool hs_plan_has_exact_bins(const hs_kernel_plan *plan)
{
    return plan->reducer_count > 0 && has_exact_bins(plan->reducers);
}
