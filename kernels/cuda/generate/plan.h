/* Chooses which sinks share a generated kernel, and gives each kernel a program of its own.
 *
 * A plan numbers its values, columns, constants, bins and tables afresh, in the order in which its
 * sinks use them, and each use of a constant or of bins has its own number. The source that comes
 * of it thus depends neither on the scan's other sinks nor on which of those happen to be equal. */
#ifndef HS_CUDA_GENERATE_PLAN_H
#define HS_CUDA_GENERATE_PLAN_H

#include "cuda/device/kernel_args.h"

enum { HS_KERNEL_VALUES = 256 };

/* The scan's numbers of the columns, bins or tables that a kernel uses. */
typedef struct {
    int32_t count;
    int32_t entries[HS_KERNEL_COLUMNS];
} hs_entry_list;

typedef struct {
    const hs_scan *scan;
    hs_axis_set kept_axes;
    /* The scan comes in many tiles of several shapes, and more slowly than any kernel takes them.
     * One kernel for all extents and all bins is then worth more than the fastest for each. */
    bool is_streamed;

    /* Operands and entries are the plan's numbers. A constant's entry is its slot. */
    hs_instruction values[HS_KERNEL_VALUES];
    int32_t scan_values[HS_KERNEL_VALUES];
    int32_t value_count, constant_count;
    hs_entry_list columns, bins, tables;
    bool is_loaded[HS_KERNEL_COLUMNS]; /* A LOAD reads this column. */

    /* The sinks, with the plan's numbers for their values and columns. */
    int32_t reducer_count;
    int32_t scan_reducers[HS_KERNEL_REDUCERS];
    hs_reducer reducers[HS_KERNEL_REDUCERS];
    /* Those that the kernel may apply itself to the latest tile, or NULL. See finishers.h. */
    const struct hs_finisher *finishers[HS_KERNEL_REDUCERS];
    int32_t scan_selector; /* or HS_NONE */
    hs_selector selector;  /* Its outputs are those below. */
    hs_output outputs[HS_KERNEL_OUTPUTS];
} hs_kernel_plan;

/* Starts a plan without sinks. */
void hs_start_kernel_plan(hs_kernel_plan *plan, const hs_scan *scan, hs_axis_set kept_axes,
                          bool is_streamed);

/* Each of these adds a sink, or returns false and leaves the plan as it was. A sink that an empty
 * plan refuses has to be interpreted. A plan takes a selector only as its first sink. */
bool hs_plan_selector(hs_kernel_plan *plan, int32_t selector);
bool hs_plan_reducer(hs_kernel_plan *plan, int32_t reducer);

/* Returns the type of a fold's value, which is BOOL for a count. */
hs_type hs_fold_type(const hs_kernel_plan *plan, const hs_fold *fold);
/* Returns the bytes of one slot in a binned reducer's table, for all its folds. */
int64_t hs_table_slot_bytes(const hs_kernel_plan *plan, const hs_reducer *reducer);
/* Return the bytes of one table, and of all the plan's, for one kept index and without copies. */
int64_t hs_bin_table_bytes(const hs_kernel_plan *plan, const hs_reducer *reducer);
int64_t hs_cell_table_bytes(const hs_kernel_plan *plan);
/* Returns the bins of the reducer that has the most. */
int64_t hs_most_bins(const hs_kernel_plan *plan);
/* Returns whether any reducer of the plan has bins. */
bool hs_plan_has_bins(const hs_kernel_plan *plan);
/* Returns whether the plan has exact sums by bins. All its reducers then have. */
bool hs_plan_has_exact_bins(const hs_kernel_plan *plan);

static inline const hs_column *hs_plan_column(const hs_kernel_plan *plan, int32_t column)
{
    return &plan->scan->columns[plan->columns.entries[column]];
}

#endif
