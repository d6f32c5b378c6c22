/* Arrays as terms: their axes, and the decoding that CF attributes ask for. */
#include "query/work.h"

hs_term hs_term_of(const hs_job *job, int32_t node, hs_frame frame, hs_span span)
{
    hs_type type = hs_type_of(&job->graph, node);
    return (hs_term){.node = node,
                     .valid = HS_NONE,
                     .stored = HS_NONE,
                     .written = type == HS_I32 ? HS_I64 : type,
                     .frame = frame,
                     .span = span};
}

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

static int32_t either(hs_graph *graph, int32_t a, int32_t b)
{
    return hs_apply(graph, HS_OP_OR_BOOL, a, b);
}

static int32_t is_fill(hs_graph *graph, const hs_packing *packing, int32_t leaf)
{
    hs_type type = hs_type_of(graph, leaf);
    int32_t found = hs_constant(graph, HS_BOOL, (hs_scalar){0});
    for (int k = 0; k < packing->fill_count; k++) {
        int32_t fill = hs_constant(graph, type, packing->fills[k]);
        if (!hs_node_at(graph, fill)->may_be_nan)
            found = either(graph, found, hs_apply(graph, HS_OP_EQUAL_I64, leaf, fill));
    }
    return found;
}

static int32_t is_outside(hs_graph *graph, const hs_packing *packing, int32_t leaf)
{
    hs_type type = hs_type_of(graph, leaf);
    int32_t found = hs_constant(graph, HS_BOOL, (hs_scalar){0});
    if (packing->has_min)
        found = hs_apply(graph, HS_OP_LESS_I64, leaf, hs_constant(graph, type, packing->valid_min));
    if (packing->has_max)
        found = either(
            graph, found,
            hs_apply(graph, HS_OP_LESS_I64, hs_constant(graph, type, packing->valid_max), leaf));
    return found;
}

static int32_t is_masked(hs_graph *graph, const hs_packing *packing, int32_t leaf)
{
    int32_t fill = is_fill(graph, packing, leaf);
    return either(graph, fill, is_outside(graph, packing, leaf));
}

int32_t hs_is_out_of_range(hs_graph *graph, int32_t leaf)
{
    const hs_array *array = hs_access_of(graph, leaf)->array;
    if (array->marks_out_of_range) {
        int32_t key = hs_apply(graph, HS_OP_KEY_F64, hs_convert(graph, leaf, HS_F64), HS_NONE);
        uint64_t mark = hs_key_F64(hs_f64_from_bits(HS_OUT_OF_RANGE_NAN));
        return hs_apply(graph, HS_OP_EQUAL_I64, key, hs_integer(graph, mark));
    }
    const hs_packing *packing = &array->packing;
    int32_t no_fill = hs_not(graph, is_fill(graph, packing, leaf));
    return hs_apply(graph, HS_OP_AND_BOOL, is_outside(graph, packing, leaf), no_fill);
}

int32_t hs_would_round(hs_graph *graph, int32_t leaf)
{
    const hs_packing *packing = &hs_access_of(graph, leaf)->array->packing;
    int32_t back = hs_convert(graph, hs_convert(graph, leaf, HS_F64), hs_type_of(graph, leaf));
    int32_t differs = hs_apply(graph, HS_OP_NOT_EQUAL_I64, back, leaf);
    return hs_apply(graph, HS_OP_AND_BOOL, differs, hs_not(graph, is_masked(graph, packing, leaf)));
}

static int32_t decode(hs_graph *graph, const hs_array *array, int32_t leaf)
{
    const hs_packing *packing = &array->packing;
    bool packed = packing->has_scale || packing->has_offset;
    if (array->type == HS_BYTES || (!packed && !packing->masked))
        return leaf;
    hs_type type = !packed && hs_type_of(graph, leaf) == HS_F32 ? HS_F32 : HS_F64;
    int32_t value = hs_convert(graph, leaf, type);
    if (packing->has_scale)
        value = hs_apply(graph, HS_OP_MULTIPLY_F64, value, hs_real(graph, packing->scale));
    if (packing->has_offset)
        value = hs_apply(graph, HS_OP_ADD_F64, value, hs_real(graph, packing->offset));
    int32_t masked = is_masked(graph, packing, leaf);
    return hs_pick(graph, masked, hs_convert(graph, hs_real(graph, NAN), type), value);
}

static bool frame_of_array(hs_job *job, const hs_array *array, hs_span span, hs_frame *frame)
{
    hs_axis axis[HS_MAX_AXES];
    for (int k = 0; k < array->shape.axes; k++) {
        const char *name = array->dimensions[k];
        const hs_array *coordinate = array->coordinates[k];
        axis[k] = (hs_axis){.extent = array->shape.extent[k], .name = name, .aligns = name != NULL};
        if (name && coordinate && coordinate->shape.axes == 1 &&
            coordinate->shape.extent[0] >= axis[k].extent)
            axis[k].coordinate = (hs_origin){coordinate, 0, 1};
        if (array->piece_count > 0 && array->join_axis == k)
            axis[k].joined = (hs_origin){array, 0, 1};
    }
    job->several_inputs |= array->piece_count > 0 && array->piece_files[array->piece_count - 1] > 0;
    return hs_frame_create(job, axis, array->shape.axes, span, frame);
}

static bool describe_array(hs_job *job, const hs_array *array, hs_span span, hs_term *term)
{
    hs_graph *graph = &job->graph;
    hs_frame frame;
    if (!frame_of_array(job, array, span, &frame))
        return false;
    int32_t leaf = hs_load_whole(graph, array, frame);
    *term = hs_term_of(job, decode(graph, array, leaf), frame, span);
    term->stored = hs_is_constant(graph, leaf) ? HS_NONE : leaf;
    if (term->node == leaf && array->type != HS_F16)
        term->written = array->type;
    bool packed = array->packing.has_scale || array->packing.has_offset;
    term->whole =
        array->whole_numbers || (term->node != leaf && !packed && !hs_is_float(array->type));
    term->units = array->units;
    term->calendar = array->calendar;
    return true;
}

bool hs_array_term(hs_job *job, const hs_array *array, hs_span span, hs_term *term)
{
    hs_entry *entry = hs_recall(job, (hs_memo_key){HS_MEMO_ARRAY, .words = {(intptr_t)array}});
    if (!entry)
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
    term->whole = like->whole;
    term->units = like->units;
    term->calendar = like->calendar;
    return array != NULL;
}
