/* The number of a row is its own bin code, so rows need no edges. Rows that are too many for the
 * cache are taken in batches: one pass reads a batch's entries, and the next reduces its slice of
 * the data. */
#include "query/lower/bins/rows.h"

#include "query/bind/functions.h"
#include "query/bind/index.h"
#include "query/bind/lookups/rows.h"
#include "query/bind/lookups/segments.h"
#include "query/bind/lookups/take.h"
#include "query/bind/terms/remap.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/lower/bins/batches.h"
#include "query/lower/statistics.h"

/* What a row may take in a batch, besides its cell: its entry as the pass stores it, as it gathers
 * it, and as it is kept, and then its start; and as much again for the reducer's own needs. */
enum { BATCH_BYTES_PER_ROW = 64, LEAST_BATCH_ROWS = 1 << 14 };
/* So many rows for each thread repay the two passes of a batch, and still stay in cache. */
enum { CACHED_ROWS = 1 << 17 };

typedef struct {
    const hs_segments *segments;
    hs_row_window window;
    int64_t wanted;   /* the rows that a batch takes if its cells fit */
    int64_t capacity; /* the most rows in a batch */
    void *entries;    /* space for their entries */
    hs_sink *fetch;   /* reads the entries of the coming batch, or is NULL */
} row_rule;

static int32_t code_unless_missing(hs_graph *graph, int32_t inside, int32_t code)
{
    return inside == HS_NONE ? code
                             : hs_where(graph, inside, code, hs_integer(graph, HS_BIN_MISSING));
}

static int32_t code_of_row(hs_job *job, const hs_binning *binning, const hs_term *keys)
{
    const row_rule *rule = binning->rule;
    hs_term row = *keys;
    if (!hs_make_integers(job, &row, "the number of a row"))
        return hs_graph_fail(&job->graph);
    int32_t inside =
        row.segments == rule->segments ? row.valid : hs_is_within(job, &row, binning->axis.extent);
    return code_unless_missing(&job->graph, inside, hs_convert(&job->graph, row.node, HS_I32));
}

static bool groups_by_rows(const hs_statement *statement)
{
    for (int32_t k = 0; k < statement->bins.count; k++)
        if (hs_is_segment_call(statement->bins.items[k].value))
            return true;
    return false;
}

/* Returns the most rows that a statement may take at once. All that group by rows run side by side,
 * and so can share their reads, so they divide the budget. */
static int64_t rows_at_once(hs_job *job)
{
    hs_entry *users = hs_memo_entry(job, (hs_memo_key){HS_MEMO_SEGMENTS, .words = {HS_NONE}});
    if (users && users->number == HS_NONE) {
        users->number = 0;
        for (int32_t k = 0; k < job->statement_count; k++)
            users->number += groups_by_rows(job->states[k].statement);
    }
    int64_t shares = users ? hs_max(users->number, 1) : 1;
    return hs_max(job->options.memory / BATCH_BYTES_PER_ROW / shares, LEAST_BATCH_ROWS);
}

/* Returns the rows of the fastest batches, or INT64_MAX if batches are only for saving memory. They
 * are so for arrays in memory, whose job can run again if it keeps to one pass. Batches also rule
 * out a second axis with too many keys, and a choice of the fill for an integer extreme. */
static int64_t fastest_batch_rows(hs_job *job, const hs_bins_request *request,
                                  const hs_binning *binning)
{
    const hs_statement *statement = job->current->statement;
    const hs_segments *segments = binning->keys->segments;
    hs_frame frame = binning->keys->frame;
    const char *name = hs_statistic_of(statement)->signature.name;
    hs_type type = hs_type_of(&job->graph, request->value);
    bool may_hold_fill = (type == HS_I64 || type == HS_U64) && name &&
                         (strcmp(name, "min") == 0 || strcmp(name, "max") == 0);
    if (job->options.in_place || statement->bins.count > 1 || may_hold_fill ||
        frame.axis->extent < 1)
        return INT64_MAX;
    int64_t elements = hs_chunk_reach(job, request->value, frame.axes - 1, 1);
    if (request->where != HS_NONE)
        elements = hs_max(elements, hs_chunk_reach(job, request->where, frame.axes - 1, 1));
    int64_t rows_in_chunk =
        hs_max((int64_t)((hs_wide)elements * binning->axis.extent / frame.axis->extent),
               hs_chunk_reach(job, segments->entries.node, 0, 1));
    int64_t threads = (int64_t)job->options.ranks * job->options.threads;
    return hs_max(CACHED_ROWS * threads, rows_in_chunk * hs_max(HS_BATCH_CHUNKS, 4 * threads));
}

static bool allocate_batches(hs_job *job, row_rule *rule, int64_t most)
{
    const hs_segments *segments = rule->segments;
    rule->capacity = hs_min(most, rule->wanted);
    if (job->options.dry_run)
        return true;
    /* Offsets have an entry to spare in each piece. */
    int64_t entries = rule->capacity + hs_piece_count(segments->entries.frame.axis);
    rule->entries = hs_job_buffer(job, 8 * entries);
    rule->window.starts = hs_job_buffer(job, 8 * rule->capacity);
    return rule->entries && rule->window.starts;
}

static hs_sink *fetch_entries(hs_job *job, row_rule *rule)
{
    hs_stretch wanted = hs_entries_of_rows(rule->segments, rule->window.rows);
    hs_shape shape = {1, {wanted.end - wanted.first}};
    hs_mapping mapping = hs_identity_mapping();
    mapping.start[0] = wanted.first;
    mapping.to[0] = shape.extent[0] == 1 ? HS_NONE : 0;
    int32_t node = hs_remap_node(&job->graph, &mapping, rule->segments->entries.node);
    rule->window.first_entry = wanted.first;
    rule->window.values =
        (hs_values){hs_type_of(&job->graph, node), shape.extent[0], rule->entries};
    double held_bytes = job->held_bytes;
    hs_sink *sink = hs_values_sink(job, &shape, node, HS_NONE);
    job->held_bytes = held_bytes;
    if (!sink)
        return NULL;
    sink->request.transient = true;
    sink->copy_to = rule->entries;
    return hs_submit(job, sink) ? sink : NULL;
}

static hs_outcome next_batch(hs_job *job, const hs_binning *binning, int64_t first, int64_t most,
                             hs_batch *batch)
{
    row_rule *rule = binning->rule;
    hs_row_window *window = &rule->window;
    hs_frame frame = binning->keys->frame;
    if (!rule->capacity && !allocate_batches(job, rule, most))
        return hs_failed();
    window->rows = (hs_stretch){first, hs_min(first + rule->capacity, binning->axis.extent)};
    rule->fetch = rule->fetch ? rule->fetch : fetch_entries(job, rule);
    HS_RETURN_UNLESS_DONE(hs_await(job, rule->fetch));
    rule->fetch = NULL;

    batch->start = window->end;
    if (!hs_place_rows(job, rule->segments, frame.axis, window))
        return hs_failed();
    int64_t length = hs_max(frame.axis->extent, 0);
    /* A dry run supposes that the rows are equally long. */
    if (job->options.dry_run)
        window->end = (int64_t)((hs_wide)length * window->rows.end / binning->axis.extent);
    batch->count = window->rows.end - first;
    batch->is_last = window->rows.end == binning->axis.extent;
    batch->axis = 0;
    batch->extent = (batch->is_last ? length : window->end) - batch->start;
    batch->start = batch->extent ? batch->start : 0;
    bool all_in_rows = window->covered_count == 2 && window->covered[0] == batch->start &&
                       window->covered[1] == batch->start + batch->extent;
    batch->code =
        code_unless_missing(&job->graph, all_in_rows ? HS_NONE : hs_is_in_row(job, window, frame),
                            hs_row_number(job, window, frame));
    return hs_done();
}

/* Gives a key that was bound without its entries their values, and its place in the statement. */
static hs_outcome complete_key(hs_job *job, hs_binning *binning)
{
    hs_term key = *binning->keys;
    HS_RETURN_UNLESS_DONE(hs_hold_segments(job, &key));
    return hs_done_if(hs_resolve_placeholders(job, &key, key.frame.axes) &&
                      (binning->keys = hs_arena_copy(&job->arena, &key, sizeof key)) != NULL);
}

hs_outcome hs_plan_rows(hs_job *job, const hs_bins_request *request, hs_binning *binning)
{
    row_rule *rule = binning->rule = HS_NEW(&job->arena, row_rule, 1);
    if (!rule)
        return hs_failed();
    rule->segments = binning->keys->segments;
    binning->code = code_of_row;
    binning->axis = rule->segments->rows;
    if (binning->keys->node != 0)
        return hs_done();
    const hs_statement_state *state = job->current;
    if (binning->keys->frame.axes > 0 && !hs_has_axis(request->kept_axes, 0) && !state->used &&
        !hs_statistic_of(state->statement)->start) {
        binning->next_batch = next_batch;
        rule->wanted = hs_min(rows_at_once(job), fastest_batch_rows(job, request, binning));
        binning->is_incomplete = binning->axis.extent > rule->wanted;
    }
    return binning->is_incomplete ? hs_done() : complete_key(job, binning);
}
