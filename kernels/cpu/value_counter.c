/* Counts the stored values of a narrow column, and later adds them to a histogram. */
#include "cpu/value_counter.h"

#include "cpu/evaluate.h"

enum {
    NO_COLUMN = -1,
    MANY_COLUMNS = -2,
    MAX_COUNTERS = 16, /* each takes a megabyte */
    /* Counting starts once the state has seen this many elements for each value that the column
     * can hold, since a flush visits all of those values. */
    MIN_REPEATS = 8,
    COPY_PADDING = 16,
    SAMPLE = 32
};

/* Combines the columns that two values depend on: none, the same one, or many. */
static int32_t join(int32_t column, int32_t other)
{
    if (column == NO_COLUMN || other == NO_COLUMN)
        return column == NO_COLUMN ? other : column;
    return column == other ? column : MANY_COLUMNS;
}

static int32_t source_of(const int32_t *sources, int32_t value)
{
    return value == HS_NONE ? NO_COLUMN : sources[value];
}

static int32_t column_to_count(const hs_scan *scan, const hs_reducer *reducer,
                               const int32_t *sources)
{
    if (reducer->kept_axes || !reducer->bin_axes || reducer->fold_count != 1 ||
        reducer->folds[0].kind != HS_FOLD_COUNT)
        return HS_NONE;
    int32_t column = join(source_of(sources, reducer->where), source_of(sources, reducer->present));
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        column = join(column, sources[reducer->bin_codes[axis]]);
    int32_t size = column < 0 ? 0 : scan->columns[column].size;
    return size == 1 || size == 2 ? column : HS_NONE;
}

static int32_t value_count(const hs_executor *executor, const hs_value_counter *counter)
{
    return 1 << 8 * executor->scan->columns[counter->column].size;
}

static int64_t copy_stride(const hs_executor *executor, const hs_value_counter *counter)
{
    return value_count(executor, counter) + COPY_PADDING;
}

static int64_t table_bytes(const hs_executor *executor, const hs_value_counter *counter)
{
    return copy_stride(executor, counter) * HS_INTERLEAVE * (int64_t)sizeof *counter->counts;
}

bool hs_value_counters_open(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    int32_t *sources = hs_executor_allocate(executor, scan->instruction_count, sizeof *sources);
    if (!sources)
        return false;
    for (int32_t value = 0; value < scan->instruction_count; value++) {
        const hs_instruction *instruction = &scan->instructions[value];
        bool reads = instruction->op == HS_OP_LOAD || instruction->op == HS_OP_POSITION;
        sources[value] = reads ? instruction->entry : NO_COLUMN;
        for (int k = 0; k < 3; k++)
            sources[value] = join(sources[value], source_of(sources, instruction->operands[k]));
    }
    for (int32_t r = 0, opened = 0; r < scan->reducer_count; r++) {
        hs_value_counter *counter = &executor->accumulators[r].counter;
        counter->column =
            opened < MAX_COUNTERS ? column_to_count(scan, &scan->reducers[r], sources) : HS_NONE;
        if (counter->column == HS_NONE)
            continue;
        counter->counts = hs_executor_allocate(executor, table_bytes(executor, counter), 1);
        if (opened++ == 0)
            executor->substitute_views =
                hs_executor_allocate(executor, scan->column_count, sizeof(hs_view));
        if (!counter->counts || !executor->substitute_views)
            return false;
    }
    return true;
}

void hs_value_counter_begin(const hs_executor *executor, hs_value_counter *counter)
{
    if (counter->pending)
        memset(counter->counts, 0, table_bytes(executor, counter));
    counter->pending = 0;
    counter->seen = 0;
}

void hs_value_counter_enter(hs_executor *executor, int32_t reducer, int64_t elements)
{
    hs_value_counter *counter = &executor->accumulators[reducer].counter;
    if (counter->column == HS_NONE)
        return;
    if (counter->pending + elements > UINT32_MAX)
        hs_value_counter_flush(executor, reducer);
    counter->seen += elements;
    counter->active =
        counter->seen >= MIN_REPEATS * value_count(executor, counter) && elements <= UINT32_MAX;
    counter->pending += counter->active ? elements : 0;
}

HS_INLINE int stored_at(const void *stored, int size, int64_t i)
{
    return size == 1 ? ((const uint8_t *)stored)[i] : ((const uint16_t *)stored)[i];
}

/* With replicated counters, equal neighbours do not wait for each other's increments. Copies of
 * a 16-bit table crowd the cache, though, so the caller uses them only if values repeat. */
HS_INLINE void count_values(uint32_t *counts, bool copies, const void *stored, int size, int count)
{
    int64_t stride = copies ? (1 << 8 * size) + COPY_PADDING : 0;
    int64_t i = 0;
    for (; i + HS_INTERLEAVE <= count; i += HS_INTERLEAVE) {
#pragma GCC unroll 4
        for (int copy = 0; copy < HS_INTERLEAVE; copy++)
            counts[copy * stride + stored_at(stored, size, i + copy)]++;
    }
    for (; i < count; i++)
        counts[stored_at(stored, size, i)]++;
}

static bool repeats_often(const uint16_t *stored, int count)
{
    int equal = 0;
    for (int i = 0; i < SAMPLE && count > SAMPLE; i++)
        equal += stored[i] == stored[i + 1];
    return equal >= SAMPLE / 8;
}

void hs_value_counter_vector(hs_executor *executor, hs_value_counter *counter)
{
    const void *stored = hs_stored(executor, executor->scratch.values, counter->column);
    if (executor->scan->columns[counter->column].size == 1)
        count_values(counter->counts, true, stored, 1, executor->count);
    else if (repeats_often(stored, executor->count))
        count_values(counter->counts, true, stored, 2, executor->count);
    else
        count_values(counter->counts, false, stored, 2, executor->count);
}

/* Adds element i of the vector, as often as it occurred. */
static void add_repeated(const hs_executor *executor, hs_accumulator *accumulator, int i,
                         uint32_t times)
{
    const hs_reducer *reducer = accumulator->reducer;
    const void *const *registers = executor->registers;
    if (reducer->where != HS_NONE && !((const hs_BOOL *)registers[reducer->where])[i])
        return;
    bool missing = false;
    for (int k = 0; k < accumulator->presence.count; k++) {
        const void *present = registers[accumulator->presence.values[k]];
        hs_type type = accumulator->presence.types[k];
        missing |= type == HS_BOOL  ? !((const hs_BOOL *)present)[i]
                   : type == HS_F32 ? isnan(((const float *)present)[i])
                                    : isnan(((const double *)present)[i]);
    }
    for (int axis = 0; axis < reducer->bin_axes; axis++)
        missing |= ((const int32_t *)registers[reducer->bin_codes[axis]])[i] == HS_BIN_MISSING;
    if (missing) {
        accumulator->tallies.missing += times;
        return;
    }
    int64_t cell = 0;
    bool within = true;
    for (int axis = 0; axis < reducer->bin_axes; axis++) {
        int32_t code = ((const int32_t *)registers[reducer->bin_codes[axis]])[i];
        bool outside = (uint32_t)code >= (uint32_t)reducer->bin_counts[axis];
        if (code == HS_BIN_UNDERFLOW)
            accumulator->tallies.underflow[axis] += times;
        else if (outside)
            accumulator->tallies.overflow[axis] += times;
        within &= !outside;
        cell = within ? cell * reducer->bin_counts[axis] + code : 0;
    }
    accumulator->state.words[cell] += within ? times : 0;
}

/* Makes the counted column read from `values`. The other columns read zeros, because the shared
 * segment may load them for results that this reducer does not use. */
static void substitute_columns(hs_executor *executor, int32_t counted_column, const void *values)
{
    static const uint64_t zero = 0;
    for (int32_t column = 0; column < executor->scan->column_count; column++) {
        int64_t stride = column == counted_column ? executor->scan->columns[column].size : 0;
        executor->substitute_views[column].data = column == counted_column ? values : &zero;
        executor->walks[column] = (hs_walk){2, {executor->width, 1}, {stride, 0}};
    }
    executor->views = executor->substitute_views;
    executor->first = 0;
}

/* Takes up to one vector of the values that occurred, from *next on, with their counts, and
 * zeroes those counters. Returns the number of values. */
static int drain(const hs_executor *executor, const hs_value_counter *counter, int32_t *next,
                 void *stored, uint32_t *repeats)
{
    int32_t values = value_count(executor, counter);
    int count = 0;
    for (; *next < values && count < executor->width; ++*next) {
        repeats[count] = 0;
        for (int copy = 0; copy < HS_INTERLEAVE; copy++) {
            uint32_t *counted = &counter->counts[copy * copy_stride(executor, counter) + *next];
            repeats[count] += *counted;
            if (*counted) /* a page that is never written takes no memory */
                *counted = 0;
        }
        if (values == 1 << 8)
            ((uint8_t *)stored)[count] = (uint8_t)*next;
        else
            ((uint16_t *)stored)[count] = (uint16_t)*next;
        count += repeats[count] != 0;
    }
    return count;
}

void hs_value_counter_flush(hs_executor *executor, int32_t reducer)
{
    hs_accumulator *accumulator = &executor->accumulators[reducer];
    hs_value_counter *counter = &accumulator->counter;
    if (!counter->pending)
        return;
    counter->pending = 0;
    void *stored = executor->scratch.kept;
    uint32_t *repeats = (uint32_t *)executor->scratch.cells;
    substitute_columns(executor, counter->column, stored);
    for (int32_t next = 0;
         (executor->count = drain(executor, counter, &next, stored, repeats)) > 0;) {
        hs_evaluate(executor, HS_SHARED_SEGMENT, NULL);
        hs_evaluate(executor, hs_reducer_segment(reducer), NULL);
        for (int i = 0; i < executor->count; i++)
            add_repeated(executor, accumulator, i, repeats[i]);
    }
}
