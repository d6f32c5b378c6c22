/* A row computes its values, then packs the outputs of a selector, and then adds to each fold. */
#include "cuda/generate/print/row.h"

#include "cuda/generate/lookup.h"
#include "cuda/generate/operations.h"

static const char *const lookup_names[] = {HS_NAMED(HS_LOOKUP_COVERED), HS_NAMED(HS_LOOKUP_INT32),
                                           HS_NAMED(HS_LOOKUP_INTEGER), HS_NAMED(HS_LOOKUP_LINEAR),
                                           HS_NAMED(HS_LOOKUP_LOG),     HS_NAMED(HS_LOOKUP_LISTED),
                                           HS_NAMED(HS_LOOKUP_GENERAL)};

static void print_value(const hs_printer *p, int32_t k)
{
    const hs_instruction *value = &p->plan->values[k];
    const hs_operation_text *text = hs_operation_text_of(value->op);
    const char *type = hs_type_texts[value->type].name;
    const int32_t *operands = value->operands;
    if (text) {
        HS_PRINT(p, "            hs_%s v%d; { hs_%s a = v%d", type, k, text->operand_type,
                 operands[0]);
        if (operands[1] != HS_NONE)
            HS_PRINT(p, ", b = v%d", operands[1]);
        HS_PRINT(p, "; v%d = (hs_%s)(%s); }\n", k, type, text->expression);
        return;
    }
    if (value->op == HS_OP_BIN) {
        HS_PRINT(p, "            auto bin%d = hs_find_bin<%s>(args.lookups[%d], v%d);\n", k,
                 lookup_names[hs_lookup_of(p->plan, value)], value->entry, operands[0]);
    }
    HS_PRINT(p, "            [[maybe_unused]] hs_%s v%d = ", type, k);
    if (value->op == HS_OP_CONSTANT)
        HS_PRINT(p, "args.constants[%d].%s;\n", value->entry, type);
    else if (value->op == HS_OP_LOAD)
        HS_PRINT(p, "%s(c%d[j]);\n",
                 hs_type_texts[hs_plan_column(p->plan, value->entry)->type].convert, value->entry);
    else if (value->op == HS_OP_POSITION)
        HS_PRINT(p, "c%d.position(walk, j %% Walk::CELLS, j / Walk::CELLS);\n", value->entry);
    else if (value->op == HS_OP_WHERE)
        HS_PRINT(p, "v%d ? v%d : v%d;\n", operands[0], operands[1], operands[2]);
    else if (value->op == HS_OP_BIN)
        HS_PRINT(p, "hs_code_of(bin%d);\n", k);
    else if (value->op == HS_OP_GATHER)
        HS_PRINT(p, "%s((%s)hs_narrow_table_at(&args.tables[%d], %d, v%d));\n",
                 hs_type_texts[value->type].convert, hs_type_texts[value->type].stored,
                 value->entry, p->plan->scan->tables[p->plan->tables.entries[value->entry]].narrow,
                 operands[0]);
    else
        HS_PRINT(p, "%s(&args.tables[%d], v%d);\n",
                 value->op == HS_OP_MEMBER ? "hs_set_has" : "hs_table_search", value->entry,
                 operands[0]);
}

/* Prints a value as an argument, or `otherwise` for HS_NONE. */
static void print_operand(const hs_printer *p, int32_t value, const char *otherwise)
{
    if (value == HS_NONE)
        HS_PRINT(p, ", %s", otherwise);
    else
        HS_PRINT(p, ", v%d", value);
}

static void print_lookups(const hs_printer *p, const hs_reducer *reducer)
{
    for (int axis = 0; axis < reducer->bin_axes; axis++) {
        int32_t code = reducer->bin_codes[axis];
        if (p->plan->values[code].op == HS_OP_BIN)
            HS_PRINT(p, ", bin%d", code);
        else
            HS_PRINT(p, ", hs_known_bin(v%d)", code);
    }
}

static void print_admission(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    HS_PRINT(p, "            [[maybe_unused]] auto row%d = r%d.admit(j, walk.has_row(j)", r, r);
    if (reducer->where != HS_NONE)
        HS_PRINT(p, " & v%d", reducer->where);
    print_operand(p, reducer->present, "true");
    if (reducer->present != HS_NONE && hs_is_float(p->plan->values[reducer->present].type))
        HS_PRINT(p, " == v%d", reducer->present);
    print_lookups(p, reducer);
    HS_PRINT(p, ");\n");
}

static bool takes_zeros(const hs_fold *fold)
{
    return fold->kind == HS_FOLD_SUM_PAIR || fold->kind == HS_FOLD_SUM_EXACT;
}

/* A row that does not count must add zero to each sum. The moments of a variance are sums and
 * products of a few values, so it is cheaper to zero those values than each moment. This declares
 * value k again in that way, and hides the first declaration. */
static void print_zeroed(const hs_printer *p, int32_t r, int32_t k, bool *is_zeroed)
{
    const hs_instruction *value = &p->plan->values[k];
    if (is_zeroed[k])
        return;
    is_zeroed[k] = true;
    if (value->op != HS_OP_TO_F64_F32 && value->op != HS_OP_TO_F64_I32 &&
        value->op != HS_OP_ADD_F64 && value->op != HS_OP_MULTIPLY_F64 &&
        value->op != HS_OP_PRODUCT_ERROR_F64) {
        HS_PRINT(p, "            auto z%d = hs_or_zero(row%d, v%d), v%d = z%d;\n", k, r, k, k, k);
        return;
    }
    for (int n = 0; n < 2 && value->operands[n] != HS_NONE; n++)
        print_zeroed(p, r, value->operands[n], is_zeroed);
    print_value(p, k);
}

/* Whether a fold adds products of two float32, which are exact. In a shallow cell, fusing those
 * would cost more than it saves, since its first term needs no addition. */
static bool fuses_product(const hs_printer *p, const hs_reducer *reducer, const hs_fold *fold)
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
static void print_words(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    HS_PRINT(p, "            uint64_t words%d[r%d.WORDS];\n", r, r);
    for (int k = 0, word = 0; k < reducer->fold_count; k++) {
        HS_PRINT(p, "            hs_words_of<R%dF%d>(words%d + %d", r, k, r, word);
        print_operand(p, reducer->folds[k].value, "true");
        print_operand(p, reducer->folds[k].position, "0");
        HS_PRINT(p, ");\n");
        word += reducer->folds[k].kind == HS_FOLD_SUM_EXACT ? 1 : hs_fold_words(&reducer->folds[k]);
    }
}

static void print_folds(const hs_printer *p, int32_t r)
{
    const hs_reducer *reducer = &p->plan->reducers[r];
    if (hs_has_table(p, reducer)) {
        print_words(p, r);
        HS_PRINT(p, "            r%d.add(j, row%d, words%d);\n", r, r, r);
        return;
    }
    bool is_zeroed[HS_KERNEL_VALUES] = {false};
    HS_PRINT(p, "            {\n");
    for (int k = 0; k < reducer->fold_count; k++) {
        if (takes_zeros(&reducer->folds[k]))
            print_zeroed(p, r, reducer->folds[k].value, is_zeroed);
    }
    for (int k = 0; k < reducer->fold_count; k++) {
        if (fuses_product(p, reducer, &reducer->folds[k])) {
            const int32_t *factors = p->plan->values[reducer->folds[k].value].operands;
            HS_PRINT(p, "            r%df%d[j %% Walk::CELLS].add_product(v%d, v%d);\n", r, k,
                     factors[0], factors[1]);
            continue;
        }
        if (takes_zeros(&reducer->folds[k]))
            HS_PRINT(p, "            r%df%d[j %% Walk::CELLS].add(r%d.args.folds[%d], true", r, k,
                     r, k);
        else
            HS_PRINT(p, "            r%df%d[j %% Walk::CELLS].add(r%d.args.folds[%d], row%d", r, k,
                     r, k, r);
        print_operand(p, reducer->folds[k].value, "true");
        if (hs_ascending_column(p, reducer, &reducer->folds[k]) != HS_NONE)
            HS_PRINT(p, ", j");
        else
            print_operand(p, reducer->folds[k].position, "j / Walk::CELLS");
        HS_PRINT(p, ");\n");
    }
    HS_PRINT(p, "            }\n");
}

static void print_packing(const hs_printer *p)
{
    HS_PRINT(p, "            filter.vote(j");
    print_operand(p, p->plan->selector.where, "true");
    HS_PRINT(p, ");\n");
    for (int32_t k = 0; k < p->plan->selector.output_count; k++) {
        const hs_output *output = &p->plan->outputs[k];
        int at = p->variant->packed_at[k];
        if (output->value != HS_NONE)
            HS_PRINT(p, "            filter.pack(%d, (O%d)v%d);\n", at, k, output->value);
        else if (at != HS_NONE)
            HS_PRINT(p, "            filter.pack(%d, (O%d)c%d[j]);\n", at, k, output->column);
    }
    if (p->variant->numbers_at != HS_NONE)
        HS_PRINT(p, "            filter.pack(%d, (uint16_t)walk.row_index(j, false));\n",
                 p->variant->numbers_at);
}

void hs_print_row(const hs_printer *p)
{
    const hs_kernel_plan *plan = p->plan;
    for (int32_t k = 0; k < plan->value_count; k++)
        print_value(p, k);
    if (plan->scan_selector != HS_NONE)
        print_packing(p);
    for (int32_t r = 0; r < plan->reducer_count; r++) {
        print_admission(p, r);
        print_folds(p, r);
    }
}
