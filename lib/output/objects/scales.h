/* Writes an output's dimensions as the dimension scales that netCDF reads. Create all results
 * first, then add each scale, and then attach them. */
#ifndef HS_OUTPUT_OBJECTS_SCALES_H
#define HS_OUTPUT_OBJECTS_SCALES_H

#include "output/dimensions.h"
#include "output/objects/datasets.h"

typedef struct {
    const hs_output_file *file;
    const hs_netcdf_schema *schema;
    hs_arena *arena;
    hobj_ref_t *variables; /* a reference to each result, which the caller sets */
    hobj_ref_t *scales;    /* room for a reference to each dimension's scale */
} hs_scale_writer;

/* Makes a dimension's scale. A dimension without a coordinate gets a dataset with no stored
 * elements, which netCDF recognizes by the exact words in its attribute NAME. */
bool hs_add_scale(const hs_scale_writer *writer, int32_t index);
/* Gives a result the list of its dimensions, if it has any. */
bool hs_attach_scales(const hs_scale_writer *writer, int32_t index, int axes);

#endif
