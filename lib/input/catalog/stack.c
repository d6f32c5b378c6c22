/* Each piece of a dataset is wrapped in a virtual dataset that has a new first axis of one element
 * and the padded shape. Joining these along that axis gives the stack, so types, packing and units
 * are reconciled as in any join, and the reader needs only to make the mapping. Pieces that
 * share their object share the wrapper too. */
#include "input/catalog/stack.h"

#include "base/text_map.h"
#include "data/time_units.h"
#include "input/catalog/attribute.h"
#include "input/catalog/cf/annotate.h"
#include "input/model/paths.h"

/* The parts as they are joined, which all members of a compound share. */
typedef struct {
    hs_parts parts;
    hs_part model; /* the first original part that has elements */
    int64_t extent[HS_MAX_AXES];
    int64_t *piece_extents; /* as in hs_array */
} wrapping;

static hs_arena *arena_of(const hs_joiner *joiner)
{
    return &joiner->sources->arena;
}

static bool is_empty(const hs_part *part)
{
    for (int axis = 0; axis < part->object->dataset.axes; axis++)
        if (hs_part_extent(part, axis) == 0)
            return true;
    return false;
}

/* Writers often give an empty dataset an arbitrary type and shape, so it takes the model's. */
static bool measure_pieces(hs_arena *arena, const hs_parts *parts, wrapping *wrapped)
{
    const hs_part *model = parts->items;
    for (const hs_part *part = parts->items; part < parts->items + parts->count; part++) {
        if (part->object->problem)
            return hs_fail("%s", part->object->problem);
        model = is_empty(model) ? part : model;
    }
    wrapped->model = *model;
    int axes = model->object->dataset.axes;
    if (axes == HS_MAX_AXES)
        return hs_mistake("a shape may have only %d axes", HS_MAX_AXES);
    wrapped->extent[0] = 1;
    if (!(wrapped->piece_extents = HS_NEW(arena, int64_t, (int64_t)parts->count * axes)))
        return false;
    for (int32_t k = 0; k < parts->count; k++) {
        const hs_part *part = &parts->items[k];
        if (axes > 0 && part != model && is_empty(part))
            continue;
        if (part->object->dataset.axes != axes)
            return hs_mistake("%s: %s has %d axes, but %d in %s, so they cannot be stacked",
                              part->metadata->file, part->object->path, part->object->dataset.axes,
                              axes, model->metadata->file);
        for (int axis = 0; axis < axes; axis++) {
            int64_t extent = hs_part_extent(part, axis);
            wrapped->piece_extents[(int64_t)axis * parts->count + k] = extent;
            wrapped->extent[1 + axis] = hs_max(wrapped->extent[1 + axis], extent);
        }
    }
    return true;
}

/* An `empty` wrapper shows nothing of the object. */
static hs_file_object *wrap_object(hs_arena *arena, const hs_part *like, bool empty,
                                   const wrapping *wrapped)
{
    const hs_dataset *source = &like->object->dataset;
    hs_file_object *wrapper = hs_arena_copy(arena, like->object, sizeof *wrapper);
    hs_dimension *dimensions = HS_NEW(arena, hs_dimension, 1 + source->axes);
    if (!wrapper || !dimensions)
        return NULL;
    for (int axis = 0; axis <= source->axes; axis++) {
        bool named = axis > 0 && like->object->dimensions;
        dimensions[axis] =
            named ? like->object->dimensions[axis - 1] : (hs_dimension){.coordinate = HS_NONE};
        dimensions[axis].length = wrapped->extent[axis];
    }
    wrapper->kind = HS_OBJECT_DATASET;
    wrapper->join_axis = 0;
    wrapper->index = HS_NONE;
    wrapper->first_word = 0;
    wrapper->wrapped = empty ? NULL : like->object;
    wrapper->ends = (hs_coordinate_ends){0};
    wrapper->dimensions = dimensions;
    wrapper->dataset = (hs_dataset){.origin = like->metadata->file,
                                    .path = source->path,
                                    .file = like->metadata->file,
                                    .storage = source->storage,
                                    .layout_class = HS_VIRTUAL,
                                    .axes = 1 + source->axes,
                                    .extent = wrapped->extent,
                                    .record = source->record,
                                    .fill = source->fill};
    return wrapper;
}

static bool wrap_part(hs_joiner *joiner, const hs_part *part, hs_map *wrappers, wrapping *wrapped)
{
    bool empty = is_empty(part);
    const hs_part *like = empty ? &wrapped->model : part;
    uintptr_t key = empty ? 0 : (uintptr_t)part->object;
    hs_entry *known = hs_map_enter(&joiner->scratch, wrappers, &key, sizeof key);
    return known &&
           (known->value || (known->value = wrap_object(arena_of(joiner), like, empty, wrapped))) &&
           HS_APPEND(arena_of(joiner), &wrapped->parts,
                     (hs_part){known->value, like->metadata, part->file, ""});
}

/* The same parts always give the same wrappers, and so hs_join gives the same array. */
static const wrapping *wrap_parts(hs_joiner *joiner, const hs_parts *parts)
{
    hs_arena *arena = arena_of(joiner);
    uint64_t hash = 0;
    for (int32_t k = 0; k < parts->count; k++)
        hash = hs_hash_word(hs_hash_word(hash, (uintptr_t)parts->items[k].metadata),
                            (uintptr_t)parts->items[k].object);
    const char *key = hs_arena_format(arena, "%p %d %llx", (void *)parts->items->object,
                                      parts->count, (unsigned long long)hash);
    wrapping *wrapped = key ? hs_text_map_get(&joiner->stacks, key) : NULL;
    if (wrapped || !key)
        return wrapped;
    if (!(wrapped = HS_NEW(arena, wrapping, 1)) || !measure_pieces(arena, parts, wrapped) ||
        !hs_start_parts(arena, &wrapped->parts, parts->count))
        return NULL;
    hs_map wrappers = {0};
    for (int32_t k = 0; k < parts->count; k++)
        if (!wrap_part(joiner, &parts->items[k], &wrappers, wrapped))
            return NULL;
    return hs_text_map_put(&joiner->stacks, arena, key, wrapped) ? wrapped : NULL;
}

static bool agree(const hs_part *of_a, const hs_file_object *a, const hs_part *of_b,
                  const hs_file_object *b)
{
    if (!a || !b || hs_is_same_object(of_a, a, of_b, b))
        return a == b;
    return a->compared && b->compared && a->dataset.record.fields && b->dataset.record.fields &&
           hs_same_coordinates(a, b);
}

static const hs_file_object *coordinate_along(const hs_part *part, int axis)
{
    const hs_dimension *dimensions = part->object->dimensions;
    bool has_one = dimensions && dimensions[axis].coordinate != HS_NONE;
    return has_one ? hs_object_in(part->metadata, dimensions[axis].coordinate) : NULL;
}

/* Returns the variable of this name among those in the part's attribute `coordinates`, or NULL. */
static hs_file_object *auxiliary_named(const hs_part *part, const char *name)
{
    for (int32_t k = 0; k < part->object->related_count; k++) {
        hs_related related = part->object->related[k];
        hs_file_object *object = hs_object_in(part->metadata, related.index);
        if (related.relation == HS_RELATED_COORDINATE &&
            strcmp(hs_last_name(object->path), name) == 0)
            return object;
    }
    return NULL;
}

static bool agree_on_axis(const hs_parts *parts, const hs_part *model, int axis)
{
    const hs_file_object *first = coordinate_along(model, axis);
    for (const hs_part *part = parts->items; part < parts->items + parts->count; part++)
        if (!is_empty(part) && !agree(part, coordinate_along(part, axis), model, first))
            return false;
    return true;
}

/* An auxiliary that would be joined is large, and has no digest to compare. */
static bool agree_on_auxiliary(const hs_parts *parts, const hs_part *model, const char *name)
{
    const hs_file_object *first = auxiliary_named(model, name);
    for (const hs_part *part = parts->items; part < parts->items + parts->count; part++) {
        const hs_file_object *own = auxiliary_named(part, name);
        if (!hs_is_same_object(part, own, model, first) && !is_empty(part) &&
            (!own || own->join_axis != HS_NONE ||
             (own->compared && !agree(part, own, model, first))))
            return false;
    }
    return true;
}

/* Gives the stack the names of its model, and those of its coordinates on which all parts agree. */
static bool keep_agreed(hs_joiner *joiner, const hs_parts *parts, const hs_part *model,
                        const hs_reference *reference, hs_array *stack)
{
    hs_part alone = *model;
    const hs_array *first = hs_join_annotated(joiner, &(hs_parts){&alone, 1, 1}, reference);
    if (!first)
        return false;
    for (int axis = 0; axis < model->object->dataset.axes; axis++)
        stack->coordinates[1 + axis] =
            agree_on_axis(parts, model, axis) ? first->coordinates[axis] : NULL;
    HS_LIST(const hs_array *) kept = {0};
    for (int32_t k = 0; k < first->cf.auxiliary_count; k++)
        if (agree_on_auxiliary(parts, model, first->cf.auxiliaries[k]->name) &&
            !HS_APPEND(arena_of(joiner), &kept, first->cf.auxiliaries[k]))
            return false;
    stack->cf = first->cf;
    stack->cf.bounds = NULL;
    stack->cf.auxiliaries = kept.items;
    stack->cf.auxiliary_count = kept.count;
    return true;
}

static hs_array *stack_datasets(hs_joiner *joiner, const hs_parts *parts,
                                const hs_reference *reference)
{
    const wrapping *wrapped = wrap_parts(joiner, parts);
    hs_array *stack = wrapped ? (hs_array *)hs_join(joiner, &wrapped->parts, reference) : NULL;
    if (!stack || !keep_agreed(joiner, parts, &wrapped->model, reference, stack))
        return NULL;
    stack->piece_extents = wrapped->piece_extents;
    stack->padded_axes = wrapped->model.object->dataset.axes;
    return stack;
}

/* Finds a scalar of the first part's file in another part. Returns NULL if it has none. */
static hs_file_object *counterpart(const hs_part *part, const hs_part *first,
                                   const hs_file_object *scalar)
{
    hs_file_object *own = auxiliary_named(part, hs_last_name(scalar->path));
    bool by_path = part == first || part->metadata != first->metadata;
    for (int32_t k = 0; !own && by_path && k < part->metadata->outline->object_count; k++)
        if (strcmp(hs_object_in(part->metadata, k)->path, scalar->path) == 0)
            own = hs_object_in(part->metadata, k);
    bool usable = own && own->kind == HS_OBJECT_DATASET && !own->problem && !own->dataset.axes;
    return usable ? own : NULL;
}

/* Rates a coordinate as the label of the new axis. It is 0 unless it is a scalar that every part
 * has, and that differs between them. A time is better, and the one that is called so is best. */
static int rate_label(const hs_parts *parts, const hs_file_object *scalar)
{
    bool differs = false;
    for (int32_t k = 0; k < parts->count; k++) {
        const hs_file_object *own = counterpart(&parts->items[k], parts->items, scalar);
        if (!own)
            return 0;
        differs |= own->compared && !agree(&parts->items[k], own, parts->items, scalar);
    }
    const char *standard_name = hs_object_text(scalar, "standard_name");
    bool is_time = hs_units_are_time(hs_object_text(scalar, "units"));
    bool called_time =
        strcmp(standard_name ? standard_name : hs_last_name(scalar->path), "time") == 0;
    return differs ? 1 + is_time + (is_time && called_time) : 0;
}

/* With a piece in each file, the coordinates of all the job's variables are candidates. All its
 * stacks then name the new axis alike, which they must in order to line up. */
static const hs_file_object *choose_label(const hs_parts *parts)
{
    const hs_file_metadata *metadata = parts->items->metadata;
    bool own_only = parts->count == 1 || parts->items[1].metadata == metadata;
    const hs_file_object *best = NULL;
    int best_rating = 0;
    for (int32_t k = 0; k < (own_only ? 1 : metadata->outline->object_count); k++) {
        const hs_file_object *owner = own_only ? parts->items->object : hs_object_in(metadata, k);
        for (int32_t r = 0; r < owner->related_count; r++) {
            const hs_file_object *candidate = hs_object_in(metadata, owner->related[r].index);
            int rating = owner->related[r].relation == HS_RELATED_COORDINATE
                             ? rate_label(parts, candidate)
                             : 0;
            best = rating > best_rating ? candidate : best;
            best_rating = rating > best_rating ? rating : best_rating;
        }
    }
    return best;
}

static bool has_dimension(const hs_array *stack, const char *name)
{
    for (int axis = 1; axis < stack->shape.axes; axis++)
        if (stack->dimensions[axis] && strcmp(stack->dimensions[axis], name) == 0)
            return true;
    return false;
}

/* Scalars that cannot be stacked, as with other calendars, label nothing and are no error. */
static bool label_new_axis(hs_joiner *joiner, const hs_parts *parts, hs_array *stack)
{
    const hs_file_object *label = choose_label(parts);
    stack->dimensions[0] = "piece";
    if (!label || has_dimension(stack, hs_last_name(label->path)))
        return true;
    hs_parts scalars = {0};
    for (int32_t k = 0; k < parts->count; k++) {
        hs_part part = parts->items[k];
        part.object = counterpart(&parts->items[k], parts->items, label);
        if (!HS_APPEND(&joiner->scratch, &scalars, part))
            return false;
    }
    hs_array *coordinate = stack_datasets(joiner, &scalars, &(hs_reference){0});
    if (!coordinate)
        return true;
    stack->dimensions[0] = coordinate->dimensions[0] = coordinate->name;
    stack->coordinates[0] = coordinate->coordinates[0] = coordinate;
    return true;
}

const hs_array *hs_stack(hs_joiner *joiner, const hs_parts *parts, const hs_reference *reference)
{
    hs_array *stack = reference->attribute
                          ? hs_stack_attribute(arena_of(joiner), parts, reference->attribute)
                          : stack_datasets(joiner, parts, reference);
    return stack && label_new_axis(joiner, parts, stack) ? stack : NULL;
}
