/* The interface of a file format, through which the catalogue reads an input's metadata.
 *
 * A format describes its objects in the structures of object.h. Those say where the values lie, so
 * the threads that read them later need nothing more from it. Nothing here is collective. */
#ifndef HS_INPUT_MODEL_FORMAT_H
#define HS_INPUT_MODEL_FORMAT_H

#include "base/text_map.h"
#include "input/model/coordinate_sample.h"
#include "input/model/object.h"
#include "input/model/paths.h"
#include "input/model/stamps.h"

/* As the last part of a pattern, this matches what "*" does. In a frame of pandas, where that is
 * the columns, it also matches the datasets that hold them. */
#define HS_ALL_OF_GROUP "**"

typedef struct hs_format hs_format;

/* One file while it is examined. The caller sets the first group of members and zeroes the rest. */
typedef struct {
    const char *name;
    hs_arena *arena;      /* holds all that is read */
    const hs_map *wanted; /* the names of the attributes to read, each mapped to itself */
    hs_stamps *stamps;    /* records the other files, to detect later changes; may be NULL */
    bool through_hdf5;    /* mark every HDF5 dataset to be read with H5Dread */
    bool shallow; /* for a listing, where virtual sources and external files may be absent */

    const hs_format *format;
    void *state;                     /* the format's own */
    HS_LIST(hs_file_object) objects; /* those described so far */
    hs_map by_path;                  /* from a path to its index in `objects` */
    hs_texts others;                 /* other files that the objects depend on; set by `close` */
} hs_metadata_reader;

/* A dataset that has a dimension on at least one axis. */
typedef struct {
    int32_t number; /* its position in the natural order of paths */
    int axes;
    double elements;
    uint32_t unlimited;  /* bit k is set if axis k is unlimited */
    const char **scales; /* the path of each axis's dimension, or NULL */
} hs_variable;

typedef HS_LIST(hs_variable) hs_variables;

/* All paths are absolute. */
struct hs_format {
    /* Every other function may be called only between a successful `open` and `close`, and by the
     * same thread. */
    bool (*open)(hs_metadata_reader *reader);
    void (*close)(hs_metadata_reader *reader);

    /* Appends the paths that a pattern matches, in natural order (a2 before a10). A path may still
     * turn out to be absent. */
    bool (*match_paths)(hs_metadata_reader *reader, const char *pattern, hs_texts *paths);
    /* Fills an empty list with the paths below a group, at any depth and in no particular order. */
    bool (*list_paths)(hs_metadata_reader *reader, const char *group, hs_texts *paths);
    /* Describes an object and the coordinates of its dimensions, each only once. Sets *index to its
     * position in `objects`, or to HS_NONE if there is no such object. A damaged object is not a
     * failure here: its `problem` holds the message, to be reported if a statement uses it. */
    bool (*read_object)(hs_metadata_reader *reader, const char *path, int32_t *index);

    /* Appends the variables from which the catalogue chooses the dimensions that join. A fixed
     * dimension's own coordinate is not one of them. */
    bool (*list_variables)(hs_metadata_reader *reader, hs_variables *variables);
    /* Samples a dimension. Its length is HS_NONE if the file has none at that path. A coordinate
     * that cannot be read is not a failure, since it may be that no statement needs it. */
    bool (*sample_dimension)(hs_metadata_reader *reader, const char *path,
                             hs_coordinate_sample *sample);
    /* Reads the records at rising places of a dataset with one axis, in their stored byte order. */
    bool (*read_places)(hs_metadata_reader *reader, const hs_dataset *dataset,
                        const int64_t *places, int count, void *records);
    /* Sets the digests of a coordinate of variable-length strings, from all its names, and does
     * nothing to any other coordinate. */
    bool (*digest_names)(hs_metadata_reader *reader, hs_file_object *coordinate);
    /* Sets the `strings` of such a coordinate, unless it has several axes, is very large or cannot
     * be read, and does nothing to any other. */
    bool (*read_strings)(hs_metadata_reader *reader, hs_file_object *coordinate);
};

/* Appends a described object, and sets *index to its position. An object without a path stands for
 * an absent one, whose index is HS_NONE. Either way, `by_path` remembers the answer. */
static inline bool hs_remember_object(hs_metadata_reader *reader, const char *path,
                                      const hs_file_object *object, int32_t *index)
{
    *index = object->path ? reader->objects.count : HS_NONE;
    int32_t *known = hs_arena_copy(reader->arena, index, sizeof *index);
    return known && hs_text_map_put(&reader->by_path, reader->arena, path, known) &&
           (!object->path || HS_APPEND(reader->arena, &reader->objects, *object));
}

#endif
