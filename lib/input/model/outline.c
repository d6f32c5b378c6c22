/* Moves what is particular to one file between its objects and its words.
 *
 * The first word is the file's size. Each object then has its address and its stored bytes; if it
 * is joined, its extent along that axis, and its chunk's if it has one; and its ends, if those are
 * known. */
#include "input/model/outline.h"

#include <string.h>

enum { ADDRESS, STORED_BYTES, ROWS, CHUNK_ROWS, MOST_WORDS = CHUNK_ROWS + 3 };
/* Stands for a limit that equals the extent. */
enum { AS_EXTENT = -2 };

/* The axis whose extent is among the words, or HS_NONE. Strings cannot be walked without theirs. */
static int row_axis(const hs_file_object *object)
{
    bool has_one = object->first_word && !object->strings && !object->problem &&
                   object->join_axis < object->dataset.axes;
    return has_one ? object->join_axis : HS_NONE;
}

static int32_t ends_word(const hs_file_object *object)
{
    return object->first_word + ROWS +
           (row_axis(object) == HS_NONE ? 0 : 1 + !!object->dataset.chunk);
}

/* Replaces an array with a copy that has another value for one axis, since others may share it. */
static bool replace(hs_arena *arena, const int64_t **values, int axes, int axis, int64_t value)
{
    int64_t *copy = hs_arena_copy(arena, *values, (size_t)axes * sizeof *copy);
    if (copy)
        copy[axis] = value;
    *values = copy;
    return copy != NULL;
}

static bool lengthen_dimension(hs_arena *arena, hs_file_object *object, int axis, int64_t rows)
{
    if (!object->dimensions)
        return true;
    object->dimensions = hs_arena_copy(arena, object->dimensions,
                                       (size_t)object->dataset.axes * sizeof(hs_dimension));
    if (object->dimensions)
        object->dimensions[axis].length += rows;
    return object->dimensions != NULL;
}

/* The extent becomes 0, and the dimension keeps only what it is longer by. */
static bool take_rows(hs_arena *arena, hs_file_object *object, int axis, int64_t *words)
{
    hs_dataset *dataset = &object->dataset;
    int64_t rows = words[ROWS] = dataset->extent[axis];
    if (dataset->chunk)
        words[CHUNK_ROWS] = dataset->chunk[axis];
    return replace(arena, &dataset->extent, dataset->axes, axis, 0) &&
           (!dataset->chunk || replace(arena, &dataset->chunk, dataset->axes, axis, 0)) &&
           (!dataset->limit || dataset->limit[axis] != rows ||
            replace(arena, &dataset->limit, dataset->axes, axis, AS_EXTENT)) &&
           lengthen_dimension(arena, object, axis, -rows);
}

static bool lies_in(const hs_dataset *dataset, const hs_file_metadata *metadata)
{
    return dataset->mapping_count == 0 && dataset->origin && dataset->file &&
           strcmp(dataset->origin, metadata->file) == 0 &&
           strcmp(dataset->file, metadata->file) == 0 &&
           (!dataset->file_bytes || !metadata->words[0] ||
            dataset->file_bytes == metadata->words[0]);
}

static bool take_words(hs_arena *arena, hs_file_object *object, int64_t *all, int32_t *count)
{
    hs_dataset *dataset = &object->dataset;
    int64_t *words = all + (object->first_word = *count);
    all[0] = dataset->file_bytes ? dataset->file_bytes : all[0];
    words[ADDRESS] = dataset->address;
    words[STORED_BYTES] = dataset->stored_bytes;
    dataset->origin = dataset->file = NULL;
    dataset->address = dataset->stored_bytes = 0;
    dataset->file_bytes = dataset->file_bytes != 0;
    *count = ends_word(object);
    if (object->ends.known) {
        memcpy(all + *count, object->ends.values, sizeof object->ends.values);
        *count += 2;
    }
    memset(object->ends.values, 0, sizeof object->ends.values);
    return row_axis(object) == HS_NONE || take_rows(arena, object, row_axis(object), words);
}

bool hs_make_outline(hs_arena *arena, hs_file_object *objects, hs_file_outline *outline,
                     hs_file_metadata *metadata)
{
    outline->objects = HS_NEW(arena, hs_file_object *, outline->object_count);
    outline->word_count = 1;
    metadata->outline = outline;
    metadata->words = HS_NEW(arena, int64_t, 1 + (int64_t)MOST_WORDS * outline->object_count);
    bool ok = outline->objects && metadata->words;
    for (int32_t k = 0; ok && k < outline->object_count; k++) {
        hs_file_object *object = outline->objects[k] = &objects[k];
        object->index = k;
        ok = !lies_in(&object->dataset, metadata) ||
             take_words(arena, object, metadata->words, &outline->word_count);
    }
    return ok;
}

bool hs_restore_dataset(hs_arena *arena, const hs_file_metadata *metadata,
                        const hs_file_object *object, hs_dataset *dataset)
{
    *dataset = object->dataset;
    if (!object->first_word)
        return true;
    const int64_t *words = metadata->words + object->first_word;
    dataset->origin = dataset->file = metadata->file;
    dataset->file_bytes *= metadata->words[0];
    dataset->address = words[ADDRESS];
    dataset->stored_bytes = words[STORED_BYTES];
    int axis = row_axis(object);
    return axis == HS_NONE || (replace(arena, &dataset->extent, dataset->axes, axis, words[ROWS]) &&
                               (!dataset->chunk || replace(arena, &dataset->chunk, dataset->axes,
                                                           axis, words[CHUNK_ROWS])) &&
                               (!dataset->limit || dataset->limit[axis] != AS_EXTENT ||
                                replace(arena, &dataset->limit, dataset->axes, axis, words[ROWS])));
}

bool hs_restore_object(hs_arena *arena, const hs_file_metadata *metadata,
                       const hs_file_object *object, hs_file_object *whole)
{
    *whole = *object;
    whole->first_word = 0;
    whole->ends = hs_ends_in(metadata, object);
    int axis = row_axis(object);
    return hs_restore_dataset(arena, metadata, object, &whole->dataset) &&
           (axis == HS_NONE || lengthen_dimension(arena, whole, axis, whole->dataset.extent[axis]));
}

int64_t hs_extent_in(const hs_file_metadata *metadata, const hs_file_object *object, int axis)
{
    return hs_object_extent(object, axis) +
           (axis == row_axis(object) ? metadata->words[object->first_word + ROWS] : 0);
}

hs_coordinate_ends hs_ends_in(const hs_file_metadata *metadata, const hs_file_object *object)
{
    hs_coordinate_ends ends = object->ends;
    if (object->first_word && ends.known)
        memcpy(ends.values, metadata->words + ends_word(object), sizeof ends.values);
    return ends;
}
