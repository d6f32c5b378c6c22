/* Turns a plan and its variant into the arguments of the templates in device/. */
#include "cuda/generate/print/declarations.h"

#include "cuda/generate/finishers.h"

static const char *const fold_names[] = {HS_NAMED(HS_FOLD_COUNT),     HS_NAMED(HS_FOLD_SUM_INT),
                                         HS_NAMED(HS_FOLD_SUM_FLOAT), HS_NAMED(HS_FOLD_MAX),
                                         HS_NAMED(HS_FOLD_MIN),       HS_NAMED(HS_FOLD_ARGMAX),
                                         HS_NAMED(HS_FOLD_ARGMIN)};
static const char *const placement_names[] = {HS_NAMED(HS_BINS_WHOLE), HS_NAMED(HS_BINS_PRIVATE),
                                              HS_NAMED(HS_BINS_IN_SLABS), HS_NAMED(HS_BINS_CACHED),
                                              HS_NAMED(HS_BINS_FIXED_POINT)};

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

void hs_declare_walk(const hs_printer *p)
{
    const hs_kernel_variant *v = p->variant;
    if (v->is_shallow)
        HS_PRINT(p, "    typedef hs_shallow_walk<%d, %d, %d, %d, %s> Walk;\n", v->cells, v->depth,
                 v->kept_jumps, v->reduced_jumps, truth(hs_plan_has_bins(p->plan)));
    else if (p->plan->scan_selector == HS_NONE)
        HS_PRINT(p, "    typedef hs_%s_walk<%d, %d, %d, %d, %d%s> Walk;\n",
                 v->is_consecutive ? "consecutive" : "reduction", v->cells, v->depth, v->vector,
                 v->kept_jumps, v->reduced_jumps, v->has_common_bins ? ", true" : "");
    else
        HS_PRINT(p, "    typedef hs_piece_walk<%d, %d> Walk;\n", v->depth, v->reduced_jumps);
    const char *warp = v->has_uniform_warps ? ", hs_uniform_warp_id()" : ", hs_warp_id()";
    HS_PRINT(p, "    Walk walk(args.walk%s);\n",
             v->is_shallow || p->plan->scan_selector != HS_NONE ? "" : warp);
}

void hs_declare_columns(const hs_printer *p)
{
    for (int32_t k = 0; k < p->plan->columns.count; k++) {
        if (p->plan->is_loaded[k])
            HS_PRINT(p, "    hs_column_rows<Walk, %s, ",
                     hs_type_texts[hs_plan_column(p->plan, k)->type].stored);
        else
            HS_PRINT(p, "    hs_column_map<Walk, 0, ");
        HS_PRINT(p, "%d> c%d(walk, args.columns[%d]);\n", p->variant->layouts[k], k, k);
    }
}

static void print_accumulator(const hs_printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    hs_type type = hs_fold_type(p->plan, fold);
    if (fold->kind == HS_FOLD_SUM_PAIR) {
        HS_PRINT(p, "hs_compensated_sum<%s>", truth(p->variant->is_shallow));
    } else if (hs_is_short_sum(p, reducer, fold)) {
        HS_PRINT(p, "hs_short_sum");
    } else if (fold->kind == HS_FOLD_SUM_EXACT && p->variant->has_exact_tables) {
        HS_PRINT(p, "hs_sliced_sum");
    } else if (fold->kind == HS_FOLD_SUM_EXACT) {
        HS_PRINT(p, "hs_exact_sum<%d>", (int)hs_max(fold->limbs, HS_USUAL_LIMBS));
    } else if (fold->kind < HS_FOLD_MAX) {
        HS_PRINT(p, "hs_sum<%s, HS_%s, %s>", fold_names[fold->kind], hs_type_texts[type].name,
                 hs_is_float(type) ? "double"
                 : type == HS_BOOL ? "uint32_t"
                                   : "uint64_t");
    } else {
        HS_PRINT(p, "hs_extreme<%s, HS_%s, %s>", fold_names[fold->kind], hs_type_texts[type].name,
                 truth(hs_ascending_column(p, reducer, fold) != HS_NONE));
    }
}

static void declare_table(const hs_printer *p, int32_t r)
{
    const char *placement = placement_names[p->variant->placements[r]];
    if (p->variant->has_exact_tables)
        HS_PRINT(p, "    hs_exact_bin_reducer<Walk");
    else if (p->variant->has_common_bins)
        HS_PRINT(p, "    hs_common_bin_reducer<Walk, %s", placement);
    else
        HS_PRINT(p, "    hs_binned_reducer<Walk, %s, %s", placement, truth(p->variant->has_runs));
    for (int k = 0; k < p->plan->reducers[r].fold_count; k++)
        HS_PRINT(p, ", R%dF%d", r, k);
    HS_PRINT(p, "> r%d(walk, args.reducers[%d], args.locks);\n", r, r);
}

void hs_declare_reducer(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    for (int k = 0; k < reducer->fold_count; k++) {
        HS_PRINT(p, "    typedef ");
        print_accumulator(p, reducer, &reducer->folds[k]);
        HS_PRINT(p, " R%dF%d;\n", r, k);
    }
    if (hs_has_table(p, reducer))
        declare_table(p, r);
    else if (reducer->bin_axes > 0)
        HS_PRINT(p, "    hs_bin_reducer<Walk, %d> r%d(walk, args.reducers[%d]);\n",
                 reducer->bin_axes, r, r);
    else
        HS_PRINT(p, "    hs_axis_reducer<Walk> r%d = {args.reducers[%d]};\n", r, r);
    if (p->plan->finishers[r])
        hs_print_finisher(p->out, p->plan->finishers[r], r);
}

void hs_declare_accumulators(const hs_printer *p)
{
    for (int32_t r = 0; r < p->plan->reducer_count; r++) {
        const hs_reducer *reducer = &p->plan->reducers[r];
        for (int k = 0; !hs_has_table(p, reducer) && k < reducer->fold_count; k++)
            HS_PRINT(p, "    R%dF%d r%df%d[Walk::CELLS];\n", r, k, r, k);
    }
}

/* A computed output of 4 or 8 bytes keeps its type. Any other is copied as integers. */
static void print_output_type(const hs_printer *p, int32_t k)
{
    const hs_output *output = &p->plan->outputs[k];
    if (output->value != HS_NONE && output->size >= 4)
        HS_PRINT(p, "hs_%s", hs_type_texts[p->plan->values[output->value].type].name);
    else
        HS_PRINT(p, "uint%d_t", 8 * p->variant->units[k]);
}

void hs_declare_filter(const hs_printer *p)
{
    const hs_kernel_variant *v = p->variant;
    HS_PRINT(p, "    hs_%s_filter<Walk, %d> filter(walk, args.filter);\n",
             p->plan->selector.ordered ? "ordered" : "unordered", v->buffer_bytes);
    for (int32_t k = 0; k < p->plan->selector.output_count; k++) {
        int32_t column = p->plan->outputs[k].column;
        HS_PRINT(p, "    typedef ");
        print_output_type(p, k);
        HS_PRINT(p, " O%d;\n", k);
        if (v->packed_at[k] != HS_NONE)
            HS_PRINT(p, "    hs_packed_output<O%d, %d> o%d = {(O%d *)args.filter.outputs[%d]};\n",
                     k, v->packed_at[k], k, k, k);
        else
            HS_PRINT(p,
                     "    hs_gathered_output<O%d, %d, decltype(c%d), %d> o%d = {(O%d "
                     "*)args.filter.outputs[%d], c%d};\n",
                     k, hs_plan_column(p->plan, column)->size / v->units[k], column, v->numbers_at,
                     k, k, k, column);
    }
    if (v->has_offsets)
        HS_PRINT(p, "    hs_offsets_output<%d> offsets = {args.filter.offsets};\n", v->numbers_at);
}
