/* Arrays whose lengths agree on every rank form a table. Each table gets a planned length that no
 * other axis has, by which its scans are recognised. */
#include "api/steps/spare_rows.h"

#include "api/state/bindings.h"
#include "query/bind/functions.h"
#include "query/lower/statistics.h"

/* Exact sums of more elements have narrower limbs, so spare rows could change their last bits. */
enum { FEWEST_SPARE_ROWS = 1024, DOUBLED_ROWS = 1 << 16, MOST_EXACT_ELEMENTS = 1 << 22 };
/* Clearing and finishing more spare cells would take longer than planning anew. */
#define MOST_CELL_BYTES HS_MIB

struct hs_spare_plan {
    /* For each array and then each rank, the rows that it has, and the most that it may have. */
    int64_t *rows, *limits;
    int32_t *tables;        /* For each array, the first of its table; HS_NONE if it is fixed. */
    hs_spare_rows *lengths; /* For each array; zeros if it is fixed. */
};

static int rank_count(const h5sift_query *query)
{
    return hs_comm_info(query->rank.comm)->ranks;
}

static int64_t *entries_of(const h5sift_query *query, int64_t *list, int32_t array)
{
    return list + (int64_t)array * rank_count(query);
}

static int32_t number_of(const h5sift_query *query, const hs_array *array)
{
    for (int32_t k = 0; k < query->bindings.count; k++)
        if (&query->bindings.items[k]->array == array)
            return k;
    return HS_NONE;
}

static int32_t table_of(const h5sift_query *query, const hs_array *array)
{
    int32_t number = number_of(query, array);
    return number == HS_NONE ? HS_NONE : query->outcome.spare->tables[number];
}

static int32_t table_of_length(const h5sift_query *query, int64_t extent)
{
    const hs_spare_plan *plan = query->outcome.spare;
    for (int32_t k = 0; k < query->bindings.count; k++)
        if (plan->tables[k] != HS_NONE && plan->lengths[k].planned == extent)
            return plan->tables[k];
    return HS_NONE;
}

/* Collective. */
static void exchange_rows(const h5sift_query *query, int64_t *rows)
{
    int64_t count = (int64_t)query->bindings.count * rank_count(query);
    memset(rows, 0, (size_t)count * sizeof *rows);
    for (int32_t k = 0; k < query->bindings.count; k++)
        entries_of(query, rows, k)[hs_comm_info(query->rank.comm)->rank] =
            query->bindings.items[k]->block.extent[0];
    hs_comm_sum(query->rank.comm, rows, count);
}

/* Lays the ranks' parts of an array end to end, and returns its length. */
static int64_t lay_out_rows(hs_binding *binding, const int64_t *rows)
{
    hs_decomposition *parts = &binding->decomposition;
    if (!binding->array.decomposition)
        return rows[0];
    int64_t length = 0;
    for (int rank = 0; rank < parts->ranks; rank++) {
        *hs_block_start(parts->held, parts->axes, rank) = length;
        length += *hs_block_extent(parts->held, parts->axes, rank) = rows[rank];
    }
    return length;
}

/* ---- Statements that do not look at where an array ends ---- */

static bool is_whole_axis(const hs_syntax *subscript)
{
    bool whole = subscript->kind == HS_SYNTAX_SLICE;
    for (const hs_syntax *part = subscript->first; whole && part; part = part->next)
        whole = part->kind == HS_SYNTAX_ABSENT;
    return whole;
}

/* A varying array must keep its whole first axis. Any other may lose axes, but not shorten them,
 * since a shortened axis might happen to have a table's length. */
static bool keeps_lengths(const h5sift_query *query, const hs_syntax *indexed)
{
    const hs_syntax *target = indexed->first;
    const hs_binding *bound = target->kind == HS_SYNTAX_NAME && target->name->definition == HS_NONE
                                  ? hs_find_binding(query, target->name->reference.path)
                                  : NULL;
    if (!bound || !target->next)
        return false;
    if (table_of(query, &bound->array) != HS_NONE)
        return is_whole_axis(target->next);
    for (const hs_syntax *subscript = target->next; subscript; subscript = subscript->next)
        if (subscript->kind == HS_SYNTAX_SLICE && !is_whole_axis(subscript))
            return false;
    return true;
}

static bool is_elementwise(const h5sift_query *query, const hs_syntax *syntax)
{
    if (!syntax)
        return true;
    if (syntax->kind == HS_SYNTAX_RANGE ||
        (syntax->kind == HS_SYNTAX_INDEXED && !keeps_lengths(query, syntax)) ||
        (syntax->kind == HS_SYNTAX_CALL &&
         (hs_is_segment_call(syntax) || (hs_function_of(syntax)->binds_arguments &&
                                         strcmp(syntax->function->name, "index") != 0))))
        return false;
    for (const hs_syntax *child = syntax->first; child; child = child->next)
        if (!is_elementwise(query, child))
            return false;
    return true;
}

static bool allows_spare_rows(const h5sift_query *query, const hs_statement *statement)
{
    /* A quantile is no fold, and its method depends on how many elements a cell has. */
    if (statement->statistic && hs_statistic_of(statement)->start)
        return false;
    bool ok = is_elementwise(query, statement->value) && is_elementwise(query, statement->paired) &&
              is_elementwise(query, statement->parameter) &&
              is_elementwise(query, statement->weight) && is_elementwise(query, statement->where);
    for (int32_t k = 0; ok && k < statement->columns.count; k++)
        ok = is_elementwise(query, statement->columns.items[k].value);
    for (int32_t k = 0; ok && k < statement->bins.count; k++) {
        const hs_bins_syntax *bins = &statement->bins.items[k];
        ok = is_elementwise(query, bins->value) && is_elementwise(query, bins->count) &&
             is_elementwise(query, bins->from) && is_elementwise(query, bins->to) &&
             is_elementwise(query, bins->edges);
    }
    return ok;
}

/* ---- Planning ---- */

static bool have_same_rows(const h5sift_query *query, int32_t a, int32_t b)
{
    int64_t *rows = query->outcome.spare->rows;
    return !query->bindings.items[a]->array.decomposition ==
               !query->bindings.items[b]->array.decomposition &&
           memcmp(entries_of(query, rows, a), entries_of(query, rows, b),
                  (size_t)rank_count(query) * sizeof *rows) == 0;
}

/* Collective. */
static bool form_tables(h5sift_query *query, hs_spare_plan *plan)
{
    int32_t count = query->bindings.count;
    for (int32_t k = 0; k < count; k++)
        plan->limits[k] = query->bindings.items[k]->varies && !query->bindings.items[k]->placed;
    hs_comm_max(query->rank.comm, plan->limits, count);
    exchange_rows(query, plan->rows);
    bool any = false;
    for (int32_t k = 0; k < count; k++) {
        plan->tables[k] = plan->limits[k] && query->bindings.items[k]->block.axes > 0 ? k : HS_NONE;
        for (int32_t earlier = 0; plan->tables[k] == k && earlier < k; earlier++)
            if (plan->tables[earlier] == earlier && have_same_rows(query, earlier, k))
                plan->tables[k] = earlier;
        any |= plan->tables[k] != HS_NONE;
    }
    return any;
}

static bool is_some_extent(const h5sift_query *query, int64_t length)
{
    for (int32_t k = 0; k < query->bindings.count; k++) {
        const hs_shape *shape = &query->bindings.items[k]->array.shape;
        for (int axis = 0; axis < shape->axes; axis++)
            if (shape->extent[axis] == length)
                return true;
    }
    return false;
}

static void lengthen(h5sift_query *query, hs_spare_plan *plan, int32_t k)
{
    hs_binding *binding = query->bindings.items[k];
    int32_t table = plan->tables[k];
    int64_t *limits = entries_of(query, plan->limits, k);
    bool is_follower = table != HS_NONE && table != k;
    memcpy(limits,
           is_follower ? entries_of(query, plan->limits, table) : entries_of(query, plan->rows, k),
           (size_t)rank_count(query) * sizeof *limits);
    if (table == HS_NONE)
        return;
    for (int rank = 0; !is_follower && rank < rank_count(query); rank++)
        limits[rank] +=
            hs_max(hs_max(limits[rank] / 4, hs_min(limits[rank], DOUBLED_ROWS)), FEWEST_SPARE_ROWS);
    while (!is_follower && is_some_extent(query, lay_out_rows(binding, limits)))
        limits[0]++;
    binding->array.shape.extent[0] = plan->lengths[k].planned = lay_out_rows(binding, limits);
}

static bool suits_plan(const h5sift_query *query, const hs_array *array)
{
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (array->coordinates[axis] &&
            array->coordinates[axis]->shape.extent[0] != array->shape.extent[axis])
            return false;
    return !query->settings.exact || table_of(query, array) == HS_NONE ||
           hs_product(array->shape.extent, array->shape.axes) < MOST_EXACT_ELEMENTS;
}

void hs_remove_spare_rows(h5sift_query *query)
{
    const hs_spare_plan *plan = query->outcome.spare;
    for (int32_t k = 0; k < query->bindings.count; k++) {
        hs_binding *binding = query->bindings.items[k];
        if (plan->tables[k] != HS_NONE)
            binding->array.shape.extent[0] =
                lay_out_rows(binding, entries_of(query, plan->rows, k));
    }
    query->outcome.spare = NULL;
}

bool hs_add_spare_rows(h5sift_query *query, hs_job_options *options)
{
    hs_arena *arena = &query->outcome.arena;
    int32_t count = query->bindings.count;
    hs_spare_plan made = {
        .rows = HS_NEW(arena, int64_t, (int64_t)count * rank_count(query)),
        .limits = HS_NEW(arena, int64_t, (int64_t)count * rank_count(query)),
        .tables = HS_NEW(arena, int32_t, count),
        .lengths = HS_NEW(arena, hs_spare_rows, count),
    };
    hs_spare_plan *plan = made.rows && made.limits && made.tables && made.lengths
                              ? hs_arena_copy(arena, &made, sizeof made)
                              : NULL;
    if (!hs_comm_agree(query->rank.comm, plan != NULL) || !plan)
        return false;
    query->outcome.spare = plan;
    bool ok = form_tables(query, plan);
    for (int32_t k = 0; ok && k < query->script->statements.count; k++)
        ok = allows_spare_rows(query, query->script->statements.items[k]);
    for (int32_t k = 0; ok && k < count; k++)
        lengthen(query, plan, k);
    for (int32_t k = 0; ok && k < count; k++)
        ok = suits_plan(query, &query->bindings.items[k]->array);
    if (ok) {
        options->spare_rows = plan->lengths;
        options->spare_row_count = count;
    } else {
        hs_remove_spare_rows(query);
    }
    return ok;
}

/* ---- Checking the plan ---- */

static bool reads_row_by_row(const h5sift_query *query, const hs_access *access, int32_t table)
{
    const hs_array *array = access->array;
    if (!array)
        return true;
    if (table_of(query, array) != HS_NONE)
        return table_of(query, array) == table && access->scan_axis[0] == 0 &&
               access->start[0] == 0 && access->step[0] == 1;
    for (int d = 0; table != HS_NONE && d < array->shape.axes; d++)
        if (access->scan_axis[d] == 0 || array->decomposition)
            return false;
    return true;
}

/* If a reducer keeps the first axis, its result is the first of its cells. The spare cells are
 * empty, so they must not earn it a fill value. The dry run has not counted their memory. */
static bool may_keep_rows(const hs_execution *execution, const hs_sink_result *result)
{
    for (int32_t k = 0; !result->as_is && k <= result->further_finishers; k++)
        if (result->finisher[k].kind == HS_FINISH_INTEGER_EXTREME ||
            result->finisher[k].kind == HS_FINISH_POSITION)
            return false;
    return execution->total_bytes <= hs_min(execution->rank->memory / 16, MOST_CELL_BYTES);
}

static bool can_skip(const h5sift_query *query, const hs_execution *execution)
{
    const hs_task *task = execution->task;
    const hs_scan *scan = &task->scan;
    int32_t table = table_of_length(query, scan->shape.extent[0]);
    bool ok = true;
    for (int axis = 1; ok && axis < scan->shape.axes; axis++)
        ok = table_of_length(query, scan->shape.extent[axis]) == HS_NONE;
    for (int32_t c = 0; ok && c < scan->column_count; c++)
        ok = reads_row_by_row(query, &task->accesses[c], table);
    if (!ok || table == HS_NONE)
        return ok;
    for (int32_t r = 0; ok && r < scan->reducer_count; r++)
        ok = !task->reduced[r].streamed && (!hs_has_axis(scan->reducers[r].kept_axes, 0) ||
                                            may_keep_rows(execution, &task->reduced[r]));
    for (int32_t s = 0; ok && s < scan->selector_count; s++)
        ok = !task->selected[s].quantiles && !task->selected[s].distinct;
    return ok && !task->spanning && execution->schedule.split_axis == 0;
}

bool hs_can_skip_spare_rows(const h5sift_query *query)
{
    for (int32_t k = 0; k < query->outcome.executions.count; k++)
        if (!can_skip(query, query->outcome.executions.items[k]))
            return false;
    return true;
}

/* ---- Running ---- */

static bool fits(const h5sift_query *query, const hs_spare_plan *plan, int32_t k)
{
    const int64_t *rows = entries_of(query, plan->rows, k);
    const int64_t *limits = entries_of(query, plan->limits, k);
    bool is_replicated = !query->bindings.items[k]->array.decomposition;
    for (int rank = 0; rank < rank_count(query); rank++) {
        if (plan->tables[k] == HS_NONE ? rows[rank] != limits[rank] : rows[rank] > limits[rank])
            return false;
        if (is_replicated && rows[rank] != rows[0])
            return false;
    }
    return plan->tables[k] == HS_NONE || have_same_rows(query, plan->tables[k], k);
}

static void fit_execution(const h5sift_query *query, hs_execution *execution)
{
    int32_t table = table_of_length(query, execution->task->scan.shape.extent[0]);
    if (table == HS_NONE)
        return;
    const hs_binding *binding = query->bindings.items[table];
    if (execution->task->division) {
        int64_t start = *hs_own_start(&binding->decomposition);
        hs_execution_move(execution, start, start + binding->block.extent[0]);
        return;
    }
    const hs_box *planned = &execution->planned_region;
    int64_t rows = query->outcome.spare->lengths[table].present;
    hs_execution_move(execution, hs_min(planned->start[0], rows),
                      hs_min(planned->start[0] + planned->extent[0], rows));
}

bool hs_fit_to_rows(h5sift_query *query)
{
    hs_spare_plan *plan = query->outcome.spare;
    exchange_rows(query, plan->rows);
    for (int32_t k = 0; k < query->bindings.count; k++)
        if (!fits(query, plan, k))
            return false;
    for (int32_t k = 0; k < query->bindings.count; k++)
        if (plan->tables[k] != HS_NONE)
            plan->lengths[k].present =
                lay_out_rows(query->bindings.items[k], entries_of(query, plan->rows, k));
    for (int32_t k = 0; k < query->outcome.executions.count; k++)
        fit_execution(query, query->outcome.executions.items[k]);
    return true;
}
