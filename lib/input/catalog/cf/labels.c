/* Compares labels by their digests, which do not depend on how the strings are stored. */
#include "input/catalog/cf/labels.h"

#include "input/catalog/join.h"
#include "input/model/paths.h"

bool hs_is_label(const hs_file_object *object)
{
    if (object->problem || !object->dimensions)
        return false;
    const hs_field *field = object->dataset.record.fields;
    bool may_be_text = field->kind == HS_FIELD_UNUSABLE ||
                       (field->kind == HS_FIELD_ELEMENT && field->type == HS_BYTES);
    return hs_has_character_rows(object) || (object->dataset.axes == 1 && may_be_text);
}

/* Candidate k is a related variable or, after those, the axis's own coordinate. Returns it if it is
 * a label along that axis and has been hashed, and otherwise NULL. */
static const hs_file_object *label_of(const hs_part *part, int axis, int32_t k)
{
    const hs_file_object *owner = part->object;
    const hs_dimension *dimension = owner->dimensions ? &owner->dimensions[axis] : NULL;
    if (!dimension || !dimension->name)
        return NULL;
    int32_t index = k < owner->related_count ? owner->related[k].index : dimension->coordinate;
    const hs_file_object *label = index == HS_NONE ? NULL : hs_object_in(part->metadata, index);
    bool fits = label && hs_is_label(label) && label->join_axis == HS_NONE &&
                label->dataset.record.fields->float32_digest != 0 && label->dimensions[0].name &&
                strcmp(label->dimensions[0].name, dimension->name) == 0;
    return fits ? label : NULL;
}

/* The part's label that has the name of `first` but other strings, or NULL. */
static const hs_file_object *find_other(const hs_part *part, int axis, const hs_file_object *first)
{
    for (int32_t k = 0; k <= part->object->related_count; k++) {
        const hs_file_object *own = label_of(part, axis, k);
        if (own && strcmp(hs_last_name(own->path), hs_last_name(first->path)) == 0 &&
            own->dataset.record.fields->float32_digest !=
                first->dataset.record.fields->float32_digest)
            return own;
    }
    return NULL;
}

bool hs_compare_labels(hs_arena *arena, const hs_parts *parts, int axis, hs_array *array)
{
    const hs_array *coordinate = array->coordinates[axis];
    if (coordinate && coordinate->dispute)
        return true;
    for (int32_t k = 0; k <= parts->items->object->related_count; k++) {
        const hs_file_object *first = label_of(parts->items, axis, k);
        for (const hs_part *part = parts->items + 1; first && part < parts->items + parts->count;
             part++) {
            const hs_file_object *own = find_other(part, axis, first);
            if (!own)
                continue;
            const char *difference =
                hs_arena_format(arena, "%s: %s differs from %s in %s", part->metadata->file,
                                own->path, first->path, parts->items->metadata->file);
            if (!difference || !coordinate || k == parts->items->object->related_count)
                return difference && hs_dispute_axis(arena, array, axis, difference);
            if (!array->warning)
                array->warning = hs_arena_format(
                    arena, "%s, yet the files pair by position along %s, whose values agree",
                    difference, array->dimensions[axis]);
            return array->warning != NULL;
        }
    }
    return true;
}
