/* Masks that vary along the same axes are computed together, so that they share their reads. */
#include "run/skip/survey.h"

#include "input/read/reader.h"
#include "plan/box.h"
#include "plan/skip/conditions.h"
#include "plan/skip/relax.h"
#include "run/skip/evaluator.h"

#define STEP_BYTES (4 * HS_MIB)
enum { MASK_SHARE = 32, CACHE_SHARE = 8 }; /* The parts of the budget that these may take. */

typedef struct {
    hs_rank *rank;
    const hs_task *task;
    hs_pruning *pruning;
    hs_reader *reader;
} surveyor;

/* The masks that vary along one set of axes. */
typedef struct {
    hs_arena arena;
    HS_LIST(int32_t) values;
    HS_LIST(int64_t) offsets;
    hs_subtask part;
    hs_fetches fetches;
    hs_evaluator evaluator;
    int64_t *capacities; /* The size of each input's buffer. */
    void **cursors;      /* Where each mask's next bytes go. */
} mask_group;

static bool open_group(const surveyor *s, hs_axis_set axes, mask_group *group)
{
    hs_arena *arena = &group->arena;
    for (int32_t k = 0; k < s->pruning->masks.count; k++) {
        const hs_mask *mask = &s->pruning->masks.items[k];
        if (mask->axes == axes && !(HS_APPEND(arena, &group->values, mask->value) &&
                                    HS_APPEND(arena, &group->offsets, mask->offset)))
            return false;
    }
    const hs_task *task = &group->part.task;
    if (!hs_extract_subtask(arena, s->task, group->values.items, group->values.count, HS_OUTPUT_ALL,
                            &group->part) ||
        !hs_group_task_fetches(arena, task, &group->fetches))
        return false;
    group->evaluator =
        (hs_evaluator){.task = task,
                       .fetches = &group->fetches,
                       .inputs = HS_NEW(arena, hs_input_buffer, group->fetches.list.count)};
    group->capacities = HS_NEW(arena, int64_t, group->fetches.list.count);
    group->cursors = HS_NEW(arena, void *, group->values.count);
    return group->evaluator.inputs && group->capacities && group->cursors &&
           hs_evaluator_open(&group->evaluator, arena);
}

static void close_group(mask_group *group)
{
    for (int32_t f = 0; group->evaluator.inputs && f < group->fetches.list.count; f++)
        hs_buffer_release(group->evaluator.inputs[f].records);
    hs_evaluator_close(&group->evaluator);
    hs_arena_free(&group->arena);
}

static bool read_step(const surveyor *s, mask_group *group, const hs_box *step)
{
    for (int32_t f = 0; f < group->fetches.list.count; f++) {
        hs_input_buffer *input = &group->evaluator.inputs[f];
        const hs_fetch *fetch = input->fetch = &group->fetches.list.items[f];
        if (!fetch->layout)
            continue;
        int64_t bytes = hs_fetch_bytes(fetch, step->extent);
        if (bytes > group->capacities[f]) {
            hs_buffer_release(input->records);
            input->records = hs_buffer_allocate(group->capacities[f] = bytes);
        }
        hs_fetch_slab(fetch, step, &input->slab);
        if (!input->records || !hs_read(s->reader, fetch->storage, &input->slab, input->records))
            return false;
    }
    return true;
}

/* A rank takes a consecutive part of the masks' elements. */
static bool fill_group(const surveyor *s, const hs_shape *shape, mask_group *group)
{
    const hs_rank_info *info = hs_comm_info(s->rank->comm);
    hs_box whole = hs_whole_box(shape);
    int64_t record_bytes = 1;
    for (int32_t f = 0; f < group->fetches.list.count; f++)
        record_bytes += group->fetches.list.items[f].record_size;
    int64_t limit = hs_ceil_div(hs_min(STEP_BYTES, s->rank->memory / CACHE_SHARE), record_bytes);
    int64_t share = hs_ceil_div(hs_box_elements(&whole), info->ranks);
    int64_t end = hs_min(share * (info->rank + 1), hs_box_elements(&whole));
    for (int64_t done = share * info->rank; done < end;) {
        hs_box step = hs_evaluator_step(&group->evaluator, &whole, done, hs_min(limit, end - done));
        for (int32_t k = 0; k < group->values.count; k++) {
            group->cursors[k] = s->pruning->bytes + group->offsets.items[k] + done;
            group->evaluator.rows[k].outputs = &group->cursors[k];
        }
        if (!hs_check_not_cancelled(s->rank) || !read_step(s, group, &step) ||
            !hs_evaluator_run(&group->evaluator, &step))
            return false;
        done += hs_box_elements(&step);
    }
    return true;
}

static bool fill_masks(const surveyor *s)
{
    const hs_mask *masks = s->pruning->masks.items;
    bool ok = true;
    for (int32_t k = 0; ok && k < s->pruning->masks.count; k++) {
        int32_t first = 0;
        while (masks[first].axes != masks[k].axes)
            first++;
        if (first < k)
            continue;
        mask_group group = {0};
        ok = open_group(s, masks[k].axes, &group) && fill_group(s, &masks[k].shape, &group);
        close_group(&group);
    }
    return ok;
}

static bool fill_own_share(surveyor *s, hs_arena *arena, hs_read_totals *read)
{
    s->pruning->bytes = HS_NEW(arena, uint8_t, s->pruning->mask_bytes);
    s->reader = s->pruning->bytes ? hs_reader_create(s->rank->memory / CACHE_SHARE) : NULL;
    if (!s->reader)
        return false;
    bool ok = fill_masks(s);
    *read = *hs_reader_totals(s->reader);
    hs_reader_destroy(s->reader);
    return ok;
}

bool hs_survey(hs_rank *rank, hs_arena *arena, const hs_task *task, const bool *unknown,
               hs_pruning *pruning, hs_read_totals *read)
{
    surveyor s = {.rank = rank, .task = task, .pruning = pruning};
    hs_pruning_options options = {
        .memory = rank->memory / MASK_SHARE, .threads = rank->most_threads, .unknown = unknown};
    bool ok = hs_plan_pruning(arena, task, &options, pruning) &&
              (pruning->masks.count == 0 || fill_own_share(&s, arena, read));
    if (!hs_comm_agree(rank->comm, ok))
        return false;
    if (pruning->masks.count == 0)
        return true;
    hs_comm_bitwise_or(rank->comm, pruning->bytes, pruning->mask_bytes);
    return hs_comm_agree(rank->comm, hs_complete_masks(arena, pruning));
}
