/* Writes the attributes of an output. A function that fails leaves the cause on HDF5's error stack.
 */
#ifndef HS_OUTPUT_OBJECTS_ATTRIBUTES_H
#define HS_OUTPUT_OBJECTS_ATTRIBUTES_H

#include "output/objects/datasets.h"
#include "output/written_attributes.h"

/* Writes an attribute, and closes `type`. A count of HS_NONE makes it a scalar. */
bool hs_write_attribute(const hs_output_file *file, hid_t object, const char *name, hid_t type,
                        int64_t count, const void *values);
/* Writes a text as UTF-8, although statements and the names of files may hold Latin-1. If it can,
 * it gives the text a variable length, which h5py reads as str. */
bool hs_put_text(const hs_output_file *file, hid_t object, const char *name, const char *text);
bool hs_put_attributes(const hs_output_file *file, hid_t object, const hs_attribute_list *list);

#endif
