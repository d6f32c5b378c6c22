/* Creates the datasets of an output, without their elements. */
#ifndef HS_OUTPUT_OBJECTS_DATASETS_H
#define HS_OUTPUT_OBJECTS_DATASETS_H

#include <hdf5.h>

#include "output/compress/compressed.h"
#include "output/placement.h"

/* An open output, with the creation properties of its links and attributes. */
typedef struct {
    hid_t id, link_options, attribute_options;
} hs_output_file;

typedef struct {
    const hs_shape *shape;
    uint32_t unlimited;              /* bit k is set if axis k is unlimited */
    const hs_chunking *chunking;     /* NULL if the dataset is contiguous */
    bool allocated;                  /* it gets its space as it is created */
    const hs_compressed *compressed; /* NULL if its chunks have no filters */
} hs_dataset_form;

/* Makes the creation properties of a file, group or dataset. Objects record their order of creation
 * but no times, so that equal runs give equal files. Tracking the order of attributes also selects
 * the header format that allows attributes over 64 KiB. */
hid_t hs_object_options(hid_t kind);
/* Converts extents or indices to HDF5's type. */
void hs_to_sizes(const int64_t *numbers, int count, hsize_t *sizes);
/* Returns the open dataset, or a negative id on failure. */
hid_t hs_create_dataset(const hs_output_file *file, const char *path, hid_t type,
                        hs_dataset_form form);

#endif
