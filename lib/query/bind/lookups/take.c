/* Computes each element's offset in a table, and gathers the table's values there. */
#include "query/bind/lookups/take.h"

#include "query/bind/align/alignment.h"
#include "query/bind/align/broadcast.h"
#include "query/bind/index.h"
#include "query/bind/lookups/spilled.h"
#include "query/bind/lookups/tables.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/bind/terms/remap.h"
#include "query/ir/graph.h"
#include "query/ir/range.h"
#include "query/ir/tables.h"
#include "query/parse/limits.h"

/* An offset that stays negative when any position within a table is added to it. */
#define OUTSIDE (-2 * HS_MAX_ELEMENTS)

bool hs_is_index_array(const hs_job *job, const hs_term *index)
{
    for (int k = 0; k < index->frame.axes; k++)
        if (index->frame.axis[k].extent != 1 || index->frame.axis[k].open || index->listed)
            return true;
    return index->frame.axes == 0 && hs_has_placeholders(job, index);
}

bool hs_make_integers(hs_job *job, hs_term *term, const char *role)
{
    hs_graph *graph = &job->graph;
    hs_short_text text = hs_excerpt(term->span);
    if (hs_type_of(graph, term->node) == HS_BOOL)
        return hs_mistake_at(term->span,
                             "%s must be an integer, and %s is a condition; `select ... where` "
                             "keeps the elements that meet one, and int64() gives 0 or 1",
                             role, text.text);
    if (hs_is_integer_term(job, term))
        return true;
    if (!term->whole)
        return hs_mistake_at(term->span,
                             "%s must be an integer, and %s is a float; int64() converts it", role,
                             text.text);
    int32_t present = hs_not(graph, hs_apply(graph, HS_OP_ISNAN_F64, term->node, HS_NONE));
    *term = hs_term_of(job, hs_convert(graph, term->node, HS_I64), term->frame, term->span);
    term->valid = hs_and(graph, present, HS_NONE);
    return true;
}

static bool check_indices(hs_job *job, hs_index_arrays indices, const hs_term *table)
{
    hs_graph *graph = &job->graph;
    if (table->written == HS_BYTES)
        return hs_mistake_at(table->span, "%s holds text, which an array cannot index",
                             hs_excerpt(table->span).text);
    for (int k = 0; k < indices.count; k++) {
        hs_term *index = &indices.terms[k];
        if (hs_has_axis(indices.trusted, k))
            continue;
        if (!hs_make_integers(job, index, "an index") ||
            !hs_check_positions(&table->frame.axis[indices.first_axis + k], index->span))
            return false;
        if (index->no_position)
            index->valid =
                hs_and(graph, index->valid,
                       hs_apply(graph, HS_OP_EQUAL_I64, index->no_position, hs_integer(graph, 0)));
    }
    return true;
}

/* Where the table has other axes, the result is not the shape that index() was meant to count in.
 * Indices that have a shape count in their own. Those that have none, such as segment(), become an
 * open axis, which takes its length from the statement. */
static bool settle_placeholders(hs_job *job, hs_index_arrays indices)
{
    static const hs_axis open_axis = {.extent = 1, .inserted = true, .open = true};
    bool opens = false;
    for (hs_term *index = indices.terms; index < indices.terms + indices.count; index++) {
        if (index->frame.axes > 0 && !hs_resolve_indices(job, index))
            return false;
        if (index->frame.axes > 0 || !hs_has_placeholders(job, index))
            continue;
        opens = true;
        if (hs_counts_along(job, index, HS_FLAT))
            return hs_mistake_at(index->span, "the table has further axes, which index() would "
                                              "count too; index(0) counts the rows");
        if (indices.first_axis > 0 && hs_counts_along(job, index, 0))
            return hs_mistake_at(index->span,
                                 "%s runs along the statement's first axis, so it can only index "
                                 "the first axis that the table keeps",
                                 hs_excerpt(index->span).text);
    }
    for (int k = 0; opens && k < indices.count; k++)
        indices.terms[k].frame = (hs_frame){.axes = 1, .axis = &open_axis};
    return true;
}

/* Makes the result's frame, and moves the indices' axes to their places in it. */
static bool lay_out_result(hs_job *job, hs_index_arrays indices, hs_frame table, hs_span span,
                           hs_frame *frame)
{
    if (!hs_broadcast(job, indices.terms, indices.count) ||
        (table.axes > indices.count && !settle_placeholders(job, indices)))
        return false;
    hs_frame middle = *frame = indices.terms->frame;
    if (table.axes == indices.count)
        return true;
    int after = table.axes - indices.first_axis - indices.count;
    int axes = indices.first_axis + middle.axes + after;
    if (axes > HS_MAX_AXES)
        return hs_mistake_at(span, "a shape may have only %d axes", HS_MAX_AXES);
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < axes; k++)
        axis[k] = k < indices.first_axis ? table.axis[k]
                  : k < axes - after     ? middle.axis[k - indices.first_axis]
                                         : table.axis[table.axes - axes + k];
    hs_mapping mapping = hs_identity_mapping();
    for (int k = 0; k < middle.axes; k++)
        mapping.to[k] = (int8_t)(k + after);
    for (int k = 0; k < indices.count; k++)
        hs_remap(job, &mapping, &indices.terms[k]);
    return hs_frame_create(job, axis, axes, span, frame);
}

/* An offset in a table, in two parts. The scan computes `computed`, often along few axes, so that
 * it can be hoisted. `regular` is a single POSITION for all the axes that are only counted. */
typedef struct {
    int32_t computed, inside;
    hs_access regular;
} offset_parts;

static void add_index(hs_job *job, offset_parts *offset, const hs_term *index, bool trusted,
                      int64_t extent, int64_t stride)
{
    hs_graph *graph = &job->graph;
    if (trusted && hs_node_at(graph, index->node)->instruction.op == HS_OP_POSITION) {
        for (int k = 0; k < HS_MAX_AXES; k++)
            offset->regular.step[k] += stride * hs_access_of(graph, index->node)->step[k];
        return;
    }
    if (!trusted)
        offset->inside = hs_and(graph, offset->inside, hs_is_within(job, index, extent));
    int32_t part = hs_convert(graph, index->node, HS_I64);
    if (stride != 1)
        part = hs_apply(graph, HS_OP_MULTIPLY_I64, part, hs_integer(graph, stride));
    /* Node 0 is the constant zero. */
    offset->computed =
        offset->computed == 0 ? part : hs_apply(graph, HS_OP_ADD_I64, offset->computed, part);
}

/* Returns the node of the offsets, which lie outside the table wherever *inside is false. */
static int32_t find_offsets(hs_job *job, hs_index_arrays indices, hs_frame table, int axes,
                            int32_t *inside)
{
    hs_graph *graph = &job->graph;
    offset_parts offset;
    memset(&offset, 0, sizeof offset);
    offset.inside = HS_NONE;
    int64_t stride = 1;
    for (int k = table.axes - 1; k >= 0; k--) {
        int number = k - indices.first_axis;
        int64_t extent = table.axis[k].extent;
        if (number >= 0 && number < indices.count)
            add_index(job, &offset, &indices.terms[number], hs_has_axis(indices.trusted, number),
                      extent, stride);
        else if (extent != 1)
            offset.regular.step[(number < 0 ? axes : table.axes) - 1 - k] += stride;
        stride *= hs_max(extent, 1);
    }
    *inside = offset.inside;
    /* With one axis, the gather's own check of the range is enough. */
    int32_t checked = table.axes == 1 ? indices.terms->valid : offset.inside;
    int32_t node = offset.computed;
    if (checked != HS_NONE)
        node = hs_where(graph, checked, node, hs_integer(graph, OUTSIDE));
    int32_t regular = hs_leaf(graph, &offset.regular);
    return regular == 0 ? node : hs_apply(graph, HS_OP_ADD_I64, node, regular);
}

/* Narrow integers keep their type if it has a value to spare for the missing elements, and
 * otherwise become int64. */
static void choose_fill(hs_values table, hs_term *result)
{
    if (result->fill || hs_type_size(result->written) == 8)
        return;
    int64_t least = 0;
    int64_t greatest = 0;
    for (int64_t k = 0; table.data && k < table.count; k++) {
        int64_t value = table.type == HS_I32 ? ((const int32_t *)table.data)[k]
                                             : ((const int64_t *)table.data)[k];
        least = hs_min(least, value);
        greatest = hs_max(greatest, value);
    }
    hs_range range = hs_range_of_type(result->written);
    int64_t fills[] = {hs_default_integer_fill(result->written), (int64_t)range.low,
                       (int64_t)range.high};
    for (int k = 0; k < HS_COUNT_OF(fills) && !result->fill; k++)
        result->fill = fills[k] < least || fills[k] > greatest ? fills[k] : 0;
    result->written = result->fill ? result->written : HS_I64;
}

static bool may_be_missing_integer(const hs_job *job, const hs_term *term)
{
    return hs_is_integer_term(job, term) && hs_type_of(&job->graph, term->node) != HS_BOOL;
}

/* These two replace the nodes of the table's term with those of its elements at the indices. */
static hs_outcome take_from_memory(hs_job *job, hs_index_arrays indices, int axes, hs_term *table)
{
    hs_values values;
    hs_values valid = {0};
    hs_values no_position = {0};
    hs_outcome outcome = hs_fetch_table(job, table, table->node, &values);
    if (hs_has_failed(outcome) ||
        (table->valid != HS_NONE &&
         !hs_merge_outcome(&outcome, hs_fetch_table(job, table, table->valid, &valid))) ||
        (table->no_position &&
         !hs_merge_outcome(&outcome, hs_fetch_table(job, table, table->no_position, &no_position))))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(outcome);

    int32_t inside = HS_NONE;
    int32_t offsets = find_offsets(job, indices, table->frame, axes, &inside);
    table->node = hs_gather(job, values, offsets);
    if (table->no_position)
        table->no_position = hs_gather(job, no_position, offsets);
    if (!may_be_missing_integer(job, table))
        table->valid = HS_NONE;
    else
        table->valid = table->valid == HS_NONE ? inside : hs_gather(job, valid, offsets);
    if (table->valid != HS_NONE)
        choose_fill(values, table);
    return hs_done();
}

static hs_outcome take_from_scratch(hs_job *job, const hs_spilled_table *plan, hs_term *table)
{
    hs_outcome outcome = hs_take_spilled(job, plan, &table->node);
    if (hs_has_failed(outcome) ||
        (table->valid != HS_NONE &&
         !hs_merge_outcome(&outcome, hs_take_spilled(job, plan, &table->valid))) ||
        (table->no_position &&
         !hs_merge_outcome(&outcome, hs_take_spilled(job, plan, &table->no_position))))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(outcome);

    if (!may_be_missing_integer(job, table))
        table->valid = HS_NONE;
    else
        table->valid = hs_and(&job->graph, table->valid, plan->inside);
    /* Nothing tells which value a narrow type could spare for the missing elements. */
    if (table->valid != HS_NONE && !table->fill && hs_type_size(table->written) < 8)
        table->written = HS_I64;
    return hs_done();
}

hs_outcome hs_take(hs_job *job, hs_index_arrays indices, hs_span span, hs_term *table)
{
    hs_frame frame;
    if (!check_indices(job, indices, table) ||
        !hs_resolve_placeholders(job, table, table->frame.axes) ||
        !lay_out_result(job, indices, table->frame, span, &frame))
        return hs_failed();
    hs_term taken = *table;
    hs_spilled_table plan;
    bool spills = hs_should_spill_table(job, table) &&
                  hs_plan_spilled_table(job, indices, table->frame, frame, &plan);
    HS_RETURN_UNLESS_DONE(spills ? take_from_scratch(job, &plan, &taken)
                                 : take_from_memory(job, indices, frame.axes, &taken));
    *table = hs_term_of(job, taken.node, frame, span);
    table->valid = taken.valid;
    table->no_position = taken.no_position;
    table->written = taken.written == HS_F16 ? table->written : taken.written;
    table->fill = taken.fill;
    table->whole = taken.whole;
    table->widened = taken.widened;
    table->units = taken.units;
    table->calendar = taken.calendar;
    table->quantity = taken.quantity;
    return hs_done();
}
