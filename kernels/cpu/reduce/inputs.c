/* Finds a fold's values and words, and hides the elements that are rejected. */
#include "cpu/reduce/inputs.h"

#include "cpu/evaluate.h"
#include "cpu/prefetch.h"

uint64_t *hs_words_of_fold(const hs_accumulator *accumulator, int k, bool to_replicas,
                           int64_t *plane)
{
    *plane = to_replicas ? accumulator->replicas.capacity : accumulator->state.cells;
    return (to_replicas ? accumulator->replicas.words : accumulator->state.words) +
           accumulator->reducer->folds[k].word * *plane;
}

const void *hs_source_values(const hs_vector_reduction *vector, int k, const char **upcoming)
{
    hs_executor *executor = vector->executor;
    const hs_fold_source *source = &vector->accumulator->sources[k];
    const hs_product_limb *limb = &source->product;
    if (limb->factors[0] != HS_NONE) {
        executor->loops.folds->multiply(
            executor->scratch.values, executor->registers[limb->factors[0]],
            executor->registers[limb->factors[1]], limb->shift, limb->mask, executor->count);
        return *upcoming = (const char *)executor->scratch.values;
    }
    const void *values = source->column == HS_NONE
                             ? executor->registers[source->value]
                             : hs_stored(executor, executor->scratch.values, source->column);
    if (!(vector->accumulator->prefetching >> k & 1))
        *upcoming = values;
    else if (source->column == HS_NONE)
        *upcoming = hs_upcoming(executor, source->value);
    else
        *upcoming = hs_upcoming_stored(executor, source->column, values);
    return values;
}

void hs_prepare_summands(const hs_vector_reduction *vector, int k, bool *met_nan,
                         hs_summands *summands)
{
    const hs_executor *executor = vector->executor;
    const hs_accumulator *accumulator = vector->accumulator;
    const hs_fold_source *source = &accumulator->sources[k];
    summands->factor_count = source->factor_count;
    summands->squares = source->factor_count > 1 && source->factors[0] == source->factors[1];
    summands->form = source->form;
    summands->mask = vector->masked.mask;
    summands->skips_nan = met_nan ? accumulator->tested_factors : 0;
    summands->met_nan = met_nan;
    for (int f = 0; f < source->factor_count; f++) {
        int32_t value = source->factors[f];
        hs_factor_input *factor = &summands->factors[f];
        factor->values = executor->registers[value];
        factor->type = executor->scan->instructions[value].type;
        factor->upcoming =
            accumulator->prefetching >> k & 1 ? hs_upcoming(executor, value) : factor->values;
    }
}

const double *hs_list_summands(const hs_executor *executor, const hs_summands *summands, int slot,
                               int count)
{
    if (summands->factor_count == 1 && summands->factors[0].type == HS_F64 && !summands->mask &&
        !summands->skips_nan)
        return summands->factors[0].values;
    double *listed = executor->scratch.summands + slot * executor->slot_length;
    executor->loops.sums->list(listed, summands, count);
    return listed;
}

/* Returns the ordered keys of an extreme's values, in scratch.values. */
static const void *make_keys(hs_executor *executor, const hs_fold *fold,
                             const hs_fold_source *source)
{
    static const hs_scalar zero;
    const hs_operation_loops *loops = executor->loops.operations;
    void *buffer = executor->scratch.kept;
    hs_type type = hs_loaded_type(source->type);
    const void *values = source->column == HS_NONE
                             ? executor->registers[source->value]
                             : hs_load(executor, buffer, source->column, NULL);
    if (source->ties_zeros) {
        loops->of_opcode[type == HS_F32 ? HS_OP_ADD_F32 : HS_OP_ADD_F64][HS_SECOND_SCALAR](
            buffer, values, &zero, NULL, executor->count);
        values = buffer;
    }
    bool inverted = fold->kind == HS_FOLD_MIN || fold->kind == HS_FOLD_ARGMIN;
    loops->keys[type][inverted](executor->scratch.values, values, NULL, NULL, executor->count);
    return executor->scratch.values;
}

int hs_prepare_fold_input(const hs_vector_reduction *vector, int k, bool to_replicas,
                          hs_fold_input *input)
{
    hs_executor *executor = vector->executor;
    const hs_fold *fold = &vector->accumulator->reducer->folds[k];
    const hs_fold_source *source = &vector->accumulator->sources[k];
    *input = (hs_fold_input){.fold = fold};
    input->words = hs_words_of_fold(vector->accumulator, k, to_replicas, &input->plane);
    if (source->position != HS_NONE)
        input->positions = executor->registers[source->position];
    if (source->positions != HS_NONE) {
        hs_find_positions(executor, executor->scratch.positions, source->positions, NULL);
        input->positions = executor->scratch.positions;
    }
    if (fold->kind >= HS_FOLD_MAX) {
        input->values = input->upcoming = make_keys(executor, fold, source);
        return sizeof(uint64_t);
    }
    if (fold->kind != HS_FOLD_COUNT && !source->factor_count)
        input->values = hs_source_values(vector, k, &input->upcoming);
    return hs_type_size(source->type);
}

const void *hs_replace_rejected(const hs_vector_reduction *vector, void *buffer, const void *values,
                                int size, uint64_t bits)
{
    const union {
        uint8_t of_1;
        uint16_t of_2;
        uint32_t of_4;
        uint64_t of_8;
    } scalars[] = {[1].of_1 = (uint8_t)bits,
                   [2].of_2 = (uint16_t)bits,
                   [4].of_4 = (uint32_t)bits,
                   [8].of_8 = bits};
    hs_run_in_parts(vector->executor,
                    vector->executor->loops.operations->where[size][HS_SECOND_SCALAR], buffer,
                    (const void *[]){vector->masked.mask, values, &scalars[size]},
                    (const uint8_t[]){(uint8_t)size, sizeof(hs_BOOL), (uint8_t)size, 0});
    return buffer;
}

hs_addend hs_zero_rejected(const hs_vector_reduction *vector, hs_addend addend,
                           hs_fold_input *input, int size)
{
    const hs_vector_scratch *scratch = &vector->executor->scratch;
    if (!vector->masked.mask)
        return addend;
    if (addend == HS_ADD_ONE) {
        input->values = input->upcoming = (const char *)vector->masked.mask;
        return HS_ADD_BOOL;
    }
    bool prefetches = input->upcoming != input->values;
    input->values = hs_replace_rejected(vector, scratch->values, input->values, size, 0);
    input->upcoming = prefetches ? input->upcoming : input->values;
    if (input->positions)
        input->positions =
            hs_replace_rejected(vector, scratch->positions, input->positions, size, UINT64_MAX);
    return addend;
}
