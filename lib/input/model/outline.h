/* The compact form in which every rank keeps the metadata of every file.
 *
 * The files of one archive differ in little but their names, lengths and addresses. Those are taken
 * out of a file's objects, and kept as a few words. What remains is the file's outline, which
 * serialize.h stores only once for all files that have it, as it does with each equal object.
 *
 * So a pointer to an object does not tell its file, and the object's lengths, ends and dataset must
 * be read through the functions here. An object that is virtual, or lies in another file, stays
 * whole. */
#ifndef HS_INPUT_MODEL_OUTLINE_H
#define HS_INPUT_MODEL_OUTLINE_H

#include "input/model/object.h"

/* The indices of the objects that pattern k matches stand in `matches`, from match_starts[k] up to
 * match_starts[k + 1]. */
typedef struct {
    hs_file_object **objects;
    const int32_t *match_starts, *matches;
    const char **others; /* link targets, virtual sources and external files */
    int32_t object_count, pattern_count, other_count, word_count;
} hs_file_outline;

/* What a job needs to know of one file. */
typedef struct {
    const char *file;
    const hs_file_outline *outline;
    int64_t *words;
    struct hs_shared_file *open; /* NULL unless this rank is reading it; see read/pieces.c */
} hs_file_metadata;

/* Takes the words out of a file's `objects`, which changes them, and completes the outline and the
 * metadata. The caller has set the file's name, and all of the outline but its objects and words.
 */
bool hs_make_outline(hs_arena *arena, hs_file_object *objects, hs_file_outline *outline,
                     hs_file_metadata *metadata);

/* Sets *whole to an object as its format described it. */
bool hs_restore_object(hs_arena *arena, const hs_file_metadata *metadata,
                       const hs_file_object *object, hs_file_object *whole);
/* Does the same for the dataset alone. */
bool hs_restore_dataset(hs_arena *arena, const hs_file_metadata *metadata,
                        const hs_file_object *object, hs_dataset *dataset);

/* The length of an object's axis in this file, as hs_object_extent gives it for a whole object. */
int64_t hs_extent_in(const hs_file_metadata *metadata, const hs_file_object *object, int axis);
hs_coordinate_ends hs_ends_in(const hs_file_metadata *metadata, const hs_file_object *object);

static inline hs_file_object *hs_object_in(const hs_file_metadata *metadata, int32_t index)
{
    return metadata->outline->objects[index];
}

#endif
