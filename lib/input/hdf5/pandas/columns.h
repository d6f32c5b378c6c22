/* Presents the columns that pandas' to_hdf writes as datasets of their frame's group.
 *
 * pandas keeps all columns of one type together in a block, and their names aside. In its fixed
 * format a block is a dataset with two axes. In its table format it is a member of one compound
 * dataset. Either way, a column is described as one field of the rows that hold it, so that the
 * columns of a block are read together. The datasets that pandas wrote keep their own paths. */
#ifndef HS_INPUT_HDF5_PANDAS_COLUMNS_H
#define HS_INPUT_HDF5_PANDAS_COLUMNS_H

#include "input/hdf5/metadata_reader.h"

/* Whether a column has exactly this path. */
bool hs_is_column(hs_metadata_reader *reader, const char *path);
/* Replaces the object with the column that a path names, if it names one, and gives a stored
 * dataset a warning if a column bears its name. The caller appends that object to the reader's
 * next. */
bool hs_describe_column(hs_metadata_reader *reader, const char *path, hs_file_object *object);
/* If the group is a frame, appends the paths of its columns whose names match the pattern. ""
 * stands for the root. */
bool hs_match_columns(hs_metadata_reader *reader, const char *group, const char *pattern,
                      hs_texts *paths);
/* In a list of the paths below a group, replaces those that make up a frame with the paths of its
 * columns. */
bool hs_list_columns(hs_metadata_reader *reader, const char *group, hs_texts *paths);

#endif
