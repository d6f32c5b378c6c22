/* The names of types, and the choices on which declarations and rows must agree. */
#include "cuda/generate/print/printer.h"

const hs_type_text hs_type_texts[] = {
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

bool hs_has_table(const hs_printer *p, const hs_reducer *reducer)
{
    return reducer->bin_axes > 0 && !p->variant->is_shallow;
}

int32_t hs_ascending_column(const hs_printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    if (fold->position == HS_NONE || hs_has_table(p, reducer))
        return HS_NONE;
    const hs_instruction *at = &p->plan->values[fold->position];
    bool ascends = at->op == HS_OP_POSITION && p->variant->layouts[at->entry] & HS_COLUMN_ASCENDING;
    return ascends ? at->entry : HS_NONE;
}

bool hs_is_short_sum(const hs_printer *p, const hs_reducer *reducer, const hs_fold *fold)
{
    return fold->kind == HS_FOLD_SUM_INT && hs_fold_type(p->plan, fold) == HS_I32 &&
           fold->bound < 1 << 24 && !hs_has_table(p, reducer);
}
