/* Indexes a result with the positions along its kept axes, and the bin codes of the keys. */
#include "query/bind/lookups/lookup.h"

#include "data/time_units.h"
#include "query/bind/align/broadcast.h"
#include "query/bind/axes/bare.h"
#include "query/bind/axes/ranges.h"
#include "query/bind/bind.h"
#include "query/bind/index.h"
#include "query/bind/lookups/spilled.h"
#include "query/bind/lookups/take.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/bind/terms/position.h"
#include "query/bind/terms/remap.h"
#include "query/bind/time/periods.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/warnings.h"
#include "query/parse/source.h"

/* A smaller result stays in the cache in any order. */
enum { LEAST_TRANSPOSED = 1 << 12 };

typedef struct {
    hs_job *job;
    const hs_grouping *grouping;
    hs_term result;
    hs_frame left; /* the shape of the operand before the call; no axes if there is none */
    int kept_count, key_count;
    /* The position along each kept axis, and then the keys. */
    hs_term *terms;
    /* The axis of the result that each position, and then each binning, indexes. */
    int indexed[HS_MAX_AXES];
} lookup;

static bool has_its_axes(const hs_grouping *grouping, hs_frame result)
{
    for (int k = 0; k < grouping->frame.axes; k++)
        if (grouping->result_axis[k] >= result.axes)
            return false;
    for (int k = 0; k < grouping->count; k++) {
        const hs_binning *binning = &grouping->binnings[k];
        if (binning->result_axis >= result.axes ||
            result.axis[binning->result_axis].extent != binning->axis.extent)
            return false;
    }
    return true;
}

static hs_outcome bind_result(lookup *state, const hs_syntax *syntax)
{
    HS_RETURN_UNLESS_DONE(hs_bind(state->job, syntax, &state->result));
    if (syntax->kind == HS_SYNTAX_NAME && syntax->name->definition != HS_NONE)
        state->grouping = state->job->states[syntax->name->definition].grouping;
    for (int k = 0; state->grouping && k < state->grouping->count; k++) {
        if (state->grouping->binnings[k].is_incomplete) {
            hs_fail("lookup() needs all the keys of %s at once, and they are more than the budget "
                    "holds: raise --memory",
                    hs_excerpt(syntax->span).text);
            hs_point_at(syntax->span);
            return hs_failed();
        }
    }
    if (!state->grouping || !has_its_axes(state->grouping, state->result.frame))
        return hs_failed_at(syntax->span,
                            "lookup() starts with the name of an earlier statistic or histogram; "
                            "index any other table, as in table[i]");
    for (int k = 0; k < state->grouping->frame.axes; k++)
        if (state->grouping->result_axis[k] != HS_NONE)
            state->indexed[state->kept_count++] = state->grouping->result_axis[k];
    for (int k = 0; k < state->grouping->count; k++) {
        state->indexed[state->kept_count + k] = state->grouping->binnings[k].result_axis;
        state->key_count += state->grouping->binnings[k].key_count;
    }
    state->terms = HS_NEW(&state->job->arena, hs_term, state->kept_count + state->key_count + 1);
    return hs_done_if(state->terms != NULL);
}

/* Periods read a time in any units, but edges and distinct keys are numbers in the result's. */
static bool check_time_units(const hs_binning *binning, const hs_term *own, const hs_term *key)
{
    hs_time_units ours;
    hs_time_units theirs;
    if (binning->replaces != HS_NONE || !hs_units_are_time(own->units) ||
        !hs_units_are_time(key->units) || !hs_time_units_parse(own->units, own->calendar, &ours) ||
        !hs_time_units_parse(key->units, key->calendar, &theirs))
        return true;
    return (ours.origin == theirs.origin && ours.nanoseconds == theirs.nanoseconds &&
            ours.months == theirs.months && hs_number_days_alike(ours.calendar, theirs.calendar)) ||
           hs_mistake_at(key->span,
                         "%s counts in \"%s\", and the bins in \"%s\" or another calendar; periods "
                         "such as daily(time) take a time in any units",
                         hs_excerpt(key->span).text, key->units, own->units);
}

static bool lies_along_a_time(hs_frame frame)
{
    return frame.axes == 1 && frame.axis->coordinate.array &&
           hs_units_are_time(frame.axis->coordinate.array->units);
}

/* Binds a key in place of the result's `own`, whose units a date() takes. */
static hs_outcome bind_key(const lookup *state, const hs_binning *binning, const hs_term *own,
                           const hs_syntax *syntax, hs_term *key)
{
    hs_job *job = state->job;
    const hs_term *outer = job->met_time;
    job->met_time = own;
    hs_outcome outcome = hs_bind(job, syntax, key);
    job->met_time = outer;
    HS_RETURN_UNLESS_DONE(outcome);
    if (lies_along_a_time(key->frame) && !hs_cut_bare_coordinate(job, state->left, key))
        return hs_failed();
    return hs_done_if(check_time_units(binning, own, key));
}

/* The result's own keys are bound again, since its statement may have cut them to a part of the
 * data, as for the base period of a climatology. */
static hs_outcome bind_keys(lookup *state, const hs_syntax *call)
{
    if (call->count > 1 && call->count - 1 != state->key_count)
        return hs_failed_at(
            call->span,
            "%s has %d key%s, and this gives %d; give one for each, or none for its "
            "own",
            hs_excerpt(call->first->span).text, state->key_count, state->key_count == 1 ? "" : "s",
            call->count - 1);
    hs_outcome outcome = hs_done();
    hs_term *key = state->terms + state->kept_count;
    const hs_syntax *syntax = call->first->next;
    for (int k = 0; k < state->grouping->count; k++) {
        const hs_binning *binning = &state->grouping->binnings[k];
        syntax = call->count > 1 ? syntax : binning->first_key;
        for (int part = 0; part < binning->key_count; part++, syntax = syntax->next)
            if (!hs_merge_outcome(&outcome,
                                  bind_key(state, binning, &binning->keys[part], syntax, key++)))
                return hs_failed();
    }
    return outcome;
}

static bool lines_up_by_name(const lookup *state)
{
    bool named = true;
    for (int k = 0; k < state->kept_count; k++)
        named &= state->result.frame.axis[state->indexed[k]].aligns;
    for (int k = 0; k < state->key_count; k++) {
        hs_frame frame = state->terms[state->kept_count + k].frame;
        for (int axis = 0; axis < frame.axes; axis++)
            named &= frame.axis[axis].aligns;
    }
    return named;
}

/* Returns the axis of a key that has the dimension of `wanted`, or NULL. */
static const hs_axis *axis_of_keys(const lookup *state, const hs_axis *wanted)
{
    for (int k = 0; wanted->aligns && k < state->key_count; k++) {
        hs_frame frame = state->terms[state->kept_count + k].frame;
        for (int axis = 0; axis < frame.axes; axis++)
            if (strcmp(frame.axis[axis].name, wanted->name) == 0)
                return &frame.axis[axis];
    }
    return NULL;
}

/* Gives the kept axes the places that they had in the result's statement. Between them, a reduced
 * axis has one element. It is left out if names line the axes up, unless a key has it, and it is
 * open if a key such as index(1) may count along it. */
static bool place_kept_axes(lookup *state, hs_span span)
{
    hs_job *job = state->job;
    const hs_grouping *grouping = state->grouping;
    bool named = lines_up_by_name(state);
    bool open = false;
    for (int k = 0; k < state->key_count; k++)
        open |= hs_has_placeholders(job, &state->terms[state->kept_count + k]);
    hs_axis axis[HS_MAX_AXES];
    int places[HS_MAX_AXES];
    int axes = 0;
    int kept = 0;
    for (int k = 0; k < grouping->frame.axes; k++) {
        const hs_axis *before = &grouping->frame.axis[k];
        const hs_axis *of_keys = named ? axis_of_keys(state, before) : NULL;
        if (grouping->result_axis[k] != HS_NONE)
            axis[places[kept++] = axes++] = state->result.frame.axis[grouping->result_axis[k]];
        else if (of_keys)
            axis[axes++] = *of_keys;
        else if (open || (!named && axes > 0))
            axis[axes++] = (hs_axis){.extent = 1,
                                     .name = named ? before->name : NULL,
                                     .aligns = named && before->aligns,
                                     .inserted = true,
                                     .open = open};
    }
    hs_frame frame;
    if (!hs_frame_create(job, axis, axes, span, &frame))
        return false;
    hs_shape shape = hs_frame_shape(frame);
    for (int k = 0; k < kept; k++)
        state->terms[k] =
            hs_term_of(job, hs_position(&job->graph, &shape, 1U << places[k], 1), frame, span);
    /* Without bins nothing is gathered: the result only moves its axes to these places. */
    if (grouping->count > 0 || state->result.frame.axes != kept)
        return true;
    hs_mapping mapping = hs_identity_mapping();
    for (int k = 0; k < kept; k++)
        mapping.to[kept - 1 - k] = (int8_t)(axes - 1 - places[k]);
    hs_remap(job, &mapping, &state->result);
    state->result.frame = frame;
    return true;
}

/* A result stores its bins innermost. If the statement's innermost axis is kept, as the longitude
 * of a climatology is, neighbouring elements would then read far apart, so a copy with the bins
 * outermost is worth its memory. The choice is kept, since the copy itself uses up the budget. */
static bool wants_bins_outermost(const lookup *state)
{
    hs_job *job = state->job;
    const hs_grouping *grouping = state->grouping;
    hs_shape shape = hs_frame_shape(state->result.frame);
    int64_t cells = hs_product(shape.extent, shape.axes);
    if (cells < LEAST_TRANSPOSED || state->kept_count == 0 ||
        grouping->result_axis[grouping->frame.axes - 1] == HS_NONE)
        return false;
    hs_entry *entry =
        hs_memo_entry(job, (hs_memo_key){HS_MEMO_TABLE, .words = {(intptr_t)grouping, HS_NONE}});
    if (entry && entry->number == HS_NONE)
        entry->number = job->held_bytes + 8.0 * (double)cells <= 1.5 * (double)job->options.memory;
    return entry && entry->number;
}

/* Transposes the result so that its first axes are `order`. Any others, such as that of several
 * quantiles, are already last. */
static bool transpose_result(lookup *state, const int *order, int count)
{
    hs_frame frame = state->result.frame;
    hs_axis axis[HS_MAX_AXES];
    hs_mapping mapping = hs_identity_mapping();
    for (int k = 0; k < frame.axes; k++) {
        int from = k < count ? order[k] : k;
        axis[k] = frame.axis[from];
        mapping.to[frame.axes - 1 - from] = (int8_t)(frame.axes - 1 - k);
    }
    hs_remap(state->job, &mapping, &state->result);
    return hs_frame_create(state->job, axis, frame.axes, state->result.span, &state->result.frame);
}

static bool has_longitude_range(hs_frame frame)
{
    bool found = false;
    for (const hs_axis *axis = frame.axis; axis < frame.axis + frame.axes; axis++)
        found |= axis->ranged && axis->coordinate.array &&
                 hs_units_are_longitude(axis->coordinate.array->units);
    return found;
}

/* A range of longitudes renumbers them, so that the bins may hold -10 where a key is 350. Such a
 * key is tried a turn nearer to the bins. */
static int32_t code_of_keys(const lookup *state, const hs_binning *binning, const hs_term *keys)
{
    hs_job *job = state->job;
    hs_graph *graph = &job->graph;
    int32_t code = binning->code(job, binning, keys);
    if (binning->key_count != 1 || !hs_units_are_longitude(keys->units) ||
        !has_longitude_range(state->grouping->frame))
        return code;
    int32_t above = hs_apply(graph, HS_OP_EQUAL_I64, code, hs_integer(graph, HS_BIN_OVERFLOW));
    int32_t below = hs_apply(graph, HS_OP_EQUAL_I64, code, hs_integer(graph, HS_BIN_UNDERFLOW));
    int32_t turn = hs_where(graph, above, hs_integer(graph, -360),
                            hs_where(graph, below, hs_integer(graph, 360), hs_integer(graph, 0)));
    hs_term turned = *keys;
    turned.node = hs_apply(graph, HS_OP_ADD_F64, keys->node, turn);
    turned.stored = HS_NONE;
    return binning->code(job, binning, &turned);
}

/* Says whether the operand on the left has the shape that the statement will have, as far as the
 * indices can tell. */
static bool left_gives_shape(const lookup *state, hs_frame indices)
{
    hs_frame left = state->left;
    bool fits = left.axes == indices.axes && left.axes == state->grouping->frame.axes;
    for (int k = 0; fits && k < left.axes; k++)
        fits = left.axis[k].extent != 1 &&
               (indices.axis[k].open || indices.axis[k].extent == left.axis[k].extent);
    return fits;
}

/* The rows of a spilled table must be known before its statement has a shape. So keys such as
 * index(0) % 365 count along the operand on the left, if there is one. */
static bool count_along_left(const lookup *state, hs_index_arrays indices)
{
    hs_frame own = indices.terms->frame;
    bool counts = false;
    for (int k = 0; k < indices.count; k++)
        counts |= hs_has_placeholders(state->job, &indices.terms[k]);
    if (!counts || !left_gives_shape(state, own))
        return true;
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < own.axes; k++)
        axis[k] = own.axis[k].open ? state->left.axis[k] : own.axis[k];
    hs_frame frame;
    bool ok = hs_frame_create(state->job, axis, own.axes, indices.terms->span, &frame);
    for (int k = 0; ok && k < indices.count; k++) {
        indices.terms[k].frame = frame;
        ok = hs_resolve_placeholders(state->job, &indices.terms[k], frame.axes);
    }
    return ok;
}

static hs_outcome take_cells(lookup *state, hs_span span)
{
    hs_job *job = state->job;
    if (!hs_broadcast(job, state->terms, state->kept_count + state->key_count))
        return hs_failed();
    int count = state->kept_count + state->grouping->count;
    hs_index_arrays indices = {.terms = HS_NEW(&job->arena, hs_term, count), .count = count};
    if (!indices.terms)
        return hs_failed();
    bool bins_outermost = wants_bins_outermost(state);
    int order[HS_MAX_AXES];
    const hs_term *term = state->terms;
    for (int k = 0; k < count; k++) {
        int place = bins_outermost ? (k + state->grouping->count) % count : state->indexed[k];
        order[place] = state->indexed[k];
        if (k < state->kept_count) {
            indices.terms[place] = *term++;
            indices.trusted |= 1U << place;
            continue;
        }
        const hs_binning *binning = &state->grouping->binnings[k - state->kept_count];
        indices.terms[place] =
            hs_term_of(job, code_of_keys(state, binning, term), term->frame, term->span);
        term += binning->key_count;
    }
    if (!hs_graph_check(&job->graph) || !transpose_result(state, order, count))
        return hs_failed();
    if (hs_should_spill_table(job, &state->result) && !count_along_left(state, indices))
        return hs_failed();
    return hs_take(job, indices, span, &state->result);
}

/* Keys such as segment() count from the first element of the statement, whatever slice that is. */
static bool warn_if_displaced(const lookup *state, const hs_syntax *call)
{
    if (call->count > 1 || !state->left.axes || !state->grouping->frame.axes)
        return true;
    hs_axis_slice here = state->left.axis->joined;
    hs_axis_slice there = state->grouping->frame.axis->joined;
    if (!here.array || !there.array || (here.start == there.start && here.step == there.step) ||
        !hs_counts_along(state->job, &state->result, 0))
        return true;
    return hs_warn_at(state->job, call->span,
                      "%s counts rows from the start of another slice than its own statement did; "
                      "index the whole, as in (x - lookup(R))[4:]",
                      hs_excerpt(call->span).text);
}

hs_outcome hs_bind_lookup(hs_job *job, const hs_syntax *call, hs_term *term)
{
    return hs_bind_lookup_beside(job, (hs_frame){0}, call, term);
}

hs_outcome hs_bind_lookup_beside(hs_job *job, hs_frame left, const hs_syntax *call, hs_term *term)
{
    lookup state = {.job = job, .left = left};
    HS_RETURN_UNLESS_DONE(bind_result(&state, call->first));
    HS_RETURN_UNLESS_DONE(bind_keys(&state, call));
    bool gathers = state.grouping->count > 0 || state.result.frame.axes > state.kept_count;
    if (state.kept_count > 0 && !place_kept_axes(&state, call->span))
        return hs_failed();
    if (gathers && state.kept_count + state.key_count > 0)
        HS_RETURN_UNLESS_DONE(take_cells(&state, call->span));
    *term = state.result;
    return hs_done_if(warn_if_displaced(&state, call));
}
