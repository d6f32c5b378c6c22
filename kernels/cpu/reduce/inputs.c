/* Finds a fold's values and words, and hides the elements that are rejected. */
#include "cpu/reduce/inputs.h"

#include "cpu/evaluate.h"

uint64_t *hs_words_of_fold(const hs_accumulator *accumulator, int k, bool to_replicas,
                           int64_t *plane)
{
    *plane = to_replicas ? accumulator->replicas.capacity : accumulator->state.cells;
    return (to_replicas ? accumulator->replicas.words : accumulator->state.words) +
           accumulator->reducer->folds[k].word * *plane;
}

const void *hs_source_values(hs_executor *executor, const hs_fold_source *source,
                             const char **upcoming)
{
    if (source->column == HS_NONE) {
        *upcoming = hs_upcoming(executor, source->value);
        return executor->registers[source->value];
    }
    const void *stored = hs_stored(executor, executor->scratch.values, source->column);
    *upcoming = hs_upcoming_stored(executor, source->column, stored);
    return stored;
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
    *input = (hs_fold_input){.fold = fold, .met_nan = vector->met_nan};
    input->words = hs_words_of_fold(vector->accumulator, k, to_replicas, &input->plane);
    if (source->second != HS_NONE)
        input->second = executor->registers[source->second];
    if (source->positions != HS_NONE) {
        hs_find_positions(executor, executor->scratch.positions, source->positions, NULL);
        input->second = executor->scratch.positions;
    }
    if (fold->kind >= HS_FOLD_MAX) {
        input->values = make_keys(executor, fold, source);
        return sizeof(uint64_t);
    }
    if (fold->kind != HS_FOLD_COUNT)
        input->values = hs_source_values(executor, source, &input->upcoming);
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
    vector->executor->loops.operations->where[size][HS_SECOND_SCALAR](
        buffer, vector->masked.mask, values, &scalars[size], vector->executor->count);
    return buffer;
}

hs_addend hs_zero_rejected(const hs_vector_reduction *vector, hs_addend addend,
                           hs_fold_input *input, int size)
{
    const hs_vector_scratch *scratch = &vector->executor->scratch;
    if (!vector->masked.mask)
        return addend;
    if (addend == HS_ADD_ONE) {
        input->values = vector->masked.mask;
        return HS_ADD_BOOL;
    }
    bool is_square = input->second == input->values;
    input->values = hs_replace_rejected(vector, scratch->values, input->values, size, 0);
    if (is_square)
        input->second = input->values;
    else if (input->second)
        input->second = hs_replace_rejected(vector, scratch->positions, input->second, size,
                                            addend == HS_ADD_ARG ? UINT64_MAX : 0);
    return addend;
}
