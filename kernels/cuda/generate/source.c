/* Prints a kernel. Its names are cN for a column, vN for a value, rN for a reducer, RnFk and rNfK
 * for the type and the accumulators of a fold, and oN for an output. docs/kernels.md has an
 * example. */
#include "cuda/generate/source.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/generate/finishers.h"
#include "cuda/generate/lookup.h"
#include "cuda/generate/operations.h"

typedef struct {
    FILE *out;
    const hs_kernel_plan *plan;
    const hs_kernel_variant *variant;
} printer;

/* A stream remembers its errors, so they are checked once, when it is closed. */
#define PRINT(p, ...) ((void)fprintf((p)->out, __VA_ARGS__))
#define NAMED(name) [name] = #name

static const struct {
    const char *name;    /* of a computed type */
    const char *stored;  /* the integer that a load gives */
    const char *convert; /* what makes the value of that */
} types[] = {
    [HS_BOOL] = {"BOOL", "uint8_t", "!!"},
    [HS_I8] = {NULL, "int8_t", ""},
    [HS_U8] = {NULL, "uint8_t", ""},
    [HS_I16] = {NULL, "int16_t", ""},
    [HS_U16] = {NULL, "uint16_t", ""},
    [HS_I32] = {"I32", "uint32_t", ""},
    [HS_U32] = {NULL, "uint32_t", ""},
    [HS_I64] = {"I64", "uint64_t", ""},
    [HS_U64] = {"U64", "uint64_t", ""},
    [HS_F16] = {NULL, "uint16_t", "hs_f16_to_f32"},
    [HS_F32] = {"F32", "uint32_t", "hs_f32_from_bits"},
    [HS_F64] = {"F64", "uint64_t", "hs_f64_from_bits"},
};
static const char *const fold_names[] = {
    NAMED(HS_FOLD_COUNT), NAMED(HS_FOLD_SUM_INT), NAMED(HS_FOLD_SUM_FLOAT), NAMED(HS_FOLD_MAX),
    NAMED(HS_FOLD_MIN),   NAMED(HS_FOLD_ARGMAX),  NAMED(HS_FOLD_ARGMIN)};
static const char *const lookup_names[] = {NAMED(HS_LOOKUP_COVERED), NAMED(HS_LOOKUP_INT32),
                                           NAMED(HS_LOOKUP_INTEGER), NAMED(HS_LOOKUP_LINEAR),
                                           NAMED(HS_LOOKUP_LOG),     NAMED(HS_LOOKUP_LISTED),
                                           NAMED(HS_LOOKUP_GENERAL)};
static const char *const placement_names[] = {NAMED(HS_BINS_WHOLE), NAMED(HS_BINS_PRIVATE),
                                              NAMED(HS_BINS_IN_SLABS), NAMED(HS_BINS_CACHED)};

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

/* Whether a reducer accumulates in a block's table, and not in registers. */
static bool has_table(const printer *p, const hs_reducer *reducer)
{
    return reducer->bin_axes > 0 && !p->variant->is_shallow;
}

/* ---- Declarations ---- */

static void declare_walk(const printer *p)
{
    const hs_kernel_variant *v = p->variant;
    if (v->is_shallow)
        PRINT(p, "    typedef hs_shallow_walk<%d, %d, %d, %d, %s> Walk;\n", v->cells, v->depth,
              v->kept_jumps, v->reduced_jumps, truth(hs_plan_has_bins(p->plan)));
    else if (p->plan->scan_selector == HS_NONE)
        PRINT(p, "    typedef hs_%s_walk<%d, %d, %d, %d, %d%s> Walk;\n",
              v->is_consecutive ? "consecutive" : "reduction", v->cells, v->depth, v->vector,
              v->kept_jumps, v->reduced_jumps, v->has_common_bins ? ", true" : "");
    else
        PRINT(p, "    typedef hs_piece_walk<%d, %d> Walk;\n", v->depth, v->reduced_jumps);
    PRINT(p, "    Walk walk(args.walk);\n");
}

static void declare_columns(const printer *p)
{
    for (int32_t k = 0; k < p->plan->columns.count; k++) {
        if (p->plan->is_loaded[k])
            PRINT(p, "    hs_column_rows<Walk, %s, ",
                  types[hs_plan_column(p->plan, k)->type].stored);
        else
            PRINT(p, "    hs_column_map<Walk, 0, ");
        PRINT(p, "%d> c%d(walk, args.columns[%d]);\n", p->variant->layouts[k], k, k);
    }
}

/* Returns the column of a fold's positions if registers accumulate it and they never fall, or else
 * HS_NONE. */
static int32_t ascending_column(const printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    if (fold->position == HS_NONE || has_table(p, reducer))
        return HS_NONE;
    const hs_instruction *at = &p->plan->values[fold->position];
    bool ascends = at->op == HS_OP_POSITION && p->variant->layouts[at->entry] & HS_COLUMN_ASCENDING;
    return ascends ? at->entry : HS_NONE;
}

static bool is_short_sum(const printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    return fold->kind == HS_FOLD_SUM_INT && hs_fold_type(p->plan, fold) == HS_I32 &&
           fold->bound < 1 << 24 && !has_table(p, reducer);
}

static void print_accumulator(const printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    hs_type type = hs_fold_type(p->plan, fold);
    if (fold->kind == HS_FOLD_SUM_PAIR) {
        PRINT(p, "hs_compensated_sum<%s>", truth(p->variant->is_shallow));
    } else if (is_short_sum(p, reducer, fold)) {
        PRINT(p, "hs_short_sum");
    } else if (fold->kind == HS_FOLD_SUM_EXACT) {
        PRINT(p, "hs_exact_sum<%d>", (int)hs_max(fold->limbs, HS_USUAL_LIMBS));
    } else if (fold->kind < HS_FOLD_MAX) {
        PRINT(p, "hs_sum<%s, HS_%s, %s>", fold_names[fold->kind], types[type].name,
              hs_is_float(type) ? "double"
              : type == HS_BOOL ? "uint32_t"
                                : "uint64_t");
    } else {
        PRINT(p, "hs_extreme<%s, HS_%s, %s>", fold_names[fold->kind], types[type].name,
              truth(ascending_column(p, reducer, fold) != HS_NONE));
    }
}

static void declare_table(const printer *p, int32_t r)
{
    const char *placement = placement_names[p->variant->placements[r]];
    if (p->variant->has_common_bins)
        PRINT(p, "    hs_common_bin_reducer<Walk, %s", placement);
    else
        PRINT(p, "    hs_binned_reducer<Walk, %s, %s", placement, truth(p->variant->has_runs));
    for (int k = 0; k < p->plan->reducers[r].fold_count; k++)
        PRINT(p, ", R%dF%d", r, k);
    PRINT(p, "> r%d(walk, args.reducers[%d], args.locks);\n", r, r);
}

static void declare_reducer(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    for (int k = 0; k < reducer->fold_count; k++) {
        PRINT(p, "    typedef ");
        print_accumulator(p, reducer, &reducer->folds[k]);
        PRINT(p, " R%dF%d;\n", r, k);
    }
    if (has_table(p, reducer))
        declare_table(p, r);
    else if (reducer->bin_axes > 0)
        PRINT(p, "    hs_bin_reducer<Walk, %d> r%d(walk, args.reducers[%d]);\n", reducer->bin_axes,
              r, r);
    else
        PRINT(p, "    hs_axis_reducer<Walk> r%d = {args.reducers[%d]};\n", r, r);
    if (p->plan->finishers[r])
        hs_print_finisher(p->out, p->plan->finishers[r], r);
}

static void declare_accumulators(const printer *p)
{
    for (int32_t r = 0; r < p->plan->reducer_count; r++) {
        const hs_reducer *reducer = &p->plan->reducers[r];
        for (int k = 0; !has_table(p, reducer) && k < reducer->fold_count; k++)
            PRINT(p, "    R%dF%d r%df%d[Walk::CELLS];\n", r, k, r, k);
    }
}

/* A computed output of 4 or 8 bytes keeps its type. Any other is copied as integers. */
static void print_output_type(const printer *p, int32_t k)
{
    const hs_output *output = &p->plan->outputs[k];
    if (output->value != HS_NONE && output->size >= 4)
        PRINT(p, "hs_%s", types[p->plan->values[output->value].type].name);
    else
        PRINT(p, "uint%d_t", 8 * p->variant->units[k]);
}

static void declare_filter(const printer *p)
{
    const hs_kernel_variant *v = p->variant;
    PRINT(p, "    hs_%s_filter<Walk, %d> filter(walk, args.filter);\n",
          p->plan->selector.ordered ? "ordered" : "unordered", v->buffer_bytes);
    for (int32_t k = 0; k < p->plan->selector.output_count; k++) {
        int32_t column = p->plan->outputs[k].column;
        PRINT(p, "    typedef ");
        print_output_type(p, k);
        PRINT(p, " O%d;\n", k);
        if (v->packed_at[k] != HS_NONE)
            PRINT(p, "    hs_packed_output<O%d, %d> o%d = {(O%d *)args.filter.outputs[%d]};\n", k,
                  v->packed_at[k], k, k, k);
        else
            PRINT(p,
                  "    hs_gathered_output<O%d, %d, decltype(c%d), %d> o%d = {(O%d "
                  "*)args.filter.outputs[%d], c%d};\n",
                  k, hs_plan_column(p->plan, column)->size / v->units[k], column, v->numbers_at, k,
                  k, k, column);
    }
    if (v->has_offsets)
        PRINT(p, "    hs_offsets_output<%d> offsets = {args.filter.offsets};\n", v->numbers_at);
}

/* ---- One row ---- */

static void print_value(const printer *p, int32_t k)
{
    const hs_instruction *value = &p->plan->values[k];
    const hs_operation_text *text = hs_operation_text_of(value->op);
    const char *type = types[value->type].name;
    const int32_t *operands = value->operands;
    if (text) {
        PRINT(p, "            hs_%s v%d; { hs_%s a = v%d", type, k, text->operand_type,
              operands[0]);
        if (operands[1] != HS_NONE)
            PRINT(p, ", b = v%d", operands[1]);
        PRINT(p, "; v%d = (hs_%s)(%s); }\n", k, type, text->expression);
        return;
    }
    if (value->op == HS_OP_BIN) {
        const hs_bins *bins = &p->plan->scan->bins[p->plan->bins.entries[value->entry]];
        const hs_instruction *operand = &p->plan->values[operands[0]];
        hs_type stored = operand->op == HS_OP_LOAD ? hs_plan_column(p->plan, operand->entry)->type
                                                   : operand->type;
        PRINT(p, "            auto bin%d = hs_find_bin<%s>(args.lookups[%d], v%d);\n", k,
              lookup_names[hs_choose_lookup(bins, stored)], value->entry, operands[0]);
    }
    PRINT(p, "            [[maybe_unused]] hs_%s v%d = ", type, k);
    if (value->op == HS_OP_CONSTANT)
        PRINT(p, "args.constants[%d].%s;\n", value->entry, type);
    else if (value->op == HS_OP_LOAD)
        PRINT(p, "%s(c%d[j]);\n", types[hs_plan_column(p->plan, value->entry)->type].convert,
              value->entry);
    else if (value->op == HS_OP_POSITION)
        PRINT(p, "c%d.position(walk, j %% Walk::CELLS, j / Walk::CELLS);\n", value->entry);
    else if (value->op == HS_OP_WHERE)
        PRINT(p, "v%d ? v%d : v%d;\n", operands[0], operands[1], operands[2]);
    else if (value->op == HS_OP_BIN)
        PRINT(p, "hs_code_of(bin%d);\n", k);
    else if (value->op == HS_OP_GATHER)
        PRINT(p, "%s((%s)hs_narrow_table_at(&args.tables[%d], %d, v%d));\n",
              types[value->type].convert, types[value->type].stored, value->entry,
              p->plan->scan->tables[p->plan->tables.entries[value->entry]].narrow, operands[0]);
    else
        PRINT(p, "%s(&args.tables[%d], v%d);\n",
              value->op == HS_OP_MEMBER ? "hs_set_has" : "hs_table_search", value->entry,
              operands[0]);
}

/* Prints a value as an argument, or `otherwise` for HS_NONE. */
static void print_operand(const printer *p, int32_t value, const char *otherwise)
{
    if (value == HS_NONE)
        PRINT(p, ", %s", otherwise);
    else
        PRINT(p, ", v%d", value);
}

static void print_lookups(const printer *p, const hs_reducer *reducer)
{
    for (int axis = 0; axis < reducer->bin_axes; axis++) {
        int32_t code = reducer->bin_codes[axis];
        if (p->plan->values[code].op == HS_OP_BIN)
            PRINT(p, ", bin%d", code);
        else
            PRINT(p, ", hs_known_bin(v%d)", code);
    }
}

static void print_admission(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    PRINT(p, "            [[maybe_unused]] auto row%d = r%d.admit(j, walk.has_row(j)", r, r);
    if (reducer->where != HS_NONE)
        PRINT(p, " & v%d", reducer->where);
    print_operand(p, reducer->present, "true");
    if (reducer->present != HS_NONE && hs_is_float(p->plan->values[reducer->present].type))
        PRINT(p, " == v%d", reducer->present);
    print_lookups(p, reducer);
    PRINT(p, ");\n");
}

static bool takes_zeros(const hs_fold *fold)
{
    return fold->kind == HS_FOLD_SUM_PAIR || fold->kind == HS_FOLD_SUM_EXACT;
}

/* A row that does not count must add zero to each sum. The moments of a variance are sums and
 * products of a few values, so it is cheaper to zero those values than each moment. This declares
 * value k again in that way, and hides the first declaration. */
static void print_zeroed(const printer *p, int32_t r, int32_t k, bool *is_zeroed)
{
    const hs_instruction *value = &p->plan->values[k];
    if (is_zeroed[k])
        return;
    is_zeroed[k] = true;
    if (value->op != HS_OP_TO_F64_F32 && value->op != HS_OP_TO_F64_I32 &&
        value->op != HS_OP_ADD_F64 && value->op != HS_OP_MULTIPLY_F64 &&
        value->op != HS_OP_PRODUCT_ERROR_F64) {
        PRINT(p, "            auto z%d = hs_or_zero(row%d, v%d), v%d = z%d;\n", k, r, k, k, k);
        return;
    }
    for (int n = 0; n < 2 && value->operands[n] != HS_NONE; n++)
        print_zeroed(p, r, value->operands[n], is_zeroed);
    print_value(p, k);
}

/* Whether a fold adds products of two float32, which are exact. In a shallow cell, fusing those
 * would cost more than it saves, since its first term needs no addition. */
static bool fuses_product(const printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    if (fold->kind != HS_FOLD_SUM_PAIR || reducer->bin_axes > 0 || p->variant->is_shallow)
        return false;
    const hs_instruction *values = p->plan->values;
    const hs_instruction *product = &values[fold->value];
    return product->op == HS_OP_MULTIPLY_F64 &&
           values[product->operands[0]].op == HS_OP_TO_F64_F32 &&
           values[product->operands[1]].op == HS_OP_TO_F64_F32;
}

/* Prints what one row adds to the folds in a table. */
static void print_words(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    PRINT(p, "            uint64_t words%d[r%d.WORDS];\n", r, r);
    for (int k = 0, word = 0; k < reducer->fold_count;
         word += hs_fold_words(&reducer->folds[k++])) {
        PRINT(p, "            hs_words_of<R%dF%d>(words%d + %d", r, k, r, word);
        print_operand(p, reducer->folds[k].value, "true");
        print_operand(p, reducer->folds[k].position, "0");
        PRINT(p, ");\n");
    }
}

static void print_folds(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    if (has_table(p, reducer)) {
        print_words(p, r);
        PRINT(p, "            r%d.add(j, row%d, words%d);\n", r, r, r);
        return;
    }
    bool is_zeroed[HS_KERNEL_VALUES] = {false};
    PRINT(p, "            {\n");
    for (int k = 0; k < reducer->fold_count; k++) {
        if (takes_zeros(&reducer->folds[k]))
            print_zeroed(p, r, reducer->folds[k].value, is_zeroed);
    }
    for (int k = 0; k < reducer->fold_count; k++) {
        if (fuses_product(p, reducer, &reducer->folds[k])) {
            const int32_t *factors = p->plan->values[reducer->folds[k].value].operands;
            PRINT(p, "            r%df%d[j %% Walk::CELLS].add_product(v%d, v%d);\n", r, k,
                  factors[0], factors[1]);
            continue;
        }
        if (takes_zeros(&reducer->folds[k]))
            PRINT(p, "            r%df%d[j %% Walk::CELLS].add(r%d.args.folds[%d], true", r, k, r,
                  k);
        else
            PRINT(p, "            r%df%d[j %% Walk::CELLS].add(r%d.args.folds[%d], row%d", r, k, r,
                  k, r);
        print_operand(p, reducer->folds[k].value, "true");
        if (ascending_column(p, reducer, &reducer->folds[k]) != HS_NONE)
            PRINT(p, ", j");
        else
            print_operand(p, reducer->folds[k].position, "j / Walk::CELLS");
        PRINT(p, ");\n");
    }
    PRINT(p, "            }\n");
}

static void print_packing(const printer *p)
{
    PRINT(p, "            filter.vote(j");
    print_operand(p, p->plan->selector.where, "true");
    PRINT(p, ");\n");
    for (int32_t k = 0; k < p->plan->selector.output_count; k++) {
        const hs_output *output = &p->plan->outputs[k];
        int at = p->variant->packed_at[k];
        if (output->value != HS_NONE)
            PRINT(p, "            filter.pack(%d, (O%d)v%d);\n", at, k, output->value);
        else if (at != HS_NONE)
            PRINT(p, "            filter.pack(%d, (O%d)c%d[j]);\n", at, k, output->column);
    }
    if (p->variant->numbers_at != HS_NONE)
        PRINT(p, "            filter.pack(%d, (uint16_t)walk.row_index(j, false));\n",
              p->variant->numbers_at);
}

/* ---- The kernel ---- */

static void print_filter_call(const printer *p, const char *method)
{
    int32_t count = p->plan->selector.output_count;
    PRINT(p, "        filter.%s(", method);
    for (int32_t k = 0; k < count; k++)
        PRINT(p, "%so%d", k ? ", " : "", k);
    PRINT(p, "%s);\n", !p->variant->has_offsets ? "" : count ? ", offsets" : "offsets");
}

static void print_settling(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    for (int k = 0; k < reducer->fold_count; k++) {
        int32_t column = ascending_column(p, reducer, &reducer->folds[k]);
        for (int c = 0; column != HS_NONE && c < p->variant->cells; c++)
            PRINT(p, "        r%df%d[%d].settle(walk, c%d, %d);\n", r, k, c, column, c);
        bool sums_by_batch = is_short_sum(p, reducer, &reducer->folds[k]) ||
                             reducer->folds[k].kind == HS_FOLD_SUM_EXACT;
        for (int c = 0; sums_by_batch && c < p->variant->cells; c++)
            PRINT(p, "        r%df%d[%d].settle();\n", r, k, c);
    }
}

static void print_batch(const printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    bool is_filter = plan->scan_selector != HS_NONE;
    PRINT(p, "        hs_load_batch(walk");
    for (int32_t k = 0; k < plan->columns.count; k++) {
        if (plan->is_loaded[k])
            PRINT(p, ", c%d", k);
    }
    PRINT(p, ");\n");
    for (int32_t k = 0; k < plan->columns.count; k++) {
        if (plan->is_loaded[k] && p->variant->is_shallow)
            PRINT(p, "        walk.prefetch(c%d);\n", k);
        else if (plan->is_loaded[k] && p->variant->prefetches)
            PRINT(p, "        hs_prefetch_next_batch(walk, c%d);\n", k);
    }
    if (is_filter)
        print_filter_call(p, "before_rows");
    PRINT(p, "        HS_UNROLL\n        for (int j = 0; j < Walk::ROWS; j++) {\n");
    for (int32_t k = 0; k < plan->value_count; k++)
        print_value(p, k);
    if (is_filter)
        print_packing(p);
    for (int32_t r = 0; r < plan->reducer_count; r++) {
        print_admission(p, r);
        print_folds(p, r);
    }
    PRINT(p, "        }\n");
    for (int32_t r = 0; r < plan->reducer_count; r++)
        print_settling(p, r);
    if (is_filter)
        print_filter_call(p, "after_rows");
}

static void print_loop(const printer *p)
{
    bool is_twice = p->variant->has_full_loop;
    if (p->plan->scan_selector != HS_NONE)
        PRINT(p, "    while (filter.begin_piece()) {\n");
    else
        PRINT(p, "    for (; walk.begin_%sbatch(); walk.end_batch()) {\n", is_twice ? "full_" : "");
    print_batch(p);
    if (is_twice) {
        PRINT(p, "    }\n    if (walk.begin_last_batch()) {\n");
        print_batch(p);
    }
    PRINT(p, "    }\n");
}

static void print_finishing(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    PRINT(p, "    HS_UNROLL\n    for (int c = 0; c < Walk::CELLS; c++) {\n");
    PRINT(p, "        uint64_t words[%d];\n", reducer->words);
    for (int k = 0; k < reducer->fold_count; k++)
        PRINT(p, "        r%d.join(walk, %d, r%df%d[c], words + %d);\n", r, k, r, k,
              reducer->folds[k].word);
    PRINT(p, "        hs_finish_own<F%d>(r%d, walk, c, words);\n    }\n", r, r);
}

/* Unless cells are shallow, only the launch knows whether they are cut into parts, and so whether
 * the kernel can finish them. */
static void print_stores(const printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    bool may_finish = p->plan->finishers[r] != NULL;
    if (!has_table(p, reducer))
        PRINT(p, "    r%d.leave_cells(walk);\n", r);
    if (may_finish && p->variant->is_shallow) {
        print_finishing(p, r);
        return;
    }
    if (may_finish) {
        PRINT(p, "    if (r%d.args.finish.columns[0]) {\n", r);
        print_finishing(p, r);
        PRINT(p, "    } else {\n");
    }
    if (has_table(p, reducer))
        PRINT(p, "    r%d.store(walk);\n", r);
    for (int k = 0; !has_table(p, reducer) && k < reducer->fold_count; k++)
        PRINT(p, "    r%d.store(walk, %d, r%df%d);\n", r, k, r, k);
    if (may_finish)
        PRINT(p, "    }\n");
}

/* Each batch has new cells, so it starts their accumulators and stores them. */
static void print_shallow_body(const printer *p)
{
    for (int32_t r = 0; r < p->plan->reducer_count; r++)
        declare_reducer(p, r);
    PRINT(p, "    HS_NO_UNROLL\n    for (; walk.begin_batch(); walk.end_batch()) {\n");
    declare_columns(p);
    declare_accumulators(p);
    print_batch(p);
    for (int32_t r = 0; r < p->plan->reducer_count; r++)
        print_stores(p, r);
    PRINT(p, "    }\n");
}

static void print_body(const printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    const char *barrier = hs_plan_has_bins(plan) ? "    hs_sync_block();\n" : "";
    declare_columns(p);
    if (plan->scan_selector != HS_NONE)
        declare_filter(p);
    for (int32_t r = 0; r < plan->reducer_count; r++)
        declare_reducer(p, r);
    declare_accumulators(p);
    PRINT(p, "%s", barrier);
    print_loop(p);
    for (int32_t r = 0; r < plan->reducer_count; r++) {
        if (has_table(p, &plan->reducers[r]))
            PRINT(p, "    r%d.end_rows();\n", r);
    }
    PRINT(p, "%s", barrier);
    for (int32_t r = 0; r < plan->reducer_count; r++)
        print_stores(p, r);
}

static void print_kernel(const printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    if (p->variant->finishing)
        PRINT(p, "#include \"cuda/device/finishing.cuh\"\n");
    if (p->variant->is_shallow)
        PRINT(p, "#include \"cuda/device/shallow.cuh\"\n");
    if (plan->scan_selector != HS_NONE)
        PRINT(p, "#include \"cuda/device/filter.cuh\"\n");
    if (hs_plan_has_bins(plan) || plan->bins.count > 0)
        PRINT(p, "#include \"cuda/device/histogram.cuh\"\n");
    if (p->variant->has_common_bins)
        PRINT(p, "#include \"cuda/device/common_bins.cuh\"\n");
    PRINT(p, "#include \"cuda/device/reduction.cuh\"\n\n");
    int blocks = p->variant->blocks;
    PRINT(p, "extern \"C\" __global__ void __launch_bounds__(%d, %d", p->variant->threads, blocks);
    if (blocks > 1)
        PRINT(p, blocks > 2 ? " - HS_FEWER_BLOCKS" : " - !!HS_FEWER_BLOCKS");
    PRINT(p, ")\n");
    PRINT(p, "    hs_generated(const __grid_constant__ hs_kernel_args args)\n{\n");
    declare_walk(p);
    if (p->variant->is_shallow)
        print_shallow_body(p);
    else
        print_body(p);
    for (int32_t r = 0; r < plan->reducer_count; r++) {
        PRINT(p, "    r%d.store_tallies();\n", r);
        if (plan->finishers[r])
            PRINT(p, "    hs_store_remarks(r%d);\n", r);
    }
    PRINT(p, "}\n");
}

char *hs_write_kernel_source(const hs_kernel_plan *plan, const hs_kernel_variant *variant)
{
    char *source = NULL;
    size_t length = 0;
    printer p = {open_memstream(&source, &length), plan, variant};
    if (!p.out)
        return NULL;
    print_kernel(&p);
    bool failed = ferror(p.out);
    if (fclose(p.out) == 0 && !failed)
        return source;
    free(source);
    return NULL;
}
