/* Describes an array that a statement can name: a dataset in the input files, memory that a caller
 * has bound, or an earlier result. The catalog and the API fill these in, and the query compiler
 * and the pipeline read them. */
#ifndef HS_DATA_ARRAY_H
#define HS_DATA_ARRAY_H

#include "common/types.h"

/* An attribute of an input or a result, which holds a text or a list of numbers. */
typedef struct {
    const char *name;
    hs_type type;  /* HS_BYTES for UTF-8 text, which is NUL-terminated */
    int64_t count; /* of numbers, or of bytes */
    const void *values;
} hs_attribute;

/* An array's attributes may name up to HS_MAX_NAMED_FILLS missing values. Two more places are kept
 * for netCDF's default fill value and for NaT, NumPy's missing time. */
enum { HS_MAX_NAMED_FILLS = 8, HS_MAX_FILLS = HS_MAX_NAMED_FILLS + 2 };

/* How the CF attributes of an array mask and unpack its stored values. A stored value is missing if
 * it equals one of `fills`, or else if it is below `valid_min` or above `valid_max`; both tests
 * come before unpacking. Every other value becomes value * scale + offset, with each step rounded
 * to float32 if `in_float32` is set.
 *
 * The scalars have the type hs_loaded_type(array's type), and the array's type already reflects
 * `_Unsigned`. */
typedef struct {
    bool masked; /* has a masking attribute, even one that no stored value can match */
    bool has_min, has_max, has_scale, has_offset;
    /* Unpacking is done in float32 and then widened, whether the scan or the reader does it. */
    bool in_float32;
    /* An integer array that is neither masked nor packed stays integer, and its fill values mark
     * missing integers. This is the type that results give it. The array's own type may be wider,
     * if the reader needed a spare value to mark the missing elements. */
    hs_type integer_type;
    int fill_count;
    hs_scalar fills[HS_MAX_FILLS];
    hs_scalar valid_min, valid_max;
    double scale, offset;
} hs_packing;

static inline bool hs_is_packed(const hs_packing *packing)
{
    return packing->has_scale || packing->has_offset;
}

/* Returns the value that netCDF gives the unwritten elements of an integer type. Returns 0 for
 * 8-bit integers, whose default fill does not count as missing, and for all other types. */
static inline int64_t hs_default_integer_fill(hs_type type)
{
    static const int64_t fills[HS_BYTES + 1] = {
        [HS_I16] = INT16_MIN + 1, [HS_U16] = UINT16_MAX,    [HS_I32] = INT32_MIN + 1,
        [HS_U32] = UINT32_MAX,    [HS_I64] = INT64_MIN + 2, [HS_U64] = (int64_t)(UINT64_MAX - 1)};
    return fills[type];
}

/* An output has this attribute beside the `_FillValue` of an integer result. It tells a later job
 * to read the fills as missing integers, where CF's rules would turn all values into floats. */
#define HS_MISSING_INTEGERS_ATTRIBUTE "h5sift_missing_integers"

/* The bits of the NaN that a reader substitutes for a value outside the valid range, so that such
 * values can be counted apart from other missing ones. The payload survives conversion to
 * float32. */
#define HS_OUT_OF_RANGE_NAN UINT64_C(0x7ff8100000000000)

/* How a fixed-length string ends: before its trailing NULs, at its first NUL, or before its
 * trailing blanks. */
typedef enum { HS_NUL_PADDED, HS_NUL_TERMINATED, HS_BLANK_PADDED } hs_padding;

/* The records of a dataset in its files. Only lib/input looks inside. */
typedef struct hs_storage hs_storage;
typedef struct hs_decomposition hs_decomposition; /* see data/decomposition.h */

/* The CF attributes that say what some values are. Each may be NULL. */
typedef struct {
    const char *standard_name, *long_name, *cell_methods, *positive;
} hs_quantity;

/* What the CF conventions say of an array beyond its values and units. It changes no result, and is
 * only passed on to the output. Every pointer may be NULL. */
typedef struct {
    hs_quantity quantity;
    /* Further attributes, which are written if the array serves as a coordinate or grid mapping. */
    const hs_attribute *attributes;
    int32_t attribute_count;
    /* The cell bounds of a coordinate, which have its axes and then one for the vertices. */
    const struct hs_array *bounds;
    bool climatology; /* the attribute `climatology` names the bounds */
    /* The arrays that the attribute `coordinates` names. Their dimensions are among this array's,
     * but for the last one of an array of characters. */
    const struct hs_array *const *auxiliaries;
    int32_t auxiliary_count;
    const struct hs_array *grid_mapping; /* a scalar, of which only the attributes matter */
} hs_annotations;

typedef struct hs_array {
    const char *name; /* the last part of its path, or the member's name */
    hs_type type;
    int32_t size; /* bytes per element */
    hs_padding padding;
    hs_shape shape;

    const char *dimensions[HS_MAX_AXES];             /* NULL where an axis has no name */
    const struct hs_array *coordinates[HS_MAX_AXES]; /* NULL where it has none */
    const char *units, *calendar;                    /* or NULL */
    uint32_t unlimited;   /* bit k is set if axis k is an unlimited dimension */
    bool variable_length; /* the input has strings of variable length, which are padded here */
    hs_annotations cf;
    /* If this is a coordinate whose values differ in another input, this names that input for the
     * error message. Otherwise it is NULL. */
    const char *dispute;
    /* NULL, or a warning for any job that uses this array, such as that its files overlap. */
    const char *warning;
    /* It is a column of pandas and no stored dataset, so a result may have its name. */
    bool is_named_column;
    hs_packing packing;
    /* The values are masked integers, which the reader converts to floats. */
    bool whole_numbers;
    /* The reader decodes the values, and gives HS_OUT_OF_RANGE_NAN for those outside a valid
     * range. */
    bool marks_out_of_range;

    /* Where the elements lie. In a file, the first `stored_axes` axes select a record of `storage`,
     * and the remaining axes step by `strides` bytes from `offset` within that record. In memory,
     * `storage` is NULL and all axes step by `strides` bytes from `data`. */
    hs_storage *storage;
    int stored_axes;
    int64_t offset;
    int64_t strides[HS_MAX_AXES];
    const void *data;
    bool on_device;
    bool weak;     /* a bound number that adapts to float32, as a literal does */
    bool constant; /* `data` is on the host, and holds the same values in every run */

    /* If this is not NULL, the array is bound in blocks, one on each rank, and `data` is the first
     * element of this rank's. */
    const hs_decomposition *decomposition;

    /* An array that is joined from the inputs has one piece, perhaps empty, for each file that
     * holds it. Piece k comes from input piece_files[k], and starts at index piece_starts[k] of
     * `join_axis`. Other arrays have no pieces. */
    int join_axis;
    int32_t piece_count;
    const int64_t *piece_starts; /* has piece_count + 1 entries */
    const int32_t *piece_files;
    /* If wildcards match the groups on its path, the pattern up to the last such group, and the
     * group that this matched for each piece. Otherwise both are NULL. */
    const char *group_pattern;
    const char *const *piece_groups;
    bool lacks_inputs; /* some inputs were skipped because they do not hold this array */

    /* The array of stack() has a piece at each index of its first axis, and pads the `padded_axes`
     * axes after that. For each of these in turn, `piece_extents` has the extent of every piece.
     * The elements past it are missing, whatever values they read as. */
    int padded_axes;
    const int64_t *piece_extents;
} hs_array;

#endif
