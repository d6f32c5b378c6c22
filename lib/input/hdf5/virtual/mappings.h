/* Resolves a virtual dataset (VDS) into its source datasets, so that those can be read directly. A
 * source may itself be virtual, so this module and describe.h call each other. */
#ifndef HS_INPUT_HDF5_VIRTUAL_MAPPINGS_H
#define HS_INPUT_HDF5_VIRTUAL_MAPPINGS_H

#include "input/hdf5/describe.h"

/* Describes every source, given the dataset's creation property list, and fails if one is absent.
 * If all mappings can be split into boxes the dataset becomes HS_VIRTUAL; otherwise it is left to
 * H5Dread. */
bool hs_describe_virtual(hs_describer *describer, hid_t creation, hs_dataset *dataset);

#endif
