/* Divides an hs_finisher into its structure, which is printed, and its arguments. */
#include "cuda/generate/finishers.h"

#include "common/finish.h"

enum { SUMMATIONS = 6 };

/* They come in the order of hs_known_finisher's parameters. */
static const hs_summation *summation_at(const hs_finisher *finisher, int number)
{
    const hs_summation *all[SUMMATIONS] = {&finisher->count,          &finisher->sum,
                                           &finisher->squares,        &finisher->paired_sum,
                                           &finisher->paired_squares, &finisher->products};
    return all[number];
}

/* The limbs of an exact sum vary in number with the array's length, which is not compiled in. */
static bool has_fixed_words(const hs_reducer *reducer)
{
    bool fixed = true;
    for (int k = 0; k < reducer->fold_count; k++)
        fixed &= reducer->folds[k].kind != HS_FOLD_SUM_EXACT;
    return fixed;
}

static bool is_only_tile(const hs_scan *scan, const hs_tile *tile)
{
    return memcmp(tile->box.extent, scan->shape.extent,
                  (size_t)scan->shape.axes * sizeof *scan->shape.extent) == 0;
}

void hs_choose_finishers(hs_kernel_plan *plan, const hs_tile *tile, const hs_sink_states *sinks,
                         hs_kernel_variant *variant)
{
    /* A lone cell is always cut into parts, and so are most cells that have tables. */
    bool may_finish = sinks && !plan->is_streamed && plan->kept_axes != 0 &&
                      is_only_tile(plan->scan, tile) &&
                      (variant->is_shallow || !hs_plan_has_bins(plan));
    for (int32_t k = 0; k < plan->reducer_count; k++) {
        const hs_open_state *open_state =
            may_finish ? &sinks->states[plan->scan_reducers[k]] : NULL;
        bool finishes = open_state && open_state->needs_zeroing && open_state->finisher &&
                        !open_state->finisher->exact && has_fixed_words(&plan->reducers[k]);
        plan->finishers[k] = finishes ? open_state->finisher : NULL;
        variant->finishing = (int16_t)(variant->finishing | (plan->finishers[k] != NULL) << k);
    }
}

int hs_finishing_instructions(const hs_kernel_plan *plan)
{
    static const int16_t costs[HS_FINISH_ALL + 1] = {
        [HS_FINISH_MEAN] = 30,        [HS_FINISH_VARIANCE] = 150, [HS_FINISH_DEVIATION] = 170,
        [HS_FINISH_COVARIANCE] = 160, [HS_FINISH_SLOPE] = 300,    [HS_FINISH_CORRELATION] = 450};
    int instructions = 0;
    for (int32_t k = 0; k < plan->reducer_count; k++)
        instructions += plan->finishers[k] ? 10 + costs[plan->finishers[k]->kind] : 0;
    return instructions;
}

/* A stream remembers its errors, so the caller checks them when it closes it. */
static void print_fold(FILE *out, const char *before, const hs_fold *fold)
{
    (void)fprintf(out, "%shs_known_fold<%d, %d>", before, fold->kind, fold->word);
}

void hs_print_finisher(FILE *out, const hs_finisher *finisher, int32_t r)
{
    (void)fprintf(out, "    typedef hs_known_finisher<%d, %d, %d, %d", finisher->kind,
                  finisher->type, finisher->key_type, finisher->sizes[1]);
    print_fold(out, ", ", &finisher->extreme);
    for (int number = 0; number < SUMMATIONS; number++) {
        const hs_summation *sum = summation_at(finisher, number);
        (void)fputs(",\n        hs_known_sum<", out);
        for (int k = 0; k < sum->count; k++)
            print_fold(out, k ? ", " : "", &sum->folds[k]);
        (void)fputs(">", out);
    }
    (void)fprintf(out, "> F%d;\n", r);
}

void hs_bind_finisher(hs_sink_states *sinks, int32_t number, int64_t first_cell,
                      hs_finish_args *args)
{
    hs_open_state *open_state = &sinks->states[number];
    const hs_finisher *finisher = open_state->finisher;
    *args = (hs_finish_args){.remarks = hs_remarks_of(sinks, number),
                             .count = finisher->count.fixed,
                             .scale = finisher->scale,
                             .offset = finisher->offset,
                             .fill = finisher->fill};
    for (int k = 0; k < 2 && open_state->columns[k]; k++)
        args->columns[k] = (char *)open_state->columns[k] + first_cell * finisher->sizes[k];
    /* The width of an integer's limbs depends only on the size of a cell. */
    for (int k = 0; k < SUMMATIONS; k++)
        args->limb_bits = (int32_t)hs_max(args->limb_bits, summation_at(finisher, k)->limb_bits);
    open_state->finisher = NULL;
    open_state->needs_zeroing = false;
}
