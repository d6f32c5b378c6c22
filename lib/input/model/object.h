/* The metadata of an input file: its objects, their types, attributes and dimensions, and where
 * their values lie.
 *
 * The reader of a file format fills in these structures, and everything else works from them. They
 * are plain data without library handles, so ranks can exchange them (serialize.h), and they say
 * enough to read most datasets without calling HDF5. Ranks keep them in the compact form of
 * outline.h. */
#ifndef HS_INPUT_MODEL_OBJECT_H
#define HS_INPUT_MODEL_OBJECT_H

#include "base/memory.h"
#include "data/array.h"

/* A field is a number or fixed string, a compound of other fields, or of a type that statements
 * cannot use, such as a variable-length string. */
typedef enum { HS_FIELD_ELEMENT, HS_FIELD_COMPOUND, HS_FIELD_UNUSABLE } hs_field_kind;

/* A whole record, or a member of a compound. A field of an array type has axes of its own, which
 * include those of any array types that enclose it. */
typedef struct {
    const char *name; /* "" for the whole record */
    const char *type_name;
    hs_field_kind kind;
    int32_t parent; /* the compound that holds it, which comes earlier; or HS_NONE */
    hs_type type;
    int32_t size;
    hs_padding padding;
    bool swapped; /* its bytes are not in native order */
    int axes;
    int64_t offset;
    const int64_t *extent, *strides;
    /* Hashes of the values, set only for objects that must be the same in every file. */
    uint64_t digest;
    /* The same hash, of the values rounded to float32. For text it is a hash of the strings, which
     * in an array of characters with two axes are its rows without their padding. */
    uint64_t float32_digest;
    bool has_fractions; /* some of those values are not whole numbers */
} hs_field;

/* The type of one element of a dataset, as a flat list of its fields. A dataset of plain numbers
 * has a single field. */
typedef struct {
    hs_field *fields; /* the whole record first */
    int32_t field_count;
    /* The file holds records in exactly this layout. Otherwise the format's library must convert
     * them. */
    bool as_stored;
    bool swapped; /* some field is not in native byte order */
    int64_t size;
    bool is_partial; /* the stored records have other fields too, as for a column of pandas */
} hs_record;

/* The value of an attribute, in native byte order. */
typedef struct {
    const char *name;
    /* If the attribute is neither numbers nor strings, the name of its type. Otherwise NULL. */
    const char *unusable;
    hs_type type;
    int32_t size; /* bytes of one element; a NUL follows the last string */
    int axes;
    const int64_t *extent;
    int64_t count;
    const void *elements;
} hs_attribute_value;

enum { HS_FILTER_VALUES = 7, HS_MAX_FILTERS = 32 };

/* One stage of a chunk's filter pipeline, with its registered HDF5 identifier and parameters. */
typedef struct {
    uint32_t id;
    uint32_t values[HS_FILTER_VALUES]; /* zero past those that the file gives */
} hs_filter;

/* How a dataset's records are laid out in its file. HS_UNWRITTEN has no storage, and reads as the
 * fill value. HS_BY_HDF5 stands for every layout that only H5Dread can read. */
typedef enum { HS_UNWRITTEN, HS_CONTIGUOUS, HS_CHUNKED, HS_VIRTUAL, HS_BY_HDF5 } hs_layout_class;

/* A dataset's shape and type, and where its records lie. */
typedef struct hs_dataset {
    /* The input file, and the path in it, through which the dataset was reached. */
    const char *origin, *path;
    const char *file; /* holds the records; a link may lead out of `origin` */
    int64_t file_bytes;
    const char *storage; /* for users: "contiguous", "shuffle+deflate" */
    hs_layout_class layout_class;
    int axes;
    const int64_t *extent;
    const int64_t *limit; /* the most that each axis may grow to; HS_NONE if unlimited */
    const int64_t *chunk; /* the shape of a chunk; NULL unless it is chunked */
    hs_record record;
    const void *fill; /* the record that unwritten elements read as, in stored byte order */
    int64_t stored_bytes;

    /* The byte offset in the file of contiguous records, or of a chunked dataset's object
     * header. */
    int64_t address;
    /* If other data lies between the rows of a contiguous dataset, as it does between those of a
     * NetCDF-3 record variable, the bytes from one index of axis 0 to the next. Otherwise 0. */
    int64_t row_stride;
    /* The rest, but for `source`, concerns only HDF5 files. Their internal addresses count from
     * `base`, which is not 0 behind a user block. */
    int64_t base;
    int32_t address_size, length_size;
    int32_t node_entries; /* the most that a node of a version 1 B-tree holds */
    const hs_filter *filters;
    int32_t filter_count;
    bool raw_edges;       /* partial chunks at the edges are stored unfiltered */
    bool external_beside; /* external files are found beside the HDF5 file */
    /* The host application has the file open for writing, so HDF5 may hold newer data than the
     * disk. */
    bool open_for_writing;

    struct hs_virtual_mapping *mappings;
    int32_t mapping_count;

    /* This rank's open files and chunk index, once the dataset is read. It is never serialized. */
    struct hs_data_source *source;
} hs_dataset;

/* One axis of a virtual dataset's mapping: `count` evenly spaced records of the virtual dataset
 * come from evenly spaced records along one axis of the source. */
typedef struct {
    int64_t start, step, count;
    int64_t source_axis; /* HS_NONE where the count is 1 */
    int64_t source_step;
} hs_mapped_axis;

/* A regular part of a virtual dataset, and the part of a source dataset that it shows. */
typedef struct hs_virtual_mapping {
    hs_dataset *source;
    int32_t first_with_source; /* the first mapping with this source, which serializes it */
    bool converts;             /* the source has another type */
    bool whole_rows;           /* the source has two axes, and each of its rows is one record */
    const hs_mapped_axis *axes;
    const int64_t *source_start;
    /* Along axis 0, the greatest end of this and all earlier mappings, and the least start of this
     * and all later ones. Both only rise, so a binary search finds the mappings that a read
     * touches. */
    int64_t running_end, running_start;
} hs_virtual_mapping;

typedef enum {
    HS_OBJECT_BROKEN,
    HS_OBJECT_GROUP,
    HS_OBJECT_DATASET,
    HS_OBJECT_CONSTANT, /* an openPMD constant: an unwritten dataset whose fill is the value */
} hs_object_kind;

/* The NetCDF dimension of one axis of a dataset. */
typedef struct {
    const char *name;   /* or NULL */
    int64_t length;     /* a NetCDF record variable may be shorter, and is then padded */
    int32_t coordinate; /* the index of its coordinate in the file, or HS_NONE */
    const char *path;   /* tells apart dimensions of one name in different groups; or NULL */
} hs_dimension;

/* A coordinate's first and last value, unpacked. */
typedef struct {
    bool known;
    bool unsorted; /* the values between them both rise and fall, as identifiers may */
    hs_type type;  /* I64, U64 or F64 */
    hs_scalar values[2];
} hs_coordinate_ends;

typedef enum {
    HS_RELATED_COORDINATE, /* an auxiliary or scalar one */
    HS_RELATED_BOUNDS,
    HS_RELATED_CLIMATOLOGY,
    HS_RELATED_GRID_MAPPING
} hs_relation;

/* A variable that a CF attribute of another names, by its index among the file's objects. */
typedef struct {
    hs_relation relation;
    int32_t index;
} hs_related;

/* A group or dataset that a statement names, or a coordinate of one. Only the attributes that the
 * job may need are read. */
typedef struct hs_file_object {
    const char *path;
    hs_object_kind kind;
    /* Why its values cannot be read, or NULL. This is an error only if a statement uses the
     * object. */
    const char *problem;
    const char *warning; /* for a job that uses it, or NULL */
    hs_attribute_value *attributes;
    int32_t attribute_count;
    bool default_fill; /* netCDF wrote it, so its type's default fill stands for missing */
    /* The axis along which files are concatenated; HS_NONE if it must be the same in every file. */
    int join_axis;
    /* Its name matches several objects, or it is the coordinate of such an object. Unless it is
     * joined, it then needs digests. */
    bool compared;
    hs_coordinate_ends ends; /* set only for a coordinate that may be joined */
    /* For a time that must be the same in every file, a hash of its dates, which does not depend on
     * its units. Otherwise 0. */
    uint64_t date_digest;
    /* If it is a column in the same records as an earlier object, how many places earlier that one
     * stands in the file's objects. Otherwise 0. */
    int32_t shares_records;
    bool is_named_column; /* it is a column of pandas, and no stored dataset has its path */
    bool is_frame_named;  /* all columns of its frame have names, and so has the index */
    hs_dimension *dimensions;
    const hs_related *related;
    int32_t related_count;
    /* The values of a coordinate of variable-length strings, each padded with NULs to `string_size`
     * bytes. NULL if they were not read. */
    int32_t string_size;
    const char *strings;
    hs_dataset dataset;

    /* In an outline, its place among the objects, and where its words start, or 0 if it is whole.
     */
    int32_t index, first_word;
    /* For a piece of a stack, the object that its virtual dataset shows behind a new first axis.
     * The mapping is made only when it is read. */
    struct hs_file_object *wrapped;
} hs_file_object;

/* The attribute of that name, or NULL. */
const hs_attribute_value *hs_object_attribute(const hs_file_object *object, const char *name);
/* The text of an attribute; NULL if it is absent, empty or not text. */
const char *hs_object_text(const hs_file_object *object, const char *name);

/* Makes a text attribute that is copied to outputs, such as `units`, valid UTF-8 without trailing
 * blanks. Leaves any other as it is. Every format passes its attributes through this. */
bool hs_normalise_attribute(hs_arena *arena, hs_attribute_value *value);

/* Whether two records have the same fields at the same offsets. Byte order may differ. */
bool hs_records_alike(const hs_record *a, const hs_record *b);
/* The member of `parent` with this name, or HS_NONE. */
int32_t hs_record_member(const hs_record *record, int32_t parent, const char *name);
/* The names of the members that lead to a field, with dots between. */
const char *hs_field_path(hs_arena *arena, const hs_record *record, int32_t field);

/* The byte offset within a record of one element of a field, counted in row-major order. */
int64_t hs_element_offset(const hs_field *field, int64_t element);

/* The length of an axis as statements see it. That is the length of its dimension, if it has one,
 * since a record variable may be stored shorter. */
static inline int64_t hs_object_extent(const hs_file_object *object, int axis)
{
    return object->dimensions ? object->dimensions[axis].length : object->dataset.extent[axis];
}

/* Whether it is a list of strings as NetCDF-3 stores them: characters, with a row for each. */
static inline bool hs_has_character_rows(const hs_file_object *object)
{
    const hs_dataset *dataset = &object->dataset;
    return !object->problem && dataset->axes == 2 && dataset->record.size == 1 &&
           dataset->record.fields->kind == HS_FIELD_ELEMENT &&
           dataset->record.fields->type == HS_BYTES;
}

/* The record of a dataset that holds plain numbers or strings, as they are stored. */
static inline hs_record hs_plain_record(hs_field *field)
{
    return (hs_record){.fields = field,
                       .field_count = 1,
                       .as_stored = true,
                       .swapped = field->swapped,
                       .size = field->size};
}

/* The size of one chunk when it is decoded. */
static inline int64_t hs_chunk_bytes(const hs_dataset *dataset)
{
    return hs_product(dataset->chunk, dataset->axes) * dataset->record.size;
}

#endif
