/* Binds the columns of a selection, and gives those of one shape and condition a selector. */
#include "query/lower/select.h"

#include "query/bind/align/alignment.h"
#include "query/bind/align/broadcast.h"
#include "query/bind/bind.h"
#include "query/bind/index.h"
#include "query/bind/operators.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/bind/terms/remap.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "query/ir/term.h"
#include "query/lower/exports.h"
#include "query/lower/expression.h"
#include "query/lower/spill.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"

/* A wider row is not unrolled into outputs, but gets a scan over its own shape. */
enum { MOST_UNROLLED = 16 };

typedef struct {
    const char *name;
    hs_term term;
    bool starred;
    bool only_shared; /* a `let` writes nothing, so only the copy for later statements is made */
    hs_export *export;
    const hs_sink *shared; /* holds it for later statements, or NULL */
    hs_frame frame;        /* in the output */
} column;

typedef struct {
    hs_job *job;
    const hs_statement *statement;
    bool conditional;
    hs_term condition;
    HS_LIST(column) columns;
    hs_map names;
    hs_sinks sinks;
    bool has_wide_rows; /* a selector keeps some column's rows element by element */
} selection;

static bool is_shapeless(const hs_job *job, const hs_term *term)
{
    return term->frame.axes == 0 && hs_has_placeholders(job, term);
}

static bool is_leading(hs_frame part, hs_frame whole)
{
    for (int k = 0; k < part.axes && k < whole.axes; k++) {
        const hs_axis *a = &part.axis[k];
        const hs_axis *b = &whole.axis[k];
        if ((a->extent != b->extent && a->extent != HS_UNKNOWN && b->extent != HS_UNKNOWN) ||
            (a->aligns && b->aligns && strcmp(a->name, b->name) != 0))
            return false;
    }
    return part.axes > 0 && part.axes <= whole.axes;
}

static bool has_dimensions(hs_frame whole, hs_frame part)
{
    int found = 0;
    for (int k = 0; k < part.axes; k++)
        for (int other = 0; other < whole.axes && found == k; other++)
            found += part.axis[k].aligns && whole.axis[other].aligns &&
                     part.axis[k].extent == whole.axis[other].extent &&
                     strcmp(part.axis[k].name, whole.axis[other].name) == 0;
    return found > 0 && found == part.axes;
}

static bool add_column(selection *plan, const char *name, const hs_term *term, bool starred)
{
    const char *link = hs_link_name(plan->job, name);
    hs_entry *entry =
        link ? hs_map_enter(&plan->job->arena, &plan->names, link, strlen(link)) : NULL;
    if (!entry)
        return false;
    if (entry->number != HS_NONE) {
        /* `*` may repeat a column that is also listed. */
        const column *other = &plan->columns.items[entry->number];
        return ((starred || other->starred) && other->term.node == term->node &&
                other->term.frame.axis == term->frame.axis) ||
               hs_mistake_at(term->span, "two columns are named %s; rename one with `as`", link);
    }
    entry->number = plan->columns.count;
    return HS_APPEND(&plan->job->arena, &plan->columns,
                     (column){.name = link, .term = *term, .starred = starred});
}

/* A condition on index() alone counts the rows of the longest array. */
static void shape_by_longest(selection *plan, const hs_term *term, bool was_shapeless)
{
    hs_frame *frame = &plan->condition.frame;
    if (was_shapeless && term->frame.axes &&
        (!frame->axes || term->frame.axis->extent > frame->axis->extent))
        *frame = (hs_frame){.axes = 1, .axis = term->frame.axis};
}

static bool add_everything(selection *plan, hs_span span)
{
    hs_job *job = plan->job;
    const hs_array *const *arrays = NULL;
    int32_t count = 0;
    if (!job->names.everything(job->names.context, &arrays, &count))
        return false;
    bool shapeless = plan->conditional && is_shapeless(job, &plan->condition);
    hs_term term;
    for (int32_t k = 0; k < count; k++) {
        if (!hs_array_term(job, arrays[k], span, &term))
            return false;
        shape_by_longest(plan, &term, shapeless);
    }
    hs_frame frame = plan->condition.frame;
    bool any = false;
    for (int32_t k = 0; k < count; k++) {
        if (!hs_array_term(job, arrays[k], span, &term))
            return false;
        bool fits =
            !frame.axes || is_leading(frame, term.frame) || has_dimensions(frame, term.frame);
        if (fits && !add_column(plan, arrays[k]->name, &term, true))
            return false;
        any |= fits;
    }
    return any ||
           hs_mistake_at(
               span, "* stands for no dataset here; --group says which group's datasets it takes");
}

static hs_outcome bind_columns(selection *plan)
{
    const hs_statement *statement = plan->statement;
    hs_outcome outcome = hs_done();
    plan->columns.capacity = statement->columns.count;
    if (!(plan->columns.items = HS_NEW(&plan->job->arena, column, plan->columns.capacity)))
        return hs_failed();
    for (int32_t k = 0; k < statement->columns.count; k++) {
        hs_column_syntax given = statement->columns.items[k];
        hs_term term;
        if (given.value->kind == HS_SYNTAX_EVERYTHING) {
            if (!add_everything(plan, given.value->span))
                return hs_failed();
            continue;
        }
        if (!hs_merge_outcome(&outcome, hs_bind_any(plan->job, given.value, &term)))
            return hs_failed();
        if (!hs_is_done(outcome))
            continue;
        const char *name = given.name ? given.name : hs_natural_name(plan->job, given.value);
        if (!name)
            return hs_failed_at(term.span, "this column needs a name: add `as NAME`");
        if (!add_column(plan, name, &term, false))
            return hs_failed();
    }
    return outcome;
}

static hs_frame frame_of_fewest_axes(const selection *plan)
{
    hs_frame fewest = {0};
    for (int32_t k = 0; k < plan->columns.count; k++) {
        hs_frame frame = plan->columns.items[k].term.frame;
        if (frame.axes && (!fewest.axes || frame.axes < fewest.axes))
            fewest = frame;
    }
    return fewest;
}

/* The shape that index() counts in: the rows, if any column has whole rows; else that of all. */
static bool find_statement_frame(selection *plan, hs_frame *frame)
{
    hs_job *job = plan->job;
    *frame = plan->condition.frame.axes ? plan->condition.frame : frame_of_fewest_axes(plan);
    if (!plan->conditional)
        return true;
    for (int32_t k = 0; k < plan->columns.count; k++) {
        hs_frame other = plan->columns.items[k].term.frame;
        if (other.axes > frame->axes && is_leading(*frame, other))
            return true;
    }
    for (int32_t k = 0; k < plan->columns.count; k++) {
        const hs_term *term = &plan->columns.items[k].term;
        hs_term pair[2] = {hs_term_of(job, 0, *frame, plan->condition.span),
                           hs_term_of(job, 0, term->frame, term->span)};
        if (!hs_broadcast(job, pair, 2))
            return false;
        *frame = pair[0].frame;
    }
    return true;
}

static bool resolve_within(selection *plan, hs_frame frame, hs_term *term)
{
    hs_job *job = plan->job;
    if (!hs_has_placeholders(job, term))
        return true;
    if (!plan->conditional && term->frame.axes)
        return hs_resolve_placeholders(job, term, term->frame.axes);
    if (is_leading(frame, term->frame) && term->frame.axes > frame.axes)
        return hs_resolve_placeholders(job, term, frame.axes);
    hs_term pair[2] = {hs_term_of(job, 0, frame, plan->statement->name_span), *term};
    if (!hs_broadcast(job, pair, 2))
        return false;
    *term = pair[1];
    return hs_resolve_placeholders(job, term, term->frame.axes);
}

static const hs_axis *own_first_axis(const hs_term *term)
{
    return term->frame.axes > 0 && !term->frame.axis->open ? term->frame.axis : NULL;
}

/* A column such as centre[segment(s)] has a row for each of the selection's. */
static bool fill_open_axes(selection *plan)
{
    const hs_axis *rows = own_first_axis(&plan->condition);
    for (int32_t k = 0; !rows && k < plan->columns.count; k++)
        rows = own_first_axis(&plan->columns.items[k].term);
    for (int32_t k = 0; k < plan->columns.count; k++)
        if (!hs_fill_open_axis(plan->job, rows, &plan->columns.items[k].term))
            return false;
    return hs_fill_open_axis(plan->job, rows, &plan->condition);
}

static bool resolve_placeholders(selection *plan)
{
    bool any = plan->conditional && hs_has_placeholders(plan->job, &plan->condition);
    for (int32_t k = 0; k < plan->columns.count; k++)
        any |= hs_has_placeholders(plan->job, &plan->columns.items[k].term);
    hs_frame frame;
    if (!any)
        return true;
    if (!fill_open_axes(plan) || !find_statement_frame(plan, &frame) ||
        (plan->conditional && !resolve_within(plan, frame, &plan->condition)))
        return false;
    for (int32_t k = 0; k < plan->columns.count; k++)
        if (!resolve_within(plan, frame, &plan->columns.items[k].term))
            return false;
    return true;
}

/* Columns of one shape and one condition share a selector. */
static hs_sink *selector_for(selection *plan, hs_frame frame, int32_t where, bool shared)
{
    hs_job *job = plan->job;
    hs_shape shape = hs_frame_shape(frame);
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_SELECTOR, {(intptr_t)plan, where, shared}, &shape, NULL});
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    hs_sink *sink = hs_selector_sink(job, &shape, where);
    if (!sink || !HS_APPEND(&job->arena, &plan->sinks, sink))
        return NULL;
    sink->request.shared = shared;
    sink->request.may_spill = shared;
    return entry->value = sink;
}

static hs_export *export_column(selection *plan, column *one)
{
    hs_job *job = plan->job;
    const char *path = hs_arena_format(&job->arena, "%s/%s", plan->statement->name, one->name);
    one->export = hs_add_export(job, path, HS_ROLE_COLUMN, one->term.written, one->frame);
    if (one->export)
        hs_describe_export(one->export, &one->term);
    return one->export;
}

/* Each element of a row becomes an output of a selector over the condition's own shape. */
static bool unroll_rows(selection *plan, column *one, int64_t row_elements)
{
    hs_job *job = plan->job;
    hs_frame frame = one->term.frame;
    int row_axes = frame.axes - plan->condition.frame.axes;
    hs_sink *sink =
        selector_for(plan, (hs_frame){.axes = frame.axes - row_axes, .axis = frame.axis},
                     plan->condition.node, false);
    if (!sink)
        return false;
    one->export->row_elements = 1;
    if (row_elements == 0) {
        /* Nothing is copied, yet the rows are counted. */
        hs_result empty = one->export->result;
        if (!hs_feed_export(job, one->export, sink, &plan->condition))
            return false;
        one->export->result = empty;
        one->export->result.size = (int32_t)hs_max(empty.size, 1);
    }
    hs_mapping mapping = hs_identity_mapping();
    for (int k = 0; k < frame.axes; k++)
        mapping.to[k] = (int8_t)(k < row_axes ? HS_NONE : k - row_axes);
    for (int64_t element = 0; element < row_elements; element++) {
        int64_t rest = element;
        for (int k = 0; k < row_axes; k++) {
            mapping.start[k] = rest % frame.axis[frame.axes - 1 - k].extent;
            rest /= frame.axis[frame.axes - 1 - k].extent;
        }
        hs_term part = one->term;
        hs_remap(job, &mapping, &part);
        if (!hs_feed_export(job, one->export, sink, &part))
            return false;
    }
    return true;
}

/* Gives the column the frame of its scan, and *where the condition in that frame. */
static bool align_condition(selection *plan, column *one, int32_t *where, int *row_axes)
{
    hs_job *job = plan->job;
    hs_term pair[2] = {plan->condition, one->term};
    *row_axes = 0;
    if (is_leading(pair[0].frame, pair[1].frame)) {
        *row_axes = pair[1].frame.axes - pair[0].frame.axes;
        hs_mapping mapping = hs_identity_mapping();
        for (int k = 0; k < pair[0].frame.axes; k++) {
            mapping.to[k] = (int8_t)(k + *row_axes);
            if (!hs_check_alignment(job, &pair[0].frame.axis[k], &pair[1].frame.axis[k],
                                    pair[1].span))
                return false;
        }
        *where = *row_axes ? hs_remap_node(&job->graph, &mapping, pair[0].node) : pair[0].node;
    } else if (hs_broadcast(job, pair, 2)) {
        *where = pair[0].node;
        one->term = pair[1];
    } else {
        return false;
    }
    hs_frame frame = one->term.frame;
    hs_axis axis[HS_MAX_AXES] = {{.extent = HS_UNKNOWN}};
    for (int k = 0; k < *row_axes; k++)
        axis[1 + k] = frame.axis[frame.axes - *row_axes + k];
    return hs_frame_create(job, axis, 1 + *row_axes, one->term.span, &one->frame);
}

static hs_entry *later_use(const selection *plan, const column *one)
{
    return hs_memo_entry(plan->job, (hs_memo_key){HS_MEMO_COLUMN,
                                                  .words = {plan->job->current - plan->job->states},
                                                  .text = one->name});
}

/* Later statements get a copy of their own, so that only the columns they name are held. */
static bool share_column(selection *plan, column *one, int32_t where)
{
    hs_job *job = plan->job;
    hs_entry *use = later_use(plan, one);
    if (!use || use->number == HS_NONE)
        return use != NULL;
    if (!plan->conditional)
        return (use->value = hs_arena_copy(&job->arena, &one->term, sizeof one->term)) != NULL;
    hs_sink *sink = selector_for(plan, one->term.frame, where, true);
    hs_output valid = {one->term.valid, HS_NONE, 1};
    hs_type type = HS_BOOL;
    if (!sink)
        return false;
    use->number = sink->outputs.count;
    one->shared = sink;
    return (one->only_shared ? hs_feed_export(job, one->export, sink, &one->term)
                             : hs_add_output(job, sink, &one->term, &type)) &&
           (valid.value == HS_NONE || HS_APPEND(&job->arena, &sink->outputs, valid));
}

static bool plan_column(selection *plan, column *one)
{
    hs_job *job = plan->job;
    int32_t where = HS_NONE;
    int row_axes = 0;
    one->term.weak = one->term.exact = false;
    one->frame = one->term.frame;
    if (!hs_check_column(job, &one->term) ||
        (plan->conditional && !align_condition(plan, one, &where, &row_axes)) ||
        !export_column(plan, one))
        return false;
    hs_shape shape = hs_frame_shape(one->term.frame);
    int64_t row_elements = hs_product(shape.extent + shape.axes - row_axes, row_axes);
    /* Rows without elements can only be counted by a selector of their own. */
    one->only_shared = plan->statement->unwritten && row_elements > 0;
    if (!share_column(plan, one, where))
        return false;
    if (one->only_shared) {
        plan->has_wide_rows |= row_axes > 0;
        one->export->row_elements = row_elements;
        return true;
    }
    int counted_axes = plan->conditional ? shape.axes - row_axes : shape.axes > 0;
    one->export->result.examined = hs_product(shape.extent, counted_axes);
    bool deferred = !plan->conditional && hs_may_defer(job, &shape);
    if (one->term.valid != HS_NONE && !deferred &&
        !(one->export->absent =
              hs_submit_count(job, &shape, where, hs_not(&job->graph, one->term.valid))))
        return false;
    if (row_axes > 0 && row_elements <= MOST_UNROLLED)
        return unroll_rows(plan, one, row_elements);
    plan->has_wide_rows |= row_axes > 0;
    one->export->row_elements = plan->conditional ? row_elements : 0;
    hs_sink *sink = selector_for(plan, one->term.frame, where, false);
    if (!sink || !hs_feed_export(job, one->export, sink, &one->term))
        return false;
    if (deferred)
        hs_defer(sink, one->export);
    return true;
}

/* Returns the array of one column of a shared selector, held or spilled. */
static hs_array *shared_array(hs_job *job, const hs_sink *sink, int32_t number, hs_type type,
                              hs_frame frame)
{
    const hs_sink_result *result = sink->result;
    int32_t size = result->sizes[number];
    if (result->spilled)
        return hs_spilled_array(job, type, size, frame, result->store, number);
    job->held_bytes += (double)result->rows * size;
    return hs_held_array(job, type, size, frame, hs_column_of(job, sink, number));
}

static bool offer_column(selection *plan, const column *one)
{
    hs_job *job = plan->job;
    const hs_export *export = one->export;
    hs_entry *use = later_use(plan, one);
    hs_axis axis[HS_MAX_AXES];
    memcpy(axis, one->frame.axis, (size_t)one->frame.axes * sizeof *axis);
    if (!job->options.dry_run)
        axis[0].extent = export->sink->result->rows / export->row_elements;
    hs_frame frame;
    hs_term term;
    if (!use || !hs_frame_create(job, axis, one->frame.axes, one->term.span, &frame))
        return false;
    hs_array *array = shared_array(job, one->shared, use->number, export->result.type, frame);
    if (!hs_held_term(job, array, frame, &one->term, &term))
        return false;
    array->padding = export->result.padding;
    if (one->term.valid != HS_NONE)
        term.valid = hs_load_whole(
            &job->graph, shared_array(job, one->shared, use->number + 1, HS_BOOL, frame), frame);
    return (use->value = hs_arena_copy(&job->arena, &term, sizeof term)) != NULL;
}

static bool conclude_selection(hs_job *job, hs_statement_state *state)
{
    (void)job;
    selection *plan = state->plan;
    for (int32_t k = 0; k < plan->columns.count; k++)
        if (plan->columns.items[k].shared && !offer_column(plan, &plan->columns.items[k]))
            return false;
    return true;
}

/* An unordered selector may emit the elements of its shape in any order. That is harmless only if
 * each element is a whole row of every column. Only the input's order brings the parts of a wide
 * row together again, from whichever tiles and ranks they come, or makes two selectors agree. */
static bool may_reorder(const selection *plan)
{
    return plan->statement->unordered && plan->conditional && plan->sinks.count == 1 &&
           !plan->has_wide_rows;
}

hs_outcome hs_plan_selection(hs_job *job, hs_statement_state *state)
{
    const hs_statement *statement = state->statement;
    selection *plan = state->plan = HS_NEW(&job->arena, selection, 1);
    if (!plan)
        return hs_failed();
    *plan =
        (selection){.job = job, .statement = statement, .conditional = statement->where != NULL};
    if (plan->conditional) {
        HS_RETURN_UNLESS_DONE(hs_bind(job, statement->where, &plan->condition));
        hs_make_condition(job, &plan->condition);
    }
    HS_RETURN_UNLESS_DONE(bind_columns(plan));
    if (!resolve_placeholders(plan))
        return hs_failed();
    state->usable = !plan->conditional;
    for (int32_t k = 0; k < plan->columns.count; k++)
        if (!plan_column(plan, &plan->columns.items[k]))
            return hs_failed();
    for (int32_t k = 0; k < plan->sinks.count; k++) {
        plan->sinks.items[k]->ordered = !may_reorder(plan);
        if (!hs_submit(job, plan->sinks.items[k]))
            return hs_failed();
    }
    state->conclude = conclude_selection;
    return hs_done();
}
