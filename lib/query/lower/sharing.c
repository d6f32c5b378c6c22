/* Merges the reducers of a scan that differ only in their folds. */
#include "query/lower/sharing.h"

#include "common/finish.h"

/* Cells of so few elements take longer to finish than to fold, and a GPU finishes a lone statistic
 * without ever storing its folds. */
enum { SHALLOW_CELL = 4 };

typedef struct {
    hs_job *job;
    const hs_scan *scan;
    hs_reducer *reducers;
    hs_sink_result *results;
    int32_t count;
    hs_arena arena;
    hs_map latest; /* by what its sinks must have in common: the newest reducer */
} sharing;

/* Says whether `fold` has the sum, the count or the extreme of `wanted`. A compensated sum of
 * float32 serves as their plain sum too, since it cannot overflow. */
static bool serves(const hs_scan *scan, const hs_fold *fold, const hs_fold *wanted)
{
    if (fold->kind == HS_FOLD_SUM_PAIR && wanted->kind == HS_FOLD_SUM_FLOAT)
        return scan->instructions[fold->value].op == HS_OP_TO_F64_F32 &&
               scan->instructions[fold->value].operands[0] == wanted->value;
    return fold->kind == wanted->kind && fold->value == wanted->value &&
           fold->position == wanted->position && fold->limb_bits == wanted->limb_bits &&
           fold->limbs == wanted->limbs;
}

static const hs_fold *find_fold(const hs_scan *scan, const hs_reducer *reducer,
                                const hs_fold *wanted)
{
    for (int k = 0; k < reducer->fold_count; k++)
        if (serves(scan, &reducer->folds[k], wanted))
            return &reducer->folds[k];
    return NULL;
}

/* Adds those of another reducer's folds that this one lacks. Returns false, with nothing changed,
 * if they do not fit. */
static bool add_folds(const hs_scan *scan, hs_reducer *reducer, const hs_reducer *other)
{
    hs_reducer both = *reducer;
    for (const hs_fold *fold = other->folds; fold < other->folds + other->fold_count; fold++) {
        uint32_t is_product = other->product_folds >> (fold - other->folds) & 1;
        const hs_fold *found = find_fold(scan, &both, fold);
        if (found) {
            /* A statistic that is no moment needs this very sum. */
            both.product_folds &= ~((1 - is_product) << (found - both.folds));
            continue;
        }
        int k = 0;
        while (k < both.fold_count && !serves(scan, fold, &both.folds[k]))
            k++;
        if (k == HS_MAX_FOLDS)
            return false;
        both.folds[k] = *fold;
        both.product_folds |= is_product << k;
        both.fold_count += k == both.fold_count;
    }
    both.words = 0;
    for (int k = 0; k < both.fold_count; k++) {
        both.folds[k].word = both.words;
        both.words += hs_fold_words(&both.folds[k]);
    }
    *reducer = both;
    return true;
}

static bool may_share(const hs_sink *sink)
{
    int64_t depth = 1;
    for (int axis = 0; axis < sink->shape.axes; axis++)
        depth *= hs_has_axis(sink->reducer.kept_axes, axis) ? 1 : sink->shape.extent[axis];
    return sink->may_share && depth > SHALLOW_CELL;
}

static hs_entry *entry_of(sharing *state, const hs_sink *sink)
{
    const hs_reducer *reducer = &sink->reducer;
    int32_t key[6 + 2 * HS_MAX_BIN_AXES] = {
        sink->request.shared,        sink->request.streamed, sink->request.transposed[1] > 0,
        (int32_t)reducer->kept_axes, reducer->where,         reducer->present};
    int length = 6;
    for (int axis = 0; axis < reducer->bin_axes; axis++) {
        key[length++] = reducer->bin_codes[axis];
        key[length++] = reducer->bin_counts[axis];
    }
    return hs_map_enter(&state->arena, &state->latest, key, (size_t)length * sizeof *key);
}

/* Adds a sink to a reducer, which may be a new one. Its finisher is only counted, so far. */
static bool place(sharing *state, hs_sink *sink)
{
    hs_entry *entry = may_share(sink) ? entry_of(state, sink) : &(hs_entry){.number = HS_NONE};
    if (!entry)
        return false;
    int32_t r = entry->number;
    if (r != HS_NONE && state->results[r].further_finishers + 1 < HS_MAX_FINISHERS &&
        add_folds(state->scan, &state->reducers[r], &sink->reducer)) {
        state->results[r].further_finishers++;
    } else {
        r = entry->number = state->count++;
        state->reducers[r] = sink->reducer;
        state->results[r] = sink->request;
    }
    sink->result = &state->results[r];
    return true;
}

/* Moves a finisher's fold from the sink's own reducer to the shared one. */
static void move_fold(const hs_scan *scan, const hs_reducer *own, const hs_reducer *shared,
                      hs_fold *fold)
{
    for (int k = 0; k < own->fold_count; k++) {
        if (own->folds[k].word == fold->word) {
            *fold = *find_fold(scan, shared, &own->folds[k]);
            return;
        }
    }
}

static hs_finisher finisher_within(const hs_scan *scan, const hs_sink *sink,
                                   const hs_reducer *shared)
{
    hs_finisher finisher = *sink->request.finisher;
    /* The words of a shared state are no one's result as they are. */
    if (finisher.kind == HS_FINISH_NONE) {
        finisher.sum = (hs_summation){.count = 1, .folds = {sink->reducer.folds[0]}};
        finisher.kind = finisher.type != HS_F64 ? HS_FINISH_INTEGER_SUM
                        : finisher.sizes[1]     ? HS_FINISH_SUM_AND_SQUARES
                                                : HS_FINISH_SUM;
    }
    hs_summation *sums[] = {&finisher.count,          &finisher.sum,
                            &finisher.squares,        &finisher.paired_sum,
                            &finisher.paired_squares, &finisher.products};
    for (int s = 0; s < HS_COUNT_OF(sums); s++)
        for (int k = 0; k < sums[s]->count; k++)
            move_fold(scan, &sink->reducer, shared, &sums[s]->folds[k]);
    if (finisher.extreme.kind >= HS_FOLD_MAX)
        move_fold(scan, &sink->reducer, shared, &finisher.extreme);
    return finisher;
}

/* What the request of a shared reducer points to. */
typedef struct {
    hs_finisher *finishers;
    int32_t count;
    int32_t sizes[HS_MAX_FINISHED_COLUMNS];
} finisher_list;

static bool add_finisher(const sharing *state, hs_sink *sink, finisher_list **lists)
{
    hs_arena *arena = &state->job->arena;
    ptrdiff_t r = sink->result - state->results;
    hs_sink_result *result = &state->results[r];
    if (!lists[r]) {
        if (!(lists[r] = HS_NEW(arena, finisher_list, 1)) ||
            !(lists[r]->finishers = HS_NEW(arena, hs_finisher, 1 + result->further_finishers)))
            return false;
        result->finisher = lists[r]->finishers;
        result->sizes = lists[r]->sizes;
        result->column_count = 0;
        result->as_is = false;
    }
    finisher_list *list = lists[r];
    list->finishers[list->count++] = finisher_within(state->scan, sink, &state->reducers[r]);
    sink->first_column = result->column_count;
    for (int32_t k = 0; k < sink->request.column_count; k++)
        list->sizes[result->column_count++] = sink->request.sizes[k];
    sink->shared_result = result;
    sink->result = &sink->request;
    return true;
}

bool hs_place_reducers(hs_job *job, hs_sink *const *sinks, int32_t count, hs_task *task)
{
    sharing state = {.job = job,
                     .scan = &task->scan,
                     .reducers = HS_NEW(&job->arena, hs_reducer, count),
                     .results = task->reduced};
    finisher_list **lists = HS_NEW(&state.arena, finisher_list *, count);
    bool placed = state.reducers && lists;
    for (int32_t k = 0; placed && k < count; k++)
        placed = place(&state, sinks[k]);
    for (int32_t k = 0; placed && k < count; k++)
        placed = !sinks[k]->result->further_finishers || add_finisher(&state, sinks[k], lists);
    task->scan.reducers = state.reducers;
    task->scan.reducer_count = state.count;
    hs_arena_free(&state.arena);
    return placed;
}

void hs_take_share(hs_sink *sink)
{
    const hs_sink_result *whole = sink->shared_result;
    if (!whole)
        return;
    hs_sink_result *own = &sink->request;
    own->rows = whole->rows;
    own->columns = whole->columns ? whole->columns + sink->first_column : NULL;
    own->on_device = whole->on_device;
    own->has_empty_cells = whole->has_empty_cells;
    own->store = whole->store;
    own->tallies = whole->tallies;
}
