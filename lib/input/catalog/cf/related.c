/* Finds related variables by CF's rules for names, whatever the file's format. */
#include "input/catalog/cf/related.h"

#include "input/catalog/cf/labels.h"

#define BLANKS " \t\r\n"

enum {
    MOST_RELATED = 64,
    /* An auxiliary coordinate of so many elements is compared between all files. A larger one, such
     * as the latitudes of an ocean grid, would take longer to compare than many jobs take, so only
     * the first and the last file's are. */
    MOST_COMPARED = 1024,
    /* The most names that are read of a file whose names will probably not be needed. */
    MOST_NAMES_IN_DOUBT = 16384
};

typedef HS_LIST(hs_related) relations;

static hs_file_object *object_at(const hs_metadata_reader *reader, int32_t index)
{
    return &reader->objects.items[index];
}

/* A bare name is sought in the owner's group and then in each enclosing one, which CF calls search
 * by proximity. Sets *index to HS_NONE if no sound dataset has the name. */
static bool find_variable(hs_metadata_reader *reader, const char *owner, const char *name,
                          int32_t *index)
{
    char *group = hs_arena_format(reader->arena, "%s", owner);
    *index = HS_NONE;
    for (char *slash = NULL; group && *index == HS_NONE && (slash = strrchr(group, '/'));) {
        *slash = '\0';
        const char *path = hs_absolute_path(reader->arena, *group ? group : "/", name);
        if (!path || !reader->format->read_object(reader, path, index))
            return false;
        if (strchr(name, '/'))
            break;
    }
    if (*index != HS_NONE && (object_at(reader, *index)->problem ||
                              object_at(reader, *index)->kind != HS_OBJECT_DATASET))
        *index = HS_NONE;
    return group != NULL;
}

/* Only `coordinates` names several variables. Of the long form of `grid_mapping`, as in
 * "crs: x y", the first mapping is taken. */
static bool follow(hs_metadata_reader *reader, int32_t owner, const char *attribute,
                   hs_relation relation, relations *found)
{
    const hs_file_object object = *object_at(reader, owner);
    const char *text = hs_object_text(&object, attribute);
    /* Behind an external link, the names are those of another file. */
    if (!text || object.problem || object.kind != HS_OBJECT_DATASET ||
        strcmp(object.dataset.file, object.dataset.origin) != 0)
        return true;
    for (int left = relation == HS_RELATED_COORDINATE ? MOST_RELATED : 1;
         left > 0 && *(text += strspn(text, BLANKS)); left--) {
        int length = (int)strcspn(text, relation == HS_RELATED_GRID_MAPPING ? BLANKS ":" : BLANKS);
        const char *name = hs_arena_format(reader->arena, "%.*s", length, text);
        int32_t index = HS_NONE;
        if (!name || !find_variable(reader, object.path, name, &index) ||
            (index != HS_NONE && index != owner &&
             !HS_APPEND(reader->arena, found, (hs_related){relation, index})))
            return false;
        text += length;
    }
    return true;
}

/* Characters that bear a dimension's name are its labels, whether or not an attribute says so. */
static bool find_own_labels(hs_metadata_reader *reader, int32_t owner, relations *found)
{
    const hs_file_object object = *object_at(reader, owner);
    if (!object.dimensions || object.problem ||
        strcmp(object.dataset.file, object.dataset.origin) != 0)
        return true;
    for (int axis = 0; axis < object.dataset.axes; axis++) {
        const hs_dimension *dimension = &object.dimensions[axis];
        int32_t index = HS_NONE;
        if (dimension->path && dimension->coordinate == HS_NONE &&
            !reader->format->read_object(reader, dimension->path, &index))
            return false;
        if (index != HS_NONE && index != owner && hs_has_character_rows(object_at(reader, index)) &&
            !HS_APPEND(reader->arena, found, (hs_related){HS_RELATED_COORDINATE, index}))
            return false;
    }
    return true;
}

/* Adds to what an object is known to be related to. */
static bool relate(hs_metadata_reader *reader, int32_t owner, const char *attribute,
                   hs_relation relation, const hs_join_rule *rule)
{
    relations found = {0};
    for (int32_t k = 0; k < object_at(reader, owner)->related_count; k++) {
        hs_related known = object_at(reader, owner)->related[k];
        if (known.relation == relation)
            return true;
        if (!HS_APPEND(reader->arena, &found, known))
            return false;
    }
    int32_t described = reader->objects.count;
    if (!follow(reader, owner, attribute, relation, &found) ||
        (relation == HS_RELATED_COORDINATE && !find_own_labels(reader, owner, &found)))
        return false;
    for (int32_t k = described; k < reader->objects.count; k++)
        object_at(reader, k)->join_axis = hs_join_axis_of(rule, object_at(reader, k));
    object_at(reader, owner)->related = found.items;
    object_at(reader, owner)->related_count = found.count;
    return true;
}

static int64_t elements_of(const hs_file_object *object)
{
    return hs_product(object->dataset.extent, object->dataset.axes);
}

/* Reads what a coordinate needs beyond its description: its bounds, or its strings. */
static bool complete_coordinate(hs_metadata_reader *reader, int32_t index, bool is_auxiliary,
                                hs_file_place place)
{
    hs_file_object *object = object_at(reader, index);
    if (object->problem)
        return true;
    bool needed = place.may_be_first || object->join_axis != HS_NONE;
    bool in_doubt = hs_join_rule_is_open(place.rule);
    bool has_strings = needed || (is_auxiliary && object->compared) ||
                       (in_doubt && elements_of(object) <= MOST_NAMES_IN_DOUBT);
    if (has_strings && !object->strings && !reader->format->read_strings(reader, object))
        return false;
    return !(needed || in_doubt) ||
           (relate(reader, index, "bounds", HS_RELATED_BOUNDS, place.rule) &&
            relate(reader, index, "climatology", HS_RELATED_CLIMATOLOGY, place.rule));
}

/* Labels are compared between all files. Those of variable length are hashed here, since only their
 * format can read them. */
static bool mark_label(hs_metadata_reader *reader, hs_file_object *label, hs_file_place place)
{
    const hs_field *field = label->dataset.record.fields;
    if (field->kind == HS_FIELD_ELEMENT) {
        label->compared = true;
        return true;
    }
    bool joined = label->join_axis != HS_NONE && !hs_join_rule_is_open(place.rule);
    return joined || field->digest != 0 || reader->format->digest_names(reader, label);
}

static bool complete_variable(hs_metadata_reader *reader, int32_t index, hs_file_place place)
{
    if (!relate(reader, index, "coordinates", HS_RELATED_COORDINATE, place.rule) ||
        (place.may_be_first &&
         !relate(reader, index, "grid_mapping", HS_RELATED_GRID_MAPPING, place.rule)))
        return false;
    const hs_file_object object = *object_at(reader, index);
    for (int axis = 0; object.dimensions && axis < object.dataset.axes; axis++)
        if (object.dimensions[axis].coordinate != HS_NONE &&
            !complete_coordinate(reader, object.dimensions[axis].coordinate, false, place))
            return false;
    for (int32_t k = 0; k < object.related_count; k++) {
        if (object.related[k].relation != HS_RELATED_COORDINATE)
            continue;
        hs_file_object *auxiliary = object_at(reader, object.related[k].index);
        auxiliary->compared |= object.compared && (place.may_be_first || place.last ||
                                                   elements_of(auxiliary) <= MOST_COMPARED);
        if ((object.compared && hs_is_label(auxiliary) && !mark_label(reader, auxiliary, place)) ||
            !complete_coordinate(reader, object.related[k].index, true, place))
            return false;
    }
    return true;
}

bool hs_read_related(hs_metadata_reader *reader, const int32_t *matches, int32_t count,
                     hs_file_place place)
{
    for (int32_t k = 0; k < count; k++)
        if (!complete_variable(reader, matches[k], place))
            return false;
    int32_t root = HS_NONE;
    return !place.may_be_first || reader->format->read_object(reader, "/", &root);
}
