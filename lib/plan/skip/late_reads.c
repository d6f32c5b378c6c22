/* A backward sweep over the program finds the fetches that cannot be late, and a forward one finds
 * the late fetches on which each value depends. */
#include "plan/skip/late_reads.h"

enum {
    LATE_BITS = 63,
    LEAST_SHARE = 8 /* Testing first pays only if one byte in this many is read late. */
};
enum { IN_CONDITION = 1, UNCONDITIONAL = 2 };

typedef struct {
    const hs_task *task;
    const hs_fetches *fetches;
    hs_late_reads *late;
    uint64_t *of_value, *of_column; /* First the uses, as above, and then the bits of fetches. */
} planner;

static uint64_t meet(uint64_t *sets, int32_t index, uint64_t added)
{
    return index == HS_NONE ? 0 : (sets[index] |= added);
}

/* Adds to the sets of the values and columns that a sink takes, and returns their union. */
static uint64_t meet_inputs(const planner *p, int32_t sink, uint64_t added)
{
    const hs_scan *scan = &p->task->scan;
    uint64_t all = 0;
    if (sink >= scan->reducer_count) {
        const hs_selector *selector = &scan->selectors[sink - scan->reducer_count];
        for (int32_t k = 0; k < selector->output_count; k++)
            all |= meet(p->of_value, selector->outputs[k].value, added) |
                   meet(p->of_column, selector->outputs[k].column, added);
        return all;
    }
    const hs_reducer *reducer = &scan->reducers[sink];
    for (int32_t k = 0; k < reducer->bin_axes; k++)
        all |= meet(p->of_value, reducer->bin_codes[k], added);
    for (int32_t k = 0; k < reducer->fold_count; k++)
        all |= meet(p->of_value, reducer->folds[k].value, added) |
               meet(p->of_value, reducer->folds[k].position, added);
    return all | meet(p->of_value, reducer->present, added);
}

static void find_early_fetches(const planner *p)
{
    const hs_scan *scan = &p->task->scan;
    for (int32_t sink = 0; sink < hs_sink_count(scan); sink++) {
        if (meet(p->of_value, hs_condition_of(p->task, sink), IN_CONDITION))
            continue;
        meet_inputs(p, sink, UNCONDITIONAL);
        p->late->least = HS_NEEDS_SCAN;
    }
    for (int32_t value = scan->instruction_count - 1; value >= 0; value--) {
        const hs_instruction *at = &scan->instructions[value];
        for (int k = 0; k < 3; k++)
            meet(p->of_value, at->operands[k], p->of_value[value]);
        meet(p->of_column, hs_names_column(at) ? at->entry : HS_NONE, p->of_value[value]);
    }
    for (int32_t c = 0; c < scan->column_count; c++) {
        int32_t f = p->fetches->of_column[c];
        if (f == HS_NONE || !p->of_column[c])
            continue;
        p->late->bits[f] = HS_NEEDS_SCAN;
        p->late->tested[f] |= p->of_column[c] & IN_CONDITION;
    }
}

/* Gives each remaining fetch from a file its bit. Returns whether they are worth reading late. */
static bool assign_bits(const planner *p)
{
    double late_bytes = 0;
    double tested_bytes = 0;
    for (int32_t f = 0, count = 0; f < p->fetches->list.count; f++) {
        const hs_fetch *fetch = &p->fetches->list.items[f];
        double bytes = (double)hs_fetch_bytes(fetch, p->task->scan.shape.extent);
        bool is_late = fetch->layout && !p->late->bits[f];
        p->late->bits[f] = is_late ? HS_NEEDS_SCAN << (1 + count++ % LATE_BITS) : HS_NEEDS_SCAN;
        late_bytes += is_late ? bytes : 0;
        tested_bytes += p->late->tested[f] ? bytes : 0;
    }
    return late_bytes > 0 && late_bytes * LEAST_SHARE >= late_bytes + tested_bytes;
}

static void spread_bits(const planner *p)
{
    const hs_scan *scan = &p->task->scan;
    for (int32_t c = 0; c < scan->column_count; c++)
        p->of_column[c] = meet(p->late->bits, p->fetches->of_column[c], 0);
    for (int32_t value = 0; value < scan->instruction_count; value++) {
        const hs_instruction *at = &scan->instructions[value];
        p->of_value[value] = hs_names_column(at) ? p->of_column[at->entry] : 0;
        for (int k = 0; k < 3; k++)
            p->of_value[value] |= meet(p->of_value, at->operands[k], 0);
    }
}

/* Makes the subtask of the distinct conditions, and notes what each one's sinks need. */
static bool list_conditions(hs_arena *arena, const planner *p)
{
    const hs_scan *scan = &p->task->scan;
    hs_late_reads *late = p->late;
    const hs_axis_set *axes = hs_value_axes(arena, p->task);
    int32_t *numbers = HS_NEW(arena, int32_t, scan->instruction_count); /* counted from 1 */
    int32_t *conditions = HS_NEW(arena, int32_t, hs_sink_count(scan));
    late->needs = HS_NEW(arena, uint64_t, hs_sink_count(scan));
    if (!axes || !numbers || !conditions || !late->needs)
        return false;
    int32_t count = 0;
    for (int32_t sink = 0; sink < hs_sink_count(scan); sink++) {
        int32_t condition = hs_condition_of(p->task, sink);
        uint64_t needs = HS_NEEDS_SCAN | meet_inputs(p, sink, 0);
        if (condition == HS_NONE || needs == late->least)
            continue;
        if (!numbers[condition]) {
            conditions[count] = condition;
            numbers[condition] = ++count;
        }
        late->needs[numbers[condition] - 1] |= needs;
        late->most |= needs;
        late->axes |= axes[condition];
    }
    return hs_extract_subtask(arena, p->task, conditions, count, HS_COUNT_TRUE, &late->conditions);
}

bool hs_plan_late_reads(hs_arena *arena, const hs_task *task, const hs_fetches *fetches,
                        hs_late_reads *late)
{
    *late = (hs_late_reads){.fetches = {.list = fetches->list},
                            .tested = HS_NEW(arena, bool, fetches->list.count),
                            .bits = HS_NEW(arena, uint64_t, fetches->list.count)};
    planner p = {.task = task,
                 .fetches = fetches,
                 .late = late,
                 .of_value = HS_NEW(arena, uint64_t, task->scan.instruction_count),
                 .of_column = HS_NEW(arena, uint64_t, task->scan.column_count)};
    if (!late->tested || !late->bits || !p.of_value || !p.of_column)
        return false;
    find_early_fetches(&p);
    if (!assign_bits(&p))
        return true;
    spread_bits(&p);
    if (!list_conditions(arena, &p))
        return false;
    int32_t columns = late->conditions.task.scan.column_count;
    late->fetches.of_column = HS_NEW(arena, int32_t, columns);
    /* A condition that cannot save a read is not tested. */
    memset(late->tested, 0, (size_t)fetches->list.count * sizeof *late->tested);
    for (int32_t c = 0; late->fetches.of_column && c < columns; c++) {
        int32_t f = late->fetches.of_column[c] =
            fetches->of_column[late->conditions.whole_columns[c]];
        if (f != HS_NONE)
            late->tested[f] = true;
    }
    return late->fetches.of_column;
}
