/* Finds out which columns a DataFrame or Series of pandas has, and which dataset holds each. */
#ifndef HS_INPUT_HDF5_PANDAS_FRAME_H
#define HS_INPUT_HDF5_PANDAS_FRAME_H

#include "input/hdf5/metadata_reader.h"

/* A dataset that holds columns. */
typedef struct {
    hs_dataset rows;      /* the dataset with one axis, each row being one record */
    int32_t first_object; /* the first of the reader's objects that shares them, or HS_NONE */
} hs_pandas_block;

typedef struct {
    const char *path;
    hs_pandas_block *block;
    const hs_field *field; /* of the block's record */
    int64_t element;       /* the column's place within that field */
    const char *dtype;     /* NumPy's name for its type, or NULL */
    const char *unusable;  /* if its stored values are not its values, the name of its type */
} hs_pandas_column;

typedef struct {
    const char *group;
    hs_texts paths;      /* of its columns, with the index as the last */
    hs_map by_path;      /* to an hs_pandas_column */
    hs_map renamed;      /* the paths of stored datasets whose names columns had to give up */
    bool is_complete;    /* every column has a name */
    const char *problem; /* why some of it cannot be read, or NULL */
} hs_pandas_frame;

/* Sets *frame to what a group holds, or to NULL if pandas did not write it. "" stands for the root.
 * Each group is read only once. Damage is not a failure here, but the frame's `problem`. */
bool hs_read_frame(hs_metadata_reader *reader, const char *group, const hs_pandas_frame **frame);

#endif
