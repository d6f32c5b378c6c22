/* Joins the variables that related.c has found, in step with the variable that names them. */
#include "input/catalog/cf/annotate.h"

#include "base/text_map.h"
#include "input/catalog/cf/attributes.h"
#include "input/catalog/cf/labels.h"
#include "input/catalog/cf/strings.h"
#include "input/model/paths.h"

/* An array, with the parts that it is joined from. */
typedef struct {
    hs_array *array; /* NULL if there is none */
    hs_parts parts;
} joined;

static hs_arena *arena_of(const hs_joiner *joiner)
{
    return &joiner->sources->arena;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const char *joining_dimension(const hs_file_object *object)
{
    return object->dimensions && object->join_axis != HS_NONE
               ? object->dimensions[object->join_axis].name
               : NULL;
}

static bool has_dimension(const hs_file_object *object, const char *name)
{
    for (int axis = 0; name && object->dimensions && axis < object->dataset.axes; axis++)
        if (same_text(object->dimensions[axis].name, name))
            return true;
    return false;
}

/* Returns the part's related variable of this kind and name, or NULL. A NULL name matches any. */
static hs_file_object *related_to(const hs_part *part, hs_relation relation, const char *name)
{
    for (int32_t k = 0; k < part->object->related_count; k++) {
        hs_related related = part->object->related[k];
        hs_file_object *object = hs_object_in(part->metadata, related.index);
        if (related.relation == relation && (!name || same_text(hs_last_name(object->path), name)))
            return object;
    }
    return NULL;
}

static bool add_part(hs_joiner *joiner, hs_parts *parts, hs_part owner, hs_file_object *object)
{
    owner.object = object;
    return HS_APPEND(&joiner->scratch, parts, owner);
}

/* Lists the parts of a variable that is related to the owner's first part. If it has the dimension
 * along which the owner is joined, every part must have it. Otherwise the first one's serves, and
 * those that have digests follow it so that hs_join compares them. The list stays empty if the
 * variable cannot go with the owner. */
static bool collect_related(hs_joiner *joiner, const hs_parts *owner, hs_relation relation,
                            hs_file_object *first, hs_parts *parts)
{
    const char *dimension = joining_dimension(owner->items->object);
    bool in_step = has_dimension(first, dimension);
    if (in_step && !same_text(joining_dimension(first), dimension))
        return true;
    hs_parts found = {0};
    if (!hs_start_parts(&joiner->scratch, &found, in_step ? owner->count : 1) ||
        !add_part(joiner, &found, owner->items[0], first))
        return false;
    for (int32_t k = 1; k < owner->count && (in_step || relation == HS_RELATED_COORDINATE); k++) {
        hs_file_object *object = related_to(&owner->items[k], relation, hs_last_name(first->path));
        bool is_first = hs_is_same_object(&owner->items[k], object, owner->items, first);
        if (!object || (!in_step && !is_first && object->join_axis != HS_NONE))
            return true;
        if ((in_step || (!is_first && object->compared)) &&
            !add_part(joiner, &found, owner->items[k], object))
            return false;
    }
    *parts = found;
    return true;
}

/* A masked integer would be written as float64, which changes identifiers and may round them. So
 * this makes a copy of such an array whose fills are missing integers. 64-bit integers that need
 * more than that are left out. */
static bool keep_integers(hs_joiner *joiner, hs_array **array)
{
    const hs_packing *packing = &(*array)->packing;
    if (hs_is_float((*array)->type) || (!packing->masked && !hs_is_packed(packing)))
        return true;
    if (hs_is_packed(packing)) {
        *array = (*array)->size == 8 ? NULL : *array;
        return true;
    }
    hs_arena *arena = arena_of(joiner);
    const char *key = hs_arena_format(arena, "integers %p", (void *)*array);
    hs_array *copy = key ? hs_text_map_get(&joiner->arrays, key) : NULL;
    if (!copy && (!(copy = hs_arena_copy(arena, *array, sizeof *copy)) ||
                  !hs_text_map_put(&joiner->arrays, arena, key, copy)))
        return false;
    copy->packing.masked = copy->packing.has_min = copy->packing.has_max = false;
    *array = copy;
    return true;
}

static bool join_related(hs_joiner *joiner, const hs_parts *owner, hs_relation relation,
                         hs_file_object *first, joined *related)
{
    *related = (joined){0};
    if (!collect_related(joiner, owner, relation, first, &related->parts))
        return false;
    const hs_array *array = NULL;
    if (related->parts.count == 0)
        return true;
    if (!first->strings)
        array = hs_join(joiner, &related->parts, &(hs_reference){0});
    else if (!hs_join_strings(joiner, &related->parts, &array))
        return false;
    related->array = (hs_array *)array;
    return !array || keep_integers(joiner, &related->array);
}

static bool are_bounds_of(const hs_array *bounds, const hs_array *coordinate)
{
    bool fit = bounds->shape.axes == coordinate->shape.axes + 1 && bounds->type != HS_BYTES;
    for (int axis = 0; fit && axis < coordinate->shape.axes; axis++)
        fit = bounds->shape.extent[axis] == coordinate->shape.extent[axis] &&
              same_text(bounds->dimensions[axis], coordinate->dimensions[axis]);
    return fit;
}

static bool has_one_unit(const hs_parts *parts)
{
    for (int32_t k = 1; k < parts->count; k++)
        if (!same_text(hs_object_text(parts->items[k].object, "units"),
                       hs_object_text(parts->items->object, "units")))
            return false;
    return true;
}

static bool annotate_coordinate(hs_joiner *joiner, const joined *coordinate)
{
    hs_annotations *cf = &coordinate->array->cf;
    const hs_part *first = coordinate->parts.items;
    if (!hs_copy_names(arena_of(joiner), first->object, cf))
        return false;
    cf->climatology = related_to(first, HS_RELATED_CLIMATOLOGY, NULL) != NULL;
    hs_relation relation = cf->climatology ? HS_RELATED_CLIMATOLOGY : HS_RELATED_BOUNDS;
    hs_file_object *object = related_to(first, relation, NULL);
    joined bounds = {0};
    if (object && !join_related(joiner, &coordinate->parts, relation, object, &bounds))
        return false;
    /* Bounds without units cannot follow a time whose files count from different dates. */
    if (bounds.array && are_bounds_of(bounds.array, coordinate->array) &&
        (bounds.array->units || has_one_unit(&coordinate->parts)))
        cf->bounds = bounds.array;
    return true;
}

/* hs_join has attached the coordinate of an axis, unless it is of variable-length strings. */
static bool annotate_axis(hs_joiner *joiner, const joined *owner, int axis)
{
    const hs_file_object *first = owner->parts.items->object;
    if (first->dimensions[axis].name && first->dataset.limit &&
        first->dataset.limit[axis] == HS_NONE)
        owner->array->unlimited |= 1U << axis;
    joined coordinate = {0};
    int32_t count = axis == first->join_axis ? owner->parts.count : 1;
    if (!hs_start_parts(&joiner->scratch, &coordinate.parts, count))
        return false;
    for (int32_t k = 0; k < count; k++) {
        hs_part part = owner->parts.items[k];
        const hs_dimension *dimensions = part.object->dimensions;
        if (!dimensions || dimensions[axis].coordinate == HS_NONE)
            return true;
        if (!add_part(joiner, &coordinate.parts, part,
                      hs_object_in(part.metadata, dimensions[axis].coordinate)))
            return false;
    }
    const hs_array *array = owner->array->coordinates[axis];
    if (!array && !hs_join_strings(joiner, &coordinate.parts, &array))
        return false;
    if (!array || array->shape.extent[0] != owner->array->shape.extent[axis])
        return true;
    owner->array->coordinates[axis] = array;
    coordinate.array = (hs_array *)array;
    return annotate_coordinate(joiner, &coordinate);
}

static bool is_dimension_coordinate(const hs_file_object *object, int32_t index)
{
    for (int axis = 0; object->dimensions && axis < object->dataset.axes; axis++)
        if (object->dimensions[axis].coordinate == index)
            return true;
    return false;
}

static bool add_auxiliaries(hs_joiner *joiner, const joined *owner)
{
    const hs_part *first = owner->parts.items;
    HS_LIST(const hs_array *) auxiliaries = {0};
    for (int32_t k = 0; k < first->object->related_count; k++) {
        hs_related related = first->object->related[k];
        if (related.relation != HS_RELATED_COORDINATE ||
            is_dimension_coordinate(first->object, related.index))
            continue;
        joined auxiliary;
        if (!join_related(joiner, &owner->parts, related.relation,
                          hs_object_in(first->metadata, related.index), &auxiliary))
            return false;
        if (auxiliary.array && auxiliary.array->type != HS_F16 &&
            (!annotate_coordinate(joiner, &auxiliary) ||
             !HS_APPEND(arena_of(joiner), &auxiliaries, auxiliary.array)))
            return false;
    }
    owner->array->cf.auxiliaries = auxiliaries.items;
    owner->array->cf.auxiliary_count = auxiliaries.count;
    return true;
}

/* The value of a grid mapping means nothing, and often was never written. So it is not read. */
static bool add_grid_mapping(hs_joiner *joiner, const joined *owner)
{
    static const int32_t zero = 0;
    hs_arena *arena = arena_of(joiner);
    const hs_file_object *object = related_to(owner->parts.items, HS_RELATED_GRID_MAPPING, NULL);
    if (!object)
        return true;
    const char *key = hs_arena_format(arena, "mapping %p", (const void *)object);
    if (!key || (owner->array->cf.grid_mapping = hs_text_map_get(&joiner->arrays, key)))
        return key != NULL;
    hs_array *mapping = HS_NEW(arena, hs_array, 1);
    if (!mapping)
        return false;
    *mapping = (hs_array){.name = hs_last_name(object->path),
                          .type = HS_I32,
                          .size = sizeof zero,
                          .packing.scale = 1,
                          .data = &zero,
                          .constant = true};
    owner->array->cf.grid_mapping = mapping;
    return hs_copy_projection(arena, object, &mapping->cf) &&
           hs_text_map_put(&joiner->arrays, arena, key, mapping);
}

const hs_array *hs_join_annotated(hs_joiner *joiner, const hs_parts *parts,
                                  const hs_reference *reference)
{
    joined owner = {.array = (hs_array *)hs_join(joiner, parts, reference)};
    if (!owner.array || !hs_parts_with_rows(&joiner->scratch, parts, &owner.parts))
        return NULL;
    const hs_file_object *first = owner.parts.items->object;
    for (int axis = 0; first->dimensions && axis < first->dataset.axes; axis++)
        if (!annotate_axis(joiner, &owner, axis) ||
            (first->join_axis != HS_NONE && axis != first->join_axis &&
             !hs_compare_labels(arena_of(joiner), &owner.parts, axis, owner.array)))
            return NULL;
    /* The names go with the units, which neither a member nor packed raw values have. */
    bool named = reference->member_count == 0 &&
                 (!reference->raw || (!hs_object_attribute(first, "scale_factor") &&
                                      !hs_object_attribute(first, "add_offset")));
    bool ok = (!named || hs_copy_names(arena_of(joiner), first, &owner.array->cf)) &&
              add_auxiliaries(joiner, &owner) && add_grid_mapping(joiner, &owner);
    return ok ? owner.array : NULL;
}
