/* Appends what a selector keeps of a vector to its rows. */
#include "cpu/lane.h"

/* An output that is narrower than its value gets the low bytes. */
static void append_value(const hs_lane *lane, void *to, const hs_output *output,
                         const hs_picks *picks, bool only_kept_rows)
{
    int size = hs_type_size(lane->scan->instructions[output->value].type);
    const char *from = lane->registers[output->value];
    from += __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? size - output->size : 0;
    if (only_kept_rows)
        lane->loops.moves->gather(to, from, (const int64_t[]){size, 0},
                                  &(hs_block){0, 0, 1, picks->count}, 1, output->size);
    else
        lane->loops.moves->take(to, from, size, picks, output->size);
}

static void append_outputs(hs_lane *lane, int32_t index, const hs_rows *rows, const hs_picks *picks)
{
    const hs_selector *selector = &lane->scan->selectors[index];
    int32_t segment = hs_selector_segment(lane->scan, index) + 1;
    hs_evaluate(lane, segment, picks->count < picks->among ? picks : NULL);
    for (int32_t k = 0; k < selector->output_count; k++) {
        const hs_output *output = &selector->outputs[k];
        char *to = (char *)rows->outputs[k] + lane->kept[index] * output->size;
        if (output->value == HS_NONE)
            hs_take_stored(lane, to, output->column, picks);
        else
            append_value(lane, to, output, picks, lane->program.homes[output->value] == segment);
    }
}

void hs_select_vector(hs_lane *lane, int32_t selector, const hs_rows *rows)
{
    int32_t where = lane->scan->selectors[selector].where;
    hs_evaluate(lane, hs_selector_segment(lane->scan, selector), NULL);
    hs_picks picks = {.indices = lane->scratch.picked};
    if (where == HS_NONE)
        lane->loops.moves->pick(&picks, memset(lane->scratch.mask, 1, lane->count), lane->count);
    else if (memchr(lane->registers[where], 1, lane->count))
        lane->loops.moves->pick(&picks, lane->registers[where], lane->count);
    else
        return;
    append_outputs(lane, selector, rows, &picks);
    if (rows->offsets) {
        int32_t *offsets = rows->offsets + lane->kept[selector];
        for (int k = 0; k < picks.count; k++)
            offsets[k] = (int32_t)lane->first + picks.indices[k];
    }
    lane->kept[selector] += picks.count;
}
