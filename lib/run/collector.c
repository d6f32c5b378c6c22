/* Tags kept rows with their position in the input, so that the store can put them in order. Rows
 * that come from one consecutive stretch of the input share a tag, which is called a run. */
#include "run/collector.h"

#include "plan/box.h"
#include "run/distinct/set.h"

/* Thousands of selectors take small steps, and each then needs few runs. */
static int64_t most_runs(const hs_collector *collector)
{
    return hs_min(hs_max(collector->capacity / 8, 16), 4096);
}

bool hs_collector_init(hs_collector *collector, hs_arena *arena, int64_t most)
{
    /* A condition may keep few rows. With twice the space, those of many boxes fit in one block
     * before the worst case of the next box forces a flush. */
    collector->capacity = collector->density ? most : 2 * most;
    collector->buffers = HS_NEW(arena, char *, collector->result->column_count);
    collector->cursors = HS_NEW(arena, void *, collector->result->column_count);
    return collector->buffers && collector->cursors;
}

void hs_collector_lay_out(hs_collector *collector, hs_suballocator *host)
{
    for (int32_t k = 0; k < collector->result->column_count; k++)
        collector->buffers[k] =
            hs_suballocate(host, collector->capacity * collector->result->sizes[k]);
    collector->offsets =
        HS_SUBALLOCATE(host, int32_t, collector->density ? 0 : collector->capacity / 2);
    collector->runs = HS_SUBALLOCATE(host, hs_run, most_runs(collector));
}

static void point_at_row(hs_collector *collector, int64_t row)
{
    for (int32_t k = 0; k < collector->result->column_count; k++)
        collector->cursors[k] = collector->buffers[k] + row * collector->result->sizes[k];
}

/* A result without a store keeps every element, so a run's position is the index of its row. */
static void copy_to_columns(const hs_collector *collector, int64_t run_count)
{
    const hs_sink_result *result = collector->result;
    for (int32_t k = 0; k < result->column_count; k++) {
        const char *from = collector->cursors[k];
        int64_t size = result->sizes[k];
        for (const hs_run *run = collector->runs; run < collector->runs + run_count; run++) {
            memcpy((char *)result->columns[k] + run->position * size, from,
                   (size_t)(run->rows * size));
            from += run->rows * size;
        }
    }
}

static bool store_block(hs_collector *collector)
{
    int64_t rows = collector->rows - collector->stored;
    int64_t run_count = collector->run_count;
    point_at_row(collector, collector->stored);
    collector->stored = collector->rows;
    collector->run_count = 0;
    if (collector->result->set)
        return hs_tuple_set_add(collector->result->set, collector->cursors, 1, rows);
    if (!collector->result->store) {
        copy_to_columns(collector, run_count);
        return true;
    }
    return rows == 0 || hs_store_add(collector->result->store, collector->cursors, rows,
                                     collector->runs, run_count);
}

bool hs_collector_flush(hs_collector *collector)
{
    bool ok = store_block(collector);
    collector->stored = collector->rows = 0;
    return ok;
}

static int64_t line_length(const hs_collector *collector, const hs_box *box)
{
    return hs_line_length(&collector->shape, box, collector->split_axis);
}

bool hs_collector_needs_offsets(const hs_collector *collector, const hs_box *box)
{
    return collector->ordered && !collector->density &&
           line_length(collector, box) < hs_box_elements(box);
}

bool hs_collector_reserve(hs_collector *collector, const hs_box *box, int64_t most, hs_rows *space)
{
    if (collector->rows + most > collector->capacity && !hs_collector_flush(collector))
        return false;
    point_at_row(collector, collector->rows);
    space->outputs = collector->cursors;
    space->offsets = hs_collector_needs_offsets(collector, box) ? collector->offsets : NULL;
    return true;
}

/* The runs of a block must be in rising order, so one that is not starts a new block. */
static bool add_run(hs_collector *collector, hs_run run)
{
    int64_t count = collector->run_count;
    bool follows = count == 0 || collector->runs[count - 1].position < run.position;
    if ((!follows || count == most_runs(collector)) && !store_block(collector))
        return false;
    collector->runs[collector->run_count++] = run;
    collector->rows += run.rows;
    return true;
}

/* Counts the sorted offsets below `end` by exponential search. The first must be below it. */
static int64_t count_below(const int32_t *offsets, int64_t count, int64_t end)
{
    int64_t last = 0;
    int64_t span = 1;
    for (; last + span < count && offsets[last + span] < end; span *= 2)
        last += span;
    for (span /= 2; span > 0; span /= 2)
        last += last + span < count && offsets[last + span] < end ? span : 0;
    return last + 1;
}

bool hs_collector_commit(hs_collector *collector, const hs_box *box, int64_t earlier, int64_t count)
{
    if (!collector->ordered) {
        collector->rows += count;
        return true;
    }
    /* If a condition selects rows from a box of one line, their true offsets are not needed.
     * Numbering them from the box's start gives positions that sort the same way. */
    bool by_offset = hs_collector_needs_offsets(collector, box);
    int64_t density = hs_max(collector->density, 1);
    int64_t length = line_length(collector, box) * density;
    for (int64_t row = 0; row < count;) {
        int64_t offset = by_offset ? collector->offsets[row] : earlier + row;
        int64_t line_end = (offset / length + 1) * length;
        hs_run run = {
            .position = hs_flat_position(&collector->shape, box, offset / density) * density +
                        offset % density,
            .rows = by_offset ? count_below(collector->offsets + row, count - row, line_end)
                              : hs_min(count - row, line_end - offset),
        };
        if (!add_run(collector, run))
            return false;
        row += run.rows;
    }
    return true;
}
