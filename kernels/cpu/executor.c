/* Sets up an executor, and runs a tile through it one vector at a time. */
#include "cpu/executor.h"

#include <stdlib.h>

#include "cpu/accumulator.h"
#include "cpu/evaluate.h"
#include "cpu/moments.h"
#include "cpu/prefetch.h"
#include "cpu/reduce.h"
#include "cpu/select.h"
#include "cpu/value_counter.h"

enum {
    MIN_WIDTH = 128,
    LOOKAHEAD = 2, /* how many vectors ahead to prefetch */
    SLOT_BUDGET = 24 * 1024,
    LONG_PROGRAM_BUDGET = 256 * 1024
};

/* Chooses the number of elements in a vector. Long vectors amortise the cost of dispatch, but
 * the slots should fit the L1 cache, or for a long program the L2 cache. */
static int choose_width(const hs_program *program, int64_t elements)
{
    int64_t bytes = program->busy_bytes + 4; /* and a little for the sinks */
    int width = HS_MAX_WIDTH;
    while (width > MIN_WIDTH && width * bytes > (width > 512 ? SLOT_BUDGET : LONG_PROGRAM_BUDGET))
        width /= 2;
    while (width > MIN_WIDTH && width / 2 >= elements)
        width /= 2;
    return width;
}

static bool allocate_vectors(hs_executor *executor)
{
    hs_vector_scratch *scratch = &executor->scratch;
    /* The padding also keeps vectors out of each other's cache sets. */
    int slot_length = executor->slot_length = executor->width + HS_LINE_BYTES;
    return (executor->slots =
                hs_executor_allocate(executor, slot_length, executor->program.slot_bytes)) &&
           (scratch->mask = hs_executor_allocate(executor, slot_length, sizeof *scratch->mask)) &&
           (scratch->flags = hs_executor_allocate(executor, slot_length, sizeof *scratch->flags)) &&
           (scratch->indices =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->indices)) &&
           (scratch->selected =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->selected)) &&
           (scratch->bins = hs_executor_allocate(executor, slot_length, sizeof *scratch->bins)) &&
           (scratch->cells = hs_executor_allocate(executor, slot_length, sizeof *scratch->cells)) &&
           (scratch->values =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->values)) &&
           (scratch->kept = hs_executor_allocate(executor, slot_length, sizeof *scratch->kept)) &&
           (scratch->positions =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->positions)) &&
           (scratch->blocks =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->blocks)) &&
           (scratch->cell_blocks =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->cell_blocks)) &&
           (scratch->bin_runs =
                hs_executor_allocate(executor, slot_length, sizeof *scratch->bin_runs));
}

static bool allocate_lists(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    return (executor->registers =
                hs_executor_allocate(executor, scan->instruction_count, 2 * sizeof(void *))) &&
           (executor->binnings =
                hs_executor_allocate(executor, scan->bins_count, sizeof(hs_bin_method))) &&
           (executor->walks =
                hs_executor_allocate(executor, scan->column_count, sizeof(hs_walk))) &&
           (executor->turned_views =
                hs_executor_allocate(executor, scan->column_count, sizeof(hs_view))) &&
           (executor->kept =
                hs_executor_allocate(executor, scan->selector_count, sizeof(int64_t))) &&
           (executor->accumulators =
                hs_executor_allocate(executor, scan->reducer_count, sizeof(hs_accumulator)));
}

static bool prepare(hs_executor *executor)
{
    const hs_scan *scan = executor->scan;
    if (!hs_program_build(&executor->program, scan, executor->loops.operations, &executor->arena))
        return false;
    executor->width =
        choose_width(&executor->program, hs_product(scan->shape.extent, scan->shape.axes));
    if (!allocate_vectors(executor) || !allocate_lists(executor))
        return false;
    for (int32_t value = 0; value < scan->instruction_count; value++)
        executor->registers[hs_auxiliary_register(scan, value)] =
            &scan->instructions[value].constant;
    for (int32_t k = 0; k < scan->bins_count; k++)
        executor->loops.bins->prepare(&executor->binnings[k], &scan->bins[k]);
    for (int32_t r = 0; r < scan->reducer_count; r++)
        if (!hs_accumulator_open(executor, &executor->accumulators[r], &scan->reducers[r]))
            return false;
    if (!hs_moments_open(executor))
        return false;
    hs_prefetch_open(executor);
    return hs_value_counters_open(executor);
}

hs_executor *hs_executor_open(const hs_scan *scan, const hs_loops *loops)
{
    hs_executor *executor = hs_allocate(1, sizeof *executor);
    if (!executor)
        return NULL;
    executor->scan = scan;
    executor->loops = *loops;
    if (prepare(executor))
        return executor;
    hs_executor_close(executor);
    return NULL;
}

void hs_executor_close(hs_executor *executor)
{
    if (executor)
        hs_arena_free(&executor->arena);
    free(executor);
}

/* Rounds the width down to whole rows, so that a vector is a single row block. If rows are
 * short, it also makes the length a multiple of the widest SIMD register. */
static int vector_length(const hs_executor *executor, const hs_axis_order *order)
{
    int64_t row = order->axes ? order->extent[0] : 1;
    int64_t unit = row * HS_LINE_BYTES <= executor->width ? row * HS_LINE_BYTES
                   : row <= executor->width               ? row
                                                          : 1;
    return executor->width - executor->width % (int)unit;
}

/* Returns the walk of a reducer that adds several long rows to the same cells, or NULL. The
 * vectors then visit the same part of all those rows before they move along (loop blocking), so
 * that the cells stay in the L1 cache. A scan with a selector must keep to C order. */
static const hs_walk *walk_to_follow(const hs_executor *executor)
{
    for (int32_t r = 0; r < executor->scan->reducer_count && !executor->scan->selector_count; r++) {
        const hs_walk *walk = &executor->accumulators[r].walk;
        if (walk->stride[0] && walk->stride[1] == 0 && walk->extent[0] >= 2 * executor->width &&
            walk->extent[1] > 1)
            return walk;
    }
    return NULL;
}

static void run_vector(hs_executor *executor, const hs_tile *tile)
{
    const hs_scan *scan = executor->scan;
    hs_prefetch_start(executor);
    hs_evaluate(executor, HS_SHARED_SEGMENT, NULL);
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        hs_accumulator *accumulator = &executor->accumulators[r];
        if (accumulator->counter.active) {
            hs_value_counter_vector(executor, &accumulator->counter);
        } else {
            hs_evaluate(executor, hs_reducer_segment(r), NULL);
            hs_reduce_vector(executor, accumulator);
        }
        hs_prefetch_some(executor);
    }
    hs_finish_copies(executor);
    for (int32_t s = 0; s < scan->selector_count; s++)
        if (tile->rows[s].outputs) /* see order_statistics.h */
            hs_select_vector(executor, s, &tile->rows[s]);
}

void hs_executor_run(hs_executor *executor, const hs_tile *tile)
{
    const hs_scan *scan = executor->scan;
    int64_t elements = hs_product(tile->box.extent, tile->box.axes);
    hs_axis_order order;
    hs_order_tile(&order, scan, tile);
    for (int32_t r = 0; r < scan->reducer_count; r++) {
        hs_value_counter_enter(executor, r, elements);
        hs_accumulator_enter(executor, &executor->accumulators[r], &tile->box, &order);
    }
    executor->views = order.backwards ? executor->turned_views : tile->views;
    for (int32_t column = 0; column < scan->column_count; column++) {
        if (order.backwards)
            executor->turned_views[column] = hs_turn_view(&tile->views[column], &order);
        hs_walk_start(&executor->walks[column], &order, executor->views[column].strides);
    }
    hs_prefetch_enter(executor);
    for (int32_t s = 0; s < scan->selector_count; s++)
        executor->kept[s] = 0;
    int length = vector_length(executor, &order);
    const hs_walk *walk = walk_to_follow(executor);
    const int64_t *plane = order.interleaved ? order.extent : walk ? walk->extent : NULL;
    int64_t run = plane ? plane[0] : elements;
    int64_t rows = plane ? plane[1] : 1;
    for (int64_t plane_start = 0; plane_start < elements; plane_start += rows * run) {
        for (int64_t start = 0; start < run; start += length) {
            for (int64_t row = 0; row < rows; row++) {
                executor->first = plane_start + row * run + start;
                executor->count = (int)hs_min(length, run - start);
                executor->upcoming = executor->first + length;
                if (rows == 1)
                    executor->upcoming += (LOOKAHEAD - 1) * length;
                else if (!order.interleaved)
                    executor->upcoming += row + LOOKAHEAD < rows ? LOOKAHEAD * run - length
                                                                 : (LOOKAHEAD - rows) * run;
                run_vector(executor, tile);
            }
        }
    }
    hs_finish_copies(executor);
}
