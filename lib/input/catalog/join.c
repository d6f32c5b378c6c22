/* Checks that the parts of a name fit together, and makes their array and its storage. */
#include "input/catalog/join.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "base/text.h"
#include "input/catalog/order.h"
#include "input/catalog/reconcile.h"
#include "input/model/paths.h"

/* One call of hs_join. */
typedef struct {
    hs_joiner *joiner;
    hs_arena *arena;
    hs_parts parts; /* without those that have no rows */
    const char *identity;
    /* Parts of one kind have the same description, and `reconciled` has a conversion for each kind.
     * `models` has the first part of each. */
    hs_arena scratch;
    int32_t *kinds;
    hs_parts models;
    hs_reconciliation reconciled;
    hs_storage_layout layout;
    hs_array *array;
} join_state;

static const char *file_of(const hs_part *part)
{
    return part->metadata->file;
}

static bool fail_member(const hs_part *part, bool is_first, int32_t parent, const char *name)
{
    const hs_record *record = &part->object->dataset.record;
    if (record->fields[parent].kind != HS_FIELD_COMPOUND)
        return hs_mistake(
            "%s%s%s is %s, and has no member %s; functions go in front, as in month(time)",
            part->object->path, parent ? "." : "", record->fields[parent].name,
            record->fields[parent].type_name, name);
    if (!is_first)
        return hs_fail("%s: %s has no member %s", file_of(part), part->object->path, name);
    hs_nearest nearest = {.wanted = name};
    for (int32_t k = 0; k < record->field_count; k++)
        if (record->fields[k].parent == parent)
            hs_nearest_offer(&nearest, record->fields[k].name);
    return hs_mistake("%s has no member %s%s%s%s", part->object->path, name,
                      nearest.best ? "; did you mean " : "", nearest.best ? nearest.best : "",
                      nearest.best ? "?" : "");
}

/* The field that a reference names in one part. Fails with NULL if it is absent, or if statements
 * cannot use it. */
static const hs_field *field_of(const hs_part *part, bool is_first, const hs_reference *reference)
{
    const hs_file_object *object = part->object;
    const hs_record *record = &object->dataset.record;
    if (object->problem) {
        hs_fail("%s", object->problem);
        return NULL;
    }
    int32_t index = 0;
    for (int k = 0; k < reference->member_count; k++) {
        int32_t parent = index;
        index = hs_record_member(record, parent, reference->members[k]);
        if (index == HS_NONE) {
            fail_member(part, is_first, parent, reference->members[k]);
            return NULL;
        }
    }
    const hs_field *field = &record->fields[index];
    const char *dot = index ? "." : "";
    if (field->kind == HS_FIELD_COMPOUND && index + 1 < record->field_count)
        hs_mistake("%s%s%s has the type %s: name one of its members, such as .%s", object->path,
                   dot, field->name, field->type_name, field[1].name);
    else if (field->kind != HS_FIELD_ELEMENT)
        hs_mistake("%s%s%s has the type %s, which is neither a number nor a fixed string",
                   object->path, dot, field->name, field->type_name);
    else if (object->dataset.axes + field->axes > HS_MAX_AXES)
        hs_mistake("%s%s%s has more than %d axes", object->path, dot, field->name, HS_MAX_AXES);
    else
        return field;
    return NULL;
}

static hs_shape shape_of(const hs_part *part, const hs_field *field)
{
    const hs_file_object *object = part->object;
    hs_shape shape = {.axes = object->dataset.axes + field->axes};
    for (int axis = 0; axis < shape.axes; axis++)
        shape.extent[axis] = axis < object->dataset.axes
                                 ? hs_part_extent(part, axis)
                                 : field->extent[axis - object->dataset.axes];
    return shape;
}

typedef struct {
    char text[HS_MAX_AXES * 24];
} shape_text;

static shape_text format_shape(const hs_shape *shape)
{
    shape_text formatted = {""};
    size_t used = 0;
    for (int axis = 0; axis < shape->axes; axis++)
        used += (size_t)snprintf(formatted.text + used, sizeof formatted.text - used, "%s%lld",
                                 axis ? ", " : "", (long long)shape->extent[axis]);
    return formatted;
}

static const char *dimension_of(const hs_file_object *object, int axis)
{
    return object->dimensions && axis < object->dataset.axes ? object->dimensions[axis].name : NULL;
}

/* Times in different units cannot be compared by their numbers, only by their dates. */
static bool have_same_dates(const hs_file_object *a, const hs_file_object *b)
{
    return a->date_digest != 0 && a->date_digest == b->date_digest;
}

/* Checks that part k has the first part's dimensions and, apart from the joining axis, its shape.
 * Parts that are not joined must also have the same values. */
static bool fits_first(const join_state *j, int32_t k)
{
    const hs_part *first = j->parts.items;
    const hs_part *part = first + k;
    const hs_field *field = j->reconciled.conversions[j->kinds[k]].field;
    hs_shape wanted = shape_of(first, j->reconciled.conversions->field);
    hs_shape shape = shape_of(part, field);
    int join_axis = first->object->join_axis;
    bool fits = shape.axes == wanted.axes && field->axes == j->reconciled.conversions->field->axes;
    for (int axis = 0; fits && axis < shape.axes; axis++) {
        const char *name = dimension_of(part->object, axis);
        const char *other = dimension_of(first->object, axis);
        if (name && other && strcmp(name, other) != 0 && axis != join_axis)
            return hs_mistake("%s: axis %d of %s is the dimension %s, but %s in %s", file_of(part),
                              axis, part->object->path, name, other, file_of(first));
        fits = axis == join_axis || shape.extent[axis] == wanted.extent[axis];
    }
    bool same = j->reconciled.conversions[j->kinds[k]].time.ticks > 0
                    ? have_same_dates(part->object, first->object)
                    : field->digest == j->reconciled.conversions->field->digest;
    if (join_axis == HS_NONE && !(fits && same))
        return hs_fail("%s: %s differs from %s in %s; it is not joined, so it must be the same, or "
                       "go within stack()",
                       file_of(part), part->object->path, first->object->path, file_of(first));
    if (!fits || part->object->join_axis != join_axis)
        return hs_mistake("%s: %s has the shape (%s), which does not join with (%s) in %s; stack() "
                          "pads them along a new axis",
                          file_of(part), part->object->path, format_shape(&shape).text,
                          format_shape(&wanted).text, file_of(first));
    return true;
}

static bool has_no_rows(const hs_part *part)
{
    const hs_file_object *object = part->object;
    return !object->problem && object->join_axis != HS_NONE &&
           hs_part_extent(part, object->join_axis) == 0;
}

bool hs_parts_with_rows(hs_arena *arena, const hs_parts *parts, hs_parts *kept)
{
    int32_t empty = 0;
    for (int32_t k = 0; k < parts->count; k++)
        empty += has_no_rows(&parts->items[k]);
    if (empty == 0 || empty == parts->count) {
        int32_t count = empty ? 1 : parts->count;
        *kept = (hs_parts){parts->items, count, count};
        return true;
    }
    if (!hs_start_parts(arena, kept, parts->count - empty))
        return false;
    for (int32_t k = 0; k < parts->count; k++)
        if (!has_no_rows(&parts->items[k]) && !HS_APPEND(arena, kept, parts->items[k]))
            return false;
    return true;
}

/* Sets `parts`, and `identity`, a key for that list of objects, which the columns of one pandas
 * block have in common. */
static bool keep_parts_with_rows(join_state *j, const hs_parts *parts)
{
    if (!hs_parts_with_rows(&j->joiner->scratch, parts, &j->parts))
        return false;
    uint64_t hash = 0;
    for (int32_t k = 0; k < j->parts.count; k++) {
        const hs_file_object *object = j->parts.items[k].object;
        hash = hs_hash_word(hash, (uintptr_t)j->parts.items[k].metadata);
        /* A stack's wrappers are in no outline. */
        hash = hs_hash_word(hash, object->index == HS_NONE
                                      ? (uintptr_t)object
                                      : (uint64_t)(object->index - object->shares_records));
    }
    if (!j->parts.items)
        return hs_fail("there is nothing to join");
    j->identity = hs_arena_format(j->arena, "%p %d %llx", (const void *)j->parts.items->metadata,
                                  j->parts.count, (unsigned long long)hash);
    return j->identity != NULL;
}

static bool sort_into_kinds(join_state *j)
{
    hs_map known = {0};
    j->kinds = HS_NEW(&j->scratch, int32_t, j->parts.count);
    for (int32_t k = 0; j->kinds && k < j->parts.count; k++) {
        const hs_part *part = &j->parts.items[k];
        const void *key[] = {part->object, hs_owner_of_bounds(part)};
        hs_entry *kind = hs_map_enter(&j->scratch, &known, (const void *)key, sizeof key);
        if (!kind || (kind->number == HS_NONE && !HS_APPEND(&j->scratch, &j->models, *part)))
            return false;
        j->kinds[k] = kind->number = kind->number == HS_NONE ? j->models.count - 1 : kind->number;
    }
    return j->kinds != NULL;
}

static bool reconcile_parts(join_state *j, const hs_reference *reference)
{
    if (!sort_into_kinds(j) ||
        !(j->reconciled.conversions = HS_NEW(&j->scratch, hs_conversion, j->models.count)))
        return false;
    for (int32_t k = 0; k < j->models.count; k++)
        if (!(j->reconciled.conversions[k].field =
                  field_of(&j->models.items[k], k == 0, reference)))
            return false;
    if (!hs_reconcile(&j->models, reference->member_count == 0, reference->raw, &j->reconciled))
        return false;
    for (int32_t k = 1; k < j->parts.count; k++)
        if (!fits_first(j, k))
            return false;
    /* Parts that are not joined have proved equal, so the first serves alone, in its own type. */
    if (j->parts.count > 1 && j->parts.items->object->join_axis == HS_NONE) {
        j->parts.count = 1;
        j->reconciled.needed = false;
        *j->reconciled.conversions = (hs_conversion){.field = j->reconciled.conversions->field};
        return hs_reconcile(&j->parts, reference->member_count == 0, reference->raw,
                            &j->reconciled);
    }
    for (int32_t k = 1; k < j->parts.count; k++)
        j->reconciled.needed |= !hs_records_alike(&j->parts.items->object->dataset.record,
                                                  &j->parts.items[k].object->dataset.record);
    return true;
}

/* Sets the joined shape, and where each piece starts along the joining axis. */
static bool concatenate_shapes(join_state *j)
{
    const hs_file_object *first = j->parts.items->object;
    hs_array *array = j->array;
    int32_t count = j->parts.count;
    int axis = first->join_axis;
    int64_t *starts = HS_NEW(j->arena, int64_t, count + 1);
    if (!starts)
        return false;
    array->shape = shape_of(j->parts.items, j->reconciled.conversions->field);
    double elements = 0;
    for (int32_t k = 0; k < count; k++) {
        const hs_part *part = &j->parts.items[k];
        int64_t rows = part->object->dataset.axes ? hs_part_extent(part, axis < 0 ? 0 : axis) : 1;
        double piece = (double)j->reconciled.conversions->to_size;
        for (int d = 0; d < array->shape.axes; d++)
            piece *= (double)hs_max(d == axis ? rows : array->shape.extent[d], 1);
        if ((elements += piece) > 0x1p62)
            return hs_fail("%s has more than 2^62 bytes", first->path);
        starts[k + 1] = starts[k] + rows;
    }
    if (axis != HS_NONE)
        array->shape.extent[axis] = starts[count];
    j->layout = (hs_storage_layout){.name = first->path,
                                    .shape = array->shape,
                                    .join_axis = axis == HS_NONE ? 0 : axis,
                                    .piece_count = count,
                                    .piece_starts = starts};
    j->layout.shape.axes = first->dataset.axes;
    return true;
}

/* A piece's group is as many parts of its path as the pattern of the groups has. */
static bool list_groups(join_state *j, const hs_parts *parts)
{
    const char *pattern = parts->items->wildcards;
    if (!pattern[0])
        return true;
    const char **groups = HS_NEW(j->arena, const char *, parts->count);
    for (int32_t k = 0; groups && k < parts->count; k++) {
        const char *path = parts->items[k].object->path;
        const char *end = path;
        for (const char *slash = pattern; slash && *end; slash = strchr(slash + 1, '/'))
            end += 1 + strcspn(end + 1, "/");
        if (!(groups[k] = hs_arena_format(j->arena, "%.*s", (int)(end - path), path)))
            return false;
    }
    j->array->group_pattern = pattern;
    j->array->piece_groups = groups;
    return groups != NULL;
}

/* Records where each of `parts` lies in an array from the inputs. Unlike the storage, it counts
 * those without rows, so that the pieces of different datasets have the same numbers. */
static bool list_pieces(join_state *j, const hs_parts *parts)
{
    int axis = j->parts.items->object->join_axis;
    if (axis == HS_NONE || parts->items->file == HS_NONE)
        return true;
    bool all_stored = parts->count == j->parts.count;
    int64_t *starts = all_stored ? NULL : HS_NEW(j->arena, int64_t, parts->count + 1);
    int32_t *files = HS_NEW(j->arena, int32_t, parts->count);
    if ((!all_stored && !starts) || !files)
        return false;
    for (int32_t k = 0, stored = 0; k < parts->count; k++) {
        stored += !has_no_rows(&parts->items[k]);
        if (starts)
            starts[k + 1] = j->layout.piece_starts[stored];
        files[k] = parts->items[k].file;
    }
    j->array->join_axis = axis;
    j->array->piece_count = parts->count;
    j->array->piece_starts = all_stored ? j->layout.piece_starts : starts;
    j->array->piece_files = files;
    return list_groups(j, parts);
}

/* Whether all parts are openPMD constants of the same value, so that nothing need be read. */
static bool is_one_constant(const join_state *j)
{
    const hs_dataset *first = &j->parts.items->object->dataset;
    bool constant = !j->reconciled.needed;
    for (int32_t k = 0; constant && k < j->parts.count; k++) {
        const hs_file_object *object = j->parts.items[k].object;
        constant = object->kind == HS_OBJECT_CONSTANT &&
                   memcmp(object->dataset.fill, first->fill, (size_t)first->record.size) == 0;
    }
    return constant;
}

static hs_storage *make_storage(join_state *j)
{
    hs_piece *pieces = HS_NEW(j->arena, hs_piece, j->parts.count);
    const hs_conversion *kept = NULL; /* Pieces in a row mostly share one. */
    for (int32_t k = 0; pieces && k < j->parts.count; k++) {
        const unsigned char *own = (const unsigned char *)&j->reconciled.conversions[j->kinds[k]];
        if (j->reconciled.needed &&
            (!kept || memcmp((const unsigned char *)kept, own, sizeof *kept) != 0) &&
            !(kept = hs_arena_copy(j->arena, own, sizeof *kept)))
            return NULL;
        pieces[k] = (hs_piece){NULL, kept, j->parts.items[k].metadata, j->parts.items[k].object};
    }
    return pieces ? hs_storage_create(j->joiner->sources, &j->layout, pieces) : NULL;
}

/* Makes a storage whose records hold just this field, which the reader converts piece by piece. */
static bool store_converted(join_state *j)
{
    const hs_conversion *conversion = j->reconciled.conversions;
    hs_array *array = j->array;
    array->type = conversion->to;
    array->size = conversion->to_size;
    array->packing = j->reconciled.packing;
    array->whole_numbers = j->reconciled.whole_numbers;
    array->marks_out_of_range = j->reconciled.has_valid_range;
    array->stored_axes = j->layout.shape.axes;
    j->layout.record_size = array->size;
    for (int axis = array->shape.axes - 1; axis >= array->stored_axes; axis--) {
        array->strides[axis] = j->layout.record_size;
        j->layout.record_size *= array->shape.extent[axis];
    }
    array->storage = make_storage(j);
    return array->storage != NULL;
}

/* Makes a storage of whole records as the files hold them. All members of a compound share it, with
 * or without raw(), so that the records are read once. */
static bool store_unconverted(join_state *j)
{
    const hs_conversion *conversion = j->reconciled.conversions;
    const hs_field *field = conversion->field;
    const hs_dataset *first = &j->parts.items->object->dataset;
    hs_array *array = j->array;
    array->type = conversion->from;
    array->size = field->size;
    array->padding = field->padding;
    array->packing = conversion->packing;
    if (is_one_constant(j)) {
        array->data = first->fill;
        array->constant = true;
        return true;
    }
    array->stored_axes = j->layout.shape.axes;
    array->offset = field->offset;
    for (int axis = 0; axis < field->axes; axis++)
        array->strides[array->stored_axes + axis] = field->strides[axis];
    array->storage = hs_text_map_get(&j->joiner->storages, j->identity);
    if (array->storage)
        return true;
    j->layout.record_size = first->record.size;
    array->storage = make_storage(j);
    return array->storage &&
           hs_text_map_put(&j->joiner->storages, j->arena, j->identity, array->storage);
}

static hs_file_object *coordinate_of(const hs_part *part, int axis)
{
    const hs_dimension *dimensions = part->object->dimensions;
    bool has_one = dimensions && dimensions[axis].coordinate != HS_NONE;
    return has_one ? hs_object_in(part->metadata, dimensions[axis].coordinate) : NULL;
}

/* Whether two coordinates are equal, allowing for one having been rounded to float32. That would
 * round seconds since 1970 to minutes, so times are compared as dates, unless they have the same
 * units and one is really stored as float32. */
bool hs_same_coordinates(const hs_file_object *a, const hs_file_object *b)
{
    const hs_field *left = a->dataset.record.fields;
    const hs_field *right = b->dataset.record.fields;
    bool rounded = left->type == HS_F32 || right->type == HS_F32;
    if (a->date_digest && b->date_digest &&
        (!rounded || strcmp(hs_object_text(a, "units"), hs_object_text(b, "units")) != 0))
        return have_same_dates(a, b);
    /* Whole numbers may be identifiers, which float32 would confuse from 2^24 on. */
    if (!rounded && !left->has_fractions && !right->has_fractions)
        return left->digest == right->digest;
    return left->float32_digest == right->float32_digest;
}

bool hs_dispute_axis(hs_arena *arena, hs_array *array, int axis, const char *difference)
{
    /* Where the axis has no coordinate array, blank names carry the message in its place. */
    const hs_array blank = {.name = array->dimensions[axis],
                            .type = HS_BYTES,
                            .size = 1,
                            .shape = {.axes = 1, .extent = {array->shape.extent[axis]}},
                            .packing.scale = 1,
                            .data = "",
                            .constant = true};
    const hs_array *coordinate = array->coordinates[axis];
    hs_array *disputed = hs_arena_copy(arena, coordinate ? coordinate : &blank, sizeof blank);
    if (!disputed)
        return false;
    disputed->dispute = difference;
    array->coordinates[axis] = disputed;
    return true;
}

/* Files whose grids differ by more than rounding cannot be combined cell by cell. That matters only
 * to a statement that keeps or indexes the axis, so the difference is not an error yet. It is
 * recorded as the `dispute` of this array's own copy of the coordinate. */
static bool check_coordinate_matches(join_state *j, int axis)
{
    const hs_file_object *first = coordinate_of(j->parts.items, axis);
    for (int32_t k = 1; first && !first->problem && k < j->parts.count; k++) {
        const hs_part *part = &j->parts.items[k];
        const hs_file_object *own = coordinate_of(part, axis);
        if (!own || own->problem || own->join_axis != HS_NONE || hs_same_coordinates(own, first))
            continue;
        const char *difference =
            hs_arena_format(j->arena, "%s: %s differs from %s in %s", file_of(part), own->path,
                            first->path, file_of(j->parts.items));
        return difference && hs_dispute_axis(j->arena, j->array, axis, difference);
    }
    return true;
}

/* Attaches the coordinate of one axis. Along the joining axis it is joined from all parts, and
 * along the others it is the first file's. A coordinate that cannot be read is left out without an
 * error, since no statement has asked for it. */
static bool find_coordinate(join_state *j, int axis)
{
    int32_t count = axis == j->parts.items->object->join_axis ? j->parts.count : 1;
    for (int32_t k = 0; k < count; k++)
        if (!coordinate_of(&j->parts.items[k], axis))
            return true;
    hs_parts parts = {hs_allocate(count, sizeof(hs_part)), count, count};
    if (!parts.items)
        return false;
    for (int32_t k = 0; k < count; k++) {
        parts.items[k] = j->parts.items[k];
        parts.items[k].object = coordinate_of(&j->parts.items[k], axis);
    }
    const hs_array *coordinate = hs_join(j->joiner, &parts, &(hs_reference){0});
    free(parts.items);
    if (!coordinate)
        return check_coordinate_matches(j, axis);
    if (coordinate->shape.axes != 1 || coordinate->shape.extent[0] != j->array->shape.extent[axis])
        return true;
    j->array->coordinates[axis] = coordinate;
    if (coordinate->warning)
        j->array->warning = coordinate->warning;
    return check_coordinate_matches(j, axis);
}

/* Whether --skip-absent has passed over some input. */
static bool lacks_inputs(const hs_joiner *joiner, const hs_parts *parts)
{
    int32_t files = 1;
    for (int32_t k = 1; k < parts->count; k++)
        files += parts->items[k].file != parts->items[k - 1].file;
    return files < joiner->input_count;
}

const hs_array *hs_join(hs_joiner *joiner, const hs_parts *parts, const hs_reference *reference)
{
    join_state j = {.joiner = joiner, .arena = &joiner->sources->arena};
    const hs_field *field = NULL;
    if (!keep_parts_with_rows(&j, parts) || !(field = field_of(j.parts.items, true, reference)))
        return NULL;
    bool raw = reference->raw && reference->member_count == 0;
    const char *key =
        hs_arena_format(j.arena, "%s %p %d %d", j.identity, (const void *)field, raw, parts->count);
    j.array = key ? hs_text_map_get(&joiner->arrays, key) : NULL;
    if (j.array || !key)
        return j.array;
    if (!(j.array = HS_NEW(j.arena, hs_array, 1)) || !reconcile_parts(&j, reference) ||
        !concatenate_shapes(&j) || !list_pieces(&j, parts) ||
        !(j.reconciled.needed ? store_converted(&j) : store_unconverted(&j)) ||
        !hs_text_map_put(&joiner->arrays, j.arena, key, j.array)) {
        hs_arena_free(&j.scratch);
        return NULL;
    }
    const hs_file_object *first = j.parts.items->object;
    j.array->name = reference->member_count ? field->name : hs_last_name(first->path);
    j.array->lacks_inputs = j.array->piece_count > 0 && lacks_inputs(joiner, parts);
    j.array->warning = first->warning;
    j.array->is_named_column = first->is_named_column;
    j.array->units = j.reconciled.units;
    j.array->calendar = j.reconciled.calendar;
    bool checked = raw || hs_check_order(j.arena, &j.parts, j.reconciled.conversions, j.kinds,
                                         &j.array->warning);
    hs_arena_free(&j.scratch);
    j.reconciled.conversions = NULL;
    if (!checked)
        return NULL;
    for (int axis = 0; first->dimensions && axis < first->dataset.axes; axis++) {
        j.array->dimensions[axis] = first->dimensions[axis].name;
        if (!find_coordinate(&j, axis))
            return NULL;
    }
    return j.array;
}
