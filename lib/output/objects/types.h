/* The HDF5 types of an output's elements and attributes. */
#ifndef HS_OUTPUT_OBJECTS_TYPES_H
#define HS_OUTPUT_OBJECTS_TYPES_H

#include <hdf5.h>

#include "common/types.h"

/* Returns the HDF5 type of a string, which the caller closes. */
hid_t hs_text_type(size_t size, H5T_str_t padding, H5T_cset_t encoding);
/* Returns the HDF5 type of a number, which the caller closes. */
hid_t hs_number_type(hs_type type);

#endif
