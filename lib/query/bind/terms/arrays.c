/* Gives an array its labelled axes, and applies its CF attributes. */
#include "query/bind/terms/arrays.h"

#include "data/time_units.h"
#include "query/bind/terms/auxiliaries.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/frame.h"
#include "query/ir/cf_decoding.h"
#include "query/ir/memo.h"
#include "query/ir/warnings.h"
#include "query/parse/number.h"

int32_t hs_load_whole(hs_graph *graph, const hs_array *array, hs_frame frame)
{
    if (!array)
        return hs_graph_fail(graph);
    hs_access access;
    memset(&access, 0, sizeof access);
    access.array = array;
    for (int k = 0; k < frame.axes; k++) {
        bool varies = frame.axis[k].extent != 1;
        access.scan_axis[k] = (int8_t)(varies ? frame.axes - 1 - k : HS_NONE);
        access.step[k] = varies;
    }
    return hs_leaf(graph, &access);
}

hs_array *hs_held_array(hs_job *job, hs_type type, int32_t size, hs_frame frame, const void *data)
{
    hs_array *array = HS_NEW(&job->arena, hs_array, 1);
    if (!array)
        return NULL;
    *array = (hs_array){.name = job->current ? job->current->statement->name : "",
                        .type = type,
                        .size = size,
                        .shape = hs_frame_shape(frame),
                        .data = data ? data : hs_unknown_data,
                        .constant = true};
    int64_t stride = data ? size : 0;
    for (int k = frame.axes - 1; k >= 0; k--) {
        array->strides[k] = stride;
        stride *= array->shape.extent[k];
    }
    return array;
}

/* The stored fill is also what the output gets, unless the reader has widened the type. Of two
 * fills the last serves, which is NaT. */
static int64_t fill_to_write(const hs_array *array)
{
    const hs_packing *packing = &array->packing;
    if (packing->integer_type != array->type)
        return hs_default_integer_fill(packing->integer_type);
    hs_scalar fill = packing->fills[packing->fill_count - 1];
    return (int64_t)hs_number_of(hs_loaded_type(array->type), fill).integer;
}

/* The values that a LOAD of this array stands for. */
static hs_term decode(hs_job *job, const hs_array *array, int32_t leaf, hs_frame frame,
                      hs_span span)
{
    hs_graph *graph = &job->graph;
    const hs_packing *packing = &array->packing;
    bool packed = hs_is_packed(packing);
    bool as_floats = packed || packing->masked;
    hs_term term =
        hs_term_of(job, as_floats ? hs_decode_floats(graph, packing, leaf) : leaf, frame, span);
    term.stored = hs_is_constant(graph, leaf) ? HS_NONE : leaf;
    if (term.node == leaf && array->type != HS_F16)
        term.written = array->type;
    if (!as_floats && packing->fill_count > 0) {
        term.valid = hs_and(graph, HS_NONE, hs_not(graph, hs_is_masked(graph, packing, leaf)));
        term.written = packing->integer_type;
        term.fill = fill_to_write(array);
    }
    term.whole = array->whole_numbers || (as_floats && !packed && !hs_is_float(array->type));
    term.widened = packing->in_float32;
    term.weak = array->weak;
    term.quantity = array->cf.quantity;
    term.units = array->units;
    term.calendar = array->calendar;
    return term;
}

void hs_keep_time_exact(hs_job *job, hs_term *term)
{
    hs_graph *graph = &job->graph;
    if (term->stored == HS_NONE || !hs_units_are_time(term->units))
        return;
    hs_access access;
    memcpy(&access, hs_access_of(graph, term->stored), sizeof access);
    const hs_array *array = access.array;
    if (array->type != HS_I64 || !array->packing.masked || hs_is_packed(&array->packing) ||
        array->packing.fill_count == 0)
        return;
    /* A copy of the array without `masked` reads as integers, and so needs no guard against
     * rounding. */
    hs_entry *entry =
        hs_memo_entry(job, (hs_memo_key){HS_MEMO_ARRAY, .words = {(intptr_t)array, 1}});
    if (entry && !entry->value && (entry->value = hs_arena_copy(&job->arena, array, sizeof *array)))
        ((hs_array *)entry->value)->packing.masked = false;
    if (!entry || !entry->value) {
        hs_graph_fail(graph);
        return;
    }
    access.array = entry->value;
    *term = decode(job, access.array, hs_leaf(graph, &access), term->frame, term->span);
}

static bool frame_of_array(hs_job *job, const hs_array *array, hs_span span, hs_frame *frame)
{
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < array->shape.axes; k++) {
        const char *name = array->dimensions[k];
        const hs_array *coordinate = array->coordinates[k];
        axis[k] = (hs_axis){.extent = array->shape.extent[k], .name = name, .aligns = name != NULL};
        axis[k].unlimited = array->unlimited >> k & 1;
        if (name && coordinate && coordinate->shape.axes == 1 &&
            coordinate->shape.extent[0] >= axis[k].extent)
            axis[k].coordinate = (hs_axis_slice){coordinate, 0, 1};
        if (array->piece_count > 0 && array->join_axis == k)
            axis[k].joined = (hs_axis_slice){array, 0, 1};
    }
    job->several_pieces |= array->piece_count > 1;
    job->several_inputs |= array->piece_count > 0 && array->piece_files[array->piece_count - 1] > 0;
    return hs_frame_create(job, axis, array->shape.axes, span, frame) &&
           hs_attach_auxiliaries(job, array, frame);
}

static bool describe_array(hs_job *job, const hs_array *array, hs_span span, hs_term *term)
{
    hs_frame frame;
    if (!frame_of_array(job, array, span, &frame))
        return false;
    *term = decode(job, array, hs_load_whole(&job->graph, array, frame), frame, span);
    return true;
}

bool hs_array_term(hs_job *job, const hs_array *array, hs_span span, hs_term *term)
{
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_ARRAY, .words = {(intptr_t)array}});
    if (!entry || !hs_note_input_warning(job, array->warning))
        return false;
    if (!entry->value && !(describe_array(job, array, span, term) &&
                           (entry->value = hs_arena_copy(&job->arena, term, sizeof *term))))
        return false;
    *term = *(const hs_term *)entry->value;
    term->span = span;
    return true;
}

bool hs_held_term(hs_job *job, const hs_array *array, hs_frame frame, const hs_term *like,
                  hs_term *term)
{
    int32_t leaf = hs_load_whole(&job->graph, array, frame);
    *term = hs_term_of(job, leaf, frame, like->span);
    term->stored = hs_is_constant(&job->graph, leaf) ? HS_NONE : leaf;
    if (array && array->type != HS_F16)
        term->written = array->type;
    term->fill = term->written == like->written ? like->fill : 0;
    term->whole = like->whole;
    term->widened = like->widened;
    term->quantity = like->quantity;
    term->units = like->units;
    term->calendar = like->calendar;
    return array != NULL;
}
