/* Axes that meet in an expression pair their elements by position. These checks refuse the pairs
 * that have the same length, but that the files say do not belong together. */
#include <strings.h>

#include "base/time_units.h"
#include "query/work.h"

static bool cut_alike(hs_origin a, hs_origin b)
{
    return a.array && b.array && a.array != b.array && a.start == b.start && a.step == b.step;
}

/* The first input that both have, and whose rows start at different places; or HS_NONE. */
static int32_t shifted_input(const hs_array *a, const hs_array *b)
{
    for (int32_t i = 0, k = 0; i < a->piece_count && k < b->piece_count;) {
        int32_t file = (int32_t)hs_min(a->piece_files[i], b->piece_files[k]);
        if (a->piece_files[i] == b->piece_files[k] && a->piece_starts[i] != b->piece_starts[k])
            return file;
        while (i < a->piece_count && a->piece_files[i] == file)
            i++;
        while (k < b->piece_count && b->piece_files[k] == file)
            k++;
    }
    return HS_NONE;
}

static bool check_inputs(hs_origin a, hs_origin b, hs_span span)
{
    if (!cut_alike(a, b) || !(a.array->lacks_inputs || b.array->lacks_inputs))
        return true;
    int32_t file = shifted_input(a.array, b.array);
    if (file == HS_NONE)
        return true;
    hs_fail("%s and %s are absent from different files, so their rows from input %d would not "
            "meet: give only the files that have both",
            a.array->name, b.array->name, file);
    hs_point_at(span);
    return false;
}

/* An axis's coordinates from element `first` on, as float64. */
static int32_t coordinates_from(hs_job *job, const hs_axis *axis, int64_t first, hs_span span)
{
    hs_origin origin = axis->coordinate;
    hs_term term;
    if (!hs_array_term(job, origin.array, span, &term))
        return hs_graph_fail(&job->graph);
    hs_mapping mapping = {.start = {origin.start + first * origin.step}, .step = {origin.step}};
    mapping.to[0] = axis->extent == 2 ? HS_NONE : 0;
    return hs_remap_node(&job->graph, &mapping, hs_as_float(job, &term, HS_F64));
}

static int32_t distance(hs_graph *graph, int32_t a, int32_t b)
{
    return hs_apply(graph, HS_OP_ABS_F64, hs_apply(graph, HS_OP_SUBTRACT_F64, a, b), HS_NONE);
}

/* Where two angles are more than `most` degrees apart, around the circle. */
static int32_t farther_than(hs_graph *graph, int32_t a, int32_t b, int32_t most)
{
    int32_t turn = hs_apply(graph, HS_OP_MODULO_F64, distance(graph, a, b), hs_real(graph, 360));
    int32_t back = hs_apply(graph, HS_OP_SUBTRACT_F64, hs_real(graph, 360), turn);
    return hs_apply(graph, HS_OP_LESS_F64, most, hs_apply(graph, HS_OP_MINIMUM_F64, turn, back));
}

static bool is_in_degrees(const hs_axis *axis)
{
    const char *units = axis->coordinate.array->units;
    return units && strncasecmp(units, "degrees_", strlen("degrees_")) == 0;
}

/* Where the axes step in opposite directions, or latitudes or longitudes are a cell apart. */
static int32_t grids_differ(hs_job *job, const hs_axis *a, const hs_axis *b, hs_span span)
{
    hs_graph *graph = &job->graph;
    int32_t first = coordinates_from(job, a, 0, span);
    int32_t second = coordinates_from(job, b, 0, span);
    int32_t step = hs_apply(graph, HS_OP_SUBTRACT_F64, coordinates_from(job, a, 1, span), first);
    int32_t other = hs_apply(graph, HS_OP_SUBTRACT_F64, coordinates_from(job, b, 1, span), second);
    int32_t product = hs_apply(graph, HS_OP_MULTIPLY_F64, step, other);
    int32_t opposite = hs_apply(graph, HS_OP_LESS_F64, product, hs_real(graph, 0));
    if (!is_in_degrees(a) || !is_in_degrees(b))
        return opposite;
    int32_t cell = hs_apply(graph, HS_OP_ABS_F64, step, HS_NONE);
    cell = hs_apply(graph, HS_OP_MULTIPLY_F64, cell, hs_real(graph, 0.75));
    return farther_than(graph, first, second, cell);
}

/* Whether they hold numbers that were read from different places. Times may differ at will. */
static bool are_rival_grids(const hs_array *a, const hs_array *b)
{
    return a->storage != b->storage && a->type != HS_BYTES && b->type != HS_BYTES &&
           !hs_units_are_time(a->units);
}

static bool check_grids(hs_job *job, const hs_axis *a, const hs_axis *b, hs_span span)
{
    hs_origin origin = a->coordinate;
    if (!a->aligns || !b->aligns || !cut_alike(origin, b->coordinate) ||
        !are_rival_grids(origin.array, b->coordinate.array))
        return true;
    const char *dispute =
        origin.array->dispute ? origin.array->dispute : b->coordinate.array->dispute;
    if (dispute)
        return hs_fail("%s, so no other grid fits both", dispute);
    hs_shape shape = {1, {a->extent - 1}};
    const char *refusal = hs_arena_format(
        &job->arena,
        "%s does not have the same %s as what it is used with; if that only runs the other way, "
        "reverse it with ::-1",
        hs_excerpt(span).text, a->name);
    hs_sink *guard = hs_guard(job, &shape, grids_differ(job, a, b, span), refusal);
    if (guard)
        guard->prepares = true;
    return guard != NULL;
}

bool hs_check_meeting(hs_job *job, const hs_axis *a, const hs_axis *b, hs_span span)
{
    if (a->extent != b->extent || a->extent < 2)
        return true;
    return check_inputs(a->joined, b->joined, span) && check_grids(job, a, b, span);
}
