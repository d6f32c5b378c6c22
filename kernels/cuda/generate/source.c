/* Prints a kernel's loops, and its stores. docs/kernels.md has an example. */
#include "cuda/generate/source.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/generate/lookup.h"
#include "cuda/generate/operations.h"
#include "cuda/generate/print/declarations.h"
#include "cuda/generate/print/row.h"

static void print_filter_call(const hs_printer *p, const char *method)
{
    int32_t count = p->plan->selector.output_count;
    HS_PRINT(p, "        filter.%s(", method);
    for (int32_t k = 0; k < count; k++)
        HS_PRINT(p, "%so%d", k ? ", " : "", k);
    HS_PRINT(p, "%s);\n", !p->variant->has_offsets ? "" : count ? ", offsets" : "offsets");
}

static void print_settling(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    for (int k = 0; k < reducer->fold_count; k++) {
        int32_t column = hs_ascending_column(p, reducer, &reducer->folds[k]);
        for (int c = 0; column != HS_NONE && c < p->variant->cells; c++)
            HS_PRINT(p, "        r%df%d[%d].settle(walk, c%d, %d);\n", r, k, c, column, c);
        bool sums_by_batch =
            hs_is_short_sum(p, reducer, &reducer->folds[k]) ||
            (reducer->folds[k].kind == HS_FOLD_SUM_EXACT && !hs_has_table(p, reducer));
        for (int c = 0; sums_by_batch && c < p->variant->cells; c++)
            HS_PRINT(p, "        r%df%d[%d].settle();\n", r, k, c);
    }
}

static void print_batch(const hs_printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    bool is_filter = plan->scan_selector != HS_NONE;
    HS_PRINT(p, "        hs_load_batch(walk");
    for (int32_t k = 0; k < plan->columns.count; k++) {
        if (plan->is_loaded[k])
            HS_PRINT(p, ", c%d", k);
    }
    HS_PRINT(p, ");\n");
    for (int32_t k = 0; k < plan->columns.count; k++) {
        if (plan->is_loaded[k] && p->variant->is_shallow)
            HS_PRINT(p, "        walk.prefetch(c%d);\n", k);
        else if (plan->is_loaded[k] && p->variant->prefetches)
            HS_PRINT(p, "        hs_prefetch_next_batch(walk, c%d);\n", k);
    }
    if (is_filter)
        print_filter_call(p, "before_rows");
    HS_PRINT(p, "        HS_UNROLL\n        for (int j = 0; j < Walk::ROWS; j++) {\n");
    hs_print_row(p);
    HS_PRINT(p, "        }\n");
    for (int32_t r = 0; r < plan->reducer_count; r++)
        print_settling(p, r);
    if (is_filter)
        print_filter_call(p, "after_rows");
}

static void print_loop(const hs_printer *p)
{
    bool is_twice = p->variant->has_full_loop;
    if (p->plan->scan_selector != HS_NONE)
        HS_PRINT(p, "    while (filter.begin_piece()) {\n");
    else
        HS_PRINT(p, "    for (; walk.begin_%sbatch(); walk.end_batch()) {\n",
                 is_twice ? "full_" : "");
    print_batch(p);
    if (is_twice) {
        HS_PRINT(p, "    }\n    if (walk.begin_last_batch()) {\n");
        print_batch(p);
    }
    HS_PRINT(p, "    }\n");
}

static void print_finishing(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    HS_PRINT(p, "    HS_UNROLL\n    for (int c = 0; c < Walk::CELLS; c++) {\n");
    HS_PRINT(p, "        uint64_t words[%d];\n", reducer->words);
    for (int k = 0; k < reducer->fold_count; k++)
        HS_PRINT(p, "        r%d.join(walk, %d, r%df%d[c], words + %d);\n", r, k, r, k,
                 reducer->folds[k].word);
    HS_PRINT(p, "        hs_finish_own<F%d>(r%d, walk, c, words);\n    }\n", r, r);
}

/* Unless cells are shallow, only the launch knows whether they are cut into parts, and so whether
 * the kernel can finish them. */
static void print_stores(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    bool may_finish = p->plan->finishers[r] != NULL;
    if (!hs_has_table(p, reducer))
        HS_PRINT(p, "    r%d.leave_cells(walk);\n", r);
    if (may_finish && p->variant->is_shallow) {
        print_finishing(p, r);
        return;
    }
    if (may_finish) {
        HS_PRINT(p, "    if (r%d.args.finish.columns[0]) {\n", r);
        print_finishing(p, r);
        HS_PRINT(p, "    } else {\n");
    }
    if (hs_has_table(p, reducer))
        HS_PRINT(p, "    r%d.store(walk);\n", r);
    for (int k = 0; !hs_has_table(p, reducer) && k < reducer->fold_count; k++)
        HS_PRINT(p, "    r%d.store(walk, %d, r%df%d);\n", r, k, r, k);
    if (may_finish)
        HS_PRINT(p, "    }\n");
}

/* Each batch has new cells, so it starts their accumulators and stores them. */
static void print_shallow_body(const hs_printer *p)
{
    for (int32_t r = 0; r < p->plan->reducer_count; r++)
        hs_declare_reducer(p, r);
    HS_PRINT(p, "    HS_NO_UNROLL\n    for (; walk.begin_batch(); walk.end_batch()) {\n");
    hs_declare_columns(p);
    hs_declare_accumulators(p);
    print_batch(p);
    for (int32_t r = 0; r < p->plan->reducer_count; r++)
        print_stores(p, r);
    HS_PRINT(p, "    }\n");
}

static void print_body(const hs_printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    const char *barrier = hs_plan_has_bins(plan) ? "    hs_sync_block();\n" : "";
    hs_declare_columns(p);
    if (plan->scan_selector != HS_NONE)
        hs_declare_filter(p);
    for (int32_t r = 0; r < plan->reducer_count; r++)
        hs_declare_reducer(p, r);
    hs_declare_accumulators(p);
    HS_PRINT(p, "%s", barrier);
    print_loop(p);
    for (int32_t r = 0; r < plan->reducer_count; r++) {
        if (hs_has_table(p, &plan->reducers[r]))
            HS_PRINT(p, "    r%d.end_rows();\n", r);
    }
    HS_PRINT(p, "%s", barrier);
    for (int32_t r = 0; r < plan->reducer_count; r++)
        print_stores(p, r);
}

static bool calls_functions(const hs_kernel_plan *plan)
{
    bool calls = false;
    for (const hs_instruction *v = plan->values; v < plan->values + plan->value_count; v++) {
        const hs_operation_text *text = hs_operation_text_of(v->op);
        calls |= text ? text->is_costly
                      : v->op == HS_OP_BIN && hs_lookup_of(plan, v) == HS_LOOKUP_GENERAL;
    }
    return calls;
}

static void print_kernel(const hs_printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    if (!calls_functions(plan))
        HS_PRINT(p, "#include \"cuda/device/no_functions.cuh\"\n");
    if (p->variant->finishing)
        HS_PRINT(p, "#include \"cuda/device/finishing.cuh\"\n");
    if (p->variant->is_shallow)
        HS_PRINT(p, "#include \"cuda/device/shallow.cuh\"\n");
    if (plan->scan_selector != HS_NONE)
        HS_PRINT(p, "#include \"cuda/device/filter.cuh\"\n");
    if (hs_plan_has_bins(plan) || plan->bins.count > 0)
        HS_PRINT(p, "#include \"cuda/device/histogram.cuh\"\n");
    if (p->variant->has_common_bins)
        HS_PRINT(p, "#include \"cuda/device/common_bins.cuh\"\n");
    if (p->variant->has_exact_tables)
        HS_PRINT(p, "#include \"cuda/device/exact_bins.cuh\"\n");
    HS_PRINT(p, "#include \"cuda/device/reduction.cuh\"\n\n");
    int blocks = p->variant->blocks;
    HS_PRINT(p, "extern \"C\" __global__ void __launch_bounds__(%d, %d", p->variant->threads,
             blocks);
    if (blocks > 1)
        HS_PRINT(p, blocks > 2 ? " - HS_FEWER_BLOCKS" : " - !!HS_FEWER_BLOCKS");
    HS_PRINT(p, ")\n");
    HS_PRINT(p, "    hs_generated(const __grid_constant__ hs_kernel_args args)\n{\n");
    hs_declare_walk(p);
    if (p->variant->is_shallow)
        print_shallow_body(p);
    else
        print_body(p);
    for (int32_t r = 0; r < plan->reducer_count; r++) {
        HS_PRINT(p, "    r%d.store_tallies();\n", r);
        if (plan->finishers[r])
            HS_PRINT(p, "    hs_store_remarks(r%d);\n", r);
    }
    HS_PRINT(p, "}\n");
}

char *hs_write_kernel_source(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    char *source = NULL;
    size_t length = 0;
    hs_printer p = {open_memstream(&source, &length), plan, variant};
    if (!p.out)
        return NULL;
    print_kernel(&p);
    bool failed = ferror(p.out);
    if (fclose(p.out) == 0 && !failed)
        return source;
    free(source);
    return NULL;
}
