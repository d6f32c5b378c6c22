/* Appends what a selector keeps of a vector to its rows. */
#include "cpu/select.h"

#include "cpu/evaluate.h"

/* An output that is narrower than its value gets the low bytes. */
static void append_value(const hs_executor *executor, void *to, const hs_output *output,
                         const hs_selection_vector *selection, bool only_kept_rows)
{
    int size = hs_type_size(executor->scan->instructions[output->value].type);
    const char *from = executor->registers[output->value];
    from += __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? size - output->size : 0;
    if (only_kept_rows || !selection->mask)
        executor->loops.moves->gather(to, from, (const int64_t[]){size, 0},
                                      &(hs_row_block){0, 0, 1, selection->count}, 1, output->size);
    else
        executor->loops.moves->take(to, from, size, selection, output->size);
}

void hs_finish_copies(hs_executor *executor)
{
    for (int k = 0; k < executor->copy_count; k++) {
        hs_deferred_copy copy = executor->copies[k];
        if (copy.size == sizeof(uint32_t))
            memcpy(copy.to, copy.from, sizeof(uint32_t));
        else
            memcpy(copy.to, copy.from, copy.size);
    }
    executor->copy_count = 0;
}

/* When few rows are kept of a column that nothing else reads, each is a cache miss. So they are
 * prefetched here, and copied one vector later. */
static void append_stored(hs_executor *executor, char *to, int32_t column,
                          hs_selection_vector *selection)
{
    const hs_walk *walk = &executor->walks[column];
    if (!selection->mask)
        executor->loops.moves->list_selected(
            selection, memset(executor->scratch.mask, 1, executor->count), executor->count);
    if (selection->count > selection->total / 32 ||
        executor->copy_count + selection->count > HS_MAX_COPIES ||
        executor->first + executor->count > walk->extent[0]) {
        hs_take_stored(executor, to, column, selection);
        return;
    }
    int64_t size = executor->scan->columns[column].size;
    const char *data = executor->views[column].data;
    hs_deferred_copy *copies = executor->copies + executor->copy_count;
    for (int k = 0; k < selection->count; k++) {
        copies[k] = (hs_deferred_copy){
            to + k * size, data + (executor->first + selection->indices[k]) * walk->stride[0],
            size};
        hs_prefetch(copies[k].from, 0);
    }
    executor->copy_count += selection->count;
}

static void append_outputs(hs_executor *executor, int32_t index, const hs_rows *rows,
                           hs_selection_vector *selection)
{
    const hs_selector *selector = &executor->scan->selectors[index];
    int32_t segment = hs_selector_segment(executor->scan, index) + 1;
    hs_evaluate(executor, segment, selection->count < selection->total ? selection : NULL);
    for (int32_t k = 0; k < selector->output_count; k++) {
        const hs_output *output = &selector->outputs[k];
        char *to = (char *)rows->outputs[k] + executor->kept[index] * output->size;
        if (output->value == HS_NONE)
            append_stored(executor, to, output->column, selection);
        else
            append_value(executor, to, output, selection,
                         executor->program.segment_of[output->value] == segment);
    }
}

/* Without a condition the selection has no mask, and its rows are listed only if that is needed. */
void hs_select_vector(hs_executor *executor, int32_t selector, const hs_rows *rows)
{
    int32_t where = executor->scan->selectors[selector].where;
    hs_evaluate(executor, hs_selector_segment(executor->scan, selector), NULL);
    hs_selection_vector selection = {NULL, executor->scratch.selected, executor->count,
                                     executor->count};
    if (where != HS_NONE)
        executor->loops.moves->list_selected(&selection, executor->registers[where],
                                             executor->count);
    if (selection.count == 0)
        return;
    append_outputs(executor, selector, rows, &selection);
    if (rows->offsets) {
        int32_t *offsets = rows->offsets + executor->kept[selector];
        for (int k = 0; k < selection.count; k++)
            offsets[k] = (int32_t)executor->first + (selection.mask ? selection.indices[k] : k);
    }
    executor->kept[selector] += selection.count;
}
