/* A reducer's state between `begin` and `end`: its layout, its replicas, and merging. */
#include "cpu/accumulator.h"

#include "cpu/moments.h"
#include "cpu/reduce/presence.h"
#include "cpu/value_counter.h"

enum {
    MAX_NARROW_BOUND = 1 << 16,
    MAX_STRIP_BINS = HS_STRIP_WORDS / 32,
    MAX_REPLICATED_BINS = 4096,
    /* If each cell takes fewer elements than this in the whole scan, converting the layout would
     * cost more than it saves. */
    MIN_DEPTH = 8
};

static hs_addend addend_of(const hs_fold *fold, const hs_fold_source *source)
{
    hs_type type = source->type;
    switch (fold->kind) {
    case HS_FOLD_COUNT:
        return HS_ADD_ONE;
    case HS_FOLD_SUM_INT:
        if (type == HS_I16 || type == HS_U16)
            return type == HS_I16 ? HS_ADD_I16 : HS_ADD_U16;
        if (type == HS_U32)
            return HS_ADD_U32;
        return hs_type_size(type) == 1 ? HS_ADD_BOOL : type == HS_I32 ? HS_ADD_I32 : HS_ADD_I64;
    case HS_FOLD_SUM_FLOAT:
        return HS_ADD_F64;
    case HS_FOLD_SUM_PAIR:
        return HS_ADD_PAIR;
    case HS_FOLD_SUM_EXACT:
        return HS_ADD_EXACT;
    default:
        return fold->kind >= HS_FOLD_ARGMAX ? HS_ADD_ARG : HS_ADD_KEY;
    }
}

/* A loop may prefetch for itself only if it is about as slow as the memory. That rules out the
 * quick loops that prepare a scatter, and sums of integers that follow a pass to apply a mask. */
static void plan_prefetching(hs_accumulator *accumulator)
{
    const hs_reducer *reducer = accumulator->reducer;
    bool has_mask = reducer->where != HS_NONE;
    for (int test = 0; test < accumulator->presence.count; test++)
        has_mask |= accumulator->presence.types[test] == HS_BOOL;
    for (int k = 0; k < reducer->fold_count && !reducer->bin_axes; k++)
        if (!has_mask || accumulator->addends[k] >= HS_ADD_F64)
            accumulator->prefetching |= 1U << k;
}

static bool plan_folds(hs_executor *executor, hs_accumulator *accumulator)
{
    const hs_reducer *reducer = accumulator->reducer;
    const hs_presence_tests tests = hs_presence_tests_of(executor->scan, reducer);
    double **summands = &executor->scratch.summands;
    for (int k = 0; k < reducer->fold_count; k++) {
        accumulator->sources[k] = hs_fold_source_of(executor->scan, &tests, &reducer->folds[k]);
        accumulator->addends[k] = addend_of(&reducer->folds[k], &accumulator->sources[k]);
        accumulator->exact |= accumulator->addends[k] == HS_ADD_EXACT;
        if ((accumulator->sources[k].factor_count || reducer->product_folds) && !*summands &&
            !(*summands = hs_executor_allocate(executor, executor->slot_length,
                                               HS_MAX_FACTORS * sizeof(double))))
            return false;
    }
    hs_plan_presence(accumulator, &tests);
    plan_prefetching(accumulator);
    return true;
}

/* Returns the most that one element can add to fold k, or 0 if the fold cannot use 32-bit sums. */
static int64_t narrow_bound(const hs_accumulator *accumulator, int k)
{
    uint64_t bound = accumulator->reducer->folds[k].bound;
    if (accumulator->addends[k] == HS_ADD_ONE)
        return 1;
    return accumulator->addends[k] <= HS_ADD_I32 && bound <= MAX_NARROW_BOUND ? (int64_t)bound : 0;
}

/* Returns the depth of a box: the number of its elements that go to each kept cell. */
static int64_t depth_of(const hs_reducer *reducer, const int64_t *extent, int axes)
{
    int64_t depth = 1;
    for (int axis = 0; axis < axes; axis++)
        depth *= hs_has_axis(reducer->kept_axes, axis) ? 1 : extent[axis];
    return depth;
}

/* The bits that a value does not need are shared evenly between the count and the sum's growth. */
static void choose_packing(hs_accumulator *accumulator)
{
    const hs_reducer *reducer = accumulator->reducer;
    accumulator->replicas.packed = HS_NONE;
    for (int k = 0; k < 2 && reducer->bin_axes && reducer->fold_count == 2; k++) {
        uint64_t bound = reducer->folds[k].bound;
        if (reducer->folds[k].kind == HS_FOLD_SUM_INT && bound > 0 && bound <= UINT32_MAX &&
            accumulator->addends[!k] == HS_ADD_ONE) {
            accumulator->replicas.packed = k;
            accumulator->replicas.count_bit = 64 - __builtin_clzll(bound) / 2;
        }
    }
}

bool hs_accumulator_open(hs_executor *executor, hs_accumulator *accumulator,
                         const hs_reducer *reducer)
{
    int64_t bins = hs_cell_count(reducer, NULL, 0);
    accumulator->reducer = reducer;
    accumulator->bin_count = (int32_t)hs_min(bins, INT32_MAX);
    if (!plan_folds(executor, accumulator))
        return false;
    if (reducer->bin_axes && reducer->kept_axes && bins <= MAX_STRIP_BINS) {
        for (accumulator->strip = HS_MAX_WIDTH; accumulator->strip * bins > HS_STRIP_WORDS;)
            accumulator->strip /= 2;
        if (!executor->scratch.strip && !(executor->scratch.strip = hs_executor_allocate(
                                              executor, HS_STRIP_WORDS, sizeof(uint64_t))))
            return false;
    }
    hs_replicas *replicas = &accumulator->replicas;
    if (reducer->bin_axes)
        replicas->capacity = bins <= MAX_REPLICATED_BINS ? HS_INTERLEAVE * (int32_t)bins : 0;
    else if (reducer->kept_axes & (reducer->kept_axes - 1))
        replicas->capacity = (int32_t)hs_max(executor->width, HS_RUN_COPIES * HS_SHORT_KEPT_RUN);
    else
        replicas->capacity = reducer->kept_axes ? HS_RUN_COPIES * HS_SHORT_KEPT_RUN : 0;
    choose_packing(accumulator);
    replicas->words =
        hs_executor_allocate(executor, replicas->capacity, reducer->words * sizeof(uint64_t));
    return replicas->words != NULL;
}

static void clear_replicas(hs_accumulator *accumulator)
{
    hs_replicas *replicas = &accumulator->replicas;
    for (int32_t word = 0; word < accumulator->reducer->words; word++)
        memset(replicas->words + word * replicas->capacity, 0,
               replicas->cells.copies * sizeof(uint64_t) * replicas->cells.count);
    replicas->cells = (hs_cell_range){0};
    replicas->depth = 0;
}

bool hs_accumulator_begin(hs_executor *executor, hs_accumulator *accumulator, const hs_state *state)
{
    const hs_reducer *reducer = accumulator->reducer;
    const hs_shape *shape = &executor->scan->shape;
    if (state->cells >= INT32_MAX)
        return hs_fail("a thread cannot add to %lld cells at once: the limit is 2^31",
                       (long long)state->cells);
    /* A run that failed may have left additions pending, which must not reach this state. */
    clear_replicas(accumulator);
    hs_value_counter_begin(executor, &accumulator->counter);
    accumulator->state = *state;
    memset(state->words, 0, state->cells * reducer->words * sizeof *state->words);
    bool deep = depth_of(reducer, shape->extent, shape->axes) >= MIN_DEPTH;
    accumulator->layout = deep ? HS_LAYOUT_EMPTY : HS_LAYOUT_PLAIN;
    accumulator->common_count = 0;
    accumulator->narrow_depth = INT64_MAX;
    accumulator->narrow = 0;
    for (int k = 0; k < reducer->fold_count; k++) {
        int64_t bound = narrow_bound(accumulator, k);
        if (bound)
            accumulator->narrow_depth = hs_min(accumulator->narrow_depth, INT32_MAX / bound);
        if (bound || (accumulator->addends[k] == HS_ADD_KEY &&
                      hs_type_size(accumulator->sources[k].type) <= 4))
            accumulator->narrow |= 1U << k;
    }
    hs_moments_begin(accumulator);
    return true;
}

/* Sets the strides of a state's kept cells, which are 0 along reduced axes. Returns the kept
 * cell at which the box starts. */
static int64_t locate(int64_t *strides, const hs_reducer *reducer, const hs_state *state,
                      const hs_box *box)
{
    int64_t origin = 0;
    int64_t cells = 1;
    for (int axis = box->axes - 1; axis >= 0; axis--) {
        strides[axis] = 0;
        if (!hs_has_axis(reducer->kept_axes, axis))
            continue;
        strides[axis] = cells;
        origin += (box->start[axis] - state->box.start[axis]) * cells;
        cells *= state->box.extent[axis];
    }
    return origin;
}

void hs_accumulator_enter(hs_executor *executor, hs_accumulator *accumulator, const hs_box *box,
                          const hs_axis_order *order)
{
    const hs_reducer *reducer = accumulator->reducer;
    hs_walk *walk = &accumulator->walk;
    int64_t strides[HS_MAX_AXES];
    accumulator->origin = locate(strides, reducer, &accumulator->state, box);
    for (int axis = 0; axis < box->axes; axis++) {
        if (hs_has_axis(order->backwards, axis)) {
            accumulator->origin += strides[axis] * (box->extent[axis] - 1);
            strides[axis] = -strides[axis];
        }
    }
    hs_walk_start(walk, order, strides);
    accumulator->counted = false;
    if (accumulator->layout == HS_LAYOUT_PLAIN)
        return;
    int64_t depth = depth_of(reducer, box->extent, box->axes);
    accumulator->narrow_depth -= depth;
    if (walk->stride[0] != 1 || walk->extent[0] < HS_SHORT_KEPT_RUN ||
        accumulator->narrow_depth < 0 || (reducer->bin_axes && !accumulator->strip)) {
        hs_restore_layout(executor, accumulator);
        return;
    }
    accumulator->counted = !reducer->bin_axes && hs_cell_count(reducer, box->extent, box->axes) ==
                                                     accumulator->state.cells;
    if (accumulator->layout == HS_LAYOUT_EMPTY)
        accumulator->full =
            accumulator->counted && reducer->where == HS_NONE && reducer->present == HS_NONE;
    accumulator->layout = HS_LAYOUT_VERTICAL;
    accumulator->common_count += accumulator->counted ? depth : 0;
}

/* Widens 32-bit sums to 64 bits in place. The upper half of the sums moves first, since its
 * destination lies past all of the 32-bit values, and then the same is done for the lower half. */
static void widen_sums(const hs_executor *executor, uint64_t *words, int64_t cells)
{
    hs_operation *widen = executor->loops.operations->of_opcode[HS_OP_TO_I64_I32][0];
    for (int64_t half = (cells + 1) / 2; cells > 1; cells = half, half = (half + 1) / 2)
        widen(words + half, (int32_t *)words + half, NULL, NULL, (int)(cells - half));
    int32_t first = 0;
    memcpy(&first, words, sizeof first);
    words[0] = (uint64_t)first;
}

void hs_widen_fold(const hs_executor *executor, hs_accumulator *accumulator, int k)
{
    const hs_fold *fold = &accumulator->reducer->folds[k];
    const hs_state *state = &accumulator->state;
    hs_extreme_input narrow = {.kind = fold->kind,
                               .words = state->words + fold->word * state->cells,
                               .type = accumulator->sources[k].type,
                               .full = accumulator->full};
    if (hs_sums_flags(accumulator, k))
        executor->loops.folds->carry_bytes(narrow.words, state->cells, 0, state->cells);
    if (fold->kind >= HS_FOLD_MAX)
        executor->loops.extremes->widen(&narrow, state->cells);
    else
        widen_sums(executor, narrow.words, state->cells);
    accumulator->narrow &= ~(1U << k);
}

/* Reorders each strip from bin by bin to cell by cell, which is the plain order. */
static void transpose_strips(const hs_executor *executor, const hs_accumulator *accumulator,
                             uint64_t *words)
{
    int64_t bins = accumulator->bin_count;
    int64_t kept_cells = accumulator->state.cells / bins;
    uint64_t *rows = executor->scratch.strip;
    for (int64_t start = 0; start < kept_cells; start += accumulator->strip) {
        int64_t width = hs_min(accumulator->strip, kept_cells - start);
        uint64_t *strip = words + start * bins;
        memcpy(rows, strip, width * bins * sizeof *rows);
        for (int64_t cell = 0; cell < width; cell++)
            for (int64_t bin = 0; bin < bins; bin++)
                strip[cell * bins + bin] = rows[bin * width + cell];
    }
}

void hs_restore_layout(hs_executor *executor, hs_accumulator *accumulator)
{
    const hs_reducer *reducer = accumulator->reducer;
    const hs_state *state = &accumulator->state;
    if (accumulator->layout == HS_LAYOUT_VERTICAL) {
        hs_flush_bundles(executor, accumulator);
        for (int k = 0; k < reducer->fold_count; k++) {
            uint64_t *words = state->words + reducer->folds[k].word * state->cells;
            if (accumulator->narrow >> k & 1)
                hs_widen_fold(executor, accumulator, k);
            if (reducer->folds[k].kind == HS_FOLD_COUNT && accumulator->common_count)
                executor->loops.operations->of_opcode[HS_OP_ADD_I64][HS_SECOND_SCALAR](
                    words, words, &accumulator->common_count, NULL, (int)state->cells);
        }
        for (int32_t word = 0; word < reducer->words && accumulator->strip; word++)
            transpose_strips(executor, accumulator, state->words + word * state->cells);
    }
    accumulator->layout = HS_LAYOUT_PLAIN;
}

static void merge_run(const hs_executor *executor, const hs_reducer *reducer, hs_fold_span into,
                      hs_fold_span from, int64_t cells)
{
    for (int k = 0; k < reducer->fold_count; k++) {
        const hs_fold *fold = &reducer->folds[k];
        executor->loops.folds->merge(
            fold, (hs_fold_span){into.words + fold->word * into.plane, into.plane, into.stride},
            (hs_fold_span){from.words + fold->word * from.plane, from.plane, 1}, cells);
    }
}

/* Whether another vector could make a packed sum reach the bits of its count. */
static bool is_nearly_full(const hs_replicas *replicas)
{
    return replicas->packed != HS_NONE && replicas->depth + HS_MAX_WIDTH / HS_INTERLEAVE >
                                              INT64_C(1) << (63 - replicas->count_bit);
}

void hs_retarget_replicas(hs_executor *executor, hs_accumulator *accumulator, hs_cell_range cells)
{
    hs_replicas *replicas = &accumulator->replicas;
    const hs_state *state = &accumulator->state;
    const hs_fold *folds = accumulator->reducer->folds;
    hs_cell_range held = replicas->cells;
    if (!memcmp(&held, &cells, sizeof cells) && !is_nearly_full(replicas))
        return;
    if (accumulator->moments.bundles.words == replicas->words)
        hs_flush_bundles(executor, accumulator);
    if (replicas->packed == HS_NONE) {
        for (int32_t copy = 0; copy < held.copies; copy++)
            merge_run(executor, accumulator->reducer,
                      (hs_fold_span){state->words + held.first, state->cells, held.stride},
                      (hs_fold_span){replicas->words + copy * held.count, replicas->capacity, 1},
                      held.count);
        clear_replicas(accumulator);
    } else if (held.copies) {
        int32_t sum = folds[replicas->packed].word;
        executor->loops.folds->unpack_counted(
            state->words + sum * state->cells + held.first,
            state->words + folds[!replicas->packed].word * state->cells + held.first,
            replicas->words + sum * replicas->capacity, held.count, replicas->count_bit);
        replicas->depth = 0;
    }
    replicas->cells = cells;
}

void hs_merge_states(hs_executor *executor, const hs_reducer *reducer, const hs_state *into,
                     const hs_state *from)
{
    int64_t strides[HS_MAX_AXES];
    int64_t origin = locate(strides, reducer, into, &from->box);
    int64_t bins = hs_cell_count(reducer, NULL, 0);
    /* The cells of `from` form contiguous runs within `into`. A run spans the inner axes, up to
     * and including the first on which `from` is shorter. */
    int outer = from->box.axes;
    int64_t run = bins;
    for (bool whole = true; outer > 0 && whole;) {
        if (!strides[--outer])
            continue;
        run *= from->box.extent[outer];
        whole = from->box.extent[outer] == into->box.extent[outer];
    }
    for (int64_t done = 0, runs = 0; done < from->cells; done += run, runs++) {
        int64_t cell = origin;
        int64_t rest = runs;
        for (int axis = outer - 1; axis >= 0 && rest; axis--) {
            if (!strides[axis])
                continue;
            cell += rest % from->box.extent[axis] * strides[axis];
            rest /= from->box.extent[axis];
        }
        merge_run(executor, reducer, (hs_fold_span){into->words + cell * bins, into->cells, 1},
                  (hs_fold_span){from->words + done, from->cells, 1}, run);
    }
}
