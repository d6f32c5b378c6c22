/* Appends what a selector keeps of a vector to its rows. */
#include "cpu/lane.h"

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
        else if (lane->program.homes[output->value] == segment)
            memcpy(to, lane->registers[output->value], (size_t)picks->count * output->size);
        else
            lane->loops.moves->take(to, lane->registers[output->value], output->size, picks,
                                    output->size);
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
